import pandas as pd
import pytest

import tidyboost as tb
from tests.data.test_formulas import model_matrix
from tests.tables import from_r
from tidyboost.data.formulas import read_formula

R = from_r("terms")
TABLE = pd.DataFrame(R["table"])


def test_random_formulas_have_the_terms_of_r():
    for formula, expected in R["formulas"].items():
        terms = read_formula(formula, list(TABLE)).terms
        assert [":".join(term) for term in terms.products] == expected["terms"], formula
        assert terms.intercept == expected["intercept"], formula


def test_random_formulas_have_the_model_matrix_of_r():
    for formula, expected in R["formulas"].items():
        matrix = model_matrix(formula, TABLE)
        assert list(matrix) == expected["columns"], formula
        assert (TABLE["y"] @ matrix).tolist() == pytest.approx(expected["sums"]), formula


@pytest.mark.parametrize("side", ["a +", "(a", "a)", "a b", "a^b", "a^0", "a^2^2", "* a", "()"])
def test_a_malformed_formula_is_refused(side):
    with pytest.raises(tb.FormulaError):
        read_formula(f"y ~ {side}", list(TABLE))


@pytest.mark.parametrize(
    "text", ["a %in% b", "a %in% c(1, b)", "factor(g, levels=h)", "round(a, b)"]
)
def test_a_column_cannot_stand_for_a_constant(text):
    with pytest.raises(tb.FormulaError, match="takes constants"):
        read_formula(f"y ~ I({text})", list(TABLE))
