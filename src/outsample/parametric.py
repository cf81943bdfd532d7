"""The parametric bootstrap: how closely does a fit follow fresh noise at the same X?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from outsample.comparison import Comparison
from outsample.data import Data, as_matrix, text_columns
from outsample.inference.expectation import loss_if
from outsample.losses import DEVIANCE, POISSON, SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.numerics.linear import Shrinkage
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter, Refitter, Troubles
from outsample.routes.steps import Candidate
from outsample.tabulation import tabulate

CELLS_PER_BLOCK = 5_000_000
MOST_REFERENCE_COLUMNS = 500
RESAMPLES_IN_TABLE = 100


@dataclass(frozen=True)
class Reference:
    """The model from which responses are drawn. ``mean`` has a column for each class, if any."""

    mean: Floats
    sigma2: float = np.nan
    are_counts: bool = False

    def variances(self, data: Data) -> Floats:
        """Weights count as precisions, and ``sigma2`` belongs to a row of average weight."""
        if self.mean.ndim == 2:
            return np.asarray((self.mean * (1 - self.mean)).sum(axis=1))
        if self.are_counts:
            return self.mean
        w = data.w
        return self.sigma2 * w.sum() / data.n_weighted / np.where(w > 0, w, np.inf)

    def draw(self, rng: np.random.Generator, size: int, data: Data) -> Floats:
        shape = (size, len(data))
        if self.mean.ndim == 2:
            below = np.cumsum(self.mean, axis=1)[:, :-1]
            return np.asarray((rng.uniform(size=(*shape, 1)) > below).sum(axis=-1) * 1.0)
        if self.are_counts:
            return rng.poisson(self.mean, shape) * 1.0
        return self.mean + np.sqrt(self.variances(data)) * rng.normal(size=shape)


def reference_from(
    comparison: Comparison, candidates: Sequence[Candidate], data: Data, fitted: Floats
) -> Reference:
    """Take the mean from the candidate with the lowest held-out error, and the least noise seen.

    Bias only inflates an estimate of the noise. A flexible fit's own residuals understate it, so
    for such a model the held-out error stands in.
    """
    numbers, errors = comparison.numbers, comparison.numbers.columns["cv_error"]
    best = int(np.nanargmin(errors))
    if data.classes is not None:
        if candidates[best].likelihood == "logistic" and np.isfinite(numbers.columns["df"][best]):
            return Reference(fitted[best, :, :-1])
        held_out = np.empty_like(fitted[best])
        held_out[comparison.splits.rows] = comparison.held_out.predictions[best]
        return Reference(_calibrated(held_out[:, 1:-1], data))
    if comparison.numbers.judging.loss is POISSON:
        return Reference(fitted[best], are_counts=True)
    is_searched = any(candidate.tunes_itself for candidate in candidates)
    if not is_searched and (numbers.columns["df"] <= data.n_weighted / 2).all():
        return Reference(fitted[best], numbers.sigma2)
    estimates = [comparison.held_out.means(SQUARED)[best]]
    if (columns := _plain_columns(data)) is not None:
        line = Shrinkage.least_squares().fit(data.sample)
        residuals, n = data.y - line.planes.predict(columns)[0], data.n_weighted
        estimates.append(data.mean(residuals**2) * n / (n - line.df[0]))
    return Reference(fitted[best], float(min(estimates)))


def _plain_columns(data: Data) -> Floats | None:
    """Return X if a plain linear model can take it, with rows to spare."""
    X = data.X
    if (
        X.ndim < 2
        or text_columns(X)
        or X.shape[1] > min(MOST_REFERENCE_COLUMNS, data.n_weighted / 2 - 1)
    ):
        return None
    return matrix if np.isfinite(matrix := as_matrix(X)).all() else None


def _calibrated(held_out: Floats, data: Data) -> Floats:
    """A flexible classifier is sure of its own rows, and responses drawn from it would not vary."""
    columns = _plain_columns(data)
    if columns is not None and columns.shape[1] < len(data) / 10:
        held_out = np.column_stack([held_out, columns])
    features = scale(held_out)
    model = LogisticRegression(max_iter=1000).fit(features, data.y, data.weights)
    return np.asarray(model.predict_proba(features))


def covariances(
    fitter: Fitter, reference: Reference, loss: Loss, n_boot: int, seed: int
) -> tuple[Floats, Floats]:
    """Return each resample's df and optimism, in the shape (candidates, resamples).

    Their means are the estimates; a fit that failed gives NaN.
    """
    data, rng = fitter.data, np.random.default_rng(seed)
    weights = data.w
    per_block = max(CELLS_PER_BLOCK // (fitter.size * reference.mean.size), 8)
    df, optimism = [], []
    for block in np.array_split(np.arange(n_boot), -(-n_boot // per_block)):
        Y = reference.draw(rng, len(block), data)
        predicted = fitter.on_responses(Y)
        if data.classes is None:
            noise, fits = (Y - reference.mean)[..., None], predicted[..., None]
            with np.errstate(all="ignore"):
                scores = np.log(fits) if reference.are_counts else fits
        else:
            noise = (Y[..., None] == np.arange(data.n_classes)) - reference.mean
            fits, scores = predicted[..., :-1], -loss_if(loss, predicted) / 2
        optimism.append(2 * _covariance(scores, noise) @ weights / weights.sum())
        if reference.are_counts or loss is DEVIANCE:
            df.append(optimism[-1] * data.n_weighted / 2)
        else:
            variance = weights @ reference.variances(data) / data.n_weighted
            df.append(_covariance(fits, noise) @ weights / variance)
    return np.hstack(df), np.hstack(optimism)


def _covariance(values: Floats, noise: Floats) -> Floats:
    """Return each resample's term of the covariance at each row, about the others' mean."""
    is_known = np.isfinite(values).all(axis=(2, 3), keepdims=True)
    count = is_known.sum(axis=1, keepdims=True)
    with np.errstate(all="ignore"):
        centred = values - np.where(is_known, values, 0).sum(axis=1, keepdims=True) / count
        return np.asarray((centred * noise * count / (count - 1)).sum(axis=-1))


def mean_and_se(values: Floats) -> tuple[Floats, Floats]:
    """Summarise along the last axis, leaving out what is undefined."""
    known = np.ma.masked_invalid(values)
    se = known.std(axis=-1, ddof=1) / np.sqrt(np.maximum(known.count(axis=-1), 1))
    return np.ma.filled(known.mean(axis=-1), np.nan), np.ma.filled(se, np.nan)


def with_effective_df(
    comparison: Comparison, candidates: Sequence[Candidate], data: Data, running: Running
) -> Comparison:
    """Measure the df of each candidate that has none, or whose df leaves out a search."""
    outcomes, judging = comparison.numbers.outcomes, comparison.numbers.judging
    unknown = [
        member
        for member, (candidate, outcome) in enumerate(zip(candidates, outcomes, strict=True))
        if outcome.failure is None and (np.isnan(outcome.df) or candidate.tunes_itself)
    ]
    if not unknown:
        return comparison
    fitted = Refitter.like(candidates, outcomes).once(data, data.X, Troubles())
    reference = reference_from(comparison, candidates, data, fitted)
    if judging.sigma2 is not None:
        reference = replace(reference, sigma2=judging.sigma2)
    fitter = Fitter([candidates[member] for member in unknown], data, running)
    df, se = mean_and_se(
        covariances(fitter, reference, judging.loss, RESAMPLES_IN_TABLE, candidates[0].seed)[0]
    )
    for place, member in enumerate(unknown):
        outcomes[member].df, outcomes[member].df_se = float(df[place]), float(se[place])
    # The measured df must not feed back into the noise variance that it was measured with.
    fixed = replace(judging, sigma2=reference.sigma2) if reference.sigma2 > 0 else judging
    numbers = tabulate(candidates, outcomes, comparison.held_out, fixed)
    source = None if judging.sigma2 else "the held-out error or a plain linear fit"
    columns = numbers.columns | {"df_se": np.array([outcome.df_se for outcome in outcomes])}
    return replace(comparison, numbers=replace(numbers, columns=columns, sigma2_source=source))
