"""The `Metric` class with its frame and vector forms, and the `Scorer` that searches use."""

from __future__ import annotations

import inspect
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag, number, one_of
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import column, with_text_names
from tidyboost.data.outcome import EventLevel, Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError, did_you_mean, listing, warn
from tidyboost.scoring.introspection import COLUMNS, DATA_ARGS, ESTIMATES, FunctionLike
from tidyboost.scoring.reading import MetricInputs, with_event
from tidyboost.scoring.rows import MODE_OF, Needs, Rows
from tidyboost.scoring.sources import Data, Groups, Vector, Weights, vector_inputs

__all__ = ["Metric"]

Direction: TypeAlias = Literal["minimize", "maximize", "zero"]
Estimator: TypeAlias = Literal["binary", "macro", "macro_weighted", "micro", "hand_till"]
Checks: TypeAlias = Mapping[str, Callable[[str, Any], Any]]
Settings: TypeAlias = Mapping[str, Any]
R = TypeVar("R")

DEFAULT_LEVEL = 0.95
_ARGS = DATA_ARGS | {
    "table": "A data frame, or `frame.groupby(...)` to score each group.",
    "data": "The same as `table`, for giving it by name.",
    "columns": "Name of the column of observed values, then that of the predictions.",
}
_VECTOR_ARGS = DATA_ARGS | {
    "truth": "The observed values, as a list, an array or a series.",
    "estimate": "The predictions, matched with `truth` by position, never by index.",
    "case_weights": "A non-negative weight for each row. Default: equal weights.",
}
_CENSORED_TRUTH = "A frame or an array of two columns: the times, and whether each is an event."
_UNDEFINED_WHEN = {
    "regression": "a column is constant, zero or outside the metric's range",
    "classification": "a class is never observed or never predicted",
    "quantile regression": "a value is infinite",
    "censored regression": "the rows lack an event, or one that lasts longer",
}
_ESTIMATORS = {
    "binary": "scores the event against the other class.",
    "macro": "is the mean over the classes, each scored against the rest.",
    "macro_weighted": "weights that mean by the size of each class.",
    "micro": "scores the counts of all the classes added together.",
    "hand_till": "is the mean over all pairs of observed classes.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Metric(FunctionLike):
    """A measure of predictive performance, such as `rmse` or `roc_auc`.

    Call it on a data frame, call its `.vec` on vectors, or combine it with others in `metric_set`.
    To make your own, use a decorator such as `numeric_metric`.

    Attributes:
        name: The name that results show in their `.metric` column.
        kernel: The function that computes the score from arrays.
        direction: Which way is better: "minimize", "maximize" or towards "zero".
        checks: Validation functions for the kernel's own arguments.
        options: Fixed values for the kernel's own arguments.
        estimators: The supported ways to combine classes, with the two defaults first.
        symmetric: Whether the score is the same whichever of two classes is the event.
        estimator: A fixed way to combine classes, or None to choose by the number of classes.
        event_level: A fixed event (positive class), or None to use the outcome's.
        na_rm: Whether rows with a missing value are left out.
        by: The column whose groups it compares, if it is a fairness metric.
        needs: The type of prediction that it scores: "numeric", "interval", "class", "prob",
            "quantile", "time" or "survival".
        arity: The number of arrays that the kernel takes before its own arguments.
    """

    name: str
    kernel: Callable[..., Any]
    direction: Direction
    checks: Checks = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    estimators: tuple[str, ...] = ()
    symmetric: bool = False
    estimator: str | None = None
    event_level: EventLevel = None
    na_rm: bool = True
    by: str | None = None

    needs: ClassVar[Needs]
    arity: ClassVar[int] = 3

    def __repr__(self) -> str:
        settings = {"estimator": self.estimator, "event_level": self.event_level, **self.options}
        settings = {"by": self.by, **settings}
        shown = "".join(f", {k}={v!r}" for k, v in settings.items() if v is not None)
        return f"<{self.needs} metric {self.name}: {self.direction}{shown}>"

    def __call__(
        self,
        table: Data | None = None,
        /,
        *columns: Selection,
        data: Data | None = None,
        truth: Selection | None = None,
        estimate: Selection | None = None,
        estimator: Estimator | None = None,
        na_rm: bool | None = None,
        case_weights: Weights = None,
        event_level: EventLevel = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Score a data frame, or each group of `frame.groupby(...)`.

        Name the observed column and then the predictions, as in `rmse(data, "y", ".pred")`.
        `options` are the metric's own arguments, such as `beta`. `help()` describes them all.
        """
        metric = self.tweaked(estimator=estimator, event_level=event_level, na_rm=na_rm, **options)
        # One argument would do, but beside **options mypy would then refuse frame.pipe(metric).
        given = [each for each in (table, data) if each is not None]
        if len(given) != 1:
            raise SpecError(f"Give {self.name}() one table: first, or as `data`.")
        groups = Groups.of(given[0])
        inputs = groups.inputs([self.needs], columns, truth, estimate, case_weights)
        return score_groups([metric], groups, inputs)

    @property
    def vec(self) -> VectorMetric[float]:
        """The metric as a function of vectors that returns a float. `rmse.vec` is `rmse_vec`."""
        return VectorMetric(self, f"{self.name}_vec")

    @property
    def mode(self) -> Mode:
        """The mode of the models that this metric scores."""
        return MODE_OF[self.needs]

    @property
    def needs_event(self) -> bool:
        """Whether, with two classes, it takes from the outcome which of them is the event."""
        return False

    def require_kernel(self) -> None:
        """Raise if the metric cannot be computed, because it was saved by its name only."""

    @property
    def option_names(self) -> list[str]:
        """The names of the metric's own arguments, such as `beta`."""
        return [option.name for option in self._options()]

    def tweaked(self, /, **arguments: Any) -> Self:
        """Return a copy with some arguments fixed. None leaves an argument as it is."""
        given = {name: value for name, value in arguments.items() if value is not None}
        if not given:
            return self
        shared: dict[str, Callable[[str, Any], Any]] = {"na_rm": flag}
        if self.mode == "classification":
            shared["event_level"] = _event_level
        if self.estimators:
            shared["estimator"] = partial(one_of, options=self.estimators)
        settings = {name: shared[name](name, given.pop(name)) for name in shared if name in given}
        own = self.option_names if given else []
        for name, value in given.items():
            if name not in own:
                known = [*own, *shared]
                raise SpecError(
                    f"{self.name} has no argument {name!r}.{did_you_mean(name, known)} "
                    f"Its settings are {listing(known)}."
                )
            given[name] = self.checks[name](name, value) if name in self.checks else value
        return replace(self, options={**self.options, **given}, **settings)

    @abstractmethod
    def resolve(self, outcome: Outcome) -> tuple[str, int | None]:
        """Choose the estimator for an outcome, and the event's class code if it needs one."""

    def settings(self, outcome: Outcome, eval_time: tuple[float, ...]) -> list[Settings]:
        """For each score that the metric gives, the kernel's arguments that the user does not fix.

        A metric gives one score, unless it gives one for each evaluation time.
        """
        return [{}]

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Compute the score of rows that have no missing values."""
        return self.kernel(rows.truth, rows.estimate, rows.weights, **self.options)

    def _options(self) -> list[inspect.Parameter]:
        """The kernel's own arguments, such as `beta`."""
        return list(inspect.signature(self.kernel).parameters.values())[self.arity :]

    def _signature_of(self, call: Callable[..., Any]) -> inspect.Signature:
        """The signature of a `__call__`, with only this metric's arguments, and their defaults."""
        signature = inspect.signature(call)
        parameters = {name: p for name, p in signature.parameters.items() if name != "options"}
        if not self.estimators:
            del parameters["estimator"]
        if self.mode != "classification":
            del parameters["event_level"]
        for option in self._options():
            if option.default is not option.empty:
                parameters.setdefault(option.name, option.replace(kind=option.KEYWORD_ONLY))
        fixed = {"estimator": self.estimator, "event_level": self.event_level, "na_rm": self.na_rm}
        fixed |= self.options
        shown = [p.replace(default=fixed.get(name, p.default)) for name, p in parameters.items()]
        return signature.replace(parameters=shown)

    def _signature(self) -> inspect.Signature:
        return self._signature_of(self.__call__)

    def _help(self) -> str:
        args = _ARGS | {"columns": COLUMNS.get(self.needs, _ARGS["columns"])}
        returns = "A frame with any group keys, `.metric`, `.estimator` and the score, `.estimate`."
        return self._completed(self.kernel.__doc__, args | self._estimator_help(), returns)

    def _estimator_help(self) -> dict[str, str]:
        if not self.estimators:
            return {}
        default = f'Default: "binary" with two classes, and "{self.estimators[1]}" with more.'
        lines = [f'"{name}" {_ESTIMATORS[name]}' for name in self.estimators]
        return {"estimator": "\n".join(["How to combine the classes.", *lines, default])}


@dataclass(frozen=True, repr=False)
class VectorMetric(FunctionLike, Generic[R]):
    """The `_vec` form of a metric, which takes vectors.

    It returns a float or, if the metric gives a score for each time, a frame of them.
    """

    metric: Metric
    name: str

    def __repr__(self) -> str:
        return f"<vector form of the metric {self.metric.name}>"

    def __call__(
        self,
        truth: Vector,
        estimate: Vector,
        *,
        estimator: Estimator | None = None,
        na_rm: bool | None = None,
        case_weights: Vector | None = None,
        event_level: EventLevel = None,
        **options: Any,
    ) -> R:
        """Score observed values against predictions, matched by position.

        `options` are the metric's own arguments, such as `beta`. `help()` describes them all.
        """
        options |= {"estimator": estimator, "event_level": event_level, "na_rm": na_rm}
        metric = self.metric.tweaked(**options)
        scorer, rows = _read([metric], vector_inputs(metric.needs, truth, estimate, case_weights))
        scores = scorer.score(rows)
        scorer.warn_of_undefined(scores)
        by_time = {".eval_time": scorer.times, ".estimate": scores}
        return cast(R, float(scores[0]) if scorer.times[0] is None else pd.DataFrame(by_time))

    def _signature(self) -> inspect.Signature:
        return self.metric._signature_of(self.__call__)

    def _help(self) -> str:
        metric, returns = self.metric, "The score as a float, which is NaN if it is undefined."
        args = _VECTOR_ARGS | {"estimate": ESTIMATES.get(metric.needs, _VECTOR_ARGS["estimate"])}
        if metric.mode == "censored regression":
            args["truth"] = _CENSORED_TRUTH
        return self._completed(metric.kernel.__doc__, args | metric._estimator_help(), returns)


@dataclass(frozen=True)
class Scorer:
    """Metrics bound to one outcome, so that scoring a fold needs no further validation.

    The sequences have an entry for each score, so a metric of each evaluation time is repeated.

    Attributes:
        metrics: The metrics. The first is the one to select by.
        estimators: How each metric combines classes.
        events: The class code of each metric's event, or None if it needs none.
        classes: The number of classes, which is 0 in regression.
        mode: The outcome's mode.
        times: The evaluation time of each score, or None if it is not of one time.
        eval_time: The times that the columns of `Prediction.survival` are for.
        level: The level of the intervals to score, or None if no metric scores intervals.
        settings: Each kernel's further arguments, such as the outcome's quantile levels.
        groups: For each column that a metric compares groups by, its codes in the whole table.
    """

    metrics: tuple[Metric, ...]
    estimators: tuple[str, ...]
    events: tuple[int | None, ...]
    classes: int
    mode: Mode
    times: tuple[float | None, ...] = ()
    eval_time: tuple[float, ...] = ()
    level: float | None = None
    settings: tuple[Settings, ...] = ()
    groups: Mapping[str, Ints] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", self.times or (None,) * len(self.metrics))
        object.__setattr__(self, "settings", self.settings or ({},) * len(self.metrics))

    @classmethod
    def of(
        cls,
        metrics: Sequence[Metric],
        outcome: Outcome,
        eval_time: Sequence[float] = (),
        table: pd.DataFrame | None = None,
    ) -> Scorer:
        """Resolve each metric's estimator, event and settings, or raise if that is not possible.

        A fairness metric needs the `table` that the scored rows will come from.
        """
        groups = {m.by: _group_codes(m, table) for m in metrics if m.by is not None}
        eval_time, level = tuple(map(float, eval_time)), _shared_level(metrics)
        scores = [(m, each) for m in metrics for each in m.settings(outcome, eval_time)]
        metrics = [metric for metric, _ in scores]
        settings = [{"level": level} if m.needs == "interval" else each for m, each in scores]
        resolved = [metric.resolve(with_event(outcome, metric.event_level)) for metric in metrics]
        estimators, events = zip(*resolved, strict=True)
        times = tuple(each.get("eval_time") for each in settings)
        bound = len(outcome.levels), metrics[0].mode, times, eval_time, level, tuple(settings)
        return cls(tuple(metrics), estimators, events, *bound, groups=groups)

    def with_groups(self, prediction: Prediction, rows: Ints) -> Prediction:
        """Add to a prediction the groups of its rows, which are at these positions in the table."""
        if not self.groups:
            return prediction
        return replace(prediction, groups=np.column_stack([g[rows] for g in self.groups.values()]))

    @property
    def names(self) -> tuple[str, ...]:
        """The metrics' names, in the order given. The first is the one to select by."""
        return tuple(metric.name for metric in self.metrics)

    @property
    def labels(self) -> tuple[str, ...]:
        """A distinct name for each score, such as `brier_survival at 100`."""
        scores = zip(self.names, self.times, strict=True)
        return tuple(name if time is None else f"{name} at {time:.10g}" for name, time in scores)

    @property
    def directions(self) -> tuple[Direction, ...]:
        """Which way each metric is better."""
        return tuple(metric.direction for metric in self.metrics)

    @property
    def report_order(self) -> list[int]:
        """The metrics' positions as tables list them: those of probabilities come last."""
        return sorted(range(len(self.metrics)), key=lambda i: self.metrics[i].needs == "prob")

    def position(self, metric: object = None, eval_time: object = None) -> int:
        """The index of a score, given its metric or that metric's name. None means the first."""
        given = self.names[0] if metric is None else getattr(metric, "name", metric)
        name = one_of("metric", given, dict.fromkeys(self.names))
        own = {self.times[i]: i for i, each in enumerate(self.names) if each == name}
        if eval_time is None:
            return self.names.index(name)
        if None in own:
            raise SpecError(f"{name} has no score for each time. Leave `eval_time` out.")
        return own[one_of("eval_time", number("eval_time", eval_time), own)]

    def describe(self, positions: Sequence[int] | Ints) -> dict[str, NDArray[Any]]:
        """The columns that name some scores: `.metric`, `.estimator` and perhaps `.eval_time`."""
        columns = {".metric": np.array(self.names), ".estimator": np.array(self.estimators)}
        if any(time is not None for time in self.times):
            columns[".eval_time"] = np.array(self.times, float)
        return {name: values.take(positions) for name, values in columns.items()}

    def __call__(
        self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None = None
    ) -> Floats:
        """Score a model's predictions with each metric. An undefined score is NaN."""
        needed = {metric.needs for metric in self.metrics}
        return self.score({each: self._rows(each, truth, prediction, weights) for each in needed})

    def _rows(
        self, needs: Needs, truth: NDArray[Any], prediction: Prediction, weights: Floats | None
    ) -> Rows:
        """The part of a prediction that one type of metric scores."""
        if needs == "survival":
            curves = prediction.survival, prediction.censoring_weights
            assert curves[0] is not None and curves[1] is not None
            return Rows.of_curves(truth, self.eval_time, curves[0], curves[1], weights)
        estimate = prediction.estimate
        if needs == "prob":
            assert prediction.prob is not None
            estimate = np.asarray(prediction.prob, np.float64)
        elif needs == "interval":
            if prediction.lower is None or prediction.upper is None:
                raise SpecError(
                    f"{listing(m.name for m in self.metrics if m.needs == needs)} needs intervals, "
                    "which this model does not give. Add tailor().adjust_conformal_interval() to "
                    "its workflow."
                )
            estimate = np.array([prediction.lower, prediction.upper]).T
        groups = () if prediction.groups is None else prediction.groups.T
        named = dict(zip(self.groups, groups, strict=False))
        return Rows(truth, estimate, weights, self.classes, named)

    @np.errstate(all="ignore")
    def score(self, rows: Mapping[Needs, Rows]) -> Floats:
        """Compute each metric from the rows of the type of prediction that it needs."""
        scores, usable = [], {}
        bound = zip(self.metrics, self.estimators, self.events, self.settings, strict=True)
        for metric, estimator, event, settings in bound:
            if settings:
                metric = replace(metric, options={**metric.options, **settings})
            if metric.needs not in usable:
                usable[metric.needs] = rows[metric.needs].usable()
            kept, had_missing = usable[metric.needs]
            defined = len(kept.truth) and (metric.na_rm or not had_missing)
            value = metric.score(kept, estimator, event) if defined else math.nan
            try:
                scores.append(float(value))
            except (TypeError, ValueError) as error:
                raise SpecError(
                    f"The metric {metric.name} must return one number, not {type(value).__name__}."
                ) from error
        return np.array(scores)

    def warn_of_undefined(self, scores: Floats) -> None:
        """Give one warning for the NaNs among scores whose last axis is the metrics."""
        undefined = np.isnan(scores).reshape(-1, len(self.metrics)).sum(axis=0)
        found = compress(zip(self.labels, self.metrics, strict=True), undefined)
        if names := [label for label, metric in found if metric.na_rm]:
            cause = _UNDEFINED_WHEN[self.mode]
            cause += " in some group, there is only one group" * bool(self.groups)
            warn(
                f"The score is undefined, so NaN, for {listing(names)}. Check whether {cause}, "
                "or no row is complete."
            )


def score_groups(metrics: Sequence[Metric], groups: Groups, inputs: MetricInputs) -> pd.DataFrame:
    """Compute the table of every metric's score in every group."""
    scorer, rows = _read(metrics, inputs, groups.frame)
    rows = {needs: replace(each, groups=scorer.groups) for needs, each in rows.items()}
    parts = zip(*map(groups.split, rows.values()), strict=True)
    return score_table(scorer, [dict(zip(rows, part, strict=True)) for part in parts], groups)


def score_table(
    scorer: Scorer, parts: Sequence[Mapping[Needs, Rows]], groups: Groups | None = None
) -> pd.DataFrame:
    """Compute a table with a row for each metric and part, and the parts' group keys."""
    scores = np.array([scorer.score(part) for part in parts])
    scorer.warn_of_undefined(scores)
    order = scorer.report_order
    at = np.repeat(order, len(parts))
    table = pd.DataFrame({**scorer.describe(at), ".estimate": scores.T[order].ravel()})
    if scorer.groups:
        table.insert(1, ".by", [scorer.metrics[position].by for position in at])
    return table if groups is None else groups.keyed(table, np.arange(len(table)) % len(parts))


def _read(
    metrics: Sequence[Metric], inputs: MetricInputs, table: pd.DataFrame | None = None
) -> tuple[Scorer, dict[Needs, Rows]]:
    """Convert the user's columns to arrays, and bind the metrics to the outcome found there."""
    if metrics[0].mode != "classification":
        outcome, rows = inputs.numbers([*{metric.needs for metric in metrics}])
    else:
        named = (m.event_level for m in metrics if m.needs == "prob" and m.event_level is not None)
        outcome, rows = inputs.classes(next(named, None))
    for metric in metrics:
        # A metric with estimators only ranks the rows, so any score will do for it.
        if metric.needs == "prob" and not metric.estimators:
            inputs.require_probabilities(rows["prob"], f" for {metric.name}")
    if "quantile" in rows:
        metrics = [_with_quantile_levels(metric, inputs) for metric in metrics]
    eval_time = np.unique(rows["survival"].estimate[:, 0]).tolist() if "survival" in rows else []
    return Scorer.of(metrics, outcome, eval_time, table), rows


def _group_codes(metric: Metric, table: pd.DataFrame | None) -> Ints:
    """Number the groups that a fairness metric compares. Missing values are one group."""
    if table is None:
        raise SpecError(
            f"{metric.name} needs the column {metric.by!r}, so it works only on a data frame of "
            "predictions, in a search, in fit_resamples() or in last_fit(). Use another metric."
        )
    values = column(with_text_names(table), metric.by, "by")
    return np.asarray(pd.factorize(values)[0], np.int64)


def _with_quantile_levels(metric: Metric, inputs: MetricInputs) -> Metric:
    """Give a metric the levels that its columns are named for, or check those that it has."""
    named = inputs.quantile_levels()
    levels = metric.options.get("quantile_levels", named)
    if levels is None or len(levels) != len(inputs.matrix) or named not in (None, levels):
        raise SpecError(
            f"{metric.name} needs the level of each of {listing(c.name for c in inputs.matrix)}. "
            "Name the columns for their levels, as in '.pred_0.05', or give `quantile_levels`, "
            "with one for each column. If you do both, they must agree."
        )
    return metric.tweaked(quantile_levels=levels)


def _shared_level(metrics: Sequence[Metric]) -> float | None:
    """The level of the intervals that some metrics score, or None if they score none."""
    named = {metric.options.get("level") for metric in metrics if metric.needs == "interval"}
    if len(levels := sorted(filter(None, named))) > 1:
        raise SpecError(
            f"The metrics of one set score the same intervals, so they cannot have the levels "
            f"{listing(levels)}. Give them one level, or make a set for each."
        )
    return next(iter(levels), DEFAULT_LEVEL) if named else None


def _event_level(name: str, value: object) -> object:
    if not isinstance(value, str | int | float | np.generic):
        raise SpecError(f'`{name}` must be a class\'s label, "first" or "second", not {value!r}.')
    return value
