"""The solvers reach the optimum of libsvm and liblinear, or a better one, and can be stopped."""

import threading

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR, LinearSVC

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.engines.svm import dual
from tidyboost.engines.svm.primal import SquaredLoss, solve_primal
from tidyboost.engines.svm.probabilities import platt_scaling
from tidyboost.runtime.context import CancelledError, FitContext

X = np.random.default_rng(0).normal(size=(150, 4))
Y = X[:, 0] + X[:, 1] * X[:, 2] + np.random.default_rng(1).normal(size=150)
CLASSES = np.array(list("abc"))[np.digitize(Y, [-0.7, 0.7])]
KERNELS = [
    (tb.svm_rbf(rbf_sigma=0.3), {"kernel": "rbf", "gamma": 0.3}),
    (tb.svm_poly(degree=2), {"kernel": "poly", "gamma": 1, "degree": 2, "coef0": 1}),
    (tb.svm_linear(engine="kernlab"), {"kernel": "linear"}),
]


def test_an_ill_conditioned_cubic_kernel_reaches_a_better_optimum_than_rs():
    rows, r = read("concrete")[::4], from_r("cubic_svm")
    model = tb.svm_poly("regression", cost=32, degree=3).fit("compressive_strength ~ .", rows)
    state, y = model.extract_fit_engine(), rows["compressive_strength"]
    weights = state.weights[:, 0] / y.std()
    penalty = weights @ (state.vectors @ state.vectors.T + 1) ** 3 @ weights / 2
    errors = (y - model.predict(rows)[".pred"]).abs() / y.std()
    assert r["dual"] < penalty + 32 * (errors - 0.1).clip(lower=0).sum() < r["primal"]


@pytest.mark.parametrize("degree", [1, 3])
def test_newton_steps_close_the_gap_between_the_two_objectives(degree):
    table = read("concrete")[::4]
    x, y = np.hsplit(((table - table.mean()) / table.std()).to_numpy(), [8])
    kernel, y = dual.Kernel("poly", 1, degree, 1), y[:, 0]
    weights, intercept = dual.solve_dual(kernel, FitContext(), x, y, -32, 32, 0.1, tol=1e-6)
    sums = (x @ x.T + 1) ** degree @ weights
    primal = weights @ sums / 2 + 32 * np.maximum(np.abs(y - sums - intercept) - 0.1, 0).sum()
    assert np.abs(weights).max() <= 32
    assert weights.sum() == pytest.approx(0, abs=1e-9)
    assert (y - sums / 2) @ weights - 0.1 * np.abs(weights).sum() == pytest.approx(primal, rel=1e-5)


@pytest.mark.parametrize(("spec", "options"), KERNELS)
@pytest.mark.parametrize("args", [{}, {"cache": 1e-9}, {"shrinking": False}])
def test_each_kernel_gives_libsvms_model(spec, options, args):
    spec = spec.set_args(cost=0.5, scaled=False, tol=1e-7, prob_model=False, **args)
    found = spec.set_mode("regression").fit_xy(X, Y).predict(X)[".pred"]
    expected = SVR(C=0.5, tol=1e-7, **options).fit(X, Y).predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    scores = spec.set_mode("classification").fit_xy(X, CLASSES).extract_fit_engine().predict(X)
    direct = SVC(C=0.5, tol=1e-7, decision_function_shape="ovo", **options).fit(X, CLASSES)
    np.testing.assert_allclose(scores, -direct.decision_function(X), atol=1e-4)


def test_with_every_weight_at_a_bound_the_intercept_is_libsvms():
    spec = tb.svm_rbf("regression", cost=1e-3, rbf_sigma=0.3, margin=0).set_args(scaled=False)
    expected = SVR(C=1e-3, gamma=0.3, epsilon=0).fit(X, Y).predict(X)
    np.testing.assert_allclose(spec.fit_xy(X, Y).predict(X)[".pred"], expected, atol=1e-6)


def test_a_kernel_that_overflows_is_refused():
    with pytest.raises(tb.DataError, match="too large to compute"):
        tb.svm_poly("regression", degree=400).fit_xy(X, Y)


def test_a_fit_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(dual, "_MAX_STEPS", 0)
    monkeypatch.setattr(dual, "_MAX_FREE_ROWS", 0)
    spec = tb.svm_poly("regression", cost=32, degree=3)
    with pytest.warns(tb.TidyboostWarning, match="did not converge"):
        spec.fit("compressive_strength ~ .", read("concrete")[::4])


class SetAtThirdLook(threading.Event):
    looks = 0

    def is_set(self):
        self.looks += 1
        return self.looks >= 3


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", None])
def test_a_fit_stops_part_way(kernel):
    context = FitContext(cancel=SetAtThirdLook())
    with pytest.raises(CancelledError):
        if kernel:
            dual.solve_dual(dual.Kernel(kernel), context, X, Y, -32, 32, 0.1)
        else:
            solve_primal(X, SquaredLoss(Y, Y, np.ones(len(Y))), 1, 1e-4, context)


