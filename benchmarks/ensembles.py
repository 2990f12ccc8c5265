"""Bags and stacks against scikit-learn's over the same members, and blends against theirs."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_moons
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, faster, within
from tests.tables import read


def spam_table():
    return read("spam").rename(columns={"type": "y"})


def moons_table():
    x, y = make_moons(600, noise=0.25, random_state=0)
    return pd.DataFrame(x, columns=["a", "b"]).assign(y=y)


def members():
    return {
        "forest": RandomForestClassifier(50, random_state=0),
        "boost": HistGradientBoostingClassifier(max_iter=30, random_state=0),
        "plane": make_pipeline(StandardScaler(), LinearSVC()),
    }


def stacks(**meta):
    wrapped = {name: tb.from_sklearn(member) for name, member in members().items()}
    ours = tb.stacking(wrapped, meta=tb.from_sklearn(LogisticRegression(), **meta))
    return ours, StackingClassifier(list(members().items()), LogisticRegression(), cv=5)


def fitting(ours, theirs, table):
    x, y = table.drop(columns="y"), table["y"]

    def fit(model, *arguments):
        model.fit(*arguments)

    contenders = {
        "tidyboost": partial(fit, ours, "y ~ .", table),
        "scikit-learn": partial(fit, theirs, x, y),
    }
    return partial(Comparison, contenders, [within("scikit-learn", 1.05)], tolerance=None)


@benchmark
def bag_fit():
    """Fit 40 members, each side with its out-of-bag predictions, and each without."""
    cases = {
        "trees on spam": (DecisionTreeClassifier(), spam_table()),
        "neighbours on moons": (KNeighborsClassifier(3), moons_table()),
    }
    for case, (member, table) in cases.items():
        for oob in (True, False):
            ours = tb.bagging(tb.from_sklearn(member), times=40).set_args(oob_error=oob)
            theirs = BaggingClassifier(member, 40, oob_score=oob)
            yield fitting(ours, theirs, table)(case=f"{case}, {'with' if oob else 'without'}")


@benchmark
def stack_fit():
    """Stack a forest, a booster and a scaled linear SVM under a logistic regression, on 5 folds."""
    yield fitting(*stacks(), spam_table())(case="spam")
    yield fitting(*stacks(), moons_table())(case="moons")


@benchmark
def stack_penalty():
    """Tune ten values of that stack's penalty on three folds of spam. The score is the best AUC."""
    spam, costs = spam_table(), np.logspace(-3, 2, 10).tolist()
    folds, (ours, theirs) = tb.vfold_cv(spam, v=3, seed=1), stacks(C=tb.tune())
    sides = [(split.analysis_rows, split.assessment_rows) for split in folds]

    def tidyboost():
        results = ours.tune_grid("y ~ .", folds, grid={"meta.C": costs}, metrics=tb.roc_auc)
        return results.collect_metrics()["mean"].max()

    def grid_search():
        grid = {"final_estimator__C": costs}
        search = GridSearchCV(theirs, grid, scoring="roc_auc", cv=sides, refit=False)
        return search.fit(spam.drop(columns="y"), spam["y"]).best_score_

    contenders = {"tidyboost": tidyboost, "GridSearchCV": grid_search}
    return Comparison(
        contenders, [faster("GridSearchCV", 5)], tolerance=0.003, repeats=1, warm=False
    )


@benchmark
def blend_quality():
    """Test loss (rmse; log loss) of a blend and of its candidates, as a mean of five splits.

    "chosen" is the candidate that cross-validation ranks first. "luckiest" is, in each split, the
    member that turns out best on the test rows.
    """
    concrete = read("concrete").rename(columns={"compressive_strength": "y"})
    tasks = {"concrete": (concrete, tb.rmse), "spam": (spam_table(), tb.mn_log_loss)}
    for case, (table, metric) in tasks.items():
        splits = [tb.initial_split(table, strata="y", seed=seed) for seed in range(1, 6)]
        searched = [(split, candidates(split.training(), metric)) for split in splits]
        models = {
            "blend": lambda results: [blend(results)],
            "chosen": lambda results: [results.fit_best()],
            "luckiest": lambda results: blend(results).extract_members().values(),
        }
        contenders = {
            name: partial(mean_loss, fit, searched, metric) for name, fit in models.items()
        }
        targets = [within(name, 1, of="score") for name in ("chosen", "luckiest")]
        yield Comparison(contenders, targets, case=case, tolerance=None, repeats=1, warm=False)


def mean_loss(fit, searched, metric):
    return np.mean([min(loss(m, split, metric) for m in fit(found)) for split, found in searched])


def candidates(train, metric):
    mode, linear = metric.mode, tb.linear_reg if metric is tb.rmse else tb.logistic_reg
    models = {
        "boost": tb.boost_tree(mode, trees=300, learn_rate=0.07, tree_depth=tb.tune(values=[3, 6])),
        "forest": tb.rand_forest(mode, trees=100, mtry=tb.tune(values=[3, 7])),
        "linear": linear(engine="glmnet", penalty=tb.tune(values=[0.001, 0.01])),
    }
    folds = tb.vfold_cv(train, v=5, strata="y", seed=1)
    return tb.workflow_set({"all": "y ~ ."}, models).workflow_map(resamples=folds, metrics=metric)


def blend(results):
    return tb.stacks().add_candidates(results).blend_predictions().fit_members()


def loss(model, split, metric):
    column = ".pred" if metric is tb.rmse else ".pred_spam"
    return metric(model.augment(split.testing()), "y", column)[".estimate"].item()
