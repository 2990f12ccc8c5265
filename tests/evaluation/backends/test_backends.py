"""Threads, loky and Dask give the same results, whichever workers die."""

import itertools
import multiprocessing
import os
import subprocess
import sys
import threading
from pathlib import Path

import joblib
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.evaluation.helpers import Crashing, assert_same
from tests.samples import classifier, garden, two_classes
from tidyboost.evaluation.backends import payload
from tidyboost.evaluation.backends.retries import with_retries
from tidyboost.evaluation.records import FoldResult
from tidyboost.evaluation.schedule import Fit
from tidyboost.evaluation.tasks import Fold, Task

SHIFTS = {"shift": [0, 1]}


@pytest.fixture
def client():
    """A cluster for one test, since Dask may not replace a worker that dies as it starts."""
    import dask
    from distributed import Client, LocalCluster

    # Dask retries by itself at first. With no allowance, every death reaches tidyboost.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=100,
        ) as cluster,
        Client(cluster) as client,
    ):
        client.wait_for_workers(2, timeout=120)
        yield client


@pytest.fixture(params=["loky", "dask"])
def remote(request):
    if request.param == "dask":
        request.getfixturevalue("client")
    return lambda: joblib.parallel_config(
        request.param, n_jobs=2 if request.param == "loky" else -1
    )


def crashing(folds=2, **options):
    spec = tb.from_sklearn(Crashing(**options), shift=tb.tune())
    plan = tb.vfold_cv(garden(), v=2, seed=1)[:folds]
    return spec.tune_grid("y ~ .", plan, grid=SHIFTS, metrics=tb.rmse)


def test_results_equal_those_of_threads_and_share_their_checkpoint(remote, path, fits):
    table = two_classes()
    recipe = tb.recipe("y ~ .", table).step_mutate(c=lambda d: d["a"] * d["b"])
    spec = classifier(trees=tb.tune(range=(2, 9)), min_n=tb.tune(), sample_size=0.7, stop_iter=2)
    workflow, folds = tb.workflow(recipe, spec), tb.vfold_cv(table, v=3, seed=1)

    def searches(**options):
        return [
            workflow.tune_grid(folds, grid=3, control=tb.control_grid(**options)),
            workflow.tune_optuna(folds, n_trials=4, control=tb.control_bayes(**options)),
        ]

    expected = searches(n_jobs=1)
    found = searches(n_jobs=2)
    fits.take()
    with remote():
        found += searches(checkpoint=path) + searches(checkpoint=path)
    found += searches(checkpoint=path)
    assert fits.take() == 0
    for results, same in zip(found, itertools.cycle(expected)):
        assert_same(results, same)


def test_the_tasks_of_a_dead_worker_are_retried(remote, tmp_path):
    with remote():
        results = crashing(at=1, marker=str(tmp_path / "died"))
    assert (tmp_path / "died").exists()
    assert_same(results, crashing())


def test_a_task_that_kills_its_worker_again_becomes_a_note(remote):
    with remote(), pytest.warns(tb.TidyboostWarning, match="1 of 2 fits failed"):
        results = crashing(folds=1, at=1)
    notes = results.collect_notes()
    assert notes["shift"].tolist() == [1]
    assert "worker process died" in notes["note"].item()
    assert results.collect_metrics()[:1].equals(crashing(folds=1).collect_metrics()[:1])


@pytest.mark.filterwarnings("ignore:Time ran out")
def test_a_time_limit_stops_the_workers_fits(remote, request):
    folds, control = tb.vfold_cv(two_classes(), v=4), tb.control_resamples(time_limit=0.02)
    with remote():
        stopped = classifier(trees=10**8).fit_resamples("y ~ .", folds, control=control)
        assert "4 fits had yet to run" in repr(stopped)
        if "client" in request.fixturenames:  # this would wait for ever for a busy worker
            assert len(classifier().fit_resamples("y ~ .", folds).collect_metrics()) == 3
        else:
            assert [p for p in multiprocessing.active_children() if "Loky" in p.name] == []


