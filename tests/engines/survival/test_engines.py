"""The survival engines on awkward data, and the baseline hazard against the slow way."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r
from tidyboost.engines.survival.baseline_hazard import baseline_hazard

DATA = pd.DataFrame(from_r("survival_engines")["data"])
FORMULA = "Surv(time, event) ~ x + age + g"
COX, WEIBULL = tb.proportional_hazards(), tb.survival_reg()
both = pytest.mark.parametrize("spec", [COX, WEIBULL], ids=["cox", "weibull"])


def times(spec, data, formula=FORMULA, **options):
    return spec.fit(formula, data, **options).predict(data.head(20), "time").to_numpy()


@pytest.mark.parametrize("spread", [0.1, 3, 400])
def test_the_mean_time_is_the_area_under_the_curve(spread):
    rng = np.random.default_rng(0)
    time, event, risk = rng.exponential(size=200), rng.random(200) < 0.7, rng.normal(0, spread, 200)
    baseline = baseline_hazard(time, event, risk, rng.random(200))
    steps, risk = np.append(0, np.sort(time)), np.append(risk, [-1e6, 1e6, np.nan])
    areas = baseline.survival(risk, steps[:-1]) @ np.diff(steps)
    assert baseline.mean_time(risk) == pytest.approx(areas, rel=1e-10, nan_ok=True)


@both
def test_units_do_not_matter(spec):
    other = DATA.assign(x=DATA["x"] * 1e-9, age=DATA["age"] * 60 + 1.7e9, time=DATA["time"] * 1e7)
    assert times(spec, other) == pytest.approx(times(spec, DATA) * 1e7, rel=1e-6)


@pytest.mark.parametrize("spec", [COX.set_args(ties="breslow"), WEIBULL], ids=["cox", "weibull"])
def test_a_weight_counts_as_that_many_copies(spec):
    data = DATA.assign(count=DATA["count"] - 1)
    weighted = spec.fit(FORMULA, data, case_weights=tb.frequency_weights("count"))
    copied = spec.fit(FORMULA, data.loc[data.index.repeat(data["count"])])
    pd.testing.assert_frame_equal(weighted.tidy(), copied.tidy())
    pd.testing.assert_frame_equal(weighted.predict(data), copied.predict(data))


def test_times_that_differ_by_rounding_are_tied():
    noisy = DATA.assign(time=DATA["time"] + DATA["w"] - DATA["w"])
    assert not noisy["time"].equals(DATA["time"].astype(float))
    assert times(COX, noisy) == pytest.approx(times(COX, DATA))


@both
def test_a_row_that_is_censored_at_time_zero_changes_nothing(spec):
    more = pd.concat([DATA, DATA.head(3).assign(time=0, event=0)])
    assert times(spec, more) == pytest.approx(times(spec, DATA))


def test_an_outlier_whose_event_comes_first_leaves_a_cox_model_alone():
    more = pd.concat([DATA, DATA.head(1).assign(x=-1500, time=0.5, event=1)])
    estimates = [COX.fit(FORMULA, data).tidy()["estimate"].tolist() for data in (more, DATA)]
    assert estimates[0] == pytest.approx(estimates[1])


def test_strata_are_refused():
    with pytest.raises(tb.TidyboostError, match="take no strata"):
        COX.fit("Surv(time, event) ~ x + strata(g)", DATA)


def test_a_cox_model_has_no_intercept_to_remove():
    assert times(COX, DATA, FORMULA + " - 1") == pytest.approx(times(COX, DATA))


def test_with_no_predictors_an_exponential_time_is_the_exposure_for_each_event():
    found = times(tb.survival_reg(dist="exponential"), DATA, "Surv(time, event) ~ 1")
    assert found == pytest.approx(DATA["time"].sum() / DATA["event"].sum())
    assert np.ptp(times(COX, DATA, "Surv(time, event) ~ 1")) == 0


@both
def test_importance_is_the_size_of_the_test_statistic(spec):
    model = spec.fit("Surv(time, event) ~ x + age", DATA)
    statistics = model.tidy().set_index("term")["statistic"][["x", "age"]]
    assert model.vi()["Importance"].tolist() == pytest.approx(statistics.abs().tolist())


@both
def test_a_level_with_no_event_is_reported(spec):
    data = DATA.assign(event=DATA["event"] * (DATA["g"] != "c"))
    with pytest.warns(tb.TidyboostWarning, match="no maximum.*a level has no event"):
        assert np.isfinite(times(spec, data)).all()


@pytest.mark.parametrize(
    ("spec", "data", "message"),
    [
        (COX, DATA.assign(event=0), "censored|no event"),
        (WEIBULL, DATA.assign(time=DATA["time"] - 2 * DATA["event"]), "events? at time 0"),
        (WEIBULL, DATA.assign(time=np.exp(DATA["x"])), "fit every time exactly"),
        (COX.set_args(ties="exact"), DATA, "`ties` must be"),
        (tb.proportional_hazards(penalty=0.1), DATA, "no setting for 'penalty'"),
        (tb.survival_reg(dist="weibul"), DATA, "Did you mean 'weibull'"),
        (tb.survival_reg(dist="exponential").set_args(scale=2), DATA, "has a fixed scale"),
    ],
)
def test_what_cannot_be_fitted_is_refused(spec, data, message):
    with pytest.raises(tb.TidyboostError, match=message):
        spec.fit(FORMULA, data)
