"""The loop of `auto_ml`: try the portfolio in order, then improve whatever has weight."""

import math
import statistics
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from tidyboost.automl.portfolio import BASELINE, Entry, entries_for
from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.blend import HeldOut
from tidyboost.automl.search.budget import Clock, affordable
from tidyboost.automl.search.building import build
from tidyboost.automl.search.leakage import leaks
from tidyboost.automl.search.refitting import refit
from tidyboost.automl.search.runner import Runner
from tidyboost.automl.search.standings import Standings
from tidyboost.automl.search.table import Table
from tidyboost.automl.search.variations import Variations
from tidyboost.automl.state import AutoMLState
from tidyboost.ensembles.base import MEMBERS
from tidyboost.ensembles.members import engine_of
from tidyboost.errors import TidyboostError, warn
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.fold_models import OUT_OF_TIME
from tidyboost.evaluation.latest import as_latest
from tidyboost.evaluation.progress import Progress
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext
from tidyboost.scoring.metric import Scorer

_HOPELESS = "It was dropped, as it made the blend worse on the first fold."
_LEAKS = "It was dropped, as it owed its score to the folds, which new rows do not have."
_MAX_SHARE = 0.35
"""The most of the time limit that one candidate gets."""
_EXPLORING = 0.55
"""The share of the time after which further folds come before further candidates."""
_PORTFOLIO_COST = 17
"""The time that the candidates which matter most need, as a multiple of the first one's."""
_MAX_CANDIDATES, _VARIATIONS_AT_ONCE = 100, 2


