"""Each deterministic step gives R's columns and values, on rows that it did not learn from."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import DETERMINISTIC, NEW, R, base
from tests.tables import read

# Both searches for λ stop within about 1e-4 of the best value.
TOLERANCE = {"YeoJohnson": 1e-3, "YeoJohnson_bound": 1e-3, "BoxCox": 1e-3}


def test_every_recorded_case_is_compared():
    assert list(DETERMINISTIC) == list(R["baked"])


@pytest.mark.filterwarnings("ignore:step_cut")
@pytest.mark.parametrize("case", DETERMINISTIC)
def test_a_step_bakes_what_r_bakes(case):
    expected, untouched = R["baked"][case], base.prep().bake(NEW)
    baked = DETERMINISTIC[case].prep().bake(NEW)

    assert list(baked.columns) == expected["columns"].split()
    for name, values in baked.items():
        if name not in expected["values"]:
            pd.testing.assert_series_equal(values, untouched[name])
        elif name in expected["levels"]:
            assert list(values.cat.categories) == expected["levels"][name]
            assert values.cat.ordered == expected["ordered"][name]
            assert [None if pd.isna(v) else v for v in values] == expected["values"][name]
        else:
            found = values.to_numpy(dtype=float, na_value=np.nan)
            wanted = np.array(expected["values"][name], dtype=float)
            tolerance = TOLERANCE.get(case, 1e-9)
            np.testing.assert_allclose(found, wanted, tolerance, tolerance, err_msg=name)


def test_row_filters_keep_rs_rows():
    assert base.step_naomit("holed", "kind").prep().juice()["y"].tolist() == R["naomit"]
    for second in ("pet != 'dog'", lambda d: d["pet"] != "dog"):
        assert base.step_filter("holed > 0", second).prep().juice()["y"].tolist() == R["filter"]


def test_the_variances_of_components_are_rs():
    found = DETERMINISTIC["pca"].prep().tidy(1, type="variance").drop(columns="id")
    pd.testing.assert_frame_equal(found, pd.DataFrame(R["variance"]))


def test_filters_keep_rs_columns_of_real_tables():
    cells = tb.recipe("class ~ .", read("cells"))
    ames = tb.recipe("Sale_Price ~ .", read("ames"))
    kept = cells.step_corr(tb.all_numeric_predictors(), threshold=0.6).prep().juice()
    assert list(kept) == R["cells_corr"]
    assert list(ames.step_nzv(tb.all_predictors()).prep().juice()) == R["ames_nzv"]


def test_holidays_fall_on_rs_days():
    days = pd.DataFrame({"day": pd.date_range("2019-01-01 23:30", "2026-01-01", tz="Asia/Tokyo")})
    rec = tb.recipe("~ day", days).step_holiday("day", holidays=tb.list_holidays())
    baked, written = rec.prep().juice(), days["day"].dt.strftime("%F")
    for name in tb.list_holidays():
        assert " ".join(written[baked[f"day_{name}"] == 1]) == R["holidays"][name], name
