import pytest

from tests.evaluation import helpers
from tidyboost.evaluation import worker


@pytest.fixture(scope="session")
def curved():
    return helpers.curved()


@pytest.fixture
def fitted(monkeypatch):
    """The arguments of each fit that a search starts."""
    started, train = [], worker.train

    def counted(engine, data, args, context):
        started.append(args)
        return train(engine, data, args, context)

    monkeypatch.setattr(worker, "train", counted)
    return started
