"""The result of `assess`: a frozen value that text, JSON and the command line only read."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.checks.battery import run_checks
from outsample.checks.evidence import Evidence
from outsample.comparison import Comparison
from outsample.criteria import CONVENTIONS
from outsample.data import take_rows, weighted_mean
from outsample.errors import InputError, require_choice, suggestion
from outsample.findings import Check, Finding, merge_findings
from outsample.inference.paired import Paired, paired
from outsample.inference.selection import RULES
from outsample.inference.winner import ExpectedError, corrected_minimum, expected_error
from outsample.inputs import read_features
from outsample.models.fitting import takes_weights
from outsample.new_rows import are_complete, same_columns
from outsample.numerics.arrays import Indices
from outsample.pictures import Pictures
from outsample.preparation import Problem
from outsample.report import cells, wording
from outsample.report.comparison import comparison_page
from outsample.report.page import Page, Picture, Remarks
from outsample.report.reported import Reported, draw_one

UNWEIGHTED_FIT = Finding(
    "weights_not_used",
    "the last step takes no sample_weight, so it was fitted without weights but scored with them.",
)


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Reported):
    """Candidates compared on the same rows, with one chosen. `assess` makes it."""

    _problem: Problem
    _comparison: Comparison
    rule: str
    """The rule that chose `best`."""
    _remarks: Remarks = field(default_factory=Remarks)
    _best: int = field(init=False)

    def __post_init__(self) -> None:
        require_choice("select", self.rule, RULES)
        object.__setattr__(self, "_best", self._comparison.choose(self.rule))

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, indexed by name, in the order given. Undefined cells are NaN."""
        columns: dict[str, Any] = dict(self._comparison.numbers.columns)
        columns["route"] = [outcome.route for outcome in self._comparison.outcomes]
        columns["seconds"] = [outcome.seconds for outcome in self._comparison.outcomes]
        if any(outcome.columns is not None for outcome in self._comparison.outcomes):
            columns["columns"] = [_joined(outcome.columns) for outcome in self._comparison.outcomes]
        return self._problem.by_candidate(columns)

    @property
    def best(self) -> str:
        """The chosen candidate's name."""
        return self._problem.names[self._best]

    @cached_property
    def best_estimator(self) -> Any:
        """The chosen model, fitted to all the rows that were used."""
        return self._problem.fit(self._best)

    @cached_property
    def expected_error(self) -> ExpectedError:
        """The chosen model's error on new data: ``estimate``, and 95% limits ``low`` and ``high``.

        The winner of a comparison looks better than it is. This removes most of that bias;
        assessing a `SearchCV` removes all of it.
        """
        bars = self._comparison.numbers.uncertainty
        return expected_error(bars, self._best, self._corrected_minimum)

    @property
    def n_rows(self) -> int:
        """The number of rows used, after any with missing values were dropped."""
        return len(self._problem.data)

    @property
    def rows(self) -> Indices:
        """The positions of those rows in the X that was passed."""
        return self._problem.data.rows.copy()

    @property
    def scheme(self) -> str:
        """How the rows were split, in words."""
        return self._comparison.splits.scheme

    @property
    def sigma2(self) -> float:
        """The noise variance behind Cp, AIC and BIC."""
        return self._comparison.numbers.sigma2

    @property
    def sigma2_source(self) -> str | None:
        """The candidate whose residuals gave `sigma2`; None if it was given, or is undefined."""
        return self._comparison.numbers.sigma2_source

    @property
    def checks(self) -> list[Check]:
        """What to know before trusting the table: each has a ``code`` and a ``message``."""
        return list(self._checks)

    def predictions(self, name: str | None = None) -> pd.DataFrame:
        """Return the held-out predictions of a candidate, by default of the chosen one.

        ``row`` is the position in the X that was passed. Under repeated splits, a row
        appears once for each time that it was held out. For classes, ``predicted`` is the
        label, and ``p_<label>`` is each class's probability.
        """
        candidate, data, splits = self._index(name), self._problem.data, self._comparison.splits
        held_out = self._comparison.numbers.held_out
        predicted, probabilities = held_out.predictions[candidate], {}
        if data.classes is not None:
            if self._problem.candidates[candidate].gives_probabilities:
                probabilities = {
                    f"p_{c}": p for c, p in zip(data.classes, predicted.T, strict=False)
                }
            codes = np.nan_to_num(predicted[:, -1], nan=-1).astype(np.intp)
            predicted = pd.api.extensions.take(data.classes, codes, allow_fill=True)
        frame = pd.DataFrame(
            {
                "row": data.rows[splits.rows],
                "fold": splits.fold_of_position(),
                "observed": data.labels[splits.rows],
                "predicted": predicted,
                "loss": held_out.row_losses(candidate),
                **probabilities,
            }
        )
        return frame.sort_values("row", kind="stable", ignore_index=True)

    def select(self, rule: str) -> "Assessment":
        """Return this result with the choice made by another rule. Nothing is refitted."""
        return replace(self, rule=rule)

    def with_remarks(self, remarks: Remarks) -> "Assessment":
        """Return this result with more for its reports to say, such as how a file was read."""
        return replace(self, _remarks=remarks.then(self._remarks))

    def predict(self, X: Any) -> pd.DataFrame:
        """Return the chosen model's predictions for new rows, blank where a row is incomplete."""
        X = same_columns("X", read_features(X), self._problem)
        rows = np.flatnonzero(are_complete(X, self._problem, self._best))
        if not len(rows):
            raise InputError("Every row to predict lacks a value that the chosen model needs.")
        model, complete = self.best_estimator, take_rows(X, rows)
        columns = {"predicted": np.ravel(model.predict(complete))}
        if self._problem.data.classes is not None and hasattr(model, "predict_proba"):
            chances = zip(model.classes_, model.predict_proba(complete).T, strict=True)
            columns |= {f"p_{label}": values for label, values in chances}
        return pd.DataFrame(columns, index=rows).reindex(range(X.shape[0]))

    def versus(self, a: str, b: str) -> Paired:
        """Compare two candidates on the same rows. A negative ``difference`` favours ``a``.

        The p-value holds for a pair that was named before the table was seen.
        """
        pair, numbers = (self._index(a), self._index(b)), self._comparison.numbers
        for index in pair:
            if failure := self._comparison.outcomes[index].failure:
                raise InputError(f"{self._problem.names[index]} cannot be compared: it {failure}")
        return paired(numbers.held_out, numbers.uncertainty, *pair)

    def plot(
        self,
        kind: str | None = None,
        *,
        name: str | None = None,
        column: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw a plot on matplotlib axes, new ones by default, and return them.

        ``kind`` is "errors", "models", "differences" or "criteria" for the comparison, and "fit",
        "predictions", "calibration", "residuals" or "leverage" for the candidate ``name``, by
        default the chosen one. "fit" is drawn against ``column``.
        """
        pictures = Pictures(self._problem, self._comparison, self._best, self._index(name), column)
        return draw_one(pictures.available(), kind, ax)

    def messages(self) -> list[str]:
        return [*self._remarks.notes, *super().messages()]

    def _pictures(self) -> dict[str, Picture]:
        return Pictures(self._problem, self._comparison, self._best, self._best).available()

    def _page(self) -> Page:
        notes = [*self._remarks.notes, *self._notes(), *self._comparison.numbers.blanks]
        if self._remarks.first_row and any(re.search(r"rows? \d", c.message) for c in self.checks):
            notes.append(f"Checks count rows from 0, which is {self._remarks.first_row}.")
        return comparison_page(self._facts(), notes, self.checks, self._verdict())

    def _facts(self) -> dict[str, Any]:
        problem, comparison, table = self._problem, self._comparison, self.table
        return {
            "response": problem.response,
            "classes": [] if problem.data.classes is None else problem.data.classes.tolist(),
            "n_rows": self.n_rows,
            "n_dropped": problem.n_given - self.n_rows,
            "scheme": self.scheme,
            "loss": comparison.judging.loss.title,
            "convention": comparison.judging.convention,
            "sigma2": self.sigma2,
            "sigma2_source": self.sigma2_source,
            "select": self.rule,
            "best": self.best,
            "minimum": table["cv_error"].idxmin(),
            "expected_error": self.expected_error,
            "random_state": problem.seed,
            **self._remarks.facts,
            "table": table.assign(grid=[each.grid or "" for each in problem.candidates]),
        }

    def _verdict(self) -> str:
        problem, numbers = self._problem, self._comparison.numbers
        loss, held_out = self._comparison.judging.loss, numbers.held_out
        if problem.data.classes is None:
            errors = held_out.observed - held_out.predictions[self._best]
            kind, plain = loss.name, np.sqrt(weighted_mean(errors**2, held_out.weights))
        else:
            kind = "zero_one" if loss.name == "zero_one" else "classes"
            plain = numbers.columns["cv_zero_one"][self._best]
        values = astuple(self.expected_error)
        expected = wording.expectation(kind, loss.title, values, problem.response, plain)
        verdict = wording.verdict(
            self.best, self.rule if len(self._problem.names) > 1 else None, expected
        )
        if "test_error" not in numbers.columns:
            return verdict
        tested = cells.number(numbers.columns["test_error"][self._best])
        return f"{verdict} On the test rows its {loss.title} is {tested}."

    @cached_property
    def _corrected_minimum(self) -> float:
        numbers, seed = self._comparison.numbers, self._problem.seed
        errors = numbers.columns["cv_error"]
        return corrected_minimum(numbers.held_out, numbers.uncertainty, errors, seed)

    def _index(self, name: str | None) -> int:
        if name is None:
            return self._best
        if name not in self._problem.names:
            raise InputError(
                f"No candidate is named {name!r}. {suggestion(name, self._problem.names)}"
            )
        return self._problem.names.index(name)

    @cached_property
    def _checks(self) -> list[Check]:
        problem, numbers = self._problem, self._comparison.numbers
        evidence = Evidence(
            candidates=problem.candidates,
            columns=numbers.columns,
            data=problem.data,
            used=problem.used,
            response=problem.response,
            splits=self._comparison.splits,
            held_out=numbers.held_out,
            bars=numbers.uncertainty,
            corrected_minimum=self._corrected_minimum,
            best=self._best,
            rule=self.rule,
        )
        return [
            *self._remarks.checks,
            *problem.gaps(),
            *merge_findings(self._findings()),
            *run_checks(evidence),
        ]

    def _findings(self) -> Iterator[tuple[str, Finding]]:
        weighted = self._problem.data.weights is not None
        for candidate, outcome in zip(
            self._problem.candidates, self._comparison.outcomes, strict=True
        ):
            if outcome.failure is not None:
                yield candidate.name, Finding("failed", outcome.failure)
            if weighted and not takes_weights(candidate.steps[-1].template):
                yield candidate.name, UNWEIGHTED_FIT
            yield from ((candidate.name, finding) for finding in outcome.findings)

    def _notes(self) -> Iterator[str]:
        convention = self._comparison.judging.convention
        yield f"Convention {convention}: {CONVENTIONS[convention]}."
        if np.isfinite(self.sigma2):
            source = "as given" if self.sigma2_source is None else f"from {self.sigma2_source}"
            yield f"Noise variance sigma2 = {cells.number(self.sigma2)}, {source}."
        if "df_se" in self._comparison.numbers.columns:
            yield "Where df has an error, it was measured by refitting to simulated responses."
        elif any(outcome.columns is not None for outcome in self._comparison.outcomes):
            yield "df counts the columns that a search chose, not the search, so it is too small."
        if not self._comparison.splits.leaves_one_out:
            share = self._comparison.splits.training_share
            yield f"cv error is that of a fit to {share:.0%} of the rows."


def _joined(columns: tuple[str, ...] | None) -> str:
    return "" if columns is None else ", ".join(columns)
