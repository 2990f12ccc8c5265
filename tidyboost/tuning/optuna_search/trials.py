"""Run a batch of trials: a few folds at a time, until each is pruned or has them all."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.arguments import key_of
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.params.placeholders import required_range
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.workflow import Candidate
from tidyboost.tailors.spec import threshold_id
from tidyboost.tuning.losses import comparable, fold_losses, fold_order, next_check
from tidyboost.tuning.optuna_search.pruning import Incumbent
from tidyboost.tuning.optuna_search.tree_counts import TreeCountSchedule
from tidyboost.tuning.setup import path_ids

State = Literal["COMPLETE", "PRUNED", "FAIL"]

_THRESHOLDS = 51


@dataclass(eq=False)
class Trial:
    """One setting of the searched parameters.

    Attributes:
        ladder: The counts of trees that its fits are scored at, if `trees` is read off them.
        judge: Is told its losses, and how many it had before, and says whether to prune it.
        number: The candidate that it stands for: the one with its best trees and threshold.
        losses: That candidate's losses on the folds that have been run.
        means: The mean loss at each count that the ladder scores, at its best threshold.
        entered: Every candidate that was added for it.
    """

    values: Candidate
    ladder: TreeCountSchedule | None
    judge: Callable[[Floats, int], bool]
    state: State | None = None
    number: int = -1
    losses: Floats = field(default_factory=lambda: np.empty(0))
    means: Floats = field(default_factory=lambda: np.empty(0))
    entered: list[int] = field(default_factory=list)

    @property
    def loss(self) -> float:
        """The mean so far."""
        return float(comparable(self.losses[None])[1][0])


class Runner:
    """Scores trials, and follows which candidate is the best.

    Args:
        evaluator: The search's evaluator.
        read_off: The parameters whose values are scored along each trial's fits.
        staged: Whether a trial may be cut short, in its folds and along its path.
        tested: Whether the paired test prunes.
        constrained: Whether a trial that has every fold may yet prove infeasible.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        read_off: list[str],
        *,
        staged: bool,
        tested: bool,
        constrained: bool,
    ) -> None:
        self.evaluator, self.order = evaluator, fold_order(evaluator.search)
        self.read_off, self._rate = read_off, _id_of(evaluator, "learn_rate")
        self.trees = trees if (trees := trees_id(evaluator)) in read_off else None
        cut = threshold_id(evaluator.search.workflow) in read_off
        self._thresholds = _thresholds(evaluator) if cut else [{}]
        # Pooled folds have no scores of their own to pair, or to choose a stretch of trees by.
        pooled = evaluator.search.pooled
        self._staged, self._tested = staged and not (tested and pooled), tested and not pooled
        self.constrained = constrained
        # Early stopping ends each fit by itself, so a short one would only be made twice.
        self._shortened = staged and not pooled and "stop_iter" not in evaluator.model.engine_args()
        self._numbers: dict[Hashable, int] = {}
        self._candidates: dict[int, Candidate] = {}
        self._finishers: list[int] = []
        self._champion: Incumbent | None = None

    @property
    def best(self) -> int | None:
        """The best candidate that has every fold."""
        return None if self._champion is None else self._finishers[self._champion.position]

    def candidate(self, number: int) -> Candidate:
        """A candidate's values."""
        return self._candidates[number]

    def enter(self, values: Candidate) -> tuple[int, bool]:
        """A candidate's number, and whether it is new."""
        values = {id: values[id] for id in self.evaluator.parameters}
        if new := (key := identity(values)) not in self._numbers:
            self._numbers[key] = self.evaluator.add([values])[0]
            self._candidates[self._numbers[key]] = values
        return self._numbers[key], new

    def admit(self, numbers: list[int]) -> None:
        """Let candidates that have every fold compete to be the best."""
        self._finishers += [number for number in numbers if number not in self._finishers]
        self._champion = Incumbent.among(fold_losses(self.evaluator, self._finishers, self.order))

    def losses(self, numbers: list[int], folds: list[int] | None = None) -> Floats:
        """Some candidates' losses on these folds (all, by default), beside those in contention."""
        return fold_losses(self.evaluator, numbers, folds or self.order, self._finishers)

    def trial(self, values: Candidate, judge: Callable[[Floats, int], bool]) -> Trial:
        """A trial that has yet to run."""
        if self.trees is None:
            return Trial(values, None, judge)
        parameter = self.evaluator.parameters[self.trees]
        assert parameter is not None
        return Trial(values, TreeCountSchedule.of(parameter), judge)

    def run(self, batch: list[Trial]) -> None:
        """Give each trial its end state, unless time runs out."""
        if self._tested:
            # The best was lucky on the fold that let it through, so no fold is always the first.
            self.order = [*self.order[1:], self.order[0]]
            self.admit([])
        if self._tested and self._champion is None and len(batch) > 1 and not self.constrained:
            # The first runs ahead, so that the others have something to be pruned against.
            leader, *batch = batch
            self._run_together([leader])
            self.admit([leader.number] if leader.state == "COMPLETE" else [])
        # The paired test looks at earlier batches only. So the order of the work changes no
        # verdict, and one worker had best finish each trial before time can run out.
        in_turn = self._tested and self.evaluator.serial
        for live in [[trial] for trial in batch] if in_turn else [batch]:
            self._run_together(live)

    def _run_together(self, live: list[Trial]) -> None:
        run, total = 0, len(self.order)
        for trial in live:
            if trial.ladder and self._shortened:
                trial.ladder = trial.ladder.first(self._guess(trial.values))
        while live:
            before, run = run, next_check(self.evaluator.search, run) if self._staged else total
            growing = live
            while growing:
                if not self._score(growing, run):
                    return
                growing = [trial for trial in growing if self._lengthen(trial)]
            for trial in live:
                trial.state = self._verdict(trial, before)
                if trial.ladder and self._shortened:
                    trial.ladder = trial.ladder.narrowed(trial.means)
            live = [trial for trial in live if trial.state is None]

    def _score(self, trials: list[Trial], run: int) -> bool:
        """Score the trials' candidates on the first folds, and find each one's best."""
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
        points = [trial.values]
        if self.trees and trial.ladder:
            points = [{**trial.values, self.trees: count} for count in trial.ladder.scored]
        entries = [self.enter({**values, **cut}) for values in points for cut in self._thresholds]
        trial.entered += [number for number, new in entries if new]
        return [number for number, _ in entries]

    def _lengthen(self, trial: Trial) -> bool:
        """Score more of a trial's path, if its best may lie there and may be good enough."""
        longer = trial.ladder and trial.ladder.widened(trial.means)
        if not longer or not math.isfinite(trial.loss) or self._beaten(trial):
            return False
        trial.ladder = longer
        return True

    def _beaten(self, trial: Trial) -> bool:
        hope = trial.ladder.hope(trial.means) if trial.ladder else 0
        champion = self._champion if self._tested and math.isfinite(hope) else None
        if champion and self.evaluator.any_unscored:  # the trial may score rows that it skips
            losses = fold_losses(self.evaluator, self._finishers, self.order, [trial.number])
            champion = Incumbent.among(losses)
        return champion is not None and champion.beats(trial.losses - hope)

    def _verdict(self, trial: Trial, before: int) -> State | None:
        run = len(trial.losses)
        due = np.isfinite(self._champion.losses[:run]) if self._champion else np.zeros(run, bool)
        # A pooled score that is undefined so far may not be with more rows.
        final = not self.evaluator.search.pooled or self.evaluator.failed(trial.number)
        if final and not np.isfinite(trial.losses[due]).all():
            return "FAIL"
        # A pruner compares the scores that it was told, which must then be of the same rows.
        pruned = trial.judge(trial.losses, before) and not self.evaluator.skips_differ
        if run == len(self.order):
            return "COMPLETE" if math.isfinite(trial.loss) else "FAIL"
        return "PRUNED" if pruned or self._beaten(trial) else None

    def _guess(self, values: Candidate) -> float:
        """The best candidate's count of trees, or twice that at half its learning rate."""
        if self.best is None or self.trees is None:
            return 0
        best, rate = self._candidates[self.best], self._rate
        slower = best[rate] / values[rate] if rate and best[rate] and values[rate] else 1
        return float(best[self.trees] * slower)


