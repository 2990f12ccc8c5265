"""Hand rows to xgboost, in the layout that is quickest and smallest for them."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.engines.xgboost.gradients import loss_factor
from tidyboost.engines.xgboost.indicators import Indicators
from tidyboost.engines.xgboost.objectives import TWO_CLASSES, objective_of
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.signals import interrupts_deferred

Data: TypeAlias = tuple[xgb.DMatrix, Indicators | None]

# Binning as the rows are read saves memory, but its callbacks outweigh a small table's work.
_FEW_CELLS = 50_000

# Any other argument may tell a left-out cell from a stored one, so it keeps the matrix dense.
_SAME_WHEN_SPARSE = {
    *("trees", "tree_depth", "learn_rate", "min_n", "loss_reduction", "sample_size", "stop_iter"),
    *("validation", "event_level", "counts", "maximize", "nthread", "seed", "verbosity", "lambda"),
    *("alpha", "objective", "eval_metric", "scale_pos_weight", "base_score", "max_delta_step"),
    *("colsample_bytree", "max_bin", "tree_method", "num_class"),
}


class _Parts(xgb.DataIter):
    """Rows that xgboost goes through four times as it bins them. Only the latest part is kept."""

    def __init__(
        self, parts: list[DesignMatrix], read: Callable[[DesignMatrix], dict[str, Any]]
    ) -> None:
        super().__init__(release_data=len(parts) > 1)
        self._parts, self._left, self._read = parts, iter(parts), lru_cache(1)(read)

    def reset(self) -> None:
        self._left = iter(self._parts)

    def next(self, input_data: Callable[..., None]) -> bool:
        if (part := next(self._left, None)) is not None:
            input_data(**self._read(part))
        return part is not None


def training_matrix(train: DesignMatrix, args: Args, context: FitContext) -> Data:
    """The training rows, and the two-valued columns whose common value was left out of them."""
    indicators = Indicators.find(train) if may_be_sparse(args, context) else None
    factor = loss_factor(train, args)

    def read(rows: DesignMatrix) -> dict[str, Any]:
        y, weights = labels(rows, args), rows.weights
        if callable(args.get("objective")):
            y = rows.rescaling.backward(y)  # only the user's function reads them
        if factor != 1:
            weights = factor * (np.ones(len(rows)) if weights is None else weights)
        return {"data": cells(rows, indicators), "label": y, "weight": weights}

    options = {
        "missing": args.get("missing", np.nan),
        "nthread": context.threads_for(train.cells, args.get("nthread")),
    }
    if not _binned(args) or train.cells <= _FEW_CELLS:
        return xgb.DMatrix(**read(train), **options), indicators
    parts = _Parts(indicators.parts(train) if indicators else train.parts(), read)
    with interrupts_deferred():  # xgboost reads the rows through a callback
        return xgb.QuantileDMatrix(parts, max_bin=args.get("max_bin"), **options), indicators


def may_be_sparse(args: Args, context: FitContext) -> bool:
    """Whether leaving out common values gives the same trees, in a booster that no user sees."""
    return not context.keep_model and _binned(args) and _SAME_WHEN_SPARSE.issuperset(args)


def cells(rows: DesignMatrix, indicators: Indicators | None) -> Any:
    """The predictors, laid out as the training rows were."""
    return indicators.matrix(rows) if indicators else rows.matrix(np.float32)


def labels(rows: DesignMatrix, args: Args) -> Floats:
    """The outcome. Under an objective for two classes, the event is 1."""
    binary = rows.classes and objective_of(args, rows.classes) in TWO_CLASSES
    return rows.y == rows.event if binary else rows.y


def _binned(args: Args) -> bool:
    plain = args.get("booster") != "gblinear" and "updater" not in args
    return plain and args.get("tree_method", "hist") in ("hist", "auto")
