"""Target encoding agrees with lme4, and never shows a row its own outcome."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import tidyboost as tb
from tests.tables import from_r
from tidyboost.data.dataset import RowMetadata
from tidyboost.recipes.training import TrainingData

R = from_r("target")
SHOPS = pd.DataFrame(R["table"])
STEPS = ["step_lencode_glm", "step_lencode_mixed"]


def effects(table, step="step_lencode_mixed", weights=None):
    rec = getattr(tb.recipe("y ~ shop", table), step)("shop")
    if weights is None:
        return rec.prep().tidy(1)
    wf = tb.workflow(rec, tb.linear_reg()).add_case_weights(weights)
    return wf.fit(table).extract_recipe().tidy(1)


def test_effects_are_those_of_lmer():
    np.testing.assert_allclose(effects(SHOPS)["value"], R["plain"], rtol=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_importance_weights_are_those_of_lmer_in_any_unit(unit):
    found = effects(SHOPS.assign(w=SHOPS["w"] * unit), weights=tb.importance_weights("w"))
    np.testing.assert_allclose(found["value"], R["weighted"], rtol=1e-6)


def test_frequency_weights_are_repeated_rows():
    table = SHOPS.assign(w=SHOPS["w"].round().astype(int) + 1)
    found = effects(table, weights=tb.frequency_weights("w"))
    repeated = table.loc[table.index.repeat(table["w"])]
    np.testing.assert_allclose(found["value"], effects(repeated)["value"])


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_the_units_of_the_outcome_do_not_matter(shift, scale):
    found = effects(SHOPS.assign(y=shift + scale * SHOPS["y"]))["value"]
    np.testing.assert_allclose((found - shift) / scale, R["plain"], rtol=1e-5)


def test_each_class_gets_the_log_odds_of_its_share_in_lmer():
    found = effects(SHOPS.assign(y=SHOPS["class"])).groupby("terms")["value"]
    assert list(found.groups) == ["shop_high", "shop_low", "shop_mid"]
    for name, shares in R["shares"].items():
        np.testing.assert_allclose(expit(found.get_group(f"shop_{name}")), shares, atol=1e-5)


def test_two_classes_are_near_glmer():
    found = effects(SHOPS.assign(y=SHOPS["class"] == "high"))["value"]
    np.testing.assert_allclose(expit(found), expit(R["logistic"]), atol=0.03)


def test_the_glm_gives_each_class_its_log_odds_against_the_rest():
    table = SHOPS.assign(y=SHOPS["class"]).query("shop <= 's03'")
    ready = tb.recipe("y ~ shop", table).step_lencode_glm("shop").prep()
    baked = ready.bake(pd.DataFrame({"shop": ["s01", "s02", "s03", "new", None]}))
    shares = pd.crosstab(table["shop"], table["y"], normalize="index", margins=True)
    assert list(baked) == ["shop_high", "shop_low", "shop_mid"]
    np.testing.assert_allclose(baked, logit(shares.iloc[[0, 1, 2, 3, 3]]))


@pytest.mark.parametrize("step", STEPS)
def test_columns_for_classes_take_no_name_in_use_and_are_saved(step, tmp_path):
    table = SHOPS.assign(shop_low=SHOPS["w"])
    rec = getattr(tb.recipe("class ~ shop + shop_low", table), step)("shop")
    model = tb.workflow(rec, tb.boost_tree("classification", trees=2)).fit(table)
    baked = model.extract_recipe().bake(table)
    assert list(baked) == ["shop_low", "class", "shop_high", "shop_low_", "shop_mid"]
    assert baked["shop_low"].equals(table["w"])
    model.save(tmp_path / "model.tb")
    again = tb.load(tmp_path / "model.tb")
    assert again.predict(table, type="prob").equals(model.predict(table, type="prob"))


@pytest.mark.parametrize("step", STEPS)
def test_a_rows_outcome_does_not_change_its_own_value(step):
    def encoded(table):
        return getattr(tb.recipe("y ~ shop", table), step)("shop").prep(seed=1).juice()["shop"]

    changed = SHOPS.assign(y=SHOPS["y"].mask(SHOPS.index == 7, 100))
    assert encoded(changed)[7] == encoded(SHOPS)[7]
    assert not encoded(changed).equals(encoded(SHOPS))


@pytest.mark.parametrize("copies", [False, True])
def test_an_id_has_no_effect(copies):
    table = SHOPS.assign(shop=[f"id{row}" for row in SHOPS.index])
    rec = tb.recipe("y ~ shop + class", table)
    rec = (rec.step_upsample("class") if copies else rec).step_lencode_mixed("shop")
    assert rec.prep().tidy(len(rec.steps))["value"].nunique() == 1


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("rows_in_level", [1, 3])
def test_noise_in_three_classes_scores_at_chance(step, rows_in_level):
    classes = np.random.default_rng(0).choice(list("abc"), 900)
    table = pd.DataFrame({"y": classes, "shop": [f"s{n // rows_in_level}" for n in range(900)]})
    rec = getattr(tb.recipe("y ~ shop", table), step)("shop")
    wf = tb.workflow(rec, tb.boost_tree("classification", trees=5))
    results = wf.fit_resamples(tb.vfold_cv(table, v=3, seed=1), metrics=tb.roc_auc)
    assert results.collect_metrics()["mean"].item() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("seed", range(12))
def test_any_small_table_gets_finite_values(step, seed):
    random = np.random.default_rng(seed)
    outcomes = [[0.5, 2.5, np.nan], [True, False], ["a", "b", "c", None], ["a"]][seed % 4]
    rows = random.integers(2, 12)
    shops = pd.Categorical(random.choice(["p", "q", "r", None], rows), list("pqrs"))
    table = pd.DataFrame({"shop": shops, "y": random.choice(outcomes, rows).tolist()})
    ready = getattr(tb.recipe("y ~ shop", table), step)("shop").prep()
    assert np.isfinite(ready.juice().drop(columns="y")).all(axis=None)
    assert np.isfinite(ready.tidy(1)["value"]).all()


def test_an_infinite_outcome_is_refused():
    with pytest.raises(tb.DataError, match="infinite values"):
        effects(SHOPS.assign(y=SHOPS["y"].mask(SHOPS.index == 0, np.inf)))


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("related", ["group", "order"])
def test_a_row_learns_nothing_from_its_group_or_from_later_rows(step, related):
    blocks = np.arange(300) // 10
    (operation,) = getattr(tb.recipe("y ~ shop", SHOPS), step)("shop").steps

    def encoded(y):
        x, roles = {"shop": pd.Categorical(SHOPS["shop"])}, {"y": ("outcome",)}
        rows = RowMetadata(np.arange(300), **{related: blocks})
        return dict(operation.fit(x, TrainingData(x | {"y": y}, roles, frozenset(), rows))[1])[
            "shop"
        ]

    y, hidden = SHOPS["y"].to_numpy(), blocks == 17 if related == "group" else blocks >= 17
    before, after = encoded(y), encoded(y + 50 * hidden)
    assert np.array_equal(before[blocks == 17], after[blocks == 17])
    assert not np.array_equal(before, after)
