"""The three conformal methods equal MAPIE and the slow way, and refuse what would mislead."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import garden
from tests.tables import from_r, read
from tidyboost.conformal.scaled import ScaledPrediction

BOUNDS = [".pred_lower", ".pred_upper"]
KEEP = tb.control_resamples(extract=lambda model: model)
TABLE = garden(330).set_axis(np.arange(330) * 3 + 7)
TABLE = TABLE.assign(price=np.exp(TABLE["y"] / 3), shop=np.arange(330) ** 2 // 1500)
TABLE = TABLE.assign(w=np.arange(330) % 3 + 0.0)
TRAIN, CAL, NEW = TABLE[:200], TABLE[200:320], TABLE[320:]
LINE = tb.workflow("y ~ a + soil", tb.linear_reg())
MODEL = LINE.fit(TRAIN)
UNDONE = tb.tailor().adjust_outcome_scale()


def kth(values, level):
    return np.sort(values, axis=0)[math.ceil(level * (len(values) + 1) - 1e-9) - 1]


def numbers(model, rows):
    return model.predict(rows)[".pred"].to_numpy()


def every_method(workflow, level=0.9):
    model = workflow.fit(TRAIN)
    return [
        tb.int_conformal_split(model, CAL),
        tb.int_conformal_cv(workflow.fit_resamples(tb.vfold_cv(TRAIN, v=3, seed=1))),
        tb.int_conformal_quantile(model, TRAIN, CAL, level, trees=10, seed=1),
    ]


@pytest.mark.parametrize("method", ["split", "cv"])
def test_the_bounds_equal_those_of_mapie(method):
    table, line = read("concrete"), tb.workflow("compressive_strength ~ .", tb.linear_reg())
    part = np.arange(len(table)) % 5
    train, new = table[part < 3], table[part == 4][::20]
    if method == "split":
        intervals = tb.int_conformal_split(line.fit(train), table[part == 3])
    else:
        folds = np.arange(len(train)) // 155
        sides = [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(4)]
        splits = [tb.make_splits({"analysis": a, "assessment": b}, train) for a, b in sides]
        intervals = tb.int_conformal_cv(line.fit_resamples(tb.manual_rset(splits, list("abcd"))))
    for level, expected in from_r("mapie_intervals")[method].items():
        found = intervals.predict(new, level=float(level))[BOUNDS]
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("spec", "plan"),
    [
        (tb.linear_reg(), tb.vfold_cv(TRAIN, v=4, seed=1)),
        (tb.linear_reg(), tb.loo_cv(TRAIN[:25])),
        (tb.null_model("regression"), tb.vfold_cv(TRAIN.assign(y=TRAIN["b"]), v=3, seed=2)),
    ],
    ids=["folds", "leave one out", "ties"],
)
def test_cv_bounds_are_order_statistics_of_the_whole_matrix(spec, plan):
    lows, highs, means = [], [], []
    for split in plan:
        model, held = spec.fit("y ~ a", split.analysis()), split.assessment()
        errors = np.abs(held["y"].to_numpy() - numbers(model, held))[:, None]
        means.append(numbers(model, NEW))
        lows.append(means[-1] - errors)
        highs.append(means[-1] + errors)
    intervals = tb.int_conformal_cv(spec.fit_resamples("y ~ a", plan, metrics=tb.mae))
    for level in (0.5, 0.83, 0.95):
        expected = np.mean(means, 0), -kth(-np.vstack(lows), level), kth(np.vstack(highs), level)
        np.testing.assert_allclose(intervals.predict(NEW, level=level).T, expected, atol=1e-10)


def test_cv_converts_each_folds_bounds_by_its_own_transformation():
    recipe = tb.recipe("price ~ a", TRAIN).step_BoxCox("price").step_normalize("price")
    workflow = tb.workflow(recipe, tb.linear_reg()).add_tailor(UNDONE)
    plan, proposals = tb.vfold_cv(TRAIN, v=3), {-1: [], 1: []}
    for split in plan:
        model = workflow.fit(split.analysis())
        scale, held = model.engine_fit.tailor.scale, split.assessment()
        errors = scale.forward(held["price"].to_numpy()) - scale.forward(numbers(model, held))
        for side, found in proposals.items():
            moved = scale.forward(numbers(model, NEW)) + side * np.abs(errors)[:, None]
            found.append(side * scale.backward(moved))
    expected = [side * kth(np.vstack(found), 0.9) for side, found in proposals.items()]
    found = tb.int_conformal_cv(workflow.fit_resamples(plan)).predict(NEW, level=0.9)
    np.testing.assert_allclose(found[BOUNDS].T, expected, rtol=1e-8)


def test_cv_with_groups_and_weights_covers_both_the_pooled_rows_and_the_groups():
    workflow = LINE.add_case_weights(tb.frequency_weights("w"))
    plan = tb.group_vfold_cv(TABLE, "shop", v=3)
    parts = []
    for split in plan:
        model, held = workflow.fit(split.analysis()), split.assessment().query("w > 0")
        errors = np.abs(held["y"] - numbers(model, held))
        parts.append(held.assign(high=numbers(model, NEW[:1]) + errors))
    rows = pd.concat(parts).sort_values("high")
    count = rows["shop"].nunique()
    by_group = (rows["w"] / rows.groupby("shop")["w"].transform("sum")).cumsum() / count
    covered = np.minimum(rows["w"].cumsum() / rows["w"].sum(), by_group) * count / (count + 1)
    intervals = tb.int_conformal_cv(workflow.fit_resamples(plan))
    found = intervals.predict(NEW[:1], level=0.8)[".pred_upper"].item()
    assert found == pytest.approx(rows["high"][covered >= 0.8].iloc[0])
    assert f"{count} groups" in repr(intervals)


def test_cv_gives_the_same_from_kept_models_refitted_ones_and_a_search():
    recipe, plan = tb.recipe("y ~ a + b", TRAIN).step_normalize("a"), tb.vfold_cv(TRAIN, v=3)
    spec = tb.boost_tree("regression", trees=4, sample_size=0.5)
    kept = tb.int_conformal_cv(spec.fit_resamples(recipe, plan, control=KEEP)).predict(NEW)
    bare = tb.control_resamples(extract=tb.extract_fit_parsnip)
    search = spec.set_args(trees=tb.tune()).tune_grid(recipe, plan, grid={"trees": [4, 9]})
    for intervals in (
        tb.int_conformal_cv(spec.fit_resamples(recipe, plan, control=bare)),
        tb.int_conformal_cv(search, {"trees": 4}),
    ):
        pd.testing.assert_frame_equal(intervals.predict(NEW), kept, rtol=1e-5)


def test_quantile_bounds_are_the_forests_moved_by_the_conformal_quantile():
    spec = tb.rand_forest(trees=10, mtry=1, min_n=20).set_mode("quantile regression", [0.1, 0.9])
    forest = spec.fit("y ~ a + soil", TRAIN, seed=3)
    low, high = forest.predict(CAL).to_numpy().T
    margin = kth(np.maximum(low - CAL["y"], CAL["y"] - high).to_numpy(), 0.8)
    intervals = tb.int_conformal_quantile(MODEL, TRAIN, CAL, 0.8, trees=10, min_n=20, seed=3)
    found = intervals.predict(NEW)
    np.testing.assert_allclose(found[BOUNDS], forest.predict(NEW) + np.array([-margin, margin]))
    np.testing.assert_allclose(found[".pred"], numbers(MODEL, NEW))
    with pytest.raises(tb.SpecError, match=r"for level=0\.8 only"):
        intervals.predict(NEW, level=0.9)


def test_bounds_in_original_units_are_the_inverse_of_those_on_the_models_scale():
    logged = tb.workflow("log(price) ~ a + soil", tb.linear_reg())
    for plain, undone in zip(
        every_method(logged), every_method(logged.add_tailor(UNDONE)), strict=True
    ):
        expected = np.exp(plain.predict(NEW, level=0.9)[BOUNDS])
        pd.testing.assert_frame_equal(undone.predict(NEW, level=0.9)[BOUNDS], expected)
        assert undone.augment(NEW)["price"].equals(NEW["price"])


def test_a_decreasing_transformation_swaps_the_bounds():
    flipped = tb.workflow("I(-y) ~ a + soil", tb.linear_reg()).add_tailor(UNDONE)
    plan = tb.vfold_cv(TRAIN, v=3)
    for make in (
        lambda workflow: tb.int_conformal_split(workflow.fit(TRAIN), CAL),
        lambda workflow: tb.int_conformal_cv(workflow.fit_resamples(plan)),
    ):
        pd.testing.assert_frame_equal(make(flipped).predict(NEW), make(LINE).predict(NEW))


def test_smearing_moves_the_prediction_and_not_the_bounds():
    smeared = tb.tailor().adjust_outcome_scale(smear=True)
    model = tb.workflow("log(price) ~ a", tb.linear_reg()).add_tailor(smeared).fit(TRAIN)
    intercept, slope = model.tidy()["estimate"]
    found = tb.int_conformal_split(model, CAL).predict(NEW)
    np.testing.assert_allclose(np.log(found[BOUNDS]).mean(axis=1), intercept + slope * NEW["a"])
    np.testing.assert_allclose(found[".pred"], numbers(model, NEW))


def test_an_outcome_with_no_logarithm_counts_as_missed():
    model = tb.workflow("log(price) ~ a", tb.linear_reg()).add_tailor(UNDONE).fit(TRAIN)
    negative, huge = (CAL.assign(price=CAL["price"].mask(CAL["b"] == 0, v)) for v in (-1, 1e99))
    found, expected = (tb.int_conformal_split(model, rows) for rows in (negative, huge))
    pd.testing.assert_frame_equal(found.predict(NEW, level=0.7), expected.predict(NEW, level=0.7))


@pytest.mark.parametrize("kind", [tb.frequency_weights, tb.exposure_weights, tb.importance_weights])
def test_the_weights_that_score_a_model_also_calibrate_it(kind):
    model, rows = LINE.add_case_weights(kind("w")).fit(TRAIN), CAL.assign(w=CAL["w"].clip(0, 1))
    counted = rows if kind is tb.importance_weights else rows.query("w > 0")
    found = tb.int_conformal_split(model, rows).predict(NEW, level=0.9)
    expected = kth(np.abs(counted["y"] - numbers(model, counted)).to_numpy(), 0.9)
    np.testing.assert_allclose(found[".pred_upper"] - found[".pred"], expected)


def test_a_stack_gets_split_intervals(tmp_path):
    results = LINE.fit_resamples(tb.vfold_cv(TRAIN, v=3))
    stack = tb.stacks().add_candidates(results, "line").blend_predictions(times=2).fit_members()
    tb.int_conformal_split(stack, CAL).save(tmp_path / "stack.zip")
    found = tb.load(tmp_path / "stack.zip").predict(NEW)
    expected = kth(np.abs(CAL["y"] - numbers(stack, CAL)).to_numpy(), 0.95)
    np.testing.assert_allclose(found[".pred_upper"], numbers(stack, NEW) + expected)


def test_each_method_keeps_the_index_skips_unscored_rows_and_saves(tmp_path):
    rows = NEW.drop(columns="y").assign(a=[np.nan, *NEW["a"][1:]])
    for intervals in every_method(LINE):
        found = tb.predict(intervals, rows)
        assert list(found) == [".pred", *BOUNDS] and found.index.equals(NEW.index)
        assert found.isna().sum(axis=1).tolist() == [3] + [0] * 9
        assert intervals.predict(rows[:0]).shape == (0, 3)
        tb.save(intervals, tmp_path / "model.zip")
        for copy in (tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(intervals))):
            pd.testing.assert_frame_equal(copy.predict(rows), found)
            assert repr(copy) == repr(intervals)


def test_rows_that_the_model_trained_on_are_refused_under_any_index():
    final = LINE.last_fit(tb.initial_time_split(TABLE, prop=200 / 330)).extract_workflow()
    for model in (MODEL, final):
        tb.int_conformal_split(model, CAL.reset_index(drop=True))
        for rows in (TRAIN, TABLE, TABLE[170:].reset_index(drop=True)):
            with pytest.raises(tb.DataError, match="rows that the model was trained on"):
                tb.int_conformal_split(model, rows)
    with pytest.raises(tb.DataError, match="rows that the model was trained on"):
        tb.int_conformal_quantile(MODEL, TABLE, CAL, trees=2)


@pytest.mark.parametrize("distinct", [3, 15, 40, 150])
def test_duplicates_that_arise_by_chance_are_accepted(distinct):
    rng = np.random.default_rng(distinct)
    for _ in range(5):
        table = pd.DataFrame(rng.integers(0, distinct, (900, 2)), columns=["x", "y"])
        tb.int_conformal_split(tb.linear_reg().fit("y ~ x", table[:500]), table[500:])


def cv_on(plan):
    return tb.int_conformal_cv(LINE.fit_resamples(plan))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.int_conformal_split(MODEL, CAL[:18]).predict(NEW), "at least 19 rows"),
        (lambda: tb.int_conformal_split(MODEL, CAL[:50], group="shop").predict(NEW), "19 groups"),
        (lambda: tb.int_conformal_quantile(MODEL, TRAIN, CAL[:8], 0.9), "at least 9 rows"),
        (lambda: cv_on(tb.vfold_cv(TRAIN, v=2)).predict(NEW, level=0.999), "at least 999 rows"),
        (lambda: tb.int_conformal_split(MODEL, CAL.assign(y=np.nan)), "No row of `cal_data`"),
        (lambda: tb.int_conformal_split(MODEL, CAL.drop(columns="y")), "no column 'y'"),
        (lambda: tb.int_conformal_split(MODEL, CAL).predict(NEW, level=90), "a proportion"),
        (lambda: tb.int_conformal_split(LINE, CAL), "takes a fitted model"),
        (lambda: tb.int_conformal_cv(MODEL), "takes the results"),
        (lambda: cv_on(tb.vfold_cv(TRAIN, v=2, repeats=2)), "exactly once"),
        (lambda: cv_on(tb.initial_time_split(TRAIN)), "exactly once"),
        (lambda: tb.int_conformal_quantile(MODEL, TRAIN, CAL, group="shop"), "both have the group"),
        (lambda: tb.int_conformal_quantile(MODEL, TRAIN, CAL, ntree=5), "Write `trees`"),
        (
            lambda: tb.int_conformal_split(tb.multinom_reg().fit("soil ~ a", TRAIN), CAL),
            "not classification",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(tb.TidyboostError, match=message):
        call()


def test_the_plot_gives_each_groups_coverage_of_all_its_rows():
    rows = pd.DataFrame({"y": np.arange(4000) % 8, "kind": np.repeat(["a", "b"], 2000)})
    rows = rows.assign(low=0, high=np.repeat([3, 6], 2000))
    plot = tb.plot_intervals(rows.groupby("kind"), "y", "low", "high")
    counts = plot.data["panel"].value_counts().to_dict()
    assert counts == {"a: 50.0% of 2,000 rows inside": 1000, "b: 87.5% of 2,000 rows inside": 1000}


@pytest.mark.parametrize("outcome", ["log(y)", "log10(y)"])
def test_rounding_does_not_leave_tied_outcomes_outside_their_bounds(outcome):
    x = np.arange(320) % 4
    table = pd.DataFrame({"x": x, "y": np.array([3.3, 7.1, 11.9, 23.7])[x]})
    table["y"] *= np.where(np.random.default_rng(1).random(320) < 0.5, 1, 1.7)
    train, cal = table[:160], table[160:]
    workflow = tb.workflow(f"{outcome} ~ factor(x)", tb.linear_reg()).add_tailor(UNDONE)
    model, own = workflow.fit(train), tb.tailor().adjust_conformal_interval().adjust_outcome_scale()
    for intervals in (
        tb.int_conformal_split(model, cal),
        tb.int_conformal_cv(workflow.fit_resamples(tb.vfold_cv(table, v=2, seed=1))),
        tb.int_conformal_quantile(model, train, cal, 0.97, trees=5),
        workflow.update_tailor(own).fit(table),
    ):
        found = intervals.augment(cal, level=0.97)
        assert found["y"].between(found[".pred_lower"], found[".pred_upper"]).all()


def test_quantiles_that_are_too_far_apart_narrow_along_the_inner_ones():
    generator = np.random.default_rng(2)
    quantiles = np.sort(generator.integers(0, 30, (200, 8)), axis=1).astype(float)
    truth = generator.integers(-3, 33, 200).astype(float)
    prediction = ScaledPrediction(quantiles, quantiles, truth=truth)
    np.testing.assert_allclose(prediction.bounds(-2), quantiles[:, [2, 5]].T, atol=1e-9)
    for score in (2, 0.5, 0, -0.25, -1, -2.5, -3):
        lower, upper = prediction.bounds(score)
        inside = (lower <= truth) & (truth <= upper)
        np.testing.assert_array_equal(inside, prediction.scores() <= score)


def test_an_interval_is_around_a_prediction_that_moves_after_the_scale_is_undone():
    doubled = UNDONE.adjust_predictions_custom(".pred * 2")
    model = tb.workflow("log(price) ~ a", tb.linear_reg()).add_tailor(doubled).fit(TRAIN)
    half = kth(np.abs(CAL["price"].to_numpy() - numbers(model, CAL)), 0.5)
    found = tb.int_conformal_split(model, CAL).predict(NEW, level=0.5)
    np.testing.assert_allclose(found[BOUNDS], numbers(model, NEW)[:, None] + [-half, half])
