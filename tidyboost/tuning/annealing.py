"""Simulated annealing: a random walk through the ranges, which ever more seldom steps downhill."""

import math
from collections.abc import Hashable
from typing import Unpack

import numpy as np

from tidyboost.arguments import flag, is_endless, positive, proportion, whole
from tidyboost.data.outcome import EvalTime
from tidyboost.errors import SpecError
from tidyboost.evaluation.control import (
    Control,
    Options,
    build_control,
    control_function,
)
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.progress import log_line
from tidyboost.evaluation.search import SearchHistory
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tuning.grid import candidate_key, sort_candidates
from tidyboost.tuning.initial import WarmStart, reusable_records
from tidyboost.tuning.losses import comparable, fold_losses
from tidyboost.tuning.neighborhood import Neighborhood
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

_MAX_DRAWS = 50


@control_function
def control_sim_anneal(
    *,
    no_improve: float | None = None,
    restart: float = 8,
    radius: float | tuple[float, float] = (0.05, 0.15),
    flip: float = 0.75,
    cooling_coef: float = 0.02,
    verbose_iter: bool = False,
    **options: Unpack[Options],
) -> Control:
    """Set the options of `tune_sim_anneal`.

    Args:
        no_improve: Stop after this many iterations in a row that are no better than the candidate
            that they stepped from. Default: no limit.
        restart: Return to the best candidate after this many iterations that do not beat it.
            `math.inf` never does. Default: 8.
        radius: The shortest and the longest step, as fractions of the parameters' ranges, or one
            length for all. Default: (0.05, 0.15).
        flip: The probability that a step changes a parameter that is a whole number or one of a
            list. Default: 0.75.
        cooling_coef: How quickly worse candidates stop being accepted. One that is `d` percent
            worse in iteration `i` has the probability `exp(-cooling_coef * d * i)`. Default: 0.02.
        verbose_iter: Whether to log a line for each iteration. Default: False.

    Returns:
        The options, to pass as `control=`.

    Examples:
        >>> tb.control_sim_anneal(no_improve=10, restart=5)
        control(no_improve=10, restart=5)
    """
    lengths = np.ravel(np.array(radius, object)).tolist()
    if len(lengths) not in (1, 2):
        raise SpecError(
            f"`radius` must be one length, or the shortest and longest, not {radius!r}."
        )
    if no_improve is not None and not is_endless(no_improve):
        no_improve = whole("no_improve", no_improve)
    return build_control(
        options,
        no_improve=no_improve,
        restart=restart if is_endless(restart) else whole("restart", restart),
        radius=tuple(sorted(proportion("radius", length) for length in (lengths[0], lengths[-1]))),
        flip=proportion("flip", flip, zero=True, one=True),
        cooling_coef=positive("cooling_coef", cooling_coef),
        verbose_iter=flag("verbose_iter", verbose_iter),
    )


@search_function
def tune_sim_anneal(
    workflow: WorkflowLike,
    /,
    resamples: Resamples,
    *,
    iter: int = 10,
    initial: "TuneResults | Grid" = 1,
    metrics: Metrics = None,
    param_info: ParamInfo = None,
    eval_time: EvalTime = None,
    control: Control | None = None,
) -> TuneResults:
    """Tune hyperparameters by simulated annealing, which tries small changes to a candidate.

    It starts from the best initial candidate. Each iteration scores a random neighbor on every
    fold, and moves there if it is better. It sometimes moves to a worse one too, so that it can
    leave a local optimum, but less often as the search goes on.

    Args:
        iter: The maximum number of iterations after the initial candidates. Default: 10.
        initial: Earlier results, or a grid in any form that `tune_grid` takes. A number asks for a
            space-filling design of that size. Default: 1.
        metrics: A metric, or several in a `metric_set`. The first one is optimized. Default: those
            of `initial` if it is earlier results, and otherwise as in `tune_grid`.
        control: Options from `control_sim_anneal`. Default: that function's defaults.

    Returns:
        A `TuneResults`. In its tables, `.iter` is the iteration that first tried a candidate, or 0
        for an initial one. The iterations of an earlier sequential search keep their numbers.

    Examples:
        >>> folds = tb.vfold_cv(tb.datasets.sine(), v=3)
        >>> spec = tb.nearest_neighbor("regression", dist_power=tb.tune())
        >>> results = tb.workflow("Y ~ X", spec).tune_sim_anneal(folds, iter=3, metrics=tb.rmse)
        >>> results.collect_metrics()[".iter"].tolist()
        [0, 1, 2, 3]
    """
    require_placeholders(workflow, "tune_sim_anneal")
    search = new_search(workflow, resamples, metrics, control, eval_time)
    count, seed = whole("iter", iter), resolve_seed(search.control.seed)
    search, grid, earlier, steps = WarmStart.of(search, initial, control)
    evaluator, candidates = start(search, grid, param_info)
    walk = _Walk(evaluator, derive_seed(seed, "annealing", len(candidates)))
    candidates = candidates if earlier else sort_candidates(candidates)
    steps = np.zeros(len(candidates), int) if steps is None else steps
    last = int(steps.max())

    with evaluator.running(wrap=walk.results) as progress:
        numbers = [walk.enter(values) for values in candidates]
        walk.iterations = dict(zip(numbers, steps.tolist(), strict=True))
        evaluator.adopt(reusable_records(earlier, evaluator.history(), numbers) if earlier else [])
        going = walk.begin(numbers)
        for done in range(count):
            progress.set_heading(f"{done:,} of {count:,} iterations")
            if not (going := going and walk.advance(last + done + 1)):
                break
        else:
            progress.set_heading(f"{count:,} of {count:,} iterations")
    return walk.results(evaluator.finish())


