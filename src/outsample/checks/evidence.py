"""What the checks look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from outsample.data import Data
from outsample.inference.units import HeldOut
from outsample.numerics.arrays import Floats
from outsample.routes.steps import Candidate
from outsample.splits import Splits


@dataclass(frozen=True)
class Evidence:
    """A finished assessment. ``best`` is the chosen row, and ``rule`` how it was chosen."""

    candidates: Sequence[Candidate]
    columns: Mapping[str, Floats]
    data: Data
    response: str
    splits: Splits
    held_out: HeldOut
    best: int
    rule: str
