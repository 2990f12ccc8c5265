"""A preprocessor and a model, with the verbs that fit and tune them."""

from tidyboost.workflows._workflow import Workflow, workflow
from tidyboost.workflows.preprocessors import workflow_variables

__all__ = ["Workflow", "workflow", "workflow_variables"]
