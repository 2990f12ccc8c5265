"""What it costs to store every fit as it finishes."""

import tempfile
from pathlib import Path

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, within
from benchmarks.tuning import best_mean, spam_folds


@benchmark
def spam_checkpoint():
    """The spam grid, storing its 120 scores and their predictions in a new file."""
    folds, tune = spam_folds()[0], tb.tune
    spec = tb.boost_tree("classification", trees=tune(), tree_depth=tune(), learn_rate=tune())
    grid = {"trees": [50, 100, 200, 300, 400, 500], "tree_depth": [2, 5], "learn_rate": [0.03, 0.1]}

    def search(path=None):
        control = tb.control_grid(checkpoint=path)
        results = spec.tune_grid("type ~ .", folds, grid=grid, metrics=tb.roc_auc, control=control)
        return best_mean(results)

    def checkpointed():
        with tempfile.TemporaryDirectory() as folder:
            return search(Path(folder, "run.db"))

    return Comparison(
        {"checkpoint": checkpointed, "no checkpoint": search}, [within("no checkpoint", 1.03)]
    )
