"""Workflow sets: many combinations of preprocessor and model, tuned and compared together."""

from tidyboost.workflow_sets._workflow_set import WorkflowSet, as_workflow_set, workflow_set

__all__ = ["WorkflowSet", "as_workflow_set", "workflow_set"]
