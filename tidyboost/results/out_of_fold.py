"""Concatenate the held-out predictions of several folds, and average those of repeated rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import SearchHistory
from tidyboost.tailors.spec import tailor_of, threshold_id


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Held-out predictions, with their candidates, folds, rows' positions and any horizons."""

    candidates: Ints
    folds: Ints
    positions: Ints
    prediction: Prediction
    truth: NDArray[Any]
    horizon: Ints | None = None

    @classmethod
    def of(cls, history: SearchHistory, records: Sequence[FoldResult]) -> "OutOfFold":
        """Concatenate the predictions of fold results that kept them."""
        held = [record.held for record in records if record.held]
        folds = [record.fold for record in records]
        rows = {fold: history.search.plan[fold].assessment_rows for fold in set(folds)}
        sizes = [len(each.truth) for each in held]
        horizons = [each.horizon for each in held if each.horizon is not None]
        return cls(
            np.repeat([record.candidate for record in records], sizes),
            np.repeat(folds, sizes),
            np.concatenate([rows[fold] for fold in folds]),
            Prediction.concatenate([each.prediction for each in held]),
            np.concatenate([each.truth for each in held]),
            np.concatenate(horizons) if horizons else None,
        )

    def averaged(self, history: SearchHistory) -> "OutOfFold":
        """Reduce to one prediction per candidate and row: the mean, or the majority vote."""
        classes = len(history.outcome.levels)
        keys = self.candidates * (self.positions.max() + 1) + self.positions
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)

        def mean(values: Floats) -> Floats:
            return pd.DataFrame(values).groupby(group).mean().to_numpy()

        prediction, truth = self.prediction, self.truth[first]
        if len(first) == len(keys):
            prediction = prediction.take(first)
        elif not classes:
            prediction = prediction.averaged(group)
            if history.outcome.is_numeric:  # each fold may have transformed it in its own way
                truth = mean(self.truth)[:, 0]
        elif prediction.prob is not None:
            prediction = _with_classes(history, self.candidates[first], mean(prediction.prob))
        else:
            votes = np.vstack([np.eye(classes), np.full(classes, np.nan)])[prediction.estimate]
            decision = None if prediction.decision is None else mean(prediction.decision)
            winners = Prediction.of_probabilities(mean(votes)).estimate
            prediction = Prediction(winners, None, decision)
        ids = self.candidates[first], self.folds[first], self.positions[first]
        return OutOfFold(*ids, prediction, truth)


def _with_classes(history: SearchHistory, candidates: Ints, prob: Floats) -> Prediction:
    """Predict classes from probabilities, with each candidate's own rule if it has one."""
    prediction, workflow = Prediction.of_probabilities(prob), history.search.workflow
    for number in np.unique(candidates) if tailor_of(workflow).class_rule.adjustments else ():
        filled, rows = workflow.with_values(history.candidates[number]), candidates == number
        if threshold_id(filled):
            raise SpecError(
                "Each outer fold chose its own threshold, so a row's predictions have no one "
                "class. Use collect_predictions(summarize=False)."
            )
        named = filled.extract_spec_parsnip().engine_args().get("event_level")
        rule, outcome = tailor_of(filled).class_rule, history.outcome.with_event(named)
        event = 0 if rule.threshold is None else outcome.require_event("`threshold`")
        prediction.estimate[rows] = rule.finish(prediction.take(rows), event, outcome).estimate
    return prediction
