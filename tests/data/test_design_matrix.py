import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.data import design_matrix
from tidyboost.fitting.prediction import read_batch


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("levels", [3, 100])
def test_threads_build_the_matrix_that_pandas_does(order, levels, monkeypatch):
    monkeypatch.setattr(design_matrix, "_CELLS_PER_THREAD", 1)
    rng, rows = np.random.default_rng(0), 16_001
    x = pd.DataFrame({"x": rng.normal(size=rows), "k": pd.Categorical(np.arange(rows) % levels)})
    model = tb.boost_tree("regression", trees=1).fit("y ~ .", x.assign(y=x["x"]).head(500))
    matrix = read_batch(model, x)[1].design.matrix(order=order, threads=3)
    np.testing.assert_array_equal(matrix, pd.get_dummies(x).to_numpy(float))
    assert matrix.flags[f"{order}_CONTIGUOUS"]
