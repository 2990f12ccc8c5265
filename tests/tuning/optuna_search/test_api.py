import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

import tidyboost as tb
from tidyboost.evaluation import worker
from tidyboost.tuning.optuna_search.pruning import Incumbent
from tidyboost.tuning.optuna_search.tree_counts import TreeCountSchedule

RATE = tb.tune(range=(0.02, 0.8), log=True)
DEPTH = tb.tune(range=(1, 4))
TREES = tb.tune(range=(1, 60))


def booster(**args):
    return tb.workflow("y ~ .", tb.boost_tree("regression", **{"trees": 6, "tree_depth": 3} | args))


WF = booster(trees=TREES, learn_rate=RATE, tree_depth=DEPTH)


def trials(results):
    return [(t.params, t.state, t.value, t.user_attrs) for t in results.study.trials]


@pytest.fixture(scope="module")
def folds(curved):
    return tb.vfold_cv(curved, 4, seed=1)


@pytest.fixture(scope="module")
def found(folds):
    return WF.tune_optuna(folds, n_trials=14, control=tb.control_bayes(seed=0, n_jobs=1))


def test_every_score_is_that_of_a_separate_fit(found, folds):
    ran = found.collect_metrics(summarize=False).drop(columns=[".config", ".iter"])
    for values in found.candidates[::4].to_dict("records"):
        alone = WF.finalize_workflow(values).fit_resamples(folds).collect_metrics(summarize=False)
        own = ran[ran["learn_rate"] == values["learn_rate"]].merge(alone, on=["id", ".metric"])
        assert len(own) >= 2
        assert own[".estimate_x"].tolist() == pytest.approx(own[".estimate_y"].tolist())


def test_the_study_agrees_with_the_results(found):
    study, best = found.study, found.show_best(n=1)
    assert study.best_value == pytest.approx(best["mean"].item())
    assert study.best_params == best[["tree_depth", "learn_rate"]].to_dict("records")[0]
    assert study.best_trial.user_attrs == best[[".iter", "trees"]].to_dict("records")[0]
    scores = found.collect_metrics().query("`.metric` == 'rmse'")
    assert scores[".iter"].tolist() == list(range(1, 15))
    pruned = [trial.state == TrialState.PRUNED for trial in study.trials]
    assert any(pruned)
    assert (scores["n"] < 4).tolist() == pruned
    assert len(pickle.loads(pickle.dumps(found)).study.trials) == 14


def test_optunas_importances_work_on_the_study(found):
    assert set(optuna.importance.get_param_importances(found.study)) == {"tree_depth", "learn_rate"}


def test_the_best_trials_trees_are_near_the_best_of_its_whole_path(found, folds):
    best = found.show_best(n=1)
    grid = {id: best[id].tolist() for id in ("tree_depth", "learn_rate")} | {"trees": range(1, 61)}
    least = WF.tune_grid(folds, grid=grid).show_best(n=1)["mean"].item()
    assert least <= best["mean"].item() < 1.01 * least


def test_trees_alone_take_one_trial_and_one_fit_a_fold(folds, fitted):
    wf = booster(trees=tb.tune(values=[2, 10, 40]))
    results = wf.tune_optuna(folds, pruner=False)
    assert [args["trees"] for args in fitted] == [40] * 4
    expected = wf.tune_grid(folds, grid={"trees": [2, 10, 40]}).select_best()["trees"].item()
    assert results.select_best()["trees"].item() == expected
    assert wf.tune_optuna(folds).select_best()["trees"].item() == expected


def test_trials_do_not_depend_on_the_workers_or_on_how_many_follow(found, folds):
    shorter = WF.tune_optuna(folds, n_trials=11, control=tb.control_bayes(n_jobs=3))
    assert trials(shorter) == trials(found)[:11]
    other = WF.tune_optuna(folds, n_trials=2, control=tb.control_bayes(seed=1))
    assert other.study.trials[1].params != found.study.trials[1].params


def test_the_first_trial_is_the_middle_of_the_ranges_unless_there_is_more_to_go_on(found, folds):
    middle = {"tree_depth": 2, "learn_rate": (0.02 * 0.8) ** 0.5}
    assert found.study.trials[0].params == pytest.approx(middle)
    informed = WF.tune_optuna(folds, n_trials=1, initial=2)
    assert informed.study.trials[-1].params != pytest.approx(middle)


@pytest.mark.parametrize("fits", [3, 20, 30])
def test_a_time_limit_returns_a_prefix(found, folds, monkeypatch, fits):
    started, train = [], worker.train

    def running_out(engine, stage, args, run):
        started.append(args)
        if len(started) == fits:
            run.cancel.set()
        return train(engine, stage, args, run)

    monkeypatch.setattr(worker, "train", running_out)
    results = WF.tune_optuna(folds, timeout=600, control=tb.control_bayes(n_jobs=1))
    count = len(results.study.trials)
    if fits == 3:  # no trial is over, so the unfinished ones are all that there is
        assert (count, results.show_best(n=1)["n"].item()) == (0, 1)
        return
    assert 0 < count < 14
    assert trials(results) == trials(found)[:count] == trials(tb.last_results())
    columns = ["trees", "mean", "n", ".iter"]
    assert results.collect_metrics()[columns].equals(found.collect_metrics()[columns][: 2 * count])


