"""A fitted xgboost booster: how it is given rows, and how its output is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import xgboost as xgb
from scipy.special import expit

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.engines.boosting import to_prediction
from tidyboost.engines.intercepts import offset_of
from tidyboost.engines.survival.baseline_hazard import BaselineHazard
from tidyboost.engines.xgboost import matrices
from tidyboost.engines.xgboost.dense_trees import for_any_matrix
from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.likelihoods import AftNoise, breslow
from tidyboost.engines.xgboost.objectives import AFT, COX
from tidyboost.errors import SpecError
from tidyboost.runtime.context import FitContext, core_count

Curves: TypeAlias = AftNoise | BaselineHazard | None
"""What turns the margins of censored regression into times and survival curves."""

_READ_AS_MARGINS = ("custom", AFT, COX)


@dataclass(frozen=True)
class XGBoostState:
    """A fitted xgboost booster, with what is needed to give it rows and to read its output.

    Attributes:
        objective: The name of the objective, or `"custom"` for a user's function.
        event: The class that is coded as 1, if the objective is binary.
        missing: The value that marks a missing predictor.
        threads: The user's `nthread`, if any.
        direct: Whether `inplace_predict` works, which needs trees on the CPU.
        layout: The sparse layout of the training matrix, if it had one.
        training: Until the fit is over, the training rows and their matrix, whose margins xgboost
            has cached. A Cox model keeps the rows until it is saved.
        intercept: What is added to each row's offset, if the rows have one.
        curves: The noise of an AFT model, or the baseline hazard of a finished Cox model.
    """

    booster: xgb.Booster
    objective: str
    event: int | None
    missing: float
    threads: int | None
    direct: bool
    layout: SparseLayout | None = None
    training: tuple[DesignMatrix, xgb.DMatrix | None] | None = None
    intercept: float = 0.0
    curves: Curves = None

    def after_loading(self) -> "XGBoostState":
        """Set the number of threads for this machine, since the library's file has no settings."""
        threads = FitContext(threads=core_count()).threads_within(self.threads)
        self.booster.set_param({"nthread": threads})
        return self

    def matrix(self, rows: DesignMatrix, context: FitContext, **info: Any) -> xgb.DMatrix:
        """New rows as a `DMatrix`, laid out as the training rows were."""
        threads = context.threads_for(rows.cells, self.threads)
        x = matrices.predictors(rows, self.layout, self.missing, threads)
        info["base_margin"] = self._base_margin(rows)
        if self.objective == "reg:quantileerror":  # it refuses a cached matrix that has no labels
            info.setdefault("label", np.zeros(len(rows)))
        return matrices.UnnamedMatrix(x, missing=self.missing, nthread=threads, **info)

    def scores(self, rows: DesignMatrix, context: FitContext) -> Floats:
        """The output of all the rounds. Where the booster can, it builds no DMatrix for that."""
        if not self.direct:
            return self.staged_scores(rows, context)(0)
        threads = context.threads_within(self.threads)
        scores = self.booster.inplace_predict(
            matrices.predictors(rows, self.layout, self.missing, threads),
            predict_type="margin" if self.objective in _READ_AS_MARGINS else "value",
            missing=self.missing,
            base_margin=self._base_margin(rows),
        )
        return np.asarray(scores, np.float64)

    def staged_scores(self, rows: DesignMatrix, context: FitContext) -> Callable[[int], Floats]:
        """A function from a count of rounds, or 0 for all, to their output."""
        cached = self.training[1] if self.training and self.training[0] is rows else None
        matrix = self.matrix(rows, context) if cached is None else cached
        margins = self.objective in _READ_AS_MARGINS
        return lambda count: self.booster.predict(
            matrix, output_margin=margins, iteration_range=(0, count), validate_features=False
        ).astype(np.float64)

    def staged_curves(self, context: FitContext) -> Callable[[int], Curves]:
        """A function from a count of rounds to their curves. Each count has its own."""
        if isinstance(self.curves, AftNoise):
            return self.curves.cut
        if self.objective != COX:
            return lambda _: None
        margins = cache(lambda: self.staged_scores(self._training_rows, context))

        def curves(count: int) -> Curves:
            if self.curves and count >= self.booster.num_boosted_rounds():
                return self.curves
            return breslow(self._training_rows, margins()(count))

        return curves

    def with_baseline(self, context: FitContext) -> "XGBoostState":
        """A Cox model with the baseline hazard of all its rounds."""
        rows = self._training_rows
        return replace(self, curves=breslow(rows, self.staged_scores(rows, context)(0)))

    def to_prediction(
        self, scores: Floats, rows: DesignMatrix, curves: Curves, context: FitContext
    ) -> Prediction:
        """Turn the booster's output into a `Prediction`, as its objective requires."""
        if curves:
            return curves.predict(scores, context.eval_time)
        if rows.mode == "regression" and scores.ndim > 1:
            raise SpecError("The objective gives several numbers for a row. Fit a model for each.")
        if rows.outcome.is_numeric:
            return to_prediction(scores, rows, None)
        if self.event is None:
            if self.objective == "custom":
                return Prediction(scores.argmax(axis=1), decision=scores)
            return Prediction.of_probabilities(scores)
        if self.objective in ("custom", "binary:hinge"):
            margin = scores if self.objective == "custom" else 2 * scores - 1
            decision = np.outer(margin, [-1, 1] if self.event else [1, -1])
            return Prediction(decision.argmax(axis=1), decision=decision)
        probability = expit(scores) if self.objective == "binary:logitraw" else scores
        return Prediction.of_event(probability, self.event)

    def plain_booster(self, trees: slice) -> xgb.Booster:
        """A copy of the booster, in which these trees read a dense array and a sparse one alike."""
        if self.layout:
            return for_any_matrix(self.booster, self.layout, trees)
        return xgb.Booster(model_file=self.booster.save_raw())

    @property
    def _training_rows(self) -> DesignMatrix:
        if self.training is None:
            raise SpecError(
                "Fewer trees need another baseline hazard, but a loaded model has no rows to "
                "estimate it from. Fit the model again, or predict with all its trees."
            )
        return self.training[0]

    def _base_margin(self, rows: DesignMatrix) -> Floats | None:
        return None if (offset := offset_of(rows)) is None else offset + self.intercept
