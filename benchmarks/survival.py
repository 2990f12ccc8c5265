"""The survival engines against R's survival package, on one core."""

from functools import partial

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster, within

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


@benchmark
def concordance():
    """Harrell's concordance index of 20,000 rows, with tied times."""
    from sksurv.metrics import concordance_index_censored

    rng, rows = np.random.default_rng(0), 20_000
    predicted = rng.lognormal(size=rows)
    time, event = np.ceil(100 * rng.exponential(predicted)), rng.random(rows) < 0.7
    return Comparison(
        {
            "tidyboost": lambda: tb.concordance_survival_vec(np.c_[time, event], predicted),
            "scikit-survival": lambda: concordance_index_censored(
                event, time, -predicted, tied_tol=0
            )[0],
        },
        [within("scikit-survival", 1)],
    )
