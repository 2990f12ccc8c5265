"""`register_model`: add a new kind of model, and make the function that specifies it."""

import inspect
import keyword
from collections.abc import Callable, Collection, Mapping
from typing import Any

from tidyboost import ensembles, models
from tidyboost.data.outcome import Mode
from tidyboost.docstrings import with_args
from tidyboost.engines.registry import ENGINES, USER_MODELS, ModelDefinition, checked_modes
from tidyboost.errors import SpecError, listing
from tidyboost.models.specs import BOTH, MAIN_ARGUMENTS, ModelSpec
from tidyboost.params.placeholders import Tune, as_parameter
from tidyboost.params.ranges import Parameter

_RESERVED_ARGS = ("mode", "engine", "event_level", "validation", "stop_metric", "stop_eval_time")


def register_model(
    name: str,
    args: Mapping[str, Parameter | Tune | None],
    *,
    default_engine: str,
    modes: Collection[Mode] = BOTH,
) -> Callable[..., ModelSpec]:
    """Add a new kind of model, and get the function that specifies it.

    The model has no engine until you give it one with `register_engine`. It then works wherever
    a built-in model does. The registration lasts until Python exits, and searches pass it on to
    their workers. Register the model again before you `load` a file that uses it.

    Args:
        name: The model's name, such as "gam". Saved models record it.
        args: The main arguments, each with its default tuning range: `tune(range=...)`,
            `tune(values=...)`, a parameter such as `penalty()`, or None. An argument that a
            built-in model also has, such as `penalty` or `trees`, takes the same values as
            there, and with None it gets the same range.
        default_engine: The name of the engine that the function uses unless it is given another.
        modes: The modes that the model supports, which may also include "quantile regression" and
            "censored regression". Default: ("classification", "regression").

    Returns:
        A function like `boost_tree`, which takes `mode`, `engine` and the main arguments, and
        returns a `ModelSpec`.

    Examples:
        >>> args = {"num_terms": tb.tune(range=(1, 10)), "penalty": None}
        >>> gam = tb.extend.register_model("gam", args, default_engine="mine")
        >>> import inspect
        >>> list(inspect.signature(gam).parameters)
        ['mode', 'engine', 'num_terms', 'penalty']
    """
    if not _is_identifier(name):
        raise SpecError(f"`name` must be a name for a function, such as 'gam', not {name!r}.")
    if name in (*models.__all__, *ensembles.__all__):
        raise SpecError(
            f"tidyboost already has {name}(). Choose another name, or add an engine to a model "
            "with register_engine()."
        )
    if not isinstance(args, Mapping):
        raise SpecError(
            "`args` must be a dict of the main arguments and their tuning ranges, such as "
            f"{{'epochs': tune(range=(10, 1000))}}, not {args!r}."
        )
    if bad := [each for each in args if not _is_identifier(each) or each in _RESERVED_ARGS]:
        raise SpecError(
            f"A main argument cannot be called {listing(bad)}. It needs a Python name other than "
            f"{listing(_RESERVED_ARGS)}."
        )
    if not isinstance(default_engine, str):
        raise SpecError(
            f"`default_engine` must be the name of an engine, not {default_engine!r}. Give the "
            "class to register_engine(), under that name."
        )
    ranges = {each: _range(each, given) for each, given in args.items() if given is not None}
    USER_MODELS[name] = definition = ModelDefinition(checked_modes("modes", modes), ranges)
    ENGINES.setdefault(name, {})
    return _spec_function(name, list(args), definition.modes, default_engine)


def _is_identifier(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def _range(name: str, given: object) -> Parameter:
    known = MAIN_ARGUMENTS[name].dial() if name in MAIN_ARGUMENTS else None
    return as_parameter(name, given, known)


def _spec_function(
    name: str, args: list[str], modes: tuple[Mode, ...], default_engine: str
) -> Callable[..., ModelSpec]:
    """Build a model's function, with a signature and a docstring that list its arguments."""
    parameter = inspect.Parameter
    default_mode = modes[0] if len(modes) == 1 else None
    keywords = {"engine": default_engine, **dict.fromkeys(args)}
    parameters = [
        parameter("mode", parameter.POSITIONAL_OR_KEYWORD, default=default_mode),
        *(parameter(each, parameter.KEYWORD_ONLY, default=keywords[each]) for each in keywords),
    ]
    signature = inspect.Signature(parameters, return_annotation=ModelSpec)

    def function(*positional: Any, **named: Any) -> ModelSpec:
        try:
            call = signature.bind(*positional, **named)
        except TypeError as error:
            raise TypeError(f"{name}(): {error}") from None
        call.apply_defaults()
        given = call.arguments
        main = {each: given[each] for each in args}
        return ModelSpec(name, main, given["engine"], given["mode"], modes)

    descriptions = {
        "mode": " or ".join(f'"{mode}"' for mode in modes) + ".",
        "engine": "The name of a registered engine. Default: {default}.",
        **dict.fromkeys(args, "A value, or `tune()`. Default: the engine's."),
    }
    doc = f"Specify a model of the kind `{name}`.\n\nReturns:\n    An unfitted `ModelSpec`."
    function.__name__ = function.__qualname__ = name
    function.__doc__ = with_args(doc, signature, descriptions)
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
