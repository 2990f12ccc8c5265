"""Build xgboost's matrices, in the layout that is quickest and smallest for the rows."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import xgboost as xgb

from tidyboost.data.design_matrix import FEWER_CELLS, DesignMatrix
from tidyboost.data.memory import require_memory
from tidyboost.engines.constraints import monotone_signs
from tidyboost.engines.storage import trains_sparse
from tidyboost.engines.xgboost.gradients import loss_factor
from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.objectives import labels
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.signals import interrupts_deferred

# Binning as the rows are read saves memory, but its callbacks outweigh a small table's work.
_MAX_UNBINNED_CELLS = 50_000

# Any other argument may tell a left-out cell from a stored one, so it keeps a small table dense.
_SAME_WHEN_SPARSE = {
    *("trees", "tree_depth", "learn_rate", "min_n", "loss_reduction", "sample_size", "stop_iter"),
    *("validation", "event_level", "counts", "maximize", "nthread", "seed", "verbosity", "lambda"),
    *("alpha", "objective", "eval_metric", "scale_pos_weight", "base_score", "max_delta_step"),
    *("colsample_bytree", "max_bin", "tree_method", "num_class", "stop_metric", "stop_eval_time"),
    *("aft_loss_distribution", "aft_loss_distribution_scale"),
}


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


def training_matrix(
    train: DesignMatrix, args: Args, context: FitContext
) -> tuple[xgb.DMatrix, SparseLayout | None]:
    """The training rows as a `DMatrix`, with their sparse layout if they have one."""
    layout, missing = _layout(train, args, context), args.get("missing", np.nan)
    factor = loss_factor(train, args)

    def read(rows: DesignMatrix) -> dict[str, Any]:
        y, weights = labels(rows, args), rows.weights
        if callable(args.get("objective")):
            y = rows.rescaling.backward(y)  # only the user's function reads them
        if factor != 1:
            weights = factor * (np.ones(len(rows)) if weights is None else weights)
        return {"data": predictors(rows, layout, missing), "label": y, "weight": weights}

    threads = context.threads_for(train.cells, args.get("nthread"))
    options = {"missing": missing, "nthread": threads}
    if not _uses_histograms(args) or train.cells <= _MAX_UNBINNED_CELLS:
        return UnnamedMatrix(**read(train), **options), layout
    parts = _BatchIterator([train] if layout else train.parts(), read)
    with interrupts_deferred():  # xgboost reads the rows through a callback
        return xgb.QuantileDMatrix(parts, max_bin=args.get("max_bin"), **options), layout


def same_when_sparse(args: Args, context: FitContext) -> bool:
    """Whether leaving out common values gives the same trees, in a booster that no user sees."""
    return not context.keep_model and _uses_histograms(args) and _SAME_WHEN_SPARSE.issuperset(args)


def predictors(
    rows: DesignMatrix, layout: SparseLayout | None, missing: float, threads: int = 1
) -> Any:
    """The predictors, laid out as the training rows were."""
    return layout.matrix(rows, missing) if layout else rows.matrix(np.float32, threads=threads)


def _layout(train: DesignMatrix, args: Args, context: FitContext) -> SparseLayout | None:
    """The cells to leave out of the training matrix, or None if it is to be dense."""
    if not trains_sparse(train):
        return SparseLayout.like_dense(train) if same_when_sparse(args, context) else None
    missing = args.get("missing", np.nan)
    if args.get("booster") == "gblinear" or missing == 0:
        return SparseLayout.without_zeros(train.width)
    ordered = np.zeros(train.width, bool)
    if (constraints := args.get("monotone_constraints")) is not None:
        ordered[:] = monotone_signs(constraints, train.encoder)
    if not (layout := SparseLayout.of_sparse_rows(train, missing, ordered)):
        subject = "xgboost needs every cell of a column with missing values, and so this table"
        require_memory(subject, train.cells, FEWER_CELLS, 4)
    return layout


def _uses_histograms(args: Args) -> bool:
    """Whether the trees are grown on binned columns."""
    plain = args.get("booster") != "gblinear" and "updater" not in args
    return plain and args.get("tree_method", "hist") in ("hist", "auto")
