"""Offsets in the three boosting libraries, against each library called directly."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy.optimize import brentq
from scipy.special import expit

import tidyboost as tb
from tidyboost.engines import storage

lgb, cb = pytest.importorskip("lightgbm"), pytest.importorskip("catboost")

FORMULA, X, TREES = "y ~ a + b + offset(o)", ["a", "b"], 6
INVERSE = {"log": np.exp, "identity": np.asarray, "logit": expit}
OBJECTIVES = {
    "xgboost": {"log": "count:poisson", "identity": "reg:squarederror", "logit": "binary:logistic"},
    "lightgbm": {"log": "poisson", "identity": "regression", "logit": "binary"},
    "catboost": {"log": "Poisson", "identity": "RMSE", "logit": "Logloss"},
}


def table(link, rows=300, seed=0):
    """Rows whose intercept is far from 0, so that a booster that starts there is far off."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(rows, 2)).round(2), columns=X)
    data["o"], data["w"] = random.normal(6, 0.7, rows), random.integers(1, 4, rows) / 2
    mean = INVERSE[link](data["o"] - 5 + 0.6 * data["a"])
    draw = {"log": random.poisson, "identity": random.normal}.get(link)
    return data.assign(y=draw(mean) if draw else random.binomial(1, mean))


def booster(engine, link, **args):
    mode = "classification" if link == "logit" else "regression"
    spec = tb.boost_tree(mode, trees=TREES, tree_depth=2, learn_rate=0.3)
    spec = spec.set_engine(engine, seed=1, objective=OBJECTIVES[engine][link])
    return spec.set_args(**args)


def weighted(spec, formula=FORMULA):
    return tb.workflow(formula, spec).add_case_weights(tb.exposure_weights("w"))


def values(model, data, **args):
    """The predicted numbers, or the probabilities of the second class."""
    kind = "prob" if model.outcome.mode == "classification" else "numeric"
    return model.predict(data, type=kind, **args).iloc[:, -1].to_numpy()


def direct(engine, link, train, new, intercept):
    """The margins of the library's own fit."""
    x, y, w, start = train[X], train["y"], train["w"], train["o"] + intercept
    name = OBJECTIVES[engine][link]
    if engine == "xgboost":
        matrix = xgb.DMatrix(x, y, weight=w, base_margin=start)
        model = xgb.train({"objective": name, "max_depth": 2, "nthread": 1}, matrix, TREES)
        return model.predict(
            xgb.DMatrix(new[X], base_margin=new["o"] + intercept), output_margin=True
        )
    if engine == "lightgbm":
        params = {"objective": name, "max_depth": 2, "learning_rate": 0.3, "verbosity": -1}
        model = lgb.train(params, lgb.Dataset(x, y, weight=w, init_score=start), TREES)
        return model.predict(new[X], raw_score=True) + new["o"] + intercept
    params = {"loss_function": name, "depth": 2, "learning_rate": 0.3, "iterations": TREES}
    params |= {"random_seed": 1, "verbose": False, "allow_writing_files": False, "thread_count": 1}
    params |= {"leaf_estimation_iterations": 10} if link == "log" else {}
    model = cb.CatBoost(params | STEADY[engine]).fit(cb.Pool(x, y, weight=w, baseline=start))
    return model.predict(new[X], "RawFormulaVal") + new["o"] + intercept


# CatBoost's draws and its penalty depend on the units of its labels, which tidyboost chooses.
STEADY = {"catboost": {"bootstrap_type": "No", "random_strength": 0, "l2_leaf_reg": 0}}


