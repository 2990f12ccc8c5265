"""Resolve a model's main and engine-specific arguments into the `args` that its engine is given."""

from collections.abc import Iterable
from typing import Any

from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.r_names import refuse_arguments


def key_of(engine: Engine[Any, Any], name: str) -> str:
    """Find a setting's key in `Args`, from its main name, its native name or an alias."""
    native = engine.aliases.get(name, name)
    mains = (main for main, known in engine.native_names.items() if known == native)
    return next((main for main in mains if main not in engine.converted), native)


def check_native_names(engine: Engine[Any, Any], names: Iterable[str], main: Iterable[str]) -> None:
    """Raise unless the engine knows each name. `main` is the model's own arguments."""
    known = {"event_level", *engine.native_names.values(), *engine.aliases, *engine.native_args()}
    if isinstance(engine, Booster):
        known.add("validation")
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
    return {key: engine.defaults[key] for key in unset} | args
