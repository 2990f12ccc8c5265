import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.engines.xgboost.engine import XGBoost

TEXT = two_classes(240)
D = TEXT.assign(y=pd.Categorical(TEXT["y"], ["high", "low"]))
FOLDS = tb.vfold_cv(D, v=4, strata="y", seed=1)
METRICS = tb.metric_set(tb.j_index, tb.brier_class)
CALIBRATED = tb.tailor().adjust_probability_calibration()
TUNED = tb.tailor().adjust_probability_threshold(tb.tune())
WF = tb.workflow("y ~ .", classifier()).add_tailor(TUNED)
GRID = {"threshold": [0.1, 0.3, 0.5, 0.9]}


@pytest.fixture
def fits(monkeypatch):
    """A list that grows by one with each booster that is grown."""
    grown, rounds = [], XGBoost.rounds
    monkeypatch.setattr(XGBoost, "rounds", lambda *args: grown.append(1) or rounds(*args))
    return grown


def assert_equal_to_separate_fits(results, plan=FOLDS, metrics=METRICS):
    table = results.collect_metrics()
    ids = list(results.extract_parameter_set_dials().ids)
    for _, rows in table.groupby(".config"):
        wf = results.workflow.finalize_workflow(rows[ids][:1])
        alone = wf.fit_resamples(plan, metrics=metrics).collect_metrics()
        expected = dict(zip(alone[".metric"], alone["mean"], strict=True))
        assert dict(zip(rows[".metric"], rows["mean"], strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("stop_iter", [None, 2])
def test_thresholds_trees_and_methods_come_from_one_fit_and_equal_separate_fits(fits, stop_iter):
    tailor = tb.tailor().adjust_probability_calibration(tb.tune())
    wf = tb.workflow("y ~ .", classifier(trees=tb.tune(), stop_iter=stop_iter))
    wf = wf.add_tailor(tailor.adjust_probability_threshold(tb.tune()))
    grid = {"trees": [2, 15], "method": ["logistic", "isotonic"], "threshold": [0.2, 0.6]}
    results = wf.tune_grid(FOLDS[:2], grid=grid, metrics=METRICS)
    assert len(fits) == 2
    assert_equal_to_separate_fits(results, FOLDS[:2])


def test_no_calibration_trains_on_every_row(fits):
    wf = WF.update_tailor(tb.tailor().adjust_probability_calibration(tb.tune()))
    results = wf.tune_grid(FOLDS, metrics=METRICS, grid=3)
    assert len(fits) == 2 * len(FOLDS)
    assert_equal_to_separate_fits(results)
    plain = WF.remove_tailor().fit_resamples(FOLDS, metrics=METRICS).collect_metrics()
    assert results.collect_metrics().query("method == 'none'")["mean"].tolist() == [*plain["mean"]]


def test_a_model_with_no_path_and_numeric_limits_are_tuned_too():
    wf = tb.workflow("y ~ .", tb.logistic_reg()).add_tailor(TUNED)
    assert_equal_to_separate_fits(wf.tune_grid(FOLDS, grid=GRID, metrics=METRICS))
    folds, bounded = tb.vfold_cv(garden(), v=2), tb.tailor().adjust_numeric_range(tb.tune())
    wf = tb.workflow("y ~ .", regressor()).add_tailor(bounded)
    assert_equal_to_separate_fits(wf.tune_grid(folds, grid={"lower_limit": [-9, 0]}), folds, None)


def test_tailor_parameters_are_the_post_part_of_a_config():
    (tunable,) = WF.tunables()
    assert (tunable.source, tunable.component) == ("tailor", "probability_threshold")
    configs = WF.tune_grid(FOLDS, grid=GRID).collect_metrics()[".config"].unique()
    assert list(configs) == [f"pre0_mod0_post{n}" for n in (1, 2, 3, 4)]


def test_a_metric_of_classes_chooses_the_threshold():
    results = WF.tune_grid(FOLDS, grid=GRID)
    best = results.select_best("accuracy")
    assert best["threshold"].item() != 0.1
    assert_frame_equal(results.select_best(), best)
    assert_frame_equal(results.select_best("roc_auc"), best)
    with pytest.raises(tb.SpecError, match="depends on the threshold"):
        WF.tune_grid(FOLDS, metrics=tb.roc_auc)


def test_a_race_fits_once_a_fold(fits):
    results = WF.tune_race_anova(FOLDS, grid=GRID, metrics=METRICS)
    assert len(fits) == len(FOLDS)
    assert_equal_to_separate_fits(results)


def test_optuna_reads_every_threshold_off_a_trials_fits(fits):
    results = WF.tune_optuna(FOLDS, metrics=METRICS)
    assert len(fits) == len(FOLDS)
    every = WF.tune_grid(FOLDS, grid={"threshold": np.linspace(0, 1, 51)}, metrics=METRICS)
    assert results.select_best()["threshold"].item() == every.select_best()["threshold"].item()


def test_optuna_searches_neither_trees_nor_the_threshold(fits):
    spec = classifier(trees=tb.tune(values=[2, 8]), tree_depth=tb.tune(values=[1, 2]))
    wf = WF.update_model(spec).update_tailor(
        CALIBRATED.adjust_probability_threshold(tb.tune(values=[0.1, 0.4, 0.9]))
    )
    results = wf.tune_optuna(FOLDS, n_trials=6, metrics=METRICS, pruner=False)
    assert len(fits) == 2 * len(FOLDS)
    assert set(results.study.best_params) == {"tree_depth"}
    assert results.study.best_trial.user_attrs["threshold"] == 0.4
    assert_equal_to_separate_fits(results)


def test_nested_searches_and_workflow_sets_tune_thresholds(fits):
    nested = tb.nested_cv(D, FOLDS[:2], inside=3)
    results = WF.tune_nested(nested, grid=GRID, metrics=METRICS)
    assert len(fits) == 2 * (3 + 1)
    chosen = results.collect_choices().groupby("id")["threshold"].first()
    rows = results.collect_predictions()
    assert (rows[".pred_class"] == "high").equals(rows[".pred_high"] >= rows["id"].map(chosen))

    both = tb.as_workflow_set(cut=WF, plain=WF.remove_tailor())
    ranked = both.workflow_map(resamples=FOLDS, grid=GRID, metrics=METRICS).rank_results()
    assert len(fits) == 2 * (3 + 1) + 2 * len(FOLDS)
    assert len(ranked) == 2 * (4 + 1)


def test_tune_iterations_scores_tailored_predictions():
    wf = WF.update_tailor(CALIBRATED.adjust_probability_threshold(0.2))
    assert_equal_to_separate_fits(wf.tune_iterations(FOLDS[:2], metrics=METRICS), FOLDS[:2])


def test_last_fit_and_fit_best_apply_the_tailor():
    split, wf = tb.initial_split(D), WF.update_tailor(CALIBRATED.adjust_probability_threshold(0.2))
    final, expected = wf.last_fit(split), wf.fit(split.training()).augment(split.testing())
    assert_frame_equal(final.extract_workflow().augment(split.testing()), expected)
    assert_frame_equal(final.augment(), expected)

    tuned = WF.update_tailor(CALIBRATED.adjust_probability_threshold(tb.tune()))
    control = tb.control_grid(event_level="low")
    results = tuned.tune_grid(tb.vfold_cv(TEXT, v=2), grid={"threshold": [0.1]}, control=control)
    found = results.fit_best().augment(TEXT)
    assert (found[".pred_class"] == "low").equals(found[".pred_low"] >= 0.1)


def test_a_controls_event_that_a_later_fit_would_not_share_is_reported():
    with pytest.warns(tb.TidyboostWarning, match="so that a later fit"):
        WF.tune_grid(FOLDS[:1], grid=GRID, control=tb.control_grid(event_level="low"))


def test_extract_gets_each_candidates_own_tailor():
    control = tb.control_grid(extract=lambda model: model.engine_fit.tailor.spec.threshold)
    found = WF.tune_grid(FOLDS[:1], grid=GRID, control=control).collect_extracts()
    assert found[".extracts"].tolist() == GRID["threshold"]


def test_averaged_predictions_keep_to_the_threshold():
    results = WF.tune_grid(tb.vfold_cv(D, v=2, repeats=2), grid=GRID)
    rows = results.collect_predictions(summarize=True)
    assert (rows[".pred_class"] == "high").equals(rows[".pred_high"] >= rows["threshold"])


def test_a_checkpoint_is_keyed_by_the_tailor(fits, tmp_path):
    options = {"metrics": METRICS, "control": tb.control_grid(checkpoint=tmp_path / "job.db")}
    first = WF.tune_grid(FOLDS, grid=GRID, **options)
    again = WF.tune_grid(FOLDS, grid=GRID, **options)
    assert len(fits) == len(FOLDS)
    assert_frame_equal(again.collect_metrics(), first.collect_metrics())
    assert_frame_equal(tb.load_results(tmp_path / "job.db").select_best(), first.select_best())

    assert_equal_to_separate_fits(WF.tune_grid(FOLDS, grid={"threshold": [0.3, 0.7]}, **options))
    other = WF.update_tailor(CALIBRATED.adjust_probability_threshold(tb.tune()))
    with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
        results = other.tune_grid(FOLDS, grid={"threshold": [0.3]}, **options)
    assert_equal_to_separate_fits(results)


def test_a_fit_that_fails_is_not_tried_again_for_each_threshold(fits):
    wf = WF.update_model(classifier().set_engine("xgboost", max_delta_step=-1))
    with pytest.raises(tb.FitError):
        wf.tune_grid(FOLDS, grid=GRID)
    assert len(fits) == len(FOLDS)


def test_a_threshold_out_of_range_fails_alone():
    with pytest.warns(tb.TidyboostWarning, match="must be a proportion"):
        results = WF.tune_grid(FOLDS, grid={"threshold": [0.4, 40]})
    assert results.select_best()["threshold"].item() == 0.4
