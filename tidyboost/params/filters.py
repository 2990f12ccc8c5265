"""Keep the candidates that meet a user's condition."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_bool_dtype

from tidyboost.data.columns import standardize
from tidyboost.data.expressions import Expression
from tidyboost.errors import SpecError, did_you_mean, listing

Filter: TypeAlias = str | Callable[[pd.DataFrame], Any]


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
