"""Recursive forecasts against mlforecast's, with the same features and the same xgboost.

mlforecast needs pandas 2, so it runs in the interpreter that `MLFORECAST_PYTHON` names. Both sides
report the CPU time of the work alone, on one core.
"""

import json
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, faster, within
from benchmarks.frame.contenders import Unavailable

GRID = {"trees": [20, 40, 60, 80, 100], "tree_depth": [3, 5]}
H, WINDOWS, CALLS = 6, 4, 10
PEER = """
import json, sys, time
import pandas as pd
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from xgboost import XGBRegressor

job = json.load(sys.stdin)
data = pd.DataFrame(job["data"]).astype({"ds": "datetime64[ns]"})
models = {
    f"{trees}_{depth}": XGBRegressor(n_estimators=trees, max_depth=depth, n_jobs=1)
    for trees in job["grid"]["trees"] for depth in job["grid"]["tree_depth"]
}
forecaster = MLForecast(
    models, freq="MS", lags=[1, 2, 12], date_features=["month"],
    lag_transforms={1: [RollingMean(3), RollingMean(12)]},
)
if job["windows"]:
    start = time.process_time()
    found = forecaster.cross_validation(data, job["windows"], job["h"], dropna=False)
    score = min((found[name] - found["y"]).abs().mean() for name in models)
else:
    forecaster.fit(data, dropna=False).predict(job["h"])
    start = time.process_time()
    for _ in range(job["calls"]):
        score = forecaster.predict(job["h"])[list(models)[0]].astype(float).mean()
print(json.dumps({"score": score, "seconds": (time.process_time() - start) / job["calls"]}))
"""


def tables():
    """The cities of txhousing with no missing month, which mlforecast needs, and a large panel."""
    houses = tb.datasets.txhousing().set_axis(["unique_id", "ds", "y"], axis="columns")
    yield "txhousing", houses[houses.groupby("unique_id")["ds"].transform("size") == 187]
    rng, months = np.random.default_rng(0), pd.date_range("2020-01-01", periods=48, freq="MS")
    season = 1 + 0.3 * np.sin(np.arange(48) * np.pi / 6 + rng.uniform(0, 1, (10_000, 1)))
    sales = rng.poisson(rng.lognormal(4, 0.7, (10_000, 1)) * season).ravel().astype(float)
    index = pd.MultiIndex.from_product([range(10_000), months], names=["unique_id", "ds"])
    yield "10,000 series", index.to_frame(index=False).assign(y=sales)


def workflow(data, **args):
    recipe = (
        tb.recipe("y ~ ds", data)
        .set_time("ds", by="unique_id")
        .step_lag("y", lag=[1, 2, 12])
        .step_window("y", size=[3, 12])
        .step_date("ds", features="month", label=False)
    )
    return tb.workflow(recipe, tb.boost_tree("regression", **args))


def peer(data, grid, windows=0, calls=1):
    job = {"grid": grid, "h": H, "windows": windows, "calls": calls}
    job["data"] = data.astype({"ds": str}).to_dict("list")
    done = subprocess.run(
        [os.environ.get("MLFORECAST_PYTHON", sys.executable), "-I", "-c", PEER],
        input=json.dumps(job),
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Unavailable(f"Set MLFORECAST_PYTHON. {done.stderr.splitlines()[-1]}")
    return json.loads(done.stdout)


def our_search(data):
    start = time.process_time()
    folds = tb.time_series_cv(data, "ds", assess=H, slice_limit=WINDOWS)
    tuned = workflow(data, trees=tb.tune(), tree_depth=tb.tune())
    results = tuned.tune_grid(folds, grid=GRID, metrics=tb.mae)
    return {
        "score": results.collect_metrics()["mean"].min(),
        "seconds": time.process_time() - start,
    }


def our_forecast(model):
    start = time.process_time()
    for _ in range(CALLS):
        score = model.forecast(H)[".pred"].mean()
    return {"score": score, "seconds": (time.process_time() - start) / CALLS}


@benchmark
def forecast_grid():
    """Five numbers of trees at two depths, scored six months ahead in four windows."""
    for name, data in tables():
        small = name == "txhousing"
        yield Comparison(
            {
                "tidyboost": partial(our_search, data),
                "mlforecast": partial(peer, data, GRID, WINDOWS),
            },
            [faster("mlforecast", 2)],
            tolerance=1e-3,
            warm=small,
            case=name,
        )


@benchmark
def forecast_once():
    """Six months of every series, from 100 trees."""
    for name, data in tables():
        model, one = (
            workflow(data, trees=100, tree_depth=5).fit(data),
            {"trees": [100], "tree_depth": [5]},
        )
        yield Comparison(
            {
                "tidyboost": partial(our_forecast, model),
                "mlforecast": partial(peer, data, one, 0, CALLS),
            },
            [within("mlforecast", 1.2, always=True)],
            tolerance=1e-3,
            warm=False,
            case=name,
        )
