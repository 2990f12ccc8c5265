"""Steps that remove columns."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import ClassVar, Literal, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number, one_of, proportion
from tidyboost.data.columns import Columns, Floats, Values
from tidyboost.data.integers import exact
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import runs
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import BaseStep, ColumnFilter, R, State, step_args
from tidyboost.recipes.sparse_statistics import sparse_frequencies
from tidyboost.recipes.statistics import as_matrix, complete_matrix, value_counts
from tidyboost.recipes.training import TrainingData


class Remove(ColumnFilter):
    """Removes the selected columns."""

    name = "rm"
    supports_sparse = supports_tokens = True

    def learn(self, x: Columns, train: TrainingData) -> State:
        return tuple(x)


class Select(ColumnFilter):
    """Removes all but the selected columns."""

    name = "select"
    supports_sparse = supports_tokens = True

    def learn(self, x: Columns, train: TrainingData) -> State:
        return tuple(name for name in train.columns if name not in x)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        return BaseStep.tidy(self, columns, state)


class ZeroVariance(ColumnFilter):
    """Removes constant columns."""

    name = "zv"
    learns_columns = supports_sparse = True

    def learn(self, x: Columns, train: TrainingData) -> State:
        constant: list[bool] = []
        for run in runs(x):
            if run.block:
                constant += (~np.less(*run.range())).tolist()
            else:
                constant += [not _varies(exact(values)) for values in run.values]
        return tuple(compress(x, constant))


class NearZeroVariance(ColumnFilter):
    """Removes constant and nearly constant columns."""

    name = "nzv"
    learns_columns = supports_sparse = True
    checks: ClassVar = {
        "freq_cut": partial(number, minimum=0),
        "unique_cut": partial(number, minimum=0, maximum=100),
    }
    ranges: ClassVar = {"freq_cut": dials.freq_cut(), "unique_cut": dials.unique_cut()}

    def learn(self, x: Columns, train: TrainingData) -> State:
        rows = len(train) if train.counts is None else train.counts.sum()
        removed: list[str] = []
        for run in runs(x):
            distinct, first, second = (
                sparse_frequencies(run, train.counts)
                if run.block
                else np.transpose([_frequencies(exact(each), train.counts) for each in run.values])
            )
            few = 100 * distinct / rows <= self.args["unique_cut"]
            lopsided = first / second > self.args["freq_cut"]
            removed += compress(run.names, (distinct < 2) | (few & lopsided))
        return tuple(removed)


class HighCorrelation(ColumnFilter):
    """Removes one of each pair of correlated columns."""

    name = "corr"
    learns_columns = True
    kinds = ("numeric", "logical")
    finite = True
    checks: ClassVar = {
        "threshold": partial(proportion, zero=True, one=True),
        "method": partial(one_of, options=("pearson", "spearman", "kendall")),
    }
    ranges: ClassVar = {"threshold": dials.threshold()}

    def learn(self, x: Columns, train: TrainingData) -> State:
        if len(x) < 2 or len(train) < 2:
            return ()
        remedy = "Select fewer columns, or remove some first with step_nzv()."
        require_memory(f"The correlations of {self.call}", len(x) ** 2, remedy)
        matrix, method = as_matrix(x, len(train)), self.args["method"]
        if method == "pearson":
            found = _pearson(matrix, train.counts)
        elif method == "spearman" and not np.isnan(matrix).any():
            found = _pearson(pd.DataFrame(matrix.T).rank().to_numpy(copy=True).T, None)
        else:  # with missing values, each pair of columns is ranked over its own rows
            found = pd.DataFrame(matrix.T).corr(method).to_numpy()
        correlations = np.abs(np.nan_to_num(found, posinf=0, neginf=0)).clip(max=1)
        np.fill_diagonal(correlations, 1)
        # Of each pair, remove the one more correlated with all the others; in a tie, the first.
        mean_correlation = correlations.mean(axis=0).round(13)
        first, second = np.nonzero(np.triu(correlations > self.args["threshold"], 1))
        removed = np.where(mean_correlation[second] > mean_correlation[first], second, first)
        return tuple(compress(x, np.isin(range(len(x)), removed)))


class LinearCombination(ColumnFilter):
    """Removes linearly dependent columns, by a QR decomposition and then Gram-Schmidt."""

    name = "lincomb"
    learns_columns = True
    kinds = ("numeric", "logical")
    finite = True

    def learn(self, x: Columns, train: TrainingData) -> State:
        if not x:
            return ()
        # The R factor has the columns' lengths and angles, in no more rows than there are columns.
        matrix = complete_matrix(x, self.call)
        columns = np.transpose(np.linalg.qr(matrix.T, mode="r"))
        # Columns far from zero, such as times in seconds, get a tolerance from their spread.
        lengths = np.linalg.norm(columns, axis=1)
        spreads = np.array([column.std() for column in matrix]) * np.sqrt(len(train))
        tolerances = 1e-7 * np.clip(16 * spreads, 1e-4 * lengths, lengths)
        # Up to the first dependent column, the diagonal is each column's residual norm.
        new = np.abs(columns.diagonal())
        start = int(np.cumprod(new > tolerances[: len(new)]).sum())
        columns = columns[start:, start:]
        basis, rank, removed = np.empty_like(columns), 0, []
        later = zip(list(x)[start:], columns, tolerances[start:], strict=True)
        for name, column, tolerance in later:
            rest = column
            for _ in range(2):  # the second pass removes the first one's rounding error
                rest = rest - (basis[:rank] @ rest) @ basis[:rank]
            if (length := np.linalg.norm(rest)) <= tolerance:
                removed.append(name)
            else:
                basis[rank], rank = rest / length, rank + 1
        return tuple(removed)


def _varies(values: Values) -> bool:
    if isinstance(values, np.ndarray):
        return bool(np.fmin.reduce(values) < np.fmax.reduce(values))
    return bool(np.count_nonzero(value_counts(values)) > 1)


def _frequencies(values: Values, counts: Floats | None) -> tuple[int, float, float]:
    """A column's number of distinct values, and how often the two commonest occur."""
    found = value_counts(values, counts)
    second, first = np.sort(np.append(found, [0, 0]))[-2:]
    return int(np.count_nonzero(found)), first, second


