import pytest

from tidyboost.evaluation import worker


class Fits:
    """Counts the fits that searches start, and runs `before` ahead of each."""

    def __init__(self):
        self.started, self.before = [], lambda count, run: None

    def take(self):
        count, self.started = len(self.started), []
        return count


@pytest.fixture
def fits(monkeypatch):
    fits, train = Fits(), worker.train

    def counted(engine, stage, args, run):
        fits.started.append(args)
        fits.before(len(fits.started), run)
        return train(engine, stage, args, run)

    monkeypatch.setattr(worker, "train", counted)
    return fits


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"
