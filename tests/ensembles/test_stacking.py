import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import tidyboost as tb
from tests.ensembles.spies import PREDICTIONS, noise, numbers, spy, values
from tidyboost.ensembles import cross_fitting


@pytest.mark.parametrize("passthrough", [False, True])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_stack_equals_scikit_learns_on_the_same_inner_folds(classes, passthrough, monkeypatch):
    sides, real = [], cross_fitting.inner_folds
    monkeypatch.setattr(
        cross_fitting, "inner_folds", lambda *a, **k: sides.extend(real(*a, **k)) or sides
    )
    train, new = numbers(classes), numbers(classes, seed=1)[["a", "b"]]
    members, meta = {"line": Ridge(), "near": KNeighborsRegressor()}, Ridge()
    if classes:  # RidgeClassifier has decision values only
        members, meta = (
            {"line": RidgeClassifier(), "near": KNeighborsClassifier()},
            LogisticRegression(),
        )
    wrapped = {name: tb.from_sklearn(each) for name, each in members.items()}
    spec = tb.stacking(wrapped, meta=tb.from_sklearn(meta), v=4, passthrough=passthrough)
    ours = spec.fit("y ~ .", train)
    kind = StackingClassifier if classes else StackingRegressor
    theirs = kind(list(members.items()), meta, cv=sides, passthrough=passthrough)
    theirs.fit(train[["a", "b"]], train["y"])

    assert len(sides) == 4
    expected = theirs.predict_proba(new) if classes else theirs.predict(new)
    np.testing.assert_allclose(values(ours, new), expected, atol=1e-8, rtol=0)


def memory(**args):
    near = tb.nearest_neighbor("classification", neighbors=1)
    return tb.stacking({"near": near}, **args)


LAYERS = {
    "one layer": memory(),
    "as a member": tb.stacking({"inner": memory(v=3)}, v=3),
    "as the meta-model": memory(meta=memory(v=3, passthrough=True), passthrough=True),
}


@pytest.mark.parametrize("copies", ["none", "bootstrap", "upsampling"])
@pytest.mark.parametrize("layers", LAYERS)
def test_remembering_a_random_outcome_earns_nothing(layers, copies):
    spec, table = LAYERS[layers], noise(400, share=0.25 if copies == "upsampling" else 0.5)
    if copies == "bootstrap":
        model = spec.last_fit("y ~ .", tb.bootstraps(table, times=1)[0]).extract_workflow()
    else:
        steps = tb.recipe("y ~ .", table)
        model = spec.fit(steps.step_upsample("y") if copies == "upsampling" else steps, table)

    # The members know every one of these rows, so a leak would make the stack sure of them.
    prob = values(model, table)
    earned = np.where(table["y"] == "yes", prob[:, 1], prob[:, 0])
    assert pd.Series(earned).groupby(table["y"]).mean().mean() < 0.6


def test_inner_folds_keep_to_groups_and_to_time():
    table = numbers().assign(a=np.arange(120.0), b=np.arange(120) % 15)
    tb.stacking({"spy": spy()}).fit("y ~ .", table, group="b")
    assert len(PREDICTIONS) == 5
    assert not any(set(seen["b"]) & set(asked["b"]) for seen, asked in PREDICTIONS)

    tb.stacking({"spy": spy()}, v=3).fit("y ~ .", table.sample(frac=1, random_state=0), ordered="a")
    assert len(PREDICTIONS) == 3
    assert all(seen["a"].max() < asked["a"].min() for seen, asked in PREDICTIONS)


@pytest.mark.parametrize("wrap", [lambda s: s, tb.bagging, lambda s: tb.voting({"s": s})])
def test_smote_above_a_stack_is_refused(wrap):
    table = noise(share=0.2)
    with pytest.raises(tb.SpecError, match=r"would leak.*members' own recipes"):
        wrap(memory()).fit(tb.recipe("y ~ .", table).step_smote("y"), table)


@pytest.mark.parametrize("wrap", [tb.bagging, lambda s: tb.voting({"s": tb.bagging(s)})])
@pytest.mark.parametrize(
    "member",
    [
        tb.boost_tree("classification", stop_iter=2),
        tb.workflow("y ~ .", tb.logistic_reg()).add_tailor(
            tb.tailor().adjust_probability_calibration()
        ),
    ],
)
def test_smote_above_a_member_that_holds_rows_out_is_refused(member, wrap):
    table = noise(share=0.2)
    with pytest.raises(tb.SpecError, match=r"would leak.*members' own recipes"):
        wrap(member).fit(tb.recipe("y ~ .", table).step_smote("y"), table)


def test_smote_in_a_member_is_fine():
    table = noise(share=0.2)
    member = tb.workflow(tb.recipe("y ~ .", table).step_smote("y"), tb.logistic_reg())
    model = tb.stacking({"balanced": member}).fit("y ~ .", table)

    assert values(model, table)[:, 1].mean() == pytest.approx(
        (table["y"] == "yes").mean(), abs=0.01
    )


def test_a_forest_and_a_scaled_svm_classify_iris():
    iris = load_iris(as_frame=True).frame
    scaled = tb.recipe("target ~ .", iris).step_normalize(tb.all_predictors())
    members = {"forest": tb.rand_forest(trees=10), "svm": tb.workflow(scaled, tb.svm_linear())}
    spec = tb.stacking(members, meta=tb.multinom_reg(penalty=0.1))
    plan = tb.vfold_cv(iris, v=5, strata="target", seed=1)

    results = spec.fit_resamples("target ~ .", plan, metrics=tb.accuracy)
    assert results.collect_metrics()["mean"].item() == pytest.approx(0.95, abs=0.025)


def test_the_default_meta_model_ignores_the_outcomes_units():
    spec, table = tb.stacking({"line": tb.linear_reg(), "tree": tb.decision_tree()}), numbers()
    plain, tiny = (spec.fit("y ~ .", table.assign(y=table["y"] * unit)) for unit in (1, 1e-6))

    np.testing.assert_allclose(values(tiny, table) * 1e6, values(plain, table), atol=1e-3)
    assert plain.tidy()["term"].tolist() == ["(Intercept)", "line", "tree"]


def test_rare_levels_and_classes_in_inner_folds_are_no_trouble():
    table = numbers(2).assign(kind=["rare", *"xy" * 59, "x"])
    table.loc[3, "y"] = "single"
    members = {"plane": tb.svm_linear(), "y": tb.decision_tree()}

    assert (
        tb.stacking(members, mode="classification")
        .fit("y ~ .", table)
        .predict(table)
        .notna()
        .all(axis=None)
    )


@pytest.mark.parametrize(
    "meta", [tb.logistic_reg(), tb.logistic_reg(engine="glmnet", penalty=0.1)], ids=repr
)
def test_a_two_class_meta_model_refuses_three_before_any_member_is_fitted(meta, monkeypatch):
    stack = tb.stacking({"tree": tb.decision_tree()}, meta=meta, mode="classification")
    table = numbers(3).astype({"y": "category"})
    assert stack.fit("y ~ .", table[table["y"] != "q"]).outcome.levels
    monkeypatch.setattr(cross_fitting, "inner_folds", None)
    with pytest.raises(tb.DataError, match=r"In 'meta'.*Use multinom_reg"):
        stack.fit("y ~ .", table)
