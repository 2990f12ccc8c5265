"""Each recipe step beside its equal in scikit-learn, or else the nearest pandas or numpy code."""

import time
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from sklearn import cross_decomposition, decomposition, feature_selection, impute, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, faster, within
from tests.tables import read

SIZES = [(1_000_000, 5), (1000, 2000), (5000, 2000)]
ALL, WOODS = tb.all_predictors(), ["ash", "birch", "cedar", "elm"]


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


class Scores(cross_decomposition.PLSRegression):
    """Give the predictors' scores alone, as a pipeline needs."""

    def fit_transform(self, x, y):
        return self.fit(x, y).transform(x)


def step(name, *columns, **args):
    return name, lambda rec: getattr(rec, f"step_{name}")(*columns, **args)


def in_scikit_learn(columns):
    """For each kind of table, steps and their equals."""
    exact = "arpack" if columns > 500 else "auto"  # on a wide table, the default is approximate
    mapped, power = preprocessing.FunctionTransformer, preprocessing.PowerTransformer
    splines = partial(preprocessing.SplineTransformer, 3, knots="quantile", include_bias=False)
    bins = preprocessing.KBinsDiscretizer(4, encode="ordinal", subsample=None)
    tree = RandomForestRegressor(1, min_samples_leaf=7, min_impurity_decrease=0.002)
    pca = step("pca", ALL, options={"center": True})
    normal = preprocessing.QuantileTransformer(output_distribution="normal", subsample=None)
    return {
        "numbers": [
            (step("normalize", ALL), preprocessing.StandardScaler()),
            (step("center", ALL), preprocessing.StandardScaler(with_std=False)),
            (step("scale", ALL), preprocessing.StandardScaler(with_mean=False)),
            (step("range", ALL), preprocessing.MinMaxScaler(clip=True)),
            (step("log", ALL), mapped(np.log, validate=True)),
            (step("sqrt", ALL), mapped(np.sqrt, validate=True)),
            (step("YeoJohnson", ALL), power(standardize=False)),
            (step("BoxCox", ALL), power("box-cox", standardize=False)),
            (step("discretize", ALL), bins),
            (step("bs", ALL, deg_free=4), splines()),
            (step("ns", ALL, deg_free=4), splines(extrapolation="linear")),
            (step("spline_natural", ALL, deg_free=4), splines(extrapolation="linear")),
            (pca, decomposition.PCA(5, svd_solver=exact)),
            (step("pls", ALL), Scores(2)),
            (step("ica", ALL), decomposition.FastICA(5, random_state=0)),
            (step("spatialsign", ALL), preprocessing.Normalizer()),
            (step("orderNorm", ALL), normal),
            (step("zv", ALL), feature_selection.VarianceThreshold()),
            (step("rm", "x0"), make_column_transformer(("drop", ["x0"]), remainder="passthrough")),
        ],
        "correlated": [(("pca, correlated columns", pca[1]), decomposition.PCA(5))],
        "missing": [
            (step("impute_median", ALL), impute.SimpleImputer(strategy="median")),
            (step("impute_mean", ALL), impute.SimpleImputer()),
            (
                step("indicate_na", ALL, keep_original_cols=False),
                make_pipeline(impute.MissingIndicator(), mapped(np.float64)),
            ),
        ],
        "one incomplete": [
            (step("impute_linear", "x0"), Regressed(LinearRegression())),
            (step("impute_bag", "x0", trees=1), Regressed(tree)),
        ],
        "few missing": [(step("impute_knn", "x0"), impute.KNNImputer())],
        "text": [
            (step("impute_mode", ALL), impute.SimpleImputer(strategy="most_frequent")),
            (step("dummy", ALL, one_hot=True), preprocessing.OneHotEncoder(sparse_output=False)),
            (step("other", ALL), preprocessing.OrdinalEncoder(min_frequency=0.05)),
            (step("integer", ALL), preprocessing.OrdinalEncoder()),
            (step("dummy_hash", ALL, num_terms=4), Hashed()),
            (step("lencode_glm", ALL), preprocessing.TargetEncoder(target_type="continuous")),
        ],
    }


