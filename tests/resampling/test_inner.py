import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tidyboost.data.dataset import RowMetadata
from tidyboost.resampling.inner import inner_folds, inner_split
from tidyboost.resampling.related import row_metadata_of


@st.composite
def samples(draw):
    """Rows with copies, classes and perhaps groups and an order, of which two are unrelated."""
    rng, count = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 40))
    group, order, y = (rng.integers(0, draw(st.integers(2, 12)), count) for _ in range(3))
    group[:2] = 0, 1
    parts = (part if draw(st.booleans()) else None for part in (group, order))
    rows = rng.permutation([0, 1, *rng.integers(0, count, draw(st.integers(0, 60)))])
    return RowMetadata(np.arange(count), *parts).take(rows), y[rows] - 1


def every_split(metadata, y, share=0.3, v=3, seed=1):
    once = inner_split(metadata, y, held_out=share, seed=seed)
    return [once, *inner_folds(metadata, y, v=v, seed=seed)]


@given(samples(), st.floats(0.01, 0.99), st.integers(2, 8), st.booleans())
def test_both_sides_have_rows_and_none_are_related(sample, share, v, numeric):
    metadata, y = sample
    y = np.where(y < 0, np.nan, y) if numeric else y
    for train, held in every_split(metadata, y, share, v):
        assert len(train)
        assert len(held)
        for units in (metadata.source, metadata.group):
            assert units is None or not set(units[train]) & set(units[held])
        if metadata.order is not None:
            assert metadata.order[train].max() <= metadata.order[held].min()


@given(samples())
def test_the_numbers_that_label_related_rows_do_not_matter(sample):
    metadata, y = sample
    group = None if metadata.group is None else 50 - metadata.group
    order = None if metadata.order is None else metadata.order**2 + 7
    renumbered = every_split(RowMetadata(900 - metadata.source, group, order), 2 * y + 2)
    np.testing.assert_equal(renumbered, every_split(metadata, y))


@given(samples(), st.integers(2, 8))
def test_without_an_order_each_row_is_held_out_once(sample, v):
    metadata, y = sample
    folds = inner_folds(RowMetadata(metadata.source, metadata.group), y, v=v, seed=1)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(len(y)))
    assert all(len(train) + len(held) == len(y) for train, held in folds)


@pytest.mark.parametrize("seed", range(3))
def test_classes_and_quartiles_are_spread_evenly(seed):
    rng = np.random.default_rng(seed)
    y, x = rng.permutation(np.repeat([0, 1, 2], [900, 90, 10])), rng.lognormal(size=1000)
    for _, held in every_split(RowMetadata.plain(1000), y, 0.2, 5, seed):
        assert np.bincount(y[held]).tolist() == [180, 18, 2]
    for _, held in every_split(RowMetadata.plain(1000), x, 0.2, 5, seed):
        assert np.bincount(pd.qcut(x, 4, labels=False)[held]).tolist() == [50] * 4


def test_groups_that_hold_a_rare_class_are_spread_too():
    group = np.repeat(np.arange(50), 10)
    y = (np.isin(group, [3, 11, 20, 31, 47]) & (np.arange(500) % 10 == 0)).astype(int)
    folds = inner_folds(RowMetadata(np.arange(500), group), y, v=5, seed=4)
    assert [y[held].sum() for _, held in folds] == [1] * 5


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_every_class_keeps_a_training_row(share):
    y = np.array([0] * 20 + [1, 2, 3, 4, 4])
    train, _ = inner_split(RowMetadata.plain(25), y, held_out=share, seed=1)
    assert set(y[train]) == set(y)


def test_the_seed_decides_the_rows():
    first, again, other = (
        every_split(RowMetadata.plain(50), None, seed=s)[0][1] for s in (1, 1, -2)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_the_latest_rows_are_held_out_wherever_they_lie():
    days = np.random.default_rng(0).permutation(100)
    frame = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    once, *folds = every_split(row_metadata_of(frame, ordered="day"), None, 0.2, 4)
    assert sorted(days[once[1]]) == list(range(80, 100))
    assert [(len(train), days[held].min()) for train, held in folds] == [
        (start, start) for start in (20, 40, 60, 80)
    ]


def test_groups_lose_rows_only_where_they_overlap_in_time():
    frame = pd.DataFrame({"batch": np.arange(400) // 20, "shop": np.arange(400) % 20})
    train, held = every_split(row_metadata_of(frame, "batch", True), None, 0.2)[0]
    assert (len(train), len(held)) == (320, 80)
    train, held = every_split(row_metadata_of(frame, "shop", True), None, 0.2)[0]
    assert (len(train), len(held)) == (16 * 16, 4 * 5)  # shops, and the batches of each


def test_one_group_cannot_be_split():
    with pytest.raises(tb.DataError, match="takes two groups, and they have 1"):
        every_split(RowMetadata(np.arange(9), np.zeros(9, dtype=int)), None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"group": "missing"}, "needs a group, but 'missing' is missing in 1 row"),
        ({"ordered": "missing"}, "needs a place in time"),
        ({"ordered": "text"}, r"pd.to_datetime\(\)"),
        ({"group": "txt"}, "Did you mean 'text'"),
    ],
)
def test_groups_and_times_must_be_known_for_every_row(arguments, message):
    with pytest.raises(tb.DataError, match=message):
        row_metadata_of(
            pd.DataFrame({"missing": [1, None], "text": ["9/1/20", "10/1/20"]}), **arguments
        )
