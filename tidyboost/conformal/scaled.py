"""Predict on the scale that a model works on, where its errors are measured.

A model of `log(price)` errs by about the same factor at any price. So its bounds are set on that
scale and then converted, which keeps their coverage, since the conversion is monotone. If the
tailor goes on to move the converted predictions, it is the errors of those that are measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.sparse_tables import AnyFrame, for_reading
from tidyboost.ensembles import FittedStack
from tidyboost.errors import warn, wrap_errors
from tidyboost.fitted import FittedModel
from tidyboost.fitting.prediction import predict_batch
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.conformal_scores import rounded_outwards
from tidyboost.tailors.outcome_scale import OutcomeScale
from tidyboost.tailors.spec import SCALE, Tailor

Regressor: TypeAlias = FittedModel | FittedStack

_UNCHANGED = OutcomeScale(())


@dataclass(frozen=True, eq=False)
class ScaledPrediction:
    """A model's predictions for some rows.

    Attributes:
        estimate: What the model's `predict` gives.
        scaled: The predictions as they are before a tailor undoes the outcome's transformation.
        scale: That transformation, which is the identity if none is undone.
        truth: The outcome in the units of `estimate`, if the rows have one.
    """

    estimate: Floats
    scaled: Floats
    scale: OutcomeScale = _UNCHANGED
    truth: Floats | None = None

    def scores(self) -> Floats:
        """How far each outcome lies beyond its prediction, or beyond its outermost quantiles.

        Within those quantiles the score is negative: -1 at the next pair inwards, and so on.
        """
        assert self.truth is not None
        (low, high), truth = self._ends, self.scale.forward(self.truth)
        scores = -np.minimum(_depth_of(truth, low), _depth_of(-truth, -high))
        # No interval reaches an outcome that has no transformation, such as the log of -1.
        unreachable = np.isnan(truth) & ~np.isnan(self.truth) & ~np.isnan(low[:, 0])
        return np.where(unreachable, np.inf, scores)

    def bounds(self, score: float) -> tuple[Floats, Floats]:
        """The lowest and the highest outcome whose score would be at most this one."""
        low, high = self._ends
        middle = (low[:, -1] + high[:, -1]) / 2  # a negative score must not cross the bounds
        lower, upper = _at_depth(-score, low), -_at_depth(-score, -high)
        lower, upper = np.minimum(lower, middle), np.maximum(upper, middle)
        if score or self.scale.transforms:
            lower, upper = rounded_outwards(lower, upper)
        ends = self.scale.backward(lower), self.scale.backward(upper)
        return np.minimum(*ends), np.maximum(*ends)

    @property
    def _ends(self) -> tuple[Floats, Floats]:
        """The lower and the upper ends of nested intervals, with the outermost in column 0."""
        if self.scaled.ndim == 1:
            return self.scaled[:, None], self.scaled[:, None]
        pairs = self.scaled.shape[1] // 2
        return self.scaled[:, :pairs], self.scaled[:, ::-1][:, :pairs]


def _depth_of(values: Floats, ends: Floats) -> Floats:
    """Each value's interpolated position among its row's ascending ends.

    Beyond the first and the last end, the position goes on in the values' own units.
    """
    rows, last = np.arange(len(values)), ends.shape[1] - 1
    passed = (ends <= values[:, None]).sum(axis=1) - 1
    at = passed.clip(0)
    gap = ends[rows, np.minimum(at + 1, last)] - ends[rows, at]
    return np.asarray(
        at + (values - ends[rows, at]) / np.where((passed < 0) | (at == last), 1, gap)
    )


def _at_depth(depth: float, ends: Floats) -> Floats:
    """Each row's lowest value whose `_depth_of` is at least this one."""
    last = ends.shape[1] - 1
    at = int(np.clip(depth, 0, last))
    gap = ends[:, at + 1] - ends[:, at] if 0 <= depth < last else 1
    return np.asarray(ends[:, at] + (depth - at) * gap)


def predict_rows(model: FittedModel, rows: Dataset) -> ScaledPrediction:
    """Predict rows that the model's reader has read."""
    fit = model.engine_fit
    batch, tailor = fit.input_pipeline.batch(rows, fit.engine), fit.tailor
    if tailor is None or tailor.scale is None or tailor.spec.moves_after_scale:
        estimate = np.asarray(predict_batch(fit, batch).estimate, float)
        return ScaledPrediction(estimate, estimate, truth=batch.truth)
    raw = predict_batch(replace(fit, tailor=None), batch)
    earlier = Tailor(
        dict(takewhile(lambda item: item[0] != SCALE, tailor.spec.adjustments.items()))
    )
    scaled = np.asarray(replace(tailor, spec=earlier).apply(raw).estimate, float)
    with wrap_errors("The tailor"):
        return ScaledPrediction(tailor.apply(raw).estimate, scaled, tailor.scale, batch.truth)


def predict_each(models: Sequence[Regressor], table: AnyFrame) -> list[ScaledPrediction]:
    """Predict a table with each model. Those that share a reader read it once."""
    frame, read, predictions = for_reading(table), dict[int, Dataset](), []
    with caught_warnings() as messages:
        for model in models:
            if isinstance(model, FittedStack):
                estimate = model.predict(table)[".pred"].to_numpy(float)
                predictions.append(ScaledPrediction(estimate, estimate))
                continue
            if id(model.reader) not in read:
                read[id(model.reader)] = model.reader.read(frame)
            predictions.append(predict_rows(model, read[id(model.reader)]))
    for message in messages:
        warn(message)
    return predictions


def first_member(model: Regressor) -> FittedModel:
    """The model itself or, for a stack, a member that reads tables and outcomes as it does."""
    return next(iter(model.members.values())) if isinstance(model, FittedStack) else model
