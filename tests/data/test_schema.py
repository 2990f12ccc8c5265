"""However a table is typed or arranged, it gives the clean table's predictions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tests.tables import from_r
from tidyboost.data.levels import as_levels
from tidyboost.data.schema import Schema

CLEAN = two_classes().assign(wet=lambda d: d["b"] > 4)
CLEAN.loc[::11, ["a", "soil"]] = np.nan
MODEL = classifier().fit("y ~ .", CLEAN)
EXPECTED = MODEL.predict(CLEAN, type="prob").to_numpy()

FORMS = {
    "object": lambda d: d.astype(object),
    "python strings": lambda d: d.astype({"soil": "string[python]", "y": "string[python]"}),
    "categorical": lambda d: d.astype({"soil": pd.CategoricalDtype(["clay", "Loam", "sand"])}),
    "unused level": lambda d: d.astype(
        {"soil": pd.CategoricalDtype(["clay", "x", "Loam", "sand"])}
    ),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "floats": lambda d: d.astype({"b": float}),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "one index value": lambda d: d.set_axis([7] * len(d)),
    "two-level index": lambda d: d.set_index([d["b"], d["y"]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_trains_and_predicts_alike(form):
    table = FORMS[form](CLEAN)
    model = classifier().fit("y ~ .", table)
    for fitted, new in [(model, table), (model, CLEAN), (MODEL, table)]:
        np.testing.assert_array_equal(fitted.predict(new, type="prob"), EXPECTED)


@pytest.mark.parametrize(
    "names", [["a b", "x[1]<2", "é", "y", "1"], [0, 1, 2, "y", 4], ["", "~", "`", "y", "."]]
)
def test_any_column_name_works(names):
    table = CLEAN.set_axis(names, axis="columns")
    model = classifier().fit("y ~ .", table)
    np.testing.assert_array_equal(model.predict(table, type="prob"), EXPECTED)
    assert list(model.augment(table).columns[3:]) == names


@given(
    st.permutations(["a", "b", "soil", "wet", "extra"]), st.lists(st.integers(0, 119), max_size=5)
)
def test_a_row_gets_one_prediction_whatever_comes_with_it(columns, rows):
    batch = CLEAN.assign(extra="x").iloc[rows][columns]
    predicted = MODEL.predict(batch, type="prob")
    np.testing.assert_array_equal(predicted, EXPECTED[rows])
    assert predicted.index.equals(batch.index)


def test_one_row_may_be_a_dict_even_with_missing_values():
    for row in (0, 1):
        values = {k: None if pd.isna(v) else v for k, v in CLEAN.iloc[row].items()}
        np.testing.assert_array_equal(MODEL.predict(values, type="prob"), EXPECTED[[row]])


def test_levels_match_by_label_whichever_type_the_batch_got():
    table = garden().assign(b=lambda d: d["b"].astype("category"), y=lambda d: d["b"].astype(int))
    model = regressor().fit("y ~ b", table)
    for dtype in (int, float, str, object):
        pd.testing.assert_frame_equal(
            model.predict(table.astype({"b": dtype})), model.predict(table)
        )


def test_text_codes_match_a_batch_that_was_read_as_numbers():
    table = pd.DataFrame({"code": ["07", "08", "A1"] * 20, "y": [0.0, 10, 20] * 20})
    model = regressor(trees=30).fit("y ~ .", table)
    np.testing.assert_allclose(
        model.predict(pd.DataFrame({"code": [8, 7]}))[".pred"], [10, 0], atol=0.1
    )


def test_an_unseen_level_is_missing_with_one_warning():
    with pytest.warns(tb.TidyboostWarning, match="'peat' in column 'soil'") as caught:
        predicted = MODEL.predict(CLEAN.assign(soil="peat"), type="prob")
    assert len(caught) == 1
    pd.testing.assert_frame_equal(predicted, MODEL.predict(CLEAN.assign(soil=None), type="prob"))


def test_a_missing_level_is_not_taken_for_every_level_at_once():
    table = pd.DataFrame({"firm": ["big", "huge"] * 5 + list("abcdefgh") * 10})
    table["y"] = table["firm"].map({"big": 100, "huge": 200}).fillna(0)
    model = regressor(trees=30).fit("y ~ .", table)
    assert model.predict({"firm": None})[".pred"].item() == pytest.approx(0, abs=1)


def test_a_missing_column_is_named():
    with pytest.raises(tb.DataError, match=r"no column 'soil'.*Did you mean 'Soil'"):
        MODEL.predict(CLEAN.rename(columns={"soil": "Soil"}))


def test_text_among_new_numbers_is_named():
    with pytest.raises(tb.DataError, match="'a' held numbers in training, but now holds '3,5'"):
        MODEL.predict(CLEAN.head(2).assign(a=["1", "3,5"]))


def test_a_row_that_cannot_be_scored_is_missing_and_kept():
    predicted = MODEL.augment(CLEAN.head(3).assign(a=[0, np.inf, 1e300]))
    assert predicted[".pred_class"].isna().tolist() == [False, True, True]
    assert predicted[".pred_high"].isna().tolist() == [False, True, True]


def test_times_move_to_the_training_zone():
    noon = pd.DataFrame({"t": pd.to_datetime(["2024-06-01 12:00"]).tz_localize("Europe/Paris")})
    schema, _ = Schema.learn(noon, ["t"])
    assert schema.conform(noon.assign(t=noon["t"].dt.tz_convert("UTC")))["t"].hour.tolist() == [12]
    assert schema.conform(pd.DataFrame({"t": [np.nan]}))["t"].dtype.tz == noon["t"].dt.tz
    with pytest.raises(tb.DataError, match="time zone"):
        schema.conform(noon.assign(t=noon["t"].dt.tz_localize(None)))


def test_text_levels_sort_as_in_an_english_locale():
    ordered = from_r("spine")["sorted"]
    assert list(as_levels(pd.Series(sorted(ordered))).categories) == ordered


def test_the_users_table_is_never_changed():
    table = CLEAN.copy()
    classifier().fit("y ~ .", table).augment(table)
    classifier().fit_resamples("y ~ .", tb.vfold_cv(table, v=2)).augment()
    pd.testing.assert_frame_equal(table, CLEAN)
