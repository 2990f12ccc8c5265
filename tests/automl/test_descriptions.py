"""What `auto_recipe` takes each column for."""

import uuid

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.automl.descriptions import describe_columns
from tidyboost.data.schema import Schema

ROWS = 120
RNG = np.random.default_rng(0)
COUNT = np.arange(ROWS)
NOISE = RNG.normal(size=ROWS)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(900, size=ROWS), "D")
TIMES = DAYS + pd.to_timedelta(RNG.integers(24 * 60, size=ROWS), "min")


def cycled(*values):
    return [values[at % len(values)] for at in COUNT]


def phrases(words, length, joint=" "):
    return [joint.join(RNG.choice(list(words), length)) for _ in COUNT]


def described(name, values):
    frame = pd.DataFrame({name: values, "other": NOISE})
    schema, columns = Schema.learn(frame, frame)
    return describe_columns(columns, [n for n, f in schema.fields.items() if f.text])[name]


def baked(values, new=None):
    frame = pd.DataFrame({"x": values, "y": NOISE})
    prepared = tb.auto_recipe("y ~ .", frame).prep()
    return prepared.bake(pd.DataFrame({"x": values if new is None else new}))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("rownames", COUNT + 1, "row labels"),
        ("Unnamed: 0", RNG.permutation(COUNT * 7), "row labels"),
        ("customerID", RNG.permutation(COUNT * 91), "an ID"),
        ("X", RNG.permutation(160)[:ROWS], "a row counter"),
        ("account", RNG.integers(10**18, 9 * 10**18, ROWS), "an ID"),
        ("ref", [str(uuid.UUID(bytes=RNG.bytes(16))) for _ in COUNT], "an ID"),
        ("ref", [f"INV-{n}" for n in COUNT], "an ID"),
        ("ref", [f"{n * 13:06}" for n in COUNT], "an ID"),
        ("x", [None] * ROWS, "empty"),
        ("x", ["same"] * ROWS, "a constant"),
        ("x", [DAYS[0]] * ROWS, "a constant"),
    ],
)
def test_a_useless_column_is_left_out_with_its_reason(name, values, reason):
    assert described(name, values).reason == reason


@pytest.mark.parametrize(
    ("name", "values", "content"),
    [
        ("price", RNG.choice(10**6, ROWS, replace=False), "numbers"),
        ("time", COUNT, "numbers"),
        ("ageInDays", COUNT, "numbers"),
        ("when", COUNT + 1900, "numbers"),
        ("created_at", 1_700_000_000_000 + COUNT * 977, "numbers"),
        ("paid", RNG.permutation(COUNT * 91), "numbers"),
        ("store_id", COUNT % 9, "codes"),
        ("x", cycled(1.0, None), "booleans"),
        ("x", cycled(True, False, None), "booleans"),
        ("x", pd.Categorical(cycled("a", "b"), ordered=True), "ordered"),
        ("x", cycled("Less than a high school diploma", "Some college but no degree"), "labels"),
        ("x", cycled("Male", "male", "female "), "labels"),
        ("x", cycled(*"0123012301230", "4+"), "labels"),
        ("x", cycled(*map(str, range(40)), "7a"), "labels"),
        ("x", cycled("02134", "10001", "94110"), "labels"),
        ("x", cycled("2003-04", "2004-05"), "labels"),
        ("x", phrases(["good", "bad", "tea", "cold", "very"], 8), "text"),
        ("x", phrases(["чай", "очень", "плохой", "хороший"], 8), "text"),
        ("x", phrases(["अच्छा", "चाय", "बहुत", "ठंडी"], 8), "text"),
        ("x", phrases("茶很好不喝冷的我", 14, ""), "text"),
        ("x", DAYS.strftime("%Y-%m-%d"), "dates"),
        ("x", TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"), "dates"),
    ],
)
def test_a_useful_column_is_taken_for_what_it_holds(name, values, content):
    assert described(name, values).content == content


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M+02:00", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"]
)
def test_dates_that_can_be_read_in_one_way_give_what_real_dates_give(form):
    pd.testing.assert_frame_equal(baked(TIMES.strftime(form)), baked(TIMES))


