"""Each method as a recipe of parts. Nothing else knows a method or an encoder by name."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from ifo.arrays import Array
from ifo.config import Imitation
from ifo.embed.demonstration import Demonstration
from ifo.embed.ingest import Encoder
from ifo.embed.likeness import likeness
from ifo.embed.pose.encoder import PoseEncoder
from ifo.errors import IfoError
from ifo.learn.driver import Recipe
from ifo.policy import Policy
from ifo.rewards.discriminator import Discriminator
from ifo.rewards.task_reward import ConstantReward, TrueReward
from ifo.sim.episodes import Stage
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes, Viewing
from ifo.sim.task import Task

REHEARSALS = 2  # episodes that judge each round's policy
CONFIRMATIONS = 16, 16, 16  # episodes that a promising one must then get through without a fall, if falls occur
EXPERT_EPISODES, EXPERT_SEED = 6, 10_000  # other seeds than `eval` uses
FALL_WEIGHT = 1.5  # an agent that always falls is about as far off as one that stands still
CLOSE_ENOUGH = 0.35, 0.7  # the range of the distance that counts as learned, whatever an idle agent's is


def viewing_for(encoder: str, task: Task, settings: Imitation) -> Viewing:
    steps = max(1, round(settings.pair_seconds / task.step_seconds))
    if encoder == "pose":
        task.robot()
        return Viewing("pose", stride=1, lag=steps)
    if not task.renders:
        raise IfoError(f"--encoder {encoder} needs the rgb_array render mode, which {task.name} lacks.")
    return Viewing("image", stride=steps, lag=1)  # a picture costs far more than a step, so only pairs are drawn


def open_encoder(name: str, task: Task, device: torch.device, resnet_weights: Path | None = None) -> Encoder:
    if name == "pose":
        return PoseEncoder(task, device)
    from ifo.embed.resnet import ResNetEncoder  # torchvision takes seconds to import

    return ResNetEncoder(resnet_weights, device)


def gaifo(pool: Pool, encoder: Encoder, shown: Demonstration, settings: Imitation, device: torch.device) -> Recipe:
    task = pool.task

    def measure(policy: Policy | None, count: int) -> tuple[float, float]:
        """The distance from the demonstration, and the share of episodes that end in a failure."""
        episodes = pool.rehearse(policy, count, task.episode_steps)
        embeddings = [shown.space.embed(views) for views, _ in episodes]
        falls = float(np.mean([terminated for _, terminated in episodes])) * shown.falls_are_failures
        return likeness(shown, embeddings, settings.pair_seconds).distance, falls

    pool.begin(Episodes(task.episode_steps), seed=0)
    idle_distance, _ = measure(None, 2)

    def judge(policy: Policy, cost_to_beat: float, terminated: bool) -> dict[str, float]:
        # Among many policies that fall now and then, one will get through a short audition by luck.
        auditions = (REHEARSALS, *(CONFIRMATIONS if terminated and shown.falls_are_failures else [3 * REHEARSALS]))
        for stage, count in enumerate(auditions, start=1):
            distance, falls = measure(policy, count)
            falls *= count / sum(auditions[:stage])  # the stages before had none
            cost = distance + FALL_WEIGHT * falls
            if falls or cost > cost_to_beat or distance > 0.6 * idle_distance:
                break
        learned = not falls and distance < float(np.clip(0.6 * idle_distance, *CLOSE_ENOUGH))
        return {
            "cost": cost,
            "learned": learned,
            "distance": distance,
            "idle_distance": idle_distance,
            "falls": falls,
        }

    steps = min(round(settings.episode_seconds / task.step_seconds), task.episode_steps)
    starts, motors = encoder.starts(shown), np.size(task.idle_action)
    return Recipe(
        reward=Discriminator(shown, settings, device),
        episodes=Episodes(steps, *starts, settings.start_share) if starts else Episodes(steps),
        judge=judge,
        most_steps=420_000 + 180_000 * motors,
        least_patience=100_000 + 20_000 * motors,
        round_iterations=16,
        # Noise helps an agent pass for an irregular demonstration, so it would keep it, and stall without it.
        most_noise=lambda done: max(
            settings.least_noise, settings.first_noise / 2 ** (done / settings.noise_halving_steps)
        ),
    )


def expert(pool: Pool, stage: Stage, reward: str, extra_reward: Callable[[Array], Array] | None) -> Recipe:
    source = TrueReward(pool, extra_reward) if reward == "true" else ConstantReward()

    def judge(policy: Policy, cost_to_beat: float, terminated: bool) -> dict[str, float]:
        episodes = [stage.episode(policy, EXPERT_SEED + index) for index in range(EXPERT_EPISODES)]
        return {"cost": -float(np.mean([source.total(episode) for episode in episodes])), "learned": True}

    return Recipe(source, Episodes(pool.task.episode_steps), judge, most_steps=0, least_patience=0, round_iterations=25)
