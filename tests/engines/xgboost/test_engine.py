import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.samples import classifier, garden, one_hot, regressor, two_classes
from tests.tables import read
from tidyboost.engines.xgboost.layout import SparseLayout
from tidyboost.engines.xgboost.objectives import VERSION

D, C = garden(200), two_classes(200)
X = xgb.DMatrix(one_hot(D))


def direct(params, rounds=5, y=D["y"], **matrix):
    train = xgb.DMatrix(one_hot(D), y, **matrix)
    return xgb.train({"max_depth": 3, **params}, train, rounds).predict(X)


@pytest.mark.parametrize(
    ("args", "params"),
    [
        ({"min_n": 9, "loss_reduction": 2}, {"min_child_weight": 9, "gamma": 2}),
        ({"learn_rate": 0.7, "lambda_": 8, "reg_alpha": 2}, {"eta": 0.7, "lambda": 8, "alpha": 2}),
        ({"sample_size": 0.6, "seed": 7}, {"subsample": 0.6, "seed": 7}),
        ({"mtry": 2, "random_state": 7}, {"colsample_bynode": 0.4, "seed": 7}),
        ({"mtry": 0.4, "counts": False, "seed": 7}, {"colsample_bynode": 0.4, "seed": 7}),
        ({"mtry": 99}, {}),
        ({"max_bin": 4}, {"max_bin": 4}),
        ({"tree_method": "approx"}, {"tree_method": "approx"}),
        ({"objective": "reg:absoluteerror"}, {"objective": "reg:absoluteerror"}),
        ({"monotone_constraints": {"a": -1}}, {"monotone_constraints": "(-1,0,0,0,0)"}),
        ({"device": "cpu", "nthread": 1}, {}),
        ({"boost_from_average": False}, {"base_score": 0.5}),
        (
            {"mtry": 2, "tree_method": "exact", "seed": 7},
            {"colsample_bylevel": 0.4, "tree_method": "exact", "seed": 7},
        ),
    ],
)
def test_arguments_reach_the_library(args, params):
    model = regressor().set_args(**args).fit("y ~ .", D)
    np.testing.assert_allclose(model.predict(D)[".pred"], direct(params), atol=1e-6)


def test_several_classes_get_the_librarys_probabilities():
    thirds = pd.qcut(D["y"], 3, labels=["low", "mid", "high"])
    expected = direct({"objective": "multi:softprob", "num_class": 3}, y=thirds.cat.codes)
    model = classifier().fit("y ~ .", D.assign(y=thirds))
    np.testing.assert_allclose(model.predict(D, type="prob"), expected, atol=1e-6)


def test_a_native_alias_beats_our_default():
    model = tb.boost_tree("regression").set_engine("xgboost", n_estimators=3).fit("y ~ .", D)
    assert model.extract_fit_engine().num_boosted_rounds() == 3


def test_cuda_is_passed_on():
    assert regressor().set_engine("xgboost", device="cuda").translate()["device"] == "cuda"


def test_mtry_loses_no_column_to_rounding():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 23))).rename(columns={22: "y"})

    def predictions(**args):
        return regressor().set_args(seed=1, **args).fit("y ~ .", wide).predict(wide)

    pd.testing.assert_frame_equal(predictions(mtry=13), predictions(colsample_bynode=13.9 / 22))


@pytest.mark.parametrize("objective", ["reg:logistic", "binary:logitraw", "multi:softmax"])
def test_any_objective_gives_probabilities(objective):
    model = classifier().set_args(objective=objective).fit("y ~ .", C)
    probabilities = model.predict(C, type="prob")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert ((probabilities > 0) & (probabilities < 1)).all(axis=None)
    assert ((probabilities[".pred_high"] > 0.5) == (C["y"] == "high")).mean() > 0.85


def logistic_loss(margin, train):
    probability = 1 / (1 + np.exp(-margin))
    return probability - train.get_label(), probability * (1 - probability)


@pytest.mark.parametrize("objective", ["binary:hinge", logistic_loss])
@pytest.mark.parametrize("event", ["high", "low"])
def test_an_objective_with_no_probabilities_gives_classes_only(objective, event):
    spec = classifier().set_args(objective=objective, event_level=event)
    model = spec.fit("y ~ .", C)
    assert (model.predict(C)[".pred_class"] == C["y"]).mean() > 0.8
    with pytest.raises(tb.SpecError, match="no probabilities"):
        model.predict(C, type="prob")
    with pytest.raises(tb.SpecError, match="roc_auc"):
        spec.fit_resamples("y ~ .", tb.vfold_cv(C), metrics=tb.roc_auc)


