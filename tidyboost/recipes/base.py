"""The base classes of recipe steps, and the arguments that all steps share."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Columns, Floats, Ints, Kind, Values, kind_of
from tidyboost.data.levels import Level, Levels
from tidyboost.data.selectors import Selection, Selector, as_selectors, select
from tidyboost.data.sparse import columns_with, dense_only, densify, select_columns
from tidyboost.data.tokens import Tokens
from tidyboost.docstrings import F, shared_args
from tidyboost.errors import DataError, Faults, SpecError, abridged, did_you_mean, listing
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.params.ranges import Parameter
from tidyboost.r_names import refuse_arguments
from tidyboost.recipes.arguments import KEEP_ORIGINAL, text
from tidyboost.recipes.encoding import filled
from tidyboost.recipes.training import TrainingData
from tidyboost.saving.registry import register

State: TypeAlias = Any
NewColumns: TypeAlias = Iterable[tuple[str, Values]]
Fills: TypeAlias = Mapping[str, Floats]
Report: TypeAlias = Mapping[str, Any]

_REMEDIES = {
    "numeric": "Select with all_numeric_predictors(), or use step_dummy() first.",
    "nominal": "Select with all_nominal_predictors(), or convert it with "
    'step_mutate(x="factor(x)").',
    "date": "Convert it with pd.to_datetime().",
}
DENSE_REMEDY = (
    "Put the step before the one that makes those columns, or select fewer. step_scale() keeps "
    "columns sparse, and step_pca_truncated() reduces them."
)
_COLUMNS = {
    "numeric": "Names of numeric columns, or selectors such as `all_numeric_predictors()`.",
    "nominal": "Names of categorical columns, or selectors such as `all_nominal_predictors()`.",
    "date": 'Names or selectors of dates and times, or of ISO 8601 text such as "2024-03-11".',
    "any": "Names of columns, or selectors such as `all_predictors()`.",
}
_OPTIONS = {
    "skip": "If True, the step is not applied to new data, which suits a step on the\n"
    "outcome. It is refused if a predictor depends on the step. Default: {}.",
    "id": "A name for the step, for `tidy(id=...)`. Default: its type and position.",
    "role": 'The role of the new columns. Default: "{}".',
    "keep_original_cols": "If True, the selected columns are kept too. Default: {}.",
}
_SPARSE = (
    '"yes" stores the new columns without their zeros, "no" stores every cell, and\n'
    '"auto" is "yes" when there are many. The numbers are the same. Default: "auto".'
)


@dataclass(frozen=True, repr=False)
class BaseStep:
    """The base class of all steps: the arguments as the user gave them, with no fitted state.

    To train a step, a recipe calls `choose` to select its columns and then `fit`, which by default
    calls `learn` and `apply`. The state that this returns is kept apart, in a `Learned`. New data
    goes through `apply` only. Columns are passed as a dict of arrays, not as a data frame.

    A subclass adds no fields. Its class attributes say how the recipe treats it.

    Attributes:
        name: The part after `step_`. Saved files know the class by it.
        kinds: The kinds of column that it accepts. If empty, it accepts any.
        finite: Whether infinite training values are refused, since they would spoil its estimates.
        declares: Whether the levels that it gives count as declared, not as found in text.
        reads_levels: Whether unseen levels must first become missing, if no later step takes them.
        encodes_levels: Whether it turns levels into numbers, so that an unknown level needs some.
        learns_columns: Whether other training rows may leave other columns, as with a filter.
        imputes: Whether it fills every missing value of the columns that it gives.
        supports_sparse: Whether it is given sparse columns as they are. If not, they become dense.
        supports_tokens: Whether columns of tokens are among those that it accepts.
        checks: For an argument, a function of its name and value that returns the checked value.
        ranges: For an argument, its default range when it is tuned.
        options: The shared keyword arguments that it takes, with their defaults.
    """

    selectors: tuple[Selector, ...]
    args: Mapping[str, Any]
    skip: bool = False
    id: str | None = None
    role: str = "predictor"
    keep_original_cols: bool = False

    name: ClassVar[str]
    kinds: ClassVar[tuple[Kind, ...]] = ()
    finite: ClassVar[bool] = False
    declares: ClassVar[bool] = False
    reads_levels: ClassVar[bool] = False
    encodes_levels: ClassVar[bool] = False
    learns_columns: ClassVar[bool] = False
    imputes: ClassVar[bool] = False
    supports_sparse: ClassVar[bool] = False
    supports_tokens: ClassVar[bool] = False
    checks: ClassVar[Mapping[str, Callable[[str, Any], Any]]] = {}
    ranges: ClassVar[Mapping[str, Parameter]] = {}
    options: ClassVar[Mapping[str, Any]] = {"skip": False, "id": None}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls) and cls.__module__.startswith("tidyboost.recipes.steps."):
            register(f"step_{cls.name}", cls)

    @classmethod
    def of(cls, columns: Iterable[Selection], options: Mapping[str, Any], /, **args: Any) -> Self:
        """Build the step from the arguments of its `step_*` function."""
        known = [*args, *cls.options]
        refuse_arguments(f"step_{cls.name}", options)
        for name, value in options.items():
            if name in args:
                raise SpecError(
                    f"step_{cls.name}() has no argument `{name}` of its own. Its help says how to "
                    "set that, which is usually in `options`."
                )
            if name not in known:
                raise SpecError(
                    f"step_{cls.name}() has no argument `{name}`.{did_you_mean(name, known)} "
                    f"It takes {listing(known, 12)}."
                )
            if name in ("skip", "keep_original_cols"):
                flag(name, value)
            elif value is not None or name == "role":
                text(name, value)
        return cls(as_selectors(*columns), args, **{**cls.options, **options})

    def __post_init__(self) -> None:
        checked = dict(self.args)
        for name, check in self.checks.items():
            if not isinstance(checked[name], Tune):
                checked[name] = check(name, checked[name])
        object.__setattr__(self, "args", checked)
        if not any(self.mentions()[:1]):
            raise SpecError(f"{self.call} needs columns: give their names, or a selector.")

    def __repr__(self) -> str:
        tuned = [f"{name}={arg!r}" for name, arg in self.args.items() if isinstance(arg, Tune)]
        skip = ["skip=True"] * (self.skip and not self.options["skip"])
        shown = filter(None, [abridged(self.terms()), *tuned, *skip])
        return f"step_{self.name}({', '.join(shown)})"

    @property
    def call(self) -> str:
        """The step's name in messages."""
        return f"step_{self.name}()"

    def terms(self) -> list[str]:
        """The selectors, as the user wrote them."""
        return [repr(selector) for selector in self.selectors]

    def tunables(self) -> list[Tunable]:
        """Its `tune()` placeholders."""
        return find_tunables(self.args, self.ranges, "recipe", f"step_{self.name}")

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with the placeholders of these ids filled in."""
        return replace(self, args=fill(self.args, values))

    def mentions(self) -> list[tuple[Selector, ...]]:
        """Every selection of columns that the step makes, its main one first."""
        return [self.selectors]

    def choose(self, train: TrainingData) -> Columns:
        """Select the columns that the step acts on."""
        return self.resolve(train, self.selectors, self.kinds)

    def resolve(
        self, train: TrainingData, selectors: Iterable[Selector], kinds: Sequence[Kind] = ()
    ) -> Columns:
        """Select columns, and check that they are of the given kinds."""
        if train.withheld:
            selectors = [selector.without(train.withheld) for selector in selectors]
        try:
            x = select_columns(train.columns, select(train.columns, selectors, train.roles))
        except DataError as error:
            raise DataError(f"In {self.call}: {error}") from None
        if not self.supports_tokens and Tokens in map(type, x.values()):
            tokenized = [name for name, values in x.items() if isinstance(values, Tokens)]
            raise DataError(
                f"{self.call} cannot use {listing(tokenized)}, which holds tokens. Count them "
                "first, as step_tfidf() does, or leave them out with -all_tokenized()."
            )
        faults = Faults()
        checked = dense_only(x) if "numeric" in kinds else x
        found = {name: kind_of(values) for name, values in checked.items()} if kinds else {}
        if wrong := [f"{name!r} is {kind}" for name, kind in found.items() if kind not in kinds]:
            faults.append(
                f"{self.call} takes {' or '.join(kinds)} columns, but {', '.join(wrong)}. "
                f"{_REMEDIES[kinds[0]]}"
            )
        if self.finite and (infinite := _infinite_columns(x)):
            faults.append(
                f"Column {listing(infinite, len(x))} has infinite values, which {self.call} cannot "
                "learn from. Replace them, or give an earlier step_log() an `offset`."
            )
        faults.raise_any()
        return self.readable(x)

    def readable(self, x: Columns) -> Columns:
        """Columns as this step can read them: dense, unless it `supports_sparse`."""
        return x if self.supports_sparse else self.dense(x)

    def dense(self, x: Columns) -> Columns:
        """Make any sparse columns dense, or raise if they would not fit in memory."""
        return densify(x, self.call, DENSE_REMEDY)

    @property
    def runs_code(self) -> bool:
        """Whether it calls a user's code, which might look at more than one row at a time."""
        return False

    @property
    def cross_fit(self) -> bool | None:
        """For a step that learns from the outcome, whether it is cross-fitted."""
        return None

    def parsed(self, x: Columns) -> Columns:
        """The columns that it converts to another type first, such as text to dates."""
        return {}

    def learn(self, x: Columns, train: TrainingData) -> State:
        """Estimate the state from the training rows, as plain values and arrays."""
        return None

    def after_loading(self) -> Self:
        """Check that a step from a file has the arguments that describe it."""
        self.terms()
        return self

    def check_state(self, state: State) -> None:
        """Raise if a state from a file could make `apply` loop, or give an invalid level code."""

    def state_for_saving(
        self, state: State, uses: Sequence[Levels], keep: Collection[str]
    ) -> State:
        """The state without levels that nothing `uses`, as in `Schema.without_unused_levels`."""
        return state

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """The names of the columns that `apply` needs."""
        return x

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Compute the new or changed columns. New data may lack the outcome, so `x` may too."""
        return ()

    def encode(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        """For a step that `encodes_levels`, the numeric columns that encode one column."""
        return self.apply({name: values}, state, len(values))

    def apply_filled(self, x: Columns, state: State, rows: int, fills: Fills) -> NewColumns:
        """Like `apply`, but a missing level of a column in `fills` is encoded as those numbers."""
        return [made for n in x for made in filled(self.encode(n, x[n], state), fills.get(n))]

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        """Learn the state and transform the training rows, like `fit_transform`."""
        state = self.learn(x, train)
        read = {
            name: x[name] if name in x else train.columns[name] for name in self.reads(x, state)
        }
        return state, self.apply(self.readable(read), state, len(train))

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The names of the columns that the step removes."""
        return ()

    def takes_unseen(self, name: str, state: State) -> bool:
        """Whether the step handles levels of this column that were not seen in training."""
        return False

    def tolerates_unseen(self, name: str, state: State) -> bool:
        """Whether it prefers an unseen level to a missing value that no step fills."""
        return False

    def added_levels(self, state: State) -> Iterable[tuple[str, Level]]:
        """Each column and level that the step adds, whether or not training rows have it."""
        return ()

    def text_in(self, made: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The names of its output columns whose levels were found in text, not declared."""
        return () if self.declares else train.text & made.keys()

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The state as a data frame, for `PreparedRecipe.tidy`."""
        return pd.DataFrame({"terms": pd.array(columns, dtype="str")})

    def tidy_as(self, type: str, columns: Sequence[str], state: State) -> pd.DataFrame:
        """Like `tidy`, for a step that has several types of table."""
        raise SpecError(f"`type` is for step_pca() and step_select_vip(), not {self.call}.")


class Columnwise(BaseStep):
    """A step that transforms each column independently. Its state has an entry for each."""

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        """Estimate the state of one column."""
        return None

    def apply_column(self, name: str, values: Values, state: State) -> Values:
        """Transform one column."""
        raise NotImplementedError

    def report(self, state: State) -> Report:
        """The columns of `tidy` for one column: values, or lists of one length."""
        return {}

    def learn(self, x: Columns, train: TrainingData) -> State:
        """Estimate each column's state. One error lists all the columns that fail."""
        state, faults = {}, Faults()
        for name, values in x.items():
            with faults.gathered():
                state[name] = self.learn_column(name, values, train)
        faults.raise_any()
        return state

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Transform each column."""
        return [(name, self.apply_column(name, x[name], state[name])) for name in x]

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The reports of all the columns, concatenated."""
        reports = [{"terms": name, **self.report(state[name])} for name in state]
        table = pd.DataFrame(reports, columns=list(reports[0]) if reports else ["terms"])
        lists = [name for name in table if reports and isinstance(table[name][0], list)]
        return table.explode(lists, ignore_index=True).infer_objects() if lists else table


class ColumnCreator(BaseStep):
    """A step that makes new columns. They go last, and never take a name that is in use."""

    options: ClassVar[Mapping[str, Any]] = {**KEEP_ORIGINAL, "keep_original_cols": False}

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The selected columns, unless `keep_original_cols` is set."""
        return () if self.keep_original_cols else x


class Expander(ColumnCreator, Columnwise):
    """A step that makes one or more new columns from each selected column."""

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        """Make the new columns for one selected column."""
        raise NotImplementedError

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Expand each column in turn."""
        return [made for name in x for made in self.expand(name, x[name], state[name])]


class ColumnFilter(BaseStep):
    """A step that removes columns. Its state is their names."""

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """No columns, since the step computes nothing from new data."""
        return ()

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The columns that `learn` found."""
        return tuple(state)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The names of the removed columns."""
        return super().tidy(state, None)


class RowStep(BaseStep):
    """A step that drops or adds training rows. It is never applied to other rows.

    `synthesizes` says that it makes new rows from several others, as SMOTE does.
    """

    options: ClassVar = {"skip": True, "id": None}
    synthesizes: ClassVar[bool] = False
    supports_tokens = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.skip:
            raise SpecError(
                f"{self.call} acts on training rows only, so that every new row gets a "
                "prediction. Leave out `skip=False`, and filter new data with pandas if need be."
            )

    def changes_rates(self, outcomes: Collection[str]) -> bool:
        """Whether the rows that it keeps have a different distribution of the outcomes."""
        return False

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        """The positions of the rows to train on."""
        raise NotImplementedError

    def resample(self, x: Columns, train: TrainingData) -> TrainingData:
        """The training data after the step."""
        return train.take(self.rows(x, train))


class TakesSteps(Protocol):
    """What the `step_*` functions need of a `Recipe`, whose module imports them."""

    def with_step(self, step: BaseStep) -> Self:
        """A copy with one more step."""


R = TypeVar("R", bound=TakesSteps)


def _infinite_columns(x: Columns) -> list[str]:
    dense = (name for name, values in x.items() if isinstance(values, np.ndarray))
    return [n for n in dense if np.count_nonzero(np.isinf(x[n]))] + columns_with(x, np.isinf)


def step_args(step: type[BaseStep]) -> Callable[[F], F]:
    """A decorator that documents the arguments that steps share, with this step's defaults."""
    table = {name: _OPTIONS[name].format(default) for name, default in step.options.items()}
    if issubclass(step, RowStep):
        table["skip"] = "Must be True, because only training rows are changed. Default: True."
    if "sparse" in step.checks:
        table["sparse"] = _SPARSE
    return shared_args(table, {"columns": _COLUMNS[step.kinds[0] if step.kinds else "any"]})
