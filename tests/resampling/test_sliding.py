import datetime as dt
from itertools import pairwise

import pandas as pd
import pytest

import tidyboost as tb

CHANGES = [
    ("America/New_York", "2024-03-10"),
    ("America/New_York", "2024-11-03"),
    ("Europe/Dublin", "2024-03-31"),
    ("Europe/Dublin", "2024-10-27"),
    ("Australia/Lord_Howe", "2024-10-06"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("America/Sao_Paulo", "2018-11-04"),
    ("America/Havana", "2024-11-03"),
]
DAY, HALF_HOUR = dt.timedelta(days=1), dt.timedelta(minutes=30)
each_change = pytest.mark.parametrize(("zone", "day"), CHANGES)


def around(zone, day):
    start = pd.Timestamp(day, tz="UTC") - 3 * DAY
    return pd.DataFrame({"t": pd.date_range(start, periods=6 * 48, freq="30min").tz_convert(zone)})


def rows_of(plan):
    return [(list(split.analysis_rows), list(split.assessment_rows)) for split in plan]


@each_change
@pytest.mark.parametrize("span", [pd.DateOffset(days=1), pd.offsets.Day()], ids=str)
def test_a_calendar_day_runs_to_the_same_time_on_the_clock(zone, day, span):
    data = around(zone, day)
    times = data["t"].tolist()
    plan = tb.sliding_index(data, "t", lookback=span, assess_start=HALF_HOUR, assess_stop=span)
    assert len(plan) > 3 * 48
    for kept, held in rows_of(plan):
        now = times[kept[-1]].to_pydatetime()  # whose arithmetic is that of the clock
        start = (now - DAY).replace(fold=0).timestamp()
        stop = max((now + DAY).replace(fold=fold).timestamp() for fold in (0, 1))
        assert times[kept[0]].timestamp() == start
        assert held[0] == kept[-1] + 1
        assert times[held[-1]].timestamp() == stop


@each_change
def test_hours_elapse_whatever_the_clock_does(zone, day):
    data = around(zone, day)
    spans = [pd.DateOffset(hours=2), pd.DateOffset(minutes=30), pd.offsets.Hour()]
    given = dict(zip(("lookback", "assess_start", "assess_stop"), spans, strict=True))
    expected = tb.sliding_window(data, lookback=4, assess_stop=2)
    assert rows_of(tb.sliding_index(data, "t", **given)) == rows_of(expected)


@each_change
def test_spans_of_both_kinds_never_score_the_past(zone, day):
    spans = {"lookback": pd.DateOffset(days=0), "assess_start": DAY}
    plan = tb.sliding_index(around(zone, day), "t", assess_stop=pd.DateOffset(days=1), **spans)
    for kept, held in rows_of(plan):
        assert len(kept) == 1
        assert held[:1] in ([], [kept[0] + 48])


@each_change
@pytest.mark.parametrize("day_long", [1, DAY, pd.DateOffset(days=1)], ids=str)
def test_dates_with_a_zone_slide_by_whole_days(zone, day, day_long):
    times = around(zone, day)["t"]
    data = times.groupby(times.dt.date).first()[1:].to_frame()
    spans = dict.fromkeys(("lookback", "assess_start", "assess_stop"), day_long)
    expected = tb.sliding_window(data, lookback=1)
    assert rows_of(tb.sliding_index(data, "t", **spans)) == rows_of(expected)


@each_change
def test_periods_are_the_days_of_the_clock_from_any_origin(zone, day):
    data = around(zone, day)
    days = [rows.tolist() for rows in data.groupby(data["t"].dt.date).indices.values()]
    plan = tb.sliding_period(data, "t", "day", origin=day)
    assert rows_of(plan) == list(pairwise(days))


def test_a_number_counts_days_on_durations():
    days = pd.DataFrame({"age": [0, 1, 1.5, 3, 4, 6]})
    expected = tb.sliding_index(days, "age", lookback=2, assess_stop=2)
    durations = days.apply(pd.to_timedelta, unit="D")
    assert rows_of(tb.sliding_index(durations, "age", lookback=2, assess_stop=2)) == rows_of(
        expected
    )
