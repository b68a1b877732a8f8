"""Running a policy in a batch of environments, and what comes back."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, fields

import numpy as np

from ifo.arrays import Array
from ifo.policy import Context, Policy
from ifo.sim.episodes import Stage
from ifo.sim.harness import Harness
from ifo.sim.rehearsal import Rehearsal, Rehearsing
from ifo.sim.skeleton import X
from ifo.sim.task import Task
from ifo.sim.viewing import Viewing
from ifo.sim.walkers import fastest_batch

SWITCH_SHARE = 0.4  # of the episodes of a gait that run their time, these carry on under another code


@dataclass(frozen=True, eq=False)
class Episodes:
    """How training episodes start and how long they last."""

    steps: int
    context: Context = Context()  # noqa: RUF009 (it is frozen)
    starts: tuple[tuple[Array, Array], ...] = ()  # for each mode, poses [S, D] from the clips and their velocities
    start_share: float = 0.0  # of episodes that begin in one of them
    harness: Harness | None = None  # which rehearsals never wear


@dataclass(frozen=True, eq=False)
class Rollout:
    """T steps of N environments. It holds no true reward, so no imitation method can read one."""

    observations: Array  # [T, N, O], with the context
    choices: Array  # [T, N, A], or [T, N] if discrete
    next_observations: Array  # [T, N, O], before any reset
    terminated: Array  # [T, N]
    ended: Array  # [T, N] terminated, or cut off by a time limit
    modes: Array  # [T, N] each episode's latent code
    ages: Array  # [T, N] the episode's steps so far, this one included
    views: Array  # [lag + T / stride, N, ...]; the first `lag` are carried over from the rollout before
    paired: Array  # [T / stride, N] whether views[i] and views[i + lag] lie in one episode

    def at_views(self, array: Array) -> Array:
        """From [T, N, ...] to the steps that end in a view."""
        stride = len(self.ended) // len(self.paired)
        return array[stride - 1 :: stride]

    def at_steps(self, array: Array) -> Array:
        """From a value for each view to one for each step: that of the view which the step leads to."""
        return np.repeat(array, len(self.ended) // len(array), axis=0)

    def pairs(self) -> tuple[Array, Array]:
        """The earlier and the later view [Q, ...] of each pair."""
        count = len(self.paired)
        return self.views[:count][self.paired], self.views[-count:][self.paired]

    def advances(self) -> Array:
        """[T, N] metres along x in each step, where the views are poses. 0 for an episode's first."""
        return np.diff(self.views[-len(self.ages) - 1 :, :, X], axis=0) * (self.ages > 1)

    @classmethod
    def join(cls, parts: list[Rollout]) -> Rollout:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts], axis=1) for field in fields(cls)))


