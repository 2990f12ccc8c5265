"""Column statistics that ignore missing values, and count frequency weights as repeated rows."""

import math
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats, Values, as_floats
from tidyboost.data.levels import as_levels, level_counts
from tidyboost.errors import DataError, listing


def observed(values: Floats, counts: Floats | None = None) -> tuple[Floats, Floats | None]:
    """The values that are not missing and have a count above zero, with their counts."""
    dropped = np.isnan(values) if counts is None else np.isnan(values) | (counts == 0)
    if not dropped.any():
        return values, counts
    return values[~dropped], None if counts is None else counts[~dropped]


def weighted_mean(
    values: Floats, counts: Floats | None = None
) -> tuple[float, Floats, Floats | None]:
    """The mean, and the observed values and counts from which it was computed."""
    if counts is not None or math.isnan(total := np.add.reduce(values)):
        values, counts = observed(values, counts)
        total = np.add.reduce(values if counts is None else values * counts)
    rows = len(values) if counts is None else counts.sum()
    return float(total / rows) if rows else math.nan, values, counts


def moments(values: Floats, counts: Floats | None = None) -> tuple[float, float]:
    """The mean and the standard deviation. One that is only rounding error becomes 1."""
    mean, values, counts = weighted_mean(values, counts)
    rows, centered = len(values) if counts is None else counts.sum(), values - mean
    if counts is not None:
        centered *= np.sqrt(counts)
    length = math.sqrt(centered.dot(centered))
    if not 1e-140 < length < math.inf and centered.any():  # the squares left the range of floats
        length = float(np.hypot.reduce(centered))
    return mean, safe_scale(length / math.sqrt(max(rows - 1, 1)), mean)


def safe_scale(spread: Any, size: Any) -> Any:
    """A spread to divide by, or several: 1 if it is only rounding error in numbers of this size."""
    if isinstance(spread, np.ndarray):
        return np.where(spread > 1e-14 * np.abs(size), spread, 1.0)
    return spread if spread > 1e-14 * abs(size) else 1.0


def trimmed_mean(values: Floats, trim: float, counts: Floats | None = None) -> float:
    """The mean without a fraction of the rows at each end. At 0.5 it is the median."""
    values, counts = observed(values, counts)
    rows = len(values) if counts is None else int(counts.sum())
    if not rows:
        return math.nan
    cut = min(int(rows * trim), (rows - 1) // 2)
    if counts is None:
        return float((np.sort(values)[cut:-cut] if cut else values).mean())
    order = np.argsort(values)
    kept = np.diff(np.clip(counts[order].cumsum(), cut, rows - cut), prepend=cut)
    return float(np.average(values[order], weights=kept))


def value_counts(values: Values, counts: Floats | None = None) -> Floats:
    """How often each level of a categorical occurs, or each distinct value of another column."""
    if counts is None and isinstance(values, pd.Categorical):
        return level_counts(values).astype(float)
    codes = values.codes if isinstance(values, pd.Categorical) else pd.factorize(values)[0]
    size = len(values.categories) + 1 if isinstance(values, pd.Categorical) else 0
    return np.bincount(codes.astype(np.intp) + 1, counts, size)[1:].astype(float)


def classes_of(values: Values) -> pd.Categorical:
    """Convert a nominal, logical or integer column to a categorical."""
    return values if isinstance(values, pd.Categorical) else as_levels(values)


def as_matrix(x: Columns, rows: int) -> Floats:
    """A new matrix with a row for each numeric or logical column."""
    each = [v if isinstance(v, np.ndarray) else as_floats(v) for v in x.values()]
    return np.array(each).reshape(len(x), rows)


def complete_matrix(x: Columns, user: str) -> Floats:
    """Like `as_matrix`, but raise if a value is missing or infinite."""
    matrix = as_matrix(x, -1)
    if names := list(compress(x, ~np.isfinite(matrix.sum(axis=1)))):
        raise DataError(
            f"Column {listing(names, len(names))} has missing or infinite values, which {user} "
            "cannot take. Put a step such as step_impute_median() before it."
        )
    return matrix
