"""What the server says about its model, which must be nothing about a training row.

Pages render a schema's titles and descriptions as Markdown, so no name or level goes into those.
"""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import pandas as pd

from tidyboost.data.levels import label
from tidyboost.data.schema import Field
from tidyboost.serving.inputs import input_fields, type_of
from tidyboost.serving.predictors import Predictor, base_models

Json = dict[str, Any]

_MAX_SHOWN_LEVELS = 20
_R_CLASSES = {"numeric": "numeric", "logical": "logical", "date": "Date"}
_JSON_TYPES = {"numeric": "number", "logical": "boolean"}


def public_fields(model: Predictor) -> dict[str, Field]:
    """The inputs, with levels only where a few were declared as categories.

    The levels of plain text are values from the training rows, which may be names or IDs. So are
    those of a column that is no predictor, and those that name the series of a history.
    """
    fields: dict[str, Field] = {}
    for each in base_models(model):
        roles = getattr(each.workflow.extract_preprocessor(), "roles", {})
        saved = cast(Any, each).for_saving()  # which drops the levels that are read as documents
        for name, field in input_fields(saved).items():
            category = not field.text and len(field.levels) <= _MAX_SHOWN_LEVELS
            shown = category and "predictor" in roles.get(name, ["predictor"])
            fields[name] = (
                field if shown and each.rows_are_independent else replace(field, levels=())
            )
    return fields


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
    """The JSON Schema of a request. Levels are examples, since `predict` takes others too."""
    properties = {}
    for name, field in fields.items():
        kind = type_of(field)
        own: Json = {"type": [_JSON_TYPES.get(kind, "string"), "null"]}
        if kind == "date":
            own["format"] = "date" if field.zone is None else "date-time"
        if kind == "duration":
            own["format"] = "duration"
        if field.levels:
            own["examples"] = [label(level) for level in field.levels]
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
    kind, details = _R_CLASSES.get(type_of(field), "character"), cast(Any, [])
    if field.levels:
        kind = "ordered" if field.ordered else "factor"
        details = {"levels": [label(level) for level in field.levels]}
    elif field.zone is not None:
        kind, details = "POSIXct", {"tzone": str(field.zone)}
    return {"type": kind, "example": None, "details": details}


def _rows(properties: Json) -> Json:
    row = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "array", "items": row}
