"""What every metric shares: its settings, its frame and vector forms, and the scorer."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Floats
from tidyboost.data.outcome import EventLevel, Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError, did_you_mean, listing, warn
from tidyboost.scoring.reading import Scored, with_event
from tidyboost.scoring.rows import Needs, Rows
from tidyboost.scoring.sources import Data, Groups, Vector, Weights, vector_inputs

__all__ = ["Metric"]

Direction: TypeAlias = Literal["minimize", "maximize", "zero"]
Estimator: TypeAlias = Literal["binary", "macro", "macro_weighted", "micro", "hand_till"]
Checks: TypeAlias = Mapping[str, Callable[[str, Any], Any]]


@dataclass(frozen=True, repr=False, eq=False)
class Metric(ABC):
    """A score of predictions. Call it on a frame, use `.vec` on vectors, or put it in a set.

    Attributes:
        name: What `.metric` calls it.
        kernel: Its formula.
        direction: Which way is better: "minimize", "maximize" or towards "zero".
        options: Values for the kernel's own arguments.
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

    needs: ClassVar[Needs]
    arity: ClassVar[int] = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "__doc__", self.kernel.__doc__)

    def __repr__(self) -> str:
        settings = {"estimator": self.estimator, "event_level": self.event_level, **self.options}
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
        """Score a frame, or each group of `frame.groupby(...)`.

        Args:
            table: The table.
            *columns: The truth, unless given by name; then the estimate or the probabilities.
            data: The table, when it is given by name.
            truth: The column of observed values.
            estimate: The column of predicted numbers or classes.
            estimator: How to average over classes.
            na_rm: If False, a missing value makes the score NaN. By default its row is left out.
            case_weights: The column of weights.
            event_level: Which of two classes is the event: a label, "first" or "second".
            **options: The metric's own arguments, such as `beta` for `f_meas`.

        Returns:
            Any group keys, `.metric`, `.estimator` and `.estimate`.
        """
        metric = self.tweaked(estimator=estimator, event_level=event_level, na_rm=na_rm, **options)
        # One argument would do, but beside **options mypy would then refuse frame.pipe(metric).
        given = [each for each in (table, data) if each is not None]
        if len(given) != 1:
            raise SpecError(f"Give {self.name}() one table: first, or as `data`.")
        groups = Groups.of(given[0])
        inputs = groups.inputs([self.needs], columns, truth, estimate, case_weights)
        return score_groups([metric], groups, inputs)

    def vec(
        self,
        truth: Vector,
        estimate: Vector,
        *,
        estimator: Estimator | None = None,
        na_rm: bool | None = None,
        case_weights: Vector | None = None,
        event_level: EventLevel = None,
        **options: Any,
    ) -> float:
        """Score vectors, matched by position. The arguments are those of the frame form."""
        metric = self.tweaked(estimator=estimator, event_level=event_level, na_rm=na_rm, **options)
        scorer, rows = _read([metric], vector_inputs(self.needs, truth, estimate, case_weights))
        scores = scorer.score(rows)
        scorer.warn_of_undefined(scores)
        return float(scores[0])

    @property
    def mode(self) -> Mode:
        """The kind of model that this metric scores."""
        return "regression" if self.needs == "numeric" else "classification"

    def tweaked(self, /, **arguments: Any) -> Self:
        """The metric with some arguments fixed. None leaves an argument as it is."""
        given = {name: value for name, value in arguments.items() if value is not None}
        if not given:
            return self
        shared: dict[str, Callable[[str, Any], Any]] = {"na_rm": flag}
        if self.needs != "numeric":
            shared["event_level"] = _event_level
        if self.estimators:
            shared["estimator"] = partial(one_of, options=self.estimators)
        settings = {name: shared[name](name, given.pop(name)) for name in shared if name in given}
        own = list(inspect.signature(self.kernel).parameters)[self.arity :] if given else []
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
    def method(self, outcome: Outcome) -> tuple[str, int | None]:
        """The estimator for this outcome, and the position of the event if it takes one."""

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """The score of rows that have no gaps."""
        return self.kernel(rows.truth, rows.estimate, rows.weights, **self.options)


