"""One workflow of a set, with its options and what came of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tidyboost.errors import TidyboostError
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflows._workflow import Workflow


@dataclass(frozen=True, eq=False)
class Member:
    """`result` is None until the workflow is searched, and the error if that failed."""

    workflow: Workflow
    options: Mapping[str, Any] = field(default_factory=dict)
    result: TuneResults | TidyboostError | None = None

    @property
    def preprocessor(self) -> str:
        """The kind of preprocessor, as R names it."""
        return preprocessor_kind(self.workflow.extract_preprocessor())

    @property
    def model(self) -> str:
        """The name of the model's function."""
        return model_kind(self.workflow.extract_spec_parsnip())


def preprocessor_kind(preprocessor: object) -> str:
    """`formula`, `recipe` or `workflow_variables`."""
    kind = "formula" if isinstance(preprocessor, str) else type(preprocessor).__name__.lower()
    return "workflow_variables" if kind == "variables" else kind


def model_kind(spec: object) -> str:
    """`boost_tree`, `linear_reg` and so on."""
    return str(getattr(spec, "model", type(spec).__name__))
