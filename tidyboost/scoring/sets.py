"""Sets of metrics, and metrics with fixed arguments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import pandas as pd

from tidyboost.arguments import one_of, require_known
from tidyboost.data.columns import kind_of
from tidyboost.data.outcome import MODES, EventLevel, Mode, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, listing
from tidyboost.scoring.classes import accuracy, kap
from tidyboost.scoring.fairness import __all__ as FAIRNESS_METRICS
from tidyboost.scoring.introspection import DATA_ARGS
from tidyboost.scoring.metric import Estimator, Metric, Scorer, score_groups
from tidyboost.scoring.numeric import mae, rmse, rsq
from tidyboost.scoring.probabilities import mn_log_loss, roc_auc
from tidyboost.scoring.rows import Needs
from tidyboost.scoring.sources import Data, Groups, Weights

__all__ = ["MetricSet", "metric_set", "metric_tweak", "metrics"]

_EXAMPLES = {
    "regression": "rmse and rsq",
    "classification": "accuracy and roc_auc",
    "quantile regression": "pinball_loss",
    "censored regression": "concordance_survival and brier_survival",
}


@dataclass(frozen=True, repr=False)
class MetricSet:
    """Several metrics that are computed together. `metric_set` makes one.

    Call it on a data frame as you would one metric, or pass it to a search as `metrics=`.

    Attributes:
        metrics: The metrics, in the order given. A search selects by the first.
    """

    metrics: tuple[Metric, ...]

    def __repr__(self) -> str:
        return f"metric_set({', '.join(metric.name for metric in self)})"

    def __iter__(self) -> Iterator[Metric]:
        return iter(self.metrics)

    def __call__(
        self,
        data: Data,
        *columns: Selection,
        truth: Selection | None = None,
        estimate: Selection | None = None,
        estimator: Estimator | None = None,
        na_rm: bool | None = None,
        case_weights: Weights = None,
        event_level: EventLevel = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Score a frame, or each group of `frame.groupby(...)`, with every metric.

        The arguments are those of one metric. If the set needs two types of prediction, such as
        classes and probabilities, give the one of a single column by name, as `estimate`.
        `estimator`, and `options` such as `level`, reach the metrics that have them. What
        `metric_tweak` fixed for a metric stays fixed.
        """
        known_options = {name for metric in self for name in metric.option_names}
        require_known(options, known_options, f"No metric in {self!r} has the argument")
        if estimator is not None:
            known = dict.fromkeys(name for metric in self for name in metric.estimators)
            if not known:
                raise SpecError(f"No metric in {self!r} has an `estimator`. Leave it out.")
            one_of("estimator", estimator, known)
        tweaked = [
            m.tweaked(
                estimator=(m.estimator or estimator) if estimator in m.estimators else None,
                event_level=event_level if m.event_level is None else None,
                na_rm=na_rm if m.na_rm else None,
                **{k: v for k, v in options.items() if k in m.option_names and k not in m.options},
            )
            for m in self
        ]
        groups = Groups.of(data)
        inputs = groups.inputs({m.needs for m in self}, columns, truth, estimate, case_weights)
        return score_groups(tweaked, groups, inputs)

    def class_metric_first(self) -> MetricSet:
        """Move the first class metric to the front, since only those can tune a threshold."""
        first = next((metric for metric in self if metric.needs == "class"), None)
        if first is None:
            raise SpecError(
                f"No metric in {self!r} depends on the threshold, which is a tune() placeholder. "
                "Add a metric of predicted classes, such as j_index, f_meas or mcc."
            )
        return MetricSet((first, *(metric for metric in self if metric is not first)))

    def bind(
        self, outcome: Outcome, eval_time: Sequence[float] = (), table: pd.DataFrame | None = None
    ) -> Scorer:
        """Make a `Scorer` for predictions of this outcome, as `Scorer.of` does."""
        return Scorer.of(self.metrics, outcome, eval_time, table)


def metric_set(*metrics: Metric) -> MetricSet:
    """Combine metrics, to compute them together on a data frame or in a search.

    Call the set as you would one metric. If it needs both predicted classes and probabilities, give
    the classes by name, as `estimate=`. So too for predicted numbers beside intervals, and for
    predicted times beside survival probabilities.

    Args:
        *metrics: Metrics such as `rmse`, all for the same mode. A search selects by the first.

    Returns:
        A `MetricSet`, which is also what a search takes as `metrics=`.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.metric_set(tb.rmse, tb.mae)(d, "y", ".pred")
          .metric .estimator  .estimate
        0    rmse   standard        2.0
        1     mae   standard        1.0
    """
    if not metrics:
        raise SpecError("metric_set() needs at least one metric, as in metric_set(rmse, rsq).")
    names = [_checked(metric).name for metric in metrics]
    if repeats := sorted({name for name in names if names.count(name) > 1}):
        raise SpecError(
            f"The metric {listing(repeats)} is in the set more than once. "
            "Drop the repeat, or give it its own name with metric_tweak()."
        )
    by_mode = {mode: [m.name for m in metrics if m.mode == mode] for mode in _EXAMPLES}
    if len(used := [f"for {mode} ({listing(own)})" for mode, own in by_mode.items() if own]) > 1:
        raise SpecError(f"A set cannot mix metrics {' and '.join(used)}. Make one set for each.")
    return MetricSet(metrics)