def test_no_time_at_all_gives_empty_results_that_say_so(folds):
    with pytest.warns(tb.TidyboostWarning, match="Time ran out"):
        results = WF.tune_optuna(folds, timeout=1e-9)
    assert results.show_best().empty
    for verb in (tb.select_best, tb.autoplot, tb.collect_predictions):
        with pytest.raises(tb.SpecError, match="Allow it more time"):
            verb(results)


def test_a_dip_in_a_ragged_curve_is_not_taken_for_its_turn():
    counts = TreeCountSchedule(tuple(2**power for power in range(10)), 0, 6)
    assert counts.widened(np.array([9, 7, 5, 4, 4.2, 4.5])) is None
    assert counts.widened(np.array([9, 7, 7.5, 4, 4.2, 4.5])).high > 6
    assert counts.widened(np.full(6, 9.0)).high > 6


def test_more_trials_reuse_a_checkpoint(found, folds, fitted, tmp_path):
    control = tb.control_bayes(checkpoint=tmp_path / "run.db")
    WF.tune_optuna(folds, n_trials=8, control=control)
    first = {args["learn_rate"] for args in fitted}
    fitted.clear()
    assert trials(WF.tune_optuna(folds, n_trials=14, control=control)) == trials(found)
    assert not first & {args["learn_rate"] for args in fitted}
    assert len(tb.load_results(tmp_path / "run.db").candidates) == 14


def test_a_repeated_suggestion_is_not_fitted_again(folds, fitted):
    results = booster(tree_depth=tb.tune(values=[1, 3])).tune_optuna(
        folds, n_trials=9, pruner=False
    )
    assert (len(results.study.trials), len(results.candidates), len(fitted)) == (9, 2, 8)


def test_with_no_pruner_the_trials_are_those_of_optuna_itself(folds):
    wf, sampler = booster(learn_rate=RATE), optuna.samplers.TPESampler(seed=2, n_startup_trials=3)
    control = tb.control_bayes(batch_size=1)
    results = wf.tune_optuna(
        folds, n_trials=6, metrics=tb.rsq, sampler=sampler, pruner=False, control=control
    )

    def objective(trial):
        values = {"learn_rate": trial.suggest_float("learn_rate", 0.02, 0.8, log=True)}
        scores = wf.finalize_workflow(values).fit_resamples(folds, metrics=tb.rsq)
        return scores.collect_metrics()["mean"].item()

    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(objective, n_trials=6)
    assert [t.params for t in results.study.trials] == [t.params for t in study.trials]
    assert results.study.best_value == pytest.approx(study.best_value)


@pytest.mark.parametrize(
    "pruner", [optuna.pruners.MedianPruner(2), optuna.pruners.HyperbandPruner(1, 4, 2)]
)
def test_optunas_pruners_prune_and_repeat(folds, pruner):
    wf = booster(learn_rate=RATE)
    first, second = (wf.tune_optuna(folds, n_trials=12, pruner=pruner) for _ in range(2))
    assert trials(first) == trials(second)
    assert TrialState.PRUNED in {trial.state for trial in first.study.trials}


def test_a_sampler_that_runs_out_ends_the_search(folds):
    sampler = optuna.samplers.GridSampler({"tree_depth": [1, 2, 3, 4]}, seed=0)
    results = booster(tree_depth=DEPTH).tune_optuna(folds, n_trials=40, sampler=sampler)
    assert len(results.study.trials) == 4


def test_recipe_and_model_parameters_are_tuned_together(curved, folds):
    recipe = tb.recipe("y ~ .", curved).step_pca(
        tb.all_predictors(), num_comp=tb.tune(range=(1, 3))
    )
    spec = tb.boost_tree("regression", trees=5, mtry=tb.tune()).set_engine(
        "xgboost", interaction_constraints=tb.tune(values=[[[0]], None])
    )
    results = spec.tune_optuna(recipe, folds, n_trials=6)
    assert results.extract_parameter_set_dials()["mtry"].upper == 3
    assert set(results.study.best_params) == {"mtry", "interaction_constraints", "num_comp"}
    assert len(results.fit_best().predict(curved)) == len(curved)


def test_a_failing_trial_is_a_note_and_all_failing_is_an_error(folds):
    with pytest.warns(tb.TidyboostWarning, match="fits failed"):
        results = booster(trees=TREES, learn_rate=tb.tune(values=[-1, 0.3])).tune_optuna(folds)
    assert results.select_best()["learn_rate"].item() == 0.3
    assert {t.state for t in results.study.trials} == {TrialState.FAIL, TrialState.COMPLETE}
    with pytest.raises(tb.SpecError, match="`learn_rate` must be"):
        booster(learn_rate=tb.tune(values=[-1, -2])).tune_optuna(folds)


