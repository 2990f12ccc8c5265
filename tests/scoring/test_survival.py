"""The survival metrics and their censoring weights, against R and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.tables import from_r
from tidyboost.data.outcome import CensoredOutcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.survival import encode
from tidyboost.scoring.censoring import censoring_weights

R = from_r("outcome_metrics")
TRAIN, TEST, TIMES = pd.DataFrame(R["train"]), pd.DataFrame(R["test"]), R["times"][1:5]
SURV, SURVIVAL = "Surv(time, event)", np.array(R["survival"])
METRICS = tb.metric_set(
    tb.brier_survival, tb.roc_auc_survival, tb.brier_survival_integrated, tb.concordance_survival
)
EACH_KIND = pytest.mark.parametrize("kind", ["plain", "count", "share"])


def encoded(table):
    return encode(table["time"], table["event"])


def weights_in(table, kind):
    return None if kind == "plain" else table[kind].to_numpy(float)


def long_frame(kind="plain"):
    """A row for each row and time, with R's weights, which are missing for censored rows."""
    weights = np.array(R["censoring"][kind], float)[:, 1:5]
    columns = {".pred_survival": SURVIVAL.ravel(), ".weight_censored": weights.ravel()}
    rows = TEST.loc[TEST.index.repeat(len(TIMES))]
    return rows.assign(**columns, **{".eval_time": np.tile(TIMES, len(TEST))})


def scores_of_r(kind):
    return np.hstack([R["scores"][metric.name][kind] for metric in METRICS])


@EACH_KIND
def test_censoring_weights_are_those_of_parsnip(kind):
    got = censoring_weights(encoded(TRAIN), weights_in(TRAIN, kind), encoded(TEST), R["times"])
    wanted = np.array(R["censoring"][kind], float)
    censored = (TEST[["time"]].to_numpy() <= R["times"]) & (TEST[["event"]].to_numpy() == 0)
    known = ~np.isnan(wanted)
    np.testing.assert_allclose(got[known], wanted[known], rtol=1e-9)
    assert (known | censored)[:, :-1].all()
    assert ((got == 0) == censored).all() and np.isfinite(got).all()


def test_a_weight_stays_finite_after_the_last_training_time():
    training, rows = encode([1, 2, 3, 4], [1, 0, 1, 0]), encode([9, 9, np.nan], [0, 1, 1])
    wanted = [[1.5, 4, 0], [1.5, 4, 4], [np.nan] * 3]
    np.testing.assert_allclose(censoring_weights(training, None, rows, [3, 5, 9]), wanted)


@EACH_KIND
def test_scores_of_a_frame_in_any_order_are_those_of_r(kind):
    frame, weights = long_frame(kind).sample(frac=1, random_state=0), kind != "plain" and kind
    got = METRICS(
        frame, SURV, ".pred_survival", estimate=".pred_time", case_weights=weights or None
    )
    np.testing.assert_allclose(got[".estimate"], scores_of_r(kind), rtol=1e-9)
    np.testing.assert_array_equal(got[".eval_time"], [*TIMES, *TIMES, np.nan, np.nan])


@EACH_KIND
def test_scores_of_vectors_are_those_of_r(kind):
    frame, found = long_frame(kind), []
    for metric in METRICS:
        estimate = frame[".pred_time"] if metric.needs == "time" else frame
        score = metric.vec(frame[["time", "event"]], estimate, case_weights=weights_in(frame, kind))
        found.append(score if isinstance(score, float) else score[".estimate"])
    np.testing.assert_allclose(np.hstack(found), scores_of_r(kind), rtol=1e-9)


