"""Export a recipe's fitted steps. Each step's function returns the columns that it gives."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats, Values
from tidyboost.data.expressions import Expression
from tidyboost.data.levels import Level
from tidyboost.onnx.columns import Column, Factor, Table, as_factor, as_numbers, contrasts
from tidyboost.onnx.expressions import evaluate, is_missing
from tidyboost.onnx.graph import Tensor, constant, hstack, op, refuse
from tidyboost.onnx.numeric import affine, clip, expm1, fill, log, log1p, where
from tidyboost.recipes.base import ColumnCreator
from tidyboost.recipes.learned import Learned, LearnedSteps, unseen_to_missing
from tidyboost.recipes.statistics import safe_scale
from tidyboost.recipes.steps.transforms import snapped

Made = Iterable[tuple[str, Column]]


def apply_steps(learned: LearnedSteps, given: Table) -> Table:
    """The predictors that a recipe makes. Steps on the outcome alone are passed over."""
    if learned.history:
        refuse("a recipe with set_time(), which keeps each series' history")
    table = dict(given)
    for step in learned.steps:
        if not step.operation.skip:
            _apply(step, table)
    return {name: table[name] for name in learned.predictors}


def _apply(step: Learned, table: Table) -> None:
    for name, levels in (step.levels or {}).items():
        if isinstance(column := table.get(name), Factor):
            table[name] = column.then(partial(_only, levels), levels)
    x, made = {name: table[name] for name in step.reads if name in table}, {}
    creates = isinstance(step.operation, ColumnCreator)
    complete = len(x) == len(step.reads)
    if step.gives and (complete or (x and not creates)):
        ours = type(step.operation).__module__.startswith("tidyboost.recipes.steps.")
        if not (ours and step.operation.name in STEPS):
            refuse(step.operation.call, "Take it out of the recipe")
        pairs = list(STEPS[step.operation.name](step, x))
        made = dict(zip(step.gives, (each for _, each in pairs), strict=True) if creates else pairs)
    for name in (*step.removes, *step.gives):
        table.pop(name, None)
    table.update(made)


def _only(levels: tuple[Level, ...], values: Values) -> Values:
    unseen_to_missing(table := {"": values}, {"": levels}, {})
    return table[""]


def _elementwise(function: Callable[[Tensor, Any, Any], Tensor]) -> Callable[..., Made]:
    """A step that changes all its columns at once, given their states as arrays and its args."""

    def export(step: Learned, x: Table) -> Made:
        states = np.array([step.state[name] for name in x], float).T
        block = function(hstack(map(as_numbers, x.values())), states, step.operation.args)
        return zip(x, block.columns(), strict=True)

    return export


def _range(x: Tensor, state: Floats, args: Any) -> Tensor:
    (minimum, maximum), low, high = state, args["min"], args["max"]
    scaled = (x - minimum) * ((high - low) / safe_scale(maximum - minimum, minimum)) + low
    return clip(scaled, low, high) if args["clipping"] else scaled


def _log(x: Tensor, state: Floats, args: Any) -> Tensor:
    logs = op("Sign", x) * log(clip(abs(x), 1)) if args["signed"] else log(x + args["offset"])
    return logs / math.log(args["base"])


def _power(logs: Tensor, powers: Floats) -> Tensor:
    """The Box-Cox transformation, from the logarithms."""
    return where(constant(powers == 0, bool), logs, expm1(logs * powers) / powers)


def _box_cox(x: Tensor, state: Floats, args: Any) -> Tensor:
    return _power(log(x) - state[1], _snapped(state[0]))


def _yeo_johnson(x: Tensor, state: Floats, args: Any) -> Tensor:
    signs, origins, logs = np.where(state[1] < 0, -1, 1), abs(state[1]), log1p(abs(x))
    powers = _snapped(state[0]), _snapped(2 - state[0])
    main, other = np.where(signs > 0, powers, powers[::-1])
    zeros = np.where(main, np.expm1(-main * origins) / main, -origins)
    opposite = _power(logs, other) * -np.exp(-main * origins) + zeros
    return where(x * signs < 0, opposite, _power(logs - origins, main)) * signs


def _snapped(powers: Floats) -> Floats:
    return np.array([*map(snapped, powers)])


def _where_estimated(function: Callable[[Tensor, Any, Any], Tensor]) -> Callable[..., Made]:
    """A power transformation, which leaves a column as it is if it found no power."""

    def export(step: Learned, x: Table) -> Made:
        changed = {name: column for name, column in x.items() if step.state[name]}
        return (x | dict(_elementwise(function)(step, changed) if changed else ())).items()

    return export


def _pca(step: Learned, x: Table) -> Made:
    state, block = step.state, hstack(map(as_numbers, x.values()))
    scores = affine(block - state["center"], state["rotation"][: state["count"]] / state["scale"])
    return zip(step.gives, scores.columns(), strict=True)


def _by_level(step: Learned, x: Table) -> Made:
    """A step that treats all unseen values alike, whose own code can fill a lookup table."""

    def made_of(name: str, values: Values) -> dict[str, Values]:
        given = {name: values}
        if step.fills:
            return dict(step.operation.apply_filled(given, step.state, len(values), step.fills))
        return dict(step.operation.apply(given, step.state, len(values)))

    def one(name: str, made: str, values: Values) -> Values:
        return made_of(name, values)[made]

    for name, column in x.items():
        factor, known = as_factor(column), _known_levels(step, name)
        for made, values in made_of(name, factor.cases()[1]).items():
            change = factor.then if isinstance(values, pd.Categorical) else factor.lookup
            yield made, change(partial(one, name, made), known)


def _known_levels(step: Learned, name: str) -> Iterable[Level]:
    """The values that a step tells from unseen ones."""
    state, args = step.state[name], step.operation.args
    match step.operation.name:
        case "num2factor" if args["transform"]:
            refuse("step_num2factor()'s `transform`", "Write it as an expression in step_mutate()")
        case "num2factor":
            return range(1, len(args["levels"]) + 1)
        case "impute_mode":
            return ()
        case "other" | "string2factor" | "lencode_glm" | "lencode_mixed":
            return tuple(state[0])
    return tuple(state)


def _impute_mode(step: Learned, x: Table) -> Made:
    for name, column in x.items():
        if isinstance(column, Factor):
            yield from _by_level(step, {name: column})
        else:
            yield name, fill(as_numbers(column), np.array(step.state[name], float))


def _indicators(step: Learned, name: str, x: Column, levels: tuple[Level, ...]) -> list[Tensor]:
    factor, one_hot = as_factor(x), step.operation.args.get("one_hot", False)
    if len(levels) + one_hot < 2:
        return []
    coding = "full" if one_hot else "polynomial" if factor.cases()[1].ordered else "treatment"
    fills = step.fills.get(name, np.nan)
    return contrasts(factor.codes(levels), len(levels), coding, fills).columns()


def _dummy(step: Learned, x: Table) -> Made:
    return (("", each) for n in x for each in _indicators(step, n, x[n], step.state[n][0]))


def _interact(step: Learned, x: Table) -> Made:
    levels = step.state["levels"]
    parts = {
        name: _indicators(step, name, column, levels[name])
        if name in levels
        else [as_numbers(column)]
        for name, column in x.items()
    }
    for term in step.state["terms"]:
        for *others, first in product(*(parts[name] for name in reversed(term))):
            yield "", math.prod(reversed(others), start=first)


def _mutate(step: Learned, x: Table) -> Iterator[tuple[str, Column]]:
    for name, formula in step.operation.args["formulas"].items():
        field, read, _ = step.state[name]
        if any(source not in x for source in read):
            x.pop(name, None)
            continue
        if not isinstance(formula, Expression):
            refuse(f"the function in step_mutate({name}=)", "Write it as an expression in text")
        column = evaluate(formula, x)
        if isinstance(column, Factor):
            column = column.then(partial(field.conform, name), field.levels)
        x[name] = column
        yield name, column


_standardize = _elementwise(lambda x, state, _: (x - state[0]) / state[1])
_impute = _elementwise(lambda x, state, _: fill(x, state))

STEPS: dict[str, Callable[[Learned, Table], Made]] = {
    **dict.fromkeys(("novel", "unknown", "other", "relevel", "string2factor"), _by_level),
    **dict.fromkeys(("num2factor", "integer", "lencode_glm", "lencode_mixed"), _by_level),
    "dummy": _dummy,
    "interact": _interact,
    "impute_mean": _impute,
    "impute_median": _impute,
    "impute_mode": _impute_mode,
    "indicate_na": lambda _, x: ((name, is_missing(column)) for name, column in x.items()),
    "center": _elementwise(lambda x, state, _: x - state),
    "scale": _standardize,
    "normalize": _standardize,
    "range": _elementwise(_range),
    "log": _elementwise(_log),
    "sqrt": _elementwise(lambda x, *_: op("Sqrt", x)),
    "BoxCox": _where_estimated(_box_cox),
    "YeoJohnson": _where_estimated(_yeo_johnson),
    "pca": _pca,
    "pca_truncated": _pca,
    "mutate": _mutate,
}
"""The function for each step, by its name. One that only removes columns needs none."""
