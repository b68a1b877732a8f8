"""Several copies of one environment, stepped together in one process."""

import math
from typing import Any

import numpy as np

from ifo.arrays import Array
from ifo.sim.bullet import bullet
from ifo.sim.task import Task, make_env

STOCK_WALKERS = {
    f"pybullet_envs_gymnasium.gym_locomotion_envs:{name}BulletEnv"
    for name in ("Hopper", "Walker2D", "HalfCheetah", "Ant")
}
STOCK_PICTURE = 96, 72


class Batch:
    """Steps any environment through its own `step`. Nothing resets by itself."""

    def __init__(self, task: Task, size: int, seed: int, render_mode: str | None = None) -> None:
        self.task = task
        made = [make_env(task.spec, render_mode) for _ in range(size)]
        self.envs = [env for env, _ in made]
        self.clients = [client or 0 for _, client in made]
        for env in self.envs:
            if hasattr(env.unwrapped, "_render_width"):  # a stock one, whose 320×240 would cost ten times as much
                env.unwrapped._render_width, env.unwrapped._render_height = STOCK_PICTURE
        self.reseed(seed)

    def reseed(self, seed: int) -> None:
        for index, env in enumerate(self.envs):
            env.reset(seed=seed + index)

    def reset(self, index: int) -> Array:
        return np.asarray(self.envs[index].reset()[0])

    def reset_to(self, index: int, pose: Array, velocity: Array) -> tuple[Array, bool]:
        """Start an episode in a given motion. Returns the observation, and whether that already ends it."""
        env = self.envs[index]
        env.reset()
        self.task.robot()[0].place(self.clients[index], pose, velocity)
        # One idle step is the only way to ask an arbitrary environment for an observation.
        observation, _, terminated, _, _ = env.step(self.task.idle_action)
        return np.asarray(observation), bool(terminated)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Observations, terminated and truncated, for the first `len(actions)` copies."""
        results = [env.step(action) for env, action in zip(self.envs, actions, strict=False)]
        observations, self.rewards, terminated, truncated, _ = zip(*results, strict=True)
        return np.array(observations, dtype=np.float32), np.array(terminated), np.array(truncated)

    def true_rewards(self) -> Array:
        """The environment's reward for the last step."""
        return np.array(self.rewards, dtype=np.float32)

    def readings(self, count: int) -> Array:
        """`Body.read` of the first `count` copies, after a step."""
        body = self.task.robot()[0]
        return np.array([body.read(client) for client in self.clients[:count]])

    def picture(self, index: int) -> Array:
        """One copy's rendering, after a step."""
        return self.envs[index].render()


