"""The commands and their options."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import outsample
from outsample.errors import InputError
from outsample.report.cells import plain

LIST_OPTIONS = ("--models", "--features")
BAD_INPUT = 2

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"outsample {outsample.__version__}")
        raise typer.Exit


@app.callback()
def outsample_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find how well models will do on new data, and which one to choose."""


@app.command()
def compare(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with a header line.")],
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict.")
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL...", help="The columns that models may use. Default: all others."
        ),
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL...",
            help="Formulas, and these names with optional values: mean, linear, logistic, poisson, "
            "poly, ridge, "
            "lasso, enet, pcr, spline, smooth, knn, kernel, subset, forward, backward, "
            "forest, boost.",
        ),
    ] = None,
    cv: Annotated[
        str,
        typer.Option(
            metavar="SCHEME",
            help="auto, loo, a number of folds (10), repeats x folds (5x10), a share to hold out "
            "(0.2), time (train on earlier rows), gap or gap:ROWS (blocks with unused rows "
            "around them), or a column of fold ids.",
        ),
    ] = "auto",
    groups: Annotated[
        str | None, typer.Option(metavar="COL", help="Keep rows with the same value together.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COL", help="Weights for the fit and the loss.")
    ] = None,
    loss: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For numbers: squared, absolute or poisson. For classes: zero_one, deviance or "
            "brier. Without it, a target of text or of two values is taken for classes.",
        ),
    ] = None,
    select: Annotated[
        Literal["one_se", "min", "cp", "aic", "bic", "gcv"], typer.Option(help="How to choose.")
    ] = "one_se",
    convention: Annotated[
        Literal["esl", "r", "statsmodels"], typer.Option(help="Whose AIC and BIC to report.")
    ] = "esl",
    missing: Annotated[
        Literal["drop", "raise", "impute"], typer.Option(help="What to do with incomplete rows.")
    ] = "drop",
    output_format: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", help="What to print.")
    ] = "table",
    jobs: Annotated[int | None, typer.Option(help="Worker processes for refits.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the folds and random models.")] = 0,
) -> None:
    """Compare models on a file, and choose one.

    \b
    outsample compare penguins.csv --target body_mass_g
    outsample compare cars.csv --target mpg --features weight --models poly:1-6 --cv 10
    outsample compare trial.csv --models "y ~ dose" "y ~ dose * site" --groups patient
    """
    from outsample.cli.comparison import Columns, run_comparison, show

    result = run_comparison(
        file,
        Columns(target, features or [], groups, weights),
        models or [],
        cv,
        loss=loss,
        select=select,
        convention=convention,
        missing=missing,
        n_jobs=jobs,
        random_state=seed,
    )
    show(result, output_format)


def repeat_list_options(arguments: list[str]) -> list[str]:
    """Rewrite ``--models a b`` as ``--models a --models b``, the only form that Typer reads."""
    rewritten: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("--"):
            name = argument.partition("=")[0]
            option = name if name in LIST_OPTIONS else None
        elif option is not None and rewritten[-1] != option:
            rewritten.append(option)
        rewritten.append(argument)
    return rewritten


def main(arguments: list[str] | None = None) -> None:
    try:
        app(repeat_list_options(sys.argv[1:] if arguments is None else arguments), "outsample")
    except InputError as error:
        print(f"Error: {plain(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
