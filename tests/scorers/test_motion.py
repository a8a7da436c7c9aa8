import base64
import io
import json

import numpy as np
import pandas as pd
import pytest
import torch
from bs4 import BeautifulSoup
from clips import write_video
from PIL import Image
from projects import Project
from safetensors import safe_open
from scipy.ndimage import gaussian_filter

from physlens.base.errors import InputError
from physlens.cli.score import score
from physlens.lab.twins import make_twins
from physlens.motion import cues, tracing
from physlens.motion.lessons import make_lesson
from physlens.motion.model import FORMAT, SHIPPED, load_model
from physlens.motion.training import fit
from physlens.scorers.scorer import Scorer
from physlens.video.reader import Video
from physlens.workflow.overrides import load_config
from physlens.workflow.plan import Plan
from physlens.workflow.targets import target_jobs

WALL = gaussian_filter(np.random.default_rng(0).normal(128, 120, (96, 256, 3)), (2, 2, 0)).astype(np.uint8)


def ball(seconds=3, fps=24, leap_at=np.inf, pan=0):
    """A red disc that rolls to and fro before a wall, and may leap up and stay there."""
    rows, columns = np.mgrid[:96, :256]
    frames = []
    for time in np.arange(seconds * fps) / fps:
        x, y = 64 + 35 * np.sin(time), 70 - 40 * (time >= leap_at)
        cover = (9 - np.hypot(columns - x, rows - y)).clip(0, 1)[..., None]
        left = round(pan * time)
        frames.append((WALL + cover * (np.array([230, 30, 30]) - WALL))[:, left : left + 128])
    return np.array(frames).astype(np.uint8)


@pytest.fixture(scope="module")
def scorer():
    return Scorer("motion")


@pytest.mark.parametrize("pan", [0, 16])
def test_cues_give_an_objects_own_motion(pan):
    """After 1/8 s the disc is at (68, 70), and moves 35 / 8 pixels a step: 2.2 at half the size."""
    maps = cues.cues(ball(3 / 8, 8, pan=pan), np.arange(3) / 8)[0] / cues.UNIT
    flow = 2 * np.sinh(maps[..., :4])
    assert flow[17, 16] == pytest.approx([2.2, 0, -2.2, 0], abs=0.6)
    assert 2 * np.sinh(maps[17, 16, 4:6]) == pytest.approx([2.2, 0], abs=0.6)  # through all three frames
    assert np.abs(flow[:10]).mean() < 0.05


@pytest.mark.parametrize(("fps", "pan"), [(8, 0), (24, 0), (30, 0), (24, 8)])
def test_the_peak_is_at_a_leap(scorer, fps, pan):
    lawful, leaping = ball(fps=fps, pan=pan), ball(fps=fps, leap_at=1.5, pan=pan)
    timeline = scorer.timeline(leaping, fps)
    assert [*timeline.start, 3] == [0, *timeline.end]
    assert timeline.loc[timeline.raw.idxmax(), ["start", "end"]].mean() == pytest.approx(1.5, abs=0.2)
    assert scorer(leaping, fps) > scorer(lawful, fps) + 0.1


def test_freezing_what_moved_scores_worse(scorer):
    moving, numbers = ball(), np.arange(72)
    held = np.where((numbers > 10) & (numbers < 25), 10, numbers)
    raw = scorer([moving, moving[held], moving[numbers.clip(max=12)], moving[numbers * 0]], fps=24)
    assert (raw[1:] > raw[0] + 0.1).all()
    assert raw[3] == 1


