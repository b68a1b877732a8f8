"""A robot inside a running PyBullet simulation: reading its pose, and putting it in one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.sim.bullet import bullet
from ifo.sim.skeleton import ROOT, ROOT_EULER, YAW


@dataclass(frozen=True, eq=False)
class Body:
    """Where a pose's coordinates live in PyBullet. It holds for every copy of one environment."""

    id: int
    root_link: int
    floating: bool
    root_joints: tuple[tuple[int, int, float], ...]  # (joint, the root coordinate it drives, sign)
    joints: tuple[int, ...]
    upright: Array  # the root's quaternion when yaw, roll and pitch are zero

    def root_frame(self, client: int) -> Any:
        if self.root_link < 0:
            return bullet.getBasePositionAndOrientation(self.id, client)
        return bullet.getLinkState(self.id, self.root_link, 0, 1, client)[:2]

    def read(self, client: int) -> list[float]:
        """Root position, root quaternion and joint positions: cheap, for `poses` to convert in bulk."""
        position, quaternion = self.root_frame(client)
        states = bullet.getJointStates(self.id, self.joints, client) or ()
        return [*position, *quaternion, *(state[0] for state in states)]

    def poses(self, readings: Array) -> Array:
        """Poses [..., D] from the results of `read`."""
        turns = Rotation.from_quat(readings[..., 3:7].reshape(-1, 4)) * Rotation.from_quat(self.upright).inv()
        angles = turns.as_euler(ROOT_EULER).reshape(*readings.shape[:-1], 3)
        return np.concatenate([readings[..., :3], angles, readings[..., 7:]], axis=-1)

    def place(self, client: int, pose: Array, velocity: Array | None = None) -> None:
        """Put the robot in `pose`, its coordinates changing at `velocity` per second."""
        velocity = np.zeros_like(pose) if velocity is None else velocity
        for joint, angle, speed in zip(self.joints, pose[ROOT:], velocity[ROOT:], strict=True):
            bullet.resetJointState(self.id, joint, angle, speed, client)
        yaw_speed, roll_speed, pitch_speed = velocity[YAW:ROOT]
        if self.floating:
            turn = Rotation.from_euler(ROOT_EULER, pose[YAW:ROOT])
            quaternion = (turn * Rotation.from_quat(self.upright)).as_quat()
            bullet.resetBasePositionAndOrientation(self.id, pose[:3], quaternion, client)
            spin = turn.apply([roll_speed, pitch_speed, yaw_speed])
            bullet.resetBaseVelocity(self.id, velocity[:3], spin, client)
        elif self.root_joints:
            # A root hinge need not pass through the root, so the slides make up for where it swings it.
            for joint, coordinate, sign in self.root_joints:
                factor = sign * (coordinate >= YAW)
                bullet.resetJointState(self.id, joint, factor * pose[coordinate], factor * velocity[coordinate], client)
            state = bullet.getLinkState(self.id, self.root_link, 1, 1, client)
            for joint, coordinate, sign in self.root_joints:
                if coordinate < YAW:
                    shift = pose[coordinate] - state[0][coordinate]
                    speed = velocity[coordinate] - state[6][coordinate]
                    bullet.resetJointState(self.id, joint, sign * shift, sign * speed, client)


def body_ids(client: int) -> list[int]:
    return [bullet.getBodyUniqueId(index, client) for index in range(bullet.getNumBodies(client))]


def isolate(body: Body, client: int) -> None:
    """Remove everything but the robot from the scene."""
    for other in body_ids(client):
        if other != body.id:
            bullet.removeBody(other, client)


def joint_infos(body_id: int, client: int) -> list[Any]:
    return [bullet.getJointInfo(body_id, joint, client) for joint in range(bullet.getNumJoints(body_id, client))]


def moving_joints(body_id: int, client: int) -> list[int]:
    return [info[0] for info in joint_infos(body_id, client) if info[2] != bullet.JOINT_FIXED]


def world_axis(body_id: int, joint: int, client: int) -> Array:
    orientation = bullet.getLinkState(body_id, joint, 0, 1, client)[1]
    axis = Rotation.from_quat(orientation).apply(bullet.getJointInfo(body_id, joint, client)[13])
    return axis / np.linalg.norm(axis)


def find_body(client: int) -> Body:
    """The body with the most joints. Its root is its first visible link. Leaves all joints at zero."""
    body_id = max(body_ids(client), key=lambda candidate: len(moving_joints(candidate, client)))
    infos = joint_infos(body_id, client)
    moving = moving_joints(body_id, client)
    if not moving or any(infos[joint][2] not in (bullet.JOINT_REVOLUTE, bullet.JOINT_PRISMATIC) for joint in moving):
        raise IfoError("The pose encoder needs a robot with joints, each a hinge or a slide.")
    for joint in moving:
        bullet.resetJointState(body_id, joint, 0, 0, client)

    floating = bullet.getDynamicsInfo(body_id, -1, client)[0] > 0
    visible = {shape[1] for shape in bullet.getVisualShapeData(body_id, 0, client)}
    root = -1
    root_joints = []
    while not floating and root not in visible:
        children = [info[0] for info in infos if info[16] == root]
        if len(children) != 1:
            break
        root = children[0]
        if root in moving:
            axis = world_axis(body_id, root, client)
            along = int(np.abs(axis).argmax())
            if abs(axis[along]) < 0.999:
                raise IfoError(f"Joint {infos[root][1].decode()} carries the whole robot: its axis must be x, y or z.")
            coordinate = along if infos[root][2] == bullet.JOINT_PRISMATIC else YAW + (along + 1) % 3
            root_joints.append((root, coordinate, float(np.sign(axis[along]))))
    frame = (
        bullet.getBasePositionAndOrientation(body_id, client)
        if root < 0
        else bullet.getLinkState(body_id, root, 0, 1, client)
    )
    joints = tuple(joint for joint in moving if joint > root)
    return Body(body_id, root, floating, tuple(root_joints), joints, np.array(frame[1]))