@pytest.mark.parametrize("shape", [(150, 4), (60, 200)])
@pytest.mark.parametrize("bias", [0, 3])
def test_the_linear_classifier_is_liblinears(shape, bias):
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=shape), CLASSES[: shape[0]], random.uniform(0.5, 2, shape[0])
    spec = tb.svm_linear("classification", cost=0.3).set_args(bias=bias, epsilon=1e-8)
    state = spec.fit_xy(x, y, case_weights=weights).extract_fit_engine()
    direct = LinearSVC(C=0.3, dual=False, tol=1e-10, fit_intercept=bias > 0)
    direct.set_params(intercept_scaling=bias or 1).fit(x, y, weights)
    np.testing.assert_allclose(state.predict(x), direct.decision_function(x), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_in_any_units_reach_the_ridge_solution(form):
    x = pd.DataFrame(X * [1, 1e3, 1e-3, 1e7] + [0, 0, 5, 1.7e9]).assign(one=1.0).to_numpy()
    stacked = np.vstack([x, np.eye(5) / np.sqrt(2)])
    sizes = np.linalg.norm(stacked, axis=0)
    exact = np.linalg.lstsq(stacked / sizes, np.append(Y, np.zeros(5)), rcond=None)[0] / sizes
    found = solve_primal(form(x[:, :4]), SquaredLoss(Y, Y, np.ones(150)), 1, 1e-4, FitContext())
    np.testing.assert_allclose(x @ found, x @ exact, atol=1e-3)


def test_setting_settled_rows_aside_gives_libsvms_model(monkeypatch):
    monkeypatch.setattr(dual, "_MIN_SHRINKING_ROWS", 10)
    monkeypatch.setattr(dual, "_MAX_BATCH_STEPS", 10)
    y = np.sign(X[:, 0] + X[:, 1])
    spec = tb.svm_rbf("classification", cost=30, rbf_sigma=0.1).set_args(scaled=False, tol=1e-7)
    found = spec.fit_xy(X, pd.Categorical(y)).extract_fit_engine().predict(X)[:, 0]
    expected = SVC(C=30, gamma=0.1, tol=1e-7).fit(X, y).decision_function(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("margin", [0.3, np.inf])
def test_a_wide_table_at_a_high_cost_takes_few_steps(form, margin, monkeypatch):
    random, signs = np.random.default_rng(0), np.sign(Y)
    x = random.poisson(3 / np.arange(1, 301) ** 0.7, (150, 300)) * 1.0
    ends = np.sort([signs, signs * (1 + margin)], axis=0)
    loss = SquaredLoss(*ends, 1000.0 * random.integers(3, size=150))
    expected = solve_primal(x, lambda scores: loss(scores), 1, 1e-8, FitContext())  # rough steps
    monkeypatch.setattr("tidyboost.engines.svm.primal._MAX_STEPS", 90)
    found = solve_primal(form(x), loss, 1, 1e-8, FitContext())
    ours, slow = (loss(x @ b[:-1] + b[-1])[0] + b @ b / 2 for b in (found, expected))
    assert ours == pytest.approx(slow, rel=1e-7)


def test_many_classes_vote_as_in_libsvm():
    y, new = np.array([f"c{i % 26:02}" for i in range(150)]), np.tile(X + 0.01, (8, 1))
    spec = tb.svm_rbf("classification", rbf_sigma=3).set_args(scaled=False, tol=1e-7)
    found = spec.set_args(prob_model=False).fit_xy(X, y).predict(new)[".pred_class"]
    assert found.tolist() == SVC(gamma=3, tol=1e-7).fit(X, y).predict(new).tolist()


@pytest.mark.parametrize(("count", "shift"), [(1, 0), (1, 30), (60, 1), (60, 100)])
@pytest.mark.filterwarnings("ignore:'C' was deprecated")  # scikit-learn 1.9 has no `alpha`
def test_the_sigmoid_is_a_logistic_regression_on_platts_targets(count, shift):
    first, second = Y[count:], Y[:count] + shift
    targets = np.repeat([1 / (len(first) + 2), (count + 1) / (count + 2)], [len(first), count])
    direct = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)
    scores = np.tile(np.append(first, second), 2)[:, None]
    direct.fit(scores, np.repeat([0, 1], 150), np.append(1 - targets, targets))
    expected = [direct.intercept_[0], direct.coef_[0, 0]]
    np.testing.assert_allclose(platt_scaling(first, second), expected, rtol=1e-5)


def test_equal_scores_give_a_flat_sigmoid():
    assert platt_scaling(np.full(3, 0.1), np.full(3, 0.1)) == pytest.approx((0, 0))
