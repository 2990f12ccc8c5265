"""What the steps that learn from the outcome share."""

from tidyboost.data.columns import Columns, missing_mask
from tidyboost.data.selectors import Selector
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.base import BaseStep
from tidyboost.recipes.training import TrainingData


class Supervised(BaseStep):
    """A step that learns one state from the columns of its `outcome` argument, if it has any."""

    finite = True

    @property
    def cross_fit(self) -> bool | None:
        """False, since states from different folds would give columns that are not comparable."""
        return False if self.args["outcome"] else None

    def mentions(self) -> list[tuple[Selector, ...]]:
        """The predictors, and the outcome."""
        return [self.selectors, self.args["outcome"]]

    def outcomes(self, x: Columns, train: TrainingData, *, several: bool = False) -> Columns:
        """Select the outcome, or with `several` any number of them."""
        found = self.resolve(train, self.args["outcome"], ("numeric", "nominal", "logical"))
        if not found or (len(found) > 1 and not several):
            raise SpecError(
                f"{self.call} needs one `outcome`, not {listing(found)}. Name it in the recipe's "
                'formula, or give outcome="y".'
            )
        if both := [name for name in x if name in found or "outcome" in train.roles[name]]:
            raise SpecError(
                f"{self.call} has the outcome {listing(both)} among its columns, which would leak. "
                "Select predictors only, as all_numeric_predictors() does."
            )
        if empty := [name for name, values in found.items() if missing_mask(values).all()]:
            raise DataError(
                f"{self.call} needs an outcome, but all of {listing(empty)} is missing."
            )
        return self.dense(found)
