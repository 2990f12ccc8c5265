"""The units of a table change neither the quality of a fit, nor the units of what it reports."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidyboost as tb
from tests.samples import garden, two_classes
from tidyboost.data.rescaling import Rescaling, extreme_columns
from tidyboost.engines.registry import ENGINES

TABLE = garden(400)
TRAIN, TEST = slice(0, 300), slice(300, None)


def quick(model, engine, mode="regression"):
    spec = getattr(tb, model)(engine=engine).set_mode(mode)
    known = spec.load_engine().native_names
    few = {"trees": 20, "learn_rate": 0.3, "times": 5}
    return spec.set_args(**{name: value for name, value in few.items() if name in known})


TREES = [
    (model, engine)
    for model in ("boost_tree", "rand_forest", "decision_tree", "bag_tree")
    for engine in ENGINES[model]
]
SPECS = {f"{model}-{engine}": (model, engine) for model, engine in TREES}
SPECS |= {"lm": ("linear_reg", "lm"), "glm": ("linear_reg", "glm")}
every_spec = pytest.mark.parametrize("name", SPECS)

# A scale, and a shift in units of that scale.
UNITS = st.tuples(
    st.integers(-45, 45).map(lambda power: 10.0**power), st.sampled_from([0, 1e7, -3e9])
)


def error(spec, table, weights=None):
    """The held-out RMSE, as a share of the outcome's standard deviation."""
    workflow = tb.workflow("y ~ a + b + soil", spec)
    if weights:
        workflow = workflow.add_case_weights(weights)
    predicted = workflow.fit(table[TRAIN], seed=1).predict(table[TEST])[".pred"]
    return np.sqrt(np.mean(((predicted - table["y"][TEST]) / table["y"].std()) ** 2))


@every_spec
@pytest.mark.parametrize("column", ["y", "a"])
def test_the_units_of_a_column_do_not_change_the_quality_of_a_fit(name, column):
    spec = quick(*SPECS[name])
    expected = error(spec, TABLE)

    @settings(max_examples=6)
    @given(UNITS)
    def check(units):
        scale, shift = units
        table = TABLE.assign(**{column: (TABLE[column] + shift) * scale})
        assert error(spec, table) == pytest.approx(expected, rel=0.05)

    check()


@every_spec
def test_shrinking_the_weights_does_not_change_the_quality_of_a_fit(name):
    spec, weights = quick(*SPECS[name]), tb.importance_weights("w")
    w = np.random.default_rng(1).uniform(0.5, 1.5, len(TABLE))
    w /= w[TRAIN].mean()
    expected = error(spec, TABLE.assign(w=w), weights)

    @settings(max_examples=3)
    @given(st.integers(1, 60))
    def check(power):
        found = error(spec, TABLE.assign(w=w * 10.0**-power), weights)
        assert found == pytest.approx(expected, rel=0.03)

    check()


