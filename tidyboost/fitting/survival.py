"""Complete a survival model's predictions at the evaluation times, so that they can be scored."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import KaplanMeier
from tidyboost.errors import FitError, counted
from tidyboost.scoring.censoring import censoring_curve, weights_from


def learn_censoring(outcome: Outcome, train: Dataset) -> KaplanMeier | None:
    """The training rows' probability of remaining uncensored, if the outcome can be censored."""
    if not outcome.is_censored:
        return None
    train = train.weighted()
    return censoring_curve(outcome.encode(train.y), train.score_weights)


def weights_of(
    censoring: KaplanMeier | None, truth: NDArray[Any] | None, eval_time: tuple[float, ...]
) -> Floats | None:
    """The censoring weights of some rows, if they have an outcome and there are times."""
    if censoring is None or truth is None or not eval_time:
        return None
    return weights_from(censoring, truth, eval_time)


def at_times(
    prediction: Prediction, eval_time: tuple[float, ...], weights: Floats | None = None
) -> Prediction:
    """Make sure that a prediction has a probability for each time, and attach their weights."""
    if not eval_time:
        return prediction
    survival, shape = prediction.survival, (len(prediction.estimate), len(eval_time))
    if survival is None and prediction.missing.all():  # so the engine was not asked
        survival = np.full(shape, np.nan)
    if survival is None or survival.shape != shape:
        found = "no `survival`" if survival is None else counted(survival.shape[1], "column")
        raise FitError(
            f"The engine's prediction is malformed: it gave {found} for "
            f"{counted(len(eval_time), 'time')}. `survival` needs a column for each of "
            "`context.eval_time`."
        )
    return replace(prediction, survival=survival, censoring_weights=weights)
