"""An ensemble is an ordinary model: validated, tuned, resumed and sent to workers like one."""

import threading
from collections import Counter

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tests.ensembles.spies import FITS, numbers, spy, values
from tests.samples import garden, regressor, two_classes
from tidyboost.engines.linear.lm import Lm

LINE = tb.linear_reg()


def ridge(**args):
    return tb.linear_reg(engine="glmnet", mixture=0, **args)


def test_parameters_are_named_for_their_members():
    table = garden()
    curved = tb.recipe("y ~ .", table).step_poly("a", degree=tb.tune())
    members = {
        "forest": tb.rand_forest(mtry=tb.tune(), min_n=tb.tune("min_n")),
        "curve": tb.workflow(curved, tb.linear_reg()),
        "bag": tb.bagging(regressor(trees=tb.tune()), times=tb.tune()),
    }
    spec = tb.stacking(members, meta=ridge(penalty=tb.tune()))
    ids = ("forest.mtry", "min_n", "curve.degree", "bag.times", "bag.member.trees", "meta.penalty")

    assert spec.extract_parameter_set_dials().ids == ids
    assert not spec.finalize_model(dict.fromkeys(ids, 2)).tunables()


def test_each_mtry_is_bounded_by_the_columns_that_its_member_sees():
    members = {
        "forest": tb.rand_forest(trees=3, mtry=tb.tune()),
        "boost": regressor(mtry=tb.tune()),
    }
    results = tb.voting(members).tune_grid("y ~ .", tb.vfold_cv(garden(), v=2), grid=2)
    ranges = results.extract_parameter_set_dials()

    assert (ranges["forest.mtry"].upper, ranges["boost.mtry"].upper) == (3, 5)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_member_is_fitted_once_a_fold_for_each_of_its_own_settings(n_jobs):
    members = {"fixed": spy("fixed"), "tuned": spy("tuned", slope=tb.tune())}
    spec = tb.stacking(members, meta=ridge(penalty=tb.tune()), v=3)
    grid = {"tuned.slope": [1.0, 2.0], "meta.penalty": [0.1, 1, 10]}
    spec.tune_grid(
        "y ~ .", tb.vfold_cv(numbers(), v=2), grid=grid, control=tb.control_grid(n_jobs=n_jobs)
    )

    assert Counter(tag for tag, _ in FITS) == {"fixed": 2 * 4, "tuned": 2 * 2 * 4}


@pytest.mark.parametrize("kind", ["voting", "bagging"])
def test_members_are_fitted_side_by_side_within_the_budget(kind, monkeypatch):
    meeting, fit, shares = threading.Barrier(2, timeout=30), Lm.fit, []

    def meet(engine, data, train, args, context):
        shares.append(context.threads)
        meeting.wait()
        return fit(engine, data, train, args, context)

    monkeypatch.setattr(Lm, "fit", meet)
    spec = tb.voting({"p": LINE, "q": LINE}) if kind == "voting" else tb.bagging(LINE, times=2)
    spec.last_fit("y ~ .", tb.initial_split(numbers()), control=tb.control_last_fit(n_jobs=4))

    assert shares == [2, 2]


def tunable_stack():
    curved = tb.recipe("y ~ .", garden()).step_poly("a", degree=tb.tune())
    members = {
        "forest": tb.rand_forest(trees=5, min_n=tb.tune()),
        "curve": tb.workflow(curved, tb.linear_reg()),
    }
    grid = {"forest.min_n": [3, 30], "curve.degree": [1, 3], "meta.penalty": [0.5]}
    return tb.workflow("y ~ .", tb.stacking(members, meta=ridge(penalty=tb.tune()), v=2)), grid


def test_shared_members_score_as_separate_fits_do_on_threads_or_processes():
    (flow, grid), plan = tunable_stack(), tb.vfold_cv(garden(), v=2, seed=1)
    shared = flow.tune_grid(plan, grid=grid, metrics=tb.rmse).collect_metrics()
    with joblib.parallel_config("loky", n_jobs=2):
        assert_frame_equal(
            flow.tune_grid(plan, grid=grid, metrics=tb.rmse).collect_metrics(), shared
        )

    for _, row in shared.iterrows():
        one = flow.finalize_workflow(row[list(grid)].to_dict())
        alone = one.fit_resamples(plan, metrics=tb.rmse, control=tb.control_resamples(n_jobs=1))
        assert alone.collect_metrics()["mean"].item() == pytest.approx(row["mean"], rel=1e-9)
    assert shared["mean"].nunique() == 4


def test_a_members_seed_goes_by_its_name_and_last_fit_equals_fit():
    split, forest = tb.initial_split(garden(), seed=1), tb.rand_forest("regression", trees=3)
    one = tb.stacking({"p": forest, "q": forest}).fit("y ~ .", split.training())
    two = tb.stacking({"q": forest, "p": forest}).last_fit("y ~ .", split).extract_workflow()
    p, q = (values(one.extract_members()[name], garden()) for name in "pq")

    np.testing.assert_array_equal(values(two.extract_members()["p"], garden()), p)
    np.testing.assert_allclose(values(two, garden()), values(one, garden()), atol=1e-3)
    assert not np.allclose(p, q)


