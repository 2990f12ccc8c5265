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
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.plots.confusion import heatmap, mosaic
from tidyboost.scoring import classes
from tidyboost.scoring.introspection import DATA_ARGS
from tidyboost.scoring.metric import Estimator, Scorer, score_table
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights

if TYPE_CHECKING:
    from plotnine import ggplot

__all__ = ["ConfusionMatrix", "conf_mat"]

_AXES = ("Prediction", "Truth")


@dataclass(frozen=True, repr=False, eq=False)
class ConfusionMatrix:
    """How often each class was predicted (rows) for each observed class (columns).

    `conf_mat` makes one. Read it with `table`, score it with `summary`, or draw it with `autoplot`.

    Attributes:
        counts: The weighted counts, as a square array.
        outcome: The outcome, whose levels label the rows and the columns.
        dnn: The titles of the rows and of the columns.
    """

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
        """List the cells of the confusion matrix, column by column.

        Returns:
            A frame of `name` and `value`, in which `cell_2_1` is row 2 of column 1.

        Examples:
            >>> d = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
            >>> tb.conf_mat(d, "y", ".pred_class").tidy()
                   name  value
            0  cell_1_1      2
            1  cell_2_1      0
            2  cell_1_2      1
            3  cell_2_2      2
        """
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
        """Compute every metric of predicted classes from the confusion matrix.

        Args:
            prevalence: Fraction of events in the population, for `ppv` and `npv`. Default: that in
                the data.
            beta: How many times more important recall is than precision in `f_meas`. Default: 1.
            estimator: How to combine the classes: "binary", "macro", "macro_weighted" or "micro".
                Default: "binary" with two classes, and "macro" with more.
            event_level: Which of two classes is the event: its label, "first" or "second".
                Default: the first level of a categorical, or 1 or True.

        Returns:
            A frame of `.metric`, `.estimator` and `.estimate`, with a row for each of 13 metrics.

        Examples:
            >>> d = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
            >>> tb.conf_mat(d, "y", ".pred_class").summary().head(3)
                .metric .estimator  .estimate
            0  accuracy     binary   0.800000
            1       kap     binary   0.615385
            2      sens     binary   0.666667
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
            m.tweaked(estimator=estimator if m.estimators else None, event_level=event_level)
            for m in metrics
        ]
        scorer = Scorer.of(metrics, self.outcome)
        return score_table(scorer, [{"class": Rows.of_table(self.counts)}])

    def autoplot(self, type: Literal["mosaic", "heatmap"] = "mosaic") -> ggplot:
        """Plot the confusion matrix.

        Args:
            type: "mosaic" draws the counts as areas, and "heatmap" as a shaded table.
                Default: "mosaic".

        Returns:
            A plotnine plot.

        Examples:
            >>> d = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
            >>> plot = tb.conf_mat(d, "y", ".pred_class").autoplot(type="heatmap")
            >>> plot.labels.x, plot.labels.y
            ('Truth', 'Prediction')
        """
        plots = {"mosaic": mosaic, "heatmap": heatmap}
        return plots[one_of("type", type, plots)](self.table)


@overload
@shared_args(DATA_ARGS)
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
@shared_args(DATA_ARGS)
def conf_mat(
    data: Data,
    truth: Selection,
    estimate: Selection,
    *,
    dnn: Sequence[str] = _AXES,
    case_weights: Weights = None,
) -> ConfusionMatrix | dict[Hashable, ConfusionMatrix]:
    """Compute a confusion matrix, which counts each pair of predicted and observed class.

    Rows with a missing value are left out. Predictions are in the rows, as in R, so the matrix is
    the transpose of scikit-learn's.

    Args:
        truth: Name of the column of observed classes.
        estimate: Name of the column of predicted classes.
        dnn: Titles of the rows and of the columns. Default: ("Prediction", "Truth").

    Returns:
        A `ConfusionMatrix`, or for a grouped frame a dict with one for each group's key.

    Examples:
        >>> d = pd.DataFrame({"y": [1, 1, 1, 0, 0], ".pred_class": [1, 1, 0, 0, 0]})
        >>> tb.conf_mat(d, "y", ".pred_class")
        Truth       0  1
        Prediction
        0           2  1
        1           0  2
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
    """Average the folds' confusion matrices, or their sums over `per_repeat` folds.

    Each fold is given as its observed classes, predicted classes and weights.
    """
    count = len(outcome.levels)
    counts = per_repeat * np.mean([Rows(*fold, count).usable()[0].table for fold in folds], axis=0)
    if not flag("tidy", tidy):
        return ConfusionMatrix(counts, outcome)
    axes = map(outcome.classes, np.indices(counts.shape).reshape(2, -1))
    return pd.DataFrame({**dict(zip(_AXES, axes, strict=True)), "Freq": counts.ravel()})
