"""Early stopping, for every boosting engine."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.fitting.input_pipeline import InputPipeline
from tidyboost.fitting.stopping_metric import require_defined, scored_rounds, stopping_scorer
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

State = TypeVar("State")


@dataclass(eq=False, repr=False)
class EarlyStopping:
    """Tracks a loss round by round, until it has not improved for `patience` rounds.

    Attributes:
        patience: The number of rounds without improvement after which to stop.
        seen: The number of rounds so far.
        best: The round with the lowest loss, counted from 1.
        minimum: That round's loss.
    """

    patience: float = math.inf
    seen: int = 0
    best: int = 1
    minimum: float = math.inf

    @property
    def should_stop(self) -> bool:
        """Whether it is time to stop."""
        return self.seen - self.best >= self.patience

    def update(self, losses: Iterable[float]) -> "EarlyStopping":
        """Record the losses of the next rounds, ignoring any that come after it is time to stop."""
        for loss in losses:
            if self.should_stop:
                break
            self.seen += 1
            if loss < self.minimum:
                self.best, self.minimum = self.seen, loss
        return self


def fit_with_validation(
    engine: Booster[Any, State],
    data: Any,
    train: DesignMatrix,
    validation: DesignMatrix,
    args: Args,
    context: FitContext,
    *,
    pipeline: InputPipeline,
    cut: bool = True,
) -> tuple[State, Floats, int | None]:
    """Train a booster, and evaluate it on a validation set after each round.

    The loss is the engine's own, or `stop_metric` on the predictions as `pipeline` restores them.
    With `cut=False` training still stops early, but every round that was trained is kept.

    Returns:
        The engine's state, each round's loss, and the best round. With `stop_iter` the state ends
        at the best round. Without it, every round is kept and the best round is None.
    """
    stopping, losses = EarlyStopping(args.get("stop_iter", math.inf)), list[float]()
    if scorer := stopping_scorer(engine, args, pipeline.outcome):
        rounds = scored_rounds(engine, data, train, validation, args, context, scorer, pipeline)
    else:
        rounds = engine.validated_rounds(data, train, validation, args, context)
    for state, latest in rounds:  # noqa: B007
        context.check()
        losses.extend(latest)
        if stopping.update(latest).should_stop or context.past_deadline:
            break
    if scorer:
        require_defined(scorer, losses, validation)
    state = engine.finish(state, context)
    if "stop_iter" not in args or not cut:
        return state, np.array(losses), None
    if engine.rounds_arg in engine.path_params(args):
        state = engine.cut(state, stopping.best)
    elif stopping.best < len(losses):  # later rounds changed the earlier ones, as in DART
        state = engine.fit(data, train, {**args, engine.rounds_arg: stopping.best}, context)
    return state, np.array(losses[: stopping.seen]), stopping.best
