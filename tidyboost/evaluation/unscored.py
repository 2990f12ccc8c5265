"""Compare candidates fairly when some give no prediction for rows that others score.

A record's score leaves out its unscored rows, as in R. Beside it are the lowest and highest scores
that those rows could have brought. A candidate is compared by the worse of the two wherever it
skipped a row that another scored. This needs no stored predictions, and the penalty for skipping
one row is no more than that for getting it wrong.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import MODES
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError
from tidyboost.evaluation.held_scores import score_held
from tidyboost.evaluation.records import FoldResult, HoldoutPredictions, Unscored
from tidyboost.scoring.metric import Scorer


def _scorable_rows(held: HoldoutPredictions) -> NDArray[np.bool_]:
    """Which rows have an outcome and a weight, and so would be scored if they had a prediction."""
    known = ~Prediction(held.truth).missing
    return known if held.weights is None else known & (held.weights > 0)


def require_most_scored(held: HoldoutPredictions, cause: str) -> None:
    """Raise if more than half of the rows have no prediction."""
    scorable = _scorable_rows(held)
    count, total = (held.prediction.missing & scorable).sum(), scorable.sum()
    if 2 * count > total:
        raise DataError(
            f"{count:,} of the {total:,} assessment rows have no prediction, so the rest give no "
            f"fair score. {cause}"
        )


def find_unscored(scorer: Scorer, held: HoldoutPredictions, scores: Floats) -> Unscored | None:
    """The rows that `scores` leave out for want of a prediction, if there are any."""
    missing = held.prediction.missing
    if not missing.any() or not (missing := missing & _scorable_rows(held)).any():
        return None
    filled = MODES[scorer.mode].worst_predictions(
        held.prediction, held.truth, _scorable_rows(held), scorer.classes, scorer.eval_time
    )
    others = (score_held(scorer, replace(held, prediction=each)) for each in filled)
    possible = np.array([scores, *others])
    bounds = np.array([np.fmin.reduce(possible), np.fmax.reduce(possible)])
    rows = _as_bits(np.packbits(missing, bitorder="little").tobytes())
    return Unscored(rows, np.where(np.isnan(scores), np.nan, bounds))


def skipped_by_all(records: Iterable[FoldResult]) -> dict[int, int]:
    """The rows of each fold that none of these records scored, as bits like `Unscored.rows`."""
    shared: dict[int, int] = {}
    for record in records:
        if record.scores is not None:
            rows = record.unscored.rows if record.unscored else 0
            shared[record.fold] = shared.get(record.fold, rows) & rows
    return shared


def worst_case(
    scores: Floats,
    records: Iterable[FoldResult],
    shared: Mapping[int, int],
    directions: Sequence[str],
) -> Floats:
    """Scores by candidate, fold and metric, at their worst where more than `shared` is skipped."""
    low, high = scores.copy(), scores.copy()
    for record in records:
        if record.unscored and record.unscored.rows & ~shared.get(record.fold, 0):
            at = record.candidate, record.fold
            low[at], high[at] = record.unscored.bounds
    kinds = np.array(directions)
    farther = np.abs(np.nansum(low, axis=1)) > np.abs(np.nansum(high, axis=1))
    low_is_worse = (kinds == "maximize") | ((kinds == "zero") & farther)
    return np.where(np.isnan(scores), np.nan, np.where(low_is_worse[:, None], low, high))


def in_own_order(losses: Floats, own: Floats, skipped: Sequence[object]) -> Floats:
    """Reassign worst-case losses among candidates that `skipped` the same rows.

    Their `own` losses are over the same rows, and so are the better guide to their order.
    """
    groups: dict[object, list[int]] = {}
    for number in np.argsort(own, kind="stable").tolist():
        if not np.isnan(losses[number]):
            groups.setdefault(skipped[number], []).append(number)
    ordered = losses.copy()
    for numbers in groups.values():
        ordered[numbers] = np.sort(losses[numbers])
    return ordered


@lru_cache(maxsize=16)
def _as_bits(packed: bytes) -> int:
    """Convert packed bits to an integer. The cache lets a fold's records share its memory."""
    return int.from_bytes(packed, "little")
