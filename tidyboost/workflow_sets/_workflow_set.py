"""The public `WorkflowSet`, and the functions that create one."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, cast

from tidyboost.arguments import flag
from tidyboost.data.weights import CaseWeights
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import Model, Preprocessor
from tidyboost.r_names import suggest_alternative
from tidyboost.results.posterior import perf_mod
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflow_sets import collect, mapping, ranking
from tidyboost.workflow_sets.state import Member, WorkflowSetState, model_kind, preprocessor_kind
from tidyboost.workflows._workflow import Workflow, workflow

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class WorkflowSet(WorkflowSetState):
    """A collection of workflows that are tuned on the same resamples and compared.

    Create one with `workflow_set` or `as_workflow_set`, run the searches with `workflow_map`, and
    compare them with `rank_results`. Iterating over a set gives its ids, `models[ids]` selects a
    smaller set, and `+` joins two sets. Printing it shows each workflow's best score so far.

    Attributes:
        members: Each workflow with its options and results, by id.
        wflow_id: The ids, in order.
    """

    option_add = mapping.option_add
    option_remove = mapping.option_remove
    workflow_map = mapping.workflow_map
    collect_metrics = collect.collect_metrics
    collect_predictions = collect.collect_predictions
    collect_notes = collect.collect_notes
    collect_extracts = collect.collect_extracts
    perf_mod = perf_mod
    rank_results = ranking.rank_results
    fit_best = ranking.fit_best
    autoplot = ranking.autoplot

    @property
    def wflow_id(self) -> list[str]:
        """The ids of the workflows, in order."""
        return list(self.members)

    def extract_workflow(self, id: str) -> Workflow:
        """Get one workflow from the set.

        Args:
            id: The workflow's id, which is one of `wflow_id`.

        Returns:
            The unfitted workflow, with any `tune()` placeholders still in it.

        Examples:
            >>> models = tb.workflow_set({"plain": "Y ~ X"}, {"lm": tb.linear_reg()})
            >>> models.extract_workflow("plain_lm").fit(tb.datasets.sine()).tidy()["term"].tolist()
            ['(Intercept)', 'X']
        """
        return self._member(id).workflow

    def extract_spec_parsnip(self, id: str) -> Model:
        """Get the model specification of one workflow in the set.

        Args:
            id: The workflow's id, which is one of `wflow_id`.

        Returns:
            The unfitted `ModelSpec`.

        Examples:
            >>> models = tb.workflow_set({"plain": "Y ~ X"}, {"lm": tb.linear_reg()})
            >>> models.extract_spec_parsnip("plain_lm").engine
            'lm'
        """
        return self.extract_workflow(id).extract_spec_parsnip()

    def extract_preprocessor(self, id: str) -> Preprocessor:
        """Get the preprocessor of one workflow in the set.

        Args:
            id: The workflow's id, which is one of `wflow_id`.

        Returns:
            Its formula, its `workflow_variables` or its unprepared recipe.

        Examples:
            >>> models = tb.workflow_set({"plain": "Y ~ X"}, {"lm": tb.linear_reg()})
            >>> models.extract_preprocessor("plain_lm")
            'Y ~ X'
        """
        return self.extract_workflow(id).extract_preprocessor()

    def extract_parameter_set_dials(self, id: str) -> ParameterSet:
        """Get the tuning parameters of one workflow in the set.

        Args:
            id: The workflow's id, which is one of `wflow_id`.

        Returns:
            A `ParameterSet` with the range of each `tune()` placeholder.

        Examples:
            >>> tree = tb.decision_tree("regression", tree_depth=tb.tune())
            >>> models = tb.workflow_set({"plain": "Y ~ X"}, {"tree": tree})
            >>> list(models.extract_parameter_set_dials("plain_tree"))
            ['tree_depth']
        """
        return self.extract_workflow(id).extract_parameter_set_dials()

    def __add__(self, other: "WorkflowSet") -> "WorkflowSet":
        if not isinstance(other, WorkflowSet):
            raise SpecError(
                f"Only a set can be added to a set, not {type(other).__name__}. Make one with "
                "as_workflow_set(name=...)."
            )
        return self.of([*self.members.items(), *other.members.items()])

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    _repr_html_ = as_html

    if not TYPE_CHECKING:
        __getattr__ = suggest_alternative

    def __repr__(self) -> str:
        width = max(map(len, self)) + 1
        lines = (f"  {id + ':':<{width}} {member.summary}" for id, member in self.members.items())
        return "\n".join([f"A set of {counted(len(self), 'workflow')}", *lines])


def workflow_set(
    preproc: Mapping[str, str | Preprocessor] | Sequence[str | Preprocessor],
    models: Mapping[str, Model] | Sequence[Model],
    *,
    cross: bool = True,
    case_weights: CaseWeights | None = None,
) -> WorkflowSet:
    """Create a set of workflows by combining preprocessors with models.

    Each workflow's id is `<preprocessor>_<model>`. Items in a list are named after their kind,
    such as `formula` or `linear_reg`, and are numbered if a kind repeats.

    Args:
        preproc: Formulas, recipes or `workflow_variables`, in a dict by name or in a list.
        models: Model specifications, in a dict by name or in a list.
        cross: True combines every preprocessor with every model. False pairs them by position.
            Default: True.
        case_weights: Case weights for every workflow, such as `importance_weights("w")`.
            Default: no weights.

    Returns:
        A `WorkflowSet` with no results yet. Search it with `workflow_map`.

    Examples:
        >>> models = tb.workflow_set(
        ...     {"plain": "Y ~ X", "square": "Y ~ X + I(X^2)"},
        ...     {"lm": tb.linear_reg(), "tree": tb.decision_tree("regression")},
        ... )
        >>> models.wflow_id
        ['plain_lm', 'plain_tree', 'square_lm', 'square_tree']
    """
    preprocessors = _named("preproc", preproc, preprocessor_kind)
    specs = _named("models", models, model_kind)
    pairs = list(itertools.product(preprocessors, specs))
    if not flag("cross", cross) and min(len(preprocessors), len(specs)) > 1:
        if len(preprocessors) != len(specs):
            raise SpecError(
                f"cross=False pairs by position, but `preproc` has {len(preprocessors)} and "
                f"`models` has {len(specs)}. Give as many of each."
            )
        pairs = list(zip(preprocessors, specs, strict=True))
    members = []
    for (first, preprocessor), (second, spec) in pairs:
        id, combined = f"{first}_{second}", workflow(preprocessor).add_model(spec)
        if case_weights is not None:
            combined = combined.add_case_weights(case_weights)
        members.append((id, _as_member(id, combined)))
    return WorkflowSet.of(members)


def as_workflow_set(
    named: Mapping[str, Workflow | TuneResults] | None = None, /, **more: Workflow | TuneResults
) -> WorkflowSet:
    """Create a set from existing workflows or search results.

    Args:
        named: Workflows or results, in a dict by id. Default: only those in `more`.
        **more: Workflows or results, with their ids as keywords.

    Returns:
        A `WorkflowSet`. If it was made from results, it can be ranked at once.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> line = tb.linear_reg().fit_resamples("Y ~ X", folds, metrics=tb.rmse)
        >>> knn = tb.nearest_neighbor("regression").fit_resamples("Y ~ X", folds, metrics=tb.rmse)
        >>> tb.as_workflow_set(line=line, knn=knn).rank_results()["wflow_id"].tolist()
        ['knn', 'line']
    """
    if named is not None and not isinstance(named, Mapping):
        raise SpecError("Give each one an id, as in as_workflow_set(forest=results).")
    given = [*(named or {}).items(), *more.items()]
    return WorkflowSet.of([(str(id), _as_member(id, each)) for id, each in given])


def _as_member(id: str, given: object) -> Member:
    if isinstance(given, TuneResults):
        return Member(cast(Workflow, given.workflow), result=given)
    if not isinstance(given, Workflow):
        raise SpecError(f"{id!r} must be a workflow or results, not {type(given).__name__}.")
    given.extract_preprocessor()  # these raise if the workflow lacks the part
    given.extract_spec_parsnip()
    return Member(given)


def _named(
    argument: str, given: Mapping[str, T] | Sequence[T], kind: Callable[[T], str]
) -> list[tuple[str, T]]:
    """Pair each item with its name, or else with its kind, numbered if there are several."""
    if isinstance(given, Mapping):
        return [(str(name), item) for name, item in given.items()]
    if not isinstance(given, list | tuple):
        raise SpecError(
            f"`{argument}` must be a dict by name or a list, not {type(given).__name__}. "
            "Put a single one in a list too."
        )
    kinds = [kind(item).removeprefix("workflow_") for item in given]
    counts = Counter(kinds)
    return [
        (f"{name}_{kinds[: at + 1].count(name)}" if counts[name] > 1 else name, item)
        for at, (name, item) in enumerate(zip(kinds, given, strict=True))
    ]