@pytest.mark.parametrize("link", INVERSE)
@pytest.mark.parametrize("engine", OBJECTIVES)
def test_a_fit_equals_the_library_started_at_the_overall_rate(engine, link, tmp_path):
    train, new = table(link), table(link, 50, seed=1)
    intercept = brentq(lambda c: train["w"] @ (train["y"] - INVERSE[link](train["o"] + c)), -9, 9)
    margins = direct(engine, link, train, new, intercept)
    model = weighted(booster(engine, link, **STEADY.get(engine, {}))).fit(train)
    np.testing.assert_allclose(values(model, new), INVERSE[link](margins), rtol=1e-3, atol=1e-5)
    shap = model.shap_values(new).drop(columns=".level", errors="ignore").sum(axis=1)
    np.testing.assert_allclose(INVERSE[link](shap), values(model, new), rtol=1e-4, atol=1e-5)
    model.save(tmp_path / "model.zip")
    np.testing.assert_array_equal(values(tb.load(tmp_path / "model.zip"), new), values(model, new))
    own = model.extract_fit_engine()  # which predicts at an offset of 0
    raw = {
        "xgboost": lambda: own.inplace_predict(new[X], predict_type="margin"),
        "lightgbm": lambda: own.predict(new[X], raw_score=True),
        "catboost": lambda: own.predict(new[X], "RawFormulaVal"),
    }[engine]()
    np.testing.assert_allclose(raw + new["o"], shap, atol=1e-4)


def squared_error(margin, matrix):
    return matrix.get_weight() * (margin - matrix.get_label()), matrix.get_weight()


@pytest.mark.parametrize(
    ("engine", "link", "args"),
    [
        *(("xgboost", "log", {"objective": name}) for name in ("reg:gamma", "reg:tweedie")),
        ("xgboost", "log", {"booster": "gblinear", "tree_depth": None}),
        ("xgboost", "identity", {"objective": "reg:quantileerror", "quantile_alpha": 0.6}),
        *(
            ("xgboost", "identity", {"objective": name})
            for name in ("reg:absoluteerror", "reg:pseudohubererror", squared_error)
        ),
        *(("lightgbm", "log", {"objective": name}) for name in ("gamma", "tweedie")),
        *(("lightgbm", "identity", {"objective": name}) for name in ("l1", "huber", "fair")),
        ("lightgbm", "log", {"boosting": "dart"}),
        ("catboost", "log", {"objective": "Tweedie:variance_power=1.3"}),
        ("catboost", "log", {"monotone_constraints": {"a": 1}}),
        *(
            ("catboost", "identity", {"objective": name})
            for name in ("MAE", "Quantile:alpha=0.6", "Huber:delta=1", "Lq:q=1.5")
        ),
    ],
    ids=lambda value: str(value).partition(" at 0x")[0],
)
@pytest.mark.filterwarnings("ignore:(?s).*gblinear` is deprecated")
def test_the_intercept_takes_up_any_constant_in_the_offset(engine, link, args):
    data = table(link).assign(y=lambda rows: rows["y"] + 0.5)
    moved, flow = data.assign(o=data["o"] + 7), weighted(booster(engine, link, **args))
    predicted = values(flow.fit(data), data)
    np.testing.assert_allclose(values(flow.fit(moved), moved), predicted, rtol=2e-3, atol=2e-3)
    assert predicted.mean() == pytest.approx(data["y"].mean(), rel=0.25)
    assert np.corrcoef(predicted, data["y"])[0, 1] > 0.55


@pytest.mark.parametrize("engine", OBJECTIVES)
def test_stopping_and_the_path_use_the_offset(engine):
    data = table("log")
    split = tb.make_splits({"analysis": range(200), "assessment": range(200, 300)}, data)
    spec, control = booster(engine, "log"), tb.control_grid(save_pred=True, n_jobs=1)
    marked = spec.set_args(trees=tb.tune())
    results = marked.tune_grid(FORMULA, split, grid={"trees": [2, 5]}, control=control)
    alone = spec.set_args(trees=2).fit(FORMULA, data[:200])
    shared = results.collect_predictions().query("trees == 2")[".pred"]
    np.testing.assert_allclose(shared, values(alone, data[200:]), rtol=1e-5)
    rmse = {"metric" if engine == "lightgbm" else "eval_metric": "rmse"}
    rmse = {"eval_metric": "RMSE"} if engine == "catboost" else rmse
    own, ours, default = (
        spec.set_args(stop_iter=3, validation=0.3, **args).fit(FORMULA, data, seed=0).validation_log
        for args in (rmse, {"stop_metric": tb.rmse}, {})
    )
    np.testing.assert_allclose(own["loss"], ours["loss"], rtol=1e-4)
    assert default["loss"].iloc[-1] < default["loss"].iloc[0]


