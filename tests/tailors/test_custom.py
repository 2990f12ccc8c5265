"""Custom adjustments of a classifier equal the same arithmetic on its plain predictions."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb

_generator = np.random.default_rng(1)
_x = _generator.normal(size=150)
_score = _x + _generator.normal(size=150)
D = pd.DataFrame({"x": _x, "y": np.array(list("abc"))[np.digitize(_score, [-0.6, 0.6])]})
D["z"] = (_score > 0).astype(int)
THREE = tb.workflow("y ~ x", tb.multinom_reg())
TWO = tb.workflow("z ~ x", tb.logistic_reg())
PLAIN = THREE.fit(D).predict(D, type="prob").to_numpy()
RULE = {".pred_class": "ifelse(.pred_a > 0.2, 'a', .pred_class)"}
custom = tb.tailor().adjust_predictions_custom


def test_the_other_classes_share_what_is_left_and_the_class_follows():
    model = THREE.add_tailor(custom({".pred_a": ".pred_a / 2"})).fit(D)
    expected = PLAIN * ((1 - PLAIN[:, :1] / 2) / (1 - PLAIN[:, :1]))
    expected[:, 0] = PLAIN[:, 0] / 2
    np.testing.assert_allclose(model.predict(D, type="prob"), expected)
    assert model.predict(D)[".pred_class"].tolist() == ["abc"[i] for i in expected.argmax(axis=1)]
    assert model.augment({"x": np.nan}).isna().all(axis=None)
    assert model.predict(D[:0]).empty


def test_weights_for_every_class_are_scaled_and_saved(tmp_path):
    weights = {".pred_a": "3 * .pred_a", ".pred_b": ".pred_b", ".pred_c": ".pred_c"}
    model = THREE.add_tailor(custom(weights | RULE)).fit(D)
    expected = PLAIN * [3, 1, 1] / (PLAIN @ [3, 1, 1])[:, None]
    np.testing.assert_allclose(model.predict(D, type="prob"), expected)
    np.testing.assert_array_equal(model.predict(D)[".pred_class"] == "a", expected[:, 0] > 0.2)
    model.save(tmp_path / "model.zip")
    assert_frame_equal(tb.load(tmp_path / "model.zip").augment(D), model.augment(D))


@pytest.mark.parametrize("by_threshold", [False, True])
def test_averaged_predictions_choose_their_class_by_the_rule(by_threshold):
    half = {".pred_1": ".pred_1 / 2"}
    tailor = custom(half | {".pred_class": "ifelse(.pred_1 >= 0.2, 1, 0)"})
    tailor = custom(half).adjust_probability_threshold(0.2) if by_threshold else tailor
    results = TWO.add_tailor(tailor).fit_resamples(tb.vfold_cv(D, v=2, repeats=2, seed=1))
    for summarize in (False, True):
        found = results.collect_predictions(summarize=summarize)
        assert found[".pred_1"].max() <= 0.5
        np.testing.assert_array_equal(found[".pred_class"] == 1, found[".pred_1"] >= 0.2)


def test_a_number_may_be_named_too():
    assert custom({".pred": ".pred + 1"}) == custom(".pred + 1")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: custom({"odds": ".pred_a"}), "use assign"),
        (lambda: custom({}), "given none"),
        (lambda: custom(RULE | {".pred_a": "0"}), "last"),
        (lambda: custom(RULE).adjust_probability_calibration(), "would replace"),
        (lambda: custom(RULE).adjust_numeric_range(0), "different modes"),
        (
            lambda: tb.tailor().adjust_probability_threshold().adjust_predictions_custom(RULE),
            "undo",
        ),
        (lambda: THREE.add_tailor(custom({".pred_d": "0"})).fit(D), "names '.pred_d'"),
        (lambda: THREE.add_tailor(custom({".pred_a": "x"})).fit(D), "names 'x'"),
        (lambda: THREE.add_tailor(custom({".pred_class": "'d'"})).fit(D), "not among the classes"),
        (lambda: THREE.add_tailor(custom(".pred + 1")).fit(D), "a dict for classes"),
        (lambda: THREE.add_tailor(custom({".pred_a": "2"})).fit(D).predict(D), "not probabilities"),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()
