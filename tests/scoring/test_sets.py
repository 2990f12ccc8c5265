"""Metric sets, tweaks, groups, users' metrics and the scorer that searches call."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import tidyboost as tb
from tidyboost.data.outcome import ClassificationOutcome, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.scoring.sets import as_metric_set

EVERY = [metric for name in tb.__all__ if isinstance(metric := getattr(tb, name), tb.Metric)]
# Without a scale of its own, mase takes one from the order of the rows.
EVERY = [tb.mase.tweaked(mae_train=2) if metric is tb.mase else metric for metric in EVERY]
NUMERIC = tb.metric_set(*(metric for metric in EVERY if metric.needs == "numeric"))
CLASSES = tb.metric_set(*(metric for metric in EVERY if metric.mode == "classification"))
LEVELS = ["F", "L", "M", "VF"]


@tb.numeric_metric(direction="minimize")
def pinball(truth, estimate, weights, quantile=0.5):
    error = truth - estimate
    return np.average(np.maximum(quantile * error, (quantile - 1) * error), weights=weights)


@tb.event_metric(direction="maximize")
def jaccard(tp, fp, fn, tn):
    return tp / (tp + fp + fn)


@given(st.integers(0, 999), st.integers(1, 25), st.sampled_from([0, 2, 3]))
def test_whole_weights_equal_repeated_rows_in_any_order(seed, rows, classes):
    rng = np.random.default_rng(seed)
    if classes:
        prob = rng.dirichlet(np.ones(classes), rows).round(1)
        truth, prediction = rng.integers(-1, classes, rows), Prediction.of_probabilities(prob)
        scorer = CLASSES.bind(Outcome.from_fields("y", tuple(range(classes)), 1))
    else:
        truth, estimate = rng.integers(0, 4, (2, rows)) / 10
        prediction, scorer = Prediction(estimate + 0.03), NUMERIC.bind(Outcome.from_fields("y"))
    weights = rng.integers(0, 4, rows)
    repeated = rng.permutation(np.arange(rows).repeat(weights))
    np.testing.assert_allclose(
        scorer(truth, prediction, weights.astype(float)),
        scorer(truth[repeated], prediction.take(repeated), None),
        atol=1e-12,
    )


def test_the_scorer_gives_the_frame_s_scores_without_the_unscored_rows(tables):
    table = tables["four"]
    outcome = ClassificationOutcome.of("truth", table["truth"])
    scored = np.arange(len(table)) % 9 > 0
    prediction = Prediction(outcome.encode(table["estimate"]), table[LEVELS].to_numpy())
    scorer = pickle.loads(pickle.dumps(CLASSES.bind(outcome)))
    got = scorer(outcome.encode(table["truth"]), prediction.take(scored).spread(scored), None)
    wanted = CLASSES(table[scored], "truth", LEVELS, estimate="estimate").set_index(".metric")
    wanted = wanted.loc[list(scorer.names)]
    assert got == pytest.approx(wanted[".estimate"].tolist())
    assert list(scorer.estimators) == wanted[".estimator"].tolist()


def test_the_event_is_settled_before_any_scoring():
    text = Outcome.from_fields("y", ("no", "yes"))
    with pytest.raises(tb.SpecError, match="sens depends on which class"):
        tb.metric_set(tb.sens).bind(text)
    default = as_metric_set(None, mode="classification", probabilities=True)
    assert default.bind(text).events == (None, None, None)
    own = tb.metric_tweak("sens_yes", tb.sens, event_level="yes")
    scorer = tb.metric_set(tb.sens, own).bind(text.with_event("no"))
    assert scorer(np.array([0, 0, 1]), Prediction(np.array([0, 1, 1])), None).tolist() == [0.5, 1]


def test_default_sets_are_those_of_tune():
    def default(mode, probabilities):
        return repr(as_metric_set(None, mode=mode, probabilities=probabilities))

    assert default("regression", False) == "metric_set(rmse, rsq)"
    assert default("classification", True) == "metric_set(roc_auc, accuracy, brier_class)"
    assert default("classification", False) == "metric_set(accuracy)"


def test_a_tweak_keeps_its_arguments_and_leaves_the_original_alone(tables):
    table = tables["four"]
    f2 = tb.metric_tweak("f2", tb.f_meas, beta=2, estimator="macro_weighted")
    got = tb.metric_set(tb.f_meas, f2)(table, "truth", "estimate", estimator="micro")
    assert got[".metric"].tolist() == ["f_meas", "f2"]
    assert got[".estimate"].tolist() == pytest.approx(
        [
            sk.f1_score(table["truth"], table["estimate"], average="micro"),
            sk.fbeta_score(table["truth"], table["estimate"], beta=2, average="weighted"),
        ]
    )


def test_users_metrics_get_options_weights_estimators_and_pickling(tables):
    numbers, four = tables["numbers"], tables["four"]
    high = pickle.loads(pickle.dumps(tb.metric_tweak("high", pinball, quantile=0.9)))
    got = high(numbers, "truth", "estimate", case_weights=tb.frequency_weights("count"))
    assert got[".estimate"].item() == pytest.approx(
        sk.mean_pinball_loss(
            numbers["truth"], numbers["estimate"], sample_weight=numbers["count"], alpha=0.9
        )
    )
    for estimator in ("macro", "micro"):
        assert jaccard.vec(four["truth"], four["estimate"], estimator=estimator) == pytest.approx(
            sk.jaccard_score(four["truth"], four["estimate"], average=estimator)
        )


@pytest.mark.parametrize(
    "options", [{}, {"sort": False}, {"as_index": False}, {"dropna": False}, {"observed": False}]
)
@pytest.mark.parametrize("keys", ["site", ["site", "shift"]])
def test_each_group_gets_the_score_of_its_own_rows(keys, options):
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(rng.choice(["c", "a", None], 40), ["c", "b", "a"]),
            "shift": rng.choice([2, 1], 40),
            "y": rng.random(40),
            "p": rng.random(40),
        },
        index=[0] * 40,
    )
    got = frame.groupby(keys, **options).pipe(tb.mae, "y", "p")
    errors = frame.assign(error=abs(frame["y"] - frame["p"])).groupby(keys, **options)["error"]
    wanted = pd.DataFrame(errors.mean()).reset_index().dropna(subset="error")
    assert got[".estimate"].tolist() == pytest.approx(wanted["error"].tolist())
    assert got["site"].tolist() == wanted["site"].tolist()


def test_grouped_curves_and_matrices_are_those_of_each_group(tables):
    groups = tables["four"].groupby("count")
    curves = tb.pr_curve(groups, "truth", LEVELS)
    matrices = tb.conf_mat(groups, "truth", "estimate")
    for key, part in groups:
        own = curves[curves["count"] == key].drop(columns="count").reset_index(drop=True)
        pd.testing.assert_frame_equal(own, tb.pr_curve(part, "truth", LEVELS))
        counts = sk.confusion_matrix(part["truth"], part["estimate"], labels=LEVELS)
        assert (matrices[key].table.to_numpy() == counts.T).all()


@pytest.mark.parametrize("curve", [tb.roc_curve, tb.pr_curve, tb.gain_curve, tb.lift_curve])
def test_a_weighted_curve_is_that_of_repeated_rows(curve, tables):
    table = tables["two"]
    repeated = table.loc[table.index.repeat(table["count"])]
    pd.testing.assert_frame_equal(
        curve(table, "truth", "Class1", case_weights="count"), curve(repeated, "truth", "Class1")
    )


def test_a_group_key_never_overwrites_a_result_column(tables):
    groups = tables["two"].rename(columns={"count": "recall"}).groupby("recall")
    with pytest.raises(tb.DataError, match="own column 'recall'"):
        tb.pr_curve(groups, "truth", "Class1")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tb.metric_set(), "at least one"),
        (lambda: tb.metric_set(tb.sens, tb.boost_tree()), "use `specificity`"),
        (lambda: tb.metric_set("rmse"), "without quotes"),
        (lambda: tb.metric_set(tb.rmse_vec), "without _vec"),
        (lambda: tb.metric_set(tb.rmse, tb.rmse), "more than once"),
        (lambda: tb.metric_set(tb.rmse, tb.accuracy), "cannot mix"),
        (lambda: tb.metric_tweak("f", tb.f_meas, beta=-1), "`beta` must be a number above 0"),
        (lambda: tb.metric_tweak("a", tb.accuracy, estimator="macro"), "no argument 'estimator'"),
        (lambda: as_metric_set(tb.rmse, mode="classification", probabilities=True), "mode is"),
        (lambda: as_metric_set(tb.roc_auc, mode="classification", probabilities=False), "not give"),
        (lambda: tb.numeric_metric(direction="minimise"), "Did you mean 'minimize'"),
        (lambda: tb.numeric_metric(direction="zero")(lambda y, p: 0), "must take 3 arrays"),
        (lambda: tb.class_metric(direction="zero")(lambda t: t).vec([0, 1], [0, 1]), "one number"),
    ],
)
def test_a_wrong_set_or_metric_is_refused_with_the_remedy(call, message):
    with pytest.raises(tb.SpecError, match=message):
        call()
