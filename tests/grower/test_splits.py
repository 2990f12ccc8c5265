"""The split search finds what trying every split finds, and what scikit-learn finds."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tidyboost.grower.boosting import BoostingParams, boost
from tidyboost.grower.parallel import grow_tree
from tidyboost.grower.pruning import DecisionTree
from tidyboost.grower.table import Table, Targets
from tidyboost.grower.workspace import TreeParams
from tidyboost.runtime.context import FitContext


def grow(x, n_levels, y, n_classes=0, weights=None, seed=0, **params):
    table = Table.of(x, n_levels)
    targets = Targets.of(table, y, n_classes, weights)
    return DecisionTree(
        grow_tree(table, targets, TreeParams(**params), FitContext(seed))[0], n_classes
    ), targets


def squared_error(targets, groups):
    y, weights, total = targets.y, targets.weights, 0.0
    for rows in (groups == group for group in np.unique(groups)):
        total += (weights[rows] @ (y[rows] - np.average(y[rows], 0, weights[rows])) ** 2).sum()
    return total


def every_split(column, nominal, missing_branch):
    """Each row's branch, for each way to split a column."""
    missing, values = np.isnan(column), np.unique(column[~np.isnan(column)])
    if nominal:
        sets = product([False, True], repeat=len(values))
        sides = [np.isin(column, values[list(chosen)]) for chosen in sets]
    else:
        sides = [column <= value for value in values]
    for side, missing_side in product(sides, [2] if missing_branch else [0, 1]):
        yield np.where(missing, missing_side, side)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, n_classes = draw(st.integers(2, 60)), draw(st.sampled_from([0, 2, 3, 5]))
    n_levels = draw(st.lists(st.sampled_from([0, 0, 2, 6]), min_size=1, max_size=3))
    spread = draw(st.sampled_from([3, 1000]))
    x = np.array([rng.integers(levels or spread, size=n) for levels in n_levels], float).T
    x[rng.random(x.shape) < draw(st.sampled_from([0, 0.7]))] = 1
    x[rng.random(x.shape) < draw(st.sampled_from([0, 0.2, 0.7]))] = np.nan
    y = rng.integers(n_classes, size=n) if n_classes else rng.normal(size=n)
    return x, n_levels, y, n_classes, rng.uniform(0.1, 3, n) if draw(st.booleans()) else None


@settings(max_examples=250)
@given(problems(), st.booleans(), st.integers(1, 6))
def test_the_split_is_the_best_of_all_splits(problem, missing_branch, min_leaf):
    x, n_levels, *_ = problem
    # Ordering levels by their mean is exact only while no size of leaf is forbidden.
    min_leaf = 1 if any(n_levels) else min_leaf
    model, targets = grow(*problem, max_depth=1, min_leaf=min_leaf, missing_branch=missing_branch)
    before = squared_error(targets, np.zeros(len(x)))
    gains = [
        before - squared_error(targets, groups)
        for column, levels in zip(x.T, n_levels, strict=True)
        for groups in every_split(column, levels, missing_branch)
        if min((groups == 0).sum(), (groups == 1).sum()) >= min_leaf
    ]
    assert model.tree.nodes["gain"][0] == pytest.approx(max(gains, default=0), abs=1e-9)


@settings(max_examples=150)
@given(problems(), st.booleans(), st.booleans(), st.integers(0, 3), st.integers(1, 3))
def test_training_rows_reach_the_leaves_that_counted_them(problem, third, sets, cuts, mtry):
    params = {"missing_branch": third, "level_sets": sets, "random_cuts": cuts, "mtry": mtry}
    model, targets = grow(*problem, **params)
    nodes = model.tree.nodes
    predictions = model.predict(problem[0])[:, -targets.y.shape[1] :]
    error = (targets.weights @ (targets.y - predictions) ** 2).sum()
    assert error == pytest.approx(nodes["impurity"][nodes["left"] == 0].sum(), abs=1e-9)
    assert error == pytest.approx(nodes["impurity"][0] - nodes["gain"].sum(), abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "n_classes"), [(500, 0), (9000, 0), (900, 2), (900, 5)])
