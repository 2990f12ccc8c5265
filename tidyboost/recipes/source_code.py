"""Write the Python code that builds a recipe.

A step's call is worked out from the signature of its `step_*` method, and an argument is left out
if the method builds the same step without it. So a new step needs no code here.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import pandas as pd

from tidyboost.data.expressions import Expression
from tidyboost.data.formulas import offset_term, quoted_name
from tidyboost.data.selectors import Roles, Selector
from tidyboost.data.variables import Surv, Variable, columns_of
from tidyboost.errors import SpecError, TidyboostError
from tidyboost.recipes.arguments import text
from tidyboost.recipes.base import BaseStep
from tidyboost.recipes.custom import CustomStepAdapter
from tidyboost.recipes.history import TimeIndex
from tidyboost.recipes.literals import Literals, is_name

_WIDTH = 88
_INDENT = " " * 4


class _Recipe(Protocol):
    """What `code` needs of a `Recipe`, whose module imports it."""

    @property
    def roles(self) -> Mapping[str, tuple[str, ...]]: ...
    @property
    def steps(self) -> tuple[BaseStep, ...]: ...
    @property
    def data(self) -> pd.DataFrame | None: ...
    @property
    def offsets(self) -> tuple[Variable, ...]: ...
    @property
    def surv(self) -> Surv | None: ...
    @property
    def time(self) -> TimeIndex | None: ...


class _Call(NamedTuple):
    """A call of a recipe's method."""

    method: str
    positional: Sequence[Any]
    named: Mapping[str, Any]


def code(recipe: _Recipe, /, *, data: str = "data") -> str:
    """Write the Python code that builds this recipe, to paste into a script and change.

    Arguments at their defaults are left out. A recipe that holds a model, a function or a `Step` of
    your own is refused.

    Args:
        data: The name of the variable that holds the data frame. Default: "data".

    Returns:
        The code, which assigns the recipe to `rec`.

    Examples:
        >>> train = pd.DataFrame({"x": [10, 20, 30], "y": [1, 0, 1]})
        >>> rec = tb.recipe("y ~ .", train).step_ns(tb.all_predictors(), deg_free=tb.tune())
        >>> print(rec.code(data="train"))
        import tidyboost as tb
        <BLANKLINE>
        rec = (
            tb.recipe("y ~ .", train)
            .step_ns(tb.all_predictors(), deg_free=tb.tune())
        )
    """
    if not is_name(text("data", data)) or data in ("tb", "pd", "datetime", "decimal", "float"):
        raise SpecError(f'`data` must be the name of a variable, such as "train", not {data!r}.')
    literals = Literals()
    formula, given = _start(recipe)
    lines = [_laid_out("tb.recipe", [literals.of(formula), data] if formula else [f"data={data}"])]

    def write(call: _Call) -> None:
        lines.append(_laid_out(f".{call.method}", literals.arguments(call.positional, call.named)))

    for call in _role_calls(given, recipe.roles):
        write(call)
    if index := recipe.time:
        named = {"by": index.by[0] if len(index.by) == 1 else [*index.by], "period": index.period}
        write(_Call("set_time", [index.time], {name: v for name, v in named.items() if v}))
    for at, step in enumerate(recipe.steps):
        try:
            write(_step_call(recipe, at))
        except SpecError as error:
            raise SpecError(f"Cannot write step {at + 1}, {step!r}, as code: {error}.") from None
    imports = sorted(literals.imports)
    return "\n".join([*imports, "", "rec = (", *lines, ")"])


def _start(recipe: _Recipe) -> tuple[str | None, Roles]:
    """The formula that lists the recipe's columns in their order, and the roles that it gives."""
    if not all(recipe.roles.values()):
        return None, dict.fromkeys(recipe.roles, ())
    special = dict.fromkeys(columns_of(*recipe.offsets), ("offset",))
    special |= dict.fromkeys(recipe.surv.columns if recipe.surv else (), ("outcome",))
    names = [name for name in recipe.roles if name not in special]
    last = [] if recipe.surv else names[-1:]
    outcome = [name for name in last if name and "outcome" in recipe.roles[name]]
    predictors = names[: len(names) - len(outcome)]
    with_dot = None
    if recipe.data is not None:
        columns, listed = recipe.data.columns.tolist(), set(predictors)
        if predictors == [name for name in columns if name in listed]:
            absent = [name for name in columns if name not in recipe.roles]
            if all(absent) and (len(absent) < len(predictors) or "" in predictors):
                with_dot = " - ".join([".", *map(quoted_name, absent)])
    if with_dot is None and "" in predictors:
        raise SpecError("A formula cannot list a column whose name is empty. Rename that column.")
    right = with_dot or " + ".join(map(quoted_name, predictors)) or "1"
    left = [recipe.surv.text] if recipe.surv else map(quoted_name, outcome)
    formula = " ".join([*left, "~", " + ".join([right, *map(offset_term, recipe.offsets)])])
    roles = dict.fromkeys(predictors, ("predictor",)) | dict.fromkeys(outcome, ("outcome",))
    return formula, roles | special


