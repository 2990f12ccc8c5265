"""Many workflows, searched and ranked as one."""

from tidyboost.workflow_sets.making import as_workflow_set, workflow_set
from tidyboost.workflow_sets.type import WorkflowSet

__all__ = ["WorkflowSet", "as_workflow_set", "workflow_set"]
