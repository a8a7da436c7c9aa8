from dataclasses import replace
from pathlib import Path


def twins(
    *,
    out: Path,
    count: int = 150,
    seed: int = 0,
    kinds: list[str] | None = None,
    styles: list[str] | None = None,
    size: int | None = None,
    fps: int | None = None,
) -> None:
    """Write lawful clips, each with a twin that breaks one law of physics at a known time and place.

    Args:
        out: A new folder for lawful/, twin/, manifest.csv and pairs.csv.
        count: How many pairs.
        seed: The same seed gives the same clips.
        kinds: Only these kinds of violation, such as teleport hover. Default: all, in turn.
        styles: Only these looks, such as studio dusk. Default: all.
        size: The side of square clips, in pixels. Default: sizes and shapes vary.
        fps: Frames a second. Default: it varies.
    """
    from physlens.lab.twin_files import TwinSet, write_twins

    wanted = TwinSet(count, seed, size=size, fps=fps)
    wanted = replace(wanted, kinds=kinds or wanted.kinds, styles=styles or wanted.styles)
    write_twins(out, wanted)
    print(f"Wrote {count:,} simulated pairs, listed in {out / 'manifest.csv'} and {out / 'pairs.csv'}.")
