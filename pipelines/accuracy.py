"""The pose encoder's errors on the unfamiliar clips of each robot: `python -m pipelines.accuracy [ROBOT ...]`."""

import sys

import numpy as np

from ifo.config import Footage
from ifo.devices import encoder_device
from ifo.embed.ingest import ingest
from ifo.embed.pose.encoder import PoseEncoder
from ifo.embed.pose.space import pose_demonstration
from ifo.sim.skeleton import ROOT
from ifo.sim.symmetry import symmetries
from ifo.sim.task import open_task
from ifo.video.find import find_clips
from pipelines.demonstrations import FPS, unfamiliar_clips
from pipelines.samples import RECIPES
from pipelines.scores import RESTYLED


def table_row(robot: str) -> str:
    task = open_task(RECIPES[robot].env)
    skeleton = task.robot()[1]
    errors, speed_errors, frames = [], [], 0
    for read in ingest(find_clips(unfamiliar_clips(robot)), PoseEncoder(task, encoder_device("auto")), Footage()):
        true = np.load(read.clip.path.with_suffix(".npy"))
        frames += len(true)
        far, truly = np.zeros((2, 2))
        for stretch in pose_demonstration(skeleton, [read.reading], 1 / FPS, lag=2).stretches:
            found, wanted = stretch.rows, true[round(stretch.start * FPS) :][: len(stretch.rows)]
            options = [skeleton.difference(symmetry.apply(found), wanted) for symmetry in symmetries(skeleton)]
            errors.append(min((np.abs(option[:, ROOT:]) for option in options), key=np.mean))
            far, truly = far + found[-1, :2] - found[0, :2], truly + wanted[-1, :2] - wanted[0, :2]
        if skeleton.on_ground and truly.any():
            speed_errors.append(f"{np.linalg.norm(far) / np.linalg.norm(truly) - 1:+.0%}")
    joints = np.degrees(np.concatenate(errors))
    return f"| {robot} | {len(joints) / frames:.0%} | {joints.mean():.1f}° | {', '.join(speed_errors)} |"


if __name__ == "__main__":
    for name in sys.argv[1:] or RESTYLED:
        print(table_row(name), flush=True)
