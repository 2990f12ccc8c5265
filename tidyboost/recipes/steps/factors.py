"""Make levels, and pool, add or reorder them.

New data may bring levels that training lacked, in any place among its categories. So these steps
go by label, and pass on the levels for which they have no use.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number
from tidyboost.data.columns import Columns, Floats, Values
from tidyboost.data.integers import exact
from tidyboost.data.levels import MISSING, UNSEEN, Level, from_codes, levels_of, locate
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, FitError, SpecError, did_you_mean, listing, warn
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.base import Columnwise, NewColumns, Options, R, State, TidyColumns
from tidyboost.recipes.checks import listed, optional, single, text
from tidyboost.recipes.encoding import with_levels
from tidyboost.recipes.statistics import value_counts
from tidyboost.recipes.training import TrainingData


class Novel(Columnwise):
    """The state is the levels that come out. The step's own is last, unless it was there."""

    name = "novel"
    kinds = ("nominal",)
    argument: ClassVar[str] = "new_level"
    checks: ClassVar[Mapping[str, Any]] = {"new_level": text}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        own, levels = self.args[self.argument], levels_of(values)
        if own not in levels:
            return (*levels, own)
        self.require_joinable(name, values, train)
        return levels

    def require_joinable(self, name: str, values: pd.Categorical, train: TrainingData) -> None:
        """Raise unless the level that has the name of the step's own can serve as that.

        "other" and "unknown" mean in a table what they mean here, but "new" does not. A level with
        no rows, or that an earlier step added, has no other meaning.
        """
        own = self.args[self.argument]
        if own in ("other", "unknown") or (name, own) in train.added_levels:
            return
        if (values == own).any():
            raise DataError(
                f"Column {name!r} already has the level {own!r}, which {self.call} would add. "
                f"Choose another with `{self.argument}`."
            )

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        return with_levels(values, state, bool(values.ordered), state.index(self.args["new_level"]))

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def added_levels(self, state: State) -> Iterable[tuple[str, Level]]:
        return [(name, self.args[self.argument]) for name in state]

    def report(self, state: State) -> TidyColumns:
        return {"value": self.args["new_level"]}


class Unknown(Novel):
    name = "unknown"
    reads_levels = True

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        values, own = with_levels(values, state, bool(values.ordered)), self.args["new_level"]
        codes = np.append(np.arange(len(values.categories)), state.index(own))[values.codes]
        return pd.Categorical.from_codes(codes, dtype=values.dtype, validate=False)

    def takes_unseen(self, name: str, state: State) -> bool:
        return False


class Other(Novel):
    """The state is the levels that are kept, and whether any were pooled."""

    name = "other"
    argument = "other"
    checks: ClassVar = {"threshold": partial(number, minimum=0), "other": text}
    ranges: ClassVar = {"threshold": dials.threshold((0, 0.1))}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        counts, threshold = value_counts(values, train.counts), self.args["threshold"]
        if threshold > 1 and threshold % 1:
            raise SpecError(
                f"`threshold` must be a share below 1 or a whole count, not {threshold}."
            )
        rare = (counts / counts.sum() if threshold < 1 else counts) < threshold
        if not rare.any():
            return levels_of(values), False
        rare[counts.argmax()] = False
        kept, own = tuple(compress(levels_of(values), ~rare)), self.args["other"]
        if own in kept:
            self.require_joinable(name, values, train)
        return tuple(level for level in kept if level != own), True

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        kept, pooled = state
        return (
            with_levels(values, (*kept, self.args["other"]), False, len(kept)) if pooled else values
        )

    def takes_unseen(self, name: str, state: State) -> bool:
        return bool(state[name][1])

    def report(self, state: State) -> TidyColumns:
        return {"retained": list(state[0])}


class Relevel(Columnwise):
    name = "relevel"
    kinds = ("nominal",)
    declares = True
    checks: ClassVar = {"ref_level": single}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        levels, wanted = list(levels_of(values)), self.args["ref_level"]
        if values.ordered:
            raise DataError(
                f"The levels of {name!r} are ordered, so step_relevel() cannot move one."
            )
        if (first := locate([wanted], levels)[0]) == UNSEEN:
            raise DataError(
                f"`ref_level` is {wanted!r}, but the training levels of {name!r} are "
                f"{listing(levels)}.{did_you_mean(wanted, levels)}"
            )
        return (levels.pop(first), *levels)

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        return with_levels(values, state, False)

    def report(self, state: State) -> TidyColumns:
        return {"value": state[0]}


