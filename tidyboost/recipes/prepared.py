"""A fitted recipe: transform new data with it, and inspect what it learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from tidyboost.arguments import one_of, whole
from tidyboost.data.columns import Columns, Floats, Kind, kind_of
from tidyboost.data.frames import Table, as_frame, require_columns, with_text_names
from tidyboost.data.integers import exact
from tidyboost.data.memory import require_memory
from tidyboost.data.schema import Schema
from tidyboost.data.selectors import AnyTable, Roles, Selection, as_selectors, select
from tidyboost.data.sparse import SparseMatrix, as_sparse_matrix
from tidyboost.data.sparse_tables import sparse_among, to_frame
from tidyboost.data.tokens import NO_TOKENS
from tidyboost.display import as_html
from tidyboost.errors import (
    AbsentNameError,
    DataError,
    SpecError,
    counted,
    did_you_mean,
    listing,
    wrap_errors,
)
from tidyboost.r_names import suggest_alternative
from tidyboost.recipes.base import BaseStep
from tidyboost.recipes.learned import LearnedSteps, Unseen, unseen_to_missing, warn_unseen
from tidyboost.recipes.user_code import as_text
from tidyboost.saving.verbs import save


@dataclass(frozen=True, eq=False, repr=False)
class PreparedRecipe:
    """A recipe whose steps have been estimated from training data.

    `Recipe.prep` returns one, and so does `extract_recipe` on a fitted workflow. Use `bake` to
    transform new data, `tidy` to see the estimates, and `save` to write it to a file.

    Attributes:
        learned: The steps, with their estimates.
        schema: The types of the input columns, to which new data is converted.
        retained: The transformed training rows, or None if they were not kept.
    """

    learned: LearnedSteps
    schema: Schema
    retained: pd.DataFrame | None = None

    save = save

    def for_saving(self) -> "PreparedRecipe":
        """Drop the levels that no step needs, so that a file holds no text from IDs."""
        outcomes = [name for name, roles in self.learned.given.items() if "outcome" in roles]
        schema = self.schema.without_unused_levels(self.learned.level_uses(), outcomes)
        return replace(self, schema=schema)

    _repr_html_ = as_html

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name.startswith("step_"):
                raise AbsentNameError(
                    f"A prepared recipe takes no more steps. Call {name}() on the recipe that it "
                    "came from, and then prep() again.",
                    name=None,
                )
            return suggest_alternative(self, name)

    def after_loading(self) -> "PreparedRecipe":
        """Check that the schema and the steps are about the same columns."""
        if self.schema.fields.keys() - self.learned.given.keys():
            raise DataError("The recipe reads a column that has no role.")
        return self

    def __repr__(self) -> str:
        steps = [
            f"  {number}. {step.operation!r}: {listing(step.chosen, 4)}"
            for number, step in enumerate(self.learned.steps, 1)
        ]
        predictors = counted(len(self.learned.predictors), "predictor")
        return "\n".join([f"Prepared recipe, giving {predictors}", *steps])

    @overload
    def bake(
        self,
        new_data: Table | None = None,
        *columns: Selection,
        composition: Literal["tibble", "data.frame"] = "tibble",
    ) -> pd.DataFrame: ...
    @overload
    def bake(
        self, new_data: Table | None = None, *columns: Selection, composition: Literal["matrix"]
    ) -> Floats: ...
    @overload
    def bake(
        self, new_data: Table | None = None, *columns: Selection, composition: Literal["dgCMatrix"]
    ) -> SparseMatrix: ...
    def bake(
        self, new_data: Table | None = None, *columns: Selection, composition: str = "tibble"
    ) -> pd.DataFrame | Floats | SparseMatrix:
        """Apply the steps to new data, like `transform` in scikit-learn.

        Steps with `skip=True`, which include all that add or drop rows, are left out.

        Args:
            new_data: The data frame, which needs no outcome or ID columns. Default: the training
                rows, as `juice` gives them.
            *columns: Names or selectors of the columns to return. Default: all.
            composition: "tibble" or "data.frame" for a data frame, "matrix" for a numpy array of
                floats, or "dgCMatrix" for a scipy `csc_array`. Default: "tibble".

        Returns:
            The transformed data. It has every row of `new_data`, in order, with its index. Sparse
            columns come as pandas sparse columns if ordinary ones would take over 268 MB.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> prepared = tb.recipe("y ~ .", train).step_center("x").prep()
            >>> prepared.bake(pd.DataFrame({"x": [25, 50]}))
                  x
            0   5.0
            1  30.0
        """
        one_of("composition", composition, ("tibble", "data.frame", "matrix", "dgCMatrix"))
        with wrap_errors("The recipe"):
            baked = self._training() if new_data is None else self._baked(new_data)
        if columns:
            roles = {**self.learned.given, **self.learned.roles}
            baked = baked[select(self._typed(baked), as_selectors(*columns), roles)]
        if composition in ("tibble", "data.frame"):
            return baked
        sparse = sparse_among(baked, baked.columns.tolist())
        table = {name: sparse[name] if name in sparse else baked[name].array for name in baked}
        if other := [n for n, x in table.items() if kind_of(x) not in ("numeric", "logical")]:
            raise DataError(f"A matrix holds numbers, but {listing(other)} does not. Leave it out.")
        if composition == "dgCMatrix":
            return as_sparse_matrix(table, len(baked), "csc")
        require_memory("A dense matrix", baked.size, 'Use composition="dgCMatrix".')
        return baked.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)

    def juice(self, *columns: Selection) -> pd.DataFrame:
        """Return the transformed training rows, as `bake(None)` does.

        Unlike baking the training data again, this includes the steps that are skipped for new
        data, and gives the out-of-fold values of a target encoding.

        Args:
            *columns: Names or selectors of the columns to return. Default: all.

        Returns:
            A data frame of the rows that a model would train on.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> prepared = tb.recipe("y ~ .", train).step_center("x").prep()
            >>> prepared.juice()
                  x    y
            0 -10.0  1.0
            1   0.0  0.0
            2  10.0  1.0
        """
        return self.bake(None, *columns)

    def tidy(
        self, number: int | None = None, *, id: str | None = None, type: str | None = None
    ) -> pd.DataFrame:
        """List the steps, or show what one of them learned.

        Args:
            number: The position of a step, counted from 1. Default: list all the steps.
            id: The `id` of a step, in place of `number`.
            type: For `step_pca`, "coef" for the loadings or "variance" for the variances. For
                `step_select_vip`, "terms" or "scores". Default: "coef" or "terms".

        Returns:
            A data frame with a row for each step, or with the chosen step's estimates.

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> prepared = tb.recipe("y ~ .", train).step_center("x").prep()
            >>> prepared.tidy(1)
              terms  value        id
            0     x   20.0  center_1
        """
        operations = [step.operation for step in self.learned.steps]
        if number is None and id is None and type is None:
            return step_table(operations, trained=True)
        step = self.learned.steps[find_step(operations, number, id)]
        operation = step.operation
        if type is not None:
            return operation.tidy_as(type, step.chosen, step.state).assign(id=operation.id)
        return operation.tidy(step.chosen, step.state).assign(id=operation.id)

    def summary(self) -> pd.DataFrame:
        """List the type and role of each column that `bake` returns.

        Returns:
            A data frame with the columns `variable`, `type`, `role` and `source`, which is
            "original" or "derived".

        Examples:
            >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
            >>> tb.recipe("y ~ .", train).step_poly("x").prep().summary()
               variable     type       role    source
            0         y  numeric    outcome  original
            1  x_poly_1  numeric  predictor   derived
            2  x_poly_2  numeric  predictor   derived
        """
        learned = self.learned
        names = column_order(list(learned.roles), learned)
        roles = {name: learned.roles.get(name) or learned.given.get(name, ()) for name in names}
        return role_table(roles, learned.kinds, learned.given)

    def _typed(self, baked: pd.DataFrame) -> AnyTable:
        """The columns to select from. In a frame, tokens are tuples, which look like labels."""
        kinds = self.learned.kinds
        if "tokens" not in kinds.values():
            return baked
        return {n: NO_TOKENS if kinds.get(n) == "tokens" else baked[n] for n in baked.columns}

    def _training(self) -> pd.DataFrame:
        if self.retained is None:
            raise SpecError(
                "This recipe did not keep its training rows, as a saved one never does. Give them "
                "to bake(), or use prep(retain=True)."
            )
        return self.retained.copy(deep=False)

    def _baked(self, new_data: Table) -> pd.DataFrame:
        frame, learned = with_text_names(as_frame(new_data, "new_data")), self.learned
        needed = [name for name in self.schema.fields if "predictor" in learned.given[name]]
        placing = learned.history.index.columns if learned.history else ()
        require_columns(frame.columns, [*needed, *placing], "the recipe")
        given = self.schema.conform(frame, [n for n in self.schema.fields if n in frame.columns])
        unseen: Unseen = {}
        table = learned.run(given, len(frame), unseen)
        for name in filter(learned.is_recorded, given if learned.history else ()):
            if "outcome" in learned.given[name]:  # whose lags need its skipped steps too
                table = learned.run(given, len(frame), {}, name) | {name: table[name]}
        learned.require_predictors(given, table)
        unseen_to_missing(table, learned.levels, unseen)
        warn_unseen(unseen)
        return as_baked({n: table[n] for n in learned.roles if n in table} | table, frame, learned)


def as_baked(table: Columns, frame: pd.DataFrame, learned: LearnedSteps) -> pd.DataFrame:
    """Make the frame that `bake` returns, with the index and the untouched IDs of `frame`."""
    columns = {name: exact(values) for name, values in table.items()}
    columns |= {name: frame[name] for name in learned.aside if name in frame}
    # As a categorical, a text outcome would have its first level taken for the event.
    for name in learned.text & table.keys():
        if "outcome" in learned.roles[name] and isinstance(table[name], pd.Categorical):
            columns[name] = as_text(table[name])
    names = [name for name in column_order(list(table), learned) if name in columns]
    return to_frame({name: columns[name] for name in names}, frame.index.copy())


def column_order(names: list[str], learned: LearnedSteps) -> list[str]:
    """The steps' output columns, with those that bypassed the steps back in their places."""
    if not learned.aside:
        return names
    present = {*names, *learned.aside}
    return list(dict.fromkeys([*(name for name in learned.given if name in present), *names]))