def by_hand():
    """For each kind of table, the other steps, and functions that do the heart of their work."""

    def each(change):
        return lambda x: pd.concat([change(values) for _, values in x.items()], axis=1)

    def parts(*names):
        return lambda x: pd.concat([getattr(x[c].dt, name) for c in x for name in names], axis=1)

    def holidays(values):
        day = values.dt.month * 100 + values.dt.day
        return pd.DataFrame({key: day == key for key in (101, 501, 1225)})

    def sampled(pick, **args):
        return lambda x: x.groupby("x0").sample(pick(x["x0"].value_counts()), **args)

    def jittered(x):
        return x + np.random.default_rng(0).normal(size=x.shape) * x.std().to_numpy()

    levels = each(lambda values: values.astype("category"))
    return {
        "numbers": [
            (step("cut", ALL, breaks=[1, 2]), each(partial(pd.cut, bins=[0, 1, 2, np.inf]))),
            (step("poly", ALL), lambda x: [np.linalg.qr(np.vander(x[c], 3)) for c in x]),
            (step("interact", "~ x0:."), lambda x: x.join(x.mul(x["x0"], axis=0), rsuffix="x")),
            (step("corr", ALL), lambda x: np.corrcoef(x, rowvar=False)),
            (step("lincomb", ALL), partial(np.linalg.qr, mode="r")),
            (step("nzv", ALL), lambda x: [x[c].value_counts() for c in x]),
            (step("select", ALL), lambda x: x[list(x)].copy()),
            (step("mutate", ratio="x0 / x1"), lambda x: x.eval("ratio = x0 / x1").copy()),
            (step("filter", "x0 > 1"), lambda x: x.query("x0 > 1")),
        ],
        "one incomplete": [(step("naomit"), pd.DataFrame.dropna)],
        "classes": [
            (step("downsample", "x0"), sampled(min)),
            (step("upsample", "x0"), sampled(max, replace=True)),
            (step("rose", "x0"), lambda x: jittered(sampled(max, replace=True)(x))),
            (step("smote", "x0"), lambda x: NearestNeighbors().fit(x[x["x0"] > 0]).kneighbors()),
        ],
        "codes": [
            (
                step("num2factor", ALL, levels=WOODS),
                each(lambda codes: pd.Series(pd.Categorical.from_codes(codes - 1, WOODS))),
            )
        ],
        "text": [
            (step("novel", ALL), levels),
            (step("unknown", ALL), levels),
            (step("relevel", ALL, ref_level="birch"), levels),
            (step("string2factor", ALL), levels),
            (step("regex", "x0", pattern="c"), lambda x: levels(x)["x0"].str.contains("c")),
        ],
        "dates": [
            (step("date", ALL), parts("day_of_week", "month", "year")),
            (step("time", ALL), parts("hour", "minute", "second")),
            (step("holiday", ALL), each(holidays)),
        ],
    }


