"""The units of predictors, outcomes and weights do not change an unpenalized linear model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize

import tidyboost as tb

LINKS = {
    "gaussian": ("identity", "log", "inverse"),
    "poisson": ("log", "identity", "sqrt"),
    "Gamma": ("inverse", "identity", "log"),
    "binomial": ("logit", "probit", "cloglog"),
}
MODELS = {
    "lm": ("amount", tb.linear_reg()),
    "nnet": ("grade", tb.multinom_reg()),
    "linear glmnet": ("amount", tb.linear_reg(engine="glmnet", penalty=0)),
    "logistic glmnet": ("sold", tb.logistic_reg(engine="glmnet", penalty=0)),
    "multinomial glmnet": ("grade", tb.multinom_reg(engine="glmnet", penalty=0)),
}
for family, links in LINKS.items():
    outcome, model = (
        ("sold", tb.logistic_reg) if family == "binomial" else ("amount", tb.linear_reg)
    )
    for link in links:
        spec = model().set_engine("glm", family=family, link=link)
        MODELS[f"{family} {link}"] = outcome, spec
REGRESSIONS = [name for name in MODELS if MODELS[name][0] == "amount"]
UNPENALIZED = ["lm", "binomial logit", "poisson log", "nnet"]

seeds = st.integers(0, 1000)
few = settings(max_examples=2, derandomize=True, deadline=None)


def shops(seed, rows=240):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"t": rng.integers(0, 600, rows) * 1.0, "u": rng.normal(size=rows)})
    data["g"] = rng.choice(list("abc"), rows)
    score = (data["t"] / 200 - 1.5) * np.where(data["g"] == "b", -0.5, 1) + data["u"] / 2
    noisy = score + rng.logistic(size=rows)
    return data.assign(
        amount=8 + score + rng.normal(size=rows) / 2,
        sold=np.where(noisy > 0.5, "yes", "no"),
        grade=np.array(list("xyz"))[np.digitize(noisy, [-0.7, 0.7])],
        w=1.0,
    )


def fit(name, data, terms="t + u + g"):
    outcome, spec = MODELS[name]
    flow = tb.workflow(f"{outcome} ~ {terms}", spec).add_case_weights(tb.importance_weights("w"))
    return flow.fit(data)


def predictions(name, data, terms="t + u + g"):
    kind = "numeric" if name in REGRESSIONS else "prob"
    return fit(name, data, terms).predict(data, kind).to_numpy()


@pytest.mark.parametrize("name", MODELS)
@few
@given(seeds)
def test_the_size_of_the_weights_changes_no_prediction(name, seed):
    data = shops(seed).assign(w=np.random.default_rng(seed).integers(1, 5, 240))
    plain = predictions(name, data)
    for size in (1e-9, 70, 3e5, 1e18):
        heavy = predictions(name, data.assign(w=data["w"] * size))
        np.testing.assert_allclose(heavy, plain, atol=5e-4)


@pytest.mark.parametrize("name", ["binomial logit", "logistic glmnet", "nnet"])
@few
@given(seeds)
def test_weights_of_very_different_sizes_reach_the_maximum_likelihood(name, seed):
    data = shops(seed).assign(w=10 ** np.random.default_rng(seed).uniform(0, 6, 240))
    data["grade"] = data["sold"]
    x = np.column_stack([np.ones(240), data["t"] / 300, data["u"]])
    signs, shares = np.where(data["sold"] == "yes", 1, -1), data["w"] / data["w"].sum()
    best = minimize(lambda b: shares @ np.logaddexp(0, -signs * (x @ b)), np.zeros(3), tol=1e-10)
    found = predictions(name, data, "t + u")[:, 1]
    np.testing.assert_allclose(found, stats.logistic.cdf(x @ best.x), atol=1e-3)


def test_large_weights_count_rows_in_the_standard_errors():
    data = shops(0)
    once, often = (fit("binomial logit", data.assign(w=w)).tidy() for w in (1, 250_000))
    np.testing.assert_allclose(often["estimate"], once["estimate"], rtol=1e-6)
    np.testing.assert_allclose(often["std.error"] * 500, once["std.error"], rtol=1e-3)


@pytest.mark.parametrize("name", MODELS)
@few
@given(seeds)
def test_the_units_of_a_predictor_change_no_prediction(name, seed):
    data = shops(seed)
    plain = predictions(name, data)
    for scale, shift in [(1e-12, 0), (1e40, 0), (1, 20240101), (1, 1.7e9), (1024, 1.7e18 / 1024)]:
        moved = predictions(name, data.assign(t=data["t"] * scale + shift))
        np.testing.assert_allclose(moved, plain, atol=1e-4)


@pytest.mark.parametrize("name", UNPENALIZED)
@pytest.mark.parametrize("terms", ["t * g + u", "t * u", "0 + g + t", "g + g:t"])
def test_a_timestamp_keeps_its_interactions(name, terms):
    data = shops(1)
    stamped = data.assign(t=data["t"] + 1.7e10)
    expected = predictions(name, data, terms)
    np.testing.assert_allclose(predictions(name, stamped, terms), expected, atol=1e-4)


@pytest.mark.parametrize("name", UNPENALIZED)
def test_coefficients_are_in_the_units_of_the_table(name):
    data = shops(2)
    plain, moved = (fit(name, data.assign(t=data["t"] + by)).tidy() for by in (0, 1.7e9))
    slopes, columns = plain["term"] != "(Intercept)", ["estimate", "std.error"]
    np.testing.assert_allclose(moved[slopes][columns], plain[slopes][columns], rtol=1e-4)
    trend = plain[plain["term"] == "t"][columns].to_numpy()
    np.testing.assert_allclose(moved[~slopes][columns], trend * [-1.7e9, 1.7e9], rtol=1e-4)


@pytest.mark.parametrize("name", UNPENALIZED)
def test_a_duration_adds_nothing_to_its_two_timestamps(name):
    data = shops(3).assign(u=lambda d: d["u"].round())
    stamped = data.assign(t=data["t"] + 1.7e12, end=data["t"] + 1.7e12 + data["u"])
    expected = predictions(name, data, "t + u")
    np.testing.assert_allclose(predictions(name, stamped, "t + end + u"), expected, atol=2e-3)


def test_a_column_that_varies_only_by_rounding_is_left_out():
    data = shops(4).assign(u=lambda d: (d["u"] + 0.3) - d["u"])
    assert data["u"].nunique() > 1
    assert fit("lm", data, "t + u").tidy()["estimate"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("name", REGRESSIONS)
@few
@given(seeds)
def test_the_scale_of_the_outcome_changes_no_prediction(name, seed):
    data = shops(seed)
    plain = predictions(name, data)
    for scale in (1e-15, 2e-4, 1e20):
        scaled = predictions(name, data.assign(amount=data["amount"] * scale))
        np.testing.assert_allclose(scaled / scale, plain, atol=5e-4)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_far_from_zero_every_family_is_least_squares(name):
    data = shops(5)
    far = predictions(name, data.assign(amount=data["amount"] + 1e7))
    np.testing.assert_allclose(far - 1e7, predictions("lm", data), atol=1e-3)


@pytest.mark.parametrize("shift", [0, 1e3, 1e7])
def test_the_gamma_likelihood_is_the_sum_of_its_densities(shift):
    data = shops(6).assign(amount=lambda d: d["amount"] + shift)
    model = fit("Gamma log", data)
    summary, means = model.glance().iloc[0], model.predict(data)[".pred"]
    shape = len(data) / summary["deviance"]
    if shift < 1e7:
        logs = stats.gamma.logpdf(data["amount"], shape, scale=means / shape)
    else:
        logs = stats.norm.logpdf(data["amount"], means, means / np.sqrt(shape))
    assert summary["logLik"] == pytest.approx(logs.sum(), rel=1e-6)


def test_a_log_link_takes_an_outcome_that_touches_zero():
    data = shops(7).assign(amount=lambda d: (d["amount"] - 7).clip(0))
    x = np.column_stack([np.ones(240), data["u"]])
    best = minimize(lambda b: np.mean((data["amount"] - np.exp(x @ b)) ** 2), np.zeros(2))
    np.testing.assert_allclose(fit("gaussian log", data, "u").tidy()["estimate"], best.x, atol=1e-4)
