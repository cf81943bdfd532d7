"""The sentences of a report."""

from outsample.report.cells import number

WHY_CHOSEN = {
    "one_se": "the simplest model within one standard error of the lowest held-out error",
    "min": "the model with the lowest held-out error",
    "cp": "the model with the lowest Cp",
    "aic": "the model with the lowest AIC",
    "bic": "the model with the lowest BIC",
    "gcv": "the model with the lowest GCV",
}


def verdict(name: str, rule: str | None, loss: str, limits: tuple[float, float, float]) -> str:
    """State the choice. ``rule`` is None where there was only one candidate."""
    estimate, low, high = map(number, limits)
    interval = f" (95% interval {low} to {high})" if low != "-" else ""
    if rule is None:
        return f"For {name}, expect a {loss} of {estimate}{interval} on new data."
    return f"Choose {name}, {WHY_CHOSEN[rule]}; its {loss} is {estimate}{interval}."
