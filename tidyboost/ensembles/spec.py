"""The spec of a model that holds other models."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from tidyboost.arguments import flag, number, one_of, whole
from tidyboost.data.outcome import Mode
from tidyboost.ensembles._bagging import Bagging
from tidyboost.ensembles._stacking import Stacking
from tidyboost.ensembles._voting import TYPES, Voting
from tidyboost.ensembles.base import FILLED, MEMBERS, Ensemble
from tidyboost.ensembles.members import Members, outer_id
from tidyboost.errors import SpecError, listing
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tunable, Tune
from tidyboost.params.ranges import is_listed
from tidyboost.protocols.engine import Args
from tidyboost.protocols.workflow import Candidate
from tidyboost.workflows._workflow import Workflow

ENGINE = "tidyboost"
_ENGINES: dict[str, type[Ensemble[Any]]] = {
    "bagging": Bagging,
    "voting": Voting,
    "stacking": Stacking,
}
_REFUSALS = {
    "quantile regression": "its meta-model learns from one number for each member. Use voting(), "
    "which averages the members' quantiles.",
    "censored regression": "survival models' times and linear predictors are on scales of their "
    "own, and cannot be averaged. Compare the models in a workflow_set(), and keep the best.",
}


@dataclass(frozen=True, repr=False)
class EnsembleSpec(ModelSpec):
    """The model specification that `bagging`, `voting` and `stacking` return.

    Attributes:
        members: Each member as a workflow, which has no preprocessor if a spec was given.
        filled: By member, the values that have replaced its `tune()` placeholders. Among the
            candidates of one search, they tell which members are the same.
    """

    members: Members = field(default_factory=dict)
    filled: Mapping[str, Candidate] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks: dict[str, Callable[[str, Any], object]] = {
            "times": whole,
            "mtry": whole,
            "replace": flag,
            "passthrough": flag,
            "v": partial(whole, minimum=2),
            "type": partial(one_of, options=TYPES),
            "weights": self._weights,
        }
        given = {k: v for k, v in self.args.items() if v is not None and not isinstance(v, Tune)}
        checked = {name: checks[name](name, given[name]) for name in given if name in checks}
        object.__setattr__(self, "args", {**self.args, **checked})
        for name, member in self.members.items():
            if (own := spec_of(member).quantile_levels) and own != self.quantile_levels:
                raise SpecError(
                    f"{name!r} predicts the quantiles {listing(own)}, but its ensemble predicts "
                    f"{listing(self.quantile_levels)}. Give them all the same `quantile_levels`."
                )

    def _weights(self, name: str, given: Any) -> tuple[float, ...]:
        if hasattr(given, "keys"):
            same_names = set(given.keys()) == set(self.members)
            given = [given[member] for member in self.members] if same_names else ()
        weights = tuple(number(name, each, 0) for each in given) if is_listed(given) else ()
        if len(weights) != len(self.members) or not any(weights):
            raise SpecError(
                f"`weights` must have a number for each of {listing(self.members)}, as a list or "
                "a dict, and not be all 0."
            )
        return weights

    def set_mode(self, mode: Mode, quantile_levels: Iterable[float] | float | None = None) -> Self:
        """Choose the mode, as for any model. One that it cannot combine is refused."""
        _require_combinable(self.model, mode)
        return super().set_mode(mode, quantile_levels)

    def check_engine_name(self) -> None:
        """Raise unless the engine is the only one that ensembles have."""
        one_of("engine", self.engine, (ENGINE,))

    @cached_property
    def _in_mode(self) -> Members:
        members = dict(self.members)
        for name, member in self.members.items():
            if self.mode and not spec_of(member).mode:
                members[name] = member.update_model(
                    spec_of(member).set_mode(self.mode, self.quantile_levels or None)
                )
        return members

    def load_engine(self) -> Ensemble[Any]:
        """An engine that suits the members, whose libraries are imported now."""
        if self.args.get("passthrough"):
            return Stacking(self._in_mode, passthrough=True)
        return _ENGINES[self.model](self._in_mode)

    def engine_args(self) -> Args:
        """Its own arguments, and its members in its mode."""
        args = {**super().engine_args(), MEMBERS: self._in_mode}
        return {**args, FILLED: self.filled} if self.filled else args

    def tunables(self) -> Sequence[Tunable]:
        """Its own placeholders, then each member's, under names such as `forest.mtry`."""
        inner = (
            replace(tunable, id=outer_id(name, tunable), name=f"{name}.{tunable.name}")
            for name, member in self.members.items()
            for tunable in member.tunables()
        )
        return [*super().tunables(), *inner]

    def with_values(self, values: Candidate) -> Self:
        """The spec with the placeholders of these ids filled in, its members' too."""
        members, filled = dict(self.members), {}
        for name, member in self.members.items():
            ids = {tunable.id: outer_id(name, tunable) for tunable in member.tunables()}
            own = {inner: values[outer] for inner, outer in ids.items() if outer in values}
            members[name] = member.with_values(own) if own else member
            filled[name] = {**self.filled.get(name, {}), **own}
        tuned = any(filled.values()) or any(t.id in values for t in super().tunables())
        spec = super().with_values(values)
        return replace(spec, members=members, filled=filled) if tuned else spec

    def __repr__(self) -> str:
        given = {"mode": self.mode, **self.args, **self.native}
        own = [f"{name}={value!r}" for name, value in given.items() if value is not None]
        lines = [f"{self.model}({', '.join(own)})"]
        for name, member in self.members.items():
            lines.append(f"{name}: {member.model if member.preprocessor is None else member!r}")
        return "\n".join(lines).replace("\n", "\n  ")


