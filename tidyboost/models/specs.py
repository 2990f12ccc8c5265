"""`ModelSpec`: a model that has not been fitted, with its arguments, its mode and its engine."""

import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeAlias, TypeVar

from tidyboost.arguments import distinct_numbers, number, one_of, positive, proportion, whole
from tidyboost.data.frames import NewData, Table
from tidyboost.data.levels import canonical
from tidyboost.data.outcome import Mode
from tidyboost.data.weights import CaseWeights
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args, with_args
from tidyboost.engines.arguments import check_native_names, key_of, resolve
from tidyboost.engines.registry import USER_MODELS, engine_source, engines_for, load_engine
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.latest import forget_latest
from tidyboost.fitted.fit import finalized
from tidyboost.fitted.model import FittedModel
from tidyboost.models.ranking import column_importance
from tidyboost.models.xy import join_xy
from tidyboost.params import dials
from tidyboost.params.placeholders import Tunable, Tune, as_values, fill, find_tunables
from tidyboost.params.ranges import Parameter
from tidyboost.params.sets import ParameterSet, extract_parameter_dials
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.workflow import Candidate, Preprocessor
from tidyboost.r_names import refusing_r_arguments
from tidyboost.results.selection import Parameters
from tidyboost.workflows._workflow import FIT_ARGS, Workflow, workflow

P = ParamSpec("P")
R = TypeVar("R")

BOTH: tuple[Mode, ...] = ("classification", "regression")
_MODELS_OF = {
    "quantile regression": "rand_forest(), boost_tree() or linear_reg()",
    "censored regression": "proportional_hazards(), survival_reg() or boost_tree()",
}
_PREPROCESSOR = 'A formula such as "y ~ .", a recipe, or `workflow_variables()`.'


class _Argument(NamedTuple):
    """An argument that models share: how to validate a value, and its default tuning range."""

    check: Callable[[str, Any], Any]
    dial: Callable[[], Parameter]


def _usually_whole(check: Callable[[str, Any], float]) -> Callable[[str, Any], float]:
    """Validate a count that some engine also takes as a fraction, keeping whole values as ints."""
    return lambda name, value: canonical(check(name, value))


def _layer_sizes(name: str, value: Any) -> int | tuple[int, ...]:
    """Validate a count, or a list with a count for each layer."""
    if isinstance(value, list | tuple) and value:
        return tuple(whole(name, units) for units in value)
    return whole(name, value)


MAIN_ARGUMENTS = {
    "mtry": _Argument(_usually_whole(positive), dials.mtry),
    "trees": _Argument(whole, dials.trees),
    "min_n": _Argument(_usually_whole(partial(number, minimum=0)), dials.min_n),
    "tree_depth": _Argument(partial(whole, minimum=-1), dials.tree_depth),
    "cost_complexity": _Argument(partial(number, minimum=0), dials.cost_complexity),
    "learn_rate": _Argument(positive, dials.learn_rate),
    "loss_reduction": _Argument(partial(number, minimum=0), dials.loss_reduction),
    "sample_size": _Argument(partial(proportion, one=True), dials.sample_prop),
    "stop_iter": _Argument(whole, dials.stop_iter),
    "penalty": _Argument(partial(number, minimum=0), dials.penalty),
    "mixture": _Argument(partial(proportion, zero=True, one=True), dials.mixture),
    "neighbors": _Argument(whole, dials.neighbors),
    "num_terms": _Argument(whole, dials.num_terms),
    "prod_degree": _Argument(whole, dials.prod_degree),
    "dist_power": _Argument(positive, dials.dist_power),
    "frac_common_cov": _Argument(partial(proportion, zero=True, one=True), dials.frac_common_cov),
    "frac_identity": _Argument(partial(proportion, zero=True, one=True), dials.frac_identity),
    "smoothness": _Argument(positive, dials.smoothness),
    "Laplace": _Argument(partial(number, minimum=0), dials.Laplace),
    "committees": _Argument(partial(whole, maximum=100), dials.committees),
    "max_rules": _Argument(partial(whole, maximum=1_000_000), dials.max_rules),
    "cost": _Argument(positive, dials.cost),
    "rbf_sigma": _Argument(positive, dials.rbf_sigma),
    "degree": _Argument(whole, dials.degree_int),
    "scale_factor": _Argument(positive, dials.scale_factor),
    "margin": _Argument(partial(number, minimum=0), dials.svm_margin),
    "hidden_units": _Argument(_layer_sizes, dials.hidden_units),
    "dropout": _Argument(partial(proportion, zero=True), dials.dropout),
    "epochs": _Argument(whole, dials.epochs),
    "validation": _Argument(partial(proportion, zero=True), dials.validation_set_prop),
}
# Where one model's limits are not the usual ones.
_OWN_CHECKS = {("cubist_rules", "neighbors"): partial(whole, minimum=0, maximum=9)}

