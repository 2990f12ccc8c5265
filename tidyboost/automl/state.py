"""The fitted state of `auto_ml`, and how it predicts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import vote_matrix
from tidyboost.errors import DataError, SpecError
from tidyboost.evaluation.checkpoint.digests import digest_of
from tidyboost.fitted.model import FittedModel
from tidyboost.protocols.leaderboard import Leaderboard
from tidyboost.protocols.workflow import Unchanged
from tidyboost.runtime.cache import FoldCache
from tidyboost.runtime.context import FitContext

FLOOR = 1e-5
"""Keeps one member's probability of 0 from overruling all the others."""


@dataclass(frozen=True, eq=False)
class Member:
    """A candidate that the model needs.

    Attributes:
        models: Its fold models, whose mean is its prediction.
        weight: Its weight in the blend. It may be 0 if the second layer reads this member.
        inputs: In the second layer, the members whose predictions are among its predictors.
    """

    models: tuple[FittedModel, ...]
    weight: float
    inputs: tuple[str, ...] = ()

    def predict(self, rows: Dataset, outcome: Outcome, context: FitContext) -> Floats:
        """The mean of its models' predictions."""
        return _mean(
            (1, vote_matrix(each, outcome, soft=True)) for each in self._each(rows, context)
        )

    def _each(self, rows: Dataset, context: FitContext) -> Iterator[Prediction]:
        """Predict with each model, and repeat no preprocessing that is the same as the last's."""
        rows, last = self.models[0].reader.reread(replace(rows, y=None)), ("", "")
        for model, keys in zip(self.models, self._pipeline_keys, strict=True):
            fit = model.engine_fit
            if keys[0] != last[0]:
                processed = fit.input_pipeline.process(rows)
            if keys != last:
                batch, last = fit.input_pipeline.encode(processed, fit.engine), keys
            yield fit.predict(batch, replace(context, fold_cache=FoldCache()))

    @cached_property
    def _pipeline_keys(self) -> list[tuple[str, str]]:
        """For each model, digests of its fitted preprocessor, and of the rest of its pipeline."""
        pipelines = [model.engine_fit.input_pipeline for model in self.models]
        parts = [(each.prepared, replace(each, prepared=Unchanged())) for each in pipelines]
        try:
            return [(digest_of(prepared), digest_of(rest)) for prepared, rest in parts]
        except SpecError:  # they hold a user's function, so nothing shows that they are alike
            return [(str(number), "") for number in range(len(parts))]


@dataclass(frozen=True, eq=False)
class AutoMLState:
    """A blend of bagged candidates.

    Attributes:
        members: The members by name. Each comes after its `inputs`.
        geometric: Whether probabilities are blended by their geometric mean.
        leaderboard: The report of the search.
    """

    members: Mapping[str, Member]
    geometric: bool
    leaderboard: Leaderboard

    def after_loading(self) -> "AutoMLState":
        """Check that each member has models, and follows those that it reads."""
        earlier: set[str] = set()
        for name, member in self.members.items():
            if not (member.models and member.weight >= 0 and earlier >= set(member.inputs)):
                raise DataError(f"The member {name!r} is incomplete.")
            earlier.add(name)
        if not (earlier and self.leaderboard.history.shape[1:] == (2,)):
            raise DataError("The blend is incomplete.")
        return self

    def predict(self, rows: Dataset, outcome: Outcome, context: FitContext) -> Floats:
        """The blend, as one column of numbers or a column for each class."""
        context = replace(context, prediction_type=None)
        found: dict[str, Floats] = {}
        for name, member in self.members.items():
            extra = stacked_columns({each: found[each] for each in member.inputs}, outcome)
            found[name] = member.predict(replace(rows, x=rows.x | extra), outcome, context)
        weights = [member.weight for member in self.members.values()]
        return blended(found.values(), weights, geometric=self.geometric)


def stacked_columns(predictions: Mapping[str, Floats], outcome: Outcome) -> Columns:
    """The second layer's further predictors: each member's numbers, or its log odds."""
    columns = {}
    for name, values in predictions.items():
        if outcome.mode == "classification":
            clipped = np.clip(values[:, len(outcome.levels) == 2 :], FLOOR, 1 - FLOOR)
            values = np.log(clipped / (1 - clipped))
        for number, column in enumerate(values.T, 1):
            columns[f".pred_{name}_{number}"] = np.ascontiguousarray(column)
    return columns


def blended(predictions: Iterable[Floats], weights: Iterable[float], *, geometric: bool) -> Floats:
    """The weighted mean of predictions. A geometric mean of probabilities is scaled to sum to 1."""
    pairs = ((weight, each) for weight, each in zip(weights, predictions, strict=True) if weight)
    if not geometric:
        return _mean(pairs)
    mean = np.exp(_mean((weight, np.log(each + FLOOR)) for weight, each in pairs))
    return np.asarray(mean / mean.sum(axis=1, keepdims=True))


def _mean(weighted: Iterable[tuple[float, Floats]]) -> Floats:
    """The weighted mean for each row, over the predictions that are not missing there."""
    total, weights = np.zeros(1), np.zeros(1)
    for weight, values in weighted:
        scored = ~np.isnan(values[:, :1])
        total, weights = total + weight * np.where(scored, values, 0), weights + weight * scored
    return total / np.where(weights, weights, np.nan)
