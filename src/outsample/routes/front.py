"""The transformers before a route: fitted once for all the folds that would not change them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data, Features, columns_of, own_copy
from outsample.findings import Finding
from outsample.inputs import find_gaps
from outsample.models.design import FormulaDesign
from outsample.models.fitting import fit_transformer, fresh_copy, keeps_columns
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.maps import Maps
from outsample.routes.composite import Transformed
from outsample.routes.dependence import ALONE, AS_ON_ALL_ROWS, Dependence
from outsample.routes.path import NoShortcut, Path, affordable, gaps
from outsample.routes.transformers import dependence_of, ignores_response
from outsample.splits import Splits

OPERATIONS_PER_TRANSFORMER = 2e8


class Front:
    """Transformers fitted in turn to ``data``, which gives the rows in ``output``."""

    def __init__(self, transformers: Sequence[Any], data: Data) -> None:
        self.unfitted = transformers
        self.fitted = list(map(fresh_copy, transformers))
        self.stages = [data]
        for transformer in self.fitted:
            rows = self.stages[-1]
            features = fit_transformer(
                transformer, rows.with_features(_spared(transformer, rows.X))
            )
            terms = rows.terms if keeps_columns(transformer) else None
            if type(transformer) is FormulaDesign:
                terms = transformer.terms()
            self.stages.append(data.with_features(_indexable(features)).with_terms(terms))
        self.output = self.stages[-1]

    def transform(self, X: Features) -> Features:
        for transformer in self.fitted:
            X = _indexable(transformer.transform(_spared(transformer, X)))
        return X

    @cached_property
    def dependence(self) -> Dependence | None:
        parts: list[Dependence | None] = []
        for transformer, rows in zip(self.fitted, self.stages, strict=False):
            # What a later step learns is known only while its input is the same in every fold.
            if parts and (parts[-1] is None or parts[-1].quantiles or parts[-1].up_to_span):
                return None
            parts.append(dependence_of(transformer, rows))
        return Dependence.joint(parts)

    @cached_property
    def ignores_response(self) -> bool:
        return all(map(ignores_response, self.fitted))

    def name_columns(self, columns: Iterable[int] | None) -> tuple[str, ...] | None:
        """Name some columns of the output: by position, unless every step can tell its names."""
        if columns is None:
            return None
        names = getattr(self.stages[0].X, "columns", None)
        try:
            for transformer in self.fitted:
                names = transformer.get_feature_names_out(names)
        except (AttributeError, ValueError):
            names = None
        return tuple(f"x{j}" if names is None else str(names[j]) for j in columns)

    def name_findings(self, findings: list[Finding]) -> list[Finding]:
        return [
            replace(each, items=self.name_columns(each.columns) or (), columns=())
            if each.columns
            else each
            for each in findings
        ]


def _spared(transformer: Any, X: Features) -> Features:
    """Return features that this step may overwrite. A formula never does."""
    return X if type(transformer) is FormulaDesign else own_copy(X)


def _indexable(features: Features) -> Features:
    if hasattr(features, "tocsr"):
        return features.tocsr()
    return features if isinstance(features, pd.DataFrame) else np.asarray(features)


def require_finite(X: Features) -> None:
    """Kernels trust their input, so what a transformer spoilt goes to the real estimator."""
    if find_gaps(X, columns_of(X)):
        raise NoShortcut


class Fronted(Transformed):
    """A path behind transformers. Folds that would change them are left to be refitted."""

    def __init__(self, front: Front, fit: Callable[[Data], Path]) -> None:
        super().__init__(front.stages[0], front.transform, fit(front.output))
        self.front, self.fit_inner = front, fit
        self.dependence = front.dependence
        if self.dependence and self.dependence.up_to_span and not self.inner.depends_on_span_only:
            self.dependence = None
        self.loo_is_free &= self.dependence is not None and not self.dependence.quantiles

    def fitted(self) -> Floats:
        # A step that uses y, such as TargetEncoder, transforms otherwise than it fit_transforms.
        return self.inner.fitted() if self.front.ignores_response else self.predict(self.data.X)

    def training_squares(self) -> Floats | None:
        return self.inner.training_squares() if self.front.ignores_response else None

    def df(self) -> Floats:
        return self.inner.df() if self.front.ignores_response else Path.df(self)

    @cached_property
    def _classes(self) -> Indices:
        assert self.dependence is not None
        return self.dependence.row_classes(len(self.data))

    @cached_property
    def loo(self) -> Floats | None:
        if self.dependence is None:
            return None
        predictions = None
        for label in np.unique(self._classes[self._classes != ALONE]):
            rows = np.flatnonzero(self._classes == label)
            loo = (self.inner if label == AS_ON_ALL_ROWS else self._without(rows[0])).loo
            if loo is None or len(rows) == len(self.data):
                return loo
            if predictions is None:
                predictions = np.full_like(loo, np.nan)
            predictions[:, rows] = loo[:, rows]
        return predictions

    def _without(self, row: int) -> Path:
        """Fit to all rows, behind transformers that have not seen this one."""
        others = self.data.take(np.delete(np.arange(len(self.data)), row))
        features = Front(self.front.unfitted, others).transform(self.data.X)
        return self.fit_inner(self.front.output.with_features(features))

    def without_folds(self, splits: Splits) -> Floats | None:
        if self.dependence is None:
            return None
        unchanged = self.dependence.unchanged_folds(splits)
        predictions = self.inner.without_folds(splits) if unchanged.any() else None
        if predictions is not None:
            predictions[:, ~unchanged[splits.fold_of_position()]] = np.nan
        return predictions

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        if self.dependence is None or self.dependence.quantiles:
            return None
        predictions = super().resampled(counts, X)
        if predictions is not None:
            predictions[:, ~self.dependence.keeps_levels(counts)] = np.nan
        return predictions

    def with_responses(self, Y: Floats, X: Features) -> Floats | None:
        return super().with_responses(Y, X) if self.front.ignores_response else None

    def is_cheap(self, splits: Splits) -> bool:
        if self.dependence is None:
            return False
        n, p = self.inner.data.X.shape
        operations = OPERATIONS_PER_TRANSFORMER + n * p * (4 * p + 1000)
        if not splits.leaves_one_out:
            n_changed = int((~self.dependence.unchanged_folds(splits)).sum())
            return affordable(n_changed, operations) and self.inner.is_cheap(splits)
        n_fits = len(np.unique(self._classes)) + int((self._classes == ALONE).sum())
        if not affordable(n_fits, operations) or not self.inner.is_cheap(splits):
            return False
        return self.loo is None or affordable(gaps(self.loo).sum(), operations)

    def leverage(self) -> Floats | None:
        return self.inner.leverage() if self.front.ignores_response else None

    def maps(self, X: Features) -> Iterable[Maps] | None:
        return super().maps(X) if self.front.ignores_response else None

    def residual_maps(self) -> Iterable[Maps] | None:
        return super().residual_maps() if self.loo_is_free and not self._classes.any() else None

    def span(self) -> Floats | None:
        return self.inner.span() if self.front.ignores_response else None
