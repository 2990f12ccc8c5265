import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.samples import garden, regressor
from tests.tables import from_r
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.formulas import read_formula
from tidyboost.data.outcome import Outcome
from tidyboost.data.reading import Reader

R = from_r("spine")
BIRDS = pd.DataFrame(R["birds"]).astype({"o": pd.CategoricalDtype(ordered=True)})


def model_matrix(formula, table, encoding="dummy"):
    inputs = read_formula(formula, list(table.columns))
    _, dataset = Reader.learn(inputs, table, RowMetadata.plain(len(table)), None)
    encoder = Encoder.learn(dataset, encoding)
    matched = type(dataset)(encoder.match(dataset.x), None, dataset.outcome, dataset.row_metadata)
    return pd.DataFrame(
        DesignMatrix(matched, encoder, Outcome.from_fields("y")).matrix(), columns=encoder.names
    )


@pytest.mark.parametrize("formula", R["matrices"])
def test_a_formula_gives_the_columns_of_model_matrix(formula):
    ours, theirs = model_matrix(formula, BIRDS), pd.DataFrame(R["matrices"][formula])

    def spelt(names):
        return [name.replace(" ", "").lower() for name in names]

    assert spelt(ours) == spelt(theirs)
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "in_r"),
    [
        ("100 * x %/% 100", [1200, 1900]),
        ("7 / -x %% 4^2 * 3", [1.5, 21]),
        ("2 * (x + 1) %% 7 %/% 2 + 1", [3, 5]),
        ("x %% 10 * 3 %% 2", [4, 9]),
        ("pmax(2 * abs(x) %% 10, 10 * 7 %% 3)", [10, 18]),
        ("2 * x %in% c(1, 1234)", [2, 0]),
        ("x %in% c(1234) * 3 + x %in% c(1999)", [3, 1]),
        ("as.numeric(!x %in% c(1234) & x > 1)", [0, 1]),
    ],
)
def test_operators_between_percent_signs_bind_as_tightly_as_in_r(text, in_r):
    table = pd.DataFrame({"x": [1234.0, 1999], "y": 0.0})
    assert model_matrix(f"y ~ I({text})", table).iloc[:, 0].tolist() == in_r
    assert tb.recipe("y ~ x", table).step_mutate(z=text).prep().bake(table)["z"].tolist() == in_r


def test_one_hot_columns_stay_in_place_and_in_level_order():
    table = garden()[["a", "soil", "b", "y"]]
    names = list(model_matrix("y ~ .", table, "one_hot"))
    assert names == ["a", "soilclay", "soilLoam", "soilsand", "b"]


def test_a_made_column_gives_way_to_the_users():
    table = garden().assign(soilsand=1.0, **{"log(b)": 2.0})
    made = model_matrix("y ~ soil + soilsand + log(b + 1) + log(b) + `log(b)`", table, "one_hot")
    assert made.columns.is_unique
    assert (made["soilsand"] == 1).all()
    assert (made["log(b)"] == 2).all()


@pytest.mark.parametrize("name", ["class", "x.1", "é", "lambda", "_1", "v0", "log"])
def test_a_bare_name_works_inside_a_call(name):
    table = pd.DataFrame({name: [1.0, 4, 9], "y": 0.0})
    assert model_matrix(f"y ~ sqrt({name})", table).iloc[:, 0].tolist() == [1, 2, 3]


@given(st.text(min_size=1, max_size=8).filter(lambda name: name != "y"))
def test_any_name_works_in_backticks(name):
    table = pd.DataFrame({name: [1.0, 4, 9], "y": 0.0})
    quoted = "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
    made = model_matrix(f"y ~ {quoted} + sqrt({quoted})", table)
    assert made.to_numpy().tolist() == [[1, 1], [4, 2], [9, 3]]


def test_neither_a_formula_nor_a_name_runs_code(tmp_path):
    payload = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch()"
    for formula in (f"y ~ {payload}", f"y ~ I({payload})", f"{payload} ~ a", "y ~ I(a.__class__)"):
        with pytest.raises(tb.TidyboostError):
            regressor().fit(formula, garden())
    regressor().fit("y ~ . + a:b", garden().assign(**{payload: 1.0}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - sol", "no column 'sol'.*Did you mean 'soil'"),
        ("yy ~ a", "no column 'yy'"),
        ("y ~ log(c)", "no column 'c'"),
        ("y ~ poly(a, 2)", "poly.*not available.*recipe"),
        ("y ~ a b", "backticks"),
        ("y ~ log(a", "never closed"),
        ("y ~ a > 1", "inside I"),
        ("y ~ y + a", "outcome 'y' as a predictor"),
        ("log(y) ~ I(y^2)", "outcome 'y' as a predictor"),
        ("y + a ~ b", "several outcomes"),
        ("~ a", "no outcome"),
        ("y", "not a formula"),
        ("y ~ log(soil)", "text or dates"),
        ("y ~ 1", "No predictor"),
        ("y ~ log(b)", r"'log\(b\)' has infinite"),
    ],
)
def test_a_bad_formula_names_its_fault(formula, message):
    with pytest.raises(tb.TidyboostError, match=message):
        regressor().fit(formula, garden())


@pytest.mark.parametrize("formula", ["y ~ .^4", "y ~ . * . * .", "y ~ .^999999999"])
def test_a_formula_that_would_explode_is_refused(formula):
    wide = pd.DataFrame(np.ones((3, 200))).add_prefix("x").assign(y=1.0)
    with pytest.raises(tb.FormulaError, match="10,000 columns"):
        regressor().fit(formula, wide)


def test_a_transformed_outcome_is_on_one_scale_everywhere():
    table = garden().assign(y=lambda d: np.exp(d["y"] / 4))
    by_hand = table.assign(y=np.log(table["y"]))
    model, plain = regressor().fit("log(y) ~ .", table), regressor().fit("y ~ .", by_hand)
    pd.testing.assert_frame_equal(model.augment(table), plain.augment(by_hand), check_dtype=False)

    results = regressor().fit_resamples("log(y) ~ .", tb.vfold_cv(table, v=3, seed=1))
    expected = regressor().fit_resamples("y ~ .", tb.vfold_cv(by_hand, v=3, seed=1))
    for verb in (tb.collect_metrics, tb.collect_predictions, tb.augment):
        pd.testing.assert_frame_equal(verb(results), verb(expected))


WORDS = """a b soil y . ( ) ( ) + - * : ^ / %in% %% , 0 1 2 1e999 `a` ` 'sand' I( log( factor(
    ifelse( c( is_na( round( pmax( == > & ! = [ ] ~ NA TRUE levels= not in"""
PIECES = st.sampled_from(WORDS.split())


@settings(max_examples=400)
@given(st.lists(PIECES, max_size=7), st.sampled_from(["y ~ {}", "y ~ I({})", "I({}) ~ a"]))
def test_only_our_own_errors_come_out_of_any_formula(pieces, frame):
    try:
        made = model_matrix(frame.format(" ".join(pieces)), garden(5))
    except tb.TidyboostError:
        return
    assert len(made) == 5


@pytest.mark.parametrize("text", ["soil == c('clay', 'sand')", "is_na(c())", "soil != [a]"])
def test_a_list_is_never_recycled_along_the_rows(text):
    with pytest.raises(tb.FormulaError, match="a list where a column is needed"):
        regressor().fit(f"y ~ I({text})", garden(2))
