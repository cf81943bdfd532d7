"""A page as text of at most 100 columns."""

from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from outsample.report.cells import plain
from outsample.report.page import Page, Table

WIDTH = 100
WORDS = ("route", "usually chooses")


def as_text(page: Page) -> str:
    blocks = [
        paragraph(page.heading),
        *(block for table in page.tables for block in _blocks(table)),
        "\n".join(map(paragraph, page.notes)),
        "\n".join(paragraph(f"! {check.message}") for check in page.checks),
        paragraph(page.verdict),
    ]
    return "\n\n".join(filter(None, blocks))


def paragraph(text: str, indent: str = "  ") -> str:
    """Wrap by the width on screen, which for some scripts is twice the number of characters."""
    lines = Text(plain(text)).wrap(Console(), WIDTH - len(indent))
    return f"\n{indent}".join(line.plain.rstrip() for line in lines)


def _blocks(table: Table) -> Iterator[str]:
    labels = [f"  {table.corner}"]
    labels += [f"{table.marks.get(label, ' ')} {plain(label)}" for label in table.labels]
    fits = max(map(cell_len, labels)) + _width(_aligned(table.columns)) <= WIDTH
    if table.caption:
        yield paragraph(table.caption)
    for group in [table.columns] if fits else filter(None, table.groups):
        yield "\n".join(_lines(labels, _aligned(group)))


def _aligned(columns: Mapping[str, Sequence[str]]) -> list[list[str]]:
    aligned = []
    for heading, column in columns.items():
        entries = [plain(entry) for entry in (heading, *column)]
        width = max(map(cell_len, entries))
        padded = [(entry, " " * (width - cell_len(entry))) for entry in entries]
        aligned.append([entry + pad if heading in WORDS else pad + entry for entry, pad in padded])
    return aligned


def _width(columns: Sequence[Sequence[str]]) -> int:
    return sum(cell_len(column[0]) + 2 for column in columns)


def _lines(labels: Sequence[str], columns: Sequence[Sequence[str]]) -> Iterator[str]:
    room = min(max(map(cell_len, labels)), max(WIDTH - _width(columns), cell_len(labels[0])))
    for label, *entries in zip(labels, *columns, strict=True):
        if cell_len(label) > room:  # a long name gets lines of its own, and is never cut
            yield paragraph(label, indent="    ")
            label = ""
        yield "  ".join([label + " " * (room - cell_len(label)), *entries]).rstrip()
