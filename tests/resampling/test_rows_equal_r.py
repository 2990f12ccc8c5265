import math

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.seeds import stream_for

R = from_r("resampling")


def made_table():
    i = np.arange(300)
    site, tick = (i * i + i // 7) % 41, i // 2 + 5 * (i // 40)
    return pd.DataFrame(
        {
            "text": np.array(["b", "A", "c_1", "C 2"])[i * i % 11 % 4],
            "reversed": pd.Categorical.from_codes(i % 7 % 3, ["z", "y", "x"]),
            "number": np.array([10, 2, -1, 0.5, -20])[i % 5],
            "flag": i % 3 == 0,
            "zeros": np.maximum(0, i % 50 - 30),
            "site": site,
            "region": np.array(["north", "east", "West"])[site % 3],
            "tick": tick,
            "date": pd.Timestamp("2019-11-20") + pd.to_timedelta(3 * tick, unit="D"),
            "time": pd.date_range("2021-03-10", periods=300, freq="2500s", tz="America/New_York"),
        }
    )


@pytest.fixture(scope="module")
def names():
    tables = {name: read(name) for name in ("concrete", "penguins", "ames")}
    tables |= {"small": tables["concrete"].head(70), "tiny": tables["concrete"].head(23)}
    tables |= {"credit": read("credit_data"), "made": made_table()}
    return vars(tb) | tables | {"TRUE": True, "FALSE": False, "Inf": math.inf, "c": lambda *x: x}


def digest(parts):
    rows = np.concatenate([np.append(part + 1, 0) for part in parts])
    return int((rows * np.arange(1, len(rows) + 1) % 1000003).sum())


def describe(made):
    if isinstance(made, tb.ThreeWaySplit):
        return {"ids": [], "rows": digest([made.training_rows, made.validation_rows])}
    splits, ids = (made, [made[0].id, made[-1].id]) if isinstance(made, tb.Plan) else ([made], [])
    sides = (rows for split in splits for rows in (split.analysis_rows, split.assessment_rows))
    return {"ids": ids, "rows": digest(sides)}


@pytest.mark.filterwarnings("ignore:.* rows are split without strata")
@pytest.mark.parametrize("call", R["plans"])
def test_the_same_seed_gives_the_rows_of_r_and_leaves_the_stream_where_r_does(call, names):
    for seed, expected in zip(R["seeds"], R["plans"][call], strict=True):
        tb.set_seed(seed)
        made = eval(call.replace("as.Date", ""), names)
        after = stream_for(None).with_replacement(10**6, 1).item() + 1
        assert describe(made) | {"after": after} == expected
