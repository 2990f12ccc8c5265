import numpy as np
import pytest

import tidyboost as tb
from tests.tables import from_r


def test_ranges_are_those_of_r():
    found = {
        "penalty": tb.range_get(tb.penalty(), original=False),
        "cost": tb.range_get(tb.cost()),
        "trees": tb.range_get(tb.trees()),
    }
    assert {name: list(ends) for name, ends in found.items()} == from_r("comparing")["ranges"]
    assert tb.range_get(tb.mtry()).upper is None
    with pytest.raises(tb.SpecError, match="list of values"):
        tb.range_get(tb.weight_func())


def test_samples_are_even_on_the_parameters_own_scale():
    logs = tb.value_sample(tb.penalty(), 2000, original=False)
    assert np.quantile(logs, [0, 0.3, 1]) == pytest.approx([-10, -7, 0], abs=0.3)
    assert np.log10(tb.value_sample(tb.penalty(), 2000)) == pytest.approx(logs)
    assert set(tb.value_sample(tb.weight_func(), 200)) == set(tb.weight_func().values)
    assert tb.value_sample(tb.trees(), 3, seed=1) != tb.value_sample(tb.trees(), 3, seed=2)
    with pytest.raises(tb.SpecError, match="depends on the data"):
        tb.value_sample(tb.mtry(), 3)
