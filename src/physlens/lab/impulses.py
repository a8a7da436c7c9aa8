"""A step with hard contacts and Coulomb friction, as Unity's engine takes it, solved by MuJoCo.

MuJoCo's own contacts are springs, and push sliding objects apart. Here each contact is instead told what
velocity to reach by the end of the step. docs/lab.md says where the constants come from.
"""

import mujoco
import numpy as np

from physlens.physics.scene import Scene
from physlens.physics.trial import STEP_SECONDS

FLOOR_MATERIAL = (0.6, 0.6, 0)  # dynamic friction, static friction and bounciness
CONTACT_OFFSET = 0.01  # of each of two objects: they touch when nearer than the sum
BOUNCE_SPEED = 2  # slower impacts do not bounce
STICK_SPEED = 0.1  # slower contacts have static friction
# Each step undoes this share of an overlap, at no more than this speed.
SEPARATION_SHARE, SEPARATION_SPEED = 0.3, 0.3
ROUNDS, SETTLED_SPEED = 12, 0.003


class Impulses:
    @staticmethod
    def prepare(spec: mujoco.MjSpec) -> None:
        option, off = spec.option, mujoco.mjtDisableBit
        option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 3
        option.iterations, option.tolerance = 20, 1e-5
        option.enableflags = mujoco.mjtEnableBit.mjENBL_SPECULATIVE
        option.disableflags = off.mjDSBL_REFSAFE | off.mjDSBL_ISLAND
        for geom in spec.geoms:
            geom.solimp[:2], geom.margin = 0.9, CONTACT_OFFSET

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, scene: Scene, rows: np.ndarray) -> None:
        """`rows` gives each geom's object, and -1 for the floor."""
        self.model, self.data = model, data
        own = [(each.friction, each.static_friction, each.bounciness) for each in scene.objects]
        materials = np.array([*own, FLOOR_MATERIAL])[rows]
        dynamic, static, bounciness = ((materials[:, None] + materials) / 2).reshape(-1, 3).T
        flat = np.isin(model.geom_type, [mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_PLANE])
        both_flat = np.outer(flat, flat).ravel()
        self._pairs = np.array([dynamic, np.maximum(static, dynamic), bounciness, both_flat])
        self._gyroscopic = data.qfrc_bias.reshape(-1, 6)[:, 3:]
        self.set_pace(STEP_SECONDS, SETTLED_SPEED)

    def set_pace(self, seconds: float, settled_speed: float) -> None:
        self.model.opt.timestep = self._seconds = seconds
        self._settled_speed = settled_speed
        # With this spring, the distance that MuJoCo gives for a contact about to happen is the true one.
        self.model.geom_solref[:] = -1 / seconds**2, -1 / seconds

    def advance(self) -> None:
        mujoco.mj_fwdVelocity(self.model, self.data)
        self._gyroscopic[:] = 0  # Unity has none
        mujoco.mj_fwdAcceleration(self.model, self.data)
        if self.data.nefc:
            self._solve()
        else:
            mujoco.mj_fwdConstraint(self.model, self.data)
        mujoco.mj_Euler(self.model, self.data)
        mujoco.mj_fwdPosition(self.model, self.data)

    def _solve(self) -> None:
        model, data, contacts = self.model, self.data, self.data.contact
        active = slice(None) if data.nefc == 3 * data.ncon else contacts.efc_address >= 0
        pairs, gaps = contacts.geom[active] @ (model.ngeom, 1), contacts.dist[active]
        dynamic, static, bounciness, both_flat = self._pairs[:, pairs]
        velocities = data.efc_vel.reshape(-1, 3)
        parting, slip = velocities[:, 0], np.hypot(velocities[:, 1], velocities[:, 2])

        # Unity holds a patch at two anchors, each with the whole of its friction. A box's corner has one.
        anchors = 2 - both_flat * (np.bincount(pairs)[pairs] == 1)
        friction = anchors * np.where(slip < STICK_SPEED, static, dynamic)
        contacts.friction[active, :2] = friction[:, None]
        contacts.mu[active] = friction / model.opt.impratio**0.5

        closing = -gaps / self._seconds
        wanted = np.minimum(closing, np.minimum(SEPARATION_SHARE * np.abs(closing), SEPARATION_SPEED))
        if parting.min() < -BOUNCE_SPEED:
            bounces = (parting < np.minimum(wanted, -BOUNCE_SPEED)) & (bounciness > 0)
            wanted = np.where(bounces, -bounciness * parting, wanted)
        change = wanted - parting

        # The solver parts a sliding pair at friction times slip, so ask for that much less (De Saxcé's
        # correction). The slip that counts is the one after the step: guess it, then solve until it settles.
        slip = np.maximum(slip - 3 * friction * np.maximum(change, 0), 0)
        accelerations, after = data.efc_aref.reshape(-1, 3), np.empty(data.nefc)
        accelerations[:] = velocities / -self._seconds
        for _ in range(ROUNDS):
            accelerations[:, 0] = (change - friction * slip) / self._seconds
            mujoco.mj_fwdConstraint(model, data)
            mujoco.mj_mulJacVec(model, data, after, data.qvel + self._seconds * data.qacc)
            guess, slip = slip, np.hypot(after[1::3], after[2::3])
            if (friction * np.abs(slip - guess)).max() < self._settled_speed:
                break
            data.qacc_warmstart[:] = data.qacc
