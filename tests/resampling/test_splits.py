import math
import pickle
import tracemalloc
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection as sk

import tidyboost as tb
from tidyboost.resampling.splits import as_plan, final_split

D = pd.DataFrame(
    {
        "x": np.arange(60.0),
        "y": ["a", "b", "b"] * 20,
        "site": np.arange(60) // 5,
        "time": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Paris", unit="s"),
    },
    index=[7, 7, 3] * 20,
)


def sides(plan):
    return [(s.analysis_rows.tolist(), s.assessment_rows.tolist()) for s in plan]


def test_functions_equal_methods_and_rows_keep_their_index():
    two, three = tb.initial_split(D), tb.initial_validation_split(D)
    for split, verb, rows in [
        (two, "training", two.analysis_rows),
        (two, "analysis", two.analysis_rows),
        (two, "testing", two.assessment_rows),
        (two, "assessment", two.assessment_rows),
        (three, "training", three.training_rows),
        (three, "validation", three.validation_rows),
        (three, "testing", three.testing_rows),
    ]:
        pd.testing.assert_frame_equal(getattr(tb, verb)(split), D.iloc[rows])
        pd.testing.assert_frame_equal(getattr(split, verb)(), D.iloc[rows])


def test_a_validation_set_cannot_see_the_testing_rows():
    split = tb.initial_validation_split(D)
    plan = tb.validation_set(split)
    pd.testing.assert_frame_equal(plan.data, pd.concat([split.training(), split.validation()]))
    pd.testing.assert_frame_equal(plan[0].assessment(), split.validation())
    pd.testing.assert_frame_equal(tb.validation(plan[0]), split.validation())


def test_the_final_split_trains_on_the_validation_set_only_when_asked():
    split = tb.initial_validation_split(D)
    for add, expected in [(False, split.training()), (True, split.validation_set().data)]:
        pd.testing.assert_frame_equal(final_split(split, add).training(), expected)
        pd.testing.assert_frame_equal(final_split(split, add).testing(), split.testing())


def test_no_change_to_the_table_or_to_a_result_reaches_the_plan():
    table = D.copy()
    plan = tb.vfold_cv(table, 3)
    before = plan[0].assessment()
    for frame in (table, plan.data, plan[0].assessment()):
        frame.iloc[:, 0] = -1.0
    plan[0].assessment_rows[:] = 0
    pd.testing.assert_frame_equal(plan[0].assessment(), before)


def test_a_plan_is_a_sequence_that_can_be_sliced_pickled_and_read():
    plan = tb.vfold_cv(pl.from_pandas(D), 6, repeats=2, strata="y")
    assert plan[-1].labels == {"id": "Repeat2", "id2": "Fold6"}
    assert sides(pickle.loads(pickle.dumps(plan[2:4]))) == sides(plan)[2:4]
    lines = repr(plan).splitlines()
    assert lines[0] == "6-fold cross-validation repeated 2 times using stratification, on 60 rows"
    assert lines[1] == "  Repeat1/Fold1: 49 analysis, 11 assessment"
    assert lines[-1] == "  and 2 more"
    assert repr(tb.initial_split(D)) == "<Split: 45 training, 15 testing, of 60 rows>"


@pytest.mark.parametrize(
    "make",
    [
        tb.loo_cv,
        tb.bootstraps,
        tb.rolling_origin,
        lambda d: tb.vfold_cv(d, 1000),
        lambda d: tb.group_vfold_cv(d, 0),
        lambda d: tb.sliding_index(d, 0, lookback=math.inf, assess_stop=math.inf),
        lambda d: tb.validation_set(tb.initial_validation_split(d)),
        lambda d: tb.from_splitter(sk.TimeSeriesSplit(200), d),
    ],
)
def test_memory_grows_with_neither_columns_nor_the_square_of_the_rows(make):
    table = pd.DataFrame(np.arange(2000 * 400.0).reshape(2000, 400))
    make(table.iloc[:1000, :1])  # What loads on first use is no part of the plan.
    tracemalloc.start()
    plan, (held, _) = make(table), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(plan)
    assert held < 1_200_000


def test_a_dominant_group_still_leaves_one_to_test():
    table = pd.DataFrame({"site": [0] * 97 + [1, 2, 3]})
    assert all(
        len(tb.group_initial_split(table, "site", 0.999, seed=s).testing()) for s in range(9)
    )


@pytest.mark.parametrize("hour", [timedelta(hours=1), np.timedelta64(1, "h"), pd.offsets.Hour()])
def test_durations_on_a_regular_index_equal_counts_of_rows(hour):
    timed = tb.sliding_index(D, "time", lookback=9 * hour, assess_start=hour, assess_stop=3 * hour)
    assert sides(timed) == sides(tb.sliding_window(D, lookback=9, assess_stop=3))


