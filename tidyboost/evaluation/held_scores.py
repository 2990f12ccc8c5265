"""Score held-out predictions, with `mase` scaled for each series of a forecast."""

from collections.abc import Iterator
from dataclasses import replace

from tidyboost.data.columns import Floats
from tidyboost.evaluation.records import HoldoutPredictions
from tidyboost.scoring.forecasts import mase
from tidyboost.scoring.metric import Scorer


def seasons(scorer: Scorer) -> Iterator[tuple[int, int]]:
    """Yield the position and the `m` of each metric that the training rows must scale."""
    for position, metric in enumerate(scorer.metrics):
        if metric.kernel is mase.kernel and "mae_train" not in metric.options:
            yield position, metric.options.get("m", 1)


def score_held(scorer: Scorer, held: HoldoutPredictions) -> Floats:
    """Each metric's score."""
    scores = scorer(held.truth, held.prediction, held.weights)
    for position, season in seasons(scorer) if held.scales else ():
        scale, metrics = held.scales[season], list(scorer.metrics)
        metrics[position] = metrics[position].tweaked(mae_train=1)
        scaled = replace(held.prediction, estimate=held.prediction.estimate / scale)
        of_scaled = replace(scorer, metrics=tuple(metrics))
        scores[position] = of_scaled(held.truth / scale, scaled, held.weights)[position]
    return scores
