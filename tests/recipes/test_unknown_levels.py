"""A level that is unseen, missing or without training rows still gets a sound prediction."""

import warnings

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

pytestmark = pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
EFFECTS = {"ash": 0.0, "birch": 4.0, "cedar": 5.0, "oak": 7.0}
LINE = tb.linear_reg()


def forest(rows=200):
    random = np.random.default_rng(3)
    tree = random.choice(list(EFFECTS), rows, p=[0.1, 0.4, 0.3, 0.2])
    table = pd.DataFrame({"age": random.normal(size=rows), "tree": tree})
    noise = random.normal(size=rows) / 10
    return table.assign(y=table["tree"].map(EFFECTS) + table["age"] + noise)


def predicted(model, *trees, age=0.5):
    new = pd.DataFrame({"age": age, "tree": pd.array(trees, dtype="str")})
    return model.predict(new)[".pred"].to_numpy()


def average(model, table, weights=None):
    return np.average(predicted(model, *table["tree"]), weights=weights)


@pytest.mark.parametrize(
    "steps",
    [
        lambda rec: rec.step_dummy("tree"),
        lambda rec: rec.step_dummy("tree", one_hot=True),
        lambda rec: rec.step_dummy("tree").step_interact("~ age:starts_with('tree')"),
        lambda rec: rec.step_interact("~ age:tree").step_dummy("tree"),
        lambda rec: (
            rec.step_dummy("tree").step_normalize(tb.all_predictors()).step_pca(tb.all_predictors())
        ),
    ],
)
@pytest.mark.parametrize("levels", [None, [*EFFECTS, "yew"], ["yew", *EFFECTS]])
def test_a_linear_model_predicts_the_average_of_the_training_rows(steps, levels):
    table = forest()
    table = table.astype({"tree": pd.CategoricalDtype(levels)}) if levels else table
    model = tb.workflow(steps(tb.recipe("y ~ .", table)), LINE).fit(table)
    np.testing.assert_allclose(predicted(model, "fir", None, "yew"), average(model, table))


@pytest.mark.parametrize("step", ["step_integer", "step_dummy_hash", "step_dummy"])
def test_a_missing_level_is_the_weighted_average_also_once_saved(step, tmp_path):
    table = forest().assign(w=lambda d: 1 + 5.0 * (d["tree"] == "ash"))
    table["tree"] = pd.Categorical(table["tree"], ordered=True)
    rec = getattr(tb.recipe("y ~ .", table), step)("tree")
    model = tb.workflow(rec, LINE).add_case_weights(tb.importance_weights("w")).fit(table)
    model.save(tmp_path / "model.zip")
    for each in (model, tb.load(tmp_path / "model.zip")):
        assert predicted(each, None) == pytest.approx(average(model, table, table["w"]))


def test_rows_that_a_later_step_drops_do_not_count():
    table = forest()
    table.loc[:9, "tree"] = None
    rec = tb.recipe("y ~ .", table).step_dummy("tree").step_naomit().step_filter("tree_oak == 0")
    model = tb.workflow(rec, LINE).fit(table)
    kept = table.dropna().query("tree != 'oak'")
    np.testing.assert_allclose(predicted(model, None, "oak"), average(model, kept))


def test_a_missing_training_level_is_refused():
    table = forest()
    table.loc[0, "tree"] = None
    with pytest.raises(tb.DataError, match="has missing values"):
        tb.workflow(tb.recipe("y ~ .", table).step_dummy("tree"), LINE).fit(table)


@pytest.mark.parametrize(
    "steps",
    [
        lambda rec: rec.step_novel("tree").step_dummy("tree"),
        lambda rec: rec.step_unknown("tree").step_dummy("tree"),
        lambda rec: rec.step_dummy("tree").step_impute_median(tb.all_predictors()),
    ],
)
def test_a_step_that_handles_the_level_has_its_way(steps):
    table = forest()
    rec, new = steps(tb.recipe("y ~ .", table)), table.head(2).assign(tree=["fir", "oak"])
    model = tb.workflow(rec, tb.boost_tree("regression", trees=2)).fit(table)
    pd.testing.assert_frame_equal(model.extract_recipe().bake(new), rec.prep().bake(new))


