import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import garden
from tidyboost.data.encoding import Encoder
from tidyboost.engines.constraints import interaction_groups, monotone_signs, require_names


def encoder(coding="full", soil=("clay", "sand"), site=("east", "west")):
    """The columns of `a + soil + b + site + c`."""
    levels = {"soil": soil, "site": site}
    names = ("a", "soil", "b", "site", "c")
    terms = tuple(((name, coding if name in levels else "number"),) for name in names)
    return Encoder("one_hot" if coding == "full" else "codes", terms, levels)


@pytest.mark.parametrize(
    "constraints",
    [
        {"a": 1, "c": -1, "soil": 0},
        {0: 1, 4: -1.0},
        pd.Series({"c": -1, "a": 1}),
        [1, 0, 0, 0, -1],
        np.array([1, 0, 0, 0, -1]),
        "(1, 0, 0, 0, -1)",
        "1,0,0,0,-1",
        "0:1, c:-1",
    ],
)
def test_every_form_gives_the_same_signs(constraints):
    assert monotone_signs(constraints, encoder("codes")) == [1, 0, 0, 0, -1]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ([1, 0], "2 signs, but the engine sees 5 columns"),
        ({"A": 1}, "Did you mean 'a'"),
        ({5: 1}, "names 5"),
        ({"a": 2}, "-1, 0 or 1"),
        ("up,0,0,0,0", "-1, 0 or 1"),
        (1, "cannot hold 1"),
        ({"soil": 1}, "'soil'.*no order"),
        ([0, 1, 0, 0, 0], "'soil'.*no order"),
    ],
)
def test_faulty_signs_are_refused(constraints, message):
    with pytest.raises(tb.SpecError, match=message):
        monotone_signs(constraints, encoder("codes"))


def test_a_position_means_one_column_in_every_fold_or_is_refused():
    three = ("p", "q", "r")
    folds = [encoder(soil=three), encoder(site=three), encoder(soil=three[1:], site=three)]
    meanings = []
    for position in range(8):
        signs = np.eye(8, dtype=int)[position]
        try:
            named = {fold.names[monotone_signs(signs, fold).index(1)] for fold in folds}
        except tb.SpecError:
            continue
        meanings.append(named)
    assert meanings == [{"a"}, {"c"}]
    with pytest.raises(tb.SpecError, match="lack a level"):
        interaction_groups([[0, 3]], folds[0])


def test_groups_take_names_positions_and_text():
    assert interaction_groups([[0, "soil"], ("sitewest", "c")], encoder()) == [[0, 1, 2], [5, 6]]
    for text in ("[[0,1], [4]]", "[0,1],[4]", "[['a', 'soil'], ['c']]"):
        assert interaction_groups(text, encoder("codes")) == [[0, 1], [4]]
    for faulty in (["a", "b"], "a,b"):
        with pytest.raises(tb.SpecError, match="cannot hold"):
            interaction_groups(faulty, encoder())


def test_columns_that_a_recipe_may_change_must_be_named():
    require_names({"monotone_constraints": "a:1", "interaction_constraints": [["a", "b"]]})
    require_names({"monotone_constraints": {"a": 1}, "interaction_constraints": tb.tune()})
    for signs in ([1, 0], {0: 1}, "(1,0)"):
        with pytest.raises(tb.SpecError, match="goes by position"):
            require_names({"monotone_constraints": signs})
    with pytest.raises(tb.SpecError, match="goes by position"):
        require_names({"interaction_constraints": [["a", 1]]})


def test_positions_are_refused_behind_a_recipe_that_makes_its_own_columns():
    table = garden()
    recipe = tb.recipe("y ~ .", table).step_dummy("soil")
    spec = tb.boost_tree("regression", trees=3)
    with pytest.raises(tb.SpecError, match="Name the columns"):
        spec.set_engine("xgboost", monotone_constraints=[1, 0, 0, 0]).fit(recipe, table)
    named = spec.set_engine("xgboost", monotone_constraints={"a": -1}).fit(recipe, table)
    assert named.partial_dependence(table, "a")[".yhat"].is_monotonic_decreasing
