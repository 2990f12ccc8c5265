"""`tune()` placeholders: make them, find them among arguments, and replace them with values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from tidyboost.arguments import flag, number
from tidyboost.data.frames import to_pandas
from tidyboost.errors import SpecError, listing
from tidyboost.params.ranges import (
    Parameter,
    Qualitative,
    Quantitative,
    distinct,
    is_listed,
    is_number,
    pair,
    plain,
)


@dataclass(frozen=True)
class Tune:
    """The placeholder that `tune()` returns, which stands for a value that a search will choose.

    Attributes:
        id: The parameter's name in grids and results, or None for the argument's own name.
        range: The minimum and maximum in natural units, or None.
        log: Whether the range is on a log scale.
        values: The values to try, or None. With neither these nor a range, the default range of
            the engine or the step applies.
    """

    id: str | None = None
    range: tuple[float, float] | None = None
    log: bool = False
    values: tuple[Any, ...] | None = None

    def parameter(self, name: str, known: Parameter | None) -> Parameter | None:
        """The range to search: the placeholder's own, or else the argument's `known` default."""
        label = known.label if known else name
        if self.values is not None:
            values = distinct(name, map(known.conform, self.values)) if known else self.values
            positive = all(is_number(value) and value > 0 for value in values)
            log_base = known.log_base if known and positive else None
            return Qualitative(name=name, label=label, log_base=log_base, values=values)
        if self.range is None:
            return known
        if isinstance(known, Quantitative):
            whole = known.whole
        else:
            whole = all(isinstance(end, int) for end in self.range) and self.range != (0, 1)
        lower, upper = self.range
        log_base = ((known and known.log_base) or 10) if self.log else None
        return Quantitative(
            name=name, label=label, log_base=log_base, lower=lower, upper=upper, whole=whole
        )

    def __repr__(self) -> str:
        parts = [
            self.id and repr(self.id),
            self.range and f"range={self.range}",
            self.log and "log=True",
            self.values and f"values=[{listing(self.values)}]",
        ]
        return f"tune({', '.join(part for part in parts if isinstance(part, str))})"


def tune(
    id: str | None = None,
    *,
    range: Sequence[float] | None = None,
    log: bool = False,
    values: Iterable[Any] | None = None,
) -> Tune:
    """Mark an argument of a model, an engine, a recipe step or a tailor for tuning.

    Pass the result in place of the argument's value. A search such as `tune_grid` then tries
    values for it, and `finalize_workflow` replaces it with the one that you choose.

    Args:
        id: The parameter's name in grids and results. Default: the argument's name.
        range: The minimum and maximum, in natural units. For an argument that tidyboost knows, the
            values are whole numbers if it needs them. For any other they are whole if both ends
            are ints, except that `(0, 1)` is a proportion. Default: the engine's or step's range.
        log: Whether to spread the values of `range` on a log scale. Default: False.
        values: A list of values to try, of any type, in place of a range.

    Returns:
        A `Tune` placeholder.

    Examples:
        >>> rate = tb.tune(range=(0.01, 0.3), log=True)
        >>> tb.boost_tree(tree_depth=tb.tune(), learn_rate=rate).extract_parameter_set_dials()
        2 parameters for tuning
          tree_depth  1 to 15
          learn_rate  0.01 to 0.3, on a log scale
    """
    if id is not None and not isinstance(id, str):
        raise SpecError(
            f"The first argument of tune() is a name, not {id!r}. "
            "Write tune(range=(minimum, maximum)) or tune(values=[...])."
        )
    if range is not None and values is not None:
        raise SpecError("Give tune() either `range` or `values`, not both.")
    if (log := flag("log", log)) and range is None:
        raise SpecError("`log=True` needs a range, as in tune(range=(0.01, 0.3), log=True).")
    ends = None if range is None else pair("tune()", range)
    if ends:
        lower, upper = (number("range", end) for end in ends)
        if lower > upper:
            raise SpecError(f"The range of tune() is {ends}. Put the minimum first.")
        if log and lower <= 0:
            raise SpecError(
                f"With `log=True` the range must be above 0, not {ends}. "
                "tune() takes natural units: write (0.001, 0.1), not (-3, -1)."
            )
    return Tune(id or None, ends, log, None if values is None else distinct("values", values))


@dataclass(frozen=True)
class Tunable:
    """An argument whose value is a `tune()` placeholder, with its range.

    Attributes:
        id: Its name in grids and results.
        name: The argument's own name.
        source: "model_spec", "recipe" or "tailor"; "list" for a parameter given alone.
        component: The model, step or adjustment that has the argument.
        parameter: The values to try, if any are known.
        named: Whether the id is the user's own.
    """

    id: str
    name: str
    source: str
    component: str
    parameter: Parameter | None
    named: bool = field(default=False, compare=False)


@runtime_checkable
class HasTunables(Protocol):
    """A spec, recipe, workflow or parameter set."""

    def tunables(self) -> Iterable[Tunable]:
        """The arguments whose values are `tune()` placeholders."""


Range: TypeAlias = Parameter | Tune
Source: TypeAlias = "Range | HasTunables | Mapping[str, Range] | Iterable[Source]"


def find_tunables(
    args: Mapping[str, Any], known: Mapping[str, Parameter], source: str, component: str
) -> list[Tunable]:
    """Find the arguments whose values are `tune()` placeholders, each with its range."""
    found = []
    for name, arg in args.items():
        if isinstance(arg, Tune):
            parameter = arg.parameter(name, known.get(name))
            found.append(Tunable(arg.id or name, name, source, component, parameter, bool(arg.id)))
    return found


def fill(args: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each placeholder whose id is in `values`, and return the new arguments."""
    return {
        name: values.get(arg.id or name, arg) if isinstance(arg, Tune) else arg
        for name, arg in args.items()
    }


