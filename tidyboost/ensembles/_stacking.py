"""`stacking`: a meta-model learns from the members' out-of-fold predictions."""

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
    judge_each,
    predict_member,
    wrap_member_errors,
)
from tidyboost.ensembles.parallel import forward_warnings, map_members
from tidyboost.errors import DataError
from tidyboost.fitted.model import FittedModel
from tidyboost.models.linear import linear_reg, logistic_reg, multinom_reg
from tidyboost.models.specs import ModelSpec
from tidyboost.params.scales import listed, ranged
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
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
    """A meta-model that the user gives is among the members in `Args`, as `"meta"`."""

    name = "stacking"
    native_names = {"v": "v", "passthrough": "passthrough"}
    defaults = {"v": 5, "passthrough": False}
    ranges = {
        "v": ranged("v", "# Inner Folds", (2, 10), None, whole=True),
        "passthrough": listed("passthrough", "Pass Predictors Through", (False, True)),
    }

    def __init__(self, members: Members, *, passthrough: bool = False) -> None:
        super().__init__(members)
        takes = {
            name: each.supports_missing for name, each in zip(members, self.engines, strict=True)
        }
        meta_takes = takes.pop(META, False)  # the default one is linear
        self.supports_missing = all(takes.values()) and (meta_takes or not passthrough)

    def holds_out(self, args: Args, mode: Mode) -> bool:
        """It does."""
        return True

    def gives_probabilities(self, args: Args) -> bool:
        """If the meta-model does."""
        members = self.roster(args)
        return META not in members or gives_probabilities(members[META])

    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """The meta-model judges made-up evidence, and any predictors that pass through."""
        base = _base(self.roster(args))
        widths = super().validate_members(
            {**args, MEMBERS: base}, rows, outcome, synthetic=synthetic
        )
        shape = len(base), len(rows), len(meta_feature_names(META, outcome))
        made_up = np.random.default_rng(0).random(shape)
        table = _meta_rows(base, made_up, rows, outcome, passthrough=bool(args["passthrough"]))
        meta = self.roster(args).get(META) or Workflow(model=penalized(outcome, penalty=1))
        return {**widths, **judge_each({META: meta}, table)}

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> StackingState:
        """Rows that some member has no out-of-fold prediction for do not teach the meta-model."""
        base, outcome = _base(self.roster(args)), train.outcome
        plan = inner_plan(data.row_metadata, train.y, args["v"], derive_seed(context.seed, "folds"))

        def predict_folds(name: str, context: FitContext) -> Floats:
            with wrap_member_errors(name):
                return out_of_fold(
                    MemberData.of(base[name], data), outcome, plan, seeded(context, name)
                )

        keys, at_once = (
            cache_keys(base, args, "folds", args["v"]),
            context.threads // len(plan) or 1,
        )
        found = map_members(predict_folds, list(base), self, context, keys=keys, at_once=at_once)
        members = self.fit_members(base, data, outcome, args, context)

        if not len(scored := np.flatnonzero(_scored(found))):
            raise DataError(
                "No row has an out-of-fold prediction from every member. Fill in the missing "
                "values that a member cannot take, with a step such as step_impute_median()."
            )
        rows = _meta_rows(base, found, data, outcome, passthrough=args["passthrough"]).take(scored)
        with wrap_member_errors(META):
            meta = MemberData.of(self.roster(args).get(META) or _default_meta(train), rows)
            return StackingState(
                members, meta.fit(outcome, seeded(context, META)), args["passthrough"]
            )

    def predict(self, state: StackingState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """A row that a member cannot score has no prediction."""
        with caught_warnings() as messages:
            answers = self.ask_members(state.members, rows, context, "prob")
            found = [meta_features(each, rows.classes) for each in answers]
            table = _meta_rows(
                state.members, found, rows.dataset, rows.outcome, passthrough=state.passthrough
            )
            scored = _scored(found)
            with wrap_member_errors(META):
                prediction = predict_member(state.meta, table.take(np.flatnonzero(scored)), context)
        forward_warnings(messages, rows)
        return prediction.spread(scored)

    def members(self, state: StackingState) -> Mapping[str, FittedModel]:
        """Those of the first layer. `extract_fit_engine().meta` is the meta-model."""
        return state.members

    def coefficients(self, state: StackingState, columns: Encoder, level: float | None) -> Columns:
        """Those of the meta-model."""
        meta = state.meta.engine_fit
        return meta.engine.coefficients(meta.state, meta.input_pipeline.encoder, level)


def penalized(outcome: Outcome, **args: object) -> ModelSpec:
    """The glmnet model that suits an outcome."""
    model = {0: linear_reg, 2: logistic_reg}.get(len(outcome.levels), multinom_reg)
    return model(engine="glmnet").set_args(**args)


def _default_meta(train: DesignMatrix) -> Workflow:
    """Ridge regression, whose prior weighs as much as one row, whatever the outcome's units."""
    scale = 1 if train.classes else float(np.std(train.y))
    return Workflow(
        model=penalized(train.outcome, penalty=scale / len(train), mixture=0, nlambda=10)
    )


def _base(members: Members) -> Members:
    return {name: member for name, member in members.items() if name != META}


def _scored(found: Sequence[Floats]) -> NDArray[np.bool_]:
    return np.asarray(np.isfinite(np.hstack(found)).all(axis=1))


def _meta_rows(
    names: Iterable[str],
    found: Iterable[Floats],
    rows: Dataset,
    outcome: Outcome,
    *,
    passthrough: bool,
) -> Dataset:
    """The members' evidence, then any predictors. Our names give way to the user's."""
    x: Columns = {}
    passed = rows.x if passthrough else {}
    for member, scores in zip(names, found, strict=True):
        for name, column in zip(meta_feature_names(member, outcome), scores.T, strict=True):
            x[free_name(name, {rows.outcome, *passed, *x})] = np.ascontiguousarray(column)
    terms = rows.terms if passthrough else None
    if terms:
        terms = replace(terms, products=(*((name,) for name in x), *terms.products))
    return replace(rows, x=x | passed, terms=terms)
