"""Ready scenarios, each of which shows one idea."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import Lasso

from outsample.candidates import grid
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KNearest
from outsample.models.subsets import BestSubset
from outsample.numerics.arrays import Floats
from outsample.report import plots
from outsample.report.machine import records
from outsample.report.page import HEADINGS, Page, Picture, Table, columns_of
from outsample.report.plots import Curve
from outsample.report.reported import Reported
from outsample.simulation.result import Simulation
from outsample.simulation.scenario import Scenario

Simulate = Callable[..., Simulation]
EXCESS = "bias² + variance"
PARTS = ("test_error", "bias2", "variance")


@dataclass(frozen=True)
class Panel:
    """One plot: the columns of a table against its index, and their errors if it has them."""

    caption: str
    table: pd.DataFrame
    y_label: str

    def draw(self, ax: Any) -> None:
        table, series = self.table, {}
        for key in (key for key in table if not key.endswith("_se")):
            margin = 2 * table.get(f"{key}_se", 0)
            band = (table[key] - margin, table[key] + margin)
            series[HEADINGS.get(key, key)] = Curve(table.index, table[key], band)
        plots.curves(ax, series)
        plots.log_scale_if_wide(ax, "x", table.index, ratio=25)
        if self.y_label == EXCESS:
            plots.log_scale_if_wide(ax, "y", table, ratio=1)
        if ax.get_xscale() == "linear" and table.index.dtype.kind == "i":
            ax.locator_params("x", integer=True)
        plots.finish(ax, str(table.index.name), self.y_label)


@dataclass(frozen=True, repr=False)
class Lesson(Reported):
    """Several simulations, read side by side."""

    heading: str
    panels: Sequence[Panel]
    moral: str

    @property
    def table(self) -> pd.DataFrame:
        """Every panel's figures, against ``x``."""
        tables = {panel.caption: panel.table.rename_axis("x") for panel in self.panels}
        return pd.concat(tables, names=["panel"]).reset_index()

    def _facts(self) -> dict[str, Any]:
        return {"table": self.table}

    def _page(self) -> Page:
        tables = [
            Table(
                str(panel.table.index.name),
                [f"{value:g}" for value in panel.table.index],
                [columns_of(records(panel.table), [k for k in panel.table if k[-3:] != "_se"])],
                caption=panel.caption,
            )
            for panel in self.panels
        ]
        note = "Bands in the plots are two Monte Carlo errors; CSV and JSON have those errors."
        return Page(self.heading, tables, [note], (), self.moral)

    def _pictures(self) -> dict[str, Picture]:
        return {panel.caption: Picture(panel.caption, panel.draw) for panel in self.panels}


def _against(name: str, values: Any, result: Simulation, keys: Sequence[str]) -> pd.DataFrame:
    kept = [column for key in keys for column in (key, f"{key}_se")]
    return result.table[kept].set_axis(pd.Index(values, name=name))


def _normal(p: int) -> Callable[[np.random.Generator, int], Floats]:
    return lambda rng, n: rng.normal(size=(n, p))


def _uniform(p: int) -> Callable[[np.random.Generator, int], Floats]:
    return lambda rng, n: rng.uniform(size=(n, p))


def polynomials(simulate: Simulate) -> Simulation:
    scenario = Scenario(lambda x: 1 + x + 2 * x**2, np.linspace(-1, 1, 30), noise_sd=0.5)
    return simulate(grid(Polynomial(), degree=range(11)), scenario, cv=[2, 5, 10, "loo"])


def r2(simulate: Simulate) -> Lesson:
    sizes = [3, 5, 8, 12, 16, 20]
    models = [Formula("~ " + " + ".join(f"x{j}" for j in range(size))) for size in sizes]
    result = simulate(models, Scenario(lambda X: X[:, :3].sum(axis=1), _normal(20), 50, 1.5))
    table = _against("columns fitted", sizes, result, ("r2_fitted", "r2_true", "r2_new"))
    return Lesson(
        "Least squares on 50 rows, where only the first 3 columns matter",
        [Panel("R² as fitted, of the true model, and on new data", table, "R²")],
        "On average the fitted R² is above the true model's, and R² on new data is below it. "
        "Each useless column widens both gaps.",
    )


def complexity(simulate: Simulate) -> Simulation:
    slopes = 0.8 ** np.arange(35)
    lasso = grid(Lasso(max_iter=100_000), alpha=np.geomspace(1.2, 0.01, 14).round(3))
    return simulate({"lasso": lasso}, Scenario(lambda X: X @ slopes, _normal(35), 50))


