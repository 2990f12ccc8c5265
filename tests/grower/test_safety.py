"""No array reaches a kernel unchecked, a fit can be stopped, and compiling needs no folder."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tidyboost.grower import parallel
from tidyboost.grower.boosting import Boosted, BoostingParams, boost
from tidyboost.grower.forest import Forest, ForestParams, grow_forest
from tidyboost.grower.table import Table, Targets
from tidyboost.grower.workspace import TreeParams
from tidyboost.runtime.context import CancelledError, FitContext

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=200), RNG.integers(5, size=200)])
X[RNG.random(X.shape) < 0.2] = np.nan
Y = np.nansum(X, axis=1) + RNG.normal(size=200)


@pytest.fixture(scope="module")
def data():
    table = Table.of(X, [0, 5])
    return table, Targets.of(table, Y)


@pytest.fixture(scope="module")
def block(data):
    model, _ = next(boost(*data, TreeParams(max_splits=4), BoostingParams("gaussian", 3), seed=0))
    return model.blocks[0]


@pytest.mark.parametrize(
    ("x", "n_levels", "y", "n_classes", "weights"),
    [
        (np.empty((0, 1)), [0], [], 0, None),
        ([1.0, 2], [0], [1, 2], 0, None),
        ([[1.0], [2]], [0, 0], [1, 2], 0, None),
        ([[1.0], [np.inf]], [0], [1, 2], 0, None),
        *(([[0], [code]], [2], [1, 2], 0, None) for code in (2, -1, 0.5)),
        *(([[0], [1]], [0], y, 0, None) for y in ([1], [1, np.nan], [1, 1e200])),
        *(([[0], [1]], [0], y, 3, None) for y in ([0, 3], [0, -1], [0, 0.5])),
        *(([[0], [1]], [0], [0, 1], 0, w) for w in ([1], [1, -1], [0, 0], [1, np.nan])),
    ],
)
def test_bad_training_arrays_are_refused(x, n_levels, y, n_classes, weights):
    with pytest.raises(tb.DataError):
        Targets.of(Table.of(x, n_levels), y, n_classes, weights)


def test_the_targets_of_another_table_are_refused(data):
    with pytest.raises(tb.DataError):
        parallel.grow_tree(Table.of(X[:50], [0, 5]), data[1], TreeParams(), FitContext())


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("left", value) for value in (-1, 0, 2, 10**6)),
        *(("gap", value) for value in (-1, 5, 2**31 - 1)),
        *((field, value) for field in ("column", "first_level", "n_levels") for value in (-1, 999)),
    ],
)
def test_a_node_with_a_bad_index_is_refused(block, field, value):
    nodes = block.nodes.copy()
    nodes[field][0] = value
    with pytest.raises(tb.DataError, match="not trees"):
        replace(block, nodes=nodes)


def test_arrays_that_do_not_fit_together_are_refused(block):
    for change in [
        {"nodes": block.nodes[:-1], "values": block.values[:-1]},
        {"nodes": block.nodes["left"]},
        {"values": block.values[1:]},
        {"values": block.values[:, :0]},
        {"values": block.values * np.nan},
        {"levels": block.levels[:0]},
        {"levels": block.levels + 2**31},
        *({"roots": np.array(roots, np.int64)} for roots in ([], [1], [0, 0], [0, 10**6])),
        *({"n_columns": count} for count in (1, 2.0, 2**70)),
    ]:
        with pytest.raises(tb.DataError):
            replace(block, **change)
    for build in [
        lambda: Forest((), 0),
        lambda: Forest((block,), 3),
        lambda: Forest((block,), 0).predict(X[:, :1]),
        lambda: Boosted([block], "multinomial", np.zeros(2)),
        lambda: Boosted([block, replace(block, n_columns=3)], "gaussian", np.zeros(1)),
    ]:
        with pytest.raises(tb.DataError):
            build()


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(-3, 40)), min_size=1, max_size=3))
def test_damaged_trees_are_refused_or_give_every_row_one_value(block, damage):
    words = block.nodes.copy().view(np.int32)
    for at, value in damage:
        words[at % len(words)] = value
    with suppress(tb.DataError):
        damaged = replace(block, nodes=words.view(block.nodes.dtype), values=block.values**0)
        assert (Forest((damaged,), 0).predict(X) == 1).all()


def test_checked_arrays_cannot_be_changed_even_after_pickling(block):
    for trees in (block, pickle.loads(pickle.dumps(block))):
        with pytest.raises(ValueError, match="WRITEABLE"):
            trees.nodes.flags.writeable = True


def test_a_cancelled_fit_stops_a_forest(data):
    run = FitContext(cancel=threading.Event())
    run.cancel.set()
    with pytest.raises(CancelledError):
        grow_forest(*data, TreeParams(), ForestParams(100_000), run)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_growing_tree(data, monkeypatch):
    grow, grown = parallel.grow_on_bags, []

    def interrupted(*args):
        *_, work, cancelled, _, _ = args
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while not cancelled[0]:
            threading.Event().wait(0.01)
        grow(*args)
        grown.append(work.used[0])

    monkeypatch.setattr(parallel, "grow_on_bags", interrupted)
    with pytest.raises(KeyboardInterrupt):
        parallel.grow_tree(*data, TreeParams(), FitContext())
    assert grown in ([1], [])


def test_a_kernel_compiles_with_one_notice_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "tidyboost"
    shutil.copytree(Path(tb.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in a folder's place stops root too.
    (blocked := package / "grower" / "__pycache__").touch()
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = """if True:
        import sys, numpy as np, tidyboost
        assert "numba" not in sys.modules
        from tidyboost.grower.trees import NODE, Trees
        print(Trees(np.zeros(1, NODE), np.zeros((1, 1)), np.zeros(0, "u4"), np.zeros(1, "i8"), 1))
    """
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | folders,
        capture_output=True,
        text=True,
    )
    assert done.stderr.splitlines() == ["Compiling the tree grower for this kind of model, once."]
    assert done.stdout.startswith("<Trees: 1")