@EACH_KIND
def test_a_search_s_scorer_gives_r_s_scores_in_the_order_of_its_times(kind):
    times = TIMES[::-1]
    weights = censoring_weights(encoded(TRAIN), weights_in(TRAIN, kind), encoded(TEST), times)
    estimate = TEST[".pred_time"].to_numpy(float)
    prediction = Prediction(estimate, survival=SURVIVAL[:, ::-1], censoring_weights=weights)
    scorer = METRICS.bind(CensoredOutcome(SURV), times)
    got = scorer(encoded(TEST), prediction, weights_in(TEST, kind))
    np.testing.assert_allclose(got, scores_of_r(kind)[[3, 2, 1, 0, 7, 6, 5, 4, 8, 9]], rtol=1e-9)
    assert scorer.labels[scorer.position(tb.roc_auc_survival, 5)] == "roc_auc_survival at 5"
    assert scorer.position() == 0 and scorer.position("concordance_survival") == 9


@EACH_KIND
def test_roc_curves_are_those_of_r(kind):
    weights = None if kind == "plain" else kind
    curve = tb.roc_curve_survival(long_frame(kind), SURV, ".pred_survival", case_weights=weights)
    wanted = pd.DataFrame(R["curves"][kind])
    pd.testing.assert_frame_equal(curve[wanted.columns], wanted, check_dtype=False, atol=1e-10)


def test_autoplot_draws_a_curve_for_each_group_and_time():
    curves = tb.roc_curve_survival(long_frame().groupby("class"), SURV, ".pred_survival")
    assert tb.autoplot(curves.query("`.eval_time` < 9")).data["line"].nunique() == 3 * 2


def test_each_group_is_scored_alone_and_the_event_may_be_an_expression():
    frame = long_frame().assign(status=lambda d: np.where(d["event"], "dead", "alive"))
    got = tb.brier_survival(
        frame.groupby("class"), "Surv(time, status == 'dead')", ".pred_survival"
    )
    for name, part in frame.assign(event=frame["event"] + 1).groupby("class"):
        wanted = tb.brier_survival(part, SURV, ".pred_survival")[".estimate"].tolist()
        assert got.loc[got["class"] == name, ".estimate"].tolist() == pytest.approx(wanted)


def test_a_missing_value_drops_its_row():
    table = TEST.assign(time=TEST["time"].mask(TEST.index < 3))
    table["event"] = table["event"].mask(TEST.index == 3)
    got = tb.concordance_survival(table, SURV, ".pred_time")
    pd.testing.assert_frame_equal(got, tb.concordance_survival(TEST[4:], SURV, ".pred_time"))


@pytest.mark.filterwarnings("ignore:.*is undefined:tidyboost.TidyboostWarning")
@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40))
def test_concordance_equals_a_count_of_all_pairs(seed, rows, distinct):
    rng = np.random.default_rng(seed)
    time, estimate = rng.integers(0, distinct, (2, rows))
    event, weights = rng.random(rows) < 0.6, rng.random(rows)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    pairs = np.outer(weights * event, weights) * outlasts
    agreeing = (pairs * (1 + np.sign(estimate - estimate[:, None])) / 2).sum()
    got = tb.concordance_survival_vec(np.c_[time, event], estimate, case_weights=weights)
    assert got == pytest.approx(agreeing / pairs.sum() if pairs.any() else np.nan, nan_ok=True)


@pytest.mark.parametrize(
    ("change", "truth", "message"),
    [
        (lambda d: d, "time", "written as in a formula"),
        (lambda d: d, "Surv(time, evnt)", "evnt"),
        (lambda d: d.assign(time=-1), SURV, "negative"),
        (lambda d: d.drop(columns=".weight_censored"), SURV, "needs a frame with '.weight_cens"),
        (lambda d: d.assign(**{".pred_survival": 2}), SURV, "from 0 to 1"),
        (lambda d: d[d[".eval_time"] == 5], SURV, "two or more times"),
    ],
)
def test_bad_input_is_refused(change, truth, message):
    with pytest.raises(tb.TidyboostError, match=message):
        tb.brier_survival_integrated(change(long_frame()), truth, ".pred_survival")


def test_a_metric_of_each_time_needs_times():
    with pytest.raises(tb.SpecError, match="Give them as `eval_time`"):
        METRICS.bind(CensoredOutcome(SURV))
