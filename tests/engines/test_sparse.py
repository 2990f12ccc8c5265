"""Sparse training rows: a zero is a zero, and no prediction depends on how its row was stored."""

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import SVR

import tidyboost as tb
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.saving import archive
from tidyboost.saving.codec import Decoder

ROWS, WIDTH = 600, 150


@pytest.fixture(autouse=True)
def small_tables_train_sparse(monkeypatch):
    monkeypatch.setattr("tidyboost.engines.storage._MIN_SPARSE_CELLS", 0)


def table(seed=0, gaps=False):
    """Columns of every sort. Column 0 rewards small values only, which no threshold can express."""
    rng = np.random.default_rng(seed)
    x = (rng.random((ROWS, WIDTH)) < 0.03) * rng.uniform(0.1, 2, (ROWS, WIDTH)).round(1)
    x[:, :4] = (rng.random((ROWS, 4)) < 0.4) * rng.uniform(0.1, 2, (ROWS, 4)).round(1)
    x[:, 1] *= rng.choice([-1, 1], ROWS)
    x[:, 2], x[:, 4], x[:, 5] = x[:, 2] > 0, rng.normal(size=ROWS), 3.0 * (rng.random(ROWS) < 0.8)
    y = 3.0 * ((x[:, 0] > 0) & (x[:, 0] < 1)) + 2 * np.abs(x[:, 1]) + x[:, 2:6].sum(axis=1)
    if gaps:
        x[::5, 3] = np.nan
        y[::5] += 10
    return x, y


def odd_rows(x):
    """Rows with values that their columns never had in training."""
    rng, x = np.random.default_rng(1), x[:200].copy()
    odd = rng.choice([np.nan, -50, -0.01, 0.01, 0.5, 50], x.shape)
    return np.where(rng.random(x.shape) < 0.2, odd, x)


def booster(engine="xgboost", mode="regression", **args):
    return tb.boost_tree(mode, engine=engine, trees=12, learn_rate=0.5).set_args(**args)


def predict(model, x):
    return model.predict(x)[".pred"].to_numpy()


@pytest.mark.parametrize(
    "args",
    [
        {},
        {"mtry": 70, "sample_size": 0.8},
        {"tree_method": "exact", "loss_reduction": 1},
        {"tree_method": "approx"},
        {"rate_drop": 0.3},
        {"booster": "gblinear"},
        {"stop_iter": 3},
    ],
)
@pytest.mark.filterwarnings("ignore:(?s).*gblinear` is deprecated")
def test_xgboost_and_its_extracted_booster_read_every_storage_alike(args, tmp_path):
    x, y = table(gaps=True)
    model, new = booster(**args).fit_xy(sparse.csr_array(x), y, seed=0), odd_rows(x)
    assert model.engine_fit.state.layout
    expected = predict(model, new)
    model.save(tmp_path / "model.zip")
    np.testing.assert_array_equal(predict(model, sparse.csc_array(new)), expected)
    np.testing.assert_array_equal(predict(model, new[7:8]), expected[7:8])
    np.testing.assert_array_equal(predict(tb.load(tmp_path / "model.zip"), new), expected)

    extracted = model.extract_fit_engine()
    found = extracted.predict(xgb.DMatrix(new), validate_features=False)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    stored = new[:, 3] != 0  # the one column whose absent cell means a missing value
    found = extracted.predict(xgb.DMatrix(sparse.csr_matrix(new[stored])), validate_features=False)
    np.testing.assert_allclose(found, expected[stored], atol=1e-5)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_an_extracted_classifier_reads_a_dense_array(strategy):
    x, y = table()
    spec = booster(mode="classification", multi_strategy=strategy, trees=3)
    model = spec.fit_xy(sparse.csr_array(x), pd.qcut(y, 3, labels=list("abc")))
    found = model.extract_fit_engine().inplace_predict(odd_rows(x))
    np.testing.assert_allclose(found, model.predict(odd_rows(x), type="prob"), atol=1e-6)


