"""Every metric, estimator and curve against yardstick's value."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import from_r

R = from_r("metrics")
LEVELS = ["F", "L", "M", "VF"]
EVERY_CASE = pytest.mark.parametrize(
    "case",
    R["cases"],
    ids=lambda case: "-".join(
        [case["metric"], case["table"], *map(str, dict(case["arguments"]).values())]
    ),
)
pytestmark = pytest.mark.filterwarnings("ignore:.*is undefined:tidyboost.TidyboostWarning")


def assert_like_r(got, wanted):
    wanted = pd.DataFrame(wanted)
    got = got.astype({name: str for name in got if name == ".level"})
    pd.testing.assert_frame_equal(got, wanted, check_dtype=False, rtol=1e-9, atol=1e-10)


def both_forms(case, table, weights=None, **changes):
    metric, arguments = getattr(tb, case["metric"]), dict(case["arguments"]) | changes
    columns = ["estimate"]
    if metric.needs == "prob":
        columns = ["Class1"] if case["table"] == "two" else LEVELS
    frame = metric(table, "truth", *columns, case_weights=weights, **arguments)
    vector = getattr(tb, f"{case['metric']}_vec")(
        table["truth"], table[columns], case_weights=weights and table[weights], **arguments
    )
    return [frame[".estimate"].item(), vector]


def expected(case, key):
    value = np.nan if case[key] is None else case[key]
    if (case["metric"], case["table"], case["arguments"]) == ("gain_capture", "lacking", []):
        value = np.nan  # R scores a class with no events as -1.
    return pytest.approx([value, value], rel=1e-9, nan_ok=True)


@EVERY_CASE
def test_scores_are_those_of_r(case, tables):
    assert both_forms(case, tables[case["table"]]) == expected(case, "plain")


@EVERY_CASE
def test_whole_weights_give_the_score_of_repeated_rows(case, tables):
    assert both_forms(case, tables[case["table"]], "count") == expected(case, "repeated")


@EVERY_CASE
def test_fractional_weights_give_the_weighted_score_of_r(case, tables):
    table, changes = tables[case["table"]], {}
    if case["metric"] == "brier_class":
        table = table.assign(share=np.exp(table["share"]))  # R exponentiates these weights.
    if case["arguments"] == {"bias": True}:
        (xx, xy), (_, yy) = np.cov(table[["truth", "estimate"]].T, aweights=table["share"], ddof=0)
        shift = np.average(table["truth"] - table["estimate"], weights=table["share"])
        case = case | {"weighted": 2 * xy / (xx + yy + shift**2)}  # R's depends on their scale.
    if case["metric"] == "roc_auc" and case["table"] != "two" and not case["arguments"]:
        changes["estimator"] = "macro"  # R changes estimator when there are weights.
    assert both_forms(case, table, "share", **changes) == expected(case, "weighted")


def test_every_metric_has_a_value_from_r():
    public = {name for name in tb.__all__ if isinstance(getattr(tb, name), tb.Metric)}
    recorded = {case["metric"] for case in R["cases"]} | set(from_r("outcome_metrics")["scores"])
    recorded |= set(from_r("comparing")["signed"][".metric"])
    recorded |= set(from_r("comparing")["mase"]["plain"][".metric"])
    not_in_r = {"tweedie_deviance", "pinball_loss", "interval_coverage", "interval_score"}
    assert public == recorded | not_in_r


@pytest.mark.parametrize("kind", ["two", "weighted", "four"])
@pytest.mark.parametrize("name", R["curves"])
def test_curves_are_those_of_r(name, kind, tables):
    table, columns = (tables["four"], LEVELS) if kind == "four" else (tables["two"], ["Class1"])
    table = table.assign(**np.floor(table[columns] * 4) / 4)
    weights = "share" if kind == "weighted" else None
    curve = getattr(tb, name)(table, "truth", *columns, case_weights=weights)
    assert_like_r(curve.replace({np.inf: 9, -np.inf: -9}), R["curves"][name][kind])


def test_confusion_matrices_are_those_of_r(tables):
    matrix = tb.conf_mat(tables["four"], "truth", "estimate")
    assert_like_r(matrix.tidy(), R["tidy"])
    assert_like_r(matrix.summary(), R["summary"])
    weighted = tb.conf_mat(tables["two"], truth="truth", estimate="estimate", case_weights="share")
    summary = weighted.summary(prevalence=0.2, beta=3, event_level="second")
    assert_like_r(summary, R["tweaked_summary"])


def test_the_usual_metrics_are_those_of_r(tables):
    assert_like_r(tb.metrics(tables["two"], "truth", "estimate", "Class1"), R["usual_classes"])
    assert_like_r(tb.metrics(tables["numbers"], "truth", "estimate"), R["usual_numbers"])


def test_a_grouped_set_has_the_rows_of_r(tables):
    scores = tb.metric_set(tb.roc_auc, tb.sens, tb.accuracy)
    groups = tables["four"].groupby("count")
    got = scores(groups, "truth", LEVELS, estimate="estimate", estimator="micro")
    assert_like_r(got, R["grouped"])
