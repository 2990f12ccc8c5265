"""An ensemble treats new rows, rare classes and odd units as its members would alone."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.ensembles.spies import numbers, values

RNG = np.random.default_rng(5)
X = RNG.normal(size=1500)
RARE = pd.DataFrame(
    {"x": X, "y": pd.Categorical.from_codes((X + RNG.normal(size=1500) < 2.2) * 1, ["yes", "no"])}
)
CALIBRATION = tb.tailor().adjust_probability_calibration()
GLM = tb.logistic_reg()
CALIBRATED = tb.workflow("y ~ .", GLM).add_tailor(CALIBRATION)
BALANCED = tb.recipe("y ~ .", RARE).step_downsample("y")
LINE, TREE = tb.linear_reg(), tb.decision_tree("regression", engine="sklearn", tree_depth=3)
ENSEMBLES = {
    "bag": tb.bagging(TREE, times=3),
    "vote": tb.voting({"line": LINE, "tree": TREE}),
    "stack": tb.stacking({"line": LINE, "tree": TREE}, v=2),
}


@pytest.mark.parametrize("step", ["step_downsample", "step_upsample", "step_smote"])
@pytest.mark.parametrize(
    "ensemble",
    [
        tb.voting({"plain": GLM, "calibrated": CALIBRATED}),
        tb.stacking({"plain": GLM}, meta=CALIBRATED),
        tb.bagging(tb.voting({"calibrated": CALIBRATED})),
    ],
    ids=["member", "meta-model", "nested"],
)
def test_calibrating_on_resampled_rows_is_refused_at_any_depth(step, ensemble):
    inner = tb.workflow(getattr(tb.recipe("y ~ .", RARE), step)("y"), ensemble)
    for workflow in (inner, tb.workflow("y ~ .", tb.voting({"inner": inner}))):
        with pytest.raises(tb.SpecError, match=r"own recipes|ensemble's own workflow"):
            workflow.fit(RARE)


@pytest.mark.parametrize(
    "workflow",
    [
        tb.workflow(BALANCED, tb.voting({"one": CALIBRATED})).add_tailor(CALIBRATION),
        tb.workflow(
            "y ~ .", tb.voting({"one": tb.workflow(BALANCED, GLM).add_tailor(CALIBRATION)})
        ),
    ],
    ids=["calibrate the ensemble", "downsample in the member"],
)
def test_both_remedies_give_the_real_rate(workflow):
    rate = values(workflow.fit(RARE, seed=1), RARE)[:, 0].mean()
    assert rate == pytest.approx((RARE.y == "yes").mean(), abs=0.02)


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize("dummies", [False, True])
@pytest.mark.parametrize(
    "ensemble",
    [
        *ENSEMBLES.values(),
        tb.bagging(LINE, times=3),
        tb.stacking({"tree": TREE}, v=2, passthrough=True),
    ],
    ids=[*ENSEMBLES, "bag of lines", "passthrough"],
)
def test_an_unseen_or_missing_level_gets_a_prediction(ensemble, dummies):
    data = pd.DataFrame({"x": X[:90], "g": list("abc") * 30, "y": X[:90] + np.arange(90) % 3})
    recipe = tb.recipe("y ~ .", data).step_dummy("g")
    model = ensemble.fit(recipe if dummies else "y ~ .", data)
    assert np.isfinite(values(model, pd.DataFrame({"x": 0.0, "g": ["new", None]}))).all()


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_an_unseen_level_gets_one_warning_for_all_the_members(ensemble):
    data = pd.DataFrame({"x": X[:90], "g": list("abc") * 30, "y": X[:90] + np.arange(90) % 3})
    model = ensemble.fit("y ~ .", data)
    with pytest.warns(tb.UnseenLevelWarning, match="'new' in column 'g'") as caught:
        model.predict(pd.DataFrame({"x": 0.0, "g": ["new", "a"]}))
    assert len(caught) == 1


def weighted(spec, data, weights):
    fitted = spec.add_case_weights(tb.importance_weights("w")).fit(data.assign(w=weights), seed=1)
    return values(fitted, data)


WORKFLOWS = {name: tb.workflow("y ~ .", spec) for name, spec in ENSEMBLES.items()} | {
    method: tb.workflow("y ~ .", LINE).add_tailor(tb.tailor().adjust_numeric_calibration(method))
    for method in ("linear", "isotonic")
}


@pytest.mark.parametrize("workflow", WORKFLOWS.values(), ids=WORKFLOWS)
def test_units_and_rows_of_no_weight_change_nothing(workflow):
    data = numbers()
    plain = weighted(workflow, data, 1.0)
    for shift, scale in [(0, 2.0**-60), (1e9, 1), (0, 2.0**60)]:
        moved = weighted(workflow, data.assign(y=data.y * scale + shift), 1.0)
        np.testing.assert_allclose((moved - shift) / scale, plain, atol=1e-3)
    for weight in (2.0**-30, 2.0**20):
        np.testing.assert_allclose(weighted(workflow, data, weight), plain, atol=1e-3)
    padded, weights = pd.concat([data, data.assign(y=9999.0)]), np.repeat([1, 0], len(data))
    np.testing.assert_allclose(weighted(workflow, padded, weights)[: len(data)], plain)


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
def test_huge_counts_leave_a_calibrator_near_the_real_rate(method):
    workflow = CALIBRATED.update_tailor(tb.tailor().adjust_probability_calibration(method))
    model = workflow.add_case_weights(tb.frequency_weights("n")).fit(RARE.assign(n=10**9), seed=1)
    assert values(model, RARE)[:, 0].mean() == pytest.approx((RARE.y == "yes").mean(), abs=0.02)


@pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
def test_members_keep_timestamps_apart(ensemble):
    data = pd.DataFrame({"t": np.arange(100.0), "y": np.arange(100) // 30 % 2 + X[:100] / 9})
    late = data.assign(t=data.t + 1.7e9)
    plain, moved = (values(ensemble.fit("y ~ t", each, seed=1), each) for each in (data, late))
    np.testing.assert_allclose(moved, plain, atol=1e-3)
