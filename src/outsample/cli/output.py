"""Results to standard output and to files; messages to standard error."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outsample.errors import InputError, require_choice
from outsample.files.writing import IMAGE_SUFFIXES
from outsample.report.cells import plain


@dataclass(frozen=True)
class Output:
    """``command`` is the command line, which a report shows."""

    format: str
    report: Path | None
    plot: Path | None
    command: str

    def require_safe(self, inputs: Iterable[Path | None], other: Path | None = None) -> None:
        """Before any work, refuse an output that cannot be written or would replace an input."""
        if self.plot is not None:
            require_choice("The suffix of --plot", self.plot.suffix.lower(), IMAGE_SUFFIXES)
        taken = list(filter(None, inputs))
        for path in filter(None, [self.report, self.plot, other]):
            if any(_is_same_or_within(path, each) for each in taken):
                raise InputError(f"{path} is already an input or an output. Choose another name.")
            if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
                raise InputError(
                    f"Cannot write {path}. Name a file in a folder that exists and is writable."
                )
            taken.append(path)

    def write_files(self, result: Any) -> None:
        if self.report is not None:
            result.to_html(self.report, command=self.command)
        if self.plot is not None:
            result.save_plots(self.plot)

    def show(self, result: Any, table: Any) -> None:
        """``table`` is what CSV holds. It has no room for the checks, so they become messages."""
        from outsample.report.machine import as_csv

        if self.format == "csv":
            tell(*result.messages())
        text = {"table": lambda: f"{result}\n", "json": lambda: f"{result.to_json()}\n"}
        shown = text.get(self.format, lambda: as_csv(table))()
        self.write_files(result)
        sys.stdout.write(shown)


def tell(*messages: str) -> None:
    for message in messages:
        print(plain(message), file=sys.stderr)


def _is_same_or_within(path: Path, other: Path) -> bool:
    if path.exists() and other.exists() and path.samefile(other):
        return True
    return path.resolve().is_relative_to(other.resolve())
