"""The one way from preprocessed rows to a trained engine, and from it to predictions."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.errors import FitError, SpecError, wrap_errors
from tidyboost.fitting.early_stopping import EarlyStopping, fit_with_validation
from tidyboost.fitting.input_pipeline import EncodedBatch, InputPipeline
from tidyboost.fitting.preprocessing import PreprocessedData
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext
from tidyboost.tailors.fitted import FittedTailor, learn_tailor
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True, eq=False)
class OutOfBagRecord:
    """The prediction, outcome, scoring weight and source of each row that the engine was given.

    `table` has the source of each row before any step dropped some, under the user's index.
    `related` says that rows share groups, or have a time order.
    """

    prediction: Prediction
    truth: NDArray[Any]
    weights: Floats | None
    source: Ints
    related: bool
    table: "pd.Series[int] | None" = None

    @classmethod
    def of(
        cls, answer: Prediction | None, preprocessed: PreprocessedData
    ) -> "OutOfBagRecord | None":
        """The record of an engine's out-of-bag predictions, if it made any."""
        if answer is None:
            return None
        input_pipeline, train, row_metadata = (
            preprocessed.input_pipeline,
            preprocessed.train,
            preprocessed.train.dataset.row_metadata,
        )
        return cls(
            input_pipeline.restore_rows_and_classes(answer, EncodedBatch(train, None, None, None)),
            input_pipeline.truth(train),
            train.dataset.score_weights,
            row_metadata.source,
            row_metadata.group is not None or row_metadata.order is not None,
        )

    @property
    def has_copies(self) -> bool:
        """Whether several rows come from one, which synthetic rows do too."""
        return bool(np.bincount(self.source).max() > 1)


