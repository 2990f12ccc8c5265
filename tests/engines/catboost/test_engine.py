"""Every argument that the catboost engine accepts works, in any units."""

import catboost as cb
import numpy as np
import pandas as pd
import pytest
from catboost.core import _check_train_params
from scipy.special import expit

import tidyboost as tb
from tests.engines.conformance_objectives import CLASSES, SIZES, check_conformance, table
from tidyboost.engines.catboost import engine

LOG_LOSSES = ["Poisson", "Tweedie:variance_power=1.50", "LogLinQuantile:alpha=0.50"]
PLAIN_LOSSES = ["RMSE", "MAE", "Quantile:alpha=0.60", "Expectile:alpha=0.60", "Lq:q=1.5", "Lq:q=3"]


def booster(trees=20, **native):
    main = {key: native.pop(key) for key in ("min_n", "mtry", "sample_size") if key in native}
    spec = tb.boost_tree("regression", trees=trees, learn_rate=0.3, tree_depth=3, **main)
    return spec.set_engine("catboost", thread_count=1, **native)


def predictions(spec, data):
    return spec.fit("y ~ .", data, seed=0).predict(data)[".pred"].to_numpy()


def formula_of(metric):
    """A metric of a table of `y` and `.pred`, written out."""
    name, _, option = metric.partition(":")
    k = float(option.partition("=")[2] or 0.5)

    def value(rows):
        y, p = rows["y"].to_numpy(), rows[".pred"].to_numpy()
        r, sided = np.abs(y - p), np.where(y > p, k, 1 - k)
        relative = r / np.maximum(1, y)
        return {
            "RMSE": lambda: np.mean(r**2) ** 0.5,
            "R2": lambda: np.mean(r**2) / y.var() - 1,
            "MAE": lambda: np.mean(r),
            "MedianAbsoluteError": lambda: np.median(r),
            "Quantile": lambda: np.mean(sided * r),
            "LogLinQuantile": lambda: np.mean(sided * r),
            "Expectile": lambda: np.mean(sided * r**2),
            "Lq": lambda: np.mean(r**k),
            "Huber": lambda: np.mean(np.where(r < k, r**2 / 2, k * (r - k / 2))),
            "LogCosh": lambda: np.mean(np.logaddexp(r, -r) - np.log(2)),
            "FairLoss": lambda: np.mean(k**2 * (r / k - np.log1p(r / k))),
            "NumErrors": lambda: np.mean(r > k),
            "MAPE": lambda: np.mean(relative),
            "RMSPE": lambda: np.mean(relative**2) ** 0.5,
            "SMAPE": lambda: np.mean(200 * r / (y + p)),
            "MSLE": lambda: np.mean((np.log1p(y) - np.log1p(p)) ** 2),
            "Poisson": lambda: np.mean(p - y * np.log(p)),
            "Tweedie": lambda: np.mean(p ** (2 - k) / (2 - k) - y * p ** (1 - k) / (1 - k)),
        }[name]()

    return value


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("loss", [*PLAIN_LOSSES, *LOG_LOSSES, "LogCosh", "MAPE", "RMSPE", "Huber"])
def test_numeric_losses_conform(loss, size):
    if not hasattr(cb.metrics, loss.partition(":")[0]):
        pytest.skip("this version of the library lacks the loss")
    loss = f"Huber:delta={size / 20}" if loss == "Huber" else loss
    link = "log" if loss in LOG_LOSSES else "identity"
    # The library's LogCosh is right to five decimal places, which is all that so small a one has.
    formula = None if (loss, size) == ("LogCosh", 0.3) else formula_of(loss)
    check_conformance(booster(loss_function=loss), size, link=link, loss=formula)


@pytest.mark.parametrize("outcome", CLASSES)
@pytest.mark.parametrize(
    "loss", ["CrossEntropy", "Focal:focal_alpha=0.5;focal_gamma=2", "MultiClass"]
)
def test_losses_of_classes_conform(loss, outcome):
    refused = outcome == "three" and loss != "MultiClass" and "does not suit"
    check_conformance(booster(loss_function=loss), outcome, refused=refused)


