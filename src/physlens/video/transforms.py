"""Changes to a clip's frames before a model sees them, and what a physics scorer should make of each.

They act after sampling and resizing, so a copy never shows a moment that its original does not.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from physlens.video.settings import GREY

Change = Callable[[np.ndarray, Generator], np.ndarray]
type Seed = int | Sequence[int] | Generator

ORIGINAL = "original"
BLUR = 0.01  # the Gaussian's SD, as a share of the longer side
NOISE = 8  # its SD, in levels of 255
QUANTISER = 35  # of H.264, where 23 is usual


class Transform(NamedTuple):
    does: str
    should: Literal["worse", "same"]  # how a physics scorer should rate the copy of a lawful, moving clip
    reorder: Change | None = None  # of the picture at each instant. There are as many instants afterwards
    repaint: Change | None = None  # of the pictures: n x 3 x height x width, uint8

    def __call__[Clip: Any](self, clip: Clip, seed: Seed = 0) -> Clip:  # clip.py's would import torch
        """The copy. It keeps only the pictures that it shows, and the facts of its original."""
        pictures, order, rng = clip.pictures, clip.order, np.random.default_rng(seed)
        if self.reorder:
            shown, order = np.unique(self.reorder(order, rng), return_inverse=True)
            pictures = pictures[shown]
        if self.repaint:
            pictures = pictures.copy()
            content = _within_bars(pictures)
            content[:] = self.repaint(content, rng)
        return clip._replace(pictures=pictures, order=order)

    def frames(self, frames: np.ndarray, seed: Seed = 0) -> np.ndarray:
        """The same for bare frames: n x 3 x height x width, uint8."""
        rng = np.random.default_rng(seed)
        frames = frames[self.reorder(np.arange(len(frames)), rng)] if self.reorder else frames
        return self.repaint(frames, rng) if self.repaint else frames


def with_copies[Clip: Any](clip: Clip) -> Iterator[tuple[str, Clip]]:
    """The clip, and then its copy under each of `TRANSFORMS`."""
    seed = seed_from(clip)
    yield ORIGINAL, clip
    yield from ((name, transform(clip, seed)) for name, transform in TRANSFORMS.items())


def seed_from(clip: Any) -> int:
    """A video has the same copies whatever its name, and whichever others are there."""
    return zlib.crc32(np.ascontiguousarray(clip.pictures).data)


def _within_bars(pictures: np.ndarray) -> np.ndarray:
    """A view without the letterbox, which is no part of the video."""
    drawn = (pictures != GREY).any((0, 1))
    rows, columns = drawn.any(1), drawn.any(0)
    top, left = rows.argmax(), columns.argmax()
    return pictures[:, :, top : len(rows) - rows[::-1].argmax(), left : len(columns) - columns[::-1].argmax()]


def _playing(order: np.ndarray) -> int:
    """The number of instants before a short video's last frame is repeated to fill the clip."""
    return int(np.argmax(order == order[-1])) + 1


def _frozen(order: np.ndarray, _: Generator) -> np.ndarray:
    return np.full_like(order, order[_playing(order) // 2])


def _held(order: np.ndarray, rng: Generator) -> np.ndarray:
    count, order = _playing(order), order.copy()
    start = int(count * rng.uniform(0.15, 0.5))
    order[start : start + max(2, round(count / 4) + 1)] = order[start]
    return order


def _retimed(order: np.ndarray, rng: Generator) -> np.ndarray:
    last, share = _playing(order) - 1, rng.choice([0.25, 0.75])
    instants = np.interp(np.arange(len(order)), [0, last / 2, last], [0, last * share, last])
    return order[instants.round().astype(int)]


def _blurred(pictures: np.ndarray, _: Generator) -> np.ndarray:
    sigma = BLUR * max(pictures.shape[2:])
    return gaussian_filter(pictures, sigma, output=np.float32, axes=(2, 3)).round().astype(np.uint8)


def _noisy(pictures: np.ndarray, rng: Generator) -> np.ndarray:
    noise = NOISE * rng.standard_normal(pictures.shape, np.float32)
    return (pictures + noise).round().clip(0, 255).astype(np.uint8)


def _recompressed(pictures: np.ndarray, _: Generator) -> np.ndarray:
    height, width = pictures.shape[2:]
    even = np.pad(pictures.transpose(0, 2, 3, 1), [(0, 0), (0, height % 2), (0, width % 2), (0, 0)], "edge")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    (encoder.height, encoder.width), encoder.pix_fmt = even.shape[1:3], "yuv420p"
    encoder.options = {"qp": str(QUANTISER), "preset": "veryfast"}
    encoder.thread_count = decoder.thread_count = 1  # the bytes depend on it
    frames = (av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24") for pixels in even)
    packets = [packet for frame in (*frames, None) for packet in encoder.encode(frame)]
    decoded = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
    converter = VideoReformatter()  # PyAV's shared one may not have survived a fork
    pixels = np.stack([converter.reformat(each, format="rgb24", threads=1).to_ndarray() for each in decoded])
    return pixels[:, :height, :width].transpose(0, 3, 1, 2)


TRANSFORMS = {
    "frozen": Transform("The middle frame throughout", "worse", _frozen),
    "reversed": Transform("Played backwards", "worse", lambda order, _: order[::-1]),
    "shuffled": Transform("The frames in a random order", "worse", lambda order, rng: rng.permutation(order)),
    "held": Transform("Stands still for a quarter of its length, then jumps ahead", "worse", _held),
    "retimed": Transform("One half at half speed, and the other at 1.5 times", "worse", _retimed),
    "blurred": Transform("Blurred by 1% of the longer side", "same", repaint=_blurred),
    "noisy": Transform("Gaussian noise of 8 levels in 255", "same", repaint=_noisy),
    "recompressed": Transform("Through H.264 at quantiser 35", "same", repaint=_recompressed),
    "mirrored": Transform("Left and right swapped", "same", repaint=lambda pictures, _: pictures[..., ::-1]),
}
# For the shortcut controls. An audit has `frozen` in their place.
STILLS = {
    "first-frame": Transform(
        "The first frame throughout", "worse", lambda order, _: order[:1].repeat(len(order))
    ),
    "last-frame": Transform(
        "The last frame throughout", "worse", lambda order, _: order[-1:].repeat(len(order))
    ),
}
