"""What a command returns, and where it may write."""

from os import PathLike
from pathlib import Path
from typing import Any

from ifo.errors import IfoError


class Result(dict[str, Any]):
    """The same dictionary that `--json` prints. It also stands for its `out` path, so `ifo.load(result)` works."""

    def __fspath__(self) -> str:
        return str(self["out"])


def output_file(out: str | PathLike[str] | None, default: Path, suffixes: tuple[str, ...]) -> Path:
    """The default is the command's own to replace. Any other file is the user's."""
    path = Path(out or default)
    if path.suffix.lower() not in suffixes:
        raise IfoError(f"--out must be a file whose name ends in {' or '.join(suffixes)}, and is {path}.")
    if path.exists() and path.resolve() != default.resolve():
        raise IfoError(f"{path} exists. Choose another --out.")
    return path
