"""What the bootstrap and the jackknife share: a statistic with its interval, and the units that they draw."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from physlens.base.results import Metric

Bounds = tuple[float, float]


@dataclass(frozen=True)
class Estimate(ABC):
    value: float

    @abstractmethod
    def interval(self) -> Bounds:
        """NaN where the data cannot tell."""

    def columns(self, name: str) -> dict[str, float]:
        low, high = self.interval()
        return {name: self.value, f"{name}_low": low, f"{name}_high": high}

    def metric(self, subject: str, name: str) -> Metric:
        return Metric(subject, name, self.value, *self.interval())


def columns_of(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    return {key: value for name, each in estimates.items() for key, value in each.columns(name).items()}


def bundled(units: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Codes of units, dealt at random into at `most` so many bundles: as valid, and it bounds the work."""
    return rng.permutation(units.max(initial=0) + 1)[units] % most


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """NaN where the denominator, which is never negative, is zero to within rounding."""
    return numerator / np.where(denominator > 1e-12, denominator, np.nan)
