import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes

C = two_classes().set_axis([f"r{i // 2}" for i in range(120)])
FOLDS = tb.vfold_cv(C, v=3, repeats=2, seed=1)
WF = tb.workflow("y ~ .", classifier(trees=tb.tune(), learn_rate=tb.tune(), sample_size=0.8))
GRID = {"trees": [2, 6], "learn_rate": [0.1, 0.5]}
RESULTS = WF.tune_grid(FOLDS, grid=GRID, control=tb.control_grid(seed=3))


def test_scores_follow_from_the_predictions():
    predictions = RESULTS.collect_predictions()
    assert predictions.index.equals(C.index[predictions[".row"]])
    slow = predictions.groupby(["id", "id2", ".config"]).apply(
        lambda rows: roc_auc_score(rows["y"] == "high", rows[".pred_high"])
    )
    by_fold = RESULTS.collect_metrics(summarize=False).query("`.metric` == 'roc_auc'")
    np.testing.assert_allclose(by_fold[".estimate"], slow)

    summary = RESULTS.collect_metrics().query("`.metric` == 'roc_auc'")
    np.testing.assert_allclose(
        summary[["mean", "std_err"]], slow.groupby(".config").agg(["mean", "sem"])
    )
    np.testing.assert_array_equal(RESULTS.collect_metrics(type="wide")["roc_auc"], summary["mean"])


def test_the_best_follows_each_metrics_direction():
    wide = RESULTS.collect_metrics(type="wide").set_index(".config")
    assert RESULTS.select_best()[".config"].item() == wide["roc_auc"].idxmax()
    assert RESULTS.select_best("brier_class")[".config"].item() == wide["brier_class"].idxmin()
    assert RESULTS.select_best()["trees"].dtype.kind == "i"
    with pytest.raises(tb.SpecError, match="Did you mean 'roc_auc'"):
        RESULTS.select_best("rocauc")


def test_repeated_predictions_can_be_averaged():
    best = RESULTS.select_best()
    slow = RESULTS.collect_predictions(parameters=best).groupby(".row")[".pred_high"].mean()
    np.testing.assert_allclose(
        RESULTS.collect_predictions(summarize=True, parameters=best)[".pred_high"], slow
    )
    np.testing.assert_allclose(RESULTS.augment()[".pred_high"], slow)
    pd.testing.assert_frame_equal(RESULTS.augment()[C.columns], C)


@pytest.mark.parametrize("how", ["asked", "over the cap"])
def test_predictions_that_were_not_kept_are_made_again(how, monkeypatch):
    if how == "over the cap":
        monkeypatch.setattr("tidyboost.evaluation.evaluator.PREDICTION_BYTES", 1000)
    control = tb.control_grid(seed=3, save_pred=False if how == "asked" else None)
    results, best = WF.tune_grid(FOLDS, grid=GRID, control=control), RESULTS.select_best()
    tb.set_seed(99)
    pd.testing.assert_frame_equal(
        results.collect_predictions(parameters=best), RESULTS.collect_predictions(parameters=best)
    )
    with pytest.raises(tb.SpecError, match="save_pred=True"):
        results.collect_predictions()


def test_the_resampled_confusion_matrix_is_the_mean_over_repeats_as_in_r():
    rows = RESULTS.collect_predictions(parameters={"trees": 6, "learn_rate": 0.5})
    slow = confusion_matrix(rows[".pred_class"], rows["y"]) / 2
    matrix = RESULTS.conf_mat_resampled(parameters={"trees": 6, "learn_rate": 0.5}, tidy=False)
    np.testing.assert_allclose(matrix.table, slow)


def test_filtering_keeps_the_chosen_candidates_as_they_were():
    kept = RESULTS.filter_parameters("trees > 2", lambda grid: grid["learn_rate"] < 0.2)
    expected = RESULTS.collect_metrics().query("trees == 6 and learn_rate == 0.1")
    pd.testing.assert_frame_equal(kept.collect_metrics(), expected.reset_index(drop=True))
    with pytest.raises(tb.SpecError, match="None of the 4 candidates"):
        RESULTS.filter_parameters(parameters={"trees": 3})


def test_fit_best_is_the_finalized_workflow_on_all_rows():
    expected = WF.finalize_workflow(RESULTS.select_best("accuracy")).fit(C, seed=3)
    pd.testing.assert_frame_equal(
        RESULTS.fit_best(metric="accuracy").augment(C), expected.augment(C)
    )


@pytest.mark.parametrize("add", [None, False, True])
def test_validation_rows_are_trained_on_only_when_asked(add):
    split, wf = tb.initial_validation_split(garden()), tb.workflow("y ~ .", regressor())
    rows = pd.concat([split.training(), split.validation()]) if add else split.training()
    expected = wf.fit(rows).predict(split.testing())
    best = wf.fit_resamples(split.validation_set()).fit_best(add_validation_set=add)
    last = wf.last_fit(split, add_validation_set=bool(add)).extract_workflow()
    for model in (best, last):
        pd.testing.assert_frame_equal(model.predict(split.testing()), expected)


def test_each_candidate_is_extracted_from_its_own_fit():
    control = tb.control_grid(extract=lambda model: model.extract_fit_engine().num_boosted_rounds())
    extracts = WF.tune_grid(FOLDS[:2], grid=GRID, control=control).collect_extracts()
    assert extracts[".extracts"].tolist() == extracts["trees"].tolist()
    stacked = WF.tune_grid(FOLDS[:2], grid=GRID, control=tb.control_grid(extract=tb.vi))
    assert len(stacked.collect_extracts()["Importance"]) == 2 * 4 * 5


def test_our_columns_give_way_to_an_outcome_of_the_same_name():
    table = garden().rename(columns={"y": "id"})
    predictions = regressor().fit_resamples("id ~ .", tb.vfold_cv(table, v=2)).collect_predictions()
    np.testing.assert_array_equal(predictions["id"].sort_index(), table["id"])
    assert set(predictions["id_"]) == {"Fold1", "Fold2"}


@pytest.mark.parametrize("grid", [GRID, 5])
def test_autoplot_draws_every_score(grid):
    results = WF.tune_grid(FOLDS[:2], grid=grid, param_info={"trees": tb.trees((1, 9))})
    plot = tb.autoplot(results, metric="roc_auc")
    assert set(plot.data["mean"]) == set(results.show_best("roc_auc")["mean"])
    assert plot.draw().axes


def test_vip_draws_the_most_important_first():
    model = regressor().fit("y ~ .", garden().rename(columns={"a": "$a^$"}))
    plot = model.vip(num_features=2)
    assert [tick.get_text() for tick in plot.draw().axes[0].get_yticklabels()] == [
        "soilsand",
        r"\$a^\$",
    ]
