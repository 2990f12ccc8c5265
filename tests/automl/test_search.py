"""auto_ml's search: honest scores, related rows, workers, checkpoints and the clock."""

import pickle
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tidyboost as tb
from tests.automl.test_auto_ml import NEW, OWN, TRAIN, classes, quick, use_portfolio
from tidyboost.automl.search import budget, loop
from tidyboost.automl.search.standings import Standings
from tidyboost.evaluation import fold_models


@pytest.fixture
def fits(monkeypatch):
    """The training rows of each fit."""
    seen, train = [], fold_models.train

    def spy(engine, data, args, context, **options):
        seen.append(data.train.dataset)
        return train(engine, data, args, context, **options)

    monkeypatch.setattr(fold_models, "train", spy)
    return seen


def noise(seed, rows=300):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    return data.assign(y=rng.choice(["no", "yes"], rows))


CELLS = noise(1, 360).assign(cell=[f"c{n % 30}" for n in range(360)])


def test_noise_scores_at_chance():
    eager = {
        f"booster{seed}": tb.boost_tree(trees=60, stop_iter=10, mtry=1).set_engine(
            "lightgbm", seed=seed, min_data_in_leaf=2
        )
        for seed in range(4)
    }
    spec = quick(max_models=4, v=8, metric=tb.roc_auc, candidates=eager)
    models = [spec.fit("y ~ .", noise(seed, 200)) for seed in range(6)]
    assert np.mean([m.collect_metrics()["mean"] for m in models]) < 0.53
    assert np.mean([m.rank_results()["mean"].median() for m in models]) < 0.53


@pytest.fixture
def stacked(monkeypatch):
    """A fit to noise of a mean for each cell, and of a second layer that reads it."""
    use_portfolio(monkeypatch, "stack")
    monkeypatch.setattr("tidyboost.automl.search.building._MIN_INPUTS", 1)
    monkeypatch.setattr(Standings, "first_layer", lambda self: self.bags[1:2])
    means = tb.workflow("y ~ cell", tb.logistic_reg())
    spec = quick(v=4, metric=tb.roc_auc, candidates={"means": means})
    return lambda: spec.fit("y ~ cell", CELLS)


def test_a_second_layer_that_reads_the_outcome_from_the_folds_is_dropped(stacked):
    model = stacked()
    last = model.rank_results().iloc[-1]
    assert last["mean"] > 0.58 and "owed its score" in last["note"]
    assert model.collect_metrics()["mean"].item() < 0.55


def test_a_second_layer_is_saved_and_takes_missing_values(stacked, monkeypatch, tmp_path):
    monkeypatch.setattr(loop, "leaks", lambda *_: False)
    model, new = stacked(), pd.DataFrame({"cell": ["c1", None]})
    assert model.rank_results().set_index("wflow_id").loc["stack", "weight"] > 0
    model.save(tmp_path / "model.zip")
    found = tb.load(tmp_path / "model.zip").predict(new, type="prob")
    assert found.equals(model.predict(new, type="prob"))
    assert found.notna().all(axis=None)


def test_held_out_rows_of_one_class_are_refused():
    data = classes(TRAIN).assign(y=["rare"] + ["usual"] * (len(TRAIN) - 1))
    with pytest.raises(tb.DataError, match="only on the class 'usual'"):
        quick().fit("y ~ a + b", data)


def test_groups_stay_together():
    data = noise(0, 60).reset_index(names="person")
    data = pd.concat([data] * 5, ignore_index=True)
    data["a"] += np.random.default_rng(0).normal(0, 1e-3, len(data))
    spec = quick(max_models=1, metric=tb.accuracy)
    assert spec.fit("y ~ . - person", data).collect_metrics()["mean"].item() > 0.85
    assert spec.fit("y ~ . - person", data, group="person").collect_metrics()["mean"].item() < 0.7


