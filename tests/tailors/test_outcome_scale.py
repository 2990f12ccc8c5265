import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import inv_boxcox

import tidyboost as tb
from tests.samples import garden, regressor
from tidyboost.tailors.outcome_scale import OutcomeScale, Transform
from tidyboost.tailors.smearing import Smearing

D = garden(200).assign(y=lambda d: np.exp(d["y"] / 4).round(3) + 0.5)
FOLDS = tb.vfold_cv(D, v=2, seed=1)
RECIPE = tb.recipe("y ~ a", D)
ORIGINAL = tb.tailor().adjust_outcome_scale()
SMEARED = tb.tailor().adjust_outcome_scale(smear=True)
LM = tb.linear_reg()


def workflow(preprocessor="log(y) ~ a", tailor=ORIGINAL, spec=LM):
    return tb.workflow(preprocessor, spec).add_tailor(tailor)


def predicted(model, data=D, **options):
    return model.predict(data, **options).to_numpy().squeeze()


@pytest.mark.parametrize(
    ("preprocessor", "inverse"),
    [
        ("log(y) ~ a", np.exp),
        ("log10(y + 1) ~ a", lambda z: 10**z - 1),
        ("log(2 * y, base = 3) ~ a", lambda z: 3**z / 2),
        ("log1p(y) ~ a", np.expm1),
        ("sqrt(y) ~ a", np.square),
        ("y / (10 * 100) ~ a", lambda z: z * 1000),
        ("I(5 - y^(1/3)) ~ a", lambda z: (5 - z) ** 3),
        ("-2 / y ~ a", lambda z: -2 / z),
        (RECIPE.step_log("y", base=2, offset=3, skip=True), lambda z: 2**z - 3),
        (RECIPE.step_mutate(y="sqrt(y) * 2").step_log("y"), lambda z: (np.exp(z) / 2) ** 2),
        (RECIPE.step_normalize(tb.all_numeric()), lambda z: z * D["y"].std() + D["y"].mean()),
        (RECIPE.step_range("y", min=1, max=3), lambda z: (z - 1) / 2 * np.ptp(D.y) + D.y.min()),
    ],
)
def test_predictions_and_lms_bounds_are_the_inverse_of_the_plain_ones(preprocessor, inverse):
    plain, model = tb.workflow(preprocessor, LM).fit(D), workflow(preprocessor).fit(D)
    assert predicted(model) == pytest.approx(inverse(predicted(plain)))
    bounds = np.sort(inverse(predicted(plain, type="conf_int", level=0.5)))
    assert predicted(model, type="conf_int", level=0.5) == pytest.approx(bounds)
    found = model.augment(D)
    assert_frame_equal(found[D.columns], D)
    assert found[".resid"].equals(D["y"] - found[".pred"])


def test_box_cox_is_undone_as_scipy_does():
    recipe = RECIPE.step_BoxCox("y")
    power = recipe.prep().tidy(1)["value"].item()
    expected = inv_boxcox(predicted(tb.workflow(recipe, LM).fit(D)), power)
    assert predicted(workflow(recipe).fit(D)) == pytest.approx(expected)


@pytest.mark.parametrize("step", ["step_YeoJohnson", "step_BoxCox", "step_sqrt", "step_scale"])
@pytest.mark.parametrize("y", [D["y"], D["y"] - 2, 1e9 * D["y"] ** 0.3, -1e9 * D["y"] ** 0.3])
def test_a_model_that_recalls_its_rows_gives_back_their_outcomes(step, y):
    y = y if step in ("step_YeoJohnson", "step_scale") else y.abs()
    data = D.assign(a=np.arange(200.0), y=y)
    recipe = getattr(tb.recipe("y ~ a", data), step)("y").step_center("y")
    model = workflow(recipe, spec=tb.nearest_neighbor("regression", neighbors=1)).fit(data)
    assert predicted(model, data) == pytest.approx(y, rel=1e-6)


