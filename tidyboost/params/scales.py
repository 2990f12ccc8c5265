"""Read the arguments of a dials function, whose range is in the units of its scale."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias

from tidyboost.arguments import number, one_of
from tidyboost.errors import SpecError
from tidyboost.params.ranges import Qualitative, Quantitative, distinct, pair

Ends: TypeAlias = Sequence[float | None]
Trans: TypeAlias = Literal["log10", "log2"] | None

_BASES = {"log10": 10, "log2": 2, None: None}
_LARGEST_LOG = 60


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
    """A range of numbers, which in natural units must lie from `minimum` to `maximum`.

    A parameter `of_columns` may have None as its upper end: the number of predictors.
    """
    base = _BASES[one_of("trans", trans, _BASES)]
    first, last = given = pair(f"{name}()", ends)
    values = [number("range", end) for end in ([first] if of_columns and last is None else given)]
    if base:
        if max(values) > min(_LARGEST_LOG, math.log(maximum, base)):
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
    """A list of values."""
    return Qualitative(name=name, label=label, values=distinct("values", values))
