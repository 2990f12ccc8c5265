"""Take a table with missing values, rare levels, dates and unbalanced classes through tuning.

Argument: the number of rows.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tidyboost as tb

rows = int(sys.argv[1]) if len(sys.argv) > 1 else 5000

# Made-up bookings. Long waits, weekend arrivals and some agents raise the chance of a no-show.
rng = np.random.default_rng(1)
agent = rng.zipf(1.5, rows) % 150
arrival = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 366, rows), "D")
wait = rng.lognormal(3, 1, rows)
risk = (
    np.log(wait) + (arrival.day_of_week > 4) + rng.normal(size=150)[agent] + rng.logistic(size=rows)
)
bookings = pd.DataFrame(
    {
        "booking": np.arange(rows),
        "agent": [f"agent {number}" for number in agent],
        "room": rng.choice(["single", "double", "suite", None], rows, p=[0.3, 0.6, 0.02, 0.08]),
        "arrival": arrival,
        "wait": np.where(rng.random(rows) < 0.1, np.nan, wait),
        "status": pd.Categorical.from_codes(
            (risk < np.quantile(risk, 0.85)).astype(int), ["no-show", "came"]
        ),
    }
)

tb.set_seed(123)
split = tb.initial_split(bookings, strata="status")
rec = (
    tb.recipe("status ~ .", split.training())
    .update_role("booking", new_role="id")
    .step_date("arrival", features="dow", keep_original_cols=False)
    .step_indicate_na("wait")
    .step_impute_median("wait")
    .step_log("wait")
    .step_lencode_glm("agent")
    .step_unknown("room")
    .step_other("room", threshold=0.1)
    .step_dummy(tb.all_nominal_predictors())
    .step_normalize(tb.all_numeric_predictors())
    .step_smote("status", over_ratio=tb.tune())
)
print(rec)

wf = tb.workflow(
    rec, tb.boost_tree("classification", trees=50, tree_depth=tb.tune(), learn_rate=0.1)
)
results = wf.tune_grid(
    tb.vfold_cv(split.training(), v=5, strata="status"),
    grid={"over_ratio": [0.2, 0.5, 1.0], "tree_depth": [1, 2, 4]},
    metrics=tb.metric_set(tb.roc_auc, tb.sens, tb.spec),
)
print(results.show_best("roc_auc", n=3).to_string())

final = wf.finalize_workflow(results.select_best("roc_auc")).last_fit(split)
print(final.collect_metrics().to_string())
print(final.extract_recipe().tidy(id="lencode_glm_5").nlargest(3, "value").to_string())

Path("plots").mkdir(exist_ok=True)
results.autoplot().save("plots/messy_table.png", verbose=False)
