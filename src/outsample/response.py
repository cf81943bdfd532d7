"""Find the response among the arguments and formulas, and read it as numbers or as classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from outsample.data import Features
from outsample.errors import InputError, listing
from outsample.inputs import read_column, read_numbers
from outsample.models.design import column_names, read_formula
from outsample.models.formula import response_of
from outsample.numerics.arrays import Floats

MOST_CLASSES = 1000
MOST_FRACTIONAL_CLASSES = 20

NO_RESPONSE = object()
"""Stands for y in a question to which y is irrelevant, such as that of leverage."""


def find_response(
    formulas: list[Any], X: Features, y: Any
) -> tuple[pd.Series, str, dict[Any, str]]:
    """Return the response, its name, and the columns that it is made from."""
    if y is NO_RESPONSE:
        return pd.Series(np.zeros(X.shape[0])), "y", {}
    sided = {terms.response_name: terms for terms in formulas if terms.response is not None}
    if len(sided) > 1:
        raise InputError(
            f"The formulas have different left sides, {listing(map(repr, sided))}. Errors of "
            "different responses cannot be compared: use one left side, or assess each apart."
        )
    given = None if y is None else read_column("y", y, X)
    if sided:
        ((name, terms),) = sided.items()
        # With y given apart, a left side that is no column merely names it.
        if (
            given is None
            or isinstance(y, str)
            or not name.isidentifier()
            or name in column_names(X)
        ):
            response = response_of(terms, X)
            if given is not None and not _are_equal(given, response):
                raise InputError(
                    f"y differs from the formula's left side, {name!r}. All candidates need the "
                    "same response: leave y out."
                )
            return response, name, dict.fromkeys(terms.response_columns(column_names(X)), "y")
        return given, name, {}
    if given is None:
        raise InputError("y is missing. Pass the response, a column's name, or a formula 'y ~ x'.")
    name = given.name if isinstance(given.name, str) else "y"
    return given, name, {y: "y"} if isinstance(y, str) else {}


def _are_equal(first: pd.Series, second: pd.Series) -> bool:
    a, b = first.to_numpy(), second.to_numpy()
    if a.dtype.kind in "biuf" and b.dtype.kind in "biuf":
        return bool(np.allclose(a, b, rtol=1e-12, atol=0, equal_nan=True))
    return bool(np.array_equal(a.astype(str), b.astype(str)))


def without_reserved(X: Features, reserved: dict[Any, str], formulas: list[Any]) -> Features:
    if not reserved:
        return X
    if not isinstance(X, pd.DataFrame) or not set(reserved) <= set(X.columns):
        X = pd.DataFrame(X).set_axis(list(column_names(X)), axis=1)
    features = X.drop(columns=list(reserved))
    for terms in formulas:
        for column in read_formula(terms.text, features).feature_columns(column_names(X)):
            if column in reserved:
                remedy = (
                    "Take it off the right side."
                    if reserved[column] == "y"
                    else (f"To use it as both, pass {reserved[column]}=X[{column!r}].")
                )
                raise InputError(
                    f"The formula {terms.text!r} uses {column!r} as a feature, but that column "
                    f"is given as {reserved[column]}. {remedy}"
                )
    return features


def wants_classes(estimators: Sequence[Any]) -> bool:
    kinds = {isinstance(each, BaseEstimator) and is_classifier(each): each for each in estimators}
    if len(kinds) > 1:
        raise InputError(
            f"models mixes a classifier, {kinds[True]!r}, with a regressor, {kinds[False]!r}. "
            "Wrap a regressor in PlugIn, and write a formula as "
            'Formula("y ~ x", LogisticRegression()).'
        )
    return True in kinds


def read_response(column: pd.Series, name: str, as_classes: bool) -> tuple[Floats, Any]:
    """Return the values, or the places of the labels among the classes, and those classes."""
    if not as_classes:
        remedy = ' For classes use a classifier, as in Formula("y ~ x", LogisticRegression()).'
        return read_numbers(f"The response {name}", column, remedy), None
    labels = column.dropna().to_numpy()
    labels = pd.Series(labels).infer_objects().to_numpy() if labels.dtype == object else labels
    if labels.dtype.kind == "f":
        read_numbers(f"The response {name}", column)
    is_fractional = labels.dtype.kind == "f" and bool((labels % 1).any())
    # scikit-learn takes only whole numbers, booleans and strings for labels.
    if is_fractional or (
        labels.dtype.kind not in "biuf" and pd.api.types.infer_dtype(labels) != "string"
    ):
        labels = np.array([str(label) for label in labels], dtype=object)
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) > (MOST_FRACTIONAL_CLASSES if is_fractional else MOST_CLASSES):
        raise InputError(
            f"The response {name} has {len(classes):,} distinct values, too many for classes. "
            "Use a regressor, or merge the values into fewer classes."
        )
    values = np.full(len(column), np.nan)
    values[column.notna().to_numpy()] = codes
    return values, np.asarray(classes)


def present_classes(y: Floats, classes: Any, name: str) -> tuple[Floats, Any]:
    """Renumber the classes once incomplete rows have left."""
    present, codes = np.unique(y.astype(np.intp), return_inverse=True)
    if len(present) < 2:
        raise InputError(
            f"The response {name} has only one class, {classes[present].tolist()[0]!r}, "
            "in the rows that can be used. There is nothing to tell apart: check the column."
        )
    return codes.astype(np.float64), classes[present]