@pytest.mark.parametrize("kind", [tb.importance_weights, tb.frequency_weights])
@pytest.mark.parametrize(
    "spec",
    [
        tb.boost_tree("regression", trees=30, stop_iter=3),
        tb.rand_forest("regression", trees=10),
        tb.stacking({"tree": tb.decision_tree(), "line": tb.linear_reg()}, v=3),
    ],
)
def test_rows_of_zero_weight_are_as_good_as_absent(spec, kind):
    table = TABLE.assign(w=np.arange(len(TABLE)) % 3)
    table.loc[table["w"] == 0, ["a", "y"]] = 9999.0
    recipe = tb.recipe("y ~ a + b + w", table).step_normalize("a")
    workflow = tb.workflow(recipe, spec).add_case_weights(kind("w"))
    found, expected = (
        workflow.fit(t, seed=1).predict(TABLE) for t in (table, table.query("w > 0"))
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost", "sklearn"])
@pytest.mark.parametrize("days", [[20240311, 20240312], [1_700_000_000, 1_700_000_001]])
def test_neighbouring_codes_stay_apart_beside_a_placeholder_of_zero(engine, days):
    table = pd.DataFrame({"day": [0, *days] * 60, "y": [0.0, 10, 20] * 60})
    spec = quick("boost_tree", engine).set_args(trees=40)
    predicted = spec.fit("y ~ day", table).predict(table)[".pred"]
    np.testing.assert_allclose(predicted, table["y"], atol=0.5)
    scores = spec.fit_resamples("y ~ day", tb.vfold_cv(table, v=2), metrics=tb.rmse)
    assert scores.collect_metrics()["mean"].item() < 0.5


def test_a_product_of_tiny_columns_is_rescaled_too():
    table = TABLE.assign(y=TABLE["a"] * TABLE["b"])
    tiny = table.assign(a=table["a"] * 1e-9, b=table["b"] * 1e-9)
    spec = quick("decision_tree", "sklearn")
    found, expected = (spec.fit("y ~ a:b", t).predict(t)[".pred"] for t in (tiny, table))
    assert tb.rmse_vec(table["y"], found) == pytest.approx(tb.rmse_vec(table["y"], expected), 0.05)


def test_ordinary_tables_are_not_rescaled():
    assert quick("boost_tree", "xgboost").fit("y ~ .", TABLE).rescalings.empty
    spam = quick("boost_tree", "xgboost", "classification").fit("type ~ .", tb.datasets.spam())
    assert spam.rescalings.empty
    assert (
        tb.logistic_reg().fit("y ~ .", two_classes().assign(a=lambda t: t.a + 1e7)).rescalings.empty
    )


@given(UNITS, st.integers(0, 9))
def test_the_screen_misses_no_column_that_would_lose_its_values(units, seed):
    values = (np.random.default_rng(seed).normal(size=500) + units[1]) * units[0]
    rescaling = Rescaling.of_predictor(values, "shift_and_scale")
    assert not rescaling or extreme_columns({"x": values}) == ["x"]
    assert len(np.unique(rescaling.forward(values).astype(np.float32))) > 480
    np.testing.assert_allclose(rescaling.backward(rescaling.forward(values)), values, rtol=1e-12)


FAR = TABLE.assign(a=TABLE["a"] + 1.7e9, y=TABLE["y"] * 2.0**-20 + 5)


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost"])
def test_a_rescaled_model_reports_in_the_users_units(engine, tmp_path):
    spec = quick("boost_tree", engine).set_args(stop_iter=50)
    model, plain = spec.fit("y ~ .", FAR, seed=1), spec.fit("y ~ .", TABLE, seed=1)
    assert (
        model.rescalings["column"].tolist() == ["a", "y"][engine == "lightgbm" :]
    )  # which has 64 bits
    predicted, shap = model.predict(FAR)[".pred"], model.shap_values(FAR)
    np.testing.assert_allclose(shap.sum(axis="columns"), predicted, rtol=0, atol=1e-10)
    np.testing.assert_allclose(shap["a"] * 2**20, plain.shap_values(TABLE)["a"], atol=0.5)
    along = model.multi_predict(FAR, trees=[20])[".pred"]
    np.testing.assert_allclose(along, predicted, rtol=0, atol=1e-12)
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(FAR)[".pred"].equals(predicted)


def test_rounds_are_scored_in_the_users_units():
    def scores(table):
        spec = tb.boost_tree("regression", trees=8, tree_depth=2)
        results = spec.tune_iterations("y ~ .", tb.vfold_cv(table, v=2, seed=1), metrics=tb.rmse)
        return results.collect_metrics()["mean"]

    np.testing.assert_allclose(scores(FAR) * 2**20, scores(TABLE), rtol=0.02)


def test_a_drawn_tree_has_the_users_thresholds_and_values():
    table = pd.DataFrame({"t": 1_700_000_000 + np.arange(100), "y": 1e7 + (np.arange(100) > 39)})
    plot = tb.decision_tree("regression", engine="sklearn").fit("y ~ t", table).plot_tree()
    text = plot.data.to_string()
    assert "1700000039.5" in text
    assert "10,000,001" in text


def test_a_library_model_in_other_units_is_only_handed_over_on_request():
    model = quick("boost_tree", "xgboost").fit("y ~ a", FAR)
    with pytest.raises(tb.SpecError, match=r"'a', 'y' in other units.*rescaled=True"):
        model.extract_fit_engine()
    a, y = model.rescalings.itertuples()
    raw = model.extract_fit_engine(rescaled=True).inplace_predict((FAR[["a"]] - a.shift) / a.scale)
    np.testing.assert_allclose(
        raw.astype(float) * y.scale + y.shift, model.predict(FAR)[".pred"], 1e-12
    )


def test_codes_that_no_shift_can_keep_apart_are_refused():
    codes = np.add.outer([1e9, 2e9, 3e9], np.arange(4)).ravel()
    table = pd.DataFrame({"code": np.tile(codes, 5), "y": np.arange(60.0)})
    with pytest.raises(tb.DataError, match=r"'code' holds 1000000000 and 1000000001.*category"):
        quick("boost_tree", "xgboost").fit("y ~ code", table)
