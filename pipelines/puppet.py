"""A Walker2D that is moved through a scripted stride with no physics, for its sample expert to imitate."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from ifo.arrays import Array
from ifo.sim.episodes import Stage
from ifo.sim.skeleton import PITCH, ROOT, X, Z
from ifo.sim.task import open_task
from ifo.video.write import write_video

FPS, SECONDS = 30, 5
STRIDE_SECONDS, SPEED = 0.8, 1.15
LEAN = 0.4  # backward: the hips do not bend forward, so only a lean puts a foot ahead of the body


def film_puppet(path: Path) -> None:
    task = open_task("Walker2DBulletEnv-v0")
    body, skeleton = task.robot()
    seconds = np.arange(FPS * SECONDS) / FPS
    poses = np.zeros((len(seconds), len(skeleton.names)))
    for leg in range(2):
        phase = 2 * np.pi * seconds / STRIDE_SECONDS + leg * np.pi
        hip, knee = -0.3 + 0.27 * np.sin(phase), -0.3 - 0.7 * np.maximum(np.cos(phase + 0.3), 0) ** 2
        poses[:, ROOT + 3 * leg : ROOT + 3 * leg + 3] = np.column_stack([hip, knee, -0.7 * (LEAN + hip + knee)])
    poses[:, PITCH], poses[:, X] = -LEAN, SPEED * seconds
    poses[:, Z] = -skeleton.clearance(poses).min(1)

    def frames(stage: Stage) -> Iterator[Array]:
        for pose in poses:
            body.place(stage.client, pose)
            stage.env.unwrapped.robot.calc_state()  # which the stock camera follows
            yield stage.picture()

    with closing(Stage(task, filmed=True)) as stage:
        write_video(path, frames(stage), FPS)
