"""Videos of what the encoder saw, and of the agent beside the demonstration."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from ifo.arrays import Array
from ifo.config import Footage
from ifo.embed.demonstration import Demonstration, Stretch
from ifo.embed.frames import prepared_frames
from ifo.embed.ingest import ReadClip
from ifo.embed.reading import SKIP_REASONS, Status
from ifo.run import VIDEO, Run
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


def video_names(modes: int) -> list[str]:
    return [VIDEO, *(f"mode_{mode}.mp4" for mode in range(1, modes))]


def write_side_by_side(
    run: Run, clips: list[ReadClip], shown: Demonstration, footage: Footage, task: Task, films: list[list[Array]]
) -> None:
    """For each mode, the agent's film beside the longest stretches of its clips."""
    several = len(films) > 1
    for mode, (name, own, film) in enumerate(zip(video_names(len(films)), shown.by_mode, films, strict=True)):
        longest = {stretch.clip: stretch for stretch in sorted(own.stretches, key=lambda stretch: len(stretch.rows))}
        chosen = sorted(longest.values(), key=lambda stretch: -len(stretch.rows))[: 1 + several]
        panels = [("demonstration", shown_pictures(clips, stretch, footage, task)) for stretch in chosen]
        write_panels(run.path / name, [*panels, (f"agent, mode {mode}" if several else "agent", film)])


def shown_pictures(clips: list[ReadClip], stretch: Stretch, footage: Footage, task: Task) -> Iterator[Array]:
    """Its clip from where the stretch begins, with the body that was read from it."""
    read = clips[stretch.clip]
    first = int(np.searchsorted(read.reading.seconds, stretch.start - 1e-6))
    return (picture for picture, _ in _overlaid(read, footage, task.skeleton, first))


def write_panels(path: Path, panels: Sequence[tuple[str, Iterable[Array]]]) -> None:
    """Captioned videos at FPS, in rows of three. One that ends early holds its last picture."""
    films = [
        [_captioned(_fitted(picture), caption) for picture in islice(pictures, SIDE_BY_SIDE_SECONDS * FPS)]
        for caption, pictures in panels
    ]

    def frame(index: int) -> Array:
        pictures = [film[min(index, len(film) - 1)] for film in films]
        rows = [np.hstack(pictures[first : first + 3]) for first in range(0, len(pictures), 3)]
        width = max(row.shape[1] for row in rows)
        return np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])

    write_video(path, map(frame, range(max(map(len, films)))), FPS)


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
