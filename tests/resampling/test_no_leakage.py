"""Every plan, and the inner splits within it, keeps related rows apart and the future unseen."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, StratifiedKFold, TimeSeriesSplit

import tidyboost as tb
from tidyboost.resampling.inner import inner_folds, inner_split
from tidyboost.resampling.splits import final_split


@st.composite
def tables(draw):
    rows, rng = draw(st.integers(120, 200)), np.random.default_rng(draw(st.integers(0, 10**6)))
    site = rng.integers(0, draw(st.integers(16, 40)), rows)
    return pd.DataFrame(
        {
            "row": np.arange(rows),
            "y": rng.choice(3, rows, p=[0.75, 0.2, 0.05]),
            "x": rng.normal(size=rows),
            "site": site,
            "region": site % 2,
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(0, 3, rows).cumsum(), "D"),
        },
        index=rng.integers(0, 5, rows),
    )


def forward(d, *ends, **metadata):
    sides = [{"analysis": range(end), "assessment": range(end, end + 9)} for end in ends]
    return [tb.make_splits(rows, d, **metadata) for rows in sides]


def by_site(d, **metadata):
    held = d["site"] % 4 == d["site"].iloc[0] % 4
    return [tb.make_splits({"analysis": ~held, "assessment": held}, d, **metadata)]


UNRELATED = {
    "initial_split": lambda d: [final_split(tb.initial_split(d, strata="y"))],
    "three_way": lambda d: [final_split(tb.initial_validation_split(d, strata="y"), True)],
    "validation_set": lambda d: tb.validation_set(tb.initial_validation_split(d, strata="x")),
    "validation_split": lambda d: tb.validation_split(d),
    "vfold_cv": lambda d: tb.vfold_cv(d, 2, repeats=2, strata="y"),
    "loo_cv": lambda d: tb.loo_cv(d)[:2],
    "mc_cv": lambda d: tb.mc_cv(d, times=2, strata="x"),
    "bootstraps": lambda d: tb.bootstraps(d, 3, strata="y"),
    "stratified_splitter": lambda d: tb.from_splitter(StratifiedKFold(2), d, y="region"),
    "two_tables": lambda d: [tb.make_splits(d[:90], d[90:])],
}
GROUPED = {
    "group_vfold_cv": lambda d: tb.group_vfold_cv(d, "site", 3, strata="region"),
    "balanced": lambda d: tb.group_vfold_cv(d, "site", 3, balance="observations"),
    "group_initial_split": lambda d: [final_split(tb.group_initial_split(d, "site"))],
    "group_splitter": lambda d: tb.from_splitter(GroupKFold(3), d, groups="site"),
    "manual_groups": lambda d: tb.manual_rset(by_site(d, group="site")),
    "manual_from_a_plan": lambda d: tb.manual_rset(tb.group_vfold_cv(d, "site", 3)[1:]),
}
BY_ROW = {
    "initial_time_split": lambda d: [final_split(tb.initial_time_split(d))],
    "time_validation_set": lambda d: tb.initial_validation_time_split(d).validation_set(),
    "rolling_origin": lambda d: tb.rolling_origin(d, 40, 10, skip=49, cumulative=False),
    "sliding_window": lambda d: tb.sliding_window(d, lookback=30, assess_stop=5, step=50),
    "time_splitter": lambda d: tb.from_splitter(TimeSeriesSplit(3), d),
    "manual_forward": lambda d: tb.manual_rset(forward(d, 50, 80)),
    "declared_order": lambda d: forward(d, 50, ordered=True),
}
BY_DAY = {
    "sliding_index": lambda d: tb.sliding_index(d, "day", lookback=30, assess_stop=5, step=50),
    "sliding_period": lambda d: tb.sliding_period(d, "day", "month", lookback=math.inf),
}


def check(train, held, name):
    assert len(train)
    assert len(held)
    assert not set(train["row"]) & set(held["row"])
    if name in GROUPED:
        assert not set(train["site"]) & set(held["site"])
    if name in BY_ROW | BY_DAY:
        time = "row" if name in BY_ROW else "day"
        assert train[time].max() < held[time].min()


@pytest.mark.parametrize(("name", "make"), (UNRELATED | GROUPED | BY_ROW | BY_DAY).items())
@settings(max_examples=8)
@given(table=tables(), seed=st.integers(0, 1000), share=st.floats(0.05, 0.6))
def test_no_row_copy_group_or_later_moment_crosses_a_split(name, make, table, seed, share):
    tb.set_seed(seed)
    for split in make(table):
        train, metadata = split.analysis(), split.row_metadata.take(split.analysis_rows)
        check(train, split.assessment(), name)
        outcome = train["y" if seed % 2 else "x"].to_numpy()
        once = inner_split(metadata, outcome, held_out=share, seed=seed)
        assert sorted([*once[0], *once[1]]) == list(range(len(train)))
        for kept, held in [once, *inner_folds(metadata, outcome, v=2, seed=seed)]:
            check(train.take(kept), train.take(held), name)
