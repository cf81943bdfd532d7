"""From the batches of a simulation to its tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outsample.inference.jackknife import Sums, jackknife, total, with_errors
from outsample.numerics.arrays import Floats
from outsample.parametric import mean_and_se
from outsample.simulation.scenario import Points
from outsample.simulation.trials import CRITERIA, Batch, Trials

MEANS = ("train_error", "in_sample_error", "test_error", "optimism", "covariance", "df")


def overall(
    trials: Trials, batches: Sequence[Batch], figures: dict[str, Floats], population: Points
) -> dict[str, Floats]:
    """Average over the sets and the test points. The errors count the sampling of both."""
    test = slice(trials.n_test)

    def averaged(sums: Sums) -> Sums:
        parts = trials.law.parts(sums, trials.probes)
        return {key: parts[key][:, test].mean(axis=1) for key in parts if key != "bias"}

    means, errors = {}, {}
    for key in (*MEANS, "r2_fitted", "squared_excess"):
        means[key], errors[key] = mean_and_se(figures[key].T)
    parts, by_sets = jackknife(averaged, [batch.sums for batch in batches])
    means, errors = means | parts, by_sets | errors
    if callable(trials.scenario.sample_x):
        sums = total([batch.sums for batch in batches])
        with np.errstate(all="ignore"):
            at_points = trials.law.parts(sums, trials.probes)
            if trials.fixed is None:
                at_points["squared_excess"] = sums["squares"] / sums["count"]
        for key in at_points.keys() & errors.keys():
            errors[key] = np.hypot(errors[key], mean_and_se(at_points[key][:, test])[1])
    noise, excess = population.variance.mean(), means.pop("squared_excess")
    spread = (noise + population.mean.var()) or np.nan
    means["r2_true"], means["r2_new"] = (
        1 - noise / spread + 0 * excess,
        1 - (noise + excess) / spread,
    )
    errors["r2_true"] = _r2_error(population, trials.fixed is None) + 0 * excess
    errors["r2_new"] = np.hypot(errors["squared_excess"] / spread, errors["r2_true"])
    means["r2_fitted"] = means.pop("r2_fitted")
    return with_errors(means, errors)


def _r2_error(population: Points, is_drawn: bool) -> float:
    signal, noise = np.square(population.mean - population.mean.mean()), population.variance
    if not is_drawn or not (spread := signal.mean() + noise.mean()):
        return 0.0
    pulls = (signal * noise.mean() - noise * signal.mean()) / spread**2
    return float(pulls.std() / np.sqrt(len(pulls)))


def pointwise(trials: Trials, batches: Sequence[Batch], names: list[str]) -> pd.DataFrame:
    """Give the parts at the probes after the test points or, if there are none, at those."""
    probes = trials.probes
    shown = np.arange(trials.n_test * (len(probes) > trials.n_test), len(probes))

    def at_shown(sums: Sums) -> Sums:
        return {key: part[:, shown] for key, part in trials.law.parts(sums, probes).items()}

    parts = with_errors(*jackknife(at_shown, [batch.sums for batch in batches]))
    by_point = {"point": shown - shown[0]}
    if probes.X.shape[1:] == (1,):
        by_point["x"] = pd.DataFrame(probes.X).iloc[shown, 0].to_numpy()
    by_point["truth"] = probes.mean[shown]
    parts = {"mean_fit": parts["bias"] + probes.mean[shown], **parts}
    return pd.DataFrame(
        {"name": np.repeat(names, len(shown))}
        | {key: np.tile(values, len(names)) for key, values in by_point.items()}
        | {key: values.ravel() for key, values in parts.items()}
    )


def methods(
    trials: Trials,
    estimates: dict[str, Floats],
    seconds: dict[str, float],
    errors: Floats,
    names: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Judge each method as an estimate of ``errors``, the sets' own, and as a way to choose."""
    by_candidate, by_method = [], {}
    errors = np.where(np.isfinite(errors), errors, np.nan)
    for method, values in estimates.items():
        scores = pd.DataFrame(values + 0 * errors).replace(np.inf, np.nan).dropna(how="all")
        if scores.empty:
            continue
        own, chosen = errors[scores.index], scores.idxmin(axis=1).to_numpy()
        if method in CRITERIA.values() and not trials.criteria_share_the_scale:
            scores *= np.nan
        misses = scores - own
        rows = {"estimate": scores.mean(), "bias": misses.mean(), "bias_se": misses.sem()}
        rows |= {"sd": scores.std(), "rmse": np.sqrt((misses**2).mean())}
        shares = np.bincount(chosen, minlength=len(names)) / len(chosen)
        by_candidate.append(
            pd.DataFrame({"method": method, "name": names, **rows, "chosen": shares})
        )
        regrets = pd.Series(own[np.arange(len(own)), chosen] - np.nanmin(own, axis=1))
        by_method[method] = {
            **by_candidate[-1].loc[
                np.nanargmin(mean_and_se(errors.T)[0]), ["bias", "bias_se", "sd"]
            ],
            "regret": regrets.mean(),
            "regret_se": regrets.sem(),
            "seconds": seconds.get(method, np.nan) / len(errors),
            "usually_chooses": names[shares.argmax()],
        }
    summary = pd.DataFrame.from_dict(by_method, orient="index").rename_axis("method")
    return pd.concat(by_candidate or [pd.DataFrame()], ignore_index=True), summary
