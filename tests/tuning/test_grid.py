import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.samples import assert_like_r, classifier, garden, regressor, two_classes
from tests.tables import from_r, read
from tidyboost.engines.xgboost.engine import XGBoost

R = from_r("spine")
D, C = garden(150), two_classes(150)
FOLDS = tb.vfold_cv(D, v=3, seed=1)


def exact(mode, **args):
    return tb.boost_tree(mode, **args).set_engine("xgboost", tree_method="exact")


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
def test_resampling_a_table_with_rare_levels_gives_rs_numbers():
    tb.set_seed(11)
    folds = tb.vfold_cv(read("ames"), v=3)
    results = exact("regression", trees=4, tree_depth=3).fit_resamples("Sale_Price ~ .", folds)
    assert_like_r(results.collect_metrics(), R["ames"])


@pytest.mark.skipif(
    tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 5),
    reason="xgboost 3.5 grows other multiclass trees than R's 3.2",
)
def test_resampling_three_classes_with_missing_values_gives_rs_numbers():
    tb.set_seed(5)
    folds = tb.vfold_cv(read("penguins"), v=3, strata="species")
    results = exact("classification", trees=8).fit_resamples("species ~ .", folds)
    assert_like_r(results.collect_metrics(), R["penguins"])


def test_a_whole_job_gives_rs_numbers():
    tb.set_seed(7)
    split = tb.initial_split(read("credit_data"), strata="Status")
    wf = tb.workflow(
        "Status ~ .", exact("classification", trees=12, tree_depth=tb.tune(), min_n=tb.tune())
    )
    results = wf.tune_grid(
        tb.vfold_cv(split.training(), v=3),
        grid={"tree_depth": [4, 1, 2], "min_n": [30, 2]},
        metrics=tb.metric_set(tb.mn_log_loss, tb.accuracy),
    )
    assert list(results.collect_metrics()) == list(R["grid"])
    assert_like_r(results.collect_metrics(), R["grid"])
    assert_like_r(results.select_by_one_std_err("tree_depth", tb.desc("min_n")), R["one_std_err"])
    assert_like_r(results.select_by_pct_loss("tree_depth", "min_n", limit=5), R["pct_loss"])

    final = wf.finalize_workflow(results.select_best()).last_fit(split)
    assert_like_r(final.collect_metrics(), R["final"])
    assert_like_r(final.extract_workflow().vi().head(), R["importance"])


@pytest.fixture
def calls(monkeypatch):
    """How often xgboost built a matrix, and began a fit."""
    made = {"prepare": [], "rounds": []}
    for name, log in made.items():
        method = getattr(XGBoost, name)
        monkeypatch.setattr(XGBoost, name, lambda *a, m=method, log=log: log.append(1) or m(*a))
    return lambda: tuple(map(len, made.values()))


@pytest.mark.filterwarnings("ignore:(?s).*dart")
@pytest.mark.parametrize(
    ("fixed", "grid", "fits"),
    [
        ({"sample_size": 0.6}, {"trees": [1, 4, 12], "tree_depth": [1, 3]}, 2),
        ({"learn_rate": 0.9}, {"trees": [1, 3, 40], "stop_iter": [1, 6]}, 1),
        ({"booster": "dart", "rate_drop": 0.5}, {"trees": [2, 6]}, 2),
    ],
)
def test_shared_fits_score_what_separate_fits_do(fixed, grid, fits, calls):
    spec = regressor().set_args(**fixed)
    tuned = spec.set_args(**dict.fromkeys(grid, tb.tune()))
    results = tuned.tune_grid(
        "y ~ .", FOLDS, grid=grid, metrics=tb.mae, control=tb.control_grid(n_jobs=1)
    )
    assert calls() == (len(FOLDS), fits * len(FOLDS))

    for _, row in results.collect_metrics().iterrows():
        alone = spec.set_args(**row[list(grid)]).fit_resamples("y ~ .", FOLDS, metrics=tb.mae)
        expected = alone.collect_metrics().iloc[0].drop(".config")
        assert row[expected.index].to_dict() == expected.to_dict()


def test_a_native_matrix_is_not_shared_between_bin_counts():
    spec = regressor().set_args(max_bin=tb.tune())
    results = spec.tune_grid("y ~ .", FOLDS, grid={"max_bin": [2, 64]}, metrics=tb.rmse)
    for bins, mean in results.collect_metrics()[["max_bin", "mean"]].itertuples(index=False):
        alone = spec.set_args(max_bin=bins).fit_resamples("y ~ .", FOLDS, metrics=tb.rmse)
        assert mean == alone.collect_metrics()["mean"].item()


def test_results_are_the_same_on_any_number_of_workers():
    spec = classifier(trees=20, mtry=tb.tune(), sample_size=tb.tune(), stop_iter=3)
    folds = tb.vfold_cv(C, v=3, repeats=2)
    one, *others = (
        spec.tune_grid("y ~ .", folds, grid=3, control=tb.control_grid(n_jobs=n)) for n in (1, 2, 5)
    )
    for other in others:
        pd.testing.assert_frame_equal(
            other.collect_metrics(), one.collect_metrics(), check_exact=True
        )
        pd.testing.assert_frame_equal(other.collect_predictions(), one.collect_predictions())


def test_last_fit_equals_fit_on_the_training_rows():
    wf = tb.workflow("y ~ .", classifier(trees=30, sample_size=0.6, stop_iter=5))
    split = tb.initial_split(C)
    final = wf.last_fit(split)
    expected = wf.fit(split.training()).augment(split.testing())
    pd.testing.assert_frame_equal(final.augment(), expected)
    pd.testing.assert_frame_equal(final.extract_workflow().augment(split.testing()), expected)


