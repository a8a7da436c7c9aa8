"""What GPU jobs ask for, before and after `doctor --measure`."""

import json
import re
import sys

import pytest
from projects import Project, wait_for

from physlens.base.errors import InputError
from physlens.base.files import write_text
from physlens.cli.checks import on_node
from physlens.embeddings.extraction import Embedder
from physlens.embeddings.rates import Rate
from physlens.workflow import rates
from physlens.workflow.installation import CONFIG
from physlens.workflow.jobs import DRIVERS_CONFIG, drivers_plan
from physlens.workflow.overrides import config_values, load_config
from physlens.workflow.plan import Plan
from physlens.workflow.sbatch import Request
from physlens.workflow.site import PREFIX, Site
from physlens.workflow.stages.embed import Embed

T4_FP32, H100_FP16 = 8.1e12, 989e12  # NVIDIA's peak operations a second
# The weights' bytes, and operations for a clip: twice the blocks' parameters, for each token.
MODELS = {
    ("tokens", "dinov2-large", "probe-test"): (1.22e9, 2 * 302e6 * 8 * 257),
    ("summaries", "pe-core-g14", "phydetex"): (9.7e9, 2 * 1.85e9 * 48 * 34**2),
}
SMALL = {"methods": ["divergence"], "divergence": {"seeds": [0], "features": None}}
ONE_JOB = "results/demo/work/embed/tokens/toy/probe-test/0"


@pytest.fixture
def job(request, tmp_path, monkeypatch):
    """One of the papers' protocol, with 100 clips."""
    monkeypatch.chdir(tmp_path)
    job = Embed.of(Plan(load_config([])), *request.param, "0")
    write_text(json.dumps({"size": MODELS[request.param][0]}), job.retrieved.folder / "weights.json")
    write_text(json.dumps({"clips": 100}), job.index.folder / "size.json")
    return job


@pytest.mark.parametrize("job", MODELS, indirect=True)
def test_unmeasured_requests_suit_a_slow_gpu_and_feed_a_fast_one(job):
    operations = MODELS[job.view, job.backbone, job.dataset][1]
    assert job.seconds() > 100 * operations / (0.5 * T4_FP32)
    decoding = job.seen.sampling.frames * 0.16 / 48  # 720p, in docs/performance.md
    assert decoding / (job.cores() - 1) < operations / (0.5 * H100_FP16)
    assert job.cores() <= {"dinov2-large": 16, "pe-core-g14": 3}[job.backbone]


@pytest.mark.parametrize("job", list(MODELS)[:1], indirect=True)
def test_a_rate_holds_only_for_what_was_measured_and_where(job, monkeypatch):
    def place(**resources):
        return rates.place_of("cuda", Request.of({"slurm_partition": "gpu", "gpu": 1} | resources))

    rate = rates.ClipRate(seconds_per_clip=3, compiled=True, cores=5)
    rates.save(place(), rates.Rates(clips={job.rate_name: rate}))
    assert rates.load(place(qos="long", slurm_account="ours")).clips
    assert not rates.load(place(constraint="v100")).clips and not rates.load(place(gpu_model="t4")).clips
    monkeypatch.setenv(f"{PREFIX}embed", Site(rates=rates.load(place())).model_dump_json())
    assert job.cores() == 6 and 600 <= job.seconds() < 620
    job.retrieved.settings = job.retrieved.settings.model_copy(update={"size": 448})
    assert job.seconds() < 600


