"""A table with every type of column, whose private values all hold the word `secret`."""

from functools import cache

import numpy as np
import pandas as pd

import tidyboost as tb


def shop(rows=120):
    rng, at = np.random.default_rng(0), np.arange(rows)
    table = pd.DataFrame(
        {
            "id": [f"secret{i}" for i in at],
            "weight": rng.uniform(1, 4, rows).round(3),
            "count": rng.integers(0, 5, rows),
            "color": pd.Categorical(rng.choice(["red", "blue"], rows), ["red", "blue"]),
            "note": [f"{'good value' if i % 3 else 'bad'} secret{i % 7}" for i in at],
            "member": at % 2 == 0,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(at, "D"),
            "moment": pd.date_range("2024-03-01", periods=rows, freq="25h", tz="Europe/Paris"),
        }
    )
    signal = table["weight"] + (table["color"] == "red") + (at % 3 > 0) + table["member"]
    return table.assign(y=signal + table["moment"].dt.hour / 8 + rng.normal(0, 0.1, rows))


SHOP = shop()


@cache
def shop_model():
    recipe = (
        tb.recipe("y ~ .", SHOP)
        .update_role("id", new_role="id")
        .step_mutate(late="1 * member")
        .step_time("moment", features="hour", keep_original_cols=False)
        .step_date("day", features="doy", keep_original_cols=False)
        .step_tokenize("note")
        .step_tf("note")
    )
    return tb.workflow(recipe, tb.boost_tree("regression", trees=15)).fit(SHOP)


@cache
def predictors():
    """One of each kind of object that predicts, by name."""
    train, other = SHOP[:60], SHOP[60:]
    tree, formula = tb.decision_tree("regression"), "y ~ weight + color"
    folds = tb.vfold_cv(train, v=2, seed=1)
    resampled = tree.fit_resamples(formula, folds)
    stack = tb.stacks().add_candidates(resampled, "tree").blend_predictions(times=2).fit_members()
    tailored = tb.workflow(formula, tree).add_tailor(tb.tailor().adjust_conformal_interval())
    return {
        "tree": tree.fit(formula, train),
        "lm": tb.linear_reg().fit(formula, train),
        "tailor": tailored.fit(pd.concat([SHOP] * 3)),
        "stack": stack,
        "split": tb.int_conformal_split(stack, other),
        "cv": tb.int_conformal_cv(resampled),
    }
