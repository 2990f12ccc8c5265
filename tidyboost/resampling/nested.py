"""Plans inside the analysis rows of another plan."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.frames import Table, as_frame
from tidyboost.display import as_html
from tidyboost.errors import SpecError, counted, warn
from tidyboost.resampling.folds import fold_title
from tidyboost.resampling.inner import inner_folds
from tidyboost.resampling.splits import Plan, Source, Split, as_plan
from tidyboost.resampling.strata import Strata
from tidyboost.seeds import derive_seed, resolve_seed

Maker = Callable[[pd.DataFrame], Plan | Split]


@dataclass(frozen=True, eq=False, repr=False)
class NestedPlan:
    """An `outer` plan, and in `inner_resamples` a plan of each of its splits' analysis rows."""

    outer: Plan
    inner_resamples: tuple[Plan, ...]

    def __len__(self) -> int:
        return len(self.outer)

    _repr_html_ = as_html

    def __repr__(self) -> str:
        inner = self.inner_resamples[0].description
        return f"Nested resampling\n  outer: {self.outer.description}\n  inner: {inner}"


def nested_cv(
    data: Table,
    outside: Plan | Split | Maker,
    inside: int | Maker = 5,
    *,
    strata: Hashable = None,
    seed: int | None = None,
) -> NestedPlan:
    """Resample the analysis rows of each split again, for `tune_nested`.

    Args:
        data: The table.
        outside: A plan of the table, or a function that makes one from it.
        inside: A number of folds, which keep the outer plan's groups, order and copies of a row
            together. Or a function that makes a plan from a table, as R's expression does.
        strata: With a number of folds, a column to spread evenly over them.
        seed: With a number of folds, their seed. By default, the last `set_seed` value.

    Example:
        `nested_cv(data, vfold_cv(data, 5), inside=lambda rows: bootstraps(rows, 10))`
    """
    frame = as_frame(data)
    if callable(inside) and (strata is not None or seed is not None):
        raise SpecError("Give `strata` and `seed` to the function in `inside` itself.")
    if isinstance(inside, Plan):
        raise SpecError(
            "`inside` is made anew in each outer split. Give a number of folds, or a function, "
            "as in inside=lambda rows: vfold_cv(rows, 5)."
        )
    outer = _plan_of(frame, outside, "outside").without_apparent()
    if not callable(inside):
        v, seed = whole("inside", inside, 2), resolve_seed(seed)
        return NestedPlan(outer, tuple(_folds(split, v, strata, seed) for split in outer))
    inner = tuple(_made(split, inside) for split in outer)
    if any(_parts_related_rows(split) for plan in inner for split in plan.without_apparent()):
        warn(
            "`inside` puts a group's rows, or a row's copies, on both sides of a split, so it "
            "favours models that overfit. A number of folds, as in inside=5, keeps them together."
        )
    return NestedPlan(outer, inner)


def _plan_of(frame: pd.DataFrame, given: Plan | Split | Maker, argument: str) -> Plan:
    plan = as_plan(given(frame.copy(deep=False)) if callable(given) else given)
    own = plan.data
    # A validation set's table lacks the testing rows.
    same = own.equals(frame) or (plan.source.rows is not None and plan.source.frame.equals(frame))
    if not same:
        raise SpecError(
            f"`{argument}` must resample the table that it is given, of "
            f"{counted(len(frame), 'row')}, but it resamples another, of {len(own):,}. Make the "
            "plan from that table as it is."
        )
    return plan


def _folds(split: Split, v: int, strata: Hashable, seed: int) -> Plan:
    rows = split.analysis_rows
    source = Source(split.source.data, split.row_metadata.take(rows), rows)
    codes = None if strata is None else Strata.of(source.data, strata, 4, None).codes
    sides = inner_folds(source.row_metadata, codes, v=v, seed=derive_seed(seed, "nested", split.id))
    return Plan.numbered(source, sides, "Fold", fold_title(len(sides), 1))


def _made(split: Split, make: Maker) -> Plan:
    """The user's plan of a split's analysis rows, which still know their outer identity."""
    plan = _plan_of(split.analysis(), make, "inside")
    own, outer = (
        plan.row_metadata,
        split.row_metadata.take(split.analysis_rows).take(plan.row_metadata.source),
    )
    row_metadata = RowMetadata(
        outer.source,
        outer.group if own.group is None else own.group,
        outer.order if own.order is None else own.order,
    )
    source = replace(plan.source, row_metadata=row_metadata)
    return Plan(source, tuple(replace(each, source=source) for each in plan), plan.description)


def _parts_related_rows(split: Split) -> bool:
    units = (
        split.row_metadata.source if split.row_metadata.group is None else split.row_metadata.group
    )
    return bool(np.isin(units[split.assessment_rows], units[split.analysis_rows]).any())
