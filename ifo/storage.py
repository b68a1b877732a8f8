"""Files that are whole or absent, and that hold only numbers and JSON, so opening one runs no code."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import safetensors.numpy
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open

from ifo.arrays import Array
from ifo.errors import DamagedFileError


def cache_folder() -> Path:
    return Path(os.environ.get("IFO_CACHE") or user_cache_path("ifo"))


def write_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def write_arrays(path: Path, arrays: dict[str, Array], notes: Any = None) -> None:
    arrays = {name: array.copy(order="C") for name, array in arrays.items()}
    write_bytes(path, safetensors.numpy.save(arrays, {"notes": json.dumps(notes), "crc32": _checksum(arrays)}))


def read_arrays(path: Path) -> tuple[dict[str, Array], Any]:
    """The arrays, and the notes that were stored with them."""
    try:
        with safe_open(path, "numpy") as file:
            arrays, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
        if metadata["crc32"] != _checksum(arrays):
            raise ValueError("its checksum does not match")
        return arrays, json.loads(metadata["notes"])
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        raise DamagedFileError(f"{path} is damaged: {error}") from error


def _checksum(arrays: dict[str, Array]) -> str:
    return str(zlib.crc32(b"".join(arrays[name].tobytes() for name in sorted(arrays))))
