"""The work of `tidyboost warm`: small fits that between them use every version of every kernel."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from tqdm import tqdm

from tidyboost.data.neighbors.kd_tree import KdTree
from tidyboost.data.neighbors.sparse_scan import SparseScan
from tidyboost.data.weights import importance_weights
from tidyboost.engines.svm.coordinate_descent import descend
from tidyboost.errors import SpecError
from tidyboost.grower.traversal import add_predictions
from tidyboost.models import boost_tree, decision_tree, linear_reg, mars, rand_forest, svm_rbf
from tidyboost.runtime.context import FitContext
from tidyboost.workflows import Workflow, workflow

_ROWS = 40
_WIDE_COLUMNS = 50


def compile_kernels() -> None:
    """Compile every kernel that is not cached yet."""
    if (cache := getattr(add_predictions, "stats", None)) is None or cache.cache_path is None:
        raise SpecError(
            "numba cannot keep what it compiles. Set NUMBA_CACHE_DIR to a folder that can be "
            "written, and unset NUMBA_DISABLE_JIT."
        )
    for each, table in tqdm([*_fits()], unit="fit", disable=None, leave=False):
        each.fit(table).predict(table)
    x = np.eye(3)  # only a large table would reach these through a fit
    for search in KdTree(x, 2), SparseScan(x, 2, np.zeros(3), np.array([True, True, False])):
        search.nearest(x, 1)
    descend(csr_array(x), x[0], x[0], np.ones(3), 1, 1, FitContext())


def _fits() -> Iterator[tuple[Workflow, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.random((_ROWS, _WIDE_COLUMNS))).add_prefix("x")
    wide = wide.assign(y=wide["x0"] + wide["x1"] ** 2)
    table = wide[["y", "x0", "x1"]]
    gaps = table.assign(x0=table["x0"].mask(table.index % 5 == 0))

    # Trees are grown by other code if rows have weights (or three classes), or missing values.
    for spec, rows in [
        (decision_tree("regression"), table),
        (decision_tree("regression"), gaps),
        (boost_tree("regression", engine="gbm", trees=2, min_n=2), table),
    ]:
        yield workflow("y ~ .", spec), rows
        weighted = rows.assign(w=rng.uniform(1, 2, _ROWS))
        yield workflow("y ~ .", spec).add_case_weights(importance_weights("w")), weighted
    forest = rand_forest(trees=2).set_mode("quantile regression", quantile_levels=[0.5])
    yield workflow("y ~ .", forest), table
    for rows in table, wide:  # which have a solver each
        yield workflow("y ~ .", linear_reg(engine="glmnet", penalty=0.01)), rows
    yield workflow("y ~ .", mars("regression")), table
    yield workflow("y ~ .", svm_rbf("regression")), table
