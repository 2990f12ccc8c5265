"""Grid searches over xgboost."""

import time
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tidyboost as tb
from benchmarks.frame import Comparison, Python, R, benchmark, faster, under, within
from tests.tables import read

R_SPAM = """
set.seed(123)
split <- initial_split(read_table("spam"), strata = type)
folds <- vfold_cv(training(split), v = 5, strata = type)
"""


def spam_folds():
    tb.set_seed(123)
    split = tb.initial_split(tb.datasets.spam(), strata="type")
    folds = tb.vfold_cv(split.training(), v=5, strata="type")
    return folds, folds.data.drop(columns="type"), (folds.data["type"] == "nonspam").to_numpy(int)


def pairs(folds):
    return [(split.analysis_rows, split.assessment_rows) for split in folds]


def best_mean(results):
    return results.show_best(n=1)["mean"].item()


@benchmark
def spam_grid():
    """spam, 5 folds: trees {50, 100, 200, 300, 400, 500} x depth {2, 5} x rate {0.03, 0.1}."""
    folds, x, y = spam_folds()
    trees, depths, rates = [50, 100, 200, 300, 400, 500], [2, 5], [0.03, 0.1]
    spec = tb.boost_tree(
        "classification", trees=tb.tune(), tree_depth=tb.tune(), learn_rate=tb.tune()
    )

    def ours():
        grid = {"trees": trees, "tree_depth": depths, "learn_rate": rates}
        return best_mean(spec.tune_grid("type ~ .", folds, grid=grid, metrics=tb.roc_auc))

    matrices = [xgb.QuantileDMatrix(x.iloc[rows], y[rows]) for rows, _ in pairs(folds)]

    def bare():
        for matrix, depth, rate in product(matrices, depths, rates):
            params = {"objective": "binary:logistic", "max_depth": depth, "eta": rate}
            xgb.train(params, matrix, max(trees))

    def grid_search():
        grid = {"n_estimators": trees, "max_depth": depths, "learning_rate": rates}
        search = GridSearchCV(
            xgb.XGBClassifier(), grid, scoring="roc_auc", cv=pairs(folds), refit=False
        )
        return search.fit(x, y).best_score_

    r = """
    spec <- boost_tree("classification", trees = tune(), tree_depth = tune(), learn_rate = tune())
    grid <- crossing(trees = c(50, 1:5 * 100), tree_depth = c(2, 5), learn_rate = c(0.03, 0.1))
    results <- tune_grid(spec, type ~ ., folds, grid = grid, metrics = metric_set(roc_auc))
    max(collect_metrics(results)$mean)
    """
    return Comparison(
        {
            "tidyboost": ours,
            "20 xgb.train calls": bare,
            "GridSearchCV": grid_search,
            "R": R(r, setup=R_SPAM),
            "two cores": Python(ours, cores=2),
        },
        [
            within("20 xgb.train calls", 1.10),
            faster("GridSearchCV", 3),
            faster("R", 2),
            faster("tidyboost", 1.5, subject="two cores"),
        ],
        tolerance={"R": 0.001},
    )


class EarlyStopping(ClassifierMixin, BaseEstimator):
    """What GridSearchCV needs to stop early on a fifth of each fold's own training rows."""

    def __init__(self, max_depth=6):
        self.max_depth = max_depth

    def fit(self, x, y):
        x, watch_x, y, watch_y = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
        self.model_ = xgb.XGBClassifier(
            n_estimators=500, learning_rate=0.05, early_stopping_rounds=10, max_depth=self.max_depth
        ).fit(x, y, eval_set=[(watch_x, watch_y)], verbose=False)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, x):
        return self.model_.predict_proba(x)


@benchmark
def main_job():
    """spam, 5 folds: depth {1, 3, 8, 10}, up to 500 trees, stopping early on 20% of the rows.

    "times xgboost" is the CPU time of the search over that of xgboost growing its trees.
    """
    folds, x, y = spam_folds()
    spec = tb.boost_tree(
        "classification", tree_depth=tb.tune(), trees=500, learn_rate=0.05, stop_iter=10
    )
    wf, depths = tb.workflow("type ~ .", spec.set_engine("xgboost", validation=0.2)), [1, 3, 8, 10]

    def ours():
        return best_mean(wf.tune_grid(folds, grid={"tree_depth": depths}))

    def with_ratio():
        update, rounds = xgb.Booster.update, []

        def timed(*args, **kwargs):
            start = time.process_time()
            update(*args, **kwargs)
            rounds.append(time.process_time() - start)

        with mock.patch.object(xgb.Booster, "update", timed):
            start, score = time.process_time(), ours()
        return {"score": score, "times xgboost": (time.process_time() - start) / sum(rounds)}

    def grid_search():
        def auc(model, x, y):
            return roc_auc_score(y, model.predict_proba(x)[:, 1])

        search = GridSearchCV(
            EarlyStopping(), {"max_depth": depths}, scoring=auc, cv=pairs(folds), refit=False
        )
        return search.fit(x, y).best_score_

    r = """
    spec <- boost_tree(tree_depth = tune(), trees = 500, learn_rate = 0.05, stop_iter = 10) |>
      set_mode("classification") |> set_engine("xgboost", validation = 0.2)
    results <- tune_grid(spec, type ~ ., folds, grid = tibble(tree_depth = c(1, 3, 8, 10)))
    show_best(results, metric = "roc_auc")$mean[1]
    """
    return Comparison(
        {
            "tidyboost": with_ratio,
            "GridSearchCV": grid_search,
            "R": R(r, setup=R_SPAM),
            "two cores": Python(ours, cores=2),
        },
        [
            under(1.2, of="times xgboost"),
            faster("GridSearchCV", 1),
            faster("tidyboost", 1.5, subject="two cores"),
        ],
        tolerance={"GridSearchCV": 0.003, "R": 0.003},  # each holds out other rows
    )


@benchmark
def hotel_grid():
    """hotel_rates without its date, one-hot, 5 folds: depth {3, 6}, 100 trees."""
    hotels = read("hotel_rates").drop(columns="arrival_date")
    folds = tb.vfold_cv(hotels, v=5, seed=1)
    x, y = hotels.drop(columns="avg_price_per_room"), hotels["avg_price_per_room"]
    spec = tb.boost_tree("regression", trees=100, tree_depth=tb.tune())

    def ours():
        grid = {"tree_depth": [3, 6]}
        return best_mean(
            spec.tune_grid("avg_price_per_room ~ .", folds, grid=grid, metrics=tb.rmse)
        )

    def grid_search():
        text = [name for name in x if not pd.api.types.is_numeric_dtype(x[name])]
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
        pipeline = make_pipeline(
            make_column_transformer((encoder, text), remainder="passthrough"), xgb.XGBRegressor()
        )
        grid, scoring = {"xgbregressor__max_depth": [3, 6]}, "neg_root_mean_squared_error"
        search = GridSearchCV(pipeline, grid, scoring=scoring, cv=pairs(folds), refit=False)
        return -search.fit(x, y).best_score_

    # The pipeline puts the columns in another order, which breaks ties between splits otherwise.
    return Comparison(
        {"tidyboost": ours, "GridSearchCV": grid_search},
        [faster("GridSearchCV", 2)],
        tolerance={"GridSearchCV": 0.15},
    )
