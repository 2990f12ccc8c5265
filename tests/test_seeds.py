import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r
from tidyboost.seeds import Stream, derive_seed, resolve_seed

TABLE = pd.DataFrame({"x": range(40)})


def drawn(**seed):
    return tb.initial_split(TABLE, **seed).analysis_rows.tolist()


def test_the_stream_equals_r():
    stream = Stream(42)
    draws = {
        "permutation": stream.permutation(20),
        "with_replacement": stream.with_replacement(100_000, 10),
        "across_a_power_of_two": stream.without_replacement(65_600, 200)[-10:],
        "large_pool": stream.without_replacement(20_000_000, 10),
    }
    assert {k: (v + 1).tolist() for k, v in draws.items()} == from_r("resampling")["stream"]


def test_resampling_moves_the_stream_and_set_seed_restarts_it():
    tb.set_seed(5)
    first, second = drawn(), drawn()
    tb.set_seed(5)
    assert first != second
    assert [drawn(), drawn()] == [first, second]
    assert resolve_seed(None) == 5


def test_a_calls_own_seed_equals_set_seed_and_leaves_the_stream_alone():
    tb.set_seed(9)
    expected = drawn()
    tb.set_seed(9)
    assert drawn(seed=9) == expected
    assert drawn() == expected


def test_numpys_global_generator_is_untouched():
    before = np.random.get_state()[1].copy()
    tb.set_seed(3)
    drawn()
    assert (np.random.get_state()[1] == before).all()


def test_derived_seeds_are_fixed_distinct_and_fit_any_engine():
    seeds = [derive_seed(seed, "fit", fold) for seed in (-7, 0, 1) for fold in range(200)]
    assert len(set(seeds)) == 600
    assert all(0 <= seed < 2**31 for seed in seeds)
    assert derive_seed(1, 23) != derive_seed(12, 3)
    assert derive_seed(123, "fit", np.int64(4)) == derive_seed(123, "fit", 4) == 447225042


@pytest.mark.parametrize("seed", [None, 1.5, "1", True, 2**40])
def test_a_seed_must_be_a_whole_number(seed):
    with pytest.raises(tb.SpecError, match="`seed` must be a whole number"):
        tb.set_seed(seed)


def test_the_compiled_loop_draws_the_same_rows(monkeypatch):
    plain = Stream(3).permutation(5000)
    monkeypatch.setattr("tidyboost.seeds._WORTH_COMPILING", 1000)
    assert Stream(3).permutation(5000).tolist() == plain.tolist()
