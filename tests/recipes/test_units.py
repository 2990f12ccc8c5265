"""What a step makes of a column does not depend on that column's units."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tidyboost as tb

RANDOM = np.random.default_rng(5)
UNITS = [(0, 1e-10), (0, 1e12), (1.7e9, 10)]
TABLE = pd.DataFrame({"x": RANDOM.normal(size=150), "z": RANDOM.normal(size=150)}).assign(
    holed=lambda d: (d["x"] ** 2).mask(d.index % 5 == 0),
    near=lambda d: d["x"] + RANDOM.normal(size=150) / 5,
)
STEPS = {
    "normalize": lambda rec: rec.step_normalize("x"),
    "range": lambda rec: rec.step_range("x"),
    "poly": lambda rec: rec.step_poly("x", degree=4),
    "ns": lambda rec: rec.step_ns("x", deg_free=4),
    "bs": lambda rec: rec.step_bs("x", deg_free=5),
    "spline_natural": lambda rec: rec.step_spline_natural("x"),
    "discretize": lambda rec: rec.step_discretize("x"),
    "pca": lambda rec: rec.step_pca("x", "near", "z", options={"center": True, "scale": True}),
    "zv": lambda rec: rec.step_zv("x").step_nzv("x").step_scale("x").step_center("x"),
    "corr": lambda rec: rec.step_corr("x", "near", "z").step_normalize(tb.any_of("x")),
    "impute_knn": lambda rec: rec.step_impute_knn("holed").step_rm("x"),
    "impute_linear": lambda rec: rec.step_impute_linear("holed").step_rm("x"),
    "impute_bag": lambda rec: rec.step_impute_bag("holed", trees=3, impute_with="x").step_rm("x"),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize(("shift", "scale"), UNITS)
def test_other_units_give_the_same_columns(step, shift, scale):
    rec, table = STEPS[step](tb.recipe("~ .", TABLE)), TABLE.assign(x=shift + scale * TABLE["x"])
    found, expected = rec.prep(table, seed=1).bake(table), rec.prep(seed=1).juice()
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)


@pytest.mark.parametrize("span", [3e7, 1e3])
def test_times_that_differ_by_seconds_are_not_linear_combinations(span):
    start = 1.7e9 + np.round(RANDOM.random(150) * span)
    end = start + RANDOM.integers(0, 400, 150)
    table = pd.DataFrame({"one": 1, "two": 2, "start": start, "end": end, "took": end - start})
    kept = tb.recipe("~ .", table).step_lincomb(tb.everything()).prep().juice()
    assert list(kept) == ["one", "start", "end"]


@pytest.mark.parametrize(
    ("step", "power", "scale"),
    [("BoxCox", -3, 1e9), ("BoxCox", 3, 1e-9), ("YeoJohnson", -3, 1e9), ("YeoJohnson", -3, -1e9)],
)
def test_a_power_transform_never_merges_values(step, power, scale):
    values = (5 + TABLE["x"]) ** (1 / power)
    rec = getattr(tb.recipe("~ x", pd.DataFrame({"x": values * scale})), f"step_{step}")
    ready = rec("x", limits=(-8, 8)).prep()
    found = ready.juice()["x"] * np.sign(scale)
    assert np.corrcoef(found, stats.boxcox(values)[0])[0, 1] > 1 - 1e-8
    if step == "YeoJohnson":
        assert ready.bake(pd.DataFrame({"x": [-1, 0, 1]}))["x"].is_monotonic_increasing


def test_smote_finds_the_same_neighbors_beside_a_time_in_seconds():
    table = pd.DataFrame(RANDOM.normal(size=(60, 20))).add_prefix("x").assign(y=np.arange(60) < 20)
    rec = tb.recipe("y ~ .", table).step_smote("y", seed=1)
    shifted = rec.prep(table.assign(x0=table["x0"] + 1.7e9)).juice()
    np.testing.assert_allclose(shifted["x1"], rec.prep().juice()["x1"])


@pytest.mark.parametrize(
    "step",
    [
        lambda rec: rec.step_zv("key").step_mutate(key="factor(key)"),
        lambda rec: rec.step_mutate(key=lambda d: d["key"].astype(str)),
        lambda rec: rec.step_num2factor("key", levels=list("abc"), transform=lambda x: x - 2**60),
        lambda rec: rec.step_integer("key"),
        lambda rec: rec,
    ],
)
def test_long_ids_stay_apart(step):
    table = pd.DataFrame({"key": 2**60 + np.array([1, 2, 3, 1])})
    ready = step(tb.recipe("~ key", table)).prep()
    for baked in (ready.juice(), ready.bake(table)):
        assert pd.factorize(baked["key"])[0].tolist() == [0, 1, 2, 0]
