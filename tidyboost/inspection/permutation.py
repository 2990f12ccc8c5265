"""Permutation importance: how much worse a model scores when one column is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import EvalTime, EventLevel
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, SpecError
from tidyboost.fitting.survival import at_times, weights_of
from tidyboost.inspection.perturbation import Blended, ColumnOverride, PerturbedPredictor
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.scoring.metric import Scorer
from tidyboost.scoring.sets import as_metric_set, named_metric

_MAX_FRACTION_TO_SELECT = 0.8


def one_scorer(
    predictor: PerturbedPredictor, metric: object, event_level: EventLevel, eval_time: EvalTime
) -> Scorer:
    """The scorer of one metric, or of its name. By default, the first that a search would use."""
    outcome, engine_fit = predictor.model.named_outcome, predictor.model.engine_fit
    if isinstance(metric, str):
        metric = named_metric(metric)
    blended = isinstance(predictor.explained, Blended)
    probabilities = blended or engine_fit.engine.gives_probabilities(engine_fit.args)
    times = outcome.evaluation_times(eval_time)
    metrics = as_metric_set(
        metric, mode=outcome.mode, probabilities=probabilities, eval_time=times
    ).metrics
    if metric is not None and len(metrics) > 1:
        raise SpecError("Importance is measured by one metric. Give one, such as metric=rmse.")
    if times and metrics[0].needs != "survival":
        raise SpecError(f"{metrics[0].name} does not depend on `eval_time`. Leave one of them out.")
    scorer = Scorer.of(metrics[:1], outcome.with_event(event_level), times)
    if len(scorer.metrics) > 1:
        raise SpecError(
            f"{metrics[0].name} gives a score for each time, and importance is measured by one. "
            "Give one `eval_time`, or use metric=brier_survival_integrated."
        )
    return scorer


def permuted_losses(
    predictor: PerturbedPredictor, names: Sequence[str], scorer: Scorer, times: int, seed: int
) -> Floats:
    """The increase in the loss that each shuffle causes, by column and shuffle."""
    truth, weights = _truth(predictor), predictor.weights
    (direction,), (metric,) = scorer.directions, scorer.metrics
    censoring_weights = weights_of(predictor.model.censoring, truth, scorer.eval_time)

    def loss(prediction: Prediction) -> float:
        (score,) = scorer(truth, at_times(prediction, scorer.eval_time, censoring_weights), weights)
        return float({"minimize": score, "maximize": -score, "zero": abs(score)}[direction])

    unshuffled = predictor.predict(None, scorer)
    if np.isnan(baseline := loss(unshuffled)):
        raise DataError(f"{metric.name} is undefined on `train`. Use more rows, or another metric.")
    shuffles, losses = _shuffles(len(truth), times, seed), np.full((len(names), times), baseline)
    for column, name in enumerate(names):
        values = predictor.column(name)
        codes = pd.factorize(values)[0]
        for block in predictor.blocks(times):
            # A row whose value does not change keeps its prediction. If nearly all change, it is
            # quicker to predict every row than to select them.
            changed = codes[shuffles[block]] != codes
            if every_row := len(changed) == 1 and changed.mean() > _MAX_FRACTION_TO_SELECT:
                changed[:] = True
            shuffle, rows = np.nonzero(changed)
            if not len(rows):
                continue
            shuffled = values[shuffles[block][shuffle, rows]]
            change = ColumnOverride(None if every_row else rows, {name: shuffled})
            positions = np.tile(np.arange(len(truth)), (len(changed), 1))
            positions[changed] = len(truth) + np.arange(len(rows))
            both = Prediction.concatenate([unshuffled, predictor.predict(change, scorer)])
            losses[column, block] = [loss(both.take(each)) for each in positions]
    return np.asarray(losses - baseline)


def _truth(predictor: PerturbedPredictor) -> NDArray[Any]:
    model = predictor.model
    if not model.reader.has_outcome(predictor.frame):
        raise DataError(
            f"`train` has no outcome {model.outcome.name!r} to score the predictions by. Add it, "
            "or name the column that holds it with target=."
        )
    with caught_warnings():
        rows = model.reader.read(predictor.frame, outcome=True)
        processed = model.engine_fit.input_pipeline.process(rows)
    return model.outcome.encode(processed.y)


def _shuffles(rows: int, times: int, seed: int) -> Ints:
    """The permutations that scikit-learn's `permutation_importance` uses for this seed."""
    stream = np.random.RandomState(np.random.RandomState(seed % 2**32).randint(2**31))
    step, orders = np.arange(rows), [np.arange(rows)]
    for _ in range(times):
        stream.shuffle(step)
        orders.append(orders[-1][step])
    return np.array(orders[1:])
