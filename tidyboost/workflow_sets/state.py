"""The data of a workflow set: its workflows, with their options and results."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError, TidyboostError, counted, listing
from tidyboost.results.selection import ranking
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflows._workflow import Workflow


@dataclass(frozen=True, eq=False)
class Member:
    """One workflow of a set.

    Attributes:
        options: The arguments that `option_add` set for its search.
        result: None until it is searched, and the error if the search failed.
    """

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

    @property
    def summary(self) -> str:
        """One line for the set's `repr`, with the best score by the first metric."""
        parts = [f"{self.preprocessor} + {self.model}"]
        if self.options:
            parts.append(f"options: {', '.join(self.options)}")
        if isinstance(self.result, TuneResults):
            history = self.result.history
            parts.append(counted(len(history.candidates), "candidate"))
            if history.eligible[:, 0].any():
                score = np.nanmean(history.compared[ranking(history, 0)[0], :, 0])
                parts.append(f"best {history.scorer.labels[0]} {score:.4g}")
        elif self.result is not None:
            parts.append("failed: see collect_notes()")
        return "; ".join(parts)


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowSetState:
    """The data of a `WorkflowSet`, which the functions in this package work on."""

    members: Mapping[str, Member]

    @classmethod
    def of(cls, members: Iterable[tuple[str, Member]]) -> Self:
        """Create a set from (id, member) pairs. Raises if there are none, or if an id repeats."""
        members = list(members)
        if not members:
            raise SpecError("The set has no workflows. Give it at least one.")
        if repeats := [id for id, n in Counter(id for id, _ in members).items() if n > 1]:
            raise SpecError(f"More than one workflow has the id {listing(repeats)}. Rename one.")
        return cls(dict(members))

    def __getitem__(self, ids: str | Sequence[str]) -> Self:
        listed = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        return self.of((id, self._member(id)) for id in listed)

    def extract_workflow_set_result(self, id: str) -> TuneResults:
        """Get the search results of one workflow in the set.

        Args:
            id: The workflow's id, which is one of `wflow_id`.

        Returns:
            Its `TuneResults`, for functions such as `select_best`. It is an error if the workflow
            has not been searched, or if its search failed.

        Examples:
            >>> specs = {"lm": tb.linear_reg(), "knn": tb.nearest_neighbor("regression")}
            >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
            >>> models = tb.workflow_set({"x": "Y ~ X"}, specs)
            >>> searched = models.workflow_map(resamples=folds, metrics=tb.rmse)
            >>> searched.extract_workflow_set_result("x_lm").collect_metrics()[".metric"].item()
            'rmse'
        """
        result = self._member(id).result
        if isinstance(result, TidyboostError):
            raise SpecError(f"{id!r} failed, so it has no results. {result}") from result
        if result is None:
            raise SpecError(f"{id!r} has no results yet. Search the set with workflow_map().")
        return result

    def results(self) -> dict[str, TuneResults]:
        """The results by id, of the workflows that have any. Raises if none has."""
        members = self.members.items()
        found = {id: m.result for id, m in members if isinstance(m.result, TuneResults)}
        return found or {id: self.extract_workflow_set_result(id) for id in self.members}

    def _member(self, id: str) -> Member:
        return self.members[one_of("id", id, self.members)]


def preprocessor_kind(preprocessor: object) -> str:
    """The kind of a preprocessor: `formula`, `recipe` or `workflow_variables`."""
    kind = "formula" if isinstance(preprocessor, str) else type(preprocessor).__name__.lower()
    return "workflow_variables" if kind == "variables" else kind


def model_kind(spec: object) -> str:
    """The name of a spec's function, such as `boost_tree` or `linear_reg`."""
    return str(getattr(spec, "model", type(spec).__name__))
