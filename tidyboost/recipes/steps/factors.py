"""Steps that make categorical columns, and that combine, add or reorder their levels.

New data may bring levels that training lacked, in any place among its categories. So these steps
match levels by label, and pass on those that they do not handle.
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
from tidyboost.data.levels import MISSING, UNSEEN, Level, from_codes, levels_of, locate, with_levels
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, FitError, SpecError, did_you_mean, listing, warn
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, listed, optional, single, text
from tidyboost.recipes.base import Columnwise, NewColumns, R, Report, State, step_args
from tidyboost.recipes.statistics import value_counts
from tidyboost.recipes.training import TrainingData


class Novel(Columnwise):
    """Adds a level for unseen values.

    A column's state is its output levels. The added one is last, unless the column already had it.
    """

    name = "novel"
    kinds = ("nominal",)
    argument: ClassVar[str] = "new_level"
    checks: ClassVar[Mapping[str, Any]] = {"new_level": text}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        added, levels = self.args[self.argument], levels_of(values)
        if added not in levels:
            return (*levels, added)
        self.require_joinable(name, values, train)
        return levels

    def require_joinable(self, name: str, values: pd.Categorical, train: TrainingData) -> None:
        """Raise unless an existing level with the added level's name can serve as that level.

        "other" and "unknown" mean in a table what they mean here, but "new" does not. A level with
        no rows, or that an earlier step added, has no other meaning.
        """
        added = self.args[self.argument]
        if added in ("other", "unknown") or (name, added) in train.added_levels:
            return
        if (values == added).any():
            raise DataError(
                f"Column {name!r} already has the level {added!r}, which {self.call} would add. "
                f"Choose another with `{self.argument}`."
            )

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        return with_levels(values, state, bool(values.ordered), state.index(self.args["new_level"]))

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def added_levels(self, state: State) -> Iterable[tuple[str, Level]]:
        return [(name, self.args[self.argument]) for name in state]

    def report(self, state: State) -> Report:
        return {"value": self.args["new_level"]}


class Unknown(Novel):
    """Adds a level for missing values."""

    name = "unknown"
    reads_levels = True

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        values, added = with_levels(values, state, bool(values.ordered)), self.args["new_level"]
        codes = np.append(np.arange(len(values.categories)), state.index(added))[values.codes]
        return pd.Categorical.from_codes(codes, dtype=values.dtype, validate=False)

    def takes_unseen(self, name: str, state: State) -> bool:
        return False


class Other(Novel):
    """Combines rare levels. A column's state is the levels kept, and whether any were combined."""

    name = "other"
    argument = "other"
    checks: ClassVar = {"threshold": partial(number, minimum=0), "other": text}
    ranges: ClassVar = {"threshold": dials.threshold((0, 0.1))}

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        counts, threshold = value_counts(values, train.counts), self.args["threshold"]
        if threshold > 1 and threshold % 1:
            raise SpecError(
                f"`threshold` must be a fraction below 1 or a whole count, not {threshold}."
            )
        rare = (counts / counts.sum() if threshold < 1 else counts) < threshold
        if not rare.any():
            return levels_of(values), False
        rare[counts.argmax()] = False
        kept, added = tuple(compress(levels_of(values), ~rare)), self.args["other"]
        if added in kept:
            self.require_joinable(name, values, train)
        return tuple(level for level in kept if level != added), True

    def apply_column(self, name: str, values: pd.Categorical, state: State) -> Values:
        kept, pooled = state
        levels = (*kept, self.args["other"])
        return with_levels(values, levels, False, len(kept)) if pooled else values

    def takes_unseen(self, name: str, state: State) -> bool:
        return bool(state[name][1])

    def report(self, state: State) -> Report:
        return {"retained": list(state[0])}


class Relevel(Columnwise):
    """Moves a level to the front. A column's state is its levels, in the new order."""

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

    def report(self, state: State) -> Report:
        return {"value": state[0]}


class StringToFactor(Columnwise):
    """Declares levels. A column's state is its levels, and whether they are ordered."""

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

    def report(self, state: State) -> Report:
        return {"ordered": state[1]}


class NumberToFactor(Columnwise):
    """Labels the numbers 1, 2, 3 and so on. It has no state."""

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

    def report(self, state: State) -> Report:
        return {"ordered": self.args["ordered"]}


