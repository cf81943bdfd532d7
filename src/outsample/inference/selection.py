"""The rules that choose one row of a table."""

from collections.abc import Mapping

import numpy as np

from outsample.numerics.arrays import Floats, Mask

CRITERIA = ("cp", "aic", "bic", "gcv")
RULES = ("one_se", "min", *CRITERIA)


def near_minimum(excess: Floats, excess_se: Floats, minimum_se: float, negligible: float) -> Mask:
    """Mark the candidates within both their paired standard error and that of the minimum.

    The first alone would pass a model whose failure is one huge loss; the second alone underfits.
    An excess below ``negligible`` is rounding, as among models that all fit exactly.
    """
    return np.asarray(excess <= np.fmax(np.minimum(excess_se, minimum_se), negligible))


def choose(rule: str, columns: Mapping[str, Floats], near: Mask) -> int | None:
    """Return the chosen row, or None if the rule's column is blank. Failed rows never win."""
    error = columns["cv_error"]
    if rule == "one_se":
        simplicity = np.nan_to_num(np.round(columns["df"], 9), nan=np.inf)
        return int(np.lexsort((error, simplicity, ~near))[0])
    values = np.where(np.isfinite(error), error if rule == "min" else columns[rule], np.nan)
    return None if np.isnan(values).all() else int(np.nanargmin(values))
