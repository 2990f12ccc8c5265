import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.data.prediction import Prediction
from tidyboost.tailors.calibrators import learn_calibrator

TEXT = two_classes(300)
D = TEXT.assign(y=pd.Categorical(TEXT["y"], ["high", "low"]))
NUMBERS = garden(300)
CALIBRATED = tb.tailor().adjust_probability_calibration()
CUT = tb.tailor().adjust_probability_threshold(0.25)


def tailored(spec, tailor):
    return tb.workflow("y ~ .", spec).add_tailor(tailor)


def held_rows(model):
    return model.engine_fit.calibration.design.dataset.row_metadata.source


@pytest.mark.parametrize(
    ("data", "options", "event"),
    [
        (D, {}, "high"),
        (D.assign(y=D["y"].cat.reorder_categories(["low", "high"])), {}, "low"),
        (D.assign(y=D["y"] == "high"), {}, True),
        (D.assign(y=(D["y"] == "low").astype(int)), {}, 1),
        (TEXT, {"event_level": "low"}, "low"),
        (D, {"event_level": "second"}, "low"),
    ],
)
def test_the_threshold_is_on_the_events_probability(data, options, event):
    spec = classifier().set_engine("xgboost", **options)
    model = tailored(spec, CUT).fit(data)
    found = model.augment(data)
    assert (found[".pred_class"] == event).equals(found[f".pred_{event}"] >= 0.25)
    assert found[f".pred_{event}"].between(0.25, 0.5).any()
    assert model.predict(data)[".pred_class"].equals(found[".pred_class"])
    plain = spec.fit("y ~ .", data).predict(data, type="prob")
    assert_frame_equal(model.predict(data, type="prob"), plain)


def test_a_probability_equal_to_the_threshold_is_an_event_and_a_missing_one_stays_missing():
    prediction = Prediction.of_event(np.array([0.25, 0.2, np.nan]), 0)
    assert CUT.finish(prediction, 0).estimate.tolist() == [0, 1, -1]


def test_text_classes_need_their_event_named_for_a_threshold_but_not_for_calibration():
    with pytest.raises(tb.SpecError, match=r"`threshold` depends.*on the control or set_engine"):
        tailored(classifier(), CUT).fit(TEXT)
    tailored(classifier(), CALIBRATED).fit(TEXT)


class Margins(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, x):
        return x[:, 0]

    def predict(self, x):
        return (x[:, 0] > 0).astype(int)


def test_logistic_calibration_equals_scikit_learns_on_the_log_odds():
    model = tailored(classifier(), CALIBRATED).fit(D)
    held = held_rows(model)
    raw = classifier().fit("y ~ .", D.drop(index=held)).predict(D, type="prob")[".pred_low"]
    x, y = logit(raw.to_numpy())[:, None], D["y"].cat.codes.to_numpy()
    peer = CalibratedClassifierCV(FrozenEstimator(Margins().fit(x, y))).fit(x[held], y[held])
    assert len(held) == 60
    assert model.predict(D, type="prob").to_numpy() == pytest.approx(
        peer.predict_proba(x), abs=1e-3
    )


def test_isotonic_calibration_equals_scikit_learns_but_is_never_certain():
    model = tailored(classifier(), tb.tailor().adjust_probability_calibration("isotonic")).fit(D)
    held, high = held_rows(model), (D["y"] == "high").to_numpy()
    raw = classifier().fit("y ~ .", D.drop(index=held)).predict(D, type="prob")[".pred_high"]
    peer = IsotonicRegression(out_of_bounds="clip").fit(raw[held], high[held]).predict(raw)
    minimum, maximum = 1 / ((~high[held]).sum() + 2), 1 - 1 / (high[held].sum() + 2)
    found = model.predict(D, type="prob")[".pred_high"].to_numpy()
    assert found == pytest.approx(minimum + (maximum - minimum) * peer)


@pytest.mark.parametrize("method", ["linear", "isotonic"])
def test_numbers_are_calibrated_on_the_models_scale_and_then_bounded(method):
    tailor = tb.tailor().adjust_numeric_calibration(method).adjust_numeric_range(0, 8)
    model = tb.workflow("I(2 * y) ~ .", regressor()).add_tailor(tailor).fit(NUMBERS)
    held, y = held_rows(model), 2 * NUMBERS["y"]
    raw = regressor().fit("I(2 * y) ~ .", NUMBERS.drop(index=held)).predict(NUMBERS)[".pred"]
    expected = np.polyval(np.polyfit(raw[held], y[held], 1), raw)
    if method == "isotonic":
        expected = IsotonicRegression(out_of_bounds="clip").fit(raw[held], y[held]).predict(raw)
    assert model.predict(NUMBERS)[".pred"].to_numpy() == pytest.approx(expected.clip(0, 8))


