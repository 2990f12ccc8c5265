"""Score a booster's validation set by `stop_metric`, in place of its library's own loss."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.errors import DataError, SpecError, counted, wrap_errors
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.inspection import State
from tidyboost.runtime.context import FitContext
from tidyboost.scoring.censoring import censoring_weights
from tidyboost.scoring.metric import Scorer
from tidyboost.scoring.sets import as_metric_set


def stopping_scorer(engine: Engine[Any, Any], args: Args, outcome: Outcome) -> Scorer | None:
    """Bind any `stop_metric` to the outcome, or raise if it cannot score this model's rounds."""
    if not isinstance(engine, Booster):
        return None
    metric, times = args.get("stop_metric"), args.get("stop_eval_time", ())
    if bool(times) != (metric is not None and metric.needs == "survival"):
        raise SpecError(
            "`stop_eval_time` gives the times for a `stop_metric` that scores the probability of "
            "survival, such as brier_survival. Give both or neither."
        )
    if metric is None:
        return None
    metric.require_kernel()
    if not engine.held_out(args):
        raise SpecError("`stop_metric` scores a validation set. Add `stop_iter` or `validation`.")
    if metric.needs == "interval":
        raise SpecError(
            f"{metric.name} cannot be the `stop_metric`, since intervals are made only after the "
            "booster has stopped. Use a metric such as rmse."
        )
    probabilities = engine.gives_probabilities(args)
    chosen = as_metric_set(metric, mode=outcome.mode, probabilities=probabilities)
    if len((scorer := chosen.bind(outcome, times)).names) > 1:
        raise SpecError(
            f"{metric.name} has a score for each time, and stopping follows one score. Give one "
            "`stop_eval_time`, or use brier_survival_integrated."
        )
    return scorer


def scored_rounds(
    engine: Booster[Any, State],
    data: Any,
    train: DesignMatrix,
    validation: DesignMatrix,
    args: Args,
    context: FitContext,
    scorer: Scorer,
    pipeline: InputPipeline,
) -> Iterator[tuple[State, Sequence[float]]]:
    """Run `Booster.rounds`, yielding the state and each round's score as a loss.

    The metric sees what a search would: the outcome's own units, and all its classes. A block of
    rounds is scored one round at a time, so that none is scored after it is time to stop.
    """
    truth, batch, censoring = pipeline.truth(validation), EncodedBatch(validation), None
    if scorer.eval_time:
        censoring = censoring_weights(train.y, train.weights, truth, scorer.eval_time)
    predicting = replace(context, prediction_type=None, eval_time=scorer.eval_time)
    (name,), (direction,) = scorer.names, scorer.directions
    predict, done = None, 0
    for state, grown in engine.rounds_beside(data, train, validation, args, context):
        if grown > done + 1 and engine.rounds_arg not in engine.path_params(args):
            raise SpecError(
                f"With these arguments {engine.name} changes its earlier rounds and cannot pause "
                "after each, so `stop_metric` cannot score them. Leave it out."
            )
        predict = predict or engine.staged_predictor(state, validation, predicting)
        for count in range(done + 1, grown + 1):
            prediction = pipeline.restore_rows_and_classes(predict(count), batch)
            prediction = replace(prediction, censoring_weights=censoring)
            with wrap_errors(f"The metric {name}"):
                score = float(scorer(truth, prediction, validation.weights)[0])
            yield state, [{"minimize": score, "maximize": -score, "zero": abs(score)}[direction]]
        done = grown


def require_defined(scorer: Scorer, losses: Sequence[float], validation: DesignMatrix) -> None:
    """Raise unless some round has a score.

    Early rounds may have none, as `precision` has none until an event is predicted.
    """
    if not any(loss < math.inf for loss in losses):
        raise DataError(
            f"The `stop_metric` {scorer.names[0]} is undefined or infinite on the "
            f"{counted(len(validation), 'validation row')}, in all {counted(len(losses), 'round')} "
            "so far. Choose another metric, or raise `validation` or `stop_iter`."
        )
