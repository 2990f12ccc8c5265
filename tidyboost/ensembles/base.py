"""What the engines of all ensembles share."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any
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
    judge_each,
    outcome_of,
    predict_member,
    wrap_member_errors,
)
from tidyboost.ensembles.parallel import forward_warnings, map_members
from tidyboost.errors import SpecError
from tidyboost.fitted.model import FittedModel
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.engine import Args
from tidyboost.protocols.inspection import State
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import tailor_of

MEMBERS, FILLED = "members", "filled"
"""The keys in `Args` of the members, and in a search of the values that each has been given."""


class Ensemble(MetaEngine[State]):
    """Hands its rows to its members as they are. What it can take is what they all can."""

    def __init__(self, members: Members) -> None:
        self.engines = [member.extract_spec_parsnip().load_engine() for member in members.values()]
        self.supports_missing = all(engine.supports_missing for engine in self.engines)
        self.takes_weights = all(engine.takes_weights for engine in self.engines)

        self.supports_fractional_indicators = all(
            engine.supports_fractional_indicators for engine in self.engines
        )

    @property
    def fills_levels(self) -> bool:
        """Only if a member needs the averages, and none would misread them."""
        return super().fills_levels and self.supports_fractional_indicators

    @property
    def engine_classes(self) -> tuple[type, ...]:
        """Its own class, and its members' engines'."""
        return (type(self), *(kind for engine in self.engines for kind in engine.engine_classes))

    def holds_out(self, args: Args, mode: Mode) -> bool:
        """Whether it, or a member at any depth, learns from rows that it sets aside."""
        for member in self.roster(args, mode).values():
            engine, own = engine_of(member)
            inner = isinstance(engine, Ensemble) and engine.holds_out(own, mode)
            if inner or engine.held_out(own) or tailor_of(member).held_out:
                return True
        return False

    def members_calibrate(self, args: Args) -> bool:
        """Whether a member, or a stack's meta-model, has a calibrator at any depth."""
        for member in self.roster(args).values():
            engine, own = engine_of(member)
            if tailor_of(member).method or (
                isinstance(engine, MetaEngine) and engine.members_calibrate(own)
            ):
                return True
        return False

    def roster(self, args: Args, mode: Mode | None = None) -> Members:
        """The members. One that is made here from the arguments is put in this mode."""
        members: Members = args[MEMBERS]
        return members

    def check(self, args: Args, outcome: Outcome) -> None:
        """Each member's own checks. `event_args` sees to it that an event is named."""
        outcome = replace(outcome, event=0) if outcome.levels else outcome
        for name, member in self.roster(args).items():
            with wrap_member_errors(name):
                outcome_of(member, outcome)

    def event_args(self, args: Args) -> Collection[str]:
        """Those of the members that name no event of their own."""
        needy = []
        for name, member in self.roster(args).items():
            engine, own = engine_of(member)
            threshold = ["threshold"] * (tailor_of(member).threshold is not None)
            if "event_level" not in own:
                needy += [f"{name}.{each}" for each in (*engine.event_args(own), *threshold)]
        return needy

    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Each member judges the table as it would alone."""
        if synthetic and self.holds_out(args, outcome.mode):
            raise SpecError(
                "step_smote() above a stack, or a member that stops early or calibrates, would "
                "leak: a synthetic row that is held out is made from rows that are not. Put the "
                "step in the members' own recipes."
            )
        return judge_each(self.roster(args, outcome.mode), rows)

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Dataset:
        """The rows, with the outcome as the user had it."""
        outcome = train.outcome
        return replace(train.dataset, y=standardize(outcome.name, outcome.decode(train.y)))

    def extract(self, state: State, columns: Encoder) -> Any:
        """The state itself, which nothing can change."""
        return state

    def fit_members(
        self, members: Members, rows: Dataset, outcome: Outcome, args: Args, context: FitContext
    ) -> dict[str, FittedModel]:
        """Train members on all the rows, unless another candidate has on this fold."""

        def fit(name: str, context: FitContext) -> FittedModel:
            with wrap_member_errors(name):
                return MemberData.of(members[name], rows).fit(outcome, seeded(context, name))

        fits = map_members(fit, list(members), self, context, keys=cache_keys(members, args, "fit"))
        return dict(zip(members, fits, strict=True))

    def ask_members(
        self,
        members: Mapping[str, FittedModel],
        rows: DesignMatrix,
        context: FitContext,
        wanted: str,
    ) -> list[Prediction]:
        """Each fitted member's predictions, unless another candidate has asked for them."""

        def ask(name: str, context: FitContext) -> Prediction:
            member = members[name]
            with wrap_member_errors(name):
                return predict_member(
                    member,
                    rows.dataset,
                    replace(context, prediction_type=wanted_of(member, wanted)),
                )

        keys = None
        if context.fold_cache.nbytes:  # so a search has stored this fold, and maybe its members
            token = id(rows.dataset)
            context.fold_cache.get(
                token, lambda: rows.dataset, len
            )  # which keeps that id from being reused
            keys = {name: (token, ref(member), wanted) for name, member in members.items()}
        with caught_warnings() as messages:
            answers = map_members(ask, list(members), self, context, keys=keys)
        forward_warnings(messages, rows)
        return answers


def seeded(context: FitContext, member: str | int) -> FitContext:
    """A member's run, whose seed does not depend on the other members or their order."""
    return replace(context, seed=derive_seed(context.seed, "member", member))


def cache_keys(members: Members, args: Args, *work: Hashable) -> dict[str, Hashable] | None:
    """The keys of some work on each member, if there are other candidates to share it with."""
    if FILLED not in args:
        return None
    return {name: (*work, name, *map(fingerprint, args[FILLED][name].values())) for name in members}


def wanted_of(member: FittedModel, wanted: str) -> str | None:
    """From a member that has no probabilities to give, all that it has."""
    engine, args = member.engine_fit.engine, member.engine_fit.args
    return None if wanted == "prob" and not engine.gives_probabilities(args) else wanted
