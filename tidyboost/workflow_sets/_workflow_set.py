"""The workflow set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tidyboost.arguments import one_of
from tidyboost.display import as_html
from tidyboost.errors import SpecError, TidyboostError, counted, listing
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Model, Preprocessor
from tidyboost.r_names import suggest_alternative
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflow_sets import collect, mapping, ranking
from tidyboost.workflow_sets.state import Member
from tidyboost.workflows._workflow import Workflow


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowSet:
    """Workflows by id, with their options and results. `workflow_set()` makes one.

    Iterating gives the ids, `workflows[ids]` is a smaller set, and `+` joins two sets.
    """

    members: Mapping[str, Member]

    option_add = mapping.option_add
    option_remove = mapping.option_remove
    workflow_map = mapping.workflow_map
    collect_metrics = collect.collect_metrics
    collect_predictions = collect.collect_predictions
    collect_notes = collect.collect_notes
    collect_extracts = collect.collect_extracts
    rank_results = ranking.rank_results
    fit_best = ranking.fit_best
    autoplot = ranking.autoplot

    @classmethod
    def of(cls, members: Iterable[tuple[str, Member]]) -> "WorkflowSet":
        """The set of these members, which must differ in id."""
        members = list(members)
        if not members:
            raise SpecError("The set has no workflows. Give it at least one.")
        if repeats := [id for id, n in Counter(id for id, _ in members).items() if n > 1]:
            raise SpecError(f"More than one workflow has the id {listing(repeats)}. Rename one.")
        return cls(dict(members))

    @property
    def wflow_id(self) -> list[str]:
        """The workflows' ids."""
        return list(self.members)

    def extract_workflow(self, id: str) -> Workflow:
        """One workflow, with its `tune()` marks."""
        return self._member(id).workflow

    def extract_workflow_set_result(self, id: str) -> TuneResults:
        """The results of one workflow."""
        result = self._member(id).result
        if isinstance(result, TidyboostError):
            raise SpecError(f"{id!r} failed, so it has no results. {result}") from result
        if result is None:
            raise SpecError(f"{id!r} has no results yet. Search the set with workflow_map().")
        return result

    def extract_spec_parsnip(self, id: str) -> Model:
        """One workflow's model spec."""
        return self.extract_workflow(id).extract_spec_parsnip()

    def extract_preprocessor(self, id: str) -> Preprocessor:
        """One workflow's formula, variables or recipe."""
        return self.extract_workflow(id).extract_preprocessor()

    def extract_parameter_set_dials(self, id: str) -> ParameterSet:
        """The parameters that one workflow marks with `tune()`."""
        return self.extract_workflow(id).extract_parameter_set_dials()

    def results(self) -> dict[str, TuneResults]:
        """The results by id, of the workflows that have any."""
        found = {
            id: member.result
            for id, member in self.members.items()
            if isinstance(member.result, TuneResults)
        }
        return found or {id: self.extract_workflow_set_result(id) for id in self}

    def __add__(self, other: "WorkflowSet") -> "WorkflowSet":
        if not isinstance(other, WorkflowSet):
            raise SpecError(
                f"Only a set can be added to a set, not {type(other).__name__}. Make one with "
                "as_workflow_set(name=...)."
            )
        return self.of([*self.members.items(), *other.members.items()])

    def __getitem__(self, ids: str | Sequence[str]) -> "WorkflowSet":
        listed = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        return self.of((id, self._member(id)) for id in listed)

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    _repr_html_ = as_html

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        width, lines = max(map(len, self)), []
        for id, member in self.members.items():
            facts = [f"{member.preprocessor} + {member.model}"]
            if member.options:
                facts.append(f"options: {', '.join(member.options)}")
            if isinstance(member.result, TuneResults):
                facts.append(counted(len(member.result.candidates), "candidate"))
            elif member.result is not None:
                facts.append("failed: see collect_notes()")
            lines.append(f"  {id:<{width}}  {'; '.join(facts)}")
        return "\n".join([f"A set of {counted(len(self), 'workflow')}", *lines])

    def _member(self, id: str) -> Member:
        return self.members[one_of("id", id, self.members)]
