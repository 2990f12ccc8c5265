"""How much worse a model scores when a column is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost import scoring
from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import EventLevel
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, SpecError
from tidyboost.inspection.perturbation import Blended, ColumnOverride, PerturbedPredictor
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.scoring.metric import Metric, Scorer
from tidyboost.scoring.sets import as_metric_set

_SHARE_WORTH_TAKING = 0.8
_WANTED = {"numeric": None, "class": "class", "prob": "prob"}


def one_scorer(probe: PerturbedPredictor, metric: object, event_level: EventLevel) -> Scorer:
    """One metric, given as itself or by name. By default, the first that a search would use."""
    outcome, engine_fit = probe.model.named_outcome, probe.model.engine_fit
    if isinstance(metric, str):
        known = {name: each for name, each in vars(scoring).items() if isinstance(each, Metric)}
        metric = known[one_of("metric", metric, known)]
    blended = isinstance(probe.whole, Blended)
    probabilities = blended or engine_fit.engine.gives_probabilities(engine_fit.args)
    metrics = as_metric_set(metric, mode=outcome.mode, probabilities=probabilities).metrics
    if metric is not None and len(metrics) > 1:
        raise SpecError("Importance is measured by one metric. Give one, such as metric=rmse.")
    return Scorer.of(metrics[:1], outcome.with_event(event_level))


def permuted_losses(
    probe: PerturbedPredictor, names: Sequence[str], scorer: Scorer, times: int, seed: int
) -> Floats:
    """By column and shuffle, how much worse the score is than on the table as it is."""
    truth, weights = _truth(probe), probe.weights
    (direction,), (metric,) = scorer.directions, scorer.metrics
    wanted = _WANTED[metric.needs]

    def loss(prediction: Prediction) -> float:
        (score,) = scorer(truth, prediction, weights)
        return float({"minimize": score, "maximize": -score, "zero": abs(score)}[direction])

    unshuffled = probe.predict(prediction_type=wanted)
    if np.isnan(baseline := loss(unshuffled)):
        raise DataError(f"{metric.name} is undefined on `train`. Use more rows, or another metric.")
    shuffles, losses = _shuffles(len(truth), times, seed), np.full((len(names), times), baseline)
    for column, name in enumerate(names):
        values = probe.column(name)
        codes = pd.factorize(values)[0]
        for block in probe.blocks(times):
            # A row that is dealt a value like its own needs no new prediction.
            moved = codes[shuffles[block]] != codes
            if every_row := len(moved) == 1 and moved.mean() > _SHARE_WORTH_TAKING:
                moved[:] = True
            shuffle, rows = np.nonzero(moved)
            if not len(rows):
                continue
            dealt = values[shuffles[block][shuffle, rows]]
            new = probe.predict(ColumnOverride(None if every_row else rows, name, dealt), wanted)
            places = np.tile(np.arange(len(truth)), (len(moved), 1))
            places[moved] = len(truth) + np.arange(len(rows))
            both = Prediction.concatenate([unshuffled, new])
            losses[column, block] = [loss(both.take(each)) for each in places]
    return np.asarray(losses - baseline)


def _truth(probe: PerturbedPredictor) -> NDArray[Any]:
    model = probe.model
    if not model.reader.has_outcome(probe.frame):
        raise DataError(
            f"`train` has no outcome {model.outcome.name!r} to score the predictions by. Add it, "
            "or name the column that holds it with target=."
        )
    with caught_warnings():
        processed = model.engine_fit.input_pipeline.process(
            model.reader.read(probe.frame, outcome=True)
        )
    return model.outcome.encode(processed.y)


def _shuffles(rows: int, times: int, seed: int) -> Ints:
    """The orders that scikit-learn's `permutation_importance` deals with this `random_state`."""
    stream = np.random.RandomState(np.random.RandomState(seed % 2**32).randint(2**31))
    step, orders = np.arange(rows), [np.arange(rows)]
    for _ in range(times):
        stream.shuffle(step)
        orders.append(orders[-1][step])
    return np.array(orders[1:])
