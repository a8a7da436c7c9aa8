"""How fast this device trains a probe, and whether compiling pays."""

from time import perf_counter

import numpy as np
import torch

from physlens.base.settings import Device
from physlens.probes.settings import Probe
from physlens.probes.training import Learner

TOKENS = (8, 256, 1024)  # of a clip, as DINOv2 ViT-L gives them
CLIPS = {"cpu": 1, "cuda": 32}


def measure(settings: Probe, device: Device) -> tuple[float, bool]:
    """Bytes of tokens a second, and whether that is compiled. A CPU is never compiled for."""
    learner = Learner(TOKENS, True, settings, 0, device)
    clips = torch.randn(CLIPS[device], *TOKENS, device=device).half()
    labels = torch.zeros(len(clips), dtype=torch.long, device=device)

    def trial() -> tuple[float, np.ndarray]:
        for _ in range(2):  # the first warms up. At a rate of 0, the probe stays as it is
            start = perf_counter()
            learner.step(clips, labels, 0, 0).tolist()
        seconds = perf_counter() - start
        return seconds, learner.logits(clips[: learner.passes.size]).detach().cpu().numpy()

    parts = learner.model.parts if device == "cuda" else ()
    seconds, compiled = learner.compiled.quickest(trial, parts, learner.precision)
    return clips.nbytes / seconds, compiled