def test_shap_values_are_those_of_the_extracted_booster():
    x, y = table()
    model = booster().fit_xy(sparse.csr_array(x), y)
    rows = xgb.DMatrix(x[:20])
    expected = model.extract_fit_engine().predict(rows, pred_contribs=True, validate_features=False)
    for new in (x[:20], sparse.csr_array(x[:20])):
        np.testing.assert_allclose(model.shap_values(new), expected, atol=1e-4)


@pytest.mark.parametrize("missing", [np.nan, -999.0])
def test_a_column_with_missing_values_keeps_its_zeros(missing):
    x, y = table(gaps=True)
    x = np.nan_to_num(x, nan=missing)
    model, new = booster(missing=missing).fit_xy(sparse.csr_array(x), y), np.zeros((2, WIDTH))
    new[1, 3] = missing
    assert np.diff(predict(model, new))[0] > 7


@pytest.mark.parametrize("args", [{}, {"tree_method": "exact"}, {"missing": -1}])
def test_indicators_with_missing_values_stay_sparse_and_give_a_dense_fit(args, tmp_path):
    rng = np.random.default_rng(0)
    codes, z = rng.integers(WIDTH, size=1000), rng.normal(size=1000)
    flag = rng.choice([0, 2, np.nan], 1000, p=[0.6, 0.2, 0.2])
    x = np.column_stack([np.eye(WIDTH)[codes], z, flag])
    x[::20, :WIDTH] = np.nan
    y = np.where(np.isnan(x[:, 0]), 9, codes % 7) + z * np.nan_to_num(flag, nan=1.5)
    model = booster(**args).fit_xy(sparse.csr_array(x), y)
    assert model.engine_fit.state.layout.codes_missing.sum() == WIDTH + 1
    dense = booster(**args).fit_xy(x, y)
    np.testing.assert_allclose(predict(model, x), predict(dense, x), atol=1e-4)

    new = np.vstack([x, odd_rows(x)])
    expected = predict(model, new)
    model.save(tmp_path / "model.zip")
    loaded = tb.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(predict(loaded, sparse.csr_array(new)), expected)
    extracted = model.extract_fit_engine()
    np.testing.assert_allclose(extracted.inplace_predict(new), expected, atol=1e-5)
    shap = extracted.predict(xgb.DMatrix(x[:21]), pred_contribs=True, validate_features=False)
    np.testing.assert_allclose(model.shap_values(x[:21]), shap, atol=1e-4)


def test_a_value_that_is_first_missing_in_new_rows_is_read_as_zero():
    x, y = table()
    model, new = booster().fit_xy(sparse.csr_array(x), y), odd_rows(x)
    np.testing.assert_array_equal(predict(model, new), predict(model, np.nan_to_num(new)))


def test_a_count_above_any_in_training_is_not_read_as_absent():
    x, y = table()
    model, new = booster().fit_xy(sparse.csr_array(x), y), np.zeros((3, WIDTH))
    new[:, 2] = 0, 1, 9
    absent, once, often = predict(model, new)
    assert absent < once == often


def test_a_monotone_constraint_holds_across_zero():
    x, y = table()
    spec = booster(monotone_constraints=[-1] + [0] * (WIDTH - 1))
    new = np.zeros((30, WIDTH))
    new[:, 0] = np.arange(30) / 10
    assert (np.diff(predict(spec.fit_xy(sparse.csr_array(x), y), new)) <= 0).all()


def test_indicators_and_numbers_give_the_trees_of_a_dense_fit():
    rng = np.random.default_rng(0)
    codes, z = rng.integers(WIDTH, size=2000), rng.normal(size=2000).round(1)
    data = pd.DataFrame({"level": [f"v{c:03}" for c in codes], "z": z, "y": codes % 7 + z})
    model, x = booster().fit("y ~ .", data), np.column_stack([np.eye(WIDTH)[codes], z])
    dense = xgb.train({"eta": 0.5}, xgb.DMatrix(x, data["y"]), 12)
    assert model.engine_fit.state.layout
    np.testing.assert_allclose(predict(model, data), dense.inplace_predict(x), atol=1e-5)


