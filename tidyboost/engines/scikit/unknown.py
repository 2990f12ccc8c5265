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

_MOST_LEVELS = 50


def predict_unknown(
    rows: DesignMatrix, predict: Predict, text: Collection[str]
) -> Prediction | None:
    """Predictions, or None if no level is the trouble. Missing `text` is an empty document."""
    levels, changed, unseen, averaged = rows.encoder.levels, Columns(), [], {}
    usual = {name: from_codes(np.zeros(1, int), known) for name, known in levels.items()}

    def refuses(name: str, values: NDArray[np.object_], where: NDArray[np.bool_]) -> bool:
        if not where.any():
            return False
        first = np.flatnonzero(where)[:1]
        try:
            with caught_warnings():
                predict(_with(rows.take(first), {**usual, name: values[first]}))
        except Exception:
            return True
        return False

    for name, known in levels.items():
        values = rows.dataset.x[name]
        codes, strangers = match_levels(values, known)
        if name not in text and refuses(name, values, codes == UNSEEN):
            values = changed[name] = from_codes(np.maximum(codes, MISSING), known)
            unseen.append(f"{listing(strangers, 5)} in column {name!r}")
        if not refuses(name, values, missing := values.isna()):
            continue
        if name in text:
            blank = values if "" in values.categories else values.add_categories("")
            changed[name] = blank.fillna("")
        else:
            averaged[name] = missing
    if not (changed or averaged):
        return None
    rows = _with(rows, changed)
    prediction = _averaging(rows, averaged, predict) if averaged else predict(rows)
    if unseen:
        treated = "the average training row" if averaged else "missing"
        warn(
            f"Levels not seen in training are treated as {treated}: {'; '.join(unseen)}.",
            UnseenLevelWarning,
        )
    return prediction


def _averaging(
    rows: DesignMatrix, missing: dict[str, NDArray[np.bool_]], predict: Predict
) -> Prediction:
    """Sweep all the columns' levels together, so that each level counts by its share."""
    ends = {name: _ends(rows.encoder.shares[name]) for name in missing}
    cuts = np.unique([0, *np.concatenate(list(ends.values()))])

    def filled(which: NDArray[np.intp], quantile: float) -> Prediction:
        part, x = rows.take(which), {}
        for name, where in missing.items():
            known, values = rows.encoder.levels[name], part.dataset.x[name]
            known = (*known, *match_levels(values, known)[1])
            codes = match_levels(values, known)[0]
            codes[where[which]] = np.searchsorted(ends[name], quantile)
            x[name] = from_codes(codes, known)
        return predict(_with(part, x))

    unknown = np.flatnonzero(np.any(list(missing.values()), axis=0))
    mean = _mean([filled(unknown, cut) for cut in cuts[1:]], np.diff(cuts), rows.classes)
    whole = filled(np.arange(len(rows)), 1)

    def merged(name: str) -> Any:
        if (values := getattr(whole, name)) is not None:
            values = values.copy()
            values[unknown] = getattr(mean, name)
        return values

    return Prediction(merged("estimate"), merged("prob"), merged("decision"))


def _ends(shares: Floats) -> Floats:
    """Cumulative shares. Of many levels, those at evenly spaced rows stand for the rest."""
    ends = np.cumsum(shares)
    ends = ends / ends[-1]
    if len(ends) > _MOST_LEVELS:
        ends = np.round(ends * _MOST_LEVELS) / _MOST_LEVELS
    return np.asarray(ends)


def _mean(answers: list[Prediction], weights: Floats, classes: int) -> Prediction:
    def mean(name: str) -> Floats | None:
        stacked = [getattr(answer, name) for answer in answers]
        return None if stacked[0] is None else np.average(stacked, axis=0, weights=weights)

    estimates = np.array([answer.estimate for answer in answers])
    if not classes:
        return Prediction(weights @ estimates)
    chosen = np.average(np.eye(classes)[estimates], axis=0, weights=weights).argmax(axis=1)
    if (prob := mean("prob")) is not None:
        # An estimator with a rule of its own, such as a threshold, keeps it by that vote.
        likeliest = np.array([answer.prob for answer in answers]).argmax(axis=2)
        chosen = np.where((likeliest == estimates).all(axis=0), prob.argmax(axis=1), chosen)
    return Prediction(chosen, prob, mean("decision"))


def _with(rows: DesignMatrix, x: Columns) -> DesignMatrix:
    return replace(rows, dataset=replace(rows.dataset, x={**rows.dataset.x, **x}))
