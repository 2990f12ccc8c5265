"""The linear support vector machine on an outcome that R's own engine cannot fit."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import garden


def test_an_outcome_far_from_zero_is_fitted_in_its_own_units():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    data = pd.DataFrame({"x": x, "y": 1e9 + x + noise / 10})
    model = tb.svm_linear("regression").fit("y ~ x", data)
    assert np.abs(model.predict(data)[".pred"] - data["y"]).max() < 0.5
    np.testing.assert_allclose(model.tidy()["estimate"], [1, 1e9], rtol=0, atol=0.05)


@pytest.mark.parametrize("scale", [1e-2, 1e-9])
def test_the_default_margin_leaves_a_narrow_outcome_something_to_learn(scale):
    table = garden()
    narrow = table.assign(y=table["y"] * scale)
    found, line = (
        s.fit("y ~ .", narrow).predict(narrow)[".pred"]
        for s in (tb.svm_linear("regression"), tb.linear_reg())
    )
    assert tb.rmse_vec(narrow["y"], found) < 1.05 * tb.rmse_vec(narrow["y"], line)
