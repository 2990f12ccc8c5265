"""Everything needed to add an engine, a model, a recipe step, a metric or a search strategy.

"Extending tidyboost" in the manual has a worked example of each.
"""

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.engines.registry import register_engine
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.extend.conformance import EngineCheckError, check_engine, engine_checks
from tidyboost.extend.survival import split_times
from tidyboost.extend.user_models import register_model
from tidyboost.protocols.booster import Booster
from tidyboost.protocols.engine import Engine
from tidyboost.recipes.custom import Step, register_step
from tidyboost.runtime.context import FitContext
from tidyboost.scoring import (
    class_metric,
    event_metric,
    numeric_metric,
    prob_metric,
    ranking_metric,
)
from tidyboost.tuning.losses import fold_losses
from tidyboost.tuning.setup import new_search, start

__all__ = [
    "Booster",
    "DesignMatrix",
    "Engine",
    "EngineCheckError",
    "Evaluator",
    "FitContext",
    "Outcome",
    "Prediction",
    "Step",
    "check_engine",
    "class_metric",
    "engine_checks",
    "event_metric",
    "fold_losses",
    "new_search",
    "numeric_metric",
    "prob_metric",
    "ranking_metric",
    "register_engine",
    "register_model",
    "register_step",
    "split_times",
    "start",
]
