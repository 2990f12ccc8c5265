"""Whatever an expression says, it gives a column or one of our errors, at a bounded cost."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tidyboost.data.expressions import Expression
from tidyboost.data.functions import FUNCTIONS
from tidyboost.data.schema import Schema
from tidyboost.data.tokenizer import tokens

TABLE = pd.DataFrame(
    {
        "y": [1.0, 2, 4],
        "number": [-1.5, np.nan, 1e308],
        "long": [2**62 + 1, 5, 6],
        "text": ["a İß", None, "12"],
        "size": pd.Categorical(["s", "m", "s"], ["s", "m"], ordered=True),
        "flag": pd.array([True, None, False]),
        "day": pd.to_datetime(["2020-01-01", None, "2262-01-01"]),
        "empty": pd.Categorical([None] * 3),
    }
)
COLUMNS = Schema.learn(TABLE, TABLE)[1]
CONSTANTS = r"0 -1 2.5 1e999 9007199254740993 NA TRUE '' 'm' '2020-01-01' '1e99days' '%Y' '%' '\\1'"
OPERATORS = "+ - * / ^ %% %/% %in% == < & |"
PATTERN_PIECES = r"""a . * + ( ) [ ] { {2} {99999999999} | $ \\1 \\< \\p{ \\N{x} \\U99999999 \\K
    (?i) (?a) (?L) (?V1) (?r) (?<= (?( {e<=1} [[:x:]] (*SKIP)"""
LEAVES = st.sampled_from([*TABLE, *CONSTANTS.split()])


def one_of(words):
    return st.sampled_from(words.split())


def compound(parts):
    arguments = st.builds("{}{}".format, st.sampled_from(["", "", "", "x = ", "levels = "]), parts)
    listed = st.lists(arguments, min_size=1, max_size=3).map(", ".join)
    patterns = st.lists(one_of(PATTERN_PIECES), max_size=4).map("".join)
    return (
        st.builds("({} {} {})".format, parts, one_of(OPERATORS), parts)
        | st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), listed)
        | st.builds("case_when(flag ~ {}, .default = {})".format, parts, parts)
        | st.builds("gsub('{}', {}, {})".format, patterns, one_of(CONSTANTS), parts)
    )


@settings(max_examples=200)
@given(compound(st.recursive(LEAVES, compound, max_leaves=3)))
def test_any_expression_gives_a_column_or_our_own_error(text):
    try:
        values = Expression.read(text).evaluate(COLUMNS, len(TABLE))
    except tb.TidyboostError:
        return
    assert len(values) == len(TABLE)


def test_a_column_with_no_levels_gives_our_own_error():
    with pytest.raises(tb.DataError):
        tb.linear_reg().fit("y ~ tolower(empty)", TABLE)


@pytest.mark.parametrize(("pattern", "replacement"), [(".", "a" * 3000), ("(.+)", r"\\1" * 3000)])
def test_nested_replacements_cannot_fill_the_memory(pattern, replacement):
    text = f"gsub('{pattern}', '{replacement}', gsub('{pattern}', '{replacement}', text))"
    with pytest.raises(tb.FormulaError, match="makes the text too long"):
        Expression.read(text).evaluate(COLUMNS, len(TABLE))


@pytest.mark.parametrize("text", ['"\\' * 1000, "`\\" * 1000, "1" * 1000 + "a"], ids=len)
def test_an_unclosed_quote_or_a_broken_number_is_scanned_once(text):
    assert [each.value for each in tokens(text)] == [text]


def test_a_power_may_have_any_number_of_digits():
    model = tb.null_model("regression").fit(f"y ~ (size + long)^{'9' * 5000}", TABLE)
    assert model.reader.inputs.terms.products == (("size",), ("long",), ("size", "long"))


def test_a_huge_range_of_values_is_refused_unread():
    with pytest.raises(tb.SpecError, match="at most 1,000,000 values"):
        tb.recipe("y ~ number", TABLE).step_lag("number", lag=range(1, 10**30))
