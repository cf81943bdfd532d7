"""`simulate`: read the arguments, and run the trials in batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from outsample.draws import read_resamples
from outsample.errors import InputError, listing
from outsample.inputs import read_features
from outsample.judging import read_loss
from outsample.losses import BRIER, DEVIANCE, SQUARED, ZERO_ONE
from outsample.new_rows import same_columns
from outsample.parametric import mean_and_se
from outsample.preparation import Problem, prepare, read_seed
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter
from outsample.simulation import tables
from outsample.simulation.parts import Bernoulli, Gaussian
from outsample.simulation.result import Simulation
from outsample.simulation.scenario import Points, Scenario
from outsample.simulation.trials import Trials, stacked
from outsample.workers import in_workers

N_BATCHES = 20
# The true R² needs no fit, so it is read off many more points than the test error is.
POPULATION_ROWS, POPULATION_CELLS = 50_000, 2_000_000


def simulate(
    models: Any,
    scenario: Scenario,
    *,
    n_sets: int = 200,
    at: Any = None,
    cv: Any = None,
    fixed_x: bool = False,
    loss: str | None = None,
    n_test: int = 2000,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Simulation:
    """Fit each model to many training sets from a known truth, and measure every kind of error.

    Parameters
    ----------
    models : as in `assess`
        For a "bernoulli" scenario, a regressor's fit is taken for the probability of class 1.
    scenario : Scenario
    n_sets : int, default 200
    at : table of points, optional
        Where ``pointwise`` gives the parts of the error.
    cv : a scheme as in `assess`, or a list of schemes, optional
        Each is judged beside Cp, AIC, BIC and GCV, as in ``cv=[2, 5, 10, "loo"]``.
    fixed_x : bool, default False
        Draw the training X once, and redraw only the responses.
    loss : {"squared", "zero_one", "deviance", "brier"}, optional
        By default as in `assess`.
    n_test : int, default 2000
        The points, drawn once, over which test errors are averaged. Where ``sample_x`` is an
        array, its rows are the test points.
    n_jobs, random_state
        As in `assess`.
    """
    if not isinstance(scenario, Scenario):
        raise InputError(
            f"scenario must be an outsample.Scenario; got a {type(scenario).__name__}."
        )
    n_sets, n_test = read_resamples("n_sets", n_sets), read_resamples("n_test", n_test)
    running, seed = Running.read("auto", n_jobs), read_seed(random_state)
    first, *seeds = np.random.SeedSequence(seed).spawn(1 + n_sets)
    rng = np.random.default_rng(first)
    pilot = scenario.draw_x(rng)
    y = scenario.draw_y(rng, pilot)
    if scenario.is_binary and not np.ptp(y):
        y[0] = 1 - y[0]
    problem = _prepare(models, scenario, pilot, y, seed)
    fitter = Fitter(problem.candidates, problem.data, running)
    width = int(np.prod(pilot.X.shape[1:]))
    population = scenario.draw_x(rng, max(n_test, min(POPULATION_ROWS, POPULATION_CELLS // width)))
    is_fixed = fixed_x or not callable(scenario.sample_x)
    test = population.first(n_test) if callable(scenario.sample_x) else population
    is_linear = len(fitter.linear) == fitter.size
    trials = Trials(
        scenario=scenario,
        law=_read_law(loss, scenario, problem),
        refitter=fitter.refitter,
        classes=problem.data.classes,
        probes=test if at is None else test.then(_read_points(at, scenario, problem)),
        n_test=len(test),
        fixed=pilot if is_fixed else None,
        smoothers=fitter if is_fixed and is_linear else None,
        schemes=_read_schemes(cv),
    )
    shares = np.array_split(np.array(seeds), min(N_BATCHES, n_sets))
    n_jobs = n_jobs if trials.smoothers is None or trials.schemes else 1
    batches = list(in_workers(Trials.run, trials, zip(map(list, shares)), len(shares), n_jobs))
    for batch in batches:
        fitter.troubles.add(batch.troubles)
    figures = stacked([batch.figures for batch in batches])
    fitter.troubles.require_any(mean_and_se(figures["test_error"].T)[0])
    figures["df"] = np.where(np.isfinite(fitter.traces), figures["nominal_df"], figures["df"])
    columns = tables.overall(trials, batches, figures, pilot if is_fixed else population)
    checks = fitter.troubles.checks(problem.candidates, "and were left out")
    return Simulation(problem, trials, batches, columns, tuple(checks))


def _prepare(models: Any, scenario: Scenario, pilot: Points, y: Any, seed: int) -> Problem:
    problem = prepare(
        models, pilot.X, y.astype(int) if scenario.is_binary else y, random_state=seed
    )
    if problem.data.classes is not None and not scenario.is_binary:
        raise InputError('Classifiers need a scenario of classes: give it family="bernoulli".')
    return problem


def _read_law(loss: str | None, scenario: Scenario, problem: Problem) -> Gaussian:
    served = {"squared": SQUARED}
    if scenario.is_binary:
        served = {"squared": BRIER, "brier": BRIER, "zero_one": ZERO_ONE}
    if problem.data.classes is not None:
        served["deviance"] = DEVIANCE
        loss = "brier" if loss == "squared" else loss
        loss = read_loss(loss, problem.candidates, problem.data).name
    if (loss or "squared") not in served:
        raise InputError(
            f"loss={loss!r} has no parts for these models and this family. "
            f"Choose from {listing(map(repr, served))}."
        )
    return (Bernoulli if scenario.is_binary else Gaussian)(served[loss or "squared"])


def _read_points(at: Any, scenario: Scenario, problem: Problem) -> Points:
    is_one_point = np.ndim(at) < 2 and np.size(at) == problem.data.X.shape[-1]
    X = read_features(np.atleast_2d(at) if is_one_point and not isinstance(at, dict) else at)
    X = same_columns("at", X, problem)
    return scenario.at(X if isinstance(problem.data.X, pd.DataFrame) else np.asarray(X))


def _read_schemes(cv: Any) -> Sequence[Any]:
    """A list stands for several schemes, unless it holds (train, test) pairs."""
    if isinstance(cv, list | tuple) and not any(isinstance(each, tuple | list) for each in cv):
        return cv
    return [] if cv is None else [cv]
