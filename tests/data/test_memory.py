import resource

import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.data import memory


@pytest.mark.parametrize("capped", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_budget_is_half_of_a_cap_on_the_process(capped, monkeypatch):
    limits = {capped: (2**20, 2**21)}
    monkeypatch.setattr(resource, "getrlimit", lambda n: limits.get(n, [resource.RLIM_INFINITY]))
    assert memory.matrix_budget.__wrapped__() == 2**19


@pytest.mark.parametrize("step", ["step_upsample", "step_smote"])
def test_rows_that_would_not_fit_are_not_sampled(step, monkeypatch):
    monkeypatch.setattr(memory, "matrix_budget", lambda: 10**6)
    table = pd.DataFrame({"y": ["a", "b"] * 10, "x": range(20)})
    with pytest.raises(tb.DataError, match="Lower `over_ratio`"):
        getattr(tb.recipe("y ~ x", table), step)("y", over_ratio=10**4).prep()


def test_waves_that_would_not_fit_are_not_made(monkeypatch):
    monkeypatch.setattr(memory, "matrix_budget", lambda: 10**4)
    recipe = tb.recipe("~ x", pd.DataFrame({"x": range(100)}))
    with pytest.raises(tb.DataError, match="fewer frequencies"):
        recipe.step_harmonic("x", frequency=[*range(1, 9)], cycle_size=50).prep()
