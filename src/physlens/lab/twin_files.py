"""Twins as a dataset: videos, a manifest of them and a table of their pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from physlens.base.errors import InputError
from physlens.base.tables import write_table
from physlens.base.workers import in_parallel
from physlens.lab.footage import write_videos
from physlens.lab.looks import STYLES
from physlens.lab.twins import make_twins, require_known
from physlens.lab.violations import KINDS

SIDES = (160, 224, 288)
SHAPES = ((1, 1), (1, 4 / 3), (1, 16 / 9), (4 / 3, 1))  # height and width, in shorter sides
LIMITS = {"count": (1, 100_000), "seed": (0, 2**32 - 1), "size": (32, 1080), "fps": (4, 120)}


@dataclass(frozen=True)
class TwinSet:
    count: int
    seed: int = 0
    kinds: Sequence[str] = tuple(KINDS)
    styles: Sequence[str] = tuple(STYLES)
    size: int | None = None  # without one, it varies, as does the frame rate
    fps: int | None = None

    def check(self) -> None:
        require_known(self.kinds, KINDS)
        require_known(self.styles, STYLES)
        for name, (low, high) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"The {name} must be from {low} to {high:,}, and is {value}.")
        if self.size and self.size % 2:
            raise InputError(f"The size must be even, as H.264 needs, and is {self.size}.")


def write_twins(folder: Path, wanted: TwinSet) -> pd.DataFrame:
    """Returns the manifest. It is written last, so a folder that has one is whole."""
    wanted.check()
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and twins replace nothing. Delete it, or choose another.")
    pairs = in_parallel(write_pair, [(folder, wanted, number) for number in range(wanted.count)], "twins")
    manifest = pd.DataFrame([clip for pair in pairs for clip in pair]).astype({"onset_frame": "Int64"})
    write_table(pairs_of(manifest), folder / "pairs.csv")
    write_table(manifest, folder / "manifest.csv")
    return manifest


def pairs_of(manifest: pd.DataFrame) -> pd.DataFrame:
    lawful, twins = (manifest[manifest["anchor"] == anchor].reset_index() for anchor in (0, 1))
    return pd.DataFrame({"first": lawful["video"], "second": twins["video"], "worse": "second"}).join(
        twins[["prompt", "kind"]]
    )


def write_pair(folder: Path, wanted: TwinSet, number: int) -> list[dict[str, Any]]:
    """Its two rows of the manifest. Kinds take turns, so that each is as common as the others."""
    random, name = np.random.default_rng([wanted.seed, number, 1]), f"scene_{wanted.seed}_{number:05d}"
    height, width = (2 * round(side / 2) for side in random.choice(SIDES) * random.choice(SHAPES))
    kinds = [wanted.kinds[number % len(wanted.kinds)]]
    twins = make_twins(
        [wanted.seed, number],
        wanted.size or (height, width),
        kinds=kinds,
        styles=wanted.styles,
        fps=wanted.fps,
    )
    lawful, twin = f"lawful/{name}.mp4", f"twin/{name}.mp4"
    write_videos({folder / lawful: twins.lawful, folder / twin: twins.twin}, twins.fps)
    scene = {"group": name, "prompt": name, "fps": twins.fps, "style": twins.style, "camera": twins.camera}
    violation = {
        "kind": twins.kind,
        "strength": twins.strength,
        "onset": twins.onset / twins.fps,
        "onset_frame": twins.onset,
        "x": twins.place[0],
        "y": twins.place[1],
    }
    return [
        {"video": lawful, "rating": 5, "anchor": 0} | scene,
        {"video": twin, "rating": 1, "anchor": 1} | scene | violation,
    ]
