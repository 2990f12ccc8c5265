"""Recipes in workflows, searches and fitted models."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.recipes.cases import MESSY, NEW, TRAIN

BOOSTER = tb.boost_tree("regression", trees=5)
CLASSIFIER = tb.boost_tree("classification", trees=2)
base = tb.recipe("y ~ . - when", TRAIN)
coded = base.step_unknown("kind").step_dummy(tb.all_nominal_predictors())


def test_a_workflow_predicts_what_the_library_does_from_baked_data():
    rec = coded.step_normalize(tb.all_numeric_predictors())
    ready, model = rec.prep(), tb.workflow().add_recipe(rec).add_model(BOOSTER).fit(TRAIN)
    direct = xgb.XGBRegressor(n_estimators=5).fit(ready.juice(tb.all_predictors()), TRAIN["y"])
    expected = direct.predict(ready.bake(NEW, tb.all_predictors(), composition="matrix"))

    np.testing.assert_allclose(model.predict(NEW.drop(columns="y"))[".pred"], expected, rtol=1e-6)
    pd.testing.assert_frame_equal(tb.bake(tb.extract_recipe(model), NEW), ready.bake(NEW))
    pd.testing.assert_frame_equal(
        model.extract_fit_parsnip().predict(ready.bake(NEW)), model.predict(NEW)
    )


def test_a_tuned_step_scores_as_separate_fits_do():
    folds = tb.vfold_cv(MESSY, v=3, seed=1)
    rec = coded.step_pca("a", "b", "near", num_comp=tb.tune()).step_ns(
        "holed", deg_free=tb.tune("df")
    )
    wf = tb.workflow(rec, BOOSTER)
    results = wf.tune_grid(folds, grid=3, metrics=tb.rmse)
    best = results.select_best()

    final = tb.update_recipe(wf, tb.finalize_recipe(rec, best))
    assert final == wf.finalize_workflow(best)
    alone = final.fit_resamples(folds, metrics=tb.rmse).collect_metrics()["mean"].item()
    assert results.show_best(n=1)["mean"].item() == pytest.approx(alone)
    assert results.extract_recipe(estimated=False) == rec


@pytest.mark.parametrize(
    "rec",
    [
        coded.step_log("y"),
        coded.step_log("y", skip=True),
        coded.step_mutate(y="log(y)", skip=True),
        coded.step_mutate(y=lambda d: np.log(d["y"])),
    ],
)
def test_a_transformed_outcome_stays_on_one_scale(rec):
    logged, split = MESSY.assign(y=np.log(MESSY["y"])), tb.initial_split(MESSY, seed=1)
    results = tb.workflow(rec, BOOSTER).last_fit(split)
    plain = tb.workflow(coded, BOOSTER).last_fit(tb.initial_split(logged, seed=1))

    pd.testing.assert_frame_equal(results.collect_metrics(), plain.collect_metrics())
    model = results.extract_workflow()
    np.testing.assert_allclose(model.augment(NEW)["y"], np.log(NEW["y"]))
    assert len(model.predict(NEW.drop(columns="y"))) == len(NEW)
    assert results.extract_recipe().tidy()["trained"].all()


def test_bake_leaves_out_a_skipped_step():
    ready = base.step_log("y", skip=True).prep()
    np.testing.assert_allclose(ready.juice()["y"], np.log(TRAIN["y"]))
    assert ready.bake(NEW)["y"].equals(NEW["y"])


def test_an_id_is_carried_as_it_is_and_is_not_needed_to_predict():
    table = TRAIN.assign(key=2**60 + np.arange(80))[["a", "key", "b", "y"]]
    rec = tb.recipe("y ~ .", table).update_role("key", new_role="id")
    for each in (rec.step_center(tb.all_predictors()), rec.step_mutate(c=lambda d: d["a"] * 2)):
        model = tb.workflow(each, BOOSTER).fit(table)
        assert model.predict(table[["b", "a"]]).equals(model.predict(table))
    baked = rec.step_filter("a > 1").prep().juice()
    pd.testing.assert_frame_equal(baked, table[table["a"] > 1])


@pytest.mark.parametrize(
    "step", [lambda r: r.step_date("when"), lambda r: r.step_mutate(day=lambda d: d["when"].dt.day)]
)
def test_an_id_from_which_a_predictor_is_made_is_needed(step):
    rec = step(tb.recipe("y ~ a + when", TRAIN).update_role("when", new_role="id"))
    model = tb.workflow(rec, BOOSTER).fit(TRAIN)
    assert len(model.predict(TRAIN[["a", "when"]])) == 80
    for work in (model.predict, rec.prep().bake):
        with pytest.raises(tb.DataError, match="no column 'when', which the recipe needs"):
            work(NEW[["a"]])


def test_a_fitted_model_holds_no_training_table():
    table = TRAIN.assign(key=[f"private-{n}" for n in range(80)])
    rec = tb.recipe("y ~ a + key", table).update_role("key", new_role="id").step_normalize("a")
    model = tb.workflow(rec, BOOSTER).fit(table)
    saved = pickle.dumps(model)
    assert b"private-" not in saved
    assert pickle.loads(saved).predict(NEW).equals(model.predict(NEW))


@pytest.mark.parametrize("frequency", [True, False])
def test_frequencies_count_as_repeated_rows_and_importances_do_not(frequency):
    table = TRAIN.assign(w=np.where(TRAIN["pet"] == "dog", 5.0, 1.0) + (TRAIN["a"] > 1))
    rec = (
        tb.recipe("y ~ . - when", table)
        .step_corr("b", "near", "a", threshold=0.93)
        .step_mutate(h1="holed", h2="holed")
        .step_impute_median("h1")
        .step_impute_mean("h2", trim=0.1)
        .step_impute_linear("holed", impute_with=["count", "pet"])
        .step_other("pet", threshold=0.25)
        .step_impute_mode("kind")
        .step_nzv(tb.all_predictors())
        .step_normalize(tb.all_numeric_predictors())
        .step_pca("total", "zeros", "count", options={"center": True, "scale": True})
    )
    weights = (tb.frequency_weights if frequency else tb.importance_weights)("w")
    model = tb.workflow(rec, BOOSTER).add_case_weights(weights).fit(table)
    repeated = table.loc[table.index.repeat(table["w"])] if frequency else table
    expected = rec.update_role("w", new_role="id").prep(repeated).bake(NEW)
    found = model.extract_recipe().bake(NEW)
    assert "w" not in model.extract_recipe().bake(table, tb.all_predictors())
    for each in (expected, found):
        each[["PC1", "PC2", "PC3"]] = each[["PC1", "PC2", "PC3"]].abs()
    pd.testing.assert_frame_equal(found, expected)


def test_a_text_outcome_has_no_event_until_a_step_declares_its_levels():
    table = TRAIN.assign(y=np.where(TRAIN["y"] > 10, "yes", "no"))
    folds, rec = tb.vfold_cv(table, v=2, seed=1), tb.recipe("y ~ a + b", table)
    assert rec.prep().juice()["y"].equals(table["y"])
    for unnamed in (rec, rec.step_upsample("y"), rec.step_impute_mode("y")):
        with pytest.raises(tb.SpecError, match="event"):
            tb.workflow(unnamed, CLASSIFIER).fit_resamples(folds, metrics=tb.sens)

    named = tb.control_resamples(event_level="yes")
    expected = tb.workflow(rec, CLASSIFIER).fit_resamples(folds, metrics=tb.sens, control=named)
    for declared in (
        rec.step_relevel("y", ref_level="yes", skip=True),
        rec.step_string2factor("y", levels=["yes", "no"]),
        rec.step_mutate(y="factor(y, levels=c('yes', 'no'))"),
    ):
        found = tb.workflow(declared, CLASSIFIER).fit_resamples(folds, metrics=tb.sens)
        assert found.collect_metrics().equals(expected.collect_metrics())


def test_misread_text_is_refused_unless_it_is_named_or_removed():
    table = TRAIN.assign(price=[f"{n % 4},5" for n in range(80)])
    rec = tb.recipe("y ~ a + price", table)
    for unmeant in (rec, rec.step_dummy(tb.all_nominal_predictors()).step_rm(tb.all_nominal())):
        with pytest.raises(tb.DataError, match="'price' is text, but holds numbers"):
            tb.workflow(unmeant, BOOSTER).fit(table)
    for declared_categorical in (
        rec.step_dummy("price"),
        rec.step_rm(tb.starts_with("pr")),
        rec.step_select(tb.all_numeric()),
        rec.update_role("price", new_role="id"),
        rec.step_mutate(price=lambda d: d["price"].str.replace(",", ".").astype(float)),
    ):
        tb.workflow(declared_categorical, BOOSTER).fit(table)


def test_naomit_lets_a_model_train_without_the_rows_that_lack_an_outcome():
    table = TRAIN.assign(y=TRAIN["y"].mask(TRAIN["a"] > 2))
    model = tb.workflow(tb.recipe("y ~ a + b", table).step_naomit("y"), BOOSTER).fit(table)
    plain = tb.workflow("y ~ a + b", BOOSTER).fit(table.dropna(subset="y"))
    assert model.predict(table).equals(plain.predict(table))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: tb.workflow(base.prep(), BOOSTER), "Leave out prep"),
        (lambda: tb.workflow("y ~ .").add_recipe(base), "update_formula"),
        (lambda: tb.remove_recipe(tb.workflow("y ~ .")), "no recipe to remove"),
        (lambda: tb.workflow(base).extract_recipe(), "has not learned"),
        (lambda: tb.workflow("y ~ a", BOOSTER).fit(TRAIN).extract_recipe(), "not a recipe"),
        (lambda: tb.workflow(tb.recipe("~ a", TRAIN), BOOSTER).fit(TRAIN), "needs one outcome"),
        (lambda: tb.workflow(base.step_select("a"), BOOSTER).fit(TRAIN), "removes the outcome"),
        (lambda: tb.workflow(base.step_rm(tb.all_predictors()), BOOSTER).fit(TRAIN), "o predictor"),
    ],
)
def test_a_misplaced_recipe_is_refused_with_the_remedy(work, message):
    with pytest.raises(tb.TidyboostError, match=message):
        work()
