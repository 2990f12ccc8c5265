"""A model's spec: its arguments, its mode and its engine."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

from tidyboost.arguments import one_of
from tidyboost.data.frames import NewData, Table
from tidyboost.data.outcome import Mode
from tidyboost.data.weights import CaseWeights
from tidyboost.display import as_html
from tidyboost.engines.arguments import check_native_names, key_of, resolve
from tidyboost.engines.registry import engine_source, load_engine
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.latest import forget_latest
from tidyboost.fitted.fit import finalized
from tidyboost.fitted.model import FittedModel
from tidyboost.models.settings import SETTINGS
from tidyboost.models.xy import join_xy
from tidyboost.params.placeholders import Tunable, Tune, as_values, fill, find_tunables
from tidyboost.params.sets import ParameterSet, extract_parameter_dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.workflow import Candidate, Preprocessor
from tidyboost.results.selection import Parameters
from tidyboost.workflows._workflow import Workflow, workflow

P = ParamSpec("P")
R = TypeVar("R")

BOTH: tuple[Mode, ...] = ("classification", "regression")


def with_preprocessor(
    verb: Callable[Concatenate[Workflow, P], R],
) -> Callable[Concatenate["ModelSpec", str | Preprocessor, P], R]:
    """A workflow's verb as a spec's, which takes the preprocessor as its first argument."""

    def method(
        spec: "ModelSpec", preprocessor: str | Preprocessor, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        if verb.__module__.startswith("tidyboost.tuning."):
            forget_latest()  # the formula may be refused before the search begins
        return verb(workflow(preprocessor, spec), *args, **kwargs)

    method.__doc__ = f"A workflow's `{verb.__name__}`, with a formula or a recipe given first."
    # Concatenate cannot name an argument, yet R scripts write `preprocessor=`.
    return cast("Callable[Concatenate[ModelSpec, str | Preprocessor, P], R]", method)


@dataclass(frozen=True, repr=False)
class ModelSpec:
    """A model that has not been fitted. Functions such as `boost_tree()` make one.

    Attributes:
        model: The name of that function.
        args: Every main argument, with None for one that is left to the engine's default.
        engine: The engine's name.
        mode: `"classification"`, `"regression"`, or None until it is set.
        modes: The modes that the model has.
        native: The engine's own arguments.
    """

    model: str
    args: Mapping[str, Any]
    engine: str
    mode: Mode | None = None
    modes: tuple[Mode, ...] = BOTH
    native: Mapping[str, Any] = field(default_factory=dict)

    tune_grid = with_preprocessor(Workflow.tune_grid)
    tune_race_anova = with_preprocessor(Workflow.tune_race_anova)
    tune_optuna = with_preprocessor(Workflow.tune_optuna)
    tune_bayes = with_preprocessor(Workflow.tune_bayes)
    tune_nested = with_preprocessor(Workflow.tune_nested)
    tune_iterations = with_preprocessor(Workflow.tune_iterations)
    fit_resamples = with_preprocessor(Workflow.fit_resamples)
    last_fit = with_preprocessor(Workflow.last_fit)
    extract_parameter_dials = extract_parameter_dials

    def __post_init__(self) -> None:
        self.check_engine_name()
        if self.mode is not None:
            one_of("mode", self.mode, self.modes)
        object.__setattr__(self, "args", _checked(self.args))

    def set_mode(self, mode: Mode) -> Self:
        """The spec for `"classification"` or `"regression"`."""
        return replace(self, mode=one_of("mode", mode, self.modes))

    def set_engine(self, engine: str, **native: Any) -> Self:
        """The spec with an engine, and that library's own arguments in place of any earlier ones.

        Example:
            `spec.set_engine("xgboost", validation=0.2, reg_lambda=tune())`
        """
        return replace(self, engine=engine, native={})._with_native(native)

    def set_args(self, **args: Any) -> Self:
        """The spec with some of its main or engine arguments changed. None unsets one."""
        main = {name: args.pop(name) for name in list(args) if name in self.args}
        return replace(self, args={**self.args, **main})._with_native(args)

    update = set_args

    def _with_native(self, native: Mapping[str, Any]) -> Self:
        """The spec with further engine arguments, whose names are checked at once."""
        check_native_names(self.load_engine(), native, self.args)
        own = {k: deepcopy(v) if isinstance(v, list | dict) else v for k, v in native.items()}
        spec = replace(self, native=_given({**self.native, **own}))
        spec.engine_args()
        return spec

    def fit(
        self,
        formula: str | Preprocessor,
        data: Table,
        *,
        case_weights: CaseWeights | None = None,
        group: Hashable = None,
        ordered: Hashable = None,
        seed: int | None = None,
    ) -> FittedModel:
        """Train on a table. The other arguments are those of a workflow's `fit`.

        Example:
            `boost_tree(mode="regression").fit("Y ~ X", datasets.sine())`
        """
        bundle = workflow(formula, self)
        bundle = bundle if case_weights is None else bundle.add_case_weights(case_weights)
        return bundle.fit(data, group=group, ordered=ordered, seed=seed)

    def fit_xy(
        self, x: NewData, y: Any, *, case_weights: Any = None, seed: int | None = None
    ) -> FittedModel:
        """Train on a table or array of predictors, and an outcome and weights beside it."""
        data, variables, weights = join_xy(x, y, case_weights)
        return self.fit(variables, data, case_weights=weights, seed=seed)

    def translate(self, engine: str | None = None) -> dict[str, Any]:
        """The arguments under the library's own names, with R's defaults filled in.

        An argument that has other units there, such as `mtry`, keeps its own name.
        """
        if engine is not None and str(engine) != self.engine:
            return self.set_engine(str(engine)).translate()
        return self.load_engine().translate(self.engine_args())

    def extract_parameter_set_dials(self) -> ParameterSet:
        """The parameters that are marked with `tune()`, with their ranges."""
        return ParameterSet.of(self.tunables())

    def finalize_model(self, parameters: Parameters) -> Self:
        """The spec with values, as from `select_best`, in place of its `tune()` marks."""
        return finalized(self.with_placeholders(as_values(parameters)), parameters)

    def check_engine_name(self) -> None:
        """Raise unless the model has an engine of this name."""
        engine_source(self.model, self.engine)

    def load_engine(self) -> Engine[Any, Any]:
        """The engine, whose library is imported now."""
        return load_engine(engine_source(self.model, self.engine))

    def require_mode(self) -> Mode:
        """The mode, which a model that has two must be given."""
        engine = self.load_engine()
        modes = [mode for mode in self.modes if mode in engine.modes]
        if self.mode is None and len(modes) > 1:
            raise SpecError(
                f"{self.model}() needs a mode. Add .set_mode('classification') or "
                ".set_mode('regression')."
            )
        if self.mode is not None and self.mode not in modes:
            raise SpecError(f"The {self.engine} engine does {listing(modes)}, not {self.mode}.")
        return self.mode or modes[0]

    def engine_args(self) -> Args:
        """Main and native arguments together, over the engine's defaults."""
        return _checked(resolve(self.load_engine(), _given(self.args), self.native))

    def tunables(self) -> Sequence[Tunable]:
        """The arguments that are marked with `tune()`, with the engine's ranges."""
        marked = {k: v for k, v in {**self.args, **self.native}.items() if isinstance(v, Tune)}
        if not marked:
            return []
        engine, known = self.load_engine(), {}
        ranges = engine.ranges_given(self.engine_args())
        for name in marked:
            if (key := key_of(engine, name)) in ranges or key in SETTINGS:
                known[name] = ranges.get(key) or SETTINGS[key].dial()
        return find_tunables(marked, known, "model_spec", self.model)

    def with_placeholders(self, names: Collection[str]) -> Self:
        """The spec with `tune()` in place of the values of any of these main arguments."""
        marks = {n: Tune() for n in names if not isinstance(self.args.get(n, Tune()), Tune)}
        native = {
            k: v for k, v in self.native.items() if key_of(self.load_engine(), k) not in marks
        }
        return replace(self, args={**self.args, **marks}, native=native)

    def with_values(self, values: Candidate) -> Self:
        """The spec with the marks of these ids filled in."""
        return replace(self, args=fill(self.args, values), native=_given(fill(self.native, values)))

    _repr_html_ = as_html

    def __repr__(self) -> str:
        def shown(args: Mapping[str, Any]) -> list[str]:
            return [f"{name}={value!r}" for name, value in _given(args).items()]

        call = f"{self.model}({', '.join(shown({'mode': self.mode, **self.args}))})"
        return f"{call}.set_engine({', '.join([repr(self.engine), *shown(self.native)])})"


def _given(args: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if value is not None}


def _checked(args: Mapping[str, Any]) -> dict[str, Any]:
    checked = dict(args)
    for name, value in args.items():
        if name in SETTINGS and value is not None and not isinstance(value, Tune):
            checked[name] = SETTINGS[name].check(name, value)
    return checked
