"""Choose the number of boosting rounds by cross-validation."""

import math

from tidyboost.arguments import whole
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.boosting_cv import BoostingCV
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.search import Search
from tidyboost.fitting.early_stopping import EarlyStopping
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.scores import mean_and_std_err
from tidyboost.results.selection import as_losses
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.setup import Metrics, Resamples, new_search, search_function, start

_MAX_ROUNDS_PER_STEP = 50


@search_function
def tune_iterations(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    stop_iter: int | None = None,
    metrics: Metrics = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Choose the number of boosting rounds by cross-validation, as `xgb.cv` and `gbm.perf` do.

    One booster is trained on each fold. They advance together and are scored after every round,
    up to the model's `trees`, or the top of its range if `trees` is `tune()`. For a network,
    `epochs` takes the place of `trees`.

    Args:
        workflow: A workflow with a boosted tree model, and nothing to tune other than `trees`.
        resamples: A resampling plan, or a single split to choose on one validation set.
        stop_iter: Stop once the first metric's mean over the folds has not improved for this many
            rounds. Default: run every round.
        control: Options from `control_grid`, except `extract` and `checkpoint`. Default: that
            function's defaults.

    Returns:
        A `TuneResults` with one candidate for each round that was run, numbered in `trees`.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> wf = tb.workflow("Y ~ X", tb.boost_tree("regression", trees=4, tree_depth=2))
        >>> results = wf.tune_iterations(folds, metrics=tb.rmse)
        >>> results.show_best()["trees"].tolist()
        [4, 3, 2, 1]
    """
    stopping = EarlyStopping(math.inf if stop_iter is None else whole("stop_iter", stop_iter))
    engine = workflow.extract_spec_parsnip().load_engine()
    name = engine.rounds_arg if isinstance(engine, Booster) else "trees"
    search = new_search(workflow.with_placeholders([name]), resamples, metrics, control, eval_time)
    id, maximum = _max_rounds(workflow, search, name)
    evaluator, (longest,) = start(search, [{id: maximum}])
    folds = [evaluator.fold(number) for number in range(len(search.plan))]
    save_pred = evaluator.keeps_predictions(maximum * sum(len(fold.assessment) for fold in folds))
    config = evaluator.candidates.first_config([longest])

    with (
        evaluator.running(None if stop_iter else maximum * len(folds)),
        BoostingCV(evaluator.job, config, folds, save_pred=save_pred) as fits,
    ):
        while stopping.seen < maximum and not stopping.should_stop:
            # Advance only to the earliest round at which the search could stop.
            earliest = stopping.best + stopping.patience
            end = min(earliest, stopping.seen + _MAX_ROUNDS_PER_STEP, maximum)
            by_fold = fits.advance(int(end) - stopping.seen)
            # When time runs out, only the rounds that every remaining fold finished count.
            lengths = [len(each) for each in by_fold if not (each and each[-1].error)]
            rounds = min(lengths, default=0) if evaluator.out_of_time else max(map(len, by_fold))
            if not rounds:
                break
            numbers = evaluator.add({id: stopping.seen + 1 + more} for more in range(rounds))
            evaluator.adopt([record for each in by_fold for record in each[:rounds]])
            means = mean_and_std_err(evaluator.scores(numbers, range(len(folds)))[:, :, 0])[0]
            stopping.update(as_losses(means, evaluator.scorer.directions[0]).tolist())
    return TuneResults.of(evaluator.finish())


def _max_rounds(workflow: WorkflowLike, search: Search, name: str) -> tuple[str, int]:
    """The id and the maximum of `trees`. Raises if the search does not suit this strategy."""
    model = workflow.extract_spec_parsnip()
    engine, args = model.load_engine(), model.engine_args()
    if not isinstance(engine, Booster) or name not in engine.path_params(args):
        raise SpecError(
            "tune_iterations() needs a booster whose rounds leave the earlier ones alone, which "
            f"{engine.name} with these arguments is not. Search `trees` with tune_grid()."
        )
    if "stop_iter" in args or args.get("validation"):
        raise SpecError(
            "tune_iterations() validates on the folds' assessment rows. Take `stop_iter` and "
            "`validation` off the model, and give `stop_iter` to tune_iterations()."
        )
    tunables = search.workflow.tunables()
    if others := [tunable.id for tunable in tunables if tunable.name != name]:
        raise SpecError(
            f"tune_iterations() chooses only `{name}`, but {listing(others)} is set to tune(). "
            "Give it a value, or search both with tune_grid()."
        )
    if search.control.extract or search.control.checkpoint is not None:
        raise SpecError(
            "tune_iterations() has no finished fit until its end, so none to `extract` from or to "
            "`checkpoint`. Leave those out, or search `trees` with tune_grid()."
        )
    trees = tunables[0]
    return trees.id, max(required_range(trees).every()) if workflow.tunables() else args[name]
