"""The errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class IfoError(Exception):
    """A problem with the input or the machine, with its cause in the message."""


class VideoError(IfoError):
    """A clip, or a folder of clips, cannot be read."""


class FootageError(IfoError):
    """The clips decode, but do not show the robot."""


class RunError(IfoError):
    """A run folder cannot be opened, written or continued."""


class DamagedFileError(IfoError):
    """A file that ifo stored is no longer what was written."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about a mistyped name; empty if nothing is close."""
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