def step_table(operations: Sequence[BaseStep], *, trained: bool) -> pd.DataFrame:
    """The table of `tidy()`, with a row for each step."""
    rows = [(n, "step", op.name, trained, op.skip, op.id) for n, op in enumerate(operations, 1)]
    return pd.DataFrame(rows, columns=["number", "operation", "type", "trained", "skip", "id"])


def find_step(operations: Sequence[BaseStep], number: int | None, id: str | None) -> int:
    """The position of the step that a user asks for."""
    ids = [operation.id for operation in operations]
    if (number is None) == (id is None):
        raise SpecError("Choose a step with either `number` or `id`.")
    if number is not None:
        return whole("number", number, 1, len(ids)) - 1
    if id not in ids:
        raise SpecError(f"No step has the id {id!r}.{did_you_mean(id, ids)} Ids: {listing(ids)}.")
    return ids.index(id)


def role_table(roles: Roles, kinds: Mapping[str, Kind], original: Roles) -> pd.DataFrame:
    """The table of `summary()`, with a row for each role of each column."""
    no_role: list[Any] = [None]
    rows: list[tuple[Any, ...]] = [
        (name, kinds.get(name), role, "original" if name in original else "derived")
        for name, held in roles.items()
        for role in [*held] or no_role
    ]
    return pd.DataFrame(rows, columns=["variable", "type", "role", "source"])