@pytest.mark.parametrize(
    ("spec", "table", "message"),
    [
        (classifier().set_args(objective="reg:squarederror"), C, "does not suit 'y'"),
        (regressor().set_args(objective="multi:softprob"), D, "does not suit 'y'"),
        (regressor().set_args(scale_pos_weight=2), D, "needs two classes"),
        (classifier().set_args(scale_pos_weight=2, objective="binary:hinge"), C, "logistic"),
        (regressor().set_args(maximize=True), D, "worst round"),
        (regressor().set_args(booster="gblinear"), D, "no trees.*tree_depth"),
        (regressor().set_args(tree_method="exact", max_leaves=3), D, "ignores `max_leaves`"),
        (regressor().set_args(objective="reg:quantileerror"), D, "one number as `quantile_alpha`"),
        (
            classifier().set_args(objective="multi:softprob", monotone_constraints={"a": 1}),
            C,
            "constrain no probability",
        ),
        (regressor(mtry=0.5), D, "counts=False"),
        (regressor().set_args(max_bin=-3), D, "xgboost failed.*max_bin"),
    ],
)
def test_unsuitable_arguments_are_refused(spec, table, message):
    with pytest.raises(tb.TidyboostError, match=message):
        spec.fit("y ~ .", table)


def test_the_extracted_booster_is_cut_named_and_a_copy():
    model = regressor(trees=200, stop_iter=3).fit("y ~ .", D)
    booster = model.extract_fit_engine()
    assert type(booster) is xgb.Booster
    assert booster.num_boosted_rounds() == model.best_iteration < 100
    assert booster.feature_names == ["a", "b", "soilclay", "soilLoam", "soilsand"]
    np.testing.assert_array_equal(booster.inplace_predict(one_hot(D)), model.predict(D)[".pred"])
    booster.feature_names = list("vwxyz")
    assert model.vi()["Variable"][0] == "a"


def test_the_published_training_log_is_reproduced():
    sine = tb.datasets.sine()
    spec = tb.boost_tree("regression", trees=5)
    model = spec.set_engine("xgboost", tree_method="exact", base_score=0.5).fit("Y ~ X", sine)
    path = model.multi_predict(sine, trees=range(1, 6))
    errors = (path[".pred"] - sine["Y"].to_numpy()[path[".row"]]) ** 2
    log = np.sqrt(errors.groupby(path["trees"].to_numpy()).mean())
    np.testing.assert_allclose(log, [0.633250, 0.468674, 0.354599, 0.275842, 0.224803], atol=1e-6)


