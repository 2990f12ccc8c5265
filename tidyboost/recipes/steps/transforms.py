"""Change the shape of numeric columns: logs, roots and powers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Unpack

import numpy as np

from tidyboost.arguments import flag, number, positive, whole
from tidyboost.data.columns import Floats
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError, counted, warn
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.checks import interval
from tidyboost.recipes.operation import Columnwise, Options, R, Report, State
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import Training

_NEAR = 0.001


class Log(Columnwise):
    name = "log"
    kinds = ("numeric",)
    checks: ClassVar = {"base": positive, "offset": number, "signed": flag}

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if self.args["signed"]:
            logs = np.sign(values) * np.log(np.maximum(np.abs(values), 1))
        else:
            shifted = values + self.args["offset"] if self.args["offset"] else values
            logs = np.log(_not_negative(self, name, shifted))
        if self.args["base"] != math.e:
            logs /= math.log(self.args["base"])
        return np.asarray(logs)

    def report(self, state: State) -> Report:
        return {"base": self.args["base"]}


class Sqrt(Columnwise):
    name = "sqrt"
    kinds = ("numeric",)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        return np.sqrt(_not_negative(self, name, values))


class YeoJohnson(Columnwise):
    """The state is λ, or None for a column that is left alone."""

    name = "YeoJohnson"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"limits": interval, "num_unique": whole}

    def learn_column(self, name: str, values: Floats, train: Training) -> State:
        values, _ = observed(values)
        above, below = np.log1p(values[values >= 0]), np.log1p(-values[values < 0])
        return self.estimate(
            values,
            lambda power: np.concatenate([_raised(above, power), -_raised(below, 2 - power)]),
            above.sum() - below.sum(),
        )

    def estimate(self, values: Floats, transform: Callable[[float], Floats], logs: Any) -> State:
        """The λ under which the values are likeliest to be normal."""
        from scipy.optimize import minimize_scalar

        least = self.args["num_unique"]
        if len(np.unique(values[: 20 * least])) < least and len(np.unique(values)) < least:
            return None

        def loss(power: float) -> float:
            value = len(values) / 2 * np.log(transform(power).var()) - (power - 1) * logs
            return float(value) if np.isfinite(value) else math.inf

        limits = self.args["limits"]
        best = minimize_scalar(loss, bounds=limits, method="bounded", options={"xatol": 1e-4})
        at_limit = min(abs(best.x - limit) for limit in limits) <= _NEAR
        return None if at_limit or not np.isfinite(best.fun) else float(best.x)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if state is None:
            return values
        logs, negative = np.log1p(np.abs(values)), values < 0
        raised = _raised(logs, _snapped(state))
        raised[negative] = -_raised(logs[negative], _snapped(2 - state))
        return raised

    def report(self, state: State) -> Report:
        return {"value": math.nan if state is None else state}


class BoxCox(YeoJohnson):
    name = "BoxCox"

    def learn_column(self, name: str, values: Floats, train: Training) -> State:
        values, _ = observed(values)
        if (values <= 0).any():
            warn(
                f"step_BoxCox() leaves {name!r} alone, as it has values that are not above 0. "
                "step_YeoJohnson() takes those."
            )
            return None
        # Dividing by the geometric mean leaves λ as it is, and keeps the powers in range.
        logs = np.log(values)
        logs -= logs.sum() / len(logs)
        return self.estimate(values, lambda power: _raised(logs, power), 0)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if state is None:
            return values
        return _raised(np.log(_not_negative(self, name, values)), _snapped(state))


def _raised(logs: Floats, power: float) -> Floats:
    return np.expm1(power * logs) / power if power else logs.copy()


def _snapped(power: float) -> float:
    return 0.0 if abs(power) < _NEAR else power


def _not_negative(step: Columnwise, name: str, values: Floats) -> Floats:
    if negative := int(np.count_nonzero(values < 0)):
        warn(
            f"{step.call} turns {counted(negative, 'negative value')} of {name!r} into missing "
            "ones. step_YeoJohnson() takes values of either sign."
        )
    return values


def step_log(
    recipe: R,
    /,
    *columns: Selection,
    base: float = math.e,
    offset: float | Tune = 0,
    signed: bool = False,
    **options: Unpack[Options],
) -> R:
    """Take the log of `x + offset`, or if `signed`, `sign(x) * log(|x|)` with 0 for `|x| < 1`."""
    if positive("base", base) == 1:
        raise SpecError("A log cannot have `base=1`.")
    if flag("signed", signed) and offset:
        raise SpecError("A signed log has no `offset`. Leave one of the two out.")
    return recipe.with_operation(Log.of(columns, options, base=base, offset=offset, signed=signed))


def step_sqrt(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Take square roots."""
    return recipe.with_operation(Sqrt.of(columns, options))


def step_YeoJohnson(
    recipe: R,
    /,
    *columns: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    **options: Unpack[Options],
) -> R:
    """Make columns more nearly normal with the Yeo-Johnson power transform.

    A column is left alone if its λ reaches one of the `limits`, or if it has fewer than
    `num_unique` distinct values.
    """
    step = YeoJohnson.of(columns, options, limits=limits, num_unique=num_unique)
    return recipe.with_operation(step)


def step_BoxCox(
    recipe: R,
    /,
    *columns: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    **options: Unpack[Options],
) -> R:
    """As `step_YeoJohnson`, with the Box-Cox transform, which is for positive columns."""
    return recipe.with_operation(BoxCox.of(columns, options, limits=limits, num_unique=num_unique))
