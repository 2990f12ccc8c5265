"""What can be explained: a fitted model, or a blend of several."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, TypeAlias, runtime_checkable

import pandas as pd

from tidyboost.data.frames import NewData
from tidyboost.data.prediction import Prediction
from tidyboost.data.schema import Field
from tidyboost.errors import SpecError

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


@runtime_checkable
class Blended(Protocol):
    """Fitted models that each read the table, and whose predictions are blended."""

    def extract_members(self) -> dict[str, "FittedModel"]:
        """The models, by name."""

    def predict(self, new_data: NewData) -> pd.DataFrame:
        """Numbers or classes."""

    def blend(self, answers: Mapping[str, Prediction], rows: int) -> Prediction:
        """One prediction from the models' own."""


Explained: TypeAlias = "FittedModel | Blended"


def readers(model: Explained) -> "list[FittedModel]":
    """The models that read the table. The first speaks for all about the outcome."""
    found = list(model.extract_members().values()) if isinstance(model, Blended) else [model]
    if not found:
        raise SpecError("No member has a weight, so no column matters. Lower the `penalty`.")
    return found


def predictors_of(model: Explained) -> dict[str, Field]:
    """The table's columns that a model needs, with their training types."""
    fields: dict[str, Field] = {}
    for each in readers(model):
        inputs = each.reader.inputs
        names = inputs.sources(inputs.needed())
        fields |= {name: each.reader.schema.fields[name] for name in names}
    return fields