def test_calibration_lowers_adaboosts_held_out_log_loss_on_spam():
    split = tb.initial_split(tb.datasets.spam(), strata="type")
    wf = tb.workflow("type ~ .", tb.boost_tree("classification", engine="adaboost", trees=40))

    def loss(wf):
        return wf.last_fit(split, metrics=tb.mn_log_loss).collect_metrics()[".estimate"].item()

    assert loss(wf.add_tailor(CALIBRATED)) < 0.6 * loss(wf)


@pytest.mark.parametrize("method", ["logistic", "isotonic"])
@pytest.mark.parametrize("copies", ["none", "upsampled", "bootstrap"])
def test_one_neighbour_on_a_random_outcome_is_calibrated_to_the_base_rate(method, copies):
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(3000, 3)), columns=[*"abc"])
    noise["y"] = rng.random(3000) < 0.3
    recipe = tb.recipe("y ~ .", noise)
    recipe = recipe.step_upsample("y") if copies == "upsampled" else recipe
    wf = tb.workflow(recipe, tb.nearest_neighbor("classification", neighbors=1))
    wf = wf.add_tailor(tb.tailor().adjust_probability_calibration(method))
    plan = tb.bootstraps(noise, times=1) if copies == "bootstrap" else tb.initial_split(noise)
    assert wf.fit_resamples(plan).collect_predictions()[".pred_True"].between(0.2, 0.4).all()


