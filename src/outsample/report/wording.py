"""The sentences of a report."""

import math
from collections.abc import Callable, Sequence

from outsample.report.cells import number, percentage

WHY_CHOSEN = {
    "one_se": "the simplest model within one standard error of the lowest held-out error",
    "min": "the model with the lowest held-out error",
    "cp": "the model with the lowest Cp",
    "aic": "the model with the lowest AIC",
    "bic": "the model with the lowest BIC",
    "gcv": "the model with the lowest GCV",
}


def with_limits(
    values: Sequence[float], show: Callable[[float], str] = number, title: str = "95% interval "
) -> str:
    """Show an estimate, and its two limits if it has them."""
    estimate, low, high = map(show, values)
    return f"{estimate} ({title}{low} to {high})" if math.isfinite(values[1]) else estimate


def expectation(loss: str, title: str, values: Sequence[float], response: str, plain: float) -> str:
    """Put an error with its limits in words, and in the response's own terms too.

    ``plain`` is the share misclassified, or the root mean squared error, for a loss from which
    neither follows. ``loss`` is "classes" for every loss of classes but the 0/1.
    """
    if loss == "zero_one":
        return f"{response} to be misclassified in {with_limits(values, percentage)} of rows"
    stated = f"a {title} of {with_limits(values)}"
    if loss == "absolute":
        return f"{stated}, in the units of {response}"
    if loss == "classes":
        return f"{stated}, with about {percentage(plain)} of rows misclassified"
    roots = [math.sqrt(each) for each in values] if loss == "squared" else [plain, *[math.nan] * 2]
    return f"{stated}, a typical miss of {with_limits(roots, title='')} in {response}"


def verdict(name: str, rule: str | None, expected: str) -> str:
    """State the choice. ``rule`` is None where there was only one candidate."""
    if rule is None:
        return f"For {name} on new data, expect {expected}."
    return f"Choose {name}, {WHY_CHOSEN[rule]}; on new data expect {expected}."