def test_a_day_first_column_is_still_day_first_in_new_data():
    assert baked(DAYS.strftime("%d/%m/%Y"), ["03/04/2024"])["x_month"].tolist() == [4]


@pytest.mark.parametrize("times", [TIMES.strftime("%H:%M"), TIMES.time])
def test_a_time_of_day_becomes_hours(times):
    assert baked(times).columns.tolist() == ["x_decimal_day"]
    np.testing.assert_allclose(baked(times)["x_decimal_day"], TIMES.hour + TIMES.minute / 60)


@pytest.mark.parametrize("form", ["{:.2f}", "{:.2f}%", "${:,.2f}", "{:.2f} kg"])
def test_numbers_with_one_unit_and_a_missing_marker_are_read(form):
    numbers = np.abs(NOISE * 2000).round(2)
    found = baked(["?", "#DIV/0!", *map(form.format, numbers[2:])])["x"]
    np.testing.assert_array_equal(found, [np.nan, np.nan, *numbers[2:]])


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (cycled("3,5", "4,25", "2"), "3,5"),
        ([f"{n},{n % 7}00" for n in COUNT + 1], "1,100"),
        (cycled("03/04/2024", "05/06/2024"), "03/04/2024"),
        (cycled("3/25/65", "3/25/75"), "century"),
        (cycled("25/04/2024", "04/25/2024"), "04/25/2024"),
        ([*map("{:.2f}".format, NOISE[1:]), "<0.01"], "<0.01"),
        ([f"{n} {'lb' if n % 40 == 3 else 'kg'}" for n in COUNT], "kg"),
    ],
)
def test_ambiguous_text_is_refused_by_name(values, shown):
    with pytest.raises(tb.DataError, match=f"Column 'x'.*{shown}"):
        described("x", values)


def test_new_text_that_does_not_read_as_training_did_is_refused():
    with pytest.raises(tb.TidyboostError, match="3,5"):
        baked(["?", *map(str, NOISE[1:])], ["3,5"])


def test_only_a_column_that_is_equal_in_every_row_is_a_copy():
    x = np.random.default_rng(0).normal(size=50_000)
    near = [np.where(np.arange(len(x)) == row, 0, x) for row in range(3)]
    found = describe_columns({"x": x, **dict(zip("abc", near, strict=True)), "z": x.copy()}, ())
    assert [each.reason for each in found.values()] == ["", "", "", "", "a copy of 'x'"]


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%d/%m/%Y", "%H:%M"])
@pytest.mark.parametrize("unknown", [3, 40])
def test_dates_with_a_missing_marker_are_read(form, unknown):
    text = pd.Series(TIMES.strftime(form))
    pd.testing.assert_frame_equal(
        baked(text.mask(unknown > COUNT, "unknown")), baked(text.mask(unknown > COUNT))
    )


@pytest.mark.parametrize(
    "typed",
    ["Tre\u0300s bon", "très bon", "Très bon.", "\uff34rès bon", "Très\xa0bon", " TRÈS BON"],
)
def test_a_label_that_was_typed_in_another_way_is_the_same_label(typed):
    clean = cycled("Très bon", 'a "b"', None)
    pd.testing.assert_frame_equal(baked([typed, *clean[1:]]), baked(clean))


@pytest.mark.parametrize("codes", [("AA", "Aa", "aa"), ("AaBbCc", "aabbcc", "AABBCC")])
def test_codes_that_differ_in_case_stay_apart(codes):
    assert baked(cycled(*codes))["x"].nunique() == 3


def test_any_number_of_respelled_labels_gives_a_recipe():
    labels = [case(f"shop {n}") for n in range(40) for case in (str.upper, str.title, " {}".format)]
    assert described("x", cycled(*labels[:100], "SHOP 0 ")).conversion.startswith("case_when")


def test_a_recipe_quotes_none_of_the_names_that_it_reads_as_documents():
    found = described("x", ["0 ELM ST", *(f"{n} {['Elm', 'Oak'][n % 2]} St" for n in COUNT[:-1])])
    assert (found.content, found.conversion) == ("text", "")
