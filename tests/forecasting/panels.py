"""A small panel of monthly series, and the slow way to forecast it."""

import numpy as np
import pandas as pd

import tidyboost as tb

MONTHS = pd.date_range("2018-01-01", periods=48, freq="MS")
TREES = tb.boost_tree("regression", trees=8, tree_depth=3)


def panel(seed=0, shops=("a", "b", "c")):
    rng = np.random.default_rng(seed)
    rows = pd.MultiIndex.from_product([shops, MONTHS], names=["shop", "month"]).to_frame(
        index=False
    )
    level = 30.0 * (1 + rows.groupby("shop").ngroup())
    price = rng.uniform(1, 2, len(rows))
    walk = rng.normal(size=(len(shops), len(MONTHS))).cumsum(axis=1).ravel()
    return rows.assign(
        price=price, y=level + 5 * np.sin(rows["month"].dt.month / 2) - 4 * price + walk
    )


DATA = panel()
PAST, FUTURE = DATA[DATA["month"] < MONTHS[-6]], DATA[DATA["month"] >= MONTHS[-6]]


def timed(formula="y ~ .", data=DATA):
    return tb.recipe(formula, data).set_time("month", by="shop")


LAGGED = timed().step_lag("y", lag=[1, 3]).step_window("y", size=2)


def slowly(model, past, future, undo=lambda x: x):
    """Forecast by baking the whole table again for each period, with the forecasts so far in it."""
    recipe, engine = model.extract_recipe(), model.extract_fit_parsnip()
    table, found = pd.concat([past, future.assign(y=np.nan)]), []
    for _, rows in future.groupby("month"):
        found.append(engine.predict(recipe.bake(table).loc[rows.index])[".pred"])
        table.loc[rows.index, "y"] = undo(found[-1])
    return pd.concat(found)[future.index].to_numpy()
