"""How a set of candidates is to be judged: the loss that suits them, and whose criteria to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from outsample import losses
from outsample.criteria import CONVENTIONS
from outsample.data import Data
from outsample.errors import InputError, listing, require_choice
from outsample.losses import CLASS_LOSSES, NUMBER_LOSSES, Loss
from outsample.routes.steps import Candidate


@dataclass(frozen=True)
class Judging:
    """``sigma2`` is the user's noise variance, or None to estimate it."""

    loss: Loss
    sigma2: float | None = None
    convention: str = "esl"

    def __post_init__(self) -> None:
        require_choice("convention", self.convention, list(CONVENTIONS))
        sigma2 = self.sigma2
        if sigma2 is not None and not (isinstance(sigma2, Real) and 0 < sigma2 < np.inf):
            raise InputError(
                f"sigma2={sigma2!r} must be a positive number, or None to estimate it."
            )


def read_loss(loss: Any, candidates: Sequence[Candidate], data: Data) -> Loss:
    """Return the loss asked for or, by default, the one that all the candidates can serve."""
    likelihoods = {candidate.likelihood for candidate in candidates}
    if callable(loss):
        chosen = losses.users_loss(loss, data.classes)
    elif loss is None:
        chosen = _default_loss(likelihoods, candidates, data)
    else:
        require_choice("loss", loss, [*NUMBER_LOSSES, *CLASS_LOSSES])
        loss = "poisson" if loss == "deviance" and likelihoods == {"poisson"} else loss
        fitting = NUMBER_LOSSES if data.classes is None else CLASS_LOSSES
        if loss not in fitting:
            kind, wrap = (
                ("regressors", ", or wrap them in PlugIn")
                if data.classes is None
                else ("classifiers", "")
            )
            raise InputError(
                f"loss={loss!r} cannot score {kind}. "
                f"Choose from {listing(map(repr, fitting))}{wrap}."
            )
        chosen = fitting[loss]
    if (chosen is losses.POISSON or "poisson" in likelihoods) and data.y.min() < 0:
        raise InputError(
            f"The response is {data.y.min():g} in row {data.rows[data.y.argmin()]}, but a count "
            "cannot be negative. Correct it, or use another model and loss than Poisson."
        )
    if chosen in (losses.DEVIANCE, losses.BRIER):
        _require_probabilities(chosen, candidates)
    return chosen


def _default_loss(likelihoods: set[str], candidates: Sequence[Candidate], data: Data) -> Loss:
    if data.classes is None:
        return losses.POISSON if likelihoods == {"poisson"} else losses.SQUARED
    if likelihoods == {"logistic"}:
        return losses.DEVIANCE
    return losses.BRIER if all(each.gives_probabilities for each in candidates) else losses.ZERO_ONE


def _require_probabilities(loss: Loss, candidates: Sequence[Candidate]) -> None:
    if names := [candidate.name for candidate in candidates if not candidate.gives_probabilities]:
        raise InputError(
            f"loss={loss.name!r} needs probabilities, and there is no predict_proba in "
            f'{listing(names)}. Use loss="zero_one", or wrap the model in CalibratedClassifierCV.'
        )