def test_doctors_job_on_a_gpu_decides_how_embedding_runs(pretend_gpu, tmp_path, monkeypatch, capsys):
    """A stand-in gives the clips' rate, since no pretend card gains by compiling."""
    Project(tmp_path).configure(SMALL | {"device": "cuda"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(DRIVERS_CONFIG, json.dumps(config_values([CONFIG])))
    monkeypatch.setattr(on_node, "measure", lambda *_: Rate(0.5, compiled=True, cores=11))
    monkeypatch.setattr(on_node, "measure_probe", lambda *_: (1e9, True))
    job = Embed.of(drivers_plan(), "tokens", "toy", "probe-test", "0")
    job.retrieved.execute()
    with pytest.raises(SystemExit, match="0"):
        on_node.main(place="cuda", mark=[])
    assert "runs on Pretend H100" in capsys.readouterr().out and rates.load("cuda").probe_operations

    monkeypatch.setenv(f"{PREFIX}embed", Site(rates=rates.load("cuda")).model_dump_json())
    monkeypatch.setattr(Embed, "_clips", lambda _: None)
    monkeypatch.setattr(Embedder, "embed", lambda embedder, *_: sys.exit(f"compiled: {embedder.compiled}"))
    assert job.cores() == 12
    with pytest.raises(SystemExit, match="compiled: True"):
        job.run()


@pytest.mark.parametrize(("text", "fault"), [("[]", "is damaged"), ('{"format": 2}', "has format 2")])
def test_rates_that_cannot_be_read_are_named(text, fault, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text(text, rates.FILE)
    with pytest.raises(InputError, match=f"results/rates.json {fault}"):
        rates.load("cuda")


@pytest.mark.slow
def test_doctors_job_on_the_gpu_partition_sets_the_requests(cluster, tmp_path):
    project = Project(tmp_path)
    project.configure(SMALL)
    project.run("retrieve", "results/demo/work/index/probe-test")
    cluster.admit(project)
    checks = project.command("doctor", "--measure")
    assert "results/demo/store: localhost shares it" in checks and "toy, tokens: " in checks
    assert cluster.jobs(project)[["partition", "state"]].values.tolist() == [["gpu", "COMPLETED"]]
    assert "requests follow those measured on a CPU" in project.command("doctor")

    file = tmp_path / rates.FILE
    file.write_text(re.sub(r'(?<="seconds_per_clip": )[^,]+', "60", file.read_text()))
    cluster.forget()
    project.run("--profile", "slurm", ONE_JOB)
    assert cluster.jobs(project).minutes.tolist() == ["48:00"]  # 15, and 16 clips with a margin of 2


@pytest.mark.slow
def test_doctors_job_names_a_folder_that_is_not_shared_and_a_missing_gpu(cluster, tmp_path):
    project = Project(tmp_path)
    project.configure(SMALL | {"device": "cuda", "store": "store"})
    cluster.admit(project)
    (tmp_path / "store").mkdir()
    own_store = 'mount -t tmpfs tmpfs store && cd "$PWD" && exec "$0" "$@"'  # on the login node alone
    project.launcher = [*cluster.launcher, "unshare", "--mount", "sh", "-c", own_store]
    checks = project.command("doctor", "--measure", status=1)
    assert "store: localhost cannot write to this folder: it is not shared" in checks
    assert re.search("problem +localhost: .*no GPU", checks) and "Problems: 2" in checks


@pytest.mark.slow
def test_requests_stay_within_the_limits_of_qos_and_account(cluster_with_accounts, tmp_path):
    cluster, project = cluster_with_accounts, Project(tmp_path)
    project.configure(SMALL)
    project.run("retrieve", "results/demo/work/index/probe-test")
    for change in (
        "add qos quick MaxWall=7 MaxTRES=cpu=3,mem=3G",
        "add qos usual MaxWall=1:30:00",
        "add qos daily MaxWall=20:00:00",
        "modify user root set qos=normal,quick,usual defaultqos=usual",
        "add account class MaxWall=45",
        "add user root account=class",
    ):
        cluster("sacctmgr", "--immediate", *change.split())
    cluster("scontrol", "update", "PartitionName=gpu", "QoS=daily")

    rules = {"embed": {"qos": "quick", "constraint": "new"}, "probe": {"qos": "normal"}}
    cluster.admit(project, {"default-resources": {"slurm_account": "class"}, "set-resources": rules})
    assert "CPU jobs: SLURM accepts --time=45 " in project.start("doctor").communicate()[0]
    cluster.admit(project, {"set-resources": rules})
    checks = project.command("doctor")
    assert re.findall(r"(\w+) jobs: SLURM accepts --time=(\d+)", checks) == [
        ("CPU", "90"),
        ("embed", "7"),
        ("probe", "1200"),
    ]

    cluster.admit(project, {"default-resources": {"qos": "quick", "constraint": "new"}})
    project.command("submit", ONE_JOB)
    wait_for(lambda: cluster.jobs(project).state.tolist() == ["COMPLETED"] * 2, 200)
    jobs = cluster.jobs(project)[["qos", "constraint", "minutes", "cores", "memory"]].values.tolist()
    assert jobs == [["quick", "new", "7:00", "1", "2G"], ["quick", "new", "7:00", "3", "3G"]]
