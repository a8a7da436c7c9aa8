import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import torch
from clips import noise, write_video
from PIL import Image
from toys import SOURCE, clips_seen, toy_head

from physlens.backbones.settings import Backbone
from physlens.base.errors import InputError
from physlens.phyprobe.scoring import score_videos
from physlens.scorers.scorer import Scorer

ROOT = Path(__file__).parents[2]
ENCODER = f"{SOURCE}:Toy"
ARRAY = np.stack([noise(seed, 20, 48)[:, :36] >> seed for seed in range(2)])
TENSOR = torch.from_numpy(ARRAY).permute(0, 1, 4, 2, 3)


def write_exactly(path, frames, fps):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", fps, pix_fmt="rgb24")
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy(), "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    return toy_head(tmp_path_factory.mktemp("head"))


@pytest.fixture(scope="module")
def scorer(head):
    return Scorer(head, encoder=ENCODER)


@pytest.fixture
def files(tmp_path):
    return [write_exactly(tmp_path / f"{number}.mov", video, 16) for number, video in enumerate(ARRAY)]


@pytest.mark.parametrize(("fps", "seconds"), [(16, None), (24, None), (8, 1)])
def test_every_form_scores_as_the_lossless_file(head, tmp_path, device, fps, seconds):
    files = [write_exactly(tmp_path / f"{number}.mov", video, fps) for number, video in enumerate(ARRAY)]
    options = {"encoder": ENCODER, "clip_seconds": seconds, "device": device}
    expected = score_videos(files, head, store=tmp_path / "store", **options).raw.tolist()
    assert abs(expected[0] - expected[1]) > 1e-4
    scorer, floats = Scorer(head, **options), TENSOR.to(device) / 255
    forms = [
        files,
        ARRAY,
        ARRAY / 255,
        (ARRAY / 255).astype(np.float16),
        TENSOR,
        floats.bfloat16(),
        floats.double().requires_grad_(),
        list(floats),
        [list(map(Image.fromarray, video)) for video in ARRAY],
    ]
    for videos in forms:
        raw = scorer(videos, fps=fps)
        assert raw.tolist() == pytest.approx(expected, abs=1e-6)
        assert (raw.dtype, raw.requires_grad, raw.is_inference()) == (torch.float32, False, False)
        assert scorer(videos[1], fps=fps).tolist() == pytest.approx(expected[1:], abs=1e-6)
    assert scorer(floats).device == floats.device


def test_each_path_has_its_score_in_its_place(scorer, files, monkeypatch):
    monkeypatch.chdir(files[0].parent)
    first, second = scorer(ARRAY).tolist()
    assert scorer([files[1], "0.mov", "1.mov", files[0]]).tolist() == [second, first, second, first]
    assert scorer([]).shape == (0,)


@pytest.mark.parametrize(
    ("videos", "message"),
    [
        (TENSOR / 127.5 - 1, r"Video 0 .* must lie in \[0, 1\]"),
        (ARRAY.astype(float), r"must lie in \[0, 1\]"),
        (TENSOR * torch.nan, "from nan"),
        (TENSOR.long(), "int64"),
        (TENSOR.transpose(1, 2), r"shape \(20, 36, 48\)"),
        (TENSOR.numpy(), r"shape \(3, 36, 48\)"),
        (TENSOR[0, 0], "is no video"),
        (TENSOR[:, :0], "no frames"),
        (TENSOR[None], "a frame is"),
        (Image.new("RGB", (8, 8)), "is no video"),
        ([Image.new("RGB", (8, 8)), Image.new("RGB", (8, 9))], "differ in size"),
        ([ARRAY[0], "a.mp4"], "Video 1"),
        (None, "is no video"),
        ("absent.mp4", "does not exist"),
    ],
)
def test_wrong_input_is_named(scorer, videos, message):
    with pytest.raises(InputError, match=message):
        scorer(videos)


