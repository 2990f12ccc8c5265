"""Nested resampling: an inner plan inside the analysis set of each outer split."""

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

PlanFactory = Callable[[pd.DataFrame], Plan | Split]


@dataclass(frozen=True, eq=False, repr=False)
class NestedPlan:
    """A nested resampling plan, which `nested_cv` returns and `tune_nested` takes.

    Attributes:
        outer: The outer plan, whose assessment sets score the whole tuning procedure.
        inner_resamples: For each outer split, a plan of its analysis set, to tune on.
    """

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
    outside: Plan | Split | PlanFactory,
    inside: int | PlanFactory = 5,
    *,
    strata: Hashable = None,
    seed: int | None = None,
) -> NestedPlan:
    """Make a nested cross-validation plan, by resampling each outer analysis set again.

    `tune_nested` tunes on the inner plans and scores on the outer one, which gives an estimate of
    performance that is not biased by the tuning.

    Args:
        data: The data frame to split.
        outside: The outer plan of `data`, or a function that makes one from it.
        inside: Number of inner folds, which respect the outer plan's groups, time order and
            bootstrap copies. Or a function that makes a plan from a table, such as
            `lambda rows: bootstraps(rows, 10)`. Default: 5.
        strata: With a number of folds, the name of a column to stratify them by. Default: none.
        seed: With a number of folds, their seed. Default: the last `set_seed` value.

    Returns:
        A `NestedPlan`.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> tb.nested_cv(sine, tb.vfold_cv(sine, v=4), inside=3)
        Nested resampling
          outer: 4-fold cross-validation
          inner: 3-fold cross-validation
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
    inner = tuple(_custom_plan(split, inside) for split in outer)
    if any(_separates_related_rows(split) for plan in inner for split in plan.without_apparent()):
        warn(
            "`inside` puts a group's rows, or a row's copies, on both sides of a split, so it "
            "favours models that overfit. A number of folds, as in inside=5, keeps them together."
        )
    return NestedPlan(outer, inner)


def _plan_of(frame: pd.DataFrame, given: Plan | Split | PlanFactory, argument: str) -> Plan:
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


def _custom_plan(split: Split, make: PlanFactory) -> Plan:
    """Make the user's plan of a split's analysis set, keeping the outer row metadata."""
    plan = _plan_of(split.analysis(), make, "inside")
    own = plan.row_metadata
    outer = split.row_metadata.take(split.analysis_rows).take(own.source)
    row_metadata = RowMetadata(
        outer.source,
        outer.group if own.group is None else own.group,
        outer.order if own.order is None else own.order,
    )
    source = replace(plan.source, row_metadata=row_metadata)
    return Plan(source, tuple(replace(each, source=source) for each in plan), plan.description)


def _separates_related_rows(split: Split) -> bool:
    units = split.row_metadata.units
    return bool(np.isin(units[split.assessment_rows], units[split.analysis_rows]).any())
