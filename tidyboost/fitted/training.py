"""The one way from preprocessed rows to a trained engine, and from it to predictions."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.prediction import Prediction
from tidyboost.fitted.bagged import Bagged
from tidyboost.fitted.failures import blaming
from tidyboost.fitted.feeding import Batch, Feed, Stage
from tidyboost.fitted.stopping import Patience, grow_watched
from tidyboost.protocols.engine import Args, Booster, Engine
from tidyboost.running.run import Run


@dataclass(frozen=True)
class Trained:
    """A fitted engine, with the feed that leads to it.

    `losses` has the watched rows' loss for each round grown. With early stopping, `state` is cut
    at `best_iteration`.
    """

    feed: Feed
    engine: Engine[Any, Any]
    args: Args
    state: Any
    losses: Floats | None = None
    best_iteration: int | None = None
    bagged: Bagged | None = None

    def predict(self, batch: Batch, run: Run) -> Prediction:
        """Predictions for every row of a batch."""
        if not len(batch.design):
            return self._nothing(batch)
        with blaming(self.engine.name):
            return self.feed.widen(self.engine.predict(self.state, batch.design, run), batch)

    def predict_path(
        self, batch: Batch, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        """Each point's position, and what a separate fit at that point would predict."""
        if not len(batch.design):
            yield from ((position, self._nothing(batch)) for position in range(len(points)))
            return
        if self.best_iteration:
            points = [{"trees": self.best_iteration_at(point)} for point in points]
        with blaming(self.engine.name):
            for position, answer in self.engine.predict_path(self.state, batch.design, points, run):
                yield position, self.feed.widen(answer, batch)

    def best_iteration_at(self, point: Args) -> int | None:
        """The round at which a separate fit at this point of the path would be cut."""
        if self.losses is None or not (point and self.best_iteration):
            return self.best_iteration
        args = {**self.args, **point}
        return Patience(args["stop_iter"]).see(self.losses[: args["trees"]].tolist()).best

    def _nothing(self, batch: Batch) -> Prediction:
        classes = batch.design.classes
        chances = classes and self.engine.gives_probabilities(self.args)
        estimate = np.empty(0, int if classes else float)
        empty = Prediction(estimate, np.empty((0, classes)) if chances else None)
        return self.feed.widen(empty, batch)


def path_keys(engine: Engine[Any, Any], args: Args) -> list[str]:
    """The arguments whose values can all be scored from one fit."""
    keys = list(engine.path_params(args))
    return [*keys, "stop_iter"] if "trees" in keys and "stop_iter" in args else keys


def native_data(engine: Engine[Any, Any], stage: Stage, args: Args, run: Run) -> Any:
    """The training rows in the engine's own form, built once for each thread that fits on them."""
    key = (type(engine), engine.data_key(args, run), threading.get_ident())
    return run.shelf.get(
        key, lambda: engine.prepare(stage.train, args, run), lambda _: stage.train.sample.nbytes
    )


def train(engine: Engine[Any, Any], stage: Stage, args: Args, run: Run) -> Trained:
    """Fit an engine."""
    with blaming(engine.name):
        data = native_data(engine, stage, args, run)
        if stage.watch is None or not isinstance(engine, Booster):
            state = engine.fit(data, stage.train, args, run)
            bagged = Bagged.of(engine.out_of_bag(state), stage)
            return Trained(stage.feed, engine, args, state, bagged=bagged)
        state, losses, best = grow_watched(engine, data, stage.train, stage.watch, args, run)
        return Trained(stage.feed, engine, args, state, np.array(losses), best)
