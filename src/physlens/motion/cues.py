"""What the model sees of a frame: where each part of it came from and goes to, apart from the camera's move.

Blocks are matched exhaustively and in colour, since gradient methods lose small, fast objects.
"""

from itertools import pairwise, product

import cv2
import numpy as np

RATE = 8  # steps a second. No generator has fewer frames, so the repeats of a converted rate are never seen
SHAPE = (96, 128)
GRID = (24, 32)
REACH = 8  # the furthest match, in pixels of half the size
CHANNELS = 37
# Among them: pairs of across and down; what differs in the next frame; the same in the previous one; and
# pairs of a cell's left and right pixel.
VECTORS, FORWARD, BACKWARD, PIXELS = slice(12), slice(12, 17), slice(17, 22), slice(25, 37)
UNIT = 24  # cues are whole numbers, so that many lessons fit in memory

_CELLS = np.stack(np.meshgrid(np.arange(GRID[1]), np.arange(GRID[0])), -1).astype("f4") * 4 + 1.5
_GREY = np.full((3, 1), 1 / 3, "f4")
_SHIFTS = np.arange(-REACH, REACH + 1)
_SIDE = len(_SHIFTS)
_LEVEL = 16 * 12  # a mismatch of one grey level, summed over a block
_DETOUR = (0.4 * _LEVEL * np.hypot(*np.meshgrid(_SHIFTS, _SHIFTS)) ** 0.5).astype(np.int32).ravel()


