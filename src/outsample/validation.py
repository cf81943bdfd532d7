"""`validate`: the bootstrap estimate of how much a model flatters itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outsample import losses
from outsample.checks import classes
from outsample.criteria import variance
from outsample.data import Data, are_finite
from outsample.draws import read_resamples, resamples
from outsample.errors import InputError, counted, listing, require_choice
from outsample.findings import Check
from outsample.inference.measures import measure, no_information, point632
from outsample.inference.selection import RULES
from outsample.judging import Judging, read_loss
from outsample.losses import Loss
from outsample.numerics.arrays import Floats
from outsample.numerics.blocks import row_blocks
from outsample.preparation import Problem, prepare
from outsample.report import cells
from outsample.report.page import Page, Table
from outsample.report.reported import Reported
from outsample.resampling import Chooser
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter

COLUMNS = ("apparent", "optimism", "corrected", "oob", "point632", "point632plus")
# Fits share more work in large blocks, while measures are quickest in blocks that stay in cache.
CELLS_FITTED = 2_000_000
NOTE = (
    "corrected = apparent - optimism, and estimates performance on new data. oob uses only the "
    "rows that a resample lacked; point632 and point632plus blend it with apparent, and are not "
    "defined for the calibration line."
)


@dataclass(frozen=True, repr=False)
class Validation(Reported):
    """A model's measures as fitted, and with their optimism taken out. `validate` makes it."""

    _rows: dict[str, tuple[float, ...]]
    name: str
    n_rows: int
    n_boot: int
    """The number of resamples on which the procedure succeeded."""
    checks: tuple[Check, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row per measure, NaN where undefined. ``corrected`` is ``apparent - optimism``."""
        table = pd.DataFrame.from_dict(self._rows, orient="index", columns=COLUMNS)
        return table.rename_axis("measure")

    def _facts(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "n_rows": self.n_rows,
            "n_boot": self.n_boot,
            "table": self.table,
        }

    def _page(self) -> Page:
        heading = f"{self.name}: {self.n_rows:,} rows, {counted(self.n_boot, 'bootstrap resample')}"
        columns = zip(*map(cells.alike, self._rows.values()), strict=True)
        table = Table("measure", list(self._rows), [dict(zip(COLUMNS, columns, strict=True))])
        return Page(heading, [table], [NOTE], self.checks, "")


def validate(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_boot: int = 200,
    groups: Any = None,
    sample_weight: Any = None,
    loss: Any = None,
    select: str = "one_se",
    missing: str = "drop",
    route: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Validation:
    """Correct a model's apparent performance for optimism, by the bootstrap.

    The whole procedure is redone on each resample. Its optimism is how much better it looks on
    the resample than on the original rows. With ``groups``, whole groups are drawn.

    Parameters
    ----------
    model : estimator or formula
        A grid, list or dict stands for choosing among its candidates as `assess` would, by
        ``loss`` and ``select``, and that choice is made again in every resample.
    n_boot : int, default 200
    X, y, groups, sample_weight, missing, route, n_jobs, random_state
        As in `assess`.

    Returns
    -------
    Validation
        For classes the rows of its table are ``auc``, ``brier``, ``deviance``, ``zero_one`` and,
        for two classes, the calibration ``slope`` and ``intercept``. For numbers they are
        ``squared``, ``r2`` and ``slope``, and ``poisson`` for a Poisson model.
    """
    require_choice("select", select, RULES)
    running = Running.read(route, n_jobs)
    n_boot = read_resamples("n_boot", n_boot)
    problem = prepare(
        model,
        X,
        y,
        groups=groups,
        sample_weight=sample_weight,
        missing=missing,
        random_state=random_state,
    )
    candidates, data = problem.candidates, problem.data
    judging = Judging(read_loss(loss, candidates, data))
    procedure: Fitter | Chooser
    if len(candidates) == 1:
        procedure, name = Fitter(candidates, data, running, resamples=True), candidates[0].name
    else:
        procedure = Chooser(candidates, data, (judging, select), n_jobs)
        name = f"The choice among {len(candidates)} models"
    (fitted,) = procedure.once()
    procedure.troubles.require_any(fitted)

    measures = _Measures(data, _losses_for(problem, judging.loss))
    for counts in resamples(data, n_boot, problem.seed, max(CELLS_FITTED // len(data), 4)):
        (predicted,) = procedure.on_resamples(counts)
        succeeded = np.flatnonzero(are_finite(predicted))
        for some in row_blocks(len(succeeded), len(data), 1):
            measures.add(counts[succeeded[some]], predicted[succeeded[some]])
    failures = procedure.troubles.failures.get(0, [])
    if 2 * len(failures) > n_boot:
        raise InputError(f"The model failed on most resamples: {failures[0]}")

    table = measures.table(fitted)
    checks = (
        *problem.gaps(),
        *classes.rare_classes(data),
        *procedure.troubles.checks([replace(candidates[0], name=name)], "and were left out"),
        *_gaps(fitted, measures, table),
    )
    return Validation(table, name, len(data), n_boot - len(failures), checks)


def _losses_for(problem: Problem, chosen: Loss) -> list[Loss]:
    if problem.data.classes is None:
        return [losses.SQUARED, *[losses.POISSON] * (chosen is losses.POISSON)]
    gives_probabilities = all(each.gives_probabilities for each in problem.candidates)
    return [*[losses.BRIER, losses.DEVIANCE] * gives_probabilities, losses.ZERO_ONE]


class _Measures:
    """Collects each resample's measures on itself, on the original rows, and out of bag."""

    def __init__(self, data: Data, scored: Sequence[Loss]) -> None:
        self.y, self.losses = data.y, scored
        self.weights = data.w
        self.calibrate = data.n_classes == 2 and losses.BRIER in scored
        self.blocks: list[dict[str, Floats]] = []
        self.times_out = np.zeros(len(data))
        self.losses_out = np.zeros((len(scored), len(data)))

    def add(self, counts: Any, predicted: Floats) -> None:
        is_out = counts == 0
        weights = np.stack([counts, np.ones_like(counts), is_out]) * self.weights
        self.blocks.append(measure(self.y, predicted, weights, self.losses, self.calibrate))
        self.times_out += is_out.sum(axis=0)
        for total, loss in zip(self.losses_out, self.losses, strict=True):
            total += (loss.per_row(self.y, predicted) * is_out).sum(axis=0)

    def values(self, name: str) -> Floats:
        return np.hstack([block[name] for block in self.blocks])

    def table(self, fitted: Floats) -> dict[str, tuple[float, ...]]:
        whole = measure(self.y, fitted[None], self.weights[None, None], self.losses, self.calibrate)
        apparent = {name: float(values[0, 0]) for name, values in whole.items()}
        # Each row's loss is averaged over the resamples that lack it before rows are averaged.
        shares = self.weights * (self.times_out > 0)
        per_row = self.losses_out / np.maximum(self.times_out, 1)
        blended: dict[str, tuple[float, ...]] = {}
        for loss, out in zip(self.losses, per_row, strict=True):
            oob = float(shares @ out / shares.sum()) if shares.any() else np.nan
            chance = no_information(loss, self.y, fitted, self.weights)
            blended[loss.name] = (oob, *point632(apparent[loss.name], oob, chance))
        if "r2" in apparent:
            spread = variance(self.y, self.weights)
            blended["r2"] = tuple(1 - each / spread for each in blended["squared"])
        else:
            oob = _defined_mean(self.values("auc")[2])
            blended["auc"] = (oob, *(-each for each in point632(-apparent["auc"], -oob, -0.5)))

        table: dict[str, tuple[float, ...]] = {}
        for name, value in apparent.items():
            own, original, out = self.values(name)
            optimism = _defined_mean(own - original)
            rest = blended.get(name) or (_defined_mean(out), np.nan, np.nan)
            table[name] = (value, optimism, value - optimism, *rest)
        return table


def _defined_mean(values: Floats) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else np.nan


def _gaps(
    fitted: Floats, measures: _Measures, table: dict[str, tuple[float, ...]]
) -> Iterator[Check]:
    undefined = {
        name: int((~np.isfinite(measures.values(name)[:2])).any(axis=0).sum()) for name in table
    }
    if names := [f"{name} ({count:,})" for name, count in undefined.items() if count]:
        yield Check(
            "undefined_measure",
            f"Some resamples do not count towards {listing(names)}. A slope needs predictions that "
            "vary and do not separate the classes, and AUC and R² a response that varies.",
        )
    if losses.DEVIANCE in measures.losses and losses.probability_floor(fitted).any():
        yield Check("probability_floor", classes.FLOOR_MESSAGE.capitalize())
