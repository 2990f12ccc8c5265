"""The base class of the engines of bagging, voting and stacking."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, NoReturn
from weakref import ref

from tidyboost.data.columns import standardize
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.ensembles.members import (
    MemberData,
    Members,
    engine_of,
    outcome_of,
    predict_member,
    validate_each,
)
from tidyboost.ensembles.parallel import forwarded_warnings, map_members, wrap_member_errors
from tidyboost.errors import SpecError
from tidyboost.fitted.model import FittedModel
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.engine import Args
from tidyboost.protocols.inspection import State
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import tailor_of

MEMBERS, FILLED = "members", "filled"
"""The keys in `Args` of the members, and in a search of the values that each has been given."""


class Ensemble(MetaEngine[State]):
    """An engine that fits other models. It supports only what all of its members support."""

    supports_offset = True  # it hands the offset on, and each member is checked

    def __init__(self, members: Members) -> None:
        self.engines = [member.extract_spec_parsnip().load_engine() for member in members.values()]
        for ability in ("supports_missing", "takes_weights", "supports_fractional_indicators"):
            setattr(self, ability, all(getattr(engine, ability) for engine in self.engines))

    @property
    def fills_levels(self) -> bool:
        """Whether to average unknown levels: if a member needs it, and none would misread them."""
        return super().fills_levels and self.supports_fractional_indicators

    @property
    def engine_classes(self) -> tuple[type, ...]:
        """Its own class, and its members' engines'."""
        return (type(self), *(kind for engine in self.engines for kind in engine.engine_classes))

    def holds_out(self, args: Args, mode: Mode) -> bool:
        """Whether it, or a member at any depth, learns from rows that it sets aside."""
        for member in self.workflows(args, mode).values():
            engine, own = engine_of(member)
            inner = isinstance(engine, Ensemble) and engine.holds_out(own, mode)
            if inner or engine.held_out(own) or tailor_of(member).held_out:
                return True
        return False

    def members_calibrate(self, args: Args) -> bool:
        """Whether a member, or a stack's meta-model, has a calibrator at any depth."""
        for member in self.workflows(args).values():
            engine, own = engine_of(member)
            inner = isinstance(engine, MetaEngine) and engine.members_calibrate(own)
            if inner or tailor_of(member).held_out.calibration:
                return True
        return False

    def workflows(self, args: Args, mode: Mode | None = None) -> Members:
        """The unfitted members, by name. One that is built here from `args` gets this mode."""
        members: Members = args[MEMBERS]
        return members

    def check(self, args: Args, outcome: Outcome) -> None:
        """Run each member's checks. `event_args` makes sure that an event is named."""
        outcome = replace(outcome, event=0) if outcome.mode == "classification" else outcome
        for name, member in self.workflows(args).items():
            with wrap_member_errors(name):
                outcome_of(member, outcome)

    def event_args(self, args: Args) -> Collection[str]:
        """The arguments that depend on the event, in members that name no event of their own."""
        needed = []
        for name, member in self.workflows(args).items():
            engine, own = engine_of(member)
            threshold = ["threshold"] * (tailor_of(member).threshold is not None)
            if "event_level" not in own:
                needed += [f"{name}.{each}" for each in (*engine.event_args(own), *threshold)]
        return needed

    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Validate the table for each member, as if it were fitted alone."""
        if synthetic and self.holds_out(args, outcome.mode):
            refuse_synthetic_rows()
        return validate_each(self.workflows(args, outcome.mode), rows)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Dataset:
        """The training rows, with the outcome decoded to the user's values."""
        return decoded_rows(train)

    def extract(self, state: State, columns: Encoder) -> Any:
        """The state itself, which is immutable and needs no copy."""
        return state

    def fit_members(
        self, members: Members, rows: Dataset, outcome: Outcome, args: Args, context: FitContext
    ) -> dict[str, FittedModel]:
        """Train members on all the rows, unless another candidate has on this fold."""

        def fit(name: str, context: FitContext) -> FittedModel:
            return MemberData.of(members[name], rows).fit(outcome, seeded(context, name))

        fits = map_members(fit, list(members), self, context, keys=cache_keys(members, args, "fit"))
        return dict(zip(members, fits, strict=True))

    def predict_members(
        self, members: Mapping[str, FittedModel], rows: DesignMatrix, context: FitContext, type: str
    ) -> list[Prediction]:
        """Predict with each member, unless another candidate has on this fold.

        Asked for `"prob"`, a member that has no probabilities gives all that it has.
        """

        def predict(name: str, context: FitContext) -> Prediction:
            fit = members[name].engine_fit
            has_type = type != "prob" or fit.engine.gives_probabilities(fit.args)
            context = replace(context, prediction_type=type if has_type else None)
            return predict_member(members[name], rows.dataset, context)

        keys = None
        if context.fold_cache.nbytes:  # so a search has stored this fold, and maybe its members
            token = id(rows.dataset)
            # Holding the rows keeps their id from being reused.
            context.fold_cache.get(token, lambda: rows.dataset, len)
            keys = {name: (token, ref(member), type) for name, member in members.items()}
        with forwarded_warnings(rows):
            return map_members(predict, list(members), self, context, keys=keys)


def decoded_rows(train: DesignMatrix) -> Dataset:
    """An ensemble's training rows as its members read them, with the user's own outcome."""
    outcome = train.outcome
    return replace(train.dataset, y=standardize(outcome.name, outcome.decode(train.y)))


def refuse_synthetic_rows() -> NoReturn:
    """Raise, for an ensemble that holds rows out from among some that were made from others."""
    raise SpecError(
        "A step that makes up rows, such as step_smote(), or learns from all their outcomes, such "
        "as step_pls(), step_select_vip() or one with `cross_fit = False`, would leak above "
        "auto_ml(), a stack or a member that stops early or calibrates: the rows that are held out "
        "have already shaped the rows that are not. Put the step in the members' own recipes."
    )


def seeded(context: FitContext, member: str | int) -> FitContext:
    """A member's context, whose seed does not depend on the other members or their order."""
    return replace(context, seed=derive_seed(context.seed, "member", member))


def cache_keys(members: Members, args: Args, *work: Hashable) -> dict[str, Hashable] | None:
    """A fold-cache key for some work on each member, or None outside a search."""
    if FILLED not in args:
        return None
    return {name: (*work, name, *map(fingerprint, args[FILLED][name].values())) for name in members}