def test_with_a_time_order_folds_train_on_the_past_and_members_on_everything(fits):
    data = TRAIN.sample(frac=1, random_state=0)
    line = tb.workflow("y ~ I(a / b) + shop", tb.linear_reg())
    spec = quick(max_models=1, max_members=1, candidates={"line": line})
    model = spec.fit("y ~ .", data, ordered="id")
    for rows in fits:
        assert sorted(rows.row_metadata.order) == list(range(len(rows)))
    assert max(map(len, fits)) < len(data)
    np.testing.assert_allclose(model.predict(NEW), line.fit(data).predict(NEW))


def test_a_hopeless_candidate_is_dropped_after_one_fold(monkeypatch):
    use_portfolio(monkeypatch, "lightgbm", trees=30)
    exact = tb.workflow("y ~ I(a / b) + shop", tb.linear_reg())
    rows = pd.concat([TRAIN] * 30, ignore_index=True)
    rows["y"] = 3 * rows["a"] / rows["b"] + 2 * (rows["shop"] == "north")
    ranks = quick(candidates={"exact": exact}).fit("y ~ a + b + shop", rows).rank_results()
    assert ranks.iloc[-1][["n", "weight"]].tolist() == [1, 0]
    assert "first fold" in ranks["note"].iloc[-1]


def test_any_workers_give_the_same_model(monkeypatch):
    use_portfolio(monkeypatch, "lightgbm", trees=60, stop_iter=3)  # so that variations follow

    def fitted(n_jobs):
        spec = quick(
            max_models=4, candidates={"line": OWN["line"]}, control=tb.control_grid(n_jobs=n_jobs)
        )
        return spec.fit("y ~ a + b + shop", TRAIN, seed=3)

    one = fitted(1)
    assert "lightgbm_2" in one.rank_results()["wflow_id"].tolist()
    with joblib.parallel_config(backend="loky"):
        on_processes = fitted(2)
    for other in fitted(3), on_processes:
        assert other.predict(NEW).equals(one.predict(NEW))
        assert (
            other.rank_results()
            .drop(columns="seconds")
            .equals(one.rank_results().drop(columns="seconds"))
        )


