"""Fit each candidate of the pool on one table, as `auto_ml` would in a minute on one core."""

import math
import time

import numpy as np

import tidyboost as tb
from tidyboost.automl.portfolio import as_entry
from tidyboost.automl.search.blend import HeldOut, scorer_for
from tidyboost.automl.search.budget import Clock
from tidyboost.automl.search.building import build
from tidyboost.automl.search.runner import Runner
from tidyboost.automl.search.standings import Standings
from tidyboost.automl.search.table import Table
from tidyboost.automl.state import AutoMLState, Member
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.outcome import MODES
from tidyboost.data.reading import Inputs, Reader
from tidyboost.runtime.context import FitContext


def measure(data, lines):
    """Yield each line's name, processor seconds, and held-out and test predictions with truths.

    The first line ranks the columns for the others' features.
    """
    name, *predictors = data.columns
    test = data.sample(frac=0.25, random_state=1)
    train = data.drop(test.index)
    inputs = Inputs(name, tuple(predictors))
    reader, rows = Reader.learn(inputs, train, RowMetadata.plain(len(train)), None)
    mode = "regression" if data[name].dtype.kind in "if" else "classification"
    outcome = MODES[mode].learn(name, rows.y, text=True).with_default_event()
    table = Table.of(rows, outcome)
    new = reader.read(test, outcome=True)

    scorer, clock, context = scorer_for(None, outcome), Clock(time.monotonic(), 60), FitContext()
    runner = Runner(table, scorer, 8, tb.control_grid(), context, clock)
    folds = range(int(np.clip(math.ceil(16_000 / len(train)), 2, 8)))
    standings = Standings(clock, None)
    held_out = np.concatenate([runner.held_out[fold].rows for fold in folds])
    standings.rows = HeldOut(table, scorer, held_out)
    for line in lines:
        start = time.process_time()
        if not (bag := build(as_entry(line), table, standings, clock)):
            yield line["name"], None
            continue
        runner.register(bag)
        if causes := runner.fit([bag], folds):
            raise RuntimeError(causes)
        bag.settle(runner.held_out)
        seconds = time.process_time() - start
        if not standings.bags:
            standings.enter(bag)
        alone = AutoMLState({bag.name: Member(bag.models(), 1)}, False, None)
        yield (
            line["name"],
            {
                "seconds": seconds,
                "folds": len(folds),
                "rounds": next(iter(bag.point.values()), 0),
                "held_out": bag.predictions(held_out),
                "held_out_truth": standings.rows.truth,
                "test": alone.predict(new, outcome, context),
                "test_truth": outcome.encode(new.y),
            },
        )