@dataclass(frozen=True)
class Scorer:
    """Metrics made ready for one outcome, so that scoring is arithmetic alone."""

    metrics: tuple[Metric, ...]
    estimators: tuple[str, ...]
    events: tuple[int | None, ...]
    classes: int

    @classmethod
    def of(cls, metrics: Sequence[Metric], outcome: Outcome) -> Scorer:
        """Settle each metric's estimator and event, or raise."""
        methods = [metric.method(with_event(outcome, metric.event_level)) for metric in metrics]
        estimators, events = zip(*methods, strict=True)
        return cls(tuple(metrics), estimators, events, len(outcome.levels))

    @property
    def names(self) -> tuple[str, ...]:
        """The metrics' names, in the order given. The first is the one to select by."""
        return tuple(metric.name for metric in self.metrics)

    @property
    def directions(self) -> tuple[Direction, ...]:
        """Which way each metric is better."""
        return tuple(metric.direction for metric in self.metrics)

    @property
    def report_order(self) -> list[int]:
        """The metrics' positions as tables list them: those of probabilities come last."""
        return sorted(range(len(self.metrics)), key=lambda i: self.metrics[i].needs == "prob")

    def __call__(
        self, truth: NDArray[Any], prediction: Prediction, weights: Floats | None = None
    ) -> Floats:
        """One score for each metric; NaN where it is undefined."""
        if not self.classes:
            return self.score({"numeric": Rows(truth, prediction.estimate, weights, 0)})
        rows: dict[Needs, Rows] = {"class": Rows(truth, prediction.estimate, weights, self.classes)}
        if prediction.prob is not None:
            prob = np.asarray(prediction.prob, np.float64)
            rows["prob"] = Rows(truth, prob, weights, self.classes)
        return self.score(rows)

    @np.errstate(all="ignore")
    def score(self, rows: Mapping[Needs, Rows]) -> Floats:
        """One score for each metric, from the rows of each kind of prediction."""
        scores, usable = [], {}
        for metric, estimator, event in zip(
            self.metrics, self.estimators, self.events, strict=True
        ):
            if metric.needs not in usable:
                usable[metric.needs] = rows[metric.needs].usable()
            kept, had_gaps = usable[metric.needs]
            defined = len(kept.truth) and (metric.na_rm or not had_gaps)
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
        if names := [
            m.name for m, nan in zip(self.metrics, undefined, strict=True) if nan and m.na_rm
        ]:
            cause = "a class is never observed or never predicted"
            warn(
                f"The score is undefined, so NaN, for {listing(names)}. Check whether "
                f"{cause if self.classes else 'a column is constant or zero'}, "
                "or no row is complete."
            )


def score_groups(metrics: Sequence[Metric], groups: Groups, inputs: Scored) -> pd.DataFrame:
    """The table of every metric's score in every group."""
    scorer, rows = _read(metrics, inputs)
    parts = zip(*map(groups.split, rows.values()), strict=True)
    return score_table(scorer, [dict(zip(rows, part, strict=True)) for part in parts], groups)


def score_table(
    scorer: Scorer, parts: Sequence[Mapping[Needs, Rows]], groups: Groups | None = None
) -> pd.DataFrame:
    """A row for each metric and part, with the parts' group keys if there are any."""
    scores = np.array([scorer.score(part) for part in parts])
    scorer.warn_of_undefined(scores)
    order = scorer.report_order
    table = pd.DataFrame(
        {
            ".metric": np.repeat(np.take(scorer.names, order), len(parts)),
            ".estimator": np.repeat(np.take(scorer.estimators, order), len(parts)),
            ".estimate": scores.T[order].ravel(),
        }
    )
    return table if groups is None else groups.keyed(table, np.arange(len(table)) % len(parts))


def _read(metrics: Sequence[Metric], inputs: Scored) -> tuple[Scorer, dict[Needs, Rows]]:
    if metrics[0].needs == "numeric":
        outcome, rows = inputs.numbers()
    else:
        named = (m.event_level for m in metrics if m.needs == "prob" and m.event_level is not None)
        outcome, rows = inputs.classes(next(named, None))
    for metric in metrics:
        # A metric with estimators only ranks the rows, so any score will do for it.
        if metric.needs == "prob" and not metric.estimators:
            inputs.require_probabilities(rows["prob"], f" for {metric.name}")
    return Scorer.of(metrics, outcome), rows


def _event_level(name: str, value: object) -> object:
    if not isinstance(value, str | int | float | np.generic):
        raise SpecError(f'`{name}` must be a class\'s label, "first" or "second", not {value!r}.')
    return value
