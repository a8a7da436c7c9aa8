"""Intervals that resample stimulus families. One set of draws serves all, so differences are paired."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, nan
from typing import Protocol, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from physlens.base.estimates import Bounds, Estimate, bundled, ratio

MAX_UNITS = 500  # in a scenario


class Resampling(Protocol):
    @property
    def resamples(self) -> int: ...
    @property
    def confidence(self) -> float: ...
    @property
    def seed(self) -> int: ...


@dataclass(frozen=True)
class Resampled(Estimate):
    """A statistic, and how far from it each resample falls."""

    errors: np.ndarray
    stimuli: int
    freedom: int
    confidence: float
    bounds: Bounds = (-inf, inf)

    def __sub__(self, other: Self) -> Self:
        return replace(
            self,
            value=self.value - other.value,
            errors=self.errors - other.errors,
            freedom=min(self.freedom, other.freedom),
            bounds=(self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0]),
        )

    def __mul__(self, factor: float) -> Self:
        low, high = self.bounds
        scaled = replace(self, value=self.value * factor, errors=self.errors * factor)
        return replace(scaled, bounds=(low * factor, high * factor))

    @property
    def variance(self) -> float:
        defined = self.errors[np.isfinite(self.errors)]
        return float(defined.var()) if defined.size else nan

    def widened(self, variance: float | np.ndarray) -> Self:
        """With this much more variance. There is no interval if the resamples had none to scale."""
        factor = np.sqrt(1 + variance / self.variance) if self.variance > 1e-24 else nan
        return replace(self, errors=self.errors * factor)

    def interval(self) -> Bounds:
        """Percentiles, widened by Student's t for few families. NaN where the resamples cannot tell."""
        tail = (1 - self.confidence) / 2
        defined = np.sort(self.errors[np.isfinite(self.errors)])
        # An undefined resample could lie on either side, so it counts against both.
        outside = int(tail * len(self.errors)) - (len(self.errors) - len(defined))
        if self.freedom < 1 or outside < 0 or defined[-1 - outside] - defined[outside] < 1e-12:
            return nan, nan
        errors = defined[[outside, -1 - outside]] * stdtrit(self.freedom, tail) / ndtri(tail)
        low, high = np.clip(self.value + errors, *self.bounds)
        return float(low), float(high)


@dataclass(frozen=True)
class Bootstrap:
    weights: np.ndarray  # units × resamples
    stratum: np.ndarray  # of each unit
    unit: np.ndarray  # of each stimulus
    confidence: float

    @classmethod
    def of(cls, family: np.ndarray, scenario: np.ndarray, settings: Resampling) -> Self:
        """Within scenario, provided that each has two or more families of its own.

        A stratum of n families draws n − 1 of them (Rao and Wu), or its variance would be too small.
        """
        family, scenario = pd.factorize(family)[0], pd.factorize(scenario)[0]
        stratum = np.zeros(family.max() + 1, int)
        stratum[family] = scenario
        if (stratum[family] != scenario).any() or np.bincount(stratum).min() < 2:
            stratum[:] = 0
        rng = np.random.default_rng(settings.seed)
        unit, weights, strata = np.empty_like(stratum), [], np.empty(0, int)
        for code, families in enumerate(np.bincount(stratum).tolist()):
            units = min(families, MAX_UNITS)
            unit[stratum == code] = len(strata) + bundled(np.arange(families), units, rng)
            picks = max(units - 1, 1)
            weights.append(rng.multinomial(picks, [1 / units] * units, settings.resamples).T * units / picks)
            strata = np.append(strata, [code] * units)
        return cls(np.concatenate(weights), strata, unit[family], settings.confidence)

    def __getitem__(self, stimuli: np.ndarray) -> Self:
        return replace(self, unit=self.unit[stimuli])

    def estimate(
        self, statistic: Callable[..., np.ndarray], *columns: np.ndarray, bounds: Bounds = (-inf, inf)
    ) -> Resampled:
        """`statistic` takes the mean of each column over the stimuli."""
        units = len(self.stratum)
        sums = np.array([np.bincount(self.unit, column, units) for column in (None, *columns)], float)
        totals = np.column_stack([sums.sum(axis=1), sums @ self.weights])
        values = statistic(*ratio(totals[1:], totals[0]))
        present = self.stratum[sums[0] > 0]
        freedom = len(present) - len(np.unique(present))
        return Resampled(
            float(values[0]), values[1:] - values[0], len(self.unit), freedom, self.confidence, bounds
        )

    def share(self, column: np.ndarray) -> Resampled:
        """The mean of values that lie between 0 and 1."""
        return self.estimate(lambda mean: mean, column, bounds=(0, 1))
