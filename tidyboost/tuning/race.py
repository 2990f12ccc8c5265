"""Race a grid: stop scoring the candidates that are plainly worse than the best."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Floats
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import Control, Options, build_control
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.progress import say
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.grid import in_order
from tidyboost.tuning.losses import comparable, fold_losses, fold_order, next_check
from tidyboost.tuning.setup import (
    Grid,
    Metrics,
    ParamInfo,
    Resamples,
    new_search,
    require_placeholders,
    start,
)


def control_race(
    *,
    burn_in: int = 3,
    alpha: float = 0.05,
    num_ties: int = 10,
    randomize: bool = True,
    verbose_elim: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Options for `tune_race_anova`: these, and those of `control_grid`.

    Args:
        burn_in: The number of folds that every candidate gets.
        alpha: The level of the test. A higher one drops candidates sooner.
        num_ties: How many more folds the last two get, before only the better one goes on.
        randomize: Whether to run the folds in a random order, which comes from the seed.
        verbose_elim: Whether to log how many candidates are left after each fold.
        **options: The options of `control_grid`.
    """
    return build_control(
        options,
        burn_in=whole("burn_in", burn_in, 2),
        alpha=proportion("alpha", alpha),
        num_ties=whole("num_ties", num_ties),
        randomize=flag("randomize", randomize),
        verbose_elim=flag("verbose_elim", verbose_elim),
    )


def tune_race_anova(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    grid: Grid = 10,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    control: Control | None = None,
) -> TuneResults:
    """Score a grid fold by fold, dropping the candidates that an ANOVA finds worse than the best.

    The first metric decides. The arguments are those of `tune_grid`, with `control_race`.

    Example:
        `wf.tune_race_anova(vfold_cv(data, 10), grid=40).plot_race()`
    """
    forget_latest()
    require_placeholders(workflow, "tune_race_anova")
    search = new_search(workflow, resamples, metrics, control)
    control, order = search.control, fold_order(search)
    if len(order) <= control.burn_in:
        raise SpecError(
            f"A race needs more folds than `burn_in`, which is {control.burn_in}, but the plan has "
            f"{len(order)}. Use more folds, a lower control_race(burn_in=), or tune_grid()."
        )
    evaluator, candidates = start(search, grid, param_info)
    left, ties = np.zeros(len(candidates), bool), 0

    def results(history: SearchHistory) -> TuneResults:
        return TuneResults.of(history, StrategyDetails(stages=tuple(order), left=left))

    with evaluator.running(wrap=results):
        live, done, run = list(evaluator.add(in_order(candidates))), 0, control.burn_in
        run = max(run, next_check(search, 0))
        while evaluator.evaluate(live, order[done:run]) and run < len(order):
            losses, means = comparable(fold_losses(evaluator, live, order[:run], jackknife=True))
            kept = np.isfinite(means)
            if kept.any():
                ties += len(live) == 2
                kept[kept] = ~worse_than_best(losses[kept], control.alpha)
                if ties >= control.num_ties:
                    kept = np.arange(len(live)) == means.argmin()
                if search.pooled:  # a score that is undefined so far may not be with more rows
                    kept |= np.isinf(means) & [not evaluator.failed(number) for number in live]
                left[np.compress(~kept, live)] = True
                live = np.compress(kept, live).tolist()
            if control.verbose_elim:
                say(f"After {counted(run, 'fold')}: {len(live):,} of {len(left):,} are left")
            following = next_check(search, run) if search.pooled else run + 1
            done, run = run, following if len(live) > 1 else len(order)
    return results(evaluator.finish())


def worse_than_best(losses: Floats, alpha: float) -> NDArray[np.bool_]:
    """Which candidates are worse than the best, given losses by candidate and fold.

    The model has a fixed effect for each candidate and a random one for each fold. As every
    candidate has every fold, its REML fit has a closed form.
    """
    from scipy.special import ndtri

    candidates, folds = losses.shape
    if candidates < 2 or folds < 2:
        return np.zeros(candidates, bool)
    means = losses.mean(axis=1)
    within = losses - means[:, None]
    residuals = within - within.mean(axis=0)
    # The second is the lesser when the folds' variance is estimated as zero.
    variance = min(
        (residuals**2).sum() / ((candidates - 1) * (folds - 1)),
        (within**2).sum() / (candidates * (folds - 1)),
    )
    return np.asarray(means - means.min() > ndtri(1 - alpha / 2) * np.sqrt(2 * variance / folds))
