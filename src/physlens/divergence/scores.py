"""Scores of held-out predictions, with intervals that allow for the noise of fitting.

Resampling fixed predictions treats a family as test data alone, though it also trains the other folds'
models. The variance that this leaves out is estimated from how those models differ, with no further fit.
"""

from typing import NamedTuple

import numpy as np

from physlens.base.bootstrap import Bootstrap, Resampled
from physlens.base.estimates import ratio
from physlens.divergence.crossvalidation import Predictions


class Widening(NamedTuple):
    weight: float  # of the noise of fitting
    cap: float  # on what it adds, as a multiple of the resamples' variance

    def added(self, fitting: float | np.ndarray, estimate: Resampled) -> np.ndarray:
        return np.fmin(self.weight * fitting, self.cap * estimate.variance)


# Set by simulation. The trees' caps are low, since the resamples already hold most of their own luck.
R2_WIDENING = {"ridge": Widening(2, np.inf), "forest": Widening(5, 1.5), "boosting": Widening(5, 0.6)}
AUROC_WIDENING = {"ridge": Widening(5, 1), "forest": Widening(5, 0.8), "boosting": Widening(5, 0.8)}


def r_squared(
    bootstrap: Bootstrap, target: np.ndarray, predictions: Predictions, over: Predictions | None = None
) -> Resampled:
    """With `over`, the paired gain on those predictions."""

    def slopes(each: Predictions) -> np.ndarray:
        return 2 * (target - each.held_out) * each.shifts

    estimate, changes = _fixed_r_squared(bootstrap, target, predictions.held_out), slopes(predictions)
    if over:
        estimate -= _fixed_r_squared(bootstrap, target, over.held_out)
        changes -= slopes(over)

    def clustered(values: np.ndarray) -> float:
        return (np.bincount(bootstrap.unit, values) ** 2).sum()

    total = len(target) * target.var()
    fitting = ratio(np.sum([clustered(each) for each in changes]), total**2)
    # The R² that one useless coefficient costs. It remains where ridge has shrunk every model to the mean.
    floor = ratio(clustered(target - target.mean()), len(target) * total)
    return estimate.widened(R2_WIDENING[predictions.estimator].added(fitting, estimate) + floor**2)


def auroc(bootstrap: Bootstrap, positive: np.ndarray, predictions: Predictions) -> Resampled:
    """Ranks have no slope, so the variance grows with the share of the predictions that is fitting noise."""
    estimate = _fixed_auroc(bootstrap, positive, predictions.held_out)
    if np.isnan(estimate.value):
        return estimate
    noise = ratio((predictions.shifts**2).sum(), len(positive) * predictions.held_out.var())
    # Near 1, the few misranked cases that set the variance may be missing from the sample.
    floor = 0.2 / min(positive.sum(), (1 - positive).sum()) ** 2
    added = AUROC_WIDENING[predictions.estimator].added(noise * estimate.variance, estimate)
    return estimate.widened(added + floor)


def _fixed_r_squared(bootstrap: Bootstrap, target: np.ndarray, predicted: np.ndarray) -> Resampled:
    def explained(error: np.ndarray, mean: np.ndarray, square: np.ndarray) -> np.ndarray:
        return 1 - ratio(error, square - mean**2)

    return bootstrap.estimate(explained, (target - predicted) ** 2, target, target**2, bounds=(-np.inf, 1))


def _fixed_auroc(bootstrap: Bootstrap, positive: np.ndarray, score: np.ndarray) -> Resampled:
    """`positive` may be a half, for a tied vote. Resamples use DeLong's placements, and so need no sort."""
    rank = np.unique(score, return_inverse=True)[1]

    def placement(weights: np.ndarray) -> np.ndarray:
        mass = np.bincount(rank, weights)
        return (np.cumsum(mass) - mass / 2)[rank] / max(mass.sum(), 1e-12)

    wins, losses = positive * placement(1 - positive), (1 - positive) * (1 - placement(positive))
    area = wins.sum() / max(positive.sum(), 1e-12)

    def linearised(wins: np.ndarray, losses: np.ndarray, positive: np.ndarray) -> np.ndarray:
        return ratio(wins, positive) + ratio(losses, 1 - positive) - area

    return bootstrap.estimate(linearised, wins, losses, positive, bounds=(0, 1))
