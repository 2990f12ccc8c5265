"""Record models and searches in MLflow. This needs the extra `mlflow`."""

import warnings
from importlib import import_module
from importlib.util import find_spec

from tidyboost.errors import MissingExtraError

if find_spec("mlflow") is None:
    raise MissingExtraError.of("mlflow", "tidyboost.mlflow")
with warnings.catch_warnings(action="ignore", category=UserWarning):  # of MLflow's own type hints
    import_module("mlflow.pyfunc")

from tidyboost.mlflow.flavor import load_model as load_model
from tidyboost.mlflow.flavor import log_model as log_model
from tidyboost.mlflow.runs import log_results as log_results
