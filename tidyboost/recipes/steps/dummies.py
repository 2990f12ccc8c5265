"""Steps that encode categories as numbers: indicators, positions, hashes and pattern matches."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, whole
from tidyboost.data.columns import Columns, Floats, Values, as_floats
from tidyboost.data.encoding import MAX_COLUMNS
from tidyboost.data.frames import numbered
from tidyboost.data.integers import exact
from tidyboost.data.levels import label, levels_of, locate, match_levels
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import MAX_SPARSE_COLUMNS, indicator_matrix
from tidyboost.data.validation import check_free_text
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import (
    KEEP_ORIGINAL,
    ColumnCreatorOptions,
    Options,
    settings,
    storage,
    text,
)
from tidyboost.recipes.base import (
    Columnwise,
    Expander,
    Fills,
    NewColumns,
    R,
    Report,
    State,
    step_args,
)
from tidyboost.recipes.encoding import (
    as_stored,
    check_column_count,
    check_dense_size,
    contrasts,
    filled,
    map_levels,
    sparse_indicators,
    stores_sparse,
)
from tidyboost.recipes.statistics import classes_of
from tidyboost.recipes.training import TrainingData


class LevelIndicators(Expander):
    """A step that marks each row in at most one of the columns that it makes for a categorical."""

    kinds = ("nominal",)
    encodes_levels = True

    def indicators(
        self, name: str, values: pd.Categorical, state: State, fill: Floats | None
    ) -> NewColumns:
        """Encode one column. A missing level gets the numbers `fill`, or else NaN."""
        raise NotImplementedError

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        return self.apply_filled(x, state, rows, {})

    def apply_filled(self, x: Columns, state: State, rows: int, fills: Fills) -> NewColumns:
        return chain.from_iterable([self.indicators(n, x[n], state, fills.get(n)) for n in x])


class Dummy(LevelIndicators):
    """Indicators or contrasts. A column's state is its levels and the new columns' names."""

    name = "dummy"
    reads_levels = True
    checks: ClassVar = {"one_hot": flag, "sparse": storage}

    def learn(self, x: Columns, train: TrainingData) -> State:
        check_free_text(x, train.text)
        widths = {name: len(values.categories) for name, values in x.items()}
        check_column_count(widths, train.row_metadata, self.call)
        ordered = {name: widths[name] for name in x if self._is_polynomial(x[name])}
        if sum(ordered.values()) > MAX_COLUMNS:
            raise DataError(
                f"{self.call} would make more than {MAX_COLUMNS:,} polynomial contrasts of "
                f"{listing(ordered)}. Use step_integer(), or one_hot=True."
            )
        state = super().learn(x, train)
        dense = (widths[name] for name in x if not self._is_sparse(name, x[name], state))
        check_dense_size(sum(dense), len(train), self.call)
        return state

    def learn_column(self, name: str, values: pd.Categorical, train: TrainingData) -> State:
        levels = levels_of(values)
        kept = levels if self.args["one_hot"] else levels[1:]
        ends = range(1, len(kept) + 1) if values.ordered else kept
        return levels, tuple(f"{name}_{label(end)}" for end in ends)

    def indicators(
        self, name: str, values: pd.Categorical, state: State, fill: Floats | None
    ) -> NewColumns:
        (levels, names), one_hot = state[name], self.args["one_hot"]
        if not self._is_sparse(name, values, state):
            return filled(zip(names, contrasts(values, levels, one_hot), strict=True), fill)
        codes = match_levels(values, levels)[0]
        cells = indicator_matrix(codes - int(not one_hot), len(names))
        return sparse_indicators(names, cells, np.flatnonzero(codes < 0), fill, self.call)

    def _is_polynomial(self, values: pd.Categorical) -> bool:
        return bool(values.ordered and not self.args["one_hot"])

    def _is_sparse(self, name: str, values: pd.Categorical, state: State) -> bool:
        choice, width = self.args["sparse"], len(state[name][1])
        if self._is_polynomial(values) or not stores_sparse(choice, width, MAX_SPARSE_COLUMNS):
            return False
        return stores_sparse(choice, width, sum(len(names) for _, names in state.values()))

    def report(self, state: State) -> Report:
        return {"columns": list(state[0] if self.args["one_hot"] else state[0][1:])}


class Integer(Columnwise):
    """Ordinal encoding. A column's state is a tuple of its levels, or an array of its numbers."""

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
            places = locate(values.categories.tolist(), state)
            return map_levels(values, self._numbers(places, state))
        values = as_floats(values)
        numbers = self._numbers(pd.Index(state).get_indexer(pd.Index(values)), state)
        return np.where(np.isnan(values), np.nan, numbers)

    def _numbers(self, places: Any, known: State) -> Floats:
        first, unseen = (0.0, len(known)) if self.args["zero_based"] else (1.0, 0)
        return np.where(np.less(places, 0), unseen, np.add(places, first))

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"value": list(state), "integer": self._numbers(range(len(state)), state).tolist()}


