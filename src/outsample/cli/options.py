"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=metavar != "N")


File = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, Excel, Parquet, .mat or .npz; - for standard input."
    ),
]
Weights = Annotated[str | None, option("COL", "Weights for the fit and the loss.")]
Format = Annotated[Literal["table", "csv", "json"], option(None, "What to print.", "--format")]
Report = Annotated[Path | None, option("OUT.html", "Write a report with plots, as one file.")]
Plot = Annotated[Path | None, option("OUT.png", "Write the plots as .png, .svg or .pdf.")]
Jobs = Annotated[int | None, option("N", "Worker processes for refits; -1 for all cores.")]
Seed = Annotated[int, option("SEED", "Seeds all that is random.")]
Encoding = Annotated[str | None, option("NAME", "A text file's encoding, such as cp1251.")]
Sep = Annotated[str | None, option("CHAR", "Its separator: a character, tab or space.")]
Skip = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="The lines above the columns' names.")
]
Decimal = Annotated[Literal[".", ","] | None, option(None, "The decimal mark.")]
SheetName = Annotated[str | None, option("NAME", "A workbook's sheet. Default: the largest.")]