@step_args(Other)
def step_other(
    recipe: R,
    /,
    *columns: Selection,
    threshold: float | Tune = 0.05,
    other: str = "other",
    **options: Unpack[Options],
) -> R:
    """Combine infrequent categories into a single "other" category.

    Frequencies come from the training data. If any category of a column is combined, categories
    that first appear in new data also become "other". A category that is already called "other"
    becomes part of the combined one.

    Args:
        threshold: Minimum frequency for a category to be kept: a fraction of the training rows if
            below 1, otherwise a number of rows. Tunable. Default: 0.05.
        other: Name of the combined category. Default: "other".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk"] * 6 + ["nurse"] * 3 + ["pilot"]})
        >>> prepared = tb.recipe("~ .", train).step_other("job", threshold=0.2).prep()
        >>> prepared.bake(pd.DataFrame({"job": ["clerk", "pilot", "baker"]}))["job"].tolist()
        ['clerk', 'other', 'other']
    """
    return recipe.with_step(Other.of(columns, options, threshold=threshold, other=other))


@step_args(Novel)
def step_novel(
    recipe: R, /, *columns: Selection, new_level: str = "new", **options: Unpack[Options]
) -> R:
    """Assign categories that were not seen in training to a new category.

    Args:
        new_level: Name of the new category. Default: "new".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse"]})
        >>> prepared = tb.recipe("~ .", train).step_novel("job").prep()
        >>> prepared.bake(pd.DataFrame({"job": ["clerk", "pilot"]}))["job"].tolist()
        ['clerk', 'new']
    """
    return recipe.with_step(Novel.of(columns, options, new_level=new_level))


@step_args(Unknown)
def step_unknown(
    recipe: R, /, *columns: Selection, new_level: str = "unknown", **options: Unpack[Options]
) -> R:
    """Assign missing values to a category of their added.

    If a column already has a category called "unknown", the missing values join it.

    Args:
        new_level: Name of the category. Default: "unknown".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", None]})
        >>> prepared = tb.recipe("~ .", train).step_unknown("job").prep()
        >>> prepared.bake(train)["job"].tolist()
        ['clerk', 'unknown']
    """
    return recipe.with_step(Unknown.of(columns, options, new_level=new_level))


@step_args(Relevel)
def step_relevel(
    recipe: R, /, *columns: Selection, ref_level: Level, **options: Unpack[Options]
) -> R:
    """Move one level of a categorical column to the front.

    The first level is the reference of `step_dummy`. For an outcome, it is the event.

    Args:
        ref_level: The level to put first.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse"]})
        >>> prepared = tb.recipe("~ .", train).step_relevel("job", ref_level="nurse").prep()
        >>> prepared.bake(train)["job"].cat.categories.tolist()
        ['nurse', 'clerk']
    """
    return recipe.with_step(Relevel.of(columns, options, ref_level=ref_level))


@step_args(StringToFactor)
def step_string2factor(
    recipe: R,
    /,
    *columns: Selection,
    levels: Sequence[Level] | None = None,
    ordered: bool = False,
    **options: Unpack[Options],
) -> R:
    """Convert text columns to categoricals with declared levels.

    Args:
        levels: The levels, in order. A training value that is not listed is an error. Default: the
            values found in training, sorted.
        ordered: If True, the levels are ordered. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"size": ["large", "small"]})
        >>> rec = tb.recipe("~ .", train).step_string2factor("size", levels=["small", "large"])
        >>> rec.prep().bake(train)["size"].cat.categories.tolist()
        ['small', 'large']
    """
    return recipe.with_step(StringToFactor.of(columns, options, levels=levels, ordered=ordered))


@step_args(NumberToFactor)
def step_num2factor(
    recipe: R,
    /,
    *columns: Selection,
    levels: Sequence[Level],
    transform: Callable[[Floats], Any] | None = None,
    ordered: bool = False,
    **options: Unpack[Options],
) -> R:
    """Convert columns of the numbers 1, 2, 3 and so on to categoricals.

    Any other number is an error in training. In new data it becomes missing, with a warning.

    Args:
        levels: The labels for 1, 2, 3 and so on.
        transform: A function that maps an array of the column's values to such numbers, such as
            `lambda x: x + 1`. Default: the values are used as they are.
        ordered: If True, the levels are ordered. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"size": [2, 1]})
        >>> rec = tb.recipe("~ .", train).step_num2factor("size", levels=["small", "large"])
        >>> rec.prep().bake(train)["size"].tolist()
        ['large', 'small']
    """
    step = NumberToFactor.of(columns, options, levels=levels, transform=transform, ordered=ordered)
    return recipe.with_step(step)
