import numpy as np
import pandas as pd
import polars as pl
import pytest

import tidyboost as tb
from tidyboost.params.placeholders import as_values, fill, find_tunables

KNOWN = {"trees": tb.trees(), "learn_rate": tb.learn_rate(), "mixture": tb.mixture()}


def three_values(**args):
    (tunable,) = find_tunables(args, KNOWN, "model_spec", "boost_tree")
    return repr(tunable.parameter.sequence(3))


def test_a_bare_placeholder_takes_the_known_range_and_its_own_id():
    args = {"trees": tb.tune("n"), "mixture": 1, "other": tb.tune()}
    found = find_tunables(args, KNOWN, "model_spec", "boost_tree")
    assert [(t.id, t.name, t.parameter) for t in found] == [
        ("n", "trees", tb.trees()),
        ("other", "other", None),
    ]


def test_a_range_in_place_is_in_natural_units_with_exact_ends():
    assert three_values(learn_rate=tb.tune(range=(0.003, 0.3), log=True)) == "[0.003, 0.03, 0.3]"
    assert three_values(learn_rate=tb.tune(range=(0.1, 0.5))) == "[0.1, 0.3, 0.5]"


def test_a_known_parameter_decides_whether_values_are_whole():
    assert three_values(trees=tb.tune(range=(10.0, 1000.0), log=True)) == "[10, 100, 1000]"
    assert three_values(trees=tb.tune(values=np.array([5.0, 1.0, 5.0]))) == "[5, 1]"
    assert three_values(learn_rate=tb.tune(range=(1, 2))) == "[1.0, 1.5, 2.0]"
    with pytest.raises(tb.SpecError, match="whole numbers"):
        three_values(trees=tb.tune(range=(0.5, 9)))


def test_the_ends_decide_it_for_an_unknown_parameter():
    assert three_values(other=tb.tune(range=(1, 4))) == "[1, 2, 4]"
    assert three_values(other=tb.tune(range=(1, 4.0))) == "[1.0, 2.5, 4.0]"
    assert three_values(other=tb.tune(range=(0, 1))) == "[0.0, 0.5, 1.0]"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"id": (1, 5)}, "is a name"),
        ({"range": (1, 5), "values": [1]}, "not both"),
        ({"log": True}, "needs a range"),
        ({"range": (-3, -1), "log": True}, "natural units"),
        ({"range": (5, 1)}, "minimum first"),
        ({"range": [1, 3, 8]}, r"tune\(values="),
        ({"range": (1, np.nan)}, "must be a number"),
        ({"values": []}, "no values"),
        ({"values": "gini"}, "a list of values"),
    ],
)
def test_a_placeholder_that_cannot_be_meant_is_refused(arguments, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.tune(**arguments)


def test_a_placeholder_prints_as_it_was_written():
    for text in ("tune()", "tune('a', range=(1, 9), log=True)", "tune(values=[None, 'b'])"):
        assert repr(eval(text, {"tune": tb.tune})) == text


def test_fill_replaces_placeholders_by_id_and_nothing_else():
    args = {"a": tb.tune(), "b": tb.tune("c"), "c": 3, "d": tb.tune()}
    assert fill(args, {"a": None, "b": 0, "c": 7}) == {"a": None, "b": 7, "c": 3, "d": tb.tune()}


def test_a_chosen_candidate_keeps_whole_numbers_whole_in_every_form():
    values = {"trees": 40, "rate": 0.5, "share": 1.0}
    frame = pd.DataFrame([values], index=[7])
    labelled = frame.assign(**{".config": "a"})
    for form in (labelled, labelled.iloc[0], frame.iloc[0], pl.DataFrame([values]), values):
        assert repr(as_values(form)) == repr(values)
    with pytest.raises(tb.SpecError, match="one row, not 2"):
        as_values(pd.concat([frame, frame]))
