import numpy as np
import pandas as pd
import pytest

from tidyboost.evaluation import worker


@pytest.fixture(scope="session")
def curved():
    rng = np.random.default_rng(4)
    table = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc"))
    return table.assign(y=2 * np.sin(2 * table["a"]) + table["b"] + rng.normal(size=150) / 2)


@pytest.fixture
def fitted(monkeypatch):
    """The arguments of each fit that a search starts."""
    started, train = [], worker.train

    def counted(engine, data, args, context):
        started.append(args)
        return train(engine, data, args, context)

    monkeypatch.setattr(worker, "train", counted)
    return started
