"""Permutation importance, partial dependence, and tuning a threshold."""

import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import inspection
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, within
from tests.tables import read


def equal_models():
    """Each case's table and column, our model, and the same model as a scikit-learn estimator."""
    options = {"n_estimators": 100, "max_depth": 6}
    booster = tb.boost_tree(trees=100, tree_depth=6)

    spam = tb.datasets.spam().rename(columns={"type": "y"})
    spam = spam.astype(dict.fromkeys(spam.columns.drop("y"), float))
    spam["y"] = spam["y"] == "spam"
    model = booster.set_mode("classification").fit("y ~ .", spam)
    yield "spam, xgboost", spam, "charDollar", model, xgb.XGBClassifier(**options)

    concrete = read("concrete").rename(columns={"compressive_strength": "y"}).astype(float)
    model = booster.set_mode("regression").fit("y ~ .", concrete)
    yield "concrete, xgboost", concrete, "cement", model, xgb.XGBRegressor(**options)
    model = tb.linear_reg().fit("y ~ .", concrete)
    yield "concrete, lm", concrete, "cement", model, LinearRegression()

    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.normal(size=(400, 200))).add_prefix("x")
    wide["y"] = wide["x0"] + wide["x1"] * wide["x2"] + rng.normal(size=len(wide))
    model = booster.set_mode("regression").fit("y ~ .", wide)
    yield "200 columns, xgboost", wide, "x0", model, xgb.XGBRegressor(**options)

    credit = read("credit_data").dropna().rename(columns={"Amount": "y"}).astype({"Price": float})
    levels = credit.select_dtypes(exclude="number").columns
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), levels), remainder="passthrough"
    )
    model = tb.linear_reg().fit("y ~ .", credit)
    yield (
        "credit, lm with levels",
        credit,
        "Price",
        model,
        make_pipeline(encoder, LinearRegression()),
    )


def forms(data, peer):
    """The peer fitted on the frame, and if that is all numbers on an array too, which is faster."""
    x = data.drop(columns="y")
    tables = {"scikit-learn": x}
    if (x.dtypes == np.float64).all():
        tables["scikit-learn, array"] = np.ascontiguousarray(x)
    return {name: (clone(peer).fit(table, data["y"]), table) for name, table in tables.items()}


def against(case, ours, theirs, peers):
    contenders = {name: lambda each=each: theirs(*each) for name, each in peers.items()}
    targets = [within(name, 1) for name in peers]
    return Comparison({"tidyboost": ours, **contenders}, targets, tolerance=1e-3, case=case)


@benchmark
def permutation_importance():
    """Five shuffles of every column, scored by roc_auc or rmse."""
    for case, data, _, model, peer in equal_models():

        def ours(model=model, data=data):
            table = model.vi(method="permute", train=data, nsim=5, seed=0, sort=False)
            return table["Importance"].to_numpy()

        def theirs(peer, x, y=data["y"]):
            scoring = "roc_auc" if y.dtype == bool else "neg_root_mean_squared_error"
            found = inspection.permutation_importance(peer, x, y, scoring=scoring, random_state=0)
            return found.importances_mean

        yield against(case, ours, theirs, forms(data, peer))


@benchmark
def partial_dependence():
    """Fifty values of one column."""
    for case, data, column, model, peer in equal_models():
        at = data.columns.drop("y").get_loc(column)
        grid = model.partial_dependence(data, column)[column].to_numpy()

        def ours(model=model, data=data, column=column):
            return model.partial_dependence(data, column)[".yhat"].to_numpy()

        def theirs(peer, x, at=at, grid=grid):
            return inspection.partial_dependence(peer, x, [at], custom_values={at: grid})[
                "average"
            ][0]

        yield against(case, ours, theirs, forms(data, peer))


@benchmark
def spam_thresholds():
    """spam, 5 folds, up to 500 trees with early stopping: 50 thresholds against none."""
    split = tb.initial_split(tb.datasets.spam(), strata="type", seed=123)
    folds = tb.vfold_cv(split.training(), v=5, strata="type", seed=123)
    booster = tb.boost_tree("classification", trees=500, learn_rate=0.05, stop_iter=10)
    wf = tb.workflow("type ~ .", booster.set_engine("xgboost", validation=0.2, event_level="spam"))
    tuned = wf.add_tailor(tb.tailor().adjust_probability_threshold(tb.tune()))

    def fifty():
        results = tuned.tune_grid(folds, grid={"threshold": np.arange(1, 51) / 50})
        return results.collect_metrics().query("threshold == 0.5").sort_values(".metric")["mean"]

    def none():
        return wf.fit_resamples(folds).collect_metrics().sort_values(".metric")["mean"]

    return Comparison({"tidyboost": fifty, "no threshold": none}, [within("no threshold", 1.2)])
