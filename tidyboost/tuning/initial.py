"""Start a sequential search from the results of an earlier one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.columns import Ints
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.control import Control, as_control
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.search import Search, SearchHistory
from tidyboost.params.ranges import is_number
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.setup import Grid


class WarmStart(NamedTuple):
    """Where a sequential search starts.

    Attributes:
        search: The search, with whatever settings it takes from earlier results.
        grid: The initial candidates, in any form that `start` takes.
        earlier: The earlier scores of those candidates, if there are any.
        iterations: The iteration that first tried each, if the earlier search was sequential.
    """

    search: Search
    grid: Grid
    earlier: SearchHistory | None = None
    iterations: Ints | None = None

    @classmethod
    def of(
        cls, search: Search, initial: "TuneResults | Grid", control: Control | None
    ) -> "WarmStart":
        """Read the user's `initial`. `control` is as the user gave it, perhaps with no seed."""
        if not isinstance(initial, TuneResults):
            if is_number(initial):
                whole("initial", initial)
            return cls(search, initial)
        search = _continued(search, initial.history, as_control(control).seed is not None)
        kept = _complete_candidates(initial.history)
        earlier = initial.history.only(kept)
        return cls(search, list(earlier.candidates), earlier, initial.details.take(kept).iterations)


def _continued(search: Search, earlier: SearchHistory, own_seed: bool) -> Search:
    """Give a search the earlier one's metrics, times and seed, unless the user gave new ones."""
    ids = [tunable.id for tunable in search.workflow.tunables()]
    if set(ids) != set(earlier.parameters.ids):
        raise SpecError(
            f"`initial` has results for {listing(earlier.parameters.ids)}, but this workflow tunes "
            f"{listing(ids)}. Give results of the same parameters."
        )
    seed = search.control.seed if own_seed else earlier.search.control.seed
    return replace(
        search,
        metrics=earlier.search.metrics if search.metrics is None else search.metrics,
        control=replace(search.control, seed=seed),
        eval_time=search.eval_time or earlier.search.eval_time,
    )


def _complete_candidates(earlier: SearchHistory) -> Ints:
    """The earlier candidates that were scored on every fold, or all of them if none was."""
    complete = np.flatnonzero(earlier.complete.any(axis=1))
    return complete if len(complete) else np.arange(len(earlier.candidates))


def reusable_records(
    earlier: SearchHistory, now: SearchHistory, numbers: list[int]
) -> list[FoldResult]:
    """The earlier records, renumbered, if fitting again is sure to give the same ones."""
    one, other = earlier.search, now.search
    first, second = one.workflow.extract_preprocessor(), other.workflow.extract_preprocessor()
    same = (
        (first is second or (isinstance(first, str) and first == second))
        and one.workflow.extract_spec_parsnip() is other.workflow.extract_spec_parsnip()
        and one.workflow.case_weights == other.workflow.case_weights
        and one.workflow.tailor == other.workflow.tailor
        and one.plan.splits == other.plan.splits
        and (one.metrics is other.metrics or earlier.scorer.metrics == now.scorer.metrics)
        and one.eval_time == other.eval_time
        and one.control.seed == other.control.seed
        and one.control.event_level == other.control.event_level
        and one.control.extract == other.control.extract
    )
    usable = [r for r in earlier.records if same and (r.held or not other.control.save_pred)]
    return [
        replace(record, candidate=numbers[record.candidate], data=None, reused=False, feasible=True)
        for record in usable
    ]