class StringToFactor(Columnwise):
    name = "string2factor"
    kinds = ("nominal",)
    declares = True
    checks: ClassVar = {"levels": optional(listed), "ordered": flag}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        levels = self.args["levels"] or levels_of(values)
        found = list(compress(levels_of(values), value_counts(values)))
        if absent := list(compress(found, np.equal(locate(found, levels), UNSEEN))):
            raise DataError(f"Column {name!r} holds {listing(absent)}. Add that to `levels`.")
        return levels, self.args["ordered"] or bool(values.ordered)

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        levels, ordered = state
        moved = with_levels(values, levels, ordered)
        has_others = (moved.codes >= len(levels)).any()
        return moved if has_others else with_levels(moved, levels, ordered, MISSING)

    def report(self, state: State) -> TidyColumns:
        return {"ordered": state[1]}


class NumberToFactor(Columnwise):
    name = "num2factor"
    kinds = ("numeric",)
    declares = True
    checks: ClassVar = {"levels": listed, "ordered": flag}

    @property
    def runs_code(self) -> bool:
        return self.args["transform"] is not None

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        if invalid := self._places(name, values)[1]:
            problem = self._problem({name: invalid})
            raise DataError(f"{problem} Give a `transform`, such as lambda x: x + 1.")

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        found = {name: self._places(name, values) for name, values in x.items()}
        if invalid := {name: each for name, (_, each) in found.items() if each}:
            warn(f"{self._problem(invalid)} Those rows are treated as missing.")
        levels, ordered = self.args["levels"], self.args["ordered"]
        return [(name, from_codes(codes, levels, ordered)) for name, (codes, _) in found.items()]

    def _problem(self, invalid: Mapping[str, list[float]]) -> str:
        numbers = sorted({number for each in invalid.values() for number in each})
        return (
            f"step_num2factor() needs the numbers 1 to {len(self.args['levels'])} in "
            f"{listing(invalid)}, not {listing(numbers, 3)}."
        )

    def _places(self, name: str, values: Floats) -> tuple[Values, list[float]]:
        count, transform = len(self.args["levels"]), self.args["transform"]
        try:
            places = transform(exact(values).copy()) if transform and len(values) else values
            places = np.asarray(places, dtype=float).reshape(len(values))
        except Exception as error:
            raise FitError(f"The `transform` of step_num2factor() failed: {error!r}") from error
        valid = np.isin(places, np.arange(1, count + 1))
        invalid = np.unique(places[~valid & ~np.isnan(places)]).tolist()
        return np.where(valid, places - 1, MISSING).astype(np.int32), invalid

    def report(self, state: State) -> TidyColumns:
        return {"ordered": self.args["ordered"]}


def step_other(
    recipe: R,
    /,
    *columns: Selection,
    threshold: float | Tune = 0.05,
    other: str = "other",
    **options: Unpack[Options],
) -> R:
    """Pool rare levels into one called `other`. If any are pooled, unseen levels join them.

    `threshold` is the share of the rows that a level needs, or from 1 upwards their number. A
    level that is already called "other" becomes part of the pool.
    """
    return recipe.with_step(Other.of(columns, options, threshold=threshold, other=other))


def step_novel(
    recipe: R, /, *columns: Selection, new_level: str = "new", **options: Unpack[Options]
) -> R:
    """Add a level for all values that training never saw."""
    return recipe.with_step(Novel.of(columns, options, new_level=new_level))


def step_unknown(
    recipe: R, /, *columns: Selection, new_level: str = "unknown", **options: Unpack[Options]
) -> R:
    """Add a level for missing values. If a column has the level "unknown", they join it."""
    return recipe.with_step(Unknown.of(columns, options, new_level=new_level))


def step_relevel(
    recipe: R, /, *columns: Selection, ref_level: Level, **options: Unpack[Options]
) -> R:
    """Move one level to the front, where it is the reference of `step_dummy`, or the event."""
    return recipe.with_step(Relevel.of(columns, options, ref_level=ref_level))


def step_string2factor(
    recipe: R,
    /,
    *columns: Selection,
    levels: Sequence[Level] | None = None,
    ordered: bool = False,
    **options: Unpack[Options],
) -> R:
    """Declare the levels of text columns: these `levels`, or else those found, sorted."""
    return recipe.with_step(StringToFactor.of(columns, options, levels=levels, ordered=ordered))


def step_num2factor(
    recipe: R,
    /,
    *columns: Selection,
    levels: Sequence[Level],
    transform: Callable[[Floats], Any] | None = None,
    ordered: bool = False,
    **options: Unpack[Options],
) -> R:
    """Turn the numbers 1, 2, ... into `levels`. `transform` maps a column to such numbers first."""
    step = NumberToFactor.of(columns, options, levels=levels, transform=transform, ordered=ordered)
    return recipe.with_step(step)
