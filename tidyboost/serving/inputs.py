"""The columns of a table that a model needs in order to predict."""

import pandas as pd

from tidyboost.data.schema import Field
from tidyboost.errors import DataError
from tidyboost.fitting.prediction import read_batch
from tidyboost.fitting.state import FitState
from tidyboost.serving.predictors import Predictor, base_models


def input_schema(model: Predictor, /) -> pd.DataFrame:
    """List the columns that new data must have, with the types that they had in training.

    These are the table's own columns, before any formula or recipe. The outcome and case weights
    are not listed, nor is an ID column unless a step makes a predictor from it.

    Args:
        model: A fitted model, a fitted stack or a conformal model.

    Returns:
        A data frame with a row for each column, in the training table's order. `column` is its
        name. `type` is "numeric", "nominal", "text" (documents), "logical", "date" or "duration".
        `levels` is a tuple of the levels that the model knows, which is empty unless the column is
        nominal. `time_zone` is missing unless the column has times in a zone.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "g": list("abab"), "y": [2.0, 5, 5, 9]})
        >>> tb.linear_reg().fit("y ~ log(x) + g", train).input_schema()
          column     type  levels time_zone
        0      x  numeric      ()       NaN
        1      g  nominal  (a, b)       NaN
    """
    rows = [
        (name, type_of(field), field.levels, field.zone and str(field.zone))
        for name, field in input_fields(model).items()
    ]
    table = pd.DataFrame(rows, columns=["column", "type", "levels", "time_zone"], dtype=object)
    return table.astype({"column": "str", "type": "str", "time_zone": "str"})


def input_fields(model: Predictor) -> dict[str, Field]:
    """The training type of each column that predicting needs."""
    fields: dict[str, Field] = {}
    for each in base_models(model):
        inputs = each.reader.inputs
        needed = set(inputs.to_predict([name for name in inputs.optional if _needs(each, name)]))
        fields |= {name: own for name, own in each.reader.schema.fields.items() if name in needed}
    return fields


def _needs(model: FitState, optional: str) -> bool:
    """Whether the recipe makes a predictor from a column that is not one, such as an ID."""
    inputs = model.reader.inputs
    others = pd.DataFrame(columns=inputs.to_predict(inputs.optional - {optional}))
    try:
        read_batch(model, others)
    except DataError:
        return True
    return False


def type_of(field: Field) -> str:
    """The name of a column's type in `input_schema`."""
    if field.duration:
        return "duration"
    return "text" if field.text and not field.levels else field.kind