def as_values(parameters: object) -> dict[str, Any]:
    """Convert one candidate, as a one-row frame, a Series or a dict, to plain Python values."""
    values: Mapping[Any, Any]
    parameters = to_pandas(parameters)
    if isinstance(parameters, pd.DataFrame):
        if len(parameters) != 1:
            raise SpecError(
                f"`parameters` must have one row, not {len(parameters):,}. "
                "Choose one with select_best()."
            )
        values = {name: column.iloc[0] for name, column in parameters.items()}
    elif isinstance(parameters, pd.Series):
        values = parameters.to_dict()
        if parameters.dtype.kind == "f":
            # Taking a row made its ints floats. 1.0 stays, as it may be a proportion.
            values = {k: int(v) if v.is_integer() and v != 1 else v for k, v in values.items()}
    elif isinstance(parameters, Mapping):
        values = parameters
    else:
        raise SpecError(
            "`parameters` must be a one-row frame, as select_best() returns, or a dict, "
            f"not {type(parameters).__name__}."
        )
    return {str(name): plain(value) for name, value in values.items() if name != ".config"}


def gather(*sources: Any) -> tuple[Tunable, ...]:
    """Collect the tunables of parameters, specs, workflows, sets, and lists or dicts of them."""
    found: list[Tunable] = []
    for source in sources:
        if isinstance(source, Parameter):
            found += gather({source.name: source})
        elif isinstance(source, Tune):
            if source.id is None:
                raise SpecError(f"On its own, a placeholder needs an id. Write name={source!r}.")
            found += gather({source.id: source})
        elif isinstance(source, Mapping):
            for id, given in source.items():
                parameter = as_parameter(id, given, None)
                found.append(Tunable(id, parameter.name, "list", "unknown", parameter))
        elif isinstance(source, HasTunables):
            found += source.tunables()
        elif is_listed(source) and not isinstance(source, pd.DataFrame):
            found += gather(*source)
        else:
            hint = " Give a count as levels= or size=." if is_number(source) else ""
            if hasattr(source, "__name__"):
                hint = f" Call it: {source.__name__}()."
            raise SpecError(
                "Expected parameters such as tree_depth(), a parameter set, a model or a "
                f"workflow, not {type(source).__name__}.{hint}"
            )
    _refuse_repeats(found)
    return tuple(found)


def as_parameter(id: str, given: object, known: Parameter | None) -> Parameter:
    """Convert the range that a user gave, as a parameter or a placeholder, to a parameter."""
    if isinstance(given, Tune):
        given = given.parameter(known.name if known else id, known) or given
    if not isinstance(given, Parameter):
        raise SpecError(
            f"`{id}` must be a parameter, such as tree_depth((1, 8)), tune(range=(1, 8)) or "
            f"tune(values=[1, 4, 8]), not {given!r}."
        )
    return given


def required_range(tunable: Tunable) -> Parameter:
    """Return an argument's range, or raise if none is known."""
    if tunable.parameter is None:
        raise SpecError(
            f"No range is known for {tunable.id!r}. Give one with tune(range=(minimum, maximum)) "
            "or tune(values=[...]), or list its values in `grid`."
        )
    return tunable.parameter


def _refuse_repeats(tunables: Iterable[Tunable]) -> None:
    seen: dict[str, Tunable] = {}
    for tunable in tunables:
        if (first := seen.get(tunable.id)) is None:
            seen[tunable.id] = tunable
        elif "list" in (first.source, tunable.source):
            raise SpecError(
                f"Two parameters have the id {tunable.id!r}. Name one with a keyword, "
                f"as in other={tunable.name}(), or change a set's range with update()."
            )
        else:
            raise SpecError(
                f"Two parameters have the id {tunable.id!r}: `{first.name}` of {first.component} "
                f"and `{tunable.name}` of {tunable.component}. "
                'Give one its own id, as in tune("other").'
            )
