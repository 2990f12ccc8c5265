import pickle

import numpy as np
import pytest

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("params")
CONCRETE = read("concrete")


@pytest.mark.parametrize("name", R["dials"])
def test_a_dials_function_has_the_name_label_and_values_of_r(name):
    expected = R["dials"][name]
    parameter = tb.finalize(getattr(tb, name)(), CONCRETE)
    grid = tb.grid_regular(parameter, levels=6)
    assert (list(grid), parameter.label) == ([expected["id"]], expected["label"])
    values = [
        pytest.approx(v, rel=1e-10, abs=0) if type(v) is float else v for v in expected["values"]
    ]
    assert grid.iloc[:, 0].tolist() == values
    assert (grid.dtypes.iloc[0].kind == "i") == expected["whole"]


def test_whole_values_are_rounded_as_in_r():
    for span in R["spans"]:
        grid = tb.grid_regular(tb.trees(span["range"]), levels=span["levels"])
        assert grid["trees"].tolist() == span["values"], span
    assert tb.grid_regular(tb.num_hash((2, 7)), levels=12)["num_hash"].tolist() == R["hashes"]


def test_a_rate_in_natural_units_is_refused_with_the_way_to_write_it():
    with pytest.raises(tb.SpecError, match=r"tune\(range=\(0.1, 0.5\), log=True\)"):
        tb.learn_rate((0.1, 0.5))
    assert tb.learn_rate((-1, 0)).upper == 1
    assert tb.learn_rate((0.1, 0.5), trans=None).upper == 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tb.trees((500, 50)), "minimum first"),
        (lambda: tb.trees((1, 2, 3)), "must be a pair"),
        (lambda: tb.trees(range(1, 3)), "must be a pair"),
        (lambda: tb.trees(500), "must be a pair"),
        (lambda: tb.trees(("1", "5")), "must be a number"),
        (lambda: tb.trees((1, np.inf)), "must be a number"),
        (lambda: tb.trees((0, 5)), "at least 1"),
        (lambda: tb.trees((1, None)), "must be a number"),
        (lambda: tb.mtry((0.2, 0.8)), "at least 1"),
        (lambda: tb.min_n((2.5, 8)), "whole numbers"),
        (lambda: tb.sample_prop((50, 100)), "from 0 to 1"),
        (lambda: tb.penalty(trans=None), "at least 0"),
        (lambda: tb.penalty(trans="log"), "Did you mean 'log2'"),
        (lambda: tb.num_hash((256, 4096)), "log2 units"),
        (lambda: tb.weight_func([]), "no values"),
        (lambda: tb.weight_func("cos"), "a list of values"),
    ],
)
def test_a_range_that_cannot_be_meant_is_refused(make, message):
    with pytest.raises(tb.SpecError, match=message):
        make()


def test_finalize_sets_only_an_unknown_bound():
    assert tb.finalize(tb.mtry((2, None)), np.zeros((3, 7))) == tb.mtry((2, 7))
    assert tb.finalize(tb.mtry((2, 4)), CONCRETE) == tb.mtry((2, 4))
    with pytest.raises(tb.SpecError, match="number of predictors is 9"):
        tb.finalize(tb.mtry((20, None)), CONCRETE)
    with pytest.raises(tb.DataError, match="data frame of the predictors"):
        tb.finalize(tb.mtry(), 9)


def test_a_parameter_prints_in_natural_units_and_survives_pickling():
    rate = tb.learn_rate((-3, -1))
    assert repr(rate) == "Learning Rate (learn_rate): 0.001 to 0.1, on a log scale"
    assert pickle.loads(pickle.dumps(rate)) == rate
