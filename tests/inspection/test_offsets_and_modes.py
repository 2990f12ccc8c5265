"""Explanations and scikit-learn's form, with an offset, of quantiles and of censored times."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=80), "z": rng.random(80), "e": rng.uniform(0.1, 3, 80)})
DATA["y"] = rng.poisson(DATA["e"] * np.exp(1 + DATA["x"]))
DATA["t"], DATA["s"] = rng.exponential(np.exp(2 * DATA["x"])), rng.random(80) < 0.7
FORMULA = "y ~ x + z + offset(log(e))"
QUANTILES = tb.boost_tree(trees=5).set_mode("quantile regression", [0.1, 0.9])
MODELS = {
    "offset": (FORMULA, tb.poisson_reg()),
    "quantiles": ("y ~ x + z", QUANTILES),
    "censored": ("Surv(t, s) ~ x + z", tb.survival_reg()),
}


@pytest.mark.parametrize(("formula", "spec"), MODELS.values(), ids=MODELS)
def test_permutation_and_partial_dependence_follow_the_predictions(formula, spec):
    model = spec.fit(formula, DATA)
    importance = model.vi(method="permute", train=DATA, nsim=3)
    assert importance["Variable"].tolist() == ["x", "z"] and importance["Importance"][0] > 0
    means = np.transpose([model.predict(DATA.assign(x=x)).mean() for x in (0.0, 1.0)])
    found = model.partial_dependence(DATA, "x", grid=[0.0, 1.0])
    assert found[".yhat"].to_numpy() == pytest.approx(means.ravel())
    assert (".quantile_level" in found) == bool(spec.quantile_levels)


def test_permutation_scores_survival_at_one_time():
    model = tb.survival_reg().fit("Surv(t, s) ~ x + z", DATA)
    importance = model.vi(method="permute", train=DATA, eval_time=1, nsim=3)
    assert importance["Variable"].tolist() == ["x", "z"] and importance["Importance"][0] > 0
    with pytest.raises(tb.SpecError, match="Give one `eval_time`"):
        model.vi(method="permute", train=DATA, eval_time=[1, 2])


def test_a_predictor_that_is_also_in_the_offset_changes_both():
    model = tb.poisson_reg().fit("y ~ e + offset(log(e))", DATA)
    found = model.partial_dependence(DATA, "e", grid=[2.0])[".yhat"].item()
    assert found == pytest.approx(model.predict({"e": 2.0})[".pred"].item())


def test_shap_values_sum_to_the_margin_with_its_offset():
    spec = tb.boost_tree("regression", trees=5).set_engine("xgboost", objective="count:poisson")
    model = spec.fit(FORMULA, DATA)
    margin = np.log(model.predict(DATA)[".pred"].to_numpy())
    assert model.shap_values(DATA).sum(axis=1).to_numpy() == pytest.approx(margin, abs=1e-4)


def test_shap_values_and_trees_name_their_quantile():
    model = QUANTILES.fit("y ~ x + z", DATA)
    sums = model.shap_values(DATA).set_index(".quantile_level", append=True).sum(axis=1).unstack()
    assert sums.to_numpy() == pytest.approx(model.predict(DATA).to_numpy(), abs=1e-4)
    assert model.plot_tree().labels.title.endswith("quantile 0.1")


def test_the_parts_of_a_workflow_keep_its_offset():
    recipe = tb.recipe(FORMULA, DATA).step_center("x")
    workflow = tb.workflow(recipe, tb.poisson_reg())
    model, x = workflow.fit(DATA), DATA[["x", "z", "e"]]
    expected = pytest.approx(model.predict(DATA)[".pred"].to_numpy())
    baked = model.extract_recipe().bake(x)
    assert model.extract_fit_parsnip().predict(baked)[".pred"].to_numpy() == expected
    assert workflow.as_sklearn().fit(x, DATA["y"]).predict(x) == expected
    with pytest.raises(tb.SpecError, match="cannot hand on"):
        recipe.as_sklearn().fit(x)


def test_scikit_learn_gets_one_quantile_and_no_censored_times():
    median = tb.workflow("y ~ x", QUANTILES.set_mode("quantile regression", 0.5))
    found = median.as_sklearn().fit(DATA[["x"]], DATA["y"]).predict(DATA[["x"]])
    assert found == pytest.approx(median.fit(DATA).predict(DATA)[".pred_0.5"].to_numpy())
    for name, message in ("quantiles", "one number"), ("censored", "censored times"):
        with pytest.raises(tb.SpecError, match=message):
            tb.workflow(*MODELS[name]).as_sklearn()


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost"])
def test_plotted_trees_have_each_quantile_in_order(engine):
    pytest.importorskip(engine)
    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    spec = tb.boost_tree(trees=1, tree_depth=1, min_n=1, engine=engine)
    model = spec.set_mode("quantile regression", levels).fit("t ~ x", DATA)
    with mock.patch("tidyboost.inspection.tree_plot.plot_boxes") as drawn:
        model.plot_tree(1 if engine == "catboost" else 5)
    root, title = drawn.call_args.args
    if engine == "catboost":  # whose one tree serves all the levels
        for leaf in root.children:
            assert [line.split(":")[0] for line in leaf.lines[:5]] == [
                f"quantile {level}" for level in levels
            ]
    else:
        assert title.endswith("quantile 0.9")
        low, high = (float(leaf.lines[0]) for leaf in root.children)
        ends = model.predict({"x": [-9, 9]})[".pred_0.9"]
        assert high - low == pytest.approx(ends[1] - ends[0], rel=0.02)
