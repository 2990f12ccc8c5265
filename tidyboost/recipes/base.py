"""What every step has, and the shapes that a step can take."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypedDict, TypeVar

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Columns, Floats, Ints, Kind, Values, kind_of
from tidyboost.data.levels import Level
from tidyboost.data.selectors import Selection, Selector, as_selectors, select
from tidyboost.errors import DataError, Faults, SpecError, did_you_mean, listing
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.params.ranges import Parameter
from tidyboost.recipes.checks import text
from tidyboost.recipes.encoding import filled
from tidyboost.recipes.training import TrainingData
from tidyboost.saving.registry import register

State: TypeAlias = Any
NewColumns: TypeAlias = Iterable[tuple[str, Values]]
Fills: TypeAlias = Mapping[str, Floats]
TidyColumns: TypeAlias = Mapping[str, Any]

_REMEDIES = {
    "numeric": "Select with all_numeric_predictors(), or use step_dummy() first.",
    "nominal": "Select with all_nominal_predictors(), or convert it with "
    'step_mutate(x="factor(x)").',
    "date": "Convert it with pd.to_datetime().",
}


class Options(TypedDict, total=False):
    """Every step takes these. `skip=True` leaves new data alone; `id` names it for `tidy`."""

    skip: bool
    id: str | None


class ColumnCreatorOptions(Options, total=False):
    """A step that makes columns also takes their `role`, and whether to keep their sources."""

    role: str
    keep_original_cols: bool


@dataclass(frozen=True, repr=False)
class BaseStep:
    """A step as it is written in a recipe: plain data, whose class knows what to do.

    A subclass adds no fields. Its class attributes say how the recipe treats it:

    Attributes:
        name: The part after `step_`. Saved files know the class by it.
        kinds: The kinds of column that it takes, or none for any.
        finite: Whether an infinite value would spoil what it learns.
        declares: Whether the levels that it gives count as declared, not found in text.
        reads_levels: Whether an unseen level must become a gap first, if no later step wants it.
        encodes_levels: Whether it turns levels into numbers, which an unknown level lacks.
        imputes: Whether it fills every missing value of the columns that it gives.
        checks: For an argument, a function of its name and value that returns it checked.
        ranges: For an argument, its range when it is tuned.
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
    imputes: ClassVar[bool] = False
    checks: ClassVar[Mapping[str, Callable[[str, Any], Any]]] = {}
    ranges: ClassVar[Mapping[str, Parameter]] = {}
    options: ClassVar[Mapping[str, Any]] = {"skip": False, "id": None}

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls) and cls.__module__.startswith("tidyboost.recipes.steps."):
            register(f"step_{cls.name}", cls)

    @classmethod
    def of(cls, columns: Iterable[Selection], options: Mapping[str, Any], /, **args: Any) -> Self:
        """The step for a user's arguments."""
        known = [*args, *cls.options]
        for name, value in options.items():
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
        return f"step_{self.name}({', '.join([*self.terms(), *tuned, *skip])})"

    @property
    def call(self) -> str:
        """Its name in messages."""
        return f"step_{self.name}()"

    def terms(self) -> list[str]:
        """What it acts on, as written."""
        return [repr(selector) for selector in self.selectors]

    def tunables(self) -> list[Tunable]:
        """Its `tune()` placeholders."""
        return find_tunables(self.args, self.ranges, "recipe", f"step_{self.name}")

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with the placeholders of these ids filled in."""
        return replace(self, args=fill(self.args, values))

    def mentions(self) -> list[tuple[Selector, ...]]:
        """Each selection that it makes, its main one first."""
        return [self.selectors]

    def choose(self, train: TrainingData) -> Columns:
        """The columns that it acts on."""
        return self.resolve(train, self.selectors, self.kinds)

    def resolve(
        self, train: TrainingData, selectors: Iterable[Selector], kinds: Sequence[Kind] = ()
    ) -> Columns:
        """The columns of a selection, which must be of these kinds."""
        try:
            x = {n: train.columns[n] for n in select(train.columns, selectors, train.roles)}
        except DataError as error:
            raise DataError(f"In {self.call}: {error}") from None
        faults = Faults()
        if kinds and (
            wrong := [f"{n!r} is {kind}" for n, v in x.items() if (kind := kind_of(v)) not in kinds]
        ):
            faults.append(
                f"{self.call} takes {' or '.join(kinds)} columns, but {', '.join(wrong)}. "
                f"{_REMEDIES[kinds[0]]}"
            )
        numeric = (n for n, values in x.items() if isinstance(values, np.ndarray))
        if self.finite and (infinite := [n for n in numeric if np.count_nonzero(np.isinf(x[n]))]):
            faults.append(
                f"Column {listing(infinite, len(x))} has infinite values, which {self.call} cannot "
                "learn from. Replace them, or give an earlier step_log() an `offset`."
            )
        faults.raise_any()
        return x

    @property
    def runs_code(self) -> bool:
        """Whether it calls a user's code, which might look at more than one row at a time."""
        return False

    @property
    def cross_fit(self) -> bool | None:
        """For a user's step that learns from the outcome, whether it is cross-fitted."""
        return None

    def parsed(self, x: Columns) -> Columns:
        """Those of its columns that it reads as another type, which they then keep."""
        return {}

    def learn(self, x: Columns, train: TrainingData) -> State:
        """What it needs from the training rows, as plain values and arrays."""
        return None

    def check_state(self, state: State) -> None:
        """Raise if a state from a file could make `apply` loop, or give a stray level code."""

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """The columns that `apply` is given."""
        return x

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """The columns that it gives. New data may lack the outcome, so `x` may too."""
        return ()

    def encode(self, name: str, values: pd.Categorical, state: State) -> NewColumns:
        """For a step that `encodes_levels`, the numbers that stand for one column."""
        return self.apply({name: values}, state, len(values))

    def apply_filled(self, x: Columns, state: State, rows: int, fills: Fills) -> NewColumns:
        """As `apply`, where an unknown level of a column in `fills` is encoded as those numbers."""
        return [made for n in x for made in filled(self.encode(n, x[n], state), fills.get(n))]

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        """Learn, and give the columns of the training rows."""
        state = self.learn(x, train)
        read = {name: train.columns[name] for name in self.reads(x, state)}
        return state, self.apply(read, state, len(train))

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The columns that are gone after it."""
        return ()

    def takes_unseen(self, name: str, state: State) -> bool:
        """Whether it has a use for a level of this column that training never saw."""
        return False

    def tolerates_unseen(self, name: str, state: State) -> bool:
        """Whether an unseen level serves it better than a missing value that nothing fills."""
        return False

    def added_levels(self, state: State) -> Iterable[tuple[str, Level]]:
        """Each column and level that it adds on purpose, with or without training rows."""
        return ()

    def text_in(self, made: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """Those of the columns it gave whose levels nobody declared."""
        return () if self.declares else train.text & made.keys()

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """What it learned."""
        return pd.DataFrame({"terms": pd.array(columns, dtype="str")})


class Columnwise(BaseStep):
    """A step that changes each of its columns by itself."""

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        """The state of one column."""
        return None

    def apply_column(self, name: str, values: Values, state: State) -> Values:
        """One column's new values."""
        raise NotImplementedError

    def report(self, state: State) -> TidyColumns:
        """The columns of `tidy` for one column: values, or lists of one length."""
        return {}

    def learn(self, x: Columns, train: TrainingData) -> State:
        """Each column's state, by name."""
        state, faults = {}, Faults()
        for name, values in x.items():
            with faults.gathered():
                state[name] = self.learn_column(name, values, train)
        faults.raise_any()
        return state

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Each column, changed."""
        return [(name, self.apply_column(name, x[name], state[name])) for name in x]

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The columns' reports, stacked."""
        reports = [{"terms": name, **self.report(state[name])} for name in state]
        table = pd.DataFrame(reports, columns=list(reports[0]) if reports else ["terms"])
        lists = [name for name in table if reports and isinstance(table[name][0], list)]
        return table.explode(lists, ignore_index=True).infer_objects() if lists else table


