"""Work out the fewest fits that score some candidates. Nothing here does any work."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tidyboost.data.outcome import Outcome
from tidyboost.fitted.training import path_keys
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.pipeline import Candidate, Pipeline


@dataclass(frozen=True)
class Config:
    """A candidate, filled into its workflow and checked.

    Attributes:
        number: Its position in the search.
        setting: The same for all candidates that share their preprocessed rows.
        outcome: The outcome as its engine codes it.
    """

    number: int
    values: Candidate
    pipeline: Pipeline
    setting: int
    args: Args
    outcome: Outcome


@dataclass(frozen=True)
class Fit:
    """One fit, and the candidates that are read off it, each at a point of its path."""

    config: Config
    args: Args
    points: Mapping[int, Args]

    def only(self, numbers: Sequence[int], engine: Engine[Any, Any]) -> "Fit":
        """The fit that serves just some of these candidates."""
        points = {number: self.points[number] for number in numbers}
        if len(points) == len(self.points):
            return self
        if len(points) == 1:
            return Fit(self.config, {**self.args, **points[numbers[0]]}, {numbers[0]: {}})
        return Fit(self.config, {**self.args, **engine.covering(list(points.values()))}, points)


def schedule(
    configs: Iterable[Config], engine: Engine[Any, Any], keys: Mapping[str, str], *, paths: bool
) -> list[Fit]:
    """The fits for one fold, with those that share preprocessed rows next to each other.

    Args:
        configs: The candidates.
        engine: Their engine, which says what can be read off one fit.
        keys: The key in `Args` of each of the model's parameters, by id.
        paths: False gives each candidate a fit of its own.
    """
    groups: dict[Hashable, list[Config]] = {}
    for config in configs:
        path = path_keys(engine, config.args) if paths else ()
        fixed = [token(config.values[id]) for id, key in keys.items() if key not in path]
        branch = engine.path_branch(config.args)
        groups.setdefault((config.setting, branch, *path, *fixed), []).append(config)

    fits = []
    for first, *others in groups.values():
        if not others:
            fits.append(Fit(first, first.args, {first.number: {}}))
            continue
        path = path_keys(engine, first.args)
        points = {c.number: {key: c.args[key] for key in path} for c in (first, *others)}
        fits.append(Fit(first, {**first.args, **engine.covering(list(points.values()))}, points))
    return sorted(fits, key=lambda fit: fit.config.setting)


def token(value: object) -> Hashable:
    """What tells a parameter's values apart. A list is known by its identity."""
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value
