"""Recipes: tuning through one, and predicting through one."""

import warnings

import xgboost as xgb
from sklearn import impute, preprocessing
from sklearn.compose import make_column_transformer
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
