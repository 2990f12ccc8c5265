"""The one way from preprocessed rows to a trained engine, and from it to predictions."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.fitted.bagged import Bagged
from tidyboost.fitted.feeding import Batch, Feed
from tidyboost.fitted.staging import Stage
from tidyboost.fitted.stopping import Patience, grow_watched
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.running.failures import blaming
from tidyboost.running.run import Run
from tidyboost.tailors.fitted import FittedTailor, learn_tailor
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted engine, with the feed that leads to it.

    `losses` has the watched rows' loss for each round grown. With early stopping, `state` is cut
    at `best_iteration`. The `calibration` rows are kept so that the `tailor` can learn again at
    another point of the path.
    """

    feed: Feed
    engine: Engine[Any, Any]
    args: Args
    state: Any
    losses: Floats | None = None
    best_iteration: int | None = None
    bagged: Bagged | None = None
    tailor: FittedTailor | None = None
    calibration: Batch | None = None

    def predict(self, batch: Batch, run: Run) -> Prediction:
        """Predictions for every row of a batch."""
        if self.tailor is None:
            return self._predict(batch, run)
        return self.tailor.apply(self._predict(batch, replace(run, wanted=None)))

    def predict_path(
        self,
        batch: Batch,
        points: Sequence[Args],
        run: Run,
        tailors: Sequence[Tailor] | None = None,
    ) -> Iterator[tuple[int, Prediction]]:
        """Each point's position, and what a separate fit at that point would predict.

        `tailors` has one for each point, in place of the fit's own. Points may then repeat.
        """
        tailors = tailors or ([self.tailor.spec] * len(points) if self.tailor else [])
        if not tailors:
            yield from self._predict_path(batch, points, run)
            return
        alike: dict[str, list[int]] = {}
        for position, point in enumerate(points):
            alike.setdefault(repr(point), []).append(position)
        groups, run = list(alike.values()), replace(run, wanted=None)
        distinct, held = [points[group[0]] for group in groups], {}
        if any(tailor.method for tailor in tailors):
            held = dict(self._predict_path(self._calibration_rows, distinct, run))
        for at, raw in self._predict_path(batch, distinct, run):
            calibrated: dict[str | None, Prediction] = {}
            for position in groups[at]:
                spec = tailors[position]
                if spec.method not in calibrated:
                    calibrated[spec.method] = self._learn(spec, held.get(at)).calibrate(raw)
                yield position, spec.finish(calibrated[spec.method], self.feed.outcome.event or 0)

    def tailored(self, spec: Tailor | None, run: Run) -> "Trained":
        """The fit with a tailor that has learned from its predictions."""
        if spec is None or not spec.adjustments:
            return self
        run = replace(run, wanted=None)
        held = self._predict(self._calibration_rows, run) if spec.method else None
        return replace(self, tailor=self._learn(spec, held))

    @property
    def _calibration_rows(self) -> Batch:
        if self.calibration is None:
            raise SpecError(
                "Another value needs another calibrator, but a loaded model has no rows for it to "
                "learn from. Fit the model again, or predict with its own values."
            )
        return self.calibration

    def _learn(self, spec: Tailor, held: Prediction | None) -> FittedTailor:
        with blaming("The calibrator"):
            return learn_tailor(spec, self.feed.outcome.event, held, self.calibration)

    def _predict(self, batch: Batch, run: Run) -> Prediction:
        if not len(batch.design):
            return self._nothing(batch)
        with blaming(self.engine.name):
            answers = (self.engine.predict(self.state, part, run) for part in batch.design.parts())
            if len((answer := next(answers)).estimate) < len(batch.design):
                answer = answer.followed_by(answers, len(batch.design))
            return self.feed.widen(answer, batch)

    def _predict_path(
        self, batch: Batch, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        if list(points) == [{}]:
            yield 0, self._predict(batch, run)
            return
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
    rows = stage.train.sample
    size = max(rows.nbytes, 4 * len(rows) * len(rows.x))  # a level's code may be a single byte
    return run.shelf.get(key, lambda: engine.prepare(stage.train, args, run), lambda _: size)


def train(engine: Engine[Any, Any], stage: Stage, args: Args, run: Run) -> Trained:
    """Fit an engine, and then the stage's tailor."""
    trained = replace(_fit(engine, stage, args, run), calibration=stage.calibration)
    return trained.tailored(stage.tailor, run)


def _fit(engine: Engine[Any, Any], stage: Stage, args: Args, run: Run) -> Trained:
    with blaming(engine.name):
        data = native_data(engine, stage, args, run)
        if stage.watch is None or not isinstance(engine, Booster):
            state = engine.fit(data, stage.train, args, run)
            bagged = Bagged.of(engine.out_of_bag(state), stage)
            return Trained(stage.feed, engine, args, state, bagged=bagged)
        state, losses, best = grow_watched(engine, data, stage.train, stage.watch, args, run)
        return Trained(stage.feed, engine, args, state, np.array(losses), best)
