"""The base class of engines that fit in rounds."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.protocols.engine import Args, Engine, Native
from tidyboost.protocols.inspection import State
from tidyboost.runtime.context import FitContext


class Booster(Engine[Native, State]):
    """An engine that fits in rounds. Early stopping and cancellation are written above it."""

    @abstractmethod
    def rounds(
        self, data: Native, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[State, int]]:
        """Grow up to `args["trees"]` rounds, yielding one growing state and its count so far."""

    @abstractmethod
    def staged_predictor(
        self, state: State, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """A function from a count of rounds to predictions. The state may still be growing.

        Counts never fall, so each call should do only the work of the new rounds.
        """

    @abstractmethod
    def cut(self, state: State, rounds: int) -> State:
        """The model of the first rounds only."""

    def finish(self, state: State, context: FitContext) -> State:
        """The state once it has stopped growing, without what only growing needed."""
        return state

    def validation_loss(
        self, state: State, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """A function from the counts of the newest rounds to their losses; lower is better."""
        predict = self.staged_predictor(state, rows, context)
        return lambda counts: [
            rows.outcome.loss(rows.y, predict(count), rows.weights) for count in counts
        ]

    def validated_rounds(
        self,
        data: Native,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[State, Sequence[float]]]:
        """`rounds`, with the losses of the newest rounds on the watched rows."""
        loss_of, done = None, 0
        for state, grown in self.rounds(data, train, args, context):
            loss_of = loss_of or self.validation_loss(state, validation, args, context)
            yield state, loss_of(range(done + 1, grown + 1))
            done = grown

    def draws_by_thread(self, args: Args) -> bool:
        """Whether fits that take turns on one thread would disturb each other's random draws."""
        return False

    def held_out(self, args: Args) -> float:
        """`validation`, which is 0.1 if only `stop_iter` is given."""
        return float(args.get("validation", 0.1 if "stop_iter" in args else 0))

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, unless a subclass knows that later rounds change earlier ones."""
        return ("trees",)

    def fit(self, data: Native, train: DesignMatrix, args: Args, context: FitContext) -> State:
        """Grow every round."""
        last = deque[State](maxlen=1)
        for state, _ in self.rounds(data, train, args, context):
            context.check()
            last.append(state)
        return self.finish(last[0], context)

    def predict_path(
        self, state: State, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict the counts of trees in rising order."""
        return by_rising_trees(self.staged_predictor(state, rows, context), points)


def by_rising_trees(
    predict: Callable[[int], Prediction], points: Sequence[Args]
) -> Iterator[tuple[int, Prediction]]:
    """Each point's position and predictions, from a function whose counts must never fall."""
    for position, point in sorted(enumerate(points), key=lambda each: each[1]["trees"]):
        yield position, predict(point["trees"])
