"""What a recipe needs of a model, to choose columns by their importance to it."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.params.placeholders import Tunable
from tidyboost.runtime.context import FitContext


@runtime_checkable
class Ranker(Protocol):
    """A `ModelSpec`, as `step_select_vip` uses it."""

    def tunables(self) -> Sequence[Tunable]:
        """The placeholders that have no value yet."""

    def column_importance(self, rows: Dataset, method: str, context: FitContext) -> Floats:
        """Train on some rows, and measure the importance of each column of `rows.x`."""
