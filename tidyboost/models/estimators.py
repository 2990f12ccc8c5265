"""`from_sklearn`: use any scikit-learn estimator as a model spec."""

import inspect
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError, did_you_mean, wrap_errors
from tidyboost.models.specs import BOTH, ModelSpec
from tidyboost.params.placeholders import Tunable, Tune, find_tunables
from tidyboost.protocols.engine import Args, Engine

_MODES = {"classifier": BOTH[:1], "regressor": BOTH[1:], None: BOTH}


@dataclass(frozen=True, repr=False)
class EstimatorSpec(ModelSpec):
    """The spec that `from_sklearn` makes. `args` overrides the estimator's own parameters."""

    estimator: Any = None

    def __post_init__(self) -> None:
        from tidyboost.engines.scikit.parts import unboxed

        one_of("engine", self.engine, ("sklearn",))
        object.__setattr__(self, "estimator", unboxed(self.estimator))
        known = _parameters(self.estimator) if self.args else ()
        for name in self.args:
            # A step that is itself replaced brings parameters that cannot be known yet.
            replaced = any(name.startswith(f"{other}__") for other in self.args)
            if name not in known and not replaced:
                raise SpecError(
                    f"{type(self.estimator).__name__} has no parameter {name!r}."
                    f"{did_you_mean(name, known)}"
                )

    @cached_property
    def _engine(self) -> Engine[Any, Any]:
        from tidyboost.engines.scikit.estimator import ESTIMATOR, Estimator, configured

        tuned = [name for name, value in self.args.items() if isinstance(value, Tune)]
        fixed = {
            name: value
            for name, value in self.args.items()
            if not any(name == each or name.startswith(f"{each}__") for each in tuned)
        }
        with wrap_errors("Setting the estimator's parameters"):
            return Estimator(
                configured({ESTIMATOR: self.estimator, **fixed}) if fixed else self.estimator
            )

    def load_engine(self) -> Engine[Any, Any]:
        """Return an engine whose traits, such as its encoding, follow from the estimator."""
        return self._engine

    def _with_native(self, native: Mapping[str, Any]) -> Self:
        args = dict(native)
        own = {name: args.pop(name) for name in native if name == "event_level"}
        return replace(self, args={**self.args, **args}, native={**self.native, **own})

    def engine_args(self) -> Args:
        """Return the estimator and its parameters, among which None is a value like any other."""
        from tidyboost.engines.scikit.estimator import ESTIMATOR
        from tidyboost.engines.scikit.parts import boxed

        return {ESTIMATOR: boxed(self.estimator), **self.args, **self.native}

    def translate(self, engine: str | None = None) -> dict[str, Any]:
        """Return all of the estimator's parameters."""
        one_of("engine", self.engine if engine is None else engine, ("sklearn",))
        return {**self.estimator.get_params(), **self.args}

    def tunables(self) -> Sequence[Tunable]:
        """List the parameters that are set to `tune()`, which must bring their own ranges."""
        return find_tunables(self.args, {}, "model_spec", self.model)

    def for_saving(self) -> Self:
        """Wrap the estimator so that it is saved whole. `__post_init__` unwraps it on loading."""
        from tidyboost.engines.scikit.parts import boxed

        object.__setattr__(spec := copy(self), "estimator", boxed(self.estimator))
        return spec

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in {**self.args, **self.native}.items()]
        return f"from_sklearn({', '.join([' '.join(repr(self.estimator).split()), *given])})"


def from_sklearn(estimator: Any, /, **params: Any) -> ModelSpec:
    """Use a scikit-learn classifier, regressor or pipeline as a model.

    The spec can be tuned, resampled and put in ensembles like any other, and takes its mode from
    the estimator. The estimator is given a data frame with one-hot encoded categories. If it has
    its own encoder, vectorizer, `ColumnTransformer` or categorical features, it is given the
    labels themselves. Case weights go to every part of it that predicts.

    Args:
        estimator: An unfitted estimator. It is cloned, and never changed.
        **params: Values for its parameters, under the names that `set_params` takes. To tune
            one, give `tune()` with a `range` or `values`.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> from sklearn.svm import SVR
        >>> spec = tb.from_sklearn(SVR(), C=tb.tune(range=(0.1, 10), log=True))
        >>> spec.mode
        'regression'
        >>> sine = tb.datasets.sine()
        >>> spec.finalize_model({"C": 2}).fit("Y ~ X", sine).predict(sine).shape
        (200, 1)
    """
    from tidyboost.engines.scikit.parts import cloned, last_step, predicts, tags_of

    needs = ("get_params", "set_params", "fit")
    is_model = not isinstance(estimator, type) and all(hasattr(estimator, name) for name in needs)
    tags = tags_of(last_step(estimator)[1]) if is_model and predicts(estimator) else None
    if tags is None or (kind := tags.estimator_type) not in _MODES:
        raise SpecError(
            "from_sklearn() takes a scikit-learn classifier, regressor or pipeline, such as "
            f"SVC(), not {estimator!r}."
        )
    if kind != "regressor" and not tags.target_tags.single_output:
        raise SpecError(
            f"{type(last_step(estimator)[1]).__name__} needs several outcomes, and a model has "
            "one. Give from_sklearn() the classifier that it wraps."
        )
    for name, value in estimator.get_params().items():
        if isinstance(value, Tune):
            raise SpecError(
                f"tune() has no effect inside the estimator. Give it to from_sklearn() itself: "
                f"from_sklearn(estimator, {name}={value!r})."
            )
    modes = _MODES[kind]
    mode = modes[0] if len(modes) == 1 else None
    spec = EstimatorSpec("from_sklearn", {}, "sklearn", mode, modes, estimator=cloned(estimator))
    return spec.set_args(**params)


def _parameters(estimator: Any) -> set[str]:
    """List the names that `set_params` takes. CatBoost's `get_params` omits those not yet set."""
    listed = estimator.get_params()
    parts = {f"{name}__": part for name, part in listed.items() if hasattr(part, "get_params")}
    unset = (
        prefix + name
        for prefix, part in {"": estimator, **parts}.items()
        if type(part).__module__.startswith("catboost")
        for name in inspect.signature(type(part)).parameters
    )
    return {*listed, *unset}
