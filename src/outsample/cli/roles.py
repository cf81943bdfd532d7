"""Give each of a file's columns its role, by the options and the formulas."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, TimeSeriesSplit

from outsample.data import text_columns
from outsample.errors import InputError, listing, suggestion
from outsample.files.columns import Unused, find_column, why_left_out
from outsample.files.sheet import Sheet
from outsample.models.design import read_formula
from outsample.report.page import Remarks
from outsample.splitters import GapKFold, holdout

MOST_NAMED = 12
SCHEME = re.compile(r"auto|loo|time|gap(:\d+)?|-?\d+|\d*\.\d+|[1-9]\d*x\d+")


@dataclass(frozen=True)
class Roles:
    """What the options say. ``cv`` is a scheme, or a column of fold ids."""

    target: str | None
    features: Sequence[str]
    categorical: Sequence[str]
    groups: str | None
    weights: str | None
    cv: str

    def found_in(self, columns: Iterable[str]) -> "Roles":
        """Return the roles with each name spelt as in the file."""
        known = list(columns)

        def one(option: str, name: str | None) -> str | None:
            return None if name is None else find_column(option, name, known)

        def many(option: str, names: Sequence[str]) -> list[str]:
            parts = (
                part for name in names for part in ([name] if name in known else name.split(","))
            )
            return list(dict.fromkeys(find_column(option, part, known) for part in parts if part))

        found = Roles(
            one("--target", self.target),
            many("--features", self.features),
            many("--categorical", self.categorical),
            one("--groups", self.groups),
            one("--weights", self.weights),
            self.cv,
        )
        if self.folds is None:
            return found
        if self.cv.casefold() not in map(str.casefold, known):
            raise InputError(
                f"--cv {self.cv!r} is not known. Use auto, loo, a number of folds (10), repeats x "
                "folds (5x10), a share to hold out (0.2), time, gap, or a column of fold ids."
            )
        return replace(found, cv=find_column("--cv", self.cv, known))

    @property
    def folds(self) -> str | None:
        return None if SCHEME.fullmatch(self.cv) else self.cv


def read_scheme(text: str, has_classes: bool = False) -> Any:
    if text in ("auto", "loo"):
        return text
    if text == "time":
        return TimeSeriesSplit(5)
    if text.startswith("gap"):
        return GapKFold(gap=int(text[4:]) if text[4:] else None)
    if "x" in text:
        repeats, folds = map(int, text.split("x"))
        splitter = RepeatedStratifiedKFold if has_classes else RepeatedKFold
        return splitter(n_repeats=repeats, n_splits=folds)
    return holdout(float(text)) if "." in text else int(text)


@dataclass(frozen=True)
class Plan:
    """``responses`` are the columns that the response is made from, usually one.

    ``y`` is the target, unless a formula's left side, such as log(y), speaks for it.
    """

    responses: list[str]
    features: list[str]
    left_out: dict[str, Unused]
    y: str | None

    def remarks(self, frame: pd.DataFrame) -> Remarks:
        """Say which columns were used, and how."""
        levels = text_columns(frame.head(0)[self.features])
        numbers = [name for name in self.features if name not in levels]
        lists = {
            "Used as numbers": numbers,
            "Used as categories": levels,
            "Not used, unless named in --features": [
                f"{n} ({why})" for n, why in self.left_out.items()
            ],
        }
        columns = {"target": self.responses, "numbers": numbers, "categories": levels}
        return Remarks(sentences(lists), facts={"columns": {**columns, "left_out": self.left_out}})


def sentences(lists: Mapping[str, Sequence[object]]) -> list[str]:
    return [f"{title}: {listing(items, MOST_NAMED)}." for title, items in lists.items() if items]


def plan_columns(
    sheet: Sheet, roles: Roles, models: Sequence[str], is_glimpse: bool = False
) -> Plan:
    frame, names = sheet.frame, list(sheet.frame)
    formulas = [read_formula(model, frame) for model in models if "~" in model]
    left_sides = [name for terms in formulas for name in terms.response_columns(names)]
    responses = list(dict.fromkeys(filter(None, [roles.target, *left_sides])))
    if not responses:
        raise InputError(f"Name the column to predict with --target. {suggestion('', names)}")
    taken = {*responses, roles.groups, roles.weights, roles.folds}
    if clash := [name for name in roles.features if name in responses]:
        raise InputError(f"{clash[0]!r} is the target, so it cannot be in --features too.")
    features, left_out = list(roles.features), {}
    if not features:
        others = [name for name in names if name not in taken]
        reasons = {name: why_left_out(name, frame[name], name == names[0]) for name in others}
        # Numbers with a stray word look like free text, yet must be an error and not be dropped.
        reasons |= {n: None for n in sheet.faults if reasons.get(n) is Unused.FREE_TEXT}
        reasons |= {n: None for n, why in reasons.items() if is_glimpse and why is Unused.CONSTANT}
        left_out = {n: why for n, why in reasons.items() if why and n not in roles.categorical}
        features = [name for name in others if name not in left_out]
        features = features or [name for name, why in left_out.items() if why is Unused.ROW_NUMBERS]
    # Read against the features, a formula's "." stands for those alone.
    narrow = frame.head(0)[list(dict.fromkeys([*responses, *features]))]
    named = [c for each in formulas for c in read_formula(each.text, narrow).feature_columns(names)]
    features = named if formulas and len(formulas) == len(models) else [*features, *named]
    if not features and len(formulas) < max(len(models), 1):
        reasons_given = listing(f"{name} ({why})" for name, why in left_out.items())
        raise InputError(
            f"No column is left to predict from{': not ' * bool(left_out)}{reasons_given}. "
            "Name some with --features, or check --sep."
        )
    wanted = set(features).difference(responses)
    kept = [name for name in names if name in wanted]
    left_out = {name: why for name, why in left_out.items() if name not in kept}
    return Plan(responses, kept, left_out, None if roles.target in left_sides else roles.target)