def cues(pictures: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(n - 2, *GRID, CHANNELS), for the inner ones of pictures (n, *SHAPE, 3) shown at `times`."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures]
    moves = [_camera_move(*pair) for pair in pairwise(greys)]
    cameras = [*moves[1:], *map(np.linalg.inv, moves[:-1])]
    # All that follows has the next frames in its first half, and the previous ones in its second.
    own = np.stack([_halved(picture) for picture in pictures[1:-1]] * 2)
    neighbours = zip([*pictures[2:], *pictures[:-2]], cameras, [*pictures[1:-1]] * 2, strict=True)
    others = np.stack([_halved(_steadied(*each)) for each in neighbours])
    gaps = np.diff(times)
    gaps = np.r_[gaps[1:], gaps[:-1]]
    haste = np.where(gaps > 0, 1 / (RATE * gaps.clip(0.5 / RATE, 2 / RATE)), 1).astype("f4")[
        :, None, None, None
    ]

    ahead, behind = map(_costs, np.split(own, 2), np.split(others, 2))
    flow, change, mismatch = np.split(np.concatenate([_match(ahead), _match(behind)]), [2, 3], -1)
    # The best match at one velocity through all three frames. An acceleration is real if that is far worse.
    steady, _, strain = np.split(_match((ahead + behind[::-1]) >> 1), [2, 3], -1)
    noise = 1 + 1.5 * np.median(change, axis=(1, 2), keepdims=True)
    trust = change**2 / (change**2 + noise**2)
    flow *= haste
    moving, unexplained = np.minimum(*np.split(trust, 2)), _mean(mismatch + noise / 2)
    strain, acceleration = (strain - _mean(mismatch)).clip(0), 2 * _mean(flow)
    pans = np.stack([cv2.perspectiveTransform(_CELLS, camera) - _CELLS for camera in cameras]) * haste
    shade = _pooled((others.astype("f4") - own) @ _GREY)
    directed = [
        np.log1p(change / noise),
        np.log1p(mismatch / noise),
        np.log(change + 0.05) / 2,
        np.arcsinh(shade / noise / 2) / 2,
        np.log1p(np.linalg.norm(pans, axis=-1, keepdims=True)) / 2,
    ]
    vectors = [
        *np.split(np.arcsinh(flow * trust / 2), 2),
        np.arcsinh(steady * moving / 2),
        np.arcsinh(acceleration * moving),
        np.arcsinh(2 * acceleration * moving * strain / (strain + unexplained)),
        np.arcsinh(2 * _mean(pans)) / 2,
    ]
    looks = [*_looks(np.split(own, 2)[0]), 2 * np.log1p(strain / unexplained)]
    parts = [*vectors, *np.split(np.concatenate(directed, -1), 2), *looks, _pixels(own, others, noise)]
    return (UNIT * np.concatenate(parts, -1, dtype="f4")).round().clip(-127, 127).astype("i1")


def _camera_move(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The homography that most of the picture follows, unless standing still explains it nearly as well."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    points = _CELLS[1::2, 1::2].reshape(-1, 2)
    moved = points + flow.calc(first, second, None)[5::8, 5::8].reshape(-1, 2)
    move, _ = cv2.findHomography(points, moved, cv2.RANSAC, 0.7, maxIters=30)
    if move is None or not 0.5 < np.linalg.det(move) < 2:
        return np.eye(3)
    still, steadied = (
        np.log1p(cv2.absdiff(_halved(first), _halved(other)), dtype="f4").mean()
        for other in (second, _steadied(second, move, second))
    )
    return move if steadied < 0.9 * still else np.eye(3)


def _steadied(picture: np.ndarray, move: np.ndarray, outside: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, move, SHAPE[::-1], outside.copy(), flags, cv2.BORDER_TRANSPARENT)


def _mean(halves: np.ndarray) -> np.ndarray:
    return np.add(*np.split(halves, 2)) / 2


def _costs(own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(shifts, *GRID, frames): how far the block around each cell is from the others', so shifted."""
    # With the frames as the last axis, each loop is a long one.
    count, own, others = len(own), own.transpose(1, 3, 2, 0), others.transpose(1, 3, 2, 0)
    others = np.pad(others, [(REACH, REACH), (0, 0), (REACH, REACH), (0, 0)], "edge")
    own, others = (each.astype("i2", "C").reshape(3 * len(each), -1) for each in (own, others))
    costs, cells = np.empty((_SIDE**2, *GRID, count), "i4"), np.zeros((GRID[0] + 2, GRID[1] + 2, count), "u2")
    for cost, (top, left) in zip(costs, product(range(_SIDE), repeat=2), strict=True):
        apart = cv2.absdiff(own, others[3 * top :, count * left :][: len(own), : own.shape[1]])
        apart = apart.view("u2").reshape(GRID[0], 6, GRID[1], 2, count).sum(1, "u2")
        np.add(apart[:, :, 0], apart[:, :, 1], out=cells[1:-1, 1:-1])
        cost[:] = _spread(_spread(cells))
    return costs


def _match(costs: np.ndarray) -> np.ndarray:
    """(frames, *GRID, 4): the best shift, and the mismatch in grey levels before and after it."""
    # The shift's number rides in the lowest bits, since a minimum is far quicker to find than its place.
    packed = costs << 9
    packed += (_DETOUR << 9 | np.arange(_SIDE**2, dtype="i4"))[:, None, None, None]
    best = packed.min(0) % 512

    def mismatch(shift: np.ndarray) -> np.ndarray:
        return np.take_along_axis(costs, shift.clip(0, _SIDE**2 - 1)[None], 0)[0].astype("f4") / _LEVEL

    least, flow = mismatch(best), []
    for whole, step in ((best % _SIDE, 1), (best // _SIDE, _SIDE)):
        before, after = mismatch(best - step), mismatch(best + step)
        part = (before - after) / (2 * np.maximum(np.maximum(before, after) - least, 0) + 0.2)
        flow.append(whole.astype("f4") - REACH + part.clip(-0.5, 0.5))
    parts = np.stack([*flow, mismatch(np.full_like(best, _SIDE**2 // 2)), least], -1)
    return np.ascontiguousarray(parts.transpose(2, 0, 1, 3))


def _spread(cells: np.ndarray) -> np.ndarray:
    rows = cells[1:] + cells[:-1]
    return rows[:, 1:] + rows[:, :-1]


def _looks(pictures: np.ndarray) -> list[np.ndarray]:
    """Edges and brightness, each against the frame's own: what is there to bounce off, and shadows."""
    grey = pictures.astype("f4") @ _GREY
    edges = _pooled(np.hypot(*np.gradient(grey, axis=(1, 2))))
    logs = np.log(edges + 1), 2 * np.log(_pooled(grey) + 20)
    return [each - each.mean((1, 2), keepdims=True) for each in logs]


def _pixels(own: np.ndarray, others: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each of a cell's four pixels: its change to the next frame and to the previous, and its outline."""
    own = own.astype("f4")
    changes: np.ndarray = np.log1p(np.abs(others - own) @ _GREY / noise)
    slopes: np.ndarray = np.array(np.gradient(own[: len(own) // 2], axis=(1, 2)))
    outline: np.ndarray = np.log1p(np.abs(slopes).sum(0) @ _GREY)
    outline -= outline.mean((1, 2), keepdims=True)
    maps = np.stack([*np.split(changes, 2), outline], -1)
    cells = maps.reshape(-1, GRID[0], 2, GRID[1], 2, 3).transpose(0, 1, 3, 5, 2, 4)
    return cells.reshape(-1, *GRID, 12)


def _halved(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _pooled(maps: np.ndarray) -> np.ndarray:
    rows = maps[:, ::2] + maps[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4
