"""R's kknn engine of `nearest_neighbor`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from tidyboost.arguments import flag, one_of, positive, whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import polynomial_contrasts
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.linear.scaling import standardize
from tidyboost.errors import counted, warn
from tidyboost.params import dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings

Factors: TypeAlias = tuple[tuple[int, int, bool], ...]
"""Where each factor's contrasts start and stop among the encoded columns, and if it is ordered."""


def factors_of(train: DesignMatrix) -> Factors:
    """The factors that reach kknn. As in R's workflows, a formula has made its own into numbers."""
    if train.dataset.terms:
        return ()
    encoder = train.encoder
    columns = zip(encoder.terms, encoder.widths, accumulate(encoder.widths), strict=True)
    return tuple(
        (stop - width, stop, coding == "polynomial" and width > 0)
        for ((_, coding),), width, stop in columns
        if coding != "number"
    )


def recode(x: Floats, factors: Factors) -> Floats:
    """The numeric columns, followed by each factor's indicators."""
    return np.hstack(_blocks(x, factors)) if factors else x


def recode_and_scale(
    x: Floats, factors: Factors, scale: bool, power: float
) -> tuple[Floats, Floats, Floats]:
    """Training rows, recoded and standardized, with the centres and scales. `x` is overwritten."""
    numbers, *indicators = _blocks(x, factors)
    centres, scales = standardize(numbers, np.full(numbers.shape[1], scale))
    for block in indicators:
        varies = scale and np.ptp(block, axis=0).any()
        spread = np.sqrt(block.var(axis=0, ddof=1).mean()) if varies else 1
        scales = np.append(scales, [spread * block.shape[1] ** (1 / power)] * block.shape[1])
        block /= scales[-1]
    x = np.hstack([numbers, *indicators]) if factors else numbers
    return x, np.pad(centres, (0, len(scales) - len(centres))), scales


def _blocks(x: Floats, factors: Factors) -> list[Floats]:
    """Split encoded columns into the numeric ones, then a block of indicators for each factor."""
    numeric, indicators = np.ones(x.shape[1], bool), []
    for start, stop, ordered in factors:
        contrasts, numeric[start:stop] = x[:, start:stop], False
        if ordered:
            n_levels = contrasts.shape[1] + 1
            shares = contrasts @ polynomial_contrasts(n_levels).T + 1 / n_levels
            # Rounding makes the indicators exact again, so that equal distances stay equal.
            indicators.append(np.round(1 - shares.cumsum(axis=1)[:, :-1], 10))
        else:
            indicators.append(np.column_stack([1 - contrasts.sum(axis=1), contrasts]))
    return [x.compress(numeric, axis=1) if factors else x, *indicators]


_SPARE_ROWS = 5
_MIN_DISTANCE, _TIE_TOLERANCE = 1e-6, 1e-9
_CHUNK_CELLS, _CHUNK_PAIRS = 2**22, 2**28
# A small table would not repay the loading of a compiled search.
_MIN_TREE_ROWS, _MIN_SCAN_CELLS, _MIN_NON_EUCLIDEAN_CELLS = 10_000, 2**20, 2**14
# The lower the power, the less a tree can rule out.
_MAX_TREE_COLUMNS, _TREE_COLUMNS_PER_POWER = 15, 7.5
_MIN_SPARSE_SHARE, _SAMPLE_ROWS = 0.9, 200


def _optimal(_: Floats, k: int, width: int) -> Floats:
    """The weights of the "optimal" kernel, which depend only on each neighbour's rank."""
    steps = np.diff(np.arange(k + 1) ** (1 + 2 / width))
    return np.asarray(1 + width / 2 - width / (2 * k ** (2 / width)) * steps)


def _rank(ratios: Floats, k: int, _: int) -> Floats:
    from scipy.stats import rankdata

    return np.asarray(k + 1 - rankdata(ratios, axis=1))


# kknn's kernels. Each takes the k neighbours' distances as ratios to that of neighbour k + 1,
# then k, then the number of predictors.
_WEIGHTS: dict[str, Callable[[Floats, int, int], Floats]] = {
    "optimal": _optimal,
    "rank": _rank,
    "rectangular": lambda u, *_: np.ones_like(u),
    "triangular": lambda u, *_: 1 - u,
    "epanechnikov": lambda u, *_: 1 - u**2,
    "biweight": lambda u, *_: (1 - u**2) ** 2,
    "triweight": lambda u, *_: (1 - u**2) ** 3,
    "cos": lambda u, *_: np.cos(u * np.pi / 2),
    "inv": lambda u, *_: 1 / u,
    "gaussian": lambda u, k, _: np.exp(-((u * ndtri(1 / (2 * (k + 1)))) ** 2) / 2),
}


