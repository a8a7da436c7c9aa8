"""What an engine with noisy perception expects of a scene, once it has watched up to the cutoff."""

import zlib

import numpy as np
from scipy.spatial.transform import Rotation

from physlens.lab.engine import RigidWorld
from physlens.physics.scene import Scene

# Standard deviations at a noise level of 1: metres along the floor, of the log of speed, and radians.
POSITION_NOISE, SPEED_NOISE, DIRECTION_NOISE = 0.04, 0.3, 0.15
FRAMES_AHEAD = 240
# The noise is far larger than what rougher steps lose. They take two frames while all is slower than this.
SETTLED_SPEED, CALM_SPEED = 0.02, 1


def imagined_contacts(scene: Scene, cutoff: int, levels: np.ndarray) -> np.ndarray:
    """Whether the target touches the zone, in a rollout at each noise level. It has the shape of `levels`.

    A push from the cutoff on has not been seen, so it is not imagined. The noise is seeded by the state of
    what moves, so scenes that differ only in looks give the same answers.
    """
    world = RigidWorld(scene._replace(pushes=tuple(push for push in scene.pushes if push.frame < cutoff)))
    target, zone = (world.geom_rows == scene.row(role) for role in (scene.target, scene.zone))
    is_contact = np.outer(target, zone) | np.outer(zone, target)

    def touches_before(frame: int) -> bool:
        while world.frame < frame and not world.at_rest:
            if is_contact[*world.data.contact.geom.T].any():
                return True
            if world.frame >= cutoff and (world.frame - cutoff) % 4 == 0:
                world.pace(2 if np.abs(world.velocities[:, :3]).max() < CALM_SPEED else 1, SETTLED_SPEED)
            world.step()
        return False

    contacts = np.full(np.shape(levels), touches_before(cutoff))
    if not contacts.any():
        poses, velocities = world.poses.copy(), world.velocities.copy()
        random = np.random.default_rng(zlib.crc32(np.rint(1000 * poses).astype("<i8").tobytes()))
        for place, level in np.ndenumerate(levels):
            world.restart(cutoff, *_perceived(poses, velocities, level, random))
            contacts[place] = touches_before(cutoff + FRAMES_AHEAD)
    return contacts


def _perceived(
    poses: np.ndarray, velocities: np.ndarray, level: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    x, z, speed, direction = level * random.standard_normal((4, len(poses)))
    poses, velocities = poses.copy(), velocities * np.exp(SPEED_NOISE * speed)[:, None]
    poses[:, [0, 2]] += POSITION_NOISE * np.c_[x, z]
    turns = Rotation.from_rotvec(np.outer(DIRECTION_NOISE * direction, (0, 1, 0)))
    velocities[:, :3] = turns.apply(velocities[:, :3])
    return poses, velocities
