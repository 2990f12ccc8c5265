"""Run a batch of trials, a few folds at a time, until each is pruned or complete."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.arguments import key_of
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.params.placeholders import required_range
from tidyboost.protocols.workflow import Candidate
from tidyboost.tailors.spec import threshold_id
from tidyboost.tuning.grid import candidate_key
from tidyboost.tuning.losses import comparable, fold_losses, fold_order, next_check
from tidyboost.tuning.optuna_search.pruning import Incumbent
from tidyboost.tuning.optuna_search.tree_counts import TreeCountSchedule
from tidyboost.tuning.setup import path_ids

State = Literal["COMPLETE", "PRUNED", "FAIL"]

_THRESHOLD_COUNT = 51


@dataclass(eq=False)
class Trial:
    """One setting of the parameters that the sampler suggests, and its scores so far.

    A trial covers several of the evaluator's candidates: one for each tree count and threshold.

    Attributes:
        tree_counts: The tree counts that its fits are scored at, if `trees` is a path parameter.
        should_prune: Takes its losses and how many of them were reported before, and says
            whether the user's pruner ends it.
        number: The candidate that represents it: the one with its best trees and threshold.
        losses: That candidate's losses on the folds that have been run.
        means: The mean loss at each tree count that is scored, at its best threshold.
        entered: Every candidate that was added for it.
    """

    values: Candidate
    tree_counts: TreeCountSchedule | None
    should_prune: Callable[[Floats, int], bool]
    state: State | None = None
    number: int = -1
    losses: Floats = field(default_factory=lambda: np.empty(0))
    means: Floats = field(default_factory=lambda: np.empty(0))
    entered: list[int] = field(default_factory=list)

    @property
    def loss(self) -> float:
        """The mean so far."""
        return float(comparable(self.losses[None])[1][0])


class TrialRunner:
    """Scores trials, and tracks which candidate is the best.

    Args:
        evaluator: The search's evaluator.
        path_params: The parameters whose values are all scored from each trial's fits.
        prunes: Whether a trial may be cut short, in its folds and in its trees.
        paired_test: Whether the paired t-test prunes, as it does by default.
        constrained: Whether a trial that has every fold may yet prove infeasible.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        path_params: list[str],
        prunes: bool,
        paired_test: bool,
        constrained: bool,
    ) -> None:
        self.evaluator, self.order = evaluator, fold_order(evaluator.search)
        self.path_params, self._learn_rate = path_params, _id_of(evaluator, "learn_rate")
        self.trees = trees if (trees := trees_id(evaluator)) in path_params else None
        on_path = threshold_id(evaluator.search.workflow) in path_params
        self._thresholds = _thresholds(evaluator) if on_path else [{}]
        # Pooled folds have no scores of their own to pair, or to choose a window of trees by.
        pooled = evaluator.search.pooled
        self._prunes = prunes and not (paired_test and pooled)
        self._paired_test, self.constrained = paired_test and not pooled, constrained
        # Early stopping ends each fit by itself, so a short one would only be made twice.
        self._windowed = prunes and not pooled and "stop_iter" not in evaluator.model.engine_args()
        self._numbers: dict[Hashable, int] = {}
        self._complete: list[int] = []
        self._incumbent: Incumbent | None = None

    @property
    def best(self) -> int | None:
        """The best candidate that has every fold."""
        return None if self._incumbent is None else self._complete[self._incumbent.position]

    def candidate(self, number: int) -> Candidate:
        """A candidate's values."""
        return self.evaluator.candidates.values[number]

    def enter(self, values: Candidate) -> tuple[int, bool]:
        """Add a candidate to the evaluator unless it is there. Return (number, is_new)."""
        values = {id: values[id] for id in self.evaluator.parameters}
        if new := (key := candidate_key(values)) not in self._numbers:
            self._numbers[key] = self.evaluator.add([values])[0]
        return self._numbers[key], new

    def admit(self, numbers: list[int]) -> None:
        """Let candidates that have every fold compete to be the best."""
        self._complete += [number for number in numbers if number not in self._complete]
        self._incumbent = Incumbent.among(fold_losses(self.evaluator, self._complete, self.order))

    def losses(self, numbers: list[int], folds: list[int] | None = None) -> Floats:
        """Some candidates' losses on these folds (default: all), against the complete trials."""
        return fold_losses(self.evaluator, numbers, folds or self.order, self._complete)

    def trial(self, values: Candidate, should_prune: Callable[[Floats, int], bool]) -> Trial:
        """Create a trial that has yet to run."""
        trees = None if self.trees is None else self.evaluator.parameters[self.trees]
        return Trial(values, None if trees is None else TreeCountSchedule.of(trees), should_prune)

    def run(self, batch: list[Trial]) -> None:
        """Give each trial its end state, unless time runs out."""
        if self._paired_test:
            # The best trial was lucky on the fold that let it through, so the folds rotate.
            self.order = [*self.order[1:], self.order[0]]
            self.admit([])
            if self._incumbent is None and len(batch) > 1 and not self.constrained:
                # The first runs ahead, so that the others have something to be pruned against.
                leader, *batch = batch
                self._run_together([leader])
                self.admit([leader.number] if leader.state == "COMPLETE" else [])
        # The paired test looks at earlier batches only. So the order of the work changes no
        # decision, and a single worker should finish each trial before time can run out.
        in_turn = self._paired_test and self.evaluator.serial
        for active in [[trial] for trial in batch] if in_turn else [batch]:
            self._run_together(active)

    def _run_together(self, active: list[Trial]) -> None:
        """Advance some trials from one pruning check to the next, until each has ended."""
        run, total = 0, len(self.order)
        for trial in active:
            if trial.tree_counts and self._windowed:
                trial.tree_counts = trial.tree_counts.first(self._guess(trial.values))
        while active:
            before, run = run, next_check(self.evaluator.search, run) if self._prunes else total
            growing = active
            while growing:
                if not self._score(growing, run):
                    return
                growing = [trial for trial in growing if self._widen(trial)]
            for trial in active:
                trial.state = self._end_state(trial, before)
                if trial.tree_counts and self._windowed:
                    trial.tree_counts = trial.tree_counts.narrowed(trial.means)
            active = [trial for trial in active if trial.state is None]

    def _score(self, trials: list[Trial], run: int) -> bool:
        """Score the trials on the first `run` folds. Return False if time ran out."""
        points, folds = [self._points(trial) for trial in trials], self.order[:run]
        if not self.evaluator.evaluate([number for each in points for number in each], folds):
            return False
        for trial, numbers in zip(trials, points, strict=True):
            losses = self.losses(numbers, folds)
            means = comparable(losses)[1]
            trial.means = means.reshape(-1, len(self._thresholds)).min(axis=1)
            best = int(means.argmin())
            trial.number, trial.losses = numbers[best], losses[best]
        return True

    def _points(self, trial: Trial) -> list[int]:
        """The numbers of a trial's candidates, by tree count and then threshold."""
        points = [trial.values]
        if self.trees and trial.tree_counts:
            points = [{**trial.values, self.trees: count} for count in trial.tree_counts.scored]
        entries = [self.enter({**values, **each}) for values in points for each in self._thresholds]
        trial.entered += [number for number, new in entries if new]
        return [number for number, _ in entries]

    def _widen(self, trial: Trial) -> bool:
        """Widen a trial's window of tree counts, if its best may lie outside and may win."""
        wider = trial.tree_counts and trial.tree_counts.widened(trial.means)
        if not wider or not math.isfinite(trial.loss) or self._beaten(trial):
            return False
        trial.tree_counts = wider
        return True

    def _beaten(self, trial: Trial) -> bool:
        """Whether the paired test finds a trial worse than the best, even with more trees."""
        gain = trial.tree_counts.possible_gain(trial.means) if trial.tree_counts else 0
        incumbent = self._incumbent if self._paired_test and math.isfinite(gain) else None
        if incumbent and self.evaluator.any_unscored:  # the trial may score rows that it skips
            losses = fold_losses(self.evaluator, self._complete, self.order, [trial.number])
            incumbent = Incumbent.among(losses)
        return incumbent is not None and incumbent.beats(trial.losses - gain)

    def _end_state(self, trial: Trial, before: int) -> State | None:
        """How a trial ends, or None if it goes on. It had `before` folds at the last check."""
        run, best = len(trial.losses), self._incumbent
        required = np.isfinite(best.losses[:run]) if best else np.zeros(run, bool)
        # A pooled score that is undefined so far may not be with more rows.
        final = not self.evaluator.search.pooled or self.evaluator.failed(trial.number)
        if final and not np.isfinite(trial.losses[required]).all():
            return "FAIL"
        # A pruner compares the scores that it was told, which must then be of the same rows.
        pruned = trial.should_prune(trial.losses, before) and not self.evaluator.skips_differ
        if run == len(self.order):
            return "COMPLETE" if math.isfinite(trial.loss) else "FAIL"
        return "PRUNED" if pruned or self._beaten(trial) else None

    def _guess(self, values: Candidate) -> float:
        """Guess a trial's best tree count: the best trial's, scaled by their learning rates."""
        if self.best is None or self.trees is None:
            return 0
        best, rate = self.candidate(self.best), self._learn_rate
        slower = best[rate] / values[rate] if rate and best[rate] and values[rate] else 1
        return float(best[self.trees] * slower)


def trees_id(evaluator: Evaluator) -> str | None:
    """The id of `trees`, if one fit scores all its values. With `extract`, each needs its own."""
    id, search = _id_of(evaluator, "trees"), evaluator.search
    return id if id in path_ids(search.workflow) and search.control.extract is None else None


def path_param_ids(evaluator: Evaluator) -> list[str]:
    """The parameters that need not be suggested, as each trial's fits score all their values."""
    return [*filter(None, [trees_id(evaluator)]), *_thresholds(evaluator)[0]]


def _thresholds(evaluator: Evaluator) -> list[Candidate]:
    """The values of a tuned threshold to score, or else one empty setting."""
    id = threshold_id(evaluator.search.workflow)
    if id is None or evaluator.search.control.extract is not None:
        return [{}]
    parameter = required_range(evaluator.parameters.tunable(id))
    listed = math.isfinite(parameter.count)
    values = parameter.every() if listed else parameter.sequence(_THRESHOLD_COUNT)
    return [{id: value} for value in values]


def _id_of(evaluator: Evaluator, key: str) -> str | None:
    tunables = evaluator.model.tunables()
    return next((each.id for each in tunables if key_of(evaluator.engine, each.name) == key), None)
