"""What the server says about its model, which must be nothing about a training row.

So it shows no input's levels, which may be names or IDs. Pages render a schema's titles and
descriptions as Markdown, so no column's name goes into those.
"""

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from tidyboost.data.schema import Field
from tidyboost.serving.inputs import type_of
from tidyboost.serving.predictors import Predictor, base_models

Json = dict[str, Any]

_R_CLASSES = {"numeric": "numeric", "logical": "logical", "date": "Date"}
_JSON_TYPES = {"numeric": "number", "logical": "boolean"}


def metadata(model: Predictor) -> Json:
    """The fields of vetiver's `/metadata`."""
    outcomes = [each.outcome for each in base_models(model)[:1]]
    return {
        "user": {"outcome": outcomes[0].name, "mode": outcomes[0].mode} if outcomes else {},
        "version": None,
        "url": None,
        "required_pkgs": ["tidyboost"],
        "python_version": list(sys.version_info),
    }


def prototype(fields: Mapping[str, Field]) -> Json:
    """The inputs' types as R's vetiver gives them, for `cereal::cereal_from_json()`."""
    return {name: _r_type(field) for name, field in fields.items()}


def request_schema(fields: Mapping[str, Field]) -> Json:
    """The JSON Schema of a request."""
    properties = {}
    for name, field in fields.items():
        kind = type_of(field)
        own: Json = {"type": [_JSON_TYPES.get(kind, "string"), "null"]}
        if kind == "date":
            own["format"] = "date" if field.zone is None else "date-time"
        if kind == "duration":
            own["format"] = "duration"
        properties[name] = own
    return _rows(properties)


def response_schema(predictions: pd.DataFrame) -> Json:
    """The JSON Schema of an answer that has these columns."""
    label_types = ["string", "number", "boolean"]
    return _rows(
        {
            name: {"type": [*(label_types if name == ".pred_class" else ["number"]), "null"]}
            for name in predictions.columns
        }
    )


def _r_type(field: Field) -> Json:
    if field.zone is not None:
        return {"type": "POSIXct", "example": None, "details": {"tzone": str(field.zone)}}
    return {"type": _R_CLASSES.get(type_of(field), "character"), "example": None, "details": []}


def _rows(properties: Json) -> Json:
    row = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "array", "items": row}