# Checkers take any `TYPE_CHECKING` to be true, but Jedi only the one in `typing`. Jedi cannot read
# these types, and without them works out a search's real parameters from the function's body.
TYPE_CHECKING = False
if TYPE_CHECKING:
    _Search: TypeAlias = Callable[Concatenate[Workflow, P], R]
    _SpecMethod: TypeAlias = Callable[Concatenate["ModelSpec", str | Preprocessor, P], R]


def with_preprocessor(search: "_Search[P, R]") -> "_SpecMethod[P, R]":
    """Turn a workflow's search into a spec's method, which takes the preprocessor first."""

    def method(  # type: ignore[no-untyped-def]  # with a type on `args`, Jedi drops a parameter
        spec: "ModelSpec", preprocessor: str | Preprocessor, *args, **kwargs: Any
    ) -> R:
        """Run the `Workflow` method of the same name on `workflow(preprocessor, spec)`."""
        forget_latest()  # the formula may be refused before the search begins
        return search(workflow(preprocessor, spec), *args, **kwargs)

    own, inherited = inspect.signature(method), inspect.signature(search)
    parameters = [*list(own.parameters.values())[:2], *list(inherited.parameters.values())[1:]]
    signature = inherited.replace(parameters=parameters)
    method.__name__, method.__qualname__ = search.__name__, f"ModelSpec.{search.__name__}"
    method.__doc__ = with_args(search.__doc__, signature, {"preprocessor": _PREPROCESSOR})
    method.__signature__ = signature  # type: ignore[attr-defined]
    # Concatenate cannot name an argument, yet R scripts write `preprocessor=`.
    return method  # type: ignore[return-value]


