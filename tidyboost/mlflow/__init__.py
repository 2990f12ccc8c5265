"""Record models and searches in MLflow. This needs the extra `mlflow`."""

import warnings
from importlib import import_module

from tidyboost.runtime.extras import import_extra

with warnings.catch_warnings(action="ignore", category=UserWarning):  # of MLflow's own type hints
    import_extra("mlflow", "tidyboost.mlflow")
    import_module("mlflow.pyfunc")

from tidyboost.mlflow.flavor import load_model as load_model
from tidyboost.mlflow.flavor import log_model as log_model
from tidyboost.mlflow.runs import log_results as log_results