def test_a_tree_on_numbers_without_ties_is_scikit_learns(n, n_classes, weighted):
    rng = np.random.default_rng(n_classes)
    x = rng.normal(size=(n + 300, 4)).astype(np.float32).astype(float)
    y = x[:n, 0] * x[:n, 1] + x[:n, 2] + rng.normal(size=n)
    y = np.digitize(y, np.linspace(-1, 1, n_classes - 1)) if n_classes else y
    weights = rng.uniform(0.2, 3, n) if weighted else None
    # Whole counts tie in small nodes, where scikit-learn chooses at random.
    depth = 3 if n_classes and not weighted else 5 if n_classes else 12
    model, _ = grow(x[:n], [0] * 4, y, n_classes, weights, max_depth=depth, min_leaf=15)
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    theirs = kind(max_depth=depth, min_samples_leaf=15, random_state=0).fit(x[:n], y, weights)
    expected = theirs.predict_proba(x) if n_classes else theirs.predict(x)[:, None]
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-10)
    np.testing.assert_allclose(
        model.importance() / model.importance().sum(), theirs.feature_importances_
    )


@pytest.mark.parametrize(
    ("loss", "theirs"), [("gaussian", None), ("bernoulli", "log_loss"), ("adaboost", "exponential")]
)
def test_boosting_on_numbers_without_ties_is_scikit_learns(loss, theirs):
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(600, 3)).astype(np.float32).astype(float), rng.uniform(1, 2, 400)
    y = x[:400, 0] * x[:400, 1] + x[:400, 2] + rng.normal(size=400)
    y, table = y > 0 if theirs else y, Table.of(x[:400], [0] * 3)
    targets, params = (
        Targets.of(table, y, 2 if theirs else 0, weights),
        TreeParams(min_leaf=10, max_splits=4),
    )
    *_, (model, rounds) = boost(table, targets, params, BoostingParams(loss, 40), seed=0)
    options = {"n_estimators": 40, "max_leaf_nodes": 5, "max_depth": None, "min_samples_leaf": 10}
    if theirs:
        expected = (
            GradientBoostingClassifier(loss=theirs, **options)
            .fit(x[:400], y, weights)
            .predict_proba(x)
        )
    else:
        expected = GradientBoostingRegressor(**options).fit(x[:400], y, weights).predict(x)[:, None]
    assert rounds == 40
    np.testing.assert_allclose(model.predict(x), expected, atol=1e-10)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_any_number_of_levels_is_split_into_sets(n_classes):
    rng = np.random.default_rng(0)
    codes, group_of = rng.integers(3000, size=20_000), rng.integers(n_classes or 4, size=3000)
    model, _ = grow(codes[:, None], [3000], group_of[codes], n_classes, max_depth=3)
    predictions = model.predict(codes[:, None])
    assert (
        (predictions.argmax(axis=1) if n_classes else predictions[:, 0]) == group_of[codes]
    ).all()


def test_a_tree_of_one_level_a_leaf_fits_in_its_arrays():
    codes = np.random.default_rng(0).permutation(2048)
    model, _ = grow(codes[:, None], [2048], np.arange(2048))
    assert (model.predict(codes[:, None])[:, 0] == np.arange(2048)).all()


def test_missing_values_and_levels_that_a_node_never_saw_follow_its_larger_side():
    for larger in (0, 1):
        codes = np.repeat([0, 1], [30, 10] if larger == 0 else [10, 30])
        new = [[np.nan], [2], [1e300], [-5]]
        assert (grow(codes[:, None], [3], codes)[0].predict(new) == larger).all()
        assert grow(codes[:, None], [0], codes)[0].predict([[np.nan]]) == larger


def test_neighbouring_floats_and_far_outcomes_are_told_apart():
    x = np.array([[1.0], [np.nextafter(1, 2)], [-1.7e308], [1.7e308]])
    y = 1e12 + np.arange(4) / 64
    assert (grow(x, [0], y)[0].predict(x)[:, 0] == y).all()


def test_a_row_of_weight_zero_takes_no_part():
    rng = np.random.default_rng(0)
    x, y, kept = rng.normal(size=(100, 2)), rng.normal(size=100), rng.random(100) < 0.7
    weighted, alone = (
        grow(x, [0, 0], y, 0, kept, min_leaf=5),
        grow(x[kept], [0, 0], y[kept], min_leaf=5),
    )
    np.testing.assert_allclose(weighted[0].predict(x), alone[0].predict(x))
