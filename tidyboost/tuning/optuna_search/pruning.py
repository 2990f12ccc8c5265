"""The paired test that prunes a trial against the best so far."""

import math
from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.tuning.losses import comparable

_LEVEL = 0.2
_RIVALS = 5
_MOST_PRIOR_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Incumbent:
    """The best trial so far.

    Attributes:
        position: Its place among the trials that ran every fold.
        losses: Its loss on each fold, in the order that the folds are run.
        variance: How much a close rival's difference from it varies between folds.
    """

    position: int
    losses: Floats
    variance: float

    @classmethod
    def among(cls, losses: Floats) -> "Incumbent | None":
        """The best of some trials, by their losses on every fold, unless none has them all."""
        usable, means = comparable(losses)
        ranked = np.argsort(means, kind="stable")[: np.isfinite(means).sum()]
        if not len(ranked):
            return None
        best, rivals = ranked[0], ranked[1 : 1 + _RIVALS]
        # Until there is a rival, a part of its own spread stands in: folds move rivals together.
        differences = usable[rivals] - usable[best] if len(rivals) else usable[[best]] / 3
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
        borrowed = min(max(folds - 1, 1), _MOST_PRIOR_FOLDS)
        freedom = borrowed + run - 1
        variance = (borrowed * self.variance + run * differences.var()) / freedom
        error = math.sqrt(variance * (1 / run - 1 / folds))
        return bool(differences.mean() > stdtrit(freedom, 1 - _LEVEL) * error)
