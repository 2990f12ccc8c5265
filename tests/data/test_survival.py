"""`Surv(time, event)` in formulas and recipes, and the Kaplan-Meier curve."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.formulas import read_formula
from tidyboost.data.reading import Reader
from tidyboost.data.survival import KaplanMeier, encode, split
from tidyboost.runtime.context import FitContext

DATA = pd.DataFrame(
    {"t": [0.0, 2, 3, 5], "s": [0, 1, 1, 0], "x": [1.0, 4, 2, 3], "g": list("abab")}
)
EVENTS = [False, True, True, False]


def read(left, data=DATA):
    inputs = read_formula(f"{left} ~ .", list(data))
    return Reader.learn(inputs, data, RowMetadata.plain(len(data)), None)


@pytest.mark.parametrize(
    ("left", "status"),
    [
        ("Surv(t, s)", [0, 1, 1, 0]),
        ("Surv(t, s)", [1, 2, 2, 1]),
        ("Surv(event = s, t)", EVENTS),
        ('Surv(time = t, s == "dead")', ["alive", "dead", "dead", "lost"]),
        ("Surv(t, s %in% c(2, 3))", [0, 2, 3, 1]),
    ],
)
def test_every_coding_of_the_event_is_read_alike_in_new_data(left, status):
    data = DATA.assign(s=status)
    reader, rows = read(left, data)
    assert list(rows.x) == ["x", "g"] and rows.outcome == left
    assert [part.tolist() for part in split(rows.y)] == [DATA["t"].tolist(), EVENTS]
    alone = [split(reader.read(data[at : at + 1], outcome=True).y)[1].item() for at in range(4)]
    assert alone == EVENTS


def test_new_data_may_lack_a_time_but_not_change_the_coding():
    reader, _ = read("Surv(t, s)")
    new = DATA.assign(t=[None, 1, 1, 1], s=[1, None, 0, 1])
    assert np.isnan(reader.read(new, outcome=True).y).tolist() == [True, True, False, False]
    with pytest.raises(tb.DataError, match="'s' holds '2'"):
        reader.read(DATA.assign(s=2), outcome=True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"t": [-1, 1, 2, 3]}, "'t' is negative or infinite in 1 row"),
        ({"t": [None, 1, 2, 3]}, "time 't' is missing in 1 row"),
        ({"s": [None, 1, 0, 1]}, "event 's' is missing in 1 row"),
        ({"s": [0, 1, 2, 1]}, r"Surv\(t, s == 1\)"),
        ({"s": ["alive", "dead"] * 2}, r"Surv\(t, s == 'dead'\)"),
        ({"t": pd.date_range("2020", periods=4)}, "subtract the start"),
    ],
)
def test_bad_times_and_events_are_refused_by_name(columns, message):
    with pytest.raises(tb.DataError, match=message):
        read("Surv(t, s)", DATA.assign(**columns))


@pytest.mark.parametrize(
    "formula",
    ["Surv(t) ~ x", "Surv(x, t, s) ~ g", "Surv(t, type = s) ~ x", "Surv(t, s) ~ log(t)",
     "Surv(t, s > 0) ~ s", "x ~ Surv(t, s)", "log(Surv(t, s)) ~ x"],
)  # fmt: skip
def test_other_uses_of_surv_are_refused(formula):
    with pytest.raises(tb.FormulaError):
        read_formula(formula, list(DATA))


def test_the_mode_and_the_formula_must_agree():
    with pytest.raises(tb.SpecError, match=r"Use proportional_hazards\(\)"):
        tb.linear_reg().fit("Surv(t, s) ~ x", DATA)
    with pytest.raises(tb.SpecError, match=r"'Surv\(t, event\) ~ .'"):
        tb.survival_reg().fit("t ~ x", DATA)


def test_a_recipe_keeps_the_time_beside_its_row_and_out_of_its_steps():
    recipe = tb.recipe("Surv(t, s) ~ .", DATA).step_filter("x > 1").step_dummy("g")
    _, rows = Reader.learn(recipe.inputs(DATA, ()), DATA, RowMetadata.plain(4), None)
    learned, train = recipe.learn(rows, FitContext())
    assert list(train.x) == ["x", "g_b"] and train.y.tolist() == [2, 3, -5]
    assert learned.apply(rows).y.tolist() == rows.y.tolist()
    assert recipe.prep().juice()[["t", "s"]].equals(DATA[["t", "s"]][1:])
    transformer = tb.recipe("Surv(t, s) ~ .", DATA).step_dummy("g").as_sklearn()
    assert list(transformer.fit_transform(DATA[["x", "g"]])) == ["x", "g_b"]
    scope = {"data": DATA}
    exec(recipe.code(), scope)
    assert scope["rec"] == recipe
    for refused in (
        recipe.step_log("t"),
        recipe.step_zv(tb.all_numeric()),
        recipe.step_upsample("s"),
    ):
        with pytest.raises(tb.SpecError, match=r"may read or change the outcome Surv\(t, s\)"):
            refused.prep()
    with pytest.raises(tb.SpecError, match="censored times"):
        tb.recipe("Surv(t, s) ~ .", DATA).step_lencode_glm("g").prep()


@pytest.mark.parametrize("reverse", [False, True])
def test_the_weighted_curve_equals_the_product_over_repeated_rows(reverse):
    rng = np.random.default_rng(0)
    time, event, copies = rng.integers(8, size=30), rng.random(30) < 0.6, rng.integers(3, size=30)
    curve = KaplanMeier.of(encode(time, event), copies.astype(float), reverse=reverse)
    time, event, expected = time.repeat(copies), event.repeat(copies), [1.0]
    for now in range(9):
        at_risk = (time > now) | ((time == now) & ~(event & reverse))
        leaving = (time == now) & (event != reverse)
        expected.append(expected[-1] * (1 - leaving.sum() / max(at_risk.sum(), 1)))
    assert curve.at(np.arange(9)) == pytest.approx(expected[1:])
    assert curve.before(np.arange(9)) == pytest.approx(expected[:-1])
