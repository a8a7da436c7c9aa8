"""From pools to batches: which clips may be trained on, their targets, and the draw of pairs."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from physlens.base.errors import InputError
from physlens.base.pool import Pool
from physlens.datasets.pairs import EligiblePairs, listed_rows
from physlens.phyprobe.settings import RatingMapping, Training

# Ratings and their targets, with straight lines between them.
MAPPINGS = {"floor": ([1, 4, 5], [1.0, 0.5, 0.0]), "linear": ([1, 5], [1.0, 0.0])}
TRUTHS = ["violation", "rating", "target", "anchor"]
COUNTS = ["clips", "held_out", "without_features", "unpaired", "clips_used", "pairs"]


class Batches(NamedTuple):
    """Arrays over (steps, pairs), or (steps, pairs, 2) for what belongs to each clip."""

    source: np.ndarray
    row: np.ndarray
    label: np.ndarray
    target: np.ndarray
    anchor: np.ndarray


def rating_targets(rating: np.ndarray, mapping: RatingMapping) -> np.ndarray:
    ratings, targets = MAPPINGS[mapping]
    return np.interp(rating, ratings, targets)


def smoothed(label: np.ndarray, gap: np.ndarray, source: np.ndarray, settings: Training) -> np.ndarray:
    """Labels over (steps, pairs), moved towards 0.5: further as a gap falls short of its source's largest."""
    share = np.ones_like(gap)
    for index in np.unique(source):
        own = (source == index) & ~np.isnan(gap)
        largest = np.where(own, gap, 0).max(axis=1, keepdims=True)
        np.divide(gap, largest, out=share, where=own & (largest > 0))
    smoothing = settings.smoothing + (settings.smoothing_near_tie - settings.smoothing) * (1 - share)
    return label * (1 - smoothing) + smoothing / 2


class Source:
    """The part of one pool that can be trained on."""

    def __init__(
        self,
        pool: Pool,
        features: Mapping[str, np.ndarray],
        held_out: Collection[str],
        mapping: RatingMapping,
    ) -> None:
        kept_out = pool.clips["digest"].isin(held_out) & (pool.clips["digest"] != "")
        embedded = pool.clips["video"].isin(list(features))
        clips = pool.clips[embedded & ~kept_out]
        self.features, self.videos = features, clips["video"].tolist()
        violation, rating, target, anchor = clips[TRUTHS].to_numpy(float).T
        target = np.where(np.isnan(rating), target, rating_targets(rating, mapping))
        self.truths = np.stack([violation, target, anchor])
        self._listed = listed_rows(pool.pairs, clips["video"])
        self._eligible = EligiblePairs(clips, pool.pairing) if pool.pairs.empty else None
        self._label = 0.5 if pool.pairing.ties else 1.0
        self.pairs = self._eligible.count if self._eligible else len(self._listed)
        used = self._eligible.paired if self._eligible else len(np.unique(self._listed[["first", "second"]]))
        lacking = (~embedded & ~kept_out).sum()
        self.counts = [len(pool.clips), kept_out.sum(), lacking, len(clips) - used, used, self.pairs]

    def features_of(self, row: int) -> np.ndarray:
        return self.features[self.videos[row]]

    def draw(self, size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows (size, 2) and labels of pairs drawn uniformly, with replacement."""
        numbers = random.integers(self.pairs, size=size)
        if self._eligible:
            return np.stack(self._eligible.rows(numbers), axis=1), np.full(size, self._label)
        pairs = self._listed.iloc[numbers]
        return pairs[["first", "second"]].to_numpy(), pairs["label"].to_numpy()


class Supervision:
    """The sources that one variant trains on. `table` accounts for every source, used or not."""

    def __init__(
        self,
        pools: Mapping[str, Pool],
        features: Mapping[str, Mapping[str, np.ndarray]],
        held_out: Collection[str],
        settings: Training,
    ) -> None:
        self.settings = settings
        self.sources: list[Source] = []
        rows = []
        for name in sorted(settings.sources.keys() | pools.keys()):
            row = {"source": name, "status": "left out", "weight": 0.0}
            if name in settings.weighted and name not in pools:
                row["status"] = "not supplied"
            elif name in settings.weighted:
                source = Source(pools[name], features[name], held_out, settings.mapping)
                row |= dict(zip(COUNTS, source.counts, strict=True), status="no pairs")
                if source.pairs:
                    row |= {"status": "used", "weight": settings.sources[name]}
                    self.sources.append(source)
            rows.append(row)
        table = pd.DataFrame(rows, columns=["source", "status", "weight", *COUNTS])
        self.table = table.astype(dict.fromkeys(COUNTS, "Int64"))
        self._check()
        self.table["weight"] /= self.table["weight"].sum()

    def draw(self, seed: int, first_step: int) -> Batches:
        """The batches from `first_step` to the next redraw. No state is carried, so a run can resume."""
        random = np.random.default_rng([seed, first_step])
        steps = min(self.settings.redraw_steps, self.settings.steps - first_step)
        shape = (steps, self.settings.pairs_per_step)
        weights = self.table.loc[self.table["status"] == "used", "weight"]
        chosen = random.choice(len(self.sources), shape, p=weights)
        row, label = np.empty((*shape, 2), int), np.empty(shape)
        violation, target, anchor = np.empty((3, *shape, 2))
        for index, source in enumerate(self.sources):
            own = chosen == index
            row[own], label[own] = source.draw(int(own.sum()), random)
            violation[own], target[own], anchor[own] = source.truths[:, row[own]]
        gap = np.abs(violation[..., 0] - violation[..., 1])
        return Batches(chosen, row, smoothed(label, gap, chosen, self.settings), target, anchor)

    def _check(self) -> None:
        if not self.sources:
            states = "; ".join(self.table["source"] + ": " + self.table["status"])
            raise InputError(
                f"There are no pairs to train on ({states}). Supply a source that has a weight "
                "under `sources`, with readable videos that are in no benchmark."
            )
        _, targets, anchors = np.isfinite(np.hstack([source.truths for source in self.sources])).any(1)
        settings = self.settings
        if settings.rank_weight + settings.magnitude_weight * targets + settings.anchor_weight * anchors == 0:
            raise InputError(
                "rank_weight is 0, and the sources have no targets or anchors for the other losses. "
                "Turn the ranking loss on, or supply a source that has them."
            )
