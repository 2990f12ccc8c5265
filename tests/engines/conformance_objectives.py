"""What every objective, booster and stopping metric of a boosting library promises.

Each library's test file parametrizes `check_conformance` over its own settings and `OUTCOMES`.
"""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import tidyboost as tb
from tidyboost.fitting import training

SIZES = (0.3, 20, 50_000)
CLASSES = ("two", "three")
OUTCOMES = (*SIZES, *CLASSES)
INVERSE_LINKS = {"identity": lambda margin: margin, "log": np.exp, "logit": expit}
TREES = 20


def table(outcome, rows=240, seed=0):
    """An outcome that is positive and near a size, or has "two", "three" or "rare" classes.

    Sizes from 20 up are whole numbers. The first level is the event, and is the rare one.
    """
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, 2)).round(2), columns=["signal", "noise"])
    x["kind"] = generator.choice(["low", "mid", "top"], rows)
    score = x["signal"] + 0.5 * (x["kind"] == "top")
    if outcome == "rare":
        event = score + generator.normal(size=rows) > 2.4
        return x.assign(y=pd.Categorical(np.where(event, "a", "b")))
    score += 0.4 * generator.normal(size=rows)
    if outcome in CLASSES:
        labels = list("ab" if outcome == "two" else "abc")
        return x.assign(y=pd.qcut(score, len(labels), labels).cat.as_unordered())
    y = outcome * np.exp(0.2 * score)
    return x.assign(y=y.round() if outcome > 1 else y)


def check_conformance(spec, outcome, *, refused=False, link="identity", loss=None, shap=True):
    """Assert that a spec is refused before it is fitted, or keeps every promise.

    Args:
        spec: A `boost_tree` with its engine's arguments. Its mode and `trees` are set here, and
            its `learn_rate` is 0.3 unless it has one.
        outcome: One of `OUTCOMES`, or "rare" for a spec that gives the first class more weight.
        refused: Whether a `SpecError` or `DataError` is expected. Text must match its message.
        link: For a numeric outcome, the link of the margin that SHAP values sum to: a key of
            `INVERSE_LINKS`, or the inverse link itself. For classes, a function from the margins
            to the probabilities may replace the logistic or softmax function.
        loss: A function of the validation rows' `augment` table. It must give the best value of
            `validation_log`.
        shap: False if `shap_values` is expected to raise a `SpecError`.
    """
    spec = spec.set_mode("regression" if outcome in SIZES else "classification")
    spec = spec.set_args(trees=TREES, learn_rate=spec.engine_args().get("learn_rate", 0.3))
    data, new = table(outcome, 900 if outcome == "rare" else 240), table(outcome, 300, seed=1)
    if refused:
        message = refused if isinstance(refused, str) else None
        with pytest.raises((tb.SpecError, tb.DataError), match=message):
            spec.set_args(stop_iter=5).fit("y ~ .", data, seed=0)
        return
    model = spec.fit("y ~ .", data, seed=0)
    _check_learning(model, new, outcome)
    if outcome in SIZES:
        start = spec.set_args(trees=1).fit("y ~ .", data, seed=0).predict(new)[".pred"]
        assert 0.6 < start.mean() / new["y"].mean() < 1.6, "it starts far from the outcome"
    _check_stopping(spec, data, new, outcome, loss)
    _check_shared_fit(spec, data)
    if shap:
        _check_shap(model, new, link)
    else:
        with pytest.raises(tb.SpecError):
            model.shap_values(new)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.zip"))
        pd.testing.assert_frame_equal(tb.load(path).augment(new), model.augment(new))


def _check_learning(model, new, outcome):
    predictions, y = model.augment(new), new["y"]
    if outcome in SIZES:
        predicted = predictions[".pred"]
        assert abs(predicted.mean() - y.mean()) < y.std(), "it is off the outcome's scale"
        assert (predicted - y).std() < 0.8 * y.std(), "it has learned too little"
    elif outcome == "rare":
        assert (predictions[".pred_class"][y == "a"] == "a").mean() > 0.3, "class weights are lost"
    else:
        assert (predictions[".pred_class"] == y).mean() > 1.4 / y.nunique(), (
            "it has learned too little"
        )


def _check_stopping(spec, data, new, outcome, loss):
    with mock.patch.object(
        training, "fit_with_validation", wraps=training.fit_with_validation
    ) as spy:
        model = spec.set_args(stop_iter=5, validation=0.3).fit("y ~ .", data, seed=0)
    losses, best = model.validation_log["loss"].to_numpy(), model.best_iteration
    assert np.isfinite(losses).all(), "the validation loss is not finite"
    assert best == losses.argmin() + 1
    if outcome in SIZES:
        assert best > 2, "stopping goes the wrong way"
    _check_learning(model, new, outcome)
    if loss:
        validation_rows = data.iloc[spy.call_args.args[3].dataset.row_metadata.source]
        assert losses.min() == pytest.approx(loss(model.augment(validation_rows)), rel=1e-3)


def _check_shared_fit(spec, data):
    split = tb.make_splits({"analysis": range(160), "assessment": range(160, 240)}, data)
    marked = spec.set_args(trees=tb.tune())

    def predictions(**options):
        control = tb.control_grid(save_pred=True, n_jobs=1, seed=0, **options)
        metric = tb.rmse if spec.mode == "regression" else tb.accuracy
        metrics = tb.metric_set(metric, tb.brier_class) if _has_probabilities(spec) else metric
        grid = {"trees": [2, 7]}
        results = marked.tune_grid("y ~ .", split, grid=grid, metrics=metrics, control=control)
        return results.collect_predictions()

    # With `extract`, each candidate has a fit of its own.
    pd.testing.assert_frame_equal(predictions(), predictions(extract=bool), rtol=1e-4, atol=1e-6)


def _has_probabilities(spec):
    engine = spec.load_engine()
    return spec.mode == "classification" and engine.gives_probabilities(spec.engine_args())


def _check_shap(model, new, link):
    values, predictions = model.shap_values(new), model.augment(new)
    margins = values.drop(columns=".level", errors="ignore").sum(axis=1).to_numpy()
    if ".pred" in predictions:
        summed = INVERSE_LINKS.get(link, link)(margins)
        np.testing.assert_allclose(summed, predictions[".pred"], rtol=1e-4, err_msg="SHAP values")
        return
    margins = margins.reshape(len(new), -1)
    levels = list(values[".level"][: margins.shape[1]])
    if ".pred_a" in predictions:
        usual = expit if len(levels) == 1 else lambda margins: softmax(margins, axis=1)
        summed = (link if callable(link) else usual)(margins)
        expected = predictions[[f".pred_{level}" for level in levels]]
        np.testing.assert_allclose(summed, expected, atol=1e-4, err_msg="SHAP values")
    elif len(levels) == 1:
        assert ((margins[:, 0] > 0) == (predictions[".pred_class"] == levels[0])).all(), (
            "SHAP values"
        )
    else:
        assert (np.take(levels, margins.argmax(axis=1)) == predictions[".pred_class"]).all()
