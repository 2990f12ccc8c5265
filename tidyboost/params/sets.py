"""The parameters of a search, by id."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, Protocol, Self, TypeVar, cast

from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted, did_you_mean, listing
from tidyboost.params import designs
from tidyboost.params.placeholders import (
    HasTunables,
    Range,
    Source,
    Tunable,
    as_parameter,
    gather,
    required_range,
)
from tidyboost.params.ranges import Parameter, count_columns

P = ParamSpec("P")
T_co = TypeVar("T_co", covariant=True)


def extract_parameter_dials(x: HasTunables, /, parameter: str) -> Parameter:
    """The range of one parameter, by id, from a parameter set, a model or a workflow."""
    return required_range(parameters(x).tunable(parameter))


@dataclass(frozen=True)
class ParameterSet:
    """Tuning parameters in order, each under its id. `len`, `in` and `[id]` work as on a dict."""

    members: tuple[Tunable, ...] = ()

    extract_parameter_dials = extract_parameter_dials
    grid_latin_hypercube = designs.grid_latin_hypercube
    grid_max_entropy = designs.grid_max_entropy
    grid_random = designs.grid_random
    grid_regular = designs.grid_regular
    grid_space_filling = designs.grid_space_filling

    @classmethod
    def of(cls, tunables: Iterable[Tunable]) -> Self:
        """The set of these tunables, which must differ in id."""
        return cls(gather(cls(tuple(tunables))))

    @property
    def ids(self) -> tuple[str, ...]:
        """The parameters' names in grids and results."""
        return tuple(member.id for member in self.members)

    def tunables(self) -> tuple[Tunable, ...]:
        """Each parameter, with where it comes from."""
        return self.members

    def tunable(self, id: str) -> Tunable:
        """One parameter, with where it comes from."""
        if not isinstance(id, str) or id not in self.ids:
            raise SpecError(
                f"No parameter called {id!r} is marked with tune(). "
                f"Marked for tuning: {listing(self.ids, 20)}.{did_you_mean(id, self.ids)}"
            )
        return self.members[self.ids.index(id)]

    def update(self, ranges: Mapping[str, Range] | None = None, /, **named: Range) -> Self:
        """The set with new ranges, by id, as keywords or as a dict.

        Examples:
            >>> parameters(mtry(), min_n()).update(mtry=mtry((2, 8)))["mtry"]
            # Randomly Selected Predictors (mtry): 2 to 8
        """
        if ranges is not None and not isinstance(ranges, Mapping):
            raise SpecError("Name each range by its id, as in update(mtry=mtry((1, 10))).")
        given = {**(ranges or {}), **named}
        new = {id: as_parameter(id, one, self[id]) for id, one in given.items()}
        members = (replace(m, parameter=new.get(m.id, m.parameter)) for m in self.members)
        return type(self)(tuple(members))

    def overridden_by(self, param_info: "Source | None") -> Self:
        """The set with the ranges of a search's `param_info`, which may name only some ids."""
        if param_info is None or isinstance(param_info, Mapping):
            return self.update(param_info)
        return self.update({t.id: t.parameter for t in gather(param_info) if t.parameter})

    @property
    def needs_columns(self) -> bool:
        """Whether an upper bound, such as that of `mtry`, waits for the number of predictors."""
        return any(member.parameter and member.parameter.needs_columns for member in self.members)

    def with_columns(self, count: int, own: Mapping[str, int] | None = None) -> Self:
        """The set, with unknown upper bounds set to a number of predictors, or an id's `own`."""
        ranges = {m.id: m.parameter for m in self.members if m.parameter}
        return self.update(
            {id: each.with_columns((own or {}).get(id, count)) for id, each in ranges.items()}
        )

    def finalize(self, x: object) -> Self:
        """The set, with unknown upper bounds set to the number of columns of `x`."""
        return self.with_columns(count_columns(x))

    def __getitem__(self, id: str) -> Parameter | None:
        return self.tunable(id).parameter

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.members)

    _repr_html_ = as_html

    def __repr__(self) -> str:
        width = max(map(len, self.ids), default=0)
        lines = [
            f"  {m.id:<{width}}  {m.parameter.describe() if m.parameter else 'no known range'}"
            for m in self.members
        ]
        return "\n".join([f"{counted(len(self), 'parameter')} for tuning", *lines])


def parameters(*sources: Source, **named: Range) -> ParameterSet:
    """Collect parameters into a set.

    Args:
        *sources: Parameters such as `tree_depth()`, other sets, lists or dicts of parameters, or
            a model, recipe or workflow, which gives its arguments that are marked with `tune()`.
        **named: Parameters under ids of your own.

    Examples:
        >>> parameters(tree_depth(), share=sample_prop((0.5, 1)))
        2 parameters for tuning
          tree_depth  1 to 15
          share       0.5 to 1
    """
    return ParameterSet(gather(*sources, named))


class _Updates(Protocol[P, T_co]):
    def tunables(self) -> Iterable[Tunable]: ...

    def update(self, *args: P.args, **kwargs: P.kwargs) -> T_co: ...


def update(object: _Updates[P, T_co], /, *args: P.args, **kwargs: P.kwargs) -> T_co:
    """A parameter set with new ranges, as in `update(ranges, mtry=mtry((1, 10)))`."""
    if not (isinstance(object, HasTunables) and hasattr(object, "update")):
        raise SpecError(
            f"update() changes a parameter set, not {type(object).__name__}. "
            "Get one with extract_parameter_set_dials() or parameters()."
        )
    return object.update(*args, **kwargs)


Finalized = TypeVar("Finalized", bound=Parameter | ParameterSet)


def finalize(object: Finalized, /, x: Any) -> Finalized:
    """Set unknown upper bounds, such as that of `mtry`, to the number of columns of `x`.

    Searches do this themselves. It is needed only to make a grid beforehand.

    Args:
        object: A parameter or a parameter set.
        x: The predictors, as the model will see them. Every column counts.
    """
    if not isinstance(object, Parameter | ParameterSet):
        raise SpecError(
            f"finalize() takes a parameter such as mtry(), or a parameter set, not "
            f"{type(object).__name__}. To fill in tuned values, use finalize_workflow()."
        )
    return cast(Finalized, object.finalize(x))
