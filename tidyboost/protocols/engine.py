"""The base class of engines. An engine says what is particular to its library."""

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
from tidyboost.params.ranges import Parameter
from tidyboost.protocols.inspection import InspectionMixin, State
from tidyboost.runtime.context import FitContext

Args: TypeAlias = Mapping[str, Any]
"""A model's settings: under tidymodels' name where it has one, and otherwise the library's."""

Native = TypeVar("Native")


class Engine(ABC, InspectionMixin[State], Generic[Native, State]):
    """Fits one kind of model with one library. Engines hold no state of their own.

    Attributes:
        name: What messages call it.
        modes: The modes that it has.
        encoding: How it takes levels.
        supports_missing: Whether predictors may be missing. If not, such rows never reach it.
        takes_weights: Whether it can use case weights.
        supports_fractional_indicators: Whether an indicator between 0 and 1 counts as between.
        supports_no_predictors: Whether it can fit a model with no predictors.
        float32: Whether it rounds predictors to 32 bits.
        float32_only: Whether it asks for no matrix but one of 32 bits, which lets folds copy less.
        threaded: Whether one large fit can keep many cores busy.
        native_names: The library's name for each main argument. Any other is refused.
        converted: The main arguments whose units are not those of their native names.
        aliases: Other spellings of the library's names.
        defaults: R's defaults, by their keys in `Args`.
        ranges: Tuning ranges that replace or add to the model's, by their keys in `Args`.
        data_args: The arguments that `prepare` reads, which key the cache of its result.
    """

    modes: ClassVar[Collection[Mode]] = ("classification", "regression")
    encoding: Encoding = "dummy"
    supports_missing: bool = False
    takes_weights: bool = True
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
    data_args: ClassVar[Collection[str]] = ()

    @property
    def engine_classes(self) -> tuple[type, ...]:
        """The classes of the engines that do its work, and so the libraries that it loads."""
        return (type(self),)

    @property
    def fills_levels(self) -> bool:
        """Whether a recipe should code an unknown level as the average training row."""
        return not self.supports_missing

    def require_weights(self) -> None:
        """Raise unless the engine can use case weights."""
        if not self.takes_weights:
            raise SpecError(
                f"The {self.name} engine cannot use case weights. Choose another engine."
            )

    def native_args(self) -> Collection[str]:
        """The further names that `set_engine` accepts."""
        return ()

    def translate(self, args: Args) -> dict[str, Any]:
        """The arguments under the library's names, but for those that are `converted`."""
        return {k if k in self.converted else self.native_names.get(k, k): args[k] for k in args}

    def library_args(self, args: Args) -> dict[str, Any]:
        """What can be passed on as it is: `translate`, less what tidyboost itself acts on."""
        ours = {"event_level", "stop_iter", "validation", "counts", *self.converted}
        return self.translate({key: args[key] for key in args if key not in ours})

    def ranges_given(self, args: Args) -> Mapping[str, Parameter]:
        """`ranges`, unless one argument changes the units of another."""
        return self.ranges

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise, before any fitting, if the arguments do not suit each other or the outcome."""
        return

    def text_columns(self, rows: Dataset) -> Collection[str]:
        """The predictors that it reads as free text, which are not checked as levels are."""
        return ()

    def check_classes(self, outcome: Outcome, rows: Dataset) -> None:
        """Raise if the whole table holds more classes than the engine can take."""

    def event_args(self, args: Args) -> Collection[str]:
        """The given arguments whose meaning depends on which of two classes is the event."""
        return ()

    def gives_probabilities(self, args: Args) -> bool:
        """Whether a classifier with these arguments predicts probabilities."""
        return True

    def held_out(self, args: Args) -> float:
        """The share of the training rows to set aside before the preprocessor learns."""
        return 0

    def outcome_invariance(self, args: Args) -> Invariance:
        """How a numeric outcome may be rescaled, if its units would cost the library precision.

        An engine that allows any converts its own arguments, by `DesignMatrix.rescaling`. Predictions,
        SHAP values and leaves are converted back for it, so its link must be the identity.
        """
        return "none"

    def predictor_invariance(self, args: Args) -> Invariance:
        """How predictors may be rescaled, if 32 bits would merge their values. Trees allow any."""
        return "shift_and_scale" if self.float32 else "none"

    def data_key(self, args: Args, context: FitContext) -> str:
        """All that the result of `prepare` depends on, beside the rows."""
        return repr([args.get(name) for name in self.data_args])

    @abstractmethod
    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Native:
        """The training rows in the library's own form. It is reused, by one thread at a time."""

    @abstractmethod
    def fit(self, data: Native, train: DesignMatrix, args: Args, context: FitContext) -> State:
        """Fit a model."""

    @abstractmethod
    def predict(self, state: State, rows: DesignMatrix, context: FitContext) -> Prediction:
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
        self, state: State, rows: DesignMatrix, points: Sequence[Args], context: FitContext
    ) -> Iterator[tuple[int, Prediction]]:
        """Each point's position and predictions, in any order, equal to those of separate fits.

        A point has a value for each of `path_params`.
        """
        raise NotImplementedError
