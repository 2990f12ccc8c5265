import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("workflow_sets")
ALL, TWO = "compressive_strength ~ .", "compressive_strength ~ cement + age"
XGB = tb.boost_tree("regression", trees=10, tree_depth=tb.tune()).set_engine(
    "xgboost", tree_method="exact"
)
GRID = {"tree_depth": [1, 4]}
PAIR = tb.workflow_set({"two": TWO}, {"xgb": XGB, "lm": tb.linear_reg()})


@pytest.fixture(scope="module")
def folds():
    return tb.vfold_cv(read("concrete"), 3, seed=5)


@pytest.fixture(scope="module")
def searched(folds):
    models = tb.workflow_set([ALL, TWO], [XGB, tb.linear_reg()])
    return tb.workflow_map(models, resamples=folds, grid=GRID)


def test_ids_ranks_and_tables_are_those_of_r(searched):
    for ours, name in [
        (searched.rank_results("rsq"), "ranks"),
        (searched.collect_metrics(), "metrics"),
    ]:
        pd.testing.assert_frame_equal(ours, pd.DataFrame(R[name]), check_dtype=False, rtol=1e-4)
    assert list(searched.collect_predictions()) == R["prediction_columns"]


def test_fit_best_fits_the_top_of_the_ranking(searched, folds):
    expected = XGB.set_args(tree_depth=4).fit(ALL, folds.data).predict(folds.data)
    assert tb.fit_best(searched, "rsq").predict(folds.data).equals(expected)


def test_the_best_predictions_are_each_workflows_own(searched):
    table = searched.collect_predictions(select_best=True, metric="rsq", summarize=False)
    own = searched.extract_workflow_set_result("formula_2_boost_tree")
    expected = own.collect_predictions(parameters=own.select_best("rsq"))
    assert table[table["wflow_id"] == "formula_2_boost_tree"][".pred"].equals(expected[".pred"])


def test_options_reach_their_workflows_and_those_of_the_call_win(folds):
    models = PAIR.option_add(id="two_xgb", grid={"tree_depth": [2]})
    assert len(models.workflow_map(resamples=folds).rank_results()) == 4
    assert len(models.workflow_map(resamples=folds, grid=GRID).rank_results()) == 6
    assert "options" in repr(models)
    assert repr(models.option_remove("grid")) == repr(PAIR)
    with pytest.raises(tb.SpecError, match="has 'grid' already"):
        models.option_add(grid=3, strict=True)


@pytest.mark.parametrize(
    ("fn", "options"),
    [
        ("tune_optuna", {"n_trials": 3}),
        (tb.tune_bayes, {"iter": 1, "initial": 2}),
        ("tune_race_anova", {"grid": GRID, "control": tb.control_race(burn_in=2)}),
    ],
)
def test_any_strategy_gives_what_it_gives_alone(folds, fn, options):
    mapped = PAIR.workflow_map(fn, resamples=folds, seed=3, **options)
    tb.set_seed(3)
    alone = getattr(PAIR.extract_workflow("two_xgb"), getattr(fn, "__name__", fn))(folds, **options)
    assert mapped.extract_workflow_set_result("two_xgb").show_best().equals(alone.show_best())
    assert mapped.rank_results(select_best=True)["wflow_id"].unique().tolist() == PAIR.wflow_id
    assert set(mapped.collect_metrics()["wflow_id"]) == set(PAIR)


def test_a_set_can_be_nested_and_share_a_checkpoint(folds, tmp_path):
    nested, control = (
        tb.nested_cv(folds.data, folds, 2),
        tb.control_grid(checkpoint=tmp_path / "db"),
    )
    first, second = (
        PAIR.workflow_map(
            "tune_nested", resamples=nested, grid=GRID, control=control
        ).rank_results()
        for _ in range(2)
    )
    assert first.equals(second)
    assert len(first) == 4


def test_one_failing_workflow_does_not_stop_the_others(folds):
    broken = tb.as_workflow_set(typo=tb.workflow("compressive_strength ~ sement", tb.linear_reg()))
    with pytest.warns(tb.TidyboostWarning, match="1 workflow failed(.|\n)*typo.*sement"):
        mapped = (broken + PAIR).workflow_map(resamples=folds, grid=GRID)
    assert set(mapped.rank_results()["wflow_id"]) == set(PAIR)
    assert mapped.collect_notes()["wflow_id"].tolist() == ["typo"]
    with pytest.raises(tb.SpecError, match="'typo' failed"):
        mapped.extract_workflow_set_result("typo")
    with pytest.raises(tb.TidyboostError, match="sement"):
        broken.workflow_map(resamples=folds)


