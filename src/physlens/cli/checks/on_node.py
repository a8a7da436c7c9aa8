"""`doctor`'s job: what only a GPU node can show."""

import os
import socket
import sys
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile

import torch

from physlens.base.errors import InputError, some
from physlens.cli.app import launch, new_app
from physlens.cli.checks.backbone import check_backbone
from physlens.cli.checks.findings import Finding, print_findings
from physlens.cli.checks.measuring import timed_jobs
from physlens.compute import devices
from physlens.embeddings.rates import measure
from physlens.probes.rates import measure as measure_probe
from physlens.workflow import rates
from physlens.workflow.jobs import drivers_plan
from physlens.workflow.plan import Plan
from physlens.workflow.stages.embed import Embed
from physlens.workflow.stages.probe import Probe, step_operations
from physlens.workflow.targets import all_jobs

NODE = socket.gethostname()


def main(*, place: str, mark: list[Path], source: list[Path] | None = None) -> None:
    sys.exit(print_findings(chain(_folders(mark, source or []), _device(drivers_plan(), place))))


def _folders(marks: list[Path], sources: list[Path]) -> Iterator[Finding]:
    for mark in marks:
        try:
            mark.stat()
            TemporaryFile(dir=mark.parent).close()
            yield Finding("ok", str(mark.parent), f"{NODE} shares it, and may write there")
        except OSError as fault:
            cause = "it is not shared" if isinstance(fault, FileNotFoundError) else fault.strerror
            yield Finding("problem", str(mark.parent), f"{NODE} cannot write to this folder: {cause}")
    if unseen := [path for path in sources if not os.access(path, os.R_OK)]:
        yield Finding("problem", "data and weights", f"{NODE} cannot read {some(unseen)}")
    elif sources:
        yield Finding("ok", "data and weights", f"{NODE} can read all that is here so far")


def _device(plan: Plan, place: str) -> Iterator[Finding]:
    """Each rate is saved as it comes, so that a time limit loses only the rest."""
    try:
        devices.require(device := plan.config.device)
    except InputError as fault:
        yield Finding("problem", NODE, str(fault))
        return
    card = torch.cuda.get_device_name() if device == "cuda" else "a CPU"
    yield Finding("ok", NODE, f"torch {torch.__version__} runs on {card}")
    found, jobs = rates.load(place), timed_jobs(plan)
    found = found if found.card == card else rates.Rates(card=card)
    for backbone in dict.fromkeys(job.backbone for job in jobs):
        own = [job for job in jobs if job.backbone == backbone]
        if own[0].retrieved.is_stale():
            yield Finding("to do", backbone, "not tried: run the `retrieve` target first")
            continue
        try:
            yield from check_backbone(plan.config, backbone, None, device)
            for job in own:
                rate = _clip_rate(job)
                found = found.model_copy(update={"clips": found.clips | {job.rate_name: rate}})
                rates.save(place, found)
                how = f"{'' if rate.compiled else 'not '}compiled; decoding cores: {rate.cores}"
                subject = f"{backbone}, {job.timed.output.kind}"
                yield Finding("ok", subject, f"{rate.seconds_per_clip:.3g} s a clip, {how}")
        except (InputError, OSError, RuntimeError) as fault:  # the last is CUDA's
            yield Finding("problem", backbone, str(fault))
    if found.clips and any(isinstance(job, Probe) for job in all_jobs(plan)):
        pace, compiled = measure_probe(plan.divergence.probe, device)
        operations = step_operations(plan.divergence.probe, pace)
        rates.save(
            place, found.model_copy(update={"probe_operations": operations, "probe_compiled": compiled})
        )
        yield Finding("ok", "probes", f"about {operations / 1e12:.3g} TFLOP/s" + ", compiled" * compiled)


def _clip_rate(job: Embed) -> rates.ClipRate:
    rate = measure(job.retrieved.settings, job.timed, job.device)
    if job.device == "cuda":
        torch.compiler.reset()  # what it compiled would hold the weights on the card
    return rates.ClipRate(**asdict(rate))


if __name__ == "__main__":
    launch(new_app(default_command=main))
