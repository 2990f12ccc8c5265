import pytest

import tidyboost as tb


def test_each_model_refuses_its_own_bad_neighbors_at_once():
    assert tb.cubist_rules(neighbors=0).args["neighbors"] == 0
    with pytest.raises(tb.SpecError, match="from 0 to 9, not 10"):
        tb.cubist_rules(neighbors=10)
    with pytest.raises(tb.SpecError, match="at least 1, not 0"):
        tb.nearest_neighbor(neighbors=0)