def test_a_duration_may_be_finer_than_the_index():
    start, stop = timedelta(microseconds=1), timedelta(hours=1)
    timed = tb.sliding_index(D, "time", assess_start=start, assess_stop=stop)
    assert sides(timed) == sides(tb.sliding_window(D))


def test_days_are_counted_on_the_calendar_whatever_holds_them():
    days = pd.Series(pd.date_range("2024-03-20", periods=20))
    for values in (days, days.dt.date, days.dt.tz_localize("Europe/Paris"), days.dt.to_period("D")):
        table = pd.DataFrame({"day": values})
        expected = sides(tb.sliding_window(table, lookback=3))
        assert sides(tb.sliding_index(table, "day", lookback=3)) == expected
        assert sides(tb.sliding_period(table, "day", "day", lookback=3)) == expected


def test_an_empty_window_is_not_scored():
    plan = tb.sliding_index(pd.DataFrame({"t": [1, 2, 5, 6]}), "t")
    with pytest.warns(tb.TidyboostWarning, match="no rows to score, and are left out: 'Slice2'"):
        assert [split.id for split in as_plan(plan)] == ["Slice1", "Slice3"]


@pytest.mark.parametrize(
    ("cv", "groups"),
    [
        (sk.KFold(4), None),
        (sk.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1), None),
        (sk.ShuffleSplit(3, train_size=0.5, random_state=np.random.RandomState(1)), None),
        (sk.TimeSeriesSplit(3, gap=2), None),
        (sk.PredefinedSplit(np.arange(60) % 3 - 1), None),
        (sk.StratifiedGroupKFold(3), "site"),
        (sk.LeaveOneGroupOut(), D["site"].tolist()),
    ],
)
def test_a_splitters_plan_has_its_rows(cv, groups):
    plan = tb.from_splitter(cv, D, groups=groups, y="y")
    direct = cv.split(D, D["y"], None if groups is None else D["site"])
    assert sides(plan) == [(train.tolist(), test.tolist()) for train, test in direct]
    assert (plan.row_metadata.order is not None) == isinstance(cv, sk.TimeSeriesSplit)