class AutoSearch:
    """One run of `auto_ml` on one table.

    The candidates are compared on the first few folds, which are all of one repeat if there is
    time. Without a time limit, no decision depends on the clock or on the number of workers.
    """

    def __init__(
        self, table: Table, scorer: Scorer, args: Args, control: Control, context: FitContext
    ) -> None:
        self.args, self.context, self.scorer = args, context, scorer
        self.clock = Clock(context.started, 60 * args.get("time_limit", math.inf))
        self.table = affordable(table, self.clock.limit, context.seed)
        self.runner = Runner(self.table, scorer, args["v"], control, context, self.clock)
        self.standings = Standings(self.clock, args.get("max_members"))
        self.ordered = table.rows.row_metadata.order is not None
        self.folds, self.progress = range(self.runner.v), Progress(verbose=False)

    def run(self) -> AutoMLState:
        """Search until the time or the candidates run out, and return the blend."""
        as_model, standings = self.context.as_model, self.standings
        latest = as_latest(lambda: as_model(standings.state())) if as_model else nullcontext()
        with latest, self.runner.evaluator.running() as self.progress:
            self._search()
        self._report_errors()
        if self.ordered:
            refit(standings.members, self.table, self.context, self.clock)
        state = standings.state()
        if as_model:
            with as_latest(lambda: as_model(state)):  # so that the table and the losers are freed
                pass
        return state

    def _search(self) -> None:
        own, removed = self.args[MEMBERS], self.args["removed"]
        waiting = list(entries_for(self.scorer.names[0], own, removed))
        if any(each.content in ("text", "sparse") for each in self.table.descriptions.values()):
            # A linear model suits many sparse columns, so it follows the first candidate.
            waiting[1:] = sorted(
                waiting[1:], key=lambda e: not (e.workflow or e.engine == "glmnet")
            )
        self._start(waiting)
        while waiting and self._can_go_on() and self.clock.elapsed < _EXPLORING * self.clock.limit:
            self._try(self._next(waiting))
        if self.clock.timed:  # the second layer is worth more than the portfolio's last lines
            stack = next((entry for entry in waiting if entry.features == "predictions"), None)
            waiting.sort(key=lambda entry: entry.workflow is None and entry is not stack)

        variations = Variations(self.context.seed)
        while self._seconds_left() > 0:
            if self.clock.timed and self._add_folds(self.runner.v):
                continue
            if waiting and self._can_go_on():
                self._try(self._next(waiting))
                continue
            self.standings.release_losers()
            added = self.clock.timed and self._add_folds(len(self.runner.held_out))
            count = min(_VARIATIONS_AT_ONCE, self._candidates_left()) if self._can_go_on() else 0
            tried = self._try(variations.ask(self.standings, count))
            variations.tell(self.standings)
            if not (added or tried):
                break

    def _next(self, waiting: list[Entry]) -> list[Entry]:
        """Take as many candidates off the list as it takes to keep the workers busy."""
        spare = self.runner.evaluator.workers // len(self.folds) if self.clock.timed else 1
        count = max(min(spare, self._candidates_left()), 1)
        batch, waiting[:count] = waiting[:count], []
        return batch

    def _start(self, waiting: list[Entry]) -> None:
        """Fit the baseline, and tell from the first candidate how many folds are affordable."""
        baseline = self._bag(BASELINE)
        assert baseline is not None
        self.runner.fit([baseline], self.folds[:1])
        if baseline.name in self.runner.errors:
            raise self.runner.errors[baseline.name]
        first = None
        while first is None and self._seconds_left() > 0 and waiting:
            first = self._bag(waiting.pop(0))
        if first and self.clock.timed:
            self._probe([first], self.folds[:1] if self._is_large() else self._first_folds(1))
            cost = (
                _PORTFOLIO_COST * (first.fold_seconds or math.inf) / self.runner.evaluator.workers
            )
            self.folds = self.folds[: max(int(self._seconds_left() / cost), 1, len(first.fits))]
        elif self.clock.timed:
            self.folds = self.folds[:1]
        rows = np.sort(np.concatenate([self.runner.held_out[fold].rows for fold in self.folds]))
        self.standings.rows = HeldOut(self.table, self.scorer, rows)
        self._finish(baseline)
        self.standings.rows.require_defined_score(baseline.predictions(rows))
        if first:
            self._finish(first)

    def _try(self, entries: Sequence[Entry]) -> bool:
        """Fit some candidates on the first fold, and on the rest unless they are hopeless."""
        bags = [bag for entry in entries if (bag := self._bag(entry))]
        self._probe(bags, self._first_folds(len(bags)))
        for bag in bags:
            if not bag.note and self._is_hopeless(bag):
                bag.note = _HOPELESS
            self._finish(bag)
        return bool(bags)

    def _bag(self, entry: Entry) -> Bag | None:
        """Build a candidate, unless it does not suit the table or there is no time for it."""
        turns = self.runner.turns(len(self.folds) + self.ordered)
        allowed = min(self._seconds_left(), _MAX_SHARE * self.clock.limit)
        if entry is BASELINE:
            allowed = math.inf
        elif self.standings.rows is None:  # the first, whose cost will decide the number of folds
            turns = 1 + self.ordered
        elif turns * self._estimate(entry) > allowed * (2 if entry.stops_early else 1):
            return None
        if not (bag := build(entry, self.table, self.standings, self.clock)):
            return None
        engine, args = engine_of(bag.workflow)
        if (wait := engine.compile_seconds(args, self.table.outcome)) > allowed / 2:
            return None
        bag.keep = replace(bag.keep, seconds=allowed / turns + wait)
        bag.compiling = wait * min(self.runner.evaluator.workers, len(self.folds))
        self.runner.register(bag)
        return bag

    def _probe(self, bags: Sequence[Bag], folds: range) -> None:
        if self.standings.rows:
            self.runner.evaluator.stop_after(self._seconds_left())
        causes = self.runner.fit(bags, folds)
        for bag in bags:
            bag.note = causes.get(bag.name, "")

    def _finish(self, bag: Bag) -> None:
        """Fit a candidate on the folds that it lacks, and blend again."""
        needed = self.runner.turns(len(self.folds) - len(bag.fits)) * bag.fold_seconds
        if not bag.note and bag.entry is not BASELINE and needed > max(self._seconds_left(), 0):
            bag.note = OUT_OF_TIME
        if bag.entry is BASELINE:
            self.runner.fit([bag], self.folds)
        elif not bag.note:
            self._probe([bag], self.folds)
        if bag.note == _HOPELESS:  # spare workers may have fitted more, which must change nothing
            bag.fits, bag.folds = {0: bag.fits[0]}, 1
        if bag.fits:
            bag.settle(self.runner.held_out)
        inputs = [each for each in self.standings.bags if each.name in bag.inputs]
        if inputs and not bag.note and leaks(bag, inputs, self.runner.held_out):
            bag.note = _LEAKS
        if self.ordered and not bag.note:
            bag.keep_only(bag.models()[:1])
        self.standings.enter(bag)
        self.progress.set_heading(self.standings.heading())

    def _add_folds(self, total: int) -> bool:
        """Give further folds, up to a total, to the member with the least time for its weight."""
        seconds, v = self._seconds_left(), self.runner.v
        able = [
            (weight / bag.seconds, bag)
            for bag, weight in self.standings.weighted
            if bag.folds < (v if bag.inputs else total) and 1.2 * bag.fold_seconds < seconds
            if bag.entry is not BASELINE and not (self.ordered or bag.exhausted)
        ]
        if not able:
            return False
        bag, workers = max(able, key=lambda each: each[0])[1], self.runner.evaluator.workers
        turns = min(int(seconds / bag.fold_seconds), self.runner.turns(len(self.folds)))
        folds = range(bag.folds, min(bag.folds + turns * workers, v if bag.folds < v else total))
        self.runner.register(bag)
        self.runner.evaluator.stop_after(seconds)
        bag.exhausted = bool(self.runner.fit([bag], folds))
        self.runner.evaluator.forget([bag.number])  # so that load_results compares shared folds
        bag.add(self.runner.held_out)
        self.standings.enter(bag)
        self.progress.set_heading(self.standings.heading())
        return True

    def _is_hopeless(self, bag: Bag) -> bool:
        if len(self.folds) < 3 or bag.entry.workflow is not None:
            return False
        rows = self.runner.held_out[0]
        return rows.is_hopeless(bag.best_prediction(0, rows), self.standings.predictions(rows.rows))

    def _is_large(self) -> bool:
        return len(self.table.rows) > 100_000

    def _first_folds(self, candidates: int) -> range:
        """The first fold, and as many more as would otherwise leave workers idle."""
        return self.folds[: max(self.runner.evaluator.workers // max(candidates, 1), 1)]

    def _estimate(self, entry: Entry) -> float:
        """The seconds that one of a candidate's fits should take, going by the others'."""
        measured = [bag for bag in self.standings.bags if bag.folds and bag.entry.cost]
        units = [bag.fold_seconds / bag.entry.cost for bag in measured]
        return entry.cost * statistics.median(units or [0])

    def _seconds_left(self) -> float:
        """The time for further fits, which leaves enough to finish."""
        reserved = self.standings.seconds_to_finish
        if self.ordered:
            reserved += 1.5 * sum(bag.fold_seconds for bag in self.standings.members)
        return 0 if self.runner.evaluator.out_of_time else self.clock.left - reserved

    def _candidates_left(self) -> int:
        maximum = self.args.get("max_models", _MAX_CANDIDATES + len(self.args[MEMBERS]))
        return int(maximum + 1 - len(self.standings.bags))

    def _can_go_on(self) -> bool:
        return self._candidates_left() > 0 and self._seconds_left() > 0

    def _report_errors(self) -> None:
        """Raise if every candidate failed, and warn if none had the time, or a user's was lost."""
        errors: dict[str, TidyboostError] = self.runner.errors
        fitted = [b.name for b in self.standings.bags if not b.note and b.entry is not BASELINE]
        if errors and not fitted:
            raise next(iter(errors.values()))
        if not fitted:
            warn(
                "No candidate could be fitted within `time_limit`, so the model predicts the same "
                "for every row. Allow it more time."
            )
        notes = {bag.name: bag.note for bag in self.standings.bags}
        for name in self.args[MEMBERS] if fitted else ():
            if name not in fitted:
                cause = notes.get(name, "The search ended before its turn.")
                warn(f"The candidate {name!r} is not in the blend. {cause}")
