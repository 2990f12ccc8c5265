"""Steps that transform numeric columns with logarithms, roots and powers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Unpack

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag, number, positive, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import dense_only, sparse_runs
from tidyboost.errors import SpecError, counted, listing, warn
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, interval
from tidyboost.recipes.base import Columnwise, NewColumns, R, Report, State, step_args
from tidyboost.recipes.elementwise import Elementwise
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import TrainingData

_LAMBDA_TOLERANCE = 0.001
_MIN_RELATIVE_SPREAD = 1e-9  # the spread, next to 1, that still leaves a result seven digits


class Log(Elementwise):
    """Logarithms."""

    name = "log"
    kinds = ("numeric",)
    checks: ClassVar = {"base": positive, "offset": number, "signed": flag}

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        if not self.args["signed"]:
            _warn_negative(self, x, self.args["offset"])
        return super().apply(x, state, rows)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if self.args["signed"]:
            logs = np.sign(values) * np.log(np.maximum(np.abs(values), 1))
        else:
            shifted = values + self.args["offset"] if self.args["offset"] else values
            logs = np.log(shifted)
        if self.args["base"] != math.e:
            logs /= math.log(self.args["base"])
        return np.asarray(logs)

    def report(self, state: State) -> Report:
        return {"base": self.args["base"]}


class Sqrt(Elementwise):
    """Square roots."""

    name = "sqrt"
    kinds = ("numeric",)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        _warn_negative(self, x)
        return super().apply(x, state, rows)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        return np.sqrt(values)


class YeoJohnson(Columnwise):
    """The Yeo-Johnson transformation.

    A column's state is λ and an origin, or None if the column is left unchanged.

    A power can round all of a column's values to one number, as 1 - x**-3 does for large x. The
    origin is then their mean logarithm, and otherwise 0. Measuring from it only shifts and scales
    the result.
    """

    name = "YeoJohnson"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"limits": interval, "num_unique": whole}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        values, _ = observed(values)
        above, below = np.log1p(values[values >= 0]), np.log1p(-values[values < 0])
        if not len(below):
            return self.estimate_one_sided(values, above, lambda power: power)
        if not len(above):
            found = self.estimate_one_sided(values, below, lambda power: 2 - power)
            return found and (found[0], -found[1])

        def transform(power: float) -> Floats:
            return np.concatenate([_box_cox(above, power), -_box_cox(below, 2 - power)])

        power = self.estimate(values, transform, above.sum() - below.sum())
        return None if power is None else (power, 0.0)

    def estimate_one_sided(
        self, values: Floats, logs: Floats, exponent: Callable[[float], float]
    ) -> State:
        """The state for values of one sign, whose logarithms are scaled by `exponent(λ)`."""
        # Dividing by the geometric mean leaves λ as it is, and keeps the powers in range.
        origin = float(logs.sum() / len(logs))
        centered = logs - origin
        power = self.estimate(values, lambda power: _box_cox(centered, exponent(power)), 0)
        if power is None:
            return None
        size = exponent(power) * origin
        loses_digits = size < -1 and np.exp(size) * centered.std() < _MIN_RELATIVE_SPREAD
        return power, origin if loses_digits else 0.0

    def estimate(self, values: Floats, transform: Callable[[float], Floats], logs: Any) -> State:
        """The maximum likelihood estimate of λ, or None if the column is to be left unchanged."""
        from scipy.optimize import minimize_scalar

        minimum = self.args["num_unique"]
        if len(np.unique(values[: 20 * minimum])) < minimum and len(np.unique(values)) < minimum:
            return None

        def loss(power: float) -> float:
            value = len(values) / 2 * np.log(transform(power).var()) - (power - 1) * logs
            return float(value) if np.isfinite(value) else math.inf

        limits = self.args["limits"]
        best = minimize_scalar(loss, bounds=limits, method="bounded", options={"xatol": 1e-4})
        at_limit = min(abs(best.x - limit) for limit in limits) <= _LAMBDA_TOLERANCE
        return None if at_limit or not np.isfinite(best.fun) else float(best.x)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if state is None:
            return values
        power, origin = state
        logs, negative = np.log1p(np.abs(values)), values < 0
        above, below = snapped(power), snapped(2 - power)
        if origin < 0:
            return -_two_sided(logs, ~negative, below, above, -origin)
        return _two_sided(logs, negative, above, below, origin)

    def report(self, state: State) -> Report:
        return {"value": math.nan if state is None else state[0]}


class BoxCox(YeoJohnson):
    """The Box-Cox transformation, whose state is like that of `YeoJohnson`."""

    name = "BoxCox"

    def learn(self, x: Columns, train: TrainingData) -> State:
        if not_positive := [name for name, values in x.items() if (values <= 0).any()]:
            warn(
                f"step_BoxCox() leaves {listing(not_positive)} alone, for having values that are "
                "not above 0. step_YeoJohnson() takes those."
            )
        return super().learn(x, train)

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        values, _ = observed(values)
        if (values <= 0).any():
            return None
        return self.estimate_one_sided(values, np.log(values), lambda power: power)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        _warn_negative(self, {name: values for name, values in x.items() if state[name]})
        return super().apply(x, state, rows)

    def apply_column(self, name: str, values: Floats, state: State) -> Floats:
        if state is None:
            return values
        return _box_cox(np.log(values) - state[1], snapped(state[0]))


def _two_sided(
    logs: Floats, opposite: NDArray[np.bool_], power: float, opposite_power: float, origin: float
) -> Floats:
    """The Yeo-Johnson transform, measured from an origin on the side that is not `opposite`."""
    raised, others = _box_cox(logs - origin, power), -_box_cox(logs[opposite], opposite_power)
    raised[opposite] = others * np.exp(-power * origin) + _box_cox(np.array([-origin]), power)
    return raised


def _box_cox(logs: Floats, power: float) -> Floats:
    """The Box-Cox transformation of values, given their logarithms."""
    return np.expm1(power * logs) / power if power else logs.copy()


def snapped(power: float) -> float:
    """A power as it is applied: one that is nearly 0 is 0, which means a logarithm."""
    return 0.0 if abs(power) < _LAMBDA_TOLERANCE else power


def _warn_negative(step: Columnwise, x: Columns, offset: float = 0) -> None:
    found = {name: int((values < -offset).sum()) for name, values in dense_only(x).items()}
    for run, block in sparse_runs(x):
        zeros = (block.matrix.shape[0] - block.counts) * (offset < 0)
        below = block.count(block.matrix.data < -offset) + zeros
        found.update(zip(run.names, below[run.positions].tolist(), strict=True))
    if counts := {name: count for name, count in found.items() if count}:
        warn(
            f"{step.call} turns {counted(sum(counts.values()), 'negative value')} of "
            f"{listing(counts)} into missing ones. step_YeoJohnson() takes values of either sign."
        )


@step_args(Log)
def step_log(
    recipe: R,
    /,
    *columns: Selection,
    base: float = math.e,
    offset: float | Tune = 0,
    signed: bool = False,
    **options: Unpack[Options],
) -> R:
    """Take the logarithm of numeric columns.

    A negative value becomes missing, with a warning, and 0 becomes minus infinity.

    Args:
        base: Base of the logarithm. Default: e, 2.718281828459045.
        offset: A number to add before taking the logarithm. To tune it, give `tune` a range.
            Default: 0.
        signed: If True, compute `sign(x) * log(abs(x))`, with 0 where `abs(x) < 1`. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [0, 9, 99]})
        >>> prepared = tb.recipe("~ .", train).step_log("x", base=10, offset=1).prep()
        >>> prepared.bake(train)["x"].round(6).tolist()
        [0.0, 1.0, 2.0]
    """
    if positive("base", base) == 1:
        raise SpecError("A log cannot have `base=1`.")
    if flag("signed", signed) and offset:
        raise SpecError("A signed log has no `offset`. Leave one of the two out.")
    return recipe.with_step(Log.of(columns, options, base=base, offset=offset, signed=signed))


@step_args(Sqrt)
def step_sqrt(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Take the square root of numeric columns.

    A negative value becomes missing, with a warning.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 4, 9]})
        >>> prepared = tb.recipe("~ .", train).step_sqrt("x").prep()
        >>> prepared.bake(train)["x"].tolist()
        [1.0, 2.0, 3.0]
    """
    return recipe.with_step(Sqrt.of(columns, options))


