"""A scene in MuJoCo. Coordinates are the scene's own, with y up."""

from collections.abc import Callable

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from physlens.base.errors import InputError
from physlens.lab.colliders import MODELS, bounds, colliders
from physlens.lab.impulses import Impulses
from physlens.physics.assembly import parts_of
from physlens.physics.scene import Push, Scene
from physlens.physics.trial import GRAVITY, STEP_SECONDS, Trial

SUBSTEPS = 2
MAX_SPIN = 7  # radians a second, as in Unity
FLOOR = -1  # stands for a row
# A trial ends when all has drifted no further than this, in metres, over this many frames.
REST_DRIFT, REST_FRAMES = 0.003, 20


def problem_with(scene: Scene) -> str:
    """Why a scene cannot be simulated, if it cannot."""
    in_play = [each for each in scene.objects if not each.is_scenery]
    if unknown := sorted({each.model for each in in_play} - set(MODELS)):
        return f"it has an unknown object ({', '.join(unknown)})"
    if scene.unknown:
        return f"it has an unknown command ({', '.join(scene.unknown)})"
    if {push.id for push in scene.pushes} - {each.id for each in in_play}:
        return "it pushes an object that it does not hold"
    for each in in_play:
        numbers = np.array([each.mass, *each.scale, *each.position, *each.rotation])
        if not (np.isfinite(numbers).all() and numbers[:4].min() > 0):
            return f"its {each.model} has no mass, no size or no place"
    return ""


def describe(scene: Scene) -> mujoco.MjSpec:
    """Geom 0 is the floor. An object is the body named by its row, whose origin is the centre of its base.

    Its parent carries it, with whatever joints hold to it.
    """
    if problem := problem_with(scene):
        raise InputError(f"The scene cannot be simulated: {problem}.")
    spec = mujoco.MjSpec()
    spec.option.gravity = (0, -GRAVITY, 0)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), quat=(1, -1, 0, 0))
    for rows in filter(len, map(np.flatnonzero, parts_of(scene))):
        parts = [scene.objects[row] for row in rows]
        carrier = spec.worldbody.add_body(pos=parts[0].position)
        if not any(each.kinematic or each.is_scenery for each in parts):
            carrier.add_freejoint()
        for row, each in zip(rows, parts, strict=True):
            x, y, z = each.rotation
            turn = Rotation.from_euler("zxy", [z, x, y], degrees=True).as_quat(scalar_first=True)
            body = carrier.add_body(name=str(row), pos=each.position - carrier.pos, quat=turn)
            geoms = list(colliders(each, spec))
            for geom in geoms:
                body.add_geom(mass=(each.mass or 1) / len(geoms), **geom)
    return spec


