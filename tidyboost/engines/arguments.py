"""Resolve a model's main and engine-specific arguments into the `args` that its engine is given."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from tidyboost.arguments import distinct_numbers, number
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.params.placeholders import Tune
from tidyboost.protocols.booster import STOPPING_ARGS, Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.r_names import refuse_arguments
from tidyboost.scoring.metric import Metric
from tidyboost.scoring.sets import named_metric


def key_of(engine: Engine[Any, Any], name: str) -> str:
    """Find a setting's key in `Args`, from its main name, its native name or an alias."""
    native = engine.aliases.get(name, name)
    mains = (main for main, known in engine.native_names.items() if known == native)
    return next((main for main in mains if main not in engine.converted), native)


def check_native_names(engine: Engine[Any, Any], names: Iterable[str], main: Iterable[str]) -> None:
    """Raise unless the engine knows each name. `main` is the model's own arguments."""
    known = {"event_level", *engine.native_names.values(), *engine.aliases, *engine.native_args()}
    if isinstance(engine, Booster):
        known.update(STOPPING_ARGS)
    for name in names:
        if name in known:
            continue
        refuse_arguments(engine.name, [name])
        if name in main:
            raise SpecError(
                f"{name!r} is an argument of the model, not of the {engine.name} engine. "
                "Give it to the model's function, or to set_args()."
            )
        raise SpecError(
            f"The {engine.name} engine has no argument {name!r}."
            f"{did_you_mean(name, sorted({*known, *main}))}"
        )


def resolve(engine: Engine[Any, Any], main: Args, native: Args) -> dict[str, Any]:
    """Merge main and engine-specific arguments with the defaults. No setting may be given twice."""
    if refused := [name for name in main if name not in engine.native_names]:
        is_built_in = type(engine).__module__.startswith("tidyboost.")
        hint = "" if is_built_in else " If the engine is yours, add it to `native_names`."
        raise SpecError(
            f"The {engine.name} engine has no setting for {listing(refused)}. "
            f"Leave it out, or choose another engine.{hint}"
        )
    spellings = {engine.native_names[name]: name for name in main}
    args = dict(main)
    for name, value in native.items():
        setting = engine.aliases.get(name, name)
        if setting in spellings:
            raise SpecError(
                f"{spellings[setting]!r} and {name!r} are the same setting of {engine.name}. "
                "Give only one of them."
            )
        spellings[setting] = name
        args[key_of(engine, name)] = value
    unset = [key for key in engine.defaults if engine.native_names.get(key, key) not in spellings]
    if isinstance(engine, Booster):
        args |= _stopping_args(engine, args)
    return {key: engine.defaults[key] for key in unset} | args


def _stopping_args(engine: Booster[Any, Any], args: Args) -> dict[str, Any]:
    """Check how a booster is to score its validation set, and look up a metric's name."""
    own, checked = [name for name in engine.metric_args if name in args], {}
    if own and ("stop_metric" in args or isinstance(args[own[0]], Metric)):
        raise SpecError(
            f"`{own[0]}` names one of {engine.name}'s own metrics. To stop by one of tidyboost's, "
            f"leave `{own[0]}` out and give `stop_metric`."
        )
    if isinstance(metric := args.get("stop_metric"), str):
        checked["stop_metric"] = named_metric(metric)
    elif not isinstance(metric, Metric | Tune | None):
        raise SpecError(
            f"`stop_metric` must be one metric, such as mae, not {metric!r}. To make one of a "
            "function, use a decorator such as @numeric_metric."
        )
    if isinstance(times := args.get("stop_eval_time"), Tune | None):
        return checked
    times = distinct_numbers("stop_eval_time", times, partial(number, minimum=0))
    return checked | {"stop_eval_time": times}
