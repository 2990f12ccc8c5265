"""Linear models on awkward data, and the verbs that only they have."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.linear_model import ElasticNet, LogisticRegression

import tidyboost as tb
from tests.tables import read

PENGUINS = read("penguins").dropna(ignore_index=True)
SEX = "sex ~ bill_length_mm + island + bill_depth_mm"


@given(st.integers(0, 1000), st.integers(2, 12), st.integers(1, 8))
def test_lm_fits_as_least_squares_does_whatever_the_rank(seed, rows, rank):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rows, rank)) @ generator.integers(-1, 2, (rank, 6))
    y, ones = generator.normal(size=rows), np.column_stack([np.ones(rows), x])
    model = tb.linear_reg().fit_xy(x, y)
    expected = ones @ np.linalg.lstsq(ones, y, rcond=1e-9)[0]
    np.testing.assert_allclose(model.predict(x)[".pred"], expected, atol=1e-7)
    assert model.tidy()["estimate"].count() == np.linalg.matrix_rank(ones, 1e-9)


def test_lm_keeps_a_column_that_is_far_from_zero():
    data = pd.DataFrame({"time": 1.7e9 + np.arange(50.0), "y": 3 * np.arange(50.0)})
    assert tb.linear_reg().fit("y ~ time", data).tidy()["estimate"][1] == pytest.approx(3)


@pytest.mark.parametrize(("shift", "scale"), [(1e7, 1), (0, 1e-90), (0, 1e90)])
def test_glm_does_not_depend_on_a_columns_origin_or_units(shift, scale):
    moved = PENGUINS.assign(bill_depth_mm=PENGUINS["bill_depth_mm"] * scale + shift)
    plain, other = (tb.logistic_reg().fit(SEX, d).predict(d, "prob") for d in (PENGUINS, moved))
    np.testing.assert_allclose(other, plain, atol=1e-7)


def test_nnet_on_a_wide_table_is_ridge_regression_or_else_ignores_units():
    generator = np.random.default_rng(0)
    (x, new), y = generator.normal(size=(2, 30, 80)), np.arange(30) % 2
    direct = LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=1000)
    direct.fit(np.insert(x, 0, 1, axis=1), y)
    estimates = tb.multinom_reg(penalty=0.5).fit_xy(x, y).tidy()["estimate"]
    np.testing.assert_allclose(estimates, direct.coef_[0], atol=1e-5)

    units = np.logspace(-3, 3, 80)
    plain, other = (tb.multinom_reg().fit_xy(x * u, y).predict(new * u, "prob") for u in (1, units))
    np.testing.assert_allclose(other, plain, atol=1e-5)


def test_a_model_with_no_predictor_gives_the_mean():
    mean = tb.linear_reg().fit("body_mass_g ~ 1", PENGUINS).predict(PENGUINS[:1])
    shares = tb.multinom_reg().fit("island ~ 1", PENGUINS).predict(PENGUINS[:1], "prob")
    assert mean[".pred"][0] == pytest.approx(PENGUINS["body_mass_g"].mean())
    np.testing.assert_allclose(shares.iloc[0], PENGUINS.groupby("island").size() / 333, atol=1e-6)


@pytest.mark.parametrize("shape", [(80, 6), (20, 50)])
@pytest.mark.parametrize("mixture", [0, 0.4, 1])
def test_glmnet_is_the_elastic_net_on_tall_and_wide_tables(shape, mixture):
    generator = np.random.default_rng(0)
    x = generator.normal(size=shape) + generator.normal(size=(shape[0], 1))
    y = 3 * x[:, 0] - x[:, 1] + generator.normal(size=len(x))
    model = tb.linear_reg(engine="glmnet", penalty=0.3, mixture=mixture).fit_xy(x, y)
    l1, l2 = 0.3 * mixture + 1e-12, 0.3 * (1 - mixture) / y.std()
    direct = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-10, max_iter=100_000)
    slopes = direct.fit((x - x.mean(0)) / x.std(0), y).coef_ / x.std(0)
    np.testing.assert_allclose(model.tidy()["estimate"][1:], slopes, atol=5e-3)


@pytest.mark.parametrize("mixture", [0, 1])
@pytest.mark.parametrize(
    ("model", "formula"),
    [
        (tb.linear_reg, "body_mass_g ~ ."),
        (tb.logistic_reg, SEX),
        (tb.multinom_reg, "island ~ bill_length_mm + bill_depth_mm"),
    ],
)
def test_glmnet_with_no_penalty_is_the_unpenalized_model(model, formula, mixture):
    kind = "numeric" if model is tb.linear_reg else "prob"
    net = model(engine="glmnet", penalty=0, mixture=mixture).fit(formula, PENGUINS)
    plain = model().fit(formula, PENGUINS).predict(PENGUINS, kind)
    np.testing.assert_allclose(net.predict(PENGUINS, kind), plain, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(("shape", "classes"), [((6000, 100), 2), ((60, 500), 2), ((60, 500), 3)])
def test_glmnet_meets_the_conditions_of_an_optimum(shape, classes):
    generator = np.random.default_rng(0)
    x = generator.normal(size=shape)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = (x[:, :classes] + generator.normal(size=(len(x), classes))).argmax(axis=1)
    model = tb.multinom_reg(engine="glmnet", penalty=0.1, mixture=0.5).fit_xy(x, y)
    penalty = model.extract_fit_engine().penalties[50]
    errors = model.predict(x, "prob", penalty=penalty).to_numpy() - np.eye(classes)[y]
    slopes = model.tidy(penalty=penalty)["estimate"].to_numpy().reshape(-1, shape[1] + 1)[:, 1:]
    pulls = -errors[:, -len(slopes) :].T @ x / len(x) / (penalty / 2) - slopes
    np.testing.assert_allclose(pulls[slopes != 0], np.sign(slopes[slopes != 0]), atol=1e-3)
    assert np.abs(pulls).max() < 1.001


def test_glmnet_copes_with_separated_classes_and_useless_columns():
    data = PENGUINS.assign(same=0.1, copy=PENGUINS["bill_length_mm"])
    model = tb.multinom_reg(engine="glmnet", penalty=1e-10).fit("species ~ .", data)
    assert (model.predict(data)[".pred_class"] == data["species"]).all()
    assert (model.tidy().query("term == 'same'")["estimate"] == 0).all()
    flat = tb.linear_reg(engine="glmnet", penalty=0).fit("same ~ copy", data)
    assert flat.predict(data[:1])[".pred"][0] == pytest.approx(0.1)


def test_another_penalty_reads_as_a_fit_with_that_penalty():
    spec = tb.logistic_reg(engine="glmnet", penalty=0.1)
    model, other = spec.fit(SEX, PENGUINS), spec.set_args(penalty=0.002).fit(SEX, PENGUINS)
    expected = other.predict(PENGUINS, "prob")
    assert_frame_equal(model.predict(PENGUINS, "prob", penalty=0.002), expected)
    assert_frame_equal(
        model.multi_predict(PENGUINS, "prob", penalty=0.002)[list(expected)], expected
    )
    assert_frame_equal(model.tidy(penalty=0.002), other.tidy())
    assert_frame_equal(model.vi(lambda_=0.002), other.vi())


def test_odds_ratios_and_signs():
    model = tb.logistic_reg().fit(SEX, PENGUINS)
    logs, odds = model.tidy(conf_int=True), tb.tidy(model, conf_int=True, exponentiate=True)
    sizes = ["estimate", "conf.low", "conf.high"]
    assert_frame_equal(odds, logs.assign(**np.exp(logs[sizes])))
    importance, tests = model.vi().set_index("Variable"), logs.set_index("term")["statistic"]
    signed = importance["Importance"] * importance["Sign"].map({"POS": 1, "NEG": -1})
    np.testing.assert_allclose(signed, tests[signed.index])


def test_a_row_that_cannot_be_scored_has_no_interval():
    model, new = tb.linear_reg().fit("body_mass_g ~ bill_depth_mm", PENGUINS), read("penguins")[2:5]
    ends = model.predict(new, "pred_int")
    assert list(ends.index) == [2, 3, 4]
    assert list(ends[".pred_lower"].isna()) == [False, True, False]


def test_separated_classes_warn():
    data = pd.DataFrame({"x": range(20), "y": ["a"] * 10 + ["b"] * 10})
    with pytest.warns(tb.TidyboostWarning, match="glm"):
        model = tb.logistic_reg().fit("y ~ x", data)
    assert list(model.predict(data)[".pred_class"]) == list(data["y"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda _: tb.linear_reg(penalty=1).fit("body_mass_g ~ .", PENGUINS), "no setting for"),
        (lambda _: tb.logistic_reg(engine="glmnet").fit(SEX, PENGUINS), "needs a `penalty`"),
        (lambda _: tb.logistic_reg().fit("island ~ .", PENGUINS), "multinom_reg"),
        (lambda _: tb.logistic_reg().set_args(link="log").fit(SEX, PENGUINS), "'probit'"),
        (lambda _: tb.multinom_reg().set_args(trace=True).fit(SEX, PENGUINS), "no log"),
        (lambda _: tb.linear_reg(mixture=2), "proportion"),
        (lambda model: model.predict(PENGUINS, "pred_int"), "no prediction intervals"),
        (lambda model: model.predict(PENGUINS, "conf_int", level=95), "proportion"),
        (lambda model: model.predict(PENGUINS, std_error=True), "conf_int"),
        (lambda model: model.tidy(penalty=0.1), "Only glmnet"),
    ],
)
def test_what_cannot_be_done_is_refused(attempt, message):
    with pytest.raises(tb.TidyboostError, match=message):
        attempt(tb.logistic_reg().fit(SEX, PENGUINS))
