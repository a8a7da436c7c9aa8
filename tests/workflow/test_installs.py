"""The package outside its checkout."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from projects import ROOT, Project

pytestmark = pytest.mark.slow


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path):
    """The command, in a new environment with the dependencies that pip chooses."""
    source, folder = f"git+file://{ROOT}", tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    if request.param == "wheel":
        subprocess.run(
            [folder / "bin/pip", "wheel", "--quiet", "--no-deps", "-w", tmp_path, ROOT], check=True
        )
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([folder / "bin/pip", "install", "--quiet", source], check=True)
    yield folder / "bin/physlens"
    shutil.rmtree(folder)  # several GB


def test_the_whole_demo_in_an_empty_folder(installed, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run():
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run([installed, "run", "--profile", "demo"], **options)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stderr

    run()
    assert "Nothing to be done" in run()
    tables = folder / "results/demo/tables"
    probes = pd.read_csv(tables / "table1.csv").query("subject == 'resnet18'")
    assert probes.members.tolist() == [4]
    assert probes.accuracy.min() >= 0.6
    assert pd.read_csv(tables / "clips.csv").label.mean() == 0.5
    scorer = pd.read_csv(tables / "benchmarks.csv").query("scorer == 'full' and metric == 'pair_accuracy'")
    assert len(scorer) == 3 and scorer.set_index("benchmark").value["simulated-prompts"] >= 0.7
    flips = pd.read_csv(tables / "flips.csv").set_index("subject")
    assert list(flips.index) == ["resnet18", "simulator"] and flips.physics_flips["simulator"] > 0.6
    subprocess.run([installed, "init"], cwd=folder, env=environment, check=True)
    assert (folder / "profiles/slurm/config.yaml").exists()


def test_a_slim_driver_hands_its_jobs_to_apptainer(tmp_path):
    """A script stands in for it, and runs the bound physlens with this environment's libraries."""
    slim, project = tmp_path / "slim", Project(tmp_path / "project")
    subprocess.run([sys.executable, "-m", "venv", slim], check=True)
    for what in (["-c", "constraints.txt", "-r", "envs/driver.txt"], ["--no-deps", "."]):
        subprocess.run([slim / "bin/pip", "install", "--quiet", "--no-compile", *what], cwd=ROOT, check=True)
    (library := tmp_path / "library").mkdir()
    (library / "apptainer").write_text(
        "#!/bin/bash\nset -e; [[ $1 == exec && -f $4 && $5 == python ]]; bound=${2#--bind=}\n"
        f'[[ -e {library}/physlens ]] || ln -sfn "${{bound%%:*}}" {library}/physlens\n'
        f'PYTHONPATH={library} exec {sys.executable} "${{@:6}}"\n'
    )
    (library / "apptainer").chmod(0o755)
    (project.folder / "physlens.sif").touch()
    project.environment.pop("PYTHONPATH", None)
    project.environment["PATH"] = f"{library}:{os.environ['PATH']}"
    project.configure({"container": "physlens.sif", "methods": ["divergence"]})
    project.configure({"divergence": {"physion": {"scenarios": ["Drop"]}}})
    run = ["run", "results/demo/work/embed/tokens/toy/probe-test/0"]
    for command in (["doctor"], run, ["doctor", "--measure"]):
        project.command(*command, "--profile", "local", program=slim / "bin/physlens")
    assert project.clips_seen() and "toy tokens" in (project.folder / "results/rates.json").read_text()
    assert "Nothing to be done" in project.command(*run, program=slim / "bin/physlens")


def test_a_miniature_run_in_the_conda_environment(tmp_path):
    project = Project(tmp_path / "project")
    project.environment.pop("PYTHONPATH", None)
    if not shutil.which("conda"):
        if not shutil.which("micromamba"):
            pytest.skip("neither conda nor micromamba is on PATH")
        subprocess.run(
            ["micromamba", "create", "-qyp", tmp_path / "conda", "-c", "conda-forge", "conda"], check=True
        )
        project.environment["PATH"] = f"{tmp_path}/conda/condabin:{os.environ['PATH']}"
    with (project.folder / "toy/toy_encoder.py").open("a") as file:
        file.write("import sys, torch\nprint(torch.__file__, file=sys.stderr)\n")
    project.run("--sdm", "conda")
    assert "/.snakemake/conda/" in (project.results / "logs/embed/tokens/toy/probe-test/0.log").read_text()
    assert {"table1.csv", "benchmarks.csv"} <= project.tables().keys()
    shutil.rmtree(project.folder / ".snakemake/conda")  # several GB
