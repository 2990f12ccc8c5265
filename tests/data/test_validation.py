"""A table that cannot give a right model is refused by name, before any fitting."""

import io

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.engines.xgboost.engine import XGBoost

D, C = garden(), two_classes()
DAYS = pd.date_range("2024-01-01", periods=len(D))


def with_cell(table, column, value):
    return table.assign(**{column: table[column].astype(object).mask(table.index == 3, value)})


REFUSED = {
    "missing outcome": (regressor, with_cell(D, "y", None), "'y' is missing in 1 row.*dropna"),
    "missing class": (classifier, with_cell(C, "y", None), "'y' is missing in 1 row"),
    "infinite": (regressor, with_cell(D, "a", -np.inf), "'a' has infinite values"),
    "infinite outcome": (regressor, with_cell(D, "y", np.inf), "'y' has infinite values"),
    "square overflows": (tb.linear_reg, D.assign(a=D["a"] * 1e200), "'a'.*64-bit.*Rescale"),
    "square vanishes": (tb.linear_reg, D.assign(y=D["y"] * 1e-200), "'y'.*64-bit.*Rescale"),
    "one class": (classifier, C.assign(y="low"), "'y' has one class only"),
    "date": (regressor, D.assign(day=DAYS), "'day' holds dates.*step_date"),
    "date objects": (regressor, D.assign(day=DAYS.date), "'day' holds dates"),
    "text outcome": (regressor, C, "'y' holds labels.*classification"),
    "measured": (classifier, D, "'y' looks like a measured quantity"),
    "prices": (classifier, D.assign(y=(D["y"] * 1000).round()), "measured quantity"),
    "decimal commas": (
        regressor,
        D.assign(a=D["a"].map(str).str.replace(".", ",")),
        "'a'.*decimal=",
    ),
    "spaced thousands": (regressor, D.assign(b=D["b"].map("1 20{}".format)), "'b'.*holds numbers"),
    "money": (regressor, D.assign(b=D["b"].map("${},000.00".format)), "'b'.*holds numbers"),
    "n/a": (regressor, with_cell(D, "a", "n/a"), "'a'.*holds numbers.*'n/a'"),
    "n/a in the outcome": (regressor, with_cell(D, "y", "n/a"), "'y'.*holds numbers.*'n/a'"),
    "iso dates": (regressor, D.assign(day=DAYS.astype(str)), "'day' is text, but holds dates"),
    "dotted dates": (regressor, D.assign(day=DAYS.strftime("%d.%m.%Y")), "'day'.*holds dates"),
    "times": (regressor, D.assign(day=DAYS.strftime("%m/%d/%y %H:%M")), "'day'.*holds dates"),
    "named months": (regressor, D.assign(day=DAYS.strftime("%d %b %Y")), "'day'.*holds dates"),
    "long dates": (regressor, D.assign(day=DAYS.strftime("%A, %B %d, %Y")), "'day'.*holds dates"),
    "units": (regressor, D.assign(a=D["a"].map("{:.2f} mm".format)), "'a'.*holds numbers.* mm'"),
    "many ?": (regressor, D.assign(a=D["a"].map(str).mask(D["a"] > 0, "?")), r"'a'.*has '\?'"),
    "saved index": (regressor, pd.read_csv(io.StringIO(D.to_csv())), "'Unnamed: 0'.*index_col="),
    "totals": (regressor, pd.concat([D, D[["a", "b", "y"]].sum().to_frame().T]), "row of totals"),
    "invisible": (regressor, with_cell(D, "soil", "clay\u200b"), "'soil' has the levels 'clay'"),
    "full stop": (regressor, with_cell(D, "soil", "clay."), "'soil' has the levels 'clay'"),
    "case": (regressor, with_cell(D, "soil", "Clay"), "'soil' has the levels 'clay' and 'Clay'"),
    "spaces": (classifier, with_cell(C, "y", "low "), "'y' has the levels 'low' and 'low '"),
    "blank": (regressor, with_cell(D, "soil", " "), r"'soil'.*missing.*na_values=\[' '\]"),
    "padded NA": (classifier, with_cell(C, "y", " NA"), "'y' has the level ' NA'.*missing"),
    "all blank": (regressor, D.assign(soil="\xa0"), "'soil'.*missing"),
    "lists": (regressor, D.assign(b=[[1]] * len(D)), "'b' holds values that are not"),
    "level called class": (classifier, C.replace("low", "class"), "'y' has a level called 'class'"),
}


