"""Early stopping, for every boosting engine."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

State = TypeVar("State")


@dataclass(eq=False, repr=False)
class EarlyStopping:
    """Follows losses round by round, until `limit` rounds have passed without a better one."""

    limit: float = math.inf
    seen: int = 0
    best: int = 1
    minimum: float = math.inf

    @property
    def spent(self) -> bool:
        """Whether it is time to stop."""
        return self.seen - self.best >= self.limit

    def see(self, losses: Iterable[float]) -> "EarlyStopping":
        """Take in the next rounds' losses, up to the round that spends the patience."""
        for loss in losses:
            if self.spent:
                break
            self.seen += 1
            if loss < self.minimum:
                self.best, self.minimum = self.seen, loss
        return self


def fit_with_validation(
    engine: Booster[Any, State],
    data: Any,
    train: DesignMatrix,
    watch: DesignMatrix,
    args: Args,
    context: FitContext,
) -> tuple[State, list[float], int | None]:
    """Grow a booster: its state, each round's loss on `watch`, and with `stop_iter` the best."""
    patience, losses = EarlyStopping(args.get("stop_iter", math.inf)), list[float]()
    for state, newest in engine.validated_rounds(data, train, watch, args, context):  # noqa: B007
        context.check()
        losses.extend(newest)
        if patience.see(newest).spent:
            break
    state = engine.finish(state, context)
    if "stop_iter" not in args:
        return state, losses, None
    if "trees" in engine.path_params(args):
        state = engine.cut(state, patience.best)
    elif patience.best < len(losses):  # later rounds changed the earlier ones
        state = engine.fit(data, train, {**args, "trees": patience.best}, context)
    return state, losses[: patience.seen], patience.best
