"""The metrics of counts, costs, quantiles and intervals, against R and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import tidyboost as tb
from tests.tables import from_r
from tidyboost.data.outcome import QuantileOutcome, RegressionOutcome
from tidyboost.data.prediction import Prediction

R = from_r("outcome_metrics")
TEST, COSTS = pd.DataFrame(R["test"]), pd.DataFrame(R["costs"])
Y, MEAN, SHARE = (TEST[name].to_numpy(float) for name in ("count_y", ".pred_time", "share"))
QUANTILES = pd.DataFrame({"y": Y, "w": SHARE, ".pred_0.05": MEAN - 2, ".pred_0.95": MEAN + 1})
BOUNDS = [".pred_0.05", ".pred_0.95"]
EACH_KIND = pytest.mark.parametrize("kind", ["plain", "count", "share"])


@EACH_KIND
def test_poisson_log_loss_is_that_of_r(kind):
    got = tb.poisson_log_loss_vec(Y, MEAN, case_weights=TEST.get(kind))
    assert got == pytest.approx(R["scores"]["poisson_log_loss"][kind], rel=1e-9)


@EACH_KIND
def test_classification_cost_is_that_of_r(kind):
    prob = TEST[[".pred_c", ".pred_a", ".pred_b"]]
    got = [
        tb.classification_cost_vec(TEST["class"], prob, costs=costs, case_weights=TEST.get(kind))
        for costs in (None, COSTS)
    ]
    assert got == pytest.approx(R["scores"]["classification_cost"][kind], rel=1e-9)


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (COSTS.replace({"a": "z"}), "has the class 'z'"),
        (pd.concat([COSTS, COSTS]), "two rows"),
        (COSTS.drop(columns="cost"), "with the columns"),
        (COSTS.assign(cost=np.nan), "no missing values"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.classification_cost(TEST, "class", ".pred_a", ".pred_b", ".pred_c", costs=costs)


@pytest.mark.parametrize("power", [-1, 0, 1, 1.5, 2, 3])
def test_tweedie_deviance_is_that_of_scikit_learn(power):
    y = Y + (power >= 2) - 3 * (power <= 0)
    wanted = sk.mean_tweedie_deviance(y, MEAN, power=power, sample_weight=SHARE)
    assert tb.tweedie_deviance_vec(y, MEAN, power=power, case_weights=SHARE) == pytest.approx(
        wanted
    )


@pytest.mark.parametrize("metric", [tb.poisson_log_loss, tb.tweedie_deviance])
@pytest.mark.parametrize("vectors", [([0, 1], [-1, 1]), ([-0.5, 1], [1, 1])])
def test_a_negative_count_or_mean_has_no_score(metric, vectors):
    with pytest.warns(tb.TidyboostWarning, match="outside the metric's range"):
        assert np.isnan(metric.vec(*vectors))


def test_pinball_loss_is_the_mean_of_scikit_learn_s_over_the_levels():
    wanted = np.mean(
        [
            sk.mean_pinball_loss(Y, QUANTILES[f".pred_{level}"], alpha=level, sample_weight=SHARE)
            for level in (0.05, 0.95)
        ]
    )
    matrix = QUANTILES[BOUNDS].to_numpy()
    scorer = tb.metric_set(tb.pinball_loss).bind(QuantileOutcome("y", quantile_levels=(0.05, 0.95)))
    got = [
        tb.pinball_loss(QUANTILES, "y", BOUNDS[::-1], case_weights="w")[".estimate"].item(),
        tb.pinball_loss_vec(Y, matrix, quantile_levels=[0.05, 0.95], case_weights=SHARE),
        scorer(Y, Prediction(matrix), SHARE).item(),
    ]
    assert got == pytest.approx([wanted] * 3)


@pytest.mark.parametrize(
    ("columns", "levels"), [(["w"], None), (BOUNDS, [0.1, 0.9]), (BOUNDS, 0.05)]
)
def test_pinball_loss_needs_the_level_of_each_column(columns, levels):
    with pytest.raises(tb.SpecError, match="needs the level of each"):
        tb.pinball_loss(QUANTILES, "y", columns, quantile_levels=levels)


def test_the_interval_score_is_a_multiple_of_its_bounds_pinball_loss():
    pinball = tb.pinball_loss_vec(Y, QUANTILES[BOUNDS], case_weights=SHARE)
    covered = np.average(pd.Series(Y).between(MEAN - 2, MEAN + 1), weights=SHARE)
    wanted = pytest.approx([tb.mae_vec(Y, MEAN, case_weights=SHARE), covered, 40 * pinball])

    scores, table = tb.metric_set(tb.mae, tb.interval_coverage, tb.interval_score), QUANTILES
    got = scores(table.assign(p=MEAN), "y", BOUNDS, estimate="p", level=0.9, case_weights="w")
    assert got[".estimate"].tolist() == wanted

    at_90 = tb.metric_tweak("coverage", tb.interval_coverage, level=0.9)
    scorer = tb.metric_set(tb.mae, at_90, tb.interval_score).bind(RegressionOutcome("y"))
    assert scorer(Y, Prediction(MEAN, lower=MEAN - 2, upper=MEAN + 1), SHARE) == wanted
    assert scorer.level == 0.9


def test_intervals_must_be_there_in_order_and_of_one_level():
    with pytest.raises(tb.DataError, match="Give the lower first"):
        tb.interval_score(QUANTILES, "y", BOUNDS[::-1])
    with pytest.raises(tb.SpecError, match="has two columns"):
        tb.interval_score(QUANTILES, "y", BOUNDS[0])
    with pytest.raises(tb.SpecError, match="adjust_conformal_interval"):
        tb.metric_set(tb.interval_score).bind(RegressionOutcome("y"))(Y, Prediction(MEAN))
    two = (tb.metric_tweak(f"at {level}", tb.interval_score, level=level) for level in (0.8, 0.9))
    with pytest.raises(tb.SpecError, match="Give them one level"):
        tb.metric_set(*two)(QUANTILES, "y", BOUNDS)
