"""A member that notes what it is fitted to, and tables for the ensembles' tests."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

import tidyboost as tb
from tests.samples import garden

FITS, PREDICTIONS = [], []


class Spy(RegressorMixin, BaseEstimator):
    """Predicts `slope` times its first column."""

    def __init__(self, tag="", slope=1.0):
        self.tag, self.slope = tag, slope

    def fit(self, x, y):
        self.seen_ = x.copy()
        FITS.append((self.tag, self.seen_))
        return self

    def predict(self, x):
        PREDICTIONS.append((self.seen_, x.copy()))
        return self.slope * x.iloc[:, 0].to_numpy()


def spy(tag="", **args):
    FITS.clear()
    PREDICTIONS.clear()
    return tb.from_sklearn(Spy(tag), **args)


def numbers(classes=0, rows=120, seed=0):
    """`garden` without its text, with `y` cut into classes if there are any."""
    table = garden(rows, seed).drop(columns="soil")
    labels = list("pqr"[:classes])
    return table.assign(y=pd.qcut(table["y"], classes, labels).astype(str)) if classes else table


def noise(rows=300, share=0.5):
    rng = np.random.default_rng(3)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return table.assign(y=np.where(rng.random(rows) < share, "yes", "no"))


def values(model, table):
    """Numbers, or probabilities."""
    return model.predict(table, type="prob" if model.outcome.levels else None).to_numpy().squeeze()
