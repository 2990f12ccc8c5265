"""Select the columns to score from a data frame, a grouped frame or plain vectors."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.typing import DataFrameGroupBy

from tidyboost.data.columns import Ints, kind_of
from tidyboost.data.frames import Table, as_frame, to_pandas, with_text_names
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection, as_selectors, select
from tidyboost.data.weights import CaseWeights
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.scoring.reading import Column, MetricInputs, censored_times, with_event
from tidyboost.scoring.rows import MATRICES, MODE_OF, Needs, Rows

Data: TypeAlias = "Table | DataFrameGroupBy[Any, Any]"
Vector: TypeAlias = "ArrayLike | Sequence[Any] | pd.Series[Any] | pd.Categorical | pd.DataFrame"
Weights: TypeAlias = str | CaseWeights | None

_HOW_TO_CHOOSE = {
    "prob": "No column of probabilities was chosen. Name them after the truth, as in "
    'roc_auc(data, "y", ".pred_yes") or roc_auc(data, "y", starts_with(".pred_")).',
    "quantile": "No column of quantiles was chosen. Name them after the truth, as in "
    'pinball_loss(data, "y", starts_with(".pred_")).',
    "interval": "No bounds were chosen. Name them after the truth, as in "
    'interval_score(data, "y", ".pred_lower", ".pred_upper").',
    "survival": "Name one column of survival probabilities after the truth, as in "
    'brier_survival(data, "Surv(time, event)", ".pred_survival").',
}


@dataclass(frozen=True, eq=False)
class Groups:
    """A table, and the keys and row positions of its groups. A plain frame is one group."""

    frame: pd.DataFrame
    keys: pd.DataFrame | None = None
    members: Sequence[Ints] = ()

    @classmethod
    def of(cls, data: Data) -> Groups:
        """The groups of a frame or of `frame.groupby(...)`."""
        if not isinstance(data, DataFrameGroupBy):
            if isinstance(data, pd.Series | np.ndarray | list):
                raise DataError(
                    f"`data` must be a data frame, not {type(data).__name__}. "
                    "To score two vectors, use a metric's _vec form, such as rmse_vec."
                )
            return cls(with_text_names(as_frame(data)))
        sizes: Any = data.size()
        if isinstance(sizes, pd.Series):
            keys, counts = sizes.index.to_frame(index=False), sizes.to_numpy()
        else:
            keys, counts = sizes.iloc[:, :-1], sizes.iloc[:, -1].to_numpy()
        if not counts.any():
            raise DataError("The grouped frame has no groups to score.")
        order = np.argsort(data.ngroup().to_numpy(), kind="stable")
        members = np.split(order, counts[counts > 0].cumsum())[:-1]
        return cls(with_text_names(as_frame(data.obj)), keys[counts > 0], members)

    def split(self, rows: Rows) -> list[Rows]:
        """Split rows into a part for each group."""
        return [rows] if self.keys is None else [rows.take(part) for part in self.members]

    def keyed(self, result: pd.DataFrame, groups: Ints) -> pd.DataFrame:
        """Put the group keys before a result, given the group number of each of its rows."""
        if self.keys is None:
            return result
        if clashes := [name for name in self.keys if name in result]:
            raise DataError(
                f"The result has its own column {listing(clashes)}. Rename that grouping column."
            )
        return pd.concat([self.keys.iloc[groups].reset_index(drop=True), result], axis="columns")

    def inputs(
        self,
        needs: Collection[Needs],
        columns: Sequence[Selection],
        truth: Selection | None,
        estimate: Selection | None,
        case_weights: Weights,
    ) -> MetricInputs:
        """Select the columns that a call names. Positional ones fill `truth`, then predictions."""
        rest = list(columns)
        truth = rest.pop(0) if truth is None and rest else truth
        censored = any(MODE_OF[each] == "censored regression" for each in needs)
        observed = censored_times(self.frame, truth) if censored else self._one("truth", truth)
        predicted, several = None, MATRICES.intersection(needs)
        if set(needs) != several:
            if estimate is None and rest and not several:
                estimate = rest.pop(0)
            predicted = self._one("estimate", estimate)
        elif estimate is not None and not rest:
            rest = [estimate]
        if not several and rest:
            raise SpecError(
                f"These metrics take only `truth` and `estimate`, so {listing(rest)} has no use. "
                "Leave it out, or give other arguments by name."
            )
        if isinstance(case_weights, CaseWeights):
            case_weights = case_weights.column
        weights = None if case_weights is None else self._one("case_weights", case_weights)
        matrix = [column for each in several for column in self._several(each, rest)]
        return MetricInputs(observed, predicted, matrix, weights)

    def _one(self, argument: str, selection: Selection | None) -> Column:
        if selection is None:
            raise SpecError(f'`{argument}` is missing. Name its column: {argument}="...".')
        names = select(self.frame, as_selectors(selection))
        if len(names) != 1:
            raise SpecError(f"`{argument}` must be one column, but it chooses {listing(names)}.")
        return _vector(names[0], self.frame[names[0]])

    def _several(self, needs: Needs, selections: Sequence[Selection]) -> list[Column]:
        names = select(self.frame, as_selectors(*selections))
        if len(names) > 1 and ".pred_class" in names:
            # starts_with(".pred_") catches the predicted class too.
            names = [n for n in names if n != ".pred_class" or kind_of(self.frame[n]) == "numeric"]
        if not names or (needs == "survival" and len(names) > 1):
            raise SpecError(_HOW_TO_CHOOSE[needs])
        if needs == "survival":
            return _curves(self.frame, names[0])
        return [_vector(name, self.frame[name]) for name in names]


def vector_inputs(
    needs: Needs, truth: Vector, estimate: Vector, weights: Vector | None
) -> MetricInputs:
    """Collect the arguments of a `_vec` form. Several columns may be a matrix or a frame."""
    censored = MODE_OF[needs] == "censored regression"
    observed = _censored_vectors(truth) if censored else _vector("truth", truth)
    if needs == "survival":
        predicted = _curves(to_pandas(estimate), ".pred_survival")
    else:
        predicted = _matrix(estimate) if needs in MATRICES else [_vector("estimate", estimate)]
    weight_column = None if weights is None else _vector("case_weights", weights)
    for column in filter(None, (*predicted, weight_column)):
        if len(column.values) != len(observed.values):
            raise DataError(
                f"`truth` has {counted(len(observed.values), 'value')}, but {column.name!r} has "
                f"{len(column.values):,}. Give one for each row."
            )
    if needs in MATRICES:
        return MetricInputs(observed, None, predicted, weight_column)
    return MetricInputs(observed, predicted[0], (), weight_column)


def _censored_vectors(truth: Any) -> Column:
    """Times and events, from a table of two columns."""
    truth = to_pandas(truth)
    # A pair of vectors could not be told from two rows.
    if getattr(truth, "shape", ())[1:] != (2,):
        raise DataError(
            "For a survival metric, `truth` must be a frame or an array of two columns, the times "
            'and the events, such as data[["time", "event"]].'
        )
    table = pd.DataFrame(truth).set_axis(["time", "event"], axis="columns")
    return censored_times(table, "Surv(time, event)")


def _curves(frame: Any, probability: str) -> list[Column]:
    names = [".eval_time", probability, ".weight_censored"]
    if lacking := [name for name in names if name not in getattr(frame, "columns", ())]:
        raise DataError(
            f"Scoring survival probabilities needs a frame with {listing(lacking)}. Make it with "
            "augment(new_data, eval_time=...), from data that have the outcome."
        )
    return [_vector(name, frame[name]) for name in names]


def _matrix(given: Any) -> list[Column]:
    given = to_pandas(given)
    if isinstance(given, list | tuple):
        given = np.array(given, dtype=object)
    if isinstance(given, pd.DataFrame):
        parts = list(given.items())
    elif np.ndim(given) == 2:
        parts = [(None, part) for part in np.asarray(given).T]
    else:
        parts = [(getattr(given, "name", None), given)]
    if not parts:
        raise DataError("`estimate` has no columns. Give the predictions.")
    # Only text names a class: pandas numbers unnamed columns, and classes can be numbers too.
    unnamed = "estimate" if len(parts) == 1 else "estimate[:, {}]"
    return [
        _vector(name if isinstance(name, str) else unnamed.format(position), part)
        for position, (name, part) in enumerate(parts)
    ]


def _vector(name: str, given: Any) -> Column:
    given = to_pandas(given)
    if isinstance(given, list | tuple | range):
        given = pd.Series(given)
    if getattr(given, "shape", ())[1:] == (1,):
        given = given.iloc[:, 0] if isinstance(given, pd.DataFrame) else given[:, 0]
    if getattr(given, "ndim", 0) != 1:
        raise DataError(
            f"`{name}` must be a vector, with one value for each row, not "
            f"{type(given).__name__}. To name columns, use the metric without _vec."
        )
    if isinstance(given, pd.Series | pd.Index):
        given = given.to_numpy() if isinstance(given.dtype, np.dtype) else given.array
    return Column(name, given)


@dataclass(frozen=True, eq=False)
class ClassProbabilities:
    """Observed classes and predicted probabilities, with the groups of their rows."""

    groups: Groups
    outcome: Outcome
    rows: Rows

    @classmethod
    def read(
        cls,
        data: Data,
        truth: Selection | None,
        estimate: Selection | None,
        case_weights: Weights,
        event_level: EventLevel,
    ) -> ClassProbabilities:
        """Read them from a frame. By default, the probabilities are `.pred_<level>`."""
        groups = Groups.of(data)
        named = [n for n in groups.frame if str(n).startswith(".pred_") and n != ".pred_class"]
        columns = list(map(str, named)) if estimate is None else [estimate]
        inputs = groups.inputs(["prob"], columns if truth else [], truth, None, case_weights)
        outcome, read = inputs.classes(event_level)
        inputs.require_probabilities(read["prob"])
        return cls(groups, with_event(outcome, event_level), read["prob"])

    def parts(self) -> Iterator[tuple[int, Rows]]:
        """Each group's number and complete rows, for the groups that have any."""
        parts = [part.usable()[0] for part in self.groups.split(self.rows)]
        if not any(len(rows.truth) for rows in parts):
            raise DataError("No row has both a truth and a probability.")
        return ((group, rows) for group, rows in enumerate(parts) if len(rows.truth))