class Fussy(DummyRegressor):
    """Fails unless it trains on the outlier, so it is never scored on that."""

    def fit(self, x, y):
        if y.max() < 1000:
            raise ValueError("no outlier")
        return super().fit(x, np.zeros(len(y)))


def test_a_workflow_that_failed_on_the_hard_fold_cannot_win():
    data = pd.DataFrame({"x": np.arange(30.0), "y": [*np.linspace(0, 1, 29), 1000]})
    models = {"fussy": tb.from_sklearn(Fussy()), "lm": tb.linear_reg()}
    with pytest.warns(tb.TidyboostWarning, match="1 of 3 fits failed"):
        mapped = tb.workflow_set(["y ~ x"], models).workflow_map(
            "fit_resamples", resamples=tb.vfold_cv(data, 3), metrics=tb.rmse
        )
    ranks = mapped.rank_results()
    assert ranks["wflow_id"].tolist() == ["formula_lm", "formula_fussy"]
    assert ranks["mean"].is_monotonic_decreasing


def test_existing_results_rank_together_with_a_warning_if_their_folds_differ(searched, folds):
    other = tb.linear_reg().fit_resamples(ALL, tb.vfold_cv(folds.data, 3))
    joined = searched["formula_2_boost_tree"] + tb.as_workflow_set(other=other)
    with pytest.warns(tb.TidyboostWarning, match="different folds"):
        assert joined.rank_results()["rank"].max() == 3


def test_pairs_by_position_and_weights():
    weights = tb.importance_weights("w")
    models = tb.workflow_set(
        {"a": ALL, "b": TWO}, {"x": XGB, "y": tb.linear_reg()}, cross=False, case_weights=weights
    )
    assert models.wflow_id == ["a_x", "b_y"]
    assert tb.extract_workflow(models, id="b_y").case_weights == weights


@pytest.mark.parametrize(
    ("options", "rows"),
    [({}, 12), ({"select_best": True, "metric": "rsq", "type": "wflow_id"}, 4)],
)
def test_the_plot_has_a_point_for_each_ranked_score(searched, options, rows):
    plot = tb.autoplot(searched, **options)
    assert len(plot.data) == rows
    plot.draw()


def test_misuse_is_refused(folds, searched):
    for call, message in [
        (lambda: PAIR + PAIR, "More than one workflow"),
        (lambda: PAIR.rank_results(), "no results yet"),
        (lambda: PAIR.workflow_map("tune_gird", resamples=folds), "Did you mean 'tune_grid'"),
        (lambda: PAIR.workflow_map(resamples=folds, n_trials=3), "no argument 'n_trials'"),
        (lambda: PAIR.workflow_map(), "needs a plan"),
        (lambda: PAIR.option_add(gird=3), "Did you mean 'grid'"),
        (lambda: PAIR.option_add(id="two_xbg", grid=3), "Did you mean 'two_xgb'"),
        (lambda: searched.rank_results("mae"), "must be one of 'rmse', 'rsq'"),
        (lambda: tb.workflow_set(ALL, [XGB]), "a dict by name or a list"),
        (lambda: tb.workflow_set([ALL] * 3, [XGB] * 2, cross=False), "pairs by position"),
        (lambda: tb.as_workflow_set(a=XGB), "must be a workflow or results"),
    ]:
        with pytest.raises(tb.SpecError, match=message):
            call()


def test_a_searched_set_shows_each_workflows_best_score(searched):
    ranks = searched.rank_results("rmse", select_best=True).query("`.metric` == 'rmse'")
    lines = dict(line.strip().split(":", 1) for line in repr(searched).splitlines()[1:])
    assert len(ranks) == len(lines) == 4
    for id, mean in zip(ranks["wflow_id"], ranks["mean"], strict=True):
        assert lines[id].endswith(f"best rmse {mean:.4g}")
        assert f"best rmse {mean:.4g}" in searched._repr_html_()
    assert "best" not in repr(PAIR)
