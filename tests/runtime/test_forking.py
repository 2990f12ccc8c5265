"""A forked child predicts and fits, whatever threads its parent has used."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")

PRELUDE = """
import os, signal, sys, threading, time, warnings
import numpy as np, pandas as pd, tidyboost as tb

warnings.simplefilter("ignore", DeprecationWarning)

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(60)
        work()
        sys.exit()  # an ordinary exit, which runs the libraries' own finalizers
    assert os.waitpid(child, 0)[1] == 0, "the child failed or hung"

x = np.random.default_rng(0).normal(size=(20_000, 6))
data = pd.DataFrame(x, columns=list("abcdef")).assign(y=x[:, 0] + x[:, 1] ** 2)
"""


def run(script, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("runtime", ["new", "too old to release its pool"])
def test_a_child_predicts_and_fits_as_its_parent_does(runtime, tmp_path):
    run(
        """
        from sklearn.ensemble import HistGradientBoostingRegressor
        from tidyboost.runtime import forking

        if sys.argv[2] != "new":
            forking._PAUSE = "no_such_function"
        engines = ("xgboost", "lightgbm", "catboost")
        specs = [tb.boost_tree("regression", trees=3, engine=engine) for engine in engines]
        specs += [tb.from_sklearn(HistGradientBoostingRegressor(max_iter=3)), tb.linear_reg()]
        models = [spec.fit("y ~ .", data, seed=1) for spec in specs]
        models[0].save(sys.argv[1])
        models[0] = tb.load(sys.argv[1])
        expected = [model.predict(data) for model in models]

        def check():
            for spec, model, own in zip(specs, models, expected):
                np.testing.assert_allclose(model.predict(data[:1]), own[:1])
                np.testing.assert_allclose(model.predict(data), own)
                again = spec.fit("y ~ .", data, seed=1)
                np.testing.assert_allclose(again.predict(data), own, atol=1e-5)
            specs[0].fit_resamples("y ~ .", tb.vfold_cv(data[:200], v=2)).collect_metrics()

        in_child(lambda: (check(), in_child(lambda: models[0].predict(data))))
        check()
        """,
        tmp_path / "model.zip",
        runtime,
    )


def test_a_child_of_a_parent_that_used_catboost_exits_with_its_own_status():
    run("""
        tb.boost_tree("regression", trees=3, engine="catboost").fit("y ~ .", data)
        if not (child := os.fork()):
            threads = [threading.Thread(target=time.sleep, args=[0.05]) for _ in range(40)]
            [thread.start() for thread in threads]  # which recycles the stacks of the parent's
            [thread.join() for thread in threads]
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        """)


def test_a_child_does_not_inherit_a_lock_that_another_thread_holds():
    run("""
        from tidyboost.runtime.forking import fork_safe_lock

        lock, held = fork_safe_lock(), threading.Event()

        def hold():
            with lock:
                held.set()
                time.sleep(0.2)

        threading.Thread(target=hold).start()
        held.wait()
        in_child(lambda: sys.exit(lock.locked()))
        assert not lock.locked()
        """)
