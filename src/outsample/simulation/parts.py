"""For each loss: its mean over a response whose law is known, and the parts of that mean.

Predictions have the shape (..., points), and for a binary response a further axis, as made by
`with_labels`.
"""

import numpy as np
from scipy.special import entr, expit, ndtr, rel_entr

from outsample.inference.expectation import loss_if
from outsample.inference.jackknife import Sums
from outsample.losses import BRIER, DEVIANCE, ZERO_ONE, Loss
from outsample.numerics.arrays import Floats
from outsample.simulation.scenario import Points


class Gaussian:
    """Squared loss for a number."""

    def __init__(self, loss: Loss) -> None:
        self.loss = loss

    def fit_of(self, predicted: Floats) -> Floats:
        """Return the estimate of the true mean."""
        return predicted

    def score(self, predicted: Floats) -> Floats:
        """Return what covaries with the response in the optimism: a fit, a label or a logit."""
        return predicted

    def best_score(self, points: Points) -> Floats:
        return points.mean

    def expected(self, predicted: Floats, points: Points) -> Floats:
        """Return each prediction's mean loss on a new response."""
        return points.variance + np.square(self.fit_of(predicted) - points.mean)

    def terms(self, predicted: Floats, points: Points) -> dict[str, Floats]:
        """Return what `parts` needs the means of, over training sets."""
        errors = self.fit_of(predicted) - points.mean
        return {"errors": errors, "squares": errors**2}

    def parts(self, sums: Sums, points: Points) -> dict[str, Floats]:
        """Return the parts of the error at each point."""
        bias, variance = _bias_and_variance(sums)
        excess, noise = sums["squares"] / sums["count"], points.variance + 0 * bias
        # The square of a mean over few sets holds some of the variance. This form does not.
        parts = {"noise": noise, "bias2": excess - variance, "variance": variance}
        return {"test_error": noise + excess, **parts, "bias": bias}


class Bernoulli(Gaussian):
    """Squared, 0/1 or deviance loss for two classes, with the boundary's figures under each."""

    def fit_of(self, predicted: Floats) -> Floats:
        return predicted[..., 1]

    def score(self, predicted: Floats) -> Floats:
        losses = loss_if(self.loss, predicted)
        return (losses[..., 0] - losses[..., 1]) / 2

    def best_score(self, points: Points) -> Floats:
        chances = np.clip(points.mean, 0.01, 0.99)
        return self.score(np.column_stack([1 - chances, chances, chances > 0.5]))

    def expected(self, predicted: Floats, points: Points) -> Floats:
        losses = loss_if(self.loss, predicted)
        return losses[..., 0] * (1 - points.mean) + losses[..., 1] * points.mean

    def terms(self, predicted: Floats, points: Points) -> dict[str, Floats]:
        terms = super().terms(predicted, points)
        terms["leaves"] = np.abs(predicted[..., -1] - (points.mean > 0.5))
        if self.loss is DEVIANCE:
            terms |= {"logits": self.score(predicted), "losses": self.expected(predicted, points)}
        return terms

    def parts(self, sums: Sums, points: Points) -> dict[str, Floats]:
        p, squared = points.mean, super().parts(sums, points)
        leaves, margin = sums["leaves"] / sums["count"], np.abs(2 * p - 1)
        bayes = np.minimum(p, 1 - p) + 0 * leaves
        boundary_bias = np.sign(0.5 - p) * (p + squared["bias"] - 0.5)
        spread = np.sqrt(np.maximum(squared["variance"], 1e-300))
        boundary = {
            "zero_one_error": bayes + margin * leaves,
            "bayes_error": bayes,
            "leaves_bayes": leaves,
            "leaves_bayes_normal": ndtr(boundary_bias / spread),
            "boundary_bias": boundary_bias,
        }
        if self.loss is BRIER:
            return squared | boundary
        if self.loss is ZERO_ONE:
            error, noise, bias2 = boundary["zero_one_error"], bayes, margin * (leaves > 0.5)
        else:
            logit = sums["logits"] / sums["count"]
            error, noise = sums["losses"] / sums["count"], 2 * (entr(p) + entr(1 - p)) + 0 * logit
            bias2 = 2 * (rel_entr(p, expit(logit)) + rel_entr(1 - p, expit(-logit)))
        own = {"test_error": error, "noise": noise, "bias2": bias2 + 0 * leaves}
        return squared | own | {"variance": error - noise - bias2} | boundary


def _bias_and_variance(sums: Sums) -> tuple[Floats, Floats]:
    bias = sums["errors"] / sums["count"]
    return bias, np.maximum(sums["squares"] - bias * sums["errors"], 0) / (sums["count"] - 1)
