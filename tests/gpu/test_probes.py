"""Probes on a GPU learn what they learn on a CPU."""

import signal

import numpy as np
import pandas as pd
import pytest
import torch
from toys import TOKENS

from physlens.backbones.weights import Weights
from physlens.compute import batches
from physlens.compute.checkpoint import Checkpoint
from physlens.embeddings.recipe import Recipe
from physlens.embeddings.store import Embeddings, Row, Store
from physlens.phyprobe.released import BACKBONE
from physlens.probes import model, training
from physlens.probes.selection import train_member
from physlens.probes.settings import Probe
from physlens.subjects.probe import member_results

BF16 = Probe(depth=2, heads=2, epochs=2, batch_size=12, learning_rates=(1e-2,))
FP32 = BF16.model_copy(update={"precision": {"cuda": "fp32"}})
CLIPS = pd.DataFrame(
    {"video": [f"{n:02d}" for n in range(20)], "label": np.arange(20) % 2 == 0, "family": ""}
)


@pytest.fixture(scope="module")
def tokens(tmp_path_factory):
    """Simulated: the label shifts half of the channels."""
    rows = np.random.default_rng(0).normal(size=(20, 8, 4, 16))
    rows[CLIPS.label, ..., :8] += 1
    store = Store(tmp_path_factory.mktemp("store"), Recipe.of(BACKBONE, Weights(), TOKENS, "cpu"))
    chunk = store.add(
        {video: Row(row.astype(np.float16), {}) for video, row in zip(CLIPS.video, rows, strict=True)}
    )
    return Embeddings(store.recipe, {video: (chunk, video) for video in CLIPS.video}, {})


@pytest.fixture(scope="module")
def fit(tokens, tmp_path_factory):
    def run(settings, device, checkpoint=None, compiled=False):
        with checkpoint or Checkpoint(tmp_path_factory.mktemp("probe") / "save.pt", "") as saving:
            member = train_member(CLIPS, tokens, settings, 0, device, saving, compiled)
        predictions, results = member_results(member, tokens, "model", 0)
        return predictions.prediction.to_numpy(), results

    return run


@pytest.fixture(scope="module")
def expected(fit):
    chances = fit(FP32, "cpu")[0]
    assert ((chances > 0.5) == CLIPS.label).all()
    return chances


@pytest.mark.parametrize(("settings", "tolerance"), [(FP32, 1e-4), (BF16, 2e-2)], ids=["fp32", "bf16"])
def test_a_gpu_trains_the_cpus_probe(fit, expected, gpu, settings, tolerance):
    chances, results = fit(settings, gpu)
    assert chances == pytest.approx(expected, abs=tolerance) and not results.notes
    assert results.tables["probes"].precision.tolist() == [settings.precision_on(gpu)]


def test_a_gpu_without_a_compiler_trains_the_same_probe(fit, expected, gpu, monkeypatch, caplog):
    def fail(_):
        raise torch._dynamo.exc.TorchDynamoException("no C compiler")

    monkeypatch.setattr(torch, "compile", lambda _: fail)
    assert fit(FP32, gpu, compiled=True)[0] == pytest.approx(expected, abs=1e-4)
    assert "no C compiler" in caplog.text


def test_the_pretend_gpu_shows_faults_planted_in_a_probe(fit, expected, pretend_gpu, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="same device"):
        patch.setattr(model, "_time_code", lambda tokens: torch.zeros(tokens.shape))
        fit(BF16, "cuda")
    # A scale that is shared by a batch cannot show on a CPU, which predicts clip by clip.
    code = model._time_code
    monkeypatch.setattr(
        model, "_time_code", lambda tokens: code(tokens) * (1 if torch.is_grad_enabled() else len(tokens))
    )
    assert fit(FP32, "cpu")[0] == pytest.approx(expected, abs=1e-4)
    assert fit(FP32, "cuda")[0] != pytest.approx(expected, abs=1e-4)


def test_a_gpu_neither_waits_for_the_host_nor_gets_a_clip_thrice(tokens, pretend_gpu, tmp_path):
    settings, labels = BF16.model_copy(update={"epochs": 3}), CLIPS.set_index("video").label
    (probe,), _ = training.train_grid(
        labels, tokens, settings, 0, "cuda", Checkpoint(tmp_path / "a", ""), None
    )
    log = pretend_gpu.log[pretend_gpu.log.index("upload") :]
    assert log.index("wait") == len(log) - 1  # for the history
    assert log.count("upload") == 12 + 20 + 6  # the first batch, each clip, and each batch's labels
    pretend_gpu.log.clear()
    probe.predict(tokens, ["00"])
    one = pretend_gpu.log.count("product")
    probe.predict(tokens, list(tokens))
    assert pretend_gpu.log.count("product") == 2 * one


def test_a_full_gpu_gives_up_its_clips_and_halves_the_pass(fit, expected, pretend_gpu, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(batches, "CUDA_MARGIN_BYTES", 0)
    fit(FP32.model_copy(update={"epochs": 1}), "cuda")
    pretend_gpu.shrink(0.6)
    assert fit(FP32, "cuda")[0] == pytest.approx(expected, abs=1e-4)
    assert "out of memory" in caplog.text


def test_a_gpu_keeps_what_fits_and_gives_it_back_in_mid_epoch(tokens, pretend_gpu):
    pretend_gpu.memory = batches.CUDA_MARGIN_BYTES + 3 * tokens["00"].nbytes
    reader, videos = batches.Batches(tokens, "cuda"), ["00", "01", "02", "03"]
    reader.take_spare_memory()
    epoch = reader([videos] * 3)
    next(epoch), next(epoch)
    assert pretend_gpu.log.count("upload") == 4 + 1
    assert reader.release() and not reader.release()
    assert np.array_equal(next(epoch).cpu(), [tokens[video] for video in videos])


class Stopped(Checkpoint):
    def save_if_due(self, state):
        signal.raise_signal(signal.SIGTERM)
        super().save_if_due(state)


@pytest.mark.usefixtures("as_a_job")
def test_a_stopped_gpu_run_resumes(fit, expected, gpu, tmp_path):
    with pytest.raises(SystemExit):
        fit(FP32, gpu, Stopped(tmp_path / "save.pt", ""))
    assert Checkpoint(tmp_path / "save.pt", "").load()["done"] == 1
    for _ in ("resumed", "finished"):
        assert fit(FP32, gpu, Checkpoint(tmp_path / "save.pt", ""))[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.usefixtures("as_a_job")
def test_a_gpu_without_bf16_goes_on_in_fp32_and_says_so(fit, expected, pretend_gpu, tmp_path):
    with pytest.raises(SystemExit):
        fit(BF16, "cuda", Stopped(tmp_path / "save.pt", ""))
    pretend_gpu.capability = (7, 0)
    chances, results = fit(BF16, "cuda", Checkpoint(tmp_path / "save.pt", ""))
    assert chances == pytest.approx(expected, abs=2e-2)
    assert ["trained in bf16 and fp32" in note.note for note in results.notes] == [True]
