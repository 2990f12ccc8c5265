import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tidyboost as tb

ROWS = pd.DataFrame(
    {
        "zone": ["30", "10", "20"] * 10,
        "y": ["yes", "no", "no", "yes", "no"] * 6,
        "x": np.arange(30.0) % 7,
    }
)


def arrow(rows):
    halves = [rows[:1], rows[1:]]  # so that the chunks have dictionaries of their own
    coded = {
        name: pa.chunked_array(
            [pa.array(half[name].tolist()).dictionary_encode() for half in halves]
        )
        for name in ("zone", "y")
    }
    return pa.table({**coded, "x": rows["x"].to_numpy()})


UNORDERED = {
    "polars": lambda rows: pl.from_pandas(rows).cast({"zone": pl.Categorical, "y": pl.Categorical}),
    "arrow": arrow,
    "arrow-backed": lambda rows: arrow(rows).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("make", UNORDERED.values(), ids=UNORDERED)
@pytest.mark.parametrize("rows", [ROWS, ROWS[::-1]], ids=["forward", "backward"])
def test_a_dictionary_has_sorted_levels_and_no_event(make, rows):
    data = make(rows)
    expected = tb.logistic_reg().fit("y ~ .", ROWS.astype({"zone": "category"})).tidy()
    for table in (data, tb.make_splits({"analysis": range(29), "assessment": [29]}, data).data):
        recipe = tb.recipe("y ~ .", table)
        for preprocessor in ("y ~ .", recipe):
            model = tb.workflow(preprocessor, tb.logistic_reg()).fit(table)
            pd.testing.assert_frame_equal(model.tidy(), expected)
        with pytest.raises(tb.SpecError, match="which class is the event"):
            tb.sens(model.augment(table), "y", ".pred_class")
        with pytest.raises(tb.SpecError, match="which class is the event"):
            tb.logistic_reg().fit_resamples(
                "y ~ x", tb.vfold_cv(table, v=2, seed=1), metrics=tb.metric_set(tb.sens)
            )


@pytest.mark.parametrize("make", UNORDERED.values(), ids=UNORDERED)
def test_a_dictionary_on_its_own_names_no_event(make):
    truth = make(ROWS)["y"]
    with pytest.raises(tb.SpecError, match="which class is the event"):
        tb.sens_vec(truth, truth)
    model = tb.logistic_reg().fit_xy(ROWS[["x"]], truth)
    assert model.predict(ROWS, type="prob").columns.tolist() == [".pred_no", ".pred_yes"]


@pytest.mark.parametrize("levels", [["yes", "no"], ["no", "yes"]])
def test_an_enum_names_its_first_level(levels):
    data = pl.from_pandas(ROWS).cast({"y": pl.Enum(levels)}).with_columns(guess=pl.lit("yes"))
    ordered = pa.table(ROWS.assign(y=pd.Categorical(ROWS["y"], levels, ordered=True), guess="yes"))
    for table in (data, ordered, ordered.to_pandas(types_mapper=pd.ArrowDtype)):
        assert tb.sens(table, "y", "guess")[".estimate"].item() == (levels[0] == "yes")


def test_stacking_two_tables_declares_no_order_but_a_user_can():
    parts = [UNORDERED["polars"](rows) for rows in (ROWS[:1], ROWS[1:])]
    data = tb.make_splits(parts[0], assessment=parts[1]).data
    with pytest.raises(tb.SpecError, match="which class is the event"):
        tb.sens(data, "y", "y")
    truth = data["y"].cat.reorder_categories(["yes", "no"])
    assert tb.sens_vec(truth, ["yes"] * 30) == 1


def test_one_error_lists_every_faulty_column_of_new_data():
    data = pd.DataFrame({"a": [1.0, 2, 4], "b": [3.0, 1, 2], "c": [True, False, True], "y": 1.0})
    model = tb.decision_tree("regression").fit("y ~ .", data)
    with pytest.raises(tb.DataError, match=r"(?s)3 problems.*no column 'b'.*'a'.*'1,5'.*'c'.*'no'"):
        model.predict({"a": "1,5", "c": "no"})


def test_one_error_lists_every_column_that_training_cannot_read():
    data = pd.DataFrame({"a": [[1], [2]], "b": [{}, {}], "y": [1.0, 2]})
    with pytest.raises(tb.DataError, match=r"(?s)2 problems.*'a'.*'b'"):
        tb.linear_reg().fit("y ~ .", data)
