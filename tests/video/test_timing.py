"""Videos whose timing, container or colour is easy to misread. Frame k is a grey of 20 + 9k."""

import shutil
from types import SimpleNamespace

import av
import numpy as np
import pytest
from clips import noise, numbered, remux, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from physlens.embeddings.indexing import find_videos, search, with_digests
from physlens.video.clip import load_clip
from physlens.video.format1 import read_alike
from physlens.video.limits import BadVideo
from physlens.video.reader import Video
from physlens.video.sampling import sample
from physlens.video.settings import Opening, Spread


@pytest.fixture(scope="module")
def timing(real_data):
    return real_data / "video-timing"


def picture(number):
    return Image.new("RGB", (32, 32), (20 + 9 * number,) * 3)


def animate(path, delays):
    first, *rest = map(picture, range(len(delays)))
    first.save(path, save_all=True, append_images=rest, duration=delays, lossless=True)
    return path


def number_of(pixels):
    return round((float(pixels[-4:, -4:].mean()) - 20) / 9)


def all_frames(video):
    return [number_of(frame.pixels) for frame in video.frames(range(len(video.times)))]


def seen(path, sampling, window=None, decoder="pyav"):
    clip = load_clip(path, sampling, 48, window, decoder)
    return [number_of(clip.pictures[index, 0, :32]) for index in clip.order]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("no_delay.webp", 2.4),
        ("held_middle.gif", 2.92),
        ("held_middle.webp", 2.92),
        ("held_last.gif", 3),
        ("joined.ts", 0.96),
        ("camcorder.MTS", 0.96),
        ("theora.ogv", 0.96),
        ("animated.png", 0.96),
        ("frames", 24 / 16),
    ],
)
def test_all_frames_come_in_order_and_last_as_long_as_in_a_player(timing, name, seconds):
    video = Video(timing / name)
    assert all_frames(video) == list(range(24))
    assert video.duration == pytest.approx(seconds)


@pytest.mark.parametrize("ending", ["gif", "png", "webp"])
@pytest.mark.parametrize(("delay", "seconds"), [(0, 2.4), (10, 2.4), (20, 0.48)])
def test_a_delay_of_10_ms_or_less_lasts_100(tmp_path, ending, delay, seconds):
    path = animate(tmp_path / f"a.{ending}", [delay] * 24)
    assert Video(path).duration == pytest.approx(seconds)
    assert read_alike(path, Spread(), None, "pyav") == (delay == 20 or (delay, ending) == (0, "gif"))


@pytest.mark.parametrize("name", ["held_middle.gif", "held_middle.webp"])
def test_a_held_frame_is_seen_throughout(timing, name):
    assert seen(timing / name, Spread(), 2) == [0, 1, 3, 4, 6, 7, 9, 10] + [12] * 40
    assert seen(timing / name, Spread())[8:40] == [12] * 32


def write_timed(path, delays):
    """H.264 with B-frames, whose frames stay for these many milliseconds."""
    starts = np.cumsum([0, *delays]).tolist()
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1000, width=32, height=32, options={"crf": "5"})
        packets = []
        for number in range(len(delays)):
            frame = av.VideoFrame.from_image(picture(number))
            frame.pts = starts[number]
            packets += stream.encode(frame)
        for packet in packets + stream.encode():
            packet.duration = delays[starts.index(packet.pts)]
            container.mux(packet)
    return path


@pytest.mark.parametrize("ending", ["mp4", "mkv", "png", "webp"])
def test_a_held_last_frame_counts_in_the_length(tmp_path, ending):
    write = write_timed if ending in ("mp4", "mkv") else animate
    video = Video(write(tmp_path / f"a.{ending}", [40] * 23 + [2080]))
    assert video.duration == pytest.approx(3)


@given(
    delays=st.lists(st.sampled_from([20, 40, 300, 2000]), min_size=4, max_size=20),
    window=st.sampled_from([0.3, 1, 2]),
    sampling=st.sampled_from([Opening(), Spread()]),
    decoder=st.sampled_from(["pyav", "decord"]),
)
def test_no_frame_from_after_the_window_is_seen(tmp_path_factory, delays, window, sampling, decoder):
    pytest.importorskip(decoder.replace("pyav", "av"))
    delays = [20, *delays, 2000, 20]
    path = write_timed(tmp_path_factory.mktemp("clip") / "a.mp4", delays)
    assert sum(delays[: max(seen(path, sampling, window, decoder))]) < 1000 * window