class Collector:
    """Keeps a batch of episodes going from one rollout to the next."""

    def __init__(self, task: Task, size: int, seed: int, viewing: Viewing) -> None:
        self.batch = fastest_batch(task, size, seed, "rgb_array" if viewing.kind == "image" else None)
        self.task, self.size, self.viewing = task, size, viewing
        self.begin(Episodes(task.episode_steps), seed)

    def begin(self, episodes: Episodes, seed: int) -> None:
        self.episodes = episodes
        self.random = np.random.default_rng(seed)
        self.batch.reseed(seed)
        self._attach(episodes.harness, range(self.size))  # a start from the clips takes a step, in this one
        self.observations = np.zeros((self.size, self.task.observation_size), dtype=np.float32)
        self.ages, self.lifespans, self.modes = np.zeros((3, self.size), dtype=int)
        self.recent_views: list[Array] = []
        for index in range(self.size):
            self._restart(index, stagger=True)

    def collect(self, policy: Policy, steps: int) -> tuple[Rollout, Array | None]:
        """Also the true rewards [T, N], but only where it was opened to train an expert."""
        stride, lag = self.viewing.stride, self.viewing.lag
        rows, rewards = [], []
        views = self.recent_views
        for step in range(1, steps + 1):
            inputs = policy.context.inputs(self.observations, self.modes, self.ages)
            choices = policy.choose(inputs, self.random)
            next_observations, terminated, truncated = self.batch.step(policy.to_action(choices))
            self.ages += 1
            ended = terminated | truncated | (self.ages >= self.lifespans)
            rows.append((inputs, choices, next_observations, terminated, ended, self.modes.copy(), self.ages.copy()))
            if self.viewing.kind == "reward":
                rewards.append(self.batch.true_rewards())
            if step % stride == 0:
                views.append(self.viewing.glance(self.batch, self.size))
            self.observations = next_observations.copy()
            for index in ended.nonzero()[0].tolist():
                alive = not (terminated[index] or truncated[index])
                if alive and len(self.episodes.starts) > 1 and self.random.random() < SWITCH_SHARE:
                    self._switch(index)
                else:
                    self._restart(index)
        self.recent_views = views[len(views) - lag :]
        views = [views[0]] * (lag + steps // stride - len(views)) + views
        inputs, choices, observations, terminated, ended, modes, ages = map(np.array, zip(*rows, strict=True))
        next_inputs = policy.context.inputs(observations, modes, ages)
        stepped = inputs, choices, next_inputs, terminated, ended, modes, ages
        rollout = Rollout(*stepped, self.viewing.views(self.batch, views), ages[stride - 1 :: stride] > lag * stride)
        return rollout, np.array(rewards) if rewards else None

    def start_rehearsal(self, policy: Policy | None, modes: Array) -> None:
        """Training needs a new `begin` afterwards."""
        self.rehearsing = Rehearsing(self.batch, self.viewing, policy, modes)
        self._attach(self.episodes.harness and self.episodes.harness.faded(1), range(len(modes)))

    def rehearse(self, steps: int, until_a_fall: bool) -> bool:
        """So many steps further. Returns whether an episode has ended in a fall."""
        self.rehearsing.play(steps, until_a_fall)
        return self.rehearsing.fell

    def rehearsals(self) -> list[Rehearsal]:
        return self.rehearsing.rehearsals()

    def film(self, policies: list[Policy], seconds: float, fps: float) -> list[list[Array]]:
        """Each one's frames in the environment itself. This comes last: not every environment can be open twice."""
        self.batch.close()
        with closing(Stage(self.task, filmed=True)) as stage:
            return [list(stage.film(policy, 0, seconds, fps)) for policy in policies]

    def terminal(self, poses: Array) -> Array:
        """[S] whether the environment ends an episode in each pose."""
        flags = np.array([self.batch.reset_to(0, pose, np.zeros_like(pose))[1] for pose in poses])
        self._restart(0)
        return flags

    def _restart(self, index: int, stagger: bool = False) -> None:
        """With `stagger` the episode is cut at a random age, so that the copies do not run in step."""
        episodes, random = self.episodes, self.random
        mode = self.modes[index] = random.integers(episodes.context.modes)
        ended = True
        if episodes.starts and random.random() < episodes.start_share:
            poses, velocities = episodes.starts[mode]
            start = random.integers(len(poses))
            self.observations[index], ended = self.batch.reset_to(index, poses[start], velocities[start])
        if ended:
            self.observations[index] = self.batch.reset(index)
        self._attach(episodes.harness, [index])  # a reset may have loaded the robot anew
        self.ages[index] = 0
        self.lifespans[index] = episodes.steps - (random.integers(episodes.steps) if stagger else 0)

    def _attach(self, harness: Harness | None, indices: Iterable[int]) -> None:
        if harness and self.batch.body:
            for index in indices:
                harness.attach(self.batch.body, self.task.robot()[1], self.batch.clients[index])

    def _switch(self, index: int) -> None:
        """A new episode in another mode, from where the last one left the robot. It teaches the change."""
        count = self.episodes.context.modes
        self.modes[index] = (self.modes[index] + self.random.integers(1, count)) % count
        self.ages[index], self.lifespans[index] = 0, self.episodes.steps
