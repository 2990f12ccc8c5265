"""LightGBM's arguments take effect or are refused, and the table's units change nothing."""

import json

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.engines.conformance_objectives import table
from tidyboost.engines.lightgbm.arguments import booster_params
from tidyboost.engines.lightgbm.engine import LightGBM

DATA = table(20).assign(y=lambda d: d["y"] + np.sin(np.arange(240)))
NUMBERS = DATA.drop(columns="kind")
X = NUMBERS[["signal", "noise"]].to_numpy()
QUIET = {"verbosity": -1, "num_threads": 1, "seed": 1}


def fit(data=DATA, **args):
    mode = "regression" if data["y"].dtype == float else "classification"
    spec = tb.boost_tree(mode, engine="lightgbm", trees=25, learn_rate=0.2)
    return spec.set_args(**args).fit("y ~ .", data, seed=0)


def predictions(data=DATA, **args):
    return fit(data, **args).predict(data)[".pred"].to_numpy()


# Each argument's value, and the power of the outcome's units in it.
WITH_UNITS = [
    {},
    {"loss_reduction": (30, 2), "lambda_l1": (5, 1), "lambda_l2": (9, 0)},
    {"max_delta_step": (2, 1), "cegb_penalty_split": (0.05, 2)},
    {"objective": ("huber", 0), "alpha": (2, 1), "loss_reduction": (5, 2)},
    {"objective": ("fair", 0), "fair_c": (2, 1), "lambda_l1": (1, 1)},
    {"objective": ("l1", 0), "loss_reduction": (3, 0), "lambda_l1": (1, 0)},
    {"objective": ("quantile", 0), "alpha": (0.7, 0)},
    {"boosting": ("dart", 0)},
    {"boosting": ("rf", 0), "sample_size": (0.5, 0)},
]


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-14, 0), (2.0**60, 0), (1, 1e8)])
@pytest.mark.parametrize("args", WITH_UNITS)
def test_arguments_and_losses_are_in_the_units_of_the_outcome(args, scale, shift):
    def fitted(scale, shift):
        own = {
            key: value * scale**power if power else value for key, (value, power) in args.items()
        }
        return fit(DATA.assign(y=DATA["y"] * scale + shift), validation=0.2, **own)

    plain, other = fitted(1, 0), fitted(scale, shift)
    found = (other.predict(DATA) - shift) / scale
    np.testing.assert_allclose(found, plain.predict(DATA), atol=1e-3)
    power = 1 if args.get("objective", [None])[0] in ("l1", "quantile") else 2
    losses = other.validation_log["loss"] / scale**power
    np.testing.assert_allclose(losses, plain.validation_log["loss"], rtol=1e-3)


@pytest.mark.parametrize("objective", ["poisson", "tweedie", "gamma"])
def test_a_log_link_learns_from_tiny_outcomes(objective):
    tiny = predictions(DATA.assign(y=DATA["y"] * 2.0**-32), objective=objective)
    np.testing.assert_allclose(tiny * 2.0**32, predictions(objective=objective), rtol=1e-3)


def test_what_32_bits_cannot_hold_and_no_rescaling_can_mend_is_refused():
    with pytest.raises(tb.DataError, match="32-bit"):
        fit(DATA.assign(y=DATA["y"].round() + 1e10), objective="poisson")
    with pytest.raises(tb.DataError, match="32-bit"):
        fit(DATA.assign(signal=DATA["signal"] + 1e10), linear_tree=True, linear_lambda=1)


def test_a_metric_of_ratios_sees_the_outcome_itself():
    far = DATA.assign(y=DATA["y"] + 1e5)
    ratios, errors = (fit(far, validation=0.2, metric=m).validation_log for m in ("mape", "l1"))
    np.testing.assert_allclose(ratios["loss"] * 1e5, errors["loss"], rtol=0.02)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 1.7e9), (1, 20240000), (1e-9, 0), (1e-60, 0), (1e60, 0)]
)
def test_the_units_of_a_predictor_do_not_matter(linear, scale, shift):
    plain = DATA.assign(signal=(DATA["signal"] * 100).round() + 400)
    moved = plain.assign(signal=plain["signal"] * scale + shift)
    ours, theirs = (np.std(predictions(d, linear_tree=linear) - d["y"]) for d in (moved, plain))
    assert ours == pytest.approx(theirs, rel=0.05)


