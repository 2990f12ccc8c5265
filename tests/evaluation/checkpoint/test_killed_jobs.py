"""A job that is killed, and run again, ends as if nothing had happened."""

import os
import runpy
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import tidyboost as tb
from tests.evaluation.helpers import assert_same
from tests.samples import garden, regressor

ROOT = str(Path(__file__).parents[3])

JOB = """
import tidyboost as tb
from tests.samples import garden

table, cap = garden(), 1
{change}
recipe = tb.recipe("y ~ .", table).step_mutate(a=lambda d: d["a"].clip(upper=cap))
spec = tb.boost_tree(
    "regression", trees=tb.tune(range=(2, 12)), tree_depth=tb.tune(), learn_rate=tb.tune()
)
options = dict(checkpoint={path!r}, n_jobs=1, seed=3)
results = tb.workflow(recipe, spec).{call}
"""

KILLER = """
import itertools, os, runpy, signal, sys
from tidyboost.evaluation import worker

count, train = itertools.count(1), worker.train

def fatal(*arguments):
    if next(count) == 15:
        os.kill(os.getpid(), signal.SIGKILL)
    return train(*arguments)

worker.train = fatal
runpy.run_path(sys.argv[1])
"""

FOLDS = "tb.vfold_cv(table, v=5, seed=1)"
CALLS = {
    "grid": f"tune_grid({FOLDS}, grid=5, control=tb.control_grid(**options))",
    "racing": f"tune_race_anova({FOLDS}, grid=6, control=tb.control_race(**options))",
    "optuna": f"tune_optuna({FOLDS}, n_trials=14, control=tb.control_bayes(**options))",
}


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": ROOT}
    return subprocess.run([sys.executable, *arguments], env=environment, timeout=300, check=False)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
@pytest.mark.parametrize("strategy", CALLS)
def test_a_killed_job_resumes_and_never_takes_a_stale_score(strategy, path, fits):
    def script(path, change=""):
        file.write_text(JOB.format(path=path and str(path), call=CALLS[strategy], change=change))
        return str(file)

    def run(path, change=""):
        return runpy.run_path(script(path, change))["results"], fits.take()

    file = path.with_name("job.py")
    unbroken, all_fits = run(None)
    assert python("-c", KILLER, script(path)).returncode == -signal.SIGKILL
    assert len(tb.load_results(path).select_best()) == 1

    resumed, later_fits = run(path)
    assert all_fits - later_fits in (13, 14)  # the last to finish may have been on its way to disk
    with closing(sqlite3.connect(path)) as db:
        assert (
            db.execute("SELECT * FROM fits GROUP BY model, data HAVING count(*) > 1").fetchall()
            == []
        )
    assert_same(resumed, unbroken)
    columns = ["trees", "tree_depth", "learn_rate", "mean", "n"]
    assert tb.load_results(path).show_best(n=1)[columns].equals(unbroken.show_best(n=1)[columns])

    for change in ("table.loc[0, 'y'] += 5", "cap = 0.5"):
        with pytest.warns(tb.TidyboostWarning, match="cannot be used"):
            results, count = run(path, change)
        expected, needed = run(None, change)
        assert count == needed
        assert_same(results, expected)


def test_more_trials_reuse_the_earlier_ones(path, fits):

    workflow = tb.workflow("y ~ .", regressor(learn_rate=tb.tune(), min_n=tb.tune()))
    folds, control = tb.vfold_cv(garden(), v=3), tb.control_bayes(checkpoint=path)
    unbroken, all_fits = workflow.tune_optuna(folds, n_trials=8), fits.take()
    workflow.tune_optuna(folds, n_trials=4, control=control)
    assert_same(workflow.tune_optuna(folds, n_trials=8, control=control), unbroken)
    assert fits.take() == all_fits


UNGUARDED = """
import joblib
import tidyboost as tb
from tests.samples import garden

recipe = tb.recipe("y ~ a", garden()).step_mutate(c=lambda d: d["a"] ** 2)
workflow, folds = tb.workflow(recipe, tb.linear_reg()), tb.vfold_cv(garden(), v=3)
here = workflow.fit_resamples(folds).collect_metrics()
with joblib.parallel_config("loky", n_jobs=2):
    assert workflow.fit_resamples(folds).collect_metrics().equals(here)
"""


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "job.py").write_text(UNGUARDED)
    assert python("-W", "error", tmp_path / "job.py").returncode == 0
