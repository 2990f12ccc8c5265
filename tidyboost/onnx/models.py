"""Export a whole fitted model: its formula or recipe, its engine or members, and its tailor."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from tidyboost.automl.state import FLOOR, AutoMLState
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import free_name
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles._bagging import BaggingState
from tidyboost.ensembles._stacking import StackingState
from tidyboost.ensembles._voting import VotingState
from tidyboost.ensembles.aggregation import meta_feature_names
from tidyboost.ensembles.blending.fitted_stack import FittedStack
from tidyboost.ensembles.blending.weighted_mean import WeightedMean
from tidyboost.ensembles.feature_sampling import FittedFeatureSampler
from tidyboost.fitting.state import FitState
from tidyboost.onnx.columns import Column, Dates, Table, as_numbers, read_column
from tidyboost.onnx.design import Design, design_matrix, unscorable
from tidyboost.onnx.engines import engine_scores, is_supported
from tidyboost.onnx.expressions import evaluate, is_missing
from tidyboost.onnx.graph import Tensor, UnsupportedError, hstack, op, refuse
from tidyboost.onnx.numeric import (
    clip,
    equal,
    exp,
    fill,
    isnan,
    log,
    missing_with,
    normalize,
    of_event,
    row_any,
    row_max,
    row_sum,
    sort,
    where,
)
from tidyboost.onnx.predictions import Predicted
from tidyboost.onnx.steps import apply_steps
from tidyboost.onnx.tailors import apply_tailor
from tidyboost.protocols.workflow import Prepared, Unchanged
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.serving.inputs import input_fields

_MODES = ("regression", "classification", "quantile regression")
_REFUSED_CANDIDATES = "catboost", "catboost_ratios", "catboost_shallow", "network_pairs", "splines"


def predict(model: FitState | FittedStack) -> Predicted:
    """The model's predictions, as a function of the raw columns."""
    if isinstance(model, FittedStack):
        return _blend(model)
    return _predict(model, {n: read_column(n, each) for n, each in input_fields(model).items()})


def _predict(model: FitState, table: Table, offset: Tensor | None = None) -> Predicted:
    fit, inputs = model.engine_fit, model.reader.inputs
    pipeline, outcome = fit.input_pipeline, fit.input_pipeline.outcome
    if outcome.mode not in _MODES:
        refuse(f"a model of {outcome.mode}")
    if not (type(fit.state) in _ENSEMBLES or is_supported(fit.engine)):
        name = getattr(model.workflow.extract_spec_parsnip(), "model", "model")
        refuse(f"{name}() with the {fit.engine.name} engine", "Choose another model")
    if inputs.offsets:
        offset = reduce(add, (as_numbers(_variable(each, table)) for each in inputs.offsets))
    x = {name: _variable(inputs.derived.get(name, name), table) for name in inputs.needed(table)}
    x, own = _preprocess(pipeline.prepared, x), pipeline.training_outcome
    if type(fit.state) in _ENSEMBLES:
        predicted = _ENSEMBLES[type(fit.state)](fit.state, x, offset, own)
    else:
        encoder = pipeline.encoder
        matrix = design_matrix(encoder, x) if encoder.width else _zeros(table)
        scores = engine_scores(fit.engine, fit.state, Design(matrix, offset, encoder, own))
        if bad := unscorable(encoder, x, fit.engine):
            scores = where(bad, np.nan, scores)
        predicted = Predicted.of(scores, own, soft=fit.engine.gives_probabilities(fit.args))
    if offset:
        predicted = predicted.missing_with(where(op("IsInf", offset), np.nan, offset))
    if units := pipeline.rescaling:
        predicted = Predicted(predicted.values * units.scale + units.shift)
    if outcome.quantile_levels:
        predicted = Predicted(sort(predicted.values))
    if len(pipeline.present) < len(outcome.levels):
        predicted = _with_every_class(predicted, pipeline.present, len(outcome.levels))
    return apply_tailor(fit.tailor, predicted, outcome) if fit.tailor else predicted


def _zeros(table: Table) -> Tensor:
    """A zero for each row. Only an input can say how many there are."""
    if not (columns := [each for each in table.values() if not isinstance(each, Dates)]):
        refuse("a model with no predictors")
    return is_missing(columns[0]) * 0


def _variable(variable: object, table: Table) -> Column:
    return evaluate(variable, table) if isinstance(variable, Expression) else table[str(variable)]


def _preprocess(prepared: Prepared, x: Table) -> Table:
    if isinstance(prepared, FittedFeatureSampler):
        x = _preprocess(prepared.prepared, x)
        return {name: x[name] for term in prepared.terms.products for name in term}
    if isinstance(prepared, LearnedSteps):
        return apply_steps(prepared, x)
    if not isinstance(prepared, Unchanged):
        refuse(f"the preprocessor {type(prepared).__name__}")
    return x


def _with_every_class(predicted: Predicted, present: tuple[int, ...], count: int) -> Predicted:
    """Give each class that training lacked a probability of 0, or else the row's lowest score."""
    values, classes, soft = predicted
    assert classes is not None
    absent = missing_with(classes, 0) if soft else -row_max(-values)
    order = [present.index(at) if at in present else -1 for at in range(count)]
    positions = missing_with(classes, row_sum(equal(classes, range(len(present))).cast() * present))
    return Predicted(hstack([values, absent]).take(order), positions, soft)