def metric_tweak(name: str, metric: Metric, /, **arguments: Any) -> Metric:
    """Copy a metric under a new name, with some of its arguments fixed.

    This is how a metric gets its options in a metric set or a search.

    Args:
        name: The new name, which results show in their `.metric` column.
        metric: The metric to copy.
        **arguments: The values to fix: the metric's own options, such as `beta`, or `estimator`,
            `event_level` or `na_rm`.

    Returns:
        A new `Metric`.

    Examples:
        >>> f2 = tb.metric_tweak("f2", tb.f_meas, beta=2)
        >>> f2(pd.DataFrame({"y": [1, 1, 0], ".pred_class": [1, 0, 0]}), "y", ".pred_class")
          .metric .estimator  .estimate
        0      f2     binary   0.555556
    """
    if not isinstance(name, str) or not name:
        raise SpecError('metric_tweak() takes a name first: metric_tweak("f2", f_meas, beta=2).')
    return replace(_checked(metric).tweaked(**arguments), name=name)


@shared_args(DATA_ARGS)
def metrics(
    data: Data,
    *columns: Selection,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    na_rm: bool = True,
    case_weights: Weights = None,
    event_level: EventLevel = None,
) -> pd.DataFrame:
    """Compute a few common metrics, chosen by the type of the predictions.

    Numbers get `rmse`, `rsq` and `mae`. Classes get `accuracy` and `kap`, and with probabilities
    also `mn_log_loss` and `roc_auc`.

    Args:
        *columns: Names of the column of observed values, then of the predicted numbers or classes,
            and then of any probabilities.

    Returns:
        A frame with any group keys, `.metric`, `.estimator` and the score, `.estimate`.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 2, 4, 5], ".pred": [1, 2, 4, 9]})
        >>> tb.metrics(d, "y", ".pred")
          .metric .estimator  .estimate
        0    rmse   standard   2.000000
        1     rsq   standard   0.852632
        2     mae   standard   1.000000
    """
    rest = list(columns)
    truth = rest.pop(0) if truth is None and rest else truth
    estimate = rest.pop(0) if estimate is None and rest else estimate
    groups = Groups.of(data)
    needs: list[Needs] = ["class", "prob"] if rest else ["class"]
    inputs = groups.inputs(needs, rest, truth, estimate, case_weights)
    given = filter(None, (inputs.truth, inputs.estimate))
    if rest:
        chosen = [accuracy, kap, mn_log_loss, roc_auc]
    elif all(kind_of(column.values) == "numeric" for column in given):
        chosen = [rmse, rsq, mae]
    else:
        chosen = [accuracy, kap]
    tweaked = [metric.tweaked(na_rm=na_rm, event_level=event_level) for metric in chosen]
    return score_groups(tweaked, groups, inputs)


def built_in_metrics() -> dict[str, Metric]:
    """Every built-in metric, by name."""
    every = vars(import_module(__package__)).items()
    return {name: each for name, each in every if isinstance(each, Metric)}


def named_metric(name: str) -> Metric:
    """The built-in metric of this name."""
    known = built_in_metrics()
    return known[one_of("metric", name, known)]


def as_metric_set(
    metrics: object, *, mode: Mode, probabilities: bool, eval_time: Sequence[float] = ()
) -> MetricSet:
    """Validate a `metrics=` argument against the model. None gives the defaults that can apply."""
    if metrics is None:
        given = {"prob": probabilities, "survival": len(eval_time) > 0}
        defaults = map(named_metric, MODES[mode].default_metrics)
        return metric_set(*(each for each in defaults if given.get(each.needs, True)))
    members: Any = metrics if isinstance(metrics, MetricSet | list | tuple) else [metrics]
    chosen = metric_set(*members)
    if chosen.metrics[0].mode != mode:
        raise SpecError(
            f"{chosen!r} is for {chosen.metrics[0].mode}, but the model's mode is {mode}. Use "
            f"metrics such as {_EXAMPLES[mode]}."
        )
    if not probabilities and (names := [m.name for m in chosen if m.needs == "prob"]):
        raise SpecError(
            f"{listing(names)} needs class probabilities, which this model does not give. "
            "Use metrics of predicted classes, such as accuracy, or another engine."
        )
    return chosen


def _checked(metric: object) -> Metric:
    """Return the argument if it is a metric, and otherwise raise with the likely remedy."""
    if isinstance(metric, Metric):
        return metric
    if hasattr(metric, "set_engine"):
        raise SpecError(
            "A model was given as a metric. If your model is called `spec`, it hides the metric "
            "of that name: use `specificity`, which is the same metric."
        )
    name = getattr(metric, "__name__", type(metric).__name__)
    if isinstance(metric, str):
        remedy = "Give the metric itself, without quotes, as in metric_set(rmse)."
    elif isinstance(metric, MetricSet | list | tuple):
        remedy = "Unpack it with *, as in metric_set(*chosen)."
    elif name in FAIRNESS_METRICS:
        remedy = f'Call it with the column that holds the groups, as in {name}("sex").'
    else:
        remedy = (
            "Use one such as rmse or accuracy, without _vec, or make your own with a decorator "
            "such as @numeric_metric."
        )
    shown = metric if isinstance(metric, str) else name
    raise SpecError(f"{shown!r} is not a metric. {remedy}")
