"""Periods, and the steps that look back along them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.forecasting.panels import DATA, FUTURE, PAST, TREES, timed
from tests.tables import from_r

R = from_r("lags")
SMALL = pd.DataFrame(R["data"]).astype({"day": "datetime64[us]"})
BASE = tb.recipe("~ .", SMALL)
IN_R = {
    "lag": BASE.step_lag("x", "kind", lag=[2, 1]),
    "lag_default": BASE.step_lag("x", default=0, prefix="before_"),
    "harmonic": BASE.step_harmonic("x", frequency=[2, 1], cycle_size=12, starting_val=1),
    "harmonic_dates": BASE.step_harmonic("day", cycle_size=365.25),
}
PARIS = {"tz": "Europe/Paris", "periods": 40}
TIMES = {
    "months": pd.date_range("2020-01-01", periods=40, freq="MS"),
    "month ends": pd.date_range("2020-01-31", periods=40, freq="ME"),
    "the 30th": pd.DatetimeIndex(
        [pd.Timestamp("2020-01-30") + pd.DateOffset(months=k) for k in range(40)]
    ),
    "last business days": pd.date_range("2020-01-31", periods=40, freq="BME"),
    "quarters": pd.date_range("2020-01-01", periods=40, freq="QS"),
    "years": pd.date_range("1990-01-01", periods=40, freq="YS"),
    "weeks": pd.date_range("2024-01-01", freq="W", **PARIS),
    "business days": pd.bdate_range("2024-03-01", periods=40),
    "Sunday to Friday": pd.bdate_range("2024-03-01", periods=40, freq="C", weekmask="1111101"),
    "days over a change of clocks": pd.date_range("2024-03-10", freq="D", **PARIS),
    "days with no midnight": pd.date_range("2018-10-20", periods=40).tz_localize(
        "America/Sao_Paulo", nonexistent="shift_forward"
    ),
    "hours in spring": pd.date_range("2024-03-30 12:00", freq="h", **PARIS),
    "hours in autumn": pd.date_range("2024-10-25 13:00", freq="h", **PARIS),
    "shifts": pd.date_range("2024-03-28", periods=40, freq="6h").tz_localize("Europe/Paris"),
    "quarter hours": pd.date_range("2024-01-01", periods=40, freq="15min"),
    "numbers": pd.Index(np.arange(40) * 5.0),
    "decimal years": pd.Index(2000 + np.arange(40) / 12),
}


@pytest.mark.parametrize("name", IN_R)
def test_without_a_time_the_steps_equal_r(name):
    baked, expected = IN_R[name].prep().bake(SMALL), pd.DataFrame(R[name])
    assert baked.columns.tolist() == expected.columns.tolist()
    for column in baked.columns.difference(SMALL.columns):
        pd.testing.assert_series_equal(
            baked[column].astype(expected[column].dtype), expected[column], atol=1e-9
        )


@pytest.mark.parametrize("name", TIMES)
def test_lags_and_forecasts_follow_the_calendar(name):
    times = TIMES[name]
    train = pd.DataFrame({"t": times[:35], "y": np.arange(35.0)}).drop([7, 20]).iloc[::-1]
    recipe = tb.recipe("y ~ 1", train).set_time("t").step_lag("y")
    lags = recipe.prep().juice()["lag_1_y"]
    assert lags.isna()[[0, 8, 21]].all()
    assert lags.dropna().tolist() == (train["y"] - 1).drop([0, 8, 21]).tolist()
    ahead = tb.linear_reg().fit(recipe.step_naomit("lag_1_y"), train).forecast(5)
    assert ahead["t"].tolist() == (pytest.approx if times.dtype == float else list)([*times[35:]])
    assert ahead[".pred"].tolist() == pytest.approx(range(35, 40))


@pytest.mark.parametrize("name", ["hours in spring", "hours in autumn", "quarter hours"])
def test_text_with_offsets_stays_regular_and_can_be_predicted(name):
    times = TIMES[name] if TIMES[name].tz else TIMES[name].tz_localize("Asia/Kolkata")
    table = pd.DataFrame({"t": times.astype(str), "y": np.arange(40.0)})
    recipe = tb.recipe("y ~ 1", table).set_time("t").step_lag("y").step_naomit("lag_1_y")
    model = tb.linear_reg().fit(recipe, table.head(38))
    assert model.predict(table.tail(2))[".pred"].tolist() == pytest.approx([38, 39])
    assert model.forecast(2)["t"].tolist() == times[38:].tolist()


@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d", "%G%V"])
def test_dates_written_as_numbers_are_refused(form):
    days = pd.date_range("2023-12-01", periods=70).strftime(form).unique().astype(int)
    table = pd.DataFrame({"t": days, "y": 1.0})
    with pytest.raises(tb.DataError, match="dates written as numbers"):
        tb.recipe("y ~ 1", table).set_time("t").prep()
    assert len(tb.recipe("y ~ 1", table).set_time("t", period=1).prep().juice()) == len(days)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 5), st.booleans())
def test_steps_equal_pandas_on_shuffled_rows_with_holes(seed, size, na_rm):
    rows = DATA.sample(frac=0.8, random_state=seed)
    statistics = ["mean", "median", "sd", "sum", "min"]
    recipe = timed(data=rows).step_lag("y", "price", lag=size).step_diff("y", "price", lag=size)
    recipe = recipe.step_window("y", "price", size=size, statistic=statistics, na_rm=na_rm)
    baked = recipe.prep().juice()
    for name, near in ("y", 1), ("price", 0):
        full = rows[name].reindex(DATA.index).groupby(DATA["shop"])
        before = full.shift(near).groupby(DATA["shop"])
        expected = {
            f"lag_{size}_{name}": full.shift(size),
            f"diff_{size}_{name}": before.diff(size),
        }
        window = before.rolling(size, min_periods=1 if na_rm else size)
        for each in statistics:
            expected[f"{each}_{size}_{name}"] = window.agg(each.replace("sd", "std")).droplevel(0)
        for column, values in expected.items():
            np.testing.assert_allclose(baked[column], values[rows.index], atol=1e-9)


def test_rows_that_are_not_trained_on_are_still_looked_back_on():
    plain = timed().step_lag("y").prep().juice()
    filtered = timed().step_filter("price > 1.5").step_lag("y").prep().juice()
    pd.testing.assert_frame_equal(filtered, plain[plain["price"] > 1.5], check_index_type=False)

    weighted = PAST.assign(w=(PAST["price"] > 1.5) * 1.0)
    workflow = tb.workflow(timed("y ~ price", weighted).step_lag("y"), TREES)
    model = workflow.add_case_weights(tb.importance_weights("w")).fit(weighted)
    same = TREES.fit(timed("y ~ price").step_lag("y").step_filter("price > 1.5"), PAST)
    pd.testing.assert_frame_equal(model.predict(FUTURE), same.predict(FUTURE))


def test_baking_goes_on_from_the_history_even_after_a_skipped_step():
    recipe = timed().step_log("y", skip=True).step_lag("y", "shop", lag=2)
    baked = recipe.prep(PAST).bake(FUTURE)
    assert baked["y"].equals(FUTURE["y"])
    assert baked["lag_2_shop"].tolist() == FUTURE["shop"].tolist()
    expected = np.log(DATA.groupby("shop")["y"].shift(2))[FUTURE.index]
    np.testing.assert_allclose(baked["lag_2_y"], expected)


def test_a_harmonic_follows_the_local_clock():
    noons = pd.DataFrame({"t": pd.date_range("2024-03-29 12:00", periods=4, tz="Europe/Paris")})
    recipe = tb.recipe("~ .", noons).step_harmonic("t", cycle_size=dt.timedelta(days=1))
    assert recipe.prep().juice()["t_cos_1"].tolist() == pytest.approx([-1] * 4)


def test_code_rebuilds_the_recipe():
    recipe = timed("y ~ price").step_lag("y", lag=[1, 2]).step_window("y").step_diff("price")
    scope = {"data": DATA}
    exec(recipe.code(), scope)
    assert scope["rec"] == recipe


STRAY = DATA.assign(month=DATA["month"].mask(DATA.index == 3, pd.Timestamp("2018-04-02")))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (tb.recipe("y ~ price", DATA).set_time("month"), "there more than once"),
        (timed(data=STRAY), "not regular"),
        (tb.recipe("y ~ .", STRAY).set_time("month", by="shop", period="month"), "between"),
        (timed(data=DATA.assign(shop=DATA["shop"].mask(DATA.index == 3))), "needs a series"),
        (timed(data=DATA.assign(month=DATA["month"].mask(DATA.index == 3))), "needs a time"),
        (tb.recipe("y ~ price", DATA).step_lag("y"), "needs set_time"),
        (tb.recipe("y ~ price", DATA).step_window("price"), "set_time"),
        (timed().step_window("y", lag=0), "its own 'y'"),
        (timed().step_mutate(z="y * 2").step_window("z").step_rm("z"), "would leak"),
        (timed().step_log("y", signed=True).step_lag("y"), "cannot be undone"),
        (timed().step_lag("month"), "cannot lag the dates"),
    ],
)
def test_what_cannot_be_right_is_refused(recipe, message):
    with pytest.raises(tb.TidyboostError, match=message):
        TREES.fit(recipe, recipe.data)
