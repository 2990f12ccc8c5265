"""Warnings obey the user's filters, wherever they are given."""

import threading
import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

import tidyboost as tb
from tidyboost.runtime.warnings import caught_warnings

SINE = tb.datasets.sine()
HASTY = tb.from_sklearn(Lasso(alpha=1e-6, max_iter=1))
FORMULA = "Y ~ X + I(X^2)"
NESTED = tb.bagging(tb.voting({"hasty": HASTY, "line": tb.linear_reg()}), times=2)
FOLDS = tb.vfold_cv(SINE, v=2, seed=1)
THREADS = tb.control_resamples(n_jobs=2)
WORK = {
    "fit": lambda: HASTY.fit(FORMULA, SINE),
    "ensemble": lambda: NESTED.fit(FORMULA, SINE),
    "search": lambda: HASTY.fit_resamples(FORMULA, FOLDS, control=THREADS),
    "search of an ensemble": lambda: NESTED.fit_resamples(FORMULA, FOLDS, control=THREADS),
}
FILTERS = {
    "category": {"category": ConvergenceWarning},
    "text": {"message": "Objective did not"},
    "module": {"module": r"sklearn\."},
}


@pytest.mark.parametrize("named", FILTERS.values(), ids=FILTERS)
@pytest.mark.parametrize("work", WORK.values(), ids=WORK)
def test_a_librarys_warning_can_be_ignored_or_made_an_error(work, named):
    with warnings.catch_warnings(record=True, action="always") as shown:
        work()
        assert shown
        shown.clear()
        warnings.filterwarnings("ignore", **named)
        work()
        assert not shown
        warnings.filterwarnings("error", **named)
        with pytest.raises((tb.FitError, ConvergenceWarning), match="did not converge"):
            work()


def test_a_thread_that_is_not_catching_keeps_the_users_filters():
    raised = []

    def other():
        warnings.warn("quiet", stacklevel=1)
        try:
            warnings.warn("loud", stacklevel=1)
        except UserWarning as error:
            raised.append(str(error))

    with warnings.catch_warnings(record=True, action="error") as shown:
        warnings.filterwarnings("ignore", "quiet")
        with caught_warnings() as caught:
            thread = threading.Thread(target=other)
            thread.start()
            thread.join()
            warnings.warn("mine", stacklevel=1)
    assert (raised, caught, shown) == (["loud"], ["mine"], [])
