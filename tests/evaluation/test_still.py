from fractions import Fraction

import av
import pytest

from physlens.evaluation.ranking import STILL_BELOW
from physlens.phyprobe import released
from physlens.video.clip import load_clip

ENCODINGS = [
    ("libx264", {"crf": "25", "g": "24", "preset": "faster"}),
    ("libvpx-vp9", {"crf": "32", "deadline": "realtime", "cpu-used": "8"}),
    ("mpeg4", {"b": "5000000"}),
]


def motion(path):
    return load_clip(path, released.VIEW.sampling, released.BACKBONE.size).facts["motion"]


def frozen(source, path, codec, options):
    """The last frame, held for two seconds."""
    with av.open(source) as container:
        *_, frame = container.decode(video=0)
    frame = av.VideoFrame.from_ndarray(frame.to_ndarray(format="yuv420p"), "yuv420p")
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 24, options)
        stream.cctx.width, stream.cctx.height, frame.time_base = frame.width, frame.height, Fraction(1, 24)
        for frame.pts in range(48):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.slow
def test_the_threshold_parts_real_clips_from_frozen_copies(real_data, tmp_path):
    """It was chosen on copies of the first frames, in other encodings."""
    clips = sorted(
        [*real_data.glob("phyprobe/**/*.mp4"), *real_data.glob("physion/example_dominoes/*_img.mp4")]
    )
    moving = [motion(clip) >= STILL_BELOW for clip in clips]
    copies = (frozen(clip, tmp_path / "copy.mp4", *ENCODINGS[n % 3]) for n, clip in enumerate(clips))
    still = [motion(copy) < STILL_BELOW for copy in copies]
    print(len(clips), sum(moving), sum(still))
    assert len(clips) >= 40 and min(sum(moving), sum(still)) >= 0.9 * len(clips)
