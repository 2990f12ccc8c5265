"""Linear models and support vector machines give R's values."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("engines")
PENGUINS = read("penguins").dropna(ignore_index=True).assign(w=lambda d: 1.0 + (d.index + 1) % 3)
NEW = PENGUINS[::30]
MASS = "body_mass_g ~ bill_length_mm + island + flipper_length_mm + sex"
SEX = "sex ~ bill_length_mm + island + bill_depth_mm + species"
ISLAND = "island ~ bill_length_mm + bill_depth_mm + sex"

either_weights = pytest.mark.parametrize("tag", ["", "_weighted"])


def fit(spec, formula, tag=""):
    return spec.fit(formula, PENGUINS, case_weights=tb.importance_weights("w") if tag else None)


def assert_as_in_r(frame, values, rtol=1e-7, atol=1e-10):
    expected = pd.DataFrame({name: np.atleast_1d(column) for name, column in values.items()})
    assert list(frame) == list(expected)
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            wanted = expected[name].astype(float)
            np.testing.assert_allclose(column, wanted, rtol, atol, err_msg=name)
        else:
            assert list(column) == list(expected[name])


@either_weights
def test_lm(tag):
    model, r = fit(tb.linear_reg(), MASS, tag), R[f"lm{tag}"]
    assert_as_in_r(model.tidy(conf_int=True, conf_level=0.9), r["tidy"])
    assert_as_in_r(tb.glance(model), r["glance"])
    assert_as_in_r(model.predict(NEW, "conf_int", level=0.9), r["conf_int"])
    assert_as_in_r(model.predict(NEW, "pred_int"), r["pred_int"])
    errors = model.predict(NEW, "conf_int", std_error=True)[".std_error"]
    np.testing.assert_allclose(errors, r["std_error"])


def test_lm_with_no_intercept_and_a_column_that_another_explains():
    model = fit(tb.linear_reg(), "body_mass_g ~ 0 + sex + w + I(2 * w) + bill_depth_mm")
    assert_as_in_r(model.tidy(), R["aliased"]["tidy"])
    assert_as_in_r(model.glance(), R["aliased"]["glance"])


@either_weights
def test_logistic_glm(tag):
    model, r = fit(tb.logistic_reg(), SEX, tag), R[f"glm{tag}"]
    assert_as_in_r(model.tidy(conf_int=True, conf_level=0.9), r["tidy"])
    assert_as_in_r(model.glance(), r["glance"])
    assert_as_in_r(model.predict(NEW, "conf_int", level=0.9, std_error=True), r["conf_int"])


@pytest.mark.parametrize(
    ("family", "link"), [("gaussian", None), ("poisson", None), ("Gamma", "log")]
)
def test_glm_families(family, link):
    model = fit(tb.linear_reg().set_engine("glm", family=family, link=link), MASS)
    assert_as_in_r(model.tidy(), R[family]["tidy"])
    assert_as_in_r(model.glance(), R[family]["glance"])
    if family == "gaussian":
        assert_as_in_r(model.predict(NEW, "conf_int"), R[family]["conf_int"])


def test_probit():
    assert_as_in_r(fit(tb.logistic_reg().set_engine("glm", link="probit"), SEX).tidy(), R["probit"])


def test_nnet():
    model, r = fit(tb.multinom_reg(penalty=0.1), ISLAND), R["nnet"]
    assert_as_in_r(model.predict(NEW, "prob"), r["prob"], atol=1e-5)
    assert_as_in_r(model.tidy(), r["tidy"], rtol=1e-3, atol=1e-4)
    assert_as_in_r(model.glance(), r["glance"])


@either_weights
@pytest.mark.parametrize("mixture", [0, 0.5, 1])
def test_glmnet(mixture, tag):
    def net(model, penalty, formula):
        return fit(model(engine="glmnet", penalty=penalty, mixture=mixture), formula, tag)

    r, linear = R[f"glmnet_{mixture}{tag}"], net(tb.linear_reg, 90, MASS)
    assert_as_in_r(linear.tidy(), r["tidy"], rtol=1e-4)
    assert_as_in_r(linear.predict(NEW), r["linear"], rtol=1e-6)
    assert_as_in_r(net(tb.logistic_reg, 0.03, SEX).predict(NEW, "prob"), r["logistic"], atol=5e-5)
    assert_as_in_r(
        net(tb.multinom_reg, 0.04, ISLAND).predict(NEW, "prob"), r["multinom"], atol=5e-5
    )


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("rbf", tb.svm_rbf(cost=2, rbf_sigma=0.2, margin=0.2)),
        ("poly", tb.svm_poly(degree=2, scale_factor=0.3)),
        ("linear", tb.svm_linear(cost=0.5)),
    ],
)
def test_kernlab(name, spec):
    spec, r = spec.set_engine("kernlab"), R[f"kernlab_{name}"]
    converged = fit(spec.set_mode("regression").set_args(tol=1e-7), MASS)
    assert_as_in_r(converged.predict(NEW), r["numeric"], rtol=1e-5)
    for classes, formula in {"two": SEX, "three": ISLAND}.items():
        # Each side calibrates on folds of its own drawing, so means over seeds are compared.
        models = [spec.set_mode("classification").fit(formula, PENGUINS, seed=s) for s in range(20)]
        probabilities = sum(model.predict(NEW, "prob") for model in models) / len(models)
        assert_as_in_r(models[0].predict(NEW).join(probabilities), r[classes], atol=0.08)


def test_kernlab_estimates_sigma():
    model = tb.svm_rbf("regression").fit("compressive_strength ~ .", read("concrete")[::3])
    assert model.extract_fit_engine().kernel.gamma == pytest.approx(R["sigma"], rel=0.15)


@pytest.mark.parametrize(("name", "formula"), [("numeric", MASS), ("two", SEX), ("three", ISLAND)])
def test_liblinear(name, formula):
    data = PENGUINS.copy()
    sizes = data[["bill_length_mm", "bill_depth_mm", "flipper_length_mm"]]
    data[list(sizes)] = (sizes - sizes.mean()) / sizes.std()
    spec = tb.svm_linear("regression" if name == "numeric" else "classification")
    model = spec.set_engine("LiblineaR", epsilon=1e-9).fit(formula, data)
    assert_as_in_r(model.predict(data[::30]), R["liblinear"][name], rtol=1e-5)
