"""Plots of one candidate against the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.checks.columns import column_of
from outsample.comparison import Comparison
from outsample.data import text_columns
from outsample.errors import InputError, suggestion
from outsample.numerics.arrays import Floats, Indices
from outsample.preparation import Problem
from outsample.report import plots
from outsample.report.page import Picture, offered
from outsample.report.plots import Curve
from outsample.routes.jobs import fit_alone

MOST_COLUMNS_LOOKED_AT = 200


@dataclass(frozen=True)
class ModelPictures:
    """``column`` is the one to plot the fit against."""

    problem: Problem
    comparison: Comparison
    member: int
    column: Any = None

    def available(self) -> dict[str, Picture]:
        name, is_number = self.problem.names[self.member], self.problem.data.classes is None
        has_chances = is_number or self.problem.candidates[self.member].gives_probabilities
        return offered(
            fit=(has_chances and self._x_name is not None, self._fit, f"The data and {name}."),
            predictions=(True, self._predictions, f"Held-out predictions of {name}."),
            calibration=(
                has_chances,
                self._calibration,
                "Mean outcome by held-out prediction. A calibrated model follows the diagonal.",
            ),
            residuals=(
                is_number,
                self._residuals,
                "Held-out residuals. A bend is a missed pattern, and a funnel unequal noise.",
            ),
            leverage=(
                is_number and self._leverages is not None,
                self._leverage,
                "Rows far to the right, and far from 0, sway the fit most.",
            ),
        )

    @cached_property
    def _x_name(self) -> Any:
        """The column asked for, or else the column of numbers that goes most with the response."""
        data = self.problem.data
        text = set(text_columns(data.X))
        numeric = [] if sparse.issparse(data.X) else [c for c in self.problem.used if c not in text]
        if self.column is not None and self.column not in numeric:
            raise InputError(
                f"column={self.column!r} is not a column of numbers that the models use. "
                f"{suggestion(self.column, numeric)}"
            )
        if self.column is not None or not numeric:
            return self.column
        rows = np.arange(0, len(data), 1 + len(data) // 5000)
        some = pd.DataFrame(
            {c: column_of(data.X, c, rows) for c in numeric[:MOST_COLUMNS_LOOKED_AT]}
        )
        with np.errstate(all="ignore"):
            return some.corrwith(pd.Series(data.numbers[rows, -1])).abs().fillna(0).idxmax()

    def _fit(self, ax: Any) -> None:
        data, model = self.problem.data, self.problem.fit(self.member)
        rows = np.arange(len(data))
        x = np.asarray(column_of(data.X, self._x_name, rows), dtype=np.float64)
        rows = rows[np.isfinite(x)]
        plots.cloud(ax, x[rows], data.numbers[rows, -1])
        if is_curve := len(self.problem.used) == 1:
            at = np.linspace(np.nanmin(x), np.nanmax(x), 300)
            X = data.take(np.zeros(len(at), dtype=np.intp)).X
            X = pd.DataFrame(X).astype({self._x_name: float})
            X[self._x_name] = at
            X = X if isinstance(data.X, pd.DataFrame) else X.to_numpy()
        else:
            rows = rows[:: 1 + len(rows) // 1000]
            at, X = x[rows], data.take(rows).X
        fitted = model.predict(X) if data.classes is None else model.predict_proba(X)[:, -1]
        look = {"lw": 2} if is_curve else {"ls": "", "marker": "+", "ms": 4, "alpha": 0.7}
        label = "fit" if is_curve else "fit, from all columns"
        ax.plot(at, fitted, color=plots.BLUE, label=label, gid="series", **look)
        name = self._x_name if isinstance(self._x_name, str) else f"x{self._x_name}"
        plots.finish(ax, name, self._outcome)

    @property
    def _outcome(self) -> str:
        classes, response = self.problem.data.classes, self.problem.response
        return response if classes is None else f"{response} is {classes[-1]}"

    @property
    def _held_out(self) -> tuple[Indices, Floats]:
        return self.comparison.splits.rows, self.comparison.held_out.predictions[self.member]

    def _predictions(self, ax: Any) -> None:
        data, (rows, predicted) = self.problem.data, self._held_out
        if data.classes is None:
            plots.cloud(ax, predicted, data.y[rows])
            plots.guide(ax, (float(np.median(predicted)),) * 2, 1)
        else:
            cells = (data.y[rows] * data.n_classes + predicted[:, -1]).astype(np.intp)
            counts = np.bincount(cells, minlength=data.n_classes**2).reshape(data.n_classes, -1)
            plots.counts_grid(ax, [str(label) for label in data.classes], counts * 1.0)
        plots.finish(ax, "held-out prediction", f"observed {self.problem.response}")

    def _calibration(self, ax: Any) -> None:
        data, (rows, predicted) = self.problem.data, self._held_out
        outcomes, weights = data.numbers[rows], data.w[rows]
        if data.classes is None:
            series = {self._outcome: _binned(predicted, outcomes[:, 0], weights)}
        else:
            shown = [1] if data.n_classes == 2 else range(min(data.n_classes, len(plots.COLOURS)))
            series = {
                f"{self.problem.response} is {data.classes[code]}": _binned(
                    predicted[:, code], outcomes[:, code], weights
                )
                for code in shown
            }
        plots.curves(ax, series)
        plots.guide(ax, (float(next(iter(series.values())).x[0]),) * 2, 1)
        plots.finish(ax, "held-out prediction", "mean outcome, with 95% band")

    def _residuals(self, ax: Any) -> None:
        self._residuals_against(ax, self._held_out[1], "held-out prediction")

    @cached_property
    def _leverages(self) -> Floats | None:
        if self.comparison.numbers.outcomes[self.member].route == "refit":
            return None
        path = fit_alone(self.problem.candidates[self.member], self.problem.data)
        leverages = None if path is None else path.leverage()
        return None if leverages is None else leverages[0]

    def _leverage(self, ax: Any) -> None:
        assert self._leverages is not None
        self._residuals_against(ax, self._leverages[self.comparison.splits.rows], "leverage")

    def _residuals_against(self, ax: Any, x: Floats, label: str) -> None:
        rows, predicted = self._held_out
        plots.cloud(ax, x, self.problem.data.y[rows] - predicted)
        plots.guide(ax, (float(np.median(x)), 0), 0)
        plots.finish(ax, label, "observed less held-out prediction")


def _binned(predicted: Floats, observed: Floats, weights: Floats) -> Curve:
    """Average the outcomes within bins of about equally many rows."""
    predicted, observed, weights = (each[weights > 0] for each in (predicted, observed, weights))
    shares = np.linspace(0, 1, 1 + np.clip(len(observed) // 25, 3, 10))[1:-1]
    bins = np.unique(np.digitize(predicted, np.quantile(predicted, shares)), return_inverse=True)[1]
    totals = np.bincount(bins, weights)
    x, y = (np.bincount(bins, weights * each) / totals for each in (predicted, observed))
    margin = 1.96 * np.sqrt(np.bincount(bins, np.square(weights * (observed - y[bins])))) / totals
    return Curve(x, y, (y - margin, y + margin))
