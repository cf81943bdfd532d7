"""What an assessment can add when its rows are in memory: predictions, checks and plots."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from outsample.checks.battery import run_checks
from outsample.checks.evidence import Evidence
from outsample.comparison import Comparison
from outsample.findings import Check
from outsample.numerics.arrays import Indices
from outsample.pictures.one_model import ModelPictures
from outsample.report.page import Picture
from outsample.result import Assessment


@dataclass(frozen=True, repr=False, eq=False)
class RowAssessment(Assessment):
    _comparison: Comparison = field(kw_only=True)

    @property
    def rows(self) -> Indices:
        return self._problem.data.rows.copy()

    def predictions(self, name: str | None = None) -> pd.DataFrame:
        candidate, data, splits = self._index(name), self._problem.data, self._comparison.splits
        held_out = self._comparison.held_out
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

    def _pictures(self, member: int | None = None, column: Any = None) -> dict[str, Picture]:
        member = self._best if member is None else member
        own = ModelPictures(self._problem, self._comparison, member, column)
        return super()._pictures(member) | own.available()

    def _further_checks(self) -> Iterator[Check]:
        problem, numbers = self._problem, self._numbers
        evidence = Evidence(
            candidates=problem.candidates,
            columns=numbers.columns,
            data=problem.data,
            used=problem.used,
            response=problem.response,
            splits=self._comparison.splits,
            held_out=self._comparison.held_out,
            bars=numbers.uncertainty,
            corrected_minimum=self._corrected_minimum,
            best=self._best,
            rule=self.rule,
        )
        return run_checks(evidence)
