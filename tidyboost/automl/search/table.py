"""The rows that `auto_ml` searches on, and the workflow that each model gets for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from tidyboost.automl.descriptions import Description, describe_columns
from tidyboost.automl.treatments import recipe_for
from tidyboost.data.columns import Columns
from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.ensembles.spec import spec_of
from tidyboost.errors import SpecError
from tidyboost.recipes.spec import Recipe
from tidyboost.workflows._workflow import Workflow


@dataclass(frozen=True, eq=False)
class Table:
    """The training rows, with their outcome and what each of their predictors holds."""

    rows: Dataset
    outcome: Outcome
    descriptions: Mapping[str, Description]

    @classmethod
    def of(cls, rows: Dataset, outcome: Outcome) -> "Table":
        """Describe the rows' predictors, or raise if any is ambiguous."""
        return cls(rows, outcome, describe_columns(rows.x, rows.text))

    @cached_property
    def truth(self) -> NDArray[Any]:
        """The encoded outcome."""
        return self.outcome.encode(self.rows.y)

    @property
    def recipe(self) -> Recipe:
        """A recipe of all the columns, with no steps."""
        roles = dict.fromkeys(self.rows.x, ("predictor",)) | {self.rows.outcome: ("outcome",)}
        return Recipe(roles)

    def with_numbers(self, columns: Columns) -> "Table":
        """The table with further numeric predictors."""
        added = dict.fromkeys(columns, Description("numbers", rows=len(self.rows)))
        rows = replace(self.rows, x=self.rows.x | columns)
        return Table(rows, self.outcome, {**self.descriptions, **added})

    def workflow(self, candidate: Workflow) -> Workflow:
        """A candidate in the outcome's mode, with an automatic recipe if it has no preprocessor."""
        candidate = in_mode(candidate, self.outcome.mode)
        if candidate.preprocessor is not None:
            return candidate
        return candidate.add_recipe(recipe_for(self.descriptions, self.recipe, spec_of(candidate)))


def in_mode(candidate: Workflow, mode: Mode) -> Workflow:
    """A candidate whose model has this mode. Raise if it has another."""
    spec = spec_of(candidate)
    if spec.mode not in (None, mode):
        raise SpecError(f"{spec.model}() does {spec.mode} here, but auto_ml() does {mode}.")
    return candidate.update_model(spec.set_mode(mode))
