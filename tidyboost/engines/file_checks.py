"""What the checks of boosters' files share."""

from typing import Any

from numpy.typing import NDArray


def require(condition: Any) -> None:
    """Raise what `load` reports as damage."""
    if not condition:
        raise ValueError("a booster's trees do not fit together")


def within(positions: NDArray[Any], length: int) -> bool:
    """Whether all are positions in something of this length."""
    return bool(((positions >= 0) & (positions < length)).all())