class World:
    """With MuJoCo's own springy contacts. After a step, `data` holds the new frame's poses and contacts."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.model = scene, self._compiled(describe(scene))
        self.data = mujoco.MjData(self.model)
        self.frame, self.stride = 0, 1  # how many frames have been stepped, and how many a step takes
        self.bodies = np.array([self.model.body(str(row)).id for row in range(len(scene.objects))])
        rows = np.full(self.model.nbody, FLOOR)
        rows[self.bodies] = np.arange(len(self.bodies))
        self.geom_rows = rows[self.model.geom_bodyid]
        # The rows that move freely, in the order of `poses` and `velocities`.
        self.free = rows[self.model.jnt_bodyid + 1]
        # Views, which may be written: (free, 7) of origin and quaternion, and (free, 6) of velocity and spin.
        self.poses, self.velocities = self.data.qpos.reshape(-1, 7), self.data.qvel.reshape(-1, 6)
        mujoco.mj_forward(self.model, self.data)

    def step(self) -> None:
        for push in self.scene.pushes:
            if push.frame == self.frame:
                self.push(push)
        spins = self.velocities[:, 3:]
        spins *= MAX_SPIN / np.maximum(np.sqrt(np.vecdot(spins, spins)), MAX_SPIN)[:, None]
        self._advance()
        self.frame += self.stride

    def push(self, push: Push) -> None:
        body = self.bodies[self.scene.row(push.id)]
        point = self.data.xipos[body] if push.point is None else np.array(push.point, float)
        impulse, change = np.zeros((2, 1, self.model.nv))
        mujoco.mj_applyFT(
            self.model, self.data, np.array(push.impulse, float), np.zeros(3), point, body, impulse[0]
        )
        mujoco.mj_solveM(self.model, self.data, change, impulse)
        self.data.qvel += change[0]
        mujoco.mj_fwdPosition(self.model, self.data)

    def contacts(self) -> np.ndarray:
        """(contacts, 2): the rows that touch, or FLOOR."""
        return self.geom_rows[self.data.contact.geom]

    def _compiled(self, spec: mujoco.MjSpec) -> mujoco.MjModel:
        spec.option.timestep = STEP_SECONDS / SUBSTEPS
        return spec.compile()

    def _advance(self) -> None:
        mujoco.mj_step(self.model, self.data, SUBSTEPS)
        mujoco.mj_forward(self.model, self.data)


class RigidWorld(World):
    """With hard contacts, as in Physion. `poses` and `velocities` are those of the centres of mass."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self.at_rest, self._earlier = False, self.poses.copy()
        self._impulses = Impulses(self.model, self.data, scene, self.geom_rows)
        self._spin_kept = 1 - STEP_SECONDS * np.c_[[scene.objects[row].angular_drag for row in self.free]]
        mujoco.mj_forward(self.model, self.data)

    def pace(self, stride: int, settled_speed: float) -> None:
        """Longer or rougher steps from now on, for when no push is to come."""
        self.stride = stride
        self._impulses.set_pace(stride * STEP_SECONDS, settled_speed)

    def restart(self, frame: int, poses: np.ndarray, velocities: np.ndarray) -> None:
        self.frame, self.poses[:], self.velocities[:] = frame, poses, velocities
        self.at_rest, self._earlier = False, np.full_like(poses, np.inf)
        self.data.qacc_warmstart[:] = 0
        mujoco.mj_fwdPosition(self.model, self.data)

    def _compiled(self, spec: mujoco.MjSpec) -> mujoco.MjModel:
        """Each carrier moves to its centre of mass, which then flies true however long the step."""
        Impulses.prepare(spec)
        model = spec.compile()
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        for carrier in spec.worldbody.bodies:
            shift = data.subtree_com[carrier.id] - carrier.pos
            carrier.pos += shift
            for body in carrier.bodies:
                body.pos -= shift
        return spec.compile()

    def _advance(self) -> None:
        self.velocities[:, 3:] *= self._spin_kept**self.stride
        self._impulses.advance()
        if (self.frame + self.stride) % REST_FRAMES < self.stride:
            # A quaternion changes by half the angle, which is about how far a corner moves.
            drift, self._earlier = np.abs(self.poses - self._earlier).max(initial=0), self.poses.copy()
            self.at_rest = drift < REST_DRIFT and all(push.frame < self.frame for push in self.scene.pushes)


def simulate(
    scene: Scene, frames: int, each_frame: Callable[[World], None] = lambda _: None, least: int | None = None
) -> Trial:
    """`each_frame` is called after each step. After `least` frames, the trial ends once all is at rest."""
    world, count = RigidWorld(scene), len(scene.objects)
    origins, turns, motion = [], [], []
    touching = np.zeros((frames, count + 1, count + 1), bool)
    while world.frame < frames and not (world.at_rest and world.frame >= (least or frames)):
        touching[world.frame][*world.contacts().T] = True
        world.step()
        mujoco.mj_comVel(world.model, world.data)
        origins.append(world.data.xpos[world.bodies])
        turns.append(world.data.xmat[world.bodies].reshape(-1, 3, 3))
        motion.append(world.data.cvel[world.bodies])
        each_frame(world)
    touching = (touching | touching.mT)[: world.frame, :count, :count]
    return _trial(scene, np.array(origins), np.array(turns), np.array(motion), touching)


def _trial(
    scene: Scene, origins: np.ndarray, turns: np.ndarray, motion: np.ndarray, touching: np.ndarray
) -> Trial:
    middles, halves = np.array([bounds(each) for each in scene.objects]).swapaxes(0, 1)
    spins, velocities = np.split(motion, 2, axis=-1)
    before = np.concatenate([velocities[:1], velocities[:-1]])
    target, zone = scene.row(scene.target), scene.row(scene.zone)
    # Physion puts occluders on the camera's side of the room, and distractors across from it.
    sides = [np.dot(each.position, scene.camera.position) > 0 for each in scene.objects if each.is_scenery]
    materials = [(each.mass, each.friction, each.bounciness) for each in scene.objects]
    mass, friction, bounciness = np.array(materials, float).T
    return Trial(
        target=target,
        zone=zone,
        probe=scene.row(scene.pushes[0].id) if scene.pushes else -1,
        distractors=sides.count(np.False_),
        occluders=sides.count(np.True_),
        mass=mass,
        friction=np.where(np.isnan(mass), np.nan, friction),
        bounciness=np.where(np.isnan(mass), np.nan, bounciness),
        centres=origins + np.matvec(turns, middles),
        half_axes=halves[:, :, None] * turns.mT,
        turns=turns @ turns[0].mT,
        velocities=velocities,
        spins=spins,
        touching=touching,
        impacts=np.linalg.norm(before[:, :, None] - before[:, None], axis=-1) * touching,
        on_zone=touching[:, target, zone],
        cloth_gap=np.full(len(origins), np.nan),
    )
