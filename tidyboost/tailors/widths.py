"""A model of the size of a row's error, relative to that of other rows.

It is additive in the logarithm, with a step function of each of a few columns, and a smooth
function of the prediction. The steps are first learned from training rows, which are many. Their
errors can mislead, since a flexible model fits its hardest rows best. So a few held-out rows
decide how far to trust those steps, and add what the training rows could not show.

Every estimate is shrunk towards a constant width. Coverage never depends on this model.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Ints
from tidyboost.data.sparse import dense_only

_PREDICTION = ".pred"
_BINS, _LEVELS, _KNOTS = 6, 32, 17
_ROWS_FOR_CUTS = 256
_SCREENED_COLUMNS = 16
_ROUNDS, _LEARN_RATE = 12, 0.5
# The standard deviations by which a column must beat chance, in training and in held-out rows.
_TRAINING_EVIDENCE, _HELD_OUT_EVIDENCE = 2, 3
_FLOOR = 0.3  # added to errors of mean 1, so that the tiny ones do not dominate their logarithms
_MIN_ROWS = 5
_UNCHECKED_TRUST = 0.5
_TREND_PRIOR_SD = 0.1
_MAX_LOG_WIDTH = 2.5


class Errors(NamedTuple):
    """Some rows' encoded columns, predictions and absolute errors."""

    x: Columns
    estimate: Floats
    sizes: Floats

    @property
    def columns(self) -> Columns:
        """The columns, with the prediction as one more."""
        return {**self.x, _PREDICTION: self.estimate}

    @property
    def are_informative(self) -> bool:
        """Whether there are enough errors, of different sizes, to learn from."""
        return len(self.sizes) >= _MIN_ROWS and 0 < float(np.ptp(self.sizes)) < np.inf

    @property
    def logs(self) -> Floats:
        """The centred logarithms of the errors."""
        logs = np.log(self.sizes / self.sizes.mean() + _FLOOR)
        return np.asarray(logs - logs.mean())


@dataclass(frozen=True, eq=False)
class WidthModel:
    """Gives each row a relative width.

    Attributes:
        cuts: For each column that is used, the edges of its bins, or the codes of its commonest
            levels.
        effects: For each of those columns, what each bin adds to the logarithm of the width.
        knots: Some predictions, in ascending order.
        trend: What a prediction at each knot adds to that logarithm.
    """

    cuts: Mapping[str, NDArray[Any]]
    effects: Mapping[str, Floats]
    knots: Floats
    trend: Floats

    @classmethod
    def learn(cls, training: Errors, held_out: Errors) -> "WidthModel":
        """Learn from the errors of some training rows, and of some held-out rows, if any."""
        if len(training.sizes) < _MIN_ROWS:
            return cls({}, {}, np.zeros(1), np.zeros(1))
        columns = dense_only(training.columns)
        cuts = {name: _cuts(x) for name, x in columns.items() if isinstance(x, np.ndarray)}
        effects = {}
        if training.are_informative:
            effects = _boost(_binned(columns, cuts), training.logs, _TRAINING_EVIDENCE)
        ranks = np.linspace(0, 1, _KNOTS)
        knots, first = np.unique(np.quantile(training.estimate, ranks), return_index=True)
        trust, trend, added = _UNCHECKED_TRUST, np.zeros(len(knots)), {}
        if held_out.are_informative:
            bins, logs = _binned(held_out.columns, cuts), held_out.logs
            centred = 2 * ranks[first] - 1
            curves = np.array([centred, centred**2])
            basis = np.array(
                [
                    sum((each[bins[name]] for name, each in effects.items()), np.zeros(len(logs))),
                    *(np.interp(held_out.estimate, knots, curve) for curve in curves),
                ]
            )
            # The more the model overfits, the less its training errors say about new ones.
            prior = min(training.sizes.mean() / held_out.sizes.mean(), 1) ** 0.75
            slopes = _posterior(basis, logs, prior)
            trust, trend = slopes[0], slopes[1:] @ curves
            added = _boost(bins, logs - slopes @ basis, _HELD_OUT_EVIDENCE)
        total = {name: trust * each for name, each in effects.items()}
        total |= {name: total.get(name, 0) + each for name, each in added.items()}
        return cls({name: cuts[name] for name in total}, total, knots.astype(float), trend)

    def __call__(self, x: Columns, estimate: Floats) -> Floats:
        """Each row's relative width."""
        logs = np.interp(estimate, self.knots, self.trend)
        for name, bins in _binned({**x, _PREDICTION: estimate}, self.cuts).items():
            logs += self.effects[name][bins]
        return np.asarray(np.exp(logs.clip(-_MAX_LOG_WIDTH, _MAX_LOG_WIDTH)))


