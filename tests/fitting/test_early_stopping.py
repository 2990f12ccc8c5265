import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.samples import classifier, garden, one_hot, regressor, two_classes
from tidyboost.fitting.early_stopping import EarlyStopping


@pytest.mark.parametrize(
    ("table", "native", "params"),
    [
        (garden(300), {}, {}),
        (garden(300), {"eval_metric": ["rmse", "mae"]}, {"eval_metric": "mae"}),
        (two_classes(300), {}, {"objective": "binary:logistic"}),
        (
            two_classes(300),
            {"eval_metric": "auc"},
            {"objective": "binary:logistic", "eval_metric": "auc"},
        ),
    ],
)
def test_stopping_agrees_with_xgboosts_own(table, native, params):
    y = table["y"] == "high" if "objective" in params else table["y"]
    x = one_hot(table)
    theirs = xgb.train(
        {"max_depth": 3, "eta": 0.2, **params},
        xgb.DMatrix(x[:240], y[:240]),
        200,
        evals=[(xgb.DMatrix(x[240:], y[240:]), "validation")],
        early_stopping_rounds=4,
        verbose_eval=False,
    )
    spec = (classifier if "objective" in params else regressor)(
        trees=200, learn_rate=0.2, stop_iter=4
    )
    model = spec.set_engine("xgboost", validation=0.2, **native).fit("y ~ .", table, ordered=True)

    assert model.best_iteration == theirs.best_iteration + 1
    assert len(model.validation_log) == theirs.num_boosted_rounds()
    expected = theirs[: model.best_iteration].predict(xgb.DMatrix(x))
    ours = model.predict(table, "prob" if "objective" in params else None).iloc[:, 0]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(1, 5), st.integers(1, 5))
def test_patience_finds_the_slow_ways_round_in_blocks_of_any_size(losses, limit, block):
    stops = (k for k in range(1, len(losses) + 1) if k - 1 - np.argmin(losses[:k]) >= limit)
    seen = losses[: next(stops, len(losses))]
    patience = EarlyStopping(limit)
    for start in range(0, len(losses), block):
        patience.update(losses[start : start + block])
    assert (patience.seen, patience.best) == (len(seen), np.argmin(seen) + 1)


def test_stop_iter_alone_holds_out_a_tenth():
    table, spec = garden(300), regressor(trees=300, stop_iter=5)
    alone, explicit = spec.fit("y ~ .", table), spec.set_args(validation=0.1).fit("y ~ .", table)
    assert alone.best_iteration == explicit.best_iteration < 100
    assert regressor().fit("y ~ .", table).best_iteration is None
    with pytest.raises(tb.SpecError, match="`validation` is 0"):
        spec.set_args(validation=0).fit("y ~ .", table)


@pytest.mark.filterwarnings("ignore:(?s).*dart")
def test_a_booster_with_dropout_is_grown_again_to_its_best_round():
    table = garden(300)
    spec = regressor(trees=100).set_args(booster="dart", rate_drop=0.3, validation=0.3, seed=1)
    stopped = spec.set_args(stop_iter=3).fit("y ~ .", table)
    exact = spec.set_args(trees=stopped.best_iteration).fit("y ~ .", table)
    pd.testing.assert_frame_equal(stopped.predict(table), exact.predict(table))


def test_a_level_seen_only_in_the_validation_set_is_not_unseen():
    table = garden(100)
    table.loc[99, "soil"] = "peat"
    model = regressor(stop_iter=2).fit("y ~ .", table, ordered=True)
    assert model.predict(table)[".pred"].notna().all()


def noise_with_copies(rows=60, copies=6):
    table = garden(rows).assign(y=np.random.default_rng(1).normal(size=rows), unit=range(rows))
    return table.loc[table.index.repeat(copies)]


MEMORIZER = regressor(trees=80, tree_depth=8, learn_rate=0.1, stop_iter=8).set_args(validation=0.3)


def test_a_plans_groups_reach_early_stopping_in_every_verb():
    table, wf = noise_with_copies(), tb.workflow("y ~ a + b", MEMORIZER)
    assert wf.fit(table).best_iteration > 60
    assert wf.fit(table, group="unit").best_iteration < 25
    results = wf.fit_resamples(tb.group_vfold_cv(table, "unit", v=3), metrics=tb.rmse)
    assert results.collect_metrics()["best_iteration"].item() < 25
    assert results.fit_best().best_iteration == wf.fit(table, group="unit").best_iteration

    split = tb.group_initial_split(table, "unit")
    last, plain = wf.last_fit(split).extract_workflow(), wf.fit(split.training(), group="unit")
    pd.testing.assert_frame_equal(last.validation_log, plain.validation_log)


def test_a_plans_order_reaches_early_stopping_in_last_fit():
    split, wf = tb.initial_time_split(garden(200)), tb.workflow("y ~ .", MEMORIZER)
    last, plain = wf.last_fit(split).extract_workflow(), wf.fit(split.training(), ordered=True)
    pd.testing.assert_frame_equal(last.validation_log, plain.validation_log)


def test_early_stopping_in_a_bootstrap_of_noise_keeps_few_trees():
    folds = tb.bootstraps(noise_with_copies(300, 1), times=4)
    results = MEMORIZER.fit_resamples("y ~ a + b", folds, metrics=tb.rmse)
    assert results.collect_metrics()["best_iteration"].item() < 12


def test_a_score_that_should_rise_is_cut_at_its_peak():
    table = two_classes(400).astype({"y": "category"})
    spec = classifier(trees=20, stop_iter=20, tree_depth=1)
    usual, rising = (
        spec.set_args(eval_metric="ams@0.5", validation=0.4, **told).fit("y ~ .", table)
        for told in ({}, {"maximize": True})
    )
    assert usual.best_iteration == rising.best_iteration > 1


def test_lightgbm_reads_dropout_in_any_case_and_so_do_we():
    model = regressor().set_engine("lightgbm", boosting="DART").fit("y ~ .", garden())
    with pytest.raises(tb.SpecError, match="cannot be read at other values"):
        model.multi_predict(garden(), trees=[2])


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost", "gbm", "sklearn"])
def test_importance_weights_reach_the_loss_that_stops(engine):
    """Unweighted, that loss is lowest at the round before the rare class has gained anything."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    rare = x + rng.normal(size=2000) > 2.3
    table = pd.DataFrame({"x": x, "y": rare, "w": np.where(rare, 20.0, 1)})
    spec = tb.boost_tree("classification", trees=60, tree_depth=2, learn_rate=0.1, stop_iter=5)

    def fit(weights):
        return spec.set_engine(engine).fit("y ~ x", table, case_weights=weights("w"), seed=1)

    by_importance, by_frequency = fit(tb.importance_weights), fit(tb.frequency_weights)
    pd.testing.assert_frame_equal(by_importance.validation_log, by_frequency.validation_log)
