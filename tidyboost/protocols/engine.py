"""`Engine`, the base class of everything that fits a model."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoding
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.rescaling import Invariance
from tidyboost.errors import SpecError
from tidyboost.params.ranges import Parameter, fingerprint
from tidyboost.protocols.inspection import InspectionMixin, State
from tidyboost.runtime.context import FitContext

Args: TypeAlias = Mapping[str, Any]
"""A model's arguments: each under its main name if it has one, and otherwise the library's."""

Native = TypeVar("Native")


class Engine(ABC, InspectionMixin[State], Generic[Native, State]):
    """The base class of engines. An engine fits one kind of model with one library.

    A subclass needs a `name` and three methods: `prepare`, `fit` and `predict`. tidyboost reads and
    validates the data, encodes it, and checks the predictions. The other attributes and methods
    have defaults. Add the class to a model with `register_engine`, and test it with `check_engine`.

    One instance serves every fit, on several threads at once, so it must keep nothing on `self`.
    What a fit learns is its *state*, which `fit` returns and `predict` is given.

    It is an error for `predict` to give classes without probabilities, unless `gives_probabilities`
    returns False, and for a probability to be outside 0 to 1. Each error names its cause.

    Attributes:
        name: The engine's name in messages.
        modes: The modes that it supports. Default: classification and regression.
        encoding: How categorical predictors become columns: "dummy" (the default, R's contrasts),
            "one_hot", "codes" (one column of level numbers) or "labels" (codes, and the text).
        supports_missing: Whether predictors may be NaN. If not, such rows never reach the engine.
        supports_sparse: Whether it reads `sparse()` when the training rows are `is_sparse`. If not,
            a fit whose dense matrix would not fit in memory is refused.
        takes_weights: Whether it uses case weights. If not, a weighted fit is refused.
        supports_offset: Whether `fit` and `predict` add the rows' `offset`, on the scale of the
            link. If not, a fit with an offset is refused.
        supports_fractional_indicators: Whether a dummy column's value between 0 and 1 has an
            effect between those of 0 and 1, as it does in a linear model and not in a tree.
        supports_no_predictors: Whether it can fit a model with only an intercept.
        float32: Whether the library rounds predictors to 32 bits.
        float32_only: Whether it asks only for 32-bit matrices, which lets folds copy less.
        threaded: Whether one large fit can keep many cores busy.
        native_names: The main arguments that it takes, each with the library's name for it. Any
            other is refused. A main argument is one of the model's function, such as `penalty`.
        converted: The main arguments whose units differ from those of the library's argument.
        aliases: Other spellings of the library's names, each with the name that it stands for.
        defaults: The values of the arguments that the user leaves out, by their keys in `args`.
        ranges: Tuning ranges that replace or add to the model's, by their keys in `args`.
        data_args: The arguments that `prepare` reads. Candidates share its result only if they
            agree on these. Default: None, which stands for all the arguments.
    """

    modes: ClassVar[Collection[Mode]] = ("classification", "regression")
    encoding: Encoding = "dummy"
    supports_missing: bool = False
    supports_sparse: bool = False
    takes_weights: bool = True
    supports_offset: bool = False
    supports_fractional_indicators: bool = True
    supports_no_predictors: bool = False
    float32: bool = False
    float32_only: bool = False
    threaded: bool = False
    native_names: ClassVar[Mapping[str, str]] = {}
    converted: ClassVar[Collection[str]] = ()
    aliases: ClassVar[Mapping[str, str]] = {}
    defaults: ClassVar[Args] = {}
    ranges: ClassVar[Mapping[str, Parameter]] = {}
    data_args: ClassVar[Collection[str] | None] = None

    @property
    def engine_classes(self) -> tuple[type, ...]:
        """The classes of the engines that do its work, which tell what libraries it loads."""
        return (type(self),)

    @property
    def fills_levels(self) -> bool:
        """Whether a recipe should encode an unseen level as the average training row."""
        return not self.supports_missing

    def require_weights(self) -> None:
        """Raise unless the engine can use case weights."""
        if not self.takes_weights:
            raise SpecError(
                f"The {self.name} engine cannot use case weights. Choose another engine."
            )

    def check_offset(self, args: Args, outcome: Outcome) -> None:
        """Raise unless a fit with these arguments can use an offset.

        It is called once before any fitting, so `args` may still hold `tune()` placeholders.
        """
        if not self.supports_offset:
            raise SpecError(
                f"The {self.name} engine cannot use an offset. Choose a linear model or a "
                "boost_tree() with xgboost, lightgbm or catboost, or make the column a predictor."
            )

    def native_args(self) -> Collection[str]:
        """List the engine-specific arguments that `set_engine` accepts, beyond `native_names`."""
        return ()

    def translate(self, args: Args) -> dict[str, Any]:
        """Rename the arguments to the library's names, except those that are `converted`.

        Args:
            args: The model's arguments, as `fit` is given them.

        Returns:
            A dict of the same values, under the library's names.

        Examples:
            >>> tb.boost_tree().load_engine().translate({"tree_depth": 2})
            {'max_depth': 2}
        """
        return {k if k in self.converted else self.native_names.get(k, k): args[k] for k in args}

    def library_args(self, args: Args) -> dict[str, Any]:
        """Return the arguments to pass on to the library: not those that tidyboost acts on."""
        internal = {"event_level", "stop_iter", "validation", "counts", *self.converted}
        return self.translate({key: args[key] for key in args if key not in internal})

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """Return `ranges`. Override this if one argument changes the units of another."""
        return self.ranges

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise, before any fitting, if the arguments do not suit each other or the outcome."""
        return

    def text_columns(self, rows: Dataset) -> Collection[str]:
        """List the predictors that it reads as free text, which are not validated as levels."""
        return ()

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Raise if the whole table holds more classes than the engine can take."""

    def event_args(self, args: Args) -> Collection[str]:
        """List the given arguments whose meaning depends on which class is the event."""
        return ()

    def gives_probabilities(self, args: Args) -> bool:
        """Whether a classifier with these arguments predicts probabilities."""
        return True

    def held_out(self, args: Args) -> float:
        """Return the fraction of training rows to hold out before the preprocessor is fitted."""
        return 0

    def compile_seconds(self, args: Args, outcome: Outcome) -> float:
        """Estimate how long the first such fit waits for code to compile. It is usually 0."""
        return 0.0

    def outcome_invariance(self, args: Args) -> Invariance:
        """Say how a numeric outcome may be rescaled, if its units would cost the library precision.

        An engine that allows rescaling converts its own arguments, by `DesignMatrix.rescaling`.
        Predictions, SHAP values and leaves are converted back for it, so its link function must be
        the identity.
        """
        return "none"

    def predictor_invariance(self, args: Args) -> Invariance:
        """Say how predictors may be rescaled, if 32 bits would merge their values."""
        return "shift_and_scale" if self.float32 else "none"

    def data_key(self, args: Args, context: FitContext) -> str:
        """Return the cache key of `prepare`: all that its result depends on, besides the rows."""
        names = args if self.data_args is None else self.data_args
        return repr(fingerprint({name: args.get(name) for name in names}))

    @abstractmethod
    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Native:
        """Convert the training rows to the library's own form, and do any work that fits share.

        A search calls this once for each fold and thread, and gives the result to the `fit` of
        the candidates that agree on `data_args`.
        """

    @abstractmethod
    def fit(self, data: Native, train: DesignMatrix, args: Args, context: FitContext) -> State:
        """Train a model.

        Args:
            data: What `prepare` returned. Other fits share it, so do not change it.
            train: The training rows, with the outcome in `y` and any case weights in `weights`.
            args: The model's arguments, with the engine's `defaults` filled in.
            context: The `seed` for anything random, and the number of `threads` to use.

        Returns:
            The state: everything that `predict` needs.

        Examples:
            >>> class Mean(tb.extend.Engine):
            ...     def fit(self, data, train, args, context):
            ...         return np.average(train.y, weights=train.weights)
        """

    @abstractmethod
    def predict(self, state: State, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Predict one or more rows.

        Args:
            state: What `fit` returned.
            rows: The rows, whose columns are encoded as those of the training rows were.
            context: The number of `threads` to use.

        Returns:
            `Prediction(numbers)` in regression. In classification,
            `Prediction.of_probabilities(matrix)`, with a column for each class of `train.y`.

        Examples:
            >>> class Line(tb.extend.Engine):
            ...     def predict(self, state, rows, context):
            ...         intercept, slopes = state
            ...         return tb.extend.Prediction(intercept + rows.matrix() @ slopes)
        """

    def path_params(self, args: Args) -> Collection[str]:
        """List the arguments, such as `trees`, whose values can all be scored from one fit."""
        return ()

    def path_branch(self, args: Args) -> Hashable:
        """Return anything else that candidates must agree on in order to share a fit."""
        return None

    def covering(self, points: Sequence[Args]) -> Args:
        """Return the values of the path parameters whose one fit serves all these points."""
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
        self, state: State, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Yield each point's position and predictions, in any order, equal to a separate fit's.

        A point is a dict with a value for each of `path_params`.
        """
        raise NotImplementedError