@pytest.mark.parametrize(
    "spec",
    [
        booster(),
        booster("lightgbm", stop_iter=3),
        booster("catboost", tree_depth=4, stop_iter=3),
        booster("sklearn", stop_iter=3),
        booster("adaboost", trees=4),
        tb.rand_forest("regression", engine="sklearn", trees=5, mtry=WIDTH),
        tb.decision_tree("regression", engine="sklearn"),
        tb.svm_linear("regression"),
        tb.from_sklearn(SVR()),
        tb.from_sklearn(make_pipeline(MaxAbsScaler(), Ridge())),
    ],
    ids=lambda spec: f"{spec.model}-{spec.engine}",
)
def test_a_sparse_fit_builds_no_dense_matrix_and_scores_as_a_dense_one(spec, monkeypatch):
    (x, y), (new, truth) = table(), table(1)
    dense = tb.rmse_vec(truth, predict(spec.fit_xy(x, y, seed=0), new))
    with monkeypatch.context() as patch:
        patch.delattr(DesignMatrix, "matrix")
        model = spec.fit_xy(sparse.csr_array(x), y, seed=0)
        predicted = predict(model, sparse.csr_array(new))
    assert tb.rmse_vec(truth, predicted) < 1.15 * dense
    np.testing.assert_allclose(predict(model, new), predicted, rtol=1e-9)


@pytest.mark.parametrize(
    "spec",
    [
        tb.decision_tree("regression", engine="sklearn"),
        tb.from_sklearn(RandomForestRegressor(3)),
        tb.from_sklearn(make_pipeline(SimpleImputer(), SVR())),
        tb.from_sklearn(make_pipeline(SimpleImputer(), StandardScaler(), Ridge())),
        tb.from_sklearn(xgb.XGBRegressor(n_estimators=3)),
    ],
)
@pytest.mark.parametrize("gaps", [False, True])
def test_scikit_learn_is_given_a_form_that_it_reads_rightly(spec, gaps):
    x, y = table(gaps=gaps)
    model = spec.fit_xy(sparse.csr_array(x), y)
    for new in (table(1)[0], table(1, gaps=True)[0]):
        np.testing.assert_allclose(predict(model, sparse.csr_array(new)), predict(model, new))


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@pytest.mark.parametrize("args", [{}, {"stop_iter": 3}, {"mtry": 50}])
def test_lightgbm_filters_rare_columns_by_each_candidates_min_n(args):
    codes = np.random.default_rng(0).integers(WIDTH, size=1500)
    data = pd.DataFrame({"level": [f"v{code}" for code in codes], "y": 1.0 * (codes % 7)})
    split, control = tb.initial_split(data, seed=0), tb.control_grid(seed=0, n_jobs=1)
    wf = tb.workflow(
        tb.recipe("y ~ .", data).step_dummy("level"), booster("lightgbm", min_n=tb.tune(), **args)
    )

    def scores(*min_n):
        results = wf.tune_grid(split, grid={"min_n": min_n}, metrics=tb.rmse, control=control)
        return results.collect_metrics().sort_values("min_n")["mean"].tolist()

    assert scores(400, 9, 2) == scores(2) + scores(9) + scores(400)
    assert scores(2) < scores(400)


def test_an_estimator_fitted_on_sparse_rows_is_extracted_ranked_and_saved(tmp_path):
    x, y = table()
    model = tb.from_sklearn(make_pipeline(MaxAbsScaler(), Ridge())).fit_xy(sparse.csr_array(x), y)
    np.testing.assert_allclose(model.extract_fit_engine().predict(x), predict(model, x))
    assert len(model.vi()) == WIDTH
    model.save(tmp_path / "model.zip")
    trusted = Decoder(archive.read(tmp_path / "model.zip", archive.MAX_BYTES)[1]).untrusted()
    loaded = tb.load(tmp_path / "model.zip", trusted=trusted)
    np.testing.assert_array_equal(predict(loaded, x), predict(model, x))
