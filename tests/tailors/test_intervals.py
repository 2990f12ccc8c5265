import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tests.samples import garden, regressor
from tidyboost.tailors.conformal_scores import ConformalScores
from tidyboost.tailors.fitted import Purpose

INTERVAL = tb.tailor().adjust_conformal_interval()
WF = tb.workflow("y ~ a + b", tb.linear_reg()).add_tailor(INTERVAL)
D = garden(400)


def fanned(rows, seed):
    """Rows whose noise grows tenfold along `b`."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": 3 * a + (0.2 + 1.8 * b) * rng.normal(size=rows)})


def covered(model, data, level=0.9):
    bounds = model.predict(data, type="pred_int", level=level)
    return data["y"].between(bounds[".pred_lower"], bounds[".pred_upper"])


def widths(model, data):
    return np.diff(model.predict(data, type="pred_int", level=0.9))[:, 0]


def rows_for(model, purpose):
    rows = model.engine_fit.calibration
    return rows.design.dataset.row_metadata.source[rows.purposes == purpose]


@pytest.mark.parametrize(("rows", "level", "rank"), [(9, 0.9, 9), (19, 0.95, 19), (99, 0.8, 80)])
def test_the_quantile_is_the_textbooks_order_statistic(rows, level, rank):
    scores = np.random.default_rng(0).permutation(rows) + 1.0
    assert ConformalScores.of(scores).quantile(level) == rank
    assert ConformalScores.of(scores, np.full(rows, 0.01)).quantile(level) == rank
    copies = ConformalScores.of(scores.repeat(7), groups=np.arange(rows).repeat(7))
    assert copies.quantile(level) == rank


@pytest.mark.parametrize("level", [0.5, 0.9, 0.9999])
def test_few_of_many_scores_are_kept_and_no_quantile_is_too_small(level):
    scores = ConformalScores.of(np.arange(1.0, 100_000))
    assert len(scores.scores) < 4000
    assert 0 <= scores.quantile(level) - round(level * 100_000) <= (1 - level) * 1000


@pytest.mark.parametrize("noisier", [1, -1])
def test_coverage_holds_for_new_groups_whichever_sizes_are_noisier(noisier):
    rng, by_group, sizes = np.random.default_rng(0), [], []
    for _ in range(400):
        counts = rng.choice([1, 20], 21)
        groups = np.arange(21).repeat(counts)
        scores = np.abs(rng.normal(size=21) * counts ** (noisier / 2))[groups]
        new = groups == 20
        bound = ConformalScores.of(scores[~new], groups=groups[~new]).quantile(0.8)
        by_group.append((scores[new] <= bound).mean())
        sizes.append(counts[-1])
    assert min(np.mean(by_group), np.average(by_group, weights=sizes)) > 0.76


def test_widths_follow_the_noise_and_every_level_is_covered():
    model, new = WF.fit(fanned(4000, 0)), fanned(5000, 1)
    for level in (0.5, 0.9):
        assert covered(model, new, level).mean() == pytest.approx(level, abs=0.04)
    found = widths(model, new)
    assert found[new["b"] > 0.8].mean() > 2 * found[new["b"] < 0.2].mean()
    assert found.mean() < 2 * (new["y"] - 3 * new["a"]).abs().quantile(0.9)


def test_widths_are_nearly_constant_where_the_noise_is():
    found = widths(WF.update_formula("y ~ .").fit(D), D)
    assert found.std() < 0.1 * found.mean()


def test_the_rows_that_set_the_coverage_teach_nothing_else():
    data = D.assign(y=np.exp(D["y"] / 4))
    tailor = tb.tailor().adjust_numeric_calibration().adjust_conformal_interval()
    recipe = tb.recipe("y ~ .", data).step_BoxCox("y").step_normalize("a")
    wf = tb.workflow(recipe, regressor(trees=30, stop_iter=2))
    wf = wf.add_tailor(tailor.adjust_outcome_scale(smear=True))
    model = wf.fit(data, ordered=True)
    assert rows_for(model, Purpose.COVERAGE).tolist() == list(range(332, 400))
    assert rows_for(model, Purpose.CALIBRATION).tolist() == list(range(240, 320))
    changed = data.copy()
    changed.loc[332:, ["a", "y"]] *= 3
    other = wf.fit(changed, ordered=True)
    assert_frame_equal(other.predict(data), model.predict(data))
    one, two = (each.engine_fit.tailor.interval for each in (model, other))
    assert pickle.dumps(one.widths) == pickle.dumps(two.widths)
    assert two.scores.quantile(0.9) > one.scores.quantile(0.9)


def test_too_few_rows_or_groups_for_the_level_is_an_error_that_counts_them():
    model = WF.fit(D[:60])
    assert model.predict(D).notna().all(axis=None)
    assert covered(model, D).mean() > 0.7
    with pytest.raises(tb.DataError, match=r"0.95 needs at least 19 rows.*has 12\. Lower"):
        model.predict(D, type="pred_int")
    with pytest.raises(tb.DataError, match=r"needs at least 9 groups.*has 4\."):
        covered(WF.fit(D.assign(site=np.arange(400) // 20), group="site"), D)


@pytest.mark.parametrize("kind", ["frequency", "exposure", "importance"])
def test_coverage_is_weighted_as_the_metrics_are(kind):
    data, new = (fanned(5000, seed).eval("w = 1 + 9 * (b > 0.8)") for seed in (0, 1))
    wf = WF.update_formula("y ~ a").add_case_weights(getattr(tb, f"{kind}_weights")("w"))
    weights = None if kind == "importance" else new["w"]
    assert np.average(covered(wf.fit(data), new), weights=weights) == pytest.approx(0.9, abs=0.03)


def test_bounds_go_through_the_adjustments_that_follow():
    data = D.assign(y=np.exp(D["y"] / 4))
    wf = WF.update_formula("-log(y) ~ .")
    logs = wf.fit(data, ordered=True).predict(data, "pred_int").to_numpy()
    tailor = INTERVAL.adjust_outcome_scale().adjust_numeric_range(1)
    found = wf.update_tailor(tailor).fit(data, ordered=True).predict(data, "pred_int")
    assert found.to_numpy() == pytest.approx(np.exp(-logs[:, ::-1]).clip(1))


def test_searches_score_intervals_as_separate_fits_do():
    folds, metric = tb.vfold_cv(D, v=2), tb.metric_tweak("score", tb.interval_score, level=0.8)
    wf = WF.update_model(regressor(trees=4))
    alone = wf.fit_resamples(folds, metrics=metric).collect_metrics()["mean"].item()
    tuned = WF.update_model(regressor(trees=tb.tune()))
    path = tuned.tune_grid(folds, grid={"trees": [2, 4]}, metrics=metric)
    for results in path, wf.tune_iterations(folds, metrics=metric):
        assert results.collect_metrics()["mean"].iloc[-1] == pytest.approx(alone)


@pytest.mark.parametrize("spec", [tb.linear_reg(), tb.bagging(tb.linear_reg(), times=2)])
def test_intervals_save_and_a_row_with_no_prediction_has_none(spec, tmp_path):
    data = fanned(600, 0).assign(soil=lambda d: np.where(d["b"] > 0.5, "clay", "sand"))
    model, new = WF.update_formula("y ~ a + soil").update_model(spec).fit(data), data[:9].copy()
    new.loc[1, "a"] = np.nan
    model.save(tmp_path / "model.zip")
    found = tb.load(tmp_path / "model.zip").predict(new, "pred_int")
    assert_frame_equal(found, model.predict(new, "pred_int"))
    assert_frame_equal(found[3:4], model.predict(new[3:4], "pred_int"))
    assert found.isna().sum(axis=1).tolist() == [0, 2] + [0] * 7
    assert model.predict(new[:0], "pred_int").empty


@pytest.mark.parametrize("spec", [tb.null_model("regression"), tb.linear_reg()])
def test_a_model_without_errors_gets_intervals_without_width(spec):
    model = WF.update_model(spec).fit(D.assign(y=2.0))
    assert widths(model, D) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: INTERVAL.adjust_numeric_calibration(), "Put it first"),
        (lambda: INTERVAL.adjust_predictions_custom(".pred + 1"), "Put it first"),
        (lambda: WF.fit(D).predict(D, "pred_int", std_error=True), "standard error"),
        (
            lambda: WF.update_tailor(
                tb.tailor().adjust_numeric_calibration(held_out=0.8).adjust_conformal_interval()
            ).fit(D),
            "all the training rows",
        ),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()
