"""Turn searches, candidates, scores and fits into JSON and raw arrays, and back."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tidyboost.data.prediction import Prediction
from tidyboost.evaluation.records import CachedFit, FoldResult, Note, StoredModel, Unscored
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import Candidate


def search_body(history: SearchHistory) -> str:
    """A search as JSON, with all that is needed to read its scores without its script."""
    search, scorer, outcome = history.search, history.scorer, history.outcome
    metrics = zip(scorer.metrics, scorer.estimators, scorer.events, scorer.times, strict=True)
    body = {
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "label": search.control.label,
        "engine": search.workflow.extract_spec_parsnip().load_engine().name,
        "final": search.final,
        "pooled": search.pooled,
        "plan": search.plan.description,
        "folds": [split.ids for split in search.plan],
        "outcome": {"name": outcome.name, "levels": _plain(outcome.levels), "event": outcome.event}
        | {"mode": outcome.mode, "quantile_levels": outcome.quantile_levels},
        "eval_time": search.eval_time,
        "parameters": [
            {"id": t.id, "name": t.name, "source": t.source, "component": t.component}
            for t in history.parameters.members
        ],
        "metrics": [
            {"name": m.name, "direction": m.direction, "needs": m.needs}
            | {"estimator": estimator, "event": event, "time": time}
            for m, estimator, event, time in metrics
        ],
    }
    return json.dumps(body)


def candidate_body(values: Candidate) -> str:
    """A candidate's values by id, as JSON. A value that has no JSON form is given by name."""
    return json.dumps({id: _plain(value) for id, value in values.items()})


def read_candidate(body: str, ids: Iterable[str]) -> Candidate:
    """The values in a `candidate_body`."""
    values = json.loads(body)
    return {id: _hashable(values[id]) for id in ids}


def score_body(record: FoldResult) -> str:
    """A record as JSON. Its scores are in the order of the metrics, or null after a failure."""
    scores = None if record.scores is None else record.scores.tolist()
    body = {"scores": scores, **_details(record.best_iteration, record.notes)}
    if unscored := record.unscored:
        body["unscored"] = {"rows": f"{unscored.rows:x}", "bounds": unscored.bounds.tolist()}
    return json.dumps(body if record.feasible else body | {"feasible": False})


def read_score(body: str, candidate: int, fold: int, metrics: int) -> FoldResult | None:
    """The record in a `score_body`, or None if it was asked for and never finished."""
    if (given := json.loads(body)) is None:
        return None
    scores = None if given["scores"] is None else np.array(given["scores"], float).reshape(metrics)
    best, notes = _read_details(given)
    unscored = None
    if stored := given.get("unscored"):
        bounds = np.array(stored["bounds"], float).reshape(2, metrics)
        unscored = Unscored(int(stored["rows"], 16), bounds)
    record = FoldResult(candidate, fold, scores, best, notes=notes, unscored=unscored)
    return record if given.get("feasible", True) else replace(record, feasible=False)


def fit_body(record: FoldResult, keys: Sequence[str | None], saved: bytes) -> tuple[str, bytes]:
    """A reusable fit: JSON with its scores by metric key, and the bytes of any predictions.

    `saved` is the fold's model, if that is kept. It follows the predictions.
    """
    assert record.scores is not None
    scores = {key: score for key, score in zip(keys, record.scores.tolist(), strict=True) if key}
    names = [field.name for field in fields(Prediction)] if record.held else []
    parts = {name: getattr(record.held and record.held.prediction, name) for name in names}
    arrays = {name: np.asarray(part) for name, part in parts.items() if part is not None}
    layout = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    notes = [note for note in record.notes if note.location != "preprocessor"]
    body = {"scores": scores, "arrays": layout, **_details(record.best_iteration, notes)}
    if kept := record.kept:
        body["model"] = {"seconds": kept.seconds, "cut_short": kept.cut_short}
    return json.dumps(body), b"".join([*(array.tobytes() for array in arrays.values()), saved])


def read_fit(data: str, body: str, raw: bytes, keys: Sequence[str | None]) -> CachedFit:
    """The fit in a `fit_body`, with its scores if it has those of all the `keys`."""
    given, arrays, start = json.loads(body), {}, 0
    for name, dtype, shape in given["arrays"]:
        if np.dtype(dtype).kind not in "fiub":
            raise ValueError("predictions must be numbers")
        arrays[name] = np.frombuffer(raw, dtype, math.prod(shape), start).reshape(shape)
        start += arrays[name].nbytes
    known = given["scores"]
    scores = np.array([float(known[k]) for k in keys]) if all(k in known for k in keys) else None
    model, prediction = None, Prediction(**arrays) if arrays else None
    if kept := given.get("model"):
        model = StoredModel(raw[start:], float(kept["seconds"]), bool(kept["cut_short"]))
    return CachedFit(data, scores, prediction, *_read_details(given), model)


def _details(best_iteration: int | None, notes: Iterable[Note]) -> dict[str, object]:
    """The JSON fields that a score and a fit both have."""
    return {
        "best_iteration": _plain(best_iteration),
        "notes": [[note.location, note.type, note.text] for note in notes],
    }


def _read_details(given: Any) -> tuple[int | None, tuple[Note, ...]]:
    notes = tuple(
        Note(str(location), "error" if kind == "error" else "warning", str(text))
        for location, kind, text in given["notes"]
    )
    best = given["best_iteration"]
    return None if best is None else int(np.int64(best)), notes


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return str(getattr(value, "__name__", value))


def _hashable(value: object) -> object:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
