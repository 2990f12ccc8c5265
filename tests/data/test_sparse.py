"""Sparse columns and sparse design matrices hold the same numbers as dense ones."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tidyboost.data.dataset import Dataset, RowMetadata, Terms
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import MODES
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.sparse import SparseColumn, as_sparse_matrix, sparse_columns, take_rows

ROWS = 40


def table(rng, format="csr"):
    """Dense columns among some of a block's, out of order, and the same numbers as an array."""
    block = rng.normal(size=(ROWS, 8)) * (rng.random((ROWS, 8)) < 0.3)
    block[3, 2] = np.nan
    views = dict(sparse_columns("abcdefgh", sparse.coo_array(block).asformat(format)))
    dense = rng.integers(3, size=ROWS).astype(float)
    x = {"h": views["h"], "c": views["c"], "x": dense, "a": views["a"], "b": views["b"]}
    return x, np.column_stack([block[:, [7, 2]], dense, block[:, :2]])


def is_canonical(matrix):
    fresh = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    return fresh.has_canonical_format and matrix.data.all() and matrix.indices.dtype == np.int32


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("rows", [slice(None), slice(5, 9), slice(0), np.array([7, 3, 3, 0])])
def test_rows_of_sparse_columns_equal_those_of_the_array(format, rows):
    x, expected = table(np.random.default_rng(0), format)
    taken = pickle.loads(pickle.dumps(take_rows(x, rows)))
    assert isinstance(taken["a"], SparseColumn)
    assert taken["a"].block is taken["h"].block
    np.testing.assert_array_equal(np.column_stack(list(taken.values())), expected[rows])
    for wanted in ("csr", "csc"):
        matrix = as_sparse_matrix(x, rows, wanted)
        assert matrix.format == wanted
        assert is_canonical(matrix)
        np.testing.assert_array_equal(matrix.toarray(), expected[rows])


def test_a_few_columns_of_a_wide_block_are_gathered():
    wide = sparse.random_array((ROWS, 300), density=0.2, format="csr", rng=0)
    views = [column for _, column in sparse_columns(map(str, range(300)), wide)]
    matrix = as_sparse_matrix([views[9], views[4], np.ones(ROWS), views[7]], slice(3, 30))
    expected = np.insert(wide.toarray()[3:30, [9, 4, 7]], 2, 1, axis=1)
    np.testing.assert_array_equal(matrix.toarray(), expected)


@pytest.mark.parametrize("encoding", ["dummy", "one_hot", "codes", "labels"])
@pytest.mark.parametrize("seed", range(6))
def test_a_sparse_design_equals_the_dense_one(encoding, seed):
    rng = np.random.default_rng(seed)
    x, _ = table(rng)
    for name, levels, lowest in [("f", 5, 0), ("g", 3, -1), ("o", 4, 0), ("one", 1, 0)]:
        codes = rng.integers(lowest, levels, ROWS)
        x[name] = pd.Categorical.from_codes(codes, list("vwxyz")[:levels], ordered=name == "o")
    products = [(name,) for name in x] + [("f", "g"), ("c", "f"), ("x", "g", "o"), ("a", "x")]
    terms = Terms(tuple(products), intercept=bool(seed % 3))
    rows = Dataset(x, rng.normal(size=ROWS), "y", RowMetadata.plain(ROWS), terms=terms)
    encoder = Encoder.learn(rows, encoding)
    if seed % 2:
        encoder = encoder.with_level_shares(rows)
    if seed > 3:
        names = ["a", "x", "a:x", next(name for name in encoder.names if name.startswith("c:"))]
        encoder = replace(encoder, rescalings=dict.fromkeys(names, Rescaling(1.0, 2.0)))
    x["f"][:2] = np.nan
    outcome = MODES["regression"].learn("y", rows.y)
    design = DesignMatrix(replace(rows, x=encoder.match(x)), encoder, outcome)
    dense = {n: np.asarray(v) if isinstance(v, SparseColumn) else v for n, v in x.items()}
    expected = DesignMatrix(replace(rows, x=encoder.match(dense)), encoder, outcome).matrix()
    np.testing.assert_array_equal(design.matrix(), expected)
    for format in ("csr", "csc"):
        matrix = design.sparse(format=format)
        assert is_canonical(matrix)
        assert matrix.nnz <= design.stored_cells
        np.testing.assert_array_equal(matrix.toarray(), expected)
    one = design.take(slice(1, 2)).sparse(np.float32)
    np.testing.assert_array_equal(one.toarray(), expected[1:2].astype(np.float32))
    assert design.take(slice(0)).sparse().shape == (0, design.width)
