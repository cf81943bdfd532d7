"""The levels of a formula's categorical factors: those that training had, and those it lacked."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from outsample.errors import InputError, require_memory
from outsample.findings import UnseenLevelWarning
from outsample.numerics.arrays import Indices, Mask


@dataclass
class Levels:
    """Each factor's levels, learnt from the first rows that are read."""

    seen: dict[str, pd.Index] = field(default_factory=dict)

    def read(self, factor: str, values: Any) -> tuple[Indices, Mask]:
        """Return each row's place among the levels, and mark and warn of the rows without one."""
        codes, distinct = pd.factorize(values)
        if (codes < 0).any():
            raise InputError(f"{factor} has missing values. Drop or fill those rows.")
        distinct = pd.Index(np.asarray(distinct, dtype=object), dtype=object)
        levels = self.seen.setdefault(factor, distinct)
        require_memory(
            len(codes) * len(levels),
            f"Encoding the {len(levels):,} levels of {factor}",
            "If it identifies rows or subjects, leave it out or pass it as groups.",
        )
        places = codes if levels is distinct else levels.get_indexer(distinct)[codes]
        if (unseen := places < 0).any():
            lacking = distinct[codes[unseen]]
            warnings.warn(UnseenLevelWarning.about(factor, lacking, unseen), stacklevel=2)
        return places, unseen
