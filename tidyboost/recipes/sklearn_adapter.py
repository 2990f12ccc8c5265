"""A recipe as a scikit-learn transformer. Importing this loads scikit-learn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tidyboost.data.frames import Table
from tidyboost.data.selectors import Roles
from tidyboost.data.variables import Surv
from tidyboost.errors import SpecError
from tidyboost.protocols.adapter import Adapter, with_outcome
from tidyboost.protocols.workflow import Preprocessor
from tidyboost.recipes.base import BaseStep, RowStep
from tidyboost.recipes.prepared import PreparedRecipe


class RecipeLike(Preprocessor, Protocol):
    """What the transformer needs of a `Recipe`, whose module imports this one."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def roles(self) -> Roles:
        """Each column's roles."""

    @property
    def steps(self) -> Sequence[BaseStep]:
        """The steps, in order."""

    @property
    def surv(self) -> Surv | None:
        """The outcome, if it is a censored time."""

    def prep(self, training: Table | None = None, *, seed: int | None = None) -> PreparedRecipe:
        """Learn every step."""


class RecipeTransformer(TransformerMixin, Adapter):  # type: ignore[misc]
    """A recipe as a scikit-learn transformer, whose output is a data frame of the predictors.

    Attributes:
        recipe: The recipe.
        parameters: Values for its `tune()` placeholders, by id.
        random_state: The seed of the steps that use random numbers.
        prepared_: After `fit`, the `PreparedRecipe`.
    """

    def __init__(
        self,
        recipe: RecipeLike,
        parameters: Mapping[str, Any] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.recipe, self.parameters, self.random_state = recipe, parameters, random_state

    def settable(self) -> Collection[str]:
        """The ids of the `tune()` placeholders."""
        return [tunable.id for tunable in self.recipe.tunables()]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn every step. `y` is needed only by steps that read the outcome."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Fit, and transform the training rows. A target encoding gives them out-of-fold values."""
        recipe = self.recipe.with_values(self.parameters or {})
        for step in recipe.steps:
            if isinstance(step, RowStep):
                raise SpecError(
                    f"{step.call} adds or drops rows, which a transformer cannot. Put the recipe "
                    "in a workflow, and use that workflow's as_sklearn()."
                )
        if recipe.has_offset:
            raise SpecError(
                "The recipe has an offset, which a transformer cannot hand on to a model. Put the "
                "recipe in a workflow, and use that workflow's as_sklearn()."
            )
        frame = self.training_frame(X, [n for n in recipe.roles if "predictor" in recipe.roles[n]])
        reads_y = not recipe.surv and any("outcome" in held for held in recipe.roles.values())
        if y is not None and reads_y:
            frame = with_outcome(frame, recipe.outcome_name(), y)
        roles = {n: held for n, held in recipe.roles.items() if n in frame or "predictor" in held}
        prepared = replace(recipe, roles=roles).prep(frame, seed=self.random_state)
        if prepared.learned.history and prepared.learned.reach:
            raise SpecError(
                "The recipe looks back in time, and a transformer cannot feed forecasts back. Put "
                "the recipe in a workflow, and use that workflow's as_sklearn()."
            )
        self.prepared_ = replace(prepared, retained=None)
        return prepared.bake(None)[list(prepared.learned.predictors)]

    def transform(self, X: Any) -> pd.DataFrame:
        """Apply the steps to new rows."""
        frame = self.new_frame(X)
        return self.prepared_.bake(frame)[list(self.prepared_.learned.predictors)]

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        return np.array(self.prepared_.learned.predictors, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prepared_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, []
        return tags
