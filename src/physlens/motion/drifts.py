"""Clips of textures that drift, bend and boil: smooth motion of the sorts that the lab's solids lack."""

import cv2
import numpy as np
from numpy.random import Generator

from physlens.motion.cues import RATE, SHAPE

_PIXELS = np.stack(np.meshgrid(np.arange(SHAPE[1]), np.arange(SHAPE[0])), -1).astype("f4")


def drifting(random: Generator, frames: int) -> np.ndarray:
    """(frames, *SHAPE, 3) in uint8: a backdrop, and up to three soft shapes before it."""
    pictures = np.zeros((frames, *SHAPE, 3), "f4")
    speed = _between(random, 0.1, 6)  # pixels a step
    # A step lasts a whole number of frames, so at most rates its length varies.
    ratio = random.choice([RATE, RATE, 12, 12.5, 15, 25, 30]) / RATE
    gaps = np.diff(np.floor((np.arange(frames + 1) + random.random()) * ratio)) / ratio
    for layer in range(random.integers(1, 5)):
        paint = random.uniform(50, 200, 3) + _between(random, 8, 60) * _cloud(random, 3, random.uniform(0, 1))
        outline = _cloud(random, 1, 1.8)
        cover = ((outline - np.quantile(outline, random.uniform(0.7, 0.98))) * 20).clip(0, 1)
        sheet = np.dstack([paint, cover if layer else np.ones(SHAPE)]).astype("f4")
        moves = layer > 0 or random.random() < 0.6
        path = moves * speed * random.random() * _course(random, gaps, 2)
        bends = moves * speed * random.random() ** 2 * _course(random, gaps, 2)
        fields = [_cloud(random, 2, random.uniform(0.8, 2)) for _ in range(2)]
        boil = _between(random, 0.05, 1.5) * (moves and random.random() < 0.4)
        for picture, shift, (first, second) in zip(pictures, path, bends, strict=True):
            places = _PIXELS + shift + first * fields[0] + second * fields[1]
            places += boil * _octave(random, 2, 12)
            seen = cv2.remap(sheet, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            picture += seen[..., 3:] * (seen[..., :3] - picture)
    return pictures.round().clip(0, 255).astype(np.uint8)


def _course(random: Generator, gaps: np.ndarray, axes: int) -> np.ndarray:
    """(steps, axes): where a speed of about 1 a step, which swings smoothly, leads."""
    hertz, phases = random.uniform(0, random.uniform(0.2, 1.5), (3, 1, axes)), random.random((3, 1, axes))
    speeds = np.sin(2 * np.pi * (hertz * gaps.cumsum()[:, None] / RATE + phases)).sum(0) / 2
    path = ((speeds + random.normal(0, 0.5, axes)) * gaps[:, None]).cumsum(0)
    return (path - path.mean(0)).astype("f4")


def _cloud(random: Generator, channels: int, smoothness: float) -> np.ndarray:
    cloud = sum(_octave(random, channels, cells) / cells**smoothness for cells in (3, 6, 12, 24, 48))
    return np.asarray(cloud / np.std(cloud))


def _octave(random: Generator, channels: int, cells: int) -> np.ndarray:
    coarse = random.standard_normal((cells, cells, channels), "f4")
    return cv2.resize(coarse, SHAPE[::-1], interpolation=cv2.INTER_CUBIC).reshape(*SHAPE, channels)


def _between(random: Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()
