"""`ConformalModel`: the verbs that the three conformal methods share."""

from abc import ABC, abstractmethod

import pandas as pd

from tidyboost.arguments import proportion
from tidyboost.conformal.scaled import Regressor, first_member
from tidyboost.data.columns import Floats
from tidyboost.data.frames import NewData
from tidyboost.data.sparse_tables import AnyFrame
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import counted
from tidyboost.fitted.onnx import to_onnx
from tidyboost.fitting.augment import prepend_columns, with_truth
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving.verbs import save
from tidyboost.scoring.metric import DEFAULT_LEVEL
from tidyboost.serving.inputs import input_schema
from tidyboost.serving.predictors import base_models
from tidyboost.serving.server import as_app
from tidyboost.tailors.conformal_scores import ConformalScores

_ARGS = {
    "new_data": MODEL_ARGS["new_data"],
    "level": """The probability that an interval holds its row's outcome. Default: 0.95 or, after
        `int_conformal_quantile`, the level that it was given, which is its only one.""",
}


class ConformalModel(ABC):
    """A regression model that predicts an interval around each prediction.

    `int_conformal_split`, `int_conformal_cv` and `int_conformal_quantile` each return one. It is
    immutable, and can be saved like any fitted model.
    """

    scores: ConformalScores

    _repr_html_ = as_html
    save = save
    to_onnx = to_onnx
    input_schema = input_schema
    as_app = as_app

    @shared_args(_ARGS)
    def predict(self, new_data: NewData, *, level: float | None = None) -> pd.DataFrame:
        """Predict the outcome of each row of new data, with a prediction interval.

        A row that the model cannot score gets missing values.

        Returns:
            A data frame of `.pred`, `.pred_lower` and `.pred_upper`, with the index of `new_data`.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> model = tb.nearest_neighbor("regression").fit("Y ~ X", sine[:120])
            >>> tb.int_conformal_split(model, sine[120:]).predict({"X": 1.5}, level=0.9).round(1)
               .pred  .pred_lower  .pred_upper
            0    0.9          0.5          1.4
        """
        level = self._default_level if level is None else proportion("level", level)
        table = first_member(self._regressor).reader.table(new_data)
        columns = zip(
            (".pred", ".pred_lower", ".pred_upper"), self._intervals(table, level), strict=True
        )
        return pd.DataFrame(dict(columns), index=table.index)

    @shared_args(_ARGS)
    def augment(self, new_data: NewData, *, level: float | None = None) -> pd.DataFrame:
        """Add the predictions and their intervals to a table.

        Returns:
            A copy of `new_data` with `.pred`, `.pred_lower` and `.pred_upper` in front. If it has
            the outcome, that is in the predictions' units, and `.resid` is added too.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> model = tb.linear_reg().fit("Y ~ X", sine[:120])
            >>> tb.int_conformal_split(model, sine[120:]).augment(sine).columns.tolist()
            ['.pred', '.pred_lower', '.pred_upper', '.resid', 'X', 'Y']
        """
        member = first_member(self._regressor)
        frame = member.reader.frame(new_data)
        predicted = self.predict(frame, level=level)
        columns = {name: predicted[name].to_numpy() for name in predicted.columns}
        with caught_warnings():  # predicting has given them
            frame, _, truth = with_truth(member, frame)
        if truth is not None:
            columns[".resid"] = truth - columns[".pred"]
        return prepend_columns(frame, columns)

    def base_models(self) -> list[FitState]:
        """The fitted models that read new data."""
        return base_models(self._regressor)

    def all_predictions(self, new_data: NewData, level: float | None) -> pd.DataFrame:
        """Every column that it predicts."""
        return self.predict(new_data, level=level)

    @property
    def _default_level(self) -> float:
        return DEFAULT_LEVEL

    @property
    @abstractmethod
    def _regressor(self) -> Regressor:
        """The model, or the first of several."""

    @property
    @abstractmethod
    def _heading(self) -> str:
        """The name of the method."""

    @abstractmethod
    def _intervals(self, table: AnyFrame, level: float) -> tuple[Floats, Floats, Floats]:
        """Each row's prediction, lower bound and upper bound."""

    def __repr__(self) -> str:
        model, member = self._regressor, first_member(self._regressor)
        spec = repr(member.workflow.extract_spec_parsnip()) if model is member else "a stack"
        count = counted(
            round(self.scores.count), "group" if self.scores.unit == "groups" else "row"
        )
        lines = {"outcome": repr(model.outcome.name), "model": spec, "calibrated on": count}
        return "\n".join([self._heading, *(f"  {name}: {text}" for name, text in lines.items())])
