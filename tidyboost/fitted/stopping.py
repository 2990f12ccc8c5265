"""Early stopping, for every boosting engine."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from tidyboost.data.design import Design
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.running.run import Run

State = TypeVar("State")


@dataclass(eq=False, repr=False)
class Patience:
    """Follows losses round by round, until `limit` rounds have passed without a better one."""

    limit: float = math.inf
    seen: int = 0
    best: int = 1
    least: float = math.inf

    @property
    def spent(self) -> bool:
        """Whether it is time to stop."""
        return self.seen - self.best >= self.limit

    def see(self, losses: Iterable[float]) -> "Patience":
        """Take in the next rounds' losses, up to the round that spends the patience."""
        for loss in losses:
            if self.spent:
                break
            self.seen += 1
            if loss < self.least:
                self.best, self.least = self.seen, loss
        return self


def grow_watched(
    engine: Booster[Any, State], data: Any, train: Design, watch: Design, args: Args, run: Run
) -> tuple[State, list[float], int | None]:
    """Grow a booster: its state, each round's loss on `watch`, and with `stop_iter` the best."""
    patience, losses = Patience(args.get("stop_iter", math.inf)), list[float]()
    for state, newest in engine.watched_rounds(data, train, watch, args, run):  # noqa: B007
        run.check()
        losses.extend(newest)
        if patience.see(newest).spent:
            break
    state = engine.finish(state, run)
    if "stop_iter" not in args:
        return state, losses, None
    if "trees" in engine.path_params(args):
        state = engine.cut(state, patience.best)
    elif patience.best < len(losses):  # later rounds changed the earlier ones
        state = engine.fit(data, train, {**args, "trees": patience.best}, run)
    return state, losses[: patience.seen], patience.best
