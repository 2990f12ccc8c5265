"""Linear quantile regression is exact, whatever the rows, weights and units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import tidyboost as tb
from tidyboost.errors import SpecError

LEVELS = [0.1, 0.5, 0.9]


def quantreg(levels=LEVELS):
    return tb.linear_reg(engine="quantreg").set_mode("quantile regression", quantile_levels=levels)


def simulated(seed=0, rows=201):
    generator = np.random.default_rng(seed)
    data = pd.DataFrame(generator.uniform(0.1, 3, (rows, 3)), columns=["a", "b", "w"])
    return data.assign(y=1 + data["a"] - data["b"] + data["a"] * generator.normal(size=rows))


DATA = simulated()


def estimates(model):
    return model.tidy()["estimate"].to_numpy().reshape(len(LEVELS), -1)


def test_the_coefficients_are_those_of_scikit_learn():
    model = quantreg().fit("y ~ a + b", DATA, case_weights=tb.importance_weights("w"))
    table = model.tidy()
    assert list(table) == ["term", "estimate", "quantile_level"]
    for level in LEVELS:
        direct = QuantileRegressor(quantile=level, alpha=0)
        direct.fit(DATA[["a", "b"]], DATA["y"], sample_weight=DATA["w"])
        own = table[table["quantile_level"] == level]
        assert_allclose(own["estimate"], [direct.intercept_, *direct.coef_], atol=1e-9)


@settings(max_examples=20)
@given(
    st.integers(0, 1000),
    st.sampled_from([3, 12, 300]),
    st.sampled_from([0.01, 0.3, 0.5, 0.95]),
    st.sampled_from(["heavy tails", "ties", "mostly zeros"]),
)
def test_the_loss_is_the_least_possible(seed, rows, level, kind):
    generator = np.random.default_rng(seed)
    x = np.column_stack([generator.standard_t(2, (rows, 3)), generator.random((rows, 2)) < 0.02])
    y = x[:, 0] + generator.standard_t(1.5, rows)
    if kind == "ties":
        x, y = x.round(), y.round()
    elif kind == "mostly zeros":
        y *= generator.random(rows) < 0.3
    weights = generator.integers(0, 4, rows) + (np.arange(rows) == 0)
    ours = quantreg([level]).fit_xy(x, y, case_weights=weights).predict(x).iloc[:, 0]
    direct = QuantileRegressor(quantile=level, alpha=0).fit(x, y, weights).predict(x)
    losses = [mean_pinball_loss(y, p, alpha=level, sample_weight=weights) for p in (ours, direct)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-9)


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_the_fit_does_not_depend_on_origins_or_units(shift, scale):
    moved = DATA.assign(a=DATA["a"] * scale + shift, y=DATA["y"] * scale + shift)
    plain, other = (quantreg().fit("y ~ a + b", data).predict(data) for data in (DATA, moved))
    assert_allclose((other - shift) / scale, plain, atol=1e-5)


def test_the_size_of_an_outlier_has_no_effect():
    near, far = (DATA.assign(y=DATA["y"].mask(DATA.index == 0, size)) for size in (1e2, 1e13))
    assert_allclose(*(estimates(quantreg().fit("y ~ a + b", d)) for d in (near, far)), atol=1e-9)


def test_a_collinear_column_is_left_out():
    data = DATA.assign(both=DATA["a"] + DATA["b"], same=2.0)
    found = estimates(quantreg().fit("y ~ a + b + both + same", data))
    assert_allclose(found[:, :3], estimates(quantreg().fit("y ~ a + b", data)))
    assert np.isnan(found[:, 3:]).all()


def test_with_no_predictor_it_gives_the_sample_quantiles():
    expected = np.quantile(DATA["y"], LEVELS, method="inverted_cdf")
    assert_allclose(quantreg().fit("y ~ 1", DATA).predict(DATA[:1]).iloc[0], expected)


def test_an_offset_is_taken_from_the_outcome_and_added_back():
    model = quantreg().fit("y ~ a + offset(b)", DATA)
    rest = quantreg().fit("y ~ a", DATA.assign(y=DATA["y"] - DATA["b"]))
    assert_allclose(model.predict(DATA), rest.predict(DATA).add(DATA["b"], axis=0))


def test_it_is_saved_and_explained(tmp_path):
    model = quantreg().fit("y ~ a + b", DATA)
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(DATA).equals(model.predict(DATA))
    assert set(model.vi()["Variable"]) == {"a", "b"}
    with pytest.raises(SpecError, match="no intervals"):
        model.tidy(conf_int=True)


def test_the_default_engine_follows_the_mode():
    spec = tb.linear_reg().set_mode("quantile regression", quantile_levels=LEVELS)
    assert spec == quantreg()
    assert spec.set_mode("regression") == tb.linear_reg(engine="lm")


def test_a_chosen_engine_says_what_to_write():
    chosen = tb.linear_reg().set_engine("lm")
    with pytest.raises(SpecError, match=r"set_engine\(.quantreg.\)"):
        chosen.set_mode("quantile regression", quantile_levels=LEVELS).fit("y ~ a", DATA)
