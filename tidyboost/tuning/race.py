"""Racing: a grid search that stops scoring candidates once they are clearly worse than the best."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Floats
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import Control, Options, build_control, control_function
from tidyboost.evaluation.progress import log_line
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.grid import sort_candidates
from tidyboost.tuning.losses import comparable, fold_losses, fold_order, next_check
from tidyboost.tuning.setup import (
    Grid,
    Metrics,
    ParamInfo,
    Resamples,
    new_search,
    require_placeholders,
    search_function,
    start,
)


@control_function
def control_race(
    *,
    burn_in: int = 3,
    alpha: float = 0.05,
    num_ties: int = 10,
    randomize: bool = True,
    verbose_elim: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Set the options of `tune_race_anova`.

    Args:
        burn_in: The number of folds that every candidate is scored on before any is dropped. At
            least 2. Default: 3.
        alpha: The significance level of the test. A higher one drops candidates sooner.
            Default: 0.05.
        num_ties: The number of further folds that the last two candidates get, before only the
            better one goes on. Default: 10.
        randomize: Whether to run the folds in a random order, which depends on the seed.
            Default: True.
        verbose_elim: Whether to log the number of candidates left after each fold. Default: False.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_race(burn_in=2, alpha=0.1)
        control(burn_in=2, alpha=0.1)
    """
    return build_control(
        options,
        burn_in=whole("burn_in", burn_in, 2),
        alpha=proportion("alpha", alpha),
        num_ties=whole("num_ties", num_ties),
        randomize=flag("randomize", randomize),
        verbose_elim=flag("verbose_elim", verbose_elim),
    )


@search_function
def tune_race_anova(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    grid: Grid = 10,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Tune hyperparameters by racing: a grid search that drops poor candidates early.

    Every candidate is scored on the first few folds. After each further fold, a repeated-measures
    ANOVA on the first metric drops those that are significantly worse than the best. A dropped
    candidate ranks last, and is never selected.

    Args:
        resamples: A resampling plan with more folds than the control's `burn_in`, which is 3 by
            default.
        control: Options from `control_race`. Default: that function's defaults.

    Returns:
        A `TuneResults`. `plot_race` shows when each candidate was dropped.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=5)
        >>> wf = tb.workflow("Y ~ X", tb.nearest_neighbor("regression", neighbors=tb.tune()))
        >>> race = wf.tune_race_anova(folds, grid={"neighbors": [15, 150]}, metrics=tb.rmse)
        >>> race.collect_metrics(all_configs=True)[["neighbors", "n"]]
           neighbors  n
        0         15  5
        1        150  3
    """
    require_placeholders(workflow, "tune_race_anova")
    search = new_search(workflow, resamples, metrics, control, eval_time)
    control, order = search.control, fold_order(search)
    if len(order) <= control.burn_in:
        raise SpecError(
            f"A race needs more folds than `burn_in`, which is {control.burn_in}, but the plan has "
            f"{len(order)}. Use more folds, a lower control_race(burn_in=), or tune_grid()."
        )
    evaluator, candidates = start(search, grid, param_info)
    dropped, ties = np.zeros(len(candidates), bool), 0

    def results(history: SearchHistory) -> TuneResults:
        return TuneResults.of(history, StrategyDetails(stages=tuple(order), eliminated=dropped))

    with evaluator.running(wrap=results):
        active = list(evaluator.add(sort_candidates(candidates)))
        done, run = 0, max(control.burn_in, next_check(search, 0))
        while evaluator.evaluate(active, order[done:run]) and run < len(order):
            losses, means = comparable(fold_losses(evaluator, active, order[:run], jackknife=True))
            kept = np.isfinite(means)
            if kept.any():
                ties += len(active) == 2
                kept[kept] = ~worse_than_best(losses[kept], control.alpha)
                if ties >= control.num_ties:
                    kept = np.arange(len(active)) == means.argmin()
                if search.pooled:  # a score that is undefined so far may not be with more rows
                    kept |= np.isinf(means) & [not evaluator.failed(number) for number in active]
                dropped[np.compress(~kept, active)] = True
                active = np.compress(kept, active).tolist()
            if control.verbose_elim:
                left = f"{len(active):,} of {len(dropped):,}"
                log_line(f"After {counted(run, 'fold')}: {left} are left")
            following = next_check(search, run) if search.pooled else run + 1
            done, run = run, following if len(active) > 1 else len(order)
    return results(evaluator.finish())


def worse_than_best(losses: Floats, alpha: float) -> NDArray[np.bool_]:
    """Which candidates are significantly worse than the best, given losses by candidate and fold.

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
    # The second is the smaller when the folds' variance is estimated as zero.
    variance = min(
        (residuals**2).sum() / ((candidates - 1) * (folds - 1)),
        (within**2).sum() / (candidates * (folds - 1)),
    )
    return np.asarray(means - means.min() > ndtri(1 - alpha / 2) * np.sqrt(2 * variance / folds))
