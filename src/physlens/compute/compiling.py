"""Compiling a model's blocks, which changes the speed and the rounding alone."""

import logging
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn

from physlens.base.settings import Precision

WORTHWHILE = 0.95  # of the uncompiled time
AGREEMENT = {"fp32": 1e-3, "fp16": 1e-2, "bf16": 2e-2}  # relative norms: fused steps round less often
Trial = tuple[float, np.ndarray]  # seconds, and the result
log = logging.getLogger(__name__)


class Compiled:
    """Block by block, so that all share one compilation, and a layer sweep's hooks stay outside it."""

    def __init__(self) -> None:
        self._blocks: list[nn.Module] = []

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def start(self, blocks: Iterable[nn.Module]) -> None:
        self._blocks = list(blocks)
        for block in self._blocks:
            block.forward = torch.compile(block.forward)

    def stop(self) -> None:
        """A compiled block refers to itself, which would keep its weights on the card."""
        while self._blocks:
            del self._blocks.pop().forward

    def run[Made](self, work: Callable[[], Made]) -> Made:
        """`work` starts again, uncompiled, where there is no compiler."""
        if self:
            try:
                return work()
            except torch._dynamo.exc.TorchDynamoException as error:
                log.warning(f"Going on uncompiled, since compiling fails here: {error!s:.200}")
            self.stop()
        return work()

    def quickest(
        self, trial: Callable[[], Trial], blocks: Iterable[nn.Module], precision: Precision
    ) -> tuple[float, bool]:
        """The seconds of `trial`, and whether those are with the blocks compiled: if that agrees and pays."""
        seconds, plain = trial()
        self.start(blocks)
        quicker, result = trial() if self else (seconds, plain)
        agrees = np.linalg.norm(result - plain) <= AGREEMENT[precision] * np.linalg.norm(plain)
        pays = bool(self and agrees and quicker < WORTHWHILE * seconds)
        self.stop()
        return quicker if pays else seconds, pays
