"""Checks on the values of users' arguments. Each returns the value in its plain Python type."""

import math
import os
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from numbers import Real
from typing import TypeVar

import numpy as np

from tidyboost.errors import SpecError, did_you_mean, listing

T = TypeVar("T")


def whole(name: str, value: object, minimum: float = 1, maximum: float = math.inf) -> int:
    """A whole number from `minimum` to `maximum`. `3.0` counts as 3."""
    given = _real(value)
    if not (given.is_integer() and minimum <= given <= maximum):
        raise SpecError(f"`{name}` must be a whole number{_span(minimum, maximum)}, not {value!r}.")
    return int(value) if isinstance(value, int | np.integer) else int(given)


def number(
    name: str, value: object, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """A finite number from `minimum` to `maximum`."""
    given = _real(value)
    if not (math.isfinite(given) and minimum <= given <= maximum):
        raise SpecError(f"`{name}` must be a number{_span(minimum, maximum)}, not {value!r}.")
    return given


def positive(name: str, value: object) -> float:
    """A finite number above zero."""
    given = _real(value)
    if not 0 < given < math.inf:
        raise SpecError(f"`{name}` must be a number above 0, not {value!r}.")
    return given


def proportion(name: str, value: object, *, zero: bool = False, one: bool = False) -> float:
    """A number between 0 and 1. `zero` and `one` admit the ends."""
    given = _real(value)
    if not (0 < given < 1 or (zero and given == 0) or (one and given == 1)):
        low, high = "at least 0" if zero else "above 0", "at most 1" if one else "below 1"
        raise SpecError(f"`{name}` must be a proportion, {low} and {high}, not {value!r}.")
    return given


def distinct_numbers(
    name: str, value: object, check: Callable[[str, object], float]
) -> tuple[float, ...]:
    """One number or several, each of which passes `check`, in their order and without repeats."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not given:
        raise SpecError(f"`{name}` is empty. Give it at least one number.")
    return tuple(dict.fromkeys(check(name, each) for each in given))


def seconds_of(name: str, value: object, unit: float = 1) -> float:
    """A duration in seconds, from a `timedelta` or a number of units of `unit` seconds."""
    given = value.total_seconds() if isinstance(value, timedelta) else _real(value) * unit
    if not given > 0:
        raise SpecError(f"`{name}` must be a number or a timedelta above 0, not {value!r}.")
    return given


def file_path(name: str, value: object) -> str:
    """A path, as text."""
    path = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(path, str) or not path or "\0" in path:
        raise SpecError(f"`{name}` must be a file's path, not {value!r}.")
    return os.path.expanduser(path)


def is_endless(value: object) -> bool:
    """Whether a value is `math.inf`, which stands for no limit."""
    return _real(value) == math.inf


def flag(name: str, value: object) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise SpecError(f"`{name}` must be True or False, not {value!r}.")
    return bool(value)


def one_of(name: str, value: object, options: Collection[T]) -> T:
    """One of a fixed set of options."""
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return option
    raise SpecError(
        f"`{name}` must be one of {listing(options, 20)}, not {value!r}."
        f"{did_you_mean(value, options)}"
    )


def require_known(
    given: Iterable[str], known: Collection[str], lacking: str, advice: str = ""
) -> None:
    """Raise if any name is unknown. `lacking` starts the message: `There is no argument`."""
    if unknown := [name for name in given if name not in known]:
        raise SpecError(f"{lacking} {listing(unknown)}.{did_you_mean(unknown[0], known)}{advice}")


def _real(value: object) -> float:
    try:
        return float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    except (OverflowError, TypeError):  # numpy counts its durations among the real numbers
        return math.nan


def _span(minimum: float, maximum: float) -> str:
    if minimum == -math.inf:
        return "" if maximum == math.inf else f" of at most {maximum:,}"
    return (
        f" of at least {minimum:,}" if maximum == math.inf else f" from {minimum:,} to {maximum:,}"
    )
