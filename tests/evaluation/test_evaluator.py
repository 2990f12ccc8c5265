"""Ctrl-C and time limits stop the work, and leave results that rank fairly."""

import logging
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pandas as pd
import pytest
import xgboost

import tidyboost as tb
from tests.evaluation.helpers import assert_same
from tests.samples import garden, regressor
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.params.sets import ParameterSet
from tidyboost.runtime.context import CancelledError, FitContext, core_count
from tidyboost.tuning.setup import new_search

FOLDS = tb.vfold_cv(garden(), v=4, seed=1)
SPEC = regressor(learn_rate=tb.tune())
RATES = [0.01, 0.02, 0.05, 0.1, 0.3]
ENDLESS = regressor(trees=10**8, tree_depth=1)


def search(folds=FOLDS, **options):
    control = tb.control_grid(**{"n_jobs": 1} | options)
    return SPEC.tune_grid("y ~ .", folds, grid={"learn_rate": RATES}, control=control)


def press_ctrl_c():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


def at(number, action):
    return lambda count, run: action(run) if count == number else None


def working():
    return [thread for thread in threading.enumerate() if thread.name == "tidyboost"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_fits_that_would_never_end(n_jobs, fits):
    fits.before = at(n_jobs, lambda run: threading.Timer(0.05, press_ctrl_c).start())
    with pytest.raises(KeyboardInterrupt):
        ENDLESS.fit_resamples("y ~ .", FOLDS, control=tb.control_resamples(n_jobs=n_jobs))
    assert fits.take() == n_jobs
    assert working() == []
    assert tb.last_results().collect_metrics().empty


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_inside_xgboosts_callback_is_not_lost(monkeypatch, request, number, error):
    set_info, large = xgboost.DMatrix.set_info, tb.vfold_cv(tb.datasets.spam(), v=2, seed=1)
    request.addfinalizer(partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))
    signal.signal(signal.SIGTERM, leave := lambda *_: sys.exit(1))

    def interrupted(matrix, **info):
        signal.raise_signal(number)
        set_info(matrix, **info)

    monkeypatch.setattr(xgboost.DMatrix, "set_info", interrupted)
    with pytest.raises(error):
        regressor().fit_resamples("capitalAve ~ .", large, control=tb.control_grid(n_jobs=1))
    assert signal.getsignal(signal.SIGTERM) is leave


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("limit", [0.002, timedelta(milliseconds=120)])
def test_a_time_limit_stops_fits_that_would_never_end(n_jobs, limit):
    control = tb.control_resamples(n_jobs=n_jobs, time_limit=limit)
    assert control.seconds == pytest.approx(0.12)
    with pytest.warns(tb.TidyboostWarning, match="before any fit finished"):
        results = ENDLESS.fit_resamples("y ~ .", FOLDS, control=control)
    assert working() == []
    with pytest.raises(tb.SpecError, match="before any fit"):
        results.select_best()


def test_a_search_that_ends_in_time_is_whole():
    assert_same(search(time_limit=timedelta(days=9999), n_jobs=2), search())


def interrupted(fits, number, **options):
    fits.before = at(number, lambda run: press_ctrl_c())
    with pytest.raises(KeyboardInterrupt):
        search(**options)
    return tb.last_results()


def out_of_time(fits, number, **options):
    fits.before = at(number, lambda run: run.cancel.after(0))
    return search(time_limit=60, **options)


def loaded(fits, number, **options):
    interrupted(fits, number, **options)
    return tb.load_results(options["checkpoint"])


@pytest.mark.parametrize("cut_short", [interrupted, out_of_time, loaded])
def test_a_grid_cut_short_is_ranked_on_the_folds_that_all_have(cut_short, fits, path):
    results = cut_short(fits, 12, checkpoint=path)  # two folds, and the worst rate on a third
    whole = search().collect_metrics(summarize=False)
    pd.testing.assert_frame_equal(results.collect_metrics(summarize=False), whole[:22])
    pd.testing.assert_frame_equal(results.show_best(), search(FOLDS[:2]).show_best())
    assert results.select_best()["learn_rate"].item() == 0.3
    assert results.select_by_one_std_err("learn_rate")["learn_rate"].item() == 0.3
    assert results.filter_parameters("learn_rate < 0.2").select_best()["learn_rate"].item() == 0.1
    assert "9 fits had yet to run" in repr(results)


