"""The candidates that a search has tried, and the best blend of them so far."""

import math
import threading
import time

import numpy as np

from tidyboost.automl.portfolio import BASELINE
from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.blend import Blend, HeldOut, cross_fitted
from tidyboost.automl.search.budget import Clock
from tidyboost.automl.state import AutoMLState, Member
from tidyboost.data.columns import Floats, Ints
from tidyboost.ensembles.spec import spec_of
from tidyboost.errors import SpecError
from tidyboost.protocols.leaderboard import CandidateSummary, Leaderboard


class Standings:
    """The candidates and their blend. Another thread may ask for `state` at any time.

    Attributes:
        bags: Every candidate, in the order tried.
        rows: The held-out rows on which all are compared, once those are known.
        weighted: The candidates that have weight, with their weights.
        seconds_to_finish: How long `state` should take.
    """

    def __init__(self, clock: Clock, max_members: int | None) -> None:
        self.bags: list[Bag] = []
        self.rows: HeldOut | None = None
        self.weighted: list[tuple[Bag, float]] = []
        self.max_members, self.seconds_to_finish = max_members, 0.0
        self._clock, self._geometric, self._lock = clock, False, threading.Lock()
        self._history: list[tuple[float, float]] = []
        self._predictions: dict[str, Floats] = {}

    @property
    def members(self) -> list[Bag]:
        """The candidates that have weight, and those that they read, in the order tried."""
        names = {name for bag, _ in self.weighted for name in (bag.name, *bag.inputs)}
        return [bag for bag in self.bags if bag.name in names]

    def enter(self, bag: Bag) -> None:
        """Add a candidate, or note that it has more folds, and blend again."""
        assert self.rows is not None
        with self._lock:
            if bag not in self.bags:
                self.bags.append(bag)
            if bag.note:
                bag.keep_only([])
                return
            self._predictions[bag.name] = bag.predictions(self.rows.rows)
            start, able = time.monotonic(), [b for b in self.bags if b.has_models]
            predictions = [self._predictions[each.name] for each in able]
            blend = Blend.fit(predictions, self.rows, self.max_members)
            score = self.rows.score(blend.apply(predictions))
            self.seconds_to_finish = 8 * (time.monotonic() - start) + 0.002 * len(self.bags)
            weighted = [(b, float(w)) for b, w in zip(able, blend.weights, strict=True) if w]
            self.weighted, self._geometric = weighted, blend.geometric
            for member in self.members:
                member.models()
            self._history.append((self._clock.elapsed, score))

    def first_layer(self) -> list[Bag]:
        """What would have weight with no second layer, from the heaviest, but for the baseline."""
        able = [bag for bag in self.bags if bag.has_models and not bag.inputs]
        if self.rows is None or not able:
            return []
        weights = Blend.fit([self._predictions[bag.name] for bag in able], self.rows, None).weights
        heaviest = (able[at] for at in np.argsort(-weights, kind="stable") if weights[at])
        return [bag for bag in heaviest if bag.entry is not BASELINE]

    def predictions(self, rows: Ints) -> Floats:
        """The blend's predictions of some of the held-out rows."""
        blend = Blend(np.array([weight for _, weight in self.weighted]), self._geometric)
        return blend.apply([bag.predictions(rows) for bag, _ in self.weighted])

    def loss(self, bag: Bag) -> float:
        """A candidate's own loss, which is infinite if it is out of the blend."""
        assert self.rows is not None
        return math.inf if bag.note else self.rows.loss(self._predictions[bag.name])

    def release_losers(self) -> None:
        """Free the models of the candidates that the blend does not need."""
        with self._lock:
            for bag in set(self.bags).difference(self.members):
                bag.keep_only([])

    def heading(self) -> str:
        """The blend's score, for the progress display."""
        assert self.rows is not None
        return f"Best {self.rows.scorer.names[0]} {self._history[-1][1]:.4g}"

    def state(self) -> AutoMLState:
        """The model as it stands."""
        with self._lock:
            if self.rows is None or not self.weighted:
                raise SpecError("auto_ml() had not finished a candidate, so it has no model.")
            weights = {bag.name: weight for bag, weight in self.weighted}
            members = {
                bag.name: Member(bag.models(), weights.get(bag.name, 0.0), bag.inputs)
                for bag in self.members
            }
            return AutoMLState(members, self._geometric, self._leaderboard(self.rows, weights))

    def _leaderboard(self, rows: HeldOut, weights: dict[str, float]) -> Leaderboard:
        summaries = [self._summary(bag, rows, weights.get(bag.name, 0.0)) for bag in self.bags]
        summaries.sort(key=lambda each: (bool(each.note), rows.as_loss(each.mean)))
        # Those that were released take part, or the choice among them would go unaccounted for.
        blended = cross_fitted(list(self._predictions.values()), rows, self.max_members)
        return Leaderboard(
            rows.scorer.names[0],
            rows.scorer.estimators[0],
            tuple(summaries),
            rows.score(blended),
            rows.std_err(blended),
            len(rows.rows),
            np.array(self._history),
        )

    def _summary(self, bag: Bag, rows: HeldOut, weight: float) -> CandidateSummary:
        mean = std_err = math.nan
        if not bag.note:
            own = self._predictions[bag.name]
            mean, std_err = rows.score(own), rows.std_err(own)
        elif len(covered := bag.covered):
            mean = HeldOut(rows.table, rows.scorer, covered).score(bag.predictions(covered))
        spec = spec_of(bag.workflow)
        workflow = bag.workflow if len(bag.covered) and not bag.inputs else None
        scores = mean, std_err, bag.folds, weight, bag.seconds
        return CandidateSummary(bag.name, spec.model, spec.engine, *scores, bag.note, workflow)
