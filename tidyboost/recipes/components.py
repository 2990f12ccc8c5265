"""The base classes of the steps that replace numeric columns with a few components."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.frames import numbered
from tidyboost.recipes.base import ColumnCreator, NewColumns, State
from tidyboost.recipes.statistics import as_matrix
from tidyboost.recipes.training import TrainingData


class Components(ColumnCreator):
    """A step that makes numbered components. The state is None if the columns are unchanged."""

    kinds = ("numeric", "logical")
    finite = True

    def scores(self, matrix: Floats, state: State) -> Floats:
        """A row for each component, from a matrix with a row for each column, which may change."""
        raise NotImplementedError

    def named(self, scores: Floats) -> NewColumns:
        """The components as columns."""
        return zip(numbered(self.args["prefix"], len(scores)), scores, strict=True)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Compute the components."""
        return () if state is None else self.named(self.scores(as_matrix(x, rows), state))

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        """The selected columns, if there are components to replace them."""
        return () if state is None else super().removes(x, state, train)


class LinearComponents(Components):
    """The state has each column's `center` and `scale`, and a `rotation` row for each component."""

    def scores(self, matrix: Floats, state: State) -> Floats:
        """Project the standardized columns."""
        matrix -= state["center"][:, None]
        return np.asarray((state["rotation"] / state["scale"]) @ matrix)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        """Each column's coefficient in each component."""
        rotation = np.empty((0, len(columns))) if state is None else state["rotation"]
        terms = [name for name in columns for _ in rotation]
        names = numbered(self.args["prefix"], len(rotation)) * len(columns)
        return pd.DataFrame({"terms": terms, "value": rotation.T.ravel(), "component": names})
