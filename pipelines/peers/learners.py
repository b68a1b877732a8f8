"""`python learners.py LEARNER JSON` trains a peer until a return or a time, and prints its figures as JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pybullet_envs_gymnasium  # noqa: F401
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

JUDGE_EVERY, JUDGE_EPISODES = 32_768, 5  # as often as ifo keeps a policy
# RL Zoo's settings for the PyBullet robots, less those that are TRPO's defaults.
ZOO: dict[str, Any] = {"n_steps": 1024, "cg_max_steps": 25, "n_critic_updates": 20}


def race(train: Callable[[int], Any], act: Callable[[Any], Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The clock stops while a policy is judged."""
    env, steps, trained = gymnasium.make(settings["env"]), 0, 0.0
    setup, chunk, reached = time.time() - settings["launched"], settings.get("chunk", JUDGE_EVERY), False

    def episode(seed: int) -> float:
        (observation, _), total, over = env.reset(seed=seed), 0.0, False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            total, over = total + float(reward), terminated or truncated
        return total

    while not reached and trained < settings["seconds"]:
        started = time.perf_counter()
        train(chunk)
        steps, trained = steps + chunk, trained + time.perf_counter() - started
        if target := settings.get("target"):
            first = episode(0)  # a policy that is far off is not worth four more episodes
            reached = (
                first > 0.8 * target and sum(map(episode, range(1, JUDGE_EPISODES)), first) >= JUDGE_EPISODES * target
            )
    return {"steps": steps, "seconds": setup + trained, "steps_per_second": steps / trained, "reached": reached}


def environments(make: Callable[[], Any], count: int, settings: dict[str, Any]) -> Any:
    return (SubprocVecEnv if settings["processes"] > 1 else DummyVecEnv)([make] * count)


def trpo(settings: dict[str, Any], make: Callable[[], Any] | None = None) -> dict[str, Any]:
    from sb3_contrib import TRPO

    envs = VecNormalize(environments(make or (lambda: gymnasium.make(settings["env"])), 2, settings))
    model = TRPO("MlpPolicy", envs, seed=settings["seed"], device="cpu", **ZOO)
    return race(
        lambda steps: model.learn(steps, reset_num_timesteps=False),
        lambda observation: model.predict(envs.normalize_obs(observation), deterministic=True)[0],
        settings,
    )


def recipe(settings: dict[str, Any]) -> dict[str, Any]:
    """The usual way, for its throughput alone. It is spared the discriminator, and ResNet-18 sees only 64 pixels."""
    import decord
    from torchvision.models import resnet18

    def features(network: Any, frames: Any) -> Any:
        with torch.inference_mode():
            return network(torch.nn.functional.interpolate(torch.as_tensor(frames).permute(0, 3, 1, 2) / 255, 64))

    clip = decord.VideoReader(str(next(Path(settings["clips"]).glob("*.mp4"))))
    shown = features(resnet18().eval(), np.array([clip.next().asnumpy() for _ in range(len(clip))]))

    def make() -> Any:
        env, network = gymnasium.make(settings["env"], render_mode="rgb_array"), resnet18().eval()
        torch.set_num_threads(1)
        return gymnasium.wrappers.TransformReward(
            env, lambda _: -(features(network, np.array([env.render()])) - shown).norm(dim=1).min().item()
        )

    return trpo(settings | {"chunk": 2 * ZOO["n_steps"]}, make)


def gail(settings: dict[str, Any]) -> dict[str, Any]:
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.data.types import Trajectory
    from imitation.policies.base import NormalizeFeaturesExtractor
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.logger import configure
    from imitation.util.networks import RunningNorm
    from stable_baselines3 import PPO

    files = [np.load(path) for path in sorted(Path(settings["clips"]).glob("*.npz"))]
    shown = [Trajectory(file["observations"], file["actions"][:-1], None, terminal=False) for file in files]
    envs = environments(lambda: gymnasium.make(settings["env"]), 8, settings)
    policy = {"features_extractor_class": NormalizeFeaturesExtractor, "log_std_init": -0.5}
    model = PPO(
        "MlpPolicy",
        envs,
        n_steps=256,
        batch_size=256,
        learning_rate=4e-4,
        policy_kwargs=policy,
        seed=settings["seed"],
        device="cpu",
    )
    trainer = GAIL(
        demonstrations=shown,
        demo_batch_size=512,
        n_disc_updates_per_round=4,
        venv=envs,
        gen_algo=model,
        reward_net=BasicRewardNet(envs.observation_space, envs.action_space, normalize_input_layer=RunningNorm),
        allow_variable_horizon=True,
        custom_logger=configure(format_strs=[]),
    )
    return race(trainer.train, lambda observation: model.predict(observation, deterministic=True)[0], settings)


if __name__ == "__main__":
    torch.set_num_threads(1)
    learners: dict[str, Any] = {"trpo": trpo, "recipe": recipe, "gail": gail}
    print("\n" + json.dumps(learners[sys.argv[1]](json.loads(sys.argv[2]))), flush=True)
