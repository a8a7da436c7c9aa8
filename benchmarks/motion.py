"""How well the motion scorer does, on clips that it was neither trained nor tuned on.

python -m benchmarks.motion [twins] [look] [real] [people] [speed] [kinds]
"""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import cv2
import numpy as np
import pandas as pd
from cyclopts import run
from scipy.stats import binomtest

from physlens.lab.twin_files import SHAPES
from physlens.lab.twins import Twins, make_twins
from physlens.lab.violations import KINDS
from physlens.motion.lessons import SEEN_STYLES, UNSEEN_STYLE, Lesson, make_lessons
from physlens.motion.model import save_model
from physlens.motion.training import fit
from physlens.scorers.frames import Frames
from physlens.scorers.scorer import Scorer
from physlens.video.reader import Video
from physlens.video.transforms import TRANSFORMS
from physlens.workflow.overrides import load_config

DATA = Path(os.environ.get("PHYSLENS_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
PAIRS = DATA / "phyprobe/videogen_rewardbench"
SEED = 2027  # of the twins: no training or tuning has used it
WEAR = ("blurred", "noisy", "recompressed")
EDITS = ["held", "jump", "shuffled"]
TWINS, FOLDS = 300, 3


def main(
    *parts: Literal["twins", "look", "real", "people", "speed", "kinds"], weights: Path | None = None
) -> None:
    """Measure the motion scorer.

    Args:
        parts: Default: all. `kinds` trains three models.
        weights: Default: the shipped ones.
    """
    scorer = Scorer("motion", weights=weights)
    for part in parts or ("twins", "look", "real", "people", "speed", "kinds"):
        print(f"\n## {part}", flush=True)
        match part:
            case "twins":
                show(on_twins(scorer, range(TWINS), SEEN_STYLES, wear=True))
            case "look":
                show(on_twins(scorer, range(TWINS, TWINS + 90), [UNSEEN_STYLE]))
            case "real":
                on_real(scorer, real_clips(tuning=False))
            case "people":
                people(scorer)
            case "speed":
                speed(scorer)
            case "kinds":
                settings = load_config([]).motion
                lessons = make_lessons(settings.seed, settings.lessons)
                show(on_unseen_kinds(lessons, settings.steps // 10))


def show(rows: pd.DataFrame) -> None:
    for name, right in rows.drop(columns="kind", errors="ignore").items():
        wins, count = int(right.sum()), int(right.count())
        low, high = binomtest(wins, count).proportion_ci(method="wilson")
        print(f"{name}: {wins} of {count}, {wins / count:.1%} ({low:.0%} to {high:.0%})")
    if "kind" in rows:
        print(rows.groupby("kind")["ordered"].mean().round(2).to_dict())


def twins_of(number: int, styles: Sequence[str]) -> Twins:
    """Kinds and shapes take turns."""
    kind, (height, width) = list(KINDS)[number % len(KINDS)], 128 * np.array(SHAPES[number % len(SHAPES)])
    return make_twins([SEED, number], (round(height), round(width)), kinds=[kind], styles=styles)


def changed(frames: np.ndarray, transform: str, seed: int) -> np.ndarray:
    return TRANSFORMS[transform].frames(frames.transpose(0, 3, 1, 2), seed).transpose(0, 2, 3, 1)


def on_twins(
    scorer: Scorer, numbers: Sequence[int], styles: Sequence[str], wear: bool = False
) -> pd.DataFrame:
    """A tie counts as wrong."""
    rows = []
    for number in numbers:
        twins = twins_of(number, styles)
        raw, _, moments = scorer.kind.trace(Frames(twins.twin, twins.fps), None, twins.fps)
        peak = moments.loc[moments["raw"].idxmax()]
        ordered = raw > scorer(twins.lawful, twins.fps).item()
        timely = abs((peak.start + peak.end) / 2 - twins.onset / twins.fps) <= 0.2
        near = np.hypot(peak.x - twins.place[0], peak.y - twins.place[1]) <= 0.15
        row = {
            "kind": twins.kind,
            "ordered": ordered,
            f"ordered, of the {'stronger' if twins.strength > 0.5 else 'milder'} half": ordered,
            "peak within 0.2 s": timely,
            "and within 0.15 of the place": timely and near,
        }
        if wear:
            fault = WEAR[number // len(KINDS) % len(WEAR)]
            worn = scorer(changed(twins.lawful, fault, number), twins.fps).item()
            row |= {"above a worn lawful copy": raw > worn, f"above a {fault} one": raw > worn}
        rows.append(row)
    return pd.DataFrame(rows)


def on_unseen_kinds(lessons: Sequence[Lesson], steps: int) -> pd.DataFrame:
    """Each model lacks a third of the kinds, and is tested on those. So is another, which has seen them."""
    scorers = []
    for fold in range(FOLDS):
        unseen = list(KINDS)[fold::FOLDS]
        with TemporaryDirectory() as folder:
            model = fit([lesson for lesson in lessons if lesson.kind not in unseen], steps, 0)
            save_model(model, weights := Path(folder, "weights"), {})
            scorers.append(Scorer("motion", weights=weights))
    rows = []
    for number in range(TWINS):
        twins = twins_of(number, SEEN_STYLES)
        pair, own = np.stack(twins[:2]), number % FOLDS
        unseen, seen = (each(pair, twins.fps).diff().item() > 0 for each in (scorers[own], scorers[own - 1]))
        rows.append({"kind": twins.kind, "ordered": unseen, "by a model that saw the kind": seen})
    return pd.DataFrame(rows)


def real_clips(tuning: bool) -> list[Path]:
    """Every third was looked at while the scorer was designed."""
    files = sorted(DATA.glob("phyprobe/**/*.mp4")) + sorted(DATA.glob("physion/example_dominoes/*.mp4"))
    return [file for number, file in enumerate(files) if (number % 3 == 1) == tuning]


def copies(frames: np.ndarray, fps: float, seed: int) -> Iterator[tuple[str, np.ndarray, float]]:
    for name in ("held", "shuffled", "frozen", "reversed", "blurred", "noisy", "recompressed", "mirrored"):
        yield name, changed(frames, name, seed), fps
    start = int(len(frames) * np.random.default_rng(seed).uniform(0.15, 0.5))
    yield "jump", np.delete(frames, np.s_[start : start + len(frames) // 4], 0), fps
    yield "frozen halfway", frames[np.arange(len(frames)).clip(max=len(frames) // 2)], fps
    yield "at 30 fps", frames[(np.arange(int(len(frames) * 30 / fps)) * fps / 30).astype(int)], 30
    yield "at 12 fps", frames[(np.arange(int(len(frames) * 12 / fps)) * fps / 12).astype(int)], 12
    yield "half the size", np.stack([_resized(frame, frames.shape[2] // 2) for frame in frames]), fps
    height, width = frames.shape[1:3]
    shifts = (
        np.float32([[1.15, 0, -0.15 * width * at], [0, 1.15, -0.075 * height]])
        for at in np.linspace(0, 1, len(frames))
    )
    yield (
        "panned",
        np.stack([cv2.warpAffine(*each, (width, height)) for each in zip(frames, shifts, strict=True)]),
        fps,
    )


def on_real(scorer: Scorer, files: Sequence[Path]) -> pd.DataFrame:
    rows = {}
    for seed, file in enumerate(files):
        video = Video(file)
        frames = np.stack([_resized(frame.pixels, 256) for frame in video.frames(range(len(video.times)))])
        versions = [("original", frames, video.fps), *copies(frames, video.fps, seed)]
        rows[file.stem[:24]] = {name: scorer(copy, fps).item() for name, copy, fps in versions}
    raw = pd.DataFrame(rows).T
    broken = [*EDITS, "frozen", "frozen halfway", "reversed"]
    show(worse := raw[broken].gt(raw["original"], axis=0))
    show(pd.DataFrame({"held, jump or shuffled": worse[EDITS].stack()}))
    first, second = np.triu_indices(len(raw), 1)
    order = raw.iloc[first].to_numpy() > raw.iloc[second]
    for name in raw.columns.drop(broken):
        kept, shift = (order[name] == order["original"]).mean(), (raw[name] - raw["original"]).abs().median()
        print(f"{name}: {kept:.0%} of the pairs of clips keep their order, median change {shift:.3f}")
        show(pd.DataFrame({"  below all three edits": raw[name] < raw[EDITS].min(axis=1)}))
    return raw


def speed(scorer: Scorer) -> None:
    """On a generated clip of 1280 x 720 at 30 fps."""
    path = PAIRS / "videos/example_1_B.mp4"
    scorer(path)
    before, start = sum(os.times()[:4]), time.perf_counter()
    scorer(path)
    wall, cpu, length = time.perf_counter() - start, sum(os.times()[:4]) - before, Video(path).duration
    print(f"{length / wall:.1f} times real time, or {length / cpu:.1f} by the CPU time of both processes")


def people(scorer: Scorer) -> None:
    for pair in pd.read_csv(PAIRS / "train_example.csv").itertuples():
        if all(map(Path.exists, files := [PAIRS / pair.path_A, PAIRS / pair.path_B])):
            print(f"People's choice on motion quality: {pair.MQ}. A and B score {scorer(files).tolist()}")


def _resized(frame: np.ndarray, width: int) -> np.ndarray:
    height = round(frame.shape[0] * width / frame.shape[1])
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA)


if __name__ == "__main__":
    run(main)
