import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r, read

WF = tb.workflow("y ~ .", tb.boost_tree("regression", trees=6, tree_depth=tb.tune(range=(1, 5))))
GRID = {"tree_depth": [1, 2, 5]}


@pytest.fixture(scope="module")
def nested(curved):
    return tb.nested_cv(curved, tb.vfold_cv(curved, 3, seed=1), inside=4, strata="y", seed=1)


def test_each_outer_fold_scores_what_its_own_search_chose(nested):
    results = WF.tune_nested(nested, grid=GRID, metrics=tb.rmse)
    choices, predictions = results.collect_choices(), results.collect_predictions()
    for at, (split, inner) in enumerate(zip(nested.outer, nested.inner_resamples, strict=True)):
        best = WF.tune_grid(inner, grid=GRID, metrics=tb.rmse).show_best(n=1)
        guess = WF.finalize_workflow(best).fit(split.analysis()).predict(split.assessment())
        score = np.sqrt(np.mean((guess[".pred"] - split.assessment()["y"]) ** 2))
        expected = [best["tree_depth"].item(), best["mean"].item(), score]
        assert choices.loc[at, ["tree_depth", ".inner", ".estimate"]].tolist() == pytest.approx(
            expected
        )
        assert predictions.loc[guess.index, ".pred"].tolist() == pytest.approx(
            guess[".pred"].tolist()
        )
        assert results.extract_inner_results(split.id).show_best(n=1).equals(best)
    assert results.collect_metrics()["mean"].item() == pytest.approx(choices[".estimate"].mean())
    with pytest.raises(tb.SpecError, match="chooses no one model"):
        results.fit_best()


@pytest.mark.parametrize(
    ("fn", "options"), [(tb.tune_optuna, {"n_trials": 3}), ("tune_race_anova", {"grid": GRID})]
)
def test_any_strategy_nests_and_resumes(nested, fitted, tmp_path, fn, options):
    control = tb.control_grid(checkpoint=tmp_path / "run.db")
    first = WF.tune_nested(nested, fn, control=control, **options).collect_choices()
    fitted.clear()
    pd.testing.assert_frame_equal(
        WF.tune_nested(nested, fn, control=control, **options).collect_choices(), first
    )
    assert not fitted


def test_the_choice_can_be_the_users(nested):
    def simplest(results):
        return results.select_by_pct_loss("tree_depth", limit=500)

    results = WF.tune_nested(nested, grid=GRID, select=simplest)
    assert set(results.collect_choices()["tree_depth"]) == {1}


def test_an_interrupted_search_leaves_the_outer_folds_that_finished(nested):
    calls = []

    def interrupted(results):
        calls.append(results)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return results.select_best()

    with pytest.raises(KeyboardInterrupt):
        WF.tune_nested(nested, grid=GRID, select=interrupted)
    assert set(tb.last_results().collect_choices()["id"]) == {"Fold1", "Fold2"}


def test_inner_folds_keep_groups_copies_and_order(curved):
    data = curved.assign(group=np.arange(150) // 5, row=np.arange(150))
    plans = {
        "group": tb.group_vfold_cv(data, "group", 3),
        "row": tb.bootstraps(data, 2, apparent=True),
        "time": tb.initial_time_split(data),
    }
    for kind, outside in plans.items():
        nested = tb.nested_cv(data, outside, inside=3)
        for outer, inner in zip(nested.outer, nested.inner_resamples, strict=True):
            assert not set(inner.data["row"]) & set(outer.assessment()["row"])
            for split in inner:
                kept, held = split.analysis(), split.assessment()
                if kind == "time":
                    assert kept["row"].max() < held["row"].min()
                else:
                    assert not set(kept[kind]) & set(held[kind])
    for kind in ("group", "row"):
        with pytest.warns(tb.TidyboostWarning, match="on both sides"):
            tb.nested_cv(data, plans[kind], inside=lambda rows: tb.vfold_cv(rows, 3))


def test_functions_draw_the_rows_that_r_draws():
    tb.set_seed(7)
    nested = tb.nested_cv(
        read("concrete")[:24], lambda rows: tb.vfold_cv(rows, 3), lambda rows: tb.vfold_cv(rows, 2)
    )
    held = [split.assessment().index.tolist() for plan in nested.inner_resamples for split in plan]
    assert held == from_r("workflow_sets")["nested"]


def test_misuse_is_refused(curved, nested):
    folds = nested.outer
    for call, message in [
        (lambda: WF.tune_nested(folds), "must be a nested plan"),
        (lambda: WF.tune_grid(nested), "tune_nested"),
        (lambda: WF.tune_nested(nested, gird=3), "Did you mean 'grid'"),
        (lambda: WF.tune_nested(nested, "tune_bayes", initial=WF.tune_grid(folds, grid=2)), "seen"),
        (lambda: tb.nested_cv(curved, folds, folds), "made anew"),
        (lambda: tb.nested_cv(curved, folds, lambda _: tb.vfold_cv(curved)), "resamples another"),
        (lambda: tb.nested_cv(curved[:100], folds), "resamples another"),
    ]:
        with pytest.raises(tb.SpecError, match=message):
            call()