@lru_cache(2)
def table_of(kind, rows, columns):
    """The predictors, the outcome, and both in one frame."""
    random, shape = np.random.default_rng(0), (columns, rows)
    if kind == "text":
        levels, shares = pd.array(WOODS, dtype="str"), [0.6, 0.3, 0.07, 0.03]
        values = [levels[random.choice(4, rows, p=shares)] for _ in range(columns)]
    elif kind == "dates":
        values = random.integers(10**9, size=shape).astype("M8[s]")
    else:
        values = random.integers(1, 5, shape) if kind == "codes" else random.lognormal(size=shape)
    if kind == "missing":
        values[random.random(shape) < 0.05] = np.nan
    elif kind in ("one incomplete", "few missing"):
        values[0, : 20 if kind == "few missing" else rows // 20] = np.nan
    elif kind == "classes":
        values[0] = np.arange(rows) % 10 == 0
    elif kind == "correlated":
        loadings = random.normal(size=(columns, 40)) / np.arange(1, 41)
        values += loadings @ random.normal(size=(40, rows))
    x = pd.DataFrame({f"x{number}": column for number, column in enumerate(values)})
    y = np.random.default_rng(1).normal(size=rows)
    return x, y, x.assign(y=y)


def timed(work, kind, size):
    """The median time of up to four calls: a fresh block of memory can cost more than a step."""
    work(*table_of(kind, 200, 8))  # loads what it needs
    table, walls, cpus = table_of(kind, *size), [], []
    while len(walls) < 4 and sum(cpus) < 0.8:
        wall, cpu = time.perf_counter(), time.process_time()
        work(*table)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return {"wall": float(np.median(walls)), "cpu": float(np.median(cpus))}


def compared(name, add, peer, kind, size):
    equal = hasattr(peer, "fit_transform")

    def ours(x, y, data):
        add(tb.recipe("y ~ .", data)).prep().juice()

    def theirs(x, y, data):
        return peer.fit_transform(x, y) if equal else peer(x)

    contenders = {"tidyboost": ours, "scikit-learn" if equal else "by hand": theirs}
    return Comparison(
        {label: partial(timed, work, kind, size) for label, work in contenders.items()},
        [within("scikit-learn", 1.5)] * equal,
        tolerance=None,
        warm=False,
        case=f"step_{name}, {size[0]:,} x {size[1]:,}",
    )


@benchmark
def recipe_steps():
    """Learn one step and transform the training rows, on a tall table and two wide ones.

    A step with no equal in scikit-learn has no target.
    """
    for size in SIZES:
        for kind, steps in (*in_scikit_learn(size[1]).items(), *by_hand().items()):
            for (name, add), peer in steps:
                # scikit-learn's power transforms would take a minute on the largest table.
                slow = size == SIZES[-1] and isinstance(peer, preprocessing.PowerTransformer)
                yield compared(name, add, peer, kind, (5000, 200) if slow else size)


def reduction_search(case, add, reducer, argument, sizes, target):
    data, outcome = read("cells").select_dtypes("number"), "avg_inten_ch_1"
    folds, x = tb.vfold_cv(data, v=5, seed=1), data.drop(columns=outcome)

    def ours():
        wf = tb.workflow(add(tb.recipe(f"{outcome} ~ .", data)), tb.linear_reg())
        results = wf.tune_grid(folds, grid={case: sizes}, metrics=tb.rmse)
        return results.show_best(n=1)["mean"].item() / data[outcome].std()

    def grid_search():
        search = GridSearchCV(
            make_pipeline(reducer, LinearRegression()),
            {argument: sizes},
            scoring="neg_root_mean_squared_error",
            cv=[(split.analysis_rows, split.assessment_rows) for split in folds],
            refit=False,
        )
        return -search.fit(x, data[outcome]).best_score_ / data[outcome].std()

    contenders = {"tidyboost": ours, "GridSearchCV": grid_search}
    return Comparison(contenders, [faster("GridSearchCV", target)], tolerance=0.02, case=case)


@benchmark
def reduction_tuning():
    """Tune step_pls, and step_select_vip by 10 trees; least squares; cells; 5 folds; RMSE / SD."""

    def pls(rec):
        return rec.step_pls(ALL, num_comp=tb.tune())

    def selection(rec):
        return rec.step_select_vip(ALL, model=tb.rand_forest(trees=10, mtry=7), top_p=tb.tune())

    forest = RandomForestRegressor(10, max_features=7, min_samples_split=6, random_state=0)
    selector = feature_selection.SelectFromModel(forest, threshold=0)
    yield reduction_search("num_comp", pls, Scores(), "scores__n_components", [*range(1, 21)], 1)
    sizes = [*range(5, 55, 5)]
    yield reduction_search("top_p", selection, selector, "selectfrommodel__max_features", sizes, 3)


@benchmark
def umap_step():
    """Embed 1,500 rows of cells, and place the other 519."""
    from umap import UMAP

    data = read("cells").select_dtypes("number")
    data = (data - data.mean()) / data.std()
    train, new = data[:1500], data[1500:]

    def ours():
        tb.recipe("~ .", train).step_umap(ALL).prep().bake(new)

    def library():
        options = {"min_dist": 0.01, "random_state": 0, "n_jobs": 1, "compatibility_layout": True}
        UMAP(**options).fit(train).transform(new)

    contenders = {"tidyboost": ours, "umap-learn": library}
    yield Comparison(contenders, [within("umap-learn", 1.1)], tolerance=None)
