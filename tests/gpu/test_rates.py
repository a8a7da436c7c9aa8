"""Stand-ins take the compiler's place, and the clock counts the pretend GPU's products."""

import pytest
import torch
from clips import noise, write_video
from narrow_models import transformers_model
from toys import TOKENS, toy_backbone

from physlens.backbones.weights import retrieve_weights
from physlens.embeddings import encoding, rates
from physlens.embeddings.extraction import Embedder
from physlens.probes import rates as probe_rates
from physlens.probes.settings import Probe
from physlens.video.clip import load_clip


def test_a_cpu_is_measured_uncompiled(tmp_path):
    rate = rates.measure(toy_backbone(tmp_path), TOKENS, "cpu")
    assert (rate.compiled, rate.cores) == (False, 1) and rate.seconds_per_clip > 0


@pytest.mark.parametrize("compiler", ["quick", "slow", "wrong", "absent"])
def test_a_gpu_compiles_only_where_that_pays(dinov2, pretend_gpu, monkeypatch, compiler):
    def compile(forward):
        def compiled(*given, **options):
            if compiler == "absent":
                raise torch._dynamo.exc.TorchDynamoException("no C compiler")
            before, output = len(pretend_gpu.log), forward(*given, **options)
            if compiler != "slow":
                del pretend_gpu.log[before:]
            return output.flip(1) if compiler == "wrong" and forward.__self__ is blocks[0] else output

        blocks.append(forward.__self__)
        return compiled

    blocks = []
    monkeypatch.setattr(torch, "compile", compile)
    monkeypatch.setitem(encoding.PASS_PIXELS, "cuda", 8 * 56**2)
    monkeypatch.setitem(rates.BATCHES, "cuda", 1)
    monkeypatch.setattr(rates, "FRAMES", 45)
    monkeypatch.setattr(rates, "perf_counter", lambda: pretend_gpu.log.count("product"))
    monkeypatch.setattr(rates, "process_time", iter([0, 4]).__next__)
    rate = rates.measure(dinov2, TOKENS, "cuda")
    # Patches take one product, and each of two blocks eight. Decoding takes 4 x 1.5.
    assert rate == (rates.Rate(1, True, 6) if compiler == "quick" else rates.Rate(17, False, 1))


@pytest.mark.parametrize("scale", [1, 50])
def test_a_gpu_compiles_probes_only_where_their_logits_agree(pretend_gpu, monkeypatch, scale):
    def compile(forward):
        def compiled(tokens):
            before, output = len(pretend_gpu.log), forward(tokens)
            del pretend_gpu.log[before:]
            return scale * output

        return compiled

    monkeypatch.setattr(torch, "compile", compile)
    monkeypatch.setattr(probe_rates, "TOKENS", (2, 4, 16))
    monkeypatch.setattr(probe_rates, "perf_counter", lambda: pretend_gpu.log.count("product"))
    assert probe_rates.measure(Probe(depth=2, heads=2), "cuda")[1] == (scale == 1)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["dinov2", "vjepa2"])
def test_compiled_blocks_give_the_same_features_under_the_same_key(tmp_path, family):
    """With the real compiler, for the GPU if there is one."""
    backbone, device = transformers_model(tmp_path, family), "cuda" if torch.cuda.is_available() else "cpu"
    clip = load_clip(write_video(tmp_path / "a.mp4", noise(0)), TOKENS.sampling, backbone.size)
    plain, compiled = (
        Embedder(backbone, retrieve_weights(backbone), TOKENS, device, compiled=choice)
        for choice in (False, True)
    )
    for ours, theirs in zip(*(each.encoder.start([clip], [1])() for each in (compiled, plain)), strict=True):
        assert ours[0] == pytest.approx(theirs[0], abs=2e-2)
    assert compiled.encoder.compiled and compiled.recipe.key == plain.recipe.key
