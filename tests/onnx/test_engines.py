"""Every supported engine's file predicts what the model does."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.onnx.exported import QUANTILES, assert_exported, table

NUMBERS, ALL = "a + b + time + wet", "a + b + time + wet + soil + size + plot"
LINEAR = "a + b + wet + soil + size + plot"
OFFSET = "a + wet + offset(log(b) / 4)"


def boost(engine, trees=8, **args):
    return tb.boost_tree(trees=trees).set_engine(engine, **args)


def fitted(spec, outcome, predictors):
    if outcome == "quantiles":
        spec, outcome = spec.set_mode(**QUANTILES), "y"
    else:
        spec = spec.set_mode("classification" if outcome in ("two", "three") else "regression")
    return spec.fit(f"{outcome} ~ {predictors}", table(gaps=spec.load_engine().supports_missing))


EVERY_OUTCOME = {
    "rpart": (tb.decision_tree(min_n=4).set_engine("rpart", usesurrogate=0), ALL),
    "ranger": (tb.rand_forest(trees=8), ALL),
    "randomForest": (tb.rand_forest(trees=8, engine="randomForest"), ALL),
    "gbm": (boost("gbm").set_args(tree_depth=4, min_n=3), ALL),
    "sklearn tree": (tb.decision_tree(engine="sklearn"), ALL),
    "sklearn forest": (tb.rand_forest(trees=4, engine="sklearn"), ALL),
    "sklearn boosting": (boost("sklearn"), ALL),
    "adaboost": (boost("adaboost"), ALL),
    "xgboost": (boost("xgboost", 70), ALL),
    "lightgbm": (boost("lightgbm", min_data_per_group=5).set_args(min_n=5), ALL),
    "catboost": (boost("catboost"), NUMBERS),
    "nnet": (tb.mlp(epochs=10, penalty=0.1), LINEAR),
    "network": (tb.mlp(epochs=2).set_engine("sklearn", bins=4, frequencies=3), LINEAR),
    "linear svm": (tb.svm_linear(), LINEAR),
}


@pytest.mark.parametrize("outcome", ["y", "two", "three"])
@pytest.mark.parametrize("name", EVERY_OUTCOME)
def test_an_engine_matches_on_numbers_and_classes(name, outcome, tmp_path):
    spec, predictors = EVERY_OUTCOME[name]
    assert_exported(fitted(spec, outcome, predictors), tmp_path)


def glm(model, **args):
    return model().set_engine("glm", **args)


OPTIONS = {
    "lm": (tb.linear_reg(), "y", "a * soil + size:b + time + wet + plot + offset(b)"),
    "no intercept": (tb.linear_reg(), "y", "0 + soil:size + a"),
    "only an offset": (tb.poisson_reg(), "count", "1 + offset(log(b))"),
    "logit": (tb.logistic_reg(), "two", OFFSET),
    "probit": (glm(tb.logistic_reg, link="probit"), "two", LINEAR),
    "cloglog": (glm(tb.logistic_reg, link="cloglog"), "two", "a + soil"),
    "gamma": (glm(tb.linear_reg, family="Gamma"), "positive", "a + soil"),
    "poisson": (tb.poisson_reg(), "count", OFFSET),
    "sqrt link": (glm(tb.poisson_reg, link="sqrt"), "count", LINEAR),
    "glmnet": (tb.linear_reg(engine="glmnet", penalty=0.1), "y", ALL),
    "glmnet two": (tb.logistic_reg(engine="glmnet", penalty=0.01), "two", OFFSET),
    "glmnet three": (tb.multinom_reg(engine="glmnet", penalty=0.01), "three", ALL),
    "glmnet counts": (tb.poisson_reg(engine="glmnet", penalty=0.01), "count", OFFSET),
    "multinomial": (tb.multinom_reg(), "three", LINEAR),
    "liblinear": (tb.logistic_reg(engine="LiblineaR"), "two", LINEAR),
    "quantreg": (tb.linear_reg(engine="quantreg"), "quantiles", OFFSET),
    "null": (tb.null_model(), "three", ALL),
    **{
        name: (tb.mlp(epochs=2, hidden_units=[4, 3], activation=name, engine="sklearn"), "y", ALL)
        for name in ("elu", "tanh", "sigmoid")
    },
    "one leaf": (tb.decision_tree(cost_complexity=1), "three", ALL),
    "no surrogates": (tb.decision_tree().set_engine("rpart", maxsurrogate=0), "y", ALL),
    "extratrees": (tb.rand_forest(trees=60).set_engine("ranger", splitrule="extratrees"), "y", ALL),
    "gbm adaboost": (boost("gbm", distribution="adaboost"), "two", ALL),
    "xgboost stopped": (boost("xgboost", 50, validation=0.2).set_args(stop_iter=2), "y", ALL),
    "xgboost counts": (boost("xgboost", objective="count:poisson"), "count", OFFSET),
    "xgboost tweedie": (boost("xgboost", objective="reg:tweedie"), "positive", ALL),
    "xgboost odds": (boost("xgboost", objective="binary:logistic"), "two", OFFSET),
    "xgboost second": (boost("xgboost", event_level="second"), "two", ALL),
    "xgboost hinge": (boost("xgboost", objective="binary:hinge"), "two", ALL),
    "xgboost dart": (boost("xgboost", booster="dart", rate_drop=0.3), "positive", ALL),
    "xgboost forest": (boost("xgboost", num_parallel_tree=2, missing=0), "three", LINEAR),
    "xgboost quantiles": (boost("xgboost"), "quantiles", ALL),
    "xgboost far outcome": (boost("xgboost"), "time", "a + b"),
    "lightgbm stopped": (boost("lightgbm", 90, validation=0.2).set_args(stop_iter=1), "two", ALL),
    "lightgbm counts": (boost("lightgbm", objective="poisson"), "count", OFFSET),
    "lightgbm odds": (boost("lightgbm", objective="binary"), "two", OFFSET),
    "lightgbm sigmoid": (boost("lightgbm", sigmoid=0.7), "two", ALL),
    "lightgbm entropy": (boost("lightgbm", objective="cross_entropy"), "two", ALL),
    "lightgbm against all": (boost("lightgbm", objective="multiclassova"), "three", ALL),
    "lightgbm roots": (boost("lightgbm", reg_sqrt=True), "y", ALL),
    "lightgbm zeros": (boost("lightgbm", zero_as_missing=True), "y", ALL),
    "lightgbm dart": (boost("lightgbm", boosting="dart"), "y", ALL),
    "lightgbm forest": (boost("lightgbm", boosting="rf").set_args(sample_size=0.7), "two", ALL),
    "lightgbm quantiles": (boost("lightgbm"), "quantiles", ALL),
    "catboost counts": (boost("catboost", loss_function="Poisson"), "count", OFFSET),
    "catboost odds": (boost("catboost", loss_function="Logloss"), "two", OFFSET),
    "catboost depthwise": (
        boost("catboost", grow_policy="Depthwise", nan_mode="Max"),
        "three",
        NUMBERS,
    ),
    "catboost against all": (
        boost("catboost", loss_function="MultiClassOneVsAll"),
        "three",
        NUMBERS,
    ),
    "catboost quantiles": (boost("catboost"), "quantiles", NUMBERS),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_links_offsets_and_options_match(name, tmp_path):
    assert_exported(fitted(*OPTIONS[name]), tmp_path)


@pytest.mark.parametrize("gaps", [False, True])
def test_xgboost_matches_on_its_sparse_layout(gaps, tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 600, 3000)
    data = pd.DataFrame({"g": [f"g{n}" for n in codes], "x": codes % 3 * (codes < 40) / 2})
    data["y"] = codes % 7 + data["x"]
    data["g"] = data["g"].mask(gaps & (codes < 5))
    model = boost("xgboost").set_mode("regression").fit("y ~ g + x", data)
    assert model.engine_fit.state.layout is not None
    new = pd.DataFrame(
        {"g": ["g7", "g13", "new", None] * 5, "x": np.repeat([0, 0.5, -1, 9, np.nan], 4)}
    )
    assert_exported(model, tmp_path, pd.concat([new, data], ignore_index=True))


@pytest.mark.parametrize("spec", [tb.multinom_reg(), tb.svm_linear("classification")])
def test_a_class_with_no_training_rows_keeps_its_column(spec, tmp_path):
    data = table()
    data["three"] = pd.Categorical(data["three"], ["low", "none", "mid", "high"])
    assert_exported(spec.fit("three ~ a + soil", data), tmp_path)


@pytest.mark.parametrize("term", ["log(b)", "log2(b)", "sqrt(b)", "log(b + 1)", "I(b / 3)"])
def test_a_value_on_a_split_of_its_transformation_takes_the_same_side(term, tmp_path):
    data = pd.DataFrame({"b": np.arange(1.0, 61), "y": np.random.default_rng(0).normal(size=60)})
    spec = tb.rand_forest("regression", trees=100, min_n=1)
    model = spec.set_engine("ranger", sample_fraction=0.1).fit(f"y ~ {term}", data)
    assert_exported(model, tmp_path, data)
