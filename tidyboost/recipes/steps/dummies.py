"""Turn levels into numbers: indicators, positions, hashes and matches."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of, whole
from tidyboost.data.columns import Columns, Floats, Values, as_floats
from tidyboost.data.encoding import MOST_COLUMNS
from tidyboost.data.frames import numbered
from tidyboost.data.integers import exact
from tidyboost.data.levels import label, levels_of, locate
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.r_names import refusing_r_arguments
from tidyboost.recipes.base import (
    KEEP_ORIGINAL_OPTIONS,
    ColumnCreatorOptions,
    Columnwise,
    Expander,
    NewColumns,
    Options,
    R,
    State,
    TidyColumns,
)
from tidyboost.recipes.checks import settings, text
from tidyboost.recipes.encoding import check_column_count, contrasts, map_levels
from tidyboost.recipes.statistics import classes_of
from tidyboost.recipes.training import TrainingData


class Dummy(Expander):
    name = "dummy"
    kinds = ("nominal",)
    reads_levels = encodes_levels = True
    checks: ClassVar = {"one_hot": flag, "sparse": partial(one_of, options=("auto", "no"))}

    def learn(self, x: Columns, train: TrainingData) -> State:
        if sizes := {name: len(values.categories) for name, values in x.items()}:
            check_column_count(sum(sizes.values()), self.call, max(sizes, key=sizes.__getitem__))
        return super().learn(x, train)

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        levels = levels_of(values)
        kept = levels if self.args["one_hot"] else levels[1:]
        ends = range(1, len(kept) + 1) if values.ordered else kept
        return levels, tuple(f"{name}_{label(end)}" for end in ends)

    def expand(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        return zip(state[1], contrasts(values, state[0], self.args["one_hot"]), strict=True)

    def report(self, state: State) -> TidyColumns:
        return {"columns": list(state[0] if self.args["one_hot"] else state[0][1:])}


class Integer(Columnwise):
    name = "integer"
    kinds = ("nominal", "numeric", "logical")
    encodes_levels = True
    checks: ClassVar = {"zero_based": flag}

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        if isinstance(values, pd.Categorical) or isinstance(exact(values), pd.arrays.IntegerArray):
            return levels_of(classes_of(values))
        distinct = np.unique(as_floats(values))
        return distinct[~np.isnan(distinct)]

    def apply_column(self, name: str, values: Values, state: State) -> Floats:
        if isinstance(state, tuple):
            values = classes_of(values)
            return map_levels(
                values, self._numbers(locate(values.categories.tolist(), state), state)
            )
        values = as_floats(values)
        numbers = self._numbers(pd.Index(state).get_indexer(pd.Index(values)), state)
        return np.where(np.isnan(values), np.nan, numbers)

    def _numbers(self, places: Any, known: State) -> Floats:
        first, unseen = (0.0, len(known)) if self.args["zero_based"] else (1.0, 0)
        return np.where(np.less(places, 0), unseen, np.add(places, first))

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> TidyColumns:
        return {"value": list(state), "integer": self._numbers(range(len(state)), state).tolist()}


class Hash(Expander):
    name = "dummy_hash"
    kinds = ("nominal",)
    encodes_levels = True
    checks: ClassVar = {
        "num_terms": partial(whole, maximum=MOST_COLUMNS),
        "signed": flag,
        "prefix": text,
    }
    ranges: ClassVar = {"num_terms": dials.num_hash(), "signed": dials.signed_hash()}

    def expand(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        from sklearn.utils import murmurhash3_32

        count, rows = self.args["num_terms"], np.flatnonzero(values.codes >= 0)
        labels = (label(level).encode(errors="surrogatepass") for level in levels_of(values))
        hashes = np.fromiter(map(murmurhash3_32, labels), np.int64)[values.codes[rows]]
        block = np.zeros((count, len(values)))
        block[np.abs(hashes) % count, rows] = (
            np.where(hashes < 0, -1, 1) if self.args["signed"] else 1
        )
        block[:, values.codes < 0] = np.nan
        return zip(numbered(f"{self.args['prefix']}_{name}_", count), block, strict=True)

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> TidyColumns:
        return {"value": self.args["signed"], "num_terms": self.args["num_terms"]}


class Regex(Expander):
    name = "regex"
    kinds = ("nominal",)
    options = KEEP_ORIGINAL_OPTIONS
    checks: ClassVar = {"result": text, "ignore_case": flag}

    def learn(self, x: Columns, train: TrainingData) -> State:
        if len(x) > 1:
            raise SpecError(f"step_regex() takes one column, not {len(x)}. Add a step for each.")
        return super().learn(x, train)

    def expand(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        pattern = re.compile(self.args["pattern"], re.IGNORECASE * self.args["ignore_case"])
        found = [pattern.search(label(level)) is not None for level in levels_of(values)]
        return [(self.args["result"], map_levels(values, np.array(found, dtype=float), missing=0))]

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> TidyColumns:
        return {"result": self.args["result"]}


@refusing_r_arguments
def step_dummy(
    recipe: R,
    /,
    *columns: Selection,
    one_hot: bool = False,
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace each nominal column with a 0/1 column, `<column>_<level>`, for each level.

    The first level gets none, unless `one_hot`. Ordered levels get polynomial contrasts.
    `sparse` may be `"auto"` or `"no"`, which give the same numbers: an engine picks its storage.
    """
    return recipe.with_step(Dummy.of(columns, options, one_hot=one_hot, sparse=sparse))


def step_integer(
    recipe: R, /, *columns: Selection, zero_based: bool = False, **options: Unpack[Options]
) -> R:
    """Number each column's training values in order, from 1, with 0 for an unseen one.

    If `zero_based`, they count from 0 and an unseen value comes after the last.
    """
    return recipe.with_step(Integer.of(columns, options, zero_based=zero_based))


def step_dummy_hash(
    recipe: R,
    /,
    *columns: Selection,
    num_terms: int | Tune = 32,
    signed: bool | Tune = True,
    prefix: str = "dummyhash",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Hash each nominal column's levels, seen or not, into `num_terms` columns of 0 and ±1."""
    step = Hash.of(columns, options, num_terms=num_terms, signed=signed, prefix=prefix)
    return recipe.with_step(step)


def step_regex(
    recipe: R,
    /,
    *columns: Selection,
    pattern: str = ".",
    result: str | None = None,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Add a 0/1 column, called `result`, for whether a text column matches a `pattern`.

    `options` takes `ignore_case` and `fixed` (the pattern is plain text).
    """
    given = settings(options, ignore_case=False, fixed=False)
    if result is None:
        result = re.sub(r"[^\w.]", ".", re.sub(r"^(?![^\W\d_]|\.)", "X", text("pattern", pattern)))
    pattern = re.escape(pattern) if flag("fixed", given.pop("fixed")) else text("pattern", pattern)
    try:
        re.compile(pattern)
    except re.error as error:
        raise SpecError(f"`pattern` {pattern!r} is not a regular expression: {error}.") from error
    return recipe.with_step(Regex.of(columns, common, pattern=pattern, result=result, **given))
