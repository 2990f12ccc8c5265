"""The wait for the first tree model after installing, while numba compiles the grower."""

from benchmarks.frame import Comparison, Script, benchmark, under

FIRST_FIT = """
import os, tempfile
with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
    import tidyboost as tb
    sine = tb.datasets.sine()
    tb.{spec}.fit("Y ~ X", sine).predict(sine)
"""


@benchmark
def first_fit():
    """Start Python with an empty cache, fit a small model, and predict with it."""
    for case, spec, limit in [
        ("forest", 'rand_forest("regression", trees=5)', 7),
        ("gbm", 'boost_tree("regression", engine="gbm", trees=5)', 8),
        ("tree", 'decision_tree("regression")', 10),
    ]:
        contenders = {"tidyboost": Script(FIRST_FIT.format(spec=spec))}
        yield Comparison(contenders, [under(limit)], case=case, repeats=1)
