"""Read a parameter's range, and draw values from it."""

import math
from typing import Any, NamedTuple

import numpy as np

from tidyboost.arguments import flag, whole
from tidyboost.errors import SpecError
from tidyboost.params.ranges import Parameter, Quantitative
from tidyboost.seeds import derive_seed, resolve_seed

_MAX_VALUES = 10**7


class Bounds(NamedTuple):
    """The ends of a range. `upper` is None until the number of predictors is known."""

    lower: float
    upper: float | None


def range_get(object: Parameter, /, *, original: bool = True) -> Bounds:
    """Get the ends of a numeric parameter's range.

    Args:
        object: A parameter, such as `penalty()`.
        original: If False, give a parameter that is on a log scale in log units. Default: True.

    Returns:
        A named tuple of `lower` and `upper`. An upper end that depends on the data is None.

    Examples:
        >>> tb.range_get(tb.penalty())
        Bounds(lower=1e-10, upper=1.0)
        >>> tb.range_get(tb.penalty(), original=False)
        Bounds(lower=-10.0, upper=0.0)
    """
    if not isinstance(parameter := _checked(object), Quantitative):
        raise SpecError(f"`{parameter.name}` is a list of values, with no range. Read its .values.")
    return Bounds(*_in_units(parameter, [parameter.lower, parameter.upper], original))


def value_sample(
    object: Parameter, /, n: int, *, original: bool = True, seed: int | None = None
) -> list[Any]:
    """Draw random values of a parameter, evenly on its own scale and with replacement.

    Args:
        object: A parameter, such as `penalty()`.
        n: The number of values.
        original: If False, give a parameter that is on a log scale in log units. Default: True.
        seed: The random seed, which alone decides the values. Default: the last `set_seed` value.

    Returns:
        A list of `n` values.

    Examples:
        >>> set(tb.value_sample(tb.tree_depth((2, 4)), 50))
        {2, 3, 4}
    """
    parameter = _checked(object)
    rng = np.random.default_rng(derive_seed(resolve_seed(seed), "values", parameter.name))
    values = parameter.at(rng.random(whole("n", n, maximum=_MAX_VALUES)))
    return _in_units(parameter, values, original)


def _checked(parameter: object) -> Parameter:
    if not isinstance(parameter, Parameter):
        raise SpecError(
            f"`object` must be one parameter, such as penalty(), not {type(parameter).__name__}. "
            "Take one from a set or a model with extract_parameter_dials()."
        )
    return parameter


def _in_units(parameter: Parameter, values: list[Any], original: bool) -> list[Any]:
    if flag("original", original) or not parameter.log_base:
        return values
    log = math.log2 if parameter.log_base == 2 else math.log10
    return [None if value is None else log(value) for value in values]
