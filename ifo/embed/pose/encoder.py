"""The `pose` encoder: videos go through the robot's keypoint network, and the agent's pose is read exactly."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from joblib import cpu_count

from ifo.arrays import Array
from ifo.devices import seeded
from ifo.embed.demonstration import Demonstration
from ifo.embed.pose.finder import Finder
from ifo.embed.pose.network import KeypointNetwork
from ifo.embed.pose.reader import read_poses
from ifo.embed.pose.space import judge_falls, pose_demonstration, starts
from ifo.embed.pose.training import train_network
from ifo.embed.pose.weights import SHIPPED, cached_path, find_weights, load_network, save_network
from ifo.embed.reading import Reading
from ifo.progress import note, progress
from ifo.sim.pool import Pool
from ifo.sim.task import Task, open_task

# The environment that each shipped encoder is trained in.
BUILT_IN = {
    "hopper": "HopperBulletEnv-v0",
    "walker2d": "Walker2DBulletEnv-v0",
    "half_cheetah": "HalfCheetahBulletEnv-v0",
    "ant": "AntBulletEnv-v0",
    "pendulum": "InvertedPendulumBulletEnv-v0",
    "double_pendulum": "InvertedDoublePendulumBulletEnv-v0",
}
CALIBRATION_STEPS = 1600
CALIBRATION_START = SHIPPED / "half_cheetah.safetensors"


class PoseEncoder:
    def __init__(self, task: Task, device: torch.device) -> None:
        self.task, self.skeleton = task, task.robot()[1]
        path = robot_weights(task, device)
        self.fingerprint = path.read_bytes() + self.skeleton.limits.tobytes() + self.skeleton.rest.tobytes()
        self.finder = Finder(load_network(path, self.skeleton), self.skeleton, device)

    def read(self, frames: Iterable[tuple[float, Array]]) -> list[Reading]:
        return read_poses(self.finder, frames)

    def demonstration(self, readings: list[Reading], pool: Pool) -> Demonstration:
        step_seconds = self.task.step_seconds
        shown = pose_demonstration(self.skeleton, readings, step_seconds, pool.viewing.lag)
        return judge_falls(shown, self.skeleton, pool.terminal, step_seconds) if shown.stretches else shown

    def starts(self, demonstration: Demonstration) -> tuple[Array, Array] | None:
        return starts(demonstration, self.skeleton, self.task.step_seconds)


def robot_weights(task: Task, device: torch.device, steps: int | None = None, seed: int = 0) -> Path:
    """The robot's encoder file, trained first if there is none or if `steps` asks for it."""
    skeleton = task.robot()[1]
    known = find_weights(skeleton)
    if known and not steps:
        return known
    note("Training an encoder for this robot. It is kept for later runs.")
    return calibrate_encoder(
        task, cached_path(skeleton), known or CALIBRATION_START, steps or CALIBRATION_STEPS, seed, device
    )


def calibrate_encoder(task: Task, path: Path, start: Path | None, steps: int, seed: int, device: torch.device) -> Path:
    """Train the robot's keypoint network, from any robot's weights or from nothing, and save it at `path`."""
    skeleton = task.robot()[1]
    # A variant of a built-in robot must not learn to reject what looks just like it.
    others = [
        other
        for other in map(open_task, BUILT_IN.values())
        if not np.array_equal(other.robot()[1].bones, skeleton.bones)
    ]
    # One core draws the images. torch's threads spin while they wait, so one too many makes it several times slower.
    with seeded(seed, threads=max(1, cpu_count() - 1)), progress("Training the encoder", steps, "steps") as bar:
        network = load_network(start, skeleton) if start else KeypointNetwork(len(skeleton.keypoints))
        for losses in train_network(network, task, others, steps, seed, device):
            bar.set_postfix(pixel_error=losses["pixel_error"], refresh=False)
            bar.update()
    save_network(path, network, skeleton)
    return path
