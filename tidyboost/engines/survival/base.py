"""What the Cox and parametric engines share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode
from tidyboost.protocols.engine import Args, Engine
from tidyboost.runtime.context import FitContext


@dataclass(frozen=True, eq=False)
class SurvivalState:
    """A fitted linear model of censored times.

    Attributes:
        coefficients: Any intercept's, then each column's. One that is not `kept` is 0.
        errors: Their standard errors.
        summary: What `glance` reports. It is empty in a fit that is only scored.
    """

    coefficients: Floats
    kept: NDArray[np.bool_]
    errors: Floats
    summary: Mapping[str, float]

    def linear_predictor(self, rows: DesignMatrix) -> Floats:
        """Each row's columns times their coefficients, plus any intercept and offset."""
        intercept, slopes = np.split(self.coefficients, [len(self.coefficients) - rows.width])
        return np.asarray(rows.matrix(order="F") @ slopes + intercept.sum() + offset_of(rows))

    def reported(self, values: Floats) -> Floats:
        """A value for each coefficient, with NaN for those of collinear columns."""
        return np.where(self.kept, values, np.nan)


State = TypeVar("State", bound=SurvivalState)


class SurvivalEngine(Engine[None, State]):
    """The base class of the two engines that are named after R's survival package."""

    name = "survival"
    modes: ClassVar[tuple[Mode, ...]] = ("censored regression",)
    data_args = ()
    supports_no_predictors = True
    supports_offset = True

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> None:
        """Cache nothing, since the arguments decide which rows count."""

    def summary(self, state: State) -> Mapping[str, Any]:
        """The measures of fit."""
        return state.summary

    def effects(self, state: State, encoder: Encoder) -> Floats:
        """Each column's test statistic, whose sign is its coefficient's."""
        statistics = self.coefficients(state, encoder, None)["statistic"]
        end = len(state.coefficients)
        return np.asarray(np.nan_to_num(statistics[end - encoder.width : end]))


def offset_of(rows: DesignMatrix) -> Floats:
    """The rows' offsets, which are 0 if the model has none."""
    return np.zeros(len(rows)) if rows.offset is None else rows.offset
