"""Recipes: tuning through one, predicting through one, and each step beside its equal."""

import warnings

import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import decomposition, feature_selection, impute, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import tidyboost as tb
from benchmarks.frame import Comparison, Python, R, benchmark, faster, within
from tests.tables import read

TREES, DEPTHS, RARE = 100, [2, 3, 4, 5, 6], 0.01


def tables():
    yield "hotel_rates", read("hotel_rates").drop(columns="arrival_date"), "avg_price_per_room"
    yield "ames", read("ames"), "Sale_Price"


def five_steps(data, outcome, depth):
    rec = (
        tb.recipe(f"{outcome} ~ .", data)
        .step_impute_median(tb.all_numeric_predictors())
        .step_impute_mode(tb.all_nominal_predictors())
        .step_other(tb.all_nominal_predictors(), threshold=RARE, other="pooled")
        .step_dummy(tb.all_nominal_predictors(), one_hot=True)
        .step_normalize(tb.all_numeric_predictors())
    )
    return tb.workflow(rec, tb.boost_tree("regression", trees=TREES, tree_depth=depth))


def equal_pipeline(x):
    text = list(x.select_dtypes("str"))
    encoder = preprocessing.OneHotEncoder(
        min_frequency=RARE, handle_unknown="infrequent_if_exist", sparse_output=False
    )
    columns = make_column_transformer(
        (impute.SimpleImputer(strategy="median"), [name for name in x if name not in text]),
        (make_pipeline(impute.SimpleImputer(strategy="most_frequent"), encoder), text),
    )
    model = xgb.XGBRegressor(n_estimators=TREES, learning_rate=0.3)
    return make_pipeline(columns, preprocessing.StandardScaler(), model)


def tuning(case, data, outcome):
    folds = tb.vfold_cv(data, v=5, seed=123)
    x, wf = data.drop(columns=outcome), five_steps(data, outcome, tb.tune())

    def ours():
        with warnings.catch_warnings(action="ignore"):
            results = wf.tune_grid(folds, grid={"tree_depth": DEPTHS}, metrics=tb.rmse)
        return results.show_best(n=1)["mean"].item() / data[outcome].std()

    def grid_search():
        search = GridSearchCV(
            equal_pipeline(x),
            {"xgbregressor__max_depth": DEPTHS},
            scoring="neg_root_mean_squared_error",
            cv=[(split.analysis_rows, split.assessment_rows) for split in folds],
            refit=False,
        )
        return -search.fit(x, data[outcome]).best_score_ / data[outcome].std()

    setup = f"""
    d <- select(read_table("{case}"), -any_of("arrival_date"))
    set.seed(123)
    folds <- vfold_cv(d, v = 5)
    rec <- recipe({outcome} ~ ., d) |>
      step_impute_median(all_numeric_predictors()) |>
      step_impute_mode(all_nominal_predictors()) |>
      step_other(all_nominal_predictors(), threshold = {RARE}, other = "pooled") |>
      step_dummy(all_nominal_predictors(), one_hot = TRUE, sparse = "no") |>
      step_normalize(all_numeric_predictors())
    spec <- boost_tree("regression", trees = {TREES}, tree_depth = tune())
    """
    r = f"""
    results <- tune_grid(workflow(rec, spec), folds, grid = tibble(tree_depth = 2:6),
                         metrics = metric_set(rmse))
    min(collect_metrics(results)$mean) / sd(d${outcome})
    """
    return Comparison(
        {"tidyboost": ours, "GridSearchCV": grid_search, "R": R(r, setup=setup)},
        [faster("GridSearchCV", 2 if case == "hotel_rates" else 1.3), faster("R", 2)],
        tolerance=0.01,
        case=case,
    )


@benchmark
def recipe_tuning():
    """Impute, pool, one-hot, normalize; xgboost at 5 depths; 5 folds. The score is RMSE / SD."""
    for table in tables():
        yield tuning(*table)


def one_row(case, data, outcome):
    x = data.drop(columns=outcome)
    ours, theirs = five_steps(data, outcome, 6).fit(data), equal_pipeline(x).fit(x, data[outcome])
    row = x.iloc[[7]]
    return Comparison(
        {
            "tidyboost": Python(lambda: ours.predict(row).to_numpy(), calls=50),
            "scikit-learn": Python(lambda: theirs.predict(row), calls=50),
        },
        [within("scikit-learn", 1)],
        tolerance=None,
        case=case,
    )


@benchmark
def recipe_one_row():
    """Predict one row through the five-step recipe and xgboost."""
    for table in tables():
        yield one_row(*table)


class Hashed:
    def fit_transform(self, x, y):
        hasher = FeatureHasher(4, input_type="string")
        return np.hstack([hasher.transform(zip(x[name])).toarray() for name in x])


