"""The commands and their options."""

import atexit
import gc
import io
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import outsample
from outsample.cli.options import (
    Decimal,
    Encoding,
    File,
    Format,
    Jobs,
    Plot,
    Report,
    Seed,
    Sep,
    SheetName,
    Skip,
    Weights,
    option,
)
from outsample.cli.output import Output
from outsample.cli.wording import in_options
from outsample.errors import InputError, require_choice
from outsample.report.cells import plain

LIST_OPTIONS = ("--models", "--features", "--categorical", "--predicted")
FAILURE, BAD_INPUT = 1, 2

app = typer.Typer(
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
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
    context: typer.Context,
    file: File,
    target: Annotated[str | None, option("COL", "The column to predict.")] = None,
    features: Annotated[
        list[str] | None,
        option(
            "COL...",
            "The columns that models may use. Default: all others but identifiers, row numbers, "
            "dates and constants.",
        ),
    ] = None,
    categorical: Annotated[
        list[str] | None, option("COL...", "Columns whose numbers are only labels.")
    ] = None,
    models: Annotated[
        list[str] | None,
        option(
            "MODEL...",
            "Formulas, your own estimator as module:name, and these names with optional values "
            "(poly:1-6, knn:1,5,25): mean linear logistic poisson poly ridge lasso enet pcr spline "
            "smooth knn kernel subset forward backward forest boost. Default: a set that suits "
            "the file.",
        ),
    ] = None,
    cv: Annotated[
        str,
        option(
            "SCHEME",
            "auto, loo, a number of folds (10), repeats x folds (5x10), a share to hold out (0.2), "
            "time (train on earlier rows), gap or gap:ROWS (blocks with unused rows around them), "
            "or a column of fold ids.",
        ),
    ] = "auto",
    groups: Annotated[str | None, option("COL", "Keep rows with the same value together.")] = None,
    weights: Weights = None,
    loss: Annotated[
        str | None,
        option(
            "NAME",
            "For numbers: squared, absolute or poisson. For classes: zero_one, deviance or brier. "
            "Without it, a target of text or of two values is taken for classes.",
        ),
    ] = None,
    select: Annotated[
        Literal["one_se", "min", "cp", "aic", "bic", "gcv"], option(None, "How to choose.")
    ] = "one_se",
    convention: Annotated[
        Literal["esl", "r", "statsmodels"], option(None, "Whose AIC and BIC to report.")
    ] = "esl",
    missing: Annotated[
        Literal["drop", "raise", "impute"], option(None, "What to do with incomplete rows.")
    ] = "drop",
    test: Annotated[
        Path | None, option("FILE", "Also score every model on these rows, after choosing.")
    ] = None,
    predict: Annotated[
        Path | None, option("FILE", "Print these rows with the chosen model's predictions.")
    ] = None,
    predictions: Annotated[
        Path | None,
        option("OUT.csv", "Write the chosen model's held-out predictions, or those of --predict."),
    ] = None,
    stream: Annotated[
        bool | None,
        option(
            None, "Read Parquet in passes, for linear models. Default: above 100 million cells."
        ),
    ] = None,
    output_format: Format = "table",
    report: Report = None,
    plot: Plot = None,
    jobs: Jobs = None,
    seed: Seed = 0,
    encoding: Encoding = None,
    sep: Sep = None,
    skip: Skip = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
) -> None:
    """Compare models on a file, and choose one.

    \b
    outsample compare penguins.csv --target body_mass_g --report penguins.html
    outsample compare cars.xlsx --target mpg --features weight --models poly:1-6 --cv 10
    outsample compare trial.csv --models "y ~ dose" "y ~ dose * site" --groups patient
    outsample compare sold.csv --target price --predict unsold.csv > priced.csv
    """
    from outsample.cli.comparison import Files, run_comparison
    from outsample.cli.roles import Roles
    from outsample.files.sheet import Reading

    output = Output(output_format, report, plot, context.obj)
    output.require_safe([file, test, predict], predictions)
    run_comparison(
        Files(
            file, Reading(encoding, sep, skip, decimal, sheet), test, predict, predictions, stream
        ),
        Roles(target, features or [], categorical or [], groups, weights, cv),
        models or [],
        output,
        loss=loss,
        select=select,
        convention=convention,
        missing=missing,
        n_jobs=jobs,
        random_state=seed,
    )