def test_a_checkpoint_knows_an_ensemble_by_everything_in_it(tmp_path):
    table = numbers()
    plan, control = tb.vfold_cv(table, v=2, seed=1), tb.control_grid(checkpoint=tmp_path / "job")

    def reused(*, name="curve", degree=2, depth=2, weights=None):
        curve = tb.workflow(
            tb.recipe("y ~ .", table).step_poly("a", degree=degree), tb.linear_reg()
        )
        members = {name: curve, "bag": tb.bagging(tb.decision_tree(tree_depth=depth), times=2)}
        results = tb.voting(members, weights=weights).fit_resamples("y ~ .", plan, control=control)
        return [record.reused for record in results.history.records]

    assert (reused(), reused()) == ([False] * 2, [True] * 2)
    for change in ({"name": "other"}, {"degree": 3}, {"depth": 3}, {"weights": [1, 2]}):
        with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
            assert reused(**change) == [False] * 2


FAULTS = {
    "dates": (pd.date_range("2020", periods=120), "'odd' holds dates"),
    "missing": ([np.nan, *range(119)], "'odd' has missing values"),
    "misread": ([f"{n},5" for n in range(120)], "'odd' is text, but holds numbers"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_members_fault_is_raised_by_name_before_any_fitting(fault):
    table, watcher = numbers().assign(odd=FAULTS[fault][0]), tb.workflow("y ~ a", spy())
    spec = tb.voting({"spy": watcher, "bag": tb.bagging(tb.linear_reg())})
    with pytest.raises(tb.DataError, match=f"In 'bag'.*{FAULTS[fault][1]}"):
        spec.fit_resamples("y ~ .", tb.vfold_cv(table, v=2))

    assert not FITS


def test_members_with_their_own_recipes_take_dates_missing_values_new_levels_and_weights():
    table = garden().assign(day=pd.date_range("2020", periods=120), w=np.arange(120) % 3 + 1)
    table.loc[::7, "a"] = np.nan
    steps = tb.recipe("y ~ .", table).step_date("day", features=["doy"], keep_original_cols=False)
    steps = steps.step_impute_median("a").step_other("soil", threshold=0.33)
    member, weights = tb.workflow(steps, tb.linear_reg()), tb.frequency_weights("w")
    model = tb.voting({"line": member}).fit("y ~ .", table, case_weights=weights)
    new = table.drop(columns="w").assign(soil="peat")

    alone = member.add_case_weights(weights).fit(table)
    assert_frame_equal(model.predict(new), alone.predict(new))


def test_misread_text_is_refused_above_the_ensemble_unless_declared_categorical():
    table = numbers().assign(odd=["1,5", "2,5"] * 60)
    spec, steps = tb.voting({"line": tb.linear_reg()}), tb.recipe("y ~ .", table)
    with pytest.raises(tb.DataError, match="holds numbers"):
        spec.fit(steps.step_dummy(tb.all_nominal_predictors()), table)

    spec.fit(steps.step_impute_mode("odd"), table)


def test_rows_that_a_member_cannot_score_get_a_note():
    table = garden()
    table.loc[5, "soil"] = "peat"
    table.loc[6, number := table.columns[0]] = np.nan
    line = tb.workflow(tb.recipe("y ~ .", table).step_naomit(number), tb.linear_reg())
    with pytest.warns(tb.TidyboostWarning):
        results = tb.voting({"line": line}).fit_resamples("y ~ .", tb.vfold_cv(table, v=2))

    notes = " ".join(results.collect_notes()["note"])
    assert "the average training row: 'peat'" in notes
    assert "cannot score 1 row" in notes


def test_a_member_can_stop_early_have_a_tailor_and_need_the_event():
    table, cut = two_classes(), tb.tailor().adjust_probability_threshold(0.95)
    boost = tb.boost_tree("classification", trees=40, stop_iter=2)
    spec = tb.voting({"strict": tb.workflow("y ~ .", boost).add_tailor(cut)}, type="hard")
    with pytest.raises(tb.SpecError, match=r"`strict\.threshold` depends on which class"):
        spec.fit("y ~ .", table)
    model = spec.set_args(event_level="low").fit("y ~ .", table)
    member = model.extract_members()["strict"]

    assert member.best_iteration
    assert (model.predict(table)[".pred_class"] == "low").tolist() == list(
        values(member, table)[:, 1] >= 0.95
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tb.voting([LINE]), "dict of models by name"),
        (lambda: tb.stacking({}), "dict of models by name"),
        (lambda: tb.stacking({"meta": LINE}), "name of the meta-model"),
        (lambda: tb.stacking({"a": LINE}, v=1), "`v` must be"),
        (lambda: tb.bagging(tb.linear_reg), r"Call it, with \(\)"),
        (lambda: tb.bagging(LINE, mtry=0.5), "`mtry` must be a whole"),
        (lambda: tb.bagging(LINE, sample_size=50), "`sample_size` must be a proportion"),
        (lambda: tb.voting({"a": LINE, "b": tb.logistic_reg()}), "must have one mode"),
        (lambda: tb.bagging(tb.decision_tree()), "needs a mode"),
        (lambda: tb.voting({"a": LINE}, type="hard"), "Hard voting counts classes"),
        (lambda: tb.voting({"a": tb.workflow("a ~ b", LINE)}), "Its outcome is 'a'"),
        (lambda: tb.voting({"a": tb.workflow("exp(y) ~ b", LINE)}), "transforms the outcome"),
    ],
)
def test_a_bad_ensemble_is_refused_with_its_cause(make, message):
    with pytest.raises(tb.SpecError, match=message):
        make().fit("y ~ .", numbers())
