"""Small videos for tests."""

import av
import numpy as np


def write_video(path, frames, fps=30):
    """Lossless, so that a frame's pixels do not depend on the other frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", fps, options={"qp": "0", "preset": "ultrafast"})
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def noise(seed, count=50, size=32):
    return np.random.default_rng(seed).integers(0, 256, (count, size, size, 3), np.uint8)


def numbered(count, size=32):
    """Frame i is a flat grey of 16 + i."""
    return [np.full((size, size, 3), 16 + number, np.uint8) for number in range(count)]


def remux(source, path):
    """The same packets in another container."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in old.demux(video=0):
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return path
