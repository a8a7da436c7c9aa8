"""The default decoder. It counts packets and never seeks: stated lengths and indexes are often wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from physlens.video.hdr import HLG, PQ, to_sdr
from physlens.video.limits import MAX_PIXELS, BadVideo, check_size
from physlens.video.packets import Timeline
from physlens.video.source import NO_DELAY, USUAL_DELAY, Frame, Source

# An animated PNG's delays, as `Source.animate` gives them.
APNG_DELAYS = {"max_fps": "99", "default_fps": "10"}


class PyavSource(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            check_size(stream.codec_context.width, stream.codec_context.height)
            self.timeline = timeline = Timeline(container, stream)
            self.times = (np.array(timeline.stamps) - timeline.stamps[0]) * timeline.tick
            self.last_seconds = timeline.last_seconds
            self.stated_fps = float(stream.average_rate or stream.guessed_rate or 1)
            self._hdr = stream.codec_context.color_trc in (PQ, HLG)
            delays = np.append(np.diff(self.times), self.last_seconds)
            slowed = container.format.name == "apng" and bool(np.isclose(delays, USUAL_DELAY).any())
            self.mended = self._hdr or timeline.restarts or slowed
            if container.format.name == "gif" and delays.min() < NO_DELAY:
                self.animate(delays)

    def decode(self, numbers: list[int]) -> Iterator[Frame]:
        wanted: dict[int | None, int] = {self.timeline.stamps[number]: number for number in numbers}
        pending = set(numbers)
        converter = VideoReformatter()
        with self._open() as (container, stream):
            codec = stream.codec_context
            codec.thread_count = 1  # a threaded decoder hangs forked workers
            codec.options = {"max_pixels": str(MAX_PIXELS)}
            stretch = float(stream.sample_aspect_ratio or 1)
            # AVI's timestamps are not in display order, so its frames can only be counted.
            by_stamp = codec.name == "h264" and container.format.name != "avi"
            count = -1
            for packet in self.timeline.packets(container, stream):
                if by_stamp:
                    codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                for frame in packet.decode():
                    count += 1
                    if frame.is_corrupt:
                        raise BadVideo("damaged frames")
                    number = wanted.get(frame.pts) if by_stamp else count
                    if number in pending:
                        depth = "rgb48le" if self._hdr else "rgb24"
                        rgb = converter.reformat(frame, format=depth, threads=1).to_ndarray()
                        if self._hdr:
                            rgb = to_sdr(rgb, codec.color_trc, codec.color_primaries)
                        yield _upright(Frame(number, rgb, stretch), frame)
                        pending.remove(number)
                        if not pending:
                            return
        raise BadVideo(f"{len(pending)} of the wanted frames cannot be decoded")

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        with self.path.open("rb") as file:
            options = APNG_DELAYS if re.match(b"\x89PNG.*acTL", file.read(2**16), re.DOTALL) else {}
        try:
            with av.open(self.path, container_options=options) as container:
                cover_art = av.stream.Disposition.attached_pic
                streams = [s for s in container.streams.video if not s.disposition & cover_art]
                if not streams:
                    raise BadVideo("only a cover picture" if container.streams.video else "no video stream")
                if streams[0].codec_context is None:
                    raise BadVideo("unknown codec")
                yield container, streams[0]
        except av.FFmpegError as error:
            raise BadVideo(_explain(error, self.path)) from error


def _explain(error: av.FFmpegError, path: Path) -> str:
    """FFmpeg gives one message for the two ways that a download usually goes wrong."""
    if isinstance(error, av.InvalidDataError):
        with path.open("rb") as file:
            start = file.read(8)
        if start.lstrip().startswith((b"<", b"{")):
            return "a web page or other text, not a video"
        if start[4:] == b"ftyp":
            return "an MP4 file with no index or damaged data"
    return f"not a readable video: {error.strerror}"


def _upright(stored: Frame, decoded: av.VideoFrame) -> Frame:
    """Apply the display matrix, which tells a mirror from a half turn where `rotation` does not."""
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return stored
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5]
    if abs(b) > abs(a):
        turned = stored.pixels.transpose(1, 0, 2)[:: np.sign(b), :: np.sign(c)]
        return Frame(stored.number, turned, 1 / stored.stretch)
    return Frame(stored.number, stored.pixels[:: np.sign(d) or 1, :: np.sign(a) or 1], stored.stretch)
