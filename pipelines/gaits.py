"""Hoppers that are rewarded for other gaits. Dynamics and observations are the stock ones."""

from collections.abc import Callable
from typing import Any

import gymnasium
from pybullet_envs_gymnasium.gym_locomotion_envs import HopperBulletEnv


class ExtraReward(gymnasium.Wrapper):
    def __init__(self, extra: Callable[[Any], float], render_mode: str | None = None) -> None:
        super().__init__(HopperBulletEnv(render_mode))
        self.extra = extra

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, *rest = self.env.step(action)
        return observation, float(reward) + self.extra(self.env), *rest  # type: ignore[return-value]


def backward(env: Any) -> float:
    return -2 * env.rewards[1]  # the stock reward's second term is progress


def crouching(env: Any) -> float:
    return -min(1.0, 1.2 * abs(env.robot.jdict["leg_joint"].get_position() + 0.9))


for name, extra in (("BackwardHopper-v0", backward), ("CrouchingHopper-v0", crouching)):
    gymnasium.register(name, lambda extra=extra, **options: ExtraReward(extra, **options), max_episode_steps=1000)
