"""Stored clips to batches on the device, in bounded memory."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from physlens.base.settings import Device
from physlens.compute.passes import Passes
from physlens.compute.transfers import staged, upload

HOST_CACHE_BYTES = 2**30
CUDA_MARGIN_BYTES = 2 * 2**30


class Batches:
    """Reads a batch ahead, and keeps as many clips on the device as it is given room for."""

    def __init__(self, tokens: Mapping[str, np.ndarray], device: Device) -> None:
        self.tokens, self.device = tokens, device
        self._kept: dict[str, Tensor] = {}
        self._room: int | None = None

    def __call__(self, batches: Sequence[Sequence[str]]) -> Iterator[Tensor]:
        with ThreadPoolExecutor(1) as reader:
            coming = [reader.submit(self._read, videos) for videos in batches[:1]]
            for number, videos in enumerate(batches):
                stack = partial(self._stacked, videos, coming.pop().result())
                coming = [
                    reader.submit(self._read, following) for following in batches[number + 1 : number + 2]
                ]
                yield Passes(1, "batch").fitting(1, stack, self.release)

    def take_spare_memory(self) -> None:
        """Call after a step. torch still holds what the step needed, so what is free then is spare."""
        if self._room is None:
            on_gpu = self.device == "cuda"
            self._room = torch.cuda.mem_get_info()[0] - CUDA_MARGIN_BYTES if on_gpu else HOST_CACHE_BYTES

    def release(self) -> bool:
        """Gives it all back for good, and says whether there was any."""
        if not self._kept:
            return False
        self._kept, self._room = {}, 0
        return True

    def _read(self, videos: Sequence[str]) -> dict[str, Tensor]:
        return {video: staged(self.tokens[video], self.device) for video in videos if video not in self._kept}

    def _stacked(self, videos: Sequence[str], fresh: dict[str, Tensor], _: int) -> Tensor:
        fresh |= self._read([video for video in videos if video not in fresh])  # those released meanwhile
        return torch.stack([self._on_device(video, fresh) for video in videos])

    def _on_device(self, video: str, fresh: Mapping[str, Tensor]) -> Tensor:
        if video in self._kept:
            return self._kept[video]
        clip = upload(fresh[video], self.device)
        if self._room and clip.nbytes <= self._room:
            self._kept[video] = clip
            self._room -= clip.nbytes
        return clip
