import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import chisquare, kstest, qmc

import tidyboost as tb
from tests.tables import from_r
from tidyboost.params.latin_hypercube import CRITERIA

R = from_r("params")
RANGES = tb.parameters(tb.tree_depth(), tb.learn_rate((-3, -1)), tb.weight_func())
SEEDED = ["grid_random", "grid_space_filling", "grid_latin_hypercube", "grid_max_entropy"]


def assert_as_in_r(grid, case):
    pd.testing.assert_frame_equal(grid, pd.DataFrame(R[case]), check_dtype=False, rtol=1e-10)


def unit_cube(dimensions):
    return {f"x{axis}": tb.mixture() for axis in range(dimensions)}


def test_regular_grids_have_the_rows_of_r_in_its_order():
    mixed = tb.parameters({"rate": tb.learn_rate((-3, -1))}, tb.weight_func(), tb.min_n())
    assert_as_in_r(mixed.grid_regular(levels=(3, 2, 2)), "mixed")
    assert_as_in_r(mixed.grid_regular(levels={"min_n": 2, "rate": 3, "weight_func": 2}), "mixed")
    assert_as_in_r(tb.grid_regular(tb.penalty((0, 2), trans=None), levels=5), "linear")
    logs = tb.grid_regular(tb.penalty(), tb.cost(), tb.mixture(), levels=2, original=False)
    assert_as_in_r(logs, "logs")


@pytest.mark.parametrize(
    "condition", ["mtry < min_n & min_n != 27", lambda g: (g.mtry < g.min_n) & (g.min_n != 27)]
)
def test_a_filter_keeps_the_rows_that_r_keeps(condition):
    grid = tb.grid_regular(tb.mtry((1, 20)), tb.min_n(), levels=4, filter=condition)
    assert_as_in_r(grid, "filtered")


def test_a_filter_reads_labels():
    assert set(RANGES.grid_random(size=50, filter="weight_func == 'cos'").weight_func) == {"cos"}


@pytest.mark.parametrize("name", SEEDED)
def test_a_seeded_grid_depends_only_on_the_seed(name):
    tb.set_seed(5)
    grid = getattr(RANGES, name)(size=6)
    assert grid.equals(getattr(tb, name)(RANGES, size=6))
    tb.set_seed(6)
    assert grid.equals(getattr(tb, name)(RANGES, size=6, seed=5))
    assert not grid.equals(getattr(tb, name)(RANGES, size=6))


def test_random_values_are_uniform_on_their_own_scale_ends_included():
    grid = RANGES.grid_random(size=3000)
    assert kstest(np.log10(grid["learn_rate"]), "uniform", (-3, 2)).pvalue > 0.01
    for id, count in (("tree_depth", 15), ("weight_func", 9)):
        assert grid[id].nunique() == count
        assert chisquare(grid[id].value_counts()).pvalue > 0.01


@given(size=st.integers(2, 20), top=st.integers(1, 30), seed=st.integers(0, 99), log=st.booleans())
def test_a_space_filling_design_is_a_latin_hypercube_that_reaches_the_ends(size, top, seed, log):
    count = tb.tune(range=(1, top), log=log)
    grid = tb.grid_space_filling(tb.penalty(), count=count, size=size, seed=seed)
    assert np.sort(np.log10(grid["penalty"])) == pytest.approx(np.linspace(-10, 0, size))
    assert (grid["count"].dtype.kind, grid["count"].min(), grid["count"].max()) == ("i", 1, top)
    assert log or grid["count"].nunique() == min(size, top)


@pytest.mark.parametrize("stored", R["closest"], ids=str)
def test_points_lie_nearly_as_far_apart_as_in_the_designs_that_r_stores(stored):
    grid = tb.grid_space_filling(unit_cube(stored["dimensions"]), size=stored["size"])
    assert pdist(grid).min() > 0.8 * stored["distance"]


@pytest.mark.parametrize("type", CRITERIA)
def test_each_type_of_design_beats_twenty_plain_hypercubes(type):
    def quality(points):
        if type == "uniform":
            return -qmc.discrepancy(points, method="WD")
        return pdist(points, "cityblock" if type == "max_min_l1" else "euclidean").min()

    points = tb.grid_space_filling(unit_cube(3), size=20, type=type).to_numpy()
    rng = np.random.default_rng(0)
    assert quality(points) > max(quality(rng.permuted(points, axis=0)) for _ in range(20))


def test_few_values_give_as_many_distinct_candidates_as_there_can_be():
    ranges = tb.parameters(tb.tree_depth((1, 4)), tb.signed_hash(), tb.num_hash((1, 2)))
    for size in (1, 5, 12, 20, 23, 24, 1_000_000):
        grid = ranges.grid_space_filling(size=size)
        assert len(grid) == len(grid.drop_duplicates()) == min(size, 24)


def test_listed_values_come_back_as_they_went_in():
    values = [None, 1, 1.0, "sqrt", (4, 4), {"a": 1}]
    grid = tb.grid_regular(x=tb.tune(values=values), levels=6)
    assert repr(grid["x"].tolist()) == repr(values)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.grid_regular(), "no parameters"),
        (lambda: tb.grid_regular(tb.mtry()), r"finalize\(mtry\(\), predictors\)"),
        (lambda: tb.grid_random(tb.mtry()), "depends on the data"),
        (lambda: tb.grid_regular(tb.trees(), 5), "levels= or size="),
        (lambda: RANGES.grid_regular(size=5), "`size` must be a parameter"),
        (lambda: RANGES.grid_regular(levels=0), "whole number"),
        (lambda: RANGES.grid_regular(levels=(2, 3)), "one for each"),
        (lambda: RANGES.grid_regular(levels=[]), "one for each"),
        (lambda: RANGES.grid_regular(levels={"depth": 2}), "Did you mean 'tree_depth'"),
        (lambda: RANGES.grid_regular(filter="tree_dept > 2"), "Did you mean 'tree_depth'"),
        (lambda: RANGES.grid_regular(filter="tree_depth + 2"), "True or False"),
        (lambda: RANGES.grid_regular(filter=True), "True or False"),
        (lambda: RANGES.grid_regular(filter="open('x')"), "not available"),
        (lambda: RANGES.grid_space_filling(type="uniformly"), "Did you mean 'uniform'"),
        (lambda: RANGES.grid_random(size=10**9), "100,000"),
        (lambda: RANGES.grid_space_filling(size=10**9), "100,000"),
        (lambda: tb.grid_regular(unit_cube(12), levels=10), "100,000"),
    ],
)
def test_a_grid_that_cannot_be_made_says_why(call, message):
    with pytest.raises(tb.SpecError, match=message):
        call()
