"""The pose encoder's errors on the unfamiliar clips of `pipelines.scores`: `python -m pipelines.accuracy`."""

import sys

import numpy as np

from ifo.config import Footage
from ifo.devices import encoder_device
from ifo.embed.ingest import ingest
from ifo.embed.pose.encoder import PoseEncoder
from ifo.embed.pose.space import PoseSpace
from ifo.sim.skeleton import ROOT
from ifo.sim.symmetry import symmetries
from ifo.sim.task import open_task
from ifo.video.find import find_clips
from pipelines.samples import RECIPES
from pipelines.scores import CASES, demonstration

FPS = 30


def table_row(case: str) -> str:
    task = open_task(RECIPES[case.partition("-")[0]].env)
    skeleton = task.robot()[1]
    errors, speed_errors, frames = [], [], 0
    for read in ingest(find_clips(demonstration(case)[0]), PoseEncoder(task, encoder_device("auto")), Footage()):
        true = np.load(read.clip.path.with_suffix(".npy"))
        frames += len(true)
        far, truly = np.zeros((2, 2))
        for stretch in PoseSpace(skeleton, skeleton.movable).stretches([read.reading], 1 / FPS, like=[]):
            found, wanted = stretch.rows, true[round(stretch.start * FPS) :][: len(stretch.rows)]
            options = [skeleton.difference(symmetry.apply(found), wanted) for symmetry in symmetries(skeleton)]
            errors.append(min((np.abs(option[:, ROOT:]) for option in options), key=np.mean))
            far, truly = far + found[-1, :2] - found[0, :2], truly + wanted[-1, :2] - wanted[0, :2]
        if skeleton.on_ground and truly.any():
            speed_errors.append(f"{np.linalg.norm(far) / np.linalg.norm(truly) - 1:+.0%}")
    joints = np.degrees(np.concatenate(errors))
    return f"| {case} | {len(joints) / frames:.0%} | {joints.mean():.1f}° | {', '.join(speed_errors)} |"


if __name__ == "__main__":
    for name in sys.argv[1:] or [case for case in CASES if case.endswith("-unfamiliar")]:
        print(table_row(name), flush=True)