def test_one_against_all_conforms():
    def shares(margins):
        return expit(margins) / expit(margins).sum(axis=1, keepdims=True)

    check_conformance(booster(loss_function="MultiClassOneVsAll"), "three", link=shares)


@pytest.mark.parametrize("loss", ["RMSE", "Poisson", "Lq:q=3"])
@pytest.mark.parametrize(
    "metric",
    [
        *("RMSE", "R2", "MedianAbsoluteError", "Quantile:alpha=0.50", "Huber:delta=2", "LogCosh"),
        *("FairLoss:smoothness=2", "MAPE", "SMAPE", "MSLE", "Lq:q=2.50", *LOG_LOSSES),
    ],
)
def test_a_stopping_metric_is_that_of_the_predictions(metric, loss):
    data = table(20)
    spec = booster(loss_function=loss, eval_metric=metric)
    assert_logs_its_metric(spec, data, metric)


@pytest.mark.parametrize("metric", ["Quantile", "Quantile:alpha=0.612345"])
def test_a_metric_is_told_from_a_loss_of_its_name_without_a_file(metric, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = booster(loss_function="Quantile:alpha=0.70", eval_metric=metric, min_n=5)
    assert_logs_its_metric(spec, table(20), metric)
    assert not list(tmp_path.iterdir())


def assert_logs_its_metric(spec, data, metric):
    """The latest rows are the validation set."""
    model = spec.set_args(stop_iter=5, validation=0.25).fit("y ~ .", data, ordered=True, seed=0)
    expected = formula_of(metric)(model.augment(data[180:]))
    assert model.best_iteration > 2
    assert model.validation_log["loss"].min() == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("outcome", CLASSES)
@pytest.mark.parametrize("metric", ["AUC", "Accuracy", "Kappa", "F1", "BrierScore", "PRAUC"])
def test_metrics_of_classes_conform(metric, outcome):
    refused = outcome == "three" and metric in ("F1", "BrierScore", "PRAUC") and "does not suit"
    check_conformance(booster(eval_metric=metric), outcome, refused=refused)


@pytest.mark.parametrize("native", [{"scale_pos_weight": 15}, {"auto_class_weights": "Balanced"}])
def test_class_weights_reach_the_metric_that_stops(native):
    check_conformance(booster(**native), "rare")


def test_case_weights_reach_the_auc_that_stops():
    data = table("two").assign(w=np.arange(240) % 3 * 4 + 1)
    spec = booster(eval_metric="AUC", validation=0.25).set_mode("classification")
    flow = tb.workflow("y ~ noise", spec.set_args(stop_iter=3))
    model = flow.add_case_weights(tb.frequency_weights("w")).fit(data, ordered=True, seed=0)
    rows = model.augment(data[180:])
    expected = tb.roc_auc_vec(rows["y"], rows[".pred_a"], case_weights=rows["w"])
    assert -model.validation_log["loss"].min() == pytest.approx(expected)


@pytest.mark.parametrize("outcome", [50_000, *CLASSES])
@pytest.mark.parametrize(
    "native",
    [
        {"min_n": 5},
        {"max_leaves": 5, "one_hot_max_size": 3},
        {"boosting_type": "Ordered", "sample_size": 0.8},
        {"posterior_sampling": True},
        {"model_shrink_rate": 0.1, "model_shrink_mode": "Decreasing"},
    ],
    ids=str,
)
def test_grow_policies_and_boosting_types_conform(native, outcome):
    check_conformance(booster(**native), outcome)


@pytest.mark.parametrize(
    ("native", "outcome", "message"),
    [
        *(({"loss_function": name}, 20, "ranks") for name in ("YetiRank", "QueryRMSE")),
        ({"loss_function": "PairLogit"}, "two", "ranks"),
        ({"eval_metric": "NDCG"}, 20, "ranks"),
        *(({"loss_function": name}, 20, "not suit") for name in ("Cox", "RMSEWithUncertainty")),
        ({"eval_metric": "AUC"}, 20, "not suit"),
        ({"eval_metric": "RMSE"}, "two", "not suit"),
        ({"eval_metric": len}, 20, "must name"),
        ({"loss_function": "Huber:delta=1"}, 50_000, "too small"),
        ({"loss_function": "Huber:delta=1", "leaf_estimation_method": "Newton"}, 20, "Leave"),
        ({"loss_function": "Poisson", "eval_metric": "MAE", "langevin": True}, 20, "scale"),
        ({"loss_function": "Huber"}, 20, "delta"),
        ({"loss_function": "LogCosh", "monotone_constraints": {"signal": 1}}, 20, "Huber"),
        ({"scale_pos_weight": 2}, "three", "case weights"),
        ({"boosting_type": "Ordered", "min_n": 5}, 20, "Ordered boosting"),
        ({"grow_policy": "Region"}, 20, "Depthwise"),
        ({"min_n": 5, "simple_ctr": "BinarizedTargetMeanValue"}, "three", "symmetric"),
        ({"monotone_constraints": {"signal": 1}, "min_n": 5}, 20, "symmetric"),
        ({"monotone_constraints": {"signal": 1}}, "three", "multiclass"),
        ({"monotone_constraints": {"kind": 1}}, 20, "levels"),
        ({"monotone_constraints": [1, 0]}, 20, "3 columns"),
        ({"feature_weights": [1, 0.5]}, 20, "3 columns"),
        ({"device": "cuda", "mtry": 1}, 20, "on a GPU"),
    ],
    ids=str,
)
def test_what_cannot_work_is_refused_before_fitting(native, outcome, message):
    check_conformance(booster(**native), outcome, refused=message)


@pytest.mark.parametrize(
    ("loss", "scale", "message"), [("Poisson", -1, "never negative"), ("LogCosh", 1e-4, "little")]
)
def test_an_outcome_that_a_loss_cannot_fit_is_refused(loss, scale, message):
    data = table(20)
    with pytest.raises(tb.DataError, match=message):
        booster(loss_function=loss).fit("y ~ .", data.assign(y=data["y"] * scale))


@pytest.mark.parametrize("outcome", [20, "three"])
@pytest.mark.parametrize("native", [{"min_n": 500}, {"mtry": 1e-6, "counts": False}], ids=str)
def test_a_model_without_a_split_is_cut_and_explained(native, outcome):
    data, mode = table(outcome), "regression" if outcome == 20 else "classification"
    model = booster(**native).set_mode(mode).set_args(stop_iter=2).fit("y ~ .", data)
    values = model.shap_values(data)
    assert not values[["signal", "noise", "kind"]].any(axis=None)
    if outcome == 20:
        np.testing.assert_allclose(values[".bias"], model.predict(data)[".pred"])


def test_trees_that_are_not_symmetric_are_cut_at_the_best_round():
    data = table(20).assign(noise=lambda d: d["noise"].mask(d.index % 5 == 0))
    spec = booster(100, min_n=2, validation=0.3)
    stopped = spec.set_args(stop_iter=3).fit("y ~ .", data, seed=0)
    assert stopped.extract_fit_engine().tree_count_ == stopped.best_iteration < 97
    short = spec.set_args(trees=stopped.best_iteration).fit("y ~ .", data, seed=0)
    np.testing.assert_allclose(stopped.predict(data), short.predict(data), rtol=1e-12)


@pytest.mark.parametrize(
    "native",
    [
        *({"loss_function": loss} for loss in PLAIN_LOSSES),
        {"loss_function": "Huber:delta={}"},
        {"loss_function": "MAPE"},
        {"loss_function": "MAE", "monotone_constraints": {"signal": 1}},
        {"langevin": True, "diffusion_temperature": 1e30},
    ],
    ids=str,
)
@pytest.mark.parametrize(("scale", "shift"), [(2.0**-30, 0), (1, 1e9), (2.0**14, 0)])
def test_the_outcomes_units_do_not_change_the_fit(native, scale, shift):
    def in_units(scale):
        loss = native.get("loss_function", "RMSE").format(scale)
        return booster(**native | {"loss_function": loss})

    data = table(20)
    changed = data.assign(y=data["y"] * scale + shift)
    plain = predictions(in_units(1), data)
    other = (predictions(in_units(scale), changed) - shift) / scale
    assert np.std(other - data["y"]) == pytest.approx(np.std(plain - data["y"]), rel=0.1)
    assert np.mean(other) == pytest.approx(np.mean(plain), abs=0.3)


def test_log_cosh_fits_an_outcome_far_from_zero():
    data, spec = table(20), booster(loss_function="LogCosh")
    far = predictions(spec, data.assign(y=data["y"] + 1e9))
    np.testing.assert_allclose(far - 1e9, predictions(spec, data), atol=1e-4)


@pytest.mark.parametrize("loss", LOG_LOSSES)
def test_the_scale_of_a_rate_does_not_change_the_fit(loss):
    data, spec = table(0.3), booster(loss_function=loss)
    tiny = predictions(spec, data.assign(y=data["y"] * 2.0**-30))
    np.testing.assert_allclose(tiny * 2.0**30, predictions(spec, data), rtol=1e-6)


@pytest.mark.parametrize(
    ("metric", "scale", "shift"),
    [("RMSE", 1e-9, 0), ("Huber:delta=2e-9", 1e-9, 0), ("MAE", 1, 1e9), ("MAPE", 1, 1e4)],
)
def test_validation_losses_are_in_the_users_units(metric, scale, shift):
    data = table(20)
    changed = data.assign(y=data["y"] * scale + shift)
    assert_logs_its_metric(booster(eval_metric=metric), changed, metric)


def test_poisson_leaves_are_those_of_the_library_started_at_the_mean():
    x = np.arange(200) % 2.0
    y = np.random.default_rng(0).poisson(0.1 + 0.3 * x).astype(float)
    shared = {"loss_function": "Poisson", "leaf_estimation_iterations": 1, "l2_leaf_reg": 10}
    pool = cb.Pool(x[:, None], y, baseline=np.full(200, np.log(y.mean())))
    direct = cb.CatBoostRegressor(5, 0.3, 3, verbose=False, allow_writing_files=False, **shared)
    expected = y.mean() * direct.fit(pool).predict(x[:, None])
    ours = predictions(booster(5, **shared), pd.DataFrame({"x": x, "y": y}))
    np.testing.assert_allclose(ours, expected, rtol=1e-3)


@pytest.mark.parametrize("loss", ["Huber:delta=1", "Poisson"])
def test_steps_do_not_overshoot_a_strong_signal(loss):
    generator = np.random.default_rng(0)
    x = generator.normal(size=4000)
    mean = np.exp(2 * x) if loss == "Poisson" else 10 * np.sign(x) + 12
    data = pd.DataFrame({"x": x, "y": generator.poisson(mean).astype(float)})
    error = np.abs(predictions(booster(30, loss_function=loss), data) - mean)
    assert error.mean() < 0.15 * mean.mean()


@pytest.mark.parametrize("constraints", [{"signal": -1}, (0, 0, -1), "signal:-1"], ids=str)
def test_a_constraint_reaches_its_column(constraints):
    data = table(20)
    model = booster(monotone_constraints=constraints).fit("y ~ kind + noise + signal", data)
    line = data.assign(kind="low", noise=0).sort_values("signal")
    assert (np.diff(model.predict(line)[".pred"]) <= 1e-9).all()


@pytest.mark.parametrize("trees", [499, 500])
def test_a_gpu_is_given_options_that_the_library_accepts(trees, monkeypatch):
    given = {}

    def capture(model, *_, **__):
        given.update(model.get_params())
        raise InterruptedError

    monkeypatch.setattr(engine.cb.CatBoostRegressor, "fit", capture)
    with pytest.raises(tb.FitError, match="Interrupted"):
        booster(trees, device="cuda:1", sample_size=0.5).fit("y ~ .", table(20))
    _check_train_params(given | {"verbose": 0})
    wanted = {"task_type": "GPU", "devices": "1", "subsample": 0.5, "boosting_type": "Plain"}
    assert wanted.items() <= given.items()


def test_it_stops_early_when_most_trees_have_no_split():
    spec = tb.boost_tree("regression", trees=60, tree_depth=2, stop_iter=60)
    model = spec.set_engine("catboost", rsm=0.2).fit("Y ~ X", tb.datasets.sine())
    booster = model.extract_fit_engine()
    assert np.log2(booster.get_tree_leaf_counts()).sum() < booster.tree_count_
    assert booster.tree_count_ == model.best_iteration
