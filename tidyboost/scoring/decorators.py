"""The shapes of kernel, and the decorators that make a metric of each."""

import inspect
import itertools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Concatenate, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.outcome import Outcome
from tidyboost.errors import SpecError, counted
from tidyboost.scoring.metric import Checks, Direction, Metric
from tidyboost.scoring.rows import Needs, Rows, mean

__all__ = ["class_metric", "event_metric", "numeric_metric", "prob_metric", "ranking_metric"]

Score: TypeAlias = float | np.floating[Any]
Bools: TypeAlias = NDArray[np.bool_]
M = TypeVar("M", bound=Metric)


class BlockwiseMetric(Metric):
    """A metric of predicted numbers, whose kernel takes 32-bit ones as they are."""

    needs: ClassVar[Needs] = "numeric"

    def method(self, outcome: Outcome) -> tuple[str, int | None]:
        """There is one way to compute it."""
        return "standard", None


class NumericMetric(BlockwiseMetric):
    """A metric of predicted numbers, in 64 bits."""

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """The kernel's value."""
        truth, estimate = np.asarray(rows.truth, np.float64), np.asarray(rows.estimate, np.float64)
        return self.kernel(truth, estimate, rows.weights, **self.options)


class ProbMetric(Metric):
    """A metric of all the classes' probabilities at once."""

    needs = "prob"

    def method(self, outcome: Outcome) -> tuple[str, int | None]:
        """It treats every class alike."""
        return _all_classes(outcome), None


class ClassMetric(Metric):
    """A metric of the whole confusion matrix."""

    needs = "class"
    arity = 1

    def method(self, outcome: Outcome) -> tuple[str, int | None]:
        """It treats every class alike."""
        return _all_classes(outcome), None

    def score(self, rows: Rows, estimator: str, event: int | None) -> Any:
        """The kernel's value."""
        return self.kernel(rows.table, **self.options)


@dataclass(frozen=True, repr=False, eq=False)
class _OneAgainstRest(Metric):
    skip_undefined: bool = False

    def method(self, outcome: Outcome) -> tuple[str, int | None]:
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
        return mean(scores[kept], weights[kept])


class EventMetric(_OneAgainstRest):
    """A metric of one class's hits and misses, averaged if there are more than two classes."""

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
    """A metric of how one class's probability orders the rows."""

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
            scores.append(
                self.kernel(is_event, rows.estimate[:, one][pair], weights, **self.options)
            )
        return mean(np.array(scores), None)


def numeric_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Floats, Floats, Floats | None, ...], Score]], Metric]:
    """Make a metric of `kernel(truth, estimate, weights)`, for predicted numbers.

    The kernel gets float arrays with no gaps; `weights` is None if there are none. Its further
    arguments, which need defaults, become the metric's options.

    Args:
        direction: Which way is better: "minimize", "maximize" or towards "zero".
        checks: For any option, a function of its name and value that returns the value or raises.

    Example:
        ```python
        @numeric_metric(direction="minimize")
        def worst_error(truth, estimate, weights):
            return abs(truth - estimate).max()
        ```
    """
    return _decorator(NumericMetric, direction, checks)


def blockwise_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Floats, Floats, Floats | None, ...], Score]], Metric]:
    """As `numeric_metric`, for a kernel that widens 32-bit numbers a block of rows at a time."""
    return _decorator(BlockwiseMetric, direction, checks)


def class_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Floats, ...], Score]], Metric]:
    """Make a metric of `kernel(table)`: the confusion matrix, with predictions in its rows.

    The arguments are those of `numeric_metric`.
    """
    return _decorator(ClassMetric, direction, checks)


def event_metric(
    *,
    direction: Direction,
    checks: Checks | None = None,
    symmetric: bool = False,
    skip_undefined: bool = True,
) -> Callable[[Callable[Concatenate[Floats, Floats, Floats, Floats, ...], Floats]], Metric]:
    """Make a metric of `kernel(tp, fp, fn, tn)`, for predicted classes.

    Each array has an entry for each class taken as the event, and so has the kernel's result.

    Args:
        direction: Which way is better: "minimize", "maximize" or towards "zero".
        checks: As in `numeric_metric`.
        symmetric: Whether two classes give one score, so that no event need be named.
        skip_undefined: Whether an average leaves out classes whose score is NaN.
    """
    estimators = ("binary", "macro", "macro_weighted", "micro")
    traits = {"symmetric": symmetric, "skip_undefined": skip_undefined}
    return _decorator(EventMetric, direction, checks, estimators=estimators, **traits)


def prob_metric(
    *, direction: Direction, checks: Checks | None = None
) -> Callable[[Callable[Concatenate[Ints, Floats, Floats | None, ...], Score]], Metric]:
    """Make a metric of `kernel(truth, prob, weights)`, for class probabilities.

    `prob` has a column for each class, and `truth` holds the true class's column number. The
    arguments are those of `numeric_metric`.
    """
    return _decorator(ProbMetric, direction, checks)


def ranking_metric(
    *,
    direction: Direction,
    checks: Checks | None = None,
    symmetric: bool = False,
    pairwise: bool = False,
) -> Callable[[Callable[Concatenate[Bools, Floats, Floats | None, ...], Score]], Metric]:
    """Make a metric of `kernel(is_event, score, weights)`, for one class's probability.

    Args:
        direction: Which way is better: "minimize", "maximize" or towards "zero".
        checks: As in `numeric_metric`.
        symmetric: Whether two classes give one score, so that no event need be named.
        pairwise: Whether to average over pairs of classes by default ("hand_till"), and not
            over each class against the rest ("macro").
    """
    estimators = ("binary", *["hand_till"] * flag("pairwise", pairwise), "macro", "macro_weighted")
    return _decorator(RankingMetric, direction, checks, estimators=estimators, symmetric=symmetric)


def _decorator(
    kind: type[M], direction: Direction, checks: Checks | None, **traits: Any
) -> Callable[[Callable[..., Any]], M]:
    one_of("direction", direction, get_args(Direction))

    def decorate(kernel: Callable[..., Any]) -> M:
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
        return kind(kernel.__name__, kernel, direction, dict(checks or {}), **traits)

    return decorate


def _all_classes(outcome: Outcome) -> str:
    return "binary" if len(outcome.levels) <= 2 else "multiclass"
