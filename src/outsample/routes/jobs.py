"""Group candidates so that shared work is done once, however the user listed them."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from outsample.data import Data, widened
from outsample.routes.front import Front, Fronted, require_finite
from outsample.routes.path import Match, NoShortcut, Path
from outsample.routes.refit import Template
from outsample.routes.steps import Candidate, Step
from outsample.routes.table import ROUTES, find_route

REFIT = "refit"


@dataclass(frozen=True)
class Part:
    """Candidates, by their places in the table, that one call of ``fit`` serves."""

    route: str
    members: Mapping[int, Candidate]
    fit: Callable[[Data], Path]


@dataclass(frozen=True)
class Job:
    """Parts that stand behind the same transformers."""

    transformers: list[Any]
    parts: list[Part]

    def fit_front(self, data: Data) -> Front:
        members = (next(iter(part.members.values())) for part in self.parts)
        if self.transformers and any(map(_has_route_type, members)):
            data = data.with_features(widened(data.X))
        return Front(self.transformers, data)


def routed_jobs(candidates: Mapping[int, Candidate]) -> dict[Hashable, Job]:
    """Return the work for the candidates that have a route, keyed by its transformers."""
    batches: dict[Hashable, dict[Hashable, dict[int, Match]]] = {}
    for member, candidate in candidates.items():
        if (match := find_route(candidate.steps)) is not None:
            path = (match.fit, match.shared)
            by_path = batches.setdefault(_fingerprint(match.front) or path, {})
            by_path.setdefault(path, {})[member] = match
    jobs = {}
    for key, by_path in batches.items():
        parts = []
        for matches in by_path.values():
            member, first = next(iter(matches.items()))
            fit = partial(_fit_route, first, [match.value for match in matches.values()])
            parts.append(Part(first.route, {i: candidates[i] for i in matches}, fit))
        jobs[key] = Job([step.build(candidates[member].seed) for step in first.front], parts)
    return jobs


def refit_jobs(
    candidates: Mapping[int, Candidate], share: bool, whole: Collection[int]
) -> dict[Hashable, Job]:
    """Return the work of refitting; with ``share``, equal transformers are fitted only once.

    The members in ``whole`` are not taken apart into steps.
    """
    jobs: dict[Hashable, Job] = {}
    for member, candidate in candidates.items():
        *front, last = candidate.steps
        if not front or member in whole:
            jobs[member] = Job([], [whole_refit(member, candidate)])
            continue
        key = _fingerprint(front) if share else member
        if key not in jobs:
            jobs[key] = Job([step.build(candidate.seed) for step in front], [])
        fit = Template(last.build(candidate.seed))
        jobs[key].parts.append(Part(REFIT, {member: candidate}, fit))
    return jobs


def whole_refit(member: int, candidate: Candidate) -> Part:
    """Return the part that fits a candidate as its user would, and so defines the answer."""
    estimator = candidate.whole.build(candidate.seed)
    return Part(REFIT, {member: candidate}, Template(estimator, widen=_has_route_type(candidate)))


def fit_behind(front: Front, part: Part) -> Path:
    return Fronted(front, part.fit) if front.fitted else part.fit(front.output)


def fit_alone(candidate: Candidate, data: Data) -> Path | None:
    """Fit one candidate on its route, if it has one."""
    jobs = routed_jobs({0: candidate}).values()
    try:
        return next((fit_behind(job.fit_front(data), job.parts[0]) for job in jobs), None)
    except NoShortcut:
        return None


def _has_route_type(candidate: Candidate) -> bool:
    """Routes work in double precision. Refits of their estimators must too, to agree."""
    return candidate.steps[-1].kind in ROUTES


def _fingerprint(front: Sequence[Step]) -> Hashable:
    return tuple(step.fingerprint() for step in front)


def _fit_route(match: Match, values: list[Any], data: Data) -> Path:
    if match.front:
        require_finite(data.X)
    return match.fit(match.shared, values, data)
