"""The grower's engines and kknn fit as well in any units, and predict for any level."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb

SPECS = {
    "rpart": tb.decision_tree(),
    "ranger": tb.rand_forest(trees=20),
    "extratrees": tb.rand_forest(trees=20).set_engine("ranger", splitrule="extratrees"),
    "randomForest": tb.rand_forest(trees=20).set_engine("randomForest"),
    "gbm": tb.boost_tree(engine="gbm"),
    "kknn": tb.nearest_neighbor(),
}
OUTCOME_UNITS = [(2e-4, 0), (1e-12, 0), (1e15, 0), (1, 1e7), (1, 1e12)]
PREDICTOR_UNITS = [(1e-8, 0), (1e-30, 0), (100, 1.7e9), (1e20, 0)]


def table(seed):
    rng = np.random.default_rng(seed)
    a, b, g = rng.normal(size=400), rng.normal(size=400), rng.choice(list("pqr"), 400)
    y = a + b / 2 + (g == "p") + rng.normal(0, 0.3, 400)
    return pd.DataFrame({"a": a, "b": b, "g": g, "y": y})


def error(spec, data, weights=None):
    """The held-out RMSE, as a share of the outcome's SD."""
    train, test, role = data[::2], data[1::2], None
    if weights is not None:
        train, role = train.assign(w=weights), tb.importance_weights("w")
    model = spec.set_mode("regression").fit("y ~ .", train, case_weights=role, seed=1)
    return np.sqrt(np.mean((model.predict(test)[".pred"] - test["y"]) ** 2)) / data["y"].std()


@pytest.mark.parametrize("engine", SPECS)
@settings(max_examples=2)
@given(st.integers(0, 1000))
def test_the_units_of_the_outcome_or_a_predictor_do_not_change_the_error(engine, seed):
    spec, data = SPECS[engine], table(seed)
    # Numbers around 1e12 hold 13 binary places, and so can these without being rounded.
    data["y"] = np.round(data["y"] * 2**13) / 2**13
    expected = pytest.approx(error(spec, data), rel=0.01)
    for name, units in {"y": OUTCOME_UNITS, "a": PREDICTOR_UNITS}.items():
        for scale, shift in units:
            assert error(spec, data.assign(**{name: data[name] * scale + shift})) == expected


@pytest.mark.parametrize("engine", [name for name in SPECS if name != "kknn"])
@settings(max_examples=2)
@given(st.integers(0, 1000))
def test_the_size_of_the_weights_does_not_change_the_error(engine, seed):
    spec, data, weights = SPECS[engine], table(seed), np.random.default_rng(seed).uniform(1, 3, 200)
    expected = pytest.approx(error(spec, data, weights), rel=0.01)
    for size in (1e-200, 1 / weights.sum(), 1e5, 1e18):
        assert error(spec, data, weights * size) == expected


def test_small_steps_of_boosting_are_not_lost_on_an_outcome_far_from_zero():
    spec, data = tb.boost_tree(engine="gbm", trees=3000, learn_rate=0.002), table(0)
    far = data.assign(y=data["y"] + 1e13)
    assert error(spec, far) == pytest.approx(error(spec, data), rel=0.01)


@pytest.mark.parametrize("engine", SPECS)
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("recipe", [False, True])
def test_an_unseen_level_is_predicted_from_the_other_columns(engine, ordered, recipe):
    data = table(0)
    train = data.assign(g=pd.Categorical(data["g"], ordered=ordered))
    preprocessor = tb.recipe("y ~ .", train) if recipe else "y ~ ."
    model = SPECS[engine].set_mode("regression").fit(preprocessor, train, seed=1)
    with pytest.warns(tb.TidyboostWarning, match="not seen"):
        predicted = model.predict(data.assign(g="new"))[".pred"].to_numpy()
    assert np.sqrt(np.mean((predicted - data["y"].to_numpy()) ** 2)) < 0.75 * data["y"].std()
