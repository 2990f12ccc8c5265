import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import logit
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes

RNG = np.random.default_rng(0)
PROB = RNG.uniform(0.01, 0.99, 2000).round(2)
EVENT = RNG.random(2000) < PROB**2
D = pd.DataFrame({"y": np.where(EVENT, "yes", "no"), ".pred_yes": PROB, "n": np.arange(2000) % 3})
DATA = two_classes(200).assign(y=lambda d: pd.Categorical(d["y"]))
PLOTS = [tb.cal_plot_breaks, tb.cal_plot_windowed, tb.cal_plot_logistic]


def test_threshold_perf_scores_the_classes_at_each_threshold():
    table = tb.threshold_perf(D, "y", ".pred_yes", [0, 0.3, 0.7])
    wide = table.pivot(index=".threshold", columns=".metric", values=".estimate")
    for cut, row in wide.iterrows():
        hit, spared = (PROB[EVENT] >= cut).mean(), (PROB[~EVENT] < cut).mean()
        expected = {"sensitivity": hit, "specificity": spared, "j_index": hit + spared - 1}
        assert row.to_dict() == pytest.approx(
            expected | {"distance": (1 - hit) ** 2 + (1 - spared) ** 2}
        )
    assert tb.threshold_perf(D, "y")[".threshold"].unique() == pytest.approx(
        np.linspace(0.5, 1, 21)
    )


def test_groups_and_frequencies_equal_the_repeated_rows():
    grouped = D.groupby("n").pipe(tb.threshold_perf, "y", metrics=tb.mcc, thresholds=0.4)
    alone = tb.threshold_perf(D[D["n"] == 2], "y", metrics=tb.mcc, thresholds=0.4)
    assert_frame_equal(grouped[2:].drop(columns="n").reset_index(drop=True), alone)
    copies = D.loc[D.index.repeat(D["n"])]
    assert_frame_equal(tb.threshold_perf(D, "y", case_weights="n"), tb.threshold_perf(copies, "y"))
    for plot in PLOTS:
        assert_frame_equal(plot(D, "y", case_weights="n").data, plot(copies, "y").data)


def test_results_give_their_best_candidates_out_of_fold_predictions():
    folds = tb.vfold_cv(DATA, v=2, repeats=2)
    results = classifier(trees=tb.tune()).tune_grid("y ~ .", folds, grid={"trees": [1, 6]})
    for chosen in (None, {"trees": 1}):
        frame = results.augment(parameters=chosen)
        assert_frame_equal(results.threshold_perf(parameters=chosen), tb.threshold_perf(frame, "y"))
        drawn = tb.cal_plot_breaks(results, parameters=chosen).data
        assert_frame_equal(drawn, tb.cal_plot_breaks(frame, "y").data)
    with pytest.raises(tb.SpecError, match="Leave those out"):
        results.cal_plot_windowed("y")
    with pytest.raises(tb.SpecError, match="cal_plot_breaks"):
        results.cal_plot_regression()


def test_bins_equal_scikit_learns_with_wilsons_intervals():
    drawn = tb.cal_plot_breaks(D, "y", ".pred_yes", num_breaks=4).data
    rates, means = calibration_curve(EVENT, PROB, n_bins=4, strategy="uniform")
    assert drawn[["y", "x"]].to_numpy() == pytest.approx(np.c_[rates, means])
    first = EVENT[PROB <= 0.25]
    interval = binomtest(first.sum(), len(first)).proportion_ci(0.9, "wilson")
    assert drawn.loc[0, ["low", "high"]].tolist() == pytest.approx(list(interval))


def test_windows_overlap():
    drawn = tb.cal_plot_windowed(D, "y", window_size=0.5).data
    inside = [D[".pred_yes"].between(c - 0.25, c + 0.25, "right") for c in (0, 0.25, 0.5, 0.75, 1)]
    assert drawn["y"].tolist() == pytest.approx([EVENT[rows].mean() for rows in inside])


def test_logistic_curves_follow_the_event_rate():
    straight = tb.cal_plot_logistic(D, "y", smooth=False).data
    peer = LogisticRegression().fit(logit(PROB)[:, None], EVENT, np.full(len(EVENT), 1e6))
    expected = peer.predict_proba(logit(straight[["x"]].to_numpy()))[:, 1]
    assert straight["y"].to_numpy() == pytest.approx(expected, abs=2e-3)
    smooth = tb.cal_plot_logistic(D, "y", conf_level=0.999).data
    assert (smooth["x"] ** 2).between(smooth["low"], smooth["high"]).all()


@pytest.mark.parametrize("prob", [0.3, EVENT * 1.0], ids=["constant", "perfect"])
@pytest.mark.parametrize("plot", PLOTS)
def test_degenerate_probabilities_give_finite_curves(plot, prob):
    drawn = plot(D.assign(**{".pred_yes": prob}), "y").data
    assert np.isfinite(drawn[["x", "y", "low", "high"]]).all().all()


def test_the_regression_trend_is_that_of_least_squares():
    results = regressor().fit_resamples("y ~ .", tb.vfold_cv(garden(), v=2))
    plot, frame = results.cal_plot_regression(smooth=False, alpha=0.3), results.augment()
    assert_frame_equal(plot.data, tb.cal_plot_regression(frame, "y").data)
    line = plot.layers[-1]._data
    expected = np.polyval(np.polyfit(frame[".pred"], frame["y"], 1), line["x"])
    assert line["y"].to_numpy() == pytest.approx(expected)
    with pytest.raises(tb.SpecError, match="cal_plot_regression"):
        results.cal_plot_breaks()


def test_plots_draw_any_names():
    name = "$\\frac{ and $ " + "a very long name " * 4
    data = garden().assign(y=lambda d: pd.qcut(d["y"], 3, [name, "a + b", "<b>"]))
    frame = classifier().fit("y ~ .", data).augment(data).rename(columns={"soil": name})
    tb.cal_plot_breaks(frame.groupby(name), "y").draw()
    tb.cal_plot_logistic(D.assign(**{".pred_yes": 0.3}), "y").draw()
    tb.cal_plot_regression(frame.groupby("y"), "a", "b").draw()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: tb.threshold_perf(D), "`truth` is missing"),
        (lambda: tb.threshold_perf(D, "y", "n", event_level="yes"), "must hold probabilities"),
        (lambda: tb.threshold_perf(D, "y", thresholds=[50]), "must be a proportion"),
        (lambda: tb.threshold_perf(D, "y", thresholds=[]), "no values"),
        (lambda: tb.threshold_perf(D, "y", metrics=tb.roc_auc), "does not depend"),
        (lambda: tb.threshold_perf(D.assign(**{".pred_no": 1 - PROB}), "y"), "event_level="),
        (lambda: tb.cal_plot_breaks(D, "y", by="n"), "groupby"),
        (lambda: tb.cal_plot_breaks(D, "y", parameters={"trees": 1}), "Filter the frame"),
        (lambda: tb.cal_plot_breaks(D.assign(**{".pred_yes": np.nan}), "y"), "No row"),
        (lambda: tb.cal_plot_windowed(D, "y", step_size=0.5), "step_size"),
        (lambda: tb.cal_plot_regression(D, "y", "n"), "must hold numbers"),
        (lambda: tb.cal_plot_regression(D, "n", ".pred_yes", alfa=1), "have no 'alfa'"),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()
