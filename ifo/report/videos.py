"""Videos of what the encoder saw, and of the agent beside the demonstration."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice, repeat
from pathlib import Path

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.config import Footage
from ifo.embed.frames import prepared_frames
from ifo.embed.ingest import ReadClip
from ifo.embed.reading import SKIP_REASONS, Status
from ifo.policy import Policy
from ifo.sim.episodes import Stage
from ifo.sim.skeleton import Skeleton
from ifo.sim.task import Task
from ifo.video.write import write_video

FPS = 25
HEIGHT = 240
SIDE_BY_SIDE_SECONDS = 5
OVERLAY_SECONDS = 60


def write_overlay(path: Path, read: ReadClip, footage: Footage, skeleton: Skeleton) -> None:
    def frames() -> Iterator[Array]:
        for picture, row in islice(_overlaid(read, footage, skeleton, 0), OVERLAY_SECONDS * FPS):
            status = read.reading.status[row]
            yield _captioned(picture, SKIP_REASONS.get(status, f"confidence {read.reading.confidence[row]:.2f}"))

    write_video(path, frames(), FPS)


def write_side_by_side(path: Path, clips: list[ReadClip], footage: Footage, task: Task, policy: Policy) -> None:
    """The longest stretch of the demonstration, with the body that was read from it, beside the agent."""
    read, rows = max(
        ((read, rows) for read in clips for rows in read.reading.stretches()), key=lambda pair: len(pair[1])
    )
    shown = [
        _captioned(picture, "demonstration")
        for picture, _ in islice(_overlaid(read, footage, task.skeleton, rows[0]), SIDE_BY_SIDE_SECONDS * FPS)
    ]
    with closing(Stage(task, filmed=True)) as stage:
        done = [_captioned(_fitted(picture), "agent") for picture in stage.film(policy, 0, SIDE_BY_SIDE_SECONDS, FPS)]
    held = (islice(chain(side, repeat(side[-1])), max(len(shown), len(done))) for side in (shown, done))
    write_video(path, map(np.hstack, zip(*held, strict=True)), FPS)


def _overlaid(
    read: ReadClip, footage: Footage, skeleton: Skeleton | None, first_row: int
) -> Iterator[tuple[Array, int]]:
    """Pictures at FPS in real time from `first_row` on, each with the reading's row that is drawn on it."""
    reading = read.reading
    moment = reading.seconds[first_row]
    for seconds, frame in prepared_frames(read.clip, footage):
        row = int(np.searchsorted(reading.seconds, seconds + 1e-6)) - 1
        until = reading.seconds[row + 1] if row + 1 < len(reading.seconds) else seconds + 1 / FPS
        if moment >= until:
            continue
        picture = _fitted(frame)
        if skeleton and reading.pixels.size and reading.status[row] != Status.ABSENT:
            colour = (255, 40, 160) if reading.status[row] == Status.USED else (128, 128, 128)
            for start, end in (reading.pixels[row, skeleton.bones] * picture.shape[1] * 16).astype(int).tolist():
                cv2.line(picture, start, end, colour, 1, cv2.LINE_AA, shift=4)
                for joint in (start, end):
                    cv2.circle(picture, joint, 24, colour, -1, cv2.LINE_AA, shift=4)
        while moment < until:
            yield picture, row
            moment += 1 / FPS


def _fitted(frame: Array) -> Array:
    return cv2.resize(frame, (round(frame.shape[1] * HEIGHT / frame.shape[0]), HEIGHT), interpolation=cv2.INTER_AREA)


def _captioned(picture: Array, caption: str) -> Array:
    framed = cv2.copyMakeBorder(picture, 20, 0, 0, 0, cv2.BORDER_CONSTANT, value=(24, 24, 24))
    return cv2.putText(framed, caption, (5, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.42, (255, 255, 255), 1, cv2.LINE_AA)
