"""Quantile and censored regression, from a fit to every search."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tidyboost.errors import FitError, SpecError
from tidyboost.extend import Engine, Prediction, split_times

SURV = "Surv(time, event)"
FORMULA, TIMES = f"{SURV} ~ x", [1.0, 0.4]
LEVELS = [0.05, 0.5, 0.95]
METRICS = tb.metric_set(tb.brier_survival, tb.concordance_survival)


def table(rows=90):
    generator = np.random.default_rng(1)
    x = generator.normal(size=rows)
    time, end = generator.exponential(np.exp(x)), generator.exponential(3, rows)
    columns = {"x": x, "time": np.minimum(time, end), "event": time <= end}
    return pd.DataFrame(columns, index=np.arange(rows)[::-1] * 2)


DATA = table()
FOLDS = tb.vfold_cv(DATA, v=3, seed=0)


class Exponential(Engine):
    """Times are exponential, with the mean `scale * exp(slope * x)`. Only the scale is fitted."""

    name = "exponential"
    modes = ("censored regression",)
    native_names = {"slope": "slope"}
    defaults = {"slope": 1.0}
    _fits = 0

    def prepare(self, train, args, context):
        return train.matrix()[:, 0]

    def fit(self, data, train, args, context):
        Exponential._fits += 1
        time, event = split_times(train.y)
        return args["slope"], np.log((time / np.exp(args["slope"] * data)).sum() / event.sum())

    def predict(self, state, rows, context):
        linear = state[0] * rows.matrix()[:, 0] + state[1]
        survival = np.exp(-np.outer(np.exp(-linear), context.eval_time))
        return Prediction(np.exp(linear), linear_pred=linear, survival=survival)


class Crossing(Engine):
    name = "crossing"
    modes = ("quantile regression",)

    def prepare(self, train, args, context):
        return None

    def fit(self, data, train, args, context):
        return np.quantile(train.y, train.outcome.quantile_levels)[::-1].copy()

    def predict(self, state, rows, context):
        return Prediction(np.tile(state, (len(rows), 1)))


@pytest.fixture
def model(monkeypatch):
    """A model with one engine for each mode, which is unregistered after the test."""
    from tidyboost.engines import registry

    for known in (registry.ENGINES, registry.USER_MODELS):
        monkeypatch.setitem(known, "toy", {})
    modes = ("quantile regression", "censored regression")
    args = {"slope": tb.tune(range=(-1.0, 2.0))}
    toy = tb.extend.register_model("toy", args, default_engine="exponential", modes=modes)
    tb.extend.register_engine("toy", "exponential", Exponential)
    tb.extend.register_engine("toy", "crossing", Crossing)
    return toy


@pytest.fixture
def tuned(model):
    return tb.workflow(FORMULA, model(slope=tb.tune()))


def test_quantile_levels_are_sorted_and_checked():
    spec = tb.rand_forest().set_mode("quantile regression", np.linspace(0.25, 0.05, 5))
    assert spec.quantile_levels == (0.05, 0.1, 0.15, 0.2, 0.25)
    assert spec.set_mode("regression").quantile_levels == ()
    assert eval(f"tb.{spec!r}") == spec
    for levels, text in (None, "needs the levels"), ([], "empty"), ([0.5, 1], "proportion"):
        with pytest.raises(SpecError, match=text):
            spec.set_mode("quantile regression", levels)
    with pytest.raises(SpecError, match="is for quantile regression"):
        spec.set_mode("regression", 0.5)
    with pytest.raises(SpecError, match="needs the levels"):
        tb.rand_forest("quantile regression").fit("time ~ x", DATA)
    with pytest.raises(SpecError, match=r"set_engine\('quantreg'\)"):
        tb.linear_reg(engine="lm").set_mode("quantile regression", 0.5).fit("time ~ x", DATA)


def test_a_mode_that_is_missing_or_unsuited_has_a_remedy():
    with pytest.raises(SpecError, match=r"use proportional_hazards\(\)"):
        tb.rand_forest().set_mode("censored regression")
    with pytest.raises(SpecError, match=r"use rand_forest\(\)"):
        tb.decision_tree("quantile regression")
    with pytest.raises(SpecError, match=r"also does .*'censored regression'"):
        tb.boost_tree().fit("time ~ x", DATA)
    with pytest.raises(SpecError, match=r"use fit\('Surv"):
        tb.survival_reg().fit_xy(DATA[["x"]], DATA[["time", "x"]])


def test_quantiles_never_cross_and_are_scored_by_the_pinball_loss(model, tmp_path):
    spec = model(engine="crossing").set_mode("quantile regression", LEVELS)
    new = DATA.assign(x=DATA["x"].mask(DATA.index == 0))
    predicted = spec.fit("time ~ x", DATA).predict(new)
    assert list(predicted) == [".pred_0.05", ".pred_0.5", ".pred_0.95"]
    np.testing.assert_allclose(predicted.iloc[0], DATA["time"].quantile(LEVELS))
    assert predicted.loc[0].isna().all()

    folds = tb.vfold_cv(DATA, v=3, repeats=2, seed=0)
    control = tb.control_resamples(checkpoint=tmp_path / "run.db")
    results = spec.fit_resamples("time ~ x", folds, control=control)
    rows = results.collect_predictions()
    errors = rows[["time"]].to_numpy() - rows[list(predicted)].to_numpy()
    loss = np.maximum(errors * LEVELS, errors * (np.array(LEVELS) - 1)).mean()
    assert results.collect_metrics()[[".metric", "mean"]].values.tolist() == [
        ["pinball_loss", pytest.approx(loss)]
    ]
    means = rows.groupby(".row")[list(predicted)].mean()
    np.testing.assert_allclose(results.augment()[list(predicted)], means)
    assert tb.load_results(tmp_path / "run.db").history.outcome == results.history.outcome
    other = spec.set_mode("quantile regression", [0.1, 0.5, 0.9])
    with pytest.warns(UserWarning, match="cannot be used"):
        again = other.fit_resamples("time ~ x", folds, control=control)
    assert again.collect_metrics()["mean"].item() != pytest.approx(loss)
    with pytest.raises(SpecError, match="not quantile regression"):
        results.cal_plot_regression()


def test_each_type_of_survival_prediction(model):
    fitted, new = model().fit(FORMULA, DATA), DATA[:3].assign(x=[0, 1, np.nan])
    time = fitted.predict(new)[".pred_time"]
    np.testing.assert_allclose(
        fitted.predict(new, "linear_pred")[".pred_linear_pred"], np.log(time)
    )
    expected = pd.DataFrame({".row": [0, 0, 1, 1, 2, 2], ".eval_time": TIMES * 3})
    expected = expected.set_axis(new.index.repeat(2))
    expected[".pred_survival"] = np.exp(-expected[".eval_time"] / time.repeat(2))
    assert_frame_equal(fitted.predict(new, "survival", eval_time=TIMES), expected)
    assert_frame_equal(
        fitted.predict(new[2:], "survival", eval_time=TIMES), expected[4:].assign(**{".row": 0})
    )
    assert list(fitted.augment(new)) == [".pred_time", ".pred_linear_pred", *new]
    assert ".weight_censored" not in fitted.augment(new[["x"]], eval_time=1)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"type": "survival"}, "needs the times"),
        ({"eval_time": 1}, "Add type='survival'"),
        ({"type": "survival", "eval_time": [1, -1]}, "`eval_time` must be a number"),
        ({"type": "survival", "eval_time": "1"}, "`eval_time` must be a number"),
    ],
)
def test_bad_times_are_refused(model, options, text):
    with pytest.raises(SpecError, match=text):
        model().fit(FORMULA, DATA).predict(DATA, **options)


def test_other_modes_refuse_times():
    with pytest.raises(SpecError, match="is for censored regression"):
        tb.linear_reg().fit_resamples("time ~ x", FOLDS, eval_time=1)
    with pytest.raises(SpecError, match="is for censored regression"):
        tb.linear_reg().fit("time ~ x", DATA).augment(DATA, eval_time=1)


def test_an_engine_that_ignores_the_times_is_told(model, monkeypatch):
    monkeypatch.setattr(
        Exponential, "predict", lambda _, s, rows, c: Prediction(np.ones(len(rows)))
    )
    fitted = model().fit(FORMULA, DATA)
    with pytest.raises(FitError, match="no `survival` for 2 times"):
        fitted.predict(DATA, "survival", eval_time=TIMES)
    with pytest.raises(SpecError, match="does not predict"):
        fitted.predict(DATA, "linear_pred")


def test_censoring_weights_come_from_each_folds_training_rows(model, tmp_path):
    results = model().fit_resamples(FORMULA, FOLDS, eval_time=TIMES)
    scores, rows = results.collect_metrics(summarize=False), results.collect_predictions()
    assert scores[".eval_time"][:3].tolist() == pytest.approx([*TIMES, np.nan], nan_ok=True)
    for split in FOLDS:
        train, own = tb.analysis(split), rows[rows["id"] == split.id]
        ends = train["time"][~train["event"]]
        until = np.minimum(own["time"], own[".eval_time"])
        kept = [np.prod([1 - 1 / (train["time"] >= t).sum() for t in ends if t < u]) for u in until]
        alive = own["time"] > own[".eval_time"]
        np.testing.assert_allclose(own[".weight_censored"], (alive | own["event"]) / np.array(kept))

        model().fit(FORMULA, train).save(path := tmp_path / f"{split.id}.zip")
        by_hand = tb.load(path).augment(tb.assessment(split), eval_time=TIMES)
        shared = by_hand.columns.drop("x")
        assert_frame_equal(by_hand[shared], own[shared])
        brier = tb.brier_survival(by_hand, SURV, ".pred_survival").set_index(".eval_time")
        found = scores[scores["id"] == split.id][".estimate"][:2]
        np.testing.assert_allclose(found, brier[".estimate"][TIMES])


def test_a_last_fit_keeps_its_censoring_weights(model):
    split = tb.initial_split(DATA, seed=0)
    results = model().last_fit(FORMULA, split, eval_time=TIMES)
    fitted = pickle.loads(pickle.dumps(results.extract_workflow()))
    assert_frame_equal(
        fitted.augment(tb.testing(split), eval_time=TIMES).sort_index(kind="stable"),
        results.augment().sort_index(kind="stable"),
    )


def test_concordance_is_the_default_with_no_times(model):
    table = model().fit_resamples(FORMULA, FOLDS).collect_metrics()
    assert table[".metric"].tolist() == ["concordance_survival"]
    assert ".eval_time" not in table


def test_selection_reads_one_time(tuned):
    results = tuned.tune_grid(FOLDS, grid={"slope": np.linspace(0.3, 1.5, 9)}, eval_time=[4.0, 0.1])
    table, chosen = results.collect_metrics(), set()
    for given, time in (None, 4.0), (0.1, 0.1):
        best = table[table[".eval_time"] == time].nsmallest(1, "mean").reset_index(drop=True)
        assert_frame_equal(results.show_best(eval_time=given, n=1), best)
        chosen.add(slope := best["slope"].item())
        assert results.select_best(eval_time=given)["slope"].item() == slope
        assert results.select_by_pct_loss("slope", eval_time=given, limit=0)["slope"][0] == slope
        assert results.fit_best(eval_time=given).extract_spec_parsnip().args["slope"] == slope
    assert len(chosen) == 2
    with pytest.raises(SpecError, match="eval_time"):
        results.select_best(eval_time=2)

    wide = results.collect_metrics(type="wide")
    assert wide[".eval_time"].tolist() == [0.1, 4.0] * 9
    assert wide["brier_survival"].tolist() == table.dropna()["mean"].tolist()
    assert wide["concordance_survival"].notna().all()
    panels = {"brier_survival at 0.1", "concordance_survival"}
    assert set(results.autoplot(eval_time=0.1).data[".metric"]) == panels


def test_every_search_scores_the_times(tuned, model):
    grid, options = {"slope": [-1.0, 1.0]}, {"eval_time": TIMES, "metrics": METRICS}
    expected = model().fit_resamples(FORMULA, FOLDS, **options).collect_metrics()
    first = tuned.tune_grid(FOLDS, grid=grid, **options)
    for results in (
        first,
        tuned.tune_race_anova(FOLDS, grid=grid, control=tb.control_race(burn_in=2), **options),
        tuned.tune_bayes(FOLDS, initial=first, iter=0),
        tuned.tune_nested(tb.nested_cv(DATA, FOLDS, inside=2), grid=grid, **options),
    ):
        best = results.show_best(eval_time=0.4, n=1)
        assert best["mean"].item() == pytest.approx(expected["mean"][0])
    assert ".eval_time" in results.collect_choices()

    specs = {"wrong": model(slope=-1.0), "right": model()}
    models = tb.workflow_set({"x": FORMULA}, specs).workflow_map(resamples=FOLDS, **options)
    top = models.rank_results(eval_time=0.4)[:3]
    assert_frame_equal(top[[".eval_time", "mean"]], expected[[".eval_time", "mean"]])
    assert models.fit_best(eval_time=0.4).extract_spec_parsnip() == model()
    plot = models.autoplot(rank_metric="concordance_survival", eval_time=0.4)
    assert set(plot.data[".metric"]) == {"brier_survival at 0.4", "concordance_survival"}


def test_a_checkpoint_is_keyed_by_the_times(tuned, tmp_path):
    def search(times):
        control, before = tb.control_grid(checkpoint=tmp_path / "run.db"), Exponential._fits
        results = tuned.tune_grid(FOLDS, grid={"slope": [1.0]}, eval_time=times, control=control)
        return results.collect_metrics(), Exponential._fits - before

    (first, fits), (second, refits) = search(TIMES), search(TIMES)
    assert (fits, refits) == (3, 0)
    assert_frame_equal(second, first)
    assert_frame_equal(tb.load_results(tmp_path / "run.db").collect_metrics(), first)
    with pytest.warns(UserWarning, match="cannot be used"):
        assert_frame_equal(search(TIMES[::-1])[0], first)


def test_unscored_rows_and_pooled_folds(model):
    data = DATA[:20].assign(x=DATA["x"][:20].mask(np.arange(20) == 19))
    split = tb.initial_time_split(data, prop=0.5)
    quantiles = model(engine="crossing").set_mode("quantile regression", LEVELS)
    for spec, formula, times in (model(), FORMULA, TIMES), (quantiles, "time ~ x", None):
        recipe = tb.recipe(formula, data).step_naomit("x")
        with pytest.warns(UserWarning, match="cannot score 1 row"):
            (record,) = spec.last_fit(recipe, split, eval_time=times).history.records
        assert record.unscored.bounds[1, 0] > record.scores[0]

    pooled = model().fit_resamples(FORMULA, tb.loo_cv(DATA[:15]), eval_time=0.4)
    expected = tb.brier_survival(pooled.collect_predictions(), SURV, ".pred_survival")
    assert pooled.show_best()["mean"].item() == pytest.approx(expected[".estimate"].item())


def test_intervals_in_augment_and_in_searches():
    plain = tb.workflow("time ~ x", tb.linear_reg())
    conformal = plain.add_tailor(tb.tailor().adjust_conformal_interval(held_out=0.5))
    for workflow in plain, conformal:
        fitted = workflow.fit(DATA, seed=0)
        bounds = fitted.predict(DATA, "pred_int", level=0.8)
        assert_frame_equal(fitted.augment(DATA, level=0.8)[list(bounds)], bounds)
        assert ".pred_lower" not in fitted.augment(DATA)

    metric = tb.metric_tweak("coverage", tb.interval_coverage, level=0.8)
    results = conformal.fit_resamples(FOLDS, metrics=metric)
    rows = results.collect_predictions()
    covered = rows["time"].between(rows[".pred_lower"], rows[".pred_upper"]).mean()
    assert results.collect_metrics()["mean"].item() == pytest.approx(covered)
    with pytest.raises(SpecError, match="needs intervals"):
        plain.fit_resamples(FOLDS, metrics=metric)


def test_a_boosters_rounds_equal_separate_fits():
    spec = tb.boost_tree("censored regression", trees=4, tree_depth=2)
    short = spec.set_args(trees=2)
    path = spec.fit(FORMULA, DATA).multi_predict(DATA, "survival", eval_time=TIMES, trees=[2, 4])
    alone = short.fit(FORMULA, DATA).predict(DATA, "survival", eval_time=TIMES)
    assert_frame_equal(path[path["trees"] == 2].drop(columns="trees"), alone)

    rounds = spec.tune_iterations(FORMULA, FOLDS, eval_time=TIMES).collect_metrics()
    expected = short.fit_resamples(FORMULA, FOLDS, eval_time=TIMES).collect_metrics()
    np.testing.assert_allclose(rounds["mean"][rounds["trees"] == 2], expected["mean"], 1e-5)