@pytest.mark.parametrize("name", ["hevc.mp4", "h264_open_gop.mp4", "edit_list.mp4", "start_offset.ts"])
def test_the_opening_is_not_left_to_decord_where_it_seeks_too_far(real_data, name):
    path = real_data / "video-forms" / name
    ours, theirs = (load_clip(path, Opening(), 32, None, decoder) for decoder in ("pyav", "decord"))
    assert np.array_equal(ours.pictures, theirs.pictures)
    assert not read_alike(path, Opening(), None, "decord")


def test_a_slow_steady_video_keeps_the_released_rounding(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(24), fps=8)
    assert sample(path, Spread(), 2, "pyav", 16)[1][-1] == round(31 / 16 * 8) == 16


@pytest.mark.parametrize("name", ["hlg.mp4", "pq.mp4"])
def test_hdr_keeps_its_colours(timing, name):
    for frame in Video(timing / name).frames([0, 23]):
        assert frame.pixels[4:20, 4:20].mean((0, 1)) == pytest.approx([220, 30, 30], abs=15)


@pytest.mark.parametrize(
    ("ending", "codec"), [("ts", "libx264"), ("ts", "mpeg2video"), ("ts", "libx265"), ("mpg", "mpeg2video")]
)
@pytest.mark.parametrize("starts", [(0, 0, 0), (100, 0, 50), (0, 5000, 5000)])
def test_joined_captures_run_on(tmp_path, ending, codec, starts):
    path, parts = tmp_path / f"a.{ending}", []
    for part, start in enumerate(starts):
        with av.open(str(path), "w") as container:
            stream = container.add_stream(codec, 25, width=64, height=64)
            for number in range(8):
                frame = av.VideoFrame.from_image(picture(8 * part + number).resize((64, 64)))
                frame.pts = 25 * start + number
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        parts.append(path.read_bytes())
    path.write_bytes(b"".join(parts))
    video = Video(path)
    assert all_frames(video) == list(range(24))
    assert video.times == pytest.approx(np.arange(24) / 25)


@pytest.mark.parametrize(
    ("ending", "codec"),
    [("flv", "flv"), ("flv", "libx264"), ("avi", "mpeg4"), ("wmv", "wmv2"), ("mkv", "libx264"),
     ("mxf", "mpeg2video"), ("apng", "apng")],
)  # fmt: skip
@pytest.mark.parametrize("kept", [25, 47])
def test_a_file_that_states_its_length_is_refused_when_cut_between_packets(tmp_path, ending, codec, kept):
    path = tmp_path / f"a.{ending}"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, width=96, height=96)
        stream.cctx.pix_fmt = "rgb24" if codec == "apng" else "yuv420p"
        for pixels in noise(0, size=96):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    assert Video(path).duration == pytest.approx(2)
    with av.open(str(path)) as container:
        place = [packet.pos for packet in container.demux()][kept]
    path.write_bytes(path.read_bytes()[: place - 8 * (ending == "avi")])
    with pytest.raises(BadVideo, match="truncated"):
        Video(path)


def test_an_flv_that_states_only_its_duration_is_refused_when_cut(tmp_path):
    path = remux(write_video(tmp_path / "a.mp4", noise(0, 90)), tmp_path / "a.flv")
    with av.open(str(path)) as container:
        place = [packet.pos for packet in container.demux()][45]
    path.write_bytes(path.read_bytes().replace(b"filesize", b"whatever")[:place])
    with pytest.raises(BadVideo, match="truncated"):
        Video(path)


@pytest.mark.parametrize("ending", ["png", "jpg", "bmp", "gif", "webp", "tif"])
def test_a_still_picture_is_not_a_video(tmp_path, ending):
    picture(0).save(tmp_path / f"a.{ending}")
    with pytest.raises(BadVideo, match="a still picture"):
        Video(tmp_path / f"a.{ending}")


