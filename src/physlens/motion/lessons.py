"""What the model is trained on: pairs of a lawful clip and a flawed one, all of them simulated."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from physlens.base.workers import in_parallel
from physlens.lab.looks import STYLES
from physlens.lab.twins import FRAME_RATES, changed_share, make_twins
from physlens.lab.violations import KINDS
from physlens.motion.cues import GRID, RATE, SHAPE, cues
from physlens.motion.drifts import drifting
from physlens.video.pacing import PHASE
from physlens.video.transforms import TRANSFORMS

FRAMES = 2 * RATE
UNSEEN_STYLE = "cartoon"  # kept out, to test on
SEEN_STYLES = [style for style in STYLES if style != UNSEEN_STYLE]
SHAPES = ((96, 96), (96, 128), (80, 140), (80, 140), (128, 96), (128, 72))
EDITS = ("held", "paused", "stopped", "jump", "jump", "shuffled")
EDIT_EVERY = 5
# These are harder to learn, and come twice as often.
SUBTLE = ("antigravity", "energy_gain", "kick", "pass_through", "rebound", "swerve")


class Lesson(NamedTuple):
    cues: np.ndarray  # (2, FRAMES - 2, *GRID, CHANNELS): of the lawful clip, then the flawed
    target: np.ndarray  # (FRAMES - 2, *GRID): how much a peak in each cell counts as finding the flaw
    kind: str


def make_lessons(seed: int, count: int) -> list[Lesson]:
    return in_parallel(make_lesson, [(seed, number) for number in range(count)], "simulation")


def make_lesson(seed: int, number: int) -> Lesson:
    # Three numbers, so that no scene is one of `simulate twins`, whose seeds have two.
    key = [seed, number, 2]
    random = np.random.default_rng([*key, 1])
    clips, times, target, kind = (_edited if number % EDIT_EVERY == 0 else _twinned)(key, random)
    return Lesson(np.stack([cues(_worn(clip, random), times) for clip in clips]), target[1:-1], kind)


def _twinned(key: Sequence[int], random: Generator) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, str]:
    fps, shape = int(random.choice(FRAME_RATES)), SHAPES[random.integers(len(SHAPES))]
    numbers = ((np.arange(FRAMES) + PHASE) * fps / RATE).astype(int)
    kinds = [str(random.choice([*KINDS, *SUBTLE]))]
    twins = make_twins(key, shape, kinds=kinds, styles=SEEN_STYLES, fps=fps, filmed=numbers)
    # A converted rate hides when each picture was taken.
    times = numbers / fps if random.random() < 0.6 else np.arange(FRAMES) / RATE
    late = np.arange(FRAMES) - np.searchsorted(numbers, twins.onset)
    when = np.interp(late, [-2, -1, 0, 1, 2, 3], [0, 1, 1, 0.3, 0.03, 0])
    down, across = ((np.arange(cells) + 0.5) / cells for cells in GRID)
    away = np.hypot(across - twins.place[0], down[:, None] - twins.place[1])
    target = when[:, None, None] * np.exp(-((away / 0.15) ** 2))
    return [_squashed(clip) for clip in twins[:2]], times, target.astype("f4"), twins.kind


def _edited(key: Sequence[int], random: Generator) -> tuple[list[np.ndarray], np.ndarray, np.ndarray, str]:
    kind, order = str(random.choice(EDITS)), np.arange(FRAMES)
    start, length = random.integers(2, FRAMES - 5), random.integers(2, 8)
    for attempt in range(100):
        if random.random() < 0.6:
            footage = drifting(random, FRAMES + RATE)
        else:  # at 24 fps, each frame as a step is slow motion
            fps = int(random.choice([RATE, 12, 24]))
            seconds = (FRAMES + RATE) / fps
            footage = make_twins(
                [*key, 2, attempt], SHAPE, styles=SEEN_STYLES, fps=fps, seconds=seconds
            ).lawful
        if changed_share(footage[start], footage[start + 3]) > 0.002:
            break
    after = (order - start).clip(0)
    edited = {
        "held": np.where(after > length, order, order - after),
        "paused": order - after.clip(max=length),
        "stopped": order - after,
        "jump": order + (after > 0) * length,
        "shuffled": np.where((after > 0) | (length > 3), random.permutation(order), order),
    }[kind]
    broken = np.r_[False, np.diff(edited, 2) != 0, False]
    target = np.broadcast_to(broken[:, None, None], (FRAMES, *GRID)).astype("f4")
    return [footage[order], footage[edited]], order / RATE, target, kind


def _worn(clip: np.ndarray, random: Generator) -> np.ndarray:
    """With faults of the picture that break no law, to any degree."""
    if random.random() < 0.2:
        exposure = 1 + random.normal(0, random.uniform(0, 0.015), (len(clip), 1, 1, 1)).cumsum(0)
        clip = (clip * exposure.astype("f4")).round().clip(0, 255).astype(np.uint8)
    for name, chance in {"blurred": 0.15, "noisy": 0.15, "recompressed": 0.25}.items():
        if random.random() < chance:
            worn = TRANSFORMS[name].frames(clip.transpose(0, 3, 1, 2), random).transpose(0, 2, 3, 1)
            degree = min(random.uniform(0.1, 1.3), 1)
            clip = (clip + degree * (worn.astype("f4") - clip)).round().astype(np.uint8)
    return np.ascontiguousarray(clip)


def _squashed(clip: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(frame, SHAPE[::-1], interpolation=cv2.INTER_AREA) for frame in clip])
