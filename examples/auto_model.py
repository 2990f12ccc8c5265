"""Go from a raw table to a saved model, with no other choice than how long to search.

Argument: the most candidates to try.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tidyboost as tb

max_models = int(sys.argv[1]) if len(sys.argv) > 1 else None

# Made-up customers, as they might come from a file: an ID, dates as text, many towns, missing
# values and free text. People leave if they pay much for little use, or have complained.
rows, rng = 3000, np.random.default_rng(1)
fee, hours = rng.lognormal(3, 0.4, rows), rng.lognormal(2, 0.7, rows)
town, age_in_days = rng.integers(0, 120, rows), rng.integers(30, 1500, rows)
remarks = ["it works well", "far too slow at night", "support was kind", "the bill was wrong"]
said = rng.integers(0, len(remarks), (rows, 2))
risk = 1.5 * np.log(fee / hours) + (said % 2).sum(axis=1) - age_in_days / 700
risk += rng.normal(0, 0.7, 120)[town] + rng.logistic(size=rows)
customers = pd.DataFrame(
    {
        "customer_id": [f"C{number:06d}" for number in range(rows)],
        "joined": (pd.Timestamp("2025-01-01") - pd.to_timedelta(age_in_days, "D")).astype(str),
        "town": [f"T{number}" for number in town],
        "fee": fee.round(2),
        "hours": np.where(rng.random(rows) < 0.1, np.nan, hours.round(1)),
        "last_call": [
            f"On day {day} said {remarks[first]}, and that {remarks[second]}."
            for day, (first, second) in zip(rng.integers(1, 366, rows), said, strict=True)
        ],
        "churn": np.where(risk > 2.5, "yes", "no"),
    }
)

tb.set_seed(123)
split = tb.initial_split(customers, strata="churn")
model = tb.auto_ml(time_limit=0.5, max_models=max_models).fit("churn ~ .", split.training())
print(model)
print(model.rank_results().head(8).round(3).to_string())
print(model.extract_workflow("best"))

model.save("churn.zip")
scored = tb.load("churn.zip").augment(split.testing())
scores = tb.metric_set(tb.mn_log_loss, tb.roc_auc)
print(scores(scored, "churn", ".pred_yes", event_level="yes").to_string())

Path("plots").mkdir(exist_ok=True)
model.autoplot().save("plots/auto_progress.png", verbose=False)
model.autoplot("weights").save("plots/auto_weights.png", verbose=False)