@pytest.mark.parametrize(("objective", "key"), [("huber", "alpha"), ("fair", "fair_c")])
def test_a_robust_loss_keeps_an_ordinary_width_and_refuses_a_hopeless_one(objective, key):
    small = NUMBERS.assign(y=NUMBERS["y"] / 4)
    params = {"objective": objective, "learning_rate": 0.2, **QUIET}
    direct = lgb.train(params, lgb.Dataset(X, small["y"]), 25)
    np.testing.assert_allclose(predictions(small, objective=objective), direct.predict(X))
    with pytest.raises(tb.SpecError, match="would not converge"):
        fit(table(50_000), objective=objective, **{key: 1})


def test_dropout_is_the_library_on_the_centered_outcome():
    mean = NUMBERS["y"].mean()
    params = {"boosting": "dart", "learning_rate": 0.2, "boost_from_average": False, **QUIET}
    direct = lgb.train(params, lgb.Dataset(X, NUMBERS["y"] - mean), 25)
    model = fit(NUMBERS, boosting="dart", seed=1)
    np.testing.assert_allclose(model.predict(NUMBERS)[".pred"], direct.predict(X) + mean, atol=1e-4)
    np.testing.assert_allclose(
        model.extract_fit_engine().predict(X), model.predict(NUMBERS)[".pred"]
    )


def test_dropout_keeps_the_share_of_a_rare_class():
    data = table("rare", 900)
    found = fit(data, boosting="dart", drop_rate=0.5, tree_depth=1).predict(data, "prob")[".pred_a"]
    assert found.mean() == pytest.approx((data["y"] == "a").mean(), rel=0.15)


def test_dropout_ends_at_the_first_round_that_finds_no_split():
    args = {"boosting": "dart", "loss_reduction": 1000, "drop_rate": 0.1, "skip_drop": 0}
    model = fit(trees=200, **args)
    grown = model.extract_fit_engine().num_trees()
    assert 1 < grown < 200
    np.testing.assert_allclose(model.predict(DATA)[".pred"], predictions(trees=grown, **args))


@pytest.mark.parametrize("min_n", [58, 200])
def test_a_forest_counts_a_tree_with_no_split_as_the_mean(min_n):
    forest = {"boosting": "rf", "sample_size": 0.5}
    assert predictions(min_n=min_n, **forest).mean() == pytest.approx(DATA["y"].mean(), abs=0.3)
    rare = table("rare")
    found = fit(rare, min_n=200, **forest).predict(rare, "prob")[".pred_a"]
    np.testing.assert_allclose(found, (rare["y"] == "a").mean())


def test_a_loaded_forest_is_explained_as_before(tmp_path):
    model = fit(boosting="rf", sample_size=0.5)
    model.save(tmp_path / "forest.zip")
    summed = tb.load(tmp_path / "forest.zip").shap_values(DATA).sum(axis=1)
    np.testing.assert_allclose(summed, model.predict(DATA)[".pred"])


@pytest.mark.parametrize(
    "constraints", [{"signal": -1}, (0, 0, -1), np.array([0, 0, -1]), "0,0,-1"]
)
@pytest.mark.parametrize("method", ["basic", "advanced"])
def test_a_monotone_constraint_reaches_its_column(constraints, method):
    data = DATA[["kind", "noise", "signal", "y"]]
    model = fit(data, monotone_constraints=constraints, monotone_constraints_method=method)
    rising = data.assign(kind="top", noise=0.0).sort_values("signal")
    assert model.predict(rising)[".pred"].is_monotonic_decreasing


def test_constraints_that_are_all_zero_are_none():
    free = predictions(monotone_constraints=[0, 0, 0], monotone_constraints_method="advanced")
    np.testing.assert_array_equal(free, predictions())


def test_a_column_in_no_group_is_used_alone():
    model = fit(interaction_constraints=[["noise", "kind"]])
    grid = pd.DataFrame({"signal": [-1, 1, -1, 1], "noise": 0, "kind": ["low"] * 2 + ["top"] * 2})
    low, high = np.diff(model.predict(grid)[".pred"].to_numpy().reshape(2, 2)).ravel()
    assert low == pytest.approx(high)
    assert low > 4


def test_forced_splits_are_read_in_the_units_of_the_table(tmp_path):
    path, data = tmp_path / "splits.json", NUMBERS.assign(noise=NUMBERS["noise"] + 1.7e9)
    path.write_text(json.dumps({"feature": 1, "threshold": 1.7e9}))
    tree = (
        fit(data, forcedsplits_filename=str(path)).extract_fit_engine().dump_model()["tree_info"][0]
    )
    assert tree["tree_structure"]["threshold"] == pytest.approx(1.7e9, abs=0.1)
    for text in ('{"feature": "noise", "threshold": 0}', '{"feature": -1}', "{"):
        path.write_text(text)
        with pytest.raises(tb.SpecError, match="forcedsplits_filename"):
            fit(data, forcedsplits_filename=str(path))


