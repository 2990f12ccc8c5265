"""The recipes that `auto_recipe` writes, fitted with each sort of model."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import Ridge

import tidyboost as tb

pytestmark = pytest.mark.filterwarnings("ignore::tidyboost.UnseenLevelWarning")

WORDS = np.array(["great", "awful", "tea", "box", "cold", "very", "the", "was", "late", "milk"])
BOOSTER = tb.boost_tree(mode="regression", trees=20, tree_depth=2)
LASSO = tb.linear_reg(penalty=0.03).set_engine("glmnet")
MODELS = {
    "booster": BOOSTER,
    "lasso": LASSO,
    "lm": tb.linear_reg(),
    "forest": tb.rand_forest(mode="regression", trees=10).set_engine("sklearn"),
    "svm": tb.svm_rbf(mode="regression"),
    "estimator": tb.from_sklearn(Ridge()),
    "ensemble": tb.voting({"booster": BOOSTER, "lasso": LASSO}),
}


def raw_table(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    words, shop = rng.choice(WORDS, (rows, 7)), rng.integers(50, size=rows)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=rows), "s")
    amount = rng.lognormal(sigma=1.5, size=rows)
    return pd.DataFrame(
        {
            "order_id": np.arange(rows) + 1000 * seed,
            "review": [" ".join(row) for row in words],
            "shop": [f"s{each}" for each in shop],
            "zip": rng.integers(10_000, 10_060, rows),
            "when": when.strftime("%Y-%m-%d %H:%M:%S"),
            "amount": amount,
            "total": amount,
            "ratio": np.where(rng.random(rows) < 0.05, np.inf, rng.random(rows)),
            "size": pd.Categorical(rng.choice([*"SML"], rows), [*"SML"], ordered=True),
            "sex": rng.choice(["Male", "male", "Female"], rows),
            "gift": rng.choice(np.array([True, False, None]), rows),
            "paid": rng.random(rows) < 0.5,
            "rare": np.where(np.arange(rows) < 2, np.arange(rows), np.nan),
            "country": "UK",
            "y": (words == "great").sum(axis=1) + shop % 2 + rng.normal(size=rows) / 4,
        }
    )


TRAIN, TEST = raw_table(), raw_table(seed=1)


def fitted(model, data=TRAIN, formula="y ~ ."):
    return tb.workflow(tb.auto_recipe(formula, data, model), model).fit(data)


def step_names(recipe):
    return [step.name for step in recipe.steps]


@pytest.mark.filterwarnings("ignore:.*(rank|linear combination)")
@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_model_learns_from_a_raw_table_and_predicts_any_new_row(model):
    fit = fitted(model)
    new = TEST.drop(columns=["order_id", "total", "country", "y"])
    assert tb.rsq_vec(TEST["y"], fit.predict(new).iloc[:, 0]) > 0.3
    odd = new.head(3).astype(object)
    odd.iloc[0] = None
    odd.loc[1, ["review", "shop", "size", "sex", "when", "zip"]] = ["", "new", "XL", "x", "", 1]
    assert np.isfinite(fit.predict(odd).to_numpy()).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_classes_are_learned_too(classes):
    train, test = (t.assign(y=pd.qcut(t["y"], classes, [*"abc"][:classes])) for t in (TRAIN, TEST))
    predicted = fitted(BOOSTER.set_mode("classification"), train).predict(test).iloc[:, 0]
    assert tb.accuracy_vec(test["y"], predicted) > 1 / classes + 0.2


@pytest.mark.parametrize("model", [BOOSTER, LASSO])
def test_noise_scores_at_chance(model):
    noise = TRAIN.assign(y=np.random.default_rng(2).normal(size=len(TRAIN)))
    tb.set_seed(0)
    workflow = tb.workflow(tb.auto_recipe("y ~ .", noise, model), model)
    results = workflow.fit_resamples(tb.vfold_cv(noise, v=3), metrics=tb.metric_set(tb.rmse))
    assert results.collect_metrics()["mean"].item() > 0.98 * noise["y"].std()


def test_the_recipe_does_not_depend_on_the_outcome():
    codes = {tb.auto_recipe("y ~ .", TRAIN.assign(y=y)).code() for y in (TRAIN["shop"], 1.0)}
    assert len(codes) == 1


def test_the_printed_recipe_says_why_columns_are_left_out():
    assert repr(
        tb.auto_recipe("y ~ .", TRAIN[["order_id", "amount", "total", "country", "y"]])
    ) == (
        "Recipe (1 predictor, 1 outcome, 3 left out)\n"
        "  Left out 'order_id': an ID\n"
        "  Left out 'total': a copy of 'amount'\n"
        "  Left out 'country': a constant"
    )


def test_a_model_gets_only_the_steps_that_it_needs():
    table = TRAIN[["amount", "y"]]
    found = {name: step_names(tb.auto_recipe("y ~ .", table, MODELS[name])) for name in MODELS}
    assert found["booster"] == found["forest"] == []
    assert found["lm"] == ["impute_median"]
    assert found["svm"] == found["estimator"] == ["YeoJohnson", "impute_median", "normalize"]


@pytest.mark.parametrize("model", [BOOSTER, MODELS["svm"]])
def test_its_code_a_pickle_and_a_saved_file_all_predict_the_same(model, tmp_path):
    recipe = tb.auto_recipe("y ~ .", TRAIN, model)
    tb.set_seed(0)
    fit = tb.workflow(pickle.loads(pickle.dumps(recipe)), model).fit(TRAIN)
    fit.save(tmp_path / "model.tb")
    pd.testing.assert_frame_equal(tb.load(tmp_path / "model.tb").predict(TEST), fit.predict(TEST))
    scope = {"data": TRAIN}
    exec(recipe.code(), scope)
    assert [each for each in scope.values() if isinstance(each, tb.Recipe)] == [recipe]


def test_a_formula_can_choose_and_transform_columns():
    table = TRAIN.assign(y=np.exp(TRAIN["y"]))
    formula = "log(y) ~ log(amount) + factor(zip %% 3) + order_id"
    expected = tb.linear_reg().fit(formula, table).predict(TEST)
    pd.testing.assert_frame_equal(fitted(tb.linear_reg(), table, formula).predict(TEST), expected)


def test_names_that_steps_reserve_or_would_make_do_no_harm():
    table = TRAIN[["ratio", "when", "amount", "shop", "sex", "y"]].set_axis(
        ["role", "a`b", "a`b_decimal_day", "id", "id_effect", "y"], axis=1
    )
    assert np.isfinite(fitted(LASSO, table).predict(table).to_numpy()).all()


def test_a_skewed_column_can_hold_the_case_weights():
    table, model = TRAIN[["amount", "ratio", "y"]], MODELS["estimator"]
    workflow = tb.workflow(tb.auto_recipe("y ~ .", table, model), model).add_case_weights(
        tb.importance_weights("amount")
    )
    assert len(workflow.fit(table).predict(table[["ratio"]])) == len(table)


@pytest.mark.parametrize("rows", [2, 8, 35])
def test_a_tiny_table_fits(rows):
    for model in (BOOSTER, LASSO):
        fit = fitted(model, TRAIN.head(rows).drop(columns="ratio"))
        assert np.isfinite(fit.predict(TEST).to_numpy()).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.auto_recipe("y ~ amount * sex", TRAIN), "step_interact"),
        (lambda: tb.auto_recipe("I(y / amount) ~ sex", TRAIN), "several columns"),
        (lambda: tb.auto_recipe("factor(role) ~ y", TRAIN.assign(role=1)), "Rename it"),
        (lambda: tb.auto_recipe("y ~ country", TRAIN), "country.* is a constant"),
        (lambda: tb.auto_recipe("y ~ .", TRAIN.head(0)), "no rows"),
        (lambda: tb.auto_recipe("y ~ .", TRAIN, tb.boost_tree), r"Call it, with \(\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(tb.TidyboostError, match=message):
        call()


def test_free_text_that_would_become_indicators_points_to_auto_recipe():
    table = TRAIN[["review", "y"]]
    for preprocessor in ("y ~ .", tb.recipe("y ~ .", table).step_dummy(tb.all_nominal())):
        with pytest.raises(tb.DataError, match=r"'review' holds free text.*auto_recipe"):
            tb.workflow(preprocessor, BOOSTER).fit(table)
    BOOSTER.fit("y ~ factor(review)", table)


@pytest.mark.parametrize(("model", "reduced"), [(LASSO, False), (MODELS["svm"], True)])
def test_sparse_columns_stay_sparse_unless_the_model_wants_few(model, reduced):
    matrix = scipy.sparse.random_array((100, 600), density=0.02, rng=0)
    table = pd.DataFrame.sparse.from_spmatrix(matrix).fillna(0).add_prefix("w")
    table = table.assign(amount=TRAIN["amount"], y=TRAIN["y"])
    prepared = tb.auto_recipe("y ~ .", table, model).prep()
    assert prepared.tidy(1)["terms"].tolist() == ["amount"]
    assert len(prepared.learned.predictors) == (31 if reduced else 601)