def hotels():
    table = read("hotel_rates").drop(columns="arrival_date").sample(700, random_state=0)
    table = table.rename(columns={"avg_price_per_room": "y"})
    # Two-valued columns of every sort, with new values and missing ones in the rows to score.
    table["mostly_high"] = np.where(table["y"] > 150, -2.5, 4.0)
    table.iloc[600::7, table.columns.get_loc("mostly_high")] = [np.nan, 1, 9, -7, 4] * 3
    table.iloc[::9, table.columns.get_loc("lead_time")] = np.nan
    return table


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@pytest.mark.parametrize(
    ("classes", "args", "sparse"),
    [
        (0, {}, True),
        (0, {"sample_size": 0.7, "colsample_bytree": 0.5, "seed": 1}, True),
        (3, {}, True),
        (0, {"mtry": 30, "seed": 1}, False),
    ],
)
def test_sparse_indicators_predict_what_a_dense_fit_does(classes, args, sparse, monkeypatch):
    table, built, matrix = hotels(), [], SparseLayout.matrix
    if classes:
        table["y"] = pd.qcut(table["y"], classes, labels=list("lmh"))
    monkeypatch.setattr(SparseLayout, "matrix", lambda *given: built.append(1) or matrix(*given))
    spec = (classifier if classes else regressor)(trees=8).set_args(**args)
    split = tb.make_splits({"analysis": range(600), "assessment": range(600, 700)}, table)

    dense = spec.fit("y ~ .", split.analysis()).predict(
        split.assessment(), "prob" if classes else None
    )
    assert not built
    searched = spec.fit_resamples("y ~ .", split).collect_predictions()
    assert bool(built) == sparse
    np.testing.assert_allclose(searched[dense.columns], dense, rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
def test_many_levels_read_sparsely_and_in_parts_predict_what_a_dense_fit_does(seed, monkeypatch):
    monkeypatch.setattr("tidyboost.data.design_matrix._PART_CELLS", 1)
    rng, rows = np.random.default_rng(seed), 6000
    codes = {
        "even": rng.integers(60, size=rows),
        "skewed": rng.geometric(0.6, rows),
        "pair": rng.random(rows) < 0.8,
        "incomplete": rng.integers(9, size=rows),
    }
    table = pd.DataFrame({name: [f"v{code}" for code in each] for name, each in codes.items()})
    table["x"] = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(1))
    table["y"] = sum(each % 3 for each in codes.values()) + rng.normal(size=rows)
    table.loc[::7, "incomplete"], table.loc[5000::5, "even"] = None, "new"
    table.loc[5000::9, ["skewed", "pair"]] = None
    split = tb.make_splits({"analysis": range(5000), "assessment": range(5000, rows)}, table)
    spec, formula = regressor(trees=10, tree_depth=4), "y ~ . + x:pair"
    dense = spec.fit(formula, split.analysis()).predict(split.assessment())[".pred"]

    built, matrix = [], SparseLayout.matrix
    monkeypatch.setattr(SparseLayout, "matrix", lambda *given: built.append(1) or matrix(*given))
    searched = spec.fit_resamples(formula, split).collect_predictions()[".pred"]
    assert len(built) == 2  # the training rows and the new ones
    np.testing.assert_allclose(searched, dense, rtol=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_table_read_in_parts_gives_the_librarys_model(weighted, monkeypatch):
    monkeypatch.setattr("tidyboost.data.design_matrix._PART_CELLS", 1)
    table = garden(10_000)
    weights = np.random.default_rng(0).uniform(1, 2, len(table)) if weighted else None
    wf = tb.workflow("y ~ .", tb.boost_tree("regression", trees=3))
    if weighted:
        wf = wf.add_case_weights(tb.importance_weights("w"))
    model = wf.fit(table.assign(w=weights) if weighted else table)
    x = np.asarray(one_hot(table), np.float32)
    booster = xgb.train({}, xgb.QuantileDMatrix(x, table["y"], weight=weights), 3)
    assert model.predict(table)[".pred"].tolist() == booster.inplace_predict(x).tolist()


@pytest.mark.parametrize("formula", ["y ~ a + b", "y ~ I(a - 1000) + b", "y ~ a:b"])
def test_a_fold_is_rounded_to_32_bits_only_once_its_terms_are_made(formula):
    a, b, y = np.random.default_rng(0).normal(size=(3, 2000))
    split = tb.initial_split(pd.DataFrame({"a": 1000 + a / 1e4, "b": 1 + b / 1e6, "y": y}), seed=1)
    spec = tb.boost_tree("regression", trees=5)
    alone = spec.fit(formula, split.training()).predict(split.testing())[".pred"]
    assert spec.last_fit(formula, split).collect_predictions()[".pred"].tolist() == alone.tolist()


def test_a_factors_name_lets_all_its_levels_interact():
    model = regressor().set_args(interaction_constraints=[["a", "soil"], ["b"]]).fit("y ~ .", D)
    expected = direct({"interaction_constraints": "[[0,2,3,4],[1]]"})
    np.testing.assert_allclose(model.predict(D)[".pred"], expected, atol=1e-6)


def test_dropout_needs_no_booster_to_be_named():
    model = regressor().set_args(rate_drop=0.5, seed=7).fit("y ~ .", D)
    booster = "dart" if VERSION < (3, 3) else "gbtree"
    expected = direct({"booster": booster, "rate_drop": 0.5, "seed": 7})
    np.testing.assert_allclose(model.predict(D)[".pred"], expected, atol=1e-6)


@pytest.mark.parametrize("objective", ["reg:absoluteerror", "reg:pseudohubererror"])
def test_a_robust_objective_is_monotone_or_refused(objective):
    spec = regressor(trees=30).set_args(objective=objective, monotone_constraints={"b": 1})
    if objective == "reg:absoluteerror" and VERSION < (3, 4):
        with pytest.raises(tb.SpecError, match="breaks `monotone_constraints`"):
            spec.fit("y ~ .", D)
        return
    rising = D.iloc[[0] * 100].assign(b=np.linspace(D["b"].min(), D["b"].max(), 100))
    assert spec.fit("y ~ .", D).predict(rising)[".pred"].is_monotonic_increasing


def test_a_loss_that_is_not_a_number_cannot_stop_a_fit():
    spec = regressor(stop_iter=3).set_args(eval_metric="rmsle", base_score=-500)
    with pytest.raises(tb.DataError, match="cannot say when to stop"):
        spec.fit("y ~ .", D.assign(y=D["y"].abs()))
