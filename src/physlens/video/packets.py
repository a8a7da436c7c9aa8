"""What a file's packets say, without decoding them: when each frame is shown, and whether all are there."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from physlens.video.limits import STILL, BadVideo, check_length

JUMP_SECONDS = 10  # as FFmpeg has it: a capture's clock that leaps further was set anew
SLACK_SECONDS = 0.5
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
PICTURE_BRANDS = ("avif", "heic", "mif1")


class Timeline:
    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self.tick = float(stream.time_base or 0)
        self.restarts = False
        self.stored = 0
        self.seekable = container.format.name.startswith(("mov", "matroska"))  # by decord, to the right frame
        self._file_end = 0.0
        shown: list[tuple[int, int]] = []
        keyframe = -np.inf
        for packet in self.packets(container, stream):
            if not packet.size:
                continue
            stamp = packet.dts if packet.pts is None else packet.pts
            if stamp is None:
                raise BadVideo("frames without timestamps")
            self.stored += 1
            keyframe = stamp if packet.is_keyframe else keyframe
            self.seekable &= stamp >= keyframe and not packet.is_discard
            if not packet.is_discard:  # an edit list hides these
                shown.append((stamp, packet.duration or 0))
                check_length(len(shown), (stamp - shown[0][0]) * self.tick)
        if not shown:
            raise BadVideo("no frames")
        self.stamps = sorted(stamp for stamp, _ in shown)
        # MP4's durations go by the order of storage, not of display.
        self.last_seconds = (shown[-1] if "mp4" in container.format.name else max(shown))[1] * self.tick
        if self._is_cut(container, stream):
            raise BadVideo("truncated")
        if len(shown) == 1 and _holds_pictures(container):
            raise BadVideo(STILL)

    def packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        """The stream's packets, on a clock that runs on where captures were joined."""
        joinable = container.format.name in ("mpeg", "mpegts", "ogg", "flv")
        leap = JUMP_SECONDS if container.format.name.startswith("mpeg") else np.inf
        shift, end, before = 0, 0, None
        unconfirmed = 0  # packets since one was marked as corrupt, which a join does too
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                seconds = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._file_end = max(self._file_end, seconds)
            if packet.stream_index != stream.index:
                continue
            if packet.size and (unconfirmed or packet.is_corrupt):
                unconfirmed += 1
            if joinable and packet.dts is not None:
                stamp = packet.dts if packet.pts is None else packet.pts
                if before is not None and not 0 <= (stamp - packet.dts) * self.tick <= leap:
                    stamp = end - shift  # FFmpeg guessed it from the next capture's clock
                if before is not None and not 0 <= (packet.dts - before) * self.tick <= leap:
                    shift, self.restarts, unconfirmed = end - stamp, True, 0
                before = packet.dts
                packet.pts, packet.dts = stamp + shift, packet.dts + shift
                end = max(end, stamp + shift + (packet.duration or 1))
            if unconfirmed > 2:
                break
            yield packet
        if unconfirmed:
            raise BadVideo("truncated")

    def _is_cut(self, container: InputContainer, stream: av.VideoStream) -> bool:
        kind, stamps = container.format.name, self.stamps
        step = (stamps[-1] - stamps[0]) / max(len(stamps) - 1, 1) * self.tick or 1
        slack = 2 * step + SLACK_SECONDS
        path = Path(container.name)
        with path.open("rb") as file:
            header = file.read(8192)
        if _stated_bytes(kind, header) > path.stat().st_size:
            return True
        if "mp4" in kind:
            return self.stored < len(stream.index_entries)
        if kind == "apng" and (count := re.search(b"acTL(....)", header, re.DOTALL)):
            return self.stored < int.from_bytes(count[1])
        if "matroska" in kind and (stated := stream.metadata.get("DURATION")):
            hours, minutes, seconds = map(float, stated.split(":"))
            return hours * 3600 + minutes * 60 + seconds > stamps[-1] * self.tick + self.last_seconds + slack
        if kind == "mxf":
            return self.stored < (stream.duration or 0)
        return kind == "flv" and (container.duration or 0) / av.time_base > self._file_end + slack


def _stated_bytes(kind: str, header: bytes) -> float:
    """The file's size by its own header. A file that was written to a pipe states none, or all ones."""
    if kind == "avi":
        return (int.from_bytes(header[4:8], "little") + 1) % 2**32 + 7
    if kind == "asf":
        return int.from_bytes(header.partition(ASF_PROPERTIES)[2][24:32], "little")
    if kind == "flv" and (size := re.search(b"\x08filesize\0(.{8})", header, re.DOTALL)):
        return struct.unpack(">d", size[1])[0]
    if "matroska" in kind and (segment := re.search(b"\x18\x53\x80\x67\x01(.{7})", header, re.DOTALL)):
        return (int.from_bytes(segment[1]) + 1) % 2**56 + segment.end() - 1
    return 0


def _holds_pictures(container: InputContainer) -> bool:
    kind, brand = container.format.name, container.metadata.get("major_brand")
    return kind in ("gif", "apng", "image2") or kind.endswith("_pipe") or brand in PICTURE_BRANDS
