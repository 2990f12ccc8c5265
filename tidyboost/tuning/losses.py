"""Losses by fold, and the order of the folds, for strategies that drop candidates early."""

from collections.abc import Iterable

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.search import Search
from tidyboost.seeds import derive_seed, resolve_seed

_MIN_POOLED_ROWS = 20


def fold_losses(
    evaluator: Evaluator,
    numbers: list[int],
    folds: list[int],
    competitors: Iterable[int] = (),
    *,
    jackknife: bool = False,
) -> Floats:
    """Get candidates' scores on some folds as losses, for a strategy to compare.

    A loss is the first metric, with its sign changed if need be so that the lowest mean is best.

    Args:
        evaluator: The search's evaluator, which has already evaluated these candidates.
        numbers: The candidates' numbers, from `evaluator.add`.
        folds: The folds' positions in the plan.
        competitors: Other candidates that these are compared with. A candidate gets its worst-case
            score if it skipped a row that any of them scored. Default: none.
        jackknife: With one row per fold, whether to give each fold its jackknife pseudo-value
            in place of the pooled score. Default: False.

    Returns:
        An array with a row for each candidate and a column for each fold. A missing score is NaN.

    Examples:
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> search = tb.extend.new_search(wf, tb.vfold_cv(tb.datasets.sine(), v=3), tb.rmse, None)
        >>> evaluator, candidates = tb.extend.start(search, {"neighbors": [5, 15]})
        >>> numbers = list(evaluator.add(candidates))
        >>> evaluator.evaluate(numbers, folds=[0])
        True
        >>> tb.extend.fold_losses(evaluator, numbers, [0]).shape
        (2, 1)
    """
    scores = evaluator.scores(numbers, folds, competitors, jackknife=jackknife)[:, :, 0]
    direction = evaluator.scorer.directions[0]
    if direction == "zero":
        return np.asarray(scores * np.where(np.nansum(scores, axis=1, keepdims=True) < 0, -1, 1))
    return -scores if direction == "maximize" else scores


def comparable(losses: Floats) -> tuple[Floats, Floats]:
    """The losses on the folds where any candidate has one, and each candidate's mean on them.

    The mean is infinite for a candidate that lacks one of those folds.
    """
    losses = losses[:, np.isfinite(losses).any(axis=0)]
    if not losses.size:
        return losses, np.full(len(losses), np.inf)
    return losses, np.where(np.isfinite(losses), losses, np.inf).mean(axis=1)


def next_check(search: Search, run: int) -> int:
    """The number of folds after which to compare candidates next, if `run` are done.

    Checks come after 1, 2, 3, 4, 6, 9... folds. Pooled folds are single rows, and a handful of
    those is too few to compare by, so their first check comes later.
    """
    minimum = _MIN_POOLED_ROWS if search.pooled else 0
    return min(max(run + 1, run * 3 // 2, minimum), len(search.plan))


def fold_order(search: Search) -> list[int]:
    """The folds in the order that they are run: by default, shuffled within each repeat.

    They are shuffled because the first folds of a time series are not a fair sample of it.
    """
    folds = np.arange(len(search.plan))
    if search.control.randomize:
        seed = derive_seed(resolve_seed(search.control.seed), "fold order")
        folds = np.random.default_rng(seed).permutation(folds)
    repeats = list(dict.fromkeys(split.ids[:-1] for split in search.plan))
    return sorted(folds.tolist(), key=lambda fold: repeats.index(search.plan[fold].ids[:-1]))