class _Walk:
    """Where the search is, and where it has been. It depends only on the seed and the scores.

    Attributes:
        iterations: The iteration that first scored each candidate, by the candidate's number.
    """

    def __init__(self, evaluator: Evaluator, seed: int) -> None:
        self.iterations: dict[int, int] = {}
        self._evaluator, self._control = evaluator, evaluator.search.control
        ranges = {each.id: required_range(each) for each in evaluator.parameters.members}
        self._rng = np.random.default_rng(seed)
        self._moves = Neighborhood(ranges, self._control.radius, self._control.flip, self._rng)
        self._numbers: dict[Hashable, int] = {}
        self._best = self._current = self._since_best = self._since_better = 0

    def enter(self, values: Candidate) -> int:
        """A candidate's number. It is added to the evaluator unless it is there."""
        if (key := candidate_key(values)) not in self._numbers:
            self._numbers[key] = self._evaluator.add([values])[0]
        return self._numbers[key]

    def begin(self, numbers: list[int]) -> bool:
        """Score the initial candidates, and stand on the best. Return False if time ran out."""
        finished = self._evaluator.evaluate(numbers)
        self._best = self._current = numbers[int(np.argmin(self._losses(numbers)))]
        return finished

    def advance(self, iteration: int) -> bool:
        """Score a neighbor, and perhaps move there. Return whether the search may go on."""
        number = self.enter(self._neighbor())
        if not self._evaluator.evaluate([number]):
            self._evaluator.forget({number} - self.iterations.keys())
            return False
        self.iterations.setdefault(number, iteration)
        new, current, best = self._losses([number, self._current, self._best])
        self._since_best = 0 if new < best else self._since_best + 1
        self._since_better = 0 if new < current else self._since_better + 1
        if new < best:
            self._best, self._current, verdict = number, number, "new best"
        elif self._since_best >= self._control.restart and best < math.inf:
            self._current, self._since_best, verdict = self._best, 0, "restart from the best"
        elif self._rng.random() < acceptance(current, new, iteration, self._control.cooling_coef):
            self._current, verdict = number, "better" if new < current else "accepted"
        else:
            verdict = "discarded"
        if self._control.verbose_iter:
            scorer = self._evaluator.scorer
            score = -new if scorer.directions[0] == "maximize" else new
            shown = f"{scorer.labels[0]} {score:.4g}" if new < math.inf else "failed"
            log_line(f"Iteration {iteration}: {shown}, {verdict}")
        patient = self._since_better < (self._control.no_improve or math.inf)
        return patient and not self._evaluator.out_of_time

    def results(self, history: SearchHistory) -> TuneResults:
        """The results of the initial candidates and of the finished iterations."""
        kept = dict(self.iterations)
        details = StrategyDetails(iterations=np.array([*kept.values()], int))
        return TuneResults.of(history.only(kept), details)

    def _neighbor(self) -> Candidate:
        """A neighbor of the current candidate: a new one, unless they are hard to find."""
        for _ in range(_MAX_DRAWS):
            values = self._moves.draw(self._evaluator.candidates.values[self._current])
            if candidate_key(values) not in self._numbers:
                break
        return values

    def _losses(self, numbers: list[int]) -> list[float]:
        """Mean losses, which are infinite for a candidate that failed."""
        folds = list(range(len(self._evaluator.search.plan)))
        means = comparable(fold_losses(self._evaluator, numbers, folds, self.iterations))[1]
        return [float(mean) for mean in means]


def acceptance(current: float, new: float, iteration: int, cooling_coef: float) -> float:
    """The probability of moving from one loss to another, by Bohachevsky, Johnson and Stein."""
    if new <= current:
        return 1.0
    percent_worse = 100 * (new - current) / abs(current) if current else math.inf
    return math.exp(-cooling_coef * percent_worse * iteration)
