"""Read `auto_ml`'s portfolio of candidates, which is the file portfolio.toml."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import Any, Literal

from tidyboost.arguments import require_known
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles._stacking import penalized
from tidyboost.ensembles.members import Members
from tidyboost.models import constructors
from tidyboost.models.specs import ModelSpec
from tidyboost.workflows._workflow import Workflow

_OPTIONAL_ENGINES = ("lightgbm", "catboost")
_VARIATION = 2.5


@dataclass(frozen=True)
class Entry:
    """A line of the portfolio. portfolio.toml describes the fields that it sets.

    Attributes:
        parent: For a variation, the name of the line that it varies.
        workflow: For a user's candidate, its workflow, which takes the place of the other fields.
    """

    name: str
    model: str = ""
    engine: str = ""
    args: Mapping[str, Any] = field(default_factory=dict)
    features: Literal["", "ratios", "pairs", "splines", "predictions"] = ""
    cost: float = 0
    metrics: Collection[str] = ()
    instead_of: str = ""
    parent: str = ""
    workflow: Workflow | None = None

    @property
    def stops_early(self) -> bool:
        """Whether it can be stopped at any round, and still give a model."""
        return "stop_iter" in self.args

    def spec(self, outcome: Outcome) -> ModelSpec:
        """Its model spec. Making that imports the engine's library."""
        if self.engine == "glmnet":
            return penalized(outcome, **self.args)
        spec: ModelSpec = getattr(constructors, self.model)(outcome.mode)
        return spec.set_engine(self.engine or spec.engine).set_args(**self.args)


BASELINE = Entry("baseline", "null_model")


def entries_for(metric: str, own: Members, removed: Collection[str]) -> Iterator[Entry]:
    """The user's `own` candidates, and then those of the portfolio that suit the search."""
    yield from (Entry(name, workflow=workflow) for name, workflow in own.items())
    for entry in portfolio():
        wanted = entry.name not in own and entry.name not in removed
        suits = metric in (entry.metrics or [metric])
        needed = not (entry.instead_of and _is_installed(entry.instead_of))
        if wanted and suits and needed and _is_installed(entry.engine):
            yield entry


def require_known_names(names: Collection[str]) -> None:
    """Raise unless the portfolio has candidates of these names."""
    known = [entry.name for entry in portfolio()]
    require_known(names, known, "None removes a candidate, but the portfolio has no")


def variation_ranges(entry: Entry) -> dict[str, tuple[float, float]]:
    """The arguments that a line's variations change, each with a range around its own value."""
    limits = _document()["limits"].get(entry.model, {})
    return {
        name: (max(entry.args[name] / _VARIATION, low), min(entry.args[name] * _VARIATION, high))
        for name, (low, high) in limits.items()
        if entry.args.get(name) and isinstance(entry.args[name], int | float)
    }


@cache
def portfolio() -> tuple[Entry, ...]:
    """Every line, in order."""
    return tuple(map(as_entry, _document()["candidates"]))


def as_entry(line: Mapping[str, Any]) -> Entry:
    """Read one line, and fill in its engine's default arguments."""
    defaults = _document()["defaults"].get(line["engine"], {})
    return Entry(**{**line, "args": defaults | line["args"]})


@cache
def _document() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("portfolio.toml").read_text("utf-8"))


def _is_installed(engine: str) -> bool:
    return engine not in _OPTIONAL_ENGINES or find_spec(engine) is not None