def test_a_numbered_device_is_split_as_the_library_wants(monkeypatch):
    def prepare(self, train, args, run):
        params = booster_params(train, args, self.library_args(args), run)
        raise tb.SpecError(f"{params['device_type']} number {params['gpu_device_id']}")

    monkeypatch.setattr(LightGBM, "prepare", prepare)
    with pytest.raises(tb.SpecError, match="cuda number 1"):
        fit(device="cuda:1")


SIGNS = {"monotone_constraints": {"signal": 1}}


@pytest.mark.parametrize(
    ("outcome", "args", "message"),
    [
        (20, {"monotone_constraints": [0, 0, 1]}, "levels"),
        (20, {"monotone_constraints": {"kind": 1}}, "levels"),
        (20, {"monotone_constraints": [1, 0]}, "3 columns"),
        (20, {"monotone_constraints_method": "advanced"}, "does nothing without"),
        (20, {**SIGNS, "monotone_constraints_method": "best"}, "one of"),
        (20, {**SIGNS, "objective": "quantile"}, "would break"),
        (20, {**SIGNS, "linear_tree": True}, "would break"),
        (20, {**SIGNS, "forcedsplits_filename": "splits.json"}, "cannot combine"),
        ("three", SIGNS, "every class"),
        (20, {"interaction_constraints": [[0, 3]]}, "names 3"),
        (20, {"feature_contri": [1, 1]}, "3 columns"),
        (20, {"max_bin_by_feature": {"signal": 9}}, "3 columns"),
        (20, {"forcedbins_filename": "absent.json"}, "JSON file"),
        (20, {"alpha": 0.5, "objective": "l2"}, "lambda_l1"),
        (20, {"objective": "huber", "metric": "quantile"}, "both"),
        (20, {"drop_rate": 0.2}, "dart"),
        (20, {"top_rate": 0.2}, "goss"),
        (20, {"tweedie_variance_power": 1.2}, "tweedie"),
        (20, {"objective": "poisson", "reg_sqrt": True}, "works with"),
        (20, {"objective": "gamma", "boost_from_average": False}, "diverge"),
        (20, {"label_gain": [0, 1]}, "ranking"),
        (20, {"feature_pre_filter": True}, "min_n"),
        (20, {"boosting": "rf"}, "below 1"),
        (20, {"boosting": "rf", "sample_size": 0.5, "linear_tree": True}, "cannot combine"),
        (20, {"boosting": "goss", "sample_size": 0.5}, "GOSS"),
        (20, {"sample_size": 0.5, "bagging_freq": 0}, "does nothing"),
        (20, {"linear_tree": "false"}, "True or False"),
        (20, {"use_quantized_grad": True, "linear_tree": True}, "cannot combine"),
        (20, {"use_quantized_grad": True, "num_grad_quant_bins": 1000}, "overflows"),
        ("three", {"is_unbalance": True}, "works with"),
        ("two", {"is_unbalance": True, "scale_pos_weight": 2}, "only one"),
        ("two", {"objective": "xentropy", "neg_bagging_fraction": 0.5}, "works with"),
        ("two", {"sample_size": 0.5, "neg_bagging_fraction": 0.5}, "only one"),
    ],
)
def test_what_would_crash_mislead_or_do_nothing_is_refused(outcome, args, message):
    with pytest.raises(tb.SpecError, match=message):
        fit(table(outcome), **args)


@pytest.mark.parametrize(
    ("low", "args"),
    [(-1, {"objective": "poisson"}), (0, {"objective": "gamma"}), (-1, {"metric": "tweedie"})],
)
def test_an_outcome_outside_the_range_of_a_loss_is_refused(low, args):
    with pytest.raises(tb.DataError, match="goes down to"):
        fit(DATA.assign(y=DATA["y"].where(DATA["signal"] > 0, low)), stop_iter=3, **args)


def test_a_dependent_argument_can_be_tuned_beside_its_setting():
    spec = tb.boost_tree("regression", trees=5)
    spec = spec.set_engine("lightgbm", boosting=tb.tune(), drop_rate=0.5, skip_drop=0)
    folds = tb.vfold_cv(DATA, v=2, seed=0)
    both = spec.tune_grid("y ~ .", folds, grid={"boosting": ["dart", "gbdt"]}, metrics=tb.rmse)
    for boosting, mean in both.collect_metrics()[["boosting", "mean"]].itertuples(index=False):
        alone = spec.set_args(boosting=boosting).fit_resamples("y ~ .", folds, metrics=tb.rmse)
        assert mean == pytest.approx(alone.collect_metrics()["mean"].item())
