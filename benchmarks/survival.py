"""The survival engines against R's survival package, on one core."""

from functools import partial

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster

ROWS, COLUMNS = 50_000, 20


def table(tied):
    """Weibull times, of which about a third are censored. Tied times are whole days."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, COLUMNS))
    true = 300 * rng.weibull(1.5, ROWS) * np.exp(x @ rng.normal(0, 0.15, COLUMNS))
    left = rng.uniform(0, 1000, ROWS)
    time = np.minimum(true, left)
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(time=np.ceil(time) if tied else time, event=1 * (true <= left))


def coefficient_of_x0(spec, data):
    return spec.fit("Surv(time, event) ~ .", data).tidy().set_index("term")["estimate"]["x0"]


@benchmark
def survival_fit():
    """Fit 50,000 rows of 20 predictors, with standard errors."""
    cases = [
        ("Cox", tb.proportional_hazards(), "coxph(f, d)", False),
        ("Cox, tied times", tb.proportional_hazards(), "coxph(f, d)", True),
        ("Weibull", tb.survival_reg(), "survreg(f, d)", False),
        (
            "lognormal",
            tb.survival_reg(dist="lognormal"),
            "survreg(f, d, dist = 'lognormal')",
            False,
        ),
    ]
    for case, spec, call, tied in cases:
        data, setup = table(tied), "library(survival); f <- Surv(time, event) ~ ."
        contenders = {
            "tidyboost": partial(coefficient_of_x0, spec, data),
            "R": R(f"coef({call})[['x0']]", setup=setup, tables={"d": data}),
        }
        yield Comparison(contenders, [faster("R", 1)], case=case, tolerance=1e-5)
