"""The three boosting libraries: many small early-stopped rounds, and a wide sparse matrix."""

import numpy as np
import pandas as pd
from scipy import sparse

import tidyboost as tb
from benchmarks.engines import simulated
from benchmarks.frame import Comparison, benchmark, within

ROUNDS, DEPTH, RATE = 2000, 4, 0.005


def lightgbm_rounds(x, y, held_x, held_y):
    import lightgbm as lgb

    params = {"max_depth": DEPTH, "learning_rate": RATE, "num_threads": 1, "verbosity": -1}
    train, stop = lgb.Dataset(x, y), lgb.early_stopping(ROUNDS - 1, verbose=False)
    return lgb.train(params, train, ROUNDS, [train.create_valid(held_x, held_y)], callbacks=[stop])


def xgboost_rounds(x, y, held_x, held_y):
    from xgboost import XGBRegressor

    model = XGBRegressor(n_estimators=ROUNDS, max_depth=DEPTH, learning_rate=RATE, n_jobs=1)
    model.set_params(early_stopping_rounds=ROUNDS - 1)
    return model.fit(x, y, eval_set=[(held_x, held_y)], verbose=False)


def catboost_rounds(x, y, held_x, held_y):
    from catboost import CatBoostRegressor

    model = CatBoostRegressor(ROUNDS, RATE, DEPTH, thread_count=1, allow_writing_files=False)
    return model.fit(x, y, eval_set=(held_x, held_y), early_stopping_rounds=ROUNDS, verbose=False)


def stopped_early(engine, library, threads):
    x, y = simulated(5000, 10, 0)
    spec = tb.boost_tree(
        "regression", trees=ROUNDS, tree_depth=DEPTH, learn_rate=RATE, stop_iter=ROUNDS - 1
    ).set_engine(engine, validation=0.2, **{threads: 1})
    return Comparison(
        {
            "tidyboost": lambda: spec.fit_xy(x, y, seed=0).predict(x)[".pred"].std(),
            engine: lambda: pd.Series(
                library(x[:4000], y[:4000], x[4000:], y[4000:]).predict(x)
            ).std(),
        },
        [within(engine, 1.10)],
        tolerance=0.1,
        case=engine,
    )


@benchmark
def early_stopping():
    """2,000 small rounds on 4,000 rows, each scored on 1,000 others, on one thread."""
    yield stopped_early("lightgbm", lightgbm_rounds, "num_threads")
    yield stopped_early("xgboost", xgboost_rounds, "nthread")
    yield stopped_early("catboost", catboost_rounds, "thread_count")


@benchmark
def sparse_lightgbm():
    """40,000 rows of 50,000 columns that are as rare as words are; 50 trees, on one thread."""
    import lightgbm as lgb

    generator, rows, width, words = np.random.default_rng(0), 40_000, 50_000, 40
    columns = (width ** generator.random(rows * words)).astype(int)
    cells = np.ones(len(columns)), (np.repeat(np.arange(rows), words), columns)
    x = sparse.csr_matrix(cells, (rows, width))
    y = x @ generator.normal(size=width) + generator.normal(size=rows)
    spec = tb.boost_tree("regression", trees=50).set_engine("lightgbm", num_threads=1)
    params = {"num_threads": 1, "verbosity": -1}
    yield Comparison(
        {
            "tidyboost": lambda: spec.fit_xy(x, y).predict(x)[".pred"].to_numpy().std(),
            "lightgbm": lambda: lgb.train(params, lgb.Dataset(x, y), 50).predict(x).std(),
        },
        [within("lightgbm", 1.10)],
        tolerance=0.01,
    )
