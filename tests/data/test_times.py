import datetime as dt
import json
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz

import tidyboost as tb
from tidyboost.data.columns import parse_iso_dates
from tidyboost.saving.migrations import migrated

MOMENTS = pd.date_range("2024-01-01", periods=40, freq="127h", tz="UTC")
ZONES = {
    "named offset": dt.timezone(dt.timedelta(hours=1), "CET"),
    "odd name": dt.timezone(-dt.timedelta(hours=3, minutes=30), "ship's time"),
    "zoneinfo": ZoneInfo("America/New_York"),
    "dateutil": tz.gettz("Europe/Paris"),
    "dateutil offset": tz.tzoffset("EST", 19800),
    "dateutil utc": tz.tzutc(),
}


def by_hour(times):
    """A model that predicts the hour that it reads."""
    data = pd.DataFrame({"t": times, "y": [float(time.hour) for time in times]})
    recipe = tb.recipe("y ~ t", data).step_time("t", features="hour", keep_original_cols=False)
    return tb.workflow(recipe, tb.linear_reg()).fit(data), data


@pytest.mark.parametrize("zone", ZONES.values(), ids=ZONES)
def test_a_time_keeps_its_hour_through_saving_and_in_any_form(zone, tmp_path):
    model, data = by_hour(MOMENTS.tz_convert(zone))
    model.save(tmp_path / "model.zip")
    model, utc = tb.load(tmp_path / "model.zip"), pd.DataFrame({"t": MOMENTS})
    text = [time.isoformat() for time in MOMENTS.tz_convert("Australia/Sydney")]
    for new in (
        data,
        utc,
        utc.convert_dtypes(dtype_backend="pyarrow"),
        pa.table(utc),
        pl.from_pandas(utc),
        [{"t": time} for time in text],
        [{"t": dt.datetime.fromisoformat(time)} for time in text],
    ):
        assert model.predict(new)[".pred"].tolist() == pytest.approx(data["y"].tolist(), abs=1e-9)


def test_arrow_backed_times_keep_their_zone():
    local = pd.Series(MOMENTS.tz_convert("Europe/Paris"))
    model, data = by_hour(local.convert_dtypes(dtype_backend="pyarrow"))
    assert model.predict({"t": MOMENTS})[".pred"].tolist() == pytest.approx(data["y"], abs=1e-9)


def test_a_zone_of_this_machine_only_works_but_is_not_saved(tmp_path):
    with open(ZONES["dateutil"]._filename, "rb") as file:
        model, data = by_hour(MOMENTS.tz_convert(tz.tzfile(file, "copy")))
    assert model.predict({"t": MOMENTS})[".pred"].tolist() == pytest.approx(data["y"], abs=1e-9)
    with pytest.raises(tb.SpecError, match="a zone with no name"):
        model.save(tmp_path / "model.zip")


def test_iso_text_is_the_time_on_its_own_clock():
    text = ["2024-03-30T12:00+01:00", "2024-03-31 12:00:00.5+0200", " 2024-04-01", "", None]
    expected = ["2024-03-30 12:00", "2024-03-31 12:00:00.5", "2024-04-01", None, None]
    for values in (pd.Series(text), np.array(text, dtype=object), pd.Categorical(text)):
        assert list(parse_iso_dates("t", values)) == list(map(pd.Timestamp, expected))


@pytest.mark.parametrize("text", ["01/02/2024", "2024", "today", "2024-02-30", "2024-01-02T10:00Z"])
def test_other_text_for_a_time_without_a_zone_is_refused(text):
    model, _ = by_hour(MOMENTS.tz_localize(None))
    with pytest.raises(tb.DataError, match=f"'t'.*{text}"):
        model.predict([{"t": "2024-01-02"}, {"t": text}])


def test_text_without_an_offset_for_a_time_with_a_zone_is_refused():
    with pytest.raises(tb.DataError, match="with an offset"):
        by_hour(MOMENTS)[0].predict({"t": "2024-01-02T10:00"})


def test_the_verbs_take_rows_as_json_gives_them():
    model, data = by_hour(MOMENTS.tz_localize(None))
    records = json.loads(data.to_json(orient="records", date_format="iso"))
    assert model.predict(records).equals(model.predict(data))
    assert model.augment(records)[".resid"].equals(model.augment(data)[".resid"])
    assert model.predict([]).columns.tolist() == [".pred"]
    assert model.predict([records[1], {"t": None}])[".pred"].isna().tolist() == [False, True]


DAYS = pd.DataFrame({"wait": np.arange(1, 31) / 4, "y": np.arange(1, 31) ** 2 / 8})


def as_durations(dtype):
    return DAYS.apply(pd.to_timedelta, unit="D").astype(dtype)


@pytest.mark.parametrize("dtype", ["m8[s]", "m8[ns]", "object", "duration[us][pyarrow]"])
def test_a_duration_is_a_number_of_days(dtype, tmp_path):
    for preprocessor in (
        lambda data: "y ~ wait + log(wait) + I(wait > 2)",
        lambda data: tb.recipe("y ~ .", data).step_sqrt(tb.all_numeric_predictors()),
    ):
        data = as_durations(dtype)
        expected = tb.workflow(preprocessor(DAYS), tb.linear_reg()).fit(DAYS).augment(DAYS)
        tb.workflow(preprocessor(data), tb.linear_reg()).fit(data).save(tmp_path / "model.zip")
        for new in (data, DAYS, as_durations("m8[s]").astype(str)):
            found = tb.load(tmp_path / "model.zip").augment(new)
            assert found[".resid"].tolist() == pytest.approx(expected[".resid"].tolist())
    assert tb.rmse_vec(data["y"], DAYS["y"]) == 0


def test_a_step_can_make_a_duration_and_compare_it_with_text():
    data = DAYS.assign(start=MOMENTS[0], end=MOMENTS[0] + pd.to_timedelta(DAYS["wait"], unit="D"))
    recipe = tb.recipe("y ~ .", data).step_mutate(
        took=lambda d: d["end"] - d["start"], slow="took > '36 hours'"
    )
    baked = recipe.prep().bake(data)
    assert baked["took"].tolist() == DAYS["wait"].tolist()
    assert baked["slow"].tolist() == (DAYS["wait"] > 1.5).tolist()


def test_durations_are_refused_where_training_had_numbers_of_unknown_units():
    with pytest.raises(tb.DataError, match="units of training"):
        tb.linear_reg().fit("y ~ wait", DAYS).predict(as_durations("m8[s]"))


def test_durations_that_were_read_as_text_are_refused():
    with pytest.raises(tb.DataError, match="to_timedelta"):
        tb.linear_reg().fit("y ~ wait", DAYS.assign(wait=as_durations("m8[s]")["wait"].astype(str)))


def test_a_duration_in_a_file_of_format_1_becomes_a_number():
    fields = {"kind": "date", "levels": [], "zone": None, "duration": True}
    assert migrated({"type": "field", "fields": fields}, 1)["fields"]["kind"] == "numeric"
