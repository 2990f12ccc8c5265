"""A `Metric` subclass for each type of prediction, and the decorators that create them.

A kernel is the plain function of arrays that holds a metric's formula.
"""

import inspect
import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Concatenate, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Outcome
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError, counted
from tidyboost.scoring.metric import Checks, Direction, Metric
from tidyboost.scoring.rows import Needs, Rows

__all__ = ["class_metric", "event_metric", "numeric_metric", "prob_metric", "ranking_metric"]

Score: TypeAlias = float | np.floating[Any]
Bools: TypeAlias = NDArray[np.bool_]

_ARGS = {
    "direction": 'Which way is better: "minimize", "maximize" or towards "zero".',
    "checks": """Validation for the function's own arguments, by name. Each check takes the name and
        the value, and returns the value or raises. Default: no checks.""",
    "symmetric": """True if the score is the same whichever of two classes is the event, so that
        none has to be named. Default: {default}.""",
}


class NumericMetric(Metric):
    """A metric of predicted numbers, computed in 64 bits."""

    needs: ClassVar[Needs] = "numeric"

    def resolve(self, outcome: Outcome) -> tuple[str, int | None]:
        """Regression has one estimator, and no event."""
        return "standard", None

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Call the kernel on 64-bit floats."""
        truth, estimate = np.asarray(rows.truth, np.float64), np.asarray(rows.estimate, np.float64)
        return self.kernel(truth, estimate, rows.weights, **self.options)


class _AllClasses(Metric):
    """A metric with one formula for any number of classes."""

    def resolve(self, outcome: Outcome) -> tuple[str, int | None]:
        """All classes are treated alike, so no event is needed."""
        return "binary" if len(outcome.levels) <= 2 else "multiclass", None


class ProbMetric(_AllClasses):
    """A metric of all the classes' probabilities at once."""

    needs = "prob"


class ClassMetric(_AllClasses):
    """A metric of the whole confusion matrix."""

    needs = "class"
    arity = 1

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """Call the kernel on the confusion matrix."""
        return self.kernel(rows.table, **self.options)


@dataclass(frozen=True, repr=False, eq=False)
class _OneAgainstRest(Metric):
    """A metric that scores one class against the rest, and averages over classes."""

    skip_undefined: bool = False

    @property
    def needs_event(self) -> bool:
        one_sided = not self.symmetric and self.estimator in (None, "binary")
        return one_sided and self.event_level is None

    def resolve(self, outcome: Outcome) -> tuple[str, int | None]:
        binary = len(outcome.levels) <= 2
        estimator = self.estimator or self.estimators[0 if binary else 1]
        if estimator == "binary" and not binary:
            raise SpecError(
                f"estimator='binary' needs two classes, but {outcome.name!r} has "
                f"{len(outcome.levels)}. Leave it out, or use 'macro'."
            )
        if estimator != "binary":
            return estimator, None
        # Even a symmetric metric takes the event's own column: 1 - p rounds small values together.
        return estimator, outcome.event if self.symmetric else outcome.require_event(self.name)

    def _average(self, scores: Floats, sizes: Floats, estimator: str) -> Score:
        weights = sizes if estimator == "macro_weighted" else np.ones(len(scores))
        kept = (weights > 0) & ~(np.isnan(scores) & self.skip_undefined)
        return np.average(scores[kept], weights=weights[kept]) if kept.any() else np.nan


class EventMetric(_OneAgainstRest):
    """A metric of one class's true and false positives and negatives."""

    needs = "class"
    arity = 4

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """The kernel's value for the event, for the pooled counts, or averaged over classes."""
        table = rows.table
        tp, predicted, observed = table.diagonal(), table.sum(axis=1), table.sum(axis=0)
        fp = predicted - tp
        counts = np.array([tp, fp, observed - tp, observed.sum() - observed - fp])
        if estimator == "micro":
            counts = counts.sum(axis=1, keepdims=True)
        scores = np.asarray(self.kernel(*counts, **self.options))
        if scores.shape != counts.shape[1:]:
            raise SpecError(f"The metric {self.name} must return an array: a score for each class.")
        if estimator in ("binary", "micro"):
            return scores[event or 0]
        return self._average(scores, observed, estimator)


class RankingMetric(_OneAgainstRest):
    """A metric of how well one class's probability ranks the rows."""

    needs = "prob"

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """The kernel's value for the event, or averaged over classes or pairs of classes."""
        if estimator == "binary":
            return self._of_class(rows, event or 0)
        if estimator == "hand_till":
            return self._of_pairs(rows)
        scores = np.array([self._of_class(rows, code) for code in range(rows.classes)])
        sizes = np.bincount(rows.truth, rows.weights, rows.classes).astype(np.float64)
        return self._average(scores, sizes, estimator)

    def _of_class(self, rows: Rows, code: int) -> Any:
        return self.kernel(rows.truth == code, rows.estimate[:, code], rows.weights, **self.options)

    def _of_pairs(self, rows: Rows) -> Score:
        members = {code: np.flatnonzero(rows.truth == code) for code in range(rows.classes)}
        present = [code for code in members if len(members[code])]
        scores = []
        for one, other in itertools.permutations(present, 2):
            pair = np.concatenate([members[one], members[other]])
            weights = None if rows.weights is None else rows.weights[pair]
            is_event = np.arange(len(pair)) < len(members[one])
            scores.append(self.kernel(is_event, rows.estimate[pair, one], weights, **self.options))
        return np.mean(scores) if scores else np.nan


