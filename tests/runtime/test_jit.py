"""Compiled helpers, and asking whether a kernel has been compiled."""

import gc
import importlib.util
import sys

import numba
import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.runtime.jit import is_compiled

SOURCE = """
from tidyboost.runtime.jit import inline, kernel

@inline
def scaled(value, by):
    return value * by

@kernel
def double(values):
    return scaled(values[0], by=2)
"""


def test_a_kernel_counts_as_compiled_in_memory_or_on_disk(tmp_path, monkeypatch):
    def fresh_kernel():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.double

    (tmp_path / "doubling.py").write_text(SOURCE)
    first = fresh_kernel()
    assert not is_compiled(first)
    assert first(np.array([1.5])) == 3
    second = fresh_kernel()
    for each in (first, second):
        assert is_compiled(each, lambda types: types["values"].dtype == numba.float64)
        assert not is_compiled(each, lambda types: types["values"].dtype == numba.int64)
    assert not second.signatures

    (tmp_path / "doubling.py").write_text(SOURCE + "\n")
    assert not is_compiled(fresh_kernel())


@pytest.mark.parametrize(
    "spec",
    [
        tb.rand_forest("regression", trees=2),
        tb.boost_tree("regression", engine="gbm", trees=2),
        tb.decision_tree("regression"),
    ],
)
def test_an_engine_that_has_predicted_has_nothing_left_to_compile(spec):
    table = pd.DataFrame({"x": np.arange(60.0), "y": np.arange(60.0) ** 2})
    model = spec.fit("y ~ x", table)
    model.predict(table)
    fit = model.engine_fit

    assert fit.engine.compile_seconds(fit.args, model.outcome) == 0
    assert gc.isenabled()
