"""The public functions of sequential search with Optuna."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Literal, Unpack

from tidyboost.arguments import flag, is_endless, seconds_of, whole
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError, counted
from tidyboost.evaluation.control import (
    Control,
    Options,
    as_control,
    build_control,
    control_function,
)
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.tune_results import TuneResults
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tuning.grid import sort_candidates
from tidyboost.tuning.initial import WarmStart, reusable_records
from tidyboost.tuning.optuna_search.loop import TrialSequence
from tidyboost.tuning.optuna_search.trials import TrialRunner, path_param_ids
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

if TYPE_CHECKING:
    from optuna.pruners import BasePruner
    from optuna.samplers import BaseSampler

    from tidyboost.tuning.optuna_search.study import Callback

_DEFAULT_TRIALS = 50
_MAX_FAILURES = 40


@control_function
def control_bayes(
    *,
    no_improve: float | None = None,
    batch_size: int = 4,
    verbose_iter: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Set the options of `tune_optuna` and `tune_bayes`.

    Args:
        no_improve: Stop after this many trials in a row that do not beat the best. `math.inf`
            never stops. Default: 10 in `tune_bayes`, as in R, and no limit in `tune_optuna`.
        batch_size: The number of trials that are suggested at once, and can run in parallel.
            Raise it to fill many cores or a cluster. The trials depend on it, but not on the
            number of workers. Default: 4.
        verbose_iter: Whether to log a line for each trial. Default: False.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_bayes(no_improve=15, time_limit=30)
        control(time_limit=30, no_improve=15)
    """
    if no_improve is not None and not is_endless(no_improve):
        no_improve = whole("no_improve", no_improve)
    return build_control(
        options,
        no_improve=no_improve,
        batch_size=whole("batch_size", batch_size),
        verbose_iter=flag("verbose_iter", verbose_iter),
    )


