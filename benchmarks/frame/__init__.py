"""What a file of comparisons needs. Each `benchmarks/*.py` file is found by itself:

    @benchmark
    def mean_error():
        "Mean absolute error of a million rows."
        truth, estimate = np.random.default_rng(0).random((2, 1_000_000))  # not timed
        return Comparison(
            {
                "tidyboost": lambda: tb.mae_vec(truth, estimate),
                "scikit-learn": lambda: mean_absolute_error(truth, estimate),
            },
            [faster("scikit-learn", 2)],
        )

To cover several cases, yield one `Comparison(..., case="spam")` for each.
"""

from benchmarks.frame.comparison import Comparison, benchmark
from benchmarks.frame.contenders import Python, R, Script, with_memory
from benchmarks.frame.targets import at_least, faster, under, within

__all__ = [
    "Comparison",
    "Python",
    "R",
    "Script",
    "at_least",
    "benchmark",
    "faster",
    "under",
    "with_memory",
    "within",
]