def test_earlier_scores_are_not_reused_under_another_tailor(folds):
    wf, grid = booster(learn_rate=RATE), {"learn_rate": [0.1, 0.5]}
    clipped = wf.add_tailor(tb.tailor().adjust_numeric_range(upper_limit=0))
    results = clipped.tune_bayes(folds, iter=0, initial=wf.tune_grid(folds, grid=grid))
    afresh = clipped.tune_grid(folds, grid=grid)
    assert results.collect_metrics()["mean"].equals(afresh.collect_metrics()["mean"])


def test_earlier_results_are_reused_only_where_they_still_hold(curved, folds, fitted):
    wf, grid = booster(learn_rate=RATE), {"learn_rate": [0.001, 0.1, 0.5]}
    earlier = wf.tune_grid(folds, grid=grid, metrics=tb.mae)
    fitted.clear()
    tb.set_seed(5)
    results = wf.tune_bayes(folds, iter=2, initial=earlier)
    assert not {args["learn_rate"] for args in fitted} & set(grid["learn_rate"])
    assert results.collect_metrics()[".iter"].tolist() == [0, 0, 0, 1, 2]
    assert results.collect_metrics()["mean"][:3].equals(earlier.collect_metrics()["mean"])
    assert len(results.study.trials) == 4  # 0.001 is outside the range

    others = tb.vfold_cv(curved, 4, seed=2)
    again = wf.tune_bayes(others, iter=0, initial=earlier).collect_metrics()["mean"]
    assert again.equals(wf.tune_grid(others, grid=grid, metrics=tb.mae).collect_metrics()["mean"])
    with pytest.raises(tb.SpecError, match="`initial` has results for 'learn_rate'"):
        booster(tree_depth=DEPTH).tune_bayes(folds, initial=earlier)


@pytest.mark.parametrize("patience", [3, None])
def test_tune_bayes_stops_when_nothing_improves(folds, patience, caplog):
    control = tb.control_bayes(no_improve=patience, verbose_iter=True)
    results = booster(tree_depth=DEPTH).tune_bayes(folds, iter=30, initial=4, control=control)
    assert len(results.study.trials) - 4 == len(caplog.messages) == (patience or 10)


@pytest.mark.parametrize("type", ["marginals", "performance", "parameters"])
def test_the_plots_draw_every_trial(found, type):
    plot = found.autoplot(type=type, metric="rmse")
    assert len(plot.data) == (14 if type == "performance" else 3 * 14)
    plot.draw()


def test_the_paired_test_seldom_prunes_a_trial_that_would_win():
    rng, shared = np.random.default_rng(0), np.arange(10.0)
    incumbent = Incumbent.among(shared + rng.normal(size=(6, 10)))
    others = incumbent.losses + rng.normal(scale=np.sqrt(2), size=(300, 10))
    others += (incumbent.losses.mean() - others.mean(axis=1))[:, None]

    def pruned(shift):
        return np.mean([incumbent.beats(losses[:2] + shift) for losses in others])

    assert pruned(-1) < 0.05 < pruned(0) < 0.3 < 0.95 < pruned(3)


def test_optuna_loads_on_first_use_and_prints_nothing():
    script = (
        "import sys, tidyboost as tb; assert 'optuna' not in sys.modules\n"
        "spec = tb.boost_tree('regression', trees=2, tree_depth=tb.tune())\n"
        "spec.tune_optuna('Y ~ X', tb.vfold_cv(tb.datasets.sine(), 2), n_trials=10)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": "tpe"}, "must be an Optuna sampler"),
        ({"pruner": True}, "must be an Optuna pruner"),
        ({"n_trials": 0}, "nothing to score"),
        ({"timeout": -1}, "`timeout` must be"),
        ({"initial": {"depth": [1]}}, "has a column 'depth'"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(folds, fitted, options, message):
    with pytest.raises(tb.SpecError, match=message):
        WF.tune_optuna(folds, **options)
    assert not fitted


def test_a_grid_has_no_study_and_no_trials(folds):
    results = booster(tree_depth=DEPTH).tune_grid(folds, grid=2)
    with pytest.raises(tb.SpecError, match="have a study"):
        _ = results.study
    with pytest.raises(tb.SpecError, match="needs the results of tune_optuna"):
        results.autoplot(type="performance")


def test_a_timed_search_whose_trials_all_fail_ends_early_with_the_cause():
    spec = tb.boost_tree("regression", learn_rate=tb.tune()).set_args(max_bin=-1)
    with pytest.raises(tb.FitError, match="max_bin"):
        spec.tune_optuna("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2), timeout=10**6)
