"""Sparse columns: a factor of many levels, and a wide matrix, beside xgboost's own time."""

import numpy as np
import pandas as pd
import xgboost as xgb
from scipy import sparse

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, under, with_memory, within

ROWS, LEVELS, TREES = 50_000, 3000, 15
SPEC = tb.boost_tree("regression", trees=TREES)


def shops():
    """Five numeric predictors, a text column of 3,000 levels, and an outcome `y`."""
    rng = np.random.default_rng(0)
    data, codes = pd.DataFrame(rng.normal(size=(ROWS, 5))), rng.integers(LEVELS, size=ROWS)
    y = data[0] + rng.normal(size=LEVELS)[codes] + rng.normal(size=ROWS)
    return data.add_prefix("x").assign(shop=[f"s{code:04}" for code in codes], y=y)


def train_xgboost(x, y):
    return xgb.train({}, xgb.QuantileDMatrix(x, y), TREES)


@benchmark
def many_levels():
    """50,000 rows with a 3,000-level column; 15 trees. xgboost gets a ready sparse matrix."""
    data = shops()
    codes = pd.factorize(data["shop"], sort=True)[0]
    indicators = sparse.csr_array((np.ones(ROWS), (np.arange(ROWS), codes)))
    x = sparse.hstack([data.filter(like="x").to_numpy(), indicators], format="csr")
    recipe = tb.recipe("y ~ .", data).step_dummy("shop", one_hot=True)
    ours = {"formula": tb.workflow("y ~ .", SPEC), "step_dummy": tb.workflow(recipe, SPEC)}
    contenders = {name: with_memory(lambda wf=wf: wf.fit(data)) for name, wf in ours.items()}
    return Comparison(
        contenders | {"xgboost": with_memory(lambda: train_xgboost(x, data["y"]))},
        [within("xgboost", 1.5, subject=name, always=True) for name in ours]
        + [under(150, of="MB", subject=name) for name in ours],
    )


@benchmark
def wide_matrix():
    """`fit_xy` on 50,000 x 50,000 with 50 cells in a row; 15 trees. Then one row's prediction."""
    rng = np.random.default_rng(0)
    x = sparse.random_array((ROWS, 50_000), density=0.001, format="csr", rng=rng)
    y, row = x @ rng.normal(size=x.shape[1]), x[[0]]
    yield Comparison(
        {
            "tidyboost": lambda: SPEC.fit_xy(x, y).extract_fit_engine().num_boosted_rounds(),
            "xgboost": lambda: train_xgboost(x, y).num_boosted_rounds(),
        },
        [within("xgboost", 1.1)],
        case="fit",
    )
    model, booster = SPEC.fit_xy(x, y), train_xgboost(x, y)
    yield Comparison(
        {
            "tidyboost": lambda: model.predict(row)[".pred"].to_numpy(),
            "xgboost": lambda: booster.inplace_predict(row),
        },
        tolerance=None,
        case="one row",
    )