@app.command()
def score(
    context: typer.Context,
    file: File,
    observed: Annotated[str, option("COL", "The column of true values.")],
    predicted: Annotated[list[str], option("COL...", "The columns of predictions.")],
    weights: Weights = None,
    output_format: Format = "table",
    report: Report = None,
    plot: Plot = None,
    encoding: Encoding = None,
    sep: Sep = None,
    skip: Skip = None,
    decimal: Decimal = None,
    sheet: SheetName = None,
) -> None:
    """Score predictions made elsewhere: R² against the squared correlation.

    \b
    outsample score forecasts.csv --observed sales --predicted ours theirs
    """
    from outsample.cli.scores import score_columns
    from outsample.files.sheet import Reading
    from outsample.files.tables import read_table

    output = Output(output_format, report, plot, context.obj)
    output.require_safe([file])
    table = read_table(file, Reading(encoding, sep, skip, decimal, sheet))
    scores = score_columns(table, observed, predicted, weights)
    output.show(scores, scores.table)


@app.command()
def targets(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Arrays in .mat, .npz or HDF5.")],
    x: Annotated[str, option("NAME", "The design: rows x features.", "--x")] = "X",
    y: Annotated[str, option("NAME", "The responses: rows x targets.", "--y")] = "Y",
    groups: Annotated[str | None, option("NAME", "Each row's run, left out whole.")] = None,
    weights: Annotated[str | None, option("NAME", "Each row's weight.")] = None,
    repeats: Annotated[
        str | None, option("NAME", "For the ceiling: a label per row, or repeats x rows x targets.")
    ] = None,
    models: Annotated[
        list[str] | None, option("MODEL...", "As in compare. Default: ridge.")
    ] = None,
    cv: Annotated[str, option("SCHEME", "As in compare.")] = "auto",
    nested: Annotated[bool, option(None, "Choose within each fold's training rows.")] = True,
    out: Annotated[Path | None, option("OUT.mat", "Write the table: .mat, .npz or .csv.")] = None,
    coefficients: Annotated[bool, option(None, "Write the slopes too.", "--coefficients")] = False,
    output_format: Format = "table",
    report: Report = None,
    plot: Plot = None,
    jobs: Jobs = None,
    seed: Seed = 0,
) -> None:
    """Choose a penalty, and find the held-out R², for each of many targets.

    \b
    outsample targets voxels.mat --x X --y Y --groups run --out fits.mat
    """
    from outsample.cli.targets import run_targets

    output = Output(output_format, report, plot, context.obj)
    output.require_safe([file], out)
    names = {"x": x, "y": y, "groups": groups, "weights": weights, "repeats": repeats, "cv": cv}
    options = {"nested": nested, "n_jobs": jobs, "random_state": seed}
    run_targets(file, names, models or ["ridge"], (out, coefficients), output, **options)


@app.command()
def simulate(
    context: typer.Context,
    scenario: Annotated[str, typer.Argument(metavar="SCENARIO", help="One of the names above.")],
    sets: Annotated[int | None, option("N", "The number of training sets.")] = None,
    output_format: Format = "table",
    report: Report = None,
    plot: Plot = None,
    jobs: Jobs = None,
    seed: Seed = 0,
) -> None:
    """Show one idea on data with a known truth.

    \b
    polynomials        bias and variance as the degree rises, and ways to choose it
    r2                 R² as fitted, of the true model, and on new data
    complexity         training and test error of the lasso over many training sets
    losses             neighbours and best subset under squared and 0/1 loss
    subset-df          the degrees of freedom that a search costs
    simple-or-complex  a line against a cubic as the rows, the noise and x vary

    \b
    outsample simulate polynomials --report polynomials.html
    """
    from outsample.simulation import gallery, simulate

    require_choice("SCENARIO", scenario, list(gallery.SCENARIOS))
    output = Output(output_format, report, plot, context.obj)
    output.require_safe([])
    given: dict[str, Any] = {"n_jobs": jobs, "random_state": seed} | (
        {} if sets is None else {"n_sets": sets}
    )
    result = gallery.SCENARIOS[scenario](
        lambda *data, **own: simulate.simulate(*data, **own | given)
    )
    output.show(result, result.table)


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


def main(arguments: list[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe gets UTF-8 whatever the system's code page, and no terminal fails on a name.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    command = shlex.join(["outsample", *arguments])
    try:
        code = app(
            repeat_list_options(arguments or ["--help"]),
            "outsample",
            obj=command,
            standalone_mode=False,
        )
    except InputError as error:
        code = _fail(in_options(str(error)), BAD_INPUT)
    except typer.TyperException as error:
        code = _fail(f"{error.format_message()} See --help.", BAD_INPUT)
    except MemoryError:
        code = _fail("The memory ran out. Try fewer models, rows or columns.", FAILURE)
    sys.exit(code or 0)


def run() -> None:
    """Be the whole process, and spare it from collecting the libraries' objects."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main(sys.argv[1:])


def _fail(message: str, code: int) -> int:
    print(f"Error: {plain(message)}", file=sys.stderr)
    return code
