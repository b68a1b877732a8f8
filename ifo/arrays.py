"""The array type that every layer shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
