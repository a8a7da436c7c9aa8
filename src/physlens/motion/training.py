"""Fitting the model to lessons."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import max_pool2d, softplus

from physlens.base.progress import progress
from physlens.compute import devices
from physlens.motion.cues import BACKWARD, CHANNELS, FORWARD, PIXELS, VECTORS
from physlens.motion.lessons import EDITS, Lesson
from physlens.motion.model import MotionModel

PAIRS_A_STEP = 16
CROPS = (9, 16, 16), (14, 24, 32)  # steps, and cells down and across: quick ones first, then all
LEARNING_RATE, WEIGHT_DECAY = 5e-3, 0.1
EDIT_MARGIN = 4  # a broken flow of time must outweigh whatever else is odd in a clip


def fit(lessons: Sequence[Lesson], steps: int, seed: int) -> MotionModel:
    random = np.random.default_rng(seed)
    with devices.keeping_random_states(seed):
        model = MotionModel()
    kernels = [weight for weight in model.parameters() if weight.ndim > 1 and len(weight) > 1]
    others = [weight for weight in model.parameters() if weight.ndim == 1 or len(weight) == 1]
    # Muon needs far fewer steps than Adam, but takes only matrices: these share the kernels' memory.
    matrices = [_as_matrix(kernel.detach()) for kernel in kernels]
    optimisers = (
        torch.optim.Muon(matrices, LEARNING_RATE, WEIGHT_DECAY, 0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, LEARNING_RATE, weight_decay=0, fused=True),
    )
    for step in progress(range(steps), "Training"):
        batch = [lessons[number] for number in random.integers(len(lessons), size=PAIRS_A_STEP).tolist()]
        crop = CROPS[step >= 0.93 * steps]
        cues, targets = map(torch.stack, zip(*(_varied(each, crop, random) for each in batch), strict=True))
        with devices.computing_at("bf16", "cpu"):
            odds = model(cues.flatten(0, 1)).unflatten(0, (-1, 2))
        margins = torch.tensor([EDIT_MARGIN * (lesson.kind in EDITS) for lesson in batch])
        model.zero_grad()
        _loss(odds, max_pool2d(targets, 2), margins).backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            matrix.grad = _as_matrix(cast(Tensor, kernel.grad))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 50, 1 - step / steps)
            optimiser.step()
    return model.eval()


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)


def _loss(odds: Tensor, targets: Tensor, margins: Tensor) -> Tensor:
    """The lawful clip is low everywhere. The flawed one is higher, and its peak is on the flaw."""
    lawful, flawed = odds.logsumexp((2, 3, 4)).T
    found = (odds[:, 1] + targets.clamp(1e-9).log()).logsumexp((1, 2, 3))
    apart = softplus(lawful) + softplus(margins - found) + softplus(lawful - found)
    return (apart + 0.3 * (flawed - found)).mean()


def _varied(lesson: Lesson, sizes: tuple[int, ...], random: Generator) -> tuple[Tensor, Tensor]:
    """A crop that holds the flaw, perhaps at another scale and speed or mirrored, and its target."""
    shape = lesson.target.shape
    peak = np.unravel_index((lesson.target + 0.01 * random.random(shape)).argmax(), shape)
    zoom = np.exp(random.uniform(-0.3, 0.25) + random.uniform(-0.12, 0.12, 2)) ** (random.random() < 0.5)
    axes = []
    for size, whole, at, stride in zip(sizes, shape, peak, [1, *zoom], strict=True):
        span = min(size * stride, whole)
        start = np.clip(np.clip(random.uniform(0, whole - span), at + 3 - span, at - 2), 0, whole - span)
        axes.append((start + (np.arange(size) + 0.5) * span / size).astype(int))
    channels, factors = np.arange(CHANNELS), random.uniform(0.8, 1.2, CHANNELS).astype("f4")
    factors[VECTORS], factors[PIXELS] = random.uniform(0.75, 1.3), random.uniform(0.7, 1.3)
    factors[BACKWARD] = factors[FORWARD]
    if random.random() < 0.5:
        axes[2] = axes[2][::-1]
        factors[VECTORS][::2] *= -1
        channels[PIXELS] = channels[PIXELS].reshape(-1, 2)[:, ::-1].ravel()
    cells = np.ravel_multi_index(np.ix_(*axes), shape)
    cues = torch.from_numpy(lesson.cues.reshape(2, -1, CHANNELS).take(cells, 1)).bfloat16()
    mix = torch.from_numpy(np.diag(factors)[channels]).bfloat16()
    return cues @ mix, torch.from_numpy(lesson.target.take(cells))