def test_a_bad_file_or_option_is_never_a_number(scorer, head, files, tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        scorer(tmp_path)
    files[1].write_bytes(b"")
    for own in (scorer, Scorer(head, encoder=ENCODER, store=tmp_path / "store")):
        with pytest.raises(InputError, match=r"1\.mov: empty file"):
            own(files)
    with pytest.raises(InputError, match="above 0"):
        scorer(ARRAY, fps=0)
    with pytest.raises(InputError, match=r"neither a scorer \(.*phyprobe"):
        Scorer("phyprob")
    with pytest.raises(InputError, match="no option colour"):
        Scorer(head, colour=1)
    with pytest.raises(InputError, match="can use only cpu"):
        Scorer(head, device="mps")


def test_a_named_store_saves_encoding(head, files, tmp_path):
    scorer, before = Scorer(head, encoder=ENCODER, store=tmp_path / "store"), len(clips_seen(head.parent))
    assert torch.equal(scorer(files), scorer(files))
    assert len(clips_seen(head.parent)) == before + 2


@pytest.mark.parametrize(
    "mode", [lambda: torch.autocast("cpu"), torch.inference_mode, lambda: torch.device("meta")]
)
def test_the_callers_mode_changes_no_score(scorer, head, files, mode):
    with mode():
        inside = Scorer(head, encoder=ENCODER)
        raw = [inside(TENSOR), scorer(files)]
    assert all(torch.equal(own, scorer(TENSOR)) for own in [*raw, inside(TENSOR)])


def test_it_works_beside_and_inside_a_data_loaders_workers(head, files):
    scorer = Scorer(head, encoder=ENCODER, device="cpu")
    loader = torch.utils.data.DataLoader(
        files, num_workers=1, collate_fn=scorer, multiprocessing_context="fork", timeout=60
    )
    for file, raw in zip(files, loader, strict=True):
        assert torch.equal(raw, scorer(file))


CALLER = """
import ctypes, logging, multiprocessing, os, pickle, random, signal, sys
import numpy as np, torch
from torch.backends import cuda, cudnn, mkldnn
from transformers.utils import logging as bars

class Heap(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped f g h i j".split()]

def maps_large_blocks():
    if not (heap := getattr(ctypes.CDLL(None), "mallinfo2", None)):
        return None
    heap.restype, block = Heap, np.empty(2**30, np.uint8)
    return heap().mapped >= block.nbytes

def state():
    return {
        "random": pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()]),
        "older flags": [cudnn.allow_tf32, torch.get_float32_matmul_precision()],
        "flags": [part.fp32_precision for part in (cudnn.conv, cuda.matmul, mkldnn.conv, mkldnn.matmul)],
        "torch": [torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()],
        "allocator": maps_large_blocks(),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "path": list(sys.path),
        "bars": [bars.is_progress_bar_enabled(), bars.set_tqdm_hook(None)],
        "logging": [logging.root.level, list(logging.root.handlers)],
    }

torch.set_num_threads(2)
torch.set_float32_matmul_precision("medium")
torch.set_default_dtype(torch.float64)
caller, install = os.getpid(), signal.signal
signal.signal = lambda *given: install(*given) if os.getpid() != caller else sys.exit("a signal's handler")
before = state()
from physlens.phyprobe.scoring import score_videos
from physlens.scorers.scorer import Scorer
scorer = Scorer("head.safetensors")
raw = [scorer("0.mov").item(), scorer(np.load("0.npy")).item()]
raw += score_videos(["0.mov"], "head.safetensors", store="store").raw.tolist()
assert not (changed := [name for name, value in state().items() if value != before[name]]), changed
np.save("raw.npy", raw)
"""


def test_a_script_without_a_guard_is_left_alone(files, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=56)
    Dinov2Model(config).save_pretrained(tmp_path / "dino")
    head = toy_head(tmp_path, Backbone(family="dinov2", weights=tmp_path / "dino", size=56))
    np.save(tmp_path / "0.npy", ARRAY[0])
    (tmp_path / "caller.py").write_text(CALLER)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, "caller.py"], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert np.load(tmp_path / "raw.npy") == pytest.approx(Scorer(head)(files[0]).item(), abs=1e-6)
    assert not (tmp_path / "cache/physlens").exists()


def test_the_documented_scorer_takes_one_file(physlens, tmp_path):
    shutil.copytree(ROOT / "src/physlens", tmp_path / "src/physlens")
    example = re.search(r"# (src/\S+/kinds/flicker\.py)\n(.*?)```", (ROOT / "docs/code.md").read_text(), re.S)
    (tmp_path / example[1]).write_text(example[2])
    flashing = np.zeros((16, 32, 32, 3), np.uint8)
    write_video(tmp_path / "videos/a.mp4", flashing, 16)
    flashing[::2] = 255
    write_video(tmp_path / "videos/b.mp4", flashing, 16)
    (tmp_path / "videos/c.mp4").touch()
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "src")}}
    physlens("score", "videos", "--scorer", "flicker", "--out", "scores.csv", status=3, **options)
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert list(scores) == ["video", "score", "raw", "status", "duration", "fps", "motion"]
    assert (scores.score[:2].tolist(), scores.status.tolist()) == ([0, 1], ["ok", "ok", "empty file"])
    call = "from physlens.scorers.scorer import Scorer; assert Scorer('flicker')('videos/b.mp4') == 1"
    subprocess.run([sys.executable, "-c", call], check=True, **options)
