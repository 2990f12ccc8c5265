"""Users' own steps, which see data frames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, ClassVar, Self, Unpack

import pandas as pd

from tidyboost.data.columns import Columns, is_text, standardize
from tidyboost.data.frames import with_text_names
from tidyboost.data.schema import Field
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, FitError, SpecError, counted, listing
from tidyboost.params.placeholders import Tunable, fill, find_tunables
from tidyboost.recipes.base import BaseStep, Made, Options, R, State
from tidyboost.recipes.computing import blank, frame_of
from tidyboost.recipes.training import Training


class Step:
    """The base of your own step. Add one with `recipe.add_step(step, *columns)`.

    Make it a frozen dataclass, and any of its fields can be marked with `tune()`.

    Example:
        ```py
        class Rank(Step):
            def learn(self, x):
                return x.median()

            def apply(self, x, medians):
                return x > medians
        ```
    """

    def learn(self, x: pd.DataFrame) -> Any:
        """What `apply` needs from the selected columns of the training rows."""
        return None

    def apply(self, x: pd.DataFrame, state: Any, /) -> pd.DataFrame:
        """The columns that take the place of `x`, with its rows in order.

        Each row's values must come from that row and the state alone.
        """
        raise SpecError(f"{type(self).__name__} needs a method apply(self, x, state).")


class CustomStepAdapter(BaseStep):
    """A user's step. Its state is the user's own, with the types that go in and come out."""

    name = "custom"
    reads_levels = True
    options: ClassVar = {**BaseStep.options, "role": "predictor"}

    def __repr__(self) -> str:
        return f"add_step({', '.join([self._label, *self.terms()])})"

    @property
    def call(self) -> str:
        """The user's class."""
        return type(self.args["step"]).__name__

    @property
    def _label(self) -> str:
        return repr(self.args["step"]) if self._fields else f"{self.call}()"

    @property
    def _fields(self) -> dict[str, Any]:
        step = self.args["step"]
        return {f.name: getattr(step, f.name) for f in fields(step)} if is_dataclass(step) else {}

    @property
    def runs_code(self) -> bool:
        """It does."""
        return True

    def tunables(self) -> list[Tunable]:
        """The fields that are marked with `tune()`."""
        return find_tunables(self._fields, {}, "recipe", self.call)

    def with_values(self, values: Mapping[str, Any]) -> Self:
        """A copy with those fields filled in."""
        if not self.tunables():
            return self
        return replace(
            self, args={"step": replace(self.args["step"], **fill(self._fields, values))}
        )

    def fit(self, x: Columns, train: Training) -> tuple[State, Made]:
        """Learn, and note the types, to which every later batch is held."""
        takes = {name: Field.of(values, text=name in train.text) for name, values in x.items()}
        learned = self._guarded("learn", frame_of(x, train.text, len(train)))
        result = self._result(x, takes, learned, len(train))
        made = {name: standardize(name, values) for name, values in result.items()}
        if taken := [n for n in made if n not in x and (n in train.columns or n in train.aside)]:
            raise DataError(f"{self.call} makes {listing(taken)}, which exists already. Rename it.")
        text = {name for name in made if is_text(result[name])}
        return {
            "learned": learned,
            "takes": takes,
            "gives": {name: Field.of(values, text=name in text) for name, values in made.items()},
        }, made.items()

    def apply(self, x: Columns, state: State, rows: int) -> Made:
        """An absent column is handed over as gaps, and then only changed columns are kept."""
        absent = {n: blank(n, field, rows) for n, field in state["takes"].items() if n not in x}
        gives = {n: field for n, field in state["gives"].items() if not absent or n in x}
        if not rows or not gives:
            return [(name, blank(name, field, rows)) for name, field in gives.items()]
        whole = {name: x.get(name, absent.get(name)) for name in state["takes"]}
        result = self._result(whole, state["takes"], state["learned"], rows)
        if result.keys() != state["gives"].keys():
            raise SpecError(
                f"{self.call} gave the columns {listing(state['gives'])} in training, but now "
                f"gives {listing(result)}. Decide the columns in learn()."
            )
        return [(name, field.conform(name, result[name])) for name, field in gives.items()]

    def removes(self, x: Columns, state: State, train: Training) -> Iterable[str]:
        """The columns that it did not return."""
        return [name for name in x if name not in state["gives"]]

    def takes_unseen(self, name: str, state: State) -> bool:
        """It gets text as it is. A categorical keeps the levels that it declares."""
        return bool(state["takes"][name].text)

    def text_in(self, made: Columns, state: State, train: Training) -> Iterable[str]:
        """The columns that it returned as text."""
        return [name for name, field in state["gives"].items() if field.text]

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """The user's state, if it is a table."""
        if isinstance(state["learned"], pd.DataFrame | pd.Series):
            return pd.DataFrame(state["learned"]).copy()
        return super().tidy(columns, state)

    def _result(self, x: Columns, takes: Mapping[str, Field], learned: Any, rows: int) -> Columns:
        text = {name for name, field in takes.items() if field.text}
        result = self._guarded("apply", frame_of(x, text, rows), learned)
        if not isinstance(result, pd.DataFrame) or not result.index.equals(pd.RangeIndex(rows)):
            raise FitError(
                f"{self.call}.apply() must return a data frame of the {counted(rows, 'row')} that "
                "it is given, in order, with their index."
            )
        return {str(name): values for name, values in with_text_names(result).items()}

    def _guarded(self, method: str, *args: Any) -> Any:
        try:
            return getattr(self.args["step"], method)(*args)
        except Exception as error:
            raise FitError(f"{self.call}.{method}() failed: {error!r}") from error


def add_step(recipe: R, step: Step, /, *columns: Selection, **options: Unpack[Options]) -> R:
    """Add a step of your own: an instance of a `Step` subclass, and the columns that it gets."""
    if not isinstance(step, Step):
        raise SpecError(f"add_step() takes an instance of a Step subclass first, not {step!r}.")
    return recipe.with_step(CustomStepAdapter.of(columns, options, step=step))