def _pearson(matrix: Floats, counts: Floats | None) -> Floats:
    """The correlations between a matrix's rows, from pairwise complete observations."""
    missing = np.isnan(matrix)
    # Measuring from one of its own values makes a constant exactly 0, with no correlation.
    matrix -= matrix[np.arange(len(matrix)), missing.argmin(axis=1), None]
    if counts is None and not missing.any():
        return np.asarray(np.corrcoef(matrix))
    matrix[missing] = 0
    weights = ~missing * (1.0 if counts is None else counts)
    rows, sums = weights @ ~missing.T, matrix @ weights.T
    squares = matrix**2 @ weights.T - sums**2 / rows
    products = (matrix * weights) @ matrix.T - sums * sums.T / rows
    return np.asarray(products / np.sqrt(squares * squares.T))


@step_args(Remove)
def step_rm(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Remove columns.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
        >>> prepared = tb.recipe("~ .", train).step_rm("a").prep()
        >>> prepared.bake(train).columns.tolist()
        ['b']
    """
    return recipe.with_step(Remove.of(columns, options))


@step_args(Select)
def step_select(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Keep only some columns, in the order given.

    In a workflow, include `all_outcomes()`, because the model needs the outcome.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1], "b": [2], "c": [3]})
        >>> prepared = tb.recipe("~ .", train).step_select("c", "a").prep()
        >>> prepared.bake(train).columns.tolist()
        ['c', 'a']
    """
    return recipe.with_step(Select.of(columns, options))


@step_args(ZeroVariance)
def step_zv(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Remove columns that have only one value in training (zero variance).

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2], "b": [3, 3]})
        >>> prepared = tb.recipe("~ .", train).step_zv(tb.all_predictors()).prep()
        >>> prepared.bake(train).columns.tolist()
        ['a']
    """
    return recipe.with_step(ZeroVariance.of(columns, options))


@step_args(NearZeroVariance)
def step_nzv(
    recipe: R,
    /,
    *columns: Selection,
    freq_cut: float | Tune = 95 / 5,
    unique_cut: float | Tune = 10,
    **options: Unpack[Options],
) -> R:
    """Remove columns that are constant or nearly constant in training (near-zero variance).

    A column is nearly constant if it meets the conditions of both `freq_cut` and `unique_cut`.

    Args:
        freq_cut: The most frequent value must be more than this many times as frequent as the next.
            Tunable. Default: 19.0, which is 95 / 5.
        unique_cut: The number of distinct values must be at most this percentage of the rows.
            Tunable. Default: 10.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": range(100), "b": [0] * 99 + [1]})
        >>> prepared = tb.recipe("~ .", train).step_nzv(tb.all_predictors()).prep()
        >>> prepared.bake(train).columns.tolist()
        ['a']
    """
    step = NearZeroVariance.of(columns, options, freq_cut=freq_cut, unique_cut=unique_cut)
    return recipe.with_step(step)


@step_args(HighCorrelation)
def step_corr(
    recipe: R,
    /,
    *columns: Selection,
    threshold: float | Tune = 0.9,
    method: Literal["pearson", "spearman", "kendall"] = "pearson",
    **options: Unpack[Options],
) -> R:
    """Remove one of each pair of highly correlated columns.

    Of the two, the one with the larger mean absolute correlation with all the columns is removed.
    Each pair is compared over the rows in which neither is missing.

    Args:
        threshold: Maximum absolute correlation that is allowed. Tunable. Default: 0.9.
        method: "pearson", "spearman" or "kendall". Default: "pearson".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3, 4], "b": [2, 4, 6, 9], "c": [1, 0, 0, 1]})
        >>> prepared = tb.recipe("~ .", train).step_corr(tb.all_predictors()).prep()
        >>> prepared.bake(train).columns.tolist()
        ['a', 'c']
    """
    step = HighCorrelation.of(columns, options, threshold=threshold, method=method)
    return recipe.with_step(step)


@step_args(LinearCombination)
def step_lincomb(recipe: R, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Remove each column that is a linear combination of the columns before it.

    The columns must have no missing values.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3], "b": [1, 0, 1], "sum": [2, 2, 4]})
        >>> prepared = tb.recipe("~ .", train).step_lincomb(tb.all_predictors()).prep()
        >>> prepared.bake(train).columns.tolist()
        ['a', 'b']
    """
    return recipe.with_step(LinearCombination.of(columns, options))
