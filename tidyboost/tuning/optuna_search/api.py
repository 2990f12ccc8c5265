"""Let Optuna choose each candidate from the scores of those before it."""

import math
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, Unpack

from tidyboost.arguments import flag, is_endless, seconds_of, whole
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import Control, Options, as_control, build_control
from tidyboost.evaluation.latest import forget_latest
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.tune_results import TuneResults
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tuning.grid import in_order
from tidyboost.tuning.setup import (
    Grid,
    Metrics,
    ParamInfo,
    Resamples,
    new_search,
    require_placeholders,
    start,
)

if TYPE_CHECKING:
    from optuna.pruners import BasePruner
    from optuna.samplers import BaseSampler

_TRIALS = 50
_PROBES = 5
_MOST_FAILURES = 40


def control_bayes(
    *,
    no_improve: float | None = None,
    batch_size: int = 4,
    verbose_iter: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Options for `tune_optuna` and `tune_bayes`: these, and those of `control_grid`.

    Args:
        no_improve: Stop after this many trials in a row that do not beat the best. By default
            `tune_bayes` stops after 10, as in R, and `tune_optuna` never: that is `math.inf`.
        batch_size: How many trials are asked for at once. The trials depend on it, and not on the
            number of workers. Raise it to fill a cluster.
        verbose_iter: Whether to log a line for each trial.
        **options: The options of `control_grid`.
    """
    if no_improve is not None and not is_endless(no_improve):
        no_improve = whole("no_improve", no_improve)
    return build_control(
        options,
        no_improve=no_improve,
        batch_size=whole("batch_size", batch_size),
        verbose_iter=flag("verbose_iter", verbose_iter),
    )


def tune_optuna(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    n_trials: int | None = None,
    timeout: float | timedelta | None = None,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    sampler: "BaseSampler | None" = None,
    pruner: "BasePruner | Literal[False] | None" = None,
    initial: "TuneResults | Grid | None" = None,
    control: Control | None = None,
) -> TuneResults:
    """Search with Optuna for the candidate that is best by the first metric.

    A tuned `trees`, and a tailor's `threshold`, are read off each trial's fits, not searched for.
    `results.study` is the study.

    Args:
        workflow: A workflow with parameters marked by `tune()`.
        resamples: A resampling plan, such as `vfold_cv(data)`.
        n_trials: How many trials to run. By default 50, or with a time limit as many as fit in it.
        timeout: Seconds, or a `timedelta`, after which to return the trials that are over.
        metrics: As in `tune_grid`. By default those of `initial`, if that is results.
        param_info: Ranges to use in place of the default ones.
        sampler: An Optuna sampler, which is copied. By default TPE, with the search's seed. A
            trial that breaks its `constraints_func` is never selected.
        pruner: An Optuna pruner, or False for none. By default a trial is pruned once a paired
            test of its folds so far finds it worse than the best.
        initial: Earlier results, or a grid in any form, to learn from before the first trial.
        control: Options from `control_bayes`.

    Example:
        `wf.tune_optuna(folds, timeout=60).select_best()`
    """
    forget_latest()
    # These load Optuna, which is slow to import, or serve only its searches.
    from tidyboost.tuning.optuna_search.loop import TrialSequence
    from tidyboost.tuning.optuna_search.samplers import check_sampler, constraints_of, decides
    from tidyboost.tuning.optuna_search.study import StudyAdapter
    from tidyboost.tuning.optuna_search.trials import Runner, readable
    from tidyboost.tuning.optuna_search.warm_start import continuing, finishers, reusable

    require_placeholders(workflow, "tune_optuna")
    search, earlier = new_search(workflow, resamples, metrics, control), None
    check_sampler(sampler)
    seconds = None if timeout is None else seconds_of("timeout", timeout)
    timed = min(seconds or math.inf, search.control.seconds or math.inf) < math.inf
    maximum = (
        whole("n_trials", n_trials, 0) if n_trials is not None else math.inf if timed else _TRIALS
    )
    if not maximum and initial is None:
        raise SpecError("The search has nothing to score. Ask for one trial or more.")
    seed = resolve_seed(search.control.seed)
    if isinstance(initial, TuneResults):
        search = continuing(search, initial.history, own_seed=as_control(control).seed is not None)
        earlier, initial = finishers(initial.history)
    evaluator, candidates = start(search, _PROBES if initial is None else initial, param_info)
    candidates = [] if initial is None else candidates if earlier else in_order(candidates)
    control = search.control
    read_off = [id for id in readable(evaluator) if not decides(sampler, id)]
    ranges = {each.id: required_range(each) for each in evaluator.parameters.members}
    for id in read_off:
        del ranges[id]
    settings = math.prod(parameter.count for parameter in ranges.values())

    seed = derive_seed(seed, "sampler", len(candidates))
    adviser = StudyAdapter(ranges, evaluator.scorer.directions[0], seed, sampler, pruner)
    constrained = constraints_of(sampler) is not None
    runner = Runner(
        evaluator, read_off, staged=adviser.prunes, tested=pruner is None, constrained=constrained
    )
    sequence = TrialSequence(runner, adviser)
    with evaluator.running(seconds=seconds, wrap=sequence.results) as progress:
        progress.head(_trials_done(0, maximum))
        numbers = [runner.enter(values)[0] for values in candidates]
        evaluator.adopt(reusable(earlier, evaluator.history(), numbers) if earlier else [])
        sequence.begin(numbers)
        while not (evaluator.out_of_time or adviser.spent):
            patience = (control.no_improve or math.inf) - sequence.stale
            size = min(control.batch_size, maximum - sequence.told, patience)
            # With no count of trials, a fault that fails them all would use up the whole timeout.
            hopeless = runner.best is None and sequence.told >= _MOST_FAILURES
            if size < 1 or (n_trials is None and (hopeless or sequence.tried >= settings)):
                break
            sequence.advance(int(size))
            progress.head(_trials_done(sequence.told, maximum))
    return sequence.results(evaluator.finish())


def _trials_done(count: int, maximum: float) -> str:
    return counted(count, "trial") if maximum == math.inf else f"{count:,} of {maximum:,} trials"


def tune_bayes(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    iter: int = 10,
    initial: "TuneResults | Grid" = 5,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    control: Control | None = None,
) -> TuneResults:
    """`tune_optuna` under R's names and defaults: `iter` trials after an `initial` design.

    Example:
        `wf.tune_bayes(folds, iter=30, initial=grid_results, control=control_bayes(no_improve=15))`
    """
    forget_latest()
    require_placeholders(workflow, "tune_bayes")
    control = as_control(control)
    return tune_optuna(
        workflow,
        resamples,
        n_trials=whole("iter", iter, 0),
        metrics=metrics,
        param_info=param_info,
        initial=initial,
        control=replace(control, no_improve=control.no_improve or 10),
    )
