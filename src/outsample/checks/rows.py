"""Checks on the rows that were used."""

from collections.abc import Iterator, Mapping

import numpy as np

from outsample import criteria
from outsample.checks.evidence import Evidence
from outsample.errors import counted, listing
from outsample.findings import Check


def missing_values(
    kept: int, n_given: int, dropped: Mapping[str, int], imputed: Mapping[str, int]
) -> Iterator[Check]:
    if dropped:
        remedy = " To keep more, leave out such features or impute them." * (kept < 0.8 * n_given)
        yield Check(
            "rows_dropped",
            f"{n_given - kept:,} of {counted(n_given, 'row')} left out for every model, for "
            f"missing values in {_tally(dropped)}.{remedy}",
        )
    if imputed:
        yield Check(
            "values_imputed",
            f"Missing values in {_tally(imputed)} were filled inside each fold, with the mean or "
            "the most frequent level, for the models that cannot take them.",
        )


def _tally(counts: Mapping[str, int]) -> str:
    return listing((f"{column} ({count:,})" for column, count in counts.items()), most=12)


def constant_response(evidence: Evidence) -> Iterator[Check]:
    data, held_out = evidence.data, evidence.held_out
    if np.isnan(criteria.variance(data.y, data.weights)):
        yield undefined_r2(f"The response {evidence.response}")
    elif np.isnan(criteria.variance(held_out.observed, held_out.weights)):
        yield undefined_r2(f"On the test rows, the response {evidence.response}")


def undefined_r2(subject: str) -> Check:
    return Check(
        "constant_response",
        f"{subject} is constant, so R² is undefined: there is no variation to explain.",
    )