def test_a_cluster_gets_the_data_once_and_is_left_clean(client, monkeypatch):
    sizes, dumps = [], payload.cloudpickle.dumps

    def measured(value, *others, **named):
        packed = dumps(value, *others, **named)
        sizes.append(len(packed))
        return packed

    table = garden(500)
    table = table.join([table["a"].rename(f"a{n}") + n for n in range(60)])
    workflow = tb.workflow(tb.recipe("y ~ .", table), classifier(min_n=tb.tune()))
    folds = tb.vfold_cv(table.assign(y=table["y"] > 1), v=4)
    monkeypatch.setattr(payload, "cloudpickle", type("Measured", (), {"dumps": measured}))
    with joblib.parallel_config("dask"):
        workflow.tune_race_anova(folds, grid=3)
    assert sizes[0] > 500 * 60 * 8 > 20 * max(sizes[1:])
    held = client.run(lambda dask_worker: [name for name in dask_worker.plugins if "tidy" in name])
    assert list(held.values()) == [[], []]


EXTENSIONS = """
import os, sys
import distributed, joblib, numpy as np
import tidyboost as tb

class Shrunk(tb.extend.Engine):
    name, modes, takes_weights = "shrunk", ("regression",), False
    native_names = {"penalty": "penalty", "offset": "offset"}
    defaults = {"penalty": 0.0, "offset": 0.0}

    def prepare(self, train, args, context):
        return train.y

    def fit(self, data, train, args, context):
        return {"mean": data.mean() / (1 + args["penalty"]) + args["offset"], "pid": os.getpid()}

    def predict(self, state, rows, context):
        return tb.extend.Prediction(np.full(len(rows), state["mean"]))

constant = tb.extend.register_model(
    "constant", {"offset": tb.tune(range=(0.0, 1.0))}, default_engine="shrunk", modes=["regression"]
)
tb.register_engine("constant", "shrunk", Shrunk)
tb.register_engine("linear_reg", "shrunk", Shrunk)
specs = [constant(offset=tb.tune()), tb.linear_reg(penalty=tb.tune(), engine="shrunk")]
folds = tb.vfold_cv(tb.datasets.sine(), v=2, seed=1)
control = tb.control_grid(extract=lambda model: model.extract_fit_engine()["pid"])

def searches():
    return [s.tune_grid("Y ~ X", folds, grid=2, metrics=tb.rmse, control=control) for s in specs]

expected = searches()
backend, *address = sys.argv[1:]
clients = [distributed.Client(each) for each in address]
with joblib.parallel_config(backend, n_jobs=2):
    for results, same in zip(searches(), expected):
        assert results.collect_metrics().equals(same.collect_metrics())
        pids = results.collect_extracts()[".extracts"].tolist()
        assert len(pids) == 4 and os.getpid() not in pids
"""


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_a_scripts_own_engine_and_model_reach_the_workers(backend, request, tmp_path):
    # The cluster is this process's, so its workers have never run the script.
    address = [request.getfixturevalue("client").scheduler.address] if backend == "dask" else []
    (script := tmp_path / "job.py").write_text(EXTENSIONS)
    environment = os.environ | {"PYTHONPATH": str(Path(tb.__file__).parents[1])}
    command = [sys.executable, script, backend, *address]
    subprocess.run(command, env=environment, timeout=300, check=True)


def test_what_cannot_be_sent_is_explained():
    with joblib.parallel_config("loky", n_jobs=2):
        lock = threading.Lock()
        recipe = tb.recipe("y ~ .", garden()).step_mutate(c=lambda d: d["a"] + lock.locked())
        with pytest.raises(tb.FitError, match=r"other processes.*pickle"):
            tb.workflow(recipe, tb.linear_reg()).fit_resamples(tb.vfold_cv(garden(), v=2))


@given(st.integers(1, 20), st.sets(st.integers(0, 19)), st.integers(1, 6))
def test_every_task_ends_once_and_only_killers_are_blamed(count, killers, in_flight):
    def attempt(tasks):
        while flying := list(itertools.islice(tasks, in_flight)):
            if any(task.fold.number in killers for task in flying):
                return flying
            yield [FoldResult(0, task.fold.number) for task in flying]
        return []

    tasks = [Task(Fold(n, None, None, 0), Fit(None, {}, {0: {}}, {}), False) for n in range(count)]
    records = [r for each in with_retries(attempt, tasks, threading.Event()) for r in each]
    assert sorted(record.fold for record in records) == list(range(count))
    assert {record.fold for record in records if record.error} == killers & set(range(count))