@dataclass(frozen=True, repr=False)
class ModelSpec:
    """The specification of a model: what to fit, but not yet the data.

    Functions such as `boost_tree()` and `linear_reg()` make one. It plays the part of an unfitted
    estimator in scikit-learn, but it is immutable: `set_mode`, `set_engine` and `set_args` return
    a changed copy, and `fit` returns a separate `FittedModel`.

    Attributes:
        model: The name of the function that made it, such as "boost_tree".
        args: The main arguments, which have the same names for every engine. None stands for the
            engine's default.
        engine: The name of the engine, which is the implementation that does the fitting.
        mode: What it predicts, such as "classification", or None until that is set.
        modes: The modes that the model supports.
        native: The engine-specific arguments, from `set_engine`.
        quantile_levels: The levels that it predicts in quantile regression, in increasing order.
        default_engines: The engine of each mode, if that varies and the user has not chosen one.
    """

    model: str
    args: Mapping[str, Any]
    engine: str
    mode: Mode | None = None
    modes: tuple[Mode, ...] = BOTH
    native: Mapping[str, Any] = field(default_factory=dict)
    quantile_levels: tuple[float, ...] = ()
    default_engines: Mapping[Mode, str] | None = field(default=None, compare=False, kw_only=True)

    tune_grid = with_preprocessor(Workflow.tune_grid)
    tune_race_anova = with_preprocessor(Workflow.tune_race_anova)
    tune_optuna = with_preprocessor(Workflow.tune_optuna)
    tune_bayes = with_preprocessor(Workflow.tune_bayes)
    tune_sim_anneal = with_preprocessor(Workflow.tune_sim_anneal)
    tune_nested = with_preprocessor(Workflow.tune_nested)
    tune_iterations = with_preprocessor(Workflow.tune_iterations)
    fit_resamples = with_preprocessor(Workflow.fit_resamples)
    last_fit = with_preprocessor(Workflow.last_fit)
    extract_parameter_dials = extract_parameter_dials
    column_importance = column_importance

    def __post_init__(self) -> None:
        self.check_engine_name()
        if self.mode is not None:
            self._checked_mode(self.mode)
        object.__setattr__(self, "args", _checked(self.model, self.args))

    def set_mode(self, mode: Mode, quantile_levels: Iterable[float] | float | None = None) -> Self:
        """Choose what the model predicts: classes, numbers, quantiles or censored times.

        Args:
            mode: "classification", "regression", "quantile regression" or "censored regression".
            quantile_levels: The levels to predict in quantile regression, each between 0 and 1.
                Default: None, as the other modes have none.

        Returns:
            A copy of the spec, in that mode.

        Examples:
            >>> tb.rand_forest().set_mode("regression")
            rand_forest(mode='regression').set_engine('ranger')
            >>> tb.rand_forest().set_mode("quantile regression", [0.9, 0.1]).quantile_levels
            (0.1, 0.9)
        """
        mode, levels = self._checked_mode(mode), set()
        if quantile_levels is not None:
            if mode != "quantile regression":
                raise SpecError(f"`quantile_levels` is for quantile regression, not for {mode}.")
            # Rounding keeps the error in a level from `np.linspace` out of its column's name.
            given = distinct_numbers("quantile_levels", quantile_levels, proportion)
            levels = {proportion("quantile_levels", float(f"{level:.12g}")) for level in given}
        engine = (self.default_engines or {}).get(mode, self.engine)
        spec = replace(self, mode=mode, engine=engine, quantile_levels=tuple(sorted(levels)))
        spec._require_levels()
        return spec

    def _checked_mode(self, mode: Mode) -> Mode:
        if isinstance(mode, str) and mode not in self.modes and mode in _MODELS_OF:
            raise SpecError(
                f"`mode` must be one of {listing(self.modes)}, since {self.model}() does not do "
                f"{mode}. For that, use {_MODELS_OF[mode]}."
            )
        return one_of("mode", mode, self.modes)

    def _require_levels(self) -> None:
        if self.mode == "quantile regression" and not self.quantile_levels:
            raise SpecError(
                "Quantile regression needs the levels to predict, as in "
                ".set_mode('quantile regression', quantile_levels=[0.05, 0.5, 0.95])."
            )

    def set_engine(self, engine: str, **native: Any) -> Self:
        """Choose the engine that fits the model, and set its engine-specific arguments.

        Engine-specific arguments from an earlier call are dropped. `show_engines` lists a
        model's engines.

        Args:
            engine: The name of the engine, such as "xgboost".
            **native: Arguments under the library's own names or aliases, as values or `tune()`.
                An unknown name is an error, and so is a setting that a main argument also gives.

        Returns:
            A copy of the spec, with that engine.

        Examples:
            >>> tb.boost_tree(trees=50).set_engine("xgboost", reg_lambda=tb.tune())
            boost_tree(trees=50).set_engine('xgboost', reg_lambda=tune())
        """
        return replace(self, engine=engine, native={}, default_engines=None)._with_native(native)

    def set_args(self, **args: Any) -> Self:
        """Change some of the model's arguments, and keep the rest.

        Args:
            **args: New values of main or engine-specific arguments. None restores the default.

        Returns:
            A copy of the spec, with those values.

        Examples:
            >>> tb.boost_tree(trees=50, tree_depth=2).set_args(trees=100, tree_depth=None)
            boost_tree(trees=100).set_engine('xgboost')
        """
        main = {name: args.pop(name) for name in list(args) if name in self.args}
        return replace(self, args={**self.args, **main})._with_native(args)

    update = set_args

    def _with_native(self, native: Mapping[str, Any]) -> Self:
        """Add engine-specific arguments, and validate their names at once."""
        check_native_names(self.load_engine(), native, self.args)
        own = {k: deepcopy(v) if isinstance(v, list | dict) else v for k, v in native.items()}
        spec = replace(self, native=_given({**self.native, **own}))
        spec.engine_args()
        return spec

    @shared_args(FIT_ARGS, {"formula": _PREPROCESSOR})
    @refusing_r_arguments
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
        """Train the model on a table.

        This is short for `workflow(formula, spec).fit(data)`.

        Args:
            case_weights: A column of `data` to weight the rows by, as `frequency_weights("w")`,
                `importance_weights("w")` or `exposure_weights("w")`. Default: equal weights.

        Returns:
            A `FittedModel`.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> model = tb.linear_reg().fit("Y ~ X", sine)
            >>> model.tidy()["term"].tolist()
            ['(Intercept)', 'X']
        """
        wf = workflow(formula, self)
        wf = wf if case_weights is None else wf.add_case_weights(case_weights)
        return wf.fit(data, group=group, ordered=ordered, seed=seed)

    @shared_args(FIT_ARGS)
    def fit_xy(
        self, x: NewData, y: Any, *, case_weights: Any = None, seed: int | None = None
    ) -> FittedModel:
        """Train the model on predictors and an outcome that are given apart, as in scikit-learn.

        Args:
            x: The predictors, as a data frame, a two-dimensional array or a scipy sparse matrix.
            y: The outcome, with one value for each row of `x`, matched by position.
            case_weights: One importance weight for each row. Or a column of `x`, as
                `frequency_weights("w")` or `importance_weights("w")`. Default: equal weights.

        Returns:
            A `FittedModel`.

        Examples:
            >>> x = np.array([[1.0], [2.0], [3.0]])
            >>> tb.linear_reg().fit_xy(x, [2.0, 4.0, 6.0]).predict(x)[".pred"].round(6).tolist()
            [2.0, 4.0, 6.0]
        """
        if (self.mode or self.modes[0]) == "censored regression":
            raise SpecError(
                "fit_xy() takes one outcome column, and a censored time has two. Put them in the "
                "table, and use fit('Surv(time, event) ~ .', data)."
            )
        data, variables, weights = join_xy(x, y, case_weights)
        return self.fit(variables, data, case_weights=weights, seed=seed)

    def translate(self, engine: str | None = None) -> dict[str, Any]:
        """Show the arguments under the library's own names, with tidymodels' defaults filled in.

        An argument that has other units in the library, such as `mtry`, keeps its own name.

        Args:
            engine: The engine to translate for. Default: the spec's own.

        Returns:
            A dict of the arguments.

        Examples:
            >>> tb.boost_tree(tree_depth=2).translate()
            {'n_estimators': 15, 'max_depth': 2}
        """
        if engine is not None and str(engine) != self.engine:
            return self.set_engine(str(engine)).translate()
        return self.load_engine().translate(self.engine_args())

    def extract_parameter_set_dials(self) -> ParameterSet:
        """List the model's tuning parameters: the arguments that are set to `tune()`.

        Returns:
            A `ParameterSet`, with the range of each parameter.

        Examples:
            >>> list(tb.boost_tree(trees=tb.tune(), tree_depth=2).extract_parameter_set_dials())
            ['trees']
        """
        return ParameterSet.of(self.tunables())

    def finalize_model(self, parameters: Parameters) -> Self:
        """Replace the model's `tune()` placeholders with values.

        Args:
            parameters: A value for each placeholder, by id: a dict, or a one-row data frame such
                as `select_best` returns. A value for another main argument is set too.

        Returns:
            A copy of the spec, ready to fit.

        Examples:
            >>> tb.boost_tree(trees=tb.tune()).finalize_model({"trees": 200})
            boost_tree(trees=200).set_engine('xgboost')
        """
        return finalized(self.with_placeholders(as_values(parameters)), parameters)

    @property
    def infers_mode(self) -> bool:
        """Whether it has no mode, and takes the one that the outcome implies."""
        return False

    def check_engine_name(self) -> None:
        """Raise unless the model has an engine of this name."""
        engine_source(self.model, self.engine)

    def load_engine(self) -> Engine[Any, Any]:
        """Return the `Engine`, importing its library if this is the first use."""
        return load_engine(engine_source(self.model, self.engine))

    def require_mode(self) -> Mode:
        """Return the mode. Raise if it is not set, and the engine has more than one."""
        self._require_levels()
        engine = self.load_engine()
        modes = [mode for mode in self.modes if mode in engine.modes]
        if self.mode is None and len(modes) > 1:
            calls = " or ".join(f".set_mode({mode!r})" for mode in modes[:2])
            more = f" It also does {listing(modes[2:])}." if modes[2:] else ""
            raise SpecError(f"{self.model}() needs a mode. Add {calls}.{more}")
        if self.mode is not None and self.mode not in modes:
            others = engines_for(self.model, self.mode)
            remedy = f" Add .set_engine({others[0]!r})" if others else " Choose another model"
            raise SpecError(
                f"The {self.engine} engine does {listing(modes)}, not {self.mode}.{remedy}, or "
                "change the mode with set_mode()."
            )
        return self.mode or modes[0]

    def engine_args(self) -> Args:
        """Return the engine's `args`: its defaults, updated with the user's values."""
        return _checked(self.model, resolve(self.load_engine(), _given(self.args), self.native))

    def tunables(self) -> Sequence[Tunable]:
        """List the arguments that are set to `tune()`, each with its range for this engine."""
        tuned = {k: v for k, v in {**self.args, **self.native}.items() if isinstance(v, Tune)}
        if not tuned:
            return []
        engine, known = self.load_engine(), {}
        ranges = USER_MODELS[self.model].ranges if self.model in USER_MODELS else {}
        ranges = {**ranges, **engine.ranges_given(self.engine_args())}
        for name in tuned:
            if (key := key_of(engine, name)) in ranges or key in MAIN_ARGUMENTS:
                known[name] = ranges.get(key) or MAIN_ARGUMENTS[key].dial()
        return find_tunables(tuned, known, "model_spec", self.model)

    def with_placeholders(self, names: Collection[str]) -> Self:
        """Return a copy in which these main arguments are set to `tune()`."""
        tuned = {n: Tune() for n in names if not isinstance(self.args.get(n, Tune()), Tune)}
        native = {
            k: v for k, v in self.native.items() if key_of(self.load_engine(), k) not in tuned
        }
        return replace(self, args={**self.args, **tuned}, native=native)

    def with_values(self, values: Candidate) -> Self:
        """Return a copy in which the placeholders with these ids have their values."""
        return replace(self, args=fill(self.args, values), native=_given(fill(self.native, values)))

    _repr_html_ = as_html

    def __repr__(self) -> str:
        def shown(args: Mapping[str, Any]) -> list[str]:
            return [f"{name}={value!r}" for name, value in _given(args).items()]

        levels = list(self.quantile_levels)
        main = {"mode": None if levels else self.mode, **self.args}
        call = f"{self.model}({', '.join(shown(main))})"
        if levels:
            call += f".set_mode({self.mode!r}, quantile_levels={levels})"
        return f"{call}.set_engine({', '.join([repr(self.engine), *shown(self.native)])})"


def _given(args: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in args.items() if value is not None}


def _checked(model: str, args: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the values of the arguments that models share, and convert their types."""
    checked = dict(args)
    for name, value in args.items():
        if name in MAIN_ARGUMENTS and value is not None and not isinstance(value, Tune):
            check = _OWN_CHECKS.get((model, name), MAIN_ARGUMENTS[name].check)
            checked[name] = check(name, value)
    return checked