@search_function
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
    callbacks: "Iterable[Callback] | None" = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Tune hyperparameters with Optuna, which suggests each candidate from the earlier scores.

    The search optimizes the first metric. It scores each trial fold by fold, and prunes those
    that fall behind the best. Optuna does not suggest values for a tuned `trees` or a tailor's
    `threshold`: many values of those are scored from each trial's fits, and the best is kept.

    Args:
        n_trials: The number of trials. Default: 50, or as many as there is time for if there is a
            time limit.
        timeout: Seconds, as in Optuna, or a `timedelta`, after which the search returns the
            trials that have finished. Default: no limit.
        metrics: A metric, or several in a `metric_set`. The first one is optimized. Default: those
            of `initial` if it is earlier results, and otherwise as in `tune_grid`.
        sampler: An Optuna sampler, which is copied. A trial that violates its `constraints_func`
            is never selected. Default: TPE, with the search's seed.
        pruner: An Optuna pruner, or False for no pruning. Default: a trial is pruned once a paired
            t-test on its folds so far finds it worse than the best.
        initial: Earlier results, or a grid in any form that `tune_grid` takes, for the sampler to
            learn from before the first trial. Default: none.
        callbacks: A list of functions `(study, trial)`, as in Optuna, which are called after each
            trial, in order. `study.stop()` ends the search once its batch of trials is done.
            Default: none.
        control: Options from `control_bayes`. Default: that function's defaults.

    Returns:
        A `TuneResults` with one candidate for each distinct trial. Its `study` is the Optuna study.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", neighbors=tb.tune(range=(1, 50)))
        >>> results = tb.workflow("Y ~ X", spec).tune_optuna(folds, n_trials=4)
        >>> len(results.study.trials), list(results.study.best_params)
        (4, ['neighbors'])
    """
    # These load Optuna, which is slow to import.
    from tidyboost.tuning.optuna_search.samplers import check_sampler, constraints_of, decides
    from tidyboost.tuning.optuna_search.study import StudyAdapter

    require_placeholders(workflow, "tune_optuna")
    search = new_search(workflow, resamples, metrics, control, eval_time)
    check_sampler(sampler)
    seconds = None if timeout is None else seconds_of("timeout", timeout)
    timed = min(seconds or math.inf, search.control.seconds or math.inf) < math.inf
    default = math.inf if timed else _DEFAULT_TRIALS
    maximum = default if n_trials is None else whole("n_trials", n_trials, 0)
    if not maximum and initial is None:
        raise SpecError("The search has nothing to score. Ask for one trial or more.")
    seed = resolve_seed(search.control.seed)
    # With no initial grid, a small one serves only to validate the data and the workflow.
    search, grid, earlier, _ = WarmStart.of(search, 5 if initial is None else initial, control)
    evaluator, candidates = start(search, grid, param_info)
    candidates = [] if initial is None else candidates if earlier else sort_candidates(candidates)
    control = search.control
    path_params = [id for id in path_param_ids(evaluator) if not decides(sampler, id)]
    ranges = {each.id: required_range(each) for each in evaluator.parameters.members}
    ranges = {id: parameter for id, parameter in ranges.items() if id not in path_params}
    settings = math.prod(parameter.count for parameter in ranges.values())

    seed = derive_seed(seed, "sampler", len(candidates))
    study = StudyAdapter(ranges, evaluator.scorer.directions[0], seed, sampler, pruner, callbacks)
    constrained, paired_test = constraints_of(sampler) is not None, pruner is None
    runner = TrialRunner(evaluator, path_params, study.prunes, paired_test, constrained)
    sequence = TrialSequence(runner, study)
    with evaluator.running(seconds=seconds, wrap=sequence.results) as progress:
        progress.set_heading(_trials_done(0, maximum))
        numbers = [runner.enter(values)[0] for values in candidates]
        evaluator.adopt(reusable_records(earlier, evaluator.history(), numbers) if earlier else [])
        sequence.begin(numbers)
        while not (evaluator.out_of_time or study.stopped):
            patience = (control.no_improve or math.inf) - sequence.since_best
            size = min(control.batch_size, maximum - sequence.told, patience)
            # With no number of trials, an error that fails them all would use up the whole timeout.
            all_failed = runner.best is None and sequence.told >= _MAX_FAILURES
            if size < 1 or (n_trials is None and (all_failed or sequence.tried >= settings)):
                break
            sequence.advance(int(size))
            progress.set_heading(_trials_done(sequence.told, maximum))
    return sequence.results(evaluator.finish())


def _trials_done(count: int, maximum: float) -> str:
    return counted(count, "trial") if maximum == math.inf else f"{count:,} of {maximum:,} trials"


@search_function
def tune_bayes(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    iter: int = 10,
    initial: "TuneResults | Grid" = 5,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Tune hyperparameters by Bayesian optimization, with the argument names and defaults of R.

    This is `tune_optuna` after an initial design. It uses Optuna's TPE sampler and pruning, where
    R uses a Gaussian process. By default it stops after 10 trials with no improvement.

    Args:
        iter: The maximum number of trials after the initial candidates. Default: 10.
        initial: Earlier results, or a grid in any form that `tune_grid` takes. A number asks for a
            space-filling design of that size. Default: 5.
        metrics: A metric, or several in a `metric_set`. The first one is optimized. Default: those
            of `initial` if it is earlier results, and otherwise as in `tune_grid`.
        control: Options from `control_bayes`. Default: that function's defaults.

    Returns:
        A `TuneResults`. In its tables, `.iter` is the trial, or 0 for an initial candidate.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", weight_func=tb.tune(), dist_power=tb.tune())
        >>> results = tb.workflow("Y ~ X", spec).tune_bayes(folds, iter=2, initial=3)
        >>> sorted(set(results.collect_metrics()[".iter"]))
        [0, 1, 2]
    """
    require_placeholders(workflow, "tune_bayes")
    control = as_control(control)
    return tune_optuna(
        workflow,
        resamples,
        n_trials=whole("iter", iter, 0),
        metrics=metrics,
        param_info=param_info,
        initial=initial,
        eval_time=eval_time,
        control=replace(control, no_improve=control.no_improve or 10),
    )
