"""The values that one tuning parameter may take: a range of numbers, or a list."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from tidyboost.arguments import number, one_of
from tidyboost.data.columns import Floats
from tidyboost.errors import DataError, SpecError, listing

Ends: TypeAlias = Sequence[float | None]
Trans: TypeAlias = Literal["log10", "log2"] | None

_BASES = {"log10": 10, "log2": 2, None: None}
_MAX_EXPONENT = 60


@dataclass(frozen=True, kw_only=True)
class Parameter(ABC):
    """The range of one tuning parameter, as functions such as `tree_depth()` return it.

    A numeric parameter also has `lower` and `upper`, in natural units, and `whole`, which says
    whether it takes whole numbers. A parameter that is a list of choices has `values`.

    Attributes:
        name: Its column in a grid, unless it is given another id.
        label: Its title on a plot.
        log_base: The base of the log scale on which it is spread and plotted, or None if linear.
    """

    name: str
    label: str
    log_base: int | None = None

    @property
    def needs_columns(self) -> bool:
        """Whether the upper bound is the number of predictors, which is not yet known."""
        return False

    def with_columns(self, count: int) -> Self:
        """The parameter, with an unknown upper bound set to a number of predictors."""
        return self

    def finalize(self, x: object) -> Self:
        """Set an unknown upper bound, such as that of `mtry()`, to the number of predictors.

        Args:
            x: A data frame or array of the predictors. Every column counts.

        Returns:
            A parameter whose bounds are both known.

        Examples:
            >>> tb.mtry().finalize(np.zeros((5, 3))).upper
            3
        """
        return self.with_columns(count_columns(x))

    def conform(self, value: object) -> Any:
        """Convert a value to this parameter's Python type."""
        return plain(value)

    @property
    @abstractmethod
    def count(self) -> float:
        """How many values there are: infinity for a continuous range."""

    @abstractmethod
    def sequence(self, levels: int) -> list[Any]:
        """Up to `levels` distinct, evenly spaced values, as R's `value_seq` gives them."""

    def every(self) -> list[Any]:
        """All the values, where `count` is finite."""
        return self.sequence(int(self.count))

    @abstractmethod
    def at(self, quantiles: Floats) -> list[Any]:
        """The values at quantiles from 0 to 1. Discrete values are equally likely."""

    @abstractmethod
    def describe(self) -> str:
        """The values, in a few words."""

    def __repr__(self) -> str:
        return f"{self.label} ({self.name}): {self.describe()}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Quantitative(Parameter):
    """A range of numbers.

    Attributes:
        lower: The minimum, in natural units on any scale.
        upper: The maximum, or None until the number of predictors is known.
        whole: Whether the values are whole numbers.
    """

    lower: float
    upper: float | None
    whole: bool = False

    def __post_init__(self) -> None:
        if self.upper is not None and self.lower > self.upper:
            raise SpecError(
                f"The range of `{self.name}` is {self.describe()}. Put the minimum first."
            )
        if self.log_base and self.lower <= 0:
            raise SpecError(f"The range of `{self.name}` must be above 0 to be on a log scale.")
        for end in ("lower", "upper"):
            value = self.conform(getattr(self, end))
            if self.whole and isinstance(value, float):
                raise SpecError(
                    f"`{self.name}` takes whole numbers, so its range cannot end at {value:g}."
                )
            object.__setattr__(self, end, value)

    @property
    def needs_columns(self) -> bool:
        """Whether the upper bound is the number of predictors, which is not yet known."""
        return self.upper is None

    def with_columns(self, count: int) -> Self:
        """The parameter, with an unknown upper bound set to a number of predictors."""
        if self.upper is not None:
            return self
        if count < self.lower:
            raise SpecError(
                f"The range of `{self.name}` starts at {self.lower:g}, but the number of "
                f"predictors is {count}. Start the range lower."
            )
        return replace(self, upper=count)

    def conform(self, value: object) -> Any:
        """A number as an int if the range and the number are both whole, else as a float."""
        if not is_number(value := plain(value)):
            return value
        return int(value) if self.whole and float(value).is_integer() else float(value)

    @property
    def count(self) -> float:
        """How many values there are: infinity for a continuous range."""
        lower, upper = self._ends()
        return upper - lower + 1 if self.whole or lower == upper else math.inf

    def sequence(self, levels: int) -> list[Any]:
        """Up to `levels` distinct, evenly spaced values, as R's `value_seq` gives them."""
        values = self._between(*self._ends(), np.linspace(0, 1, levels))
        if self.whole:
            values = list(map(math.floor, values))
        return list(dict.fromkeys(values))

    def every(self) -> list[Any]:
        """All the values, where `count` is finite."""
        return [self.lower + step for step in range(int(self.count))]

    def at(self, quantiles: Floats) -> list[Any]:
        """The values at quantiles from 0 to 1. Whole numbers are equally likely."""
        lower, upper = self._ends()
        if not self.whole:
            return self._between(lower, upper, quantiles)
        values = self._between(lower - 0.5, upper + 0.5, quantiles)
        return [min(math.floor(value + 0.5), upper) for value in values]

    def describe(self) -> str:
        """The range in natural units."""
        upper = "the number of predictors" if self.upper is None else f"{self.upper:g}"
        return f"{self.lower:g} to {upper}" + (", on a log scale" if self.log_base else "")

    def _ends(self) -> tuple[float, float]:
        if self.upper is None:
            raise SpecError(
                f"The upper bound of `{self.name}` depends on the data. Call "
                f"finalize({self.name}(), predictors) or .finalize(predictors) on the set, or "
                f"give a range, as in {self.name}((1, 10))."
            )
        return self.lower, self.upper

    def _between(self, lower: float, upper: float, quantiles: Floats) -> list[float]:
        if self.log_base:
            values = 10 ** np.interp(quantiles, (0, 1), np.log10((lower, upper)))
        else:
            values = np.interp(quantiles, (0, 1), (lower, upper))
        # Without the last digits' noise, a grid's 0.01 equals the 0.01 that a user types.
        ends = {0: float(lower), 1: float(upper)}
        pairs = zip(quantiles.tolist(), values.tolist(), strict=True)
        return [ends.get(quantile, float(f"{value:.14g}")) for quantile, value in pairs]


