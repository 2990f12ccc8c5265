"""The engines on scikit-learn's trees take their arguments in the user's units."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

import tidyboost as tb
from tests.ensembles.spies import numbers
from tests.samples import garden

DATA = numbers().assign(y=lambda table: table.y - table.y.min() + 1)
TREE, FOREST = tb.decision_tree("regression"), tb.rand_forest("regression", trees=3)
BOOST = tb.boost_tree("regression", trees=4)
GAIN = "min_impurity_decrease"
CASES = [
    (TREE, {}, GAIN, 0.1, 2),
    (TREE, {}, "ccp_alpha", 0.1, 2),
    (TREE, {"criterion": "absolute_error"}, GAIN, 0.05, 1),
    (TREE, {"criterion": "poisson"}, GAIN, 0.005, 1),
    (FOREST, {}, "ccp_alpha", 0.1, 2),
    (BOOST, {}, GAIN, 0.1, 2),
    (BOOST, {"loss": "huber"}, "ccp_alpha", 0.1, 2),
    (BOOST, {"loss": "quantile", "alpha": 0.6}, GAIN, 0.01, 0),
]


def predicted(spec, data):
    return spec.fit("y ~ .", data, seed=1).predict(data)[".pred"].to_numpy()


@pytest.mark.parametrize(("spec", "native", "name", "value", "power"), CASES)
def test_a_limit_on_impurity_prunes_alike_in_any_units(spec, native, name, value, power):
    scale, spec = 2.0**-40, spec.set_engine("sklearn", **native)
    plain = predicted(spec.set_args(**{name: value}), DATA)
    assert not np.allclose(plain, predicted(spec, DATA))
    small = predicted(spec.set_args(**{name: value * scale**power}), DATA.assign(y=DATA.y * scale))
    np.testing.assert_allclose(small / scale, plain)


@pytest.mark.parametrize(
    "spec",
    [each.set_engine("sklearn") for each in (TREE, FOREST, BOOST)] + [BOOST.set_engine("adaboost")],
    ids=["tree", "forest", "boosting", "adaboost"],
)
@pytest.mark.parametrize(("shift", "scale"), [(1e10, 1), (0, 1e-12)])
def test_the_outcomes_units_do_not_change_the_fit(spec, shift, scale):
    moved = (predicted(spec, DATA.assign(y=DATA.y * scale + shift)) - shift) / scale
    assert np.std(moved - DATA.y) == pytest.approx(np.std(predicted(spec, DATA) - DATA.y), rel=0.1)


@pytest.mark.parametrize("kind", [RandomForestRegressor, GradientBoostingRegressor])
def test_an_estimator_of_trees_fits_a_tiny_outcome_as_it_fits_an_ordinary_one(kind):
    table, spec = garden(), tb.from_sklearn(kind(n_estimators=10, random_state=0))
    tiny = table.assign(y=table["y"] * 2.0**-30)
    found, expected = (spec.fit("y ~ .", t).predict(t)[".pred"] for t in (tiny, table))
    np.testing.assert_allclose(found * 2.0**30, expected)
