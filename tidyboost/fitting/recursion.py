"""The rule by which a model that looks back on its outcome predicts: it feeds back its forecasts.

All series advance together. Each period's predictors are made from what is known so far, and the
engine's forecast is then recorded as if it had been observed. A tailor adjusts only the result.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from tidyboost.data.columns import Values
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.schema import Field
from tidyboost.errors import SpecError, wrap_errors
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.fitting.outcome_transforms import outcome_steps, scale_of
from tidyboost.protocols.engine import Engine
from tidyboost.recipes.history import Timeline
from tidyboost.recipes.learned import LearnedSteps, timed_steps
from tidyboost.runtime.warnings import caught_warnings

Predictor: TypeAlias = Callable[[EncodedBatch], Prediction]


def predict_recursively(
    pipeline: InputPipeline, engine: Engine[Any, Any], batch: EncodedBatch, predict: Predictor
) -> Prediction:
    """Predict a recursive batch, by calling `predict` on the rows of each period in turn."""
    return _run(pipeline, engine, batch, predict)[0]


def with_forecasts(
    pipeline: InputPipeline, engine: Engine[Any, Any], batch: EncodedBatch, predict: Predictor
) -> EncodedBatch:
    """The ordinary batch that a recursive one amounts to, once its forecasts are known."""
    steps, timeline = timed_steps(pipeline.prepared), _run(pipeline, engine, batch, predict)[1]
    assert steps is not None and batch.future is not None and batch.unprocessed is not None
    with caught_warnings():
        processed = steps.apply(batch.unprocessed, timeline).take(batch.future.asked)
        return replace(pipeline.encode(processed, engine), future=batch.future)


def _run(
    pipeline: InputPipeline, engine: Engine[Any, Any], batch: EncodedBatch, predict: Predictor
) -> tuple[Prediction, Timeline]:
    """The predictions, and the batch's timeline with the forecasts recorded in it."""
    steps, future, rows = timed_steps(pipeline.prepared), batch.future, batch.unprocessed
    assert steps is not None and future is not None and rows is not None
    as_observed, timeline = feedback(steps, pipeline.outcome), future.timeline.copy()
    # Periods that are closer together than the shortest lag do not depend on each other.
    turns = (future.horizon - 1) // int(steps.lead(rows.outcome))
    order, parts = np.argsort(turns, kind="stable"), []
    for chosen in np.split(order, np.flatnonzero(np.diff(turns[order])) + 1):
        now, places = rows.take(chosen), timeline.take(chosen)
        with caught_warnings(), wrap_errors("The preprocessor"):  # the batch has given them
            encoded = pipeline.encode(steps.apply(now, places), engine)
        parts.append(predict(encoded))
        with wrap_errors("The preprocessor"):
            steps.record(replace(now, y=as_observed(parts[-1])), places)
    return Prediction.concatenate(parts).take(np.argsort(order)[future.asked]), timeline


def feedback(steps: LearnedSteps, outcome: Outcome) -> Callable[[Prediction], Values]:
    """A function from an engine's forecasts to the outcome's column that would stand for them."""
    name, changes = outcome.name, list(outcome_steps(steps, outcome.name).values())
    refusal = SpecError(
        f"Forecasts are fed back as values of {name!r}, but a step changes it in a way that cannot "
        "be undone. Change it in the table instead, or use a step such as step_log()."
    )
    if outcome.is_numeric:
        try:
            scale = scale_of(name, None, changes)
        except SpecError:
            raise refusal from None
        return lambda forecast: scale.backward(forecast.estimate)
    if changes:
        raise refusal
    if steps.kinds[name] == "nominal":
        return lambda forecast: outcome.classes(forecast.estimate)
    field = Field(steps.kinds[name])
    return lambda forecast: field.conform(name, outcome.classes(forecast.estimate))
