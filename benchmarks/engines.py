"""Each engine against its library, and searches whose fits are too small to hide any overhead."""

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster, within
from tests.tables import read


def simulated(rows, columns, classes):
    """Correlated columns, of which five matter."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, columns)) + generator.normal(size=(rows, 1)) / 2
    y = x[:, 0] + x[:, 1] * x[:, 2] - np.abs(x[:, 3]) + x[:, 4] / 2 + generator.normal(size=rows)
    x = pd.DataFrame(x).add_prefix("x")
    return x, pd.Series(pd.qcut(y, classes, labels=False) if classes else y, name="y")


def xgboost():
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=200, n_jobs=1)


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_estimators=200, n_jobs=1, verbose=-1)


def catboost():
    from catboost import CatBoostClassifier

    quiet = {"verbose": False, "allow_writing_files": False}
    return CatBoostClassifier(300, 0.03, thread_count=1, **quiet)


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


# A spec, a maker of the library's own model, and the table's rows, columns and classes.
ENGINES = {
    "xgboost": (tb.boost_tree(trees=200), xgboost, (60_000, 30, 2)),
    "lightgbm": (tb.boost_tree(engine="lightgbm", trees=200), lightgbm, (60_000, 30, 2)),
    "catboost": (tb.boost_tree(engine="catboost", trees=300), catboost, (20_000, 30, 2)),
    "adaboost": (
        tb.boost_tree(engine="adaboost", trees=100),
        lambda: ensemble.AdaBoostClassifier(n_estimators=100),
        (10_000, 20, 2),
    ),
    "sklearn boosting": (
        tb.boost_tree(engine="sklearn", trees=100),
        ensemble.GradientBoostingClassifier,
        (4_000, 20, 2),
    ),
    "sklearn forest": (
        tb.rand_forest(engine="sklearn", trees=200),
        lambda: ensemble.RandomForestClassifier(200, min_samples_split=11),
        (3_000, 20, 2),
    ),
    "sklearn tree": (
        tb.decision_tree(engine="sklearn", cost_complexity=0),
        lambda: tree.DecisionTreeRegressor(max_depth=30, min_samples_split=20, min_samples_leaf=7),
        (60_000, 20, 0),
    ),
    "lm": (tb.linear_reg(), linear_model.LinearRegression, (200_000, 150, 0)),
    "glm": (
        tb.logistic_reg(),
        lambda: linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-8),
        (200_000, 150, 2),
    ),
    "nnet": (
        tb.multinom_reg(),
        lambda: linear_model.LogisticRegression(tol=1e-7, max_iter=1000),
        (100_000, 60, 5),
    ),
    "kknn": (
        tb.nearest_neighbor(weight_func="rectangular"),
        lambda: scaled(neighbors.KNeighborsClassifier()),
        (20_000, 30, 2),
    ),
    "kernlab classes": (
        tb.svm_rbf(rbf_sigma=0.05),
        lambda: scaled(CalibratedClassifierCV(svm.SVC(gamma=0.05), cv=3, ensemble=False)),
        (4_000, 20, 2),
    ),
    "LiblineaR": (tb.svm_linear(), svm.LinearSVC, (200_000, 60, 2)),
    "from_sklearn": (
        tb.from_sklearn(
            ensemble.HistGradientBoostingClassifier(max_iter=200, early_stopping=False)
        ),
        lambda: ensemble.HistGradientBoostingClassifier(max_iter=200, early_stopping=False),
        (60_000, 30, 2),
    ),
}


def against_library(case, spec, make, shape):
    x, y = simulated(*shape)
    data, spec = x.assign(y=y), spec.set_mode("classification" if shape[2] else "regression")

    def score(predicted):
        return np.mean(predicted == y) if shape[2] else np.sqrt(np.mean((predicted - y) ** 2))

    return Comparison(
        {
            "tidyboost": lambda: score(spec.fit("y ~ .", data).predict(x).iloc[:, 0].to_numpy()),
            "library": lambda: score(make().fit(x, y).predict(x)),
        },
        [within("library", 1.10)],
        tolerance=0.01,
        case=case,
    )


@benchmark
def engine_overhead():
    """`fit` and `predict`, against the library called directly."""
    for case, (spec, make, shape) in ENGINES.items():
        yield against_library(case, spec, make, shape)


def against_glmnet(model, family, shape):
    x, y = simulated(*shape)
    data, spec = x.assign(y=y), model(engine="glmnet", penalty=0.01, mixture=0.5)
    kind = "prob" if shape[2] else "numeric"
    return Comparison(
        {
            "tidyboost": lambda: spec.fit("y ~ .", data).predict(x, kind).iloc[:, -1].std(),
            "R": R(
                f'fit <- glmnet::glmnet(x, d$y, "{family}", alpha = 0.5);'
                'sd(tail(c(predict(fit, x, s = 0.01, type = "response")), nrow(x)))',
                setup='x <- as.matrix(d[names(d) != "y"])',
                tables={"d": data},
            ),
        },
        [within("R", 1.10)],
        tolerance=0.001,
        case=family,
    )


@benchmark
def glmnet_path():
    """The whole path of penalties and one prediction, against R's glmnet."""
    yield against_glmnet(tb.linear_reg, "gaussian", (20_000, 600, 0))
    yield against_glmnet(tb.logistic_reg, "binomial", (80_000, 100, 2))
    yield against_glmnet(tb.multinom_reg, "multinomial", (35_000, 60, 4))


def positions(folds):
    return [(split.analysis_rows, split.assessment_rows) for split in folds]


@benchmark
def neighbors_grid():
    """Ten counts of neighbours on five folds of the cells data."""
    cells = read("cells").drop(columns="case")
    folds, counts = tb.vfold_cv(cells, v=5, seed=1), list(range(1, 20, 2))
    spec = tb.nearest_neighbor("classification", neighbors=tb.tune(), weight_func="rectangular")

    def ours():
        results = spec.tune_grid(
            "class ~ .", folds, grid={"neighbors": counts}, metrics=tb.accuracy
        )
        return results.collect_metrics()["mean"].to_numpy()

    def peer():
        pipeline = scaled(neighbors.KNeighborsClassifier())
        grid = {"kneighborsclassifier__n_neighbors": counts}
        search = GridSearchCV(pipeline, grid, cv=positions(folds), refit=False)
        return search.fit(cells.drop(columns="class"), cells["class"]).cv_results_[
            "mean_test_score"
        ]

    return Comparison({"tidyboost": ours, "GridSearchCV": peer}, [faster("GridSearchCV", 5)])


@benchmark
def tiny_fits():
    """2,000 fits of a linear model to 200 rows. The peer is given arrays, which it is faster on."""
    x, y = simulated(200, 5, 0)
    folds = tb.vfold_cv(x.assign(y=y), v=10, repeats=200, seed=1)
    rows = positions(folds)

    def ours():
        results = tb.linear_reg().fit_resamples("y ~ .", folds, metrics=tb.rmse)
        return results.collect_metrics()["mean"][0]

    def peer():
        model, scoring = linear_model.LinearRegression(), "neg_root_mean_squared_error"
        scores = cross_validate(model, x.to_numpy(), y.to_numpy(), cv=rows, scoring=scoring)
        return -scores["test_score"].mean()

    return Comparison({"tidyboost": ours, "cross_validate": peer}, [faster("cross_validate", 2)])
