"""The columns that say which candidate and which fold a row of results is about."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from tidyboost.data.columns import Columns, Ints
from tidyboost.data.frames import free_name
from tidyboost.evaluation.search import SearchHistory
from tidyboost.params.ranges import fingerprint

RESERVED = ("mean", "n", "std_err", "best_iteration", "location", "type", "note")
"""Columns of results that no parameter's id may take, along with any that starts with a dot."""

_STAGES = {"pre": "recipe", "mod": "model_spec", "post": "tailor"}


def candidate_table(history: SearchHistory) -> pd.DataFrame:
    """A row for each candidate: its parameters, then `.config`."""
    columns = {
        id: _column([values[id] for values in history.candidates]) for id in history.parameters
    }
    stages = [_stage_names(history, stage, source) for stage, source in _STAGES.items()]
    return pd.DataFrame(columns | {".config": ["_".join(n) for n in zip(*stages, strict=True)]})


def fold_columns(
    history: SearchHistory, folds: Ints | Sequence[int], taken: Collection[str]
) -> Columns:
    """`id`, and `id2` for repeats, under names that give way to those `taken`."""
    labels = pd.DataFrame([split.labels for split in history.search.plan])
    rows = np.asarray(folds, dtype=int)
    return {free_name(name, taken): labels[name].array[rows] for name in labels.columns}


def _column(values: list[object]) -> "pd.Series":
    """pandas would turn a mix of types, such as None and whole numbers, into floats."""
    kinds = {type(value) for value in values}
    uniform = len(kinds) == 1 and kinds <= {int, float, bool, str}
    return pd.Series(values, dtype=None if uniform else object)


def _stage_names(history: SearchHistory, stage: str, source: str) -> list[str]:
    ids = [tunable.id for tunable in history.parameters.members if tunable.source == source]
    seen: dict[object, int] = {}
    numbers = [
        seen.setdefault(fingerprint([values[id] for id in ids]), len(seen) + bool(ids))
        for values in history.candidates
    ]
    return [f"{stage}{number:0{len(str(len(seen)))}}" for number in numbers]