@pytest.mark.parametrize(
    "transform",
    [
        *(Transform(name) for name in ("log", "log1p", "exp")),
        *(Transform("power", power) for power in (-1, 0.5, 2, 3)),
        *(Transform("box_cox", power, 1.0) for power in (-2, 0, 0.5)),
        *(Transform("yeo_johnson", p, origin) for p in (-1, 0, 2, 3) for origin in (-1, 0, 1)),
    ],
)
def test_inverses_are_finite_and_monotone_everywhere(transform):
    scale, y = OutcomeScale((transform,)), np.linspace(0.1, 5, 20)
    scale = scale.limited_by(scale.forward(y))
    assert scale.backward(scale.forward(y)) == pytest.approx(y)
    found = scale.backward(np.r_[-1e300, np.linspace(-900, 900, 3601), 1e300])
    assert np.isfinite(found**2).all()
    assert (np.diff(found[::-1] if scale.decreases else found) >= 0).all()


@pytest.mark.parametrize("transform", [Transform("log"), Transform("box_cox", 0.2)])
@pytest.mark.parametrize("rows", [7, 3000])
def test_smearing_equals_the_weighted_average_over_every_residual(transform, rows):
    rng, scale = np.random.default_rng(0), OutcomeScale((transform,))
    residuals, weights, z = rng.standard_t(5, rows) / 2, rng.random(rows), np.linspace(2, 9, 9)
    smearing = Smearing.learn(residuals, weights)
    expected = np.average(scale.backward(z[:, None] + residuals), axis=1, weights=weights)
    assert smearing.mean(z, scale) == pytest.approx(expected, rel=1e-9)
    assert len(smearing.residuals) <= 20


def test_smearing_uses_held_out_residuals_and_leaves_bounds_alone():
    model = workflow(tailor=SMEARED).fit(D)
    held = model.engine_fit.calibration.design.dataset.row_metadata.source
    plain = workflow().fit(D.drop(index=held))
    factor = (D["y"] / predicted(plain))[held].mean()
    assert predicted(model) == pytest.approx(factor * predicted(plain))
    assert_frame_equal(model.predict(D, "pred_int"), plain.predict(D, "pred_int"))


def test_adjustments_apply_in_the_order_written():
    logs, start = predicted(LM.fit("log(y) ~ a", D)), tb.tailor()
    before = start.adjust_predictions_custom(".pred * 2").adjust_numeric_range(0, 1)
    found = predicted(workflow(tailor=before.adjust_outcome_scale()).fit(D))
    assert found == pytest.approx(np.exp((2 * logs).clip(0, 1)))
    after = ORIGINAL.adjust_numeric_range(1, 3).adjust_predictions_custom("round(.pred, 1)")
    assert predicted(workflow(tailor=after).fit(D)) == pytest.approx(
        np.exp(logs).clip(1, 3).round(1)
    )


@pytest.mark.parametrize("first", [True, False])
def test_a_calibration_learns_in_the_units_of_its_place(first):
    tailor = tb.tailor().adjust_numeric_calibration().adjust_outcome_scale()
    model = workflow(tailor=tailor if first else ORIGINAL.adjust_numeric_calibration()).fit(D)
    held = model.engine_fit.calibration.design.dataset.row_metadata.source
    x, y = predicted(workflow().fit(D.drop(index=held))), D["y"].to_numpy()
    x, y = (np.log(x), np.log(y)) if first else (x, y)
    line = np.polyval(np.polyfit(x[held], y[held], 1), x)
    assert predicted(model) == pytest.approx(np.exp(line) if first else line)


def test_scores_are_against_the_exact_outcome_so_workflows_can_be_ranked_and_blended():
    plain = tb.workflow("y ~ a", LM)
    flows = {"log": workflow("log10(y + 3) ~ a"), "range": workflow(RECIPE.step_range("y"))}
    found = tb.as_workflow_set(plain=plain, **flows).workflow_map(resamples=FOLDS)
    for name in flows:
        results = found.extract_workflow_set_result(name)
        rows = results.collect_predictions()
        assert rows["y"].tolist() == D["y"][rows[".row"]].tolist()
        rmse = ((rows["y"] - rows[".pred"]) ** 2).groupby(rows["id"]).mean() ** 0.5
        assert results.collect_metrics()["mean"][0] == pytest.approx(rmse.mean())
        assert_frame_equal(results.augment()[D.columns], D)
    blend = tb.stacks().add_candidates(found).blend_predictions(method="greedy").fit_members()
    assert blend.augment(D)[".resid"].mean() == pytest.approx(0, abs=0.3)


