"""A baked frame has the right values and types, and shares no memory with anything else."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

ALL = tb.all_predictors()
CASES = {
    "untouched": (lambda rec: rec, lambda d: d),
    "changed": (lambda rec: rec.step_sqrt(ALL), np.sqrt),
    "one changed": (lambda rec: rec.step_sqrt("x1"), lambda d: d.assign(x1=np.sqrt(d["x1"]))),
    "reordered": (
        lambda rec: rec.step_sqrt(ALL).step_select("x2", ALL),
        lambda d: np.sqrt(d[["x2", *d.columns.drop("x2")]]),
    ),
    "removed": (
        lambda rec: rec.step_sqrt(ALL).step_rm("x1"),
        lambda d: np.sqrt(d.drop(columns="x1")),
    ),
    "twice": (
        lambda rec: rec.step_sqrt(ALL).step_mutate(x1="x0"),
        lambda d: np.sqrt(d.assign(x1=d["x0"])),
    ),
    "expanded": (
        lambda rec: rec.step_poly(ALL, options={"raw": True}),
        lambda d: pd.DataFrame({f"{n}_poly_{k}": d[n] ** k for n in d for k in (1, 2)}),
    ),
}


@pytest.mark.parametrize("shape", [(140_000, 3), (1200, 120)])
@pytest.mark.parametrize("case", CASES)
def test_a_large_result_is_right_and_shares_no_memory(case, shape):
    add, by_hand = CASES[case]
    data = pd.DataFrame(np.random.default_rng(0).random(shape)).add_prefix("x")
    before, prepared = data.copy(), add(tb.recipe("~ .", data)).prep()
    expected = by_hand(before).copy()
    for baked in (prepared.juice(), prepared.bake(data)):
        pd.testing.assert_frame_equal(baked, expected, check_index_type=True)
        baked.assign(more=0.0)  # which warns if the frame is fragmented
        baked.iloc[0, 0] = -1.0
        assert baked.iloc[0, 1:].tolist() == expected.iloc[0, 1:].tolist()
        baked.iloc[1] = -1.0
    assert data.equals(before)
    assert prepared.juice().equals(expected)


def test_ids_come_back_in_their_own_types_and_the_index_is_not_shared():
    ids = {
        "int": [3, 4],
        "float32": np.float32([1, 2]),
        "float": [0.5, 1.5],
        "object": pd.Series([(1, 2), "b"], dtype=object),
        "nullable": pd.array([1, None]),
        "day": pd.to_datetime(["2020-01-01", None]),
        "zoned": pd.date_range("2020", periods=2, tz="UTC"),
        "month": pd.period_range("2020", periods=2, freq="M"),
    }
    data = pd.DataFrame({**ids, "x": [1.0, 4.0]})
    prepared = tb.recipe("~ .", data).update_role(list(ids), new_role="id").step_sqrt("x").prep()
    for baked in (prepared.juice(), prepared.bake(data)):
        pd.testing.assert_frame_equal(baked, data.assign(x=[1.0, 2.0]))
        baked.iloc[0, 0], baked.index.name = 9, "changed"
    assert (data.iloc[0, 0], data.index.name) == (3, None)
