"""The second pass: each fold's moments, and from them every fit."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data, as_matrix
from outsample.errors import InputError, require_memory
from outsample.findings import UnseenLevelWarning
from outsample.models.design import FormulaDesign
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.linear import Planes, Shrinkage
from outsample.numerics.moments import CrossProducts, Moments, Root, typical_row
from outsample.routes.front import Front
from outsample.routes.linear import fit_linear
from outsample.routes.row_deletion import RowDeletion
from outsample.routes.steps import Candidate
from outsample.routes.table import find_route
from outsample.streaming.folds import Folding, by_fold
from outsample.streaming.rows import Chunk, Rows


@dataclass(frozen=True)
class Design:
    """Columns that some candidates share. ``paths`` are those candidates, by their places."""

    columns: list[str]
    formula: FormulaDesign | None
    intercept: bool
    origin: Floats
    paths: list[tuple[list[int], Shrinkage]]

    def sample(self, chunk: Chunk) -> Sample:
        if self.formula is None:
            return Sample(as_matrix(chunk.frame[self.columns]), chunk.y, chunk.weights)
        # Only a row of weight 0 can have a level that the survey did not keep.
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
            return Sample(self.formula.transform(chunk.frame), chunk.y, chunk.weights)


@dataclass(frozen=True)
class Solved:
    """A path fitted to all the rows, and to those outside each fold."""

    members: list[int]
    whole: RowDeletion
    folds: list[Planes]


def designs_of(candidates: Sequence[Candidate], pilot: Data) -> list[Design]:
    """Group the candidates, and learn each formula's coding from the pilot rows."""
    shared: dict[tuple[Any, bool], dict[Any, dict[int, float]]] = {}
    for member, candidate in enumerate(candidates):
        match = find_route(candidate.steps)
        kinds = None if match is None else [step.kind for step in match.front]
        if match is None or match.fit is not fit_linear or kinds not in ([], [FormulaDesign]):
            raise InputError(
                f"{candidate.name} cannot be streamed. A table on disk takes least squares, "
                "formulas, and Ridge with or without StandardScaler. For other models, read it "
                "or a sample into memory (--no-stream)."
            )
        key = (match.front[0].settings["formula"] if kinds else None, match.shared.intercept)
        shared.setdefault(key, {}).setdefault(match.shared, {})[member] = match.value
    designs = []
    for (text, intercept), by_settings in shared.items():
        front = Front([] if text is None else [FormulaDesign(text)], pilot)
        paths = [
            (list(each), key.problem(list(each.values()))) for key, each in by_settings.items()
        ]
        learnt = front.dependence
        is_span_enough = all(problem.depends_on_span_only for _, problem in paths)
        if learnt is None or learnt.quantiles or (learnt.up_to_span and not is_span_enough):
            raise InputError(
                f"The formula {text!r} learns knots or scales from its rows, so each fold would "
                "need a pass of its own. Write fixed terms, such as I(x**2), or use poly() "
                "without a penalty."
            )
        origin, formula = (
            typical_row(front.output.sample, intercept),
            next(iter(front.fitted), None),
        )
        designs.append(Design(list(pilot.X), formula, intercept, origin, paths))
    return designs


def fit_designs(
    rows: Rows, designs: Sequence[Design], folding: Folding, lists: Any
) -> list[list[Solved]]:
    """Solve from cross-products or, if those prove too coarse, from roots in a further pass."""
    cells = (folding.n_tested + 1) * sum((len(design.origin) + 1) ** 2 for design in designs)
    require_memory(20 * cells, f"The moments of {folding.n_tested:,} folds", "Pass cv=10.")
    solved: dict[int, list[Solved]] = {}
    for kind in (CrossProducts, Root):
        if not (left := {i: design for i, design in enumerate(designs) if i not in solved}):
            break
        sums: dict[tuple[int, int], Any] = {}
        spans = []
        for own, levels in rows.each_piece(_summarise, (left, folding, kind), lists):
            add_to(sums, own.items())
            spans += levels
        _require_levels_in_training(spans, folding)
        for number, design in left.items():
            folds = [sums[key] for key in sorted(sums) if key[0] == number]
            if (paths := _solve(design, folds, folding.n_tested)) is not None:
                solved[number] = paths
    return [solved[number] for number in range(len(designs))]


