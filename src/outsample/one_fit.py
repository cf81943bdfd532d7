"""The columns that need only the fit to all rows: R², Cp, AIC, BIC and GCV."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outsample import criteria
from outsample.criteria import Totals
from outsample.judging import Judging
from outsample.losses import POISSON, SQUARED
from outsample.numerics.arrays import Floats
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate


@dataclass(frozen=True)
class OneFit:
    """``blanks`` are the reasons for the cells that are NaN."""

    columns: dict[str, Floats]
    sigma2: float
    sigma2_source: str | None
    blanks: list[str]


def judge_fits(
    candidates: Sequence[Candidate], outcomes: Sequence[Outcome], totals: Totals, judging: Judging
) -> OneFit:
    df, train_error, fit_error, poisson_fit = np.array(
        [(each.df, each.train_error, each.fit_error, each.poisson_fit) for each in outcomes]
    ).T
    n, convention = totals.n, judging.convention
    kinds = np.array([candidate.likelihood for candidate in candidates])
    # Likelihoods of different kinds are not on one scale, so a table has only one.
    kind = "logistic" if totals.has_classes else "other"
    kind = "poisson" if judging.loss is POISSON or (kinds == "poisson").all() else kind
    own_df = np.where(kinds == kind, df, np.nan)
    squared = fit_error * np.nan if totals.has_classes else fit_error

    sigma2, source, n_parameters = np.nan, None, own_df
    if kind == "other":
        sigma2, source = _noise(candidates, own_df, squared, n, judging)
        if convention == "esl":
            deviance = n * squared / (sigma2 or np.nan)
        else:
            deviance = criteria.gaussian_deviance(np.where(df < n, squared, np.nan), totals)
            n_parameters = own_df + (convention == "r")
    else:
        per_row = fit_error if kind == "logistic" else poisson_fit
        deviance = per_row * (n if convention == "esl" else totals.weight)
    aic, bic = criteria.information_criteria(deviance, n_parameters, n, convention)

    comparable = squared if judging.loss is SQUARED and kind == "other" else squared * np.nan
    columns = {
        "df": df,
        "train_error": train_error,
        "r2": 1 - squared / totals.variance,
        "cp": criteria.mallows_cp(comparable, own_df, sigma2, n),
        "aic": aic,
        "bic": bic,
        "gcv": criteria.generalised_cv(comparable, own_df, n),
    }
    return OneFit(columns, sigma2, source, list(_blanks(columns, own_df, kind, n, sigma2, judging)))


def _noise(
    candidates: Sequence[Candidate], df: Floats, squared: Floats, n: int, judging: Judging
) -> tuple[float, str | None]:
    if judging.sigma2 is not None:
        return float(judging.sigma2), None
    families = [tuple(step.kind for step in candidate.steps) for candidate in candidates]
    sigma2, member = criteria.estimate_noise(df, squared, families, n)
    return sigma2, None if member is None else candidates[member].name


def _blanks(
    columns: dict[str, Floats], own_df: Floats, kind: str, n: int, sigma2: float, judging: Judging
) -> Iterator[str]:
    df = columns["df"]
    if kind == "logistic":
        yield "R², Cp and GCV do not apply to classes."
    elif kind == "poisson" or judging.loss is not SQUARED:
        yield "Cp and GCV apply only to squared error with a constant noise variance."
    if np.isnan(df[np.isfinite(columns["train_error"])]).any():
        yield "A model whose df is not known has no Cp, AIC, BIC or GCV."
    if (np.isnan(own_df) & np.isfinite(df)).any():
        having = "least-squares" if kind == "other" else kind.replace("poisson", "Poisson")
        yield f"AIC and BIC need one kind of likelihood, so only the {having} models have them."
    if kind == "other" and (df >= n * (1 - 1e-12)).any():
        yield "A model with as many df as rows leaves no residuals for GCV or sigma2."
    if sigma2 == 0:
        yield "An exact fit leaves no noise, without which AIC and BIC are undefined."