def ensemble(
    model: str, members: Mapping[str, object], mode: Mode | None, **args: Any
) -> ModelSpec:
    """Build an ensemble's spec. Its mode is that of its members, if they leave no choice."""
    workflows = {name: as_member(name, member) for name, member in members.items()}
    own = {name: _modes(spec_of(member)) for name, member in workflows.items()}
    for each in (mode, *(m[0] for m in own.values() if len(m) == 1)):
        _require_combinable(model, each)
    modes = tuple(m for m in _ENGINES[model].modes if all(m in each for each in own.values()))
    if not modes:
        fixed = ", ".join(f"{name!r} does {m[0]}" for name, m in own.items() if len(m) == 1)
        raise SpecError(f"An ensemble's members must have one mode, but {fixed}.")
    mode = modes[0] if mode is None and len(modes) == 1 else mode
    levels = next(filter(None, (spec_of(each).quantile_levels for each in workflows.values())), ())
    return EnsembleSpec(model, args, ENGINE, mode, modes, quantile_levels=levels, members=workflows)


def _require_combinable(model: str, mode: object) -> None:
    """Raise, with the reason, if this kind of ensemble cannot combine a mode's predictions."""
    if isinstance(mode, str) and mode in _REFUSALS and mode not in _ENGINES[model].modes:
        raise SpecError(f"{model}() does not do {mode}: {_REFUSALS[mode]}")


def spec_of(member: Workflow) -> ModelSpec:
    """A member's model spec."""
    spec = member.extract_spec_parsnip()
    assert isinstance(spec, ModelSpec)
    return spec


def _modes(spec: ModelSpec) -> tuple[Mode, ...]:
    if spec.mode:
        return (spec.require_mode(),)
    return tuple(mode for mode in spec.modes if mode in spec.load_engine().modes)


def as_member(name: str, member: object) -> Workflow:
    """Validate a spec or a workflow that a user gave as a member."""
    if isinstance(member, ModelSpec):
        return Workflow(model=member)
    if not isinstance(member, Workflow):
        hint = " Call it, with ()." if callable(member) else ""
        if hasattr(member, "get_params"):
            hint = " Wrap it in from_sklearn()."
        elif hasattr(member, "select_best"):
            hint = " To blend tuning results, use stacks().add_candidates()."
        raise SpecError(
            f"{name!r} must be a model spec or a workflow that has not been fitted, not "
            f"{type(member).__name__}.{hint}"
        )
    if member.case_weights is not None:
        raise SpecError(f"{name!r} has case weights of its own. Give them to the ensemble instead.")
    return member