def test_mtrys_bound_is_the_count_of_encoded_columns():
    results = regressor(mtry=tb.tune()).tune_grid("y ~ .", FOLDS, grid=9)
    assert sorted(set(results.collect_metrics()["mtry"])) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("grid", [{"max_bin": [-1, 32]}, {"trees": [0, 4]}])
def test_a_failing_candidate_is_a_note_and_is_never_selected(grid):
    ((name, (bad, good)),) = grid.items()
    with pytest.warns(tb.TidyboostWarning, match="3 of 6 fits failed") as caught:
        results = regressor().set_args(**{name: tb.tune()}).tune_grid("y ~ .", FOLDS, grid=grid)
    assert len(caught) == 1
    notes = results.collect_notes()
    assert notes[["id", "type", name]].to_numpy().tolist() == [[s.id, "error", bad] for s in FOLDS]
    assert notes["note"].str.contains(name).all()
    assert results.select_best()[name].item() == good
    assert results.show_best()[[name, "n"]].to_numpy().tolist() == [[good, 3], [bad, 0]]


def test_a_candidate_that_failed_in_one_fold_is_last_however_well_it_did():
    def fragile(margin, train):
        if train.num_row() == 99:
            raise ZeroDivisionError("unlucky")
        return margin - train.get_label(), np.ones(len(margin))

    def timid(margin, train):
        return margin - train.get_label(), np.full(len(margin), 50.0)

    spec, folds = regressor().set_args(objective=tb.tune()), tb.vfold_cv(D[:149], v=2)
    folds = tb.manual_rset([tb.vfold_cv(folds.data, v=3)[0], *folds], ["a", "b", "c"])
    with pytest.warns(tb.TidyboostWarning, match="unlucky"):
        results = spec.tune_grid("y ~ .", folds, grid={"objective": [fragile, timid]})
    ranked = results.show_best("rmse")
    assert ranked["objective"].tolist() == [timid, fragile]
    assert ranked["mean"].is_monotonic_decreasing


def test_if_all_fail_the_first_cause_is_raised():
    with pytest.raises(tb.FitError, match="-2"):
        regressor().set_args(max_bin=tb.tune()).tune_grid(
            "y ~ .", FOLDS, grid={"max_bin": [-1, -2]}
        )


def test_a_fold_undefined_for_all_is_left_out_and_a_candidate_undefined_alone_is_last():
    table = D.assign(y=D["y"].mask(D.index.isin(FOLDS[0].assessment_rows), 1.0))
    spec, folds = regressor(loss_reduction=tb.tune()), tb.vfold_cv(table, v=3, seed=1)
    with pytest.warns(tb.TidyboostWarning, match="rsq is undefined"):
        results = spec.tune_grid("y ~ .", folds, grid={"loss_reduction": [0, 1e9]}, metrics=tb.rsq)
    assert results.show_best()["n"].tolist() == [2, 0]
    assert results.collect_notes().query("id == 'Fold1'")["note"].str.contains("left out").all()


def test_a_class_that_a_fold_lacks_keeps_its_column():
    table = C.assign(y=C["y"].mask(C.index == 0, "just once"))
    results = classifier().fit_resamples("y ~ .", tb.vfold_cv(table, v=3), metrics=tb.accuracy)
    predictions = results.collect_predictions()
    assert predictions.loc[0, ".pred_just once"] == 0
    assert (predictions[".pred_class"] == predictions["y"]).mean() > 0.75


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda wf: wf.fit(D), "'learn_rate' is marked with tune"),
        (lambda wf: wf.fit_resamples(FOLDS), "'learn_rate' is marked with tune"),
        (lambda wf: wf.tune_grid(FOLDS, grid={"learning_rate": [1]}), "Did you mean 'learn_rate'"),
        (lambda wf: wf.tune_grid(FOLDS, grid={"learn_rate": range(1, 100_002)}), "100,000"),
        (lambda wf: wf.tune_grid(D), "resampling plan"),
        (lambda wf: wf.tune_grid(FOLDS, metrics=tb.roc_auc), "for classification"),
        (lambda wf: wf.tune_grid(FOLDS, control={"n_jobs": 1}), "control_grid"),
        (lambda wf: tb.control_grid(save_preds=True), "Did you mean 'save_pred'"),
        (lambda wf: wf.update_model(regressor(trees=tb.tune("n"))).tune_grid(FOLDS), "another id"),
    ],
)
def test_a_search_that_is_put_together_wrongly_is_refused_at_once(call, message, calls):
    with pytest.raises(tb.SpecError, match=message):
        call(tb.workflow("y ~ .", regressor(learn_rate=tb.tune())))
    assert calls() == (0, 0)


def test_on_a_large_table_one_matrix_is_built_for_each_fold(calls, monkeypatch):
    monkeypatch.setattr("tidyboost.evaluation.backends.select.CACHE_BYTES", 100)
    spec, control = regressor(min_n=tb.tune()), tb.control_grid(n_jobs=4)
    spec.tune_grid("y ~ .", FOLDS, grid=6, control=control)
    assert calls() == (3, 18)


def test_values_that_print_alike_are_still_separate_candidates():
    one, other = np.zeros(2000), np.zeros(2000)
    other[1000] = 1
    assert repr(one) == repr(other)
    values = tb.tune(values=[one, other, one.copy(), [1], [1.0], [1]])
    spec = regressor().set_args(monotone_constraints=values)
    assert len(tb.grid_regular(spec.extract_parameter_set_dials(), levels=9)) == 4