@dataclass(frozen=True, kw_only=True, repr=False)
class Qualitative(Parameter):
    """A list of values, of any type.

    Attributes:
        values: The distinct values, in the order given.
    """

    values: tuple[Any, ...]

    def conform(self, value: object) -> Any:
        """A number in the type that it has in the list."""
        if not is_number(value := plain(value)):
            return value
        return equal[0] if len(equal := self._numbers.get(value, [])) == 1 else value

    @cached_property
    def _numbers(self) -> Mapping[Any, list[Any]]:
        """The listed numbers, with those that are equal, such as 1 and 1.0, together."""
        found: dict[Any, list[Any]] = {}
        for value in filter(is_number, self.values):
            found.setdefault(value, []).append(value)
        return found

    @property
    def count(self) -> float:
        """How many values there are."""
        return len(self.values)

    def sequence(self, levels: int) -> list[Any]:
        """The first `levels` values."""
        return list(self.values[:levels])

    def at(self, quantiles: Floats) -> list[Any]:
        """The values at quantiles from 0 to 1. All are equally likely."""
        count = len(self.values)
        return [self.values[min(int(each * count), count - 1)] for each in quantiles.tolist()]

    def describe(self) -> str:
        """The first few values."""
        return listing(self.values, 10)


def ranged(
    name: str,
    label: str,
    ends: Ends,
    trans: Trans,
    *,
    whole: bool = False,
    of_columns: bool = False,
    minimum: float = 0,
    maximum: float = math.inf,
) -> Quantitative:
    """Make a numeric parameter from a user's `range`, which is in the units of `trans`.

    In natural units it must lie from `minimum` to `maximum`. With `of_columns`, its upper end may
    be None, which stands for the number of predictors.
    """
    base = _BASES[one_of("trans", trans, _BASES)]
    first, last = given = pair(f"{name}()", ends)
    values = [number("range", end) for end in ([first] if of_columns and last is None else given)]
    if base:
        if max(values) > min(_MAX_EXPONENT, math.log(maximum, base)):
            raise SpecError(
                f"The range of {name}() is in {trans} units, so {given} means {base}^{first} to "
                f"{base}^{last}, which is too large. For natural units, mark the argument with "
                f"tune(range={given}, log=True), or write {name}({given}, trans=None)."
            )
        values = [round(base**end) if whole else float(base**end) for end in values]
    if min(values) < minimum or max(values) > maximum:
        span = f"at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise SpecError(f"`{name}` must be {span}, so its range cannot be {given}.")
    upper = None if last is None else values[1]
    return Quantitative(
        name=name, label=label, log_base=base, lower=values[0], upper=upper, whole=whole
    )


def listed(name: str, label: str, values: Iterable[Any]) -> Qualitative:
    """Make a parameter that takes one of a list of values."""
    return Qualitative(name=name, label=label, values=distinct("values", values))


def plain(value: object) -> Any:
    """Convert a numpy scalar to its Python value. Return anything else as it is."""
    return value.item() if isinstance(value, np.generic) else value


def is_number(value: object) -> bool:
    """Whether a value is a number, and not True or False."""
    return isinstance(value, int | float | Real) and not isinstance(value, bool)


def is_listed(values: object) -> bool:
    """Whether this is several values, rather than one."""
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)


def fingerprint(value: object) -> tuple[type, object]:
    """A key that is equal only for interchangeable values. To some engines 1 is not 1.0."""
    if isinstance(value, np.ndarray):
        return type(value), fingerprint(value.tolist())
    if isinstance(value, list | tuple | dict):
        parts = value.items() if isinstance(value, dict) else value
        return type(value), tuple(map(fingerprint, parts))
    try:
        hash(value)
    except TypeError:
        return type(value), id(value)
    return type(value), value


def distinct(name: str, values: Any) -> tuple[Any, ...]:
    """Convert a user's list to plain Python values, without duplicates."""
    if not is_listed(values):
        raise SpecError(f"`{name}` must be a list of values, not {values!r}.")
    if isinstance(values, Set):  # its order would differ from one process to the next
        values = sorted(values, key=lambda v: (0, v) if is_number(v) else (1, repr(v)))
    kept = {fingerprint(value): value for value in map(plain, values)}
    if not kept:
        raise SpecError(f"`{name}` has no values. List at least one.")
    return tuple(kept.values())


def pair(name: str, ends: Any) -> tuple[Any, Any]:
    """The two ends of a user's range."""
    if not is_listed(ends) or isinstance(ends, range | Set) or len(ends := tuple(ends)) != 2:
        raise SpecError(
            f"The range of {name} must be a pair (minimum, maximum), not {ends!r}. "
            "To list the values, use tune(values=[...])."
        )
    lower, upper = map(plain, ends)
    return lower, upper


def count_columns(x: object) -> int:
    """The number of columns of a frame or an array."""
    shape: tuple[int, ...] = getattr(x, "shape", ())
    if len(shape) != 2:
        raise DataError(f"`x` must be a data frame of the predictors, not {type(x).__name__}.")
    return int(shape[1])
