"""Environments that ifo does not know."""

import sys

import cloudpickle
import gymnasium
import numpy as np
import pytest

import ifo
from ifo.video.write import write_video


class Slider(gymnasium.Env):
    """A square that moves left or right. It has no reward at all."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = self.np_random.uniform(-0.2, 0.2, 1).astype("f")
        return self.place, {}

    def step(self, action):
        self.place = np.clip(self.place + np.float32(0.2 * action - 0.1), -1, 1)
        return self.place, 0.0, False, False, {}

    def render(self):
        picture, left = np.zeros((64, 64, 3), np.uint8), round(24 + 24 * self.place.item())
        picture[24:40, left : left + 16] = 255
        return picture


@pytest.mark.parametrize("action", [0, 1])
def test_resnet18_learns_discrete_actions_from_video_and_the_opposite_from_the_opposite(
    tmp_path, random_resnet, action
):
    name = f"Slider{action}-v0"
    gymnasium.register(name, Slider, max_episode_steps=32)
    demonstrator = Slider()
    demonstrator.reset(seed=0)
    write_video(tmp_path / "clip.mp4", [demonstrator.step(action) and demonstrator.render() for _ in range(45)], 30)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers then need not import this file
    run = ifo.train(
        tmp_path / "clip.mp4", name, tmp_path / "run", encoder="resnet18", resnet_weights=random_resnet, steps=20_000
    )
    policy, (place, _) = ifo.load(run), demonstrator.reset(seed=0)
    for _ in range(32):
        place, *_ = demonstrator.step(policy.predict(place)[0])
    assert place.item() * (2 * action - 1) > 0.7
