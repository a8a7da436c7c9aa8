"""Lawful scenes of things that are thrown, dropped, slid and left alone, and the record of their motion."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from physlens.lab.engine import SUBSTEPS, World
from physlens.lab.renderer import placements_in
from physlens.physics.scene import PRIMITIVE, Push, Scene, SceneObject
from physlens.physics.trial import GRAVITY

# How often each is drawn. Hollow shapes are slow to simulate and to draw.
MODELS = {
    "sphere": 10,
    "cube": 8,
    "cylinder": 5,
    "cone": 3,
    "pyramid": 2,
    "pentagon": 2,
    "octahedron": 2,
    "platonic": 3,
    "triangular_prism": 2,
    "pipe": 0.5,
}
ROLES = {"thrown": 5, "entering": 4, "sliding": 2, "resting": 2, "stacked": 1}
SPARE = 0  # the row of an object that waits behind a wall, for the twins in which one appears
UP = np.array([0, 1, 0])
TICK = 0.005  # the longest step, in seconds
SPRING = 140  # of a contact, in radians a second
SLACK = 1  # joules for each kilogram of the lightest object: a rise of 10 cm
Meddler = Callable[[World], Iterator[None]]


class Motion(NamedTuple):
    placements: np.ndarray  # (frames, objects, 3, 4)
    centres: np.ndarray  # (frames, objects, 3)
    velocities: np.ndarray  # (frames, objects, 3), zero for what is fixed
    touched: np.ndarray  # (frames, objects, objects + 1), since the frame before. The floor is last
    energy: np.ndarray  # (frames,), in joules


class Clock(NamedTuple):
    frames: int
    fps: float
    pace: float  # simulated seconds in one of video. Below 1, things fall as larger ones would

    @property
    def steps(self) -> int:
        """In each frame."""
        return int(np.ceil(self.pace / self.fps / TICK))

    @property
    def tick(self) -> float:
        return self.pace / self.fps / self.steps


def weighted(random: Generator, weights: Mapping[str, float]) -> str:
    return str(random.choice(list(weights), p=np.divide(list(weights.values()), sum(weights.values()))))


def random_scene(random: Generator, clock: Clock, reach: float, spare_size: float) -> Scene:
    """Free objects come first, then fixed ones. What enters is thrown from `reach` metres to one side."""
    objects: list[SceneObject] = []
    pushes: list[Push] = []

    def add(position: np.ndarray | tuple, size: float | np.ndarray, model: str = "", **fields: Any) -> None:
        model = model or weighted(random, MODELS)
        scale = size * (np.ones(3) if model == "sphere" else random.uniform(0.75, 1.25, 3))
        turn, mass, (x, y, z) = (0, random.uniform(0, 360), 0), 10 * scale.prod(), scale
        each = SceneObject(len(objects) + 1, model, PRIMITIVE, tuple(position), turn, (x, y, z), mass)
        bounciness = random.choice([0.15, 0.4, 0.6, 0.75, 0.85])
        objects.append(each._replace(friction=random.uniform(0.1, 0.6), bounciness=bounciness, **fields))

    def throw(velocity: np.ndarray | tuple, step: int = 0) -> None:
        each = objects[-1]
        point = each.position + each.scale * random.normal((0, 0.45, 0), 0.05)
        pushes.append(Push(step, each.id, tuple(np.multiply(velocity, each.mass or 0)), tuple(point)))

    add((0, 0, 30), spare_size)
    count, typical = random.integers(1, 6), random.uniform(0.45, 0.85)
    places = random.permutation([(x, 0, z) for x in (-1.4, 0, 1.4) for z in (-0.7, 0.7)])
    for number, place in enumerate(places[:count] + random.uniform(-0.15, 0.15, (count, 3)) * (1, 0, 1)):
        size, role = typical * random.uniform(0.75, 1.15), weighted(random, ROLES)
        inward = random.normal(-0.9 * place, (1.2, 0, 0.4))
        if role == "thrown":
            add(place + random.uniform(0.2, 2) * UP, size)
            throw(inward + random.uniform(-1, 4.5) * UP)
        elif role == "entering":
            start = np.array([random.choice([-1, 1]) * (reach + size), 0, 1.1 * (number - count / 2) + 0.5])
            flight = random.uniform(0.7, 1.3)
            add(start, size)
            step = int(random.uniform(0, 0.7) * clock.frames * clock.steps)
            throw((place - start) / flight + (0, GRAVITY * flight / 2, 0), step)
        else:
            add(place, size, "cube" if role == "stacked" else "")
            if role == "sliding":
                throw(2 * inward)
            elif role == "stacked":
                add(place + objects[-1].scale[1] * UP, 0.8 * size)
    for _ in range(random.integers(4)):  # scenery behind
        place = random.uniform((-5, 0, 2.6), (5, 0, 6))
        add(
            place,
            random.uniform(0.5, (2, 3, 1.2)),
            random.choice(["cube", "cylinder", "cone"]),
            kinematic=True,
        )
    if random.random() < 0.3:  # a wall to bounce off
        place = np.array([random.choice([-2.5, 2.5]), 0, 0])
        add(place, np.array([0.2, random.uniform(0.4, 1.5), 2]), "cube", kinematic=True, rotation=(0, 0, 0))
    if random.random() < 0.35:  # an occluder
        place = random.uniform((-1.3, 0, -1.9), (1.3, 0, -1.6))
        add(place, random.uniform((0.2, 0.7, 0.1), (0.8, 2, 0.2)), "cube", kinematic=True, rotation=(0, 0, 0))
    return Scene(tuple(objects), tuple(pushes))


def gains_energy(scene: Scene, clock: Clock, motion: Motion) -> bool:
    """Now and then the engine breaks a law itself, as when objects start inside each other."""
    # A contact stores energy for a frame or two, and gives it back.
    recent = sliding_window_view(np.pad(motion.energy, (3, 0), "edge"), 3).max(axis=1)[:-1]
    gains = motion.energy - recent
    gains[[push.frame // clock.steps for push in scene.pushes]] = 0
    return bool(gains.max() > SLACK * min(each.mass or np.inf for each in scene.objects[SPARE + 1 :]))


def record(scene: Scene, clock: Clock, onset: int = 0, meddle: Meddler | None = None) -> Motion:
    """`meddle` starts just after the frame before `onset`, and is resumed before each step until it ends."""
    world, count = _elastic(World(scene), clock), len(scene.objects)
    motion = Motion(
        np.zeros((clock.frames, count, 3, 4)),
        np.zeros((clock.frames, count, 3)),
        np.zeros((clock.frames, count, 3)),
        np.zeros((clock.frames, count, count + 1), bool),
        np.zeros(clock.frames),
    )
    meddling: Iterator[None] = iter(())
    for frame in range(clock.frames):
        if meddle and frame == onset:
            meddling = meddle(world)
        touched = np.zeros((count + 1, count + 1), bool)
        for _ in range(clock.steps):
            next(meddling, None)
            world.step()
            touched[*world.contacts().T] = True
        motion.placements[frame], motion.centres[frame] = placements_in(world), world.data.xipos[world.bodies]
        motion.velocities[frame, world.free] = velocities_in(world)
        motion.touched[frame] = (touched | touched.T)[:count]
        motion.energy[frame] = world.data.energy.sum()
    return motion


def velocities_in(world: World) -> np.ndarray:
    """(free, 3): of the centres of mass, where the engine's own are of the bases."""
    return world.data.cvel[world.bodies[world.free], 3:]


def _elastic(world: World, clock: Clock) -> World:
    """Contacts are damped springs in short steps, so that bounces are lively and frames evenly spaced."""
    logs = np.log([*(each.bounciness for each in world.scene.objects), 0.9])
    damping = 2 * SPRING * -logs / np.hypot(np.pi, logs)
    friction = np.array([*(each.friction for each in world.scene.objects), 0])
    world.model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_ENERGY
    world.model.opt.timestep = clock.tick / SUBSTEPS
    world.model.geom_solref[:, 0], world.model.geom_solref[:, 1] = -(SPRING**2), -damping[world.geom_rows]
    world.model.geom_friction[:, 0] = friction[world.geom_rows]
    return world