def test_a_grid_cut_short_in_its_first_fold_has_the_candidates_that_ran(fits):
    results = interrupted(fits, 4)
    assert results.collect_metrics()["learn_rate"].unique().tolist() == RATES[:3]
    assert results.select_best()["learn_rate"].item() == 0.05
    assert len(results.fit_best().predict(garden())) == 120
    assert len(results.collect_predictions()) == 3 * 30


def test_a_running_search_can_be_read_and_can_run_in_a_thread(fits, path):
    seen = []
    fits.before = at(7, lambda run: seen.extend([tb.last_results(), tb.load_results(path)]))
    thread = threading.Thread(target=lambda: seen.append(search(checkpoint=path, time_limit=60)))
    thread.start()
    thread.join()
    assert len(seen[0].collect_metrics(summarize=False)) == 2 * 6
    assert len(seen[1].collect_metrics(summarize=False)) in (2 * 5, 2 * 6)
    assert_same(tb.last_results(), seen[2])
    assert_same(seen[2], search())


def test_remaking_predictions_is_not_a_search(path):
    results = search(save_pred=False, checkpoint=path)
    before = path.read_bytes()
    results.augment()
    assert_same(tb.last_results(), results, predictions=False)
    assert path.read_bytes() == before


def test_an_inner_evaluation_is_silent_and_shares_its_fits_cancellation(path, caplog):
    control = tb.control_grid(verbose=True, checkpoint=path, time_limit=1e-9)
    inner = new_search(tb.workflow("y ~ .", regressor()), FOLDS, None, control)
    outer, run = search(), FitContext(cancel=threading.Event())
    evaluator = Evaluator(inner, ParameterSet(), [{}], within=run)
    assert evaluator.evaluate(evaluator.add([{}]))
    assert not path.exists()
    assert caplog.messages == []
    assert_same(tb.last_results(), outer)

    endless = replace(inner, workflow=tb.workflow("y ~ .", ENDLESS))
    evaluator = Evaluator(endless, ParameterSet(), [{}], within=run)
    threading.Timer(0.05, run.cancel.set).start()
    with pytest.raises(CancelledError):
        evaluator.evaluate(evaluator.add([{}]))


@pytest.mark.skipif(core_count() < 2, reason="needs two cores")
def test_a_search_uses_several_cores_by_default(fits):
    meeting = threading.Barrier(2, timeout=60)
    fits.before = lambda count, run: meeting.wait() if count <= 2 else None
    search(n_jobs=None)


def test_verbose_logs_plain_lines_where_there_is_no_terminal(caplog, capsys, path):
    search(checkpoint=path)
    assert caplog.messages == []
    search(checkpoint=path, verbose=True)
    assert caplog.messages[0].startswith("Running: 1 of 20 fits")
    assert caplog.messages[-1].startswith("Finished: 20 of 20 fits (20 from the checkpoint) in ")
    assert {(r.name, r.levelno) for r in caplog.records} == {("tidyboost", logging.INFO)}
    assert capsys.readouterr() == ("", "")


def test_a_notebook_with_no_widgets_gets_a_bar_and_no_warning():
    script = """
import sys, time, types, warnings
import tidyboost as tb
sys.modules["ipykernel"], sys.modules["ipywidgets"] = types.ModuleType("ipykernel"), None
sys.modules["IPython"] = shell = types.ModuleType("IPython")
shell.get_ipython = lambda: types.SimpleNamespace(config={"IPKernelApp": {}})
warnings.simplefilter("error")
slow = tb.control_resamples(n_jobs=1, extract=lambda model: time.sleep(0.2))
tb.linear_reg().fit_resamples("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=3), control=slow)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "3/3" in done.stderr) == (0, True), done.stderr


def test_optunas_progress_counts_trials(caplog):
    control = tb.control_bayes(verbose=True, batch_size=2)
    SPEC.tune_optuna("y ~ .", FOLDS, n_trials=3, pruner=False, control=control)
    assert caplog.messages[-1].startswith("Finished: 3 of 3 trials, 12 fits in ")
