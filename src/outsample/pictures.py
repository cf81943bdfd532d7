"""The plots of an assessment: what to draw for each."""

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
from outsample.inference.paired import paired
from outsample.numerics.arrays import Floats, Indices
from outsample.preparation import Problem
from outsample.report import plots
from outsample.report.page import HEADINGS, Picture
from outsample.report.plots import Curve
from outsample.routes.jobs import fit_alone

MOST_MODELS = 16
MOST_COLUMNS_LOOKED_AT = 200
CRITERIA = ("cv_error", "cp", "aic", "bic", "gcv")


@dataclass(frozen=True)
class Pictures:
    """``member`` is the candidate to look at closely, and ``column`` the one to plot it against."""

    problem: Problem
    comparison: Comparison
    best: int
    member: int
    column: Any = None

    def available(self) -> dict[str, Picture]:
        data, name = self.problem.data, self.problem.names[self.member]
        has_path, is_number = len(self._path) > 2, data.classes is None
        has_chances = is_number or self.problem.candidates[self.member].gives_probabilities
        offers = {
            "errors": (has_path, self._errors, "Training and held-out error as df grows."),
            "models": (True, self._models, "Held-out error of the best model of each kind."),
            "differences": (
                len(self._shortlist) > 1,
                self._differences,
                "Excess over the lowest error. A 95% interval that holds 0 is a tie.",
            ),
            "criteria": (
                has_path and len(self._criteria) > 1,
                self._criteria_by_df,
                "Each criterion on its own scale. It chooses where its curve reaches 0.",
            ),
            "fit": (has_chances and self._x_name is not None, self._fit, f"The data and {name}."),
            "predictions": (True, self._predictions, f"Held-out predictions of {name}."),
            "calibration": (
                has_chances,
                self._calibration,
                "Mean outcome by held-out prediction. A calibrated model follows the diagonal.",
            ),
            "residuals": (
                is_number,
                self._residuals,
                "Held-out residuals. A bend is a missed pattern, and a funnel unequal noise.",
            ),
            "leverage": (
                is_number and self._leverages is not None,
                self._leverage,
                "Rows far to the right, and far from 0, sway the fit most.",
            ),
        }
        return {key: Picture(text, draw) for key, (has, draw, text) in offers.items() if has}

    @cached_property
    def _table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.comparison.numbers.columns).assign(kind=self.problem.grids)
        return table.dropna(subset="cv_error")

    @cached_property
    def _path(self) -> pd.DataFrame:
        """The member's grid or, if no grid is among the candidates, all that have a df."""
        table = self._table.dropna(subset="df")
        grids = table[table.duplicated("kind", keep=False)]
        if grids.empty:
            return table
        own = self.member if self.member in grids.index else grids["cv_error"].idxmin()
        return grids[grids["kind"] == grids.loc[own, "kind"]]

    @cached_property
    def _shortlist(self) -> pd.DataFrame:
        """The best candidates; of many, the best of each kind. The chosen one is among them."""
        table = self._table.sort_values("cv_error", kind="stable")
        leaders = table if len(table) <= MOST_MODELS else table.drop_duplicates("kind")
        leaders = leaders if len(leaders) > 1 else table.iloc[:: 1 + len(table) // MOST_MODELS]
        return table[table.index.isin([*leaders.index[:MOST_MODELS], self.best])]

    @cached_property
    def _criteria(self) -> list[str]:
        return [key for key in CRITERIA if self._path[key].notna().sum() > 2]

    def _errors(self, ax: Any) -> None:
        path = self._path
        band = (path["cv_low"], path["cv_high"])
        series = {"held out, with 95% band": Curve(path["df"], path["cv_error"], band)}
        plots.curves(ax, series | {"training": Curve(path["df"], path["train_error"])})
        for name, row, marker in [
            ("minimum", path["cv_error"].idxmin(), "s"),
            ("chosen", self.best, "o"),
        ]:
            if row in path.index:
                plots.mark(ax, path.loc[row, "df"], path.loc[row, "cv_error"], name, marker)
        plots.log_scale_if_wide(ax, "x", path["df"])
        plots.log_scale_if_wide(ax, "y", path["cv_error"], ratio=5)
        ax.set_ylim(top=min(ax.get_ylim()[1], 1.4 * path["cv_error"].max()) or None)
        of = f" of {path['kind'].iloc[0]}" if path["kind"].nunique() == 1 else ""
        plots.finish(ax, f"degrees of freedom{of}", self.comparison.judging.loss.title)

    def _models(self, ax: Any) -> None:
        rows = self._shortlist
        limits = [rows[key] for key in ("cv_error", "cv_low", "cv_high")]
        plots.intervals(ax, [self.problem.names[i] for i in rows.index], limits, "held out, 95%")
        ax.plot(rows["train_error"], range(len(rows)), "x", c=plots.ORANGE)[0].set(
            label="training", gid="series"
        )
        plots.mark(
            ax, rows.loc[self.best, "cv_error"], rows.index.get_loc(self.best), "chosen", "o"
        )
        plots.log_scale_if_wide(ax, "x", rows["cv_error"], ratio=4)
        plots.finish(ax, self.comparison.judging.loss.title, "")

    def _differences(self, ax: Any) -> None:
        numbers, (lowest, *others) = self.comparison.numbers, self._shortlist.index
        pairs = [paired(numbers.held_out, numbers.uncertainty, each, lowest) for each in others]
        limits = np.array([(each.difference, each.low, each.high) for each in pairs])
        plots.intervals(ax, [self.problem.names[i] for i in others], limits.T)
        plots.guide(ax, (0, 0), np.inf)
        widths = limits[:, 2] - limits[:, 1]
        if (typical := np.median(widths)) > 0 and limits[:, 2].max() > 20 * typical:
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
        plots.finish(ax, f"error less that of {self.problem.names[lowest]}", "")

    def _criteria_by_df(self, ax: Any) -> None:
        values = self._path[self._criteria]
        excess = values - values.min()
        scaled = excess / excess.max().where(lambda scale: scale > 0, 1)
        plots.curves(ax, {HEADINGS[key]: Curve(self._path["df"], scaled[key]) for key in scaled})
        plots.log_scale_if_wide(ax, "x", self._path["df"])
        ax.set_yscale("symlog", linthresh=1e-4, linscale=0.5)
        plots.finish(ax, "degrees of freedom", "excess over its minimum, as a share")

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
        return self.comparison.splits.rows, self.comparison.numbers.held_out.predictions[
            self.member
        ]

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
        if self.comparison.outcomes[self.member].route == "refit":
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
