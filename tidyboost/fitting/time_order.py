"""Order a table's rows by the time that its recipe names, and keep training in the past."""

from dataclasses import replace

from tidyboost.data.dataset import Dataset
from tidyboost.data.periods import time_ranks
from tidyboost.errors import SpecError
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.recipes.history import TimeIndex
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.splits import Plan


def time_of(workflow: WorkflowLike) -> TimeIndex | None:
    """The arguments of `set_time`, if the workflow's recipe has them."""
    preprocessor = workflow.extract_preprocessor()
    return preprocessor.time if isinstance(preprocessor, Recipe) else None


def in_time_order(index: TimeIndex, rows: Dataset) -> Dataset:
    """Give each row its rank in time, so that whatever is held out is the latest periods."""
    if rows.row_metadata.group is not None:
        raise SpecError(
            f"A recipe with {index!r} holds out the latest periods of every series, and not "
            "groups. Leave `group` out, and resample with time_series_cv()."
        )
    order = time_ranks(index.time, rows.x[index.time])
    return replace(rows, row_metadata=replace(rows.row_metadata, order=order))


def require_past(index: TimeIndex, rows: Dataset, plan: Plan) -> None:
    """Raise unless every split of a plan trains only on times before all that it scores."""
    order, times = rows.row_metadata.order, rows.x[index.time]
    assert order is not None
    for split in plan:
        trained, scored = split.analysis_rows, split.assessment_rows
        if len(trained) and order[trained].max() >= order[scored].min():
            raise SpecError(
                f"The split {split.id!r} would train on the future: it has {index.time} "
                f"{times[trained].max()} among its training rows, and scores "
                f"{times[scored].min()}. Split with time_series_cv(data, {index.time!r}) or "
                f"initial_time_split(data, index={index.time!r})."
            )
