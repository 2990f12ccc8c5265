import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb

class_sizes = st.lists(st.integers(1, 30), min_size=1, max_size=12).map(lambda s: [*s, 6])


def table_of(sizes):
    classes = np.repeat([f"c{number}" for number in range(len(sizes))], sizes)
    return pd.DataFrame({"y": pd.Categorical(np.random.default_rng(0).permutation(classes))})


@given(class_sizes, st.integers(2, 7))
def test_every_class_is_spread_evenly_and_no_fold_is_empty(sizes, v):
    folds = tb.vfold_cv(table_of(sizes), v, strata="y", seed=1)
    counts = np.array([np.bincount(s.assessment()["y"].cat.codes, None, len(sizes)) for s in folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert counts.sum(axis=1).min() > 0
    if min(sizes) < 0.1 * sum(sizes):
        assert np.ptp(counts.sum(axis=1)) <= 1


@given(class_sizes, st.floats(0.05, 0.95))
def test_every_class_has_its_share_of_training_rows_and_at_least_one(sizes, prop):
    counts = tb.initial_split(table_of(sizes), prop, strata="y").training()["y"].value_counts()
    assert counts.to_dict() == {f"c{k}": max(1, int(size * prop)) for k, size in enumerate(sizes)}


def test_a_rare_class_reaches_all_three_parts_and_every_bootstrap():
    table = table_of([980, 20])
    split = tb.initial_validation_split(table, (0.5, 0.25), strata="y")
    parts = [split.training(), split.validation(), split.testing()]
    parts += [split.analysis() for split in tb.bootstraps(table, 2, strata="y")]
    assert [(part["y"] == "c1").sum() for part in parts] == [10, 5, 5, 20, 20]


@pytest.mark.parametrize("balance", ["groups", "observations"])
def test_small_strata_of_groups_leave_no_fold_empty(balance):
    table = pd.DataFrame({"site": np.arange(120) % 24, "region": np.arange(120) % 12})
    table["region"] = table["region"].astype(str)
    folds = tb.group_vfold_cv(table, "site", 6, strata="region", balance=balance)
    assert [len(split.assessment_rows) for split in folds] == [20] * 6


def test_a_group_with_a_pooled_or_missing_stratum_stays_whole():
    site = np.arange(300) % 30
    region = pd.Series(np.where(site < 2, "rare", np.where(site < 15, "a", "b"))).mask(site == 29)
    table = pd.DataFrame({"site": site, "region": region})
    for split in tb.group_vfold_cv(table, "site", 4, strata="region", pool=0.1):
        assert not set(split.analysis()["site"]) & set(split.assessment()["site"])


@pytest.mark.parametrize("dtype", ["str", object, "category", "string[pyarrow]"])
def test_every_text_dtype_gives_the_same_rows(dtype):
    table = pd.DataFrame({"y": ["b", "a", None, "C", "a"] * 12})
    rows = [
        tb.initial_split(t, strata="y", seed=1).analysis_rows for t in (table, table.astype(dtype))
    ]
    np.testing.assert_array_equal(*rows)


def test_dates_are_binned_like_numbers():
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=99), "n": range(99)})
    rows = [tb.initial_split(table, strata=name, seed=1).analysis_rows for name in table]
    np.testing.assert_array_equal(*rows)


def test_too_few_numbers_to_bin_is_a_warning():
    with pytest.warns(tb.TidyboostWarning, match="30 rows are split without strata"):
        assert len(tb.initial_split(pd.DataFrame({"x": range(30)}), strata="x").training()) == 22
