"""Support vector machines and nearest neighbours, on the tables that are hardest for them."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.frame import Comparison, R, benchmark, under, within
from tests.tables import read


def simulated(rows, columns, seed=0):
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, columns))).add_prefix("x")
    return x, x["x0"] + x["x1"] * x["x2"] + generator.normal(size=rows)


@benchmark
def cubic_svm():
    """A cubic kernel with a cost of 32, on 258 rows of concrete. The score is the objective."""
    import tidyboost as tb

    rows = read("concrete")[::4]
    y, spec = rows["compressive_strength"], tb.svm_poly("regression", cost=32, degree=3)

    def ours():
        model = spec.fit("compressive_strength ~ .", rows)
        state = model.extract_fit_engine()
        weights = state.weights[:, 0] / y.std()
        errors = (y - model.predict(rows)[".pred"]).abs() / y.std()
        penalty = weights @ (state.vectors @ state.vectors.T + 1) ** 3 @ weights / 2
        return penalty + 32 * (errors - 0.1).clip(lower=0).sum()

    peer = R(
        'm <- kernlab::ksvm(compressive_strength ~ ., d, kernel = "polydot", C = 32,'
        "  kpar = list(degree = 3));"
        "w <- kernlab::coef(m); y <- d$compressive_strength;"
        "drop(w %*% (tcrossprod(kernlab::xmatrix(m)) + 1)^3 %*% w) / 2 +"
        "  32 * sum(pmax(abs(y - kernlab::predict(m, d)) / sd(y) - 0.1, 0))",
        tables={"d": rows},
    )
    targets = [within("R", 1), within("R", 1, of="score")]
    return Comparison({"tidyboost": ours, "R": peer}, targets, tolerance=None, repeats=1)


@benchmark
def svm_time_limit():
    """A search with a limit of one second, whose one fit would take a minute."""
    import tidyboost as tb

    x, y = simulated(60_000, 10)
    folds = tb.vfold_cv(x.assign(y=y), v=2)
    control = tb.control_grid(time_limit=1 / 60, n_jobs=1)
    tb.svm_rbf("regression").fit_xy(x[:50], y[:50])  # compiles the solver, which cannot be stopped

    def search(spec):
        with warnings.catch_warnings(action="ignore"):  # that no fit finished
            spec.tune_grid("y ~ .", folds, grid={"cost": [32]}, control=control)

    for model in tb.svm_rbf, partial(tb.svm_poly, degree=3), tb.svm_linear:
        spec = model("regression", engine="kernlab", cost=tb.tune())
        case = getattr(model, "func", model).__name__
        yield Comparison({"tidyboost": partial(search, spec)}, [under(1.5)], repeats=1, case=case)


@benchmark
def wide_linear_svm():
    """LiblineaR on 1,000 columns. The score is the accuracy on the training rows."""
    from sklearn.svm import LinearSVC

    import tidyboost as tb

    def ours(x, y):
        return (tb.svm_linear("classification").fit_xy(x, y).predict(x)[".pred_class"] == y).mean()

    def peer(x, y):
        return LinearSVC().fit(x, y).score(x, y)

    for rows in 2_000, 20_000:
        x, y = simulated(rows, 1000)
        table = x, np.where(y > 0, "high", "low")
        yield Comparison(
            {"tidyboost": partial(ours, *table), "scikit-learn": partial(peer, *table)},
            [within("scikit-learn", 1)],
            tolerance=0.002,
            repeats=1,
            case=f"{rows:,} rows",
        )


@benchmark
def large_neighbors():
    """Five neighbours of 10,000 rows. scikit-learn gets the levels as sparse columns."""
    from sklearn.compose import make_column_transformer
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    import tidyboost as tb

    def ours(x, y):
        spec = tb.nearest_neighbor("regression", weight_func="rectangular")
        return spec.fit_xy(x, y).predict(x[:10_000])[".pred"].std(ddof=0)

    def peer(x, y):
        levels = OneHotEncoder(), list(x.select_dtypes("category"))
        columns = make_column_transformer(levels, remainder=StandardScaler())
        return make_pipeline(columns, KNeighborsRegressor()).fit(x, y).predict(x[:10_000]).std()

    x, y = simulated(20_000, 5)
    levels = x.assign(level=pd.Categorical(np.arange(len(x)) % 2000)), y
    # The two weigh a level differently, so they find other neighbours.
    cases = ("100,000 rows", simulated(100_000, 8), 1e-6), ("2,000 levels", levels, None)
    for case, table, tolerance in cases:
        yield Comparison(
            {"tidyboost": partial(ours, *table), "scikit-learn": partial(peer, *table)},
            [within("scikit-learn", 1)],
            tolerance=tolerance,
            repeats=1,
            case=case,
        )


@benchmark
def neighbor_steps(rows=20_000):
    """The cost of tenfold rows, on five numeric columns."""
    import tidyboost as tb

    def impute(rows):
        x, _ = simulated(rows, 5)
        x = x.mask(np.random.default_rng(1).random(x.shape) < 0.05)
        return tb.recipe("~ .", x).step_impute_knn(tb.all_predictors())

    def smote(rows):
        x, y = simulated(rows, 5)
        return tb.recipe("y ~ .", x.assign(y=np.where(y > 1.4, "rare", "usual"))).step_smote("y")

    def prepare(rec):
        rec.prep()

    for make in impute, smote:
        yield Comparison(
            {"tenfold": partial(prepare, make(10 * rows)), "once": partial(prepare, make(rows))},
            [within("once", 25, always=True)],
            case=make.__name__,
        )
