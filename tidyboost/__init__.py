"""tidymodels for Python: specify, resample, tune and explain models through one interface.

Every public name is available here, and is listed in the `__all__` of the layer that defines it.
`tidyboost.datasets` has example data, and `tidyboost.extend` has what you need to add an engine,
a model, a recipe step, a metric or a search strategy.
"""

import importlib as _importlib
import types as _types
import typing as _typing

from tidyboost import datasets as datasets
from tidyboost import extend as extend
from tidyboost import r_names as _r_names
from tidyboost.automl import *
from tidyboost.conformal import *
from tidyboost.data import *
from tidyboost.engines import *
from tidyboost.ensembles import *
from tidyboost.errors import *
from tidyboost.evaluation import *
from tidyboost.fitted import *
from tidyboost.generics import *
from tidyboost.models import *
from tidyboost.params import *
from tidyboost.plots import *
from tidyboost.recipes import *
from tidyboost.resampling import *
from tidyboost.results import *
from tidyboost.saving import *
from tidyboost.scoring import *
from tidyboost.seeds import *
from tidyboost.tailors import *
from tidyboost.tuning import *
from tidyboost.workflow_sets import *
from tidyboost.workflows import *

__version__ = "0.4.0"

if not _typing.TYPE_CHECKING:
    # Layers stay out, so that `from tidyboost import *` cannot replace a script's `data`.
    __all__ = ["datasets"] + [
        name
        for name, value in globals().items()
        if not name.startswith("_") and not isinstance(value, _types.ModuleType)
    ]

    def __getattr__(name: str) -> object:
        if name == "mlflow":  # which takes seconds to import, and may not be installed
            return _importlib.import_module("tidyboost.mlflow")
        _r_names.refuse(name)
        if name.startswith(("step_", "update_role")) and name in vars(Recipe):
            raise AbsentNameError(f"{name} is a method only: write x.{name}(...).", name=None)
        raise AttributeError(f"module 'tidyboost' has no attribute {name!r}")