@dataclass(frozen=True, eq=False)
class EngineFit:
    """A fitted engine, with the feed that leads to it.

    `losses` has the watched rows' loss for each round grown. With early stopping, `state` is cut
    at `best_iteration`. The `calibration` rows are kept so that the `tailor` can learn again at
    another point of the path.
    """

    input_pipeline: InputPipeline
    engine: Engine[Any, Any]
    args: Args
    state: Any
    losses: Floats | None = None
    best_iteration: int | None = None
    out_of_bag_record: OutOfBagRecord | None = None
    tailor: FittedTailor | None = None
    calibration: EncodedBatch | None = None

    def predict(self, batch: EncodedBatch, context: FitContext) -> Prediction:
        """Predictions for every row of a batch."""
        if self.tailor is None:
            return self._predict(batch, context)
        return self.tailor.apply(self._predict(batch, replace(context, prediction_type=None)))

    def predict_path(
        self,
        batch: EncodedBatch,
        points: Sequence[Args],
        context: FitContext,
        tailors: Sequence[Tailor] | None = None,
    ) -> Iterator[tuple[int, Prediction]]:
        """Each point's position, and what a separate fit at that point would predict.

        `tailors` has one for each point, in place of the fit's own. Points may then repeat.
        """
        tailors = tailors or ([self.tailor.spec] * len(points) if self.tailor else [])
        if not tailors:
            yield from self._predict_path(batch, points, context)
            return
        alike: dict[str, list[int]] = {}
        for position, point in enumerate(points):
            alike.setdefault(repr(point), []).append(position)
        groups, context = list(alike.values()), replace(context, prediction_type=None)
        distinct, held = [points[group[0]] for group in groups], {}
        if any(tailor.method for tailor in tailors):
            held = dict(self._predict_path(self._calibration_rows, distinct, context))
        for at, raw in self._predict_path(batch, distinct, context):
            calibrated: dict[str | None, Prediction] = {}
            for position in groups[at]:
                spec = tailors[position]
                if spec.method not in calibrated:
                    calibrated[spec.method] = self._learn(spec, held.get(at)).calibrate(raw)
                yield (
                    position,
                    spec.finish(calibrated[spec.method], self.input_pipeline.outcome.event or 0),
                )

    def tailored(self, spec: Tailor | None, context: FitContext) -> "EngineFit":
        """The fit with a tailor that has learned from its predictions."""
        if spec is None or not spec.adjustments:
            return self
        context = replace(context, prediction_type=None)
        held = self._predict(self._calibration_rows, context) if spec.method else None
        return replace(self, tailor=self._learn(spec, held))

    @property
    def _calibration_rows(self) -> EncodedBatch:
        if self.calibration is None:
            raise SpecError(
                "Another value needs another calibrator, but a loaded model has no rows for it to "
                "learn from. Fit the model again, or predict with its own values."
            )
        return self.calibration

    def _learn(self, spec: Tailor, held: Prediction | None) -> FittedTailor:
        with wrap_errors("The calibrator"):
            return learn_tailor(spec, self.input_pipeline.outcome.event, held, self.calibration)

    def _predict(self, batch: EncodedBatch, context: FitContext) -> Prediction:
        if not len(batch.design):
            return self._nothing(batch)
        with wrap_errors(self.engine.name):
            answers = (
                self._checked(self.engine.predict(self.state, part, context), part)
                for part in batch.design.parts()
            )
            if len((answer := next(answers)).estimate) < len(batch.design):
                answer = answer.followed_by(answers, len(batch.design))
            return self.input_pipeline.restore_rows_and_classes(answer, batch)

    def _predict_path(
        self, batch: EncodedBatch, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        if list(points) == [{}]:
            yield 0, self._predict(batch, context)
            return
        if not len(batch.design):
            yield from ((position, self._nothing(batch)) for position in range(len(points)))
            return
        if self.best_iteration:
            points = [{"trees": self.best_iteration_at(point)} for point in points]
        with wrap_errors(self.engine.name):
            for position, answer in self.engine.predict_path(
                self.state, batch.design, points, context
            ):
                checked = self._checked(answer, batch.design)
                yield position, self.input_pipeline.restore_rows_and_classes(checked, batch)

    def _checked(self, prediction: object, rows: DesignMatrix) -> Prediction:
        """An engine's prediction, if it has the type, shape and length that its rows call for."""
        if not isinstance(prediction, Prediction):
            fault: str | None = f"a {type(prediction).__name__}, where a Prediction is needed"
        elif not (fault := rows.outcome.prediction_fault(prediction, len(rows))):
            return prediction
        raise FitError(f"The {self.engine.name} engine's prediction is malformed: it gave {fault}.")

    def best_iteration_at(self, point: Args) -> int | None:
        """The round at which a separate fit at this point of the path would be cut."""
        if self.losses is None or not (point and self.best_iteration):
            return self.best_iteration
        args = {**self.args, **point}
        return EarlyStopping(args["stop_iter"]).see(self.losses[: args["trees"]].tolist()).best

    def _nothing(self, batch: EncodedBatch) -> Prediction:
        outcome = batch.design.outcome
        probabilities = "prob" in outcome.prediction_types and self.engine.gives_probabilities(
            self.args
        )
        empty = outcome.empty_prediction(probabilities=probabilities)
        return self.input_pipeline.restore_rows_and_classes(empty, batch)


def path_keys(engine: Engine[Any, Any], args: Args) -> list[str]:
    """The arguments whose values can all be scored from one fit."""
    keys = list(engine.path_params(args))
    return [*keys, "stop_iter"] if "trees" in keys and "stop_iter" in args else keys


def native_data(
    engine: Engine[Any, Any], preprocessed: PreprocessedData, args: Args, context: FitContext
) -> Any:
    """The training rows in the engine's own form, built once for each thread that fits on them."""
    key = (type(engine), engine.data_key(args, context), threading.get_ident())
    rows = preprocessed.train.dataset
    size = max(rows.nbytes, 4 * len(rows) * len(rows.x))  # a level's code may be a single byte
    return context.fold_cache.get(
        key, lambda: engine.prepare(preprocessed.train, args, context), lambda _: size
    )


def train(
    engine: Engine[Any, Any], preprocessed: PreprocessedData, args: Args, context: FitContext
) -> EngineFit:
    """Fit an engine, and then the stage's tailor."""
    engine_fit = replace(
        _fit(engine, preprocessed, args, context), calibration=preprocessed.calibration
    )
    return engine_fit.tailored(preprocessed.tailor, context)


def _fit(
    engine: Engine[Any, Any], preprocessed: PreprocessedData, args: Args, context: FitContext
) -> EngineFit:
    with wrap_errors(engine.name):
        data = native_data(engine, preprocessed, args, context)
        if preprocessed.validation is None or not isinstance(engine, Booster):
            state = engine.fit(data, preprocessed.train, args, context)
            out_of_bag_record = OutOfBagRecord.of(engine.out_of_bag(state), preprocessed)
            return EngineFit(
                preprocessed.input_pipeline,
                engine,
                args,
                state,
                out_of_bag_record=out_of_bag_record,
            )
        state, losses, best = fit_with_validation(
            engine, data, preprocessed.train, preprocessed.validation, args, context
        )
        return EngineFit(preprocessed.input_pipeline, engine, args, state, np.array(losses), best)
