"""Read every clip with an encoder, once: readings are cached by the clip's content and the encoder's."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from threading import Event
from typing import Protocol

import numpy as np
from joblib import cpu_count

from ifo.arrays import Array
from ifo.config import Footage
from ifo.devices import torch_threads
from ifo.embed.demonstration import Demonstration
from ifo.embed.frames import prepared_frames
from ifo.embed.reading import Reading
from ifo.errors import DamagedFileError, VideoError
from ifo.progress import progress
from ifo.sim.pool import Pool
from ifo.storage import cache_folder, read_arrays, write_arrays
from ifo.video.find import Clip

READING_VERSION = 5  # raise it with any change to what a clip reads as
MAX_THREADS = 4  # each holds a window of frames


class Encoder(Protocol):
    @property
    def fingerprint(self) -> bytes: ...

    def read(self, frames: Iterable[tuple[float, Array]]) -> list[Reading]:
        """One clip's reading, in consecutive pieces."""

    def demonstration(self, readings: list[Reading], pool: Pool) -> Demonstration: ...

    def starts(self, demonstration: Demonstration) -> tuple[Array, Array] | None:
        """Poses and velocities in which episodes can begin, if the embeddings hold them."""


@dataclass(frozen=True, eq=False)
class ReadClip:
    clip: Clip
    reading: Reading


def ingest(clips: list[Clip], encoder: Encoder, footage: Footage) -> list[ReadClip]:
    """Raises one VideoError that lists every clip which could not be decoded to its end."""
    settings = hashlib.sha256(encoder.fingerprint + repr((READING_VERSION, footage)).encode()).hexdigest()[:16]
    stopping = Event()

    def frames(clip: Clip) -> Iterator[tuple[float, Array]]:
        for frame in prepared_frames(clip, footage):
            if stopping.is_set():
                raise InterruptedError
            yield frame

    def read(clip: Clip) -> Reading | VideoError:
        path = cache_folder() / "readings" / f"{clip.digest}-{settings}.safetensors"
        with suppress(OSError, DamagedFileError):
            return Reading(**read_arrays(path)[0])
        try:
            pieces = encoder.read(frames(clip))
        except VideoError as error:
            return error
        if not pieces:
            return VideoError(f"{clip.name}: no frame lies within --trim.")
        reading = Reading.join(pieces)
        with suppress(OSError):  # a cache that cannot be written costs time, not the run
            write_arrays(path, {name: np.asarray(array) for name, array in asdict(reading).items()})
        return reading

    results = []
    with (
        torch_threads(1),
        ThreadPoolExecutor(min(cpu_count(), MAX_THREADS)) as threads,
        progress("Reading clips", len(clips), "clips") as bar,
    ):
        try:
            for result in threads.map(read, clips):
                results.append(result)
                bar.update()
        finally:
            stopping.set()
    if problems := [str(result) for result in results if isinstance(result, VideoError)]:
        raise VideoError("\n".join(problems))
    return [ReadClip(clip, result) for clip, result in zip(clips, results, strict=True) if isinstance(result, Reading)]
