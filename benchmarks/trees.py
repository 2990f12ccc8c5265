"""The gbm, ranger and rpart engines against R and scikit-learn, on one core."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import tidyboost as tb
from benchmarks.frame import Comparison, Python, R, Script, benchmark, faster, under
from tests.tables import read

TREES = 500
OUTCOMES = {
    "spam": "type",
    "concrete": "compressive_strength",
    "ames": "Sale_Price",
    "credit_data": "Status",
    "100,000 rows": "y",
}
# Every contender's score is its squared error on the test rows, as a share of their variance.
R_SCORE = "mean((p - truth)^2) / mean((truth - mean(truth))^2)"


def table(name):
    """A table with no missing values, its text as categoricals, and its outcome last, as `y`."""
    if name == "100,000 rows":
        rng = np.random.default_rng(0)
        x = rng.normal(size=(100_000, 10))
        y = (1 + x[:, 0]) * (1 + x[:, 1]) + np.sin(x[:, 2]) + rng.normal(size=len(x))
        return pd.DataFrame(x).add_prefix("x").assign(y=y)
    data = read(name).dropna()
    data = data.astype(dict.fromkeys(data.select_dtypes(exclude="number"), "category"))
    return data.assign(y=data.pop(OUTCOMES.get(name, "class"))).drop(
        columns="case", errors="ignore"
    )


def as_numbers(data):
    """Predictors and outcome for scikit-learn, with levels as their codes."""
    codes = data.apply(lambda x: x.cat.codes if x.dtype == "category" else x).to_numpy(float)
    return codes[:, :-1], codes[:, -1]


def error(predictions, truth):
    return np.mean((predictions - truth) ** 2) / truth.var()


class Problem:
    """A table with every fourth row held out, and each contender's way to fit and predict it."""

    def __init__(self, name):
        self.name, self.data = name, table(name)
        held = np.arange(1, len(self.data) + 1) % 4 == 0
        self.train, self.test = self.data[~held], self.data[held]
        self.numbers, (self.x_test, self.truth) = as_numbers(self.train), as_numbers(self.test)
        self.classes = self.data["y"].dtype == "category"

    def ours(self, spec):
        model = spec.set_mode("classification" if self.classes else "regression")
        predictions = model.fit("y ~ .", self.train).predict(
            self.test, "prob" if self.classes else None
        )
        return error(predictions.iloc[:, -1].to_numpy(), self.truth)

    def sklearn(self, family, **options):
        kind = getattr(ensemble, family + ("Classifier" if self.classes else "Regressor"))
        model = kind(n_estimators=TREES, random_state=0, **options).fit(*self.numbers)
        if self.classes:
            return error(model.predict_proba(self.x_test)[:, 1], self.truth)
        return error(model.predict(self.x_test), self.truth)

    def r(self, package, code):
        setup = f"""library({package}); d <- as.data.frame(d); held <- seq_len(nrow(d)) %% 4 == 0
            classes <- is.factor(d$y); number <- as.numeric(d$y) - classes; truth <- number[held]
            train <- d[!held, ]; test <- d[held, ]; coded <- mutate(train, y = number[!held])"""
        return R(f"set.seed(0); {code}; {R_SCORE}", setup=setup, tables={"d": self.data})

    def compare(self, contenders, targets, case=""):
        small = len(self.data) < 10_000
        options = {"repeats": 5 if small else 1, "warm": small, "tolerance": 0.03}
        return Comparison(contenders, targets, case=f"{self.name}{case}", **options)


@benchmark
def gbm_fit():
    """Fit 500 trees with R's defaults, as stumps and with four splits, and predict."""
    for problem in map(Problem, OUTCOMES):
        for splits in (1, 4):
            spec = tb.boost_tree(engine="gbm", trees=TREES, tree_depth=splits)
            code = f"""model <- gbm(y ~ ., if (classes) "bernoulli" else "gaussian", coded,
                    n.trees = {TREES}, interaction.depth = {splits}, keep.data = FALSE)
                p <- predict(model, test, n.trees = {TREES}, type = "response")"""
            options = {"max_leaf_nodes": splits + 1, "min_samples_leaf": 10, "subsample": 0.5}
            contenders = {
                "tidyboost": partial(problem.ours, spec),
                "R": problem.r("gbm", code),
                "scikit-learn": partial(
                    problem.sklearn, "GradientBoosting", max_depth=None, **options
                ),
            }
            targets = [faster("R", 3), faster("scikit-learn", 3)]
            yield problem.compare(contenders, targets, f", tree_depth {splits}")