JOB = """
import os, pickle, signal, sys
from tidyboost.evaluation import fold_models

train, count = fold_models.train, iter(range(99))

def fatal(*arguments, **options):
    if next(count) == 11:
        os.kill(os.getpid(), signal.SIGKILL)
    return train(*arguments, **options)

fold_models.train = fatal
spec, data = pickle.load(sys.stdin.buffer)
spec.fit("y ~ .", data)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_run_resumes_with_no_stored_fit_repeated(fits, tmp_path):
    own = {
        "line": OWN["line"],
        "ratio": tb.workflow("y ~ I(a / b)", tb.linear_reg()),
        "booster": tb.boost_tree(trees=40, stop_iter=3),
    }

    def spec(checkpoint):
        control = tb.control_grid(checkpoint=checkpoint, n_jobs=1, seed=5)
        return quick(max_models=3, candidates=own, control=control)

    def run(checkpoint, data=TRAIN):
        fits.clear()
        return spec(checkpoint).fit("y ~ .", data).predict(NEW), len(fits)

    path = tmp_path / "run.db"
    job = pickle.dumps((spec(path), TRAIN))
    killed = subprocess.run([sys.executable, "-c", JOB], input=job, check=False)
    assert killed.returncode == -signal.SIGKILL
    with closing(sqlite3.connect(path)) as db:
        ((stored,),) = db.execute("SELECT count(*) FROM fits")
    assert stored in (10, 11)
    assert {"line", "ratio"} < set(tb.load_results(path).collect_metrics()["wflow_id"])

    expected, needed = run(None)
    for count in needed - stored, 0:
        predictions, done = run(path)
        assert done == count
        assert predictions.equals(expected)
    assert run(path, TRAIN.assign(y=TRAIN["y"] + 1))[1] == needed


def test_after_ctrl_c_the_last_result_is_a_model(monkeypatch, tmp_path):
    train, count = fold_models.train, iter(range(99))

    def interrupted(*arguments, **options):
        if next(count) == 7:
            raise KeyboardInterrupt
        return train(*arguments, **options)

    control = tb.control_grid(n_jobs=1)
    whole = quick(max_models=1, candidates={"line": OWN["line"]}, control=control).fit(
        "y ~ .", TRAIN
    )
    monkeypatch.setattr(fold_models, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        quick(max_models=5, candidates=OWN, control=control).fit("y ~ .", TRAIN)
    tb.last_results().save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(NEW).equals(whole.predict(NEW))


def test_with_no_time_it_still_gives_a_model():
    with pytest.warns(tb.TidyboostWarning, match="more time"):
        model = tb.auto_ml(time_limit=1e-9).fit("y ~ .", TRAIN)
    assert model.predict(NEW)[".pred"].iloc[0] == pytest.approx(TRAIN["y"].mean(), rel=0.1)


def test_left_over_time_goes_to_new_folds(tmp_path):
    control = tb.control_grid(checkpoint=tmp_path / "run.db")
    spec = quick(max_models=1, time_limit=60, candidates={"tree": OWN["tree"]}, control=control)
    ranks = spec.fit("y ~ a + b", TRAIN).rank_results().set_index("wflow_id")
    assert ranks.loc["tree", "n"] == 6
    stored = tb.load_results(tmp_path / "run.db").show_best()
    assert stored[["wflow_id", "n"]].to_numpy().tolist() == [["tree", 3], ["baseline", 3]]


def test_a_table_that_is_too_large_for_the_time_is_sampled(fits, monkeypatch):
    monkeypatch.setattr(budget, "_CELLS_PER_SECOND", 0)
    monkeypatch.setattr(budget, "_MIN_ROWS", 120)
    spec = quick(max_models=1, time_limit=60, candidates={"line": OWN["line"]})
    spec.fit("y ~ a + b", TRAIN)
    assert {len(rows) for rows in fits} == {80}
    fits.clear()
    spec.fit("y ~ a + b", TRAIN, ordered=True)
    assert min(rows.row_metadata.order.min() for rows in fits) == 120


def test_a_failing_candidate_is_reported_and_left_out():
    small = tb.boost_tree(engine="gbm", min_n=1000)
    with pytest.warns(tb.TidyboostWarning, match="'small' is not in the blend.*min_n"):
        model = quick(candidates={"small": small, "line": OWN["line"]}).fit("y ~ a + b", TRAIN)
    assert "min_n" in model.rank_results()["note"].iloc[-1]
    with pytest.raises(tb.SpecError, match="no workflow"):
        model.extract_workflow("small")
    with pytest.raises(tb.DataError, match="min_n"):
        quick(max_models=1, candidates={"small": small}).fit("y ~ a + b", TRAIN)


def test_progress_shows_the_best_score(caplog):
    control = tb.control_grid(verbose=True)
    quick(max_models=1, candidates={"line": OWN["line"]}, control=control).fit("y ~ a", TRAIN)
    assert "Finished: Best rmse" in caplog.text


def test_a_sparse_table_is_not_sampled_for_its_zeros(fits):
    x = sparse.random_array((4000, 5000), density=0.001, rng=0)
    spec = quick("regression", max_models=1, time_limit=0.5, candidates={"none": tb.null_model()})
    spec.fit_xy(x, np.arange(4000.0))
    assert min(map(len, fits)) > 2600


def test_with_free_text_the_linear_model_comes_second():
    rng = np.random.default_rng(0)
    words = rng.choice(["good", "bad", "tea", "box", "the", "was", "very", "late"], (200, 7))
    y = (words == "good").sum(axis=1) + rng.normal(0, 0.1, 200)
    data = pd.DataFrame({"a text": map(" ".join, words), "the `y`": y})
    model = quick().fit(r"`the \`y\`` ~ .", data)
    assert "glmnet" in model.rank_results()["engine"].tolist()
    assert model.extract_workflow("baseline").fit(data).predict(data).std().item() < 1e-9
