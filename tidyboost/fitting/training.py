"""Train an engine and its tailor on preprocessed rows. `EngineFit`, the result, predicts."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse import stored_cells
from tidyboost.errors import FitError, SpecError, wrap_errors
from tidyboost.fitting.early_stopping import EarlyStopping, fit_with_validation
from tidyboost.fitting.input_pipeline import CalibrationRows, EncodedBatch, InputPipeline
from tidyboost.fitting.preprocessing import PreprocessedData
from tidyboost.fitting.recursion import predict_recursively, with_forecasts
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext
from tidyboost.tailors.fitted import FittedTailor, learn_tailor
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True, eq=False)
class OutOfBagRecord:
    """The out-of-bag predictions of the rows that the engine was trained on.

    Attributes:
        prediction: Each row's prediction from the trees or members that did not see it.
        truth: Each row's encoded outcome.
        weights: Each row's weight when it is scored, if there are weights.
        source: The row of the original table that each row comes from.
        related: Whether the rows have groups or a time order.
        table: The source of each row before any step dropped some, under the user's index.
    """

    prediction: Prediction
    truth: NDArray[Any]
    weights: Floats | None
    source: Ints
    related: bool
    table: "pd.Series[int] | None" = None

    @classmethod
    def of(cls, prediction: Prediction, data: PreprocessedData) -> "OutOfBagRecord":
        """Record an engine's out-of-bag predictions, in the user's units and classes."""
        pipeline, rows, metadata = data.input_pipeline, data.train, data.train.dataset.row_metadata
        return cls(
            pipeline.restore_rows_and_classes(prediction, EncodedBatch(rows)),
            pipeline.truth(rows),
            rows.dataset.score_weights,
            metadata.source,
            metadata.group is not None or metadata.order is not None,
        )

    @property
    def has_copies(self) -> bool:
        """Whether several rows have the same source, as copies and synthetic rows do."""
        return bool(np.bincount(self.source).max() > 1)


@dataclass(frozen=True, eq=False)
class EngineFit:
    """A trained engine, with the input pipeline before it and the tailor after it.

    One fit can often predict for several values of a parameter: 100 trees contain the first 50.
    Those values are its *path*, and a *point* of the path has a value for each such parameter.

    Attributes:
        input_pipeline: Turns new rows into the engine's design matrix.
        engine: The engine, which holds no state of its own.
        args: The arguments that it was trained with.
        state: What the engine's `fit` returned.
        losses: The loss on the validation set after each boosting round, if there was one.
        best_iteration: The number of rounds that early stopping kept in `state`, if it was used.
        out_of_bag_record: The out-of-bag predictions, if the engine makes any.
        tailor: The fitted adjustments to the predictions, if any.
        calibration: The tailor's rows, kept to refit it at other points of the path.
    """

    input_pipeline: InputPipeline
    engine: Engine[Any, Any]
    args: Args
    state: Any
    losses: Floats | None = None
    best_iteration: int | None = None
    out_of_bag_record: OutOfBagRecord | None = None
    tailor: FittedTailor | None = None
    calibration: CalibrationRows | None = None

    def predict(self, batch: EncodedBatch, context: FitContext) -> Prediction:
        """Predict every row of a batch, and apply the tailor."""
        if self.tailor is None:
            return self._predict(batch, context)
        self.tailor.check_horizon(batch, context.level)
        raw = self._predict(batch, replace(context, prediction_type=None))
        with wrap_errors("The tailor"):
            return self.tailor.apply(raw, batch, context.level)

    def predict_path(
        self,
        batch: EncodedBatch,
        points: Sequence[Args],
        context: FitContext,
        tailors: Sequence[Tailor] | None = None,
    ) -> Iterator[tuple[int, Prediction]]:
        """Yield each point's position, and what a separate fit at that point would predict.

        `tailors` has a tailor for each point, in place of the fit's own. Points may then repeat.
        """
        tailors = tailors or ([self.tailor.spec] * len(points) if self.tailor else [])
        if not tailors:
            yield from self._predict_path(batch, points, context)
            return
        # Each distinct point is predicted once, and tailors that learn alike are fitted once.
        by_point: dict[str, list[int]] = {}
        for position, point in enumerate(points):
            by_point.setdefault(repr(point), []).append(position)
        groups, context = list(by_point.values()), replace(context, prediction_type=None)
        distinct, held_out = [points[group[0]] for group in groups], {}
        if any(tailor.held_out for tailor in tailors):
            held_out = dict(self._predict_path(self._calibration_rows, distinct, context))
        outcome = self.input_pipeline.outcome
        for group, raw in self._predict_path(batch, distinct, context):
            adjusted: dict[str, Prediction] = {}
            for position in groups[group]:
                spec = tailors[position]
                if (key := repr([spec.adjustments[name] for name in spec.learned])) not in adjusted:
                    fitted = self._fit_tailor(spec, held_out.get(group))
                    adjusted[key] = fitted.apply_learned(raw, batch, context.level)
                yield position, spec.finish(adjusted[key], outcome.event or 0, outcome)

    def with_tailor(self, spec: Tailor | None, context: FitContext) -> "EngineFit":
        """Fit a tailor to this engine's predictions, and return a copy that applies it."""
        if spec is None or not spec.adjustments:
            return self
        context = replace(context, prediction_type=None)
        held_out = self._predict(self._calibration_rows, context) if spec.held_out else None
        return replace(self, tailor=self._fit_tailor(spec, held_out))

    def completed(self, batch: EncodedBatch, context: FitContext) -> EncodedBatch:
        """A batch whose design has the values of any forecasts that its rows look back on."""
        if not batch.is_recursive:
            return batch
        predict = partial(self._predict, context=context)
        return with_forecasts(self.input_pipeline, self.engine, batch, predict)

    def best_iteration_at(self, point: Args) -> int | None:
        """The number of rounds that early stopping would keep in a separate fit at this point."""
        if self.losses is None or not (point and self.best_iteration):
            return self.best_iteration
        args = {**self.args, **point}
        losses = self.losses[: args[self.rounds_arg]]
        return EarlyStopping(args["stop_iter"]).update(losses.tolist()).best

    @property
    def rounds_arg(self) -> str:
        """The argument that counts the rounds of a fit that has `losses`."""
        assert isinstance(self.engine, Booster)
        return self.engine.rounds_arg

    @property
    def _calibration_rows(self) -> EncodedBatch:
        if self.calibration is None:
            raise SpecError(
                "Another value needs its tailor fitted again, but a loaded model has no rows for "
                "it to learn from. Fit the model again, or predict with its own values."
            )
        return self.calibration

    def _fit_tailor(self, spec: Tailor, held_out: Prediction | None) -> FittedTailor:
        outcome, scale = self.input_pipeline.outcome, self.input_pipeline.outcome_scale
        with wrap_errors("The tailor"):
            return learn_tailor(spec, outcome, held_out, self.calibration, scale)

    def _predict(self, batch: EncodedBatch, context: FitContext) -> Prediction:
        """Predict without the tailor. A large batch goes to the engine in parts."""
        if batch.is_recursive:
            predict = partial(self._predict, context=context)
            return predict_recursively(self.input_pipeline, self.engine, batch, predict)
        if not len(batch.design):
            return self._all_missing(batch)
        sparse = self.engine.supports_sparse and batch.design.is_sparse
        with wrap_errors(self.engine.name):
            parts = [
                self._checked(self.engine.predict(self.state, part, context), part, context)
                for part in batch.design.parts(sparse=sparse)
            ]
            prediction = parts[0] if len(parts) == 1 else Prediction.concatenate(parts)
            return self.input_pipeline.restore_rows_and_classes(prediction, batch)

    def _predict_path(
        self, batch: EncodedBatch, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict at each point, without the tailor."""
        if list(points) == [{}]:
            yield 0, self._predict(batch, context)
            return
        if batch.is_recursive:  # each point feeds back its own forecasts
            for position, point in enumerate(points):
                predict = partial(self._predict_at, point=point, context=context)
                forecast = predict_recursively(self.input_pipeline, self.engine, batch, predict)
                yield position, forecast
            return
        if not len(rows := batch.design):
            yield from ((position, self._all_missing(batch)) for position in range(len(points)))
            return
        if self.best_iteration:
            points = [{self.rounds_arg: self.best_iteration_at(point)} for point in points]
        with wrap_errors(self.engine.name):
            for position, prediction in self.engine.predict_path(self.state, rows, points, context):
                checked = self._checked(prediction, rows, context)
                yield position, self.input_pipeline.restore_rows_and_classes(checked, batch)

    def _predict_at(self, batch: EncodedBatch, point: Args, context: FitContext) -> Prediction:
        return dict(self._predict_path(batch, [point], context))[0]

    def _checked(self, prediction: object, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Return an engine's prediction, or raise if it is not what its rows call for."""
        if not isinstance(prediction, Prediction):
            fault: str | None = f"a {type(prediction).__name__}, where a Prediction is needed"
        elif fault := rows.outcome.prediction_fault(prediction, len(rows)):
            pass
        elif prediction.prob is None and self._owes_probabilities(rows, context):
            fault = "no `prob`. If it has no probabilities, make gives_probabilities() return False"
        else:
            return prediction
        raise FitError(f"The {self.engine.name} engine's prediction is malformed: it gave {fault}.")

    def _owes_probabilities(self, rows: DesignMatrix, context: FitContext) -> bool:
        asked = "prob" in rows.outcome.prediction_types and context.prediction_type != "class"
        return asked and self.engine.gives_probabilities(self.args)

    def _all_missing(self, batch: EncodedBatch) -> Prediction:
        """The prediction for a batch in which the engine can score no row."""
        outcome, engine = batch.design.outcome, self.engine
        probabilities = "prob" in outcome.prediction_types and engine.gives_probabilities(self.args)
        empty = outcome.empty_prediction(probabilities=probabilities)
        return self.input_pipeline.restore_rows_and_classes(empty, batch)


def train(
    engine: Engine[Any, Any],
    data: PreprocessedData,
    args: Args,
    context: FitContext,
    *,
    cut: bool = True,
) -> EngineFit:
    """Train an engine, with early stopping if there is a validation set, then fit the tailor.

    With `cut=False`, a booster that stops early keeps every round that it trained.
    """
    losses = best = record = None
    with wrap_errors(engine.name):
        native = native_data(engine, data, args, context)
        if data.validation is not None and isinstance(engine, Booster):
            # Stopping comes before the tailor, so its metric is on the model's scale.
            pipeline = replace(data.input_pipeline, outcome_scale=None)
            rows = data.train, data.validation
            state, losses, best = fit_with_validation(
                engine, native, *rows, args, context, pipeline=pipeline, cut=cut
            )
        else:
            state = engine.fit(native, data.train, args, context)
            if (out_of_bag := engine.out_of_bag(state)) is not None:
                record = OutOfBagRecord.of(out_of_bag, data)
    engine_fit = EngineFit(
        data.input_pipeline, engine, args, state, losses, best, record, calibration=data.calibration
    )
    return engine_fit.with_tailor(data.tailor, context)


def native_data(
    engine: Engine[Any, Any], data: PreprocessedData, args: Args, context: FitContext
) -> Any:
    """Convert the training rows to the library's own form, such as xgboost's `DMatrix`.

    The result is cached with the fold, separately for each thread that trains on it.
    """
    key = (type(engine), engine.data_key(args, context), threading.get_ident())
    rows = data.train.dataset
    size = max(rows.nbytes, 4 * stored_cells(rows.x))  # a level's code may be a single byte
    return context.fold_cache.get(
        key, lambda: engine.prepare(data.train, args, context), lambda _: size
    )


def path_keys(engine: Engine[Any, Any], args: Args) -> list[str]:
    """The arguments whose values can all be scored from one fit."""
    keys = list(engine.path_params(args))
    by_round = isinstance(engine, Booster) and engine.rounds_arg in keys
    return [*keys, "stop_iter"] if by_round and "stop_iter" in args else keys
