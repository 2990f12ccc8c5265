"""Quantile regression in the three boosting libraries, against each library called directly."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tidyboost.fitting import training

lgb, cb = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")

ENGINES, LEVELS, X, TREES = ("xgboost", "lightgbm", "catboost"), [0.1, 0.5, 0.9], ["a", "b"], 8
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(300, 2)).round(2), columns=X)
DATA["w"], DATA["y"] = RANDOM.integers(1, 4, 300) / 2, 2 * DATA["a"] + RANDOM.normal(size=300)


def booster(engine, levels=LEVELS, **args):
    spec = tb.boost_tree(trees=TREES, tree_depth=2, learn_rate=0.3).set_engine(engine, seed=1)
    return spec.set_mode("quantile regression", quantile_levels=levels).set_args(**args)


def fit(spec, data=DATA):
    flow = tb.workflow("y ~ a + b", spec).add_case_weights(tb.exposure_weights("w"))
    return flow.fit(data, seed=0)


def direct(engine, levels):
    x, y, w = DATA[X], DATA["y"], DATA["w"]
    if engine == "xgboost":
        params = {"objective": "reg:quantileerror", "quantile_alpha": np.array(levels)}
        model = xgb.train(params | {"max_depth": 2}, xgb.DMatrix(x, y, weight=w), TREES)
        return model.inplace_predict(x)
    if engine == "lightgbm":
        params = {"objective": "quantile", "max_depth": 2, "learning_rate": 0.3, "verbosity": -1}
        models = (
            lgb.train(params | {"alpha": a}, lgb.Dataset(x, y, weight=w), TREES) for a in levels
        )
        return np.column_stack([model.predict(x) for model in models])
    loss = f"{'Multi' * (len(levels) > 1)}Quantile:alpha={','.join(map(str, levels))}"
    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    model = cb.CatBoostRegressor(TREES, 0.3, 2, loss_function=loss, random_seed=1, **quiet)
    return model.fit(x, y, sample_weight=w).predict(x)


@pytest.mark.parametrize("levels", [LEVELS, [0.8]])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_weighted_fit_equals_the_library(engine, levels, tmp_path):
    model = fit(booster(engine, levels))
    predicted, raw = model.predict(DATA), direct(engine, levels).reshape(len(DATA), -1)
    np.testing.assert_allclose(predicted, np.sort(raw), atol=1e-5)
    assert model.vi()["Variable"][0] == "a"
    shap = model.shap_values(DATA)[[*X, ".bias"]].sum(axis=1)
    np.testing.assert_allclose(shap, raw.ravel(), atol=1e-4)
    model.save(tmp_path / "model.zip")
    pd.testing.assert_frame_equal(tb.load(tmp_path / "model.zip").predict(DATA), predicted)


@pytest.mark.parametrize("engine", ENGINES)
def test_stopping_follows_the_mean_pinball_loss_in_the_users_units(engine):
    tiny = DATA.assign(y=1 + DATA["y"] * 1e-9)
    with mock.patch.object(
        training, "fit_with_validation", wraps=training.fit_with_validation
    ) as spy:
        model = fit(booster(engine, trees=60, learn_rate=0.6, stop_iter=2, validation=0.3), tiny)
    held = tiny.iloc[spy.call_args.args[3].dataset.row_metadata.source]
    errors = held[["y"]].to_numpy() - model.predict(held).to_numpy()
    loss = np.average((errors * (np.array(LEVELS) - (errors < 0))).mean(axis=1), weights=held["w"])
    assert 2 < model.best_iteration < 58
    tolerance = 1e-2 if engine == "catboost" else 1e-5  # it scores quantiles that may cross
    assert model.validation_log["loss"].min() * 1e9 == pytest.approx(loss * 1e9, rel=tolerance)
    assert loss < 0.4e-9


@pytest.mark.parametrize("engine", ENGINES)
def test_the_path_over_trees_equals_separate_fits(engine):
    split = tb.make_splits({"analysis": range(200), "assessment": range(200, 300)}, DATA)
    control, spec = tb.control_grid(save_pred=True, n_jobs=1), booster(engine, trees=tb.tune())
    results = spec.tune_grid("y ~ a + b", split, grid={"trees": [2, 5]}, control=control)
    for trees, shared in results.collect_predictions().groupby("trees"):
        alone = spec.set_args(trees=trees).fit("y ~ a + b", DATA[:200]).predict(DATA[200:])
        np.testing.assert_allclose(shared[alone.columns], alone, atol=1e-6)


@pytest.mark.parametrize(
    ("engine", "args"),
    [
        ("xgboost", {"rate_drop": 0.1, "mtry": 2, "sample_size": 0.8}),
        ("lightgbm", {"boosting": "rf", "sample_size": 0.8}),
        ("catboost", {"min_n": 5, "sample_size": 0.8, "loss_function": "MultiQuantile"}),
        ("catboost", {"model_shrink_rate": 0.01, "eval_metric": "Quantile"}),
        *((engine, {"stop_metric": tb.pinball_loss}) for engine in ENGINES),
    ],
    ids=str,
)
def test_other_settings_cover_the_outcome(engine, args):
    far = DATA.assign(y=DATA["y"] + 50)
    low, _, high = fit(booster(engine, stop_iter=3, **args), far).predict(far).to_numpy().T
    assert 0.65 < far["y"].between(low, high).mean() < 0.97
    assert (high - low).mean() < 4.5


@pytest.mark.parametrize(
    ("engine", "args", "message"),
    [
        ("xgboost", {"objective": "reg:squarederror"}, "does not suit quantile regression"),
        ("lightgbm", {"objective": "poisson"}, "does not suit quantile regression"),
        ("catboost", {"objective": "RMSE"}, "does not suit quantile regression"),
        ("xgboost", {"eval_metric": "rmse"}, "does not suit quantile regression"),
        ("lightgbm", {"metric": "rmse"}, "does not suit quantile regression"),
        ("xgboost", {"quantile_alpha": 0.5}, "quantile_levels"),
        ("lightgbm", {"alpha": 0.5}, "quantile_levels"),
        ("catboost", {"objective": "Quantile:alpha=0.5"}, "quantile_levels"),
        ("lightgbm", {"boosting": "dart"}, "dart"),
        ("catboost", {"monotone_constraints": {"a": 1}}, "monotone_constraints"),
    ],
)
def test_arguments_that_conflict_with_the_mode_are_refused(engine, args, message):
    with pytest.raises(tb.SpecError, match=message):
        fit(booster(engine, **args))


def test_an_offset_is_refused():
    with pytest.raises(tb.SpecError, match="offset only in regression"):
        booster("xgboost").fit("y ~ a + offset(b)", DATA)