@shared_args(_ARGS)
def numeric_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Floats, Floats, Floats | None, ...], Score]], Metric]:
    """Define your own regression metric, from a function `(truth, estimate, weights)`.

    The function gets arrays of 64-bit floats with no missing values, and returns one number.
    `weights` is None if there are no case weights. Any further arguments need defaults, and become
    the metric's options.

    Returns:
        A decorator that turns the function into a `Metric` of the same name.

    Examples:
        >>> @tb.numeric_metric(direction="minimize")
        ... def max_error(truth, estimate, weights):
        ...     return abs(truth - estimate).max()
        >>> max_error.vec([1, 2, 3], [1, 2, 7])
        4.0
    """
    return metric_decorator(NumericMetric, direction, checks)


@shared_args(_ARGS)
def class_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Floats, ...], Score]], Metric]:
    """Define your own metric of predicted classes, from a function of the confusion matrix.

    The function gets a square array of weighted counts, with predicted classes in its rows and
    observed ones in its columns, and returns one number. Any further arguments need defaults, and
    become the metric's options.

    Returns:
        A decorator that turns the function into a `Metric` of the same name.

    Examples:
        >>> @tb.class_metric(direction="minimize")
        ... def error_rate(table):
        ...     return 1 - table.trace() / table.sum()
        >>> error_rate.vec(["a", "a", "b", "b"], ["a", "b", "b", "b"])
        0.25
    """
    return metric_decorator(ClassMetric, direction, checks)


@shared_args(_ARGS)
def event_metric(
    *,
    direction: Direction,
    checks: Checks | None = None,
    symmetric: bool = False,
    skip_undefined: bool = True,
) -> Callable[[Callable[Concatenate[Floats, Floats, Floats, Floats, ...], Floats]], Metric]:
    """Define your own metric of predicted classes, from a function `(tp, fp, fn, tn)`.

    The function gets the counts of true positives, false positives, false negatives and true
    negatives. Each is an array with an entry for each class taken as the event, and the function
    returns such an array too. The metric then picks the event's entry, or averages the entries. Any
    further arguments need defaults, and become the metric's options.

    Args:
        skip_undefined: If True, an average leaves out classes whose score is NaN. Default: True.

    Returns:
        A decorator that turns the function into a `Metric` of the same name.

    Examples:
        >>> @tb.event_metric(direction="minimize")
        ... def miss_rate(tp, fp, fn, tn):
        ...     return fn / (tp + fn)
        >>> miss_rate.vec([0, 1, 1], [0, 1, 0])
        0.5
    """
    estimators = ("binary", "macro", "macro_weighted", "micro")
    fields = {"symmetric": symmetric, "skip_undefined": skip_undefined}
    return metric_decorator(EventMetric, direction, checks, estimators=estimators, **fields)


@shared_args(_ARGS)
def prob_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Ints, Floats, Floats | None, ...], Score]], Metric]:
    """Define your own metric of class probabilities, from a function `(truth, prob, weights)`.

    `prob` has a column for each class, `truth` holds the column number of each row's observed
    class, and `weights` is None if there are no case weights. The function returns one number. Any
    further arguments need defaults, and become the metric's options.

    Returns:
        A decorator that turns the function into a `Metric` of the same name.

    Examples:
        >>> @tb.prob_metric(direction="maximize")
        ... def true_class_prob(truth, prob, weights):
        ...     return np.average(prob[np.arange(len(truth)), truth], weights=weights)
        >>> true_class_prob.vec([0, 1], [0.25, 0.75])
        0.75
    """
    return metric_decorator(ProbMetric, direction, checks)


@shared_args(_ARGS)
def ranking_metric(
    *,
    direction: Direction,
    checks: Checks | None = None,
    symmetric: bool = False,
    pairwise: bool = False,
) -> Callable[[Callable[Concatenate[Bools, Floats, Floats | None, ...], Score]], Metric]:
    """Define your own ranking metric, like ROC AUC, from a function `(is_event, score, weights)`.

    `is_event` is a boolean array, `score` is the event's probability, and `weights` is None if
    there are no case weights. The function returns one number. With more than two classes it is
    called for each, and the results are averaged. Any further arguments need defaults, and become
    the metric's options.

    Args:
        pairwise: If True, the default average is over pairs of classes ("hand_till"). If False, it
            is over each class against the rest ("macro"). Default: False.

    Returns:
        A decorator that turns the function into a `Metric` of the same name.

    Examples:
        >>> @tb.ranking_metric(direction="maximize")
        ... def top_precision(is_event, score, weights, k=2):
        ...     return is_event[np.argsort(-score)[:k]].mean()
        >>> top_precision.vec([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
        0.5
    """
    estimators = ("binary", *["hand_till"] * flag("pairwise", pairwise), "macro", "macro_weighted")
    return metric_decorator(
        RankingMetric, direction, checks, estimators=estimators, symmetric=symmetric
    )


def metric_decorator(
    kind: type[Metric], direction: Direction, checks: Checks | None = None, **fields: Any
) -> Callable[[Callable[..., Any]], Metric]:
    """Make a decorator that checks a kernel's arguments, and wraps it in a metric."""
    one_of("direction", direction, get_args(Direction))

    def decorate(kernel: Callable[..., Any]) -> Metric:
        if not inspect.isfunction(kernel):
            raise SpecError(f"A metric's kernel must be a function, not {type(kernel).__name__}.")
        try:
            inspect.signature(kernel).bind(*range(kind.arity))
        except TypeError as error:
            raise SpecError(
                f"The kernel {kernel.__name__} must take {counted(kind.arity, 'array')}, as the "
                f"decorator's help shows, and have a default for any other argument ({error})."
            ) from error
        if getattr(sys.modules.get(kernel.__module__), kernel.__name__, None) is not kernel:
            # The metric takes over the function's name, so pickle must look for it inside.
            kernel.__qualname__ += ".kernel"
        return kind(kernel.__name__, kernel, direction, dict(checks or {}), **fields)

    return decorate
