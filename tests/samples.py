"""Small made-up tables and quick models, for tests of the spine."""

import numpy as np
import pandas as pd

import tidyboost as tb


def garden(rows=120, seed=0):
    """Two numbers and a text column, with a numeric outcome `y`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "a": rng.normal(size=rows).round(2),
            "b": rng.integers(0, 9, rows),
            "soil": rng.choice(["clay", "Loam", "sand"], rows),
        }
    )
    return table.assign(y=2 * table["a"] + 3 * (table["soil"] == "sand") + rng.normal(size=rows))


def two_classes(rows=120, seed=0):
    """`garden`, with `y` as the text "high" or "low"."""
    table = garden(rows, seed)
    return table.assign(y=np.where(table["y"] > 1.5, "high", "low"))


def regressor(**args):
    return tb.boost_tree("regression", **{"trees": 5, "tree_depth": 3} | args)


def classifier(**args):
    return tb.boost_tree("classification", **{"trees": 5, "tree_depth": 3} | args)


def one_hot(table):
    """`garden`'s predictors, as xgboost should see them."""
    soils = [table["soil"] == soil for soil in ("clay", "Loam", "sand")]
    return np.column_stack([table["a"], table["b"], *soils]).astype(float)


def assert_like_r(table, recorded, tolerance=1e-5):
    expected = pd.DataFrame(recorded)
    pd.testing.assert_frame_equal(
        table[expected.columns].reset_index(drop=True), expected, check_dtype=False, rtol=tolerance
    )
