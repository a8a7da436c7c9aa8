"""How fast this device encodes, whether compiling pays, and how many cores must decode for it."""

from collections import deque
from dataclasses import dataclass
from itertools import repeat
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import cv2
import numpy as np

from physlens.backbones.settings import Backbone
from physlens.backbones.weights import retrieve_weights
from physlens.base.settings import Device
from physlens.embeddings.encoding import MAX_WORKERS, ClipEncoder, encode_clips
from physlens.embeddings.extraction import Embedder
from physlens.embeddings.recipe import View
from physlens.lab.footage import write_videos
from physlens.video.clip import Clip, load_clip
from physlens.video.settings import Opening

FPS, FRAMES = 30, 150
PHYSION, GENERATED = (256, 256), (720, 1280)  # the height and width of what each method usually reads
BATCHES = {"cpu": 1, "cuda": 4}  # that are timed
HEADROOM = 1.5  # real videos are harder to decode


@dataclass(frozen=True)
class Rate:
    seconds_per_clip: float  # with that choice of compiling and those cores, once the model is loaded
    compiled: bool  # compiling works here, agrees with the uncompiled result, and is faster
    cores: int  # that must decode to keep the device fed


def measure(backbone: Backbone, view: View, device: Device) -> Rate:
    """On a simulated clip. A CPU is never compiled for, so that its features stay the same to the bit."""
    encoder = Embedder(backbone, retrieve_weights(backbone), view, device).encoder
    clip, decoding = _decoded(view, backbone.size)
    blocks = encoder.blocks if device == "cuda" else ()
    seconds, compiled = encoder.compiled.quickest(
        lambda: _encoded(clip, encoder), blocks, encoder.recipe.precision
    )
    cores = min(max(1, ceil(decoding / seconds)), MAX_WORKERS if device == "cuda" else 1)
    return Rate(max(seconds, decoding / cores), compiled, cores)


def _decoded(view: View, size: int) -> tuple[Clip, float]:
    """A drifting texture, and the seconds of one core that such a video takes."""
    height, width = PHYSION if isinstance(view.sampling, Opening) else GENERATED
    coarse = np.random.default_rng(0).integers(0, 256, (height // 16, width // 16, 3), np.uint8)
    texture = cv2.resize(coarse, (width, height + FRAMES), interpolation=cv2.INTER_CUBIC)
    frames = np.lib.stride_tricks.sliding_window_view(texture, (height, width, 3))[:FRAMES, 0, 0]
    with TemporaryDirectory() as folder:
        write_videos({(path := Path(folder, "simulated.mp4")): frames}, FPS)
        start = process_time()
        clip = load_clip(path, view.sampling, size, decoder=view.decoder)
        return clip, HEADROOM * (process_time() - start)


def _encoded(clip: Clip, encoder: ClipEncoder) -> tuple[float, np.ndarray]:
    """Seconds a clip, and its features. A first batch, which may compile, is not timed."""
    features = encoder([clip] * encoder.batch_size)[0].astype(float)
    count, start = BATCHES[encoder.device] * encoder.batch_size, perf_counter()
    deque(encode_clips(repeat(clip, count), encoder), maxlen=0)
    return (perf_counter() - start) / count, features
