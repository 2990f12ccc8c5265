"""Searches score the forecast that will really be made, and hold out only the latest periods."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.forecasting.panels import DATA, FUTURE, LAGGED, MONTHS, PAST, TREES, slowly, timed

FOLDS = tb.time_series_cv(DATA, "month", assess=4, slice_limit=2)


def months(rows):
    return MONTHS.get_indexer(np.unique(rows["month"])).tolist()


def test_splits_cut_by_time_in_any_order():
    rows = DATA.sample(frac=0.9, random_state=0)
    plan = tb.time_series_cv(rows, "month", initial=30, assess=6, skip=5, cumulative=False)
    assert [months(split.assessment())[0] for split in plan] == [32, 37, 42]
    assert months(plan[0].analysis()) == [*range(2, 32)]
    split = tb.initial_time_split(DATA, 0.76, index="month")
    assert (months(split.training()), len(split.testing())) == ([*range(36)], 36)
    three = tb.initial_validation_time_split(DATA, (0.5, 0.25), index="month")
    assert months(three.validation()) == [*range(24, 36)]
    with pytest.raises(tb.DataError, match="No split has rows"):
        tb.time_series_cv(pd.DataFrame({"t": [1, 2, 20]}), "t", cumulative=False)


@pytest.mark.parametrize(
    "plan", [tb.vfold_cv(DATA, v=2), tb.initial_time_split(DATA), tb.group_vfold_cv(DATA, "shop")]
)
def test_a_plan_that_trains_on_the_future_is_refused(plan):
    with pytest.raises(tb.SpecError, match=r"would train on the future|not groups"):
        TREES.fit_resamples(LAGGED, plan)


def test_each_value_of_a_path_feeds_back_its_own_forecasts():
    results = TREES.set_args(trees=tb.tune()).tune_grid(LAGGED, FOLDS, grid={"trees": [2, 8]})
    found, split = results.collect_predictions().query("id == 'Slice2'"), FOLDS[1]
    for trees, rows in found.groupby("trees"):
        alone = TREES.set_args(trees=trees).fit(LAGGED, split.analysis())
        np.testing.assert_allclose(rows[".pred"], alone.predict(split.assessment())[".pred"])
        assert rows[".horizon"].tolist() == [1, 2, 3, 4] * 3


def test_one_step_scores_are_those_of_precomputed_lags():
    control = tb.control_resamples(one_step=True)
    found = TREES.fit_resamples(LAGGED, FOLDS, control=control).collect_predictions()
    baked = LAGGED.prep().juice()
    plan = tb.time_series_cv(baked, "month", assess=4, slice_limit=2)
    expected = TREES.fit_resamples("y ~ . - month", plan).collect_predictions()
    np.testing.assert_allclose(found[".pred"], expected[".pred"])
    assert (found[".horizon"] == 1).all()


def test_mase_scales_each_series_by_its_training_rows():
    metrics = tb.metric_set(tb.mase, tb.metric_tweak("seasonal", tb.mase, m=12))
    split = tb.initial_time_split(DATA, 42 / 48, index="month")
    results = TREES.last_fit(LAGGED.step_log("y"), split, metrics=metrics)
    rows, logs = results.collect_predictions(), np.log(PAST["y"]).groupby(PAST["shop"])
    errors = (rows["y"] - rows[".pred"]).abs()
    scales = (logs.diff(m).abs().groupby(PAST["shop"]).mean() for m in (1, 12))
    expected = [(errors / FUTURE["shop"].map(each)).mean() for each in scales]
    assert results.collect_metrics()[".estimate"].tolist() == pytest.approx(expected)


def test_mase_on_different_scales_is_not_compared():
    both = tb.workflow_set({"lags": LAGGED, "plain": "y ~ price"}, {"trees": TREES})
    both = both.workflow_map(
        "fit_resamples", resamples=FOLDS, metrics=tb.metric_set(tb.mase, tb.mae)
    )
    assert both.rank_results("mae")["wflow_id"][0] == "lags_trees"
    for compare in both.rank_results, lambda: tb.perf_mod(both):
        with pytest.raises(tb.SpecError, match="scale of mase"):
            compare()


def test_folds_of_one_row_are_pooled_with_their_scales():
    one = DATA[DATA["shop"] == "a"]
    plan = tb.time_series_cv(one, "month", slice_limit=3)
    results = TREES.fit_resamples(LAGGED.step_rm("shop"), plan, metrics=tb.mase)
    rows = results.collect_predictions()
    scales = [split.analysis()["y"].diff().abs().mean() for split in plan]
    expected = ((rows["y"] - rows[".pred"]).abs() / scales).mean()
    assert results.collect_metrics()["mean"].item() == pytest.approx(expected)


def test_a_checkpoint_tells_the_forecast_from_one_step_scores(tmp_path):
    def score(**options):
        control = tb.control_resamples(**options)
        results = TREES.fit_resamples(LAGGED, FOLDS, metrics=tb.mase, control=control)
        return results.collect_metrics()["mean"].item()

    path = tmp_path / "job.db"
    assert score(checkpoint=path) == score(checkpoint=path) == score()
    with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
        assert score(checkpoint=path, one_step=True) == score(one_step=True) != score()


def test_the_steps_can_be_tuned():
    recipe = timed().step_lag("y", lag=tb.tune()).step_window("y", size=tb.tune())
    best = TREES.tune_grid(recipe, FOLDS, grid=2, metrics=tb.mase).fit_best()
    assert len(best.extract_recipe().tidy(2)) == 1


def test_early_stopping_watches_the_latest_periods_which_join_the_history():
    spec = TREES.set_args(trees=30, stop_iter=3, validation=1 / 7)
    model, early = spec.fit(LAGGED, PAST), PAST[PAST["month"] < MONTHS[36]]
    same = TREES.set_args(trees=model.best_iteration).fit(LAGGED, early)
    expected = same.update_history(PAST.drop(early.index)).predict(FUTURE)
    pd.testing.assert_frame_equal(model.predict(FUTURE), expected)


def test_a_calibrator_learns_from_the_latest_periods_and_adjusts_the_finished_forecast():
    tailor = tb.tailor().adjust_numeric_calibration("linear", held_out=1 / 7)
    model = tb.workflow(LAGGED, TREES).add_tailor(tailor).fit(PAST)
    early = PAST[PAST["month"] < MONTHS[36]]
    plain = TREES.fit(LAGGED, early)
    held = plain.augment(PAST.drop(early.index), one_step=True)
    line = np.polyfit(held[".pred"], held["y"], 1)
    expected = np.polyval(line, slowly(plain, PAST, FUTURE))
    np.testing.assert_allclose(model.predict(FUTURE)[".pred"], expected, rtol=1e-6)


@pytest.mark.parametrize("logged", [False, True])
def test_intervals_cover_each_horizon_and_follow_each_series(logged, tmp_path):
    steps = np.random.default_rng(0).normal(size=(200, 46)) * np.repeat([0.01, 0.1], 100)[:, None]
    series, times = np.indices(steps.shape).reshape(2, -1)
    walks = steps.cumsum(axis=1).ravel()
    table = pd.DataFrame({"id": series, "t": times, "y": np.exp(walks) if logged else walks})
    recipe, tailor = tb.recipe("y ~ 1", table).set_time("t", by="id"), tb.tailor()
    if logged:
        recipe, tailor = recipe.step_log("y"), tailor.adjust_outcome_scale()
    workflow = tb.workflow(recipe.step_lag("y").step_naomit("lag_1_y"), tb.linear_reg())
    model = workflow.add_tailor(tailor.adjust_conformal_interval(held_out=0.3)).fit(
        table[times < 40]
    )
    model.save(tmp_path / "model.zip")
    ahead = tb.load(tmp_path / "model.zip").forecast(6, level=0.8).merge(table)
    inside = ahead["y"].between(ahead[".pred_lower"], ahead[".pred_upper"])
    for by in ahead[".horizon"], ahead["id"] < 100:
        assert inside.groupby(by).mean().between(0.72, 0.88).all()
    widths = (ahead[".pred_upper"] - ahead[".pred_lower"]).groupby(ahead[".horizon"]).mean()
    assert widths[4] / widths[1] == pytest.approx(2, rel=0.15)
    with pytest.raises(tb.DataError, match="calibrated up to 12 periods"):
        model.forecast(13, level=0.8)


def test_searches_score_intervals_along_a_path():
    workflow = tb.workflow(LAGGED, TREES.set_args(trees=tb.tune(), stop_iter=5))
    workflow = workflow.add_tailor(tb.tailor().adjust_conformal_interval(held_out=0.3))
    coverage = tb.metric_tweak("coverage", tb.interval_coverage, level=0.5)
    results = workflow.tune_grid(FOLDS[1:], grid={"trees": [2, 8]}, metrics=coverage)
    alone = workflow.finalize_workflow({"trees": 2}).fit(FOLDS[1].analysis())
    expected = alone.augment(FOLDS[1].assessment(), level=0.5)[".pred_upper"]
    found = results.collect_predictions().query("trees == 2")[".pred_upper"]
    np.testing.assert_allclose(found, expected)


def test_the_plot_has_the_history_and_the_forecast_of_the_chosen_series():
    model = TREES.fit(timed("y ~ shop").step_log("y").step_lag("y"), PAST)
    drawn = model.plot_forecast(model.forecast(3).query("shop != 'b'"), PAST).data
    assert drawn["line"].value_counts().to_dict() == {"Observed": 84, "Forecast": 6}
    assert drawn["y"].max() < 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TREES.tune_iterations(LAGGED, FOLDS), "tune_grid"),
        (lambda: tb.auto_ml("regression").fit(LAGGED, PAST), "one step ahead"),
        (lambda: TREES.fit(LAGGED, PAST, group="shop"), "not groups"),
        (lambda: tb.int_conformal_split(TREES.fit(LAGGED, PAST), FUTURE), "every horizon"),
        (lambda: tb.stacks().add_candidates(TREES.fit_resamples(LAGGED, FOLDS), name="a"), "lags"),
        (lambda: TREES.fit("y ~ price", PAST).forecast(1), "set_time"),
    ],
)
def test_what_would_mislead_is_refused(call, message):
    with pytest.raises(tb.SpecError, match=message):
        call()
