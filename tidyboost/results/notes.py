"""What a search gathered beside its scores: notes and extracts."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError
from tidyboost.results.labels import fold_columns

if TYPE_CHECKING:
    from tidyboost.results.tune_results import TuneResults


def collect_notes(results: "TuneResults", /) -> pd.DataFrame:
    """Each error and warning, with its fold, stage and candidate.

    The candidate is missing from a note that is about all of them.
    """
    history = results.history
    folds = [fold for _, fold, _ in history.notes]
    notes = pd.DataFrame(
        [(note.location, note.type, note.text) for _, _, note in history.notes],
        columns=["location", "type", "note"],
        dtype=str,
    )
    numbers = [-1 if candidate is None else candidate for candidate, _, _ in history.notes]
    candidates = results.candidates.reindex(numbers).reset_index(drop=True)
    ids = pd.DataFrame(fold_columns(history, folds, history.parameters.ids))
    return pd.concat([ids, notes, candidates], axis="columns")


def collect_extracts(results: "TuneResults", /) -> pd.DataFrame:
    """What the control's `extract` function returned for each fit.

    Frames are stacked, with their own columns. Anything else is in the column `.extracts`.
    """
    history = results.history
    if history.search.control.extract is None:
        raise SpecError("Nothing was extracted. Search with control_grid(extract=function).")
    failed = {(c, fold) for c, fold, note in history.notes if note.type == "error"}
    records = [
        record for record in history.records if (record.candidate, record.fold) not in failed
    ]
    extracts = [record.extract for record in records]
    if extracts and all(isinstance(extract, pd.DataFrame) for extract in extracts):
        sizes = [len(extract) for extract in extracts]
        stacked = pd.concat(extracts, ignore_index=True)
        columns = {free_name(name, [".config"]): stacked[name].array for name in stacked.columns}
    else:
        sizes = [1] * len(extracts)
        objects = np.fromiter(extracts, dtype=object, count=len(extracts))
        columns = {".extracts": pd.Series(objects).infer_objects().array}
    folds = np.repeat([record.fold for record in records], sizes)
    ids = fold_columns(history, folds, [*columns, *history.parameters.ids])
    candidates = np.repeat([record.candidate for record in records], sizes)
    return results.beside_candidates(candidates, before=ids, after=columns)
