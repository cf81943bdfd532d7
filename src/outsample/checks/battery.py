"""Every check of an assessment, those that can void the table first."""

from collections.abc import Iterator

from outsample.checks import classes, dependent_rows, fits, giveaway, grids, repeats, rows
from outsample.checks.evidence import Evidence
from outsample.findings import Check

CHECKS = (
    rows.constant_response,
    giveaway.revealing_columns,
    repeats.repeated_rows,
    dependent_rows.subject_columns,
    dependent_rows.correlated_in_order,
    classes.floored_probabilities,
    classes.near_separation,
    fits.no_better_than_the_mean,
    fits.criterion_misleads,
    fits.high_leverage,
    fits.overfitting,
    fits.poorly_determined,
    grids.best_at_edge,
)


def run_checks(evidence: Evidence) -> Iterator[Check]:
    yield from classes.rare_classes(evidence.data)
    for check in CHECKS:
        yield from check(evidence)
