"""The default pruner: a paired t-test of a trial against the best one so far."""

import math
from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.tuning.losses import comparable

_ALPHA = 0.2
_RUNNERS_UP = 5
_MAX_PRIOR_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Incumbent:
    """The best trial so far.

    Attributes:
        position: Its position among the trials that ran every fold.
        losses: Its loss on each fold, in the order that the folds are run.
        variance: The variance, between folds, of a runner-up's difference from it.
    """

    position: int
    losses: Floats
    variance: float

    @classmethod
    def among(cls, losses: Floats) -> "Incumbent | None":
        """The best of some trials, given their losses by fold. None if no trial has every fold."""
        usable, means = comparable(losses)
        ranked = np.argsort(means, kind="stable")[: np.isfinite(means).sum()]
        if not len(ranked):
            return None
        best, others = ranked[0], ranked[1 : 1 + _RUNNERS_UP]
        # With no runner-up yet, use a part of its own spread, since a hard fold is hard for all.
        differences = usable[others] - usable[best] if len(others) else usable[[best]] / 3
        variance = differences.var(axis=1, ddof=1).mean() if usable.shape[1] > 1 else 0
        return cls(int(best), losses[best], float(variance))

    def beats(self, losses: Floats) -> bool:
        """Whether a trial with these losses on the first folds is unlikely to win on them all.

        This is a one-sided paired t-test. Its variance borrows from earlier trials, so that it
        works from the first fold, and shrinks as fewer folds are left to change the mean.
        """
        from scipy.special import stdtrit

        scored = np.isfinite(self.losses)
        differences = (losses - self.losses[: len(losses)])[scored[: len(losses)]]
        run, folds = len(differences), int(scored.sum())
        if not run or not np.isfinite(differences).all():
            return bool(run)
        borrowed = min(max(folds - 1, 1), _MAX_PRIOR_FOLDS)
        df = borrowed + run - 1
        variance = (borrowed * self.variance + run * differences.var()) / df
        error = math.sqrt(variance * (1 / run - 1 / folds))
        return bool(differences.mean() > stdtrit(df, 1 - _ALPHA) * error)
