"""Steps that convert numeric columns into bins."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, whole
from tidyboost.data.columns import Columns, Floats, Values
from tidyboost.data.frames import numbered
from tidyboost.data.levels import MISSING, from_codes
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, counted, listing, warn
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, increasing, settings, text
from tidyboost.recipes.base import Columnwise, NewColumns, R, Report, State, step_args
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import TrainingData


class Discretize(Columnwise):
    """Bins at quantiles.

    A column's state is its breaks, its labels and whether missing values have a bin, or None if the
    column is left unchanged.
    """

    name = "discretize"
    kinds = ("numeric",)
    finite = True
    declares = True
    checks: ClassVar = {
        "num_breaks": partial(whole, minimum=2),
        "min_unique": whole,
        "prefix": text,
    }
    ranges: ClassVar = {"num_breaks": dials.num_breaks(), "min_unique": dials.min_unique()}

    def learn(self, x: Columns, train: TrainingData) -> State:
        state = super().learn(x, train)
        if unbinned := [name for name in x if state[name] is None]:
            warn(
                f"step_discretize() leaves {listing(unbinned)} alone, for having too few distinct "
                f"values for {self.args['num_breaks']} bins. Lower `min_unique` or `num_breaks`."
            )
        return state

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        seen, bins = np.sort(observed(values)[0]), self.args["num_breaks"]
        distinct = np.count_nonzero(np.diff(seen)) + 1
        if distinct / (bins + 1) < self.args["min_unique"]:
            return None
        breaks = np.unique(np.quantile(seen, np.linspace(0, 1, bins + 1)))
        breaks[[0, -1]] = -math.inf, math.inf
        has_missing, prefix = len(seen) < len(values), self.args["prefix"]
        labels = (*[f"{prefix}_missing"] * has_missing, *numbered(prefix, len(breaks) - 1))
        return breaks, labels, has_missing

    def check_state(self, state: State) -> None:
        for each in state.values():
            if each is not None:
                _require_labels(*each)

    def apply_column(self, name: str, values: Floats, state: State) -> Values:
        if state is None:
            return values
        breaks, labels, has_missing = state
        codes = np.where(np.isnan(values), MISSING, np.searchsorted(breaks[1:-1], values))
        return from_codes(codes + has_missing, labels)

    def report(self, state: State) -> Report:
        return {"value": [math.nan] if state is None else state[0].tolist()}


class Cut(Columnwise):
    """Bins at given breaks. A column's state is its breaks and labels."""

    name = "cut"
    kinds = ("numeric",)
    finite = True
    declares = True
    checks: ClassVar = {"breaks": increasing, "include_outside_range": flag}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        given = self.args["breaks"]
        ends = np.fmin.reduce(values, initial=given[0]), np.fmax.reduce(values, initial=given[-1])
        breaks = np.unique([*given, *ends])
        if len(breaks) < 2:
            raise DataError(
                f"step_cut() has nothing to cut in {name!r}. Give two `breaks` or more."
            )
        spellings = ([f"{edge:.{digits}g}" for edge in breaks] for digits in range(3, 18))
        edges = next(edges for edges in spellings if len(set(edges)) == len(edges))
        if self.args["include_outside_range"]:
            edges[0], edges[-1] = "min", "max"
        labels = [f"({low},{high}]" for low, high in pairwise(edges)]
        return breaks, (f"[{labels[0][1:]}", *labels[1:])

    def check_state(self, state: State) -> None:
        for breaks, labels in state.values():
            _require_labels(breaks, labels, has_missing=False)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        made = dict(super().apply(x, state, rows))
        lost = {n: int(((made[n].codes == MISSING) & ~np.isnan(x[n])).sum()) for n in x}
        if names := [name for name in lost if lost[name]]:
            warn(
                f"step_cut() turns {counted(sum(lost.values()), 'value')} of {listing(names)} "
                "outside the training range into missing ones. include_outside_range=True keeps "
                "them."
            )
        return made.items()

    def apply_column(self, name: str, values: Floats, state: State) -> pd.Categorical:
        breaks, labels = state
        codes = np.where(np.isnan(values), MISSING, np.searchsorted(breaks[1:-1], values))
        outside = (values < breaks[0]) | (values > breaks[-1])
        if not self.args["include_outside_range"]:
            codes[outside] = MISSING
        return from_codes(codes, labels)

    def report(self, state: State) -> Report:
        return {"value": state[0].tolist()}


def _require_labels(breaks: Floats, labels: Sequence[str], has_missing: bool) -> None:
    if has_missing not in (False, True) or len(labels) <= len(breaks[1:-1]) + has_missing:
        raise DataError("A step has more bins than labels.")


@step_args(Discretize)
def step_discretize(
    recipe: R,
    /,
    *columns: Selection,
    num_breaks: int | Tune = 4,
    min_unique: int | Tune = 10,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[Options],
) -> R:
    """Convert numeric columns into bins that hold about equal numbers of training rows.

    The bins are named `bin1`, `bin2` and so on. If a column has missing values in training, they
    get a bin of their own, `bin_missing`.

    Args:
        num_breaks: Number of bins. Tunable. Default: 4.
        min_unique: Minimum number of distinct values for each break. A column with fewer than
            `min_unique * (num_breaks + 1)` is left unchanged, with a warning. Tunable. Default: 10.
        options: A dict that may set `prefix`, the start of the bins' names. Default: `{"prefix":
            "bin"}`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(100)})
        >>> prepared = tb.recipe("~ .", train).step_discretize("x").prep()
        >>> prepared.bake(pd.DataFrame({"x": [10, 60, 500]}))["x"].tolist()
        ['bin1', 'bin3', 'bin4']
    """
    args = settings(options, prefix="bin") | {"num_breaks": num_breaks, "min_unique": min_unique}
    return recipe.with_step(Discretize.of(columns, common, **args))


@step_args(Cut)
def step_cut(
    recipe: R,
    /,
    *columns: Selection,
    breaks: float | Sequence[float],
    include_outside_range: bool = False,
    **options: Unpack[Options],
) -> R:
    """Convert numeric columns into bins at breaks that you give.

    The minimum and maximum of the training data are added as the outer breaks.

    Args:
        breaks: The values at which to cut. Each bin includes its upper break.
        include_outside_range: If True, new values outside the outer breaks go to the first or last
            bin. If False, they become missing, with a warning. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"age": [5, 30, 80]})
        >>> prepared = tb.recipe("~ .", train).step_cut("age", breaks=[18, 65]).prep()
        >>> prepared.bake(train)["age"].tolist()
        ['[5,18]', '(18,65]', '(65,80]']
    """
    step = Cut.of(columns, options, breaks=breaks, include_outside_range=include_outside_range)
    return recipe.with_step(step)
