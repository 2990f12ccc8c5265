"""The shortcuts for tables of very many columns find what the full checks find."""

import gc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tidyboost as tb
from tidyboost.data.sparse_tables import SparseTable

X = sparse.random_array((200, 120), density=0.05, format="csr", rng=np.random.default_rng(0))
Y = X @ np.arange(120.0)
LASSO = tb.linear_reg(engine="glmnet", penalty=1)


@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, "missing values"), (-np.inf, "infinite"), (1e151, "size"), (1e-151, "size")],
)
def test_one_bad_cell_among_ordinary_columns_is_named(value, message):
    x = pd.DataFrame(X.toarray()).add_prefix("x").assign(bad=0.0)
    x.loc[77, "bad"] = value
    with pytest.raises(tb.DataError, match=f"'bad' has.* {message}"):
        LASSO.fit_xy(x, Y)


def test_totals_are_found_despite_missing_values():
    x = pd.DataFrame(np.arange(1.0, 21).reshape(10, 2)).mask(np.eye(10, 2, dtype=bool))
    x.loc[10] = x.sum()
    with pytest.raises(tb.DataError, match="row of totals"):
        LASSO.fit_xy(x, Y[:11])


def test_a_sparse_row_is_predicted_as_a_dense_one_is():
    model, rows = LASSO.fit_xy(X, Y), X[:3].copy()
    rows.data[0] = np.inf
    expected = model.predict(rows.toarray())
    assert expected[".pred"].isna().sum() == 1
    pd.testing.assert_frame_equal(model.predict(rows), expected)


def test_a_sparse_row_is_converted_if_a_column_was_not_numeric():
    x = pd.DataFrame(X.toarray()).add_prefix("x").assign(flag=Y > 100)
    with pytest.raises(tb.DataError, match="'flag' held True and False"):
        LASSO.fit_xy(x, Y).predict(sparse.csr_array(np.full((1, 121), 2.0)))


@pytest.mark.parametrize("collecting", [False, True])
def test_reading_sparse_columns_leaves_the_garbage_collector_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        SparseTable.of(X)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