def test_a_folder_gives_its_videos_and_counts_the_rest(timing):
    pool = search([timing])
    others = {timing / "README.md", timing / "make.py"}
    assert set(pool.clips.path) == set(map(str, set(timing.iterdir()) - others))
    assert [(note.affected, set(note.items.split("; "))) for note in pool.notes] == [
        (2, set(map(str, others)))
    ]


def test_thumbnails_beside_videos_are_not_a_video(tmp_path):
    for number in range(3):
        animate(tmp_path / f"{number}.webp", [40, 40])
        picture(number).save(tmp_path / f"{number}.png")
    pool = search([tmp_path])
    assert (len(pool.clips), pool.notes[0].affected) == (3, 3)


@pytest.mark.parametrize(
    ("names", "refusal"),
    [
        ("8_s7.jpg 9_s7.jpg 10_s7.jpg cover.png", None),
        ("0.webp 5.webp 10.webp", None),
        ("0.png 1.png 3.png", "missing or repeated"),
        ("0.png 1.png 1.jpg", "missing or repeated"),
        ("v1_0.png v1_1.png v2_0.png v2_1.png", "missing or repeated"),
        ("rgb0.png rgb1.png mask0.png mask1.png", "several series"),
    ],
)
def test_numbered_frames_must_form_one_even_series(tmp_path, names, refusal):
    for number, name in enumerate(names.split()):
        picture(number).save(tmp_path / name)
    assert find_videos([tmp_path]).path.tolist() == [str(tmp_path)]
    if refusal:
        with pytest.raises(BadVideo, match=refusal):
            Video(tmp_path)
    else:
        assert all_frames(Video(tmp_path, fps=2)) == [0, 1, 2]


def test_a_folder_of_frames_is_known_by_its_frames_and_rate_also_when_gone(timing, tmp_path):
    folder = shutil.copytree(timing / "frames", tmp_path / "frames", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    clips = find_videos([folder])

    def digest(fps):
        return with_digests(clips, tmp_path / "memory", fps).digest[0]

    before = digest(16)
    picture(0).save(folder / "frame_7.png")
    after = [digest(16), digest(8)]
    assert len({before, *after}) == 3
    shutil.rmtree(folder)
    assert [digest(16), digest(8.0)] == after


@pytest.mark.parametrize("sampling", [Opening(), Spread()])
def test_format_1_rows_hold_for_steady_videos_and_for_no_misread_one(real_data, timing, sampling):
    """The lists come from comparing clips and facts with those of the code that wrote format 1."""
    forms = real_data / "video-forms"
    files = [path for path in forms.iterdir() if path.suffix not in (".json", ".py")]
    changed = {path.name for path in files if not read_alike(path, sampling, None, "pyav")}
    uneven = {"vfr.mkv", "edit_list_both_ends.mp4", "one_frame.mp4" if sampling == Opening() else "vfr.mp4"}
    assert changed == uneven | {path.name for path in forms.glob("broken_*")}
    alike = {path.name for path in timing.iterdir() if read_alike(path, sampling, 0.5, "pyav")}
    held = {"held_middle.gif", "held_middle.webp"} if sampling == Opening() else set()
    assert alike == {"animated.png", "camcorder.MTS", "theora.ogv"} | held


@pytest.mark.parametrize(
    ("kind", "codec", "sound"),
    [
        ("flv", "libx264", "aac"),
        ("avi", "mpeg4", "mp2"),
        ("asf", "wmv2", "wmav2"),
        ("matroska", "libx264", "aac"),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_a_whole_file_with_longer_sound_is_not_taken_for_cut(tmp_path, kind, codec, sound, piped):
    with (
        (tmp_path / "a").open("wb") as file,
        av.open(SimpleNamespace(write=file.write) if piped else file, "w", format=kind) as container,
    ):
        video = container.add_stream(codec, 25, width=32, height=32)
        audio = container.add_stream(sound, 44100, layout="mono", bit_rate=64000)
        for number in range(24):
            container.mux(video.encode(av.VideoFrame.from_image(picture(number))))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 3 * 44100), np.int16), layout="mono")
        silence.sample_rate, silence.pts = 44100, 0
        container.mux([*video.encode(), *audio.encode(silence), *audio.encode()])
    assert all_frames(Video(tmp_path / "a")) == list(range(24))
