"""Files and decoded clips to the features that a recipe names."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import accumulate, islice
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, layer_norm

from physlens.backbones.encoder import Encoder
from physlens.backbones.untrained import untrain
from physlens.base.errors import InputError
from physlens.base.settings import Device
from physlens.compute import devices
from physlens.compute.compiling import Compiled
from physlens.compute.onednn import pack_matrices
from physlens.compute.passes import Passes, holding
from physlens.compute.transfers import download, staged, upload
from physlens.embeddings.audited import encode_copies
from physlens.embeddings.indexing import rate_of, unchanged
from physlens.embeddings.recipe import Answers, Copies, Recipe, Surprise, Tokens
from physlens.embeddings.store import Row
from physlens.embeddings.transformed import seed_of, transform_of
from physlens.video.clip import Clip, load_clip, prepare_worker
from physlens.video.limits import BadVideo
from physlens.video.sampling import opening_instants
from physlens.video.settings import WINDOW_SECONDS, Opening
from physlens.video.workers import load_in_workers

# Pixels in one pass. Small passes stay in a CPU's cache.
PASS_PIXELS = {"cpu": 8 * 224**2, "cuda": 256 * 224**2}
MAX_WORKERS = 16
UNKNOWN_BLOCKS = ("custom", "vlm")  # these families run as they come
Started = Callable[[], list[list[np.ndarray]]]  # waits for the features: by layer, and then by clip


class ClipEncoder:
    def __init__(self, encoder: Encoder, recipe: Recipe, device: Device, *, compiled: bool = False) -> None:
        self.encoder, self.recipe, self.device = encoder, recipe, device
        if recipe.view.untrained:
            untrain(encoder)
        if recipe.family != "custom":
            _cast_matrices(encoder, devices.DTYPES[recipe.precision])
        with holding(f"the {recipe.family} encoder's weights in {recipe.precision}"):
            encoder.to(device)
        mean, std = (encoder.mean, encoder.std) if recipe.normalize else ((0,), (1,))
        self.mean, self.std = (torch.tensor(values, device=device).view(-1, 1, 1) for values in (mean, std))
        frames = PASS_PIXELS[device] // recipe.size**2
        # A CPU takes one clip at a time, so that its features never depend on its neighbours in a batch.
        self.batch_size = max(1, frames // recipe.view.sampling.frames) if device == "cuda" else 1
        if isinstance(output := recipe.view.output, Answers):
            self.passes = Passes(len(output.questions), "question")
        else:
            self.passes = Passes(frames, "frame") if encoder.per_frame else Passes(self.batch_size, "clip")
        self.compiled = Compiled()
        if compiled:
            self.compiled.start(self.blocks)
        elif (device, recipe.precision) == ("cpu", "fp32") and recipe.family not in UNKNOWN_BLOCKS:
            pack_matrices(encoder)

    def __call__(self, clips: Sequence[Clip]) -> list[np.ndarray]:
        return self.start(clips)()[0]

    @property
    def blocks(self) -> Sequence[nn.Module]:
        """Those that can be compiled."""
        return () if self.recipe.family in UNKNOWN_BLOCKS else self.encoder.swept_layers()

    @torch.inference_mode()
    def start(self, clips: Sequence[Clip], layers: Sequence[int] = ()) -> Started:
        """The clips' features, and from the same pass their tokens at each of these other layers."""
        with devices.computing_at(self.recipe.precision, self.device):
            match self.recipe.view.output:
                case Answers(questions=questions):
                    rows = [self._answers(clip, questions) for clip in clips]
                case Copies():
                    rows = [
                        encode_copies(
                            clip,
                            lambda one: self._encode([one], ())()[0][0],
                            per_frame=self.encoder.per_frame,
                        )
                        for clip in clips
                    ]
                case _:
                    return self._encode(clips, layers)
        return lambda: [rows]

    def _answers(self, clip: Clip, questions: Sequence[str]) -> np.ndarray:
        sampling, window = self.recipe.view.sampling, clip.facts.get("window", WINDOW_SECONDS)
        assert isinstance(sampling, Opening)
        shown = clip.pictures[clip.order], opening_instants(sampling, window), window
        passes = self.passes.over(questions, lambda some: self._to_host([self.encoder.answers(*shown, some)]))  # type: ignore[operator]
        return np.concatenate([arrived()[0] for arrived in passes])

    def _encode(self, clips: Sequence[Clip], layers: Sequence[int]) -> Started:
        if apart := self.encoder.per_frame:
            inputs = [picture[None] for clip in clips for picture in clip.pictures]
        else:
            inputs = [clip.pictures[clip.order] for clip in clips]
        passes = self.passes.over(inputs, lambda some: self._to_host(self._pass(np.stack(some), layers)))

        def by_clip(parts: Sequence[np.ndarray]) -> list[np.ndarray]:
            """As copies, which leave the pinned memory free for the next pass."""
            rows = [row for part in parts for row in part]
            if not apart:
                return [row.copy() for row in rows]
            starts = accumulate((len(clip.pictures) for clip in clips), initial=0)
            return [
                np.stack([rows[start + number][0] for number in clip.order])
                for start, clip in zip(starts, clips, strict=False)
            ]

        return lambda: [by_clip(parts) for parts in zip(*(arrived() for arrived in passes), strict=True)]

    def _pass(self, pictures: np.ndarray, layers: Sequence[int]) -> list[Tensor]:
        return self.compiled.run(partial(self._features, self._normalised(pictures), layers))

    def _normalised(self, pictures: np.ndarray) -> Tensor:
        return (upload(staged(pictures, self.device), self.device).float() / 255 - self.mean) / self.std

    def _to_host(self, features: list[Tensor]) -> Callable[[], list[np.ndarray]]:
        finite = torch.stack([each.isfinite().all() for each in features])
        arrived = download([finite, *features], self.device)

        def checked() -> list[np.ndarray]:
            finite, *arrays = arrived()
            if not finite.all():
                raise InputError(
                    f"The {self.recipe.family} encoder's features overflow or are not numbers in "
                    f"{self.recipe.precision}. Check its weights, or set a higher `precision`."
                )
            return arrays

        return checked

    def _features(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        match self.recipe.view.output:
            case Tokens(grid=grid, layer=layer):
                outputs = self._tokens(pixels, [layer, *layers])
                return [(_pooled(tokens, grid) if grid else tokens).half() for tokens in outputs]
            case Surprise(window=window, stride=stride, context=context):
                windows = (pixels[:, i : i + window] for i in range(0, pixels.shape[1] - window + 1, stride))
                return [torch.stack([self.encoder.surprise(frames, context) for frames in windows], 1)]  # type: ignore[operator]
        return [self._checked(self.encoder.summaries(pixels), pixels, "batch, steps, width").float()]

    def _tokens(self, pixels: Tensor, layers: Sequence[int | None]) -> Iterator[Tensor]:
        """None is the final layer. The others are normalised, since their scale grows with depth."""
        outputs: dict[int, Tensor] = {}

        def keep(layer: int, _module: nn.Module, _inputs: object, output: Tensor | tuple[Tensor]) -> None:
            outputs[layer] = (output[0] if isinstance(output, tuple) else output).to(torch.float32, copy=True)

        with ExitStack() as hooks:
            for layer in filter(None, layers):
                if layer > len(modules := self.encoder.swept_layers()):
                    raise InputError(
                        f"divergence.layers names layer {layer}, but this backbone has {len(modules)}."
                    )
                hooks.enter_context(modules[layer - 1].register_forward_hook(partial(keep, layer)))
            final = self._checked(self.encoder.tokens(pixels), pixels, "batch, steps, patches, width")
        for number in layers:
            tokens = self.encoder.layer_tokens(outputs[number], final) if number else final
            yield layer_norm(tokens, tokens.shape[-1:]) if number else tokens

    def _checked(self, features: Tensor, pixels: Tensor, axes: str) -> Tensor:
        if features.ndim != len(axes.split()) or len(features) != len(pixels):
            raise InputError(
                f"{type(self.encoder).__name__} turns clips of shape {tuple(pixels.shape)} into features of "
                f"shape {tuple(features.shape)}. Their axes must be ({axes})."
            )
        return features


def encode_files(
    requests: Iterable[dict[str, Any]], encoder: ClipEncoder, layers: Sequence[int] = ()
) -> Iterator[list[Row] | str]:
    """For each path, digest and window in order: its row and those of `layers`, or why it has none."""
    recipe = encoder.recipe
    swept = layers or getattr(recipe.view.output, "layer", None)
    depth = {"layers": len(encoder.encoder.swept_layers())} if swept else {}
    workers = min(torch.get_num_threads(), MAX_WORKERS) if encoder.device == "cuda" else 1
    ahead = 2 * max(encoder.batch_size, workers)
    loaded = load_in_workers(partial(_load, recipe), requests, workers, ahead, prepare=prepare_worker)
    for clip, features in encode_clips(loaded, encoder, layers):
        yield [Row(each, clip.facts | depth) for each in features] if isinstance(clip, Clip) else str(clip)


def encode_clips(
    loaded: Iterator[Clip | BadVideo], encoder: ClipEncoder, layers: Sequence[int] = ()
) -> Iterator[tuple[Clip | BadVideo, Sequence[np.ndarray]]]:
    """Each with its features. A GPU is given its next batch before the host waits for the last."""
    queued: deque[tuple[list[Clip | BadVideo], Started]] = deque()
    while (batch := list(islice(loaded, encoder.batch_size))) or queued:
        if batch:
            clips = [clip for clip in batch if isinstance(clip, Clip)]
            queued.append((batch, encoder.start(clips, layers) if clips else list))
            if encoder.device == "cuda" and len(queued) == 1:
                continue
        batch, finish = queued.popleft()
        features = zip(*finish(), strict=True)
        yield from ((clip, next(features) if isinstance(clip, Clip) else ()) for clip in batch)


def _load(recipe: Recipe, path: Path, digest: str, window: float | None) -> Clip:
    view = recipe.view
    with unchanged(path, digest):
        clip = load_clip(path, view.sampling, recipe.size, window, view.decoder, rate_of(digest))
    if isinstance(view.output, Answers) and window:
        clip.facts["window"] = window
    return transform(clip, seed_of(digest)) if (transform := transform_of(view)) else clip


def _cast_matrices(encoder: Encoder, dtype: torch.dtype) -> None:
    """Autocast would round these weights at every call. Rounding once gives the same, in half the memory."""
    for module in encoder.modules():
        if isinstance(module, nn.Linear):
            module.to(dtype)


def _pooled(tokens: Tensor, grid: int) -> Tensor:
    side = isqrt(tokens.shape[2])
    if side**2 != tokens.shape[2] or side < grid:
        raise InputError(
            f"The encoder's {tokens.shape[2]} patches cannot be pooled to a grid of {grid} x {grid}."
        )
    maps = tokens.float().flatten(0, 1).transpose(1, 2).unflatten(2, (side, side))
    return adaptive_avg_pool2d(maps, grid).flatten(2).transpose(1, 2).unflatten(0, tokens.shape[:2])