class Hash(LevelIndicators):
    """Feature hashing, which has no state."""

    name = "dummy_hash"
    checks: ClassVar = {
        "num_terms": partial(whole, maximum=MAX_SPARSE_COLUMNS),
        "signed": flag,
        "prefix": text,
        "sparse": storage,
    }
    ranges: ClassVar = {"num_terms": dials.num_hash(), "signed": dials.signed_hash()}

    def indicators(
        self, name: str, values: pd.Categorical, state: State, fill: Floats | None
    ) -> NewColumns:
        from sklearn.utils import murmurhash3_32

        count, rows = self.args["num_terms"], np.flatnonzero(values.codes >= 0)
        labels = (label(level).encode(errors="surrogatepass") for level in levels_of(values))
        hashes = np.fromiter(map(murmurhash3_32, labels), np.int64)[values.codes[rows]]
        columns, signs = np.full(len(values), -1), np.ones(len(values))
        columns[rows] = np.abs(hashes) % count
        if self.args["signed"]:
            signs[rows[hashes < 0]] = -1
        names = numbered(f"{self.args['prefix']}_{name}_", count)
        if stores_sparse(self.args["sparse"], count, count * len(state)):
            cells = indicator_matrix(columns, count, signs)
            return sparse_indicators(names, cells, np.flatnonzero(columns < 0), fill, self.call)
        check_dense_size(count, len(values), self.call)
        block = np.zeros((count, len(values)))
        block[columns[rows], rows] = signs[rows]
        block[:, columns < 0] = np.nan
        return filled(zip(names, block, strict=True), fill)

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"value": self.args["signed"], "num_terms": self.args["num_terms"]}


