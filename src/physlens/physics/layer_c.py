"""Layer C, the outcome: what happens from the cutoff on. Delays count from the first unseen frame."""

from functools import cached_property
from math import nan

import numpy as np

from physlens.physics.feature import Feature
from physlens.physics.geometry import norm
from physlens.physics.motion import Motion, first
from physlens.physics.scene import Scene
from physlens.physics.trial import STEP_SECONDS, Trial

LOOKAHEAD_FRAMES = 30
TOPPLED_DEGREES = 45
# Recording stops once all is at rest, which depends on the outcome, but never this soon after the cutoff.
ALWAYS_RECORDED = 100


class Outcome(Motion):
    def __init__(self, trial: Trial, scene: Scene, cutoff: int) -> None:
        super().__init__(trial, scene)
        self.cutoff, self.last_seen, self.unseen = cutoff, cutoff - 1, slice(cutoff, None)
        self.soon = np.minimum(cutoff + np.arange(ALWAYS_RECORDED), trial.frames - 1)

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.array([self.gap(frame) for frame in range(self.cutoff, self.trial.frames)])

    def onset_delay(self) -> float:
        moved = np.logical_or.accumulate(self.moving[:, self.target])
        return (~moved[self.soon]).sum()

    def arrivals(self) -> np.ndarray:
        """The unseen frames in which the target starts to touch the zone."""
        return self.cutoff + np.flatnonzero(self.on_zone[self.unseen] & ~self.on_zone[self.last_seen : -1])

    def extrapolation_error(self) -> float:
        if self.last_seen + LOOKAHEAD_FRAMES >= self.trial.frames:
            return nan
        expected = self.path[self.last_seen] + self.velocity[self.last_seen] * LOOKAHEAD_FRAMES * STEP_SECONDS
        return float(norm(self.path[self.last_seen + LOOKAHEAD_FRAMES] - expected))

    def settling_delay(self) -> float:
        moving = self.moving[self.unseen, self.target]
        return nan if moving[-1] else int(np.flatnonzero(moving).max(initial=-1)) + 1

    def toppled(self) -> float:
        before, after = self.tilts[[self.last_seen, -1]][:, self.is_body]
        return (
            nan if np.isnan(after).any() else ((before <= TOPPLED_DEGREES) & (after > TOPPLED_DEGREES)).sum()
        )


FEATURES: tuple[Feature[Outcome], ...] = (
    Feature("c_onset_delay", Outcome.onset_delay, core=True),
    Feature("c_contact_delay", lambda m: first(m.on_zone[m.unseen]), core=True),
    Feature("c_contact_share", lambda m: m.on_zone[m.soon].mean(), core=True),
    Feature("c_contact_episodes", lambda m: len(m.arrivals())),
    Feature("c_contact_speed", lambda m: next(iter(m.speed[m.arrivals() - 1]), nan)),
    Feature("c_least_gap", lambda m: m.gaps.min(), core=True),
    Feature("c_closest_approach_delay", lambda m: first(m.gaps <= m.gaps.min() + 0.01)),
    Feature("c_final_gap", lambda m: m.gaps[-1]),
    Feature("c_chain_length", lambda m: m.chain[1][m.target], core=True),
    Feature("c_chain_delay", lambda m: np.maximum(m.chain[0][m.target] - m.cutoff, 0)),
    Feature("c_bodies_reached", lambda m: ((m.chain[0] >= m.cutoff) & (m.chain[1] > 0)).sum()),
    Feature("c_collision_count", lambda m: m.collisions[m.unseen].sum(), core=True),
    Feature("c_target_collision_count", lambda m: m.target_collisions[m.unseen].sum()),
    Feature("c_peak_impact_speed", lambda m: m.impacts[m.unseen].max()),
    Feature("c_target_displacement", lambda m: norm(m.path[-1] - m.path[m.last_seen]), core=True),
    Feature("c_target_drop", lambda m: m.path[m.last_seen, 1] - m.path[-1, 1]),
    Feature("c_target_peak_speed", lambda m: m.speed[m.unseen].max()),
    Feature("c_target_peak_tilt", lambda m: m.tilts[m.unseen, m.target].max()),
    Feature("c_extrapolation_error", Outcome.extrapolation_error),
    Feature("c_settling_delay", Outcome.settling_delay),
    Feature("c_peak_kinetic_energy", lambda m: m.kinetic_energy[m.unseen].max()),
    Feature(
        "c_potential_energy_released", lambda m: m.potential_energy[m.last_seen] - m.potential_energy[-1]
    ),
    Feature("c_toppled_bodies", Outcome.toppled),
)
