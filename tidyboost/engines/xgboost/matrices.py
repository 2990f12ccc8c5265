"""Build xgboost's matrices, in the layout that is quickest and smallest for the rows.

In a search, the common value of each two-valued column may be left out, as if it were missing.
xgboost sends missing values down one side of a split, so it grows the same trees, and on one-hot
data it reads far fewer cells.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder, Term
from tidyboost.engines.xgboost.gradients import loss_factor
from tidyboost.engines.xgboost.objectives import labels
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.signals import interrupts_deferred

# Binning as the rows are read saves memory, but its callbacks outweigh a small table's work.
_MAX_UNBINNED_CELLS = 50_000

# Any other argument may tell a left-out cell from a stored one, so it keeps the matrix dense.
_SAME_WHEN_SPARSE = {
    *("trees", "tree_depth", "learn_rate", "min_n", "loss_reduction", "sample_size", "stop_iter"),
    *("validation", "event_level", "counts", "maximize", "nthread", "seed", "verbosity", "lambda"),
    *("alpha", "objective", "eval_metric", "scale_pos_weight", "base_score", "max_delta_step"),
    *("colsample_bytree", "max_bin", "tree_method", "num_class"),
}


# With a smaller proportion of cells left out, a dense matrix's simpler layout is faster.
_MIN_SPARSITY = 0.55
_MIN_LEVELS_TO_CODE = 8


@dataclass(frozen=True)
class Indicators:
    """The layout of a sparse matrix. Each array has an entry for each column of `compact`.

    Attributes:
        compact: The rows' encoder, but with one column of codes for a variable of many levels,
            whose zeros then never have to be written.
        widths: How many of the matrix's columns each stands for.
        two_valued: Whether it has two values, and none missing.
        high: Its highest value.
        high_is_rare: Whether that is the rarer of the two.
    """

    compact: Encoder
    widths: Ints
    two_valued: NDArray[np.bool_]
    high: Floats
    high_is_rare: NDArray[np.bool_]

    @classmethod
    def find(cls, train: DesignMatrix) -> "Indicators | None":
        """The layout of these rows, or None if too few cells would be left out."""
        compact, widths = _compacted(train.encoder)
        rows, enough = replace(train, encoder=compact), _MIN_SPARSITY * train.width
        zeros, first = train.width - rows.width, next(rows.blocks(np.float32))
        if zeros + _count_extremes(first, first.min(axis=0), first.max(axis=0))[0].sum() < enough:
            return None
        extremes = [(block.min(axis=0), block.max(axis=0)) for block in rows.blocks(np.float32)]
        low, high = np.min(extremes, axis=(0, 1)), np.max(extremes, axis=(0, 1))
        two_valued, highs = widths == 1, np.zeros(rows.width)
        for block in rows.blocks(np.float32):
            only_extremes, at_high = _count_extremes(block, low, high)
            two_valued &= only_extremes
            highs += at_high
        share = highs / len(train)
        if zeros + (np.maximum(share, 1 - share) * two_valued).sum() < enough:
            return None
        return cls(compact, widths, two_valued, high, share <= 0.5)

    def parts(self, rows: DesignMatrix) -> list[DesignMatrix]:
        """Split the rows into batches, whose size goes by the cells that are stored."""
        return replace(rows, encoder=self.compact).parts()

    def matrix(self, rows: DesignMatrix) -> "csr_matrix[np.float32]":
        """The rows, with a 1 for each level or rare value, and every cell of the other columns."""
        coded, starts = self.widths > 1, np.cumsum(self.widths) - self.widths
        minimum, ones = np.where(coded, 0, -np.inf).astype(np.float32), coded | self.two_valued
        # Byte arrays grow in place, where joining the blocks at the end would double the memory.
        values, columns, counts = bytearray(), bytearray(), [np.zeros(1, np.intp)]
        for block in replace(rows, encoder=self.compact).blocks(np.float32):
            # A dense fit splits just below the higher value, and sends new missing values with it.
            rare = (block < self.high) != self.high_is_rare
            stored = np.where(self.two_valued, rare, block >= minimum)
            found, column = block[stored], np.flatnonzero(stored) % len(coded)
            values += np.where(ones[column], np.float32(1), found).data
            columns += (starts[column] + np.where(coded[column], found, 0)).astype(np.int32).data
            counts.append(stored.sum(axis=1))
        cells = np.frombuffer(values, np.float32), np.frombuffer(columns, np.int32)
        return csr_matrix((*cells, np.concatenate(counts).cumsum()), (len(rows), self.widths.sum()))


Data: TypeAlias = tuple[xgb.DMatrix, Indicators | None]


class UnnamedMatrix(xgb.DMatrix):
    """A `DMatrix` that has no column names, and says so without asking the C library.

    `Booster.update` compares the names at every round. On a small table, that is a sixth of the
    time of a search.
    """

    feature_names = feature_types = None


class UnnamedBooster(xgb.Booster):
    """A `Booster` that has no column names, for the same reason as `UnnamedMatrix`."""

    feature_names = feature_types = None


class _BatchIterator(xgb.DataIter):
    """Batches of rows, which xgboost reads four times to bin them. Only the latest is kept."""

    def __init__(
        self, parts: list[DesignMatrix], read: Callable[[DesignMatrix], dict[str, Any]]
    ) -> None:
        super().__init__(release_data=len(parts) > 1)
        self._parts, self._remaining, self._read = parts, iter(parts), lru_cache(1)(read)

    def reset(self) -> None:
        self._remaining = iter(self._parts)

    def next(self, input_data: Callable[..., None]) -> bool:
        if (part := next(self._remaining, None)) is not None:
            input_data(**self._read(part))
        return part is not None


def training_matrix(train: DesignMatrix, args: Args, context: FitContext) -> Data:
    """The training rows as a `DMatrix`, with their sparse layout if they have one."""
    indicators = Indicators.find(train) if may_be_sparse(args, context) else None
    factor = loss_factor(train, args)

    def read(rows: DesignMatrix) -> dict[str, Any]:
        y, weights = labels(rows, args), rows.weights
        if callable(args.get("objective")):
            y = rows.rescaling.backward(y)  # only the user's function reads them
        if factor != 1:
            weights = factor * (np.ones(len(rows)) if weights is None else weights)
        return {"data": predictors(rows, indicators), "label": y, "weight": weights}

    threads = context.threads_for(train.cells, args.get("nthread"))
    options = {"missing": args.get("missing", np.nan), "nthread": threads}
    if not _uses_histograms(args) or train.cells <= _MAX_UNBINNED_CELLS:
        return UnnamedMatrix(**read(train), **options), indicators
    parts = _BatchIterator(indicators.parts(train) if indicators else train.parts(), read)
    with interrupts_deferred():  # xgboost reads the rows through a callback
        return xgb.QuantileDMatrix(parts, max_bin=args.get("max_bin"), **options), indicators


def may_be_sparse(args: Args, context: FitContext) -> bool:
    """Whether leaving out common values gives the same trees, in a booster that no user sees."""
    return not context.keep_model and _uses_histograms(args) and _SAME_WHEN_SPARSE.issuperset(args)


def predictors(rows: DesignMatrix, indicators: Indicators | None) -> Any:
    """The predictors, laid out as the training rows were."""
    return indicators.matrix(rows) if indicators else rows.matrix(np.float32)


def _uses_histograms(args: Args) -> bool:
    """Whether the trees are grown on binned columns."""
    plain = args.get("booster") != "gblinear" and "updater" not in args
    return plain and args.get("tree_method", "hist") in ("hist", "auto")


def _compacted(encoder: Encoder) -> tuple[Encoder, Ints]:
    """An encoder with one column of codes for each large factor, and each column's true width."""
    terms, widths = list[Term](), []
    for term, width in zip(encoder.terms, encoder.widths, strict=True):
        name = term[0][0]
        coded = width >= _MIN_LEVELS_TO_CODE and len(term) == 1 and name in encoder.zero_if_missing
        terms.append(((name, "codes"),) if coded else term)
        widths += [width] if coded else [1] * width
    return replace(encoder, terms=tuple(terms)), np.array(widths)


def _count_extremes(
    block: Floats, low: Floats, high: Floats
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Which columns hold only their minimum and maximum, and how often each holds its maximum."""
    at_high = block == high
    return (at_high | (block == low)).all(axis=0), at_high.sum(axis=0)
