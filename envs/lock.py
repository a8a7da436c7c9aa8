"""Writes constraints.txt and the conda environment from the installed packages, so that the two agree."""

import re
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
# Not ours to pin: the installer, this package, and the GPU libraries, which torch pins for each platform.
UNPINNED = re.compile(r"pip|setuptools|physlens|triton|(nvidia|cuda)-.*")
DRIVER_ONLY = re.compile(r"snakemake.*|submitit|psutil")


def environment(versions: dict[str, str]) -> str:
    """conda-forge lags behind some of these releases, so it provides Python and pip provides the rest."""
    pins = []
    for line in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        needed = Requirement(line)
        if not DRIVER_ONLY.fullmatch(name := canonicalize_name(needed.name)):
            pins.append(f"{name}=={versions[name]}" + (f"; {needed.marker}" if needed.marker else ""))
    content = {"channels": ["conda-forge"], "dependencies": ["python=3.14", "pip", {"pip": pins}]}
    return "# Written by `make lock`.\n" + yaml.safe_dump(content, width=200)


if __name__ == "__main__":
    installed = {str(canonicalize_name(package.name)): package.version for package in distributions()}
    pinned = {name: version for name, version in sorted(installed.items()) if not UNPINNED.fullmatch(name)}
    lines = [f"{name}=={version}\n" for name, version in pinned.items()]
    (ROOT / "constraints.txt").write_text("# Written by `make lock`.\n" + "".join(lines))
    (ROOT / "envs/physlens.yaml").write_text(environment(pinned))
