"""The engine of `stacking`: a meta-model learns from the members' out-of-fold predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.frames import free_name
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.aggregation import meta_feature_names, meta_features
from tidyboost.ensembles.base import MEMBERS, Ensemble, cache_keys, seeded
from tidyboost.ensembles.cross_fitting import inner_plan, out_of_fold
from tidyboost.ensembles.members import (
    MemberData,
    Members,
    gives_probabilities,
    predict_member,
    validate_each,
)
from tidyboost.ensembles.parallel import forwarded_warnings, map_members, wrap_member_errors
from tidyboost.errors import DataError
from tidyboost.fitted.model import FittedModel
from tidyboost.models import linear_reg, logistic_reg, multinom_reg
from tidyboost.models.specs import ModelSpec
from tidyboost.params.ranges import listed, ranged
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed
from tidyboost.workflows._workflow import Workflow

META = "meta"


@dataclass(frozen=True, eq=False)
class StackingState:
    """The members, fitted on all the rows, and the model that combines them."""

    members: Mapping[str, FittedModel]
    meta: FittedModel
    passthrough: bool


class Stacking(Ensemble[StackingState]):
    """The stacking engine. A meta-model that the user gives is the member named `"meta"`."""

    name = "stacking"
    native_names = {"v": "v", "passthrough": "passthrough"}
    defaults = {"v": 5, "passthrough": False}
    ranges = {
        "v": ranged("v", "# Inner Folds", (2, 10), None, whole=True),
        "passthrough": listed("passthrough", "Pass Predictors Through", (False, True)),
    }

    def __init__(self, members: Members, *, passthrough: bool = False) -> None:
        super().__init__(members)
        takes = dict(zip(members, (each.supports_missing for each in self.engines), strict=True))
        meta_takes = takes.pop(META, False)  # the default one is linear
        self.supports_missing = all(takes.values()) and (meta_takes or not passthrough)

    def holds_out(self, args: Args, mode: Mode) -> bool:
        """True, since the meta-model learns from held-out rows."""
        return True

    def gives_probabilities(self, args: Args) -> bool:
        """Whether the meta-model gives probabilities."""
        members = self.workflows(args)
        return META not in members or gives_probabilities(members[META])

    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Validate the members, then the meta-model on random features and any passed through."""
        base = _base(self.workflows(args))
        base_args = {**args, MEMBERS: base}
        widths = super().validate_members(base_args, rows, outcome, synthetic=synthetic)
        shape = len(base), len(rows), len(meta_feature_names(META, outcome))
        dummy_features = np.random.default_rng(0).random(shape)
        table = _meta_rows(base, dummy_features, rows, outcome, bool(args["passthrough"]))
        meta = self.workflows(args).get(META) or Workflow(model=penalized(outcome, penalty=1))
        return {**widths, **validate_each({META: meta}, table)}

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> StackingState:
        """Fit the meta-model to out-of-fold predictions, and the members to all the rows.

        The meta-model skips rows for which some member has no out-of-fold prediction.
        """
        base, outcome = _base(self.workflows(args)), train.outcome
        plan = inner_plan(data.row_metadata, train.y, args["v"], derive_seed(context.seed, "folds"))

        def predict_folds(name: str, context: FitContext) -> Floats:
            member = MemberData.of(base[name], data)
            return out_of_fold(member, outcome, plan, seeded(context, name))

        keys = cache_keys(base, args, "folds", args["v"])
        at_once = context.threads // len(plan) or 1
        features = map_members(predict_folds, list(base), self, context, keys=keys, at_once=at_once)
        members = self.fit_members(base, data, outcome, args, context)

        if not len(scored := np.flatnonzero(_scored(features))):
            raise DataError(
                "No row has an out-of-fold prediction from every member. Fill in the missing "
                "values that a member cannot take, with a step such as step_impute_median()."
            )
        rows = _meta_rows(base, features, data, outcome, args["passthrough"]).take(scored)
        with wrap_member_errors(META):
            meta_data = MemberData.of(self.workflows(args).get(META) or _default_meta(train), rows)
            meta = meta_data.fit(outcome, seeded(context, META))
        return StackingState(members, meta, args["passthrough"])

    def predict(self, state: StackingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict with the members, then the meta-model. Skip rows that a member cannot score."""
        outcome = rows.outcome
        with forwarded_warnings(rows):
            predictions = self.predict_members(state.members, rows, context, "prob")
            features = [meta_features(each, outcome) for each in predictions]
            table = _meta_rows(state.members, features, rows.dataset, outcome, state.passthrough)
            scored = _scored(features)
            with wrap_member_errors(META):
                prediction = predict_member(state.meta, table.take(np.flatnonzero(scored)), context)
        return prediction.spread(scored)

    def members(self, state: StackingState) -> Mapping[str, FittedModel]:
        """The fitted first layer. `extract_fit_engine().meta` is the meta-model."""
        return state.members

    def coefficients(self, state: StackingState, columns: Encoder, level: float | None) -> Columns:
        """The meta-model's coefficients."""
        meta = state.meta.engine_fit
        return meta.engine.coefficients(meta.state, meta.input_pipeline.encoder, level)


def penalized(outcome: Outcome, **args: object) -> ModelSpec:
    """The glmnet model that suits an outcome."""
    classifier = logistic_reg if len(outcome.levels) == 2 else multinom_reg
    model = linear_reg if outcome.mode == "regression" else classifier
    return model(engine="glmnet").set_args(**args)


def _default_meta(train: DesignMatrix) -> Workflow:
    """Ridge regression, whose prior weighs as much as one row, whatever the outcome's units."""
    penalty = (float(np.std(train.y)) if train.mode == "regression" else 1) / len(train)
    return Workflow(model=penalized(train.outcome, penalty=penalty, mixture=0, nlambda=10))


def _base(members: Members) -> Members:
    return {name: member for name, member in members.items() if name != META}


def _scored(features: Sequence[Floats]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(np.hstack(features)).all(axis=1))


def _meta_rows(
    names: Iterable[str],
    features: Iterable[Floats],
    rows: Dataset,
    outcome: Outcome,
    passthrough: bool,
) -> Dataset:
    """The meta-model's table: the members' features, then any predictors, whose names win.

    It has no offset, which the features already include.
    """
    x: Columns = {}
    passed = rows.x if passthrough else {}
    for member, scores in zip(names, features, strict=True):
        for name, column in zip(meta_feature_names(member, outcome), scores.T, strict=True):
            x[free_name(name, {rows.outcome, *passed, *x})] = np.ascontiguousarray(column)
    terms = rows.terms if passthrough else None
    if terms:
        terms = replace(terms, products=(*((name,) for name in x), *terms.products))
    return replace(rows, x=x | passed, terms=terms, offset=None)
