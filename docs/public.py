"""List the public names, for the API reference and for the tests of their docstrings."""

import inspect
import re
from collections.abc import Callable
from types import ModuleType

import tidyboost

LAYERS = {
    name: layer
    for name, layer in sorted(vars(tidyboost).items())
    if isinstance(layer, ModuleType) and not name.startswith("_") and hasattr(layer, "__all__")
}
# A member is for users if it has a function form, or is named here. The rest join the layers.
FOR_USERS = re.compile(
    r"(step|adjust|extract|add|update)_\w+"
    r"|best_iteration|validation_log|rescalings|study|table|wflow_id|vec|id"
    r"|(analysis|assessment)_rows|input_schema|as_app"
)


def members(owner: type) -> list[str]:
    """The methods and properties of a class that are for users."""
    return [
        name
        for name in sorted({*dir(owner)} - {*dir(Exception)})
        if (callable(found := getattr(owner, name)) or hasattr(found, "__get__"))
        and (FOR_USERS.fullmatch(name) or (name in tidyboost.__all__ and callable(found)))
    ]


def public_functions() -> dict[str, Callable[..., object]]:
    """Every public function as `layer.name`, and every public method as `layer.Class.name`."""
    found = {}
    for prefix, layer in LAYERS.items():
        for name in layer.__all__:
            value = getattr(layer, name)
            if inspect.isclass(value):
                found |= {f"{prefix}.{name}.{m}": getattr(value, m) for m in members(value)}
            else:
                found[f"{prefix}.{name}"] = value
    return {name: value for name, value in found.items() if callable(value)}
