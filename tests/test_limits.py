"""Input past a stated limit is refused by a process that has too little memory to hold it."""

import gzip
import resource
import struct
import subprocess
import sys

import av
import numpy as np
import pytest
from clips import numbered, write_video

MEMORY_CAP = 1500 * 2**20
READ_VIDEO = """
import sys
from pathlib import Path
from physlens.video.reader import BadVideo
from physlens.video.reader import Video
try:
    list(Video(Path(sys.argv[1])).frames([0]))
except BadVideo as fault:
    print(fault)
"""


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def read_capped(path):
    done = subprocess.run(
        [sys.executable, "-c", READ_VIDEO, path], preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_video_of_too_many_pixels(tmp_path):
    with av.open(str(tmp_path / "large.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "ultrafast"})
        stream.cctx.width, stream.cctx.height = 8192, 4400
        container.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((6600, 8192), np.uint8), "yuv420p")))
        container.mux(stream.encode())
    assert read_capped(tmp_path / "large.mp4").startswith("too large: 8192 x 4400")


def test_a_tiny_file_that_claims_a_huge_picture(tmp_path):
    """A GIF with a canvas of 16,000 x 16,000, which takes a gigabyte a frame."""
    frame = b"," + struct.pack("<4HB", 0, 0, 1, 1, 0) + b"\x02\x02\x44\x01\x00"
    (tmp_path / "huge.gif").write_bytes(
        b"GIF89a" + struct.pack("<2H3B", 16000, 16000, 0x80, 0, 0) + bytes(6) + frame * 3 + b";"
    )
    assert read_capped(tmp_path / "huge.gif").startswith("too large")


@pytest.mark.parametrize(("seconds", "refusal"), [(600, ""), (3600, "too long")])
def test_a_video_that_is_too_long(tmp_path, seconds, refusal):
    assert read_capped(write_video(tmp_path / "long.mp4", numbered(1) * seconds, fps=1))[:8] == refusal


def test_a_table_that_unpacks_to_more_than_memory(physlens, tmp_path):
    rows = gzip.compress(b"a.mp4,1\n" * 2**20)
    (tmp_path / "scores.csv.gz").write_bytes(gzip.compress(b"video,score\n") + rows * 500)
    arguments = ["--scores", "scores.csv.gz", "--ratings", "scores.csv.gz", "--out", "out"]
    refusal = physlens("evaluate", *arguments, status=1, cwd=tmp_path, preexec_fn=cap).stderr
    assert "scores.csv.gz" in refusal and "256 MB" in refusal