def test_members_may_undo_their_own_transformations():
    members = {"log": workflow(), "root": workflow(RECIPE.step_sqrt("y")), "plain": LM}
    each = [*(members[name].fit(D) for name in ("log", "root")), LM.fit("y ~ a", D)]
    found = predicted(tb.voting(members).fit("y ~ a", D))
    assert found == pytest.approx(np.mean([predicted(model) for model in each], axis=0))
    for name in ("log", "root"):
        bag = tb.bagging(members[name], times=3, mtry=1).fit("y ~ a", D)
        assert predicted(bag) == pytest.approx(predicted(members[name].fit(D)), rel=0.3)


@pytest.mark.parametrize("options", [{}, {"stop_metric": tb.mae}])
def test_early_stopping_is_on_the_models_scale(options):
    spec = regressor(trees=30, stop_iter=2).set_engine("xgboost", **options)
    model = workflow(spec=spec).fit(D)
    assert_frame_equal(model.validation_log, spec.fit("log(y) ~ a", D).validation_log)


def test_tuned_smearing_and_trees_equal_separate_fits():
    tailor = tb.tailor().adjust_outcome_scale(smear=tb.tune())
    wf = workflow(RECIPE.step_BoxCox("y"), tailor, regressor(trees=tb.tune()))
    grid = {"trees": [2, 6], "smear": [False, True]}
    for _, row in wf.tune_grid(FOLDS, grid=grid, metrics=tb.mae).collect_metrics().iterrows():
        alone = wf.finalize_workflow({name: row[name] for name in grid})
        scores = alone.fit_resamples(FOLDS, metrics=tb.mae).collect_metrics()
        assert row["mean"] == pytest.approx(scores["mean"].item())


def test_quantiles_are_inverted_and_adjusted_one_by_one():
    spec = LM.set_mode("quantile regression", quantile_levels=[0.1, 0.9]).set_engine("quantreg")
    tailor = ORIGINAL.adjust_numeric_range(1).adjust_predictions_custom(".pred + 1")
    expected = np.exp(predicted(spec.fit("log(y) ~ a", D))).clip(1) + 1
    assert predicted(workflow(tailor=tailor, spec=spec).fit(D)) == pytest.approx(expected)
    for refused in (
        SMEARED,
        ORIGINAL.adjust_numeric_calibration(),
        tailor.adjust_conformal_interval(),
    ):
        with pytest.raises(tb.SpecError, match="quantile"):
            workflow(tailor=refused, spec=spec).fit(D)
    with pytest.raises(tb.SpecError, match="reverses its order"):
        workflow("-y ~ a", spec=spec).fit(D)


def test_it_saves_pickles_and_wraps_for_scikit_learn(tmp_path):
    wf = workflow(RECIPE.step_YeoJohnson("y"), SMEARED.adjust_predictions_custom("pmax(.pred, 1)"))
    model, new = wf.fit(D), D[:3].assign(a=[0, np.nan, 1])
    model.save(tmp_path / "model.zip")
    for copy in tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model)):
        assert_frame_equal(copy.augment(new), model.augment(new))
    assert model.predict(new)[".pred"].isna().tolist() == [False, True, False]
    wrapped = workflow().as_sklearn().fit(D[["a"]], D["y"])
    assert wrapped.predict(D[["a"]]) == pytest.approx(predicted(workflow().fit(D)))


