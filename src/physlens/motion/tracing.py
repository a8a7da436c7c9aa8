"""A video of any length to its score and the score of each step, a few seconds at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np
import pandas as pd
import torch
from scipy.special import logsumexp

from physlens.motion.cues import GRID, cues
from physlens.motion.model import CONTEXT, MotionModel

CHUNK = 48  # steps
HALFWAY = 4  # the log-odds that score about 0.5
# A video is still if no cell ever changes by more than the first, in grey levels, and moves from the second.
STILL, MOVING = 3, 6


def trace(
    model: MotionModel, pictures: Iterable[np.ndarray], times: np.ndarray
) -> tuple[float, pd.DataFrame]:
    """The raw score, and `raw, x, y` for all steps but the first and last, which lack a neighbour."""
    changes: list[int] = []
    maps = _maps(model, _cues(_watched(pictures, changes), times))
    steps = pd.DataFrame(map(_peak, maps), columns=["odds", "x", "y"])
    odds = steps.pop("odds").to_numpy(float)
    # No law is broken where nothing happens, but a generator that gives a still picture must not win by it.
    stillness = np.interp(max(changes), [STILL, MOVING], [1, 0])
    if stillness:
        steps[["x", "y"]] = np.nan
    steps.insert(0, "raw", np.maximum(_bounded(odds), stillness))
    return float(np.maximum(_bounded(logsumexp(odds)), stillness)), steps


def _bounded(odds: np.ndarray) -> np.ndarray:
    """A probability would round to 1, and so tie all the bad videos."""
    evidence = np.logaddexp(0, odds)
    return evidence / (evidence + HALFWAY)


def _peak(odds: np.ndarray) -> tuple[float, float, float]:
    y, x = (np.add(np.unravel_index(odds.argmax(), odds.shape), 0.5) / odds.shape).tolist()
    return logsumexp(odds), x, y


def _watched(pictures: Iterable[np.ndarray], changes: list[int]) -> Iterator[np.ndarray]:
    """Passes the pictures on, and notes how far each is from the first."""
    for picture in pictures:
        cells = cv2.resize(picture, GRID[::-1], interpolation=cv2.INTER_AREA)
        if not changes:
            first = cells
        changes.append(int(cv2.absdiff(cells, first).max()))
        yield picture


def _cues(pictures: Iterator[np.ndarray], times: np.ndarray) -> Iterator[np.ndarray]:
    held, start = list(islice(pictures, 2)), 0
    while fresh := list(islice(pictures, CHUNK)):
        held = held[-2:] + fresh
        yield from cues(np.stack(held), times[start : start + len(held)])
        start += len(fresh)


def _maps(model: MotionModel, steps: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """As if the model took the whole video at once."""
    before: list[np.ndarray] = []
    ahead: list[np.ndarray] = []
    while ahead := ahead + list(islice(steps, CHUNK + CONTEXT - len(ahead))):
        with torch.no_grad():
            odds = model(torch.from_numpy(np.stack(before + ahead)).float()[None])[0].numpy()
        yield from odds[len(before) :][:CHUNK]
        before, ahead = ahead[CHUNK - CONTEXT : CHUNK], ahead[CHUNK:]
