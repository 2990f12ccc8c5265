"""xgboost's fits do not depend on units, and its arguments and losses are in the user's."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.engines.conformance_objectives import table
from tests.engines.xgboost.test_objectives import NUMERIC_METRICS

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deprecated")

D, NEW = table(20, 400), table(20, 400, seed=1)
TINY = 2.0**-16
SIGNS = tuple(map(int, xgb.__version__.split(".")[:2])) < (3, 4)


def xgboost(**args):
    return tb.boost_tree("regression", trees=20, tree_depth=3).set_args(**args)


def predict(spec, scale=1.0, shift=0.0, data=D):
    """Predictions, in the table's units, from a fit in other units."""
    model = spec.fit("y ~ .", data.assign(y=data["y"] * scale + shift), seed=0)
    return (model.predict(NEW)[".pred"] - shift) / scale


def error(predicted):
    return tb.rmse_vec(NEW["y"], predicted)


def squared_error(margin, rows):
    return margin - rows.get_label(), np.ones(len(margin))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("objective", "shifts"),
    [
        *((f"reg:{loss}error", True) for loss in ("squared", "absolute", "pseudohuber")),
        *((name, False) for name in ("count:poisson", "reg:gamma", "reg:tweedie", squared_error)),
    ],
)
def test_units_do_not_change_the_quality_of_a_fit(objective, shifts, seed):
    spec = xgboost(objective=objective)
    generator = np.random.default_rng(seed)
    scale = 10 ** (generator.uniform(-1, 1) + [-8, 4, 14][seed])
    shift = scale * 10 ** generator.uniform(5, 9) * shifts
    assert error(predict(spec, scale, shift)) == pytest.approx(error(predict(spec)), rel=0.1)


@pytest.mark.parametrize(
    ("args", "powers"),
    [
        ({"loss_reduction": 30, "alpha": 9, "lambda_": 5}, {"loss_reduction": 2, "alpha": 1}),
        ({"max_delta_step": 1, "base_score": 17}, {"max_delta_step": 1, "base_score": 1}),
        (
            {"objective": "reg:pseudohubererror", "huber_slope": 1.5, "loss_reduction": 4},
            {"huber_slope": 1, "loss_reduction": 2},
        ),
        (
            {"objective": "reg:absoluteerror", "loss_reduction": 3, "alpha": 2},
            {} if SIGNS else {"loss_reduction": 2, "alpha": 1},
        ),
        ({"booster": "gblinear", "tree_depth": None, "alpha": 1, "lambda_": 0.1}, {"alpha": 1}),
    ],
    ids=str,
)
def test_arguments_are_in_the_users_units(args, powers):
    converted = args | {name: args[name] * TINY**power for name, power in powers.items()}
    np.testing.assert_allclose(
        predict(xgboost(**converted), TINY), predict(xgboost(**args)), rtol=1e-3
    )


def test_a_starting_score_is_shifted_with_the_outcome():
    far = predict(xgboost(base_score=1e9 + 17, trees=2), shift=1e9)
    np.testing.assert_allclose(far, predict(xgboost(base_score=17, trees=2)), rtol=1e-5)


@pytest.mark.parametrize(
    ("metric", "scale", "shift"),
    [
        *((name, 1e-3, 0) for name in ("rmse", "mape", "rmsle", "mphe", "tweedie-nloglik@1.5")),
        *((name, 1, 1e9) for name in ("mae", "mphe")),
    ],
)
def test_validation_losses_are_in_the_users_units(metric, scale, shift, monkeypatch):
    data = D.assign(y=D["y"] * scale + shift)
    held = np.arange(300, 400)
    monkeypatch.setattr(
        "tidyboost.fitting.preprocessing.inner_split", lambda *_, **__: (np.arange(300), held)
    )
    model = xgboost(eval_metric=metric, validation=0.25).fit("y ~ .", data)
    assert len(model.rescalings) == 1
    expected = NUMERIC_METRICS[metric](model.augment(data.iloc[held]))
    assert model.validation_log["loss"].iloc[-1] == pytest.approx(expected, rel=1e-3)


