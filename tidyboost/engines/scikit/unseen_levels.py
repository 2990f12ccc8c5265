"""Predict rows with an unseen or missing level, for an estimator that refuses one.

Only trying tells what a pipeline accepts. A level that it refuses is given as missing. If it
refuses that too, the row gets its average prediction over the levels of the training rows.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.levels import MISSING, UNSEEN, from_codes, match_levels
from tidyboost.data.prediction import Prediction
from tidyboost.errors import UnseenLevelWarning, listing, warn
from tidyboost.runtime.warnings import caught_warnings

Predict = Callable[[DesignMatrix], Prediction]

_MAX_LEVELS = 50


def predict_with_unseen(
    rows: DesignMatrix, predict: Predict, text: Collection[str]
) -> Prediction | None:
    """Predict, or return None if no level is the cause. Missing `text` is an empty document."""
    levels, changed, unseen, averaged = rows.encoder.levels, Columns(), [], {}
    usual = {name: from_codes(np.zeros(1, int), known) for name, known in levels.items()}

    def refuses(name: str, values: NDArray[np.object_], where: NDArray[np.bool_]) -> bool:
        if not where.any():
            return False
        first = np.flatnonzero(where)[:1]
        try:
            with caught_warnings():
                predict(_with_columns(rows.take(first), {**usual, name: values[first]}))
        except Exception:
            return True
        return False

    for name, known in levels.items():
        values = rows.dataset.x[name]
        codes, new_levels = match_levels(values, known)
        if name not in text and refuses(name, values, codes == UNSEEN):
            values = changed[name] = from_codes(np.maximum(codes, MISSING), known)
            unseen.append(f"{listing(new_levels, 5)} in column {name!r}")
        if not refuses(name, values, missing := values.isna()):
            continue
        if name in text:
            blank = values if "" in values.categories else values.add_categories("")
            changed[name] = blank.fillna("")
        else:
            averaged[name] = missing
    if not (changed or averaged):
        return None
    rows = _with_columns(rows, changed)
    prediction = _average_over_levels(rows, averaged, predict) if averaged else predict(rows)
    if unseen:
        treated = "the average training row" if averaged else "missing"
        warn(
            f"Levels not seen in training are treated as {treated}: {'; '.join(unseen)}.",
            UnseenLevelWarning,
        )
    return prediction


def _average_over_levels(
    rows: DesignMatrix, missing: dict[str, NDArray[np.bool_]], predict: Predict
) -> Prediction:
    """Average the predictions over the training levels, each weighted by its frequency."""
    # All the columns' levels are swept together, by quantile, and not in every combination.
    ends = {name: _cumulative_shares(rows.encoder.shares[name]) for name in missing}
    cuts = np.unique([0, *np.concatenate(list(ends.values()))])

    def filled(which: NDArray[np.intp], quantile: float) -> Prediction:
        part, x = rows.take(which), {}
        for name, where in missing.items():
            known, values = rows.encoder.levels[name], part.dataset.x[name]
            known = (*known, *match_levels(values, known)[1])
            codes = match_levels(values, known)[0]
            codes[where[which]] = np.searchsorted(ends[name], quantile)
            x[name] = from_codes(codes, known)
        return predict(_with_columns(part, x))

    unknown = np.flatnonzero(np.any(list(missing.values()), axis=0))
    mean = _weighted_mean([filled(unknown, cut) for cut in cuts[1:]], np.diff(cuts), rows)
    whole = filled(np.arange(len(rows)), 1)

    def merged(name: str) -> Any:
        if (values := getattr(whole, name)) is not None:
            values = values.copy()
            values[unknown] = getattr(mean, name)
        return values

    return Prediction(merged("estimate"), merged("prob"), merged("decision"))


def _cumulative_shares(shares: Floats) -> Floats:
    """Cumulative shares. Of many levels, those at evenly spaced rows stand for the rest."""
    ends = np.cumsum(shares)
    ends = ends / ends[-1]
    if len(ends) > _MAX_LEVELS:
        ends = np.round(ends * _MAX_LEVELS) / _MAX_LEVELS
    return np.asarray(ends)


def _weighted_mean(
    predictions: list[Prediction], weights: Floats, rows: DesignMatrix
) -> Prediction:
    """The weighted mean of several predictions of the same rows."""

    def mean(name: str) -> Floats | None:
        stacked = [getattr(each, name) for each in predictions]
        return None if stacked[0] is None else np.average(stacked, axis=0, weights=weights)

    estimates = np.array([each.estimate for each in predictions])
    if rows.mode == "regression":
        return Prediction(weights @ estimates)
    chosen = np.average(np.eye(rows.classes)[estimates], axis=0, weights=weights).argmax(axis=1)
    if (prob := mean("prob")) is not None:
        # An estimator with a rule of its own, such as a threshold, keeps it by that vote.
        most_probable = np.array([each.prob for each in predictions]).argmax(axis=2)
        chosen = np.where((most_probable == estimates).all(axis=0), prob.argmax(axis=1), chosen)
    return Prediction(chosen, prob, mean("decision"))


def _with_columns(rows: DesignMatrix, x: Columns) -> DesignMatrix:
    return replace(rows, dataset=replace(rows.dataset, x={**rows.dataset.x, **x}))
