"""Time and memory of each command, at a usual size and a large one: `python -m pipelines.scaling [NAME ...]`.

Run it on an idle machine. Each case adds a row to docs/scaling.csv, unless it is there.
"""

import os
import sys
import tempfile
import time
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
from ifo.sim.task import open_task
from ifo.video.find import find_clips
from ifo.video.write import write_video
from pipelines import driving
from pipelines.samples import SAMPLES
from pipelines.tables import DOCS, measure_missing
from pipelines.timing import timed

WORK, HOPPER = Path("runs/scaling"), "HopperBulletEnv-v0"
RUN, CLIP = Path("runs/modes/hopper-0"), SAMPLES / "hopper/episode_0.mp4"  # `pipelines.modes hopper:0` makes the run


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


def command(*arguments: object, out: str | None = "out") -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        seconds, gigabytes = timed(*arguments, *(("--out", f"{folder}/{out}") if out else ()))
    return {"seconds": round(seconds, 1), "gigabytes": round(gigabytes, 2)}


def call(function: Callable[[], Any], count: int = 1) -> dict[str, Any]:
    return {"seconds": f"{timeit.timeit(function, number=count, timer=time.perf_counter) / count:.3g}", "gigabytes": ""}


def inspect(*shape: Any) -> dict[str, Any]:
    return command("inspect", footage(*shape), "--env", HOPPER)


def read(*shape: Any) -> dict[str, Any]:
    """Ingestion alone, with a cold cache."""
    clips, encoder = find_clips(footage(*shape)), PoseEncoder(open_task(HOPPER), encoder_device("auto"))
    with tempfile.TemporaryDirectory() as cold, patch.dict(os.environ, IFO_CACHE=cold):
        return call(lambda: ingest(clips, encoder, Footage()))


def decode(*shape: Any) -> dict[str, Any]:
    path = str(footage(*shape) / "0.mp4")
    return call(lambda: sum(1 for _ in av.open(path).decode(video=0)))


def predict(count: int) -> dict[str, Any]:
    policy, observations = ifo.load(RUN, mode=1), np.zeros((count, 15), np.float32).squeeze()
    return call(lambda: policy.predict(observations), 10_000)


def train(videos: Path, *flags: object, env: str = HOPPER) -> dict[str, Any]:
    return command("train", videos, "--env", env, *flags)


SMALL, HD, UHD = (320, 240), (1920, 1080), (3840, 2160)
# Each takes 1 for the usual size, and 10 for the large.
CASES: dict[str, Callable[[int], dict[str, Any]]] = {
    "read_2_clips_of_8s_python": lambda times: read(SMALL, 8, 1, 2 * times),
    "inspect_8s": lambda times: inspect(SMALL, 8, times),
    "inspect_50_clips": lambda times: inspect(SMALL, 0.5, 1, 50 * times),
    "inspect_1080p_1min": lambda times: inspect(HD, 4, 15 * times),
    "decode_1080p_1min": lambda times: decode(HD, 4, 15 * times),
    "inspect_4k_3s": lambda times: inspect(UHD, 3, times),
    "eval_3_episodes": lambda times: command("eval", RUN, "--mode", 0, "--episodes", 3 * times, out=None),
    "eval_3_episodes_python": lambda times: call(lambda: ifo.eval(RUN, mode=0, episodes=3 * times)),
    "play_1s": lambda times: command("play", RUN, "--seconds", times, out="play.mp4"),
    "classify_1_clip": lambda times: command("classify", RUN, footage(SMALL, 4, 1, times), out=None),
    "predict_1": predict,
    "infogail_10k": lambda times: train(SAMPLES / "hopper_mixed", "--modes", 3, "--steps", 10_000 * times),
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
