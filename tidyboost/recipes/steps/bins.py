"""Cut numeric columns into levels."""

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
from tidyboost.recipes.base import Columnwise, NewColumns, Options, R, State, TidyColumns
from tidyboost.recipes.checks import increasing, settings, text
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import TrainingData


class Discretize(Columnwise):
    """The state is the breaks, the labels and whether gaps have a level; None if not binned."""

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
        return (
            breaks,
            (*[f"{prefix}_missing"] * has_missing, *numbered(prefix, len(breaks) - 1)),
            has_missing,
        )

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

    def report(self, state: State) -> TidyColumns:
        return {"value": [math.nan] if state is None else state[0].tolist()}


class Cut(Columnwise):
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

    def report(self, state: State) -> TidyColumns:
        return {"value": state[0].tolist()}


def _require_labels(breaks: Floats, labels: Sequence[str], has_missing: bool) -> None:
    if has_missing not in (False, True) or len(labels) <= len(breaks[1:-1]) + has_missing:
        raise DataError("A step has more bins than labels.")


def step_discretize(
    recipe: R,
    /,
    *columns: Selection,
    num_breaks: int | Tune = 4,
    min_unique: int | Tune = 10,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[Options],
) -> R:
    """Cut columns into `num_breaks` bins of about equal counts: `bin1`, `bin2`, and so on.

    A column with under `min_unique` distinct values a break is left alone. `options` takes
    `prefix`.
    """
    args = settings(options, prefix="bin") | {"num_breaks": num_breaks, "min_unique": min_unique}
    return recipe.with_step(Discretize.of(columns, common, **args))


def step_cut(
    recipe: R,
    /,
    *columns: Selection,
    breaks: float | Sequence[float],
    include_outside_range: bool = False,
    **options: Unpack[Options],
) -> R:
    """Cut columns at given `breaks`, with the ends of the training range added.

    A new value beyond the ends becomes missing, unless `include_outside_range`.
    """
    step = Cut.of(columns, options, breaks=breaks, include_outside_range=include_outside_range)
    return recipe.with_step(step)
