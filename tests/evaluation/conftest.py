import pytest

from tidyboost.evaluation import worker


class Fits:
    """Counts the fits that searches start, and runs `before` ahead of each."""

    def __init__(self):
        self.started, self.before = [], lambda count, context: None

    def take(self):
        count, self.started = len(self.started), []
        return count


@pytest.fixture
def fits(monkeypatch):
    fits, train = Fits(), worker.train

    def counted(engine, data, args, context):
        fits.started.append(args)
        fits.before(len(fits.started), context)
        return train(engine, data, args, context)

    monkeypatch.setattr(worker, "train", counted)
    return fits


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"