def _role_calls(given: Roles, wanted: Mapping[str, tuple[str, ...]]) -> Iterator[_Call]:
    """The calls that set each column's first role, and then add its others in order."""
    for rank in range(max(map(len, wanted.values()), default=0)):
        columns: dict[str, list[str]] = {}
        for name, held in wanted.items():
            if rank < len(held) and (rank or held[0] not in given[name]):
                columns.setdefault(held[rank], []).append(name)
        for role, names in columns.items():
            yield _Call("add_role" if rank else "update_role", names, {"new_role": role})


def _step_call(recipe: Any, at: int) -> _Call:
    """The shortest call that adds the step at this position to those before it."""
    step, before = recipe.steps[at], replace(recipe, steps=recipe.steps[:at])
    method = getattr(before, f"step_{step.name}", None)
    if isinstance(step, CustomStepAdapter) or method is None:
        raise SpecError(
            f"{step.call} is your own class. Call code() before add_step(), and add that by hand"
        )
    positional, named = _every_argument(step, method)

    def builds(named: Mapping[str, Any]) -> bool:
        try:
            return bool(method(*positional, **named).steps[-1] == step)
        except (TidyboostError, TypeError):  # the latter for a required argument
            return False

    if not builds(named):
        raise SpecError("no call of its method gives the same step")
    return _Call(f"step_{step.name}", positional, _shortened(named, builds))


def _every_argument(step: BaseStep, method: Callable[..., Any]) -> tuple[list[Any], dict[str, Any]]:
    """Assign all that a step holds to the parameters of its method."""
    left = {name: _as_given(value) for name, value in step.args.items()}
    shared = {name: getattr(step, name) for name in step.options}
    parameters = inspect.signature(method).parameters
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += left.pop(name, step.selectors)
        elif name in left and parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            positional.append(left.pop(name))
        elif name in left:
            named[name] = left.pop(name)
    if "options" in parameters and parameters["options"].kind is inspect.Parameter.KEYWORD_ONLY:
        named.setdefault("options", left)
    else:
        # A dict holds keywords of the user's choosing. Anything else was derived from the rest.
        named |= {k: v for each in left.values() if isinstance(each, dict) for k, v in each.items()}
    return positional, named | shared


def _as_given(value: Any) -> Any:
    """Undo the parsing of an argument. A dict with no values was a list of names."""
    if isinstance(value, Expression):
        return value.text
    if isinstance(value, dict):
        names_only = value and all(each is None for each in value.values())
        return list(value) if names_only else {k: _as_given(v) for k, v in value.items()}
    return tuple(map(_as_given, value)) if type(value) is tuple else value


def _shortened(
    named: Mapping[str, Any], builds: Callable[[Mapping[str, Any]], bool]
) -> Mapping[str, Any]:
    """Leave out each argument that makes no difference, and write the others as a person would."""
    for name, value in named.items():
        without = {other: each for other, each in named.items() if other != name}
        if builds(without):
            named = without
        elif isinstance(value, dict):

            def builds_with(part: Mapping[str, Any], name: str = name, rest: Any = named) -> bool:
                return builds({**rest, name: part})

            named = {**named, name: _shortened(value, builds_with)}
        elif isinstance(value, tuple):
            one_selector = len(value) == 1 and isinstance(value[0], Selector)
            plainer = {**named, name: value[0] if one_selector else list(value)}
            named = plainer if builds(plainer) else named
    return named


def _laid_out(function: str, arguments: Sequence[str]) -> str:
    """A call on one line if it fits, and otherwise with its arguments filling indented lines."""
    if len(line := f"{_INDENT}{function}({', '.join(arguments)})") <= _WIDTH:
        return line
    lines: list[str] = []
    for argument in arguments:
        if lines and len(joined := f"{lines[-1]} {argument},") <= _WIDTH:
            lines[-1] = joined
        else:
            lines.append(f"{_INDENT * 2}{argument},")
    return "\n".join([f"{_INDENT}{function}(", *lines, f"{_INDENT})"])
