"""The shared base of the scikit-learn estimators that wrap a workflow or a recipe.

Importing this loads scikit-learn, so only `as_sklearn` does.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tidyboost.arguments import require_known
from tidyboost.data.frames import as_frame, with_text_names
from tidyboost.data.sparse_tables import AnyFrame, SparseTable, is_scipy_matrix, with_columns
from tidyboost.errors import DataError, listing


class Adapter(BaseEstimator):  # type: ignore[misc]
    """An estimator whose tuning parameters, held by id in `parameters`, work in `set_params`."""

    parameters: Mapping[str, Any] | None

    def settable(self) -> Collection[str]:
        """The ids that `set_params` takes."""
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The estimator's arguments, and with `deep` the values that have been set by id."""
        own: dict[str, Any] = super().get_params(deep=False)
        values = self.parameters if deep and isinstance(self.parameters, Mapping) else {}
        return {**values, **own}

    def set_params(self, **params: Any) -> Self:
        """Set the estimator's arguments, or tuning parameters by id."""
        own = self.get_params(deep=False)
        super().set_params(**{name: value for name, value in params.items() if name in own})
        if values := {name: value for name, value in params.items() if name not in own}:
            known = self.settable()
            advice = f" These can be set: {listing(known, 20)}. To set another, make it tune()."
            require_known(values, known, "There is no parameter", advice)
            self.parameters = {**(self.parameters or {}), **values}
        return self

    def training_frame(self, x: Any, names: Sequence[str] = ()) -> AnyFrame:
        """Convert training predictors to a frame. An array gets `names`, if it has as many."""
        if _is_table(x):
            frame: AnyFrame = with_text_names(as_frame(x, "X"))
            validate_data(self, frame, skip_check_array=True)
        else:
            frame = self._from_array(x, names, reset=True)
        self.columns_ = frame.columns.tolist()
        return frame

    def new_frame(self, x: Any) -> AnyFrame:
        """Convert new predictors to a frame, matching a table by name and an array by position."""
        check_is_fitted(self)
        if _is_table(x) and hasattr(self, "feature_names_in_"):
            return as_frame(x, "X")
        return self._from_array(x, self.columns_, reset=False)

    def _from_array(self, x: Any, names: Sequence[str], *, reset: bool) -> AnyFrame:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        formats = ("csr", "csc")
        array = validate_data(self, x, reset=reset, accept_sparse=formats, ensure_all_finite=finite)
        if len(names) != array.shape[1]:
            names = [f"x{position}" for position in range(array.shape[1])]
        if is_scipy_matrix(array):
            return SparseTable.of(array, names)
        return pd.DataFrame(array, columns=list(names), copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def with_outcome(frame: AnyFrame, name: str, y: Any) -> AnyFrame:
    """Add `y` to the predictors as the outcome's column, matching the rows by position."""
    if len(y) != len(frame):
        raise DataError(f"`X` has {len(frame):,} rows, but `y` has {len(y):,}.")
    values = pd.Series(y).set_axis(frame.index)
    if name in frame and list(frame[name]) != values.tolist():
        raise DataError(f"`X` has a column {name!r}, which is the outcome's name. Rename one.")
    return with_columns(frame, {name: values})


def _is_table(x: object) -> bool:
    return isinstance(x, pd.DataFrame) or hasattr(x, "to_pandas")
