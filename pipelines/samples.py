"""Train the sample experts and film them: `python -m pipelines.samples [NAME ...]`. It resumes."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ifo
from ifo.arrays import Array
from pipelines import gaits

EXPERTS, SAMPLES = Path("runs/experts"), Path("sample_videos")


@dataclass(frozen=True)
class Sample:
    env: str
    steps: int
    extra_reward: Callable[[Array], Array] | None = None
    seed: int = 0
    clips: int = 2
    seconds: float = 10


RECIPES = {
    "hopper": Sample("HopperBulletEnv-v0", 600_000),
    "hopper_crouching": Sample("HopperBulletEnv-v0", 400_000, gaits.crouching),
    "hopper_backward": Sample("HopperBulletEnv-v0", 400_000, gaits.backward),
    "walker2d": Sample("Walker2DBulletEnv-v0", 1_000_000, gaits.striding),
    "half_cheetah": Sample("HalfCheetahBulletEnv-v0", 600_000, gaits.forward),
    "ant": Sample("AntBulletEnv-v0", 700_000, gaits.forward),
    "pendulum": Sample("InvertedPendulumBulletEnv-v0", 100_000),
    "swingup": Sample("InvertedPendulumSwingupBulletEnv-v0", 500_000, clips=3),
    "double_pendulum": Sample("InvertedDoublePendulumBulletEnv-v0", 250_000),
}


def make(name: str, sample: Sample) -> None:
    run = ifo.expert(sample.env, EXPERTS / name, sample.extra_reward, steps=sample.steps, seed=sample.seed)
    print(name, "return", round(run["return"]), run["lengths"], flush=True)
    folder = SAMPLES / name
    if not folder.exists():
        filmed = ifo.record(run, out=folder, clips=sample.clips, seconds=sample.seconds)
        notes = {
            "env": sample.env,
            "return": round(ifo.eval(run)["return"], 1),
            "episode_returns": dict(zip(filmed["clips"], map(round, filmed["returns"]), strict=True)),
        }
        (folder / "expert.json").write_text(json.dumps(notes, indent=1) + "\n")


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES:
        make(chosen, RECIPES[chosen])
