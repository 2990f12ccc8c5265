"""A candidate gains nothing by giving no prediction for a row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import tidyboost as tb
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.evaluation.records import HoldoutPredictions
from tidyboost.evaluation.unscored import find_unscored

pytestmark = pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")


class Shy(RegressorMixin, BaseEstimator):
    """Predicts `slope` times the first column, unless the second is above `limit`."""

    def __init__(self, slope=1.0, limit=2.0):
        self.slope, self.limit = slope, limit

    def fit(self, x, y):
        self.fitted_ = True
        return self

    def predict(self, x):
        x = np.asarray(x)
        return np.where(x[:, 1] > self.limit, np.nan, self.slope * x[:, 0])


def noisy(rows=200):
    """The fifth of the rows with `hard` above 0.8 is mostly noise."""
    rng = np.random.default_rng(3)
    x, hard = rng.normal(size=rows), rng.permutation(rows) / rows
    y = x + rng.normal(size=rows) * np.where(hard > 0.8, 5, 0.1)
    return pd.DataFrame({"x": x, "hard": hard, "y": y})


FOLDS = tb.vfold_cv(noisy(), v=5, seed=1)
SHY = tb.workflow("y ~ .", tb.from_sklearn(Shy(), slope=tb.tune(), limit=tb.tune()))
SKIPPER, HONEST = {"slope": 0.6, "limit": 0.8}, {"slope": 1.0, "limit": 2.0}


def shy(**values):
    return tb.workflow("y ~ .", tb.from_sklearn(Shy(), **values))


def chosen(best):
    return best[["slope", "limit"]].iloc[0].to_dict()


@pytest.mark.parametrize("metric", [tb.rmse, tb.mae, tb.rsq, tb.ccc, tb.huber_loss])
def test_no_selection_prefers_the_candidate_that_skips_hard_rows(metric):
    control = tb.control_grid(save_pred=False)
    results = SHY.tune_grid(FOLDS, grid=[SKIPPER, HONEST], metrics=metric, control=control)

    shown = results.show_best()
    assert (shown["mean"][1] < shown["mean"][0]) == (metric.direction == "minimize")
    assert shown[".unscored"].tolist() == [0, (noisy()["hard"] > 0.8).sum()]
    assert chosen(results.select_best()) == HONEST
    assert chosen(results.select_by_pct_loss("limit")) == HONEST


def test_candidates_that_skip_the_same_rows_are_ranked_on_the_rest():
    grid = {"slope": [0.2, 0.9, 1.0, 1.3], "limit": [0.8]}
    results = SHY.tune_grid(FOLDS, grid=grid, metrics=tb.rsq_trad)

    rows = results.collect_predictions().dropna()
    by_fold = rows.groupby(["slope", "id"])[["y", ".pred"]].apply(
        lambda fold: tb.rsq_trad_vec(fold["y"], fold[".pred"])
    )
    expected = by_fold.groupby("slope").mean().sort_values(ascending=False)
    assert results.show_best()["slope"].tolist() == expected.index.tolist()
    assert results.show_best()["mean"].tolist() == pytest.approx(expected.tolist())


def test_one_skipped_row_does_not_hand_the_win_to_a_poor_model():
    grid = [{"slope": 1.0, "limit": 0.9997}, {"slope": 0.0, "limit": 2.0}]
    table = noisy(5000).assign(y=lambda table: table["x"] + table["hard"] / 10)
    results = SHY.tune_grid(tb.vfold_cv(table, v=3, seed=1), grid=grid, metrics=tb.rmse)
    assert results.show_best()[[".unscored", "slope"]].to_numpy().tolist() == [[1, 1], [0, 0]]


def test_a_resumed_and_a_loaded_search_rank_as_the_first_did(tmp_path, fits):
    control = tb.control_grid(save_pred=False, checkpoint=tmp_path / "run.db")
    first, again = (SHY.tune_grid(FOLDS, grid=[SKIPPER, HONEST], control=control) for _ in "12")

    assert fits.take() == 10
    for results in (again, tb.load_results(tmp_path / "run.db")):
        pd.testing.assert_frame_equal(results.show_best(), first.show_best())
        pd.testing.assert_frame_equal(results.collect_notes(), first.collect_notes())


def test_a_race_does_not_drop_the_candidate_that_scores_every_row():
    results = SHY.tune_race_anova(FOLDS, grid=[SKIPPER, HONEST], metrics=tb.mae)
    assert chosen(results.select_best()) == HONEST


def test_optuna_learns_that_an_early_trial_skipped_rows():
    ranges = {"slope": tb.tune(values=[0.6, 1.0]), "limit": tb.tune(values=[0.8, 2.0])}
    results = shy(**ranges).tune_optuna(FOLDS, n_trials=12, initial=[SKIPPER], metrics=tb.mae)
    assert results.select_best()["limit"].item() == results.study.best_params["limit"] == 2


def test_a_set_ranks_and_fits_the_workflow_that_scores_every_row():
    models = tb.as_workflow_set(skipper=shy(**SKIPPER), honest=shy(**HONEST))
    searched = models.workflow_map("fit_resamples", resamples=FOLDS, metrics=tb.rmse)

    assert searched.rank_results()["wflow_id"].tolist() == ["honest", "skipper"]
    assert searched.collect_metrics()[".unscored"].tolist() == [39, 0]
    assert searched.fit_best().predict(noisy())[".pred"].notna().all()


def test_a_blend_learns_from_the_skipped_rows_too_and_predicts_them():
    table = noisy().assign(y=lambda table: table["x"].where(table["hard"] <= 0.8, 9))
    folds = tb.vfold_cv(table, v=3, seed=1)
    tree = tb.boost_tree("regression", trees=15).fit_resamples("y ~ .", folds)
    stack = tb.stacks().add_candidates(shy(limit=0.8).fit_resamples(folds), "shy")
    model = stack.add_candidates(tree).blend_predictions(times=3).fit_members()

    predicted = model.predict(table)[".pred"]
    assert predicted.notna().all()
    assert tb.rmse_vec(table["y"], predicted) < 0.5


def test_a_fold_that_is_mostly_unscored_fails_and_names_the_column():
    table = noisy()
    table.loc[FOLDS[0].assessment_rows[:21], "hard"] = np.nan
    folds = tb.vfold_cv(table, v=5, seed=1)
    complete = tb.recipe("y ~ .", table).step_naomit("hard")
    results = tb.linear_reg().fit_resamples(complete, folds, metrics=tb.rmse)

    (note,) = results.collect_notes().query("type == 'error'").itertuples()
    assert note.id == "Fold1"
    assert note.note.startswith("21 of the 40 assessment rows have no prediction")
    assert "values in 'hard'." in note.note
    assert results.collect_metrics()["n"].item() == 4


def test_results_with_every_row_scored_have_no_count():
    assert ".unscored" not in shy().fit_resamples(FOLDS).collect_metrics()


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_the_bounds_are_no_better_than_the_predictions_that_were_withheld(classes, seed):
    rng = np.random.default_rng(seed)
    if classes:
        metrics = tb.metric_set(tb.accuracy, tb.roc_auc, tb.mn_log_loss, tb.brier_class)
        truth = rng.integers(classes, size=60)
        whole = Prediction.of_probabilities(rng.dirichlet(np.ones(classes), 60))
    else:
        metrics, truth = tb.metric_set(tb.rmse, tb.mae, tb.rsq_trad), rng.normal(size=60)
        whole = Prediction(rng.permutation(truth))
    scorer = metrics.bind(
        Outcome.from_fields("y", tuple("abcd"[:classes]), 0 if classes == 2 else None)
    )
    scored = rng.random(60) < 0.8
    held = HoldoutPredictions(whole.take(scored).spread(scored), truth, None)

    low, high = find_unscored(scorer, held, scorer(truth, held.prediction)).bounds
    actual, upward = scorer(truth, whole), np.array(scorer.directions) == "maximize"
    assert np.where(upward, low <= actual, high >= actual).all()
