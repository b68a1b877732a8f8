"""A dot in a plane, seen from above."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from ifo.arrays import Array

STRIDE = 0.06  # the distance moved in a step; the picture spans -1 to 1
PIXELS, DOT = 64, 0.16


class CirclesEnv(gymnasium.Env):
    """It starts near the origin, and moves at a constant speed in the direction of the action. No reward.

    The observation is its position and its last direction.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.action_space = Box(-1, 1, (2,), np.float32)
        self.observation_space = Box(-1, 1, (4,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-0.02, 0.02, 2)
        return np.array([*self.position, 0, 0], dtype=np.float32), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        direction = action / max(float(np.linalg.norm(action)), 1e-6)
        self.position = np.clip(self.position + STRIDE * direction, -1, 1)
        return np.array([*self.position, *direction], dtype=np.float32).clip(-1, 1), 0.0, False, False, {}

    def render(self) -> Any:
        places = np.linspace(-1, 1, PIXELS)
        across, down = (np.exp(-0.5 * ((places - centre) / DOT) ** 2) for centre in self.position * [1, -1])
        return (245 - np.outer(down, across)[..., None] * [230, 170, 60]).astype(np.uint8)
