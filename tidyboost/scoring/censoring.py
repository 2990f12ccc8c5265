"""Graf's inverse probability of censoring weights, by which survival curves are scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.survival import KaplanMeier, split


def censoring_curve(y: Floats, weights: Floats | None) -> KaplanMeier:
    """The probability of remaining uncensored, by the reverse Kaplan-Meier of the training rows.

    The curve falls to 0 if the last time is censored. As in parsnip, it is kept above that, by the
    smaller of one row's share and half its last positive value, so that weights stay finite.
    """
    curve, known = KaplanMeier.of(y, weights, reverse=True), ~np.isnan(y)
    rows = known.sum() if weights is None else weights[known].sum()
    floor = min(1 / max(rows, 1), curve.survival[curve.survival > 0].min(initial=1) / 2)
    return replace(curve, survival=np.maximum(curve.survival, floor))


def weights_from(curve: KaplanMeier, y: Floats, eval_time: Sequence[float]) -> Floats:
    """Each row's weight at each time, given the `censoring_curve`.

    A row whose status is known at a time stands in for those that were censored before theirs was.
    So its weight is one over the probability of remaining uncensored until its event, or until that
    time if it lasted longer. A row that was censored by then has the weight 0, and one with no
    outcome has NaN.
    """
    (time, event), times = split(y), np.asarray(eval_time, float)
    until_event = np.where(event, 1 / _uncensored(curve, time), 0)
    weights = np.where(time[:, None] > times, 1 / _uncensored(curve, times), until_event[:, None])
    weights[np.isnan(y)] = np.nan
    return weights


def censoring_weights(
    training_y: Floats, training_weights: Floats | None, y: Floats, eval_time: Sequence[float]
) -> Floats:
    """The weights of the rows `y`, with a column for each time, learned from the training rows."""
    return weights_from(censoring_curve(training_y, training_weights), y, eval_time)


def _uncensored(curve: KaplanMeier, times: Floats) -> Floats:
    """The curve just before each time. Nothing comes before the time 0."""
    return np.where(times > 0, curve.before(times), curve.at(times))
