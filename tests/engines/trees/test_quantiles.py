"""A quantile forest gives the quantiles under Meinshausen's weights."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.engines.trees.quantiles.forest import QuantileForest
from tidyboost.grower.forest import ForestParams, draw_block, grow_forest
from tidyboost.grower.table import Table, Targets
from tidyboost.grower.workspace import TreeParams
from tidyboost.runtime.context import CancelledError, FitContext

LEVELS = [0.05, 0.5, 0.9]
SPEC = tb.rand_forest(trees=7, min_n=8).set_mode("quantile regression", quantile_levels=LEVELS)


def table(seed, n):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    y = np.round(x[:, 0] + np.exp(x[:, 1]) * rng.normal(size=n), 1)
    x[rng.random(x.shape) < 0.1] = np.nan
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y, "w": rng.integers(0, 4, n)})


TRAIN, NEW = table(0, 300), table(1, 40)


def path_of(block, at, row):
    node, value = block.nodes[at], row[block.nodes["column"][at]]
    child = node["gap"] if np.isnan(value) else node["left"] + (value >= node["threshold"])
    return [at] if not block.children(at) or child == at else [at, *path_of(block, child, row)]


@pytest.mark.parametrize("with_replacement", [False, True])
def test_the_quantiles_are_those_of_the_dense_weights(with_replacement):
    x, new = TRAIN[["a", "b"]].to_numpy(), NEW[["a", "b"]].to_numpy()
    coded = Table.of(x, [0, 0])
    targets = Targets.of(coded, TRAIN["y"], weights=TRAIN["w"])
    settings = ForestParams(7, fraction=0.6, replace=with_replacement)
    given = coded, targets, TreeParams(mtry=1, min_split=9), settings, FitContext()
    (block,), shares = grow_forest(*given).blocks, np.zeros((len(new), len(x)))
    for root, bag in zip(block.roots, draw_block(targets, settings, 0, 0)[0], strict=True):
        paths = [path_of(block, root, row) for row in x]
        for share, row in zip(shares, new, strict=True):
            leaf = path_of(block, root, row)[-1]
            weights = bag * [leaf in path for path in paths]
            share += weights / weights.sum()
    assert shares @ TRAIN["y"] / 7 == pytest.approx(grow_forest(*given).predict(new)[:, 0])
    levels = np.array(LEVELS) - 1e-12
    expected = [np.quantile(TRAIN["y"], levels, method="inverted_cdf", weights=w) for w in shares]
    (found,) = QuantileForest.grow(*given).predict_path(new, [(7, 0)], LEVELS, FitContext())
    np.testing.assert_array_equal(found, expected)


def test_case_weights_move_the_quantiles():
    data = pd.DataFrame({"x": 1, "y": np.repeat([0, 1, 50], 99), "w": np.repeat([1, 3, 0], 99)})
    model = SPEC.fit("y ~ x", data, case_weights=tb.frequency_weights("w"))
    assert model.predict({"x": 1}).to_numpy().tolist() == [[0, 1, 1]]


def test_a_path_equals_separate_fits_on_any_number_of_threads():
    forest = SPEC.fit("y ~ a + b", TRAIN, seed=1).extract_fit_engine()
    points, new = [(3, 8), (7, 40), (1, 8), (2, 40)], table(2, 700)
    x, sizes = new[["a", "b"]].to_numpy(), [(trees, min_n + 1) for trees, min_n in points]
    path = forest.predict_path(x, sizes, LEVELS, FitContext(threads=2))
    for (trees, min_n), found in zip(points, path, strict=True):
        alone = SPEC.set_args(trees=trees, min_n=min_n).fit("y ~ a + b", TRAIN, seed=1)
        np.testing.assert_array_equal(found, alone.predict(new))


def test_a_saved_forest_predicts_and_draws_the_same(tmp_path):
    model = SPEC.fit("y ~ a + b", TRAIN, seed=1)
    model.save(tmp_path / "model.tb")
    loaded = tb.load(tmp_path / "model.tb")
    assert loaded.predict(NEW).equals(model.predict(NEW))
    assert loaded.vi().equals(model.vi())
    plain = tb.rand_forest("regression", trees=7, min_n=8).fit("y ~ a + b", TRAIN, seed=1)
    trees = [each.extract_fit_engine().tree_structure(3) for each in (loaded, plain)]
    ours, theirs = (tree.read(tree.root + 2).value for tree in trees)
    assert ours == pytest.approx(theirs)


def test_prediction_can_be_cancelled():
    forest, cancel = SPEC.fit("y ~ a + b", TRAIN).extract_fit_engine(), threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        forest.predict_path(np.zeros((1, 2)), [(7, 0)], LEVELS, FitContext(cancel=cancel))


def test_damaged_arrays_never_reach_a_kernel():
    forest = SPEC.fit("y ~ a + b", TRAIN).extract_fit_engine()
    (block,) = forest.blocks
    for damage in (
        {"members": forest.members + 300},
        {"members": forest.members[1:]},
        {"members": forest.members[:, 1:]},
        {"outcomes": forest.outcomes[::-1]},
        {"blocks": (replace(block, values=block.values + 1),)},
        {"blocks": (replace(block, values=block.values - 1),)},
    ):
        with pytest.raises(tb.DataError, match="damaged"):
            replace(forest, **damage)
