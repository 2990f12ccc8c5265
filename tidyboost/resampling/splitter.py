"""A plan as a scikit-learn splitter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import Ints
from tidyboost.errors import DataError

if TYPE_CHECKING:
    from tidyboost.resampling.splits import Plan


@dataclass(frozen=True, eq=False)
class PlanSplitter:
    """Gives a plan's row positions to `cv=`. `X` must have the rows of the plan's table."""

    plan: "Plan"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return len(self.plan)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """The positions of each split's analysis and assessment rows."""
        index = self.plan.data.index
        if X is not None and np.shape(X)[0] != len(index):
            raise DataError(
                f"The plan was made for {len(index):,} rows, but `X` has {np.shape(X)[0]:,}. "
                "Make `X` from plan.data."
            )
        labelled = isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(len(index)))
        if labelled and not X.index.equals(index):
            raise DataError("`X` has other rows than the plan, or another order. Use plan.data.")
        return ((split.analysis_rows, split.assessment_rows) for split in self.plan)

    def __deepcopy__(self, memo: object) -> "PlanSplitter":
        return self  # scikit-learn's clone would otherwise copy the table

    def __repr__(self) -> str:
        return f"PlanSplitter({self.plan.description})"
