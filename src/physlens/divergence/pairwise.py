"""Agreement between individuals, not majorities: a seed and a rater, or two raters."""

from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd

from physlens.base.bootstrap import Bootstrap, Resampled
from physlens.base.estimates import ratio
from physlens.base.results import HUMAN, Results
from physlens.divergence.populations import Estimates, Population, reported
from physlens.divergence.votes import Table, correct, disagreement, kappa

MIN_SHARED = 10  # stimuli behind a pair's kappa
POOLED = (
    "The mean over pairs of raters cannot be computed from vote counts alone, from raters who share under "
    f"{MIN_SHARED} stimuli, or from too many raters. pairwise_kappa and pairwise_error_consistency therefore "
    "pool them: they are exact for a rater drawn anew for each stimulus, and leave out raters' own leanings."
)


def pairwise(population: Population) -> Results:
    if population.name == HUMAN and not (population := population.where(population.humans.total > 1)):
        return Results()
    return reported("pairwise", population, {"shared_errors": shared_errors(population)} | pairs(population))


def pairs(population: Population) -> Estimates:
    human, raters = population.name == HUMAN, population.raters
    label, bootstrap, share = population.label, population.bootstrap, population.humans.share
    if human and raters is None:
        tables = (pair := _pair(population)), pair.of_correctness(label)
        kappas = [bootstrap.estimate(kappa, *table, bounds=(-1, 1)) for table in tables]
    else:
        second = share[:, None] if raters is None else raters.reindex(population.stimuli.index).to_numpy()
        first = second if human else population.said
        sides = (first, second), (correct(first, label[:, None]), correct(second, label[:, None]))
        kappas = [mean_kappa(*each, bootstrap, same=human) for each in sides]
    return dict(zip(("pairwise_kappa", "pairwise_error_consistency"), kappas, strict=True))


def shared_errors(population: Population) -> Resampled:
    """Error consistency with chance taken within each label: a shared leaning to yes earns nothing."""

    def beyond_chance(differ: np.ndarray, *means: np.ndarray) -> np.ndarray:
        by_label = np.reshape(means, (2, 3, -1))
        chance = sum(disagreement(a, b, np.nan_to_num(ratio(a * b, part))) for part, a, b in by_label)
        return 1 - ratio(differ, chance)

    label, pair = population.label, _pair(population)
    columns = [part * values for part in (label, ~label) for values in (1.0, pair.first, pair.second)]
    return population.bootstrap.estimate(beyond_chance, disagreement(*pair), *columns, bounds=(-1, 1))


def mean_kappa(first: np.ndarray, second: np.ndarray, bootstrap: Bootstrap, *, same: bool) -> Resampled:
    """Over pairs of columns, each on the stimuli where neither is NaN. Undefined pairs are left out.

    There can be a million pairs, so the resamples take each stimulus's first-order effect on the mean.
    """
    x, y, has_x, has_y = np.nan_to_num(first), np.nan_to_num(second), first >= 0, second >= 0
    shared = (has_x * 1.0).T @ has_y
    p, q, both = (ratio(sums, shared) for sums in (x.T @ has_y, has_x.T @ y, x.T @ y))
    kappas, chance = kappa(p, q, both), disagreement(p, q, p * q)
    used = np.isfinite(kappas) & (shared >= min(MIN_SHARED, shared.max()))
    if same:
        np.fill_diagonal(used, False)
    weight = ratio(np.ones(1), shared * chance * used.sum())
    by_x, by_y, by_both = (1 - kappas) * (1 - 2 * q) - 1, (1 - kappas) * (1 - 2 * p) - 1, 2
    centre = -(by_x * p + by_y * q + by_both * both)
    slopes = [np.where(used, weight * slope, 0) for slope in (centre, by_x, by_y, by_both)]
    effects = (has_x @ slopes[0] + x @ slopes[1]) * has_y + (has_x @ slopes[2] + x @ slopes[3]) * y
    estimate = bootstrap.estimate(lambda mean: mean, effects.sum(axis=1) * len(x), bounds=(-1, 1))
    return replace(estimate, value=float(kappas[used].mean()) if used.any() else nan)


def _pair(population: Population) -> Table:
    """One member and one rater, or two raters, drawn anew for each stimulus."""
    own, people = population.votes.share, population.humans
    return Table(own, people.share, own * people.share - (people.noise if population.name == HUMAN else 0))


def has_pairs(raters: pd.DataFrame) -> bool:
    """Whether any two raters share enough stimuli for a kappa."""
    answered = raters.notna().to_numpy(np.float32)
    return bool(np.triu(answered.T @ answered, 1).max() >= min(MIN_SHARED, len(raters)))
