"""The base classes of engines. An engine says what is particular to its library."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from tidyboost.data.columns import Columns, Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder, Encoding
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.sample import Sample
from tidyboost.errors import SpecError
from tidyboost.params.ranges import Parameter
from tidyboost.running.run import Run

Args: TypeAlias = Mapping[str, Any]
"""A model's settings: under tidymodels' name where it has one, and otherwise the library's."""

Native = TypeVar("Native")
State = TypeVar("State")


class Interval(NamedTuple):
    """Each row's ends, with a column for each class if there are any, and its standard error."""

    lower: Floats
    upper: Floats
    error: Floats


class Engine(ABC, Generic[Native, State]):
    """Fits one kind of model with one library. Engines hold no state of their own.

    Attributes:
        name: What messages call it.
        modes: The modes that it has.
        encoding: How it takes levels.
        takes_gaps: Whether predictors may be missing. If not, such rows never reach it.
        takes_weights: Whether it can use case weights.
        takes_no_columns: Whether it can fit a model with no predictors.
        float32: Whether it rounds predictors to 32 bits.
        threaded: Whether one large fit can keep many cores busy.
        native_names: The library's name for each main argument. Any other is refused.
        converted: The main arguments whose units are not those of their native names.
        aliases: Other spellings of the library's names.
        defaults: R's defaults, by their keys in `Args`.
        ranges: Tuning ranges that replace or add to the model's, by their keys in `Args`.
        data_args: The arguments that `prepare` reads, which key the cache of its result.
    """

    name: ClassVar[str]
    modes: ClassVar[Collection[Mode]] = ("classification", "regression")
    encoding: Encoding = "dummy"
    takes_gaps: bool = False
    takes_weights: bool = True
    takes_no_columns: bool = False
    float32: bool = False
    threaded: bool = False
    native_names: ClassVar[Mapping[str, str]] = {}
    converted: ClassVar[Collection[str]] = ()
    aliases: ClassVar[Mapping[str, str]] = {}
    defaults: ClassVar[Args] = {}
    ranges: ClassVar[Mapping[str, Parameter]] = {}
    data_args: ClassVar[Collection[str]] = ()

    @property
    def kinds(self) -> tuple[type, ...]:
        """The classes of the engines that do its work, and so the libraries that it loads."""
        return (type(self),)

    def native_args(self) -> Collection[str]:
        """The further names that `set_engine` accepts."""
        return ()

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """`ranges`, unless one argument changes the units of another."""
        return self.ranges

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise, before any fitting, if the arguments do not suit each other or the outcome."""
        return

    def judge_members(
        self, args: Args, rows: Sample, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Raise unless an ensemble's members can learn from the whole table.

        Args:
            args: The arguments, which may still hold `tune()` marks.
            rows: The preprocessed table. Its `text` is what has yet to be judged for misreading.
            outcome: Its outcome.
            synthetic: Whether a step made some of the rows from others.

        Returns:
            By the id of each of the members' parameters, the columns that its model sees.
        """
        return {}

    def members(self, state: State) -> Mapping[str, Any]:
        """An ensemble's fitted members, by name."""
        raise SpecError(
            f"A {self.name} model has no members. bagging(), voting() and stacking() do."
        )

    def event_args(self, args: Args) -> Collection[str]:
        """The given arguments whose meaning depends on which of two classes is the event."""
        return ()

    def gives_probabilities(self, args: Args) -> bool:
        """Whether a classifier with these arguments predicts probabilities."""
        return True

    def held_out(self, args: Args) -> float:
        """The share of the training rows to set aside before the preprocessor learns."""
        return 0

    def data_key(self, args: Args, run: Run) -> str:
        """All that the result of `prepare` depends on, beside the rows."""
        return repr([args.get(name) for name in self.data_args])

    @abstractmethod
    def prepare(self, train: Design, args: Args, run: Run) -> Native:
        """The training rows in the library's own form. It is reused, by one thread at a time."""

    @abstractmethod
    def fit(self, data: Native, train: Design, args: Args, run: Run) -> State:
        """Fit a model."""

    @abstractmethod
    def predict(self, state: State, rows: Design, run: Run) -> Prediction:
        """Predict one row or more."""

    def path_params(self, args: Args) -> Collection[str]:
        """The arguments whose values can all be scored from one fit, given the others."""
        return ()

    def path_branch(self, args: Args) -> Hashable:
        """What else fits must share for one to be read off another."""
        return None

    def covering(self, points: Sequence[Args]) -> Args:
        """The values of the path parameters whose one fit serves all these points."""
        return {name: max(point[name] for point in points) for name in points[0]}

    def check_point(self, args: Args, point: Args) -> None:
        """Raise unless a fit with these arguments can be read at this point of its path."""
        fitted = {name: args[name] for name in point}
        for name, needed in self.covering([fitted, point]).items():
            if needed != fitted[name]:
                raise SpecError(
                    f"The model was fitted with {name}={fitted[name]}, so it cannot predict for "
                    f"{name}={point[name]}. Fit it again with that value."
                )

    def predict_path(
        self, state: State, rows: Design, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        """Each point's position and predictions, in any order, equal to those of separate fits.

        A point has a value for each of `path_params`.
        """
        raise NotImplementedError

    def own_classes(self, state: State) -> Sequence[Any] | None:
        """The classes in the order that the library gave them, if it was left to choose one."""
        return None

    def out_of_bag(self, state: State) -> Prediction | None:
        """Each training row's prediction from the members that never saw it, if recorded."""
        return None

    def at_penalty(self, state: State, penalty: float) -> State:
        """The model at another penalty."""
        raise SpecError(f"Only glmnet can be read at another penalty, and this is {self.name}.")

    def interval(self, state: State, rows: Design, kind: str, level: float) -> Interval:
        """Intervals of the kind `"conf_int"` or `"pred_int"`."""
        raise SpecError(f"The {self.name} engine gives no intervals. 'lm' and 'glm' do.")

    def coefficients(self, state: State, columns: Encoder, level: float | None) -> Columns:
        """The table that `tidy` gives, with intervals if they have a level."""
        raise SpecError(f"The {self.name} engine has no coefficients to tidy. Try vi().")

    def summary(self, state: State) -> Mapping[str, Any]:
        """The measures of fit that `glance` gives."""
        raise SpecError(f"The {self.name} engine has nothing to glance at. Try fit_resamples().")

    def effects(self, state: State, columns: Encoder) -> Floats | None:
        """Each column's importance with a sign, if the model has one direction for it."""
        return None

    def importance(self, state: State, columns: Encoder) -> Floats:
        """The importance of each column."""
        if (effects := self.effects(state, columns)) is not None:
            return np.abs(effects)
        raise SpecError(
            f"The {self.name} engine has no measure of importance of its own. "
            "Use method='permute', with train=data."
        )

    def contributions(self, state: State, rows: Design, run: Run) -> Floats:
        """SHAP values by row, then by margin if there are several, then by column and the bias."""
        raise SpecError(
            f"The {self.name} engine has no SHAP values; xgboost, lightgbm and catboost do. "
            "vi(method='permute') works for any model."
        )

    def alike(self, state: State, column: int, values: Floats) -> Floats:
        """For some values of a column, keys that are equal where no prediction would differ."""
        return values

    def extract(self, state: State, columns: Encoder) -> Any:
        """The library's own object, as a copy that the user may change."""
        return deepcopy(state)


class Booster(Engine[Native, State]):
    """An engine that fits in rounds. Early stopping and cancellation are written above it."""

    @abstractmethod
    def rounds(
        self, data: Native, train: Design, args: Args, run: Run
    ) -> Iterator[tuple[State, int]]:
        """Grow up to `args["trees"]` rounds, yielding one growing state and its count so far."""

    @abstractmethod
    def follow(self, state: State, rows: Design, run: Run) -> Callable[[int], Prediction]:
        """A function from a count of rounds to predictions. The state may still be growing.

        Counts never fall, so each call should do only the work of the new rounds.
        """

    @abstractmethod
    def cut(self, state: State, rounds: int) -> State:
        """The model of the first rounds only."""

    def finish(self, state: State, run: Run) -> State:
        """The state once it has stopped growing, without what only growing needed."""
        return state

    def watch(
        self, state: State, rows: Design, args: Args, run: Run
    ) -> Callable[[range], Sequence[float]]:
        """A function from the counts of the newest rounds to their losses; lower is better."""
        predict = self.follow(state, rows, run)
        return lambda counts: [_loss(rows, predict(count)) for count in counts]

    def watched_rounds(
        self, data: Native, train: Design, watch: Design, args: Args, run: Run
    ) -> Iterator[tuple[State, Sequence[float]]]:
        """`rounds`, with the losses of the newest rounds on the watched rows."""
        loss_of, done = None, 0
        for state, grown in self.rounds(data, train, args, run):
            loss_of = loss_of or self.watch(state, watch, args, run)
            yield state, loss_of(range(done + 1, grown + 1))
            done = grown

    def held_out(self, args: Args) -> float:
        """`validation`, which is 0.1 if only `stop_iter` is given."""
        return float(args.get("validation", 0.1 if "stop_iter" in args else 0))

    def path_params(self, args: Args) -> Collection[str]:
        """`trees`, unless a subclass knows that later rounds change earlier ones."""
        return ("trees",)

    def fit(self, data: Native, train: Design, args: Args, run: Run) -> State:
        """Grow every round."""
        last = deque[State](maxlen=1)
        for state, _ in self.rounds(data, train, args, run):
            run.check()
            last.append(state)
        return self.finish(last[0], run)

    def predict_path(
        self, state: State, rows: Design, points: Sequence[Args], run: Run
    ) -> Iterator[tuple[int, Prediction]]:
        """Predict the counts of trees in rising order."""
        return by_rising_trees(self.follow(state, rows, run), points)


def by_rising_trees(
    predict: Callable[[int], Prediction], points: Sequence[Args]
) -> Iterator[tuple[int, Prediction]]:
    """Each point's position and predictions, from a function whose counts must never fall."""
    for position, point in sorted(enumerate(points), key=lambda each: each[1]["trees"]):
        yield position, predict(point["trees"])


def _loss(rows: Design, prediction: Prediction) -> float:
    if prediction.prob is None:
        return float(np.sqrt(np.average((prediction.estimate - rows.y) ** 2, weights=rows.weights)))
    chances = np.maximum(prediction.prob[np.arange(len(rows)), rows.y], np.finfo(float).eps)
    return float(np.average(-np.log(chances), weights=rows.weights))
