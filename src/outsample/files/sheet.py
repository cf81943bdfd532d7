"""A file's table, and what is worth knowing of how it was read."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Reading:
    """What the user says of a file. None leaves it to be found."""

    encoding: str | None = None
    sep: str | None = None
    skip: int | None = None
    decimal: str | None = None
    sheet: str | None = None


@dataclass
class Sheet:
    """The ``frame``'s index numbers the rows as the file does, and its name says what they are.

    ``faults`` say why a column cannot be read as numbers. They matter only if it is used.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)

    def place(self, number: int) -> str:
        return f"{self.frame.index.name} {number}"
