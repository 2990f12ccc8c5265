"""What an engine may tell about a fitted model, beyond its predictions."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.protocols.tree_structure import TreeStructure
from tidyboost.runtime.context import FitContext

State = TypeVar("State")


class Interval(NamedTuple):
    """Each row's ends, with a column for each class if there are any, and its standard error."""

    lower: Floats
    upper: Floats
    error: Floats


class InspectionMixin(Generic[State]):
    """The optional part of `Engine`. What an engine does not override is refused."""

    name: ClassVar[str]

    def own_classes(self, state: State) -> Sequence[Any] | None:
        """The classes in the order that the library gave them, if it was left to choose one."""
        return None

    def out_of_bag(self, state: State) -> Prediction | None:
        """Each training row's prediction from the members that never saw it, if recorded."""
        return None

    def at_penalty(self, state: State, penalty: float) -> State:
        """The model at another penalty."""
        raise SpecError(f"Only glmnet can be read at another penalty, and this is {self.name}.")

    def interval(self, state: State, rows: DesignMatrix, kind: str, level: float) -> Interval:
        """Intervals of the kind `"conf_int"` or `"pred_int"`."""
        raise SpecError(f"The {self.name} engine gives no intervals. 'lm' and 'glm' do.")

    def coefficients(self, state: State, columns: Encoder, level: float | None) -> Columns:
        """The table that `tidy` gives, with intervals if they have a level."""
        raise SpecError(f"The {self.name} engine has no coefficients to tidy. Try vi().")

    def summary(self, state: State) -> Mapping[str, Any]:
        """The measures of fit that `glance` gives."""
        raise SpecError(f"The {self.name} engine has nothing to glance at. Try fit_resamples().")

    def effects(self, state: State, columns: Encoder) -> Floats | None:
        """Each column's importance with a sign, if the model has one direction for it."""
        return None

    def importance(self, state: State, columns: Encoder) -> Floats:
        """The importance of each column."""
        if (effects := self.effects(state, columns)) is not None:
            return np.abs(effects)
        raise SpecError(
            f"The {self.name} engine has no measure of importance of its own. "
            "Use method='permute', with train=data."
        )

    def contributions(self, state: State, rows: DesignMatrix, context: FitContext) -> Floats:
        """SHAP values by row, then by margin if there are several, then by column and the bias."""
        raise SpecError(
            f"The {self.name} engine has no SHAP values; xgboost, lightgbm and catboost do. "
            "vi(method='permute') works for any model."
        )

    def tree_structure(self, state: State, encoder: Encoder, tree: int) -> TreeStructure:
        """One tree, counted from 0, for `plot_tree`. Raises `IndexError` if there is none."""
        raise SpecError(
            f"The {self.name} engine has no tree to draw. plot_tree() takes a fitted "
            "decision_tree(), rand_forest() or boost_tree()."
        )

    def cuts(self, state: State) -> Mapping[int, Floats] | None:
        """By one-hot column, the sorted 32-bit numbers that trees test it for being below.

        A column that is left out sways no prediction. None says that any value may.
        """
        return None

    def extract(self, state: State, columns: Encoder) -> Any:
        """The library's own object, as a copy that the user may change."""
        return deepcopy(state)
