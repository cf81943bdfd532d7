"""The result of `assess_targets`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.candidates import short_names
from outsample.data import Features, as_matrix
from outsample.errors import InputError, counted, listing, require_memory
from outsample.files.arrays import write_arrays
from outsample.files.writing import write_text
from outsample.findings import Check
from outsample.inputs import read_features
from outsample.new_rows import are_complete, same_columns
from outsample.numerics.arrays import Floats, Indices
from outsample.preparation import Problem
from outsample.report import cells, plots
from outsample.report.machine import as_csv, records
from outsample.report.page import Page, Picture, Table, columns_of
from outsample.report.reported import Reported
from outsample.routes.steps import Step
from outsample.targets.fitting import Fitting
from outsample.targets.responses import Responses

AFFINE = (
    *("StandardScaler", "PCA", "LeastSquares", "LinearRegression", "Ridge", "Lasso", "ElasticNet"),
    *("BestSubset", "Stepwise"),
)
QUANTILES = {
    "lowest": 0,
    "lower quartile": 0.25,
    "median": 0.5,
    "upper quartile": 0.75,
    "highest": 1,
}
FIGURES = ("cv_error", "cv_r2", "ceiling", "r2_of_ceiling")


@dataclass(frozen=True, repr=False, eq=False)
class Targets(Reported):
    """Each target's held-out error and chosen candidate. `assess_targets` makes it."""

    _problem: Problem
    _fitting: Fitting
    _responses: Responses
    _blocks: list[slice]
    _columns: dict[str, Floats]
    _best: Indices
    _findings: tuple[Check, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row per target. ``status`` is "ok", or says why the row is blank."""
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        figures, variance = dict(self._columns), self._columns["variance"]
        with np.errstate(all="ignore"):
            figures["cv_r2"] = 1 - figures["cv_error"] / variance
            figures["r2_of_ceiling"] = figures["cv_r2"] / np.where(
                figures["ceiling"] > 0, figures["ceiling"], np.nan
            )
        chosen = self._choices.reindex(self._best).set_axis(self._responses.names)
        causes = [np.isnan(variance), variance == 0, self._best < 0]
        return pd.DataFrame({key: figures[key] for key in FIGURES}, chosen.index).assign(
            **chosen.drop(columns="edge"),
            at_edge=chosen["edge"].fillna(0) != 0,
            status=np.select(causes, ["incomplete", "constant", "failed"], "ok"),
        )

    @property
    def edge_share(self) -> float:
        """The share of the scored targets whose choice is at an end of its grid."""
        return float((self._edges != 0).mean()) if len(self._edges) else np.nan

    @property
    def scheme(self) -> str:
        """How the rows were split, in words."""
        return self._fitting.plan.outer.scheme

    @property
    def checks(self) -> list[Check]:
        """What to know before trusting the table."""
        return [*self._findings, *self._table_checks()]

    def predict(self, X: Any) -> Floats:
        """Predict new rows for every target, from its chosen candidate fitted to all rows.

        This reads Y again. A target that was not scored gives NaN.
        """
        X = same_columns("X", read_features(X), self._problem)
        if not (complete := are_complete(X, self._problem)).all():
            raise InputError(f"Row {complete.argmin()} of X has a missing value. Fill or drop it.")
        return self._from_predictions(X, X.shape[0], lambda predicted: predicted)

    def coefficients(self) -> tuple[Floats, Floats]:
        """Return the slopes, of shape (columns of X, targets) and in X's units, and intercepts.

        This reads Y again. It needs candidates that are linear in X's own columns.
        """
        steps = (step for m in set(self._best) - {-1} for step in self._problem.candidates[m].steps)
        if others := {step.kind.__name__ for step in steps if not _is_affine(step)}:
            raise InputError(
                f"A model with {listing(sorted(others))} has no slope for each column of X. "
                "Use predict, or make the columns first and fit a linear model to them."
            )
        own = self._problem.data.X
        centre, sizes = as_matrix(own).mean(axis=0, dtype=np.float64), _step_sizes(own)
        require_memory(len(centre) ** 2, f"The slopes of {len(centre):,} columns", "Use predict.")
        probes = np.vstack([centre + np.diag(sizes), centre])

        def planes(predicted: Floats) -> Floats:
            slopes = (predicted[:-1] - predicted[-1]) / (np.diag(probes) - centre)[:, None]
            return np.vstack([slopes, predicted[-1] - centre @ slopes])

        found = self._from_predictions(
            same_columns("X", probes, self._problem), len(probes), planes
        )
        return found[:-1], found[-1]

    def save(self, path: str | PathLike[str], *, coefficients: bool = False) -> None:
        """Write the table as .csv, or its columns as the variables of a .mat or .npz file."""
        target, table = Path(path), self._table.reset_index()
        require_format(target, coefficients)
        if target.suffix.lower() == ".csv":
            write_text(target, as_csv(table))
            return
        arrays = {
            str(key): column.to_numpy()
            if column.dtype.kind in "biuf"
            else column.astype("str").fillna("").to_numpy(dtype=str)
            for key, column in table.items()
        }
        if coefficients:
            arrays["coefficients"], arrays["intercepts"] = self.coefficients()
        write_arrays(target, arrays)

    def _from_predictions(self, X: Features, n_rows: int, derive: Any) -> Floats:
        dtype = np.result_type(self._responses.source.dtype, np.float32)
        require_memory(n_rows * len(self._best) * dtype.itemsize / 8, "The result", "Pass less.")
        found = np.empty((n_rows, len(self._best)), dtype)
        for columns in self._blocks:
            Y = self._responses.read(columns, self._problem.data.rows)
            found[:, columns] = derive(self._fitting.predict(Y, self._best[columns], X))
        return found

    @cached_property
    def _choices(self) -> pd.DataFrame:
        """Each candidate's settings and name, and -1 or 1 at its grid's low or high end."""
        changes = [candidate.whole.changes for candidate in self._problem.candidates]
        settings = pd.DataFrame(
            [dict(zip(short_names(each), each.values(), strict=True)) for each in changes],
            index=range(len(changes)),
        )
        edge = np.zeros(len(changes))
        for _, grid in settings.groupby(np.array(self._problem.grids)):
            for _, values in grid.items():
                if all(isinstance(value, Real) for value in values) and values.nunique() > 2:
                    edge[values.index[values == values.max()]] = 1
                    edge[values.index[values == values.min()]] = -1
        return settings.assign(best=self._problem.names, edge=edge)

    @property
    def _edges(self) -> Floats:
        return np.asarray(self._choices["edge"].to_numpy()[self._best[self._best >= 0]])

    def _table_checks(self) -> Iterator[Check]:
        status = self._table["status"]
        for cause in ("incomplete", "constant", "failed"):
            if len(names := status.index[status == cause]):
                message = (
                    f"{counted(len(names), 'target')} {cause}, and so blank: {listing(names)}."
                )
                yield Check(f"{cause}_targets", message)
        if self.edge_share > 0.05:
            low, high = (cells.percentage((self._edges == end).mean()) for end in (-1, 1))
            yield Check(
                "grid_edge",
                f"{low} of the targets chose their grid's lowest value, and {high} its highest. "
                "Extend the grid, unless these are targets without signal at the largest penalty.",
            )

    def _facts(self) -> dict[str, Any]:
        return {
            "n_rows": len(self._problem.data),
            "scheme": self.scheme,
            "nested": self._fitting.plan.nested,
            "edge_share": self.edge_share,
            "random_state": self._problem.seed,
            "table": self._table.astype(dict.fromkeys(self._choices.select_dtypes(object), "str")),
        }

    def _page(self) -> Page:
        table, size = self._table, len(self._problem.candidates)
        summary = records(table[list(FIGURES)].quantile(list(QUANTILES.values())))
        notes = [f"{cells.percentage(self.edge_share)} of the targets chose an end of their grid."]
        if self._fitting.plan.nested:
            notes.append("Nested: each fold's model was chosen without that fold's rows.")
        elif size > 1:
            notes.append("Not nested: this is the chosen value's own score, which flatters it.")
        if n_without := int((table["ceiling"] == 0).sum()):
            notes.append(f"Where the ceiling is 0 ({n_without:,}), R² against it is blank.")
        r2 = table["cv_r2"].dropna()
        return Page(
            f"{counted(len(table), 'target')}: {len(self._problem.data):,} rows, "
            f"{counted(size, 'candidate')}, mean squared error by {self.scheme}",
            [Table("over targets", list(QUANTILES), [columns_of(summary, FIGURES)])],
            notes[size == 1 :],
            self.checks,
            f"The median target has a held-out R² of {cells.percentage(r2.median())}, and "
            f"{int((r2 > 0).sum()):,} of {len(r2):,} are above 0.",
            {"scheme": self.scheme, "random_state": self._problem.seed},
        )

    def _pictures(self) -> dict[str, Picture]:
        pictures = {"r2": Picture("Held-out R² of the targets.", self._histogram)}
        if np.isfinite(self._columns["ceiling"]).any():
            pictures["ceiling"] = Picture("The diagonal is the best possible.", self._ceilings)
        return pictures

    def _histogram(self, ax: Any) -> None:
        ax.hist(self._table["cv_r2"].dropna().clip(lower=-1), bins=40, color=plots.BLUE)
        plots.finish(ax, "held-out R², cut off at -1", "targets")

    def _ceilings(self, ax: Any) -> None:
        plots.cloud(ax, *self._table[["ceiling", "cv_r2"]].dropna().clip(lower=-1).to_numpy().T)
        plots.guide(ax, (0, 0), 1)
        plots.finish(ax, "noise ceiling", "held-out R²")


def require_format(path: Path, coefficients: bool) -> None:
    suffixes = (".mat", ".npz") if coefficients else (".mat", ".npz", ".csv")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in one of {listing(suffixes)} to hold this result.")


def _is_affine(step: Step) -> bool:
    return step.kind.__name__ in AFFINE or step.settings.get("kernel") == "linear"


def _step_sizes(X: Features) -> Floats:
    spread = as_matrix(X).std(axis=0, dtype=np.float64)
    return np.where(spread > 0, spread, 1 + np.abs(as_matrix(X)[0]))
