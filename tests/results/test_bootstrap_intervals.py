import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tidyboost as tb
from tests.samples import assert_like_r, garden
from tests.tables import from_r, read

R = from_r("comparing")
CONCRETE, FORMULA = read("concrete")[::10], "compressive_strength ~ cement + age"
pytestmark = pytest.mark.filterwarnings("ignore:.*its interval is rough")


def coefficients(split):
    return tb.linear_reg().fit(FORMULA, split.analysis()).tidy()


@pytest.mark.parametrize("name", ["int_pctl", "int_t"])
def test_intervals_are_those_of_r(name):
    samples = tb.bootstraps(CONCRETE, 60, apparent=True, seed=3)
    with pytest.warns(tb.TidyboostWarning, match="Draw more samples"):
        got = getattr(tb, name)(samples, coefficients, alpha=0.1)
    assert list(got) == list(R[name])
    assert_like_r(got, R[name], 1e-8)


def test_extracts_give_the_same_intervals():
    control = tb.control_resamples(extract=tb.tidy)
    samples = tb.bootstraps(CONCRETE, 60, seed=3)
    results = tb.linear_reg().fit_resamples(FORMULA, samples, control=control)
    assert_like_r(tb.int_pctl(results.collect_extracts(), alpha=0.1), R["int_pctl"], 1e-8)


@pytest.mark.parametrize(
    ("case", "formula", "table", "arguments"),
    [
        ("lm", FORMULA, CONCRETE, {}),
        ("percentile", FORMULA, CONCRETE, {"type": "percentile", "filter": None}),
        ("glm", "Class ~ A + B", read("two_class_dat"), {"model_fn": "glm", "family": "binomial"}),
    ],
)
def test_regression_intervals_are_those_of_r(case, formula, table, arguments):
    tb.set_seed(4)
    assert_like_r(tb.reg_intervals(formula, table, times=40, **arguments), R[case])


def test_a_sample_without_the_reference_level_is_left_out():
    table = garden(40)
    table.loc[0, ["soil", "y"]] = "ash", 100.0
    with pytest.warns(tb.TidyboostWarning, match="were left out"):
        got = tb.reg_intervals("y ~ soil", table, times=20, type="percentile", keep_reps=True)
    assert got["estimate"].max() < -90


def test_intervals_of_a_metric_agree_with_scipys():
    final = tb.linear_reg().last_fit("y ~ a", tb.initial_split(garden(400)), metrics=tb.mae)
    errors = final.collect_predictions().eval("abs(y - `.pred`)")
    expected = stats.bootstrap([errors], np.mean, method="percentile", random_state=1)
    got = final.int_pctl()[[".lower", ".upper"]].iloc[0].tolist()
    assert got == pytest.approx(list(expected.confidence_interval), rel=0.03)


def test_an_interval_of_mase_keeps_the_scale_of_the_training_rows():
    table, metrics = garden(80).assign(day=range(80)), tb.metric_set(tb.mae, tb.mase)
    workflow = tb.workflow(tb.recipe("y ~ a + day", table).set_time("day"), tb.linear_reg())
    final = workflow.last_fit(tb.initial_time_split(table), metrics=metrics)
    mae, mase = final.int_pctl(times=20)[".upper"]
    assert mae / mase == pytest.approx(table["y"][:60].diff().abs().mean())


def test_repeats_and_a_groups_rows_do_not_narrow_a_metrics_interval():
    def width(plan):
        results = tb.linear_reg().fit_resamples("y ~ a", plan, metrics=tb.mae)
        return results.int_pctl(times=400).eval("`.upper` - `.lower`").item()

    table = garden(60)
    copies = pd.concat([table.assign(person=table.index)] * 9)
    plain = width(tb.vfold_cv(table, v=3))
    assert width(tb.vfold_cv(table, v=3, repeats=5)) == pytest.approx(plain, rel=0.25)
    assert width(tb.group_vfold_cv(copies, "person", v=3)) == pytest.approx(plain, rel=0.25)


@pytest.mark.parametrize(
    ("verb", "plan", "statistics", "cause"),
    [
        (tb.int_pctl, tb.vfold_cv(CONCRETE, seed=1), coefficients, "need bootstrap samples"),
        (tb.int_t, tb.bootstraps(CONCRETE, seed=1), coefficients, "apparent=True"),
        (tb.int_t, tb.bootstraps(CONCRETE, apparent=True, seed=1), lambda s: 1.0, "std.error"),
        (tb.int_pctl, tb.bootstraps(CONCRETE, seed=1), "terms", "must be a function"),
        (tb.int_pctl, tb.bootstraps(CONCRETE, seed=1), lambda s: [1], "must return a frame"),
    ],
)
def test_bad_input_is_refused(verb, plan, statistics, cause):
    with pytest.raises(tb.TidyboostError, match=cause):
        verb(plan, statistics)


def test_an_infinite_estimate_gives_an_infinite_end():
    ratios = pd.DataFrame({"id": range(5), "term": "odds", "estimate": [1, 2, 3, 4, np.inf]})
    assert tb.int_pctl(ratios, alpha=0.25)[[".lower", ".upper"]].iloc[0].tolist() == [1.5, np.inf]
    assert tb.int_pctl(ratios, alpha=0.5)[[".lower", ".upper"]].iloc[0].tolist() == [2, 4]
