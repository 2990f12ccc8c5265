"""Censored regression with xgboost, against the library's own objectives."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import optimize, stats

import tidyboost as tb
from tidyboost.fitting import training

FORMULA, X, TIMES = "Surv(time, event) ~ a + b", ["a", "b"], [0.5, 1.0, 2.0]
AFT, COX = "survival:aft", "survival:cox"
NOISES = {"normal": stats.norm, "logistic": stats.logistic, "extreme": stats.gumbel_l}


def table(rows=300, seed=0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(rows, 2)).round(2), columns=X)
    time, limit = np.exp(random.normal(data["a"], 0.7)), random.exponential(4, rows)
    weights = random.integers(1, 4, rows)
    return data.assign(time=np.minimum(time, limit), event=time <= limit, w=weights)


DATA, NEW = table(), table(400, seed=1)


def booster(objective=AFT, **args):
    spec = tb.boost_tree("censored regression", trees=8, tree_depth=2)
    return spec.set_args(objective=objective, **args)


def weighted(spec):
    return tb.workflow(FORMULA, spec).add_case_weights(tb.frequency_weights("w"))


def column(model, kind, data=NEW):
    return model.predict(data, type=kind).iloc[:, 0].to_numpy()


def curves(model, times=TIMES, data=NEW):
    long = model.predict(data, type="survival", eval_time=times)
    return long[".pred_survival"].to_numpy().reshape(len(data), -1)


def matrix(data, **info):
    bounds = {
        "label_lower_bound": data.time,
        "label_upper_bound": data.time.where(data.event, np.inf),
    }
    return xgb.DMatrix(data[X], data.time.where(data.event, -data.time), **bounds, **info)


@pytest.mark.parametrize("name", NOISES)
def test_aft_equals_the_library_started_at_the_likeliest_intercept_and_scale(name):
    copies = DATA.loc[DATA.index.repeat(DATA["w"])]
    logs = stats.CensoredData.right_censored(np.log(copies["time"]), ~copies["event"])
    location, scale = NOISES[name].fit(logs)
    params = {"objective": AFT, "max_depth": 2, "base_score": np.exp(location)}
    params |= {"aft_loss_distribution": name, "aft_loss_distribution_scale": scale}
    times = xgb.train(params, matrix(DATA, weight=DATA["w"]), 8).predict(matrix(NEW))
    model = weighted(booster(aft_loss_distribution=name)).fit(DATA)
    np.testing.assert_allclose(column(model, "time"), times, rtol=1e-3)
    np.testing.assert_allclose(column(model, "linear_pred"), np.log(times), atol=1e-3)
    expected = NOISES[name].sf(np.log(TIMES), np.log(times)[:, None], scale)
    np.testing.assert_allclose(curves(model), expected, atol=1e-3)
    np.testing.assert_allclose(model.extract_fit_engine().predict(matrix(NEW)), times, rtol=1e-3)


def test_cox_equals_the_library_with_breslows_baseline():
    params = {"objective": COX, "max_depth": 2, "base_score": 1}
    own, model = xgb.train(params, matrix(DATA), 8), booster(COX).fit(FORMULA, DATA)
    risk, new_risk = own.predict(matrix(DATA)), own.predict(matrix(NEW))
    np.testing.assert_allclose(column(model, "linear_pred"), -np.log(new_risk), atol=1e-4)
    events = DATA["time"][DATA["event"]]
    hazard = [
        sum(1 / risk[DATA["time"] >= t].sum() for t in events[events <= end]) for end in TIMES
    ]
    np.testing.assert_allclose(curves(model), np.exp(-np.outer(new_risk, hazard)), atol=1e-4)


def test_cox_takes_weights_as_copies_and_ties_in_any_order():
    tied = DATA.assign(time=DATA["time"].round())
    copies = tied.loc[tied.index.repeat(tied["w"])].sample(frac=1, random_state=0)
    spec = booster(COX, tree_method="exact")
    expected = curves(spec.fit(FORMULA, copies))
    np.testing.assert_allclose(curves(weighted(spec).fit(tied)), expected, atol=1e-4)


@pytest.mark.parametrize("objective", [AFT, COX])
def test_the_unit_of_time_changes_nothing(objective):
    expected = booster(objective).fit(FORMULA, DATA)
    for unit in (1e-9, 1e12):
        model = booster(objective).fit(FORMULA, DATA.assign(time=DATA["time"] * unit))
        np.testing.assert_allclose(column(model, "time") / unit, column(expected, "time"), 1e-4)
        np.testing.assert_allclose(
            curves(model, np.multiply(TIMES, unit)), curves(expected), atol=1e-4
        )


def test_aft_learns_times_that_vary_little():
    model = booster(trees=20).fit(FORMULA, DATA.assign(time=80 * DATA["time"] ** 0.02))
    assert np.corrcoef(column(model, "linear_pred"), NEW["a"])[0, 1] > 0.93


@pytest.mark.parametrize("args", [{}, {"objective": COX}])
def test_the_defaults_beat_kaplan_meier(args):
    model = tb.boost_tree("censored regression").set_args(**args).fit(FORMULA, DATA)
    overall = stats.ecdf(stats.CensoredData.right_censored(DATA["time"], ~DATA["event"])).sf
    survived = np.exp(np.random.default_rng(2).normal(NEW["a"], 0.7))[:, None] > TIMES
    ours, theirs = (np.mean((survived - p) ** 2) for p in (curves(model), overall.evaluate(TIMES)))
    assert ours < 0.75 * theirs


@pytest.mark.parametrize("objective", [AFT, COX])
def test_stopping_follows_the_likelihood(objective):
    scale = {"aft_loss_distribution_scale": 0.8} if objective == AFT else {}
    plain = booster(objective, learn_rate=0.5, **scale)
    spec = plain.set_args(trees=80, stop_iter=2, validation=0.3)
    with mock.patch.object(
        training, "fit_with_validation", wraps=training.fit_with_validation
    ) as spy:
        model = spec.fit(FORMULA, DATA, seed=0)
    train, held = (DATA.iloc[rows.dataset.row_metadata.source] for rows in spy.call_args.args[2:4])
    if objective == AFT:
        times = stats.lognorm(0.8, scale=column(model, "time", held))
        loss = -np.where(held["event"], times.logpdf(held.time), times.logsf(held.time)).mean()
    else:
        loss = float(model.extract_fit_engine().eval(matrix(held)).rpartition(":")[2])
    assert model.validation_log["loss"].min() == pytest.approx(loss, rel=1e-4)
    assert 2 < model.best_iteration < 70
    alone = plain.set_args(trees=model.best_iteration).fit(FORMULA, train)
    np.testing.assert_allclose(curves(model), curves(alone), atol=1e-5)
    by_brier = spec.set_args(stop_metric=tb.brier_survival, stop_eval_time=1).fit(
        FORMULA, DATA, seed=0
    )
    assert by_brier.validation_log["loss"].min() < 0.18


@pytest.mark.parametrize("name", NOISES)
def test_the_validation_set_gives_the_scale_of_the_curves(name):
    plain = booster(aft_loss_distribution=name)
    with mock.patch.object(
        training, "fit_with_validation", wraps=training.fit_with_validation
    ) as spy:
        model = weighted(plain.set_args(validation=0.3)).fit(DATA, seed=0)
    train, held = (DATA.iloc[rows.dataset.row_metadata.source] for rows in spy.call_args.args[2:4])
    noise, margins = NOISES[name], column(model, "linear_pred", held)
    copies = train.loc[train.index.repeat(train["w"])]
    _, first = noise.fit(stats.CensoredData.right_censored(np.log(copies.time), ~copies.event))

    def loss(scale):
        errors, logs = noise(margins, scale), np.log(held["time"])
        prior = held["w"].mean() * (np.log(first / scale) - first / scale)
        return -held["w"] @ np.where(held["event"], errors.logpdf(logs), errors.logsf(logs)) - prior

    scale = optimize.minimize_scalar(loss, bounds=(0.1, 3)).x
    assert scale < 0.8 * first
    expected = noise.sf(np.log(TIMES), column(model, "linear_pred")[:, None], scale)
    np.testing.assert_allclose(curves(model), expected, atol=1e-3)


@pytest.mark.parametrize("args", [{}, {"stop_metric": tb.brier_survival, "stop_eval_time": 1}])
def test_each_number_of_trees_has_its_own_validated_scale(args, tmp_path):
    spec = booster(validation=0.3, learn_rate=0.8, **args)
    stopped = spec.set_args(trees=50, stop_iter=2).fit(FORMULA, DATA, seed=0)
    alone = spec.set_args(trees=stopped.best_iteration).fit(FORMULA, DATA, seed=0)
    np.testing.assert_allclose(curves(stopped), curves(alone), atol=1e-6)
    spec.set_args(trees=50).fit(FORMULA, DATA, seed=0).save(tmp_path / "model.zip")
    path = tb.load(tmp_path / "model.zip").multi_predict(
        NEW, type="survival", eval_time=TIMES, trees=[stopped.best_iteration]
    )
    np.testing.assert_allclose(path[".pred_survival"], curves(alone).ravel(), atol=1e-6)


@pytest.mark.parametrize(("objective", "sign"), [(AFT, 1), (COX, -1)])
def test_a_plotted_tree_has_the_log_time_or_the_log_risk(objective, sign):
    model = booster(objective, trees=1, tree_depth=1).fit(FORMULA, DATA)
    with mock.patch("tidyboost.inspection.tree_plot.plot_boxes") as drawn:
        model.plot_tree()
    low, high = (float(leaf.lines[0]) for leaf in drawn.call_args.args[0].children)
    ends = column(model, "linear_pred", pd.DataFrame({"a": [-9, 9], "b": 0}))
    assert sign * (high - low) == pytest.approx(ends[1] - ends[0], abs=2e-3)


@pytest.mark.parametrize("objective", [AFT, COX])
def test_the_path_over_trees_equals_separate_fits(objective):
    split = tb.make_splits({"analysis": range(200), "assessment": range(200, 300)}, DATA)

    def scores(**options):
        control = tb.control_grid(n_jobs=1, seed=0, **options)
        flow, grid = weighted(booster(objective, trees=tb.tune())), {"trees": [2, 7]}
        return flow.tune_grid(split, grid=grid, eval_time=TIMES, control=control).collect_metrics()

    # With `extract`, each candidate has a fit of its own.
    pd.testing.assert_frame_equal(scores(), scores(extract=bool), rtol=1e-5)


@pytest.mark.parametrize("objective", [AFT, COX])
def test_a_model_saves_and_pickles(objective, tmp_path):
    model = booster(objective).fit(FORMULA, DATA)
    model.save(tmp_path / "model.zip")
    for copy in (loaded := tb.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(curves(copy), curves(model))
    fewer = booster(objective, trees=3).fit(FORMULA, DATA)
    np.testing.assert_allclose(
        model.multi_predict(NEW, trees=[3])[".pred_time"], column(fewer, "time")
    )
    if objective == COX:
        with pytest.raises(tb.SpecError, match="another baseline hazard"):
            loaded.multi_predict(NEW, trees=[3])


@pytest.mark.parametrize("objective", [AFT, COX])
def test_a_monotone_constraint_is_on_the_time(objective):
    model = booster(objective, monotone_constraints={"a": 1}).fit(FORMULA, DATA)
    times = column(model, "time", NEW.assign(b=0.0).sort_values("a"))
    assert (np.diff(times) >= 0).all()
    assert times[-1] > 2 * times[0]


@pytest.mark.parametrize(
    ("spec", "data", "message"),
    [
        (booster("reg:squarederror"), DATA, "does not suit censored regression"),
        (booster(eval_metric="cox-nloglik"), DATA, "aft-nloglik"),
        (booster(COX, aft_loss_distribution="normal"), DATA, "does nothing"),
        (booster(aft_loss_distribution="weibull"), DATA, "extreme"),
        (booster(), DATA.assign(time=DATA["time"].round()), "at time 0"),
        (booster(), DATA.assign(time=1.0), "no spread"),
    ],
)
def test_what_cannot_be_fitted_is_refused(spec, data, message):
    with pytest.raises((tb.SpecError, tb.DataError), match=message):
        spec.fit(FORMULA, data)
