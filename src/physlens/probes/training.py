"""Training one seed's grid of probes side by side, so that each batch is read once."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, cos, pi
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from physlens.base.errors import InputError
from physlens.base.progress import progress
from physlens.base.settings import Device
from physlens.compute import cards, devices
from physlens.compute.batches import Batches
from physlens.compute.checkpoint import Checkpoint
from physlens.compute.compiling import Compiled
from physlens.compute.passes import Passes, holding
from physlens.compute.transfers import staged, upload
from physlens.embeddings.store import Embeddings
from physlens.probes.model import AttentiveProbe
from physlens.probes.settings import Probe

# Tokens in one forward pass. A larger batch accumulates its gradient over several.
PASS_TOKENS = {"cpu": 4096, "cuda": 32768}
GRID = "a grid of so many probes and their optimisers"


class Learner:
    """One probe of the grid."""

    def __init__(
        self, shape: tuple[int, ...], time_code: bool, settings: Probe, seed: int, device: Device
    ) -> None:
        steps, patches, token_width = shape
        if (width := settings.width or token_width) % settings.heads:
            raise InputError(f"probe.heads ({settings.heads}) must divide the probe's width ({width}).")
        with devices.keeping_random_states(seed), holding(GRID):
            self.model = AttentiveProbe(token_width, settings.depth, settings.heads, settings.width).to(
                device
            )
        self.optimiser = torch.optim.AdamW(self.model.parameters(), fused=True)
        self.device, self.asked_precision = device, settings.precision_on(device)
        # Not fp16, in which small gradients vanish.
        self.precision = self.asked_precision if device == "cpu" or cards.has_bf16() else "fp32"
        self.passes = Passes(PASS_TOKENS[device] // (steps * patches), "clip")
        self.time_code, self.compiled = time_code, Compiled()

    @classmethod
    def of(cls, tokens: Embeddings, settings: Probe, seed: int, device: Device) -> Self:
        shape = next(iter(tokens.values())).shape
        # An encoder that gives tokens for each frame may have put no time in them.
        return cls(shape, shape[0] == tokens.recipe.view.sampling.frames, settings, seed, device)

    def logits(self, clips: Tensor) -> Tensor:
        with devices.computing_at(self.precision, self.device):
            return self.model(clips.float(), self.time_code).float()

    def step(
        self,
        clips: Tensor,
        labels: Tensor,
        learning_rate: float,
        weight_decay: float,
        make_room: Callable[[], bool] = lambda: False,
    ) -> Tensor:
        """The batch's summed loss and its right answers, before the update."""
        accumulate = partial(self._accumulate, clips, labels)
        totals = self.compiled.run(partial(self.passes.fitting, len(clips), accumulate, make_room))
        self.optimiser.param_groups[0].update(lr=learning_rate, weight_decay=weight_decay)
        with holding(GRID):
            self.optimiser.step()
        self.optimiser.zero_grad()
        return totals

    def _accumulate(self, clips: Tensor, labels: Tensor, size: int) -> Tensor:
        self.optimiser.zero_grad()  # of a try that ran out of memory
        totals = torch.zeros(2, device=self.device)
        for part, answers in zip(clips.split(size), labels.split(size), strict=True):
            logits = self.logits(part)
            loss = cross_entropy(logits, answers, reduction="sum")
            (loss / len(labels)).backward()
            totals += torch.stack([loss.detach(), (logits.argmax(1) == answers).sum()])
        return totals

    @torch.no_grad()
    def predict(self, tokens: Embeddings, videos: Sequence[str]) -> np.ndarray:
        """The probability of contact. A CPU takes clips one by one, so that none depends on the others."""
        size = self.passes.size if self.device == "cuda" else 1
        batches = Batches(tokens, self.device)([videos[i : i + size] for i in range(0, len(videos), size)])
        logits = [part for clips in batches for part in self.passes.over(clips, self.logits)]  # type: ignore[arg-type]
        return torch.cat(logits).softmax(1)[:, 1].double().cpu().numpy()


def train_grid(
    labels: pd.Series,
    tokens: Embeddings,
    settings: Probe,
    seed: int,
    device: Device,
    checkpoint: Checkpoint,
    saved: dict[str, Any] | None,
    compiled: bool = False,
) -> tuple[list[Learner], pd.DataFrame]:
    """The probes in the grid's order, and each one's running loss and accuracy in every epoch."""
    learners = [Learner.of(tokens, settings, seed, device) for _ in settings.grid]
    totals = torch.zeros(len(learners), settings.epochs, 2, device=device)
    done, precisions = 0, {learners[0].precision}
    if saved:  # perhaps on another kind of card
        done, totals = saved["done"], saved["totals"].to(device)
        precisions.update(saved["precisions"])
        for learner, (model, optimiser) in zip(learners, saved.pop("learners"), strict=True):
            learner.model.load_state_dict(model)
            with holding(GRID):
                learner.optimiser.load_state_dict(optimiser)

    def state() -> dict[str, Any]:
        states = [(learner.model.state_dict(), learner.optimiser.state_dict()) for learner in learners]
        return {"done": done, "totals": totals, "learners": states, "precisions": list(precisions)}

    for learner in learners if compiled else ():
        learner.compiled.start(learner.model.parts)
    batches = Batches(tokens, device)
    videos, answers = labels.index.to_numpy(), labels.to_numpy(int)
    per_epoch = ceil(len(labels) / settings.batch_size)
    for epoch in progress(range(done // per_epoch, settings.epochs), "Training", unit="epoch"):
        order = np.random.default_rng([seed, epoch]).permutation(len(labels))
        rows = np.split(order, range(settings.batch_size, len(order), settings.batch_size))[
            done % per_epoch :
        ]
        for batch, clips in zip(rows, batches([videos[batch].tolist() for batch in rows]), strict=True):
            decay = (1 + cos(pi * done / (per_epoch * settings.epochs))) / 2
            batch_answers = upload(staged(answers[batch], device), device)
            for learner, total, (rate, weight_decay) in zip(learners, totals, settings.grid, strict=True):
                total[epoch] += learner.step(
                    clips, batch_answers, rate * decay, weight_decay, batches.release
                )
            batches.take_spare_memory()
            done += 1
            checkpoint.save_if_due(state)
    for learner in learners:
        learner.compiled.stop()
    history = [
        (*choice, epoch, loss / len(labels), right / len(labels))
        for choice, epochs in zip(settings.grid, totals.tolist(), strict=True)
        for epoch, (loss, right) in enumerate(epochs, 1)
    ]
    return learners, pd.DataFrame(
        history, columns=["learning_rate", "weight_decay", "epoch", "loss", "train_accuracy"]
    ).assign(precision=" and ".join(sorted(precisions)))
