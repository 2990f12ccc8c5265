"""The loop of a sequential search: ask for a batch of trials, run it, and tell the study."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tidyboost.evaluation.progress import log_line
from tidyboost.evaluation.search import SearchHistory
from tidyboost.protocols.workflow import Candidate
from tidyboost.results.state import StrategyDetails
from tidyboost.results.tune_results import TuneResults
from tidyboost.tuning.grid import candidate_key
from tidyboost.tuning.losses import comparable
from tidyboost.tuning.optuna_search.trials import Trial, TrialRunner, path_param_ids

if TYPE_CHECKING:  # it loads Optuna
    from tidyboost.tuning.optuna_search.study import StudyAdapter


class TrialSequence:
    """The trials of a sequential search so far. They depend only on the seed and the scores.

    Results are told to the study in trial order, whichever trial finished first.

    Attributes:
        told: The number of finished trials, not counting the initial candidates.
        since_best: The number of trials since the last one that improved on the best.
    """

    def __init__(self, runner: TrialRunner, study: "StudyAdapter") -> None:
        self.told = self.since_best = 0
        self._runner, self._study, self._evaluator = runner, study, runner.evaluator
        self._trials: dict[Hashable, Trial] = {}
        self._iterations: dict[int, int] = {}
        self._completed: dict[int, int] = {}  # the candidate of each complete trial of the study

    @property
    def tried(self) -> int:
        """The number of distinct settings that have been suggested."""
        return len(self._trials)

    def begin(self, numbers: list[int]) -> None:
        """Score the initial candidates on every fold, and add them to the study."""
        runner = self._runner
        self._iterations = dict.fromkeys(numbers, 0)
        feasible = []
        for number in numbers:
            if self._study.is_feasible(runner.candidate(number), self._user_attrs(number, 0)):
                feasible.append(number)
            else:
                self._evaluator.mark_infeasible(number)
        if not self._evaluator.evaluate(numbers):
            return
        means = comparable(runner.losses(numbers))[1]
        runner.admit(feasible)
        settings: dict[Hashable, int] = {}
        for at in np.argsort(means, kind="stable")[: np.isfinite(means).sum()].tolist():
            settings.setdefault(candidate_key(self._searched(runner.candidate(numbers[at]))), at)
        for at in sorted(settings.values()):
            values, attrs = runner.candidate(numbers[at]), self._user_attrs(numbers[at], 0)
            if (place := self._study.add_initial(values, means[at], attrs)) is not None:
                self._completed[place] = numbers[at]

    def advance(self, size: int) -> None:
        """Run one more batch. If time runs out, only its leading finished trials count."""
        asked = []
        for _ in range(size):
            suggestion, values = self._study.ask()
            if (key := candidate_key(values)) not in self._trials:
                should_prune = partial(self._study.should_prune, suggestion)
                self._trials[key] = self._runner.trial(values, should_prune)
            asked.append((suggestion, self._trials[key]))
        batch = list(dict.fromkeys(trial for _, trial in asked if trial.state is None))
        best = self._runner.best
        self._runner.run(batch)
        for suggestion, trial in asked:
            if trial.state is None:
                break
            self.told, self.since_best = self.told + 1, self.since_best + 1
            attrs = self._user_attrs(trial.number, self.told)
            if not (feasible := self._study.tell(suggestion, trial.state, trial.loss, attrs)):
                self._evaluator.mark_infeasible(trial.number)
            self._iterations.setdefault(trial.number, self.told)
            if trial.state == "COMPLETE":
                self._completed[suggestion.number] = trial.number
            if trial.state == "COMPLETE" and feasible:
                self._runner.admit([trial.number])
                if best is None or self._loss(trial.number) < self._loss(best):
                    best, self.since_best = trial.number, 0
            if self._evaluator.search.control.verbose_iter:
                self._report(trial)
            self._study.call_back(suggestion)
        if self._evaluator.skips_differ:  # earlier trials may have skipped rows that these scored
            losses = comparable(self._runner.losses([*self._completed.values()]))[1]
            self._study.revise(dict(zip(self._completed, losses.tolist(), strict=True)))
        kept = self._kept()
        self._evaluator.forget(n for trial in batch for n in trial.entered if n not in kept)

    def results(self, history: SearchHistory) -> TuneResults:
        """The results: the initial candidates, and one for each distinct finished trial."""
        kept = self._kept()
        iterations = np.array([*kept.values()], int)
        details = StrategyDetails(iterations=iterations, study=self._study.finished())
        return TuneResults.of(history.only(kept), details)

    def _kept(self) -> dict[int, int]:
        """The candidates that the results will have, each with its iteration.

        Unfinished trials are included only until there is a best trial. Under constraints they
        never are, as the sampler has yet to say whether they are feasible.
        """
        kept = dict(self._iterations)
        if self._runner.best not in kept and not self._runner.constrained:
            unfinished = (trial for trial in self._trials.values() if trial.number not in kept)
            for at, trial in enumerate(list(unfinished), start=self.told + 1):
                kept |= dict.fromkeys(trial.entered if trial.number < 0 else [trial.number], at)
        return kept

    def _searched(self, values: Candidate) -> Candidate:
        """The values of the parameters that the sampler suggests."""
        return {id: value for id, value in values.items() if id not in self._runner.path_params}

    def _user_attrs(self, number: int, iteration: int) -> dict[str, Any]:
        values = self._runner.candidate(number)
        return {".iter": iteration} | {id: values[id] for id in path_param_ids(self._evaluator)}

    def _loss(self, number: int) -> float:
        return float(comparable(self._runner.losses([number]))[1][0])

    def _report(self, trial: Trial) -> None:
        scorer, values = self._evaluator.scorer, self._runner.candidate(trial.number).items()
        shown = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v!r}" for k, v in values)
        score = -trial.loss if scorer.directions[0] == "maximize" else trial.loss
        best = "" if self.since_best else ", the best so far"
        ending = {
            "COMPLETE": f"{scorer.labels[0]} {score:.4g}{best}",
            "PRUNED": f"pruned after {len(trial.losses)} of {len(self._runner.order)} folds",
        }.get(trial.state or "", "failed")
        log_line(f"Trial {self.told} ({', '.join(shown)}): {ending}")
