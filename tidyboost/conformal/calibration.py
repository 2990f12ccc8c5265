"""Check a model and its calibration rows, and score those rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import pandas as pd

from tidyboost.conformal.scaled import Regressor, first_member, predict_each, predict_rows
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import as_frame, require_columns, with_text_names
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles import FittedStack
from tidyboost.errors import DataError, SpecError
from tidyboost.fitting.time_order import time_of
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.resampling.related import row_metadata_of
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.conformal_scores import ConformalScores

MORE_ROWS = "Lower the level, or give a larger `cal_data`."

CALIBRATION_ARGS = {
    "cal_data": """The calibration data: rows with their outcome, which the model was not trained
        or tuned on. They need the column of any frequency or exposure weights too.""",
    "group": """A column of group labels, such as customers. The coverage then holds for a row of
        a new group. Default: the rows are independent.""",
}


@dataclass(frozen=True, eq=False)
class CalibrationData:
    """The table that sets the coverage, with the weights and groups of its rows."""

    frame: pd.DataFrame
    weights: Floats | None
    groups: Ints | None

    @classmethod
    def of(cls, model: Regressor, cal_data: object, group: Hashable) -> "CalibrationData":
        """Read the weights and groups of a user's table."""
        frame, member = as_frame(cal_data, "cal_data"), first_member(model)
        groups, frame = row_metadata_of(frame, group).group, with_text_names(frame)
        inputs = member.reader.inputs
        require_columns(frame.columns, inputs.sources([inputs.outcome]), "calibration")
        return cls(frame, score_weights(member.workflow, frame), groups)

    def scores(self, model: Regressor) -> ConformalScores:
        """Score a model's predictions. Raise if it was trained on these rows."""
        member = first_member(model)
        rows = member.reader.read(self.frame, outcome=True)
        if member.training_rows and member.training_rows.overlaps(rows):
            raise DataError(
                "`cal_data` has rows that the model was trained on, so the intervals would be too "
                "narrow. Hold the calibration rows out, as initial_validation_split() does, or use "
                "int_conformal_cv(), which needs none."
            )
        if isinstance(model, FittedStack):
            with caught_warnings():  # the whole stack gives them
                truth = predict_rows(member, rows).truth
            prediction = replace(predict_each([model], self.frame)[0], truth=truth)
        else:
            prediction = predict_rows(model, rows)
        return ConformalScores.of(prediction.scores(), self.weights, self.groups)


def score_weights(workflow: WorkflowLike, frame: pd.DataFrame) -> Floats | None:
    """The weights that metrics would give the rows of a table. Importance weights are not such."""
    weights = workflow.case_weights
    if not (weights and weights.scored):
        return None
    require_columns(frame.columns, [weights.column], "weighing the calibration rows")
    return weights.read(frame[weights.column])


def require_regressor(model: object, verb: str) -> Regressor:
    """Return a fitted regression model, or raise."""
    if not isinstance(model, Regressor):
        raise SpecError(
            f"{verb}() takes a fitted model, not a {type(model).__name__}. Call fit() first, or "
            "give the results of fit_resamples() to int_conformal_cv()."
        )
    require_regression(model.outcome, verb)
    if isinstance(model, FittedStack) and not model.members:
        raise SpecError("The stack has no members. Blend it with a lower `penalty`.")
    refuse_forecasts(first_member(model).workflow, verb)
    return model


def refuse_forecasts(workflow: WorkflowLike, verb: str) -> None:
    """Raise if a workflow forecasts, since its errors grow with the horizon."""
    if time_of(workflow):
        raise SpecError(
            f"{verb}() would give every horizon the same errors. For a recipe with set_time(), "
            "add tailor().adjust_conformal_interval() to the workflow, which calibrates each."
        )


def require_regression(outcome: Outcome, verb: str) -> None:
    """Raise unless a model's mode is regression."""
    if outcome.mode != "regression":
        raise SpecError(f"{verb}() needs a model whose mode is regression, not {outcome.mode}.")
