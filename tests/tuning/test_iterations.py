import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.samples import classifier, garden, one_hot, regressor, two_classes
from tidyboost.engines.registry import ENGINES
from tidyboost.engines.xgboost.engine import XGBoost

D, C = garden(150), two_classes(150)
FOLDS = tb.vfold_cv(D, v=3, seed=1)


@pytest.mark.parametrize(
    ("spec", "table", "metric", "name"),
    [(regressor, D, tb.rmse, "rmse"), (classifier, C, tb.roc_auc, "auc")],
)
def test_the_curves_and_the_best_round_are_those_of_xgb_cv(spec, table, metric, name):
    folds = tb.vfold_cv(table, v=3, seed=1)
    objective = "binary:logistic" if name == "auc" else "reg:squarederror"
    labels = table["y"] == "high" if name == "auc" else table["y"]
    theirs = xgb.cv(
        {"max_depth": 3, "eta": 0.1, "objective": objective, "tree_method": "exact"},
        xgb.DMatrix(one_hot(table), labels),
        300,
        folds=[(split.analysis_rows, split.assessment_rows) for split in folds],
        metrics=name,
        early_stopping_rounds=7,
    )
    booster = spec(trees=300, learn_rate=0.1).set_args(tree_method="exact")
    results = booster.tune_iterations("y ~ .", folds, stop_iter=7, metrics=metric)

    best = results.select_best()["trees"].item()
    assert best == len(theirs)
    assert results.collect_metrics()["trees"].tolist() == list(range(1, best + 8))
    for on, side in [("assessment", "test"), ("analysis", "train")]:
        curve = results.collect_metrics(on=on)["mean"][:best]
        np.testing.assert_allclose(curve, theirs[f"{side}-{name}-mean"], rtol=1e-6)


@pytest.mark.parametrize("engine", ENGINES["boost_tree"])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_round_scores_what_a_separate_fit_does(engine, n_jobs):
    sampled = {} if engine in ("adaboost", "sklearn") else {"sample_size": 0.8}
    spec, folds = classifier(trees=9, engine=engine, **sampled), tb.vfold_cv(C, v=3)
    results = spec.tune_iterations("y ~ .", folds, control=tb.control_grid(n_jobs=n_jobs))
    for trees in (1, 6):
        alone = spec.set_args(trees=trees).fit_resamples("y ~ .", folds).collect_predictions()
        shared = results.collect_predictions(parameters={"trees": trees})
        np.testing.assert_allclose(shared[".pred_high"], alone[".pred_high"], atol=1e-6)


@pytest.mark.parametrize("trees", [40, tb.tune(range=(1, 40)), tb.tune("rounds", values=[40])])
def test_the_chosen_round_reaches_the_final_model(trees):
    wf = tb.workflow("y ~ .", regressor(trees=trees))
    results = wf.tune_iterations(tb.initial_split(D))
    best = results.select_best()
    assert len(results.collect_metrics(type="wide")) == 40
    for model in (results.fit_best(), wf.finalize_workflow(best).fit(D)):
        assert model.extract_fit_engine().num_boosted_rounds() == best.iloc[0, 0] < 40


def test_no_round_is_grown_past_the_stop(monkeypatch):
    grown, rounds = [], XGBoost.rounds
    monkeypatch.setattr(XGBoost, "rounds", lambda *a: (grown.append(1) or r for r in rounds(*a)))
    results = regressor(trees=500).tune_iterations("y ~ .", FOLDS, stop_iter=3)
    assert len(grown) == len(FOLDS) * (results.select_best()["trees"].item() + 3)


def test_a_fold_that_fails_is_one_note_and_the_others_go_on():
    rows = [np.flatnonzero(C["y"] == "low")[:20], range(100)]
    splits = [tb.make_splits({"analysis": each, "assessment": range(100, 150)}, C) for each in rows]
    with pytest.warns(tb.TidyboostWarning, match="one class"):
        results = classifier().tune_iterations("y ~ .", tb.manual_rset(splits, ["a", "b"]))
    assert results.collect_notes()["id"].tolist() == ["a"]
    assert results.show_best()["n"].tolist() == [1] * 5


def test_a_time_limit_gives_the_rounds_that_every_fold_finished():
    control = tb.control_grid(time_limit=0.02)
    results = regressor(trees=10**7).tune_iterations(
        "y ~ .", FOLDS, control=control, metrics=tb.mae
    )
    assert set(results.collect_metrics()["n"]) == {3}


def test_the_plot_has_both_curves_and_the_best_round():
    results = regressor(trees=30).tune_iterations("y ~ .", FOLDS)
    plot = results.autoplot()
    assert (
        pd.crosstab(plot.data["rows"], plot.data[".metric"]).to_numpy().tolist() == [[30, 30]] * 2
    )
    assert plot.labels.subtitle == f"Best round by rmse: {results.select_best()['trees'].item()}"
    assert len(plot.draw().axes) == 2


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        (regressor(stop_iter=3), {}, "give `stop_iter` to tune_iterations"),
        (regressor(min_n=tb.tune()), {}, "chooses only `trees`, but 'min_n'"),
        (regressor().set_args(rate_drop=0.1), {}, "leave the earlier ones alone"),
        (tb.linear_reg(), {}, "needs a booster"),
        (regressor(), {"extract": repr}, "`extract`"),
    ],
)
def test_what_has_no_curve_is_refused(spec, options, message):
    with pytest.raises(tb.SpecError, match=message):
        spec.tune_iterations("y ~ .", FOLDS, control=tb.control_grid(**options))


def test_other_searches_have_no_analysis_scores():
    with pytest.raises(tb.SpecError, match="tune_iterations"):
        regressor().fit_resamples("y ~ .", FOLDS).collect_metrics(on="analysis")


@pytest.mark.parametrize(
    "args", [{}, {"sample_size": 0.6}, {"mtry": 1}, {"colsample_bylevel": 0.5}, {"subsample": 0.5}]
)
def test_folds_that_take_turns_score_what_separate_fits_do(args, curved):
    spec, folds = tb.boost_tree("regression", trees=70).set_args(**args), tb.vfold_cv(curved, 3)
    expected = spec.fit_resamples("y ~ .", folds, metrics=tb.rmse).collect_metrics()["mean"].item()
    for n_jobs in (1, 2):
        control = tb.control_grid(n_jobs=n_jobs)
        results = spec.tune_iterations("y ~ .", folds, metrics=tb.rmse, control=control)
        assert results.collect_metrics()["mean"].iloc[-1] == pytest.approx(expected)
