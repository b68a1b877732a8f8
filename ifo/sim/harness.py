"""A harness for a planar robot: it tows it along x and holds it upright, with limited force."""

from dataclasses import dataclass, replace

import numpy as np

from ifo.sim.body import Body
from ifo.sim.bullet import bullet
from ifo.sim.skeleton import PITCH, Skeleton, X, Z

PULL = 1.7  # newtons for each kilogram of the robot, at full strength
LEVER = 0.65  # in body sizes: the torque is that pull at this height
RIGHTING = 0.03  # of the error in pitch, in each step of the solver
PROGRESS, STRENGTHS = (0.15, 0.33, 0.54, 0.8, 1), (1, 0.37, 0.1, 0.03, 0)


@dataclass(frozen=True)
class Harness:
    speed: float  # m/s
    strength: float = 1.0

    def faded(self, progress: float) -> Harness:
        """It has no strength from a `progress` of 1."""
        return replace(self, strength=float(np.interp(progress, PROGRESS, STRENGTHS)))

    def attach(self, body: Body, skeleton: Skeleton, client: int) -> None:
        """It is the motors of the root's own joints, which PyBullet solves with the contacts and so keeps stable."""
        links = range(bullet.getNumJoints(body.id, client))
        force = self.strength * PULL * sum(bullet.getDynamicsInfo(body.id, link, client)[0] for link in links)
        joints = {coordinate: (joint, sign) for joint, coordinate, sign in body.root_joints}
        (slide, forward), (hinge, tipping) = joints[X], joints[PITCH]
        bullet.setJointMotorControlArray(
            body.id,
            [slide, hinge],
            bullet.POSITION_CONTROL,
            targetPositions=[0, tipping * skeleton.rest[PITCH]],
            targetVelocities=[forward * self.speed, 0],
            positionGains=[0, RIGHTING],
            velocityGains=[1, 1],
            forces=[force, force * LEVER * skeleton.size],
            physicsClientId=client,
        )


def takes_a_harness(body: Body) -> bool:
    return {coordinate for _, coordinate, _ in body.root_joints} == {X, Z, PITCH}
