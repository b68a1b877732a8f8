"""A Gymnasium environment for any robot in a URDF or MJCF file."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pybullet_data
from gymnasium.spaces import Box

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.sim.body import find_body, joint_infos, moving_joints
from ifo.sim.bullet import bullet, set_up_world
from ifo.sim.camera import following_picture
from ifo.sim.skeleton import ROOT, X, Z

STEP_SECONDS, SUBSTEPS = 1 / 60, 4
START_NOISE = 0.05  # radians or metres, on every joint
STEEPEST = np.cos(1.0)  # a body that leans further than 1 rad has fallen


class ModelEnv(gymnasium.Env):
    """The robot on a flat floor, with a torque on each joint that has a motor.

    The reward, 1 for staying up plus the speed along x, serves only `ifo eval` and `ifo expert`.
    """

    metadata = {"render_modes": ["human", "rgb_array"], "render_fps": 60}  # noqa: RUF012

    def __init__(self, path: str, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        model = _parse(Path(path))
        self.client = client = bullet.connect(bullet.GUI if render_mode == "human" else bullet.DIRECT)
        try:
            self._build(path, model)
        except (bullet.error, IfoError) as error:
            bullet.disconnect(client)
            raise IfoError(f"Cannot use {path}: {error}") from error
        self.action_space = Box(-1, 1, (len(self.motors),), np.float32)
        self.observation_space = Box(-np.inf, np.inf, self._observe(touching=set())[0].shape, np.float32)

    def _build(self, path: str, model: ElementTree.Element) -> None:
        client = self.client
        set_up_world(client, STEP_SECONDS, SUBSTEPS, solver_iterations=10)
        if model.tag == "mujoco":
            loaded = bullet.loadMJCF(path, flags=bullet.URDF_GOOGLEY_UNDEFINED_COLORS, physicsClientId=client)
        else:
            loaded = [bullet.loadURDF(path, physicsClientId=client)]
        robot = max(loaded, key=lambda candidate: len(moving_joints(candidate, client)))
        for other in set(loaded) - {robot}:
            bullet.removeBody(other, client)
        self.body = body = find_body(client)
        infos = joint_infos(robot, client)
        gears = {motor.get("joint"): _motor_torque(motor) for motor in model.iterfind("actuator/motor")}
        moving = moving_joints(robot, client)
        torques = {joint: gears.get(infos[joint][1].decode(), 0 if gears else infos[joint][10]) for joint in moving}
        self.motors = [joint for joint, torque in torques.items() if torque > 0]
        self.torques = np.array([torques[joint] for joint in self.motors])
        if not self.motors:
            raise IfoError("no joint has a motor. Give joints an effort limit (URDF) or a <motor> (MJCF).")
        # PyBullet starts every joint with a brake on
        bullet.setJointMotorControlArray(
            robot, moving, bullet.VELOCITY_CONTROL, forces=[0] * len(moving), physicsClientId=client
        )

        self.limits = np.array(
            [infos[joint][8:10] if infos[joint][8] < infos[joint][9] else (-np.inf, np.inf) for joint in body.joints]
        )
        self.start = body.poses(np.array(body.read(client)))
        self.start[ROOT:] = np.clip(0, *self.limits.T)
        body.place(client, self.start)
        self.links = sorted({shape[1] for shape in bullet.getVisualShapeData(robot, 0, client)})
        boxes = np.array([bullet.getAABB(robot, link, client) for link in self.links]).reshape(-1, 3)
        self.size = float(np.ptp(boxes, axis=0).max())
        self.can_fall = body.floating or any(coordinate == Z for _, coordinate, _ in body.root_joints)
        if self.can_fall:
            self.start[Z] += 0.02 * self.size - boxes[:, Z].min()
        floor_height = 0 if self.can_fall else -2 * self.size
        self.floor = bullet.loadURDF(
            f"{pybullet_data.getDataPath()}/plane100.urdf", [0, 0, floor_height], physicsClientId=client
        )
        self.saved = bullet.saveState(client)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        bullet.restoreState(self.saved, physicsClientId=self.client)
        pose = self.start.copy()
        pose[ROOT:] = np.clip(
            pose[ROOT:] + self.np_random.uniform(-START_NOISE, START_NOISE, len(self.limits)), *self.limits.T
        )
        self.body.place(self.client, pose)
        return self._observe(touching=set())[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        forces = (np.clip(action, -1, 1) * self.torques).tolist()
        bullet.setJointMotorControlArray(
            self.body.id, self.motors, bullet.TORQUE_CONTROL, forces=forces, physicsClientId=self.client
        )
        bullet.stepSimulation(self.client)
        touching = {contact[3] for contact in bullet.getContactPoints(self.body.id, self.floor, -2, -2, self.client)}
        observation, speed, uprightness = self._observe(touching)
        fallen = self.can_fall and (uprightness < STEEPEST or self.body.root_link in touching)
        return observation, 1 + speed, bool(fallen), False, {}

    def render(self) -> Any:
        return following_picture(self.client, np.array(self.body.root_frame(self.client)[0]), self.size)

    def close(self) -> None:
        if self.client >= 0:
            bullet.disconnect(self.client)
            self.client = -1

    def _observe(self, touching: set[int]) -> tuple[Array, float, float]:
        """The observation, the speed along x, and the cosine of the body's lean."""
        body, client = self.body, self.client
        if body.root_link < 0:
            position, quaternion = bullet.getBasePositionAndOrientation(body.id, client)
            velocity, spin = bullet.getBaseVelocity(body.id, client)
        else:
            position, quaternion, *_, velocity, spin = bullet.getLinkState(body.id, body.root_link, 1, 1, client)
        turn = bullet.getMatrixFromQuaternion(bullet.getDifferenceQuaternion(body.upright, quaternion))
        angles, speeds, _, _ = zip(*bullet.getJointStates(body.id, body.joints, client), strict=True)
        contacts = [link in touching for link in self.links]
        values = [
            position[Z if self.can_fall else X],
            *turn[::3],
            *turn[7:],
            *velocity,
            *spin,
            *np.sin(angles),
            *np.cos(angles),
            *speeds,
            *contacts,
        ]
        return np.array(values, dtype=np.float32), velocity[0], turn[8]


def _parse(path: Path) -> ElementTree.Element:
    try:
        model = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise IfoError(f"Cannot read {path}: {error}") from error
    if model.tag not in ("robot", "mujoco"):
        raise IfoError(f"{path} is neither URDF nor MJCF: it starts with <{model.tag}>.")
    return model


def _motor_torque(motor: ElementTree.Element) -> float:
    reach = max(abs(float(value)) for value in motor.get("ctrlrange", "1").split())
    return abs(float(motor.get("gear", "1").split()[0])) * reach
