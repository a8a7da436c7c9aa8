"""Physion-sized clips from file to store, against decord and the library's model in a plain loop."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import interpolate

from benchmarks import inputs
from benchmarks.measure import (
    Bench,
    Line,
    Timing,
    alone,
    as_a_peer,
    block_operations,
    matrix_rate,
    peers,
    require_agreement,
    watching_gpu,
)
from physlens.backbones.encoder import Encoder
from physlens.backbones.loading import load_encoder
from physlens.backbones.settings import Backbone
from physlens.backbones.weights import Weights
from physlens.base.files import file_digest
from physlens.embeddings.encoding import ClipEncoder, encode_files
from physlens.embeddings.recipe import Recipe, Tokens, View
from physlens.embeddings.store import Store, Writer
from physlens.video.settings import Opening

SEQUENCES = {"vjepa2": (1, 1024), "dinov2": (8, 257), "videomaev2": (1, 784)}  # in a clip, and their tokens
NAMES = {"vjepa2": "V-JEPA 2", "dinov2": "DINOv2", "videomaev2": "VideoMAEv2"}
FRAMES = [0, 5, 11, 17, 23, 28, 34, 40]


def run(bench: Bench) -> Iterator[Line]:
    return (compare(bench, family) for family in SEQUENCES)


@cache
def compare(bench: Bench, family: str) -> Line:
    """The timings are for one clip, once the model is loaded."""
    depth = bench.size(cpu=24)
    backbone = inputs.vit_large(family, depth, bench.scratch)
    if bench.precision and (family, bench.precision) != ("vjepa2", "bf16"):
        backbone = backbone.model_copy(update={"precision": {bench.device: bench.precision}})
    precision = backbone.precision_on(bench.device, of_tokens=True)
    video = inputs.textured_video(bench.scratch / "physion.mp4", 256, 256, 151)
    ours = alone(_ours, bench, backbone, [video] * bench.size(cpu=6, cuda=2048))
    # A plain loop has no workers to start, so fewer clips show its rate.
    others = peers(_peer, bench, backbone, depth, [video] * bench.size(cpu=2, cuda=256))
    require_agreement(ours.value, others, precision)
    sequences, tokens = SEQUENCES[family]
    operations = depth * sequences * block_operations(tokens, 1024, 4096)
    share = operations / ours.seconds / matrix_rate(bench.device, precision)
    return Line(f"Embedding a clip: {NAMES[family]} ViT-L", ours, *others, share)


def _ours(bench: Bench, backbone: Backbone, videos: list[Path]) -> Timing:
    recipe = Recipe.of(backbone, Weights(), View(sampling=Opening(), output=Tokens()), bench.device)
    encoder = ClipEncoder(
        load_encoder(backbone, backbone.weights), recipe, bench.device, compiled=bench.on_gpu
    )

    def work(paths: list[Path]) -> np.ndarray:
        requests = ({"path": path, "digest": file_digest(path), "window": None} for path in paths)
        with Writer(Store(bench.scratch / "store", recipe)) as writer:
            for number, rows in enumerate(encode_files(requests, encoder)):
                assert isinstance(rows, list), rows
                writer.add(str(number), rows[0])
        return rows[0].features

    work(videos[: 2 * encoder.batch_size if bench.on_gpu else 1])
    return watching_gpu(lambda: work(videos)).times(1 / len(videos))


def _peer(bench: Bench, backbone: Backbone, depth: int, videos: list[Path]) -> Callable[[], Timing]:
    import decord

    model = inputs.library_model(backbone.family, depth).to(bench.device).eval()
    mean, std = (
        torch.tensor(values, device=bench.device).view(3, 1, 1) for values in (Encoder.mean, Encoder.std)
    )

    @torch.inference_mode()
    def embed(path: Path) -> np.ndarray:
        frames = torch.from_numpy(decord.VideoReader(str(path)).get_batch(FRAMES).asnumpy()).to(bench.device)
        pixels = interpolate(
            frames.permute(0, 3, 1, 2).float(), backbone.size, mode="bilinear", antialias=True
        )
        pixels = (pixels.round() / 255 - mean) / std
        with as_a_peer(backbone.precision_on(bench.device, of_tokens=True), bench.device):
            if backbone.family == "dinov2":
                tokens = model(pixels).last_hidden_state[:, 1:]
            else:
                tokens = model(
                    pixels[None], **{"skip_predictor": True} if backbone.family == "vjepa2" else {}
                ).last_hidden_state
        np.save(bench.scratch / "peer.npy", stored := tokens.half().cpu().numpy())
        return stored

    def work() -> Timing:
        embed(videos[0])
        return watching_gpu(lambda: deque(map(embed, videos), 1).pop()).times(1 / len(videos))

    return work
