"""ROC, precision-recall, gain and lift curves."""

from __future__ import annotations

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
from tidyboost.scoring.probabilities import precision_recall, sweep
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.sources import Data, Groups, Weights

__all__ = ["gain_curve", "lift_curve", "pr_curve", "roc_curve"]


@dataclass(frozen=True)
class Curve:
    """A function from predictions to the points of a curve, which `autoplot` draws."""

    kernel: Callable[[Bools, Floats, Floats | None], Mapping[str, Floats]]
    name: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "__doc__", self.kernel.__doc__)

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
        """The curve of a frame, or of each group of `frame.groupby(...)`.

        The arguments are those of `roc_auc`. With more than two classes there is a curve for
        each against the rest, named in `.level`.
        """
        groups = Groups.of(data)
        inputs = groups.inputs(["prob"], columns, truth, estimate, case_weights)
        outcome, read = inputs.classes(event_level)
        outcome = with_event(outcome, event_level)
        many = len(outcome.levels) > 2
        events = range(len(outcome.levels)) if many else [outcome.require_event(self.name)]
        curves, owners, lacking = [], [], set()
        for group, part in enumerate(groups.split(read["prob"])):
            rows, had_gaps = part.usable()
            if not flag("na_rm", na_rm) and had_gaps:
                raise DataError(f"{self.name} met missing values. Use na_rm=True to skip them.")
            for event in events if len(rows.truth) else ():
                is_event = rows.truth == event
                if is_event.all() or not is_event.any():
                    lacking.add(outcome.levels[event])
                with np.errstate(all="ignore"):
                    curves.append(self.kernel(is_event, rows.estimate[:, event], rows.weights))
                owners.append((group, event))
        if not curves:
            raise DataError(f"{self.name} has no row with both a truth and a probability.")
        if lacking:
            warn(
                f"A curve of {listing(sorted(lacking))} has no events or nothing but events, "
                "so some of its rates may be NaN."
            )
        parts = {name: [curve[name] for curve in curves] for name in curves[0]}
        result = pd.DataFrame({n: np.concatenate(each) for n, each in parts.items()}, copy=False)
        group_of, event_of = np.repeat(owners, [*map(len, parts[result.columns[0]])], axis=0).T
        if many:
            result.insert(0, ".level", pd.Series(outcome.classes(event_of)))
        return groups.keyed(result, group_of)


def _roc(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Specificity and sensitivity at each threshold, from the lowest up.

    Example:
        `autoplot(predictions.groupby("model").pipe(roc_curve, "y", ".pred_yes"))`
    """
    thresholds, events, others = (
        np.append(x, x[-1])[::-1] for x in sweep(is_event, score, weights)
    )
    thresholds[0] = -np.inf
    return {
        ".threshold": thresholds,
        "specificity": 1 - others / others[0],
        "sensitivity": events / events[0],
    }


def _pr(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """Recall and precision at each threshold, from the highest down."""
    names = (".threshold", "recall", "precision")
    return dict(zip(names, precision_recall(is_event, score, weights), strict=True))


def _gain(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """The percentage of the events that is found by testing the highest-ranked rows."""
    _, events, others = sweep(is_event, score, weights)
    tested = events + others
    return {
        ".n": tested,
        ".n_events": events,
        ".percent_tested": tested / tested[-1] * 100,
        ".percent_found": events / events[-1] * 100,
    }


def _lift(is_event: Bools, score: Floats, weights: Floats | None) -> dict[str, Floats]:
    """How many times more events the highest-ranked rows hold than as many random rows."""
    curve = _gain(is_event, score, weights)
    curve[".lift"] = curve.pop(".percent_found") / curve[".percent_tested"]
    return curve


roc_curve = Curve(_roc, "roc_curve")
pr_curve = Curve(_pr, "pr_curve")
gain_curve = Curve(_gain, "gain_curve")
lift_curve = Curve(_lift, "lift_curve")