@pytest.mark.parametrize(
    ("preprocessor", "message"),
    [
        ("y ~ a", "nothing to undo"),
        (RECIPE.step_center("a"), "nothing to undo"),
        ("round(y) ~ a", r"round\(\) has no inverse"),
        ("y * y ~ a", "more than once"),
        ("y * 0 ~ a", "same result"),
        ("log(y / (b + 1)) ~ a", "reads 'y'.*'b'"),
        ("(y - 2)^2 ~ a", "some of its values are negative"),
        (RECIPE.step_log("y", signed=True), "cannot undo step_log"),
        (RECIPE.step_mutate(y="abs(y)"), r"step_mutate.*abs\(\)"),
        (RECIPE.step_mutate(y=lambda d: d["y"] * 2), "Python function"),
    ],
)
def test_what_cannot_be_undone_is_refused_by_name_before_any_fold(preprocessor, message):
    with pytest.raises(tb.TidyboostError, match=message):
        workflow(preprocessor).fit_resamples(FOLDS)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ORIGINAL.adjust_predictions_custom(".pred * a"), "no other column"),
        (lambda: ORIGINAL.adjust_predictions_custom(np.exp), "expression in text"),
        (lambda: ORIGINAL.adjust_predictions_custom("ifelse(.pred > 1, 'a', 'b')"), "numbers"),
        (lambda: ORIGINAL.adjust_predictions_custom("eval(.pred)"), "not available"),
        (lambda: tb.tailor().adjust_outcome_scale(held_out=0.5), "Only smearing"),
        (lambda: workflow().fit(D).predict(D, "conf_int", std_error=True), "standard error"),
        (lambda: workflow(spec=tb.logistic_reg()).fit(D), "does not apply to classification"),
        (lambda: workflow().fit(D.assign(y=pd.Categorical(D["soil"]))), "text"),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()


def test_a_set_ranks_only_workflows_that_are_scored_in_the_same_units():
    plain = {
        "price": "y ~ a",
        "formula": "log(y) ~ a",
        "step": RECIPE.step_log(tb.all_outcomes()),
        "ten": "log10(y) ~ a",
        "whole": "round(y) ~ a",
        "mutated": RECIPE.step_mutate(y="round(y)", b="a^2"),
        "ratio": "y / exp(a) ~ 1",
    }
    workflows = {name: tb.workflow(each, LM) for name, each in plain.items()}
    control = tb.control_resamples(save_pred=False)
    searched = tb.as_workflow_set(**workflows, undone=workflow()).workflow_map(
        resamples=FOLDS, metrics=tb.rmse, control=control
    )
    for ids in (["price", "undone"], ["formula", "step"], ["whole", "mutated"]):
        assert len(searched[ids].rank_results()) == 2
    for ids in (["price", "formula"], ["undone", "step"], ["formula", "ten"], ["price", "ratio"]):
        for verb in (tb.rank_results, tb.fit_best, tb.autoplot):
            with pytest.raises(tb.SpecError, match=r"different units.*adjust_outcome_scale"):
                verb(searched[ids])


def test_a_step_on_the_outcome_is_tuned_only_in_the_original_units():
    recipe, grid = RECIPE.step_log("y", offset=tb.tune()), {"offset": [0, 100]}
    with pytest.raises(tb.SpecError, match="Tuning 'offset' changes the outcome"):
        tb.workflow(recipe, LM).tune_grid(FOLDS, grid=grid)
    assert len(workflow(recipe).tune_grid(FOLDS, grid=grid).show_best()) == 2


@pytest.mark.parametrize("skip", [False, True])
def test_a_model_without_its_recipe_keeps_the_original_units(skip):
    model = workflow(RECIPE.step_log("y", skip=skip).step_center("a"), SMEARED).fit(D)
    columns, baked = [".pred", ".resid", "y"], model.extract_recipe().bake(D)
    found = pickle.loads(pickle.dumps(model.extract_fit_parsnip())).augment(baked)
    assert_frame_equal(found[columns], model.augment(D)[columns])


@pytest.mark.parametrize("tailor", [ORIGINAL, tb.tailor()])
@pytest.mark.parametrize("preprocessor", ["log(y) ~ a", RECIPE.step_log("y")])
def test_the_log_of_zero_is_blamed_on_the_transformation(preprocessor, tailor):
    with pytest.raises(tb.DataError, match=r"Once transformed.* 1 row.*log1p"):
        workflow(preprocessor, tailor).fit(D.assign(y=np.arange(len(D))))
