"""What a strategy leaves beside its scores: how its race, trials or nested searches went."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag
from tidyboost.data.columns import Ints

if TYPE_CHECKING:
    from optuna import Study

    from tidyboost.results.tune_results import TuneResults


@dataclass(frozen=True, eq=False)
class StrategyDetails:
    """Each field is None for a strategy that has no such thing.

    Attributes:
        stages: A race's folds, in the order that they were run.
        left: Whether each candidate was dropped from the race.
        iterations: The trial that brought each candidate, with 0 for the initial ones.
        study: The trials, as Optuna holds them.
        inner: For each outer fold of a nested search, the search inside it and its choice.
    """

    stages: tuple[int, ...] | None = None
    left: NDArray[np.bool_] | None = None
    iterations: Ints | None = None
    study: "Study | None" = None
    inner: "dict[int, tuple[TuneResults, int]] | None" = None

    def shown(self, numbers: Ints, all_configs: bool) -> Ints:
        """The candidates less those that left a race, unless all are wanted or all left."""
        if flag("all_configs", all_configs) or self.left is None or self.left[numbers].all():
            return numbers
        return numbers[~self.left[numbers]]

    def take(self, numbers: Ints) -> Self:
        """The course of these candidates alone."""
        return replace(
            self,
            left=None if self.left is None else self.left[numbers],
            iterations=None if self.iterations is None else self.iterations[numbers],
        )
