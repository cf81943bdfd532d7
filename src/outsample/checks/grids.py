"""Checks on the grids that were searched."""

from collections.abc import Iterator
from numbers import Integral, Real

import numpy as np

from outsample.checks.evidence import Evidence
from outsample.findings import Check

FEWEST_VALUES = 3
COUNTS_FROM_ONE = ("k", "n_neighbors", "n_components", "max_depth", "min_samples_leaf")
COUNTS_OF_COLUMNS = ("size", "n_components")
UPPER_ENDS = {"l1_ratio": 1, "subsample": 1}


def best_at_edge(evidence: Evidence) -> Iterator[Check]:
    """Flag a grid whose lowest error is at the end of a range that could go further."""
    grids: dict[str, list[int]] = {}
    for index, candidate in enumerate(evidence.candidates):
        if candidate.grid is not None and np.isfinite(evidence.columns["cv_error"][index]):
            grids.setdefault(candidate.grid, []).append(index)
    for name, members in grids.items():
        ranked = sorted(members, key=lambda index: evidence.columns["cv_error"][index])
        best = evidence.candidates[ranked[0]]
        if best.automatic and not _would_matter(evidence, ranked):
            continue
        for key, value in best.whole.changes.items():
            tried = [evidence.candidates[index].whole.changes[key] for index in members]
            if not all(isinstance(each, Real) for each in tried) or len(set(tried)) < FEWEST_VALUES:
                continue
            setting = key.rpartition("__")[2]
            lowest = value == min(tried) and value > (setting in COUNTS_FROM_ONE)
            limit = evidence.data.X.shape[-1] if setting in COUNTS_OF_COLUMNS else np.inf
            if lowest or (value == max(tried) and value < UPPER_ENDS.get(setting, limit)):
                shown = value if isinstance(value, Integral) else f"{value:.4g}"
                yield Check(
                    "grid_edge",
                    f"{name}: the lowest error is at the edge of the grid, at {setting}={shown}. "
                    f"A {'smaller' if lowest else 'larger'} value may do better: extend the grid.",
                )


def _would_matter(evidence: Evidence, ranked: list[int]) -> bool:
    """An automatic grid has flat ends, so speak only of a winner whose error still falls."""
    errors, df = evidence.columns["cv_error"], evidence.columns["df"]
    is_falling = len(ranked) > 1 and errors[ranked[1]] > errors[ranked[0]] * 1.001
    is_simplest = df[ranked[0]] <= df[ranked].min()
    return bool(evidence.columns["diff"][ranked[0]] == 0 and is_falling and not is_simplest)
