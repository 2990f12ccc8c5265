"""Group candidates into as few fits as possible. Nothing is fitted here.

One fit can give the predictions of many candidates, which tidymodels calls submodels: a booster of
500 trees contains that of 100, and glmnet fits all penalties at once. The parameters that work
this way make up the fit's path, and each candidate is a point on it.
"""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tidyboost.data.columns import Columns
from tidyboost.data.outcome import Outcome
from tidyboost.data.reading import Reader
from tidyboost.fitting.training import path_keys
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class Keep:
    """How to fit a candidate that has a workflow of its own, and keeps each fold's model.

    Attributes:
        reader: Chooses the candidate's columns from the search's.
        columns: Further predictors, with a value for each row of the search's table.
        points: The points of its path to predict at. A booster's are chosen for it.
        seconds: The time after which a booster stops. Any fit is given up after twice as long.
    """

    reader: Reader
    columns: Columns = field(default_factory=dict)
    points: tuple[Args, ...] = ({},)
    seconds: float = math.inf


@dataclass(frozen=True, eq=False)
class Config:
    """A candidate, filled into its workflow and validated.

    Attributes:
        number: Its position in the search.
        setting: A number that is the same for all candidates that share their preprocessing.
        outcome: The outcome as its engine encodes it.
        keep: Set if its fold models are kept.
    """

    number: int
    values: Candidate
    workflow: WorkflowLike
    setting: int
    args: Args
    outcome: Outcome
    keep: Keep | None = None

    @property
    def stops_on_assessment(self) -> bool:
        """Whether the fold's assessment rows stop its booster, whose rounds are chosen later."""
        if not self.keep or self.workflow.tailor or "stop_iter" not in self.args:
            return False
        return bool(self.workflow.extract_spec_parsnip().load_engine().path_params(self.args))


@dataclass(frozen=True, eq=False)
class Fit:
    """One fit, and the candidates that share it.

    Attributes:
        config: The first of those candidates.
        args: The engine's arguments for the fit.
        points: Each candidate's values of the path parameters, by its number.
        tailors: Each candidate's post-processing. Empty if the workflow has none.
    """

    config: Config
    args: Args
    points: Mapping[int, Args]
    tailors: Mapping[int, Tailor]

    def covering(self, points: Mapping[int, Args], engine: Engine[Any, Any]) -> "Fit":
        """The smallest fit that serves these points."""
        first, *others = points.values()
        if all(point == first for point in others):
            return replace(self, args={**self.args, **first}, points={n: {} for n in points})
        return replace(self, args={**self.args, **engine.covering([first, *others])}, points=points)

    def parts(self) -> list[list[int]]:
        """The candidates, in groups that fail or succeed together."""
        groups: dict[Hashable, list[int]] = {}
        for number, point in self.points.items():
            method = self.tailors[number].method if self.tailors else None
            groups.setdefault((repr(point), method), []).append(number)
        return list(groups.values())

    def only(self, numbers: Sequence[int], engine: Engine[Any, Any]) -> "Fit":
        """The fit that serves just some of these candidates."""
        points = {number: self.points[number] for number in numbers}
        return self if len(points) == len(self.points) else self.covering(points, engine)


def schedule(
    configs: Iterable[Config], engine: Engine[Any, Any], keys: Mapping[str, str], *, paths: bool
) -> list[Fit]:
    """The fits for one fold, with those that share their preprocessing next to each other.

    Args:
        configs: The candidates.
        engine: Their engine, which says which parameters can share a fit.
        keys: The key in `Args` of each of the model's parameters, by id.
        paths: False gives each candidate a fit of its own.
    """
    groups: dict[Hashable, list[Config]] = {}
    fits = []
    for config in configs:
        if config.keep:
            fits.append(Fit(config, config.args, {config.number: {}}, {}))
            continue
        path = path_keys(engine, config.args) if paths else ()
        fixed = [fingerprint(config.values[id]) for id, key in keys.items() if key not in path]
        share = tailor_of(config.workflow).held_out
        branch = engine.path_branch(config.args), share, None if paths else config.number
        groups.setdefault((config.setting, branch, *path, *fixed), []).append(config)

    for group in groups.values():
        path = path_keys(engine, group[0].args) if len(group) > 1 else ()
        points = {c.number: {key: c.args[key] for key in path} for c in group}
        tailors = {c.number: tailor_of(c.workflow) for c in group if c.workflow.tailor}
        fits.append(Fit(group[0], group[0].args, {}, tailors).covering(points, engine))
    return sorted(fits, key=lambda fit: fit.config.setting)
