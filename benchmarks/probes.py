"""One probe step, and the whole study, against V-JEPA 2's recipe rebuilt from transformers' pooler."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.checkpoint import checkpoint
from transformers import VJEPA2Config
from transformers.models.vjepa2.modeling_vjepa2 import VJEPA2AttentivePooler

from benchmarks import embedding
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
    timed,
)
from physlens.probes.model import AttentiveProbe
from physlens.probes.settings import Probe
from physlens.probes.training import Learner

SHAPE = (4, 256, 1024)  # of V-JEPA 2 ViT-L's tokens
TRAINING_CLIPS, TEST_CLIPS, SEEDS = 8005, 1200, 8


def run(bench: Bench) -> Iterator[Line]:
    settings = Probe(precision={bench.device: bench.precision}) if bench.precision else Probe()
    precision, clips = settings.precision_on(bench.device), bench.size(cpu=4, cuda=settings.batch_size)
    ours, others = alone(_ours, bench, settings, clips), peers(_peer, bench, settings, clips)
    require_agreement(ours.value, others, precision)
    operations = 3 * clips * (settings.depth - 1) * block_operations(1024, 1024, 4096)
    share = operations / ours.seconds / matrix_rate(bench.device, precision)
    yield Line(f"One probe step: {clips} clips", ours, *others, share)

    encoding = embedding.compare(bench, "vjepa2")
    seen = SEEDS * settings.epochs * TRAINING_CLIPS
    steps = seen * len(settings.grid) / clips
    yield Line(
        "The probe study on V-JEPA 2, extrapolated",
        Timing((TRAINING_CLIPS + TEST_CLIPS) * encoding.ours.seconds + steps * ours.seconds),
        *(
            Timing((seen + SEEDS * TEST_CLIPS) * clip.seconds + steps * step.seconds)
            for clip, step in zip((encoding.peer, encoding.tuned), others, strict=True)
        ),
    )


def _batch(bench: Bench, clips: int) -> tuple[Tensor, Tensor]:
    tokens = torch.randn(clips, *SHAPE, generator=torch.Generator().manual_seed(0)).half()
    return tokens.to(bench.device), (torch.arange(clips) % 2).to(bench.device)


def _ours(bench: Bench, settings: Probe, clips: int) -> Timing:
    learner = Learner(SHAPE, False, settings, 0, bench.device)
    tokens, labels = _batch(bench, clips)
    logits = learner.logits(tokens[:1]).detach().cpu().numpy()
    if bench.on_gpu:  # as after `doctor --measure`
        learner.compiled.start(learner.model.parts)
    return Timing(
        timed(lambda: learner.step(tokens, labels, 1e-4, 0.01), bench.size(cpu=3, cuda=20)).seconds, logits
    )


class Peer(nn.Module):
    def __init__(self, ours: AttentiveProbe) -> None:
        super().__init__()
        config = VJEPA2Config(num_pooler_layers=3, layer_norm_eps=1e-5, attn_implementation="sdpa")
        self.pooler, self.linear = VJEPA2AttentivePooler(config), ours.linear
        state = {"query_tokens": ours.reader.query.view(1, 1, -1)}
        for prefix, block in {
            "cross_attention_layer": ours.reader,
            **{f"self_attention_layers.{n}": block for n, block in enumerate(ours.blocks)},
        }.items():
            attention = "cross_attn" if block is ours.reader else "self_attn"
            for name, tensor in block.state_dict().items():
                layer, _, kind = name.rpartition(".")
                if layer in ("q", "kv", "qkv"):
                    state |= {
                        f"{prefix}.{attention}.{part}_proj.{kind}": piece
                        for part, piece in zip(layer, tensor.chunk(len(layer)), strict=True)
                    }
                elif layer:
                    state[
                        f"{prefix}.{name}".replace("norm", "layer_norm").replace(
                            ".proj", ".self_attn.out_proj"
                        )
                    ] = tensor
        self.pooler.load_state_dict(state)

    def forward(self, tokens: Tensor, again: Callable[[], AbstractContextManager[Any]]) -> Tensor:
        for layer in self.pooler.self_attention_layers:
            tokens = checkpoint(
                layer, tokens, None, use_reentrant=False, context_fn=lambda: (nullcontext(), again())
            )[0]
        queries = self.pooler.query_tokens.expand(len(tokens), -1, -1)
        return self.linear(self.pooler.cross_attention_layer(queries, tokens)[0][:, 0])


def _peer(bench: Bench, settings: Probe, clips: int) -> Callable[[], Timing]:
    torch.manual_seed(0)
    model = Peer(AttentiveProbe(SHAPE[-1])).to(bench.device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4)
    tokens, labels = _batch(bench, clips)

    def logits(batch: Tensor) -> Tensor:
        with (computing := partial(as_a_peer, settings.precision_on(bench.device), bench.device))():
            return model(batch.flatten(1, 2).float(), computing).float()

    def step() -> None:
        cross_entropy(logits(tokens), labels).backward()
        optimiser.step()
        optimiser.zero_grad()

    before: np.ndarray = logits(tokens[:1]).detach().cpu().numpy()
    return lambda: Timing(timed(step, bench.size(cpu=3, cuda=20)).seconds, before)
