"""The lab's pictures as video files."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import av
import numpy as np

from physlens.base.files import atomic

# No frame is coded with a later one in view, so clips that start alike also decode alike.
CODING = {"preset": "veryfast", "tune": "zerolatency", "qp": "18", "threads": "1"}


def write_videos(clips: Mapping[Path, np.ndarray], fps: float) -> None:
    """Clips that are written together are padded to one size, so that it does not tell them apart."""
    contents = {path: _encoded(frames, fps) for path, frames in clips.items()}
    longest = max(map(len, contents.values()))
    for path, content in contents.items():
        spare = longest - len(content)
        with atomic(path) as partial:
            partial.write_bytes(content + (8 + spare).to_bytes(4) + b"free" + bytes(spare))


def _encoded(frames: np.ndarray, fps: float) -> bytes:
    content = BytesIO()
    with av.open(content, "w", "mp4") as container:
        stream = container.add_stream("libx264", round(fps), options=CODING)
        stream.cctx.height, stream.cctx.width = frames.shape[1:3]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return content.getvalue()
