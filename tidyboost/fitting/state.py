"""The data of a fitted model, which predicting and inspecting need."""

import math
from dataclasses import dataclass, replace

from tidyboost.data.outcome import Outcome
from tidyboost.data.reading import Reader
from tidyboost.data.row_hashes import RowHashes
from tidyboost.data.survival import KaplanMeier
from tidyboost.fitting.training import EngineFit
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.recipes.learned import LearnedSteps, timed_steps

MODEL_ARGS = {
    "model": "A fitted model.",
    "new_data": """The rows to predict: a data frame, an array, one row as a dict, or a list of
        dicts. The outcome's column is not needed.""",
    "eval_time": """In censored regression, the times at which to predict the probability of
        survival. Default: none.""",
    "penalty": """For glmnet, use the fit at this amount of regularization. Default: the model's
        own penalty.""",
}
"""Descriptions of the arguments that many of a fitted model's methods take."""


@dataclass(frozen=True, eq=False, repr=False)
class FitState:
    """Everything that a fit learned. `FittedModel` adds the public methods to it.

    Attributes:
        workflow: The workflow that was fitted.
        reader: Reads new data, and checks it against the training data's schema.
        outcome: The outcome, with all the classes of the whole table.
        engine_fit: The trained engine, with its input pipeline and tailor.
        censoring: In censored regression, the training rows' probability of remaining uncensored.
        training_rows: Hashes of the training rows, unless the model was loaded or is of a fold.
    """

    workflow: WorkflowLike
    reader: Reader
    outcome: Outcome
    engine_fit: EngineFit
    censoring: KaplanMeier | None = None
    training_rows: RowHashes | None = None

    @property
    def named_outcome(self) -> Outcome:
        """The outcome, with the event that was named for its engine or its threshold, if any."""
        tailor = self.engine_fit.tailor
        if tailor and tailor.spec.threshold is not None:
            return replace(self.outcome, event=tailor.event)
        return self.outcome.with_event(self.engine_fit.args.get("event_level"))

    @property
    def feeds_back(self) -> bool:
        """Whether its predictors come from earlier outcomes, for which forecasts stand in."""
        steps = timed_steps(self.engine_fit.input_pipeline.prepared)
        return steps is not None and steps.lead(self.outcome.name) < math.inf

    @property
    def rows_are_independent(self) -> bool:
        """Whether a row's prediction is the same whichever rows come with it, as without lags."""
        prepared = self.engine_fit.input_pipeline.prepared
        return not (isinstance(prepared, LearnedSteps) and prepared.reach)
