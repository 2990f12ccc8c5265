"""ROC, precision-recall, gain and lift curves."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Floats
from tidyboost.data.outcome import EventLevel
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, listing, warn
from tidyboost.scoring.decorators import Bools
from tidyboost.scoring.introspection import DATA_ARGS, PROBABILITY_COLUMNS, FunctionLike
from tidyboost.scoring.probabilities import cumulative_counts, precision_recall
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.sources import Data, Groups, Weights

__all__ = ["gain_curve", "lift_curve", "pr_curve", "roc_curve"]

_ARGS = DATA_ARGS | {
    "columns": PROBABILITY_COLUMNS,
    "na_rm": """If True, rows with a missing value are left out. If False, such a row is an error.
        Default: {default}.""",
}
_RETURNS = """A frame with any group keys and a row for each point, which `autoplot` draws. With
    more than two classes it has a curve for each class against the rest, named in `.level`."""


@dataclass(frozen=True)
class Curve(FunctionLike):
    """A function from class probabilities to the points of a curve, such as `roc_curve`."""

    kernel: Callable[[Bools, Floats, Floats | None], Mapping[str, Floats]]
    name: str

    def __repr__(self) -> str:
        return f"<curve {self.name}>"

    def __call__(
        self,
        data: Data,
        *columns: Selection,
        truth: Selection | None = None,
        estimate: Selection | None = None,
        na_rm: bool = True,
        case_weights: Weights = None,
        event_level: EventLevel = None,
    ) -> pd.DataFrame:
        """Compute the curve of a data frame, or of each group of `frame.groupby(...)`.

        Name the column of observed classes, then the probabilities. `help()` describes the rest.
        """
        groups = Groups.of(data)
        inputs = groups.inputs(["prob"], columns, truth, estimate, case_weights)
        outcome, read = inputs.classes(event_level)
        outcome = with_event(outcome, event_level)
        multiclass = len(outcome.levels) > 2
        events = range(len(outcome.levels)) if multiclass else [outcome.require_event(self.name)]
        curves, owners, degenerate = [], [], set()
        for group, part in enumerate(groups.split(read["prob"])):
            rows, had_missing = part.usable()
            if not flag("na_rm", na_rm) and had_missing:
                raise DataError(f"{self.name} met missing values. Use na_rm=True to skip them.")
            for event in events if len(rows.truth) else ():
                is_event = rows.truth == event
                if is_event.all() or not is_event.any():
                    degenerate.add(outcome.levels[event])
                with np.errstate(all="ignore"):
                    curves.append(self.kernel(is_event, rows.estimate[:, event], rows.weights))
                owners.append((group, event))
        if not curves:
            raise DataError(f"{self.name} has no row with both a truth and a probability.")
        if degenerate:
            warn(
                f"A curve of {listing(sorted(degenerate))} has no events or nothing but events, "
                "so some of its rates may be NaN."
            )
        parts = {name: [curve[name] for curve in curves] for name in curves[0]}
        result = pd.DataFrame({n: np.concatenate(each) for n, each in parts.items()}, copy=False)
        group_of, event_of = np.repeat(owners, [*map(len, parts[result.columns[0]])], axis=0).T
        if multiclass:
            result.insert(0, ".level", pd.Series(outcome.classes(event_of)))
        return groups.keyed(result, group_of)

    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.__call__)

    def _help(self) -> str:
        return self._completed(self.kernel.__doc__, _ARGS, _RETURNS)


def _roc(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Compute the receiver operating characteristic (ROC) curve.

    It gives the `specificity` and the `sensitivity` at each `.threshold`, from the lowest up. Both
    range from 0 to 1, and higher is better. `roc_auc` is the area under it.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.roc_curve(d, "y", ".pred_1")
           .threshold  specificity  sensitivity
        0        -inf          0.0          1.0
        1         0.1          0.0          1.0
        2         0.4          0.5          1.0
        3         0.6          0.5          0.5
        4         0.9          1.0          0.5
        5         inf          1.0          0.0
    """
    counts = cumulative_counts(is_event, score, weights)
    thresholds, events, others = (np.append(x, x[-1])[::-1] for x in counts)
    thresholds[0] = -np.inf
    return {
        ".threshold": thresholds,
        "specificity": 1 - others / others[0],
        "sensitivity": events / events[0],
    }


def _pr(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Compute the precision-recall curve.

    It gives the `recall` and the `precision` at each `.threshold`, from the highest down. Both
    range from 0 to 1, and higher is better. `pr_auc` is the area under it.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.pr_curve(d, "y", ".pred_1")
           .threshold  recall  precision
        0         inf     0.0   1.000000
        1         0.9     0.5   1.000000
        2         0.6     0.5   0.500000
        3         0.4     1.0   0.666667
        4         0.1     1.0   0.500000
    """
    names = (".threshold", "recall", "precision")
    return dict(zip(names, precision_recall(is_event, score, weights), strict=True))


def _gain(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Compute the cumulative gain curve: how many events the highest-ranked rows contain.

    The top `.n` rows, which are `.percent_tested` of all rows, contain `.n_events` events, which
    are `.percent_found` of all events. Higher is better, and a random model follows the diagonal.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.gain_curve(d, "y", ".pred_1")
            .n  .n_events  .percent_tested  .percent_found
        0  0.0        0.0              0.0             0.0
        1  1.0        1.0             25.0            50.0
        2  2.0        1.0             50.0            50.0
        3  3.0        2.0             75.0           100.0
        4  4.0        2.0            100.0           100.0
    """
    _, events, others = cumulative_counts(is_event, score, weights)
    tested = events + others
    return {
        ".n": tested,
        ".n_events": events,
        ".percent_tested": tested / tested[-1] * 100,
        ".percent_found": events / events[-1] * 100,
    }


def _lift(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Compute the lift curve: how much richer in events the highest-ranked rows are than all rows.

    The top `.n` rows, which are `.percent_tested` of all rows, contain `.n_events` events. That is
    `.lift` times as many as in random rows. Higher is better, and a random model has a lift of 1.

    Examples:
        >>> d = pd.DataFrame({"y": [0, 0, 1, 1], ".pred_1": [0.1, 0.6, 0.4, 0.9]})
        >>> tb.lift_curve(d, "y", ".pred_1")
            .n  .n_events  .percent_tested     .lift
        0  0.0        0.0              0.0       NaN
        1  1.0        1.0             25.0  2.000000
        2  2.0        1.0             50.0  1.000000
        3  3.0        2.0             75.0  1.333333
        4  4.0        2.0            100.0  1.000000
    """
    curve = _gain(is_event, score, weights)
    curve[".lift"] = curve.pop(".percent_found") / curve[".percent_tested"]
    return curve


roc_curve = Curve(_roc, "roc_curve")
pr_curve = Curve(_pr, "pr_curve")
gain_curve = Curve(_gain, "gain_curve")
lift_curve = Curve(_lift, "lift_curve")