def test_calibration_rows_are_hidden_from_the_recipe_the_model_and_early_stopping():
    data = D.assign(site=np.arange(300) // 5)
    recipe = tb.recipe("y ~ a + b + soil", data).step_normalize("a").step_dummy("soil")
    spec = classifier(trees=30, stop_iter=3).set_engine("xgboost", validation=0.2)
    wf = tb.workflow(recipe, spec)
    model = wf.add_tailor(CALIBRATED).fit(data, group="site")
    held = held_rows(model)
    assert not set(data["site"][held]) & set(data["site"].drop(index=held))
    without = wf.fit(data.drop(index=held), group="site")
    assert_frame_equal(model.validation_log, without.validation_log)
    assert_frame_equal(model.extract_recipe().bake(data), without.extract_recipe().bake(data))
    latest = held_rows(wf.add_tailor(CALIBRATED).fit(data, ordered=True))
    assert latest.tolist() == list(range(240, 300))


def test_frequencies_weigh_the_calibrator_and_importance_weights_do_not():
    data = two_classes(1500).assign(a=0.0, b=0, soil="clay")
    data["w"], base = np.where(data["y"] == "high", 9, 1), (data["y"] == "high").mean()
    wf = tailored(classifier(), CALIBRATED)
    for kind, rate in ((tb.importance_weights, base), (tb.frequency_weights, 9 / (8 + 1 / base))):
        found = wf.add_case_weights(kind("w")).fit(data).predict(data[:1], type="prob")
        assert found[".pred_high"].item() == pytest.approx(rate, abs=0.01)


@pytest.mark.parametrize(
    ("spec", "name", "values"),
    [
        (classifier(trees=12), "trees", [2, 12]),
        (classifier(trees=40, stop_iter=2), "trees", [2, 40]),
        (tb.nearest_neighbor("classification", neighbors=9), "neighbors", [3, 15]),
    ],
)
def test_multi_predict_equals_separate_tailored_fits(spec, name, values):
    tailor = CALIBRATED.adjust_probability_threshold(0.25)
    model = tailored(spec, tailor).fit(D)
    for value in values:
        alone = tailored(spec.set_args(**{name: value}), tailor).fit(D)
        for type in ("class", "prob"):
            read, expected = model.multi_predict(D, type, **{name: values}), alone.predict(D, type)
            assert_frame_equal(read.loc[read[name] == value, expected.columns], expected)


def test_another_penalty_gets_a_calibrator_of_its_own():
    def fit(penalty):
        return tailored(tb.logistic_reg(engine="glmnet", penalty=penalty), CALIBRATED).fit(D)

    found = fit(0.001).predict(D, type="prob", penalty=0.1)
    assert_frame_equal(found, fit(0.1).predict(D, type="prob"), atol=1e-5)


def test_out_of_bag_predictions_are_tailored():
    found = tailored(tb.rand_forest("classification", trees=40), CUT).fit(D).oob_predictions()
    assert (found[".pred_class"] == "high").equals(found[".pred_high"] >= 0.25)


def test_rows_that_cannot_be_scored_stay_missing_and_a_tailored_model_pickles():
    model = tailored(tb.logistic_reg(), CALIBRATED.adjust_probability_threshold(0.3)).fit(D)
    new = D[:3].assign(a=[0.1, np.nan, 0.2])
    found = pickle.loads(pickle.dumps(model)).augment(new)
    assert_frame_equal(found, model.augment(new))
    assert found.filter(like=".pred").isna().sum(axis=1).tolist() == [0, 3, 0]
    assert model.predict(D[:0], type="prob").empty


@given(st.integers(2, 4), st.integers(0, 999), st.sampled_from(["logistic", "isotonic"]))
def test_calibrated_probabilities_sum_to_one_and_are_never_certain(classes, seed, method):
    rng = np.random.default_rng(seed)
    prob = rng.multinomial(rng.integers(1, 9), np.ones(classes) / classes, 25).astype(float)
    prob /= prob.sum(axis=1, keepdims=True)
    truth = np.r_[0, 1, rng.integers(0, 2, 23)]
    found = learn_calibrator(method, Prediction.of_probabilities(prob), truth, None)(prob)
    assert found.sum(axis=1) == pytest.approx(1)
    assert ((found > 0) & (found < 1)).all()


def test_calibration_mends_an_underfitted_model_of_three_classes():
    data = garden(900).assign(y=lambda d: pd.qcut(d["y"], 3, ["low", "mid", "high"]))
    wf, split = tb.workflow("y ~ .", classifier(learn_rate=0.02)), tb.initial_split(data)
    losses = [
        each.last_fit(split, metrics=tb.mn_log_loss).collect_metrics()[".estimate"].item()
        for each in (wf, wf.add_tailor(CALIBRATED))
    ]
    assert losses[1] < 0.75 * losses[0]


def test_a_workflow_has_one_tailor_which_can_be_changed():
    wf = tb.add_tailor(tb.workflow("y ~ .", classifier()), CUT)
    assert tb.extract_tailor(wf) == wf.fit(D).extract_tailor() == CUT
    assert tb.update_tailor(wf, CALIBRATED).extract_tailor() == CALIBRATED
    assert tb.remove_tailor(wf) == tb.workflow("y ~ .", classifier())
    assert "1. adjust_probability_threshold(threshold=0.25)" in repr(wf)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: tb.tailor().adjust_probability_threshold(30), "must be a proportion"),
        (lambda: tb.tailor().adjust_probability_calibration("isotonc"), "Did you mean 'isotonic'"),
        (lambda: tb.tailor().adjust_numeric_calibration(held_out=1), "must be a proportion"),
        (lambda: tb.tailor().adjust_numeric_range(2, 1), "must be below"),
        (lambda: tb.tailor().adjust_numeric_range(np.nan), "must be a number"),
        (lambda: CUT.adjust_probability_calibration(), "Put it first"),
        (lambda: CUT.adjust_probability_threshold(), "already"),
        (lambda: CUT.adjust_numeric_range(0), "different modes"),
        (lambda: tb.workflow().add_tailor(tb.tailor), "must come from tailor"),
        (lambda: tailored(classifier(), CUT).add_tailor(CUT), "update_tailor"),
        (lambda: tb.workflow().extract_tailor(), "no tailor"),
        (lambda: tailored(regressor(), CUT).fit(NUMBERS), "does not apply to regression"),
        (lambda: tailored(classifier(), CUT).fit(D.assign(y=D["b"] % 3)), "two classes"),
        (lambda: tailored(tb.svm_linear("classification"), CALIBRATED).fit(D), "probabilities"),
        (lambda: tailored(classifier(), CALIBRATED).fit(D[:5]), "Raise the adjustment's"),
        (
            lambda: tailored(tb.logistic_reg(), CALIBRATED).fit(D).predict(D, type="conf_int"),
            "before its tailor",
        ),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()


@pytest.mark.parametrize("name", [name for name in vars(tb.Tailor) if name.startswith("adjust_")])
def test_each_adjustment_is_a_function_too(name):
    args = [0.3] * name.endswith(("threshold", "range")) + [".pred"] * name.endswith("custom")
    assert getattr(tb, name)(tb.tailor(), *args) == getattr(tb.tailor(), name)(*args)
