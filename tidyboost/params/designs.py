"""Make grids of candidates from parameters' ranges: regular, random and space-filling."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype

from tidyboost.arguments import flag, one_of, whole
from tidyboost.data.columns import standardize
from tidyboost.data.expressions import Expression
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.params.latin_hypercube import CRITERIA, optimized_hypercube
from tidyboost.params.placeholders import Range, Source, gather, required_range
from tidyboost.params.ranges import Parameter, fingerprint, is_listed
from tidyboost.seeds import derive_seed, resolve_seed

Row: TypeAlias = tuple[Any, ...]
Columns: TypeAlias = dict[str, list[Any]]
Filter: TypeAlias = str | Callable[[pd.DataFrame], Any]

_MAX_FITS = 100_000
_MAX_ROWS = 10_000_000

_ARGS = {
    "parameters": """Parameters such as `tree_depth()`, a parameter set, or a model or workflow
        with `tune()` placeholders.""",
    "original": """Whether values are in natural units. If False, those on a log scale are given
        as logarithms. Default: {default}.""",
    "filter": """The candidates to keep: a condition such as `"mtry < min_n"`, or a function from
        the grid to booleans. Default: all.""",
    "seed": "A random seed. Default: the last `set_seed` value.",
    "named": "Parameters under column names of your own, as in `depth=tree_depth()`.",
}


@shared_args(_ARGS)
def grid_regular(
    *parameters: Source,
    levels: int | Sequence[int] | Mapping[str, int] = 3,
    original: bool = True,
    filter: Filter | None = None,
    **named: Range,
) -> pd.DataFrame:
    """Make a regular grid: every combination of evenly spaced values of the parameters.

    The first parameter varies fastest. One on a log scale is evenly spaced on that scale.

    Args:
        levels: Number of values of each parameter: one number for all, a number for each in order,
            or a dict by id. A parameter that is a list of values gives its first ones. Default: 3.

    Returns:
        A data frame with a row for each candidate and a column for each parameter.

    Examples:
        >>> tb.grid_regular(tb.tree_depth((1, 9)), tb.learn_rate((-2, -1)), levels=(3, 2))
           tree_depth  learn_rate
        0           1        0.01
        1           5        0.01
        2           9        0.01
        3           1        0.10
        4           5        0.10
        5           9        0.10
    """
    ranges = _ranges(parameters, named)
    axes = {id: ranges[id].sequence(count) for id, count in _levels(levels, ranges).items()}
    lengths = [len(values) for values in axes.values()]
    # Which parameter an engine reads off a path is not known here, so allow for the longest.
    refuse_large(math.prod(lengths), math.prod(lengths) // max(lengths))
    return _finish(_cross(axes), ranges, original, filter)


@shared_args(_ARGS)
def grid_random(
    *parameters: Source,
    size: int = 5,
    original: bool = True,
    filter: Filter | None = None,
    seed: int | None = None,
    **named: Range,
) -> pd.DataFrame:
    """Make a random grid, in which each parameter is drawn uniformly on its own scale.

    Args:
        size: Number of candidates to draw. Duplicates and filtered rows are dropped, so the grid
            may have fewer. Default: 5.

    Returns:
        A data frame with a row for each candidate and a column for each parameter.

    Examples:
        >>> grid = tb.grid_random(tb.tree_depth(), tb.learn_rate((-3, -1)), size=20)
        >>> grid.shape, bool(grid["learn_rate"].between(0.001, 0.1).all())
        ((20, 2), True)
    """
    ranges = _ranges(parameters, named)
    size = whole("size", size)
    refuse_large(size, size)
    quantiles = _generator(seed).random((size, len(ranges))).T
    return _finish(_columns(ranges, _rows(ranges, quantiles).values()), ranges, original, filter)


@shared_args(_ARGS)
def grid_space_filling(
    *parameters: Source,
    size: int = 5,
    type: str = "any",
    original: bool = True,
    seed: int | None = None,
    **named: Range,
) -> pd.DataFrame:
    """Make a space-filling grid, which covers the ranges evenly with few candidates.

    It is a Latin hypercube that reaches both ends of every range, and whose points are moved as
    far from each other as possible. A search makes one when its `grid` is a number.

    Args:
        size: Number of candidates. If the parameters have no more combinations than this, the grid
            has all of them. Default: 5.
        type: The criterion to optimize. "any" (default), "audze_eglais", "latin_hypercube" and
            "max_entropy" all minimize the sum of inverse squared distances. "max_min_l1" and
            "max_min_l2" maximize the smallest distance, and "uniform" minimizes the discrepancy.

    Returns:
        A data frame with a row for each candidate and a column for each parameter.

    Examples:
        >>> grid = tb.grid_space_filling(tb.tree_depth((1, 5)), tb.mixture(), size=5)
        >>> sorted(grid["tree_depth"]), sorted(grid["mixture"])
        ([1, 2, 3, 4, 5], [0.0, 0.25, 0.5, 0.75, 1.0])
    """
    ranges = _ranges(parameters, named)
    columns = space_filling(ranges, whole("size", size), seed, one_of("type", type, CRITERIA))
    return _finish(columns, ranges, original, None)


@shared_args(_ARGS)
def grid_latin_hypercube(
    *parameters: Source,
    size: int = 3,
    original: bool = True,
    seed: int | None = None,
    **named: Range,
) -> pd.DataFrame:
    """Make a space-filling grid, under an older name for `grid_space_filling`.

    `grid_latin_hypercube` and `grid_max_entropy` are the same function.

    Args:
        size: Number of candidates. Default: 3.

    Returns:
        A data frame with a row for each candidate and a column for each parameter.

    Examples:
        >>> tb.grid_latin_hypercube(tb.tree_depth(), tb.mixture()).shape
        (3, 2)
    """
    return grid_space_filling(parameters, named, size=size, original=original, seed=seed)


grid_max_entropy = grid_latin_hypercube


def space_filling(
    ranges: Mapping[str, Parameter], size: int, seed: int | None, type: str = "any"
) -> Columns:
    """A space-filling design, or every combination if there are no more than `size`."""
    counts = [parameter.count for parameter in ranges.values()]
    size = int(min(size, math.prod(counts)))
    refuse_large(size, size)
    rng = _generator(seed)
    if size == math.prod(counts):
        return _cross({id: parameter.every() for id, parameter in ranges.items()})
    quantiles = optimized_hypercube(size, counts, CRITERIA[type], rng)
    rows = _rows(ranges, quantiles[:, np.lexsort(quantiles[::-1])])
    while len(rows) < size:  # some points were rounded to the same whole or listed values
        rows |= _rows(ranges, rng.random(quantiles.shape))
    return _columns(ranges, list(rows.values())[:size])


def refuse_large(rows: int, fits: int) -> None:
    """Raise if a grid has too many candidates, or too many that need a fit of their own."""
    if fits > _MAX_FITS or rows > _MAX_ROWS:
        too_many = f"needs at least {fits:,} fits for each resample, and the limit is {_MAX_FITS:,}"
        excess = too_many if fits > _MAX_FITS else f"the limit is {_MAX_ROWS:,}"
        raise SpecError(
            f"The grid has {rows:,} candidates and {excess}. Use fewer values, or a "
            "space-filling design such as grid=50."
        )


def grid_frame(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """Make a frame of candidates that keeps each value's type, such as None, 1 or 1.0."""
    return pd.DataFrame({id: grid_column(values) for id, values in columns.items()})


