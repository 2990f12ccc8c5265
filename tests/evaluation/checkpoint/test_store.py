"""A checkpoint repeats no stored fit, and never gives a stale score."""

import importlib
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import tidyboost as tb
from tests.evaluation.helpers import assert_same
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.evaluation.checkpoint import code_fingerprint

GRID = {"tree_depth": [1, 3], "trees": [2, 6]}
SPEC = regressor(tree_depth=tb.tune(), trees=tb.tune())


def search(path, spec=SPEC, data=None, pre="y ~ .", grid=GRID, metrics=None, **options):
    folds = tb.vfold_cv(garden() if data is None else data, v=3, seed=1)
    control = tb.control_grid(checkpoint=path, **options)
    workflow = pre if hasattr(pre, "add_model") else tb.workflow(pre)
    return workflow.add_model(spec).tune_grid(folds, grid=grid, metrics=metrics, control=control)


def stale():
    return pytest.warns(tb.TidyboostWarning, match="cannot be used.*They are kept")


@pytest.mark.parametrize(
    ("spec", "data"),
    [
        (SPEC, garden()),
        (SPEC.set_args(stop_iter=1, learn_rate=0.9), garden()),
        (classifier(tree_depth=tb.tune(), trees=tb.tune()), two_classes()),
    ],
    ids=["regression", "early stopping", "classification"],
)
def test_a_second_run_fits_nothing_and_equals_a_run_with_no_checkpoint(spec, data, path, fits):
    expected = search(None, spec, data)
    assert_same(search(path, spec, data), expected)
    assert fits.take() == 12
    assert_same(search(path, spec, data), expected)
    assert fits.take() == 0
    assert_same(tb.load_results(path), expected, predictions=False)


def test_a_larger_grid_fits_only_what_is_new(path, fits):
    search(path)
    fits.take()
    larger = {"tree_depth": [1, 2, 3], "trees": [2, 4, 6]}
    results = search(path, grid=larger, n_jobs=1)
    assert [(args["tree_depth"], args["trees"]) for args in fits.started] == [
        (1, 4),
        (2, 6),
        (3, 4),
    ] * 3
    assert_same(results, search(None, grid=larger))


def test_an_equal_table_in_other_dtypes_reuses_the_fits(path, fits):
    search(path)
    fits.take()
    search(path, data=garden().astype({"soil": object, "b": "Int64"}).set_axis(range(5, 125)))
    assert fits.take() == 0


def changed(column):
    table = garden()
    table.loc[7, column] += 1
    return table


def weighed(weights):
    return {"data": garden().assign(w=weights), "pre": by("w", tb.importance_weights)}


def by(column, kind):
    return tb.workflow("y ~ a + b").add_case_weights(kind(column))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"data": changed("a")}),
        ({}, {"data": changed("y")}),
        ({}, {"pre": "y ~ a + b"}),
        ({}, {"pre": "I(2 * y) ~ ."}),
        ({}, {"seed": 5}),
        ({}, {"spec": SPEC.set_args(learn_rate=0.2)}),
        ({}, {"spec": SPEC.set_engine("xgboost", reg_lambda=9)}),
        ({"checkpoint_tag": "v1"}, {"checkpoint_tag": "v2"}),
        (weighed(np.arange(120) % 3 + 1), weighed(np.arange(120) % 4 + 1)),
        ({"pre": by("b", tb.importance_weights)}, {"pre": by("b", tb.frequency_weights)}),
        ({"save_pred": False}, {"save_pred": True}),
        ({"save_pred": False}, {"save_pred": False, "metrics": tb.mae}),
    ],
    ids=lambda options: ",".join(options),
)
def test_no_stale_score_comes_back_and_the_old_fits_are_kept(before, after, path, fits):
    if "pre" in before and "data" not in before:
        before, after = ({"pre": each["pre"].update_formula("y ~ a")} for each in (before, after))
    first = search(path, **before)
    with stale():
        second = search(path, **after)
    assert fits.take() == 12
    assert_same(search(path, **before), first, predictions=False)
    assert fits.take() == 0
    assert_same(second, search(None, **after), predictions=False)


def test_a_variable_that_a_step_reads_is_covered(path, fits):
    recipe = tb.recipe("y ~ .", garden()).step_mutate(a=lambda d: d["a"].clip(upper=cap))
    cap = 0
    first = search(path, pre=recipe)
    cap = 1
    with stale():
        second = search(path, pre=recipe)
    assert_same(second, search(None, pre=recipe))
    assert not first.collect_metrics().equals(second.collect_metrics())