def losses(simulate: Simulate) -> Lesson:
    ks, sizes = [1, 3, 5, 7, 11, 15, 21, 31, 41, 51], [1, 2, 4, 6, 8, 10, 12, 14, 17, 20]
    settings: list[tuple[str, str, list[int], Any, Callable[[Floats], Any]]] = [
        ("k-NN, where the class is x0 > 1/2", "k", ks, KNearest(), lambda X: X[:, 0] > 0.5),
        (
            "Best subset, where the class is x0 + ... + x9 > 5",
            *("size", sizes, BestSubset()),
            lambda X: X[:, :10].sum(axis=1) > 5,
        ),
    ]
    squared, zero_one = [], []
    for title, setting, values, model, truth in settings:
        scenario = Scenario(truth, _uniform(20), 80, family="bernoulli")
        result = simulate(grid(model, **{setting: values}), scenario, n_test=500)
        table = _against(setting, values, result, PARTS)
        squared.append(Panel(f"{title}: squared loss", table, "squared error"))
        table = _against(setting, values, result, ("zero_one_error", *PARTS[1:]))
        zero_one.append(Panel(f"{title}: 0/1 loss", table, "0/1 error, and the fit's parts"))
    return Lesson(
        "Regression on a 0/1 response, with 80 rows of 20 uniform columns",
        [*squared, *zero_one],
        "Under squared loss, bias² and variance add up. Under 0/1 loss, bias costs nothing while "
        "the fit stays on the right side of 1/2, so the best complexity differs.",
    )


def subset_df(simulate: Simulate) -> Lesson:
    sizes, table = np.arange(1, 11), dict[str, Floats]()
    for name, slope in [("pure noise", 0.0), ("3 strong columns", 1.0)]:
        scenario = Scenario(partial(_first_three, slope), _normal(10), 50)
        models = grid(BestSubset(), size=sizes)
        result = simulate(models, scenario, n_sets=1000, fixed_x=True, n_test=100)
        table |= {
            name: result.table["df"].to_numpy(),
            f"{name}_se": result.table["df_se"].to_numpy(),
        }
    frame = pd.DataFrame(table | {"size + 1": sizes + 1.0}, pd.Index(sizes, name="size"))
    return Lesson(
        "The best subset of 10 columns, on 50 rows",
        [Panel("Effective degrees of freedom, with the intercept", frame, "degrees of freedom")],
        "A search costs degrees of freedom, unless the choice is never in doubt. Cp and AIC that "
        "count only size + 1 flatter it.",
    )


def _first_three(slope: float, X: Floats) -> Floats:
    return np.asarray(slope * X[:, :3].sum(axis=1))


def simple_or_complex(simulate: Simulate) -> Lesson:
    models = {"line": LeastSquares(), "cubic": Polynomial(3)}
    everywhere = np.linspace(-1, 1, 41)

    def errors(n: int = 20, noise: float = 1.0, reach: float = 1.0) -> dict[str, float]:
        x = reach * np.linspace(-1, 1, n)
        result = simulate(
            models, Scenario(lambda x: np.sin(2.5 * x), x, None, noise), at=everywhere
        )
        excess = result.pointwise.eval("test_error - noise")
        return dict(excess.groupby(result.pointwise["name"], sort=False).mean())

    def panel(caption: str, label: str, argument: str, values: Sequence[Any]) -> Panel:
        rows = [errors(**{argument: value}) for value in values]
        return Panel(caption, pd.DataFrame(rows, pd.Index(values, name=label)), EXCESS)

    return Lesson(
        "A line and a cubic fitted to sin(2.5 x), judged from -1 to 1",
        [
            panel("More data", "rows", "n", [5, 10, 20, 40, 80, 160]),
            panel("More noise, on 20 rows", "noise sd", "noise", [0.2, 0.4, 0.7, 1.0, 1.5, 2.5]),
            panel("x spread wider, on 20 rows", "largest x", "reach", [0.5, 0.7, 0.85, 1.0, 1.2]),
        ],
        "The simple model wins with few rows, much noise, or x that does not span the range. The "
        "complex one overtakes it once its variance falls below the other's bias².",
    )


SCENARIOS: Mapping[str, Callable[[Simulate], Simulation | Lesson]] = {
    "polynomials": polynomials,
    "r2": r2,
    "complexity": complexity,
    "losses": losses,
    "subset-df": subset_df,
    "simple-or-complex": simple_or_complex,
}
