"""Feature selection, and that the steps which see the outcome leave noise at chance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import tidyboost as tb

ALL = tb.all_predictors()
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(200, 4)), columns=list("abcd")).assign(
    g=RANDOM.choice(list("uvw"), 200),
    y=lambda d: 3 * d["c"] + 4 * (d["g"] == "w") + d["a"] / 2 + RANDOM.normal(size=200) / 5,
)
base = tb.recipe("y ~ .", TABLE)


def kept(rec):
    return list(rec.prep(seed=1).bake(None, ALL))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (tb.linear_reg(), "model"),
        (tb.linear_reg(penalty=0.1).set_engine("glmnet"), "model"),
        (tb.rand_forest(trees=20), "model"),
        (tb.boost_tree(trees=20, stop_iter=3), "model"),
        (tb.boost_tree(), "shap"),
        (tb.bagging(tb.decision_tree(), times=3), "model"),
        (tb.from_sklearn(DecisionTreeRegressor()), "model"),
        (tb.nearest_neighbor(), "permute"),
    ],
)
def test_any_model_finds_the_columns_that_matter(model, method):
    assert kept(base.step_select_vip(ALL, model=model, top_p=2, method=method)) == ["c", "g"]


def test_the_scores_are_those_of_vi_with_the_same_weights():
    table = TABLE.drop(columns="g").assign(w=np.arange(200) % 4)
    weights, spec = tb.importance_weights("w"), tb.linear_reg()
    rec = tb.recipe("y ~ .", table).step_select_vip(ALL, model=spec, top_p=1)
    ready = spec.fit(rec, table, case_weights=weights).extract_recipe()
    expected, found = (
        spec.fit("y ~ .", table, case_weights=weights).vi(),
        ready.tidy(1, type="scores"),
    )
    assert found["variable"].tolist() == expected["Variable"].tolist()
    assert found["score"].tolist() == pytest.approx(expected["Importance"].tolist())
    assert ready.tidy(1)["terms"].tolist() == ["a", "b", "d"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"top_p": 99}, "abcdg"),
        ({"threshold": 0.5}, "acg"),
        ({"cutoff": 10}, "acg"),
        ({"top_p": 1, "cutoff": 1e9}, "c"),
    ],
)
def test_each_rule_keeps_its_columns(rule, expected):
    assert kept(base.step_select_vip(ALL, model=tb.linear_reg(), **rule)) == list(expected)


def test_a_search_over_top_p_ranks_once_a_fold_and_scores_as_separate_fits_do():
    sizes = []

    class Counted(DecisionTreeRegressor):
        def fit(self, x, y):
            sizes.append(len(y))
            return super().fit(x, y)

    def workflow(top_p):
        model = tb.from_sklearn(Counted(random_state=0))
        return tb.workflow(base.step_select_vip(ALL, model=model, top_p=top_p), tb.linear_reg())

    folds = tb.vfold_cv(TABLE, v=2, seed=1)
    shared = workflow(tb.tune()).tune_grid(folds, grid=4, metrics=tb.rmse).collect_metrics()
    assert sorted(sizes) == [100, 100, 200]
    for top_p, mean in zip(shared["top_p"], shared["mean"], strict=True):
        alone = workflow(top_p).fit_resamples(folds, metrics=tb.rmse).collect_metrics()
        assert mean == pytest.approx(alone["mean"].item())


# With so many columns for the rows, a step that saw the scored rows would separate them well.
NOISE = pd.DataFrame(RANDOM.normal(size=(300, 400))).add_prefix("x")
NOISE["y"] = pd.Categorical(RANDOM.permutation(["yes", "no"] * 150), ["yes", "no"])
noise = tb.recipe("y ~ .", NOISE)
STEPS = {
    "pls": noise.step_pls(ALL),
    "select_vip": noise.step_select_vip(ALL, model=tb.svm_linear(), top_p=40),
    "rose": tb.recipe("y ~ x0 + x1 + x2", NOISE).step_rose(
        "y", over_ratio=3, minority_smoothness=0.02, majority_smoothness=0.02
    ),
}
BOOSTER = tb.boost_tree("classification", trees=25, tree_depth=8)


@pytest.mark.parametrize("step", STEPS)
def test_noise_is_at_chance_in_resampling(step):
    folds = tb.vfold_cv(NOISE, v=3, seed=1)
    results = BOOSTER.fit_resamples(STEPS[step], folds, metrics=tb.roc_auc)
    assert results.collect_metrics()["mean"].item() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("step", STEPS)
def test_early_stopping_finds_nothing_to_learn_in_noise(step):
    spec = BOOSTER.set_args(stop_iter=30, validation=0.4)
    losses = spec.fit(STEPS[step], NOISE, seed=1).engine_fit.losses
    assert np.min(losses) > 0.9 * np.log(2)


@pytest.mark.parametrize("step", STEPS)
def test_calibration_finds_that_noise_says_nothing(step):
    tailor = tb.tailor().adjust_probability_calibration()
    model = tb.workflow(STEPS[step], BOOSTER).add_tailor(tailor).fit(NOISE, seed=1)
    assert model.predict(NOISE, type="prob")[".pred_yes"].std() < 0.2


@pytest.mark.parametrize("step", STEPS)
def test_a_stack_trusts_no_member_on_noise_and_takes_no_such_step_above_it(step):
    members = {"learned": tb.workflow(STEPS[step], BOOSTER), "none": tb.null_model()}
    model = tb.stacking(members, v=3).fit("y ~ .", NOISE, seed=1)
    assert model.predict(NOISE, type="prob")[".pred_yes"].std() < 0.2
    with pytest.raises(tb.SpecError, match="would leak above"):
        tb.stacking({"a": BOOSTER, "b": tb.null_model()}).fit(STEPS[step], NOISE)


def test_out_of_bag_scores_are_refused_below_a_step_that_saw_every_outcome():
    model = tb.rand_forest("classification", trees=5).fit(STEPS["pls"], NOISE)
    with pytest.raises(tb.SpecError, match="too good"):
        model.oob_metrics()


LINE = tb.linear_reg()
timed = tb.recipe("Surv(t, e) ~ a + b", TABLE.assign(t=1.0, e=True))
offset = tb.recipe("y ~ a + b + offset(d)", TABLE)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: base.step_select_vip(ALL, model=LINE), "needs `top_p`, `threshold` or `cutoff`"),
        (lambda: base.step_select_vip(ALL, model=LINE, top_p=1, threshold=0.5), "not both"),
        (lambda: base.step_select_vip(ALL, model="ranger", top_p=1), "not str"),
        (lambda: base.step_select_vip(ALL, model=tb.mlp(epochs=tb.tune()), top_p=1), "be tuned"),
        (lambda: base.step_select_vip(tb.everything(), model=LINE, top_p=1), "would leak"),
        (lambda: base.step_select_vip(ALL, model=tb.nearest_neighbor(), top_p=1), "'permute'.$"),
        (lambda: base.step_select_vip(ALL, model=LINE, top_p=1).code(), "holds a model"),
        (lambda: timed.step_select_vip(ALL, model=LINE, top_p=1), "censored times"),
        (lambda: timed.step_pls(ALL), "censored times"),
        (lambda: offset.step_pls(ALL), "no account of the offset"),
        (lambda: offset.step_rose("a"), "no offset to give them"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(tb.SpecError, match=message):
        make().prep()
