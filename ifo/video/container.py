"""Open one file's video track, and nothing else, with failures as one-line errors."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from ifo.errors import VideoError
from ifo.video.structure import has_video_signature, structure_problem

# Self-contained formats only: FFmpeg's playlist, script and image-sequence readers open what a file names.
FORMATS = (
    "mov,matroska,avi,gif,apng,mpegts,mpeg,flv,live_flv,asf,ogg,mxf,dv,nut,ivf,rm,wtv,dhav,swf,cine,ser,"
    "yuv4mpegpipe,h263,h264,hevc,vvc,m4v,mpegvideo,obu,av1"
)
# These have no header, and FFmpeg finds them in about one file of numbers in 200. A real one begins with a start code.
BARE_FORMATS = {"h263", "h264", "hevc", "vvc", "m4v", "mpegvideo", "mpeg"}
START_CODE = re.compile(rb"\x00\x00(\x00?\x01|[\x80-\x83])")
IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer",
    b"#extm3u": "a playlist",
    b"ffconcat": "a playlist",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"\xff\xd8\xff": "a JPEG image",
    b"\x89png": "a PNG image",
    b"pk\x03\x04": "a ZIP archive",
}


class NotVideoError(VideoError):
    """The file is something else, such as a note, a sound or a still, and not a broken video."""


def describe(path: Path, cause: str) -> str:
    """One printable line, whatever the file is called."""
    line = f"{path}: {cause}"
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The container and its main video track. FFmpeg's errors inside the block become VideoError."""
    try:
        with _open_container(path) as container:
            yield container, _main_track(path, container)
    except OSError as error:
        raise VideoError(describe(path, f"cannot be read ({error.strerror})")) from error
    except av.FFmpegError as error:
        raise VideoError(describe(path, f"damaged ({error.strerror})")) from error


def only_resembles_video(path: Path) -> bool:
    with _open_container(path) as container, path.open("rb") as file:
        return container.format.name in BARE_FORMATS and not START_CODE.match(file.read(4))


def _open_container(path: Path) -> InputContainer:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise NotVideoError(describe(path, "not a video (not a regular file)"))
    if status.st_size == 0:
        raise NotVideoError(describe(path, "the file is empty"))
    try:
        # Unlike a string, a Path such as `a:b.mp4` is never read as a protocol.
        return av.open(path, container_options={"format_whitelist": FORMATS, "protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise _why_unopened(path) from error


def _why_unopened(path: Path) -> VideoError:
    with path.open("rb") as file:
        if has_video_signature(file):
            return VideoError(describe(path, structure_problem(file) or "damaged (its header is unreadable)"))
        file.seek(0)
        head = file.read(256).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    kinds = (kind for start, kind in IMPOSTORS.items() if head.startswith(start))
    return NotVideoError(describe(path, f"not a video ({next(kinds, 'no supported format matches')})"))


def _main_track(path: Path, container: InputContainer) -> av.VideoStream:
    artwork = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
    tracks = [track for track in container.streams.video if not track.disposition & artwork]
    if not tracks:
        with path.open("rb") as file:
            if problem := structure_problem(file):
                raise VideoError(describe(path, problem))
        raise NotVideoError(describe(path, "no video track"))
    tracks = [track for track in tracks if track.cctx is not None]
    if not tracks:
        raise VideoError(describe(path, "its video codec is not supported; convert it to H.264"))
    # Some editors store the cover as an ordinary track of one frame.
    return max(
        tracks,
        key=lambda track: (
            track.frames != 1,
            bool(track.disposition & Disposition.default),
            track.cctx.width * track.cctx.height,
        ),
    )
