"""The compiled searches find the rows that a comparison of all pairs finds, ties included."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import read
from tidyboost.data.neighbors.kd_tree import KdTree
from tidyboost.data.neighbors.sparse_scan import SparseScan


@pytest.mark.parametrize("power", [0.5, 1, 1.5, 2])
@pytest.mark.parametrize("count", [1, 7, 700])
def test_the_tree_orders_rows_by_distance_and_then_position(power, count):
    random = np.random.default_rng(0)
    x = np.vstack([random.integers(3, size=(400, 2)), np.ones((300, 2))])
    new = random.integers(-1, 4, (20, 2)) * 1.0
    distances = (np.abs(new[:, None] - x) ** power).sum(axis=2)
    expected = distances.argsort(axis=1, kind="stable")[:, :count]
    np.testing.assert_array_equal(KdTree(x, power).nearest(new, count), expected)


@pytest.mark.parametrize("power", [0.1, 0.7, 1, 1.5, 4])
def test_any_power_finds_the_nearest_rows_of_a_dense_table(power):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 6)).round(2) * np.logspace(-2, 2, 6)
    new, y = np.vstack([x[:10], x[:10] * 1.1]), random.normal(size=3000)
    spec = tb.nearest_neighbor("regression", weight_func="rectangular", dist_power=power)
    model = spec.set_args(scale=False).fit_xy(x, y)
    nearest = (np.abs(new[:, None] - x) ** power).sum(axis=2).argsort(axis=1)[:, :5]
    np.testing.assert_allclose(model.predict(new)[".pred"], y[nearest].mean(axis=1))
    assert isinstance(model.extract_fit_engine()._index, SparseScan)


@pytest.mark.parametrize("power", [0.3, 1, 2])
@pytest.mark.parametrize("preprocessor", ["formula", "recipe"])
@pytest.mark.parametrize(
    ("search", "levels", "limit"),
    [(KdTree, 3, "_MIN_TREE_ROWS"), (SparseScan, 60, "_MIN_SCAN_CELLS")],
)
def test_kknn_predicts_the_same_by_any_search(
    search, levels, limit, preprocessor, power, monkeypatch
):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.integers(4, size=700), "y": random.normal(size=700)})
    table["b"] = random.normal(size=700).round(1)
    table["f"] = pd.Categorical(random.permutation(700) % levels)
    steps = "y ~ ." if preprocessor == "formula" else tb.recipe("y ~ .", table)
    spec = tb.nearest_neighbor("regression", neighbors=12, dist_power=power)
    monkeypatch.setattr("tidyboost.engines.kknn._MIN_NON_EUCLIDEAN_CELLS", np.inf)
    expected = spec.fit(steps, table[:600]).predict(table[550:])
    monkeypatch.setattr(f"tidyboost.engines.kknn.{limit}", 0)
    monkeypatch.setattr("tidyboost.engines.kknn._TREE_COLUMNS_PER_POWER", np.inf)
    model = spec.fit(steps, table[:600])
    pd.testing.assert_frame_equal(model.predict(table[550:]), expected, check_exact=True)
    assert isinstance(model.extract_fit_engine()._index, search)


@pytest.mark.parametrize(
    "columns",
    [
        ["Home", "Job", "Marital", "Records"],
        ["Income", "Assets", "Debt", "Age", "Home", "Job", "constant"],
        ["Income", "Time"],
        ["Income", "constant"],
    ],
)
@pytest.mark.parametrize("neighbors", [1, 6])
def test_imputation_is_the_same_by_the_tree(columns, neighbors, monkeypatch):
    table = read("credit_data").assign(constant=1.0)[columns][:1500]
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.2)
    rec = tb.recipe("~ .", table).step_impute_knn(tb.everything(), neighbors=neighbors)
    prepared = rec.prep(table[:1000])
    expected = prepared.bake(table)
    monkeypatch.setattr("tidyboost.recipes.neighbors._MIN_TREE_PAIRS", 0)
    monkeypatch.delattr("tidyboost.recipes.neighbors._by_all_pairs")
    pd.testing.assert_frame_equal(prepared.bake(table), expected, check_exact=True)
