"""Encode the levels of a categorical column as numbers."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.data.encoding import MAX_COLUMNS, polynomial_contrasts
from tidyboost.data.levels import Level, match_levels
from tidyboost.errors import DataError


def map_levels(values: pd.Categorical, by_level: Floats, missing: float = np.nan) -> Floats:
    """Give each row the number for its category, or `missing` if it has none."""
    return np.append(by_level, missing).take(values.codes)


def contrasts(values: pd.Categorical, levels: Sequence[Level], one_hot: bool = False) -> Floats:
    """R's contrasts, one in each row. A missing value, or a level not in `levels`, gives NaN."""
    codes = match_levels(values, levels)[0]
    if values.ordered and not one_hot and levels:
        block = polynomial_contrasts(len(levels)).T.take(codes, axis=1, mode="clip")
    else:
        first = int(not one_hot)
        block, rows = np.zeros((len(levels[first:]), len(codes))), np.flatnonzero(codes >= first)
        block[codes[rows] - first, rows] = 1
    block[:, codes < 0] = np.nan
    return block


def filled(
    made: Iterable[tuple[str, Floats]], fills: Floats | None
) -> Iterable[tuple[str, Floats]]:
    """Replace missing values in the columns that encode a categorical, with a fill for each."""
    columns = list(made)
    if fills is None or not columns or not (unknown := np.isnan(columns[0][1])).any():
        return columns
    pairs = zip(columns, fills, strict=True)
    return [(name, np.where(unknown, fill, values)) for (name, values), fill in pairs]


def check_column_count(widths: Mapping[str, int], user: str) -> None:
    """Raise before a step makes too many columns. `widths` counts them by their source."""
    if (count := sum(widths.values())) > MAX_COLUMNS:
        widest = max(widths, key=widths.__getitem__)
        raise DataError(
            f"{user} would make {count:,} columns, and the limit is {MAX_COLUMNS:,}; {widest!r} "
            "makes the most. If it is an ID, give it that role with update_role(). Otherwise use "
            "step_other(), step_dummy_hash() or step_lencode_glm()."
        )
