"""An offset reaches the engine beside its own row, in training and in prediction."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.data.formulas import read_formula
from tidyboost.data.variables import offset_text

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=60), "e": rng.uniform(0.1, 3, 60), "z": rng.random(60)})
DATA["y"] = 1 + 2 * DATA["x"] + np.log(DATA["e"]) + rng.normal(0, 0.1, 60)
FORMULA = "y ~ x + offset(log(e))"


def by_hand(train, new, offset=lambda d: np.log(d["e"])):
    slope, intercept = np.polyfit(train["x"], train["y"] - offset(train), 1)
    return (intercept + slope * new["x"] + offset(new)).to_numpy()


def predicted(model, data=DATA):
    return model.predict(data)[".pred"].to_numpy()


@pytest.mark.parametrize(
    ("right", "columns", "offsets", "intercept"),
    [
        ("x + offset(log(e))", ("x",), "offset(log(e))", True),
        ("offset(e) + x * z", ("x", "z"), "offset(e)", True),
        ("offset(e)", (), "offset(e)", True),
        ("0 + offset(e) + x", ("x",), "offset(e)", False),
        ("offset(e) - 1 + x", ("x",), "offset(e)", False),
        ("offset(e) + offset(2 * z) + offset(e)", (), "offset(e) + offset(2 * z)", True),
        (". + offset(log(e))", ("x", "z"), "offset(log(e))", True),
        (". + e + offset(log(e))", ("x", "z", "e"), "offset(log(e))", True),
    ],
)
def test_an_offset_is_no_term(right, columns, offsets, intercept):
    inputs = read_formula(f"y ~ {right}", list(DATA))
    assert (inputs.columns, offset_text(inputs.offsets)) == (columns, offsets)
    assert inputs.terms.intercept == intercept


@pytest.mark.parametrize(
    "right",
    ["x - offset(e)", "x:offset(e)", "offset(e) * x", "(x + offset(e))^2", "offset()",
     "offset(e, z)", "I(offset(e))", "x + offset(log(y))"],
)  # fmt: skip
def test_a_misplaced_offset_is_refused(right):
    with pytest.raises(tb.FormulaError, match="offset"):
        read_formula(f"y ~ {right}", list(DATA))


def test_several_offsets_add_up():
    model = tb.linear_reg().fit("y ~ . + offset(log(e)) + offset(z)", DATA)
    assert predicted(model) == pytest.approx(by_hand(DATA, DATA, lambda d: np.log(d.e) + d.z))


def test_each_fold_is_fitted_and_scored_with_its_own_offsets():
    folds = tb.vfold_cv(DATA, v=3, seed=1)
    scores = tb.linear_reg().fit_resamples(FORMULA, folds, metrics=tb.rmse)
    errors = [by_hand(f.analysis(), f.assessment()) - f.assessment()["y"] for f in folds]
    expected = np.mean([np.sqrt(np.mean(each**2)) for each in errors])
    assert scores.collect_metrics()["mean"].item() == pytest.approx(expected)


def test_new_rows_need_a_finite_offset():
    model = tb.linear_reg().fit(FORMULA, DATA)
    new = pd.DataFrame({"x": [0, 0, 0, None], "e": [1, 0, None, 1]})
    assert np.isnan(predicted(model, new)).tolist() == [False, True, True, True]
    assert predicted(model, DATA[["x", "e"]].to_numpy()) == pytest.approx(predicted(model))
    with pytest.raises(tb.DataError, match="'e'"):
        model.predict(new[["x"]])


@pytest.mark.parametrize("exposure", [0, -1, np.nan])
def test_training_rows_need_a_finite_offset(exposure):
    data = DATA.assign(e=np.r_[exposure, DATA["e"][1:]])
    with pytest.raises(tb.DataError, match=r"offset\(log\(e\)\) is missing or infinite in 1 row"):
        tb.linear_reg().fit(FORMULA, data)


def test_models_that_cannot_use_an_offset_refuse_it():
    for spec in tb.decision_tree("regression"), tb.bag_tree("regression"), tb.auto_ml("regression"):
        with pytest.raises(tb.SpecError, match="cannot use an offset"):
            spec.fit(FORMULA, DATA)
    with pytest.raises(tb.SpecError, match="3 classes"):
        tb.multinom_reg().fit(FORMULA, DATA.assign(y=list("abc") * 20))
    with pytest.raises(tb.DataError, match="an offset is a number"):
        tb.linear_reg().fit("y ~ x + offset(z)", DATA.assign(z="a"))


def test_a_recipe_takes_an_offset_from_its_formula_or_by_role(tmp_path):
    logged = DATA.assign(z=np.log(DATA["e"]))
    by_role = tb.recipe("y ~ x + z", logged).update_role("z", new_role="offset")
    for recipe in by_role, tb.recipe(FORMULA, logged):
        recipe = recipe.step_naomit().step_normalize(tb.all_numeric_predictors())
        model = tb.linear_reg().fit(recipe, logged)
        model.save(tmp_path / "model.tb")
        assert predicted(tb.load(tmp_path / "model.tb"), logged) == pytest.approx(
            by_hand(DATA, DATA)
        )
        scope = {"data": logged}
        exec(recipe.code(), scope)
        assert scope["rec"] == recipe


def test_the_offset_follows_its_row_through_row_steps():
    recipe = tb.recipe(FORMULA, DATA).step_filter("x > -1").step_filter(lambda d: d["x"] < 1)
    expected = by_hand(DATA[DATA["x"].abs() < 1], DATA)
    assert predicted(tb.linear_reg().fit(recipe, DATA)) == pytest.approx(expected)


def test_a_step_may_exclude_the_offset_by_name_and_baking_keeps_it():
    recipe = tb.recipe(FORMULA, DATA).step_center(tb.all_numeric(), -tb.all_of("e", "y"))
    baked = recipe.step_select("x", "y", "e").prep().bake(DATA)
    assert baked["e"].equals(DATA["e"]) and baked["x"].mean() == pytest.approx(0)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda r: r.step_log("e"), "selects 'e', but no step may read or change an offset"),
        (lambda r: r.step_normalize(tb.all_numeric()), "selects 'e'"),
        (lambda r: r.step_mutate(w="x / e"), "selects 'e'"),
        (lambda r: r.step_filter(lambda d: d["e"] > 1), "reads 'e'"),
        (lambda r: r.step_mutate(e="x"), "selects 'e'"),
        (lambda r: r.step_impute_knn("x", impute_with="e"), "selects 'e'"),
        (lambda r: r.step_mutate(o="log(x)", role="offset"), "cannot make an offset"),
        (lambda r: r.step_lencode_mixed(tb.all_nominal_predictors()), "no account of the offset"),
        (lambda r: r.step_smote("y"), "has no offset to give"),
        (lambda r: r.add_role("e"), "cannot also have the role 'predictor'"),
        (lambda r: r.update_role("e", new_role="id"), "must keep"),
    ],
)
def test_no_step_may_learn_from_an_offset_or_change_it(add, message):
    recipe = add(tb.recipe(FORMULA, DATA))
    for use in recipe.prep, lambda: tb.linear_reg().fit(recipe, DATA):
        with pytest.raises(tb.SpecError, match=message):
            use()


def test_a_model_saved_when_the_role_did_nothing_predicts_as_it_did():
    # Saved in format 2, from recipe("y ~ .").update_role("z", new_role="offset") and y = 1 + 2x.
    model = tb.load(Path(__file__).with_name("idle_offset_role.zip"))
    for new in {"x": 3, "z": 10}, {"x": 3}:
        assert predicted(model, new) == pytest.approx([7])


def test_a_checkpoint_tells_offsets_apart(tmp_path):
    control = tb.control_resamples(checkpoint=tmp_path / "search")
    folds, changed = (tb.vfold_cv(each, v=2, seed=1) for each in (DATA, DATA.assign(e=DATA["z"])))
    tb.linear_reg().fit_resamples(FORMULA, folds, control=control)
    with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
        tb.linear_reg().fit_resamples(FORMULA, changed, control=control)
