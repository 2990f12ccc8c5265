"""Read a search's scores from a checkpoint, without its script."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd

from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import Outcome
from tidyboost.errors import CheckpointError, SpecError, listing
from tidyboost.evaluation.checkpoint import serialization
from tidyboost.evaluation.checkpoint.file import CheckpointFile
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.search import Search, SearchHistory
from tidyboost.params.placeholders import Tunable
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.resampling.splits import Plan, Source, Split
from tidyboost.scoring.decorators import NumericMetric, ProbMetric
from tidyboost.scoring.metric import Scorer


@dataclass(frozen=True)
class AbsentWorkflow:
    """A placeholder for the workflow and the metric functions, which a checkpoint lacks."""

    def refuse(self, *_: object) -> NoReturn:
        """Raise an error that says what to do instead."""
        raise SpecError(
            "load_results() gives scores only, with no data, workflow or predictions. Run the "
            "job's script again for the rest: it repeats no stored fit."
        )

    tailor = None
    tunables = with_values = extract_preprocessor = extract_spec_parsnip = refuse


_ABSENT = AbsentWorkflow()


def read_history(path: Path, search: int | str | None) -> SearchHistory:
    """Read a search by number or label. Default: the latest with scores that is no last fit."""
    with closing(CheckpointFile(path, create=False)) as file, file.reading():
        sql = "SELECT * FROM searches WHERE id IN (SELECT search FROM scores) ORDER BY id"
        searches = {id: json.loads(body) for id, body, _ in file.query(sql)}
        if not searches:
            raise CheckpointError(f"The checkpoint {path} has no scores yet. Try again later.")
        id = _choose_search(searches, search)
        return _history(file, id, searches[id])


def _choose_search(searches: dict[int, Any], search: int | str | None) -> int:
    if search is None:
        return max(searches, key=lambda id: (not searches[id]["final"], id))
    if matches := [id for id, body in searches.items() if search in (id, body["label"])]:
        return matches[-1]
    labels = dict.fromkeys(body["label"] for body in searches.values() if body["label"])
    raise SpecError(
        f"The checkpoint has no search {search!r}. Its searches have the numbers "
        f"{listing(searches)} and the labels {listing(labels)}."
    )


def _history(file: CheckpointFile, id: int, body: Any) -> SearchHistory:
    parameters = ParameterSet.of(
        Tunable(str(p["id"]), str(p["name"]), p["source"], str(p["component"]), None)
        for p in body["parameters"]
    )
    search, outcome = _search(body), _outcome(body)
    scorer = _scorer(body, outcome)
    rows = file.query("SELECT candidate, fold, body FROM scores WHERE search = ? ORDER BY 1, 2", id)
    numbers = {old: new for new, old in enumerate(dict.fromkeys(row[0] for row in rows))}
    sql = "SELECT candidate, body FROM candidates WHERE search = ?"
    texts: dict[int, str] = dict(file.query(sql, id))
    candidates = tuple(serialization.read_candidate(texts[old], parameters.ids) for old in numbers)

    records, pending = [], set()
    for old, fold, text in rows:
        pair = numbers[old], range(len(search.plan)).index(fold)
        if record := serialization.read_score(text, *pair, len(scorer.names)):
            records.append(record)
        else:
            pending.add(pair)
    found = candidates, tuple(records), frozenset(pending)
    return SearchHistory(search, parameters, outcome, scorer, *found)


def _outcome(body: Any) -> Outcome:
    """Rebuild the outcome. Where no mode is stored, its classes tell."""
    given = body["outcome"]
    return Outcome.from_fields(
        str(given["name"]),
        tuple(given["levels"]),
        _event(given["event"], body),
        quantile_levels=tuple(map(float, given.get("quantile_levels", ()))),
        mode=given.get("mode"),
    )


def _search(body: Any) -> Search:
    """Rebuild a search, with empty splits and no workflow."""
    source, rows = Source(pd.DataFrame(), RowMetadata.plain(0)), np.empty(0, int)
    splits = tuple(Split(source, rows, rows, tuple(map(str, ids))) for ids in body["folds"])
    # The label is shown, or one part of a larger job could be taken for the whole.
    part = f", in the search {body['label']!r}" if body["label"] else ""
    plan, workflow = Plan(source, splits, f"{body['plan']}{part}"), cast(WorkflowLike, _ABSENT)
    final, pooled = bool(body["final"]), bool(body.get("pooled"))
    times = tuple(map(float, body.get("eval_time", ())))
    return Search(workflow, plan, None, Control(), final, pooled, eval_time=times)


def _scorer(body: Any, outcome: Outcome) -> Scorer:
    """Rebuild a scorer, whose metrics have names and directions but cannot be computed."""
    metrics, estimators, events, times = [], [], [], []
    for given in body["metrics"]:
        kind = ProbMetric if given["needs"] == "prob" else NumericMetric
        metrics.append(kind(str(given["name"]), _ABSENT.refuse, given["direction"]))
        estimators.append(str(given["estimator"]))
        events.append(_event(given["event"], body))
        times.append(None if given.get("time") is None else float(given["time"]))
    if not metrics:
        raise ValueError("a search has no metric")
    classes, mode = len(outcome.levels), outcome.mode
    return Scorer(tuple(metrics), tuple(estimators), tuple(events), classes, mode, tuple(times))


def _event(event: int | None, body: Any) -> int | None:
    """A stored event's position, checked against the outcome's levels."""
    return None if event is None else range(len(body["outcome"]["levels"]))[event]
