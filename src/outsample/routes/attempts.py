"""One task for a worker: fit a job to some rows and predict others, whatever goes wrong."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

import numpy as np

from outsample.data import Data, Features, take_rows
from outsample.errors import InputError, LimitError
from outsample.findings import Finding, UnseenLevelWarning
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.front import Front
from outsample.routes.jobs import REFIT, Job, Part, whole_refit
from outsample.routes.path import Path


@dataclass
class Watch:
    """What happened while some work ran."""

    seconds: float = 0.0
    findings: list[Finding] = field(default_factory=list)
    failure: str | None = None
    is_final: bool = False
    """Whether the failure is one that refitting would only repeat."""


@contextmanager
def watched(rows: Indices) -> Iterator[Watch]:
    """Turn warnings into findings and an exception into a failure. ``rows`` are being predicted."""
    watch, start = Watch(), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield watch
        except Exception as error:  # one candidate's fault must not sink the others
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            watch.failure = kind + _first_lines(error)
            watch.is_final = isinstance(error, LimitError)
    watch.seconds = time.perf_counter() - start
    for warning in (entry.message for entry in caught):
        if isinstance(warning, UnseenLevelWarning) and warning.positions.max() < len(rows):
            watch.findings.append(warning.finding(rows))
        elif not isinstance(warning, ResourceWarning):
            text = f"fitting gave a {type(warning).__name__}: {{items}}"
            watch.findings.append(Finding("warning", text, (_first_lines(warning),), most_items=1))


def _first_lines(error: object) -> str:
    return " ".join(str(error).strip().split("\n\n")[0].split())[:400]


@dataclass(frozen=True)
class Attempt:
    """One candidate's predictions for one fold, or why there are none."""

    predicted: Floats | None
    watch: Watch
    df: float = np.nan
    columns: tuple[str, ...] | None = None


def attempt(
    data: Data, job: Job, train: Indices | None = None, test: Indices | None = None
) -> dict[int, Attempt]:
    """Predict the ``test`` rows from the ``train`` rows. None stands for all rows."""
    X, rows = (data.X, data.rows) if test is None else (take_rows(data.X, test), data.rows[test])
    return attempt_on(job, data if train is None else data.take(train), X, rows, train is None)


def attempt_on(
    job: Job, training: Data, X: Features, rows: Indices, describe: bool
) -> dict[int, Attempt]:
    """Predict X, whose rows are numbered ``rows``. With ``describe``, find each df as well."""
    with watched(rows) if job.transformers else nullcontext(Watch()) as shared:
        front = job.fit_front(training)
        features = front.transform(X)
    attempts: dict[int, Attempt] = {}
    for part in job.parts:
        if shared.failure is None:
            attempts |= _attempt_part(part, front, features, rows, describe)
        for member, candidate in part.members.items():
            if member in attempts and attempts[member].predicted is not None:
                attempts[member].watch.findings.extend(shared.findings)
                attempts[member].watch.seconds += (
                    shared.seconds / len(job.parts) / len(part.members)
                )
            elif member in attempts and attempts[member].watch.is_final:
                continue
            elif part.route != REFIT or job.transformers:
                whole = Job([], [whole_refit(member, candidate)])
                refit = attempt_on(whole, training, X, rows, describe)[member]
                if part.route != REFIT and (tried := attempts.get(member)):
                    refit.watch.findings += [f for f in tried.watch.findings if f.code != "warning"]
                    refit = refit if np.isnan(tried.df) else replace(refit, df=tried.df)
                attempts[member] = refit
            else:
                attempts.setdefault(member, Attempt(None, shared))
    return attempts


def _attempt_part(
    part: Part, front: Front, features: object, rows: Indices, describe: bool
) -> dict[int, Attempt]:
    with watched(rows) as watch:
        path = part.fit(front.output)
        predictions = path.predict(features)
        dfs = path.df() if describe and front.ignores_response else Path.df(path)
    if watch.failure is not None:
        return dict.fromkeys(part.members, Attempt(None, watch))
    attempts = {}
    for index, member in enumerate(part.members):
        own = Watch(
            watch.seconds / path.size, watch.findings + front.name_findings(path.findings(index))
        )
        if not np.isfinite(predictions[index]).all():
            own.failure = "it predicted a value that is NaN or infinite"
            attempts[member] = Attempt(None, own, float(dfs[index]) if path.has_trace else np.nan)
        elif describe:
            columns = front.name_columns(path.chosen_columns(index))
            attempts[member] = Attempt(predictions[index], own, float(dfs[index]), columns)
        else:
            attempts[member] = Attempt(predictions[index], own)
    return attempts
