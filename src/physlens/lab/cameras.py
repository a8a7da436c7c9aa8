"""Where cameras stand, how they move, and what they see."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from physlens.physics.scene import Camera

# How far each move goes in a second, at most: the target's x and y in metres, the log of the distance,
# then azimuth, elevation, field of view and roll in degrees.
MOVES = {
    "fixed": (0, 0, 0, 0, 0, 0, 0),
    "track": (1.2, 0.3, 0, 0, 0, 0, 0),
    "pan": (1.2, 0, 0, 12, 0, 0, 0),
    "orbit": (0, 0, 0, 25, 5, 0, 0),
    "dolly": (0, 0, 0.2, 0, 0, 0, 0),
    "zoom": (0, 0, 0, 0, 0, 8, 0),
    "handheld": (0.3, 0.1, 0.05, 5, 2, 0, 3),
}
SHAKE = (0.06, 0.05, 0.01, 0.6, 0.4, 0, 1)


def orbit(
    target: ArrayLike, distance: float, azimuth: float, elevation: float, field: float, roll: float = 0
) -> Camera:
    """Angles are in degrees. At azimuth 0 the camera looks along z, with x to its right."""
    around, up = np.radians([azimuth, elevation])
    back = np.array([-np.sin(around) * np.cos(up), np.sin(up), -np.cos(around) * np.cos(up)])
    seen = np.array(target, float)
    return Camera(tuple((seen + distance * back).tolist()), tuple(seen.tolist()), field, roll)


def moving(random: Generator, move: str, times: np.ndarray, height: float) -> list[Camera]:
    """A camera for each time in seconds, which sees about `height` metres from top to bottom."""
    field = random.uniform(35, 65)
    distance = min(height / 2 / np.tan(np.radians(field) / 2), 6.5)
    middle = (0, random.uniform(0.6, 1.1), np.log(distance), 0, random.uniform(6, 40), field, 0)
    speeds = random.uniform(0.2, 1, 7) * random.choice([-1, 1]) * MOVES[move]
    # A long clip covers no more ground than one of two seconds, so that the objects stay in view.
    paths = middle + (times - times.mean())[:, None] * speeds / max(times[-1] / 2, 1)
    if move == "handheld":
        hertz, phases = random.uniform(0.3, 2.5, (3, 1, 7)), random.uniform(0, 1, (3, 1, 7))
        paths += np.sin(2 * np.pi * (hertz * times[:, None] + phases)).mean(axis=0) * SHAKE
    return [orbit((x, y, 0), np.exp(far), *angles) for x, y, far, *angles in paths]


def ray_axes(camera: Camera, size: tuple[int, int]) -> np.ndarray:
    """Its columns turn (column, row, 1) in a picture of this (height, width) into a ray of depth 1."""
    ahead = np.subtract(camera.look_at, camera.position)
    ahead = ahead / np.linalg.norm(ahead)
    level = np.array([ahead[2], 0, -ahead[0]]) / np.hypot(ahead[0], ahead[2])
    cosine, sine = np.cos(np.radians(camera.roll)), np.sin(np.radians(camera.roll))
    right, down = np.array([(cosine, sine), (-sine, cosine)]) @ [level, np.cross(level, ahead)]
    pixel = 2 * np.tan(np.radians(camera.field_of_view) / 2) / size[0]
    corner = ahead - pixel * (right * (size[1] - 1) + down * (size[0] - 1)) / 2
    return np.stack([pixel * right, pixel * down, corner], axis=1)


def project(camera: Camera, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(..., 2): how far across and down the picture points (..., 3) are, from 0 to 1."""
    seen = (points - camera.position) @ np.linalg.inv(ray_axes(camera, size)).T
    return (seen[..., :2] / np.maximum(seen[..., 2:], 1e-6) + 0.5) / size[::-1]