def test_a_linear_model_takes_an_added_level_with_no_rows_for_the_average_row_silently():
    table = forest()
    rec = tb.recipe("y ~ .", table).step_novel("tree").step_unknown("tree").step_dummy("tree")
    model = tb.workflow(rec.step_zv(tb.all_predictors()), LINE).fit(table)
    with warnings.catch_warnings(action="error"):
        model.predict(table.head(2).assign(tree=["fir", None]))
    np.testing.assert_allclose(predicted(model, "fir", None), average(model, table))


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm"])
def test_trees_take_it_for_the_most_frequent_level(engine):
    table = forest()
    spec = tb.boost_tree("regression", trees=10, min_n=5).set_engine(engine)
    model = tb.workflow(tb.recipe("y ~ .", table).step_dummy("tree"), spec).fit(table)
    assert len(set(predicted(model, "fir", None, table["tree"].mode().item()))) == 1


def test_one_hot_columns_give_xgboost_what_a_formula_does():
    table, spec = forest(), tb.boost_tree("regression", trees=10)
    model = tb.workflow(tb.recipe("y ~ .", table).step_dummy("tree", one_hot=True), spec).fit(table)
    assert predicted(model, "fir") == predicted(spec.fit("y ~ .", table), "fir")


def test_trees_that_learned_from_missing_levels_get_missing_values():
    table = forest().assign(tree=lambda d: d["tree"].mask(d["tree"] == "oak"))
    rec = tb.recipe("y ~ .", table).step_dummy("tree")
    model = tb.workflow(rec, tb.boost_tree("regression", trees=20)).fit(table)
    np.testing.assert_allclose(predicted(model, "fir", None), 7.5, atol=0.5)


def test_a_linear_model_imputes_beside_an_unseen_level():
    table = forest().assign(age=lambda d: d["age"] + d["y"])
    rec = tb.recipe("y ~ .", table).step_impute_linear("age")
    ready = tb.workflow(rec, LINE).fit(table).extract_recipe()
    baked = ready.bake(pd.DataFrame({"age": [np.nan], "tree": "fir"}))
    assert baked["age"].item() == pytest.approx(table["age"].mean())


def test_an_expression_scores_a_level_that_another_step_only_read():
    table = forest()
    rec = tb.recipe("y ~ .", table).step_impute_knn("age").step_mutate(tree="tree == 'oak'")
    model = tb.workflow(rec, LINE).fit(table)
    assert len(set(predicted(model, "fir", "ash"))) == 1


def test_target_encoding_gives_it_the_weighted_mean_of_the_rows():
    table = forest().assign(w=lambda d: 1 + 5.0 * (d["tree"] == "ash"))
    wf = tb.workflow(tb.recipe("y ~ .", table).step_lencode_glm("tree"), LINE)
    ready = wf.add_case_weights(tb.importance_weights("w")).fit(table).extract_recipe()
    found = ready.bake(table.head(1).assign(tree="fir"))["tree"].item()
    assert found == pytest.approx(np.average(table["y"], weights=table["w"]))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (lambda rec: rec.step_novel("g").step_other("g"), "a other unknown rare other -"),
        (lambda rec: rec.step_other("g", threshold=0.1), "a other unknown other other -"),
        (lambda rec: rec.step_unknown("g"), "a other unknown rare unknown unknown"),
        (
            lambda rec: rec.step_novel("g", new_level="?").step_unknown("g", new_level="?"),
            "a other unknown rare ? ?",
        ),
    ],
)
def test_a_level_with_the_name_and_meaning_of_a_steps_own_is_joined(steps, expected):
    table = pd.DataFrame({"g": ["a", "other", "unknown"] * 5 + ["rare"]})
    new = pd.DataFrame({"g": ["a", "other", "unknown", "rare", "never", None]})
    baked = steps(tb.recipe("~ g", table)).prep().bake(new)["g"]
    assert baked.astype(object).fillna("-").tolist() == expected.split()


def test_unseen_levels_never_join_real_rows_that_are_called_new():
    table = pd.DataFrame({"state": ["new", "used"]})
    with pytest.raises(tb.DataError, match="already has the level 'new'"):
        tb.recipe("~ state", table).step_novel("state").prep()
