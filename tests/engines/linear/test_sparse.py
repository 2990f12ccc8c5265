"""glmnet on sparse matrices gives R's values and the dense fit's, and never makes them dense."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import tidyboost as tb
from tests.tables import from_r
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.engines.linear.naive_updates import NaiveSolver
from tidyboost.runtime.context import CancelledError, FitContext

R = from_r("sparse_glmnet")
MODELS = {"gaussian": tb.linear_reg, "binomial": tb.logistic_reg, "multinomial": tb.multinom_reg}


def simulated(seed, rows, family):
    """Sparse columns (one empty, one constant and one far from zero), and an outcome."""
    generator = np.random.default_rng(seed)
    x = generator.exponential(size=(rows, 120)) * (generator.random((rows, 120)) < 0.06)
    x[:, 20], x[:, 21], x[:, 22] = 0, 0.1, generator.normal(size=rows)
    y = x[:, :20] @ np.tile([1, -1], 10) + x[:, 22] + generator.normal(size=rows)
    x[:, 22] += 1e8
    classes = {"binomial": 2, "multinomial": 3}.get(family)
    return sparse.csr_array(x), y.argsort().argsort() * classes // rows if classes else y


def predictions(model, x, **options):
    kind = "numeric" if model.extract_fit_engine().mode == "regression" else "prob"
    return model.predict(x, kind, **options).to_numpy()


@pytest.mark.parametrize("shape", R)
@pytest.mark.parametrize("case", range(len(R["tall"]["fits"])))
def test_coefficients_are_those_of_r(shape, case):
    table, r = R[shape], R[shape]["fits"][case]
    x = sparse.csc_array((table["values"], table["rows"], table["starts"]), table["shape"])
    spec = MODELS[r["family"]](penalty=r["penalty"], mixture=r["mixture"])
    model = spec.set_engine("glmnet", standardize=r["standardize"]).fit_xy(
        x, np.array(table["y"][r["family"]]), case_weights=np.array(table["weights"])
    )
    np.testing.assert_allclose(model.tidy()["estimate"], r["estimates"], atol=1e-3)


@pytest.mark.parametrize("family", MODELS)
@settings(max_examples=4)
@given(
    st.integers(0, 1000),
    st.sampled_from([60, 300]),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([0, -np.inf]),
)
def test_a_sparse_fit_equals_the_dense_fit(family, seed, rows, mixture, lower_limits):
    x, y = simulated(seed, rows, family)
    weights = np.random.default_rng(seed).integers(0, 4, rows)
    spec = MODELS[family](penalty=0.02, mixture=mixture)
    spec = spec.set_engine("glmnet", lower_limits=lower_limits)
    thin, dense = (spec.fit_xy(form, y, case_weights=weights) for form in (x, x.toarray()))
    np.testing.assert_allclose(predictions(thin, x), predictions(dense, x), atol=5e-3)
    np.testing.assert_allclose(predictions(thin, x), predictions(thin, x.toarray()), atol=1e-6)


def test_with_no_penalty_a_tall_sparse_fit_is_least_squares():
    x, y = simulated(0, 400, "gaussian")
    net = tb.linear_reg(engine="glmnet", penalty=0).fit_xy(x, y)
    np.testing.assert_allclose(net.predict(x), tb.linear_reg().fit_xy(x, y).predict(x), atol=2e-3)


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_the_path_ends_when_the_classes_separate(family):
    x, y = simulated(0, 60, family)
    model = MODELS[family](engine="glmnet", penalty=1e-10).fit_xy(x, y)
    assert predictions(model, x)[np.arange(len(y)), y].min() > 0.9
    assert len(model.extract_fit_engine().penalties) < 150


def test_the_matrix_is_neither_made_dense_nor_changed(monkeypatch):
    x, y = simulated(0, 60, "binomial")
    x = x.tocsc()
    values = x.data.copy()
    monkeypatch.delattr(DesignMatrix, "matrix")
    monkeypatch.delattr(Encoder, "fill")
    model = tb.logistic_reg(engine="glmnet", penalty=0.02).fit_xy(x, y)
    assert (len(model.predict(x)), len(model.tidy()), len(model.vi())) == (60, 121, 120)
    np.testing.assert_array_equal(x.data, values)


def test_a_cancelled_fit_stops_within_one_penalty():
    x, y = simulated(0, 60, "gaussian")
    context = FitContext(cancel=threading.Event())
    solver = NaiveSolver(
        x[:, :20].tocsc(), y[None], np.ones(60), None, "gaussian", -np.inf, context
    )
    context.cancel.set()
    with pytest.raises(CancelledError):
        solver.solve(0.0, 0.0)
