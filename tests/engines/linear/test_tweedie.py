"""glm's Tweedie family equals statsmodels', and the families that it includes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.genmod.families import Tweedie
from statsmodels.genmod.families.links import Log, Sqrt
from statsmodels.genmod.generalized_linear_model import GLM

import tidyboost as tb
from tidyboost.errors import DataError, SpecError


def simulated(rows=300):
    """Total costs, most of which are 0, and costs that are all positive."""
    generator = np.random.default_rng(0)
    data = pd.DataFrame(generator.uniform(0.2, 2, (rows, 3)), columns=["a", "w", "years"])
    claims = generator.poisson(0.2 * data["years"] * np.exp(0.5 * data["a"]))
    return data.assign(
        cost=generator.gamma(2 * claims, 500), positive=generator.gamma(2 + claims, 500)
    )


DATA = simulated()


def glm(**args):
    return tb.linear_reg().set_engine("glm", **{"family": "tweedie", **args})


@pytest.mark.parametrize(
    ("outcome", "power", "link"),
    [("cost", 1.2, "log"), ("cost", 1.9, "log"), ("cost", 1.5, "sqrt"), ("positive", 3, "log")],
)
def test_it_equals_statsmodels(outcome, power, link):
    model = glm(var_power=power, link=link, epsilon=1e-13).fit(
        f"{outcome} ~ a + offset(log(years))", DATA, case_weights=tb.importance_weights("w")
    )
    family = Tweedie({"log": Log, "sqrt": Sqrt}[link](), var_power=power)
    x, given = DATA.assign(one=1)[["one", "a"]], {"offset": np.log(DATA["years"])}
    direct, null = (
        GLM(DATA[outcome], columns, family, var_weights=DATA["w"], **given).fit(rtol=1e-13, atol=0)
        for columns in (x, x[["one"]])
    )
    expected = np.column_stack([direct.params, direct.bse])
    assert_allclose(model.tidy()[["estimate", "std.error"]], expected, rtol=1e-5)
    deviances = model.glance().iloc[0][["deviance", "null.deviance"]]
    assert_allclose(deviances, [direct.deviance, null.deviance])
    assert_allclose(model.predict(DATA)[".pred"], direct.fittedvalues, rtol=1e-5)


@pytest.mark.parametrize(
    ("power", "family"), [(1, "poisson"), (1 + 1e-12, "poisson"), (2, "Gamma")]
)
def test_its_ends_are_the_poisson_and_gamma_families(power, family):
    formula = "cost ~ a" if family == "poisson" else "positive ~ a"
    ours, other = glm(var_power=power), glm(family=family, link="log")
    deviances = [spec.fit(formula, DATA).glance()["deviance"][0] for spec in (ours, other)]
    assert deviances[0] == pytest.approx(deviances[1])


def test_the_power_can_be_tuned():
    folds = tb.vfold_cv(DATA, v=2, seed=1)
    results = glm(var_power=tb.tune()).tune_grid("cost ~ a", folds, grid=3, metrics=tb.rmse)
    scores = results.collect_metrics()
    assert scores["var_power"].between(1.1, 1.9).all()
    assert scores["mean"].nunique() == 3


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        (glm(var_power=0.5), SpecError, "`var_power` must be"),
        (glm(var_power=2), DataError, "Choose a `var_power` under 2"),
        (glm(family="poisson", var_power=1.5), SpecError, "poisson family has no `var_power`"),
        (tb.poisson_reg().set_engine("glm", family="tweedie"), SpecError, "`family` must be"),
    ],
)
def test_a_power_that_does_not_suit_is_refused(spec, error, message):
    with pytest.raises(error, match=message):
        spec.fit("cost ~ a", DATA)
