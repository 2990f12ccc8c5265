"""Truncated PCA gives the components of a full SVD, from sparse columns that stay sparse."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import tidyboost as tb
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.sparse import SparseColumn, sparse_columns
from tidyboost.recipes.training import TrainingData

COUNTS = np.random.default_rng(0).poisson(3 / np.arange(1, 61), (150, 60)).astype(float)


def fitted(matrix, weights=None, **args):
    """The step, its state and its scores, from sparse columns."""
    rec = tb.recipe("~ .", pd.DataFrame({"x": [1]})).step_pca_truncated(tb.everything(), **args)
    x = dict(sparse_columns(map(str, range(matrix.shape[1])), sparse.csr_array(matrix)))
    train = TrainingData(x, {}, frozenset(), RowMetadata.plain(len(matrix)), weights, True)
    state, made = rec.steps[0].fit(x, train)
    return rec.steps[0], state, np.column_stack([values for _, values in made])


def by_svd(matrix, count, center=False, scale=False):
    matrix = matrix - center * matrix.mean(axis=0)
    matrix = matrix / (np.sqrt((matrix**2).sum(axis=0) / (len(matrix) - 1)) if scale else 1)
    axes = np.linalg.svd(matrix, full_matrices=False)[2][:count]
    return matrix @ np.array([axis * np.sign(max(axis, key=abs)) for axis in axes]).T


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("count", [4, 40])
def test_scores_are_those_of_the_svd_however_they_are_stored(center, scale, count):
    args = {"num_comp": count, "options": {"center": center, "scale": scale}}
    expected = by_svd(COUNTS, count, center, scale)
    step, state, scores = fitted(COUNTS, **args)
    np.testing.assert_allclose(scores, expected, atol=1e-8)
    dense = {str(at): values for at, values in enumerate(COUNTS.T)}
    applied = [values for _, values in step.apply(dense, state, len(COUNTS))]
    np.testing.assert_allclose(np.column_stack(applied), expected, atol=1e-8)
    ready = tb.recipe("~ .", pd.DataFrame(dense)).step_pca_truncated(tb.everything(), **args).prep()
    np.testing.assert_allclose(ready.juice(), expected, atol=1e-8)
    assert ready.tidy(1)["component"].nunique() == count
    variances = ready.tidy(1, type="variance").drop(columns="id")
    pd.testing.assert_frame_equal(variances, step.variances(state))


def test_no_column_is_made_dense(monkeypatch):
    monkeypatch.delattr(SparseColumn, "__array__")
    monkeypatch.setattr(sparse.csr_array, "toarray", None)
    assert fitted(COUNTS, options={"center": True})[2].shape == (150, 5)


def test_frequency_weights_are_repeated_rows():
    times, options = np.arange(150) % 3, {"center": True, "scale": True}
    weighted = fitted(COUNTS, times.astype(float), options=options)[2]
    repeated = fitted(COUNTS.repeat(times, axis=0), options=options)[2]
    np.testing.assert_allclose(weighted.repeat(times, axis=0), repeated, atol=1e-8)


@pytest.mark.parametrize(
    ("matrix", "center", "rank"),
    [(np.tile(COUNTS[:, :2], 20), False, 2), (COUNTS * 0, False, 0), (COUNTS * 0 + 0.1, True, 0)],
)
def test_scores_past_the_rank_are_zero(matrix, center, rank):
    scores = fitted(matrix, options={"center": center})[2]
    assert scores.any(axis=0).tolist() == [True] * rank + [False] * (5 - rank)


def test_a_missing_value_is_refused_by_name():
    matrix = COUNTS.copy()
    matrix[3, 17] = np.nan
    with pytest.raises(tb.DataError, match="'17' has missing"):
        fitted(matrix)