def test_an_unseeded_splitter_follows_the_seed_and_is_not_changed():
    cv = sk.KFold(3, shuffle=True)
    first, again, other = (sides(tb.from_splitter(cv, D, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert cv.random_state is None


def test_two_tables_keep_their_rows_and_the_first_ones_levels():
    train = pd.DataFrame({"y": pd.Categorical(["b", "a"], ["b", "a"]), "x": [1, 2]})
    split = tb.make_splits(train, assessment=pd.DataFrame({"x": [3.5, 4], "y": ["c", "a"]}))
    assert split.data["y"].cat.categories.tolist() == ["b", "a", "c"]
    assert split.testing().to_dict() == {"y": {0: "c", 1: "a"}, "x": {0: 3.5, 1: 4}}
    assert tb.manual_rset([split], "only")[0].id == "only"
    assert tb.manual_rset([split]).row_metadata.order is None


def rows(analysis, assessment, **metadata):
    return tb.make_splits({"analysis": analysis, "assessment": assessment}, D, **metadata)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.initial_split(D.head(1)), "has 1 row"),
        (lambda: tb.initial_split(D, 75), "`prop` must be a proportion"),
        (lambda: tb.initial_split(D, strata="Y"), "Did you mean 'y'"),
        (lambda: tb.initial_split(D, strata=D["y"]), "name of a column"),
        (lambda: tb.initial_split(D.assign(y=None), strata="y"), "Every value of 'y' is missing"),
        (lambda: tb.initial_split(D.astype(str), strata="x"), "testing set would have no rows"),
        (lambda: tb.initial_time_split(D, 0.01), "training set would have no rows"),
        (lambda: tb.initial_validation_split(D, 0.6), "a training and a validation share"),
        (lambda: tb.initial_validation_split(D, (0.8, 0.2)), "add up to less than 1"),
        (lambda: tb.initial_validation_split(D, (0.8, 0.001)), "validation set would have no"),
        (lambda: tb.vfold_cv(tb.initial_split(D)), r"split.training\(\)"),
        (lambda: tb.vfold_cv(D, 61), "60 rows cannot fill 61 folds"),
        (lambda: tb.vfold_cv(D)["splits"], "sequence of splits"),
        (lambda: tb.group_vfold_cv(D, "site", 13), "12 groups of 'site' cannot fill"),
        (lambda: tb.group_vfold_cv(D, "site", repeats=2), "every repeat is the same"),
        (lambda: tb.group_vfold_cv(D, "site", strata="y"), "StratifiedGroupKFold"),
        (lambda: tb.group_vfold_cv(D, "site", balance="rows"), "`balance` must be one of"),
        (lambda: tb.group_initial_split(D.head(5), "site"), "Every row has the same 'site'"),
        (lambda: tb.rolling_origin(D, 50, 11), "need 61 rows"),
        (lambda: tb.sliding_window(D, assess_start=0), "must follow the analysis window"),
        (lambda: tb.sliding_window(D, assess_start=2), "must follow the analysis window"),
        (lambda: tb.sliding_window(D, lookback=60), "too short for any split"),
        (lambda: tb.sliding_index(D, "x", lookback=-1), "`lookback` at least 0"),
        (lambda: tb.sliding_index(D[::-1], "x"), r"sort_values\('x'\)"),
        (lambda: tb.sliding_index(D, "time"), "`assess_start` must be a duration"),
        (lambda: tb.sliding_period(D, "x", "day"), "Periods need dates"),
        (lambda: tb.sliding_period(D, "time", "days"), "Did you mean 'day'"),
        (lambda: tb.sliding_period(D, "time", "day", origin="soon"), "`origin` must be a date"),
        (lambda: tb.sliding_period(D, "time", "day", origin=""), "`origin` must be a date"),
        (lambda: rows([0, 1], [1, 2]), "1 row would be both fitted on and scored"),
        (lambda: rows([0, 1], [2, 9], group="site"), "1 group would be both"),
        (lambda: rows([0], [60]), "positions from 0 to 59"),
        (lambda: rows([0], []), "assessment set has no rows"),
        (lambda: rows([9], [3], ordered="time"), "later than"),
        (lambda: tb.make_splits({"train": [0], "test": [1]}, D), '"analysis": rows'),
        (lambda: tb.make_splits(D), "Give two tables"),
        (lambda: tb.make_splits(D, D.drop(columns="y")), "no column 'y'"),
        (lambda: tb.make_splits(D, D.astype({"x": str})), "Give it one type"),
        (lambda: tb.manual_rset(rows([0], [1])), "must be a list"),
        (lambda: tb.manual_rset([rows([0], [1])] * 2, ["a", "a"]), "its own name"),
        (lambda: tb.manual_rset([rows([0], [1]), tb.initial_split(D[1:])]), "divide one table"),
        (lambda: tb.from_splitter(sk.KFold, D), "must be a scikit-learn splitter"),
        (lambda: tb.from_splitter(sk.GroupKFold(), D), "a group splitter `groups=`"),
        (lambda: tb.from_splitter(sk.StratifiedKFold(), D), "stratified splitter needs `y=`"),
        (lambda: tb.from_splitter(sk.GroupKFold(), D, [1, 2]), "each of the 60 rows"),
        (lambda: tb.training(D), r"initial_split\(data\)"),
        (lambda: tb.analysis(tb.vfold_cv(D)), r"plan\[0\]"),
        (lambda: tb.analysis(tb.initial_validation_split(D)), "three parts"),
        (lambda: tb.validation(tb.initial_split(D)), "no validation set"),
        (lambda: tb.validation_set(tb.initial_split(D)), r"initial_validation_split\(data\)"),
        (lambda: as_plan(tb.initial_validation_split(D)), r"validation_set\(split\)"),
        (lambda: as_plan(sk.KFold()), r"from_splitter\(cv, data\)"),
        (lambda: as_plan(tb.vfold_cv(D)[:0]), "no split with rows to score"),
        (lambda: final_split(tb.vfold_cv(D)), r"fit_resamples\(\)"),
        (lambda: final_split(tb.initial_split(D), True), "needs a split with a validation set"),
    ],
)
def test_a_mistake_gets_its_cause_and_remedy(call, message):
    with pytest.raises(tb.TidyboostError, match=message):
        call()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda days: tb.sliding_window(days, lookback=1e30), "give math.inf"),
        (lambda days: tb.sliding_index(days, "day", lookback=10**12), "give math.inf"),
        (lambda days: tb.sliding_period(days, "day", "week", every=1e30), "`every`"),
        (lambda days: tb.bootstraps(days, 1e30), "`times`"),
        (lambda days: tb.vfold_cv(days, repeats=1e30), "`repeats`"),
        (lambda days: tb.vfold_cv(days)[[0, 1]], "manual_rset"),
    ],
)
def test_an_impossible_size_or_position_is_refused(make, message):
    with pytest.raises(tb.SpecError, match=message):
        make(pd.DataFrame({"day": pd.date_range("2020", periods=30)}))
