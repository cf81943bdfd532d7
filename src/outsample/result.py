"""The result of `assess`: a frozen value that text, JSON and the command line only read."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.criteria import CONVENTIONS
from outsample.data import take_rows
from outsample.errors import InputError, require_choice, suggestion
from outsample.findings import Check, Finding, merge_findings
from outsample.inference.paired import Paired, paired
from outsample.inference.selection import RULES
from outsample.inference.winner import ExpectedError, corrected_minimum, expected_error
from outsample.inputs import read_features
from outsample.losses import SQUARED
from outsample.models.fitting import takes_weights
from outsample.new_rows import are_complete, same_columns
from outsample.numerics.arrays import Indices
from outsample.pictures.candidates import CandidatePictures
from outsample.preparation import Problem
from outsample.report import cells, wording
from outsample.report.comparison import comparison_page
from outsample.report.page import Page, Picture, Remarks
from outsample.report.reported import Reported, draw_one
from outsample.tabulation import Tabulation

NO_ROWS = "A streamed table's rows are not kept. Read part of it into memory and assess that."
UNWEIGHTED_FIT = Finding(
    "weights_not_used",
    "the last step takes no sample_weight, so it was fitted without weights but scored with them.",
)


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Reported):
    """Candidates compared on the same rows, with one chosen. `assess` makes it."""

    _problem: Problem
    _numbers: Tabulation
    rule: str
    """The rule that chose `best`."""
    _remarks: Remarks = field(default_factory=Remarks)
    _best: int = field(init=False)

    def __post_init__(self) -> None:
        require_choice("select", self.rule, RULES)
        object.__setattr__(self, "_best", self._numbers.choose(self.rule))

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate, indexed by name, in the order given. Undefined cells are NaN."""
        columns: dict[str, Any] = dict(self._numbers.columns)
        columns["route"] = [outcome.route for outcome in self._numbers.outcomes]
        columns["seconds"] = [outcome.seconds for outcome in self._numbers.outcomes]
        if any(outcome.columns is not None for outcome in self._numbers.outcomes):
            columns["columns"] = [_joined(outcome.columns) for outcome in self._numbers.outcomes]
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
        bars = self._numbers.uncertainty
        return expected_error(bars, self._best, self._corrected_minimum)

    @property
    def n_rows(self) -> int:
        """The number of rows used, after any with missing values were dropped."""
        return self._problem.n_rows

    @property
    def rows(self) -> Indices:
        """The positions of those rows in the X that was passed."""
        raise InputError(NO_ROWS)

    @property
    def scheme(self) -> str:
        """How the rows were split, in words."""
        return self._numbers.losses.scheme.words

    @property
    def sigma2(self) -> float:
        """The noise variance behind Cp, AIC and BIC."""
        return self._numbers.sigma2

    @property
    def sigma2_source(self) -> str | None:
        """The candidate whose residuals gave `sigma2`; None if it was given, or is undefined."""
        return self._numbers.sigma2_source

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
        raise InputError(NO_ROWS)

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
        pair, numbers = (self._index(a), self._index(b)), self._numbers
        for index in pair:
            if failure := self._numbers.outcomes[index].failure:
                raise InputError(f"{self._problem.names[index]} cannot be compared: it {failure}")
        return paired(numbers.losses, numbers.uncertainty, *pair)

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
        member = self._index(name)
        pictures = Assessment._pictures(self, member)
        if not pictures or kind not in (None, *pictures):  # only the candidate's own need a fit
            pictures = self._pictures(member, column)
        return draw_one(pictures, kind, ax)

    def messages(self) -> list[str]:
        return [*self._remarks.notes, *super().messages()]

    def _pictures(self, member: int | None = None, column: Any = None) -> dict[str, Picture]:
        member = self._best if member is None else member
        return CandidatePictures(self._problem, self._numbers, self._best, member).available()

    def _page(self) -> Page:
        notes = [*self._remarks.notes, *self._notes(), *self._numbers.blanks]
        return comparison_page(self._facts(), notes, self.checks, self.verdict)

    def _facts(self) -> dict[str, Any]:
        problem, judging, table = self._problem, self._numbers.judging, self.table
        return {
            "response": problem.response,
            "classes": [] if problem.data.classes is None else problem.data.classes.tolist(),
            "n_rows": self.n_rows,
            "n_dropped": problem.n_given - self.n_rows,
            "scheme": self.scheme,
            "loss": judging.loss.title,
            "convention": judging.convention,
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

    @property
    def verdict(self) -> str:
        """The choice, and the error to expect of it, in a sentence."""
        problem, numbers = self._problem, self._numbers
        loss = numbers.judging.loss
        if problem.data.classes is None:
            squared = (
                numbers.columns["cv_error"] if loss is SQUARED else numbers.losses.means(SQUARED)
            )
            kind, plain = loss.name, np.sqrt(squared[self._best])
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
        numbers, seed = self._numbers, self._problem.seed
        errors = numbers.columns["cv_error"]
        return corrected_minimum(numbers.losses, numbers.uncertainty, errors, seed)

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
        found = [*self._problem.gaps(), *merge_findings(self._findings()), *self._further_checks()]
        reworded = (replace(each, message=self._remarks.reword(each.message)) for each in found)
        return [*self._remarks.checks, *reworded]

    def _further_checks(self) -> Iterator[Check]:
        return iter(())

    def _findings(self) -> Iterator[tuple[str, Finding]]:
        weighted = self._problem.data.weights is not None
        for candidate, outcome in zip(
            self._problem.candidates, self._numbers.outcomes, strict=True
        ):
            if outcome.failure is not None:
                yield candidate.name, Finding("failed", outcome.failure)
            if weighted and not takes_weights(candidate.steps[-1].template):
                yield candidate.name, UNWEIGHTED_FIT
            yield from ((candidate.name, finding) for finding in outcome.findings)

    def _notes(self) -> Iterator[str]:
        convention = self._numbers.judging.convention
        yield f"Convention {convention}: {CONVENTIONS[convention]}."
        if np.isfinite(self.sigma2):
            source = "as given" if self.sigma2_source is None else f"from {self.sigma2_source}"
            yield f"Noise variance sigma2 = {cells.number(self.sigma2)}, {source}."
        if "df_se" in self._numbers.columns:
            yield "Where df has an error, it was measured by refitting to simulated responses."
        elif any(outcome.columns is not None for outcome in self._numbers.outcomes):
            yield "df counts the columns that a search chose, not the search, so it is too small."
        if not self._numbers.losses.scheme.leaves_one_out:
            share = self._numbers.losses.scheme.training_share
            yield f"cv error is that of a fit to {share:.0%} of the rows."


def _joined(columns: tuple[str, ...] | None) -> str:
    return "" if columns is None else ", ".join(columns)
