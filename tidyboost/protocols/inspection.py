"""The optional methods of an engine, which explain a fitted model beyond its predictions."""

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
    """Each row's lower and upper bound and standard error. Classes get a column each."""

    lower: Floats
    upper: Floats
    error: Floats


class InspectionMixin(Generic[State]):
    """The part of `Engine` behind `tidy`, `vi` and the like. By default each is refused."""

    name: ClassVar[str]

    def own_classes(self, state: State) -> Sequence[Any] | None:
        """List the classes in the library's order, if it was left to choose one."""
        return None

    def out_of_bag(self, state: State) -> Prediction | None:
        """Return the out-of-bag prediction of each training row, if the fit recorded them."""
        return None

    def at_penalty(self, state: State, penalty: float) -> State:
        """Return the state of the same model at another penalty."""
        raise SpecError(f"Only glmnet can be read at another penalty, and this is {self.name}.")

    def interval(self, state: State, rows: DesignMatrix, kind: str, level: float) -> Interval:
        """Compute confidence (`kind="conf_int"`) or prediction (`"pred_int"`) intervals."""
        raise SpecError(
            f"The {self.name} engine gives no intervals. 'lm' and 'glm' do. For type='pred_int' "
            "from any regression model, add tailor().adjust_conformal_interval() to its workflow."
        )

    def coefficients(self, state: State, encoder: Encoder, level: float | None) -> Columns:
        """Return the columns of `tidy`, with confidence intervals if `level` is given."""
        raise SpecError(f"The {self.name} engine has no coefficients to tidy. Try vi().")

    def summary(self, state: State) -> Mapping[str, Any]:
        """Summarize the fit, for `glance`.

        Args:
            state: What `fit` returned.

        Returns:
            The measures of fit, by name. Each becomes a column.

        Examples:
            >>> class Line(tb.extend.Engine):
            ...     def summary(self, state):
            ...         return {"nobs": state["rows"], "sigma": state["sigma"]}
        """
        raise SpecError(f"The {self.name} engine has nothing to glance at. Try fit_resamples().")

    def effects(self, state: State, encoder: Encoder) -> Floats | None:
        """Return a signed importance for each column, if each has one direction of effect."""
        return None

    def importance(self, state: State, encoder: Encoder) -> Floats:
        """Return the importance of each column of the design matrix, for `vi`."""
        if (effects := self.effects(state, encoder)) is not None:
            return np.abs(effects)
        raise SpecError(
            f"The {self.name} engine has no measure of importance of its own. "
            "Use method='permute', with train=data."
        )

    def contributions(self, state: State, rows: DesignMatrix, context: FitContext) -> Floats:
        """Compute SHAP values: by row, then by class if several, then by column, bias last."""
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

    def extract(self, state: State, encoder: Encoder) -> Any:
        """Return the model for `extract_fit_engine`, as a copy that the user may change."""
        return deepcopy(state)
