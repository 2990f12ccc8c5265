"""Race a grid: stop scoring the candidates that are plainly worse than the best."""

from typing import Unpack

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import Control, Options, build_control
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.progress import say
from tidyboost.evaluation.search import Ledger
from tidyboost.protocols.pipeline import Pipeline
from tidyboost.results.course import Course
from tidyboost.results.type import TuneResults
from tidyboost.tuning.anova import worse_than_best
from tidyboost.tuning.grid import in_order
from tidyboost.tuning.losses import comparable, fold_losses, fold_order, next_check
from tidyboost.tuning.setup import (
    Grid,
    Metrics,
    ParamInfo,
    Resamples,
    new_search,
    require_marks,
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
    workflow: Pipeline,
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
    require_marks(workflow, "tune_race_anova")
    search = new_search(workflow, resamples, metrics, control)
    control, order = search.control, fold_order(search)
    if len(order) <= control.burn_in:
        raise SpecError(
            f"A race needs more folds than `burn_in`, which is {control.burn_in}, but the plan has "
            f"{len(order)}. Use more folds, a lower control_race(burn_in=), or tune_grid()."
        )
    evaluator, candidates = start(search, grid, param_info)
    left, ties = np.zeros(len(candidates), bool), 0

    def results(ledger: Ledger) -> TuneResults:
        return TuneResults.of(ledger, Course(stages=tuple(order), left=left))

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
