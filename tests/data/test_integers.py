import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tidyboost as tb

FIRST = 1234567890123456000
OFFSETS = np.arange(60) % 6
IDS = [FIRST + int(offset) for offset in OFFSETS]
Y = OFFSETS**2.0

TABLES = {
    "int64": lambda ids: pd.DataFrame(
        {"id": pd.Series(ids, dtype="Int64" if None in ids else int)}
    ),
    "unsigned": lambda ids: pd.DataFrame({"id": pd.Series(ids, dtype="UInt64")}),
    "object": lambda ids: pd.DataFrame({"id": pd.Series(ids, dtype=object)}),
    "decimal": lambda ids: pd.DataFrame({"id": [id and Decimal(id) for id in ids]}),
    "arrow-backed": lambda ids: pd.DataFrame({"id": pd.Series(ids, dtype="int64[pyarrow]")}),
    "arrow": lambda ids: pa.table({"id": ids}),
    "polars": lambda ids: pl.DataFrame({"id": ids}),
    "text": lambda ids: pd.DataFrame({"id": [id and str(id) for id in ids]}),
    "categorical": lambda ids: pd.DataFrame({"id": pd.Categorical(pd.array(ids))}),
    "records": lambda ids: [{"id": id} for id in ids],
    "columns": lambda ids: {"id": ids},
}


def table(first=FIRST):
    return pd.DataFrame({"id": [first + int(offset) for offset in OFFSETS], "y": Y})


def by_id(how, data):
    recipe = tb.recipe("y ~ id", data).step_mutate(who="factor(id)").step_rm("id")
    return tb.workflow("y ~ factor(id)" if how == "formula" else recipe, tb.linear_reg()).fit(data)


@pytest.mark.parametrize("how", ["formula", "recipe"])
def test_each_id_has_its_own_mean_whatever_holds_the_new_ones(how, tmp_path):
    by_id(how, table()).save(tmp_path / "model.zip")
    model = tb.load(tmp_path / "model.zip")
    for name, make in TABLES.items():
        predicted = model.predict(make([*IDS[:6], None]))[".pred"]
        assert predicted[:6].tolist() == pytest.approx(Y[:6], abs=1e-9), name


@pytest.mark.parametrize("dtype", ["UInt64", "object", "int64[pyarrow]", "str", "category"])
def test_ids_stay_apart_whatever_holds_them_in_training(dtype):
    model = by_id("formula", table().astype({"id": dtype}))
    assert model.predict(table())[".pred"].tolist() == pytest.approx(Y, abs=1e-9)


@pytest.mark.parametrize("first", [2**53 - 3, -(2**62), 2**63 + 1, 10**24])
def test_ids_of_any_size_stay_apart_in_a_wide_table_and_in_folds(first):
    data = table(first).join(pd.DataFrame(np.zeros((60, 25))).add_prefix("x"))
    formula = f"y ~ factor(id) + I({' + '.join(data.columns[2:])})"
    results = tb.decision_tree("regression", min_n=2).fit_resamples(
        formula, tb.vfold_cv(data, v=2, seed=1), metrics=tb.metric_set(tb.mae)
    )
    small = tb.decision_tree("regression", min_n=2).fit_resamples(
        formula, tb.vfold_cv(data.assign(id=OFFSETS), v=2, seed=1), metrics=tb.metric_set(tb.mae)
    )
    pd.testing.assert_frame_equal(results.collect_metrics(), small.collect_metrics())


@pytest.mark.parametrize("dtype", ["int64", "str"])
def test_a_neighbouring_id_is_unseen(dtype):
    rounded = int(float(FIRST))
    model = by_id("formula", table(rounded + 1).astype({"id": dtype}))
    with pytest.warns(tb.TidyboostWarning, match=str(rounded)):
        model.predict({"id": rounded})


@pytest.mark.parametrize("dtype", ["int64", "str", "category"])
def test_ids_that_came_as_floats_are_refused(dtype):
    floats = table().astype({"id": float})
    with pytest.raises(tb.TidyboostError, match="lost their last digits"):
        by_id("formula", table().astype({"id": dtype})).predict(floats)
    with pytest.raises(tb.TidyboostError, match="lost their last digits"):
        by_id("recipe", floats)
    for test in (f"id == {FIRST}", f"id %in% c({FIRST}, 1)"):
        with pytest.raises(tb.TidyboostError, match="lost their last digits"):
            tb.linear_reg().fit(f"y ~ I({test})", floats)
    with pytest.raises(tb.DataError, match="lost their last digits"):
        tb.group_vfold_cv(floats, "id")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"id == {FIRST + 1}", OFFSETS == 1),
        (f"id > {FIRST + 1}", OFFSETS > 1),
        (f"id %in% c({FIRST + 1}, {FIRST + 4})", np.isin(OFFSETS, [1, 4])),
        (f"is_na(factor(id, levels=c({FIRST}, {FIRST + 1})))", OFFSETS > 1),
        (f"id - {FIRST}", OFFSETS),
        ("id %% 10", OFFSETS),
        ("id %/% 2 %% 10", OFFSETS // 2),
        (f"ifelse(id > {FIRST}, id, 0) %% 10", OFFSETS),
        ("id / 1e18", np.full(60, FIRST / 1e18)),
    ],
)
def test_expressions_see_every_digit(expression, expected):
    baked = tb.recipe("y ~ id", table()).step_mutate(out=expression).prep().bake(table())
    assert baked["out"].tolist() == pytest.approx(expected.tolist())


def test_ids_can_be_classes():
    data = table()
    model = tb.decision_tree("classification", min_n=2).fit("id ~ y", data)
    scored = model.augment(data)
    assert scored[".pred_class"].tolist() == IDS
    assert tb.accuracy_vec(np.roll(IDS, 1), scored[".pred_class"]) == 0


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("first", [FIRST, 2**63 + 1])
def test_ids_split_rows_as_small_numbers_do(first, count):
    small = pd.DataFrame({"id": np.arange(120) * count // 120})
    long = pd.DataFrame({"id": [first + id for id in small["id"].tolist()]})
    for plan in (
        lambda data: tb.vfold_cv(data, v=3, strata="id", seed=1),
        lambda data: tb.group_vfold_cv(data, "id", v=3, seed=1),
        lambda data: tb.sliding_index(data, "id", lookback=1),
    ):
        rows = [[list(split.assessment_rows) for split in plan(data)] for data in (small, long)]
        assert rows[0] == rows[1]


def test_long_integers_are_still_numbers(tmp_path):
    data = table().assign(id=lambda d: FIRST + OFFSETS * 10**15)
    recipe = (
        tb.recipe("y ~ id", data).step_impute_median("id").step_cut("id", breaks=[FIRST + 2.5e15])
    )
    for preprocessor in ("y ~ id", recipe):
        model = tb.workflow(preprocessor, tb.nearest_neighbor("regression")).fit(data)
        model.save(tmp_path / "model.zip")
        for copy in (tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model))):
            assert copy.predict(data.astype(float)).equals(model.predict(data))


def test_nanoseconds_since_1970_fit_as_small_numbers_do():
    small = pd.DataFrame({"t": OFFSETS, "y": Y})
    long = small.assign(t=FIRST + OFFSETS * 10**9)
    fitted = (tb.boost_tree("regression").fit("y ~ t", d).predict(d) for d in (small, long))
    pd.testing.assert_frame_equal(*fitted)
