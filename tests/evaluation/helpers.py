"""Estimators, data and checks that tests of searches share. Worker processes import this too."""

import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin


class Crashing(RegressorMixin, BaseEstimator):
    """Predicts the mean plus `shift`. A fit with a shift of `at` kills its process.

    With a `marker` file, only the first such fit does.
    """

    def __init__(self, shift=0, at=None, marker=None):
        self.shift, self.at, self.marker = shift, at, marker

    def fit(self, x, y):
        if self.shift == self.at and self._first_time():
            os.kill(os.getpid(), signal.SIGKILL)
        self.mean_ = np.mean(y)
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_ + self.shift)

    def _first_time(self):
        try:
            return self.marker is None or not Path(self.marker).touch(exist_ok=False)
        except FileExistsError:
            return False


def assert_same(results, expected, *, predictions=True):
    tables = [
        lambda r: r.collect_metrics(),
        lambda r: r.collect_metrics(summarize=False),
        lambda r: r.collect_notes(),
        lambda r: r.show_best(),
    ]
    for table in tables + [lambda r: r.collect_predictions()] * predictions:
        pd.testing.assert_frame_equal(table(results), table(expected), check_exact=True)


def curved():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    return table.assign(y=2 * np.sin(2 * table["a"]) + table["b"] + rng.normal(size=150) / 2)
