"""Start a sequential search from a grid, or from earlier results."""

from dataclasses import replace

import numpy as np

from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import Search, SearchHistory
from tidyboost.protocols.workflow import Candidate


def continuing(search: Search, earlier: SearchHistory, *, own_seed: bool) -> Search:
    """The search with the earlier one's metrics and seed of fits, unless it was given its own."""
    ids = [tunable.id for tunable in search.workflow.tunables()]
    if set(ids) != set(earlier.parameters.ids):
        raise SpecError(
            f"`initial` has results for {listing(earlier.parameters.ids)}, but this workflow tunes "
            f"{listing(ids)}. Give results of the same parameters."
        )
    seed = search.control.seed if own_seed else earlier.search.control.seed
    metrics = earlier.search.metrics if search.metrics is None else search.metrics
    return replace(search, metrics=metrics, control=replace(search.control, seed=seed))


def finishers(earlier: SearchHistory) -> tuple[SearchHistory, list[Candidate]]:
    """The earlier candidates that had every fold, unless none did."""
    complete = np.flatnonzero(earlier.complete.any(axis=1))
    kept = earlier.only(complete) if len(complete) else earlier
    return kept, list(kept.candidates)


def reusable(earlier: SearchHistory, now: SearchHistory, numbers: list[int]) -> list[FoldResult]:
    """The earlier records under new numbers, if fitting again is sure to give the same ones."""
    one, other = earlier.search, now.search
    first, second = one.workflow.extract_preprocessor(), other.workflow.extract_preprocessor()
    same = (
        (first is second or (isinstance(first, str) and first == second))
        and one.workflow.extract_spec_parsnip() is other.workflow.extract_spec_parsnip()
        and one.workflow.case_weights == other.workflow.case_weights
        and one.workflow.tailor == other.workflow.tailor
        and one.plan.splits == other.plan.splits
        and (one.metrics is other.metrics or earlier.scorer.metrics == now.scorer.metrics)
        and all(
            getattr(one.control, name) == getattr(other.control, name)
            for name in ("seed", "event_level", "extract")
        )
    )
    usable = [r for r in earlier.records if same and (r.held or not other.control.save_pred)]
    return [replace(record, candidate=numbers[record.candidate]) for record in usable]