def grid_column(values: Sequence[Any]) -> "pd.Series[Any]":
    """A parameter's values. Mixed types, such as None and integers, must not become floats."""
    types = set(map(type, values))
    uniform = len(types) == 1 and types <= {bool, int, float, str}
    return pd.Series(values, dtype=None if uniform else object)


def meets(grid: pd.DataFrame, condition: Filter) -> NDArray[np.bool_]:
    """Which rows meet a condition, given as an expression or as a function of the grid."""
    found: Any = None
    if isinstance(condition, str):
        expression = Expression.read(condition)
        for name in expression.columns:
            if name not in grid:
                raise SpecError(
                    f"The filter uses {name!r}, but the parameters are {listing(grid, 20)}."
                    f"{did_you_mean(name, grid)}"
                )
        table = {name: standardize(name, grid[name].array) for name in expression.columns}
        found = expression.evaluate(table, len(grid))
    elif callable(condition):
        found = condition(grid.copy())
    if np.shape(found) != (len(grid),) or not is_bool_dtype(found := pd.Series(found)):
        raise SpecError(
            'A filter must give True or False for each candidate, as "mtry < min_n" or '
            f'lambda grid: grid["mtry"] < 5 does. {condition!r} does not.'
        )
    return np.asarray(found.fillna(False), dtype=bool)


def _ranges(parameters: Iterable[Source], named: Mapping[str, Range]) -> dict[str, Parameter]:
    ranges = {tunable.id: required_range(tunable) for tunable in gather(*parameters, named)}
    if not ranges:
        raise SpecError(
            "There are no parameters to make a grid of. Give some, such as tree_depth(), "
            "or mark a model's arguments with tune()."
        )
    return ranges


def _levels(levels: Any, ranges: Mapping[str, Parameter]) -> dict[str, int]:
    if not isinstance(levels, Mapping):
        counts = list(levels) if is_listed(levels) else [levels]
        if len(counts) not in (1, len(ranges)):
            raise SpecError(
                f"`levels` has {len(counts)} counts. Give one, or one for each of "
                f"{listing(ranges)}."
            )
        levels = dict(zip(ranges, counts * (len(ranges) // len(counts)), strict=True))
    if levels.keys() != ranges.keys():
        hints = "".join(did_you_mean(id, ranges) for id in levels if id not in ranges)
        raise SpecError(
            f"`levels` names {listing(levels)}, but the parameters are {listing(ranges)}.{hints}"
        )
    return {id: whole("levels", levels[id], maximum=_MAX_ROWS) for id in ranges}


def _generator(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(derive_seed(resolve_seed(seed), "grid"))


def _cross(axes: Mapping[str, Sequence[Any]]) -> Columns:
    rows, run, columns = math.prod(map(len, axes.values())), 1, {}
    for id, values in axes.items():
        cycle = [value for value in values for _ in range(run)]
        columns[id], run = cycle * (rows // len(cycle)), len(cycle)
    return columns


def _rows(ranges: Mapping[str, Parameter], quantiles: Iterable[Any]) -> dict[object, Row]:
    """The distinct candidates at some quantiles of each range, keyed by their fingerprints."""
    values = [parameter.at(row) for parameter, row in zip(ranges.values(), quantiles, strict=True)]
    return {tuple(map(fingerprint, row)): row for row in zip(*values, strict=True)}


def _columns(ids: Iterable[str], rows: Iterable[Row]) -> Columns:
    return dict(zip(ids, map(list, zip(*rows, strict=True)), strict=True))


def _finish(
    columns: Columns, ranges: Mapping[str, Parameter], original: bool, filter: Filter | None
) -> pd.DataFrame:
    """Make the frame, and apply the `original` and `filter` arguments."""
    grid = grid_frame(columns)
    if not flag("original", original):
        for id, parameter in ranges.items():
            if parameter.log_base:
                grid[id] = np.log10(grid[id].astype(float)) / math.log10(parameter.log_base)
    return grid if filter is None else grid[meets(grid, filter)].reset_index(drop=True)
