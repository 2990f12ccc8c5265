"""The step that scales each row to a length of 1."""

from typing import ClassVar, Unpack

import numpy as np

from tidyboost.arguments import flag
from tidyboost.data.columns import Columns
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError, listing
from tidyboost.recipes.arguments import Options
from tidyboost.recipes.base import BaseStep, NewColumns, R, State, step_args
from tidyboost.recipes.statistics import as_matrix
from tidyboost.recipes.training import TrainingData


class SpatialSign(BaseStep):
    """The spatial sign. The state is the number of columns."""

    name = "spatialsign"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"na_rm": flag}

    def learn(self, x: Columns, train: TrainingData) -> State:
        outcomes = [name for name in x if "outcome" in train.roles[name]]
        if 0 < len(outcomes) < len(x):
            raise SpecError(
                f"{self.call} would mix the outcome {listing(outcomes)} into the other columns, "
                "which would leak. Select predictors only, as all_numeric_predictors() does."
            )
        return len(x)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        if not x or len(x) < state:
            return ()
        matrix = as_matrix(x, rows)
        lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
        # The slow way is for rows with missing values, or with squares beyond the floats' range.
        hard = ~((lengths > 1e-140) & (lengths < np.inf))
        part = matrix[:, hard]
        lengths[hard] = np.hypot.reduce(
            np.nan_to_num(part) if self.args["na_rm"] else part, initial=0
        )
        matrix /= np.where(lengths == 0, 1, lengths)
        return zip(x, matrix, strict=True)


@step_args(SpatialSign)
def step_spatialsign(
    recipe: R, /, *columns: Selection, na_rm: bool = True, **options: Unpack[Options]
) -> R:
    """Divide each row of some numeric columns by its length, which tames outliers.

    Put `step_normalize` first, so that the rows end on a sphere around their center. A row of
    zeros stays as it is.

    Args:
        na_rm: If True, a missing value is left out of its row's length. Otherwise the whole row
            becomes missing. Default: True.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [3, -600], "b": [4, 800]})
        >>> tb.recipe("~ .", train).step_spatialsign("a", "b").prep().juice()
             a    b
        0  0.6  0.8
        1 -0.6  0.8
    """
    return recipe.with_step(SpatialSign.of(columns, options, na_rm=na_rm))
