"""A project that the first release ran on real input, taken over by today's code."""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from projects import DEMO, ROOT, Project

pytestmark = pytest.mark.slow

FIRST_RELEASE = "ee2ee65"


@pytest.fixture
def released(tmp_path):
    """The environment in which `physlens` is that release, with its PyAV, and forking as its Python did."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", FIRST_RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("the first release is not in this copy's history")
    (folder := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    pinned = re.search(r"(?m)^av==.*", (folder / "constraints.txt").read_text())[0]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "src", pinned], check=True
    )
    (folder / "src/sitecustomize.py").write_text("import multiprocessing as m; m.set_start_method('fork')")
    return {"PYTHONPATH": str(folder / "src")}


def real_project(folder, data):
    folder.mkdir()
    dominoes, listed = data / "physion/example_dominoes", pd.read_csv(data / "phyprobe/videos.csv")
    labels = [
        trial["does_target_contact_zone"] for trial in json.loads((dominoes / "metadata.json").read_bytes())
    ]
    clips = pd.DataFrame({"video": sorted(dominoes.glob("*.mp4")), "label": labels})
    videos = pd.DataFrame({"video": [data / "phyprobe" / path for path in listed.path]})
    videos["anchor"] = (listed.kind == "generated") * 1
    tables = {"train": clips[:6], "test": clips[6:], "all": videos}
    for name, table in (
        tables | {"held_out": videos[listed.path.str.contains("from14s|rewardbench")]}
    ).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    divergence = {
        "backbones": ["resnet18"],
        "seeds": [0],
        "train": "train.csv",
        "test": "test.csv",
        "humans": [],
    }
    divergence |= {"features": None, "probe": {"epochs": 2, "width": 16, "heads": 2}}
    phyprobe = {"backbone": "resnet18", "seeds": [0], "sampling": {"frames": 8}, "benchmarks": ["held_out"]}
    phyprobe |= {
        "datasets": {name: {"format": "manifest", "path": f"{name}.csv"} for name in ("all", "held_out")},
        "use_datasets": ["all", "held_out"],
        "training": {"sources": {"all": 1}, "steps": 100, "warmup_steps": 10},
        "use_variants": ["full"],
        "released_backbone": None,
        "surprise_backbone": None,
    }
    config = {"name": "real", "device": "cpu", "shards": {"probe-train": 1}, "backbones": DEMO["backbones"]}
    score = {"folders": [str(data / "phyprobe")], "head": "full"}
    return Project(folder, config | {"divergence": divergence, "phyprobe": phyprobe, "score": score})


def test_both_methods_run_from_its_store_and_heads_with_no_encoder_pass(real_data, released, tmp_path):
    project, physion = real_project(tmp_path / "project", real_data), real_data / "physion"
    today = project.environment
    compare = ["compare", "--predictions", physion / "models/cswm_variants.csv.gz", "--out", "votes"]
    compare += ["--labels", physion / "stimulus_names_and_labels.csv.gz", "--humans"]
    compare += sorted((physion / "human_all_raters").iterdir())
    score = [
        "score",
        real_data / "phyprobe",
        "--head",
        "old.safetensors",
        "--store",
        "store",
        "--out",
        "old.csv",
    ]

    def results():
        project.command(*score)
        project.command(*compare)
        files = ["old.csv", "results/real/scores.csv", "results/real/predictions/resnet18/seed0.csv"]
        tables = [pd.read_csv(project.folder / file) for file in [*files, "votes/tables/table2.csv"]]
        return sorted(project.folder.glob("store/*/*.safetensors")), tables

    project.environment = today | released
    project.run()
    shutil.copyfile(project.results / "heads/full/seed0.safetensors", project.folder / "old.safetensors")
    chunks, before = results()
    project.environment = today
    project.run()
    now, after = results()
    same_chunks = [chunk for chunk in now if '"copies"' not in chunk.with_name("recipe.json").read_text()]
    assert same_chunks == chunks and len(after[0]) == 30
    for old, new in zip(before, after, strict=True):
        if "subject" in old:  # CSWM's missing answers now cost no stimuli
            old, new = (each[each.subject == "human"].reset_index(drop=True) for each in (old, new))
        pd.testing.assert_frame_equal(old, new[old.columns], atol=1e-6)
