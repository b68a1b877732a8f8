"""Train the sample experts and film them: `python -m pipelines.samples [NAME ...]`. It resumes.

It fills in what is missing from sample_videos/ and pipelines/demonstrators/. Training differs from one processor to
the next, so the measurements film the stored demonstrators.
"""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import ifo
from ifo.arrays import Array
from ifo.results import Result
from ifo.run import POLICY, SETTINGS
from pipelines import gaits
from pipelines.puppet import film_puppet

EXPERTS, DEMONSTRATORS, SAMPLES = Path("runs/experts"), Path("pipelines/demonstrators"), Path("sample_videos")


@dataclass(frozen=True)
class Sample:
    env: str
    steps: int
    extra_reward: Callable[[Array], Array] | None = None
    puppet_steps: int = 0  # of imitation first: from nothing, its own reward teaches Walker2D only to stand
    flags: tuple[str, ...] = ()  # for `ifo train`
    clips: int = 2
    seconds: float = 8


RECIPES = {
    "hopper": Sample("HopperBulletEnv-v0", 750_000),
    "hopper_backward": Sample("HopperBulletEnv-v0", 400_000, gaits.backward),
    "walker2d": Sample("Walker2DBulletEnv-v0", 500_000, puppet_steps=900_000),
    "half_cheetah": Sample("HalfCheetahBulletEnv-v0", 500_000, gaits.level),
    "half_cheetah_backward": Sample("HalfCheetahBulletEnv-v0", 300_000, gaits.level_backward, clips=0),
    "ant": Sample("AntBulletEnv-v0", 700_000, gaits.forward),
    "pendulum": Sample("InvertedPendulumBulletEnv-v0", 100_000),
    "scamper": Sample("docs/examples/scamper.urdf", 300_000, gaits.scampering),
    "swingup": Sample("InvertedPendulumSwingupBulletEnv-v0", 400_000),
    "double_pendulum": Sample("InvertedDoublePendulumBulletEnv-v0", 500_000),
    "classic_pendulum": Sample("Pendulum-v1", 250_000, flags=("--encoder", "resnet18", "--steps", "200000"), clips=4),
}


def train_expert(name: str, sample: Sample) -> Result:
    start = None
    if sample.puppet_steps:
        clip = EXPERTS / "puppet.mp4"
        if not clip.exists():
            EXPERTS.mkdir(parents=True, exist_ok=True)
            film_puppet(clip)
        start = ifo.train(clip, sample.env, EXPERTS / f"{name}-puppet", steps=sample.puppet_steps)
    return ifo.expert(sample.env, EXPERTS / name, sample.extra_reward, steps=sample.steps, start_from=start)


def make(name: str, sample: Sample) -> None:
    run = train_expert(name, sample)
    print(name, "return", round(run["return"]), run["lengths"], flush=True)
    if "Bullet" in sample.env and not (DEMONSTRATORS / name).exists():
        (DEMONSTRATORS / name).mkdir(parents=True)
        for file in (SETTINGS, POLICY):
            shutil.copy(EXPERTS / name / file, DEMONSTRATORS / name)
    folder = SAMPLES / name
    if sample.clips and not folder.exists():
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
