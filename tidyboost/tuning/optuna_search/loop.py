"""The loop of a sequential search: ask for a batch, run it, and tell the study in trial order."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from tidyboost.evaluation.progress import say
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import Candidate
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.losses import comparable
from tidyboost.tuning.optuna_search.study import StudyAdapter
from tidyboost.tuning.optuna_search.trials import Runner, Trial, identity, readable


class TrialSequence:
    """The trials so far. They depend on nothing but the seed and the scores.

    Attributes:
        told: How many trials are over, not counting the initial candidates.
        stale: How many of the latest have not improved on the best.
    """

    def __init__(self, runner: Runner, adviser: StudyAdapter) -> None:
        self.told = self.stale = 0
        self._runner, self._adviser, self._evaluator = runner, adviser, runner.evaluator
        self._trials: dict[Hashable, Trial] = {}
        self._iterations: dict[int, int] = {}
        self._completed: dict[int, int] = {}  # the candidate of each complete trial of the study

    @property
    def tried(self) -> int:
        """How many distinct settings have been suggested."""
        return len(self._trials)

    def begin(self, numbers: list[int]) -> None:
        """Score the initial candidates in full, and let the sampler know of them."""
        runner = self._runner
        self._iterations = dict.fromkeys(numbers, 0)
        feasible = [
            self._adviser.allows(runner.candidate(number), self._facts(number, 0))
            for number in numbers
        ]
        for number, allowed in zip(numbers, feasible, strict=True):
            if not allowed:
                self._evaluator.rule_out(number)
        if not self._evaluator.evaluate(numbers):
            return
        means = comparable(runner.losses(numbers))[1]
        runner.admit(np.compress(feasible, numbers).tolist())
        settings: dict[Hashable, int] = {}
        for at in np.argsort(means, kind="stable")[: np.isfinite(means).sum()].tolist():
            settings.setdefault(identity(self._searched(runner.candidate(numbers[at]))), at)
        for at in sorted(settings.values()):
            values, facts = runner.candidate(numbers[at]), self._facts(numbers[at], 0)
            if (place := self._adviser.remember(values, means[at], facts)) is not None:
                self._completed[place] = numbers[at]

    def advance(self, size: int) -> None:
        """Run one more batch. If time runs out, only its leading trials that are over count."""
        asked = []
        for _ in range(size):
            ticket, values = self._adviser.ask()
            if (key := identity(values)) not in self._trials:
                judge = partial(self._adviser.should_prune, ticket)
                self._trials[key] = self._runner.trial(values, judge)
            asked.append((ticket, self._trials[key]))
        batch = list(dict.fromkeys(trial for _, trial in asked if trial.state is None))
        best = self._runner.best
        self._runner.run(batch)
        for ticket, trial in asked:
            if trial.state is None:
                break
            self.told, self.stale = self.told + 1, self.stale + 1
            facts = self._facts(trial.number, self.told)
            if not (feasible := self._adviser.tell(ticket, trial.state, trial.loss, facts)):
                self._evaluator.rule_out(trial.number)
            self._iterations.setdefault(trial.number, self.told)
            if trial.state == "COMPLETE":
                self._completed[ticket.number] = trial.number
            if trial.state == "COMPLETE" and feasible:
                self._runner.admit([trial.number])
                if best is None or self._loss(trial.number) < self._loss(best):
                    best, self.stale = trial.number, 0
            if self._evaluator.search.control.verbose_iter:
                self._report(trial)
        if self._evaluator.skips_differ:  # earlier trials may have skipped rows that these scored
            losses = comparable(self._runner.losses([*self._completed.values()]))[1]
            self._adviser.revise(dict(zip(self._completed, losses.tolist(), strict=True)))
        kept = self._kept()
        self._evaluator.forget(n for trial in batch for n in trial.entered if n not in kept)

    def results(self, history: SearchHistory) -> TuneResults:
        """The initial candidates, and one for each distinct trial that is over."""
        kept = self._kept()
        details = StrategyDetails(
            iterations=np.array([*kept.values()], int), study=self._adviser.finished()
        )
        return TuneResults.of(history.only(kept), details)

    def _kept(self) -> dict[int, int]:
        """Each candidate's iteration. Unfinished trials count only until there is a best one.

        Under constraints they never do, as the sampler has yet to say whether they are feasible.
        """
        kept = dict(self._iterations)
        if self._runner.best not in kept and not self._runner.constrained:
            unfinished = (trial for trial in self._trials.values() if trial.number not in kept)
            for at, trial in enumerate(list(unfinished), start=self.told + 1):
                kept |= dict.fromkeys(trial.entered if trial.number < 0 else [trial.number], at)
        return kept

    def _searched(self, values: Candidate) -> Candidate:
        return {id: value for id, value in values.items() if id not in self._runner.read_off}

    def _facts(self, number: int, iteration: int) -> dict[str, Any]:
        values = self._runner.candidate(number)
        return {".iter": iteration} | {id: values[id] for id in readable(self._evaluator)}

    def _loss(self, number: int) -> float:
        return float(comparable(self._runner.losses([number]))[1][0])

    def _report(self, trial: Trial) -> None:
        scorer, values = self._evaluator.scorer, self._runner.candidate(trial.number)
        shown = (
            f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in values.items()
        )
        score = -trial.loss if scorer.directions[0] == "maximize" else trial.loss
        ending = {
            "COMPLETE": f"{scorer.names[0]} {score:.4g}{'' if self.stale else ', the best so far'}",
            "PRUNED": f"pruned after {len(trial.losses)} of {len(self._runner.order)} folds",
        }.get(trial.state or "", "failed")
        say(f"Trial {self.told} ({', '.join(shown)}): {ending}")
