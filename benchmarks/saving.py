"""Save a large model, and load it."""

import tempfile
from pathlib import Path

import joblib

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, under


@benchmark
def save_stumps():
    """Save 500,000 stumps and load them. joblib compresses at the same level."""
    sine = tb.datasets.sine()
    model = tb.boost_tree("regression", engine="gbm", trees=500_000).fit("Y ~ X", sine)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")

        def ours():
            model.save(path)
            return tb.load(path).predict(sine.head(1))[".pred"].item()

        def pickled():
            joblib.dump(model, path, compress=1)
            return joblib.load(path).predict(sine.head(1))[".pred"].item()

        yield Comparison({"tidyboost": ours, "joblib": pickled}, [under(5)], tolerance=0)
