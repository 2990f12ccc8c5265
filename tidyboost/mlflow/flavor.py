"""Log a model's own file to MLflow, with a signature and its requirements, and load it again."""

import json
import tempfile
import warnings
from collections.abc import Iterable
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.models.model import ModelInfo
from mlflow.types.schema import AnyType, ColSpec, Schema

from tidyboost.arguments import distinct_numbers, number, proportion
from tidyboost.data.outcome import EvalTime
from tidyboost.data.schema import Field
from tidyboost.errors import SavedFileError, SpecError
from tidyboost.mlflow import pyfunc
from tidyboost.saving import load, save
from tidyboost.serving.inputs import input_fields
from tidyboost.serving.predictions import no_predictions
from tidyboost.serving.predictors import Predictor, require_predictor

_PINNED = ("numpy", "pandas", "scipy", "scikit-learn", "xgboost", "lightgbm", "catboost", "skops")
_ANY = AnyType()  # type: ignore[no-untyped-call]
_CLASS_TYPES = {"integer": "long", "floating": "double", "boolean": "boolean", "string": "string"}


def log_model(
    model: Predictor,
    /,
    name: str = "model",
    *,
    level: float | None = None,
    eval_time: EvalTime = None,
    trusted: Iterable[str] | None = None,
    **options: Any,
) -> ModelInfo:
    """Log a model to MLflow, as the file that `save` writes. It holds no pickle.

    `mlflow.pyfunc.load_model` then gives a model that predicts classes with their probabilities,
    or numbers with any prediction intervals.

    Args:
        model: A fitted model, a fitted stack or a conformal model.
        name: The model's name in MLflow. Default: "model".
        level: The level of the prediction intervals. Default: 0.95, or a conformal model's own.
        eval_time: In censored regression, the times at which to give the probability of survival.
            Default: none.
        trusted: As in `load`, for a model that holds a scikit-learn estimator. It is stored with
            the model, for `mlflow.pyfunc`. Default: such a model is refused.
        **options: Further arguments of `mlflow.pyfunc.log_model`, such as `registered_model_name`,
            `tags`, `signature` or `extra_pip_requirements`.

    Returns:
        MLflow's `ModelInfo`, whose `model_uri` loads the model.

    Examples:
        >>> model = tb.linear_reg().fit("Y ~ X", tb.datasets.sine())
        >>> with mlflow.start_run():
        ...     info = tb.mlflow.log_model(model)
        >>> mlflow.pyfunc.load_model(info.model_uri).predict({"X": 1.5}).columns.tolist()
        ['.pred', '.pred_lower', '.pred_upper']
    """
    if taken := options.keys() & {"loader_module", "data_path", "model_config", "python_model"}:
        raise SpecError(f"log_model() decides `{min(taken)}` itself. Leave it out.")
    predictions = no_predictions(require_predictor(model), level, eval_time)
    trusted = trusted if trusted is None or isinstance(trusted, str) else list(trusted)
    times = None if eval_time is None else list(distinct_numbers("eval_time", eval_time, number))
    config = {"level": level and proportion("level", level), "eval_time": times, "trusted": trusted}
    defaults: dict[str, Any] = {"signature": _signature(model, predictions)}
    if not options.keys() & {"pip_requirements", "conda_env"}:
        extra = options.pop("extra_pip_requirements", None) or []
        if isinstance(extra, str):  # MLflow takes one string for the path of a file
            extra = [f"-r {extra}"]
        defaults["pip_requirements"] = [*_requirements(), *extra]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        # An example would be a row of someone's data.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        path = str(Path(folder, "model.zip"))
        save(model, path)
        load(path, trusted=trusted)  # so that nothing is logged that pyfunc would refuse
        info: ModelInfo = mlflow.pyfunc.log_model(
            name=name,
            loader_module=pyfunc.__name__,
            data_path=path,
            model_config=config,
            **defaults | options,
        )
    return info


def load_model(model_uri: str, *, trusted: Iterable[str] | None = None) -> Any:
    """Load the tidyboost model that `log_model` logged. Like `load`, this runs none of its code.

    Args:
        model_uri: Where MLflow has the model, such as "models:/churn/1".
        trusted: As in `load`. Default: a model that holds a scikit-learn estimator is refused.

    Returns:
        The fitted model, stack or conformal model.

    Examples:
        >>> with mlflow.start_run():
        ...     info = tb.mlflow.log_model(tb.linear_reg().fit("Y ~ X", tb.datasets.sine()))
        >>> tb.mlflow.load_model(info.model_uri).tidy()["term"].tolist()
        ['(Intercept)', 'X']
    """
    with tempfile.TemporaryDirectory() as folder:
        local = mlflow.artifacts.download_artifacts(model_uri, dst_path=folder)
        flavor = Model.load(local).flavors.get("python_function", {})
        if flavor.get("loader_module") != pyfunc.__name__:
            raise SavedFileError(
                f"{model_uri!r} is not a tidyboost model. Try mlflow.pyfunc.load_model()."
            )
        return load(Path(local, "data", "model.zip"), trusted=trusted)


def _signature(model: Predictor, predictions: pd.DataFrame) -> ModelSignature:
    """Name every column, and give it a type wherever MLflow would still take the training table.

    MLflow's "double" refuses 64-bit integers, its "string" a categorical, its "boolean" a missing
    value and its "datetime" a time zone. So those columns are "any", and the model checks them.
    """
    inputs = [
        ColSpec("string" if field.text or _has_alike_numbers(field) else _ANY, name)
        for name, field in input_fields(model).items()
    ]
    outputs = [ColSpec(_output_type(values), str(name)) for name, values in predictions.items()]
    return ModelSignature(Schema([*inputs]) if inputs else None, Schema([*outputs]))


def _has_alike_numbers(field: Field) -> bool:
    """Whether levels such as "007" and "7" would become one, if MLflow read them from CSV."""
    levels = pd.Series([level for level in field.levels if isinstance(level, str)], dtype=object)
    return not pd.to_numeric(levels, errors="coerce").dropna().is_unique


def _output_type(values: "pd.Series[Any]") -> Any:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return "double"
    return _CLASS_TYPES.get(values.dtype.categories.inferred_type, _ANY)


def _requirements() -> list[str]:
    """The installed versions of the libraries that predict, and where tidyboost came from.

    tidyboost is never named by itself, since pip would then fetch whatever PyPI has by that name.
    """
    found = [
        f"{name}=={own.version}" for name in _PINNED for own in [*distributions(name=name)][:1]
    ]
    for own in [*distributions(name="tidyboost")][:1]:
        if origin := json.loads(own.read_text("direct_url.json") or "{}"):
            vcs = origin.get("vcs_info")
            url = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]
            found.append(f"tidyboost @ {url}")
    return found
