"""Choose a booster's number of rounds by cross-validation."""

import math

from tidyboost.arguments import whole
from tidyboost.errors import SpecError, listing
from tidyboost.evaluation.backends.threads import thread_budget
from tidyboost.evaluation.boosting_cv import BoostingCV
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.latest import forget_latest
from tidyboost.evaluation.search import Search
from tidyboost.fitting.early_stopping import EarlyStopping
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.results.scores import spread
from tidyboost.results.selection import as_losses
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.setup import Metrics, Resamples, new_search, start

_MOST_ROUNDS_UNSEEN = 50


def tune_iterations(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    stop_iter: int | None = None,
    metrics: Metrics = None,
    control: Control | None = None,
) -> TuneResults:
    """Score every round of a booster, as `xgb.cv` and `gbm.perf` do.

    The folds advance together, up to the model's `trees` (or the top of its range, if it is
    marked with `tune()`). The results have a `trees` candidate for each round that was run.

    Args:
        workflow: A workflow with a boosting model, and nothing else to tune.
        resamples: A resampling plan, or a single split for hold-out selection.
        stop_iter: Stop once the first metric's mean has not improved for this many rounds.
        metrics: A `metric_set`, as in `tune_grid`.
        control: Options from `control_grid`, except `extract` and `checkpoint`.

    Example:
        `wf.tune_iterations(folds, stop_iter=10, metrics=roc_auc).select_best()`
    """
    forget_latest()
    patience = EarlyStopping(math.inf if stop_iter is None else whole("stop_iter", stop_iter))
    search = new_search(workflow.with_placeholders(["trees"]), resamples, metrics, control)
    id, maximum = _most_rounds(workflow, search)
    evaluator, (longest,) = start(search, [{id: maximum}])
    folds = [evaluator.fold(number) for number in range(len(search.plan))]
    save_pred = evaluator.keeps_predictions(maximum * sum(len(fold.assessment) for fold in folds))
    config, budget = evaluator.roster.first_config([longest]), thread_budget(search.control.n_jobs)

    with (
        evaluator.running(None if stop_iter else maximum * len(folds)),
        BoostingCV(evaluator.job, config, folds, budget, save_pred=save_pred) as fits,
    ):
        while patience.seen < maximum and not patience.spent:
            # No fold grows a round that the earliest possible stop would make needless.
            end = min(patience.best + patience.limit, patience.seen + _MOST_ROUNDS_UNSEEN, maximum)
            by_fold = fits.advance(int(end) - patience.seen)
            # When time runs out, only the rounds that every live fold finished count.
            lengths = [len(each) for each in by_fold if not (each and each[-1].error)]
            rounds = min(lengths, default=0) if evaluator.out_of_time else max(map(len, by_fold))
            if not rounds:
                break
            numbers = evaluator.add({id: patience.seen + 1 + more} for more in range(rounds))
            evaluator.adopt(record for each in by_fold for record in each[:rounds])
            means = spread(evaluator.scores(numbers, range(len(folds)))[:, :, 0])[0]
            patience.see(as_losses(means, evaluator.scorer.directions[0]).tolist())
    return TuneResults.of(evaluator.finish())


def _most_rounds(workflow: WorkflowLike, search: Search) -> tuple[str, int]:
    """The id and the limit of `trees`, if the rest of the search suits this strategy."""
    model = workflow.extract_spec_parsnip()
    engine, args = model.load_engine(), model.engine_args()
    if not isinstance(engine, Booster) or "trees" not in engine.path_params(args):
        raise SpecError(
            "tune_iterations() needs a booster whose rounds leave the earlier ones alone, which "
            f"{engine.name} with these arguments is not. Search `trees` with tune_grid()."
        )
    if "stop_iter" in args or args.get("validation"):
        raise SpecError(
            "tune_iterations() watches the folds' own assessment rows. Take `stop_iter` and "
            "`validation` off the model, and give `stop_iter` to tune_iterations()."
        )
    tunables = search.workflow.tunables()
    if others := [tunable.id for tunable in tunables if tunable.name != "trees"]:
        raise SpecError(
            f"tune_iterations() chooses only `trees`, but {listing(others)} is marked with tune(). "
            "Give it a value, or search both with tune_grid()."
        )
    if search.control.extract or search.control.checkpoint is not None:
        raise SpecError(
            "tune_iterations() has no finished fit until its end, so none to `extract` from or to "
            "`checkpoint`. Leave those out, or search `trees` with tune_grid()."
        )
    trees = tunables[0]
    marked = bool(workflow.tunables())
    return trees.id, max(required_range(trees).every()) if marked else args["trees"]
