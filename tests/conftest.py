import functools
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import resnet18

from ifo.recorded import save_recorded
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.video.write import write_video

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_videos"
HOPPER, PENDULUM = "HopperBulletEnv-v0", "InvertedPendulumBulletEnv-v0"
CIRCLES, GOAL = "IfoCircles-v0", np.array([0.45, 0.3])
IFO = [sys.executable, "-m", "ifo"]

task_named = functools.cache(open_task)


@pytest.fixture(scope="session", autouse=True)
def private_cache_and_short_films(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IFO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LOKY_MAX_CPU_COUNT", "2")  # seeded results depend on the number of workers
        patch.setattr("ifo.report.videos.SIDE_BY_SIDE_SECONDS", 1)
        yield


def run_ifo(*arguments, **options):
    return subprocess.run([*IFO, *map(str, arguments)], capture_output=True, text=True, **options)


class Homing:
    def predict(self, observation, state=None):
        return (GOAL - observation[:2]) / np.linalg.norm(GOAL - observation[:2]), None


@pytest.fixture(scope="session")
def homing(tmp_path_factory):
    """Two clips of a dot that goes to GOAL and stays, with its true states and actions beside them."""
    folder = tmp_path_factory.mktemp("homing")
    with closing(Stage(task_named(CIRCLES), filmed=True)) as stage:
        for seed in range(2):
            episode = stage.episode(Homing(), seed)
            save_recorded(folder / f"0{seed}.mp4", episode.observations[:30], episode.actions[:30])
            write_video(folder / f"0{seed}.mp4", stage.film(Homing(), seed, 3, 10), 10)
    return folder


@pytest.fixture(scope="session")
def random_resnet(tmp_path_factory):
    """A folder of ResNet-18 weights that needs no download. Random features do for simple pictures."""
    folder = tmp_path_factory.mktemp("resnet")
    torch.manual_seed(0)
    save_file(resnet18().state_dict(), folder / "model.safetensors")
    return folder
