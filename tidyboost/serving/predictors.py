"""The three kinds of object that predict: a fitted model, a fitted stack and a conformal model."""

from typing import Protocol, TypeAlias

import pandas as pd

from tidyboost.data.frames import NewData
from tidyboost.errors import SpecError
from tidyboost.fitting.state import FitState


class Composite(Protocol):
    """A stack or a conformal model, which predicts by means of other fitted models."""

    def base_models(self) -> list[FitState]:
        """The fitted models that read new data."""

    def all_predictions(self, new_data: NewData, level: float | None) -> pd.DataFrame:
        """Every column that it predicts."""


Predictor: TypeAlias = FitState | Composite


def require_predictor(model: object) -> Predictor:
    """Refuse anything that cannot predict, such as a recipe that `load` returned."""
    if isinstance(model, FitState) or hasattr(type(model), "all_predictions"):
        return model  # type: ignore[return-value]
    raise SpecError(
        f"A {type(model).__name__} cannot predict. Give a fitted model, a fitted stack or a "
        "conformal model."
    )


def base_models(model: Predictor) -> list[FitState]:
    """The fitted models that read new data: the model itself, or those that it holds."""
    return [model] if isinstance(model, FitState) else model.base_models()


def rows_are_independent(model: Predictor) -> bool:
    """Whether a row's prediction is the same whichever rows come with it, as without lags."""
    return all(each.rows_are_independent for each in base_models(model))