def trees_id(evaluator: Evaluator) -> str | None:
    """The id of `trees`, if one fit scores all its values. With `extract`, each needs its own."""
    id, search = _id_of(evaluator, "trees"), evaluator.search
    return id if id in path_ids(search.workflow) and search.control.extract is None else None


def readable(evaluator: Evaluator) -> list[str]:
    """The parameters that need not be searched for, as each trial's fits score all their values."""
    return [*filter(None, [trees_id(evaluator)]), *_thresholds(evaluator)[0]]


def _thresholds(evaluator: Evaluator) -> list[Candidate]:
    """The values of a tuned threshold to score, or else one empty setting."""
    id = threshold_id(evaluator.search.workflow)
    if id is None or evaluator.search.control.extract is not None:
        return [{}]
    parameter = required_range(evaluator.parameters.tunable(id))
    listed = math.isfinite(parameter.count)
    return [{id: v} for v in (parameter.every() if listed else parameter.sequence(_THRESHOLDS))]


def _id_of(evaluator: Evaluator, key: str) -> str | None:
    tunables = evaluator.model.tunables()
    return next((each.id for each in tunables if key_of(evaluator.engine, each.name) == key), None)


def identity(values: Candidate) -> Hashable:
    """What is equal for two suggestions that would make the same fits."""
    return frozenset((id, fingerprint(value)) for id, value in values.items())
