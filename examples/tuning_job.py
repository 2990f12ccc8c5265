"""Tune a recipe and a booster on a messy table, as a job that can be killed and run again.

Argument: the number of trials. Run it a second time, or with more trials, and it resumes from
loans.db. Set CLUSTER=local to run on Dask workers here, or CLUSTER=tcp://host:8786 to join some.
"""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import tidyboost as tb


def loans(rows=2000):
    """Made-up loans, with missing values, a skewed amount, rare towns, a date and a constant."""
    rng = np.random.default_rng(1)
    town = np.minimum(rng.zipf(1.6, rows), 60)
    income, amount = rng.lognormal(10, 0.6, rows), rng.lognormal(9, 0.7, rows)
    home = rng.choice(["rent", "own", "family"], rows)
    risk = 1.5 * np.log(amount / income) + (home == "rent") + (town == 2) + rng.logistic(size=rows)
    return pd.DataFrame(
        {
            "income": np.where(rng.random(rows) < 0.1, np.nan, income),
            "amount": amount,
            "home": pd.Series(home).mask(rng.random(rows) < 0.05),
            "town": [f"town {number}" for number in town],
            "opened": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), "D"),
            "currency": "EUR",
            "status": pd.Categorical(np.where(risk > 0, "bad", "good")),
        }
    )


def main():
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    tb.set_seed(1)
    split = tb.initial_split(loans(), strata="status")
    folds = tb.vfold_cv(split.training(), v=5, strata="status")

    recipe = (
        tb.recipe("status ~ .", split.training())
        .step_date("opened", features=["month"], keep_original_cols=False)
        .step_impute_median("income")
        .step_mutate(burden="amount / income")
        .step_unknown("home")
        .step_other("town", threshold=tb.tune(values=[0.01, 0.03, 0.1]))
        .step_zv(tb.all_predictors())
    )
    booster = tb.boost_tree(
        "classification",
        trees=tb.tune(range=(10, 300)),
        tree_depth=tb.tune(range=(1, 5)),
        learn_rate=tb.tune(range=(0.02, 0.3), log=True),
    )
    wf, metrics = tb.workflow(recipe, booster), tb.metric_set(tb.mn_log_loss, tb.roc_auc)
    control = tb.control_bayes(checkpoint="loans.db", time_limit=30, verbose=True)

    with ExitStack() as stack:
        if cluster := os.environ.get("CLUSTER"):
            from distributed import Client

            here = {"host": "127.0.0.1", "dashboard_address": None}
            stack.enter_context(Client(**here) if cluster == "local" else Client(cluster))
            stack.enter_context(joblib.parallel_config(backend="dask"))
        try:
            results = wf.tune_optuna(folds, n_trials=trials, metrics=metrics, control=control)
        except KeyboardInterrupt:
            results = tb.last_results()

    print(f"Trials: {len(results.study.trials)}\n\n{results.show_best().to_string()}")
    final = wf.finalize_workflow(results.select_best()).last_fit(split, metrics=metrics)
    print("\nTest scores:", final.collect_metrics().iloc[:, :3], sep="\n")
    Path("plots").mkdir(exist_ok=True)
    results.autoplot(type="performance").save("plots/job_trials.png", verbose=False)


if __name__ == "__main__":  # Dask's local workers import this file
    main()
