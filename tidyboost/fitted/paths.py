"""Predict at several values of a parameter from one fit."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from tidyboost.data.frames import NewData
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError, did_you_mean, listing
from tidyboost.fitted.predicting import prediction_names, read_batch, run_for
from tidyboost.protocols.engine import Args

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


def multi_predict(
    model: "FittedModel",
    /,
    new_data: NewData,
    type: Literal["numeric", "class", "prob"] | None = None,
    **values: Any,
) -> pd.DataFrame:
    """What separate fits with other values of `trees`, `neighbors` or `penalty` would predict.

    The frame has `.row`, the parameters and the predictions, with a row for each data row and
    value. After early stopping, `trees=k` means the best round among the first k.

    Example:
        `model.multi_predict(new, trees=[1, 20, 100])`
    """
    names, points = prediction_names(model, type), path_points(model, values)
    frame, batch = read_batch(model, new_data)
    found = dict(model.trained.predict_path(batch, points, run_for(batch)))
    rows, at = np.divmod(np.arange(len(frame) * len(points)), len(points))
    stacked = Prediction.concatenate([found[position] for position in range(len(points))])
    columns = stacked.take(at * len(frame) + rows).columns(model.outcome)
    shown = values or points[0]
    settings = {name: np.array([point[name] for point in points])[at] for name in shown}
    return pd.DataFrame(
        {".row": rows, **settings, **{name: columns[name] for name in names}}, frame.index[rows]
    )


def path_points(model: "FittedModel", values: Mapping[str, Any]) -> list[Args]:
    """Every combination of some values of path parameters, checked, as points of the path."""
    engine, fitted = model.trained.engine, model.trained.args
    path = list(engine.path_params(fitted))
    for name in values if path else ["any parameter"]:
        if name not in path:
            raise SpecError(
                f"This {engine.name} fit cannot be read at other values of {name!r}."
                + (f"{did_you_mean(name, path)} It can for {listing(path)}." if path else "")
            )
    lists = {n: list(v) if isinstance(v, Iterable) else [v] for n, v in values.items()}
    if empty := [name for name, listed in lists.items() if not listed]:
        raise SpecError(f"{listing(empty)} has no values. Give at least one.")
    spec, points = model.extract_spec_parsnip().marking(lists), []
    for combination in product(*lists.values()):
        args = spec.with_values(dict(zip(lists, combination, strict=True))).engine_args()
        engine.check(args, model.outcome)
        points.append({name: (args if name in lists else fitted)[name] for name in path})
        engine.check_point(fitted, points[-1])
    return list(points)
