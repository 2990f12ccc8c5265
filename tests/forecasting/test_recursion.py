"""A fitted model predicts the future from its own forecasts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.forecasting.panels import DATA, FUTURE, LAGGED, MONTHS, PAST, TREES, slowly, timed
from tests.tables import from_r

OWN = timed("y ~ shop").step_lag("y", lag=[1, 3])


@pytest.fixture(scope="module")
def model():
    return TREES.fit(LAGGED, PAST)


def predicted(model, rows):
    return model.predict(rows)[".pred"].to_numpy()


@pytest.mark.parametrize("engine", ["xgboost", "lm"])
def test_forecasts_equal_those_of_mlforecast(engine):
    expected = pd.DataFrame(from_r("mlforecast_forecasts")[engine])
    houses = tb.datasets.txhousing()
    early = (houses["city"] == "Austin") & (houses["month"] >= "2015-05")
    houses = houses[houses["city"].isin(expected["city"]) & ~early].sample(frac=1, random_state=0)
    recipe = (
        tb.recipe("sales ~ month", houses)
        .set_time("month", by="city")
        .step_lag("sales", lag=[1, 2, 12])
        .step_window("sales", size=[3, 12])
        .step_window("sales", size=6, statistic="sd")
        .step_window("sales", size=4, statistic="max", lag=2)
        .step_date("month", features="month", label=False)
    )
    spec = tb.boost_tree("regression", trees=20, tree_depth=4, learn_rate=0.3)
    spec = spec.set_engine("xgboost", tree_method="exact")
    if engine == "lm":
        recipe, spec = recipe.step_naomit(tb.all_predictors()), tb.linear_reg()
    found = spec.fit(recipe, houses).forecast(14).astype({"month": str})
    both = found.merge(expected, on=["city", "month"])
    assert len(both) == len(found) == len(expected)
    np.testing.assert_allclose(both[".pred"], both["pred"], rtol=1e-6)


RECIPES = {
    "plain": (LAGGED, None),
    "long lags": (timed().step_lag("y", lag=[2, 4]), None),
    "lags of predictors": (LAGGED.step_lag("price").step_diff("price"), None),
    "only of predictors": (timed().step_window("price"), None),
    "lags of lags": (timed().step_lag("y", lag=2).step_window("lag_2_y").step_rm("lag_2_y"), None),
    "log before": (timed().step_log("y").step_lag("y"), np.exp),
    "log after": (timed().step_lag("y").step_log("y"), np.exp),
    "imputed": (LAGGED.step_impute_mean(tb.starts_with("lag_")).step_normalize("lag_1_y"), None),
    "derived": (timed().step_mutate(z="y * price").step_lag("z", keep_original_cols=False), None),
}


@pytest.mark.parametrize("name", RECIPES)
def test_forecasts_equal_the_slow_way(name):
    recipe, undo = RECIPES[name]
    model, rows = TREES.fit(recipe, PAST), FUTURE.sample(frac=1, random_state=1)
    found = model.predict(rows.drop(columns="y"))
    assert found.index.equals(rows.index)
    np.testing.assert_allclose(found[".pred"], slowly(model, PAST, rows, undo or (lambda x: x)))


@settings(max_examples=10)
@given(st.lists(st.floats(-1e6, 1e6), min_size=len(FUTURE), max_size=len(FUTURE)))
def test_no_prediction_depends_on_the_outcomes_of_assessed_rows(model, outcomes):
    changed, expected = FUTURE.assign(y=outcomes), predicted(model, FUTURE.drop(columns="y"))
    assert np.array_equal(predicted(model, changed), expected)
    assert np.array_equal(model.augment(changed)[".pred"], expected)
    split = tb.initial_time_split(pd.concat([PAST, changed]), 42 / 48, index="month")
    results = TREES.last_fit(LAGGED, split, metrics=tb.mae)
    assert np.array_equal(results.collect_predictions()[".pred"], expected)


def test_a_gap_is_forecast_and_leaves_other_series_alone():
    model = TREES.fit(OWN.step_date("month", features="month"), PAST)
    ahead, rows = model.forecast(6), FUTURE.iloc[[17, 2, 4]]
    assert ahead[["shop", "month"]].equals(FUTURE[["shop", "month"]].reset_index(drop=True))
    assert predicted(model, rows).tolist() == ahead[".pred"][[17, 2, 4]].tolist()


def test_past_rows_are_predicted_one_step_ahead_from_their_whole_series(model):
    baked = LAGGED.prep(PAST).bake(DATA)
    one_step = predicted(model.extract_fit_parsnip(), baked)
    assert np.array_equal(model.augment(DATA, one_step=True)[".pred"], one_step)
    both = model.augment(DATA)[".pred"]
    assert np.array_equal(both[PAST.index], one_step[PAST.index])
    assert np.array_equal(both[FUTURE.index], predicted(model, FUTURE))
    for rows in PAST.tail(5), PAST.drop(columns="y"):
        with pytest.raises(tb.DataError, match="not later than the model's history"):
            model.predict(rows)


def test_updating_the_history_equals_observing_those_rows(model):
    first, rest = FUTURE[FUTURE["month"] < MONTHS[-4]], FUTURE[FUTURE["month"] >= MONTHS[-4]]
    updated = model.update_history(first.drop(columns="price"))
    expected = slowly(model, pd.concat([PAST, first]), rest)
    np.testing.assert_allclose(predicted(updated, rest), expected)
    assert "up to month 2021-08-01" in repr(updated)
    assert "up to month 2021-06-01" in repr(model)
    with pytest.raises(tb.DataError, match="already reaches shop a"):
        updated.update_history(first)


def test_new_and_short_series_get_forecasts():
    table = PAST.assign(size=PAST["shop"].map({"a": 1, "b": 2, "c": 3}), region=7)
    recipe = tb.recipe("y ~ size", table).set_time("month", by=["region", "shop"])
    model = TREES.fit(recipe.step_lag("y", lag=[1, 12]), table)
    new = {"region": 7, "shop": "d", "size": 2}
    assert np.isfinite(predicted(model, {**new, "month": "2021-09-01"})).all()
    ahead = model.update_history({**new, "month": "2021-06-01", "y": 60}).forecast(2)
    assert ahead["shop"].tolist() == [*"aabbccdd"]
    assert ahead[".pred"].tail(2).between(45, 75).all()


COMPLETE = timed("y ~ price").step_lag("y", lag=[1, 3]).step_naomit(tb.all_predictors())
LINE = tb.linear_reg()


@pytest.mark.parametrize("spec", [LINE, TREES, tb.voting({"trees": TREES, "line": LINE})])
def test_a_model_that_met_no_missing_lag_gets_medians_for_them(spec, tmp_path):
    def series(y):
        return pd.DataFrame({"shop": "d", "month": MONTHS[42 - len(y) : 42], "y": y})

    spec.fit(COMPLETE, PAST).save(tmp_path / "model.zip")
    model, rows = tb.load(tmp_path / "model.zip"), FUTURE.head(6).assign(shop="d")
    typical = PAST.groupby("month")["y"].median().tail(3).tolist()
    for known, filled in ([], typical), ([50], [50] * 3), ([np.nan, 70, 50], [50, 70, 50]):
        found = predicted(model.update_history(series(known)), rows)
        assert np.isfinite(found).all()
        assert np.array_equal(found, predicted(model.update_history(series(filled)), rows))


def test_medians_replace_neither_an_imputer_nor_the_past():
    model, new = LINE.fit(COMPLETE.step_impute_mean("lag_1_y", "lag_3_y"), PAST), FUTURE.head(1)
    means = COMPLETE.prep(PAST).juice()[["lag_1_y", "lag_3_y"]].mean()
    expected = predicted(model.extract_fit_parsnip(), new.assign(**means))
    assert predicted(model, new.assign(shop="d")) == pytest.approx(expected)
    assert LINE.fit(COMPLETE, PAST).augment(PAST)[".pred"].isna().sum() == 9


def test_a_skipped_period_has_the_predictors_of_the_next_row():
    model, given = LINE.fit(COMPLETE.step_lag("price", default=1), PAST), FUTURE.iloc[[5, 8, 2]]
    every = FUTURE.head(9).assign(price=given["price"].reindex(FUTURE.index).bfill())
    assert predicted(model, given) == pytest.approx(predicted(model, every)[[5, 8, 2]])


def test_a_predictor_that_changes_later_is_no_longer_taken_for_constant():
    table = PAST.assign(price=PAST["shop"].map({"a": 1, "b": 2, "c": 3}))
    model = TREES.fit(LAGGED, table)
    assert len(model.forecast(1)) == 3
    with pytest.raises(tb.DataError, match="future values of 'price'"):
        model.update_history(FUTURE).forecast(1)


def test_forecast_needs_only_the_predictors_that_it_cannot_know(model):
    with pytest.raises(tb.DataError, match="future values of 'price'"):
        model.forecast(2)
    lagged = TREES.fit(LAGGED.step_lag("price", lag=2, keep_original_cols=False), PAST)
    expected = predicted(lagged, FUTURE[FUTURE["month"] < MONTHS[-4]])
    assert np.array_equal(lagged.forecast(2)[".pred"], expected)
    with pytest.raises(tb.DataError, match="lags of at least 3"):
        lagged.forecast(3)


def test_rows_with_no_outcome_do_not_end_a_series():
    appended = DATA.assign(y=DATA["y"].mask(DATA["month"] >= MONTHS[-6]))
    found = TREES.fit(OWN.step_naomit("y"), appended).forecast(3)
    pd.testing.assert_frame_equal(found, TREES.fit(OWN, PAST).forecast(3))


def test_a_saved_model_holds_only_the_latest_values(model, tmp_path):
    model.save(tmp_path / "model.zip")
    for copy in tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(predicted(copy, FUTURE), predicted(model, FUTURE))
        lags, window = copy.extract_recipe().learned.history.values.values()
        assert lags.ravel().tolist() == PAST.groupby("shop").tail(3)["y"].tolist()
        assert window.shape == (3, 2)


def test_text_times_and_empty_tables_are_read(model):
    as_text = TREES.fit(LAGGED, PAST.astype({"month": str}))
    assert np.array_equal(
        predicted(as_text, FUTURE.astype({"month": str})), predicted(model, FUTURE)
    )
    assert model.predict(FUTURE.head(0)).empty


@pytest.mark.parametrize("labels", [("low", "high"), (0, 1), (False, True)])
def test_classes_are_fed_back(labels):
    table = pd.DataFrame({"t": range(40), "y": [labels[k % 2] for k in range(40)]})
    recipe = tb.recipe("y ~ 1", table).set_time("t").step_lag("y")
    model = tb.boost_tree("classification", trees=5).fit(recipe, table)
    assert model.forecast(4)[".pred_class"].tolist() == [*labels, *labels]


def test_offsets_reach_each_period():
    counts = DATA.assign(y=(DATA["y"] * DATA["price"]).round())
    past, future = counts.loc[PAST.index], counts.loc[FUTURE.index]
    recipe = timed("y ~ offset(log(price))", counts).step_lag("y").step_naomit("lag_1_y")
    model = tb.poisson_reg().fit(recipe, past)
    np.testing.assert_allclose(predicted(model, future), slowly(model, past, future))


def test_intervals_that_ignore_feedback_reach_only_the_shortest_lag():
    recipe = timed("y ~ shop").step_lag("y", lag=2).step_naomit("lag_2_y")
    quantiles = TREES.set_mode("quantile regression", [0.1, 0.9]).fit(recipe, PAST)
    line = tb.linear_reg().fit(recipe, PAST)
    assert quantiles.forecast(2).notna().all(axis=None)
    assert line.forecast(2, level=0.9).notna().all(axis=None)
    for call in lambda: quantiles.forecast(3), lambda: line.forecast(3, level=0.9):
        with pytest.raises(tb.SpecError, match="too narrow"):
            call()


def test_explanations_use_the_forecast_lags(model):
    sums = model.shap_values(FUTURE).sum(axis="columns")
    np.testing.assert_allclose(sums, predicted(model, FUTURE), rtol=1e-5)
    assert "lag_1_y" in model.vi()["Variable"].tolist()
    with pytest.raises(tb.SpecError, match="extract_fit_parsnip"):
        model.vi(method="permute", train=FUTURE)


def test_scikit_learn_gets_the_forecast(model):
    estimator = tb.workflow(LAGGED, TREES).as_sklearn().fit(PAST.drop(columns="y"), PAST["y"])
    assert np.array_equal(estimator.predict(FUTURE.drop(columns="y")), predicted(model, FUTURE))
    with pytest.raises(tb.SpecError, match="cannot feed forecasts back"):
        LAGGED.as_sklearn().fit(PAST.drop(columns="y"), PAST["y"])


@pytest.mark.parametrize("combine", [tb.voting, tb.stacking])
def test_an_ensemble_feeds_back_its_combined_forecast(combine):
    members = {"trees": TREES, "line": tb.linear_reg()}
    model = combine(members).fit(LAGGED.step_naomit(tb.all_predictors()), PAST)
    np.testing.assert_allclose(predicted(model, FUTURE), slowly(model, PAST, FUTURE))
    with pytest.raises(tb.SpecError, match="combined forecast"):
        combine(members | {"own": tb.workflow(LAGGED, TREES)}).fit("y ~ .", PAST)
    by_row = tb.workflow(tb.recipe("y ~ price", PAST).step_lag("price"), TREES)
    with pytest.raises(tb.SpecError, match="Put the lags in the ensemble's recipe"):
        combine({"trees": TREES, "own": by_row}).fit(LAGGED, PAST)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FUTURE.iloc[[0, 0]], "more than once"),
        (FUTURE.head(1).assign(month="2021-07-15"), "between the regular times"),
        (FUTURE.head(1).assign(month="9999-01-01"), "a forecast reaches 10,000"),
        (pd.DataFrame({"shop": range(200), "month": "2600-01-01", "price": 1}), "skip too many"),
    ],
)
def test_bad_rows_are_refused(model, rows, message):
    with pytest.raises(tb.DataError, match=message):
        model.predict(rows)
