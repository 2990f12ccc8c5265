"""Scoring censored times, amounts and quantiles, and stopping a booster by a metric."""

import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn import metrics as sk

import tidyboost as tb
from benchmarks.frame import Comparison, Python, benchmark, within


def against(name, ours, theirs, case, ratio=1):
    contenders = {"tidyboost": Python(ours), name: Python(theirs)}
    return Comparison(contenders, [within(name, ratio)], case=case)


@benchmark
def concordance():
    """Harrell's concordance index, with tied times."""
    from sksurv.metrics import concordance_index_censored

    rng, rows = np.random.default_rng(0), 20_000
    predicted = rng.lognormal(size=rows)
    time, event = np.ceil(100 * rng.exponential(predicted)), rng.random(rows) < 0.7
    yield against(
        "scikit-survival",
        lambda: tb.concordance_survival_vec(np.c_[time, event], predicted),
        lambda: concordance_index_censored(event, time, -predicted, tied_tol=0)[0],
        f"{rows:,} rows",
    )


@benchmark
def amount_metrics():
    """The Tweedie deviance and the pinball loss, on a million rows."""
    rng = np.random.default_rng(0)
    mean = rng.lognormal(size=1_000_000)
    y = rng.poisson(mean).astype(float)
    yield against(
        "scikit-learn",
        lambda: tb.tweedie_deviance_vec(y, mean),
        lambda: sk.mean_tweedie_deviance(y, mean, power=1.5),
        "tweedie_deviance",
    )
    yield against(
        "scikit-learn",
        lambda: tb.pinball_loss_vec(y, mean, quantile_levels=0.9),
        lambda: sk.mean_pinball_loss(y, mean, alpha=0.9),
        "pinball_loss",
    )


@benchmark
def stopping_by_a_metric():
    """200 rounds on 50,000 rows with `stop_metric`, against xgboost's `custom_metric`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50_000, 10))
    y = np.sin(x).sum(axis=1) + rng.normal(size=len(x))
    table = pd.DataFrame(x).add_prefix("x").assign(y=y)
    spec = tb.boost_tree("regression", trees=200, learn_rate=0.05, stop_iter=20)
    spec = spec.set_engine("xgboost", stop_metric=tb.mae, validation=0.2, nthread=1)

    def ours():
        return spec.fit("y ~ .", table, ordered=True).validation_log["loss"].min()

    def theirs():
        return xgb.train(
            {"eta": 0.05, "nthread": 1, "disable_default_eval_metric": True},
            xgb.QuantileDMatrix(x[:40_000], y[:40_000]),
            200,
            evals=[(xgb.DMatrix(x[40_000:], y[40_000:]), "validation")],
            custom_metric=lambda found, rows: ("mae", abs(found - rows.get_label()).mean()),
            early_stopping_rounds=20,
            verbose_eval=False,
        ).best_score

    yield against("xgboost", ours, theirs, "mae", 1.1)
