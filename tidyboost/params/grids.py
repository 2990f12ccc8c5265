"""Convert any form of a search's `grid=` argument to a list of candidates."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Any

import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.frames import to_pandas
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.params.designs import Row, refuse_large, space_filling
from tidyboost.params.placeholders import Tune, required_range
from tidyboost.params.ranges import Parameter, distinct, fingerprint, is_listed, is_number, plain
from tidyboost.params.sets import ParameterSet


def candidates(
    grid: Any, parameters: ParameterSet, *, seed: int, path_ids: Collection[str]
) -> list[dict[str, Any]]:
    """The distinct candidates of a grid, each with its values in the order of `parameters`.

    Args:
        grid: A count (a space-filling design), a dict of lists (all combinations), or a frame or
            a list of dicts (those rows).
        parameters: The parameters being tuned. For a count, no bound may be unknown.
        seed: The seed of a space-filling design.
        path_ids: The parameters whose values are all scored from one fit, such as `trees`.
    """
    rows: Iterable[Row]
    grid = to_pandas(grid)
    if is_number(grid):
        ranges = {tunable.id: required_range(tunable) for tunable in parameters.members}
        columns = space_filling(ranges, whole("grid", grid), seed)
        rows = zip(*columns.values(), strict=True) if columns else [()]
    elif isinstance(grid, Mapping):
        rows = _combinations(grid, parameters, path_ids)
    else:
        rows = _listed_rows(grid, parameters, path_ids)
    ids = parameters.ids
    return [dict(zip(ids, row, strict=True)) for row in rows]


def _combinations(
    grid: Mapping[str, Any], parameters: ParameterSet, path_ids: Collection[str]
) -> Iterable[Row]:
    _check_names(grid, parameters)
    axes = {}
    for id in parameters:
        values = grid[id] if is_listed(grid[id]) else [grid[id]]
        if isinstance(values, Sized):
            refuse_large(len(values), 1)
        axes[id] = distinct(id, _conformed(id, distinct(id, values), parameters[id]))
    fits = math.prod(len(values) for id, values in axes.items() if id not in path_ids)
    refuse_large(math.prod(map(len, axes.values())), fits)
    return itertools.product(*axes.values())


def _listed_rows(grid: Any, parameters: ParameterSet, path_ids: Collection[str]) -> Iterable[Row]:
    if isinstance(grid, pd.DataFrame):
        _check_names(grid.columns, parameters)
        columns = {id: grid[id].tolist() for id in parameters}
    elif isinstance(grid, Sequence) and all(isinstance(row, Mapping) for row in grid):
        for names in dict.fromkeys(map(tuple, grid)):
            _check_names(names, parameters)
        columns = {id: [row[id] for row in grid] for id in parameters}
    else:
        hint = " Give a parameter set as `param_info`." if isinstance(grid, ParameterSet) else ""
        raise SpecError(
            "`grid` must be a count, a dict of lists such as {'tree_depth': [2, 6]}, a data frame "
            f"or a list of dicts, not {type(grid).__name__}.{hint}"
        )
    if len(grid) == 0:
        raise SpecError("The grid has no rows. Give at least one candidate.")
    columns = {id: _conformed(id, values, parameters[id]) for id, values in columns.items()}
    keys = {id: list(map(fingerprint, values)) for id, values in columns.items()}
    fits = set(zip(*(keys[id] for id in keys if id not in path_ids), strict=True))
    refuse_large(len(grid), len(fits))
    rows = zip(*columns.values(), strict=True)
    return dict(zip(zip(*keys.values(), strict=True), rows, strict=True)).values() or [()]


def _conformed(id: str, values: Iterable[Any], parameter: Parameter | None) -> list[Any]:
    values = list(map(parameter.conform if parameter else plain, values))
    for value in values:
        if value is pd.NA or (isinstance(value, float) and math.isnan(value)):
            raise SpecError(
                f"The grid has a missing value for {id!r}. Fill it in, or to try None, give the "
                "grid as a dict of lists or a list of dicts."
            )
        if isinstance(value, Parameter | Tune):
            raise SpecError(
                f"The grid has a range for {id!r}, where it needs values. Make a grid from ranges "
                "with grid_regular(), or give them as `param_info`."
            )
    return values


def _check_names(names: Iterable[Any], parameters: ParameterSet) -> None:
    names = [name for name in names if name != ".config"]
    missing = [id for id in parameters if id not in names]
    for name in names:
        if name not in parameters.ids:
            renamed = [t.id for t in parameters.members if t.name == name]
            hint = did_you_mean(renamed[0] if renamed else name, missing or parameters.ids)
            raise SpecError(
                f"The grid has a column {name!r}, but no parameter of that name is marked with "
                f"tune(). Marked for tuning: {listing(parameters.ids, 20)}.{hint}"
            )
        if names.count(name) > 1:
            raise SpecError(f"The grid has more than one column {name!r}. Drop the repeats.")
    if missing:
        raise SpecError(
            f"The grid has no values for {listing(missing)}, marked with tune(). "
            "Add them to the grid, or give the argument a fixed value."
        )
