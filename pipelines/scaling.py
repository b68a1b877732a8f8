"""Time and memory of each command, at a usual size and a large one: `python -m pipelines.scaling [NAME ...]`.

Run it on an idle machine. Each case adds a row to docs/scaling.csv, unless it is there.
"""

import functools
import os
import sys
import tempfile
import timeit
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

import av
import cv2
import numpy as np
from joblib import cpu_count

import ifo
from ifo.config import Footage
from ifo.devices import encoder_device
from ifo.embed.ingest import ingest
from ifo.embed.pose.encoder import PoseEncoder
from ifo.run import CHECKPOINT, SUMMARY
from ifo.sim.task import open_task
from ifo.video.find import find_clips
from ifo.video.write import write_video
from pipelines import driving
from pipelines.samples import RECIPES, SAMPLES
from pipelines.tables import DOCS, measure_missing
from pipelines.timing import timed, timed_training

WORK, HOPPER = Path("runs/scaling"), "HopperBulletEnv-v0"
CLIP, MIXED = SAMPLES / "hopper/episode_0.mp4", SAMPLES / "hopper_mixed"


@functools.cache
def trained() -> Path:
    """A run with three modes, whose agents stay up for whole episodes."""
    return Path(ifo.train(MIXED, HOPPER, WORK / "run", modes=3, steps=600_000)["out"])


def footage(size: tuple[int, int], seconds: float, repeats: int, clips: int = 1) -> Path:
    """The sample's first seconds, resized and repeated, in files that differ so that none is cached for another."""
    folder = WORK / f"{size[1]}p-{seconds}x{repeats}-{clips}"
    if not folder.exists():
        piece = WORK / "piece.mp4"
        write_video(
            piece, (cv2.resize(frame, size) for _, frame in islice(ifo.read_frames(CLIP), round(30 * seconds))), 30
        )
        folder.mkdir()
        for number in range(clips):
            with av.open(str(folder / f"{number}.mp4"), "w") as output:
                output.metadata["title"] = str(number)
                for repeat in range(repeats):
                    with av.open(str(piece)) as source:
                        own: Any = source.streams.video[0]
                        stream = output.streams[0] if repeat else output.add_stream_from_template(own)
                        for packet in (packet for packet in source.demux(own) if packet.dts is not None):
                            shift = repeat * own.duration
                            packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                            output.mux(packet)
    return folder


def figures(seconds: float, gigabytes: float | None = None) -> dict[str, Any]:
    return {"seconds": f"{seconds:.3g}", "gigabytes": gigabytes}


def command(*arguments: object, out: str | None = "out") -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        seconds, gigabytes = timed(*arguments, *(("--out", f"{folder}/{out}") if out else ()))
    return figures(seconds, round(gigabytes, 2))


def call(function: Callable[[], Any], count: int = 1) -> dict[str, Any]:
    return figures(timeit.timeit(function, number=count) / count)


def inspect(*shape: Any) -> dict[str, Any]:
    return command("inspect", footage(*shape), "--env", HOPPER)


def read(*shape: Any) -> dict[str, Any]:
    """Ingestion alone, with a cold cache."""
    clips, encoder = find_clips(footage(*shape)), PoseEncoder(open_task(HOPPER), encoder_device("auto"))
    with tempfile.TemporaryDirectory() as cold, patch.dict(os.environ, IFO_CACHE=cold):
        return call(lambda: ingest(clips, encoder, Footage()))


def decode(*shape: Any) -> dict[str, Any]:
    """On all cores, and with no conversion to RGB."""
    with av.open(str(footage(*shape) / "0.mp4")) as container:
        container.streams.video[0].thread_type = "AUTO"
        return call(lambda: sum(1 for _ in container.decode(video=0)))


def predict(count: int) -> dict[str, Any]:
    policy, observations = ifo.load(trained(), mode=1), np.zeros((count, 15), np.float32).squeeze()
    return call(lambda: policy.predict(observations), 10_000)


def train(videos: Path, *flags: object, env: str = HOPPER) -> dict[str, Any]:
    return command("train", videos, "--env", env, *flags)


def warm_start(times: int) -> dict[str, Any]:
    """From the launch of `ifo train` to its first step, on clips that it has read before."""
    with tempfile.TemporaryDirectory() as folder:
        for out in (Path(folder, "cold"), Path(folder, "warm")):
            training = timed_training(footage(SMALL, 8, 1, 2 * times), HOPPER, out, "--steps", 1, cache=folder)
        return figures(training.starts)


def report(times: int) -> dict[str, Any]:
    """From a run's last checkpoint to its summary: the last episodes, the video and the page."""
    with tempfile.TemporaryDirectory() as folder:
        timed("train", CLIP, "--env", HOPPER, "--steps", 50_000 * times, "--out", folder)
        return figures(Path(folder, SUMMARY).stat().st_mtime - Path(folder, CHECKPOINT).stat().st_mtime)


SMALL, HD, UHD = (320, 240), (1920, 1080), (3840, 2160)
# Each takes 1 for the usual size, and 10 for the large.
CASES: dict[str, Callable[[int], dict[str, Any]]] = {
    "read_2_clips_of_8s_python": lambda times: read(SMALL, 8, 1, 2 * times),
    "inspect_8s": lambda times: inspect(SMALL, 8, times),
    "inspect_50_clips": lambda times: inspect(SMALL, 0.5, 1, 50 * times),
    "inspect_1080p_1min": lambda times: inspect(HD, 4, 15 * times),
    "read_1080p_8s_python": lambda times: read(HD, 8, times),
    "decode_1080p_8s_python": lambda times: decode(HD, 8, times),
    "warm_start_2_clips": warm_start,
    "calibrate_160_batches": lambda times: command(
        "calibrate", "--env", RECIPES["scamper"].env, "--steps", 160 * times, out=None
    ),
    "report_50k": report,
    "inspect_4k_3s": lambda times: inspect(UHD, 3, times),
    "eval_3_episodes": lambda times: command("eval", trained(), "--mode", 0, "--episodes", 3 * times, out=None),
    "eval_3_episodes_python": lambda times: call(functools.partial(ifo.eval, trained(), mode=0, episodes=3 * times)),
    "play_1s": lambda times: command("play", trained(), "--seconds", times, out="play.mp4"),
    "classify_1_clip": lambda times: command("classify", trained(), footage(SMALL, 4, 1, times), out=None),
    "predict_1": predict,
    "infogail_10k": lambda times: train(MIXED, "--modes", 3, "--steps", 10_000 * times),
    "bco_10k": lambda times: train(CLIP, "--method", "bco", "--steps", 10_000 * times),
    "tcn_10k": lambda times: train(CLIP, "--method", "tcn", "--steps", 10_000 * times),
    "driving_2k": lambda times: train(
        driving.clips("pass", driving.TRAINING_SEEDS),
        *("--modes", 2, "--encoder", "pixels", "--steps", 2000 * times),
        env=driving.COURSES["pass"],
    ),
}


def measure(name: str, seed: int) -> dict[str, Any]:
    usual, large = CASES[name](1), CASES[name](10)
    return usual | {f"{key}_at_10x": value for key, value in large.items()} | {"cores": cpu_count()}


if __name__ == "__main__":
    measure_missing(DOCS / "scaling.csv", sys.argv[1:] or list(CASES), measure, seeds=1)
