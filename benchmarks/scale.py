"""Scale: importing, a million rows beside the engine's own time, and tenfold growth."""

import compileall
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost as xgb

import tidyboost as tb
from benchmarks.frame import (
    Comparison,
    Python,
    Script,
    benchmark,
    faster,
    under,
    with_memory,
    within,
)
from tidyboost.data.prediction import Prediction
from tidyboost.protocols.engine import Engine

ROWS, TREES, DEPTHS, LEVELS = 1_000_000, 5, range(2, 10), (2, 3, 5, 8, 12)


def table(rows=ROWS, columns=50, levels=LEVELS):
    """Predictors of which a tenth are text, and a two-class outcome `y`."""
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((columns - columns // 10, rows))
    data = pd.DataFrame(numbers.T, copy=False).add_prefix("x")
    signal = numbers[:5].sum(axis=0) + numbers[5] * numbers[6] + rng.standard_normal(rows)
    for number in range(columns // 10):
        labels = pd.array(
            [f"kind {i:02}" for i in range(levels[number % len(levels)])], dtype="str"
        )
        codes = rng.integers(len(labels), size=rows)
        data[f"t{number}"] = labels.take(codes)
        signal += codes % 2 - 0.5
    return data.assign(y=(signal > 0).astype("int8"))


def ready_array(data):
    x = pd.get_dummies(data.drop(columns="y"), dtype=np.float32)
    return np.ascontiguousarray(x.to_numpy(np.float32))


@benchmark
def importing():
    """A fresh process that imports the package, with its bytecode cached."""
    compileall.compile_dir(Path(tb.__file__).parent, quiet=1)
    star = "from tidyboost import *"
    lines = ("import tidyboost", star, "import pandas")
    return Comparison(
        {line: Script(line) for line in lines},
        [within("import pandas", 1.5, subject=line, always=True) for line in lines[:2]],
        repeats=15,
    )


def search_with_tidyboost(levels=LEVELS):
    data = table(levels=levels)
    folds = tb.vfold_cv(data, v=5, seed=1)
    spec = tb.boost_tree("classification", trees=TREES, tree_depth=tb.tune())
    start = time.process_time()
    results = spec.tune_grid("y ~ .", folds, grid={"tree_depth": DEPTHS})
    seconds, means = time.process_time() - start, results.collect_metrics()
    return {"seconds": seconds, "score": means["mean"][means[".metric"] == "accuracy"].to_numpy()}


def search_with_xgboost():
    data = table()
    x, y, seconds, scores = ready_array(data), data["y"].to_numpy(), 0, []
    for split in tb.vfold_cv(data, v=5, seed=1):
        kept, held = split.analysis_rows, split.assessment_rows
        train, labels, test = x[kept], y[kept], x[held]
        start = time.process_time()
        matrix = xgb.QuantileDMatrix(train, labels)
        settings = [{"objective": "binary:logistic", "max_depth": depth} for depth in DEPTHS]
        probabilities = [xgb.train(each, matrix, TREES).inplace_predict(test) for each in settings]
        seconds += time.process_time() - start
        scores.append([((probability > 0.5) == y[held]).mean() for probability in probabilities])
    return {"seconds": seconds, "score": np.mean(scores, axis=0)}


@benchmark
def million_row_search():
    """1,000,000 x 50, 5 of them text; xgboost, 5 trees; 5 folds; 8 depths. CPU time.

    The engine's time is that of binning, training and predicting, from each fold's ready array.
    """
    size = table().memory_usage(deep=True).sum() / 1e6
    return Comparison(
        {
            name: Script(f"from benchmarks import scale; score = scale.search_with_{name}()")
            for name in ("tidyboost", "xgboost")
        },
        [within("xgboost", 1.15), under(round(4 * size), of="MB")],
        repeats=1,
        warm=False,
        case=f"a frame of {size:.0f} MB",
    )


@benchmark
def million_row_levels():
    """The memory of that search when each text column has 300 levels."""
    size = table(levels=[300]).memory_usage(deep=True).sum() / 1e6
    script = Script("from benchmarks import scale; score = scale.search_with_tidyboost([300])")
    return Comparison(
        {"tidyboost": script},
        [under(round(4 * size), of="MB")],
        repeats=1,
        warm=False,
        case=f"a frame of {size:.0f} MB",
    )


@benchmark
def million_row_prediction():
    """Probabilities for 1,000,000 x 50 from 100 trees. The engine's time is on a ready array."""
    data = table()
    model = tb.boost_tree("classification", trees=100).fit("y ~ .", data.head(20_000))
    booster, x = model.extract_fit_engine(), ready_array(data)
    booster.set_param("nthread", 1)
    return Comparison(
        {
            "tidyboost": lambda: model.predict(data, type="prob")[".pred_1"].to_numpy(),
            "xgboost": lambda: booster.inplace_predict(x),
            "xgboost, from the frame": lambda: booster.inplace_predict(ready_array(data)),
        },
        [within("xgboost", 1.2)],
    )


@benchmark
def prediction_on_two_cores():
    """Probabilities for 1,000,000 x 50 from 100 trees, on one core and on two."""
    data, spec = table(), tb.boost_tree("classification", trees=100)

    def on(cores):
        # The untimed run fits the model, since a booster keeps the threads of its fit.
        model = cache(lambda: spec.fit("y ~ .", data.head(20_000)))
        return Python(lambda: model().predict(data, type="prob")[".pred_1"].to_numpy(), cores=cores)

    return Comparison(
        {"one core": on(1), "two cores": on(2)},
        [replace(faster("one core", 1.6, subject="two cores"), always=True)],
        repeats=5,
    )


class Idle(Engine):
    """Takes its matrices as a booster does and learns nothing, so all the time is tidyboost's."""

    name = "idle"
    encoding = "one_hot"
    supports_missing = float32 = float32_only = threaded = True
    native_names = {"learn_rate": "rate"}

    def prepare(self, train, args, run):
        return train.matrix(np.float32)

    def fit(self, data, train, args, run):
        return args["learn_rate"]

    def predict(self, state, rows, run):
        return Prediction.of_event(state / (1 + np.exp(-rows.matrix(np.float32)[:, 0])), rows.event)


def idle_search(rows=20_000, columns=50, folds=5, candidates=8):
    data, grid = table(rows, columns), {"learn_rate": np.linspace(0.5, 1, candidates)}
    spec = tb.boost_tree("classification", learn_rate=tb.tune()).set_engine("idle")

    def search():
        spec.tune_grid("y ~ .", tb.vfold_cv(data, v=folds, seed=1), grid=grid).show_best("roc_auc")

    return with_memory(search)


@benchmark
def tenfold_growth():
    """A search with an engine that does nothing: 20,000 x 50, 5 folds, 8 candidates. CPU time."""
    tb.register_engine("boost_tree", "idle", "benchmarks.scale:Idle")
    for name, count in {"rows": 20_000, "columns": 50, "folds": 5, "candidates": 8}.items():
        yield Comparison(
            {"tenfold": idle_search(**{name: 10 * count}), "the base": idle_search()},
            [within("the base", 12), within("the base", 12, of="MB")],
            case=name,
        )
