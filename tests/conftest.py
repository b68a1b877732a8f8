import functools
import subprocess
import sys
from pathlib import Path

import pytest

from ifo.sim.task import open_task

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_videos"
HOPPER, PENDULUM = "HopperBulletEnv-v0", "InvertedPendulumBulletEnv-v0"
IFO = [sys.executable, "-m", "ifo"]

task_named = functools.cache(open_task)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IFO_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("LOKY_MAX_CPU_COUNT", "2")  # seeded results depend on the number of workers
        yield


def run_ifo(*arguments, **options):
    return subprocess.run([*IFO, *map(str, arguments)], capture_output=True, text=True, **options)