@step_args(YeoJohnson)
def step_YeoJohnson(
    recipe: R,
    /,
    *columns: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    **options: Unpack[Options],
) -> R:
    """Make numeric columns closer to normal with the Yeo-Johnson power transformation.

    Each column's power, λ, is estimated by maximum likelihood. Values may have either sign.

    Args:
        limits: The range in which to search for λ. A column whose λ reaches either end is left
            unchanged. Default: (-5, 5).
        num_unique: A column with fewer distinct values than this is left unchanged. Default: 5.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [0, 1, 3, 7, 15]})
        >>> prepared = tb.recipe("~ .", train).step_YeoJohnson("x").prep()
        >>> prepared.bake(train)["x"].round(1).tolist()
        [0.0, 0.7, 1.4, 2.1, 2.8]
    """
    step = YeoJohnson.of(columns, options, limits=limits, num_unique=num_unique)
    return recipe.with_step(step)


@step_args(BoxCox)
def step_BoxCox(
    recipe: R,
    /,
    *columns: Selection,
    limits: Sequence[float] = (-5, 5),
    num_unique: int = 5,
    **options: Unpack[Options],
) -> R:
    """Make positive columns closer to normal with the Box-Cox power transformation.

    Each column's power, λ, is estimated by maximum likelihood. A column with a training value that
    is not above 0 is left unchanged, with a warning.

    Args:
        limits: The range in which to search for λ. A column whose λ reaches either end is left
            unchanged. Default: (-5, 5).
        num_unique: A column with fewer distinct values than this is left unchanged. Default: 5.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 4, 8, 16]})
        >>> prepared = tb.recipe("~ .", train).step_BoxCox("x").prep()
        >>> prepared.bake(train)["x"].round(1).tolist()
        [0.0, 0.7, 1.4, 2.1, 2.8]
    """
    return recipe.with_step(BoxCox.of(columns, options, limits=limits, num_unique=num_unique))
