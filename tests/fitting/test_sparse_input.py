"""Sparse input, from `fit` to every use of the model, gives what dense input does."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score

import tidyboost as tb
from tidyboost.data import memory
from tidyboost.inspection import shap

RNG = np.random.default_rng(0)
X = RNG.integers(1, 4, (200, 120)) * (RNG.random((200, 120)) < np.r_[0.5, 0.5, [0.04] * 118])
Y = 3.0 * X[:, 0] - X[:, 1] + RNG.normal(size=200)
CSR = sparse.csr_array(X.astype(float))
DENSE = pd.DataFrame(X.astype(float)).add_prefix("x").assign(y=Y)
FRAME = DENSE.astype(dict.fromkeys(DENSE.columns[:-1], pd.SparseDtype(float, 0.0)))
BOOST = tb.boost_tree("regression", trees=3, tree_depth=3)
LM = tb.linear_reg()


def untidy():
    """`X` with each cell in two halves, unsorted indices and stored zeros."""
    rows, columns = np.nonzero((X != 0) | (np.random.default_rng(1).random(X.shape) < 0.02))
    order = np.lexsort((-columns, rows)).repeat(2)
    starts = np.r_[0, 2 * np.bincount(rows).cumsum()]
    return sparse.csr_matrix((X[rows, columns][order] / 2, columns[order], starts), X.shape)


STORED = {
    **{name: CSR.asformat(name) for name in ("csr", "csc", "coo", "lil", "dok", "bsr")},
    "untidy": untidy(),
    "untidy coo": untidy().tocoo(),
    "int8": sparse.csc_matrix(X.astype(np.int8)),
    "float32": CSR.astype(np.float32),
}


@pytest.mark.parametrize("name", STORED)
def test_any_scipy_matrix_fits_as_its_array_does_and_is_left_unchanged(name):
    x, before = STORED[name], pickle.dumps(STORED[name].tocoo().data)
    expected = LM.fit_xy(X, Y).predict(X)
    pd.testing.assert_frame_equal(LM.fit_xy(x, Y).predict(x), expected)
    assert pickle.dumps(x.tocoo().data) == before


@pytest.mark.parametrize("train", [CSR, X], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    "spec",
    [
        BOOST,
        BOOST.set_engine("lightgbm"),
        tb.linear_reg(penalty=0.1, engine="glmnet"),
        tb.nearest_neighbor("regression"),
    ],
    ids=lambda spec: spec.engine,
)
def test_a_prediction_does_not_depend_on_how_its_row_is_stored(spec, train, tmp_path):
    model = spec.fit_xy(train, Y)
    expected = model.predict(X)[".pred"].to_numpy()
    frame = FRAME.drop(columns="y").set_axis(range(120), axis=1)
    for new in (CSR, STORED["untidy"], STORED["int8"], frame):
        np.testing.assert_allclose(model.predict(new)[".pred"], expected, rtol=1e-12)
    model.save(tmp_path / "model")
    one = tb.load(tmp_path / "model").predict(CSR[[7]])
    np.testing.assert_allclose(one[".pred"], expected[7], rtol=1e-12)
    assert model.predict(CSR[:0]).shape == (0, 1)


def test_booleans_are_indicators():
    flags = X > 0
    expected = LM.fit_xy(flags, Y).predict(flags)
    for train in (flags, sparse.csr_array(flags)):
        for new in (flags, sparse.csr_array(flags)):
            pd.testing.assert_frame_equal(LM.fit_xy(train, Y).predict(new), expected)
    frame = pd.DataFrame(flags).add_prefix("x").assign(y=Y > 3).astype(pd.SparseDtype(bool))
    model = BOOST.set_mode("classification").fit("y ~ .", frame)
    assert model.outcome.levels == (False, True)


def test_a_fill_value_other_than_zero_is_kept():
    dense = DENSE[["x0", "x1", "y"]].replace({"x0": {0: np.nan}})
    frame = dense.astype({"x0": pd.SparseDtype(float, np.nan), "x1": pd.SparseDtype(float, 1.0)})
    expected = BOOST.fit("y ~ .", dense).predict(dense)
    pd.testing.assert_frame_equal(BOOST.fit("y ~ .", frame).predict(frame), expected)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_bad_cells_are_refused_in_training_and_not_scored_later(value, message):
    x = CSR.tolil()
    x[3, 9] = value
    with pytest.raises(tb.DataError, match=f"'9' has {message} values"):
        LM.fit_xy(x, Y)
    assert LM.fit_xy(CSR, Y).predict(x)[".pred"].isna().to_numpy().nonzero()[0].tolist() == [3]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: LM.fit_xy(CSR * 1j, Y), "real numbers"),
        (lambda: LM.fit_xy(CSR[0], Y), "rows and columns"),
        (lambda: LM.fit_xy(CSR, Y[1:]), "each of the 200 rows"),
        (lambda: LM.fit("y ~ .", CSR), "fit_xy"),
        (lambda: LM.fit_xy(CSR, Y).predict(CSR[:, 1:]), "120 columns"),
    ],
)
def test_an_unusable_matrix_is_refused(use, message):
    with pytest.raises(tb.DataError, match=message):
        use()


@pytest.mark.parametrize("scale", [1e-12, 1e60])
def test_a_sparse_column_in_extreme_units_is_rescaled(scale):
    x = sparse.csr_array(X * np.r_[scale, 1, scale, [1] * 117])
    found, expected = BOOST.fit_xy(x, Y).predict(x), BOOST.fit_xy(CSR, Y).predict(CSR)
    pd.testing.assert_frame_equal(found, expected)


def test_formulas_searches_and_ensembles_take_sparse_columns():
    def uses(data):
        member = tb.workflow(tb.recipe("y ~ .", data).step_scale(tb.all_predictors()), LM)
        yield LM.fit("y ~ log(x0 + 1) + x1 * x2 + factor(x3)", data).predict(data)
        yield tb.voting({"a": member, "b": LM}).fit("y ~ .", data).predict(data)
        yield tb.bagging(LM, times=2).fit("y ~ .", data, seed=1).predict(data)
        yield LM.fit_resamples("y ~ .", tb.vfold_cv(data, v=4, seed=1)).collect_metrics()

    for found, expected in zip(uses(FRAME), uses(DENSE), strict=True):
        pd.testing.assert_frame_equal(found, expected)


def test_scikit_learn_may_pass_a_sparse_matrix():
    estimator = tb.workflow("y ~ x0 + x1", LM).as_sklearn()
    options = {"cv": 2, "params": {"sample_weight": np.arange(200.0)}}
    found, expected = (cross_val_score(estimator, x, Y, **options) for x in (CSR, X))
    np.testing.assert_allclose(found, expected)
    transformer = tb.recipe("y ~ .", DENSE).step_sqrt(tb.all_predictors()).as_sklearn()
    np.testing.assert_allclose(transformer.fit(CSR).transform(CSR), np.sqrt(X))


def test_a_model_is_explained_by_sparse_rows_as_by_dense_ones(monkeypatch):
    model = BOOST.fit("y ~ .", FRAME)
    for explain in (
        model.shap_values,
        lambda data: model.vi(method="shap", train=data),
        lambda data: model.vi(method="permute", train=data, feature_names=["x0", "x9"], seed=1),
        lambda data: model.partial_dependence(data, "x0"),
    ):
        pd.testing.assert_frame_equal(explain(FRAME), explain(DENSE))
    x = CSR.tolil()
    x[3, 9] = np.inf
    pd.testing.assert_frame_equal(model.augment(x), model.augment(x.toarray()))
    expected = model.shap_values(x.toarray())
    monkeypatch.setattr(shap, "MAX_DENSE_RESULT", 1000)
    found = model.shap_values(x)
    assert found.sparse.density < 0.2
    np.testing.assert_allclose(found, expected)


def test_an_engine_that_needs_a_dense_matrix_is_refused_if_it_would_not_fit(monkeypatch):
    shops = pd.DataFrame({"shop": pd.Categorical(np.arange(600) % 150), "y": np.arange(600.0)})
    monkeypatch.setattr(memory, "matrix_budget", lambda: 100_000)
    for fit in (lambda: LM.fit_xy(CSR, Y), lambda: LM.fit("y ~ .", shops)):
        with pytest.raises(tb.DataError, match=r"lm takes only a dense matrix.* glmnet"):
            fit()
    LM.fit_xy(X, Y)  # which the user already holds
    tb.linear_reg(penalty=1, engine="glmnet").fit("y ~ .", shops)
    with pytest.raises(tb.DataError, match=r"A sparse matrix .* step_unknown"):
        BOOST.fit("y ~ .", shops.assign(shop=shops["shop"].mask(shops["y"] >= 300)))


def test_over_ten_thousand_levels_are_allowed_if_rows_share_them(tmp_path):
    shops = pd.DataFrame({"shop": pd.Categorical(np.arange(24_000) % 12_000)})
    shops["y"] = 1000.0 * (shops["shop"] == 11_999)
    BOOST.set_args(trees=1).fit("y ~ .", shops).save(tmp_path / "model")
    predicted = tb.load(tmp_path / "model").predict(shops.tail(2))[".pred"]
    assert predicted.diff().iloc[1] > 100
