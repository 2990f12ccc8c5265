"""Write the description of an argument once, for all the functions that take it."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, Unpack, get_args, get_origin

F = TypeVar("F", bound=Callable[..., Any])

_ARGS = re.compile(r"^Args:\n((?:    .*\n)+)\n?", re.MULTILINE)
_ENTRY = re.compile(r"^    \**(\w+): .*\n(?:        .*\n)*", re.MULTILINE)
_AFTER_ARGS = re.compile(r"^(?:Returns|Yields|Raises|Examples):$|\Z", re.MULTILINE)
_STARS: Mapping[object, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}


def shared_args(*descriptions: Mapping[str, str]) -> Callable[[F], F]:
    """A decorator that completes a function's `Args` section from shared descriptions.

    Each table maps an argument's name to its description, in which `{default}` stands for the
    function's own default. An entry in the docstring itself wins over the tables.
    """
    shared = {name: text for table in descriptions for name, text in table.items()}

    def decorate(function: F) -> F:
        function.__doc__ = with_args(function.__doc__, inspect.signature(function), shared)
        return function

    return decorate


def with_args(doc: str | None, signature: inspect.Signature, shared: Mapping[str, str]) -> str:
    """A docstring whose `Args` section lists the arguments of a signature, in their order.

    Entries for other arguments are dropped, so a wrapper can reuse the docstring of what it wraps.
    """
    text = inspect.cleandoc(doc or "") + "\n"
    section = _ARGS.search(text)
    own = {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1])} if section else {}
    entries = []
    for name, (stars, default) in arguments_of(signature).items():
        if name in own:
            entries.append(own[name])
        elif name in shared:
            description = inspect.cleandoc(shared[name]).replace("{default}", default)
            entries.append(f"    {stars}{name}: " + description.replace("\n", "\n        ") + "\n")
    rest = _ARGS.sub("", text, count=1)
    at = next(_AFTER_ARGS.finditer(rest)).start()
    args = "Args:\n" + "".join(entries) if entries else ""
    return "\n\n".join(filter(None, (part.strip() for part in (rest[:at], args, rest[at:]))))


def arguments_of(signature: inspect.Signature) -> dict[str, tuple[str, str]]:
    """Each argument's stars and default, as text. `**options: Unpack[...]` gives its keys."""
    found: dict[str, tuple[str, str]] = {}
    for name, parameter in signature.parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            found |= dict.fromkeys(get_args(parameter.annotation)[0].__annotations__, ("", ""))
        elif name not in ("self", "cls"):
            default = "" if parameter.default is parameter.empty else repr(parameter.default)
            shown = default if '"' in default else default.replace("'", '"')
            found[name] = (_STARS.get(parameter.kind, ""), shown)
    return found
