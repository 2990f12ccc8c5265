import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import tidyboost as tb
from tests.samples import classifier, one_hot, two_classes

TEXT = two_classes()
HIGH = (TEXT["y"] == "high").to_numpy()


def favouring(event):
    """The probability of the event from xgboost, with its rows weighted up."""
    params = {"objective": "binary:logistic", "scale_pos_weight": 9, "max_depth": 3}
    return xgb.train(params, xgb.DMatrix(one_hot(TEXT), event), 5).predict(
        xgb.DMatrix(one_hot(TEXT))
    )


@pytest.mark.parametrize(
    ("y", "native", "column", "event"),
    [
        (pd.Categorical(TEXT["y"], ["low", "high"]), {}, ".pred_low", ~HIGH),
        (pd.Categorical(TEXT["y"], ["low", "high"]), {"event_level": "second"}, ".pred_high", HIGH),
        (HIGH, {}, ".pred_True", HIGH),
        (HIGH.astype(int), {}, ".pred_1", HIGH),
        (HIGH.astype(float), {"event_level": False}, ".pred_0", ~HIGH),
        (TEXT["y"], {"event_level": "low"}, ".pred_low", ~HIGH),
    ],
)
def test_the_engine_weights_the_event(y, native, column, event):
    spec = classifier().set_engine("xgboost", scale_pos_weight=9, **native)
    predicted = spec.fit("y ~ .", TEXT.assign(y=y)).predict(TEXT, type="prob")
    np.testing.assert_allclose(predicted[column], favouring(event), atol=1e-6)


def test_plain_text_has_no_event_until_it_is_named():
    folds = tb.vfold_cv(TEXT, v=3)
    with pytest.raises(tb.SpecError, match=r"scale_pos_weight.*event_level="):
        classifier().set_args(scale_pos_weight=9).fit("y ~ .", TEXT)
    with pytest.raises(tb.SpecError, match=r"sens.*event_level="):
        classifier().fit_resamples("y ~ .", folds, metrics=tb.sens)
    predictions = classifier().fit_resamples("y ~ .", folds).collect_predictions()
    with pytest.raises(tb.SpecError, match="event_level="):
        tb.sens(predictions, "y", ".pred_class")


@pytest.mark.parametrize("place", ["control", "engine", "metric"])
def test_the_event_can_be_named_in_three_places(place):
    named = {place: {"event_level": "low"}}
    results = (
        classifier()
        .set_engine("xgboost", **named.get("engine", {}))
        .fit_resamples(
            "y ~ .",
            tb.vfold_cv(TEXT, v=3),
            metrics=tb.metric_tweak("sens", tb.sens, **named.get("metric", {})),
            control=tb.control_resamples(**named.get("control", {})),
        )
    )
    lows = results.collect_predictions().query("y == 'low'")
    slow = (lows[".pred_class"] == "low").groupby(lows["id"]).mean().mean()
    assert results.collect_metrics()["mean"].item() == pytest.approx(slow)
    assert "event: 'low'" in repr(results)


def test_a_controls_event_reaches_the_engine_and_fit_best():
    spec, control = classifier().set_args(scale_pos_weight=9), tb.control_grid(event_level="low")
    model = spec.fit_resamples("y ~ .", tb.vfold_cv(TEXT, v=2), control=control).fit_best()
    np.testing.assert_allclose(
        model.predict(TEXT, "prob")[".pred_low"], favouring(~HIGH), atol=1e-6
    )


def test_an_unknown_event_is_refused():
    with pytest.raises(tb.SpecError, match="Did you mean 'high'"):
        classifier().set_engine("xgboost", event_level="hihg").fit("y ~ .", TEXT)
