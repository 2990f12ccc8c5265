"""Workflows, which combine a preprocessor with a model so that both are fitted in each fold."""

from tidyboost.workflows._workflow import Workflow, workflow
from tidyboost.workflows.preprocessors import workflow_variables

__all__ = ["Workflow", "workflow", "workflow_variables"]