@pytest.mark.parametrize("engine", OBJECTIVES)
def test_the_offset_is_of_the_second_class_whichever_is_the_event(engine):
    data = table("logit")
    spec = booster(engine, "logit", **STEADY.get(engine, {}))
    first, second = (spec.set_args(event_level=e).fit(FORMULA, data) for e in ("first", "second"))
    np.testing.assert_allclose(values(first, data), values(second, data), atol=1e-4)


@pytest.mark.parametrize("engine", OBJECTIVES)
def test_a_sparse_matrix_takes_the_offset(engine, monkeypatch):
    data = table("log").assign(kind=np.arange(300) % 100).astype({"kind": str})
    recipe = tb.recipe("y ~ a + kind + o", data).update_role("o", new_role="offset")
    flow = tb.workflow(recipe.step_dummy("kind"), booster(engine, "log", **STEADY.get(engine, {})))
    dense = values(flow.fit(data), data)
    monkeypatch.setattr(storage, "_MIN_SPARSE_CELLS", 0)
    np.testing.assert_allclose(values(flow.fit(data), data), dense, rtol=1e-4)


def test_without_an_intercept_it_is_xgboosts_plain_base_margin():
    data = table("log").assign(o=lambda rows: rows["o"] - 5)
    model = weighted(booster("xgboost", "log", boost_from_average=False)).fit(data)
    expected = np.exp(direct("xgboost", "log", data, data, 0))
    np.testing.assert_allclose(values(model, data), expected, rtol=1e-5)


def test_a_stop_metric_sees_lightgbms_base_score_under_dropout():
    spec = booster("lightgbm", "log", boosting="dart", drop_rate=0.5, validation=0.3)
    own, ours = (
        spec.set_args(**args).fit("y ~ a + o", table("log"), seed=0).validation_log["loss"]
        for args in ({"metric": "rmse"}, {"stop_metric": tb.rmse})
    )
    np.testing.assert_allclose(own, ours, rtol=1e-6)


@pytest.mark.parametrize(
    ("engine", "link", "args", "message"),
    [
        *((name, "log", {"objective": None}, OBJECTIVES[name]["log"]) for name in OBJECTIVES),
        ("xgboost", "logit", {"objective": None}, "binary:logistic"),
        ("xgboost", "logit", {"objective": "binary:hinge"}, "has no identity, log or logit link"),
        ("lightgbm", "logit", {"objective": "multiclass"}, "a score for each class"),
        ("catboost", "logit", {"objective": "MultiClass"}, "a score for each class"),
        ("lightgbm", "identity", {"boosting": "rf", "sample_size": 0.5}, "averages its trees"),
        ("lightgbm", "logit", {"sigmoid": 2}, "changes the link"),
        ("catboost", "log", {"langevin": True}, "shrink"),
    ],
)
def test_an_offset_with_no_clear_scale_is_refused(engine, link, args, message):
    with pytest.raises(tb.SpecError, match=message):
        booster(engine, link, **args).fit(FORMULA, table(link))


def test_an_exposure_that_was_not_logged_is_refused():
    data = table("log").assign(o=lambda rows: np.exp(rows["o"]))
    with pytest.raises(tb.DataError, match=r"log\(exposure\)"):
        booster("xgboost", "log").fit(FORMULA, data)


def test_an_outcome_too_small_for_xgboost_is_refused():
    data = table("identity")
    with pytest.raises(tb.DataError, match="change its units"):
        booster("xgboost", "identity").fit(FORMULA, data.assign(y=data.y / 1e6, o=data.o / 1e6))