def add_to(sums: dict[Any, Any], parts: Iterable[tuple[Any, Any]]) -> None:
    for key, part in parts:
        sums[key] = sums[key] + part if key in sums else part


def _summarise(
    shared: tuple[dict[int, Design], Folding, Any], chunks: Iterable[Chunk], listed: Any
) -> tuple[dict[tuple[int, int], Any], list[pd.DataFrame]]:
    (designs, folding, kind), spans = shared, list[pd.DataFrame]()
    sums: dict[tuple[int, int], Any] = {}
    for chunk, folds in folding.assign(chunks, listed):
        parts = list(by_fold(folds))
        for number, design in designs.items():
            sample, about = design.sample(chunk), (design.intercept, design.origin)
            add_to(sums, (((number, f), kind.of(sample.take(own), *about)) for f, own in parts))
            places = chunk.frame.index if folding.scheme.leaves_one_out else folds
            spans += _level_spans(design, chunk, np.asarray(places))
    return sums, [_merged(spans)] if spans else []


def _level_spans(design: Design, chunk: Chunk, folds: np.ndarray) -> Iterator[pd.DataFrame]:
    """Yield the first and last fold in which each level occurs."""
    counted = chunk.w > 0
    for name, values in design.formula.factor_values(chunk.frame).items() if design.formula else ():
        codes, levels = pd.factorize(pd.Series(values)[counted])
        span = pd.Series(folds[counted]).groupby(codes).agg(["min", "max"])
        yield span.set_axis([f"{level!r} of {name}" for level in levels])


def _merged(spans: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(spans).groupby(level=0).agg({"min": "min", "max": "max"})


def _require_levels_in_training(spans: list[pd.DataFrame], folding: Folding) -> None:
    if spans and len(confined := _merged(spans).loc[lambda span: span["min"] == span["max"]].index):
        where = "row" if folding.scheme.leaves_one_out else "fold"
        raise InputError(
            f"The level {confined[0]} occurs in only one {where}, which a streamed table cannot "
            "predict. Merge rare levels, or leave that column out."
        )


def _solve(design: Design, folds: list[Any], n_tested: int) -> list[Solved] | None:
    whole, paths = reduce(add, folds).moments(), []
    for members, problem in design.paths:
        fit = problem.solve(whole)
        planes = [] if fit is None else list(map(problem.planes, _all_but_one(folds, n_tested)))
        if fit is None or any(each is None for each in planes):
            return None
        paths.append(Solved(members, RowDeletion(problem, fit), list(filter(None, planes))))
    return paths


def _all_but_one(folds: list[Any], n_tested: int) -> Iterator[Moments]:
    """Add up the other folds. Unlike taking one from the total, that cannot cancel."""
    before, after = list(accumulate(folds)), list(accumulate(folds[::-1]))[::-1]
    for fold in range(n_tested):
        moments = reduce(
            add, before[max(fold - 1, 0) : fold] + after[fold + 1 : fold + 2]
        ).moments()
        if not moments.weight > 0:
            raise InputError(
                "sample_weight is 0 for all training rows of a split. Split otherwise."
            )
        yield moments


def rows_with_moments(moments: Moments) -> Sample:
    """Make a few weighted rows with these moments. Any linear model fits them as it would all."""
    root = moments.root()
    steps = root * np.sqrt(len(root) / moments.weight)
    rows = moments.origin + (moments.mean + np.vstack([steps, -steps]))
    return Sample(rows[:, :-1], rows[:, -1], np.full(len(rows), moments.weight / len(rows)))
