"""Each method as a recipe of parts. Nothing else knows a method or an encoder by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import nn

from ifo.arrays import Array
from ifo.config import Imitation, Learning, tuning
from ifo.embed.images import Features, ImageEncoder, PixelFeatures
from ifo.embed.ingest import Encoder
from ifo.embed.pose.encoder import PoseEncoder
from ifo.embed.tcn import TcnFeatures
from ifo.errors import IfoError
from ifo.learn.cloning import learn_by_bc, learn_by_bco
from ifo.learn.driver import Recipe
from ifo.learn.ingredients import Ingredients
from ifo.learn.inverse import InverseDynamics
from ifo.learn.judge import wanted_speed
from ifo.learn.loop import Learner, learn
from ifo.learn.second_try import with_second_try
from ifo.learn.tracking_judge import TrackingJudge
from ifo.policy import Policy
from ifo.rewards.discriminator import compare_actions
from ifo.rewards.posterior import ModalReward, Posterior
from ifo.rewards.source import RewardSource
from ifo.rewards.task_reward import ConstantReward, TrueReward
from ifo.rewards.tracking import Tracking
from ifo.rewards.urging import Urged
from ifo.sim.episodes import Stage
from ifo.sim.pool import Pool
from ifo.sim.rollout import Episodes
from ifo.sim.task import Task
from ifo.sim.viewing import Viewing

EXPERT_EPISODES, EXPERT_SEED = 6, 10_000  # other seeds than `eval` uses
PRIVILEGED = "gail", "bc"  # they read true states and actions, which no video holds
UNREWARDED = "bco", "bc"


def choose(
    method: str, encoder: str | None, modes: int | Literal["auto"] | None, has_state_reward: bool
) -> tuple[str, str, int | Literal["auto"] | None]:
    """The method, the encoder and the modes, with what each implies of the others."""
    if modes and method not in ("gaifo", "infogail"):
        raise IfoError(f"--modes selects infogail, so it does not go with --method {method}.")
    if method == "tcn" and encoder not in (None, "tcn"):
        raise IfoError(f"--method tcn has its own encoder, so it does not go with --encoder {encoder}.")
    if has_state_reward and method in UNREWARDED:
        raise IfoError(f"{method} learns from no reward, so it does not go with --state-reward.")
    if modes or method == "infogail":
        return "infogail", encoder or "pose", modes or "auto"
    return method, encoder or ("tcn" if method == "tcn" else "pose"), None


def usual_replay(method: str, encoder: str) -> int:
    """Without replay, a discriminator of pictures forgets the places that the agent has left."""
    return 0 if encoder == "pose" or method in PRIVILEGED else 8


def tuning_for(method: str, task: Task) -> tuple[Learning, Imitation]:
    learning, imitation = tuning(task.step_seconds)
    if not (task.skeleton and task.skeleton.on_ground):  # the bold steps that find a gait lose a balance or a lane
        learning = replace(learning, discount=round(0.98**imitation.pace, 3), max_kl=0.03, critic_hidden=128)
        imitation = replace(imitation, rate=1e-3)
    if method == "gail":  # its discriminator has exact data to go by, and sees exploration noise in the actions
        imitation = replace(imitation, first_noise=0.6, updates=8, logit_gap=2.0, feature_noise=0.1)
    return learning, imitation


def viewing_for(encoder: str, task: Task, settings: Imitation) -> Viewing:
    steps = max(1, round(settings.pair_seconds / task.step_seconds))
    if encoder == "pose":
        task.robot()
        return Viewing("pose", stride=1, lag=steps)
    if not task.renders:
        raise IfoError(f"--encoder {encoder} needs the rgb_array render mode, which {task.name} lacks.")
    return Viewing("image", stride=steps, lag=1)  # a picture costs far more than a step, so only pairs are drawn


def open_encoder(
    name: str, task: Task, device: torch.device, resnet_weights: Path | None, tcn_weights: Callable[[], Path]
) -> Encoder:
    if name == "pose":
        return PoseEncoder(task, device)
    features: Features
    if name == "resnet18":
        from ifo.embed.resnet import ResNetFeatures  # torchvision takes seconds to import

        features = ResNetFeatures(resnet_weights, device)
    else:
        features = TcnFeatures(tcn_weights(), device) if name == "tcn" else PixelFeatures()
    return ImageEncoder(features)


def gaifo(given: Ingredients) -> Recipe:
    learner, discriminator = given.learner(), given.of_pairs(given.shown)
    speed = wanted_speed(given.shown)
    reward: RewardSource = discriminator
    if speed and given.pool.topples():  # a robot that may sprawl would settle for scraping along
        reward = Urged(discriminator, given.imitation.urging, speed, given.pool.task.step_seconds)
    recipe = given.rewarded(learner, reward, {"reward": discriminator}, guided=True)
    return with_second_try(given, recipe, speed) if speed else recipe


def infogail(given: Ingredients) -> Recipe:
    if len(given.shown.by_mode) == 1:
        return gaifo(given)
    posterior = Posterior(given.shown, given.device)
    posterior.study_clips()
    discriminators = [given.of_pairs(own) for own in given.shown.by_mode]
    parts: dict[str, nn.Module] = {f"reward{mode}": own for mode, own in enumerate(discriminators)}
    reward = ModalReward(discriminators, posterior, given.variant.information)
    return given.rewarded(given.learner(), reward, parts | {"posterior": posterior}, guided=True)


def bco(given: Ingredients) -> Recipe:
    learner = given.learner()
    model = InverseDynamics(given.shown, learner.actor, given.device)
    iterate = partial(learn_by_bco, given.pool, learner, model, given.variant.bco_alpha)
    return given.recipe(learner, iterate, {"inverse": model})


def tcn(given: Ingredients) -> Recipe:
    task, shown = given.pool.task, given.shown
    steps = round(max(map(len, shown.tracks)) * shown.view_seconds / task.step_seconds)
    steps, tracking = min(steps, task.episode_steps), Tracking(shown, task.step_seconds)
    following = replace(given, own_judge=TrackingJudge(given.pool, tracking, steps))
    return following.rewarded(given.learner(clock_steps=steps), tracking, {}, guided=False)


def gail(given: Ingredients) -> Recipe:
    assert given.recorded
    learner = given.learner()
    discriminator = given.discriminator(compare_actions(*given.recorded, learner.actor, given.shown.falls_are_failures))
    return given.rewarded(learner, discriminator, {"reward": discriminator}, guided=False)


def bc(given: Ingredients) -> Recipe:
    assert given.recorded
    learner, (observations, actions) = given.learner(), given.recorded
    return replace(given.recipe(learner, lambda _: learn_by_bc(learner, observations, actions), {}), one_round=True)


RECIPES = {recipe.__name__: recipe for recipe in (gaifo, infogail, bco, tcn, gail, bc)}


def expert(
    pool: Pool, stage: Stage, learner: Learner, reward: str, extra_reward: Callable[[Array], Array] | None
) -> Recipe:
    source = TrueReward(pool, extra_reward) if reward == "true" else ConstantReward()

    def judge(policy: Policy, cost_to_beat: float, wary: bool) -> dict[str, float]:
        episodes = [stage.episode(policy, EXPERT_SEED + index) for index in range(EXPERT_EPISODES)]
        return {"cost": -float(np.mean([source.total(episode) for episode in episodes]))}

    iterate = partial(learn, pool, learner, source, np.asarray, None)
    return Recipe(learner, iterate, {}, lambda _: Episodes(pool.task.episode_steps), judge, 0, 0, round_iterations=25)