class Regex(Expander):
    """An indicator of a pattern, which has no state."""

    name = "regex"
    kinds = ("nominal",)
    options = KEEP_ORIGINAL
    checks: ClassVar = {"result": text, "ignore_case": flag, "sparse": storage}

    def learn(self, x: Columns, train: TrainingData) -> State:
        if len(x) > 1:
            raise SpecError(f"step_regex() takes one column, not {len(x)}. Add a step for each.")
        return super().learn(x, train)

    def expand(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        pattern = re.compile(self.args["pattern"], re.IGNORECASE * self.args["ignore_case"])
        found = [pattern.search(label(level)) is not None for level in levels_of(values)]
        matches = map_levels(values, np.array(found, dtype=float), missing=0)
        return as_stored([(self.args["result"], matches)], self.args["sparse"])

    def takes_unseen(self, name: str, state: State) -> bool:
        return True

    def report(self, state: State) -> Report:
        return {"result": self.args["result"]}


@step_args(Dummy)
def step_dummy(
    recipe: R,
    /,
    *columns: Selection,
    one_hot: bool = False,
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace categorical columns with indicator (dummy) columns of 0 and 1.

    The new columns are named `<column>_<level>`. An ordered categorical gets polynomial contrasts
    instead, as in R.

    Args:
        one_hot: If True, every level gets a column. If False, the first level is the reference and
            gets none. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse", "pilot"]})
        >>> prepared = tb.recipe("~ .", train).step_dummy("job").prep()
        >>> prepared.bake(train)
           job_nurse  job_pilot
        0        0.0        0.0
        1        1.0        0.0
        2        0.0        1.0
    """
    return recipe.with_step(Dummy.of(columns, options, one_hot=one_hot, sparse=sparse))


@step_args(Integer)
def step_integer(
    recipe: R, /, *columns: Selection, zero_based: bool = False, **options: Unpack[Options]
) -> R:
    """Replace each value with its position among the column's training values (ordinal encoding).

    Args:
        *columns: Names or selectors of categorical, numeric or boolean columns.
        zero_based: If False, positions count from 1 and an unseen value becomes 0. If True, they
            count from 0 and an unseen value comes after the last. Default: False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse"]})
        >>> prepared = tb.recipe("~ .", train).step_integer("job").prep()
        >>> prepared.bake(pd.DataFrame({"job": ["nurse", "clerk", "pilot"]}))["job"].tolist()
        [2.0, 1.0, 0.0]
    """
    return recipe.with_step(Integer.of(columns, options, zero_based=zero_based))


@step_args(Hash)
def step_dummy_hash(
    recipe: R,
    /,
    *columns: Selection,
    num_terms: int | Tune = 32,
    signed: bool | Tune = True,
    prefix: str = "dummyhash",
    sparse: str = "auto",
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Encode categorical columns in a fixed number of columns, by feature hashing.

    Nothing is learned, so unseen levels are encoded too. Several levels can share a column. The
    hash is that of scikit-learn's `FeatureHasher`.

    Args:
        num_terms: Number of new columns for each column. Tunable. Default: 32.
        signed: If True, a level is marked with 1 or -1, so that collisions tend to cancel. If
            False, it is always marked with 1. Tunable. Default: True.
        prefix: Start of the new names, `<prefix>_<column>_<number>`. Default: "dummyhash".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["clerk", "nurse", "pilot"]})
        >>> prepared = tb.recipe("~ .", train).step_dummy_hash("job", num_terms=2).prep()
        >>> prepared.bake(train).columns.tolist()
        ['dummyhash_job_1', 'dummyhash_job_2']
    """
    step = Hash.of(
        columns, options, num_terms=num_terms, signed=signed, prefix=prefix, sparse=sparse
    )
    return recipe.with_step(step)


@step_args(Regex)
def step_regex(
    recipe: R,
    /,
    *columns: Selection,
    pattern: str = ".",
    result: str | None = None,
    options: Mapping[str, Any] | None = None,
    sparse: str = "auto",
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Add a column that is 1 where a text column matches a pattern, and otherwise 0.

    Args:
        *columns: The name of one text column, or a selector that finds one.
        pattern: A regular expression, which may match anywhere in the text. Default: ".".
        result: Name of the new column. Default: the pattern, with punctuation as dots.
        options: A dict that may set `ignore_case`, and `fixed` to take the pattern as plain text.
            Default: both False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"job": ["head nurse", "pilot"]})
        >>> rec = tb.recipe("~ .", train)
        >>> rec = rec.step_regex("job", pattern="nurse|doctor", result="medical")
        >>> rec.prep().bake(train)
                  job  medical
        0  head nurse      1.0
        1       pilot      0.0
    """
    given = settings(options, ignore_case=False, fixed=False)
    if result is None:
        result = re.sub(r"[^\w.]", ".", re.sub(r"^(?![^\W\d_]|\.)", "X", text("pattern", pattern)))
    pattern = re.escape(pattern) if flag("fixed", given.pop("fixed")) else text("pattern", pattern)
    try:
        re.compile(pattern)
    except re.error as error:
        raise SpecError(f"`pattern` {pattern!r} is not a regular expression: {error}.") from error
    step = Regex.of(columns, common, pattern=pattern, result=result, **given, sparse=sparse)
    return recipe.with_step(step)
