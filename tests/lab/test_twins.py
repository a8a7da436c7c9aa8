import av
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import physlens
from physlens.base.errors import InputError
from physlens.base.pool import SECOND_IS_WORSE
from physlens.datasets.formats import manifest as manifest_format
from physlens.lab.tumbling import Clock, record
from physlens.lab.twin_files import TwinSet, write_twins
from physlens.lab.twins import make_twins
from physlens.lab.violations import KINDS, Breach
from physlens.physics.scene import PRIMITIVE, Push, Scene, SceneObject

PURE_MOTION = [name for name, kind in KINDS.items() if kind.pure_motion]


def decoded(path):
    with av.open(str(path)) as container:
        return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def differing(first, second):
    return np.abs(first.astype(int) - second).max(axis=-1) > 16


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    write_twins(folder, TwinSet(len(KINDS), seed=3, size=64))
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_a_decoded_twin_equals_its_original_up_to_the_onset_and_then_differs_there(folder, kind):
    twin = pd.read_csv(folder / "manifest.csv").query("kind == @kind").iloc[0]
    paths = folder / twin.video.replace("twin/", "lawful/"), folder / twin.video
    first, second = map(decoded, paths)
    onset = int(twin.onset_frame)
    assert len(first) == 2 * twin.fps and twin.onset == pytest.approx(onset / twin.fps)
    assert np.array_equal(first[:onset], second[:onset]) and not np.array_equal(first[onset], second[onset])
    changed = differing(first, second)[onset : onset + int(twin.fps / 4)]
    assert changed.mean(axis=(1, 2)).max() > 0.003
    spots = np.argwhere(changed.any(axis=0))[:, ::-1] / 64
    assert np.linalg.norm(spots - (twin.x, twin.y), axis=1).min() < 0.15
    assert paths[0].stat().st_size == paths[1].stat().st_size


def test_the_tables_read_as_any_manifest(folder):
    pool = manifest_format.read(folder / "manifest.csv", folder / "pairs.csv", 0, False, False)
    assert (len(pool.clips), len(pool.pairs)) == (2 * len(KINDS), len(KINDS))
    assert (
        pool.pairs["second"].str.startswith("twin/").all() and (pool.pairs["label"] == SECOND_IS_WORSE).all()
    )
    scores = pd.DataFrame({"video": pool.clips.path, "score": pool.clips.video.str.startswith("twin/") * 1.0})
    found = physlens.evaluate(scores, folder / "manifest.csv").summary.set_index("metric").value
    assert (found["pairs"], found["pair_accuracy"]) == (len(KINDS), 1)


def test_a_seed_gives_the_same_files_whatever_the_count_and_another_seed_does_not(folder, tmp_path):
    again = write_twins(tmp_path / "again", TwinSet(2, seed=3, size=64))
    other = write_twins(tmp_path / "other", TwinSet(1, seed=4, size=64))
    for video in again.video:
        assert (tmp_path / "again" / video).read_bytes() == (folder / video).read_bytes()
    assert (tmp_path / "other" / other.video[0]).read_bytes() != (folder / again.video[0]).read_bytes()


def test_a_seed_gives_the_same_scene_at_every_size():
    small, large = (make_twins(5, size, fps=8) for size in ((36, 64), (72, 128)))
    assert small[2:] == large[2:]
    assert np.abs(large.twin.reshape(16, 36, 2, 64, 2, 3).mean(axis=(2, 4)) - small.twin).mean() < 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kinds": ["hover", "melt"]}, "Choose among teleport.*melt"),
        ({"styles": []}, "Choose among studio.*none"),
        ({"count": 0}, "count must be from 1"),
        ({"seed": -1}, "seed must be from 0"),
        ({"size": 65}, "must be even"),
        ({"fps": 1000}, "fps must be from 4 to 120"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        write_twins(tmp_path / "out", TwinSet(**{"count": 2} | changes))
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match="is not empty"):
        write_twins(tmp_path, TwinSet(1))
    assert (tmp_path / "manifest.csv").read_text() == "mine"


CLOCK = Clock(100, 50, 1)


def thrown_ball(*others):
    """Row 1 starts 2 m up and flies along x at 2 m/s. Row 0 is the spare."""
    spare = SceneObject(1, "cube", PRIMITIVE, (0, 0, 30), (0, 0, 0), (0.5,) * 3, 1, bounciness=0.6)
    ball = spare._replace(id=2, model="sphere", position=(-2, 2, 0), friction=0.01)
    scene = Scene((spare, ball, *others), (Push(0, 2, (2, 0, 0)),))
    return scene, record(scene, CLOCK)


def path_of(kind, scene, lawful, onset, strength):
    breach = Breach(scene, CLOCK, lawful, onset, 1, strength, np.random.default_rng(0))
    return KINDS[kind].placements(breach)[:, 1]


