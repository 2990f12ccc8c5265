import logging
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.evaluation.helpers import Crashing, assert_same
from tidyboost.tuning.annealing import acceptance
from tidyboost.tuning.neighborhood import Neighborhood

TABLE = pd.DataFrame({"x": np.arange(12.0), "y": np.tile([-1.0, 1.0], 6)})
FOLDS = tb.vfold_cv(TABLE, v=2, seed=1)


def bowl(placeholder=None):
    """A workflow whose error grows with the size of its one parameter."""
    shift = placeholder or tb.tune(range=(-10.0, 10.0))
    return tb.workflow("y ~ x", tb.from_sklearn(Crashing()).set_args(shift=shift))


def anneal(workflow=None, resamples=FOLDS, iter=6, initial=1, **options):
    control = tb.control_sim_anneal(**options)
    return (workflow or bowl()).tune_sim_anneal(
        resamples, iter=iter, initial=initial, metrics=tb.rmse, control=control
    )


def test_it_walks_down_to_the_optimum_and_scores_as_a_grid_does():
    results = anneal(iter=30, initial={"shift": [9.0]})
    assert abs(results.select_best()["shift"].item()) < 1  # the shortest step
    scores = results.collect_metrics().sort_values("shift")
    grid = bowl().tune_grid(FOLDS, grid=scores[["shift"]], metrics=tb.rmse)
    assert scores["mean"].tolist() == grid.collect_metrics()["mean"].tolist()
    assert sorted(scores[".iter"]) == list(range(31))
    assert len(pickle.loads(pickle.dumps(results)).autoplot(type="performance").data) == 31


def test_acceptance_follows_the_documented_schedule():
    assert acceptance(2, 2.1, 3, 0.02) == pytest.approx(math.exp(-5 * 0.02 * 3))
    assert acceptance(-2, -1.9, 3, 0.02) == pytest.approx(math.exp(-5 * 0.02 * 3))
    assert [acceptance(*each, 1, 1) for each in [(2, 1), (0, 1), (1, math.inf)]] == [1, 0, 0]


@given(st.integers(0, 999), st.floats(0.2, 0.8), st.integers(-2, 6))
def test_a_step_has_its_radius_and_stays_in_range(seed, mixture, depth):
    ranges = {"a": tb.mixture(), "b": tb.penalty(), "c": tb.tree_depth((1, 3))}
    moves = Neighborhood(
        ranges | {"d": tb.weight_func()}, (0.1, 0.1), 1, np.random.default_rng(seed)
    )
    new = moves.draw({"a": mixture, "b": 1e-5, "c": depth, "d": "optimal"})
    assert math.hypot(new["a"] - mixture, math.log10(new["b"] / 1e-5) / 10) == pytest.approx(0.1)
    assert new["c"] in {1, 2, 3} - {min(max(depth, 1), 3)}
    assert new["d"] != "optimal"


def test_restarts_and_patience_count_iterations(caplog):
    with caplog.at_level(logging.INFO, "tidyboost"):
        options = {"restart": 2, "no_improve": 5, "cooling_coef": 1e6, "verbose_iter": True}
        anneal(iter=20, initial={"shift": [0.0]}, **options)
    moves = [record.getMessage().split(", ")[1] for record in caplog.records]
    assert moves == ["discarded", "restart from the best"] * 2 + ["discarded"]


def test_a_small_space_is_fitted_once(fitted):
    results = anneal(bowl(tb.tune(values=[0, 1, 2])), iter=12)
    assert sorted(results.candidates["shift"]) == [0, 1, 2]
    assert len(fitted) == 3 * len(FOLDS)


def test_earlier_results_are_continued_without_their_fits(fitted):
    workflow = bowl()
    first = anneal(workflow, iter=3)
    more = anneal(workflow, iter=2, initial=first)
    assert more.collect_metrics()[".iter"].tolist() == list(range(6))
    assert len(fitted) == 6 * len(FOLDS)


def test_a_checkpoint_resumes_the_same_walk_on_any_number_of_threads(tmp_path, fitted):
    expected, path = anneal(n_jobs=1), tmp_path / "job.db"
    anneal(iter=4, checkpoint=path)
    fitted.clear()
    assert_same(anneal(checkpoint=path, n_jobs=2), expected)
    assert len(fitted) == 2 * len(FOLDS)
    assert len(tb.load_results(path).candidates) == 7


def test_it_leaves_a_start_that_fails():
    spec = tb.nearest_neighbor("regression", neighbors=tb.tune(range=(1, 4)))
    with pytest.warns(tb.TidyboostWarning, match="fits failed"):
        results = anneal(tb.workflow("y ~ x", spec), iter=2, initial={"neighbors": [2, -1]})
    assert results.select_best()["neighbors"].item() > 0


def test_sets_and_nested_plans_run_it():
    models = tb.as_workflow_set(bowl=bowl(), line=tb.workflow("y ~ x", tb.linear_reg()))
    searched = models.workflow_map("tune_sim_anneal", resamples=FOLDS, iter=6, metrics=tb.rmse)
    assert_same(searched.extract_workflow_set_result("bowl"), anneal())
    nested = tb.nested_cv(TABLE, outside=FOLDS, inside=2)
    results = bowl().tune_nested(nested, tb.tune_sim_anneal, iter=2, metrics=tb.rmse)
    assert len(results.collect_choices()) == 2


@pytest.mark.parametrize("name", ["radius", "flip", "restart", "cooling_coef", "save_history"])
def test_bad_options_are_refused(name):
    with pytest.raises(tb.SpecError, match=name):
        tb.control_sim_anneal(**{name: -1})


@pytest.mark.parametrize("search", ["tune_sim_anneal", "tune_bayes"])
def test_a_bad_count_of_initial_candidates_is_named(search):
    with pytest.raises(tb.SpecError, match="`initial` must"):
        getattr(bowl(), search)(FOLDS, initial=-1)
