import inspect

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.samples import classifier, garden, one_hot, regressor, two_classes

D = garden()


def test_methods_return_new_objects():
    empty, spec = tb.workflow(), regressor()
    full = empty.add_formula("y ~ a").add_model(spec)
    assert full == tb.workflow("y ~ a", spec)
    assert full.update_formula("y ~ b").extract_preprocessor() == "y ~ b"
    assert full.update_model(spec.set_args(trees=2)).extract_spec_parsnip().args["trees"] == 2
    assert full.remove_formula().remove_model() == empty == tb.workflow()
    assert spec == regressor()


def test_variables_choose_by_name_and_selector():
    wf = tb.workflow().add_model(regressor()).add_variables("y", [tb.everything(), -tb.all_of("b")])
    expected = regressor().fit("y ~ a + soil", D).predict(D)
    pd.testing.assert_frame_equal(wf.fit(D).predict(D.drop(columns=["b", "y"])), expected)
    assert wf.update_variables("y", tb.starts_with("SO")).fit(D).vi()["Variable"][0] == "soilsand"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.workflow("y ~ a").add_formula("y ~ b"), "update_formula"),
        (lambda: tb.workflow("y ~ a").update_variables("y", "a"), "remove_formula"),
        (lambda: tb.workflow("y ~ a", regressor()).add_model(regressor()), "update_model"),
        (lambda: tb.workflow("y ~ a").fit(D), "no model"),
        (lambda: tb.workflow(spec=regressor()).fit(D), "no preprocessor"),
        (lambda: tb.workflow(regressor(), "y ~ a"), "comes before the model"),
        (lambda: tb.workflow().add_model(tb.boost_tree), r"Call it, with \(\)"),
        (lambda: tb.workflow().remove_variables(), "no variables"),
        (lambda: tb.workflow().add_case_weights("w"), r"frequency_weights\('w'\)"),
        (lambda: tb.boost_tree().fit("y ~ a", D), "needs a mode"),
        (lambda: tb.boost_tree("regresion"), "Did you mean 'regression'"),
        (lambda: tb.boost_tree(trees=2.5), "`trees` must be a whole number"),
        (lambda: tb.boost_tree(sample_size=50), "`sample_size` must be a proportion"),
        (lambda: regressor().set_engine("xgbost"), "Did you mean 'xgboost'"),
        (lambda: regressor().set_engine("xgboost", max_bins=3), "Did you mean 'max_bin'"),
        (lambda: regressor().set_engine("xgboost", min_n=3), "argument of the model"),
        (lambda: regressor().set_engine("xgboost", max_depth=3), "'tree_depth' and 'max_depth'"),
        (lambda: regressor().set_engine("xgboost", eta=1, learning_rate=1), "same setting"),
        (lambda: regressor(mtry=1).set_engine("xgboost", colsample_bynode=1), "same setting"),
        (lambda: regressor(trees=tb.tune()).finalize_model({}), "no value for 'trees'"),
        (lambda: regressor(trees=tb.tune()).finalize_model({"tres": 1}), "Did you mean 'trees'"),
        (lambda: tb.predict(regressor(), D), r"call fit\(\) first"),
        (lambda: tb.select_best(D), "does not apply to a DataFrame"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(call, message):
    with pytest.raises(tb.SpecError, match=message):
        call()


def test_translate_shows_native_names_and_defaults():
    spec = tb.boost_tree(tree_depth=2, learn_rate=tb.tune()).set_engine("xgboost", reg_lambda=3)
    assert tb.translate(spec) == {"n_estimators": 15, "max_depth": 2, "eta": tb.tune(), "lambda": 3}


def test_a_native_name_has_the_range_of_its_setting():
    spec = tb.boost_tree().set_engine("xgboost", learning_rate=tb.tune(), alpha=tb.tune("l1"))
    grid = tb.extract_parameter_set_dials(spec).grid_regular(levels=2)
    np.testing.assert_allclose(grid.agg(["min", "max"]), [[1e-3, 1e-10], [10**-0.5, 10]])


def test_finalizing_takes_a_row_or_a_dict():
    spec = regressor(trees=tb.tune("rounds")).set_args(alpha=tb.tune())
    row = pd.DataFrame({"rounds": [7], "alpha": [0.5], "mean": [1.0]})
    for values in (row, row.iloc[0], {"rounds": np.float64(7), "alpha": 0.5}):
        assert repr(spec.finalize_model(values)) == repr(regressor(trees=7).set_args(alpha=0.5))


@pytest.mark.parametrize("owner", [tb.ModelSpec, tb.Workflow, tb.FittedModel, tb.TuneResults])
def test_every_verb_has_a_function_form(owner):
    verbs = ("add_", "update_", "remove_", "set_", "extract_", "finalize_", "collect_", "select_")
    verbs += ("fit", "tune_", "last_fit", "predict", "augment", "show_", "vi", "autoplot")
    methods = [name for name, _ in inspect.getmembers(owner, callable) if name.startswith(verbs)]
    assert methods
    assert set(methods) <= set(tb.__all__)


def test_a_star_import_brings_no_layer_along():
    assert [name for name in tb.__all__ if inspect.ismodule(getattr(tb, name))] == ["datasets"]


COUNTS = np.random.default_rng(0).integers(0, 4, len(D))


@pytest.mark.parametrize("kind", [tb.frequency_weights, tb.importance_weights])
def test_weights_reach_the_fit_and_only_frequencies_the_score(kind):
    split = tb.initial_time_split(D.assign(w=COUNTS))
    final = tb.workflow("y ~ .", regressor()).add_case_weights(kind("w")).last_fit(split)

    train = xgb.DMatrix(one_hot(D[:90]), D["y"][:90], weight=COUNTS[:90])
    expected = xgb.train({"max_depth": 3}, train, 5).predict(xgb.DMatrix(one_hot(D[90:])))
    np.testing.assert_allclose(final.extract_workflow().predict(D[90:])[".pred"], expected)
    weights = COUNTS[90:] if kind is tb.frequency_weights else None
    rmse = np.sqrt(np.average((expected - D["y"][90:]) ** 2, weights=weights))
    assert final.collect_metrics()[".estimate"][0] == pytest.approx(rmse)


def test_frequency_weights_give_the_results_of_repeated_rows():
    table = two_classes().assign(w=COUNTS + 1, part=np.arange(120) % 3, day=np.arange(120) // 30)
    table["y"] = table["y"].astype("category")
    repeated = table.loc[table.index.repeat(table["w"])].reset_index(drop=True)
    wf = tb.workflow("y ~ a + b + soil", classifier().set_args(tree_method="exact"))
    metrics = tb.metric_set(tb.roc_auc, tb.mn_log_loss, tb.brier_class, tb.kap, tb.pr_auc)

    def resample(wf, data):
        return wf.fit_resamples(tb.group_vfold_cv(data, "part", seed=1), metrics=metrics)

    weighted, plain = (
        resample(wf.add_case_weights(tb.frequency_weights("w")), table),
        resample(wf, repeated),
    )
    pd.testing.assert_frame_equal(weighted.collect_metrics(), plain.collect_metrics(), rtol=1e-5)
    pd.testing.assert_frame_equal(weighted.conf_mat_resampled(), plain.conf_mat_resampled())


@pytest.mark.parametrize("kind", [tb.frequency_weights, tb.importance_weights])
def test_weights_weigh_early_stopping(kind):
    spec, counts = regressor(trees=1).set_args(validation=0.25), COUNTS + 1
    model = spec.fit("y ~ .", D.assign(w=counts), case_weights=kind("w"), ordered=True)
    errors = (model.predict(D)[".pred"] - D["y"])[90:]
    loss = np.sqrt(np.average(errors**2, weights=counts[90:]))
    assert model.validation_log["loss"].item() == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize(
    ("weights", "formula", "message"),
    [
        (-COUNTS, "y ~ .", "negative"),
        (COUNTS * np.nan, "y ~ .", "missing"),
        (COUNTS / 2, "y ~ .", "importance_weights"),
        (COUNTS * 0, "y ~ .", "all zero"),
        (COUNTS, "y ~ a + w", "cannot also be a predictor"),
    ],
)
def test_bad_weights_are_refused(weights, formula, message):
    with pytest.raises(tb.TidyboostError, match=message):
        regressor().fit(formula, D.assign(w=weights), case_weights=tb.frequency_weights("w"))
