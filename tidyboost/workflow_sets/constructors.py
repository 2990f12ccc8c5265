"""Build a set from preprocessors and models, or from workflows and results."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar, cast

from tidyboost.arguments import flag
from tidyboost.data.weights import CaseWeights
from tidyboost.errors import SpecError
from tidyboost.protocols.workflow import Model, Preprocessor
from tidyboost.results.tune_results import TuneResults
from tidyboost.workflow_sets._workflow_set import WorkflowSet
from tidyboost.workflow_sets.state import Member, model_kind, preprocessor_kind
from tidyboost.workflows._workflow import Workflow, workflow

T = TypeVar("T")


def workflow_set(
    preproc: Mapping[str, str | Preprocessor] | Sequence[str | Preprocessor],
    models: Mapping[str, Model] | Sequence[Model],
    *,
    cross: bool = True,
    case_weights: CaseWeights | None = None,
) -> WorkflowSet:
    """Pair preprocessors with models. Each workflow's id is `<preprocessor>_<model>`.

    Args:
        preproc: Formulas, recipes or `workflow_variables`, in a dict by name or in a list.
        models: Model specs, in a dict by name or in a list.
        cross: True makes every pair. False pairs them by position.
        case_weights: Weights for every workflow, such as `importance_weights("w")`.

    Example:
        `workflow_set({"all": "y ~ ."}, {"lm": linear_reg(), "xgb": booster})`
    """
    firsts = _named("preproc", preproc, preprocessor_kind)
    seconds = _named("models", models, model_kind)
    if not flag("cross", cross) and min(len(firsts), len(seconds)) > 1:
        if len(firsts) != len(seconds):
            raise SpecError(
                f"cross=False pairs by position, but `preproc` has {len(firsts)} and `models` "
                f"has {len(seconds)}. Give as many of each."
            )
        pairs = list(zip(firsts, seconds, strict=True))
    else:
        pairs = list(itertools.product(firsts, seconds))
    members = []
    for (first, preprocessor), (second, spec) in pairs:
        bundle = workflow(preprocessor).add_model(spec)
        bundle = bundle if case_weights is None else bundle.add_case_weights(case_weights)
        members.append((f"{first}_{second}", _member(f"{first}_{second}", bundle)))
    return WorkflowSet.of(members)


def as_workflow_set(
    named: Mapping[str, Workflow | TuneResults] | None = None, /, **more: Workflow | TuneResults
) -> WorkflowSet:
    """A set of existing workflows or results, by id: as keywords, or as a dict.

    Example:
        `as_workflow_set(forest=forest_results, xgb=xgb_results).rank_results()`
    """
    if named is not None and not isinstance(named, Mapping):
        raise SpecError("Give each one an id, as in as_workflow_set(forest=results).")
    given = [*(named or {}).items(), *more.items()]
    return WorkflowSet.of([(str(id), _member(id, each)) for id, each in given])


def _member(id: str, given: object) -> Member:
    if isinstance(given, TuneResults):
        return Member(cast(Workflow, given.workflow), result=given)
    if not isinstance(given, Workflow):
        raise SpecError(f"{id!r} must be a workflow or results, not {type(given).__name__}.")
    given.extract_preprocessor()
    given.extract_spec_parsnip()
    return Member(given)


def _named(
    argument: str, given: Mapping[str, T] | Sequence[T], kind: Callable[[T], str]
) -> list[tuple[str, T]]:
    """Each item under its own name, or else under its kind, numbered if there are several."""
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
