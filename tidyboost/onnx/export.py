"""Build a model's graph, check it, and write it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tidyboost.data.levels import label
from tidyboost.ensembles import FittedStack
from tidyboost.errors import DataError, listing, wrap_errors
from tidyboost.fitted import FittedModel
from tidyboost.onnx.check import check, made_up_rows
from tidyboost.onnx.graph import DOUBLE, STRING, Tensor, refuse, to_model
from tidyboost.onnx.models import predict
from tidyboost.onnx.numeric import rows_of
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.saving.archive import writing
from tidyboost.serving.inputs import input_fields
from tidyboost.serving.predictors import base_models


def export(model: object, path: str, check_data: object) -> None:
    """Do the work of `to_onnx`."""
    if not isinstance(model, FittedModel | FittedStack):
        refuse("conformal intervals", "Export the model that was given to int_conformal_*()")
    # Both the graph and its check go through unseen and invalid values on purpose.
    with writing(path) as file, caught_warnings(), np.errstate(all="ignore"):
        outputs, fields = _outputs(model), input_fields(model)
        if clashes := [name for name in fields if name in outputs or not name]:
            refuse(f"a column called {listing(clashes)}", "Rename it")
        rows = made_up_rows(fields)
        if check_data is not None:
            rows = base_models(model)[0].reader.frame(check_data)
            if not len(rows):
                raise DataError("`check_data` has no rows. Give it some, or leave it out.")
        expected = model.predict(rows)
        if model.outcome.levels and len(outputs) > 1:
            expected = pd.concat([expected, model.predict(rows, "prob")], axis=1)
        with wrap_errors("ONNX, whose files hold at most 2 GB,"):
            content = to_model(outputs, list(fields)).SerializeToString()
        check(content, fields, rows, expected)
        file.write(content)


def _outputs(model: FittedModel | FittedStack) -> Mapping[str, tuple[Tensor, int]]:
    """Each output with its type, under the name of its column in `predict`."""
    (values, classes, soft), outcome = predict(model), model.outcome
    names = outcome.prediction_names("prob" if classes else outcome.prediction_types[0])
    numbers = {name: (x, DOUBLE) for name, x in zip(names, values.columns(), strict=True)}
    if classes is None:
        return numbers
    labels = np.array([*map(label, outcome.levels), ""], object)[:, None]
    return {".pred_class": (rows_of(labels, classes), STRING), **(numbers if soft else {})}
