"""`logistic_reg` with LiblineaR, against the conditions for a minimum of liblinear's objective."""

import numpy as np
import pytest
from scipy.special import expit

import tidyboost as tb
from tidyboost.extend.conformance import example_table

DATA = example_table("two")[["signal", "noise", "y"]]
SPEC = tb.logistic_reg(engine="LiblineaR")


@pytest.mark.parametrize("mixture", [0, 1])
@pytest.mark.parametrize(("penalty", "bias"), [(0.1, 1), (8, 1), (2, 5), (2, 0)])
def test_the_coefficients_minimize_the_penalized_loss(penalty, mixture, bias):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(DATA))
    spec = SPEC.set_args(penalty=penalty, mixture=mixture, bias=bias, epsilon=1e-7)
    model = spec.fit_xy(DATA[["signal", "noise"]], DATA["y"], case_weights=weights)
    assert model.tidy()["term"].tolist() == ["signal", "noise", "Bias"]
    beta = model.tidy()["estimate"].to_numpy() / [1, 1, bias or 1]
    x = DATA[["signal", "noise"]].assign(constant=bias).to_numpy()
    np.testing.assert_allclose(model.predict(DATA, type="prob")[".pred_yes"], expit(x @ beta))
    pull = x.T @ (weights * ((DATA["y"] == "yes") - expit(x @ beta))) / penalty
    expected = np.where(beta, np.sign(beta), pull.clip(-1, 1)) if mixture else beta
    np.testing.assert_allclose(pull, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("args", "outcome", "message"),
    [
        ({"mixture": 0.5}, "two", r"0 \(ridge\) or 1 \(lasso\)"),
        ({"penalty": 0}, "two", "above 0"),
        ({}, "three", "multinom_reg"),
    ],
)
def test_what_liblinear_cannot_fit_is_refused(args, outcome, message):
    with pytest.raises(tb.TidyboostError, match=message):
        SPEC.set_args(**args).fit("y ~ .", example_table(outcome))


def test_a_grid_tries_only_the_ridge_and_the_lasso():
    ranges = SPEC.set_args(mixture=tb.tune()).extract_parameter_set_dials()
    assert tb.grid_regular(ranges, levels=5)["mixture"].tolist() == [0, 1]
