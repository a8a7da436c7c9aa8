"""One seed's member of a population: the grid is trained, and one probe is kept. Test clips play no part."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from physlens.base.errors import InputError
from physlens.base.settings import Device
from physlens.compute.checkpoint import Checkpoint
from physlens.embeddings.store import Embeddings
from physlens.probes.settings import Probe
from physlens.probes.training import Learner, train_grid


class Member(NamedTuple):
    probe: Learner
    history: pd.DataFrame  # a row for each probe of the grid and epoch; `chosen` marks the kept probe's


def train_member(
    clips: pd.DataFrame,
    tokens: Embeddings,
    settings: Probe,
    seed: int,
    device: Device,
    checkpoint: Checkpoint,
    compiled: bool = False,
) -> Member:
    """The checkpoint ends up holding the kept probe, so that the same run again trains nothing."""
    saved = checkpoint.load()
    if saved and "kept" in saved:
        probe = Learner.of(tokens, settings, seed, device)
        probe.model.load_state_dict(saved["kept"])
        return Member(probe, pd.DataFrame(saved["history"]))

    clips = clips[clips.video.isin(tokens.keys())].set_index("video").sort_index()
    held_out = validation_rows(clips.family, settings)
    labels = clips.label[~held_out]
    if labels.nunique() < 2:
        raise InputError(f"The {len(labels)} training clips must include both labels.")
    probes, history = train_grid(labels, tokens, settings, seed, device, checkpoint, saved, compiled)
    last = history[history.epoch == settings.epochs]
    merit = last.train_accuracy.to_numpy()
    if held_out.any():
        validation = clips.label[held_out]
        merit = np.array(
            [((probe.predict(tokens, list(validation.index)) > 0.5) == validation).mean() for probe in probes]
        )
        history.loc[last.index, "validation_accuracy"] = merit
    if not (stable := np.isfinite(last.loss)).any():
        raise InputError("Every probe of the grid diverged. Add a lower rate to probe.learning_rates.")
    best = int(np.where(stable, merit, -1).argmax())
    history["chosen"] = history.index // settings.epochs == best
    checkpoint.save({"kept": probes[best].model.state_dict(), "history": history.to_dict("list")})
    return Member(probes[best], history)


def validation_rows(families: pd.Series, settings: Probe) -> np.ndarray:
    """Whole families, the same for every seed and backbone."""
    if settings.selection == "training":
        return np.zeros(len(families), bool)
    names = np.random.default_rng(0).permutation(sorted(set(families)))
    if len(names) < 2:
        raise InputError("Selection by validation needs training clips from two stimulus families or more.")
    count = min(max(1, round(settings.validation_share * len(names))), len(names) - 1)
    return families.isin(names[:count]).to_numpy()
