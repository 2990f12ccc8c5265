"""The time and memory that resampling plans take."""

import math
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, under, within

# Each plan, and the same call in R where R finishes it at this size.
PLANS = {
    "initial_split": (partial(tb.initial_split, strata="y"), "initial_split(d, strata = y)"),
    "vfold_cv": (partial(tb.vfold_cv, strata="x"), "vfold_cv(d, strata = x)"),
    "bootstraps": (tb.bootstraps, "bootstraps(d)"),
    "mc_cv": (partial(tb.mc_cv, times=10), "mc_cv(d, times = 10)"),
    "group_vfold_cv": (partial(tb.group_vfold_cv, group="g", v=10), "group_vfold_cv(d, g, v = 10)"),
    "sliding_window": (partial(tb.sliding_window, lookback=math.inf, step=10), None),
    "loo_cv": (tb.loo_cv, None),
}


def table(rows, extra_columns=0):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(np.zeros((rows, extra_columns))).add_prefix("v")
    y, g = rng.choice(["no", "yes"], rows, p=[0.7, 0.3]), rng.integers(rows // 20, size=rows)
    return wide.assign(x=rng.normal(size=rows), y=y, g=g)


def scored_rows(make, data):
    """A sum of positions in the first split, which is R's when the rows are."""
    made = make(data)
    split = made[0] if isinstance(made, tb.Plan) else made
    return float(split.assessment_rows.sum())


def megabytes(make, data):
    tracemalloc.start()
    plan, (held, _) = make(data), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"score": len(plan.row_metadata), "MB": held / 1e6}


@benchmark
def split_time():
    """Make each plan of a million rows."""
    data = table(1_000_000)
    for name, (make, call) in PLANS.items():
        contenders = {"tidyboost": partial(scored_rows, make, data)}
        if call:
            contenders["tidyboost"] = partial(scored_rows, partial(make, seed=1), data)
            first = 'if (inherits(p, "rset")) p$splits[[1]] else p'
            code = f"set.seed(1); p <- {call}; sum(complement({first}) - 1)"
            contenders["R"] = R(code, tables={"d": data})
        yield Comparison(contenders, [under(5)], case=name, warm=False)


@benchmark
def split_memory():
    """The memory that each plan of 50,000 rows holds, with 303 columns and with 3."""
    tables = {"303 columns": table(50_000, 300), "3 columns": table(50_000)}
    for name, (make, _) in PLANS.items():
        contenders = {label: partial(megabytes, make, data) for label, data in tables.items()}
        yield Comparison(contenders, [within("3 columns", 1.1, of="MB")], case=name, repeats=1)