@pytest.mark.parametrize("fps", [12, 16, 24, 25, 30, 60])
def test_repeated_frames_of_a_converted_rate_are_no_holds(scorer, fps):
    frames = ball(fps=8)
    converted = frames[np.arange(3 * fps) * 8 // fps]
    assert scorer(converted, fps).item() == pytest.approx(scorer(frames, 8).item(), abs=0.1)


def test_chunks_change_nothing(scorer, monkeypatch):
    frames = ball(6, 8, leap_at=4)
    chunked = scorer.timeline(frames, 8)
    monkeypatch.setattr(tracing, "CHUNK", 1000)
    pd.testing.assert_frame_equal(chunked, scorer.timeline(frames, 8), atol=1e-5)


def test_a_file_scores_as_its_frames(scorer, tmp_path):
    path = write_video(tmp_path / "a.mp4", ball(2, leap_at=1), 24)
    frames = np.stack([frame.pixels for frame in Video(path).frames(range(48))])
    assert scorer(path) == scorer(frames, 24)
    assert Scorer("motion", clip_seconds=0.9)(path) < scorer(path) - 0.1


def test_short_videos_and_foreign_weights_are_refused(scorer, tmp_path):
    frames = ball(0.125)
    assert scorer.timeline(frames, 24).end.tolist() == [0.125]
    with pytest.raises(InputError, match="too short"):
        scorer(frames[:2], 24)
    (tmp_path / "other").write_text("text")
    with pytest.raises(InputError, match="other holds no weights of the motion scorer"):
        Scorer("motion", weights=tmp_path / "other")


def test_a_flat_folder_to_a_report(tmp_path):
    write_video(tmp_path / "videos/calm.mp4", ball(), 24)
    write_video(tmp_path / "videos/leap.mp4", ball(leap_at=2), 24)
    (tmp_path / "videos/empty.mp4").touch()
    outputs = {"out": tmp_path / "s.csv", "timeline": tmp_path / "t.csv", "report": tmp_path / "report"}
    with pytest.raises(SystemExit, match="3"):
        score(tmp_path / "videos", scorer="motion", **outputs)
    assert pd.read_csv(tmp_path / "s.csv").status.tolist() == ["ok", "empty file", "ok"]
    assert list(pd.read_csv(tmp_path / "t.csv")) == ["video", "start", "end", "raw"]
    page = BeautifulSoup((tmp_path / "report/report.html").read_text(), "html.parser")
    assert "leap.mp4" in page.select_one(".clip").text
    assert "empty.mp4 (empty file)" in page.text
    strip = page.select_one(".strip")
    seconds = [float(label.text.split()[0]) for label in strip.select("small")]
    assert 1.4 < seconds[0] < 2 < seconds[-1] < 2.6
    jpeg = base64.b64decode(strip.img["src"].partition(",")[2])
    red, green, blue = np.array(Image.open(io.BytesIO(jpeg))).astype(int).transpose(2, 0, 1)
    ring = np.argwhere(np.minimum(red, green) - blue > 100)
    assert ring[:, 1].mean() == pytest.approx(64 + 35 * np.sin(2), abs=12)


def test_the_report_says_why_a_still_video_is_the_worst(tmp_path):
    write_video(tmp_path / "videos/moving.mp4", ball(1), 24)
    write_video(tmp_path / "videos/still.mp4", ball(1)[[0] * 24], 24)
    score(tmp_path / "videos", scorer="motion", out=tmp_path / "s.csv", report=tmp_path / "report")
    page = BeautifulSoup((tmp_path / "report/report.html").read_text(), "html.parser")
    why = next(item.text for item in page.select("li") if "hardly anything" in item.text)
    assert "still.mp4" in why
    assert "moving.mp4" not in why


@pytest.mark.slow
def test_unseen_twins_in_an_unseen_look(scorer):
    twins = [make_twins([77, number], 96, styles=["cartoon"], fps=8, strength=1) for number in range(12)]
    assert sum(scorer(np.stack(each[:2]), 8).diff().item() > 0 for each in twins) >= 10


def test_the_weights_are_small_and_from_the_default_settings():
    with safe_open(SHIPPED, "pt") as file:
        assert json.loads(file.metadata()[FORMAT]) == load_config([]).motion.model_dump()
    assert SHIPPED.stat().st_size < 2_000_000


def test_the_jobs_of_the_target_have_a_digest_of_their_code():
    (last,) = target_jobs(Plan(load_config([])), "motion")
    assert len({job.record["code"] for job in last.with_upstream()}) == 2


@pytest.mark.slow
def test_the_rule_trains_the_same_weights_as_its_seed_does(tmp_path):
    project = Project(tmp_path)
    project.configure({"motion": {"seed": 3, "lessons": 6, "steps": 4}})
    project.run("motion")
    assert project.plan("motion") == {}
    audit = pd.read_csv(project.results / "motion/tables/audit.csv", index_col="transform")
    assert audit.loc["frozen", ["videos", "verdict"]].tolist() == [24, "notices"]
    ruled = load_model(project.results / "motion.safetensors").state_dict()
    direct = fit([make_lesson(3, number) for number in range(6)], 4, 3).state_dict()
    assert all(torch.equal(ruled[name].half(), tensor.half()) for name, tensor in direct.items())
