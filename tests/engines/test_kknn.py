"""Nearest neighbours equal kknn's formulas, worked out the slow way, and values that R printed."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

import tidyboost as tb
from tests.tables import from_r, read

PENGUINS = read("penguins").dropna(ignore_index=True)
COLUMNS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]
KERNELS = {
    "rectangular": lambda u, i, k, d: 1,
    "triangular": lambda u, i, k, d: 1 - u,
    "epanechnikov": lambda u, i, k, d: 1 - u**2,
    "biweight": lambda u, i, k, d: (1 - u**2) ** 2,
    "triweight": lambda u, i, k, d: (1 - u**2) ** 3,
    "cos": lambda u, i, k, d: math.cos(u * math.pi / 2),
    "inv": lambda u, i, k, d: 1 / u,
    "gaussian": lambda u, i, k, d: NormalDist().pdf(u * NormalDist().inv_cdf(1 / (2 * (k + 1)))),
    "rank": lambda u, i, k, d: k + 1 - i,
    "optimal": lambda u, i, k, d: (
        1 + d / 2 - d / (2 * k ** (2 / d)) * (i ** (1 + 2 / d) - (i - 1) ** (1 + 2 / d))
    ),
}


def slow_mean(x, y, row, k, kernel, power):
    distances = (np.abs((x - row) / x.std(axis=0, ddof=1)) ** power).sum(axis=1) ** (1 / power)
    nearest = np.argsort(distances, kind="stable")
    reach = np.clip(distances[nearest[:k]] / distances[nearest[k]], 1e-6, 1 - 1e-6)
    weights = [KERNELS[kernel](u, i, k, x.shape[1]) for i, u in enumerate(reach, 1)]
    return np.average(y[nearest[:k]], weights=weights)


@pytest.mark.parametrize("power", [0.5, 1, 2])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_follows_its_formula(kernel, power):
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(70, 3)) * [1, 10, 100], generator.normal(size=60)
    spec = tb.nearest_neighbor("regression", neighbors=6, weight_func=kernel, dist_power=power)
    expected = [slow_mean(x[:60], y, row, 6, kernel, power) for row in x[58:]]
    np.testing.assert_allclose(spec.fit_xy(x[:60], y).predict(x[58:])[".pred"], expected)


def test_equal_votes_are_scikit_learns_on_scaled_columns():
    x = PENGUINS[COLUMNS] + np.random.default_rng(0).normal(0, 0.01, (len(PENGUINS), 3))
    spec = tb.nearest_neighbor("classification", neighbors=7, weight_func="rectangular")
    got = spec.fit_xy(x[::2], PENGUINS["island"][::2]).predict(x[1::2], "prob")
    scaled = x / x[::2].std()
    direct = KNeighborsClassifier(7).fit(scaled[::2], PENGUINS["island"][::2])
    np.testing.assert_allclose(got, direct.predict_proba(scaled[1::2]))


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 20]))
def test_with_tied_distances_any_count_equals_a_separate_fit(seed, width):
    generator = np.random.default_rng(seed)
    x = generator.integers(0, 2, (6, width))[generator.integers(6, size=60)]
    y, spec = generator.normal(size=60), tb.nearest_neighbor("regression", neighbors=2)
    path = spec.fit_xy(x, y).multi_predict(x[:9], neighbors=[1, 4, 30])
    for count, rows in path.groupby("neighbors"):
        alone = spec.set_args(neighbors=count).fit_xy(x, y).predict(x[:9])
        np.testing.assert_array_equal(rows[".pred"], alone[".pred"])


def test_too_many_neighbours_are_capped_with_a_warning():
    data = pd.DataFrame({"x": [0.0, 1, 3, 6, 10, 15, 21], "same": 0.1, "y": range(7)})
    spec = tb.nearest_neighbor("regression", neighbors=50, weight_func="rectangular")
    with pytest.warns(tb.TidyboostWarning, match="at most 2"):
        assert spec.fit("y ~ .", data).predict(data[:1])[".pred"][0] == 0.5


def test_probabilities_are_those_that_r_printed():
    """R's values, as printed in parsnip's article "Fitting and Predicting with parsnip"."""
    printed = [0.823, 0.00515, 0.410, 0.230, 0.667, 0.818, 0.308, 0.600, 0.186, 0.973]
    table = read("two_class_dat")
    spec = tb.nearest_neighbor("classification", neighbors=11, weight_func="triangular")
    probabilities = spec.fit("Class ~ .", table[10:]).predict(table[:10], type="prob")
    assert [float(f"{probability:.3g}") for probability in probabilities[".pred_Class2"]] == printed


@pytest.mark.parametrize(
    "case", from_r("kknn"), ids=lambda c: f"{c['outcome']}-{c['preprocessor']}-{c['args']}"
)
def test_factors_and_tied_votes_give_rs_predictions(case):
    data = read("credit_data").dropna(ignore_index=True)[:800]
    data["Time"] = pd.cut(data["Time"], [0, 24, 36, 48, 72], labels=range(1, 5))
    data["Age"] += np.sin(np.arange(1, 801)) / 3
    held, numeric = np.arange(1, 801) % 4 == 0, case["outcome"] == "Price"
    preprocessor = f"{case['outcome']} ~ ."
    if case["preprocessor"] == "recipe":
        data["Owes"] = data["Debt"] > 0
        preprocessor = tb.recipe(preprocessor, data)
    spec = tb.nearest_neighbor("regression" if numeric else "classification", **case["args"])
    model = spec.set_engine("kknn", scale=case["scale"]).fit(preprocessor, data[~held])

    p = model.predict(data[held], "numeric" if numeric else "prob").iloc[:, 0].to_numpy()
    assert p[:10] == pytest.approx(case["first"], rel=1e-9)
    assert np.mean(p * np.arange(1, len(p) + 1)) == pytest.approx(case["digest"], rel=1e-9)
    if not numeric:
        codes = model.predict(data[held])[".pred_class"].cat.codes
        assert "".join(map(str, codes)) == case["classes"]


def test_the_order_of_a_factors_levels_does_not_move_the_neighbours():
    x = PENGUINS[[*COLUMNS, "island"]].assign(same="one level")
    x[COLUMNS] += np.random.default_rng(0).normal(0, 0.01, (len(x), 3))
    turned = x.assign(island=pd.Categorical(x["island"], sorted(set(x["island"]), reverse=True)))
    spec, y = tb.nearest_neighbor("regression"), PENGUINS["body_mass_g"]
    predictions = (spec.fit_xy(each[::2], y[::2]).predict(each[1::2]) for each in (x, turned))
    np.testing.assert_allclose(*predictions)
