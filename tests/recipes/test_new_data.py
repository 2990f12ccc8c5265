"""Whatever rows come later, each comes back with the columns of training."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.recipes.cases import EVERY, MESSY, NEW, TRAIN, base

pytestmark = pytest.mark.filterwarnings("ignore:step_cut")
UNSEEN = NEW.assign(kind=["never", *NEW["kind"][1:]])


@cache
def prepared(case):
    return EVERY[case].prep()


@cache
def baked_whole(case):
    return prepared(case).bake(MESSY)


def warned(work):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = work()
    return result, [str(each.message) for each in caught]


def test_every_step_has_a_case():
    steps = {name.removeprefix("step_") for name in dir(tb.Recipe) if name.startswith("step_")}
    steps.remove("umap")  # which is slow to compile, so test_umap.py alone fits it
    looking_back = {"lag", "diff", "window"}  # whose rows depend on others, in tests/forecasting
    assert steps - looking_back == {step.name for rec in EVERY.values() for step in rec.steps}


@pytest.mark.parametrize("case", EVERY)
def test_one_row_or_none_has_the_same_columns_and_types(case):
    for rows in ([], [2], [82], [87]):
        baked = prepared(case).bake(MESSY.iloc[rows])
        pd.testing.assert_frame_equal(baked, baked_whole(case).iloc[rows])


@settings(max_examples=150)
@given(st.sampled_from(list(EVERY)), st.lists(st.integers(0, 87), max_size=12))
def test_any_subset_of_rows_bakes_as_it_does_among_all(case, rows):
    baked = prepared(case).bake(MESSY.iloc[rows, ::-1])
    pd.testing.assert_frame_equal(baked, baked_whole(case).iloc[rows])


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@settings(max_examples=200)
@given(st.sampled_from(list(EVERY)), st.integers(0, 2**32 - 1), st.sampled_from([0.2, 1]))
def test_unseen_levels_and_missing_values_lose_no_row(case, seed, share):
    random = np.random.default_rng(seed)
    strange = NEW.astype({"size": "str"})
    for name in ("kind", "pet", "size"):
        strange.loc[random.random(len(NEW)) < 0.4, name] = "never"
    baked = prepared(case).bake(strange.mask(random.random(NEW.shape) < share))
    assert baked.index.equals(NEW.index)
    if case == "text_normalization":  # whose result is free text, so a new value stays itself
        assert baked.dtypes.astype(str).equals(baked_whole(case).dtypes.astype(str))
    else:
        assert baked.dtypes.equals(baked_whole(case).dtypes)


@pytest.mark.parametrize("case", EVERY)
def test_new_data_needs_no_outcome(case):
    baked = prepared(case).bake(NEW.drop(columns="y"))
    pd.testing.assert_frame_equal(baked, baked_whole(case).loc[NEW.index].drop(columns="y"))


@pytest.mark.parametrize(
    "case",
    [c for c, rec in EVERY.items() if not rec.steps[-1].skip and not c.startswith("lencode")],
)
def test_the_training_rows_bake_as_they_were_learned(case):
    pd.testing.assert_frame_equal(prepared(case).juice(), baked_whole(case).iloc[:80])


@pytest.mark.parametrize(
    "rec",
    [
        base,
        base.step_dummy("kind"),
        base.step_dummy("kind", keep_original_cols=True).step_indicate_na("kind"),
        base.step_relevel("kind", ref_level="v").step_other("kind", threshold=0).step_dummy("kind"),
        base.step_impute_knn("holed").step_unknown("kind").step_dummy("kind"),
    ],
)
def test_an_unseen_level_is_missing_with_one_warning(rec):
    baked, messages = warned(lambda: rec.prep().bake(UNSEEN))
    assert len(messages) == 1
    assert "'never' in column 'kind'" in messages[0]
    pd.testing.assert_frame_equal(baked, rec.prep().bake(UNSEEN.replace("never", None)))


@pytest.mark.parametrize(
    ("rec", "level"),
    [
        (base.step_novel("kind"), "new"),
        (base.step_unknown("kind").step_novel("kind"), "new"),
        (base.step_novel("kind").step_unknown("kind"), "new"),
        (base.step_impute_mode("kind").step_other("kind", threshold=0.2), "other"),
        (base.step_impute_knn("kind").step_other("kind", threshold=0).step_novel("kind"), "new"),
        (base.step_string2factor("kind").step_novel("kind"), "new"),
    ],
)
def test_an_unseen_level_reaches_the_step_that_handles_it(rec, level):
    assert rec.prep().bake(UNSEEN)["kind"].iloc[0] == level


def test_a_fitted_workflow_warns_once_for_an_unseen_level():
    rec = base.step_rm("when").step_impute_mode("kind").step_dummy("pet")
    model = tb.workflow(rec, tb.boost_tree("regression", trees=2)).fit(TRAIN)
    predicted, messages = warned(lambda: model.predict(UNSEEN.assign(pet="emu")))
    assert predicted[".pred"].notna().all()
    assert [(text.count("'never'"), text.count("'emu'")) for text in messages] == [(1, 1)]


def test_levels_are_matched_by_label_whatever_the_batch_holds():
    table = pd.DataFrame({"code": pd.Categorical([3, 7, 9, 7], [9, 7, 3, 1])})
    ready = tb.recipe("~ code", table).step_dummy("code").prep()
    for batch in ([7.0, 3.0], ["7", "3"], pd.Categorical([7, 3])):
        baked = ready.bake(pd.DataFrame({"code": batch}))
        assert baked.to_dict("list") == {"code_7": [1, 0], "code_3": [0, 1], "code_1": [0, 0]}


def test_baking_never_shares_memory_with_the_data_or_the_recipe():
    table, ready = NEW.copy(), base.prep()
    for baked in (ready.bake(table), ready.juice()):
        baked.iloc[0, 0] = -1.0
    pd.testing.assert_frame_equal(table, NEW)
    assert ready.juice()["a"].tolist() == TRAIN["a"].tolist()
