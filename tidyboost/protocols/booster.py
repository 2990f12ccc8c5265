"""`Booster`, the base class of engines that fit in rounds."""

import sys
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ClassVar

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.prediction import Prediction
from tidyboost.errors import FitError
from tidyboost.protocols.engine import Args, Engine, Native
from tidyboost.protocols.inspection import State
from tidyboost.runtime.context import FitContext

STOPPING_ARGS = ("validation", "stop_metric", "stop_eval_time")


class Booster(Engine[Native, State]):
    """The base class of engines that fit in rounds, as gradient boosting does.

    A subclass writes `prepare`, and then `rounds`, `staged_predictor` and `cut` in place of `fit`
    and `predict`. tidyboost builds early stopping, cancellation and `tune_iterations` on those, and
    scores every value of `trees` in a grid from one fit.

    Every booster takes the main arguments `trees`, which is the number of rounds, and `stop_iter`,
    even if its `native_names` omits them. `trees` is 100 unless its `defaults` says otherwise.
    It also takes the engine arguments `validation`, `stop_metric` and `stop_eval_time`, on which
    tidyboost acts. `stop_metric` scores the predictions of `staged_predictor`.

    Attributes:
        rounds_arg: The main argument that counts the rounds, if it is not `trees`. A neural
            network's is `epochs`.
        metric_args: The engine arguments that choose the library's own stopping metric, and so
            cannot be given with `stop_metric`.
    """

    rounds_arg: ClassVar[str] = "trees"
    metric_args: ClassVar[Collection[str]] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        rounds = cls.rounds_arg
        cls.native_names = {rounds: rounds, "stop_iter": "stop_iter", **cls.native_names}
        cls.defaults = {rounds: 100, **cls.defaults}

    @abstractmethod
    def rounds(
        self, data: Native, train: DesignMatrix, args: Args, context: FitContext
    ) -> Iterator[tuple[State, int]]:
        """Fit up to `args["trees"]` rounds, yielding the state and the count of rounds so far.

        Yield the same state object each time, with the new rounds added to it in place.
        `staged_predictor` is given only the first state, so it would never see a copy's rounds.
        """

    @abstractmethod
    def staged_predictor(
        self, state: State, rows: DesignMatrix, context: FitContext
    ) -> Callable[[int], Prediction]:
        """Return a function that predicts `rows` from the first so many rounds.

        The state may gain rounds between calls. The count never decreases, so each call should do
        only the work of the new rounds. A count above the number of rounds means all of them.
        """

    @abstractmethod
    def cut(self, state: State, rounds: int) -> State:
        """Return the state of a model that has only the first `rounds` rounds."""

    def finish(self, state: State, context: FitContext) -> State:
        """Return the final state, without anything that only training needed."""
        return state

    def validation_loss(
        self, state: State, rows: DesignMatrix, args: Args, context: FitContext
    ) -> Callable[[range], Sequence[float]]:
        """Return a function from the numbers of the newest rounds to their losses on `rows`."""
        predict = self.staged_predictor(state, rows, context)
        return lambda counts: [
            rows.outcome.loss(rows.y, predict(count), rows.weights) for count in counts
        ]

    def rounds_beside(
        self,
        data: Native,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[State, int]]:
        """Run `rounds` in a fit with a validation set. Override this to learn from those rows."""
        return self.rounds(data, train, args, context)

    def validated_rounds(
        self,
        data: Native,
        train: DesignMatrix,
        validation: DesignMatrix,
        args: Args,
        context: FitContext,
    ) -> Iterator[tuple[State, Sequence[float]]]:
        """Run `rounds`, yielding the state and the newest rounds' losses on the validation set."""
        loss_of, done = None, 0
        for state, grown in self.rounds_beside(data, train, validation, args, context):
            loss_of = loss_of or self.validation_loss(state, validation, args, context)
            yield state, loss_of(range(done + 1, grown + 1))
            done = grown

    def draws_by_thread(self, args: Args) -> bool:
        """Whether the library keeps one random number generator for each thread.

        `tune_iterations` trains all the folds side by side. If this is True, each fold gets its own
        thread, so that no two folds share a generator.
        """
        return False

    def library_args(self, args: Args) -> dict[str, Any]:
        """Return the arguments to pass on to the library: not those of early stopping."""
        return super().library_args({key: args[key] for key in args if key not in STOPPING_ARGS})

    def event_args(self, args: Args) -> Collection[str]:
        """List `stop_metric`, if it depends on which class is the event."""
        return ["stop_metric"] if getattr(args.get("stop_metric"), "needs_event", False) else []

    def held_out(self, args: Args) -> float:
        """Return `validation`, which is 0.1 if only `stop_iter` is given."""
        return float(args.get("validation", 0.1 if "stop_iter" in args else 0))

    def path_params(self, args: Args) -> Collection[str]:
        """Return `rounds_arg`. Override this if later rounds change earlier ones."""
        return (self.rounds_arg,)

    def fit(self, data: Native, train: DesignMatrix, args: Args, context: FitContext) -> State:  # noqa: D102
        last = deque[State](maxlen=1)
        for state, _ in self.rounds(data, train, args, context):
            context.check()
            last.append(state)
        return self.finish(last[0], context)

    def predict(self, state: State, rows: DesignMatrix, context: FitContext) -> Prediction:  # noqa: D102
        # A count above the number of rounds means all of them.
        predict = self.staged_predictor(state, rows, context)
        try:
            return predict(sys.maxsize)
        except (LookupError, OverflowError) as error:
            raise FitError(
                f"The {self.name} engine's staged_predictor() failed for a count above its number "
                f"of rounds ({error!r}). Make such a count mean all the rounds, as a slice does, "
                "or define predict(self, state, rows, context)."
            ) from error

    def predict_path(
        self, state: State, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict with each number of rounds, in increasing order."""
        return by_rising_trees(self.staged_predictor(state, rows, context), points, self.rounds_arg)


def by_rising_trees(
    predict: Callable[[int], Prediction], points: Sequence[Args], name: str = "trees"
) -> Iterator[tuple[int, Prediction]]:
    """Yield each point's position and predictions, calling `predict` with increasing counts."""
    for position, point in sorted(enumerate(points), key=lambda each: each[1][name]):
        yield position, predict(point[name])
