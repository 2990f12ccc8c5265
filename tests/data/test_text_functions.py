"""The functions of expressions that read text give R's results, on any rows, within limits."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r
from tidyboost.data import patterns
from tidyboost.data.text_functions import on_distinct

R = from_r("expressions")
TABLE = pd.DataFrame(R["table"]).assign(day=lambda d: pd.to_datetime(d["day"]))
REVIEWS = pd.DataFrame(
    {"review": [f"Secret {'very ' * (n % 7)}Good no. {n}" for n in range(60)], "y": range(60)}
)


def computed(text, train=TABLE, new=None):
    ready = tb.recipe("~ .", train).step_mutate(result=text).prep()
    # The columns as a later step gets them, before `bake` makes unseen levels missing.
    table = (
        ready.juice() if new is None else ready.learned.run(ready.schema.conform(new), len(new), {})
    )
    return [None if pd.isna(value) else value for value in table["result"].tolist()]


@pytest.mark.parametrize("text", R["results"])
def test_results_are_those_of_r_in_training_and_on_unseen_rows(text):
    expected = R["results"][text]
    assert computed(text) == pytest.approx(expected)
    assert {type(v) is bool for v in computed(text)} == {type(v) is bool for v in expected}
    assert computed(text, TABLE.head(2), TABLE) == pytest.approx(expected)
    assert computed(text, TABLE, TABLE.iloc[[2]]) == pytest.approx(expected[2:3])


def test_a_function_runs_once_for_each_distinct_row_in_use():
    calls = []
    letters = pd.Categorical(["a", "b", None, "a"] * 50, ["a", "b", "unused"])
    on_distinct(lambda *row: calls.append(row), letters, "-", np.tile([1.0, 1, 1, 2], 50))
    assert calls == [("a", "-", 1), ("b", "-", 1), (None, "-", 1), ("a", "-", 2)]


@pytest.mark.parametrize("before", ["step_unknown", "step_impute_mode"])
def test_an_earlier_step_lets_unseen_text_through(before):
    rec = getattr(tb.recipe("y ~ .", REVIEWS), before)("review").step_mutate(n="nchar(review)")
    ready = rec.step_rm("review").prep()
    assert ready.bake(pd.DataFrame({"review": ["new"]}))["n"].item() == 3


def test_a_cleaned_spelling_is_a_known_level():
    train = pd.DataFrame({"pet": ["Cat", "cat ", "DOG", "dog"] * 3, "y": [1.0, 1, 5, 5] * 3})
    new = pd.DataFrame({"pet": [" CAT", "Dog"]})
    rec = tb.recipe("y ~ .", train).step_mutate(pet="tolower(trimws(pet))").step_dummy("pet")
    by_case = "y ~ case_when(grepl('cat', pet, ignore.case = TRUE) ~ 'c', TRUE ~ 'd')"
    for preprocessor in (rec, "y ~ tolower(trimws(pet))", by_case):
        model = tb.workflow(preprocessor, tb.linear_reg()).fit(train)
        np.testing.assert_allclose(model.predict(new)[".pred"], [1, 5])


@pytest.mark.parametrize(
    "preprocessor",
    [
        "y ~ nchar(review) + grepl('very', tolower(review))",
        tb.recipe("y ~ .", REVIEWS)
        .step_mutate(review="tolower(review)", both="paste(review, review)")
        .step_mutate(n="nchar(both)", start="substr(review, 8, 11)")
        .step_rm("review", "both"),
        tb.recipe("y ~ .", REVIEWS)
        .step_mutate(review="gsub('[.]', ' ', paste(review, toupper(review)))")
        .step_tokenize("review")
        .step_texthash("review", num_terms=8),
    ],
)
def test_a_saved_model_predicts_the_same_and_holds_no_document(preprocessor, tmp_path):
    model = tb.workflow(preprocessor, tb.boost_tree("regression", trees=2)).fit(REVIEWS)
    model.save(tmp_path / "model.tb")
    assert tb.load(tmp_path / "model.tb").predict(REVIEWS).equals(model.predict(REVIEWS))
    with zipfile.ZipFile(tmp_path / "model.tb") as archive:
        assert not any(b"ecret" in archive.read(name) for name in archive.namelist())


def test_dates_and_numbers_are_parsed_from_text():
    table = pd.DataFrame({"day": ["03/04/2024", " ", None], "share": ["12%", "", "1.5 %"]})
    assert computed("strptime(day, '%d/%m/%Y')", table) == [pd.Timestamp("2024-04-03"), None, None]
    assert computed("as.numeric(sub('%', '', share))", table) == [12, None, 1.5]


def test_a_tokenized_column_is_selected_by_its_type_and_refused_in_an_expression():
    rec = tb.recipe("y ~ .", REVIEWS).step_mutate(review="tolower(review)").step_tokenize("review")
    assert list(rec.step_rm(tb.all_tokenized_predictors()).prep().juice()) == ["y"]
    with pytest.raises(tb.FormulaError, match="'review' holds tokens"):
        rec.step_mutate(n="nchar(review)").prep()


def test_long_integers_keep_their_digits():
    assert computed("paste0(key, '')", pd.DataFrame({"key": [2**60 + 1]})) == [str(2**60 + 1)]


def test_a_pattern_that_backtracks_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.02)
    with pytest.raises(tb.FormulaError, match="takes too long"):
        computed("grepl('^(a|aa)+$', s)", pd.DataFrame({"s": ["a" * 80 + "b"]}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grepl('(', s)", "not a regular expression"),
        ("grepl('((a{999}){999}){999}', s)", "too large"),
        ("grepl(s, 'a')", "`pattern` must be text"),
        ("grepl('a', s, fixed = b)", "`fixed` must be TRUE or FALSE"),
        ("paste(s, collapse = '')", r"do not suit paste\(\).*collapse"),
        ("paste(s, n, sep = s)", "`sep` must be text"),
        ("substr(s, 1)", r"do not suit substr\(\)"),
        ("substr(s, s, 2)", "must be numbers"),
        ("trimws(s, 'top')", "`which` must be one of"),
        ("as.numeric(s)", "'Apple pie'.* is not a number"),
        ("strptime('today', '%Y')", "'today' is not written as %Y"),
        ("case_when()", "Write it as"),
        ("case_when(b, 1)", "Write it as"),
        ("case_when(b ~ 1, default = 2)", "Write it as"),
        ("case_when(b ~ 1, TRUE ~ 'a')", "all text, all numbers"),
        ("case_when(s ~ 1)", "where numbers are needed"),
        ("pmax(n ~ 1)", "outside case_when"),
    ],
)
def test_a_bad_call_names_its_fault(text, message):
    with pytest.raises(tb.FormulaError, match=message):
        computed(text)
