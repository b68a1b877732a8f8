"""The stock walkers' dynamics, observations and terminations, in about a third of the time.

The stock `step` spends more than half its time in per-joint Python objects. This asks PyBullet for the same
quantities in a few array calls, and simulates a `Twin`.
"""

import math
from collections.abc import Iterable

import numpy as np

from ifo.arrays import Array
from ifo.sim.batch import Batch
from ifo.sim.bullet import bullet
from ifo.sim.task import Task
from ifo.sim.twin import FLOOR, Twin

# Each with the links that cannot reach the floor from the least height at which its episodes go on.
STOCK_WALKERS = {
    f"pybullet_envs_gymnasium.gym_locomotion_envs:{name}BulletEnv": aloft
    for name, aloft in (
        ("Hopper", ("torso", "thigh")),
        ("Walker2D", ("torso", "thigh", "thigh_left")),
        ("HalfCheetah", ()),
        ("Ant", ()),
    )
}
START_ANGLE = 0.1  # a stock episode starts with each joint within this of zero


class WalkerBatch:
    """It has the methods of `Batch`. One stock environment lends its rules and its camera."""

    def __init__(self, task: Task, size: int, seed: int, render_mode: str | None = None) -> None:
        self.task, self.original = task, Batch(task, 1, seed, render_mode)
        self.stock = self.original.envs[0].unwrapped
        self.twin = Twin(self.stock, self.original.clients[0], STOCK_WALKERS[str(task.spec.entry_point)])
        self.clients = [self.twin.connect() for _ in range(size)]
        self.body = self.twin.body
        self.at_rest = [bullet.saveState(client) for client in self.clients]
        robot = self.stock.robot
        self.torques = np.array([robot.power * joint.power_coef for joint in robot.ordered_joints])
        self.feet = {self.twin.names.index(name): index for index, name in enumerate(robot.foot_list)}
        self.airborne = [0.0] * len(self.feet)
        self.contacts = [self.airborne] * size
        self.distances = np.zeros(size)

        # An observation is columns of the state, scaled and shifted: the root's 8, each joint's 2, and the feet's.
        lower, upper = task.robot()[1].limits[-len(self.torques) :].T
        self.angles, self.speeds = (slice(first, 8 + 2 * len(lower), 2) for first in (8, 9))
        rest = 7 + np.arange(task.observation_size)
        joints, others = np.split(rest, [2 * len(lower)])
        self.columns = np.insert(others, 8, joints.reshape(2, -1).T.ravel())
        self.scales, self.shifts = np.ones(len(rest)), np.zeros(len(rest))
        self.scales[self.angles], self.scales[self.speeds] = 2 / (upper - lower), 0.1
        self.shifts[self.angles] = (lower + upper) / (lower - upper)
        self.reseed(seed)

    def close(self) -> None:
        self.original.close()
        for client in self.clients:
            bullet.disconnect(client)

    def reseed(self, seed: int) -> None:
        self.randoms = [np.random.default_rng(seed + index) for index in range(len(self.clients))]
        for index in range(len(self.clients)):
            self.reset(index)

    def reset(self, index: int) -> Array:
        self._clear(index)
        angles = self.randoms[index].uniform(-START_ANGLE, START_ANGLE, len(self.torques))
        for joint, angle in zip(self.body.joints, angles, strict=True):
            bullet.resetJointState(self.body.id, joint, angle, 0, self.clients[index])
        observation, _ = self._first_observation(index)
        self.contacts[index] = self.airborne  # until a step, PyBullet reports those of the last episode
        return observation

    def reset_to(self, index: int, pose: Array, velocity: Array) -> tuple[Array, bool]:
        self._clear(index)
        self.body.place(self.clients[index], pose, velocity)
        bullet.stepSimulation(self.clients[index])  # which finds the contacts
        return self._first_observation(index)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        body, joints = self.body.id, self.body.joints
        for client, torques in zip(self.clients, (actions * self.torques).tolist(), strict=False):
            bullet.setJointMotorControlArray(
                body, joints, bullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
            )
            bullet.stepSimulation(client)
        self.actions = actions
        self.state, self.alive, terminated = self._read(range(len(actions)))
        return self._observations(self.state), np.array(terminated), np.zeros(len(actions), dtype=bool)

    def readings(self, count: int) -> Array:
        return self.state[:count, : 7 + len(self.torques)]

    def picture(self, index: int) -> Array:
        body, client = self.task.robot()[0], self.original.clients[0]
        body.place(client, body.poses(self.readings(index + 1)[index]))
        self.stock.robot.body_real_xyz = self.state[index, :3]  # what the stock camera follows
        return self.original.picture(0)

    def true_rewards(self) -> Array:
        """Ask after every step, or not at all."""
        stock, before = self.stock, self.distances.copy()
        self.distances[:] = [self._distance(client) for client in self.clients]
        felt = self._observations(self.state, limit=np.inf)
        rewards = self.alive + (before - self.distances) / stock.scene.dt
        rewards += stock.electricity_cost * np.abs(self.actions * felt[:, self.speeds]).mean(1)
        rewards += stock.stall_torque_cost * np.square(self.actions).mean(1)
        return rewards + stock.joints_at_limit_cost * (np.abs(felt[:, self.angles]) > 0.99).sum(1)

    def _clear(self, index: int) -> None:
        bullet.restoreState(self.at_rest[index], physicsClientId=self.clients[index])
        self.contacts[index] = self.airborne

    def _first_observation(self, index: int) -> tuple[Array, bool]:
        state, _, terminated = self._read([index])
        self.distances[index] = self._distance(self.clients[index])
        return self._observations(state)[0], terminated[0]

    def _read(self, indices: Iterable[int]) -> tuple[Array, list[float], list[bool]]:
        """For each copy: its state as one row, its reward for being alive, and whether its episode is over."""
        body, joints, root, stock, feet = self.body.id, self.body.joints, self.body.root_link, self.stock, self.feet
        rows, alive, terminated = [], [], []
        for index in indices:
            client = self.clients[index]
            if root < 0:
                position, quaternion = bullet.getBasePositionAndOrientation(body, client)
                velocity = bullet.getBaseVelocity(body, client)[0]
            else:
                position, quaternion, _, _, _, _, velocity, _ = bullet.getLinkState(body, root, 1, 0, client)
            angles, speeds, _, _ = zip(*bullet.getJointStates(body, joints, client), strict=True)
            roll, pitch, yaw = bullet.getEulerFromQuaternion(quaternion)
            (x, y, z), (vx, vy, vz) = position, velocity
            # The stock bearing is taken from the mean of all links; the root's differs by under 0.001 rad.
            bearing = math.atan2(-y, stock.walk_target_x - x) - yaw
            cos, sin = 0.3 * math.cos(yaw), 0.3 * math.sin(yaw)
            # The stock observation holds the contacts of the step before.
            stock.robot.feet_contact = touched = self.contacts[index]
            rows.append((
                *position, *quaternion, *angles, *speeds,
                z - stock.robot.initial_z, math.sin(bearing), math.cos(bearing),
                cos * vx + sin * vy, cos * vy - sin * vx, 0.3 * vz, roll, pitch, *touched,
            ))  # fmt: skip
            stock._alive = stock.robot.alive_bonus(z, pitch)
            alive.append(stock._alive)
            terminated.append(stock._isDone())
            self.contacts[index] = touching = self.airborne.copy()
            for contact in bullet.getContactPoints(body, FLOOR, -2, -2, client):
                if contact[3] in feet:
                    touching[feet[contact[3]]] = 1.0
        return np.array(rows, dtype=float), alive, terminated

    def _observations(self, state: Array, limit: float = 5) -> Array:
        scaled = state.take(self.columns, axis=1) * self.scales + self.shifts
        return np.minimum(np.maximum(scaled, -limit), limit, dtype=np.float32)

    def _distance(self, client: int) -> float:
        """From the target to the mean of the stock robot's parts: all its links, a free base, and the floor."""
        links = bullet.getLinkStates(self.body.id, range(len(self.twin.names)), 0, 0, client)
        places = [link[0] for link in links] + [
            link[4] for link, own in zip(links, self.twin.merged, strict=True) if own
        ]
        if self.body.floating:
            places.append(self.body.root_frame(client)[0])
        xs, ys, _ = zip(*places, strict=True)
        parts = len(self.stock.robot.parts)
        return math.hypot(self.stock.walk_target_x - sum(xs) / parts, sum(ys) / parts)


AnyBatch = Batch | WalkerBatch


def fastest_batch(task: Task, size: int, seed: int, render_mode: str | None = None) -> AnyBatch:
    return (WalkerBatch if task.spec.entry_point in STOCK_WALKERS else Batch)(task, size, seed, render_mode)
