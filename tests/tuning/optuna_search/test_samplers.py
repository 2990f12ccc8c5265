"""Any of Optuna's samplers can lead a search, and its constraints hold."""

import importlib.util
import pickle

import pytest
from optuna import samplers

import tidyboost as tb

pytestmark = [
    pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning"),
    pytest.mark.filterwarnings("ignore:.*constraints_func:FutureWarning"),
]

TREES = tb.boost_tree(
    "regression", trees=tb.tune(values=[2, 4, 8]), tree_depth=tb.tune(range=(1, 4))
)
SAMPLERS = {
    "NSGA-II": lambda: samplers.NSGAIISampler(population_size=2, seed=1),
    "NSGA-III": lambda: samplers.NSGAIIISampler(population_size=2, seed=1),
    "QMC": lambda: samplers.QMCSampler(seed=1),
    "random": lambda: samplers.RandomSampler(seed=1),
    "brute force": lambda: samplers.BruteForceSampler(seed=1),
    "wrapped": lambda: samplers.PartialFixedSampler({}, samplers.NSGAIISampler(seed=1)),
}


@pytest.fixture(scope="module")
def folds(curved):
    return tb.vfold_cv(curved, v=2, seed=1)


def search(folds, sampler, **options):
    return TREES.tune_optuna("y ~ .", folds, sampler=sampler, **{"n_trials": 9, **options})


def few_trees(trial):
    return [trial.params["trees"] - 2]


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_sampler_runs_repeats_and_leaves_results_that_pickle(folds, name):
    sampler = SAMPLERS[name]()
    first, second = search(folds, sampler), pickle.loads(pickle.dumps(search(folds, sampler)))
    assert [t.params for t in first.study.trials] == [t.params for t in second.study.trials]
    assert first.study.best_value == pytest.approx(first.show_best()["mean"][0])


def test_a_sampler_that_names_trees_decides_them(folds):
    fixed = samplers.PartialFixedSampler({"trees": 2}, samplers.RandomSampler(seed=1))
    listed = samplers.GridSampler({"trees": [2, 4], "tree_depth": [3]}, seed=1)
    assert set(search(folds, fixed).collect_metrics()["trees"]) == {2}
    assert sorted(search(folds, listed).candidates["trees"]) == [2, 4]


@pytest.mark.skipif(importlib.util.find_spec("cmaes") is not None, reason="cmaes is installed")
def test_a_wrapped_sampler_that_lacks_its_library_is_refused_before_fitting(folds, fitted):
    with pytest.raises(tb.TidyboostError, match="pip install cmaes"):
        search(folds, samplers.PartialFixedSampler({}, samplers.CmaEsSampler()))
    assert not fitted


@pytest.mark.parametrize("kind", [samplers.TPESampler, samplers.NSGAIISampler])
def test_no_selection_breaks_a_constraint(folds, tmp_path, kind):
    control = tb.control_bayes(checkpoint=tmp_path / "run.db")
    initial = [{"trees": 8, "tree_depth": 3}]
    results = search(
        folds, kind(seed=1, constraints_func=few_trees), initial=initial, control=control
    )

    scores = results.collect_metrics().query("`.metric` == 'rmse' and n == 2")
    allowed = scores.query("trees == 2")["mean"].min()
    assert scores["mean"].min() < allowed
    assert results.study.best_value == pytest.approx(allowed)
    for each in (results, tb.load_results(tmp_path / "run.db")):
        assert each.show_best()["mean"][0] == pytest.approx(allowed)
        assert each.select_best()["trees"].item() == 2
        assert each.select_by_pct_loss(tb.desc("trees"), limit=90)["trees"].item() == 2
    assert tb.as_workflow_set(a=results).fit_best().extract_fit_engine().num_boosted_rounds() == 2


def test_a_search_with_no_feasible_trial_selects_none(folds):
    results = search(folds, samplers.TPESampler(constraints_func=lambda _: [1]), n_trials=1)
    for verb in (results.select_best, results.fit_best):
        with pytest.raises(tb.SpecError, match="meets the sampler's constraints"):
            verb()


@pytest.mark.parametrize(
    ("grid", "message"),
    [({"tree_depth": [1, 9]}, "values 9, outside"), ({"depth": [1]}, "'depth', which is not")],
)
def test_values_that_the_search_cannot_take_are_refused_before_fitting(
    folds, fitted, grid, message
):
    with pytest.raises(tb.SpecError, match=message):
        search(folds, samplers.GridSampler(grid))
    assert not fitted
