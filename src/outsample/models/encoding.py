"""Evaluate a formula on a frame, with formulaic, so that any new row can be encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import FactorValues, ModelSpec, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.materializers import PandasMaterializer
from formulaic.parser.types import Factor, Term
from formulaic.transforms import basis_spline, stateful_transform
from interface_meta import override

from outsample.errors import InputError
from outsample.models.levels import Levels
from outsample.numerics.arrays import Floats

NEITHER = (
    "The formula has a term that is neither a number nor text. Turn a date into a number, such "
    "as days since the start."
)


@stateful_transform
def _extending_spline(x: Any, *args: Any, _state: Any = None, **settings: Any) -> Any:
    # formulaic refuses rows beyond the boundary, and cross-validation always has some.
    return basis_spline(x, *args, _state=_state, **{"extrapolation": "extend", **settings})


@dataclass
class Coding:
    """What encoding learns from the training rows."""

    spec: Any
    levels: Levels
    mean_codes: dict[tuple[str, bool], dict[str, float]] = field(default_factory=dict)

    def names_of(self, term: Term) -> list[str]:
        return [self.spec.column_names[j] for j in self.spec.term_indices[term]]


class Encoder(PandasMaterializer):
    """Gives a level that training lacked the mean code of the training rows.

    Under any coding, the prediction for it is then the frequency-weighted mean of the
    predictions for the other levels.
    """

    REGISTER_NAME = "outsample"

    def __init__(self, frame: pd.DataFrame, coding: Coding, weights: Floats | None = None) -> None:
        super().__init__(frame, context={"bs": _extending_spline})
        self.coding, self.weights = coding, weights

    def encode(self) -> Floats:
        """Return the design without its intercept, learning the coding if it is new."""
        try:
            with np.errstate(all="ignore"):
                matrix: Any = self.get_model_matrix(self.coding.spec)
        except TypeError as error:
            raise InputError(NEITHER) from error
        except FormulaicError as error:
            raise InputError(f"The formula cannot be evaluated: {error}") from error
        spec = self.coding.spec = matrix.model_spec
        columns = [j for term, indices in spec.term_indices.items() if term.degree for j in indices]
        try:
            return np.asarray(matrix.__wrapped__[:, columns], dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(NEITHER) from error

    def values_of(self, factor: Factor) -> Any:
        """Return a factor's values before they are encoded."""
        return self._evaluate_factor(factor, self.coding.spec, set()).values.__wrapped__

    @override
    def _encode_evaled_factor(
        self, factor: Any, spec: ModelSpec, drop_rows: Sequence[int], reduced_rank: bool = False
    ) -> dict[str, Any]:
        if factor.metadata.kind is not Factor.Kind.CATEGORICAL or factor.metadata.encoded:
            return super()._encode_evaled_factor(factor, spec, drop_rows, reduced_rank)
        values = pd.Series(factor.values.__wrapped__)
        _, unseen = self.coding.levels.read(factor.expr, values)
        if unseen.any():
            known = values.astype(object).mask(unseen, self.coding.levels.seen[factor.expr][0])
            factor = replace(factor, values=FactorValues(known, metadata=factor.metadata))
        codes = super()._encode_evaled_factor(factor, spec, drop_rows, reduced_rank)
        key = (factor.expr, reduced_rank)
        if key not in self.coding.mean_codes:
            self.coding.mean_codes[key] = {
                name: float(np.average(np.asarray(code), weights=self.weights))
                for name, code in codes.items()
            }
        if not unseen.any():
            return codes
        means = self.coding.mean_codes[key]
        return {name: np.where(unseen, means[name], code) for name, code in codes.items()}


def new_coding(terms: list[Term], levels: Levels) -> Coding:
    formula = SimpleFormula(terms, _ordering="none")
    return Coding(ModelSpec(formula=formula, output="numpy", na_action="ignore"), levels)


def evaluate(factor: Factor, frame: pd.DataFrame) -> Any:
    """Return the values of one expression, such as a formula's left side."""
    try:
        with np.errstate(all="ignore"):
            return Encoder(frame, new_coding([Term([factor])], Levels())).values_of(factor)
    except FormulaicError as error:
        raise InputError(f"The formula cannot be evaluated: {error}") from error