class Regressed:
    """Fill the first column from the others."""

    def __init__(self, model):
        self.model = model

    def fit_transform(self, x, y):
        x = x.to_numpy(copy=True)
        holes = np.isnan(x[:, 0])
        x[holes, 0] = self.model.fit(x[~holes, 1:], x[~holes, 0]).predict(x[holes, 1:])
        return x


def equals(columns=1):
    """For each step: the kind of table, its arguments, and its equal in scikit-learn."""
    exact = "arpack" if columns > 500 else "auto"  # on a wide table, the default is approximate
    as_floats = preprocessing.FunctionTransformer(np.float64)
    return {
        "normalize": ("numbers", {}, preprocessing.StandardScaler()),
        "center": ("numbers", {}, preprocessing.StandardScaler(with_std=False)),
        "range": ("numbers", {}, preprocessing.MinMaxScaler(clip=True)),
        "log": ("numbers", {}, preprocessing.FunctionTransformer(np.log, validate=True)),
        "YeoJohnson": ("numbers", {}, preprocessing.PowerTransformer(standardize=False)),
        "BoxCox": ("numbers", {}, preprocessing.PowerTransformer("box-cox", standardize=False)),
        "discretize": (
            "numbers",
            {},
            preprocessing.KBinsDiscretizer(4, encode="ordinal", subsample=None),
        ),
        "bs": (
            "numbers",
            {"deg_free": 4},
            preprocessing.SplineTransformer(3, knots="quantile", include_bias=False),
        ),
        "pca": ("numbers", {"options": {"center": True}}, decomposition.PCA(5, svd_solver=exact)),
        "zv": ("numbers", {}, feature_selection.VarianceThreshold()),
        "impute_median": ("gaps", {}, impute.SimpleImputer(strategy="median")),
        "impute_mean": ("gaps", {}, impute.SimpleImputer()),
        "indicate_na": (
            "gaps",
            {"keep_original_cols": False},
            make_pipeline(impute.MissingIndicator(), as_floats),
        ),
        "impute_linear": ("one gap", {}, Regressed(LinearRegression())),
        "impute_knn": ("few gaps", {}, impute.KNNImputer()),
        "impute_bag": (
            "one gap",
            {"trees": 1},
            Regressed(RandomForestRegressor(1, min_samples_leaf=7, min_impurity_decrease=0.002)),
        ),
        "impute_mode": ("text", {}, impute.SimpleImputer(strategy="most_frequent")),
        "dummy": ("text", {"one_hot": True}, preprocessing.OneHotEncoder(sparse_output=False)),
        "other": ("text", {}, preprocessing.OrdinalEncoder(min_frequency=0.05)),
        "integer": ("text", {}, preprocessing.OrdinalEncoder()),
        "dummy_hash": ("text", {"num_terms": 4}, Hashed()),
        "lencode_glm": ("text", {}, preprocessing.TargetEncoder(target_type="continuous")),
    }


def table_of(kind, rows, columns):
    random = np.random.default_rng(0)
    names = [f"x{number}" for number in range(columns)]
    if kind == "text":
        levels = pd.array(["ash", "birch", "cedar", "elm"], dtype="str")
        shares = [0.6, 0.3, 0.07, 0.03]
        return pd.DataFrame({name: levels[random.choice(4, rows, p=shares)] for name in names})
    values = random.lognormal(size=(columns, rows))
    if kind == "gaps":
        values[random.random(values.shape) < 0.05] = np.nan
    elif kind != "numbers":
        values[0, : 20 if kind == "few gaps" else rows // 20] = np.nan
    return pd.DataFrame(dict(zip(names, values, strict=True)))


def one_step(step, rows, columns):
    kind, args, transformer = equals(columns)[step]
    x, y = table_of(kind, rows, columns), np.random.default_rng(1).normal(size=rows)
    data = x.assign(y=y)
    chosen = "x0" if kind in ("one gap", "few gaps") else tb.all_predictors()

    def ours():
        getattr(tb.recipe("y ~ .", data), f"step_{step}")(chosen, **args).prep().juice()

    def theirs():
        transformer.fit_transform(x, y)

    return Comparison(
        {"tidyboost": ours, "scikit-learn": theirs},
        [within("scikit-learn", 1.5)],
        tolerance=None,
        case=f"step_{step}, {rows:,} x {columns:,}",
    )


@benchmark
def recipe_steps():
    """Learn one step and transform the training rows, on a tall table and a wide one."""
    for step in equals():
        yield one_step(step, 1_000_000, 5)
        yield one_step(step, 1000, 2000)
        yield one_step(step, 5000, 2000)
