"""Running a policy in a batch of environments, and what comes back."""

from dataclasses import dataclass, fields
from typing import Literal

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.policy import Policy
from ifo.sim.batch import Batch, fastest_batch
from ifo.sim.task import Task

IMAGE_SIZE = 64  # pixels


@dataclass(frozen=True)
class Viewing:
    """What the reward source is shown of the agent."""

    kind: Literal["pose", "image", "reward"]  # "reward" shows nothing, and keeps the true reward on request
    stride: int = 1  # steps from one view to the next
    lag: int = 0  # views from the first of a pair to the second


@dataclass(frozen=True, eq=False)
class Episodes:
    """How training episodes start and how long they last."""

    steps: int
    start_poses: Array | None = None  # [S, D] from the demonstration
    start_velocities: Array | None = None
    start_share: float = 0.0  # of episodes that begin in one of them


@dataclass(frozen=True, eq=False)
class Rollout:
    """T steps of N environments. It holds no true reward, so no imitation method can read one."""

    observations: Array  # [T, N, O]
    choices: Array  # [T, N, A], or [T, N] if discrete
    next_observations: Array  # [T, N, O], before any reset
    terminated: Array  # [T, N]
    ended: Array  # [T, N] terminated, or cut off by a time limit
    views: Array  # [lag + T / stride, N, ...]; the first `lag` are carried over from the rollout before
    paired: Array  # [T / stride, N] whether views[i] and views[i + lag] lie in one episode

    @classmethod
    def join(cls, parts: list["Rollout"]) -> "Rollout":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts], axis=1) for field in fields(cls)))


class Collector:
    """Keeps a batch of episodes going from one rollout to the next."""

    def __init__(self, task: Task, size: int, seed: int, viewing: Viewing) -> None:
        self.batch = (
            Batch(task, size, seed, "rgb_array") if viewing.kind == "image" else fastest_batch(task, size, seed)
        )
        self.task, self.size, self.viewing = task, size, viewing
        self.begin(Episodes(task.episode_steps), seed)

    def begin(self, episodes: Episodes, seed: int) -> None:
        self.episodes = episodes
        self.random = np.random.default_rng(seed)
        self.batch.reseed(seed)
        self.observations = np.zeros((self.size, self.task.observation_size), dtype=np.float32)
        self.ages = np.zeros(self.size, dtype=int)
        self.views_since_reset = np.zeros(self.size, dtype=int)
        self.recent_views: list[Array] = []
        for index in range(self.size):
            self._restart(index, stagger=True)

    def collect(self, policy: Policy, steps: int) -> Rollout:
        stride, lag = self.viewing.stride, self.viewing.lag
        rows, rewards, paired = [], [], []
        views = self.recent_views
        for step in range(1, steps + 1):
            choices = policy.choose(self.observations, self.random)
            next_observations, terminated, truncated = self.batch.step(policy.to_action(choices))
            self.ages += 1
            self.views_since_reset += step % stride == 0
            ended = terminated | truncated | (self.ages >= self.episodes.steps)
            rows.append((self.observations, choices, next_observations, terminated, ended))
            if self.viewing.kind == "reward":
                rewards.append(self.batch.true_rewards())
            if step % stride == 0:
                views.append(self._view(self.size))
                paired.append(self.views_since_reset > lag)
            self.observations = next_observations.copy()
            for index in np.flatnonzero(ended):
                self._restart(int(index))
        self.rewards = np.array(rewards)
        self.recent_views = views[len(views) - lag :]
        views = [views[0]] * (lag + len(paired) - len(views)) + views
        observations, choices, next_observations, terminated, ended = map(np.array, zip(*rows, strict=True))
        return Rollout(
            observations, choices, next_observations, terminated, ended, self._stack(views), np.array(paired)
        )

    def true_rewards(self) -> Array:
        """[T, N] for the last rollout. Only a pool that was opened to train an expert has them."""
        assert self.viewing.kind == "reward"
        return self.rewards

    def rehearse(self, policy: Policy | None, count: int, steps: int) -> list[tuple[Array, bool]]:
        """The views of `count` deterministic episodes from the stock start, and whether each terminated.

        Without a policy the agent stays idle. The training episodes start afresh afterwards.
        """
        observations = np.array([self.batch.reset(index) for index in range(count)], dtype=np.float32)
        idle = np.array([self.task.idle_action] * count)
        lengths = np.full(count, steps + 1)
        views = []
        for step in range(1, steps + 1):
            observations, terminated, _ = self.batch.step(policy.predict(observations)[0] if policy else idle)
            if step % self.viewing.stride == 0:
                views.append(self._view(count))
            lengths[terminated] = np.minimum(lengths[terminated], step)
            if views and lengths.max() <= steps:
                break
            for ended in np.flatnonzero(terminated):  # an environment need not survive a step past its end
                observations[ended] = self.batch.reset(int(ended))
        for index in range(count):
            self._restart(index, stagger=True)
        seen = self._stack(views)
        kept = np.maximum(lengths // self.viewing.stride, 1)
        return [(seen[: kept[index], index], bool(lengths[index] <= steps)) for index in range(count)]

    def terminal(self, poses: Array) -> Array:
        """[S] whether the environment ends an episode in each pose."""
        flags = np.array([self.batch.reset_to(0, pose, np.zeros_like(pose))[1] for pose in poses])
        self._restart(0)
        return flags

    def _restart(self, index: int, stagger: bool = False) -> None:
        """With `stagger` the episode is cut at a random age, so that the copies do not run in step."""
        poses, velocities = self.episodes.start_poses, self.episodes.start_velocities
        ended = True
        if poses is not None and velocities is not None and self.random.random() < self.episodes.start_share:
            start = self.random.integers(len(poses))
            self.observations[index], ended = self.batch.reset_to(index, poses[start], velocities[start])
        if ended:
            self.observations[index] = self.batch.reset(index)
        self.ages[index] = self.random.integers(self.episodes.steps) if stagger else 0
        self.views_since_reset[index] = 0

    def _view(self, count: int) -> Array:
        if self.viewing.kind == "pose":
            return self.batch.readings(count)
        if self.viewing.kind == "image":
            return np.array([thumbnail(env.render()) for env in self.batch.envs[:count]])
        return np.zeros((count, 0))

    def _stack(self, views: list[Array]) -> Array:
        return self.task.robot()[0].poses(np.array(views)) if self.viewing.kind == "pose" else np.array(views)


def thumbnail(frame: Array) -> Array:
    """A frame as an image encoder sees it, whether it comes from a video or from the agent."""
    return cv2.resize(
        np.ascontiguousarray(frame, dtype=np.uint8), (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA
    )