def test_a_users_objective_sees_the_users_units_and_starts_at_its_own_best_constant():
    def upper_expectile(margin, rows):
        np.testing.assert_allclose(rows.get_label(), D["y"] * TINY)
        weight = np.where(margin < rows.get_label(), 0.9, 0.1)
        return weight * (margin - rows.get_label()), weight

    start = predict(xgboost(objective=upper_expectile, trees=1, learn_rate=1e-9), TINY)[0]
    above, below = np.maximum(D["y"] - start, 0).sum(), np.maximum(start - D["y"], 0).sum()
    assert below / above == pytest.approx(9, rel=0.01)


@pytest.mark.parametrize("size", [20, 50_000])
def test_pseudo_huber_resists_outliers_at_any_size(size):
    wild = D.assign(y=D["y"].mask(D.index % 10 == 0, 2000))
    robust = predict(xgboost(objective="reg:pseudohubererror"), size / 20, data=wild)
    assert error(robust) < 1.25 * error(predict(xgboost()))


def test_squared_log_error_fits_as_well_as_the_log_of_the_outcome_does():
    skewed, truth = D.assign(y=(D["y"] / 4) ** 6), np.log1p((NEW["y"] / 4) ** 6)
    direct = predict(xgboost(objective="reg:squaredlogerror", trees=60), data=skewed)
    logged = predict(xgboost(trees=60), data=skewed.assign(y=np.log1p(skewed["y"])))
    assert tb.rmse_vec(truth, np.log1p(direct.clip(0))) < 1.3 * tb.rmse_vec(truth, logged)


@pytest.mark.parametrize("objective", ["reg:pseudohubererror", squared_error])
def test_an_outcome_near_the_librarys_start_gets_the_librarys_fit(objective):
    data = D[["signal", "noise"]].assign(y=(D["y"] - 20) / 5)
    rows = xgb.DMatrix(data[["signal", "noise"]], data["y"])
    named = {"objective": objective} if isinstance(objective, str) else {}
    direct = xgb.train({"max_depth": 3, **named}, rows, 20, obj=None if named else objective)
    model = xgboost(objective=objective).fit("y ~ .", data)
    np.testing.assert_allclose(model.predict(data)[".pred"], direct.predict(rows), atol=1e-6)


@pytest.mark.parametrize(
    ("objective", "change", "message"),
    [
        ("reg:gamma", lambda y: y + 1e5, "too little"),
        ("count:poisson", lambda y: y + 1e7, "too little"),
        (squared_error, lambda y: y + 1e7, "too little"),
        ("reg:squaredlogerror", lambda y: y * 1e-5, "too little"),
        ("reg:gamma", lambda y: y - y.min(), "above 0"),
        ("count:poisson", lambda y: y - 20, "0 or more"),
        ("reg:squaredlogerror", lambda y: y - 20, "above -1"),
    ],
)
def test_an_outcome_that_an_objective_cannot_fit_is_refused(objective, change, message):
    with pytest.raises(tb.DataError, match=message):
        xgboost(objective=objective).fit("y ~ .", D.assign(y=change(D["y"])))


def test_a_relative_metric_is_refused_for_an_outcome_far_from_zero():
    with pytest.raises(tb.DataError, match=r"too little.*'mape'"):
        xgboost(eval_metric="mape", stop_iter=3).fit("y ~ .", D.assign(y=D["y"] + 1e9))


def test_each_objective_of_a_search_gets_units_that_suit_it():
    data, objectives = D.assign(y=D["y"] * TINY), ["reg:squarederror", "count:poisson"]
    split = tb.initial_split(data, seed=1)
    grid = {"objective": objectives}
    results = xgboost(objective=tb.tune()).tune_grid("y ~ .", split, grid=grid, metrics=tb.rmse)
    alone = [
        xgboost(objective=name).last_fit("y ~ .", split, metrics=tb.rmse) for name in objectives
    ]
    scores = results.collect_metrics().set_index("objective")["mean"][objectives]
    expected = [fit.collect_metrics()[".estimate"][0] for fit in alone]
    np.testing.assert_allclose(scores, expected, rtol=1e-3)


def test_the_missing_code_is_in_the_users_units():
    x = np.arange(200) * 1e-8
    data = pd.DataFrame({"x": np.where(np.arange(200) % 4, x, -1.0), "y": np.sin(x * 1e7)})
    coded = xgboost(missing=-1).fit("y ~ x", data).predict(data)
    blank = data.assign(x=data["x"].mask(data["x"] < 0))
    pd.testing.assert_frame_equal(coded, xgboost().fit("y ~ x", blank).predict(blank))