@dataclass(frozen=True)
class KknnState:
    """A fitted nearest neighbours model: the standardized training rows, and how they vote.

    Attributes:
        factors: The factors that are recoded as indicators. Each counts as one predictor.
        break_ties: Whether a tied vote goes to the class whose farthest neighbour is nearest, and
            not to the first class.
    """

    x: Floats
    y: NDArray[Any]
    centres: Floats
    scales: Floats
    classes: int
    neighbors: int
    weight_func: str
    dist_power: float
    factors: Factors
    break_ties: bool

    @property
    def mode(self) -> Mode:
        """The mode, which a saved model records only through `classes`."""
        return "classification" if self.classes else "regression"

    def after_loading(self) -> "KknnState":
        """Raise unless the compiled searches can safely read the rows."""
        rows, width = self.x.shape
        shapes = self.y.shape, self.centres.shape, self.scales.shape
        if not self.x.size or shapes != ((rows,), (width,), (width,)):
            raise ValueError("a model's arrays do not fit together")
        if self.classes and not self.y.max() < self.classes <= rows:
            raise ValueError("a model's classes do not match its rows")
        positive("dist_power", self.dist_power)
        return self

    def predict(self, x: Floats) -> Floats:
        """Numbers, or a probability for each class, for each row of encoded columns."""
        prediction = next(self.predict_each(x, [self.neighbors], FitContext()))
        return prediction.estimate if prediction.prob is None else prediction.prob

    def predict_each(
        self, x: Floats, counts: Sequence[int], context: FitContext
    ) -> Iterator[Prediction]:
        """Predictions for several counts of neighbours, from one search."""
        counts = [_capped(count, len(self.x)) for count in counts]
        width = np.shape(x)[1] - sum(stop - start - 1 for start, stop, _ in self.factors)
        x = recode(np.asarray(x), self.factors).reshape(len(x), len(self.centres))  # or raise
        x = (x - self.centres) / self.scales
        rows, distances = self._nearest(x, max(counts), max(counts) + 1, context)
        for k in counts:
            next_distance = np.maximum(distances[:, min(k, len(self.x) - 1), None], _MIN_DISTANCE)
            ratios = np.clip(distances[:, :k] / next_distance, _MIN_DISTANCE, 1 - _MIN_DISTANCE)
            weights = _WEIGHTS[self.weight_func](ratios, k, width) * np.ones_like(ratios)
            votes, totals = self.y[rows[:, :k]], weights.sum(axis=1)
            if self.mode == "regression":
                yield Prediction((weights * votes).sum(axis=1) / totals)
                continue
            cells = votes + self.classes * np.arange(len(x))[:, None]
            sums = np.bincount(cells.ravel(), weights.ravel(), len(x) * self.classes)
            prob = sums.reshape(len(x), -1) / totals[:, None]
            winners = _break_ties(prob, votes) if self.break_ties else prob.argmax(axis=1)
            yield Prediction(winners, prob)

    @cached_property
    def _index(self) -> Any:
        """The search that suits the table's shape. They all find the same rows."""
        widest = min(_MAX_TREE_COLUMNS, _TREE_COLUMNS_PER_POWER * self.dist_power)
        if len(self.x) >= _MIN_TREE_ROWS and self.x.shape[1] <= widest:
            from tidyboost.data.neighbors.kd_tree import KdTree

            return KdTree(self.x, self.dist_power)
        slow_power = self.dist_power != 2 and self.x.size >= _MIN_NON_EUCLIDEAN_CELLS
        if slow_power or self.x.size >= _MIN_SCAN_CELLS:
            sample = self.x[:: len(self.x) // _SAMPLE_ROWS + 1]
            usual = np.median(sample, axis=0)
            sparse = (sample == usual).mean(axis=0) > _MIN_SPARSE_SHARE
            if slow_power or sparse.mean() > _MIN_SPARSE_SHARE:
                from tidyboost.data.neighbors.sparse_scan import SparseScan

                return SparseScan(self.x, self.dist_power, usual, sparse)
        from sklearn.neighbors import NearestNeighbors

        with caught_warnings():  # that a power below 1 is no true metric
            return NearestNeighbors(p=self.dist_power).fit(self.x)

    def _query(self, x: Floats, count: int, threads: int) -> Ints:
        """The nearest training rows, in any order, and with ties broken in any way."""
        if hasattr(index := self._index, "kneighbors"):
            index = copy(index).set_params(n_jobs=threads)
            return np.asarray(index.kneighbors(x, count, return_distance=False))
        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(partial(index.nearest, count=count), np.array_split(x, threads))
            return np.vstack(list(parts))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    def _nearest(
        self, x: Floats, k: int, n_queried: int, context: FitContext
    ) -> tuple[Ints, Floats]:
        """The k + 1 nearest training rows, and their distances. Ties go to the earlier row.

        A search may break ties arbitrarily. So if a row's k-th neighbour is tied with the farthest
        of the `n_queried` that were found, the row is queried again, for more.
        """
        n_queried, kept = min(n_queried, len(self.x)), min(k + 1, len(self.x))
        height = max(min(_CHUNK_CELLS // (n_queried * x.shape[1]), _CHUNK_PAIRS // len(self.x)), 1)
        rows, distances = np.empty((len(x), kept), np.intp), np.empty((len(x), kept))
        tied = np.empty(len(x), bool)
        for part in (slice(start, start + height) for start in range(0, len(x), height)):
            context.check()
            found = np.sort(self._query(x[part], n_queried, context.threads), axis=1)
            lengths = self._distances(x[part], found)
            order = lengths.argsort(axis=1, kind="stable")
            found = np.take_along_axis(found, order, axis=1)
            lengths = np.take_along_axis(lengths, order, axis=1)
            rows[part], distances[part] = found[:, :kept], lengths[:, :kept]
            farthest, kth = lengths[:, -1] ** 2, lengths[:, k - 1] ** 2
            tied[part] = farthest <= kth * (1 + _TIE_TOLERANCE) + _TIE_TOLERANCE
        if n_queried < len(self.x) and tied.any():
            # Ties come from columns of few values, where many rows are the same.
            distinct, inverse = np.unique(x[tied], axis=0, return_inverse=True)
            more = self._nearest(distinct, k, 2 * n_queried + 8, context)
            rows[tied], distances[tied] = (each[inverse.ravel()] for each in more)
        return rows, distances

    def _distances(self, x: Floats, rows: Ints) -> Floats:
        """Exact distances to some training rows. The library's vary with the batch's size."""
        differences = self.x[rows]
        differences -= x[:, None]
        if self.dist_power == 2:
            return np.asarray(np.sqrt(np.einsum("ijk,ijk->ij", differences, differences)))
        return np.asarray(np.linalg.norm(differences, self.dist_power, axis=2))


Data = tuple[Floats, Floats, Floats, Factors]


class Kknn(Engine[Data, KknnState]):
    """Weighted k-nearest neighbours, on columns that are scaled by their standard deviations."""

    name = "kknn"
    takes_weights = False
    native_names = {"neighbors": "ks", "weight_func": "kernel", "dist_power": "distance"}
    defaults = {"neighbors": 5, "weight_func": "optimal", "dist_power": 2.0}
    ranges = {
        "neighbors": dials.neighbors((1, 15)),
        "weight_func": dials.weight_func(),
        "dist_power": dials.dist_power((0.1, 2)),
    }
    data_args = ("scale", "dist_power")

    def native_args(self) -> Collection[str]:
        """`scale=False` leaves the columns in their own units."""
        return ("scale",)

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless there are neighbours, the kernel is known, and `scale` is a boolean."""
        whole("neighbors", args["neighbors"])
        one_of("weight_func", args["weight_func"], _WEIGHTS)
        flag("scale", args.get("scale", True))

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Data:
        """Standardize the rows. Return them with their centres, scales and factors."""
        factors, scale = factors_of(train), args.get("scale", True)
        return (*recode_and_scale(train.matrix(), factors, scale, args["dist_power"]), factors)

    def fit(self, data: Data, train: DesignMatrix, args: Args, context: FitContext) -> KknnState:
        """Store the training rows."""
        x, centres, scales, factors = data
        if (maximum := _capped(args["neighbors"], len(x))) < args["neighbors"]:
            warn(f"With {counted(len(x), 'training row')}, `neighbors` is at most {maximum:,}.")
        voting = args["neighbors"], args["weight_func"], args["dist_power"]
        break_ties = args["weight_func"] == "rectangular"
        return KknnState(x, train.y, centres, scales, train.classes, *voting, factors, break_ties)

    def predict(self, state: KknnState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict the neighbours' weighted mean, or their weighted vote."""
        return next(self.predict_path(state, rows, [{"neighbors": state.neighbors}], context))[1]

    def path_params(self, args: Args) -> Collection[str]:
        """`neighbors`, since one search serves every smaller count."""
        return ("neighbors",)

    def check_point(self, args: Args, point: Args) -> None:
        """Accept any count of neighbours, since all the rows are kept."""

    def predict_path(
        self, state: KknnState, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Search once, for the largest count of neighbours."""
        counts = [point["neighbors"] for point in points]
        return enumerate(state.predict_each(rows.matrix(), counts, context))


def _break_ties(prob: Floats, votes: Ints) -> Ints:
    """Of the classes with the most votes, the one whose last vote comes first."""
    last, rows = np.zeros(prob.shape, np.intp), np.arange(len(votes))
    for position, vote in enumerate(votes.T):
        last[rows, vote] = position
    last[prob < prob.max(axis=1, keepdims=True)] = votes.shape[1]
    return np.asarray(last.argmin(axis=1))


def _capped(neighbors: int, rows: int) -> int:
    """Limit the count of neighbours to a few less than the number of training rows."""
    return max(min(neighbors, rows - _SPARE_ROWS), 1)
