"""The step that computes columns from expressions and functions."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from tidyboost.data.columns import Columns
from tidyboost.data.expressions import Expression
from tidyboost.data.levels import Levels
from tidyboost.data.schema import Field, Schema
from tidyboost.data.selectors import Selector, any_of
from tidyboost.errors import SpecError
from tidyboost.recipes.base import BaseStep, NewColumns, R, State, step_args
from tidyboost.recipes.training import TrainingData
from tidyboost.recipes.user_code import (
    as_formula,
    call,
    columns_read,
    compute_training,
    formula_text,
    missing_column,
    required_text,
)

_ID_COLUMN = re.compile(r"\(\s*id\b|\bid\s*[+*/%=<>]")


class Mutate(BaseStep):
    """Computed columns.

    For each result, the state has its type, the columns that it reads, and those that are text.
    Each text column maps to whether a function needs it, so that no earlier step may make its
    unseen values missing.
    """

    name = "mutate"
    options: ClassVar = {**BaseStep.options, "role": "predictor"}

    def terms(self) -> list[str]:
        return [f"{name}={formula_text(each)}" for name, each in self.args["formulas"].items()]

    def mentions(self) -> list[tuple[Selector, ...]]:
        formulas = self.args["formulas"]
        return [columns_read(formulas.values()), (any_of(list(formulas)),)]

    @property
    def runs_code(self) -> bool:
        return not all(isinstance(f, Expression) for f in self.args["formulas"].values())

    def choose(self, train: TrainingData) -> Columns:
        return dict.fromkeys(self.args["formulas"])

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        state = {}
        for name, formula in self.args["formulas"].items():
            offered = [n for n in train.columns if n == name or "predictor" in train.roles[n]]
            values, text, read = compute_training(formula, train, offered, f"step_mutate({name}=)")
            given = {n: train.columns[n] for n in read}
            needed = () if isinstance(formula, Expression) else required_text(formula, given, train)
            texts = {n: n in needed for n in read if n in train.text}
            state[name] = Field.of(values, text=text), read, texts
            train = replace(
                train,
                columns=train.columns | {name: values},
                roles={name: (self.role,)} | train.roles,
                text=train.text | {name} if text else train.text - {name},
            )
        return state, [(name, train.columns[name]) for name in state]

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        return dict.fromkeys(name for _, read, _ in state.values() for name in read)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        x = dict(x)
        for name, formula in self.args["formulas"].items():
            field, read, text = state[name]
            if any(source not in x for source in read):
                x.pop(name, None)
                continue
            if not rows:
                values = missing_column(name, field, 0)
            elif isinstance(formula, Expression):
                values = formula.evaluate(x, rows)
            else:
                values = call(formula, {n: x[n] for n in read}, text, rows, f"step_mutate({name}=)")
            x[name] = field.conform(name, values)
            yield name, x[name]

    def takes_unseen(self, name: str, state: State) -> bool:
        spelled = any(name in each.columns_read_as_text for each in self._expressions())
        return spelled or any(text.get(name) for _, _, text in state.values())

    def tolerates_unseen(self, name: str, state: State) -> bool:
        return any(name in expression.columns for expression in self._expressions())

    def _expressions(self) -> list[Expression]:
        return [each for each in self.args["formulas"].values() if isinstance(each, Expression)]

    def state_for_saving(
        self, state: State, uses: Sequence[Levels], keep: Collection[str]
    ) -> State:
        made = Schema({name: field for name, (field, _, _) in state.items()})
        fields = made.without_unused_levels(uses, keep).fields
        return {name: (fields[name], read, text) for name, (_, read, text) in state.items()}

    def text_in(self, made: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return [name for name, (field, _, _) in state.items() if field.text]

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        formulas = self.args["formulas"].values()
        texts = [f.text if isinstance(f, Expression) else formula_text(f) for f in formulas]
        return pd.DataFrame({"terms": columns, "value": texts})


@step_args(Mutate)
def step_mutate(
    recipe: R,
    /,
    *,
    role: str = "predictor",
    skip: bool = False,
    id: str | None = None,
    **columns: str | Callable[[pd.DataFrame], Any],
) -> R:
    """Add or replace columns, with values computed from other columns.

    The columns are computed in order, so each can use those before it. Nothing is learned, so a
    row's value must depend on that row alone. A function that looks at other rows, as a mean or a
    rank does, is refused.

    Args:
        **columns: For each column to make, an expression such as `"a / b"`, or a function that
            takes the data frame and returns a value for each row. A recipe with a function cannot
            be saved.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 3], "b": [2, 4]})
        >>> rec = tb.recipe("~ .", train).step_mutate(ratio="a / b", big=lambda d: d["a"] > 2)
        >>> rec.prep().bake(train)
             a    b  ratio    big
        0  1.0  2.0   0.50  False
        1  3.0  4.0   0.75   True
    """
    if callable(id) or (isinstance(id, str) and _ID_COLUMN.search(id)):
        raise SpecError(
            "`id` names the step, so step_mutate() cannot make a column called 'id'. Give the "
            'result another name, as in step_mutate(key="factor(id)").step_rm("id").'
        )
    if not columns:
        raise SpecError('step_mutate() needs a column to make, as in step_mutate(ratio="a / b").')
    formulas = {name: as_formula(given) for name, given in columns.items()}
    options = {"role": role, "skip": skip, "id": id}
    return recipe.with_step(Mutate.of((), options, formulas=formulas))
