"""A known truth, from which training sets are drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.data import Features, columns_of, stack_rows, take_rows
from outsample.errors import InputError, counted, require_choice
from outsample.inputs import find_gaps, read_features
from outsample.models.base import is_count
from outsample.numerics.arrays import Floats


@dataclass(frozen=True)
class Points:
    """Rows of X, with the true mean and variance of the response at each."""

    X: Features
    mean: Floats
    variance: Floats

    def __len__(self) -> int:
        return len(self.mean)

    def first(self, count: int) -> "Points":
        rows = np.arange(min(count, len(self)))
        return Points(take_rows(self.X, rows), self.mean[rows], self.variance[rows])

    def then(self, other: "Points") -> "Points":
        mean, variance = np.append(self.mean, other.mean), np.append(self.variance, other.variance)
        return Points(stack_rows([self.X, other.X]), mean, variance)


@dataclass(frozen=True)
class Scenario:
    """How data arise.

    Parameters
    ----------
    truth : function
        From X, always a table with one row per point, to the mean response or, for
        "bernoulli", the probability of class 1.
    sample_x : function or array
        ``sample_x(rng, n)`` draws n rows. An array or frame is the X of every training set.
    n : int
        The rows in a training set. With a fixed X it may be left out.
    noise_sd : float or function of X, default 1.0
        Not used for "bernoulli".
    family : {"gaussian", "bernoulli"}, default "gaussian"
    """

    truth: Callable[[Any], Any]
    sample_x: Any
    n: int | None = None
    noise_sd: float | Callable[[Any], Any] = 1.0
    family: str = "gaussian"

    def __post_init__(self) -> None:
        require_choice("family", self.family, ["gaussian", "bernoulli"])
        if not callable(self.truth):
            raise InputError("truth must be a function from X to the mean, as lambda X: X[:, 0].")
        if not callable(self.sample_x):
            n_rows = read_features(self.sample_x).shape[0]
            if self.n not in (None, n_rows):
                raise InputError(f"n={self.n!r}, but the fixed X has {counted(n_rows, 'row')}.")
            object.__setattr__(self, "n", n_rows)
        if not is_count(self.n, 2):
            raise InputError(f"n={self.n!r} must be a whole number of rows, 2 or more.")

    @property
    def is_binary(self) -> bool:
        return self.family == "bernoulli"

    def draw_x(self, rng: np.random.Generator, n: int | None = None) -> Points:
        """Draw a training set's X, or ``n`` rows. A fixed X is returned as it is."""
        if not callable(self.sample_x):
            return self.at(self.sample_x)
        points = self.at(self.sample_x(rng, n or self.n))
        if len(points) != (n or self.n):
            raise InputError(
                f"sample_x(rng, {n or self.n}) gave {counted(len(points), 'row')}. It must give "
                "as many as it is asked for, also to draw the test points."
            )
        return points

    def draw_y(self, rng: np.random.Generator, points: Points) -> Floats:
        """Draw one response for each point."""
        if self.is_binary:
            return (rng.uniform(size=len(points)) < points.mean) * 1.0
        return points.mean + np.sqrt(points.variance) * rng.normal(size=len(points))

    def at(self, X: Any) -> Points:
        """Evaluate the truth at some rows."""
        X = read_features(X)
        if find_gaps(X, columns_of(X)):
            raise InputError("A scenario's X has missing values. Draw complete rows.")
        mean = _one_per_row("truth", self.truth(X), X)
        if self.is_binary:
            if mean.min() < 0 or mean.max() > 1:
                raise InputError(
                    f"truth gave values from {mean.min():g} to {mean.max():g}, but for "
                    '"bernoulli" it is a probability. Pass logits through scipy.special.expit.'
                )
            return Points(X, mean, mean * (1 - mean))
        sd = _one_per_row(
            "noise_sd", self.noise_sd(X) if callable(self.noise_sd) else self.noise_sd, X
        )
        if sd.min() < 0:
            raise InputError(f"noise_sd is {sd.min():g}. It must be 0 or more.")
        return Points(X, mean, sd**2)


def _one_per_row(name: str, given: Any, X: Features) -> Floats:
    values, n = np.asarray(given, dtype=np.float64), X.shape[0]
    if values.shape not in ((), (n,), (n, 1)) or not np.isfinite(values).all():
        raise InputError(
            f"{name} must give one finite number for each of the {n:,} rows of X, which has the "
            f"shape {X.shape}; it gave the shape {values.shape}."
        )
    return np.broadcast_to(values.ravel(), n).copy()
