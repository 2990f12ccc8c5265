"""The training data as it passes through a recipe's steps."""

from dataclasses import dataclass, field, replace
from typing import Literal

from tidyboost.data.columns import Columns, Floats, Ints
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.levels import Level
from tidyboost.data.sparse import take_rows
from tidyboost.recipes.history import Timeline
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The training rows as one step gets them, with everything that it may learn from.

    Attributes:
        columns: Every column, the outcome included.
        roles: Each column's roles.
        text: The columns whose levels were found in text, not declared.
        row_metadata: Each row's source, group and order.
        weights: Case weights, if any.
        frequency: Whether the weights are frequency weights.
        aside: The names of columns that no step reads, such as IDs, which are not here.
        seed: The seed of the step that is learning.
        unknown_levels: What a step that encodes levels gives an unknown one: missing values, the
            average of the rows, or the most frequent level.
        added_levels: Each column and level that a step such as `step_novel` added.
        held_to_levels: The columns in which an earlier step makes an unseen level missing.
        withheld: Those of the columns `aside` that are offsets or parts of a censored time.
        positions: Where each row was before any step dropped or added some, or None if none has.
        timeline: Under `set_time`, the place in time of each of those original rows.
        every_row: For a step that looks back, the columns of those rows, if some were dropped.
        context: The threads and the cancellation of the fit, for a step that trains a model.
    """

    columns: Columns
    roles: dict[str, tuple[str, ...]]
    text: frozenset[str]
    row_metadata: RowMetadata
    weights: Floats | None = None
    frequency: bool = False
    aside: frozenset[str] = frozenset()
    seed: int = 0
    unknown_levels: Literal["missing", "average", "most_frequent"] = "missing"
    added_levels: frozenset[tuple[str, Level]] = frozenset()
    held_to_levels: frozenset[str] = frozenset()
    withheld: frozenset[str] = frozenset()
    positions: Ints | None = None
    timeline: Timeline | None = None
    every_row: Columns | None = None
    context: FitContext = field(default_factory=FitContext)

    def __len__(self) -> int:
        return len(self.row_metadata)

    @property
    def counts(self) -> Floats | None:
        """How often each row occurred. Other kinds of weight do not reach a step's statistics."""
        return self.weights if self.frequency else None

    def seed_for(self, own: int | None) -> int:
        """The seed of a step's random numbers, which is derived from its `own` if it has one."""
        return self.seed if own is None else derive_seed(own)

    def with_role(self, role: str) -> list[str]:
        """The columns that have a role."""
        return [name for name in self.columns if role in self.roles[name]]

    def take(self, rows: Ints) -> "TrainingData":
        """The rows at these positions, which may repeat."""
        return replace(
            self,
            columns=take_rows(self.columns, rows),
            row_metadata=self.row_metadata.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            positions=rows if self.positions is None else self.positions[rows],
        )
