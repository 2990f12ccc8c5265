"""With one row a fold, the scores are those of all the predictions together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import tidyboost as tb
from tests.evaluation.helpers import curved

LASSO = tb.workflow("y ~ .", tb.linear_reg(penalty=tb.tune(range=(0.01, 1)), engine="glmnet"))


@pytest.fixture
def small():
    return curved().head(24)


def pooled_r2(results, by=".config", **options):
    rows = results.collect_predictions(**options).groupby(by)[["y", ".pred"]]
    return rows.apply(lambda rows: r2_score(rows["y"], rows[".pred"])).tolist()


@pytest.mark.parametrize(
    "plan",
    [tb.loo_cv, lambda t: tb.vfold_cv(t, v=24), lambda t: tb.rolling_origin(t, initial=8)],
)
def test_scores_and_errors_are_those_of_the_pooled_residuals(small, plan):
    folds, errors = plan(small), []
    for split in folds:
        train, test = split.analysis(), split.assessment()
        errors += [
            (test["y"] - np.polyval(np.polyfit(train["b"], train["y"], 1), test["b"])).item()
        ]
    errors, control = np.abs(errors), tb.control_resamples(save_pred=False)

    results = tb.linear_reg().fit_resamples(
        "y ~ b", folds, metrics=[tb.mae, tb.rmse], control=control
    )

    table, expected = results.collect_metrics(), [errors.mean(), np.sqrt(np.mean(errors**2))]
    assert table["mean"].tolist() == pytest.approx(expected)
    assert table["std_err"][0] == pytest.approx(errors.std(ddof=1) / np.sqrt(len(errors)))
    unsummarized = results.collect_metrics(summarize=False)
    assert unsummarized["id"].tolist() == ["Pooled", "Pooled"]
    assert unsummarized[".estimate"].tolist() == pytest.approx(expected)


def test_a_ranking_metric_needs_no_fold_to_have_both_classes(small):
    table = small.assign(y=small["y"] > 0)
    results = tb.logistic_reg().fit_resamples("y ~ b", tb.loo_cv(table), metrics=tb.roc_auc)
    rows = results.collect_predictions()
    expected = roc_auc_score(rows["y"].astype(bool), rows.filter(like=".pred_").iloc[:, -1])
    assert results.collect_metrics()["mean"].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        ("tune_grid", {"grid": 3}),
        ("tune_race_anova", {"grid": 3}),
        ("tune_optuna", {"n_trials": 3}),
    ],
)
def test_every_strategy_and_its_checkpoint_choose_by_the_pooled_score(
    small, tmp_path, strategy, options
):
    options = options | {"control": tb.control_grid(checkpoint=tmp_path / "run.db")}
    search, folds = getattr(LASSO, strategy), tb.loo_cv(small)
    first, resumed = (search(folds, metrics=tb.rsq_trad, **options) for _ in "12")

    for results in (first, resumed, tb.load_results(tmp_path / "run.db")):
        assert results.show_best()["mean"][0] == pytest.approx(max(pooled_r2(first)))
    if strategy == "tune_optuna":
        assert first.study.best_value == pytest.approx(max(pooled_r2(first)))
    if strategy == "tune_race_anova":
        assert first.plot_race().data.query("stage == 24")["mean"].max() == pytest.approx(
            max(pooled_r2(first))
        )


def test_rounds_stop_by_the_pooled_score(small):
    spec = tb.boost_tree("regression", trees=60, tree_depth=1, learn_rate=0.8)
    results = spec.tune_iterations("y ~ b", tb.loo_cv(small[:10]), stop_iter=2, metrics=tb.rsq_trad)
    expected = pooled_r2(results, "trees")
    assert results.collect_metrics()["mean"].tolist() == pytest.approx(expected)
    assert len(expected) == np.argmax(expected) + 3


def test_a_nested_search_pools_its_outer_rows(small):
    nested = tb.nested_cv(small[:10], outside=tb.loo_cv(small[:10]), inside=2)
    results = LASSO.tune_nested(nested, grid=2, metrics=tb.rsq_trad)
    assert results.collect_metrics()["mean"].tolist() == pytest.approx(pooled_r2(results))


def test_a_search_that_was_cut_short_pools_the_rows_that_its_candidates_share(small):
    calls = []

    def interrupt(model):
        calls.append(model)
        if len(calls) == 22:
            raise KeyboardInterrupt

    control = tb.control_grid(extract=interrupt, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        LASSO.tune_grid(tb.loo_cv(small), grid=2, metrics=tb.rmse, control=control)

    results = tb.last_results()
    rows = results.collect_predictions().groupby(".row").filter(lambda row: len(row) == 2)
    expected = np.sqrt(((rows["y"] - rows[".pred"]) ** 2).groupby(rows[".config"]).mean())
    assert results.show_best()["mean"].tolist() == pytest.approx(sorted(expected))


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
def test_an_unscored_row_is_counted_and_only_most_of_them_are_a_failure(small):
    def results(missing):
        table = small.assign(b=small["b"].where(small.index >= missing))
        complete = tb.recipe("y ~ b", table).step_naomit("b")
        return tb.linear_reg().fit_resamples(complete, tb.loo_cv(table), metrics=tb.rmse)

    assert results(3).collect_metrics()[".unscored"].item() == 3
    assert set(results(3).collect_notes()["type"]) == {"warning"}
    with pytest.raises(tb.DataError, match=r"13 of the 24 assessment rows.*'b'"):
        results(13)


def test_equal_pooled_scores_tie_and_the_first_wins(small):
    table = small.assign(y=pd.Categorical(np.where(small["y"] > 0, "up", "down")))
    spec = tb.nearest_neighbor("classification", neighbors=tb.tune())
    grid = {"neighbors": list(range(1, 15))}
    results = spec.tune_grid("y ~ .", tb.loo_cv(table), grid=grid, metrics=tb.accuracy)
    rows = results.collect_predictions()
    right = (rows["y"] == rows[".pred_class"]).groupby(rows["neighbors"]).sum()
    expected = right.sort_values(ascending=False, kind="stable").index.tolist()
    assert results.show_best(n=14)["neighbors"].tolist() == expected


def test_a_null_model_does_not_win_by_rsq(small):
    results = LASSO.tune_grid(tb.loo_cv(small), grid={"penalty": [0.01, 99]}, metrics=tb.rsq)
    rows = results.collect_predictions(parameters={"penalty": 0.01})
    expected = [np.corrcoef(rows["y"], rows[".pred"])[0, 1] ** 2, 0]
    assert results.show_best()["mean"].tolist() == pytest.approx(expected)
