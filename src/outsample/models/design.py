"""The columns that a formula's right side makes. formulaic is imported on first use."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from outsample.data import Features, as_matrix, columns_of, columns_where
from outsample.errors import InputError
from outsample.models.levels import Levels
from outsample.numerics.arrays import Floats, Indices

if TYPE_CHECKING:
    from outsample.models.encoding import Encoder
    from outsample.models.terms import Terms


def column_names(X: Features) -> tuple[str, ...]:
    """Return the names by which formulas know the columns: x0, x1 and so on for an array."""
    return tuple(name if isinstance(name, str) else f"x{name}" for name in columns_of(X))


def read_formula(formula: str, X: Features) -> "Terms":
    from outsample.models.terms import parse

    if not isinstance(formula, str):
        raise InputError(f"formula={formula!r} must be a string, such as 'y ~ a + b'.")
    return parse(formula, column_names(X))


def formula_frame(X: Features, names: list[str]) -> pd.DataFrame:
    """Return these columns as a formula should see them."""
    frame = _as_frame(X).take(_positions(X, names), axis=1).set_axis(names, axis=1)
    # Powers of integers overflow, and formulaic does not know every dtype of text.
    numbers = columns_where(frame, lambda kind: kind.kind in "iuf" and kind != np.float64)
    text = columns_where(frame, lambda k: k.kind in "OU" and k not in ("object", "str", "category"))
    changes = dict.fromkeys(numbers, "float64") | dict.fromkeys(text, "object")
    return frame.astype(changes) if changes else frame


def _as_frame(X: Features) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(as_matrix(X), copy=False)


def _positions(X: Features, names: list[str]) -> list[int]:
    position = {name: j for j, name in enumerate(column_names(X))}
    return [position[name] for name in names]


@dataclass(frozen=True)
class Indicators:
    """A column for each level but the first. ``columns`` has that of each level that was seen."""

    names: list[str]
    columns: Indices
    means: Floats

    @classmethod
    def of(cls, name: str, values: pd.Series, levels: Levels, weights: Floats | None) -> Self:
        places, seen = levels.read(name, values)[0], levels.seen[name]
        has_categories = isinstance(values.dtype, pd.CategoricalDtype)
        every = values.cat.categories if has_categories else pd.Categorical(seen).categories
        columns = every.get_indexer(seen)
        shares = np.bincount(columns[places], weights, len(every))
        names = [f"{name}[T.{level}]" for level in every[1:]]
        return cls(names, columns - 1, shares[1:] / shares.sum())


class FormulaDesign(TransformerMixin, BaseEstimator):
    """The columns that a formula's right side makes, without its intercept.

    A term that is a lone column, as all of "." are, is copied or turned into indicators here.
    formulaic would make the same columns of it, in ten times as long.
    """

    def __init__(self, formula: str) -> None:
        self.formula = formula

    def fit(self, X: Any, y: Any = None, sample_weight: Floats | None = None) -> Self:
        self.fit_transform(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Floats | None = None) -> Floats:
        if sample_weight is not None and not sample_weight.all():
            counts = sample_weight > 0
            return self.fit(X[counts], None, sample_weight[counts]).transform(X)
        from outsample.models.encoding import new_coding

        self.terms_, self.levels_, frame = read_formula(self.formula, X), Levels(), _as_frame(X)
        self.terms_.feature_columns(column_names(X))
        lone = self._lone_columns(frame)
        self.numbers_ = [name for name, j in lone.items() if j is None]
        self.indicators_ = {
            name: Indicators.of(name, frame.iloc[:, j], self.levels_, sample_weight)
            for name, j in lone.items()
            if j is not None
        }
        rest = [term for term in self.terms_.features if _lone_name(term) not in lone]
        self.coding_ = new_coding(rest, self.levels_) if any(t.degree for t in rest) else None
        return self._encode(frame, sample_weight)

    def _lone_columns(self, frame: pd.DataFrame) -> dict[str, int | None]:
        """Return the columns that are a term and in no other, with the position of any of text."""
        uses = Counter(factor.expr for term in self.terms_.features for factor in term.factors)
        names = [n for n in map(_lone_name, self.terms_.features) if n is not None and uses[n] == 1]
        kinds = [dtype.kind for dtype in frame.dtypes.tolist()]
        # Without an intercept, a factor's coding depends on the terms before it.
        taken = "biufOU" if self.terms_.has_intercept else "biuf"
        return {
            name: j if kinds[j] in "OU" else None
            for name, j in zip(names, _positions(frame, names), strict=True)
            if kinds[j] in taken
        }

    def transform(self, X: Any) -> Floats:
        self.terms_.feature_columns(column_names(X))
        return self._encode(_as_frame(X))

    def encoder(self, X: Features, weights: Floats | None = None) -> "Encoder":
        """Return formulaic's encoder of the terms that are not lone columns."""
        from outsample.models.encoding import Encoder

        assert self.coding_ is not None
        names = self.terms_.columns_in(self.coding_.spec.formula, column_names(X))
        return Encoder(formula_frame(X, names), self.coding_, weights)

    def _encode(self, frame: pd.DataFrame, weights: Floats | None = None) -> Floats:
        rest = None if self.coding_ is None else self.encoder(frame, weights).encode()
        names, owners = self._layout()
        # Estimators refuse a matrix without columns, and "y ~ 1" has none.
        design = np.zeros((len(frame), max(len(names), 1)), order="F")
        first = {owner: j for j, owner in reversed(list(enumerate(owners)))}
        if self.numbers_:
            numbers = frame.take(_positions(frame, self.numbers_), axis=1)
            if text := columns_where(numbers, lambda dtype: dtype.kind not in "biuf"):
                raise InputError(f"{text[0]!r} was fitted as numbers, and now holds other values.")
            design[:, [first[name] for name in self.numbers_]] = numbers.to_numpy(np.float64)
        for name, values in self._text(frame).items():
            places, unseen = self.levels_.read(name, values)
            if (coded := self.indicators_[name]).names:
                block = design[:, first[name] :][:, : len(coded.names)]
                rows = np.flatnonzero((columns := coded.columns[places]) >= 0)
                block[rows, columns[rows]] = 1
                block[unseen] = coded.means
        if rest is not None:
            design[:, [j for j, owner in enumerate(owners) if not isinstance(owner, str)]] = rest
        if not np.isfinite(design).all():
            row, column = np.argwhere(~np.isfinite(design))[0]
            raise InputError(
                f"The term {names[column]} is {design[row, column]} in the row labelled "
                f"{frame.index[row]}. Correct the value or change the term."
            )
        return design

    def _text(self, frame: pd.DataFrame) -> dict[str, pd.Series]:
        positions = _positions(frame, list(self.indicators_))
        return {n: frame.iloc[:, j] for n, j in zip(self.indicators_, positions, strict=True)}

    def _layout(self) -> tuple[list[str], list[Any]]:
        """Return each column's name, and its lone column's name or else its term's number."""
        lone = {name: [name] for name in self.numbers_}
        lone |= {name: coded.names for name, coded in self.indicators_.items()}
        names: list[str] = []
        owners: list[Any] = []
        for number, term in enumerate(self.terms_.features):
            if (name := _lone_name(term)) in lone:
                own = lone[name]
            else:
                own = self.coding_.names_of(term) if self.coding_ and term.degree else []
            names += own
            owners += [name if name in lone else number] * len(own)
        return names, owners

    def factor_values(self, X: Any) -> dict[str, Any]:
        """Return each row's level of each factor that is categorical."""
        values: dict[str, Any] = dict(self._text(_as_frame(X))) if self.indicators_ else {}
        if others := [name for name in self.levels_.seen if name not in values]:
            factors = {f.expr: f for term in self.terms_.features for f in term.factors}
            encoder = self.encoder(X)
            values |= {name: encoder.values_of(factors[name]) for name in others}
        return values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self._layout()[0] or ["0"], dtype=object)

    def terms(self) -> Indices:
        """Number each column by its term."""
        numbers: dict[Any, int] = {}
        return np.array([numbers.setdefault(o, len(numbers)) for o in self._layout()[1]] or [0])


def _lone_name(term: Any) -> str | None:
    is_lookup = len(term.factors) == 1 and term.factors[0].eval_method.value == "lookup"
    return str(term.factors[0].expr) if is_lookup else None
