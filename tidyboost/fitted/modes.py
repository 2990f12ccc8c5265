"""Give a model that allows it the mode that its outcome implies."""

import numpy as np

from tidyboost.data.columns import kind_of
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.reading import Inputs, Reader
from tidyboost.data.sparse_tables import AnyFrame, for_reading
from tidyboost.errors import SpecError
from tidyboost.protocols.workflow import WorkflowLike


def with_inferred_mode(workflow: WorkflowLike, data: AnyFrame) -> WorkflowLike:
    """Choose classification for labels, and regression for fractions. Whole numbers are refused."""
    if not (spec := workflow.extract_spec_parsnip()).infers_mode:
        return workflow
    frame, weights = for_reading(data), workflow.case_weights
    inputs = workflow.extract_preprocessor().inputs(frame, [weights.column] if weights else [])
    if inputs.surv:
        raise SpecError(
            f"auto_ml() cannot model the censored time {inputs.outcome}. Use "
            "proportional_hazards(), survival_reg() or boost_tree('censored regression')."
        )
    only_outcome = Inputs(inputs.outcome, (), inputs.derived)
    y = Reader.learn(only_outcome, frame, RowMetadata.plain(len(frame)), None)[1].y
    if kind_of(y) in ("nominal", "logical"):
        return workflow.update_model(spec.set_mode("classification"))
    if kind_of(y) == "numeric" and len(y) and not (y[np.isfinite(y)] % 1).any():
        raise SpecError(
            f"The outcome {inputs.outcome!r} holds whole numbers, which may be classes or amounts. "
            "Give the model a mode: 'classification' or 'regression'."
        )
    return workflow.update_model(spec.set_mode("regression"))