def test_a_lawful_ball_flies_on_a_parabola_and_bounces_as_high_as_its_bounciness_says():
    x, y, _ = thrown_ball()[1].centres[:, 1].T
    seconds = np.arange(1, 31) / 50
    assert x[:30] == pytest.approx(-2 + 2 * seconds, abs=0.01)
    assert y[:30] - 0.25 == pytest.approx(2 - 9.81 * seconds**2 / 2, abs=0.02)
    assert y[35:].max() - 0.25 == pytest.approx(2 * 0.6**2, rel=0.25)


def test_energy_gain_bounces_above_the_start_and_antigravity_accelerates_upwards():
    scene, lawful = thrown_ball()
    landing = KINDS["energy_gain"].possible(lawful)[:, 1].argmax() + 1
    assert (path_of("energy_gain", scene, lawful, landing, 0) @ (0, 0.5, 0, 1))[landing:, 1].max() > 2.5
    heights = (path_of("antigravity", scene, lawful, 10, 0) @ (0, 0.5, 0, 1))[10:18, 1]
    assert np.diff(heights, 2) * 50**2 == pytest.approx(0.6 * 9.81, rel=0.02)


def test_passing_through_a_wall_still_lands_on_the_floor():
    wall = SceneObject(3, "cube", PRIMITIVE, (-1, 0, 0), (0, 0, 0), (0.2, 3, 2), 9, True, bounciness=0.6)
    scene, lawful = thrown_ball(wall)
    onset = KINDS["pass_through"].possible(lawful)[:, 1].argmax() + 1
    x, y, _ = (path_of("pass_through", scene, lawful, onset, 1) @ (0, 0.5, 0, 1)).T
    assert lawful.centres[:, 1, 0].max() < -1 and x[-1] > 0 and y.min() > 0.15


# The spare's size grades `appear`, and `pass_through` needs a wall.
@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"appear", "pass_through"}))
def test_a_greater_strength_departs_further(kind):
    scene, lawful = thrown_ball()
    onset = max(KINDS[kind].possible(lawful)[:, 1].argmax() + 1, 20)
    span = slice(onset, onset + (60 if kind in ("vanish", "hover", "reversal") else 10))
    paths = [path_of(kind, scene, lawful, onset, strength) for strength in (0, 0.1, 1)]
    weak, middling, strong = (np.abs(path - lawful.placements[:, 1])[span].sum() for path in paths)
    assert 0 < weak < middling < strong


def held_out_accuracies(features, count):
    """Lawful and twin alternate. Each scene is judged by classifiers that never saw it."""
    labels, scenes = np.arange(2 * count) % 2, np.arange(2 * count) // 2
    linear = make_pipeline(StandardScaler(), LogisticRegression(alpha=10, max_iter=1000))
    return [
        (cross_val_predict(model, features, labels, groups=scenes, cv=GroupKFold(4)) == labels).mean()
        for model in (linear, ExtraTreesClassifier(50, random_state=0))
    ]


def frame_features(frame):
    """Colours and edges, on a coarse grid."""
    edges = np.hypot(*np.gradient(frame.mean(axis=-1)))
    return np.dstack([frame, edges]).reshape(6, 8, 6, 8, 4).mean(axis=(1, 3)).ravel()


@pytest.mark.parametrize("count", [54, pytest.param(900, marks=pytest.mark.slow)])
def test_neither_a_frame_nor_the_size_of_a_file_gives_pure_motion_away(tmp_path, count):
    manifest = write_twins(tmp_path, TwinSet(count, seed=1, kinds=PURE_MOTION, size=48, fps=8))
    random, frames, sizes = np.random.default_rng(0), [], []
    for video, shown in zip(
        manifest.video, random.integers(manifest.onset_frame.dropna(), 16).repeat(2), strict=True
    ):
        frames.append(decoded(tmp_path / video)[shown])
        with av.open(str(tmp_path / video)) as container:
            sizes.append(
                [(tmp_path / video).stat().st_size, sum(packet.size for packet in container.demux())]
            )
    found = {
        "frame": held_out_accuracies(np.array(list(map(frame_features, frames))), count),
        "size": held_out_accuracies(np.log(sizes)[:, :1], count),
        "size without the padding": held_out_accuracies(np.log(sizes)[:, 1:], count),
    }
    for frame in frames[1::2]:
        frame[8:16, 8:16] //= 3
    planted = held_out_accuracies(np.array(list(map(frame_features, frames))), count)
    print(found, planted, "twin longer:", np.mean(np.diff(np.array(sizes)[:, 1])[::2] > 0))
    assert max(map(max, found.values())) < 0.5 + 1.3 / np.sqrt(2 * count) < 0.75 < max(planted)
