"""The data that results hold, and the columns that label its candidates and folds."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.arguments import flag
from tidyboost.data.columns import Columns, Ints
from tidyboost.data.frames import free_name
from tidyboost.evaluation.search import SearchHistory
from tidyboost.params.designs import grid_column
from tidyboost.params.ranges import fingerprint

if TYPE_CHECKING:
    from optuna import Study

RESERVED = ("mean", "n", "std_err", "best_iteration", "location", "type", "note")
"""Columns of results that no parameter's id may take, along with any that starts with a dot."""

RESULTS_ARGS = {
    "results": "The `TuneResults` of a search, of `fit_resamples` or of `last_fit`.",
    "metric": "Name of the metric to rank candidates by. Default: the search's first metric.",
    "eval_time": """For a metric such as `brier_survival`, the time at which to compare candidates.
        Default: the search's first `eval_time`.""",
    "parameters": """The candidate to use, as a one-row frame from `select_best` or a dict of its
        values. Default: the best by the first metric.""",
    "all_configs": "If True, include the candidates that a race eliminated. Default: False.",
}

_STAGES = {"pre": "recipe", "mod": "model_spec", "post": "tailor"}


@dataclass(frozen=True, eq=False)
class StrategyDetails:
    """What a race, a sequential search or a nested search records beside its scores.

    A field is None if the search's strategy does not record it.

    Attributes:
        stages: A race's folds, in the order that they were run.
        eliminated: Whether each candidate was eliminated from the race.
        iterations: The iteration that suggested each candidate, with 0 for the initial ones.
        study: The Optuna study.
        inner: For each outer fold of a nested search, the inner results and the chosen candidate.
    """

    stages: tuple[int, ...] | None = None
    eliminated: NDArray[np.bool_] | None = None
    iterations: Ints | None = None
    study: "Study | None" = None
    inner: "Mapping[int, tuple[ResultsState, int]] | None" = None

    def shown(self, numbers: Ints, all_configs: bool) -> Ints:
        """Drop the candidates that a race eliminated, unless `all_configs` or none would remain."""
        if flag("all_configs", all_configs) or self.eliminated is None:
            return numbers
        eliminated = self.eliminated[numbers]
        return numbers if eliminated.all() else numbers[~eliminated]

    def take(self, numbers: Ints) -> Self:
        """Keep the details of only these candidates."""
        return replace(
            self,
            eliminated=None if self.eliminated is None else self.eliminated[numbers],
            iterations=None if self.iterations is None else self.iterations[numbers],
        )


@dataclass(frozen=True, eq=False, repr=False)
class ResultsState:
    """The fields of `TuneResults`, which is this class with the verbs added as methods."""

    history: SearchHistory
    candidates: pd.DataFrame
    details: StrategyDetails = field(default_factory=StrategyDetails)

    def beside_candidates(
        self,
        numbers: Ints | Sequence[int],
        before: Columns | None = None,
        after: Columns | None = None,
    ) -> pd.DataFrame:
        """Make a table of these candidates' parameters, between other columns, and then `.config`.

        If `after` is given, the table of a sequential search ends with `.iter`, as in R.
        """
        iterations = None if after is None else self.details.iterations
        rows, before, after = np.asarray(numbers, dtype=int), before or {}, after or {}
        table = self.candidates.take(rows).reset_index(drop=True)
        own = {free_name(id, {*before, *after}): table[id] for id in table.columns[:-1]}
        last: Columns = {".config": table[".config"].array}
        if iterations is not None:
            last[free_name(".iter", {*before, *after})] = iterations[rows]
        return pd.DataFrame({**before, **own, **after, **last})


Results = TypeVar("Results", bound=ResultsState)


def candidate_table(history: SearchHistory) -> pd.DataFrame:
    """A row for each candidate: its parameters, then `.config`."""
    columns = {id: grid_column([c[id] for c in history.candidates]) for id in history.parameters}
    stages = [_stage_names(history, stage, source) for stage, source in _STAGES.items()]
    return pd.DataFrame(columns | {".config": ["_".join(n) for n in zip(*stages, strict=True)]})


def fold_columns(
    history: SearchHistory, folds: Ints | Sequence[int], taken: Collection[str]
) -> Columns:
    """The `id` of each fold, and `id2` for repeats, renamed if those names are `taken`."""
    labels = pd.DataFrame([split.labels for split in history.search.plan])
    rows = np.asarray(folds, dtype=int)
    return {free_name(name, taken): labels[name].array[rows] for name in labels.columns}


def _stage_names(history: SearchHistory, stage: str, source: str) -> list[str]:
    """Each candidate's part of `.config`, such as `mod3`, which numbers its distinct values."""
    ids = [tunable.id for tunable in history.parameters.members if tunable.source == source]
    seen: dict[object, int] = {}
    numbers = [
        seen.setdefault(fingerprint([values[id] for id in ids]), len(seen) + bool(ids))
        for values in history.candidates
    ]
    return [f"{stage}{number:0{len(str(len(seen)))}}" for number in numbers]
