"""The time that resampling plans take."""

import math
from functools import partial

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, under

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


def table(rows):
    rng = np.random.default_rng(0)
    y, g = rng.choice(["no", "yes"], rows, p=[0.7, 0.3]), rng.integers(rows // 20, size=rows)
    return pd.DataFrame({"x": rng.normal(size=rows), "y": y, "g": g})


def scored_rows(make, data):
    """A sum of positions in the first split, which is R's when the rows are."""
    made = make(data)
    split = made[0] if isinstance(made, tb.Plan) else made
    return float(split.assessment_rows.sum())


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