def _votes(predicted: Predicted, *, soft: bool = True) -> Tensor:
    """A member's numbers, probabilities or one-hot votes."""
    values, classes, has_probabilities = predicted
    if classes is None or (soft and has_probabilities):
        return values
    return missing_with(classes, equal(classes, range(values.width)).cast())


def _features(predicted: Predicted, outcome: Outcome) -> Tensor:
    """A member's columns for a meta-model. Of two classes, only the second has one."""
    return predicted.values.take(1) if len(outcome.levels) == 2 else predicted.values


def _from_mean(mean: Tensor, outcome: Outcome, soft: bool) -> Predicted:
    """Weights of hard votes, such as 0.1 + 0.2 and 0.3, must tie."""
    tied = mean if soft else op("Round", mean * 1e12)
    return Predicted.of(tied, outcome, soft=soft)._replace(values=mean)


def _mean_of_scored(weighted: Iterable[tuple[float, Tensor]]) -> Tensor:
    """The weighted mean for each row, over the predictions that are not missing there."""
    pairs = list(weighted)
    total: Tensor = reduce(add, (fill(values, 0) * weight for weight, values in pairs))
    count: Tensor = reduce(add, (where(isnan(x.take(0)), 0, weight) for weight, x in pairs))
    return total / count


def _voting(state: VotingState, x: Table, offset: Tensor | None, outcome: Outcome) -> Predicted:
    voters = zip(state.members.values(), state.weights, strict=True)
    votes = (_votes(_predict(m, x, offset), soft=state.soft) * w for m, w in voters if w)
    return _from_mean(reduce(add, votes) / sum(state.weights), outcome, state.soft)


def _bagging(state: BaggingState, x: Table, offset: Tensor | None, outcome: Outcome) -> Predicted:
    votes = ((1, _votes(_predict(m, x, offset), soft=state.soft)) for m in state.members)
    return _from_mean(_mean_of_scored(votes), outcome, state.soft)


def _stacking(state: StackingState, x: Table, offset: Tensor | None, outcome: Outcome) -> Predicted:
    features = hstack(_features(_predict(m, x, offset), outcome) for m in state.members.values())
    table = dict(x) if state.passthrough else {}
    names = (name for member in state.members for name in meta_feature_names(member, outcome))
    for name, column in zip(names, features.columns(), strict=True):
        table[free_name(name, {outcome.name, *table})] = column
    return _predict(state.meta, table).missing_with(row_sum(features * 0))


def _auto_ml(state: AutoMLState, x: Table, offset: Tensor | None, outcome: Outcome) -> Predicted:
    found: dict[str, Tensor] = {}
    for name, member in state.members.items():
        table = dict(x)
        for each in member.inputs:
            values = _features(Predicted(found[each]), outcome)
            if outcome.levels:
                values = clip(values, FLOOR, 1 - FLOOR)
                values = log(values / (1 - values))
            table |= {f".pred_{each}_{n}": one for n, one in enumerate(values.columns(), 1)}
        try:
            folds = [(1, _predict(model, table, offset).values) for model in member.models]
        except UnsupportedError as error:  # whose own remedy is for a recipe that the user wrote
            refuse(
                f"auto_ml()'s member {name!r}, because of {error.subject}",
                "Fit again with no dates or free text, and without that kind of candidate, as in "
                f"candidates={dict.fromkeys(_REFUSED_CANDIDATES)}",
            )
        found[name] = _mean_of_scored(folds)
    pairs = [(each.weight, found[name]) for name, each in state.members.items() if each.weight]
    if not state.geometric:
        return Predicted.of(_mean_of_scored(pairs), outcome)
    logs = _mean_of_scored((weight, log(values + FLOOR)) for weight, values in pairs)
    return Predicted.of(normalize(exp(logs)), outcome)


def _blend(stack: FittedStack) -> Predicted:
    outcome, meta = stack.outcome, stack.meta
    if not stack.members:
        refuse("a blend that kept no members", "Blend with a lower `penalty`")
    features = {name: _features(predict(each), outcome) for name, each in stack.members.items()}
    scored = row_any(op("Not", isnan(hstack(features.values()))))
    zeros = where(scored, np.zeros(next(iter(features.values())).width), 0)
    columns = [features.get(name, zeros) for each in stack.candidates.values() for name in each]
    if isinstance(meta, WeightedMean):
        votes = (fill(columns[at], meta.fills[at]) for at in np.flatnonzero(meta.weights))
        votes = (of_event(each) if len(outcome.levels) == 2 else each for each in votes)
        weights = meta.weights[meta.weights != 0]
        mean = reduce(add, (each * weight for each, weight in zip(votes, weights, strict=True)))
        predicted = Predicted.of(mean, outcome)
    else:
        predicted = _predict(
            meta, dict(zip(input_fields(meta), hstack(columns).columns(), strict=True))
        )
    return predicted.missing_with(where(scored, 0, np.nan))


_ENSEMBLES: Mapping[type, Callable[[Any, Table, Tensor | None, Outcome], Predicted]] = {
    VotingState: _voting,
    BaggingState: _bagging,
    StackingState: _stacking,
    AutoMLState: _auto_ml,
}
"""The function for each ensemble, by the class of its state."""
