"""lm and glm absorb a factor of many levels, and give what decomposing the whole matrix gives."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.engines.linear.absorbing import FactorMatrix

LEVELS = 120
SPECS = {
    "lm": (tb.linear_reg(), "amount"),
    "poisson": (tb.poisson_reg(), "count"),
    "probit": (tb.logistic_reg().set_engine("glm", link="probit"), "sold"),
}


def shops(rows=1200):
    """Each shop has one `region` and one `size`, so both are collinear with `shop`."""
    generator = np.random.default_rng(0)
    codes, x = np.arange(rows) % LEVELS, generator.normal(size=rows)
    return pd.DataFrame(
        {
            "x": x,
            "twice": 2 * x,
            "zero": 0.0,
            "time": 1.7e9 + generator.uniform(0, 100, rows),
            "shop": [f"s{code:03}" for code in codes],
            "region": [f"r{code // 25}" for code in codes],
            "size": generator.uniform(50, 90, LEVELS)[codes],
            "day": generator.choice(list("abc"), rows),
            "w": generator.uniform(0.5, 2, rows) * (codes != 7),
            "amount": x + generator.normal(size=LEVELS)[codes] + generator.normal(size=rows),
            "count": 1.0 + generator.poisson(np.exp(x / 2)),
            "sold": np.where(np.arange(rows) // LEVELS % 2, "yes", "no"),
        }
    )


def both_ways(monkeypatch, fit, absorbs=True):
    """The model as it is fitted, and as it is when no factor may be absorbed."""
    found, of = [], FactorMatrix.of
    monkeypatch.setattr(FactorMatrix, "of", lambda *args: found.append(of(*args)) or found[-1])
    quick = fit()
    assert (found[-1] is not None) == absorbs
    monkeypatch.setattr(FactorMatrix, "of", lambda *args: None)
    return quick, fit()


def assert_same(quick, slow, data, tolerance=1e-7):
    for read in (tb.tidy, tb.glance, lambda model: model.predict(data, "conf_int")):
        pd.testing.assert_frame_equal(read(quick), read(slow), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.parametrize(
    "terms",
    [
        "shop",
        "shop - 1",
        "x + shop + day + offset(zero + x / 9)",
        "region + size + x + shop",
        "shop + region + size + x",
        "zero + region + x + shop + twice + size - 1",
        "day + x:shop",
    ],
)
def test_an_absorbed_factor_gives_the_full_decomposition(monkeypatch, name, terms):
    (spec, outcome), data = SPECS[name], shops()
    formula = f"{outcome} ~ {terms}"
    assert_same(*both_ways(monkeypatch, lambda: spec.fit(formula, data)), data)


@pytest.mark.parametrize("name", SPECS)
def test_dummy_columns_are_absorbed_with_weights_and_an_empty_level(monkeypatch, name):
    (spec, outcome), data = SPECS[name], shops().astype({"shop": "category"})
    recipe = tb.recipe(f"{outcome} ~ x + shop + size", data).step_dummy("shop", one_hot=True)
    workflow = tb.workflow(recipe, spec).add_case_weights(tb.importance_weights("w"))
    assert_same(*both_ways(monkeypatch, lambda: workflow.fit(data)), data[data["w"] > 0])


def test_a_slope_for_each_level_is_decomposed_beside_the_absorbed_levels(monkeypatch):
    data, spec = shops(), tb.linear_reg()
    assert_same(*both_ways(monkeypatch, lambda: spec.fit("amount ~ shop + x:shop", data)), data)


def test_a_variable_far_from_zero_keeps_its_centering(monkeypatch):
    data, spec = shops(), tb.linear_reg()
    models = both_ways(monkeypatch, lambda: spec.fit("amount ~ time + shop", data), absorbs=False)
    assert_same(*models, data)


def test_with_more_columns_than_rows_the_same_ones_are_left_out(monkeypatch):
    data, spec = shops(LEVELS + 1), tb.linear_reg()
    quick, slow = both_ways(monkeypatch, lambda: spec.fit("amount ~ x + day + shop", data))
    np.testing.assert_allclose(quick.tidy()["estimate"], slow.tidy()["estimate"], atol=1e-8)


def test_levels_of_one_class_are_fitted_as_before(monkeypatch):
    data, spec = shops(), tb.logistic_reg()
    data.loc[data["shop"].isin(["s000", "s050", "s119"]), "sold"] = "yes"
    quick, slow = both_ways(monkeypatch, lambda: spec.fit("sold ~ region + x + shop", data))
    assert_same(quick, slow, data, tolerance=1e-4)
