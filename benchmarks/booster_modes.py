"""The boosting libraries with an offset, for quantiles and for censored times, on one thread."""

import numpy as np

import tidyboost as tb
from benchmarks.engines import simulated
from benchmarks.frame import Comparison, benchmark, within

ROWS, TREES, DEPTH, RATE, LEVELS = 50_000, 100, 6, 0.1, [0.05, 0.5, 0.95]
THREADS = {"xgboost": "nthread", "lightgbm": "num_threads", "catboost": "thread_count"}


def booster(engine, **args):
    spec = tb.boost_tree("regression", trees=TREES, tree_depth=DEPTH, learn_rate=RATE)
    return spec.set_engine(engine, **{THREADS[engine]: 1}, **args)


def xgboost(x, params, **info):
    import xgboost as xgb

    params = {"max_depth": DEPTH, "eta": RATE, "nthread": 1, **params}
    model = xgb.train(params, xgb.QuantileDMatrix(x, nthread=1, **info), TREES)
    return model.inplace_predict(x, base_margin=info.get("base_margin"))


def lightgbm(x, params, **info):
    import lightgbm as lgb

    params = {"max_depth": DEPTH, "eta": RATE, "num_threads": 1, "verbosity": -1, **params}
    return lgb.train(params, lgb.Dataset(x, **info), TREES).predict(x, num_threads=1)


def catboost(x, loss, **info):
    import catboost as cb

    quiet = {"verbose": False, "allow_writing_files": False, "thread_count": 1}
    model = cb.CatBoostRegressor(TREES, RATE, DEPTH, loss_function=loss, **quiet)
    return model.fit(cb.Pool(x, **info)).predict(x, thread_count=1)


def against(library, spec, formula, data, direct, case, kind=None):
    """Fit and predict both ways. The score is the spread of the predictions."""
    contenders = {
        "tidyboost": lambda: np.std(spec.fit(formula, data).predict(data, type=kind).to_numpy()),
        library: lambda: np.std(direct()),
    }
    return Comparison(contenders, [within(library, 1.10)], tolerance=0.1, case=case)


@benchmark
def booster_offsets():
    """100 Poisson rounds with an offset, on 50,000 rows and 20 columns."""
    x, score = simulated(ROWS, 20, 0)
    random = np.random.default_rng(0)
    offset = random.normal(0, 0.3, ROWS)
    y = random.poisson(np.exp(offset + np.tanh(score)))
    start = offset + np.log(y.sum() / np.exp(offset).sum())
    counts, poisson = {"objective": "count:poisson"}, {"objective": "poisson"}
    cases = {
        "xgboost": (counts, lambda: xgboost(x, counts, label=y, base_margin=start)),
        "lightgbm": (
            poisson,
            lambda: np.exp(start) * lightgbm(x, poisson, label=y, init_score=start),
        ),
    }
    for name, (args, direct) in cases.items():
        data = x.assign(y=y, o=offset)
        yield against(name, booster(name, **args), "y ~ . + offset(o)", data, direct, name)


@benchmark
def booster_quantiles():
    """100 rounds of three quantiles, on 50,000 rows and 20 columns."""
    x, y = simulated(ROWS, 20, 0)
    levels = {"objective": "reg:quantileerror", "quantile_alpha": np.array(LEVELS)}
    cases = {
        "xgboost": lambda: xgboost(x, levels, label=y),
        "lightgbm": lambda: [
            lightgbm(x, {"objective": "quantile", "alpha": a}, label=y) for a in LEVELS
        ],
        "catboost": lambda: catboost(x, "MultiQuantile:alpha=0.05,0.5,0.95", label=y),
    }
    for name, direct in cases.items():
        spec = booster(name).set_mode("quantile regression", quantile_levels=LEVELS)
        yield against(name, spec, "y ~ .", x.assign(y=y), direct, name)


@benchmark
def booster_survival():
    """100 rounds of xgboost's two survival objectives, on 50,000 rows and 20 columns."""
    x, score = simulated(ROWS, 20, 0)
    time, event = np.exp(score / 2), np.random.default_rng(0).random(ROWS) < 0.7
    info = {"label_lower_bound": time, "label_upper_bound": np.where(event, time, np.inf)}
    info["label"], data = np.where(event, time, -time), x.assign(time=time, event=event)
    aft = {"objective": "survival:aft", "aft_loss_distribution_scale": 1}
    for args in (aft, {"objective": "survival:cox"}):
        spec = booster("xgboost", **args).set_mode("censored regression")
        yield against(
            "xgboost", spec, "Surv(time, event) ~ .", data,
            lambda args=args: np.log(xgboost(x, args, **info)), args["objective"], "linear_pred",
        )  # fmt: skip
