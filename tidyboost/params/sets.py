"""Parameter sets: the ranges of all the parameters of a search, by id."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast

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

Updated = TypeVar("Updated", bound=HasTunables)
Finalized = TypeVar("Finalized", bound="Parameter | ParameterSet")


def extract_parameter_dials(x: HasTunables, /, parameter: str) -> Parameter:
    """Get the range of one tuning parameter.

    Args:
        x: A parameter set, or a model, recipe or workflow with `tune()` placeholders.
        parameter: The parameter's id.

    Returns:
        A `Parameter`.

    Examples:
        >>> tb.extract_parameter_dials(tb.boost_tree(trees=tb.tune()), "trees")
        # Trees (trees): 1 to 2000
    """
    return required_range(parameters(x).tunable(parameter))


@dataclass(frozen=True)
class ParameterSet:
    """The ranges of several tuning parameters, in order, each under its id.

    `parameters` and `extract_parameter_set_dials` make one. Pass it to a search as `param_info`,
    or make a grid from it. `len`, `in`, iteration and `[id]` work as on a dict.

    Attributes:
        members: Each parameter, with its id and the model or step that it belongs to.
        ids: The parameters' names in grids and results.
    """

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
        """Replace the ranges of some parameters.

        Args:
            ranges: A dict from id to new range, for ids that cannot be keywords, such as those
                with dots.
            **named: New ranges by id. Each is a parameter such as `mtry((2, 8))`, or a
                `tune(range=...)` or `tune(values=...)`.

        Returns:
            A new parameter set.

        Examples:
            >>> tb.parameters(tb.mtry(), tb.min_n()).update(mtry=tb.mtry((2, 8)))
            2 parameters for tuning
              mtry   2 to 8
              min_n  2 to 40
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
        """Whether an upper bound, such as that of `mtry`, needs the number of predictors."""
        return any(member.parameter and member.parameter.needs_columns for member in self.members)

    def with_columns(self, count: int, own: Mapping[str, int] | None = None) -> Self:
        """The set, with unknown upper bounds set to a number of predictors, or an id's `own`."""
        ranges = {m.id: m.parameter for m in self.members if m.parameter}
        own = own or {}
        return self.update({id: p.with_columns(own.get(id, count)) for id, p in ranges.items()})

    def finalize(self, x: object) -> Self:
        """Set unknown upper bounds, such as that of `mtry`, to the number of predictors.

        Args:
            x: A data frame or array of the predictors. Every column counts.

        Returns:
            A new parameter set, in which every bound is known.

        Examples:
            >>> tb.parameters(tb.mtry()).finalize(np.zeros((5, 3)))
            1 parameter for tuning
              mtry  1 to 3
        """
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
    """Collect tuning parameters into a set.

    Args:
        *sources: Parameters such as `tree_depth()`, other sets, lists or dicts of parameters, or
            a model, recipe or workflow with `tune()` placeholders.
        **named: Parameters under ids of your own.

    Returns:
        A `ParameterSet`.

    Examples:
        >>> tb.parameters(tb.tree_depth(), subsample=tb.sample_prop((0.5, 1)))
        2 parameters for tuning
          tree_depth  1 to 15
          subsample   0.5 to 1
    """
    return ParameterSet(gather(*sources, named))


def update(object: Updated, ranges: Mapping[str, Range] | None = None, /, **named: Any) -> Updated:
    """Replace some ranges of a parameter set, or some arguments of a model.

    Args:
        object: A parameter set, or a model specification.
        ranges: For a parameter set, a dict from id to new range, for ids that cannot be keywords.
        **named: New ranges by id or, for a model, new values of its arguments.

    Returns:
        A changed copy of `object`.

    Examples:
        >>> tb.update(tb.parameters(tb.trees()), trees=tb.trees((100, 500)))
        1 parameter for tuning
          trees  100 to 500
    """
    if not (isinstance(object, HasTunables) and hasattr(object, "update")):
        raise SpecError(
            f"update() changes a parameter set, not {type(object).__name__}. "
            "Get one with extract_parameter_set_dials() or parameters()."
        )
    positional = () if ranges is None else (ranges,)
    return cast(Updated, object.update(*positional, **named))


def finalize(object: Finalized, /, x: Any) -> Finalized:
    """Set unknown upper bounds, such as that of `mtry`, to the number of predictors.

    Searches do this themselves. You need it only to make a grid beforehand.

    Args:
        object: A parameter or a parameter set.
        x: A data frame or array of the predictors, as the model will see them. Every column counts.

    Returns:
        A copy of `object` in which every bound is known.

    Examples:
        >>> tb.finalize(tb.mtry(), tb.datasets.spam().drop(columns="type"))
        # Randomly Selected Predictors (mtry): 1 to 57
    """
    if not isinstance(object, Parameter | ParameterSet):
        raise SpecError(
            f"finalize() takes a parameter such as mtry(), or a parameter set, not "
            f"{type(object).__name__}. To fill in tuned values, use finalize_workflow()."
        )
    return cast(Finalized, object.finalize(x))
