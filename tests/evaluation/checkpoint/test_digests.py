"""Keys are equal for equal values, and differ for all others."""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import tidyboost as tb
from tests.samples import garden, regressor
from tidyboost.evaluation.checkpoint import code_fingerprint
from tidyboost.evaluation.checkpoint.digests import digest_of


@dataclass(frozen=True)
class Blend:
    members: tuple


def distinct():
    loop = [1]
    loop.append(loop)
    recipe = tb.recipe("y ~ .", garden())
    return [
        *(None, 0, 0.0, False, "0", b"0", np.float32(0), np.int64(0), [0], (0,), {0}, {0: 0}, loop),
        *([[1], 2], [[1, 2]], ["a", "b"], ["ab"], ["a';'b"], {"a": 1}, {"a": 2}, "\ud800"),
        *(np.zeros(2), np.zeros(2, int), np.zeros((1, 2)), np.zeros(0), np.zeros(2, "M8[s]")),
        *(np.array([1], object), np.array(["1"], object), np.ma.array([0.0, 0.0], mask=[1, 0])),
        pd.Categorical(["a"], ["a", "b"]),
        pd.Categorical(["a"], ["b", "a"]),
        pd.Categorical(["a"], ["a", "b"], ordered=True),
        *(pd.array([value], "boolean") for value in (True, False, None)),
        *(pd.array([value], "str") for value in ("a", "None", None)),
        *(pd.to_datetime([0], utc=True).tz_convert(zone).array for zone in ("UTC", "Asia/Tokyo")),
        *(garden(), garden(seed=1), garden().rename(columns={"a": "c"}), garden()[::-1]),
        *(np.log, np.log1p, partial(np.round, decimals=1), partial(np.round, decimals=2)),
        *(type("Made", (Ridge,), {"k": k}) for k in (1, 2)),
        *(np.random.RandomState(1), np.random.RandomState(2)),
        *(Ridge(), Ridge(2), SelectKBest(f_classif), SelectKBest(f_regression)),
        *(FrozenEstimator(Ridge().fit([[0], [1]], [0, y])) for y in (1, 2)),
        *(tb.rmse, tb.mae, tb.f_meas.tweaked(beta=2), tb.f_meas.tweaked(beta=3)),
        *(Blend((tb.workflow("y ~ .", regressor(trees=n)),)) for n in (1, 2)),
        Blend((tb.workflow("y ~ a", regressor(trees=1)),)),
        Blend((tb.workflow(recipe.step_center("a"), regressor()),)),
        Blend((tb.workflow(recipe.step_scale("a"), regressor()),)),
        Blend((tb.workflow(recipe.step_scale(tb.all_numeric_predictors()), regressor()),)),
        Blend((tb.workflow(recipe.step_scale(tb.starts_with("a")), regressor()),)),
        *(Blend((tb.workflow(recipe.step_mutate(c=e), regressor()),)) for e in ("a + 1", "a + 2")),
    ]


def test_values_that_differ_have_other_keys_and_equal_ones_the_same():
    keys = [digest_of(value) for value in distinct()]
    assert keys == [digest_of(value) for value in distinct()]
    assert [v for v, key in zip(distinct(), keys, strict=True) if keys.count(key) > 1] == []


def test_layout_in_memory_does_not_count():
    table, matrix = garden(), np.arange(12.0).reshape(3, 4)
    rebuilt = pd.concat([table[[name]].copy() for name in table], axis="columns")
    assert digest_of(rebuilt) == digest_of(table)
    assert digest_of(np.asfortranarray(matrix)) == digest_of(matrix)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("a;'()", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner),
    max_leaves=4,
)


@given(VALUES, VALUES)
def test_keys_are_equal_only_for_the_same_value(one, other):
    assert (digest_of(one) == digest_of(other)) == (repr(one) == repr(other))


@pytest.mark.parametrize(
    "value",
    [
        lambda x: x,
        partial(lambda x: x),
        threading.Lock(),
        np.frompyfunc(lambda x: x, 1, 1),
        Blend((tb.workflow(tb.recipe("y ~ .", garden()).step_mutate(c=lambda d: d["a"])),)),
    ],
    ids=["function", "partial", "lock", "ufunc", "member's recipe"],
)
def test_what_cannot_be_seen_into_needs_a_tag(value):
    with pytest.raises(tb.SpecError, match="checkpoint_tag"):
        digest_of({"argument": value})
    assert digest_of(value, tagged=True) == digest_of(value, tagged=True)


def test_a_class_with_no_source_is_known_by_its_code():
    def defined(factor=1, power=1):
        cell = {"__name__": "__main__"}
        exec(f"class A:\n  k = {factor}\n  def f(self, x): return self.k * x ** {power}", cell)
        return digest_of(cell["A"])

    assert defined() == defined()
    assert len({defined(), defined(factor=2), defined(power=2)}) == 3


def test_the_source_that_is_hashed_is_the_whole_package():
    assert [str(code_fingerprint._PACKAGE)] == list(tb.__path__)