@pytest.fixture
def no_fitting(monkeypatch):
    monkeypatch.setattr(XGBoost, "prepare", lambda *_: pytest.fail("a fit began"))


@pytest.mark.parametrize("case", REFUSED)
def test_a_faulty_table_is_refused_before_any_fitting(case, no_fitting):
    spec, table, message = REFUSED[case]
    with pytest.raises(tb.DataError, match=message):
        spec().fit("y ~ .", table)
    with pytest.raises(tb.DataError, match=message):
        spec().fit_resamples("y ~ .", tb.vfold_cv(table, v=3))
    with pytest.raises(tb.DataError, match=message):
        spec().last_fit("y ~ .", tb.initial_split(table))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (D[:0], "no rows"),
        (D.set_axis(["a", "a", "soil", "y"], axis="columns"), "'a' is used more than once"),
        (D.set_axis([1, "1", "soil", "y"], axis="columns"), "'1' is used more than once"),
        (pd.read_csv(io.StringIO(D.to_csv(sep=";"))), "no column 'y'.*sep=';'"),
        (pd.read_csv(io.StringIO("Report,,,,\n" + D.to_csv())), "no column 'y'.*skiprows="),
        ("garden.csv", "must be a data frame.*pandas"),
        (pd.DataFrame({"id": [f"k{i}" for i in range(10_001)], "y": 1.0}), "10,000 columns; 'id'"),
    ],
)
def test_a_table_with_a_bad_shape_is_refused(table, message, no_fitting):
    with pytest.raises(tb.DataError, match=message):
        regressor().fit("y ~ .", table)


def test_odd_text_passes_if_it_is_declared_or_unused():
    table = D.assign(zip=D["b"].map("0{}".format))
    declared = regressor().fit("y ~ zip", table.astype({"zip": "category"})).predict(table)
    pd.testing.assert_frame_equal(
        regressor().fit("y ~ factor(zip)", table).predict(table), declared
    )
    assert len(regressor().fit("y ~ . - zip", table).predict(D)) == len(D)


def test_labels_with_numbers_in_them_are_not_taken_for_misreads():
    table = D.assign(
        term=["36 months", "60 months"] * 60,
        seat=[f"{row}{letter}" for row in range(20) for letter in "ABCDEF"],
        month=DAYS.strftime("%b %Y"),
    ).rename(columns={"b": "Unnamed: 1"})
    assert len(regressor().fit("y ~ .", table).predict(table)) == len(D)


@pytest.mark.parametrize("level", ["", "NA"])
def test_a_label_that_no_blanks_kept_from_being_missing_is_a_level(level):
    model = regressor().fit("y ~ soil", D.replace("clay", level))
    assert len(model.vi()) == 3


def test_text_is_validated_on_the_whole_table_not_fold_by_fold():
    table = D.assign(size=["1", "2", "3"] * 34 + ["many"] * 18)
    split = tb.make_splits({"analysis": range(104), "assessment": range(104, 120)}, table)
    assert len(regressor().last_fit("y ~ .", split).collect_predictions()) == 16


def test_a_column_that_is_constant_but_for_rounding_is_accepted():
    table = D.assign(total=[0.1 + 0.2, 0.3] * 60)
    assert (
        regressor()
        .fit("y ~ .", table)
        .predict(table)
        .equals(regressor().fit("y ~ .", D).predict(D))
    )


def test_large_numbers_that_measure_something_are_accepted():
    table = garden(400).assign(b=2**25 + np.arange(400))
    assert regressor().fit("y ~ .", table).predict(table)[".pred"].notna().all()


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([1.0, 2.0], [".pred_1", ".pred_2"]),
        ([True, False], [".pred_False", ".pred_True"]),
        (pd.Categorical(["z", "a"], ["z", "unused", "a"]), [".pred_z", ".pred_unused", ".pred_a"]),
    ],
)
def test_numbers_booleans_and_categoricals_can_be_classes(values, names):
    table = D.assign(y=pd.Series(values).array[(D["a"] > 0).to_numpy(int)])
    model = classifier().fit("y ~ .", table)
    assert list(model.predict(table, type="prob")) == names
    assert model.predict(table)[".pred_class"].tolist() == table["y"].tolist()
