"""Protocols for a workflow and its parts, so that lower layers can use them without an import."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import pandas as pd

from tidyboost.data.dataset import Dataset
from tidyboost.data.levels import Levels
from tidyboost.data.outcome import Mode
from tidyboost.data.reading import Inputs
from tidyboost.data.weights import CaseWeights
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext

Candidate: TypeAlias = Mapping[str, Any]
"""A value for each tuning parameter, by id."""


class Tuned(Protocol):
    """Anything that can hold `tune()` placeholders."""

    def tunables(self) -> Sequence[Tunable]:
        """The placeholders that have no value yet."""

    def with_values(self, values: Candidate) -> Self:
        """A copy with the placeholders of these ids filled in."""


class Prepared(Protocol):
    """A fitted preprocessor."""

    def apply(self, rows: Dataset) -> Dataset:
        """The same rows, in order, with only predictors in `x`. `rows.y` may be None."""

    def level_uses(self) -> list[Levels]:
        """For each of its parts, the columns that it reads, with any levels that it knows."""


@dataclass(frozen=True)
class Unchanged:
    """The fitted form of a preprocessor that learns nothing, such as a formula."""

    def apply(self, rows: Dataset) -> Dataset:
        """The rows as they are."""
        return rows

    def level_uses(self) -> list[Levels]:
        """Nothing, since it reads no levels."""
        return []


class Preprocessor(Tuned, Protocol):
    """A formula, a choice of variables, or a recipe."""

    def outcome_name(self) -> str:
        """The outcome's column, where it can be told without a table."""

    @property
    def has_offset(self) -> bool:
        """Whether it gives the model an offset."""

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """What it reads from a table. `reserved` columns hold weights, and are not predictors."""

    def learn(self, train: Dataset, context: FitContext) -> tuple[Prepared, Dataset]:
        """Learn from training rows, and give the rows that the model trains on."""


class Model(Tuned, Protocol):
    """What the lower layers need of a `ModelSpec`."""

    @property
    def infers_mode(self) -> bool:
        """Whether it has no mode, and takes the one that the outcome implies."""

    @property
    def quantile_levels(self) -> tuple[float, ...]:
        """The levels that it predicts in quantile regression. The other modes have none."""

    def set_mode(self, mode: Mode, quantile_levels: Iterable[float] | float | None = None) -> Self:
        """The spec in this mode."""

    def require_mode(self) -> Mode:
        """The mode, or an error if none is set."""

    def load_engine(self) -> Engine[Any, Any]:
        """The engine, whose library is imported if this is its first use."""

    def engine_args(self) -> Args:
        """The arguments as the engine takes them, with its defaults and any `tune()`."""

    def with_placeholders(self, names: Collection[str]) -> Self:
        """The spec with `tune()` in place of the values of any of these main arguments."""

    # The rest are for users, who chain them onto `extract_spec_parsnip()`.
    def set_args(self, **args: Any) -> Self:
        """The spec with some of its arguments changed."""

    def set_engine(self, engine: str, **native: Any) -> Self:
        """The spec with another engine."""

    def finalize_model(self, parameters: pd.DataFrame | dict[str, Any]) -> Self:
        """The spec with values in place of its `tune()` placeholders."""

    def translate(self, engine: str | None = None) -> dict[str, Any]:
        """The arguments under the library's own names."""

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        """Train on a formula and a table."""


class WorkflowLike(Tuned, Protocol):
    """What the lower layers need of a `Workflow`."""

    @property
    def case_weights(self) -> CaseWeights | None:
        """The column of case weights, if any."""

    @property
    def tailor(self) -> Tuned | None:
        """The adjustments to its predictions, if any."""

    def extract_preprocessor(self) -> Preprocessor:
        """The preprocessor, or an error if there is none."""

    def extract_spec_parsnip(self) -> Model:
        """The model, or an error if there is none."""

    def with_placeholders(self, names: Collection[str]) -> Self:
        """The workflow with `tune()` on any of these main arguments that are not ids yet."""

    def add_case_weights(self, weights: CaseWeights) -> Self:
        """The workflow with a column of case weights."""

    # The rest are for users, who chain them onto `results.workflow`.
    def update_model(self, spec: Model) -> Self:
        """The workflow with another model spec."""

    def finalize_workflow(self, parameters: pd.DataFrame | dict[str, Any]) -> Self:
        """The workflow with values in place of its `tune()` placeholders."""

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        """Train on a table."""

    def last_fit(self, *args: Any, **kwargs: Any) -> Any:
        """Train and test on a split."""