class ColumnCreator(BaseStep):
    """A step that makes new columns. They go last, and never take a name that is in use."""

    options: ClassVar[Mapping[str, Any]] = {
        **BaseStep.options,
        "role": "predictor",
        "keep_original_cols": False,
    }

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """Its sources, unless they are kept."""
        return () if self.keep_original_cols else x


class Expander(ColumnCreator, Columnwise):
    """A step that makes several columns from each of its own."""

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        """The columns made from one."""
        raise NotImplementedError

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """The columns made from each, in turn."""
        return [made for name in x for made in self.expand(name, x[name], state[name])]


class ColumnFilter(BaseStep):
    """A step that removes columns. `learn` returns their names."""

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """Nothing."""
        return ()

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The columns that `learn` found."""
        return tuple(state)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The columns removed."""
        return super().tidy(state, None)


class RowStep(BaseStep):
    """A step that drops or adds training rows, and leaves all other rows alone."""

    options: ClassVar = {"skip": True, "id": None}
    synthesizes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.skip:
            raise SpecError(
                f"{self.call} acts on training rows only, so that every new row gets a "
                "prediction. Leave out `skip=False`, and filter new data with pandas if need be."
            )

    def changes_rates(self, outcomes: Collection[str]) -> bool:
        """Whether it chooses rows so that these columns get another distribution."""
        return False

    def rows(self, x: Columns, train: TrainingData) -> Ints:
        """The positions of the rows to train on."""
        raise NotImplementedError

    def resample(self, x: Columns, train: TrainingData) -> TrainingData:
        """The rows to train on."""
        return train.take(self.rows(x, train))


class TakesSteps(Protocol):
    """A recipe, as the `step_*` functions see it."""

    def with_step(self, operation: BaseStep) -> Self:
        """A copy with one more step."""


R = TypeVar("R", bound=TakesSteps)
KEEP_ORIGINAL_OPTIONS: Mapping[str, Any] = {**ColumnCreator.options, "keep_original_cols": True}
