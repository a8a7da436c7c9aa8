"""The lab's commands, and the motion scorer's on what they make, as users call them."""

import tarfile
from collections.abc import Iterator

import pandas as pd

from benchmarks import inputs
from benchmarks.commands import command
from benchmarks.measure import Bench, Sizes

SEED = 7301  # of the twins: no training or tuning has used it
MOTION = ("--scorer=motion", "--device=cpu")


def run(bench: Bench) -> Iterator[Sizes | str]:
    def each(work: str, counts: tuple[int, int], *arguments: str) -> Sizes:
        timings = (command(bench.scratch, *(word.format(count) for word in arguments)) for count in counts)
        return Sizes(work.format(*counts), *timings)

    pairs = bench.size(cpu=3), bench.size(cpu=30, tiny=2)
    twins = "simulate", "twins", f"--seed={SEED}", "--size=224", "--fps=24", "--count={}", "--out=twins{}"
    yield each("`simulate twins`: {} and {} pairs, each 96 frames of 224 px", pairs, *twins)
    yield each(
        "`score --scorer motion` on those pairs", pairs, "score", "twins{}", *MOTION, "--out=twins{}.csv"
    )
    audit = "audit", "twins{}/lawful", *MOTION, "--out=audit{}"
    yield each("`audit --scorer motion` on their lawful clips", pairs, *audit)
    lengths = bench.size(cpu=3), bench.size(cpu=15, tiny=2)
    for seconds in lengths:
        inputs.textured_video(bench.scratch / f"{seconds}s.mp4", 1280, 720, 30 * seconds)
    timeline = "score", "{}s.mp4", *MOTION, "--timeline=timeline{}.csv", "--out=long{}.csv"
    yield each("`score --scorer motion --timeline`: {} s and {} s of 720p", lengths, *timeline)

    if not (physion := bench.data / "physion").is_dir():
        yield f"`simulate physion` is skipped: there is no {physion}."
        return
    trials = bench.size(cpu=14, tiny=7), bench.size(cpu=70, tiny=14)
    with tarfile.open(physion / "scene_commands.tar.xz") as archive:
        archive.extractall(bench.scratch / "scenes", filter="data")
    labels = pd.read_csv(physion / "stimulus_names_and_labels.csv.gz").query("scenario != 'drape'")
    for count in trials:
        some = labels.groupby("scenario").sample(count // labels.scenario.nunique(), random_state=0)
        some.to_csv(bench.scratch / f"labels{count}.csv", index=False)
    humans = (
        f"--humans={path}"
        for path in sorted(physion.glob("human_all_raters/*.csv"))
        if "cloth" not in path.name
    )
    replay = "simulate", "physion", "--scenes=scenes", *humans, "--labels=labels{}.csv", "--out=replay{}"
    yield each("`simulate physion`: {} and {} real trials", trials, *replay)
