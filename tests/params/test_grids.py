import numpy as np
import pandas as pd
import polars as pl
import pytest

import tidyboost as tb
from tidyboost.params.grids import candidates
from tidyboost.params.placeholders import find_tunables

RANGES = tb.parameters(tb.trees(), tb.learn_rate())
UNKNOWN = tb.ParameterSet.of(find_tunables({"other": tb.tune()}, {}, "model_spec", "model"))


def of(grid, parameters=RANGES, path_ids=()):
    return candidates(grid, parameters, seed=3, path_ids=path_ids)


def test_every_form_of_a_grid_gives_the_same_plain_candidates():
    expected = [{"trees": n, "learn_rate": rate} for n in (5, 20) for rate in (0.1, 1.0)]
    frame = pd.DataFrame(expected * 2, index=[0] * 8)[["learn_rate", "trees"]].astype(float)
    for grid in (
        {"learn_rate": (0.1, 1, 1.0), "trees": np.array([5.0, 20.0])},
        {"learn_rate": {1, 0.1}, "trees": range(5, 21, 15)},
        frame,
        frame.convert_dtypes().assign(**{".config": "a"}),
        pl.DataFrame(expected),
        frame.to_dict("records"),
    ):
        assert repr(of(grid)) == repr(expected)


def test_a_count_is_the_space_filling_design_of_the_seed():
    assert of(7) == RANGES.grid_space_filling(size=7, seed=3).to_dict("records")


def test_a_single_value_counts_as_a_list_of_one():
    assert of({"other": "sqrt"}, UNKNOWN) == [{"other": "sqrt"}]


def test_values_of_an_unknown_parameter_reach_the_engine_untouched():
    values = [None, 1, 1.0, True, (4, 4), {"a": 1}]
    rows = [{"other": value} for value in values]
    assert repr(of({"other": values}, UNKNOWN)) == repr(of(rows, UNKNOWN)) == repr(rows)


def test_with_nothing_to_tune_there_is_one_candidate():
    assert of(10, tb.parameters()) == of({}, tb.parameters()) == [{}]


def test_values_read_off_a_path_do_not_count_towards_the_limit():
    grid = {"trees": range(1, 1002), "learn_rate": np.linspace(0.01, 1, 100)}
    rows = of(grid, path_ids={"trees"})
    assert len(rows) == 100_100
    for form in (grid, pd.DataFrame(rows)):
        with pytest.raises(tb.SpecError, match=r"100,100 fits.*limit is 100,000"):
            of(form)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"trees": [1], "learning_rate": [0.1]}, "'learning_rate'.*Did you mean 'learn_rate'"),
        ({"trees": [1]}, "no values for 'learn_rate'"),
        ([{"trees": 1, "learn_rate": 0.1}, {"trees": 2}], "no values for 'learn_rate'"),
        ({"trees": [], "learn_rate": [0.1]}, "`trees` has no values"),
        ({"trees": [1, np.nan], "learn_rate": [0.1]}, "missing value for 'trees'"),
        ({"trees": tb.trees(), "learn_rate": [0.1]}, "param_info"),
        ({"trees": range(10**12), "learn_rate": [0.1]}, "limit"),
        (pd.DataFrame(columns=["trees", "learn_rate"]), "no rows"),
        (pd.DataFrame([[1, 2, 0.1]], columns=["trees", "trees", "learn_rate"]), "more than one"),
        ([], "no rows"),
        ([1, 2, 3], "must be a count"),
        (RANGES, "param_info"),
        (True, "must be a count"),
        (0, "at least 1"),
        (2.5, "whole number"),
        (10**6, "100,000"),
    ],
)
def test_a_grid_that_does_not_fit_the_placeholders_is_refused(grid, message):
    with pytest.raises(tb.SpecError, match=message):
        of(grid)


def test_a_count_needs_a_range_for_every_placeholder():
    with pytest.raises(tb.SpecError, match=r"No range is known for 'other'.*tune\(range="):
        of(5, UNKNOWN)