def _cuts(values: NDArray[Any]) -> NDArray[Any]:
    """The quantiles of numbers, or the commonest of the codes of levels."""
    if values.dtype.kind != "f":
        counts = np.bincount(values.astype(int) + 1)
        return np.sort(np.argsort(-counts, kind="stable")[: _LEVELS - 1]) - 1
    some = np.sort(_rounded(values[:: -(-len(values) // _ROWS_FOR_CUTS)]))
    return some[len(some) * np.arange(1, _BINS) // _BINS]


def _binned(x: Columns, cuts: Mapping[str, NDArray[Any]]) -> dict[str, Ints]:
    """Each row's bin in each column. Rare and unseen levels share the last."""
    bins: dict[str, Ints] = {}
    for name, own in cuts.items():
        values = np.asarray(x[name])
        if own.dtype.kind == "f":
            bins[name] = own.searchsorted(_rounded(values))
        else:
            at = own.searchsorted(values)
            bins[name] = np.where(own.take(at, mode="clip") == values, at, len(own))
    return bins


def _rounded(values: NDArray[Any]) -> NDArray[np.float32]:
    """Numbers in 32 bits, as a search may hold them, so that no row changes its bin outside one."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _boost(bins: Mapping[str, Ints], logs: Floats, evidence: float) -> dict[str, Floats]:
    """Fit step functions greedily, for as long as some column explains more than chance would."""
    names, rest = np.array(list(bins), object), logs - logs.mean()
    codes, effects = np.array(list(bins.values())), dict[str, Floats]()
    counts = _totals(codes, np.ones(len(rest)))
    for _ in range(_ROUNDS):
        sums, freedom = _totals(codes, rest), (counts > 0).sum(axis=1) - 1
        explained = (sums**2 / np.maximum(counts, 1)).sum(axis=1) / max(rest.var(), 1e-12)
        gains = np.where(freedom, explained - freedom - evidence * np.sqrt(2 * freedom), -np.inf)
        order = np.argsort(-gains, kind="stable")[:_SCREENED_COLUMNS]
        if gains[best := order[0]] <= 0:
            break
        # Empirical Bayes: each bin's mean is shrunk as if it had this many more rows at zero.
        df = freedom[best]
        prior_rows = len(rest) * df / (explained[best] - df) / (df + 1)
        step = _LEARN_RATE * sums[best] / (counts[best] + prior_rows)
        effects[names[best]] = effects.get(names[best], 0) + step
        rest = rest - step[codes[best]]
        names, codes, counts = names[order], codes[order], counts[order]
    return effects


def _totals(codes: Ints, values: Floats) -> Floats:
    """The sum of the values in each bin of each column."""
    return np.array([np.bincount(column, values, _LEVELS) for column in codes])


def _posterior(basis: Floats, logs: Floats, prior_trust: float) -> Floats:
    """The slopes of a Bayesian regression on the training steps and on the trend's curves."""
    centred = basis - basis.mean(axis=1, keepdims=True)
    mean = np.array([prior_trust, 0, 0])
    variances = np.array([prior_trust / 4, _TREND_PRIOR_SD**2, _TREND_PRIOR_SD**2])
    gram = variances[:, None] * (centred @ centred.T) + max(logs.var(), 1e-12) * np.eye(3)
    slopes = mean + np.linalg.solve(gram, variances * (centred @ (logs - mean @ centred)))
    slopes[0] = slopes[0].clip(0, 1.5)
    return np.asarray(slopes)
