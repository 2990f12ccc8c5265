"""Confusion matrices."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from tidyboost.arguments import flag, one_of
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.frames import Table
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.plots.confusion import heatmap, mosaic
from tidyboost.scoring import classes
from tidyboost.scoring.metric import Estimator, Scorer, score_table
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights

if TYPE_CHECKING:
    from plotnine import ggplot

__all__ = ["ConfusionMatrix", "conf_mat"]

_AXES = ("Prediction", "Truth")


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix:
    """How often each class was predicted (rows) for each true class (columns)."""

    counts: Floats
    outcome: Outcome
    dnn: tuple[str, str] = _AXES

    def __repr__(self) -> str:
        return repr(self.table)

    @property
    def table(self) -> pd.DataFrame:
        """The counts as a frame: whole numbers, unless weights or averaging made fractions."""
        counts = self.counts if (self.counts % 1).any() else self.counts.astype(np.int64)
        index, columns = (pd.Index(self.outcome.levels, name=name) for name in self.dnn)
        return pd.DataFrame(counts, index, columns, copy=True)

    def tidy(self) -> pd.DataFrame:
        """A row for each cell, down the columns. `cell_2_1` is row 2 of column 1."""
        steps = range(1, len(self.counts) + 1)
        names = [f"cell_{row}_{column}" for column in steps for row in steps]
        return pd.DataFrame({"name": names, "value": self.table.to_numpy().ravel("F")})

    def summary(
        self,
        *,
        prevalence: float | None = None,
        beta: float = 1,
        estimator: Estimator | None = None,
        event_level: EventLevel = None,
    ) -> pd.DataFrame:
        """Every metric of predicted classes.

        Args:
            prevalence: The event's prevalence, for `ppv` and `npv`.
            beta: The weight of recall in `f_meas`.
            estimator: How to average over classes.
            event_level: Which of two classes is the event.
        """
        metrics = [
            classes.accuracy,
            classes.kap,
            classes.sens,
            classes.spec,
            classes.ppv.tweaked(prevalence=prevalence),
            classes.npv.tweaked(prevalence=prevalence),
            classes.mcc,
            classes.j_index,
            classes.bal_accuracy,
            classes.detection_prevalence,
            classes.precision,
            classes.recall,
            classes.f_meas.tweaked(beta=beta),
        ]
        metrics = [
            metric.tweaked(
                estimator=estimator if metric.estimators else None, event_level=event_level
            )
            for metric in metrics
        ]
        return score_table(
            Scorer.of(metrics, self.outcome), [{"class": Rows.of_table(self.counts)}]
        )

    def autoplot(self, type: Literal["mosaic", "heatmap"] = "mosaic") -> ggplot:
        """Draw the counts as areas (`"mosaic"`) or as a shaded table (`"heatmap"`)."""
        plots = {"mosaic": mosaic, "heatmap": heatmap}
        return plots[one_of("type", type, plots)](self.table)


@overload
def conf_mat(
    data: DataFrameGroupBy[Any, Any],
    truth: Selection,
    estimate: Selection,
    *,
    dnn: Sequence[str] = ...,
    case_weights: Weights = ...,
) -> dict[Hashable, ConfusionMatrix]: ...
@overload
def conf_mat(
    data: Table,
    truth: Selection,
    estimate: Selection,
    *,
    dnn: Sequence[str] = ...,
    case_weights: Weights = ...,
) -> ConfusionMatrix: ...
def conf_mat(
    data: Data,
    truth: Selection,
    estimate: Selection,
    *,
    dnn: Sequence[str] = _AXES,
    case_weights: Weights = None,
) -> ConfusionMatrix | dict[Hashable, ConfusionMatrix]:
    """Cross predicted classes with true ones. Rows with a missing value are left out.

    Args:
        data: The table. `frame.groupby(...)` gives a dict, with a matrix for each group's key.
        truth: The column of true classes.
        estimate: The column of predicted classes.
        dnn: The titles of the rows and of the columns.
        case_weights: The column of weights.

    Example:
        `conf_mat(predictions, "y", ".pred_class").autoplot(type="heatmap")`
    """
    if not isinstance(dnn, list | tuple) or len(dnn) != 2:
        raise SpecError(f"`dnn` must be two titles, such as {_AXES}, not {dnn!r}.")
    groups = Groups.of(data)
    outcome, rows = groups.inputs(["class"], (), truth, estimate, case_weights).classes()
    matrices = [
        ConfusionMatrix(part.usable()[0].table, outcome, (dnn[0], dnn[1]))
        for part in groups.split(rows["class"])
    ]
    if groups.keys is None:
        return matrices[0]
    keys = (key if len(key) > 1 else key[0] for key in groups.keys.itertuples(False, None))
    return dict(zip(keys, matrices, strict=True))


def resampled_confusion(
    folds: Iterable[tuple[Ints, Ints, Floats | None]],
    outcome: Outcome,
    tidy: bool,
    per_repeat: float = 1,
) -> pd.DataFrame | ConfusionMatrix:
    """The mean of the folds' matrices, or of their sums over `per_repeat` folds.

    A fold is its true classes, predictions and weights.
    """
    count = len(outcome.levels)
    if not count:
        raise SpecError(f"A confusion matrix needs classes, but {outcome.name!r} is numeric.")
    counts = per_repeat * np.mean([Rows(*fold, count).usable()[0].table for fold in folds], axis=0)
    if not flag("tidy", tidy):
        return ConfusionMatrix(counts, outcome)
    axes = map(outcome.classes, np.indices(counts.shape).reshape(2, -1))
    return pd.DataFrame({**dict(zip(_AXES, axes, strict=True)), "Freq": counts.ravel()})