class WalkerBatch(Batch):
    """The stock walkers' dynamics, observations and terminations, in under half the time.

    The stock `step` spends more than half its time in per-joint Python objects. This asks PyBullet for the
    same quantities in a few array calls.
    """

    def __init__(self, task: Task, size: int, seed: int, render_mode: str | None = None) -> None:
        super().__init__(task, size, seed, render_mode)
        self.body, skeleton = task.robot()
        self.stock: list[Any] = [env.unwrapped for env in self.envs]
        robot = self.stock[0].robot
        self.torques = np.array([robot.power * joint.power_coef for joint in robot.ordered_joints])
        self.lower, self.upper = skeleton.limits[-len(self.torques) :].T
        self.feet = {foot.bodyPartIndex: index for index, foot in enumerate(robot.feet)}
        ((self.floor, _),) = self.stock[0].ground_ids
        # MJCF gives each joint a link with no shape. Such links touch nothing, yet take a tenth of a step to test.
        for client in self.clients:
            shaped = {shape[1] for shape in bullet.getVisualShapeData(self.body.id, 0, client)}
            for link in set(range(-1, bullet.getNumJoints(self.body.id, client))) - shaped:
                bullet.setCollisionFilterGroupMask(self.body.id, link, 0, 0, client)

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        body, joints, root = self.body.id, self.body.joints, self.body.root_link
        rows, contacts, terminated = [], [], []
        for stock, client, torques in zip(self.stock, self.clients, (actions * self.torques).tolist(), strict=False):
            bullet.setJointMotorControlArray(
                body, joints, bullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
            )
            bullet.stepSimulation(client)
            if root < 0:
                position, quaternion = bullet.getBasePositionAndOrientation(body, client)
                velocity = bullet.getBaseVelocity(body, client)[0]
            else:
                position, quaternion, _, _, _, _, velocity, _ = bullet.getLinkState(body, root, 1, 0, client)
            angles, speeds, _, _ = zip(*bullet.getJointStates(body, joints, client), strict=True)
            euler = bullet.getEulerFromQuaternion(quaternion)
            robot = stock.robot
            rows.append((*position, *quaternion, *angles, *speeds, *velocity, *euler, robot.initial_z))
            stock._alive = robot.alive_bonus(position[2], euler[1])
            terminated.append(stock._isDone())
            # The stock observation holds the contacts of the step before.
            contacts.append(robot.feet_contact)
            touching = [0.0] * len(self.feet)
            for contact in bullet.getContactPoints(body, self.floor, -2, -2, client):
                if contact[3] in self.feet:
                    touching[self.feet[contact[3]]] = 1.0
            robot.feet_contact = touching

        state = np.array(rows)
        count = len(joints)
        x, y, z = state[:, :3].T
        vx, vy, vz, roll, pitch, yaw, initial_z = state[:, -7:].T
        # The stock bearing is taken from the mean of all links; the root's differs by under 0.001 rad.
        bearing = np.arctan2(-y, self.stock[0].walk_target_x - x) - yaw
        cos, sin = 0.3 * np.cos(yaw), 0.3 * np.sin(yaw)
        observations = np.empty((len(rows), self.task.observation_size), dtype=np.float32)
        observations[:, :8].T[:] = (
            z - initial_z, np.sin(bearing), np.cos(bearing),
            cos * vx + sin * vy, cos * vy - sin * vx, 0.3 * vz, roll, pitch,
        )  # fmt: skip
        observations[:, 8 : 8 + 2 * count : 2] = (
            2 * (state[:, 7 : 7 + count] - self.lower) / (self.upper - self.lower) - 1
        )
        observations[:, 9 : 9 + 2 * count : 2] = 0.1 * state[:, 7 + count : 7 + 2 * count]
        observations[:, 8 + 2 * count :] = contacts
        self.last_step = state, actions, observations
        return observations.clip(-5, 5), np.array(terminated), np.zeros(len(rows), dtype=bool)

    def readings(self, count: int) -> Array:
        return self.last_step[0][:count, : 7 + len(self.torques)]

    def picture(self, index: int) -> Array:
        self.stock[index].robot.body_real_xyz = self.last_step[0][index, :3]  # what the stock camera follows
        return super().picture(index)

    def true_rewards(self) -> Array:
        state, actions, observations = self.last_step
        rewards = np.empty(len(state))
        links = range(bullet.getNumJoints(self.body.id, self.clients[0]))
        for index, (stock, client) in enumerate(zip(self.stock, self.clients, strict=True)):
            # Progress is measured at the mean of the stock robot's parts: its links, a free base, and the floor.
            xs, ys, _ = zip(*(link[0] for link in bullet.getLinkStates(self.body.id, links, 0, 0, client)), strict=True)
            base_x, base_y = state[index, :2].tolist() if self.body.floating else (0, 0)
            parts = len(stock.robot.parts)
            distance = math.hypot(stock.walk_target_x - (sum(xs) + base_x) / parts, (sum(ys) + base_y) / parts)
            before, stock.potential = stock.potential, -distance / stock.scene.dt
            rewards[index] = stock._alive + stock.potential - before
        joints = observations[:, 8 : 8 + 2 * len(self.torques)]
        rewards += stock.electricity_cost * np.abs(actions * joints[:, 1::2]).mean(1)
        rewards += stock.stall_torque_cost * np.square(actions).mean(1)
        return rewards + stock.joints_at_limit_cost * (np.abs(joints[:, ::2]) > 0.99).sum(1)


def fastest_batch(task: Task, size: int, seed: int, render_mode: str | None = None) -> Batch:
    return (WalkerBatch if task.spec.entry_point in STOCK_WALKERS else Batch)(task, size, seed, render_mode)
