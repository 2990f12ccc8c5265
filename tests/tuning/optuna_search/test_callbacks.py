import pickle

import optuna
import pytest
from optuna.trial import TrialState

import tidyboost as tb
from tests.tuning.test_annealing import FOLDS, bowl


def search(*callbacks, **options):
    control = tb.control_bayes(**options)
    return bowl().tune_optuna(
        FOLDS, n_trials=6, metrics=tb.rmse, callbacks=callbacks, control=control
    )


def test_each_trial_is_shown_once_it_has_ended_with_a_study_that_pickles():
    seen = []
    results = search(lambda study, trial: seen.append((trial, pickle.dumps(study))))
    assert [trial for trial, _ in seen] == results.study.trials == pickle.loads(seen[-1][1]).trials
    assert results.candidates.equals(search().candidates)


@pytest.mark.parametrize(("batch_size", "expected"), [(1, 3), (2, 4)])
def test_optunas_own_callback_stops_the_search_after_its_batch(batch_size, expected):
    stop = optuna.study.MaxTrialsCallback(3, states=(TrialState.COMPLETE, TrialState.PRUNED))
    assert len(search(stop, batch_size=batch_size).study.trials) == expected


def test_a_failing_callback_is_named_and_loses_nothing():
    with pytest.raises(tb.FitError, match="A callback failed with ZeroDivisionError"):
        search(lambda study, trial: 1 / (trial.number - 2))
    assert len(tb.last_results().candidates) == 3
    with pytest.raises(tb.SpecError, match="list of functions"):
        bowl().tune_optuna(FOLDS, callbacks=print)
