"""Many workflows, searched and ranked as one."""

from tidyboost.workflow_sets._workflow_set import WorkflowSet
from tidyboost.workflow_sets.constructors import as_workflow_set, workflow_set

__all__ = ["WorkflowSet", "as_workflow_set", "workflow_set"]
