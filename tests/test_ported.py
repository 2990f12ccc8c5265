"""Each script in ported/ is a line-for-line port of the R script beside it, and agrees with it."""

import runpy
import sys
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from plotnine import ggplot
from sklearn.decomposition import PCA

from tests.tables import TESTS, from_r

IN_R = from_r("ported")
RELATIVE_TOLERANCES = {
    ("concrete_stack", "stack_scores"): 0.05,  # the forest, the network and the blend are random
    ("cell_reductions", "flexible_scores"): 0.02,  # knots depend on the components' signs
}


@pytest.fixture(autouse=True)
def quick_umap(monkeypatch):
    """umap-learn takes long to compile, and no table here depends on it. test_umap.py runs it."""
    library = SimpleNamespace(UMAP=lambda n_components, **_: PCA(n_components))
    monkeypatch.setitem(sys.modules, "umap", library)


def assert_same_table(ours, theirs, name, rel):
    assert list(ours.columns) == list(theirs), name
    ours = ours.replace([np.inf, -np.inf], np.nan)  # JSON has no infinity
    for column, values in theirs.items():
        got = ours[column] + 1 if column == ".row" else ours[column]
        got = [None if pd.isna(value) else value for value in got]
        near = [pytest.approx(v, rel=rel, abs=1e-6) if type(v) is float else v for v in values]
        assert got == near, (name, column)


@pytest.mark.parametrize("path", sorted(TESTS.glob("ported/*.R")), ids=lambda path: path.stem)
def test_a_ported_script_leaves_the_tables_that_r_leaves(path):
    script = runpy.run_path(str(path.with_suffix(".py")))
    for name, table in IN_R[path.stem].items():
        assert_same_table(
            script[name], table, name, RELATIVE_TOLERANCES.get((path.stem, name), 1e-5)
        )
    for plot in script.values():
        if isinstance(plot, ggplot):
            plt.close(plot.draw())