def test_a_recipes_parameters_resume_too(path, fits):
    recipe = tb.recipe("y ~ .", garden()).step_poly("a", degree=tb.tune())
    first = search(path, pre=recipe, grid=GRID | {"degree": [1, 2]})
    fits.take()
    assert_same(search(path, pre=recipe, grid=GRID | {"degree": [1, 2]}), first)
    assert fits.take() == 0


def test_the_rows_groups_are_covered(path):
    table, spec = garden().assign(g=np.arange(120) // 4), regressor(stop_iter=2, trees=20)
    grouped = tb.group_vfold_cv(table, group="g", v=3, seed=1)
    rows = [{"analysis": s.analysis_rows, "assessment": s.assessment_rows} for s in grouped]
    plain = tb.manual_rset([tb.make_splits(r, table) for r in rows], [s.id for s in grouped])
    control = tb.control_resamples(checkpoint=path)
    spec.fit_resamples("y ~ a", grouped, control=control)
    with stale():
        results = spec.fit_resamples("y ~ a", plain, control=control)
    assert_same(results, spec.fit_resamples("y ~ a", plain))


@pytest.mark.parametrize("what", ["library", "tidyboost"])
def test_another_version_of_an_engine_fits_again(what, path, fits, monkeypatch):
    search(path)
    with monkeypatch.context() as patch:
        if what == "library":
            patch.setattr("xgboost.__version__", "99.0")
        else:
            patch.setattr(code_fingerprint, "_own_source", lambda: "later")
        patch.setattr(code_fingerprint, "release", code_fingerprint.release.__wrapped__)
        patch.setattr("tidyboost.evaluation.checkpoint.digests.release", code_fingerprint.release)
        with stale():
            search(path)
    assert fits.take() == 12


def test_other_metrics_and_events_are_computed_from_stored_predictions(path, fits):
    spec = classifier(tree_depth=tb.tune(), trees=tb.tune())
    options = {"spec": spec, "data": two_classes(), "metrics": tb.metric_set(tb.sens, tb.roc_auc)}
    search(path, **options | {"metrics": tb.sens}, event_level="high")
    fits.take()
    results = search(path, **options, event_level="low")
    assert fits.take() == 0
    assert_same(results, search(None, **options, event_level="low"))


def test_a_users_metric_is_computed_again_even_if_predictions_are_not_kept(path, fits):
    @tb.numeric_metric(direction="minimize")
    def cost(truth, estimate, weights):
        return prices[0] * np.abs(truth - estimate).mean()

    prices = [1]
    first = search(path, metrics=cost, save_pred=False).collect_metrics()
    prices[0] = 2
    second = search(path, metrics=cost, save_pred=False)
    assert fits.take() == 6
    assert second.collect_metrics()["mean"].tolist() == (2 * first["mean"]).tolist()
    with pytest.raises(tb.SpecError, match="were not kept"):
        second.collect_predictions()


ESTIMATOR = """
import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

OFFSET = 0
CALLS = []

def centre(y):
    return np.mean(y)

class Mean(RegressorMixin, BaseEstimator):
    scale = 1

    def __init__(self, shift=0, floor=0):
        self.shift, self.floor = shift, floor

    def fit(self, x, y):
        CALLS.append(1)
        self.mean_ = centre(y) * self.scale + OFFSET
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_ + self.shift + self.floor)
"""


@pytest.mark.parametrize(
    "change",
    [
        ("x), self", "x), 2 * self"),
        ("np.mean", "np.median"),
        ("SET = 0", "SET = 10"),
        ("e = 1", "e = 25"),
    ],
    ids=["method", "function", "constant", "attribute"],
)
def test_a_users_estimator_is_keyed_by_its_source(change, path, fits, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def run(source, **params):
        (tmp_path / "own_model.py").write_text(source)
        sys.modules.pop("own_model", None)
        importlib.invalidate_caches()
        estimator = importlib.import_module("own_model").Mean(**params)
        spec = tb.from_sklearn(estimator, shift=tb.tune())
        search(path, spec, grid={"shift": [0, 1]}, metrics=tb.rmse)
        return fits.take()

    assert [run(ESTIMATOR), run(ESTIMATOR)] == [6, 0]
    with stale():
        assert run(ESTIMATOR.replace(*change)) == 6
    with stale():
        assert run(ESTIMATOR, floor=1) == 6


def test_a_librarys_pipeline_and_functions_need_no_tag(path, fits):
    for function, count in [(np.tanh, 6), (np.tanh, 0), (np.sin, 6)]:
        steps = make_pipeline(FunctionTransformer(function), StandardScaler(), Ridge())
        spec = tb.from_sklearn(steps, ridge__alpha=tb.tune())
        if function is np.sin:
            with stale():
                search(path, spec, grid={"ridge__alpha": [1, 9]})
        else:
            search(path, spec, grid={"ridge__alpha": [1, 9]})
        assert fits.take() == count


def test_a_function_among_engine_arguments_needs_a_tag(path, fits):
    def squared(estimate, matrix):
        return estimate - matrix.get_label(), np.ones(len(estimate))

    spec = SPEC.set_engine("xgboost", objective=squared)
    with pytest.raises(tb.SpecError, match=r"the function .*squared.*checkpoint_tag="):
        search(path, spec)
    assert fits.take() == 0
    assert_same(search(path, spec, checkpoint_tag="v1"), search(path, spec, checkpoint_tag="v1"))
    assert fits.take() == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoint": "run.db", "extract": repr}, "`extract` needs every fitted model"),
        ({"checkpoint": True}, "must be a file's path"),
        ({"checkpoint": ""}, "must be a file's path"),
        ({"checkpoint_tag": 1}, "must be text"),
        ({"time_limit": 0}, "above 0"),
        ({"time_limit": "5"}, "a number or a timedelta"),
        ({"time_limit": float("nan")}, "above 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.control_grid(**options)


def test_a_failed_fit_is_shown_in_the_file_and_tried_again(path, fits):
    def fail(count, run):
        if count == 2:
            raise tb.FitError("Out of memory.")

    spec, grid = regressor(tree_depth=tb.tune()), {"tree_depth": [1, 3]}
    fits.before = fail
    with pytest.warns(tb.TidyboostWarning, match="1 of 6 fits failed"):
        search(path, spec, grid=grid, n_jobs=1)
    assert tb.load_results(path).collect_notes()["note"].tolist() == ["Out of memory."]
    results = search(path, spec, grid=grid)
    assert fits.take() == 6 + 1
    fits.before = lambda count, run: None
    assert_same(results, search(None, spec, grid=grid))


def test_warnings_come_back_with_the_stored_fits(path):
    table = garden()
    table.loc[3, "soil"] = "peat"
    with pytest.warns(tb.TidyboostWarning, match="peat"):
        first, second = search(path, data=table), search(path, data=table)
    assert len(first.collect_notes()) == 1
    assert_same(second, first)


def test_a_last_fit_is_recorded_but_fitted_again(path, fits):
    tuned, control = search(path), tb.control_last_fit(checkpoint=path)
    split = tb.initial_split(garden())
    finals = [regressor().last_fit("y ~ .", split, control=control) for _ in range(2)]
    assert len(finals[1].extract_workflow().predict(garden())) == 120
    assert_same(tb.load_results(path), tuned, predictions=False)
    pd.testing.assert_frame_equal(
        tb.load_results(path, search=3).collect_metrics(), finals[0].collect_metrics()
    )


def test_two_jobs_share_one_file(path, fits):
    specs = [SPEC, tb.rand_forest("regression", trees=3, min_n=tb.tune()).set_engine("sklearn")]
    grids, found = [GRID, {"min_n": [2, 9]}], {}
    search(None, specs[1], grid=grids[1])

    def job(number):
        found[number] = search(path, specs[number], grid=grids[number])

    threads = [threading.Thread(target=job, args=(number,)) for number in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    fits.take()
    for number in range(2):
        assert_same(search(path, specs[number], grid=grids[number]), found[number])
    assert fits.take() == 0


def test_a_workflow_set_and_a_nested_search_resume_from_one_file(path, fits):
    table, spec = garden(), regressor(min_n=tb.tune())
    folds, options = (
        tb.vfold_cv(table, v=2),
        {"grid": 2, "metrics": tb.rmse, "control": tb.control_grid(checkpoint=path)},
    )
    workflows = tb.workflow_set({"all": "y ~ .", "one": "y ~ a"}, {"xgb": spec})
    plan, runs = tb.nested_cv(table, folds, inside=2), []
    for count in (8 + 8, 0):  # the outer fits are among the set's
        searched = workflows.workflow_map("tune_grid", resamples=folds, **options)
        runs.append(tb.workflow("y ~ .", spec).tune_nested(plan, **options).collect_metrics())
        assert fits.take() == count
    pd.testing.assert_frame_equal(*runs)
    loaded = tb.load_results(path, search="one_xgb")
    assert_same(loaded, searched.extract_workflow_set_result("one_xgb"), predictions=False)
    assert "'one_xgb'" in repr(loaded)
