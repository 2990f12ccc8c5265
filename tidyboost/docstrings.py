"""Write the description of an argument once, for all the functions that take it."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, get_args

F = TypeVar("F", bound=Callable[..., Any])

_ARGS = re.compile(r"^Args:\n((?:    .*\n)+)\n?", re.MULTILINE)
_ENTRY = re.compile(r"^    \**(\w+): .*\n(?:        .*\n)*", re.MULTILINE)
_AFTER_ARGS = re.compile(r"^(?:Returns|Yields|Raises|Examples):$|\Z", re.MULTILINE)
_STARS = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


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
            first, *rest = (
                inspect.cleandoc(shared[name]).replace("{default}", default).split("\n", 1)
            )
            more = [textwrap.indent(lines, " " * 8) for lines in rest]
            entries.append("\n".join([f"    {stars}{name}: {first}", *more]) + "\n")
    before, after = _split(_ARGS.sub("", text, count=1))
    return "\n\n".join(filter(None, [before, entries and "Args:\n" + "".join(entries)[:-1], after]))


def arguments_of(signature: inspect.Signature) -> dict[str, tuple[str, str]]:
    """Each argument's stars and default, as text. `**options: Unpack[...]` gives its keys."""
    found = {}
    for name, parameter in signature.parameters.items():
        keys = [getattr(each, "__required_keys__", None) for each in get_args(parameter.annotation)]
        if parameter.kind is parameter.VAR_KEYWORD and keys and keys[0] is not None:
            found |= dict.fromkeys(get_args(parameter.annotation)[0].__annotations__, ("", ""))
        elif name not in ("self", "cls"):
            default = "" if parameter.default is parameter.empty else repr(parameter.default)
            found[name] = (_STARS.get(parameter.kind, ""), default.replace("'", '"'))
    return found


def _split(text: str) -> tuple[str, str]:
    """The text before the place of an `Args` section, and after it."""
    at = next(_AFTER_ARGS.finditer(text)).start()
    return text[:at].strip(), text[at:].strip()
