"""Several copies of one environment, stepped together in one process."""

import numpy as np

from ifo.arrays import Array
from ifo.sim.task import Task, make_env

STOCK_PICTURE = 96, 72


class Batch:
    """Steps any environment through its own `step`. Nothing resets by itself."""

    def __init__(self, task: Task, size: int, seed: int, render_mode: str | None = None) -> None:
        self.task, self.body = task, task.body
        made = [make_env(task.spec, render_mode) for _ in range(size)]
        self.envs = [env for env, _ in made]
        self.clients = [client or 0 for _, client in made]
        for env in self.envs:
            if hasattr(env.unwrapped, "_render_width"):  # a stock one, whose 320×240 would cost ten times as much
                env.unwrapped._render_width, env.unwrapped._render_height = STOCK_PICTURE
        self.reseed(seed)

    def close(self) -> None:
        for env in self.envs:
            env.close()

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
        return np.asarray(self.envs[index].render(), dtype=np.uint8)
