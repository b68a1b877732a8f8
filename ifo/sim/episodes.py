"""Whole episodes in the environment as its authors wrote it: for returns and for film."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ifo.arrays import Array
from ifo.errors import IfoError
from ifo.sim.bullet import quiet
from ifo.sim.camera import following_picture
from ifo.sim.task import Task, make_env


class Agent(Protocol):
    def predict(self, observation: Any, state: Any = None) -> tuple[Array, Any]: ...


@dataclass(frozen=True, eq=False)
class Episode:
    total_reward: float
    steps: int
    terminated: bool
    observations: Array  # [steps, O], each before its action
    actions: Array
    poses: Array  # [steps, D], each after it; empty outside PyBullet


class Stage:
    """One environment, in which a policy acts deterministically."""

    def __init__(self, task: Task, filmed: bool = False, windowed: bool = False) -> None:
        self.task = task
        self.renders = filmed and task.renders
        if filmed and not task.renders and task.body is None:
            raise IfoError(f"{task.name} cannot be filmed: it has no rgb_array render mode.")
        if windowed and "human" not in task.render_modes:
            raise IfoError(f"{task.name} has no window. Leave out --gui for a video.")
        # PyBullet ends the whole process when it finds no display.
        if windowed and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise IfoError("--gui needs a display, and DISPLAY is not set. Leave out --gui for a video.")
        self.env, client = make_env(task.spec, "human" if windowed else "rgb_array" if self.renders else None)
        self.client = client or 0

    def close(self) -> None:
        with quiet():
            self.env.close()

    def steps(self, policy: Agent, seed: int) -> Iterator[tuple[Array, Any, float, bool]]:
        """Yield (observation, the action that led to it, reward, terminated) after the reset and after each step."""
        observation, _ = self.env.reset(seed=seed)
        state = None
        yield observation, None, 0.0, False
        for _ in range(self.task.episode_steps):
            action, state = policy.predict(observation, state)
            observation, reward, terminated, truncated, _ = self.env.step(action)
            yield observation, action, float(reward), bool(terminated)
            if terminated or truncated:
                return

    def episode(self, policy: Agent, seed: int) -> Episode:
        body = self.task.body
        rows = [
            (np.array(observation), *rest, body and body.read(self.client))
            for observation, *rest in self.steps(policy, seed)
        ]
        observations, actions, rewards, terminated, readings = zip(*rows, strict=True)
        poses = body.poses(np.array(readings[1:])) if body else np.empty(0)
        return Episode(
            sum(rewards), len(rows) - 1, terminated[-1], np.array(observations[:-1]), np.array(actions[1:]), poses
        )

    def mean_return(self, policy: Agent, episodes: int) -> float:
        """Over the seeds from 0."""
        return sum(step[2] for seed in range(episodes) for step in self.steps(policy, seed)) / episodes

    def pose(self) -> Array:
        body = self.task.robot()[0]
        return body.poses(np.array(body.read(self.client)))

    def picture(self) -> Array:
        """The environment's own rendering or, where it has none, a camera that follows the robot."""
        if self.renders:
            return np.asarray(self.env.render(), dtype=np.uint8)
        return following_picture(self.client, self.pose()[:3], self.task.robot()[1].size)

    def film(
        self,
        policy: Agent,
        seed: int,
        seconds: float,
        fps: float,
        picture: Callable[[], Array] | None = None,
    ) -> Iterator[Array]:
        """Frames in real time, each from the step nearest to its moment, until the episode ends."""
        frames = 0
        for step, _ in enumerate(self.steps(policy, seed)):
            while frames / fps < (step + 0.5) * self.task.step_seconds:
                yield (picture or self.picture)()
                frames += 1
                if frames >= seconds * fps:
                    return
