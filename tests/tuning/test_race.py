import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.tuning.race import worse_than_best

RACES = from_r("racing")
RATES = {"learn_rate": [0.01, 0.05, 0.3, 0.35, 0.4]}


def booster(**args):
    return tb.workflow("y ~ .", tb.boost_tree("regression", **{"trees": 8, "tree_depth": 3} | args))


@pytest.fixture(scope="module")
def folds(curved):
    return tb.vfold_cv(curved, 6, seed=1)


@pytest.fixture(scope="module")
def race(folds):
    control = tb.control_race(seed=0)
    return booster(learn_rate=tb.tune()).tune_race_anova(folds, grid=RATES, control=control)


@pytest.mark.parametrize("case", RACES)
def test_the_anova_drops_what_finetune_drops(case):
    losses = np.reshape(case["scores"], (16, -1)) * (1 if case["metric"] == "rmse" else -1)
    live, ran = np.arange(16), np.zeros(16)
    for folds in range(case["burn_in"], losses.shape[1] + 1):
        ran[live] = folds
        live = live[~worse_than_best(losses[live, :folds], case["alpha"])]
    assert ran.tolist() == case["n"]


def test_a_whole_race_runs_the_folds_that_finetune_runs():
    spec = tb.boost_tree("regression", trees=15, tree_depth=tb.tune(), learn_rate=tb.tune())
    results = spec.set_engine("xgboost", tree_method="exact").tune_race_anova(
        "compressive_strength ~ .",
        tb.vfold_cv(read("concrete"), 10, seed=1),
        grid={"tree_depth": [2, 3, 5, 7], "learn_rate": [0.15, 0.25, 0.4, 0.7]},
        metrics=tb.rsq,
        control=tb.control_race(randomize=False, alpha=0.01),
    )
    assert results.collect_metrics(all_configs=True)["n"].tolist() == RACES[1]["n"]


@given(st.integers(0, 2**32 - 1), st.integers(2, 8), st.integers(2, 8))
def test_the_best_is_never_dropped_and_units_do_not_matter(seed, candidates, folds):
    losses = np.random.default_rng(seed).normal(
        np.arange(candidates)[:, None], 1, (candidates, folds)
    )
    dropped = worse_than_best(losses, 0.05)
    assert not dropped[losses.mean(axis=1).argmin()]
    assert (dropped == worse_than_best(1000 * losses + 7, 0.05)).all()


def test_a_race_gives_the_grids_scores_on_the_folds_that_it_runs(race, folds):
    full = booster(learn_rate=tb.tune()).tune_grid(folds, grid=RATES)
    ran = race.collect_metrics(summarize=False, all_configs=True)
    assert len(ran.merge(full.collect_metrics(summarize=False))) == len(ran) < 60
    pd.testing.assert_frame_equal(race.show_best(n=1), full.show_best(n=1))


def test_dropped_candidates_are_left_out_of_tables_and_ranked_last(race):
    assert set(race.collect_metrics()["n"]) == {6}
    assert 0.01 not in set(race.collect_predictions()["learn_rate"])
    assert 0.01 in set(race.collect_predictions(all_configs=True)["learn_rate"])
    assert len(race.collect_predictions(parameters={"learn_rate": 0.01})) == 75
    assert race.show_best("rsq")["n"].is_monotonic_decreasing
    assert set(race.filter_parameters("learn_rate != 0.05").collect_metrics()["n"]) == {6}


@pytest.mark.parametrize("ties", [1, 2])
def test_a_tie_between_the_last_two_is_broken_when_r_breaks_it(folds, ties):
    control = tb.control_race(num_ties=ties, alpha=1e-4)
    grid = {"learn_rate": [0.001, 0.4, 0.4001]}
    results = booster(learn_rate=tb.tune()).tune_race_anova(folds, grid=grid, control=control)
    assert results.show_best()["n"].tolist() == [6, 3 + ties, 3]


def test_a_failing_candidate_leaves_the_race_with_a_note(folds):
    with pytest.warns(tb.TidyboostWarning, match="3 of 9 fits failed"):
        results = booster(learn_rate=tb.tune()).tune_race_anova(
            folds, grid={"learn_rate": [-1, 0.3]}
        )
    assert results.select_best()["learn_rate"].item() == 0.3


def test_eliminations_are_logged_on_request(folds, caplog):
    control = tb.control_race(verbose_elim=True)
    booster(learn_rate=tb.tune()).tune_race_anova(folds, grid=RATES, control=control)
    assert caplog.messages[0] == "After 3 folds: 3 of 5 are left"


def test_the_plot_ends_each_line_at_its_candidates_mean(race):
    plot = tb.plot_race(race)
    ends = plot.data.groupby(".config").last()
    means = race.collect_metrics(all_configs=True).query("`.metric` == 'rmse'")
    assert ends["mean"].tolist() == pytest.approx(means["mean"].tolist())
    assert ends["stage"].tolist() == means["n"].tolist()
    plot.draw()


def test_what_cannot_race_is_refused(folds):
    with pytest.raises(tb.SpecError, match="more folds than `burn_in`"):
        booster(learn_rate=tb.tune()).tune_race_anova(folds[:3])
    with pytest.raises(tb.SpecError, match="nothing to search for"):
        booster().tune_race_anova(folds)
    with pytest.raises(tb.SpecError, match="Did you mean 'burn_in'"):
        tb.control_race(burnin=2)
    with pytest.raises(tb.SpecError, match="`burn_in` must be a whole number of at least 2"):
        tb.control_race(burn_in=1)
    with pytest.raises(tb.SpecError, match="needs the results of tune_race_anova"):
        booster().fit_resamples(folds).plot_race()
