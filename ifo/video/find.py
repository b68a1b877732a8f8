"""Find the clips in a folder as it really is, and check them all before any is used."""

import hashlib
import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from ifo.errors import VideoError
from ifo.video.check import check_clip
from ifo.video.container import NotVideoError, describe, only_resembles_video

# A file with one of these names must be a video. Other names count if their content is one.
VIDEO_SUFFIXES = frozenset(
    """.mp4 .m4v .mov .qt .3gp .3g2 .mkv .webm .avi .divx .gif .apng .ts .mts .m2ts .m2t .mpg .mpeg .m2v .vob
    .wmv .flv .f4v .ogv .mxf .dv .y4m .ivf .nut .rmvb .wtv .dav .cine .h264 .264 .h265 .265 .hevc .mjpeg
    .mjpg .mj2 .yuv .r3d .braw .bik .amv .insv""".split()  # noqa: SIM905
)
# These share containers with video, or can hide one: photos, thumbnails and sound.
SKIPPED_SUFFIXES = frozenset(
    ".jpg .jpeg .png .heic .heif .avif .cr3 .thm .m4a .m4b .wma .mka .oga .opus".split()  # noqa: SIM905
)
SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


@dataclass(frozen=True)
class Clip:
    path: Path
    name: str
    """The POSIX path within VIDEOS, or the file name if VIDEOS is one file."""
    digest: str
    """The SHA-256 of the content, in hexadecimal."""


def find_clips(videos: str | Path) -> list[Clip]:
    """The clips in a folder, searched recursively, or the one file; sorted by name.

    Raises one VideoError with a line for each problem.
    """
    root = Path(videos)
    if not os.path.exists(root):
        raise VideoError(describe(root, "no such file or folder"))
    if not root.is_dir():
        check_clip(root)
        return [_clip(root, root.name)]

    files, problems = _walk(root)
    found = []
    for path in files:
        try:
            if _is_clip(path):
                found.append(path)
        except VideoError as error:
            problems.append(str(error))
    if problems:
        raise VideoError("\n".join(sorted(problems)))
    if not found:
        raise VideoError(describe(root, "no video files in this folder or below it"))
    clips = [_clip(path, path.relative_to(root).as_posix()) for path in found]
    return sorted(clips, key=lambda clip: clip.name)


def _clip(path: Path, name: str) -> Clip:
    with path.open("rb") as file:
        return Clip(path, name, hashlib.file_digest(file, "sha256").hexdigest())


def _walk(root: Path) -> tuple[list[Path], list[str]]:
    """Each visible file once, and the problems met on the way."""
    files, problems, seen = [], [], set()
    # Links wait at the back, so that a file within the folder keeps its own name.
    queue = deque([root])
    # A link back up to one of these would take in everything beside the folder.
    above = set(root.resolve().parents)
    while queue:
        path = queue.popleft()
        try:
            status = path.stat()
            # Some network drives number no files.
            identity = (status.st_dev, status.st_ino) if status.st_ino else path.resolve()
            if identity in seen:
                continue
            seen.add(identity)
            if not path.is_dir():
                files.append(path)
            elif path.resolve() not in above:
                children = [child for child in sorted(path.iterdir()) if not _is_hidden(child)]
                queue.extendleft(child for child in reversed(children) if not child.is_symlink())
                queue.extend(child for child in children if child.is_symlink())
        except OSError as error:
            if not os.path.islink(path) or path.suffix.lower() in VIDEO_SUFFIXES or os.path.isdir(path):
                problems.append(describe(path, f"cannot be read ({error.strerror})"))
    return files, problems


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in SYSTEM_FOLDERS


def _is_clip(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in SKIPPED_SUFFIXES or (suffix not in VIDEO_SUFFIXES and not os.access(path, os.R_OK)):
        return False
    try:
        if suffix not in VIDEO_SUFFIXES and only_resembles_video(path):
            return False
        is_still = check_clip(path).packets == 1
    except NotVideoError:
        if suffix in VIDEO_SUFFIXES:
            raise
        if suffix == ".webp" and _is_animated_webp(path):
            raise VideoError(describe(path, "animated WebP is not supported; convert it to MP4")) from None
        return False
    return not is_still or (suffix in VIDEO_SUFFIXES and suffix != ".gif")


def _is_animated_webp(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(21)
    return head[8:16] == b"WEBPVP8X" and bool(head[-1] & 2)
