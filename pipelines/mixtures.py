"""Film folders of mixed gaits, each clip in a look of its own: `python -m pipelines.mixtures [NAME ...]`.

`truth.json` says who is in each clip; training never reads it.
"""

import json
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import ifo
from ifo.sim.episodes import Stage
from ifo.sim.skeleton import PITCH, X
from ifo.sim.task import open_task
from ifo.video.write import write_video
from pipelines.bundled import bundled_policy
from pipelines.looks import restyled_frames
from pipelines.samples import DEMONSTRATORS, SAMPLES

SECONDS, FPS = 5, 30


@dataclass(frozen=True)
class Mixture:
    env: str
    counts: dict[str, int]  # clips of each expert; "bundled" is PyBullet's own
    first_look: int
    folder: Path


HOPPER, CHEETAH, WORK = "HopperBulletEnv-v0", "HalfCheetahBulletEnv-v0", Path("runs/modes/clips")
MIXTURES = {
    "hopper": Mixture(HOPPER, {"hopper": 7, "bundled": 5, "hopper_backward": 3}, 300, SAMPLES / "hopper_mixed"),
    "hopper_again": Mixture(HOPPER, {"hopper": 2, "bundled": 4, "hopper_backward": 8}, 400, WORK / "hopper_again"),
    "half_cheetah": Mixture(CHEETAH, {"half_cheetah": 4, "half_cheetah_backward": 8}, 500, WORK / "half_cheetah"),
}


def film(mixture: Mixture) -> dict[str, Any]:
    """Each clip's expert, and the true speed and mean angles in it."""
    path = mixture.folder / "truth.json"
    if not path.exists():
        experts = np.repeat(list(mixture.counts), list(mixture.counts.values()))
        truth = {}
        with closing(Stage(open_task(mixture.env), filmed=True)) as stage:
            for number, expert in enumerate(np.random.default_rng(0).permutation(experts).tolist()):
                policy: Any = bundled_policy(mixture.env) if expert == "bundled" else ifo.load(DEMONSTRATORS / expert)
                name, poses = f"clip_{number:02}.mp4", list[Any]()
                frames = restyled_frames(stage, policy, mixture.first_look + number, SECONDS, poses, clear=True)
                write_video(mixture.folder / name, frames, FPS)
                truth[name] = {
                    "expert": expert,
                    "speed": round((poses[-1][X] - poses[0][X]) * FPS / len(poses), 2),
                    "degrees": np.degrees(np.mean(poses, axis=0)[PITCH:]).round(1).tolist(),
                }
        path.write_text("{\n" + ",\n".join(f' "{name}": {json.dumps(row)}' for name, row in truth.items()) + "\n}\n")
    return json.loads(path.read_text())


if __name__ == "__main__":
    for chosen in sys.argv[1:] or MIXTURES:
        film(MIXTURES[chosen])
