"""The further features that some lines of the portfolio add to the automatic recipe."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.automl.conversions import quoted
from tidyboost.automl.descriptions import Description
from tidyboost.automl.search.table import Table
from tidyboost.automl.treatments import recipe_for
from tidyboost.data.columns import Values
from tidyboost.data.frames import free_name
from tidyboost.models.specs import ModelSpec
from tidyboost.recipes.spec import Recipe

Features: TypeAlias = Callable[[Table, ModelSpec, Sequence[str]], Recipe | None]
"""Makes a model's recipe, given the columns from the most important. None if none would suit."""

_SAMPLE = 5_000
_MIN_DISTINCT = 7
_RATIO_COLUMNS, _PAIR_COLUMNS, _SPLINE_COLUMNS = 7, 5, 30
_ROWS_PER_VALUE = 8
_MIN_CORRELATION = 0.5


def plain(table: Table, spec: ModelSpec, ranking: Sequence[str]) -> Recipe | None:
    """The automatic recipe as it is."""
    return recipe_for(table.descriptions, table.recipe, spec)


def ratios(table: Table, spec: ModelSpec, ranking: Sequence[str]) -> Recipe | None:
    """Add ratios and products of important numbers, and differences of those that are alike.

    A ratio is written `a / (|a| + |b|)`, which trees split alike and which is never infinite.
    """
    formulas = {}
    for a, b in combinations(_continuous(table, ranking)[:_RATIO_COLUMNS], 2):
        first, second = quoted(a), quoted(b)
        formulas[f"{a}_over_{b}"] = f"{first} / (abs({first}) + abs({second}))"
        x: Values = pd.Series(_sample(table, a))
        y: Values = pd.Series(_sample(table, b))
        if 0.3 < x.std() / y.std() < 3 and x.corr(y) > _MIN_CORRELATION:
            formulas[f"{a}_minus_{b}"] = f"{first} - {second}"
        elif max(x.abs().max(), y.abs().max()) < 1e12:
            formulas[f"{a}_times_{b}"] = f"{first} * {second}"
    return _with_columns(table, spec, formulas, encode=False)


def pairs(table: Table, spec: ModelSpec, ranking: Sequence[str]) -> Recipe | None:
    """Add target encodings of important columns whose values repeat, and of their pairs."""
    maximum = min(len(table.rows), _SAMPLE) / _ROWS_PER_VALUE
    usable = _unconverted(table, ranking, ("numbers", "labels", "ordered", "codes", "booleans"))
    counts = {name: len(pd.unique(_sample(table, name))) for name in usable}
    names = [name for name in usable if counts[name] <= maximum][:_PAIR_COLUMNS]
    formulas = {f"{n}_mean": f"paste({quoted(n)})" for n in names if counts[n] >= _MIN_DISTINCT}
    for a, b in combinations(names, 2):
        if counts[a] * counts[b] >= _MIN_DISTINCT:
            formulas[f"{a}_and_{b}"] = f"paste({quoted(a)}, {quoted(b)}, sep = ' & ')"
    return _with_columns(table, spec, formulas, encode=True)


def splines(table: Table, spec: ModelSpec, ranking: Sequence[str]) -> Recipe | None:
    """Add natural splines of important numbers, so that a linear model can bend."""
    recipe = recipe_for(table.descriptions, table.recipe, spec)
    names = _continuous(table, ranking)[:_SPLINE_COLUMNS]
    return recipe.step_ns(*names, deg_free=5, keep_original_cols=True) if names else recipe


FEATURES: dict[str, Features] = {
    "": plain,
    "predictions": plain,
    "ratios": ratios,
    "pairs": pairs,
    "splines": splines,
}


def _with_columns(
    table: Table, spec: ModelSpec, formulas: dict[str, str], *, encode: bool
) -> Recipe | None:
    """The automatic recipe, after steps that compute further columns."""
    if not formulas:
        return None
    named: dict[str, Any] = {}
    for name, formula in formulas.items():
        named[free_name(name, {*table.recipe.roles, *named})] = formula
    recipe = table.recipe.step_mutate(**named)
    recipe = recipe.step_lencode_mixed(*named) if encode else recipe
    # An encoding of three or more classes has columns of other names, which need no more steps.
    added = {} if encode else dict.fromkeys(named, Description("numbers", rows=len(table.rows)))
    return recipe_for({**table.descriptions, **added}, recipe, spec)


def _unconverted(table: Table, names: Sequence[str], contents: Sequence[str]) -> list[str]:
    """Those of the names that are the table's own columns, hold such values, and are dense."""
    known = table.descriptions
    found = (name for name in dict.fromkeys(names) if name in known)
    return [
        name for name in found if known[name].content in contents and not known[name].conversion
    ]


def _continuous(table: Table, names: Sequence[str]) -> list[str]:
    numbers = _unconverted(table, names, ("numbers",))[: 4 * _SPLINE_COLUMNS]
    return [name for name in numbers if len(pd.unique(_sample(table, name))) >= _MIN_DISTINCT]


def _sample(table: Table, name: str) -> Values:
    """The same rows of any column, from all over the table."""
    values = table.rows.x[name]
    if len(values) <= _SAMPLE:
        return values[np.arange(len(values))]
    return values[np.random.default_rng(0).choice(len(values), _SAMPLE, replace=False)]
