"""One error lists every faulty column of a training table."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

ROWS = np.arange(40.0)
TABLE = pd.DataFrame(
    {
        "price": [f"{row:.0f},5" for row in ROWS],
        "town": ["Oslo", "oslo"] * 20,
        "day": pd.date_range("2024-01-01", periods=40),
        "ratio": np.where(ROWS == 3, np.inf, ROWS),
        "age": np.where(ROWS == 5, np.nan, ROWS),
        "sound": ROWS % 7,
        "y": ROWS % 3,
    }
)
FAULTY = ["price", "town", "day", "ratio", "age"]
LINE = tb.linear_reg()
WAYS = {
    "fit": lambda table: LINE.fit("y ~ .", table),
    "recipe": lambda table: LINE.fit(tb.recipe("y ~ .", table).step_center("sound"), table),
    "search": lambda table: LINE.fit_resamples("y ~ .", tb.vfold_cv(table, v=2)),
    "ensemble": lambda table: tb.voting({"line": LINE, "bag": tb.bagging(LINE)}).fit(
        "y ~ .", table
    ),
}
OUTCOMES = {"sound": TABLE.y, "missing": TABLE.age, "misread": TABLE.price}


def named_in(attempt):
    with pytest.raises(tb.DataError) as refusal:
        attempt()
    text = str(refusal.value)
    assert text.count("The table has") == 1
    lines = text.splitlines()
    return sorted(name for line in lines for name in [*TABLE, "w"] if repr(name) in line)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_each_faulty_column_is_named_once(way, outcome):
    expected = sorted(FAULTY + ["y"] * (outcome != "sound"))
    assert named_in(lambda: way(TABLE.assign(y=OUTCOMES[outcome]))) == expected


def test_faulty_weights_hide_no_other_fault():
    table, weights = TABLE.assign(w=-1), tb.importance_weights("w")
    assert named_in(lambda: LINE.fit("y ~ .", table, case_weights=weights)) == sorted(
        [*FAULTY, "w"]
    )
