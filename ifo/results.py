"""What a command returns."""

from typing import Any


class Result(dict[str, Any]):
    """The same dictionary that `--json` prints. It also stands for its `out` path, so `ifo.load(result)` works."""

    def __fspath__(self) -> str:
        return str(self["out"])
