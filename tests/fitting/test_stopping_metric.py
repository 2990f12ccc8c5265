"""Early stopping by any metric, against the scores of separate fits."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.data.survival import encode
from tidyboost.scoring.censoring import censoring_weights

BOOSTERS = ["xgboost", "lightgbm", "catboost", "gbm", "adaboost", "sklearn"]
HOLD_OUT = {"validation": 0.25}
POISSON = {"xgboost": "count:poisson", "lightgbm": "poisson", "catboost": "Poisson"}
SEEN = []


@tb.numeric_metric(direction="minimize")
def worst_error(truth, estimate, weights):
    return abs(truth - estimate).max()


@tb.prob_metric(direction="zero")
def recorded(truth, prob, weights):
    SEEN.append((truth, prob, weights))
    return -1 / len(SEEN)


def last_quarter(table):
    return table[len(table) * 3 // 4 :]


def staged(model, rows, metric):
    """The metric on the predictions of the best among the first 1, 2, 3, ... rounds."""
    counts = list(range(1, model.best_iteration + 1))
    long = model.multi_predict(rows, trees=counts).join(rows)
    return metric(long.groupby("trees"), "y", ".pred")[".estimate"].tolist()


@pytest.mark.parametrize("engine", BOOSTERS)
def test_every_booster_stops_by_a_users_metric_in_the_outcomes_units(engine):
    table = garden(160).assign(y=lambda d: 1e9 + d["y"])
    spec = regressor(trees=60, learn_rate=0.5, min_n=3, stop_iter=3)
    model = spec.set_engine(engine, stop_metric=worst_error, **HOLD_OUT).fit(
        "y ~ a + b", table, ordered=True
    )
    losses, best = model.validation_log["loss"], model.best_iteration
    assert len(losses) == best + 3 and losses.argmin() == best - 1
    wanted = staged(model, last_quarter(table), worst_error)
    assert losses[:best].cummin().tolist() == pytest.approx(wanted, abs=1e-5)


def test_a_network_stops_by_a_metric():
    spec = tb.mlp("regression", hidden_units=4, epochs=6, stop_iter=2)
    spec = spec.set_engine("sklearn", stop_metric="rsq_trad", **HOLD_OUT)
    model = spec.fit("y ~ a", garden(), ordered=True)
    rows = model.augment(last_quarter(garden()))
    wanted = -tb.rsq_trad_vec(rows["y"], rows[".pred"])
    assert model.validation_log["loss"].min() == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("engine", "native"),
    [
        ("xgboost", {"booster": "dart", "rate_drop": 0.5}),
        ("lightgbm", {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("lightgbm", {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1}),
    ],
)
def test_rounds_that_change_earlier_ones_are_scored_as_they_were(engine, native):
    spec = regressor(trees=8, stop_iter=2).set_engine(engine, stop_metric=tb.mae, **native)
    model = spec.set_args(**HOLD_OUT).fit("y ~ .", garden(160), ordered=True)
    rows = model.augment(last_quarter(garden(160)))
    assert model.validation_log["loss"].min() == pytest.approx(tb.mae_vec(rows["y"], rows[".pred"]))


@pytest.mark.parametrize("engine", ["xgboost", "sklearn"])
@pytest.mark.parametrize("event", ["high", "low"])
def test_the_metric_has_the_models_event_and_weights(engine, event):
    table = two_classes(160).assign(w=lambda d: 1 + d["b"] / 3)
    spec = classifier(min_n=3).set_engine(engine, stop_metric=tb.pr_auc, **HOLD_OUT)
    weights = tb.importance_weights("w")
    with pytest.raises(tb.SpecError, match="`stop_metric` depends on which class is the event"):
        spec.fit("y ~ a", table)
    model = spec.set_args(event_level=event).fit("y ~ a", table, case_weights=weights, ordered=True)
    rows = model.augment(last_quarter(table))
    wanted = tb.pr_auc_vec(rows["y"], rows[f".pred_{event}"], case_weights=rows["w"])
    assert model.validation_log["loss"].iloc[-1] == pytest.approx(-wanted)


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
def test_the_metric_sees_a_class_that_the_training_rows_lack():
    table = two_classes().assign(y=lambda d: pd.Categorical(d["y"], ["absent", "high", "low"]))
    SEEN.clear()
    spec = classifier(stop_iter=2).set_engine("xgboost", stop_metric=recorded, **HOLD_OUT)
    model = spec.fit("y ~ .", table, ordered=True)
    truth, prob, _ = SEEN[-1]
    np.testing.assert_array_equal(truth, last_quarter(table)["y"].cat.codes)
    np.testing.assert_allclose(prob, model.predict(last_quarter(table), type="prob"), rtol=1e-6)


def test_the_path_equals_separate_fits_and_a_checkpoint_tells_metrics_apart(tmp_path):
    folds, grid = tb.vfold_cv(garden(), v=2, seed=1), {"trees": [4, 30], "stop_iter": [1, 4]}
    control = tb.control_grid(checkpoint=tmp_path / "search.db")
    spec = regressor(trees=tb.tune(), stop_iter=tb.tune()).set_args(stop_metric=tb.rmse)
    spec.tune_grid("y ~ .", folds, grid=grid, metrics=tb.mae, control=control)
    spec = spec.set_args(stop_metric=tb.metric_tweak("rmse", tb.smape))
    with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
        shared = spec.tune_grid("y ~ .", folds, grid=grid, metrics=tb.mae, control=control)
    for row in shared.collect_metrics().itertuples():
        alone = spec.set_args(trees=row.trees, stop_iter=row.stop_iter)
        scores = alone.fit_resamples("y ~ .", folds, metrics=tb.mae).collect_metrics()
        assert row.mean == pytest.approx(scores["mean"].item())


def test_a_built_in_metric_is_saved_whole(tmp_path):
    costs = pd.DataFrame({"truth": ["high", "low"], "estimate": ["low", "high"], "cost": [4, 1]})
    metric = tb.metric_tweak("cost", tb.classification_cost, costs=costs)
    model = classifier(stop_iter=2).set_args(stop_metric=metric).fit("y ~ .", two_classes())
    tb.save(model, tmp_path / "model.tb")
    again = tb.load(tmp_path / "model.tb").extract_spec_parsnip().fit("y ~ .", two_classes())
    pd.testing.assert_frame_equal(again.validation_log, model.validation_log)


def test_a_users_metric_pickles_and_is_saved_by_name(tmp_path):
    spec = pickle.loads(pickle.dumps(regressor(stop_iter=2).set_args(stop_metric=worst_error)))
    model = spec.fit("y ~ .", garden())
    tb.save(model, tmp_path / "model.tb")
    tb.save(tb.load(tmp_path / "model.tb"), tmp_path / "again.tb")
    loaded = tb.load(tmp_path / "again.tb")
    pd.testing.assert_frame_equal(loaded.predict(garden()), model.predict(garden()))
    assert "worst_error" in repr(loaded.extract_spec_parsnip())
    with pytest.raises(tb.SpecError, match="only the name of a metric of your own"):
        loaded.extract_spec_parsnip().fit("y ~ .", garden())


@pytest.mark.parametrize(
    ("engine", "args", "message"),
    [
        ("xgboost", {"stop_metric": tb.poisson_log_loss}, "undefined or infinite on the 12"),
        ("xgboost", {"stop_metric": tb.accuracy}, "is for classification"),
        ("xgboost", {"stop_metric": tb.interval_score}, "only after the booster has stopped"),
        ("xgboost", {"stop_metric": tb.mae_vec}, "must be one metric"),
        ("xgboost", {"stop_metric": "maee"}, "Did you mean 'mae'"),
        ("xgboost", {"stop_metric": tb.mae, "stop_iter": None}, "Add `stop_iter` or `validation`"),
        ("xgboost", {"stop_metric": tb.mae, "stop_eval_time": 3}, "Give both or neither"),
        ("xgboost", {"eval_metric": tb.mae}, "give `stop_metric`"),
        ("lightgbm", {"stop_metric": tb.mae, "metric": "l2"}, "leave `metric` out"),
        ("catboost", {"stop_metric": tb.mae, "model_shrink_rate": 0.1}, "cannot pause"),
    ],
)
def test_a_metric_that_cannot_say_when_to_stop_is_refused(engine, args, message):
    with pytest.raises(tb.TidyboostError, match=message):
        regressor(stop_iter=2).set_engine(engine).set_args(**args).fit("y ~ .", garden())


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost"])
def test_the_metric_sees_offsets_and_quantiles(engine):
    table = garden(160).assign(y=lambda d: d["y"].abs().round(), years=lambda d: 1 + d["b"])
    rows, spec = last_quarter(table), regressor(stop_iter=2).set_engine(engine, **HOLD_OUT)
    counts = spec.set_args(stop_metric=tb.poisson_log_loss, objective=POISSON[engine])
    model = counts.fit("y ~ a + offset(log(years))", table, ordered=True)
    wanted = tb.poisson_log_loss_vec(rows["y"], model.predict(rows))
    assert model.validation_log["loss"].min() == pytest.approx(wanted)

    quantiles = spec.set_mode("quantile regression", [0.2, 0.8]).set_args(
        stop_metric="pinball_loss"
    )
    model = quantiles.fit("y ~ a", table, ordered=True)
    wanted = tb.pinball_loss_vec(rows["y"], model.predict(rows))
    assert model.validation_log["loss"].min() == pytest.approx(wanted)


@pytest.mark.parametrize("objective", ["survival:cox", "survival:aft"])
def test_a_survival_booster_stops_by_its_brier_score(objective):
    table = garden(160).assign(time=lambda d: np.exp(d["y"] / 3), event=lambda d: d["b"] > 1)
    stopping = {"stop_metric": tb.brier_survival, "stop_eval_time": 1.5, **HOLD_OUT}
    spec = regressor(stop_iter=2).set_mode("censored regression")
    model = spec.set_engine("xgboost", objective=objective, **stopping).fit(
        "Surv(time, event) ~ a + soil", table, ordered=True
    )
    rows, y = model.augment(last_quarter(table), eval_time=1.5), encode(table.time, table.event)
    rows[".weight_censored"] = censoring_weights(y[:120], None, y[120:], [1.5])[:, 0]
    wanted = tb.brier_survival(rows, "Surv(time, event)", ".pred_survival")[".estimate"].item()
    assert model.validation_log["loss"].min() == pytest.approx(wanted)
