"""Record a search in MLflow, as a run for each candidate."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param

from tidyboost.data.frames import free_name
from tidyboost.errors import SpecError
from tidyboost.fitted import FittedModel
from tidyboost.results import TuneResults
from tidyboost.workflow_sets import WorkflowSet

_MAX_KEY_LENGTH = 240


@dataclass(frozen=True)
class _Candidate:
    """What one run records. `scores` has rows as in `collect_metrics`."""

    name: str
    params: Mapping[Any, Any]
    scores: list[dict[Any, Any]]
    eliminated: bool = False


def log_results(results: TuneResults | WorkflowSet | FittedModel, /) -> str:
    """Record a search's candidates and their scores in MLflow.

    Each candidate becomes a child of the active run or, if there is none, of a new one. It has the
    candidate's parameters, and each metric's mean under the metric's name, with `<name>_std_err`
    and the number of folds, `<name>_n`. A candidate with no score is marked as failed, and one
    that a race dropped has the tag `eliminated`.

    Args:
        results: The results of a search, of `fit_resamples` or of `last_fit`, a workflow set that
            has results, or a fitted `auto_ml` model.

    Returns:
        The ID of the parent run.

    Examples:
        >>> tree = tb.decision_tree("regression", tree_depth=tb.tune())
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> results = tree.tune_grid("Y ~ X", folds, grid={"tree_depth": [1, 3]})
        >>> parent = tb.mlflow.log_results(results)
        >>> runs = mlflow.search_runs(filter_string=f"tags.mlflow.parentRunId = '{parent}'")
        >>> runs.sort_values("metrics.rmse")["params.tree_depth"].tolist()
        ['3', '1']
    """
    candidates, client = list(_candidates(results)), mlflow.MlflowClient()
    active = mlflow.active_run()
    with nullcontext(active) if active else mlflow.start_run() as parent:
        for candidate in candidates:
            tags = {"mlflow.parentRunId": parent.info.run_id}
            tags |= {"eliminated": "True"} if candidate.eliminated else {}
            run = client.create_run(parent.info.experiment_id, tags=tags, run_name=candidate.name)
            now, scores = int(time.time() * 1000), _keyed(dict(_metrics(candidate.scores)))
            client.log_batch(
                run.info.run_id,
                metrics=[Metric(key, float(value), now, 0) for key, value in scores.items()],
                params=[Param(key, str(value)) for key, value in _keyed(candidate.params).items()],
            )
            client.set_terminated(run.info.run_id, "FINISHED" if scores else "FAILED")
    return str(parent.info.run_id)


def _candidates(results: object) -> Iterator[_Candidate]:
    if isinstance(results, TuneResults):
        yield from _of_search(results)
    elif isinstance(results, WorkflowSet):
        for id, each in results.results().items():
            yield from _of_search(each, wflow_id=id)
    elif isinstance(results, FittedModel):
        for row in results.rank_results().to_dict("records"):
            params = {name: row[name] for name in ("model", "engine", "weight")}
            yield _Candidate(row["wflow_id"], params, [row])
    else:
        raise SpecError(
            "log_results() takes the results of a search, a workflow set or a fitted auto_ml "
            f"model, not a {type(results).__name__}."
        )


def _of_search(results: TuneResults, **labels: str) -> Iterator[_Candidate]:
    table = results.collect_metrics(all_configs=True)
    scores = {config: rows.to_dict("records") for config, rows in table.groupby(".config")}
    eliminated = results.details.eliminated
    for number, params in enumerate(results.candidates.to_dict("records")):
        config = params.pop(".config")
        name, dropped = (
            " ".join([*labels.values(), config]),
            eliminated is not None and eliminated[number],
        )
        yield _Candidate(name, {**labels, **params}, scores.get(config, []), bool(dropped))


def _metrics(scores: list[dict[Any, Any]]) -> Iterator[tuple[str, Any]]:
    for row in scores:
        at = "" if pd.isna(row.get(".eval_time")) else f"_at_{row['.eval_time']:.15g}"
        name, mean = row[".metric"] + at, row.get("mean", row.get(".estimate"))
        if pd.notna(mean):
            yield name, mean
            yield from ((f"{name}_{n}", row[n]) for n in ("std_err", "n") if pd.notna(row.get(n)))
        if pd.notna(row.get("best_iteration")):
            yield "best_iteration", row["best_iteration"]


def _keyed(values: Mapping[Any, Any]) -> dict[str, Any]:
    """Replace the characters that MLflow refuses in a key, or could take for a path."""
    keyed: dict[str, Any] = {}
    for name, value in values.items():
        key = re.sub(r"[^\w\-. ]|^\.", "_", str(name))[:_MAX_KEY_LENGTH]
        keyed[free_name(key, keyed)] = value
    return keyed
