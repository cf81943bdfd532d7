"""What we know of particular transformers: what they learn, and whether they look at y."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)
from sklearn.utils import get_tags

from outsample.data import Data, as_matrix
from outsample.models.design import FormulaDesign
from outsample.models.splines import SplineBasis
from outsample.routes.dependence import Dependence, Quantiles, Rule, counted_values, level_codes
from outsample.routes.steps import Step

ENDS = np.array([0.0, 1.0])
UNSUPERVISED_MODULES = (
    *("outsample.models", "sklearn.preprocessing", "sklearn.decomposition", "sklearn.impute"),
    *("sklearn.compose", "sklearn.pipeline", "sklearn.kernel_approximation", "sklearn.cluster"),
    *("sklearn.random_projection", "sklearn.feature_extraction", "sklearn.manifold"),
)


def dependence_of(transformer: Any, data: Data) -> Dependence | None:
    rule = RULES.get(type(transformer))
    return None if rule is None else rule(transformer, data)


def ignores_response(transformer: Any) -> bool:
    """Tell whether a step is sure not to use y. After one that may, the trace is not the df."""
    if not type(transformer).__module__.startswith(UNSUPERVISED_MODULES):
        return False
    parts = (value for value in transformer.get_params().values() if hasattr(value, "fit"))
    return not get_tags(transformer).target_tags.required and all(map(ignores_response, parts))


def _polynomial_features(transformer: PolynomialFeatures, _: Data) -> Dependence | None:
    known = {"degree", "interaction_only", "include_bias", "order"}
    return Dependence() if Step(transformer).sets_only(known) else None


def _function(transformer: FunctionTransformer, _: Data) -> Dependence | None:
    is_rowwise = transformer.func is None or isinstance(transformer.func, np.ufunc)
    return Dependence() if is_rowwise and not transformer.kw_args else None


def _scaler(transformer: StandardScaler, _: Data) -> Dependence | None:
    known = {"copy", "with_mean", "with_std"}
    return Dependence(up_to_span=True) if Step(transformer).sets_only(known) else None


def _one_hot(transformer: OneHotEncoder, data: Data) -> Dependence | None:
    known = {"categories", "drop", "dtype", "handle_unknown", "sparse_output"}
    if not Step(transformer).sets_only(known):
        return None
    return Dependence(tuple(level_codes(c, None) for _, c in pd.DataFrame(data.X).items()))


def _spline_transformer(transformer: SplineTransformer, data: Data) -> Dependence | None:
    known = {
        "n_knots",
        "degree",
        "knots",
        "extrapolation",
        "include_bias",
        "order",
        "sparse_output",
    }
    if not Step(transformer).sets_only(known):
        return None
    if not isinstance(transformer.knots, str):
        return Dependence()
    if transformer.knots == "quantile" and data.weights is not None:
        return None
    at = ENDS if transformer.knots == "uniform" else np.linspace(0, 1, transformer.n_knots)
    columns = as_matrix(data.X).T
    return Dependence(
        quantiles=tuple(Quantiles(counted_values(x, data.weights), at) for x in columns)
    )


def _spline_basis(basis: SplineBasis, data: Data) -> Dependence:
    quantiles = []
    for x, (low, high) in zip(as_matrix(data.X).T, basis.boundaries_, strict=True):
        inside = np.where((low <= x) & (x <= high), counted_values(x, data.weights), np.nan)
        at = np.append(basis.probabilities_, ENDS if basis.boundary is None else [])
        quantiles += [Quantiles(inside, at)] if len(at) else []
    return Dependence(quantiles=tuple(quantiles), up_to_span=True)


def _column_transformer(transformer: ColumnTransformer, data: Data) -> Dependence | None:
    known = {"transformers", "remainder", "sparse_threshold", "transformer_weights", "n_jobs"}
    if not Step(transformer).sets_only(known | {"verbose", "verbose_feature_names_out"}):
        return None
    selections = (columns for _, _, columns in transformer.transformers)
    if sparse.issparse(data.X) or any(
        callable(columns) and type(columns) is not make_column_selector for columns in selections
    ):
        return None
    # Its branches are fitted without weights.
    frame, unweighted = pd.DataFrame(data.X), Data(data.X, data.y, data.rows)
    return Dependence.joint(
        dependence_of(branch, unweighted.with_features(frame[select_columns(frame, columns)]))
        for name, branch, columns in transformer.transformers_
        if branch != "drop" and transformer.output_indices_[name].stop
    )


def select_columns(frame: pd.DataFrame, selection: Any) -> list[Any]:
    """Return the names of the columns that a `ColumnTransformer` branch takes."""
    selection = selection(frame) if callable(selection) else selection
    ends = (
        [selection.start, selection.stop] if isinstance(selection, slice) else np.ravel(selection)
    )
    names = frame.columns.to_series()
    by_name = any(isinstance(end, str) for end in ends)
    return list(np.ravel(names.loc[selection] if by_name else names.iloc[selection]))


def _formula(design: FormulaDesign, data: Data) -> Dependence | None:
    from outsample.models.terms import learning_call

    levels = (level_codes(each, data.weights) for each in design.factor_values(data.X).values())
    factors = {factor: None for term in design.terms_.features for factor in term.factors}
    calls = {factor: call for factor in factors if (call := learning_call(factor))}
    learnt = (_learnt_by(factor, call, design, data) for factor, call in calls.items())
    return Dependence.joint([Dependence(tuple(levels)), *learnt])


def _learnt_by(factor: Any, call: Any, design: FormulaDesign, data: Data) -> Dependence | None:
    if call.function in ("center", "scale", "standardize", "poly"):
        # Another centre adds multiples of what the term's other factors make without this one.
        terms = {
            frozenset(term.factors) if term.degree else frozenset()
            for term in design.terms_.features
        }
        has_margins = all(term - {factor} in terms for term in terms)
        return Dependence(up_to_span=True) if has_margins else None
    known = {"df", "knots", "degree", "include_intercept"}
    if call.function not in ("bs", "cr", "cs") or not call.settings.keys() <= known:
        return None
    settings, at = call.settings, ENDS
    if n_knots := settings.get("df"):
        if call.function == "bs":
            n_knots += 2 - settings.get("degree", 3) - settings.get("include_intercept", False)
        at = np.linspace(0, 1, n_knots)
    values = counted_values(design.encoder(data.X).values_of(call.argument), data.weights)
    return Dependence(quantiles=(Quantiles(values, at, distinct=call.function != "bs"),))


RULES: dict[type, Rule] = {
    FormulaDesign: _formula,
    SplineBasis: _spline_basis,
    PolynomialFeatures: _polynomial_features,
    FunctionTransformer: _function,
    StandardScaler: _scaler,
    OneHotEncoder: _one_hot,
    SplineTransformer: _spline_transformer,
    ColumnTransformer: _column_transformer,
}