@benchmark
def gbm_stumps():
    """Fit 500,000 stumps to the sine data, and predict it."""
    ours = """model = tb.boost_tree("regression", engine="gbm", trees=500_000).fit("Y ~ X", d)
score = (model.augment(d)[".resid"] ** 2).mean()"""
    spec, sine = tb.boost_tree("regression", engine="gbm", trees=500_000), tb.datasets.sine()
    code = """model <- gbm(Y ~ X, "gaussian", d, n.trees = 500000)
        mean((predict(model, d, n.trees = 500000) - d$Y)^2)"""
    contenders = {
        "tidyboost": lambda: (spec.fit("Y ~ X", sine).augment(sine)[".resid"] ** 2).mean(),
        "R": R(code, setup="library(gbm)", tables={"d": sine}),
        "tidyboost, a whole process": Script(
            f"import tidyboost as tb\nd = tb.datasets.sine()\n{ours}"
        ),
    }
    targets = [faster("R", 3), under(500, of="MB", subject="tidyboost, a whole process")]
    return Comparison(contenders, targets, tolerance=0.002)


@benchmark
def forest_fit():
    """Fit 500 trees with ranger's defaults, and predict. scikit-learn skips out-of-bag work."""
    code = f"""model <- ranger(y ~ ., train, num.trees = {TREES}, probability = classes,
            num.threads = 1, verbose = FALSE)
        p <- predict(model, test, num.threads = 1)$predictions; if (classes) p <- p[, 2]"""
    for problem in map(Problem, OUTCOMES):
        options = {
            "max_features": "sqrt",
            "min_samples_split": distinct(10 if problem.classes else 5),
        }
        contenders = {
            "tidyboost": partial(problem.ours, tb.rand_forest(trees=TREES)),
            "ranger": problem.r("ranger", code),
            "scikit-learn": partial(problem.sklearn, "RandomForest", **options),
        }
        yield problem.compare(contenders, [faster("ranger", 2.5), faster("scikit-learn", 2)])


def distinct(min_n):
    """ranger's `min_n` for scikit-learn, which does not count a bootstrap's copies."""
    return max(round(0.632 * (min_n + 1)), 2)


@benchmark
def forest_cores():
    """One forest on spam, on two cores and on one."""
    fit = partial(Problem("spam").ours, tb.rand_forest(trees=2000))
    contenders = {"two cores": Python(fit, cores=2), "one core": fit}
    return Comparison(contenders, [faster("one core", 1.6)], tolerance=0)


def searches(spec, grid, data, v, estimator, their_grid, scoring):
    """One grid search in tidyboost and in scikit-learn, on the same folds, for the best score."""
    folds, (x, y) = tb.vfold_cv(data, v=v, seed=1), as_numbers(data)
    metric = tb.roc_auc if scoring == "roc_auc" else tb.rsq_trad
    rows = [(split.analysis_rows, split.assessment_rows) for split in folds]
    search = GridSearchCV(estimator, their_grid, cv=rows, scoring=scoring, refit=False)
    return {
        "tidyboost": lambda: (
            spec.tune_grid("y ~ .", folds, grid=grid, metrics=metric)
            .collect_metrics()["mean"]
            .max()
        ),
        "GridSearchCV": lambda: search.fit(x, y).cv_results_["mean_test_score"].max(),
    }


@benchmark
def forest_grid():
    """Three values of `mtry` by four of `min_n`, 500 trees, five folds of concrete."""
    data, grid = table("concrete"), {"mtry": [2, 4, 6], "min_n": [5, 10, 20, 40]}
    spec = tb.rand_forest("regression", mtry=tb.tune(), min_n=tb.tune(), trees=TREES)
    theirs = {"max_features": grid["mtry"], "min_samples_split": [*map(distinct, grid["min_n"])]}
    forest = ensemble.RandomForestRegressor(TREES, random_state=0)
    contenders = searches(spec, grid, data, 5, forest, theirs, "r2")
    code = f"""spec <- rand_forest("regression", mtry = tune(), min_n = tune(), trees = {TREES})
        results <- tune_grid(spec, y ~ ., folds, metrics = metric_set(rsq_trad),
            grid = crossing(mtry = c(2, 4, 6), min_n = c(5, 10, 20, 40)))
        max(collect_metrics(results)$mean)"""
    setup = "library(ranger); set.seed(1); folds <- vfold_cv(d, v = 5)"
    contenders["R"] = R(code, setup=setup, tables={"d": data})
    targets = [faster("R", 8), faster("GridSearchCV", 8)]
    return Comparison(contenders, targets, tolerance=0.005, repeats=1)


@benchmark
def tree_grid():
    """Ten values of `cost_complexity` by five depths, ten folds of cells.

    The two prune by different measures, so their best scores are close and not equal.
    """
    costs, depths = np.logspace(-10, -1, 10).tolist(), [1, 4, 8, 11, 15]
    spec = tb.decision_tree("classification", cost_complexity=tb.tune(), tree_depth=tb.tune())
    tree = DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7, random_state=0)
    grids = (
        {"cost_complexity": costs, "tree_depth": depths},
        {"ccp_alpha": costs, "max_depth": depths},
    )
    contenders = searches(spec, grids[0], table("cells"), 10, tree, grids[1], "roc_auc")
    return Comparison(contenders, [faster("GridSearchCV", 15)], tolerance=0.03, repeats=1)
