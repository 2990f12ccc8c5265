import resource

import pytest

from tidyboost.data.memory import matrix_budget


@pytest.mark.parametrize("capped", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_the_budget_is_half_of_a_cap_on_the_process(capped, monkeypatch):
    limits = {capped: (2**20, 2**21)}
    monkeypatch.setattr(resource, "getrlimit", lambda n: limits.get(n, [resource.RLIM_INFINITY]))
    assert matrix_budget.__wrapped__() == 2**19
