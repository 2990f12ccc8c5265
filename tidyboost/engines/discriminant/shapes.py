"""Validate the arrays of a loaded model, which numpy might otherwise broadcast."""

from typing import Any

from numpy.typing import NDArray


def require_shape(array: NDArray[Any], *shape: int) -> None:
    """Raise unless the array has this shape. `load` reports a failure as a damaged file."""
    if array.shape != shape:
        raise ValueError("a model's arrays do not fit together")
