"""`boost_tree` as R's gbm fits it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.arguments import one_of
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.tree_arguments import BOOSTING_RANGES
from tidyboost.engines.trees.base import Data, GrowerEngine, as_prediction, check_shared, matrix
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.grower.boosting import LOSSES, Boosted, BoostingParams, StagedPredictor, boost
from tidyboost.grower.compilation import boosting_seconds
from tidyboost.grower.table import Targets
from tidyboost.grower.workspace import TreeParams
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Args
from tidyboost.runtime.context import FitContext

_TWO_CLASSES = ("bernoulli", "adaboost")


class Gbm(GrowerEngine[Boosted], Booster[Data, Boosted]):
    """Friedman's gradient boosting machine. `tree_depth` counts a tree's splits."""

    name = "gbm"
    native_names = {
        "trees": "n_trees",
        "tree_depth": "interaction_depth",
        "learn_rate": "shrinkage",
        "min_n": "n_minobsinnode",
        "sample_size": "bag_fraction",
        "stop_iter": "stop_iter",
    }
    defaults = {"trees": 100, "tree_depth": 1, "learn_rate": 0.1, "min_n": 10, "sample_size": 0.5}
    ranges = BOOSTING_RANGES

    def native_args(self) -> Collection[str]:
        """The engine arguments: the loss, and the seed of the row samples."""
        return ("distribution", "seed", "verbose")

    def check(self, args: Args, outcome: Outcome) -> None:
        """Validate the arguments, and that the loss suits the outcome."""
        check_shared(args, "tree_depth", "min_n")
        suitable = _suitable_losses(outcome)
        if (loss := one_of("distribution", _loss(args, outcome), LOSSES)) not in suitable:
            values = "numbers" if outcome.mode == "regression" else f"{len(outcome.levels)} classes"
            raise SpecError(
                f"The distribution {loss!r} does not suit {outcome.name!r}, which has {values}. "
                f"Use {listing(suitable)}."
            )

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """Roughly how long the grower will take to compile, or 0 if it has."""
        return boosting_seconds()

    def rounds(
        self, data: Data, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[Boosted, int]]:
        """Train, yielding the model and its length after each block of rounds."""
        table, loss = data[0], _loss(args, train.outcome)
        drawn = int(np.count_nonzero(data[1].weights) * args["sample_size"])
        if drawn < 2 * args["min_n"]:
            raise DataError(
                f"Each round would draw {counted(drawn, 'row')}, too few for two leaves of "
                f"`min_n` = {args['min_n']}. Lower `min_n`, or raise `sample_size`."
            )
        targets = Targets.of(table, _labels(train, loss), train.classes, train.weights)
        params = TreeParams(min_leaf=args["min_n"], max_splits=args["tree_depth"])
        boosting = BoostingParams(loss, args["trees"], args["learn_rate"], args["sample_size"])
        return boost(table, targets, params, boosting, self.own_context(args, context).seed)

    def staged_predictor(
        self, state: Boosted, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """A predictor that keeps the rows' scores, and adds only the new trees."""
        staged = StagedPredictor(state, matrix(rows))

        def predict(count: int) -> Prediction:
            values = state.inverse_link(staged.after(count))
            if state.loss in _TWO_CLASSES:
                return Prediction.of_event(values[:, 1], rows.event)
            return as_prediction(values, rows.mode)

        return predict

    def validation_loss(
        self, state: Boosted, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """The mean of the loss that is being minimised, a whole block of rounds at a time."""
        staged, y = StagedPredictor(state, matrix(rows)), _labels(rows, state.loss)

        def losses(counts: range) -> list[float]:
            by_row = [state.losses(scores, y) for scores in staged.through(counts[-1])]
            means: list[float] = np.average(np.concatenate(by_row), 1, rows.weights).tolist()
            return means

        return losses

    def cut(self, state: Boosted, rounds: int) -> Boosted:
        """The model of the first `rounds` rounds."""
        return state.first(rounds)

    def predict(self, state: Boosted, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict with every round."""
        return self.staged_predictor(state, rows, context)(len(state))


def _suitable_losses(outcome: Outcome) -> tuple[str, ...]:
    """The losses that can fit an outcome, with the default first."""
    if outcome.mode == "regression":
        return ("gaussian",)
    return (*_TWO_CLASSES, "multinomial") if len(outcome.levels) == 2 else ("multinomial",)


def _loss(args: Args, outcome: Outcome) -> Any:
    return args.get("distribution", _suitable_losses(outcome)[0])


def _labels(rows: DesignMatrix, loss: str) -> NDArray[Any]:
    return rows.y == rows.event if loss in _TWO_CLASSES else rows.y
