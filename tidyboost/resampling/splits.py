"""Splits and plans: a table, and the positions of the rows on each side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, overload

import numpy as np
import pandas as pd

from tidyboost.arguments import flag
from tidyboost.data.columns import Ints
from tidyboost.data.dataset import RowMetadata
from tidyboost.data.frames import as_frame, numbered
from tidyboost.display import as_html
from tidyboost.errors import DataError, SpecError, counted, listing, warn

# A range, or None for "all that the other side leaves", keeps n splits of n rows in O(n) memory.
Rows: TypeAlias = Ints | range | None

INITIAL = "train/test split"
MOST_DRAWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Source:
    """The table that splits divide: `frame`, or those of its rows that `rows` names."""

    frame: pd.DataFrame
    row_metadata: RowMetadata
    rows: Ints | None = None

    @classmethod
    def of(cls, data: object) -> "Source":
        """A user's table, whose rows are so far unrelated."""
        if isinstance(data, Split | ThreeWaySplit):
            raise DataError("`data` must be a data frame, not a split. Pass split.training().")
        frame = as_frame(data)
        if len(frame) < 2:
            raise DataError(f"The data has {counted(len(frame), 'row')}. Splitting needs two.")
        return cls(frame, RowMetadata.plain(len(frame)))

    def __len__(self) -> int:
        return len(self.row_metadata)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The table as a frame."""
        return self.frame if self.rows is None else self.frame.take(self.rows)


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class _View:
    source: Source

    @property
    def data(self) -> pd.DataFrame:
        """The whole table."""
        return self.source.data.copy(deep=False)

    @property
    def row_metadata(self) -> RowMetadata:
        """The source, group and time order of each row of the whole table."""
        return self.source.row_metadata


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Split(_View):
    """A table divided into rows to fit on (analysis) and rows to score (assessment)."""

    kept: Rows
    held: Rows
    ids: tuple[str, ...] = (INITIAL,)

    @property
    def id(self) -> str:
        """The split's name within its plan: `Fold01`, or `Repeat2/Fold01`."""
        return "/".join(self.ids)

    @property
    def labels(self) -> dict[str, str]:
        """The split's values in the `id` and `id2` columns of results."""
        return dict(zip(("id", "id2"), self.ids, strict=False))

    @property
    def analysis_rows(self) -> Ints:
        """The positions of the rows to fit on. In a bootstrap they repeat."""
        return positions(self.kept, self.held, len(self.source))

    @property
    def assessment_rows(self) -> Ints:
        """The positions of the rows to score."""
        return positions(self.held, self.kept, len(self.source))

    def analysis(self) -> pd.DataFrame:
        """The rows to fit on, with their index."""
        return self.source.data.take(self.analysis_rows)

    def assessment(self) -> pd.DataFrame:
        """The rows to score, with their index."""
        return self.source.data.take(self.assessment_rows)

    training = analysis
    testing = assessment

    def validation(self) -> pd.DataFrame:
        """The rows to score, of the split in a `validation_set` or `validation_split`."""
        if self.id != "validation":
            raise SpecError(
                "This split has two parts, and no validation set. Use testing() or assessment(), "
                "or make three parts with initial_validation_split()."
            )
        return self.assessment()

    def __repr__(self) -> str:
        name = "" if self.id == INITIAL else f" {self.id}"
        return f"<Split{name}: {_sizes(self)}, of {counted(len(self.source), 'row')}>"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class ThreeWaySplit(_View):
    """A table divided into training, validation and testing rows."""

    training_rows: Ints
    validation_rows: Ints

    @property
    def development_rows(self) -> Ints:
        """The positions of the training rows, then of the validation rows."""
        return np.concatenate([self.training_rows, self.validation_rows])

    @property
    def testing_rows(self) -> Ints:
        """The positions of the testing rows."""
        return positions(None, self.development_rows, len(self.source))

    def training(self) -> pd.DataFrame:
        """The training rows, with their index."""
        return self.source.data.take(self.training_rows)

    def validation(self) -> pd.DataFrame:
        """The validation rows, with their index."""
        return self.source.data.take(self.validation_rows)

    def testing(self) -> pd.DataFrame:
        """The testing rows, with their index."""
        return self.source.data.take(self.testing_rows)

    def validation_set(self) -> "Plan":
        """A plan of one split, which fits on the training rows and scores the validation rows.

        The plan's table lacks the testing rows, so nothing that is given the plan can see them.
        """
        rows, kept = self.development_rows, len(self.training_rows)
        source = Source(self.source.data, self.row_metadata.take(rows), rows)
        split = Split(source, range(kept), range(kept, len(rows)), ("validation",))
        return Plan(source, (split,), "Validation set")

    def __repr__(self) -> str:
        return (
            f"<Split: {len(self.training_rows):,} training, {len(self.validation_rows):,} "
            f"validation, {len(self.testing_rows):,} testing, of {len(self.source):,} rows>"
        )


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Plan(_View, Sequence[Split]):
    """A sequence of splits of one table. A slice of a plan is a plan."""

    splits: tuple[Split, ...]
    description: str

    @classmethod
    def numbered(
        cls, source: Source, sides: Iterable[tuple[Rows, Rows]], prefix: str, description: str
    ) -> "Plan":
        """A plan from the analysis and assessment rows of each split."""
        sides = list(sides)
        named = zip(sides, numbered(prefix, len(sides)), strict=True)
        return cls(source, tuple(Split(source, *rows, (id,)) for rows, id in named), description)

    def without_apparent(self) -> "Plan":
        """The plan less a bootstrap's apparent split, which scores its own training rows."""
        splits = tuple(split for split in self if split.id != "Apparent")
        return Plan(self.source, splits, self.description)

    def same_rows(self, other: "Plan") -> bool:
        """Whether the two plans' splits have the same positions on each side."""
        return len(self) == len(other) and all(
            one is two
            or (
                np.array_equal(one.assessment_rows, two.assessment_rows)
                and np.array_equal(one.analysis_rows, two.analysis_rows)
            )
            for one, two in zip(self, other, strict=True)
        )

    def as_sklearn(self) -> "PlanSplitter":
        """The plan as a scikit-learn splitter, for `cv=` with an `X` made from `plan.data`."""
        return PlanSplitter(as_plan(self.without_apparent()))

    def __len__(self) -> int:
        return len(self.splits)

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    @overload
    def __getitem__(self, index: int) -> Split: ...
    @overload
    def __getitem__(self, index: slice) -> "Plan": ...
    def __getitem__(self, index: int | slice) -> "Split | Plan":
        if isinstance(index, slice):
            splits = self.splits[index]
            return Plan(self.source, splits, f"{self.description} ({len(splits)} of {len(self)})")
        if not isinstance(index, int | np.integer):
            raise SpecError(
                f"A plan is a sequence of splits, and has no column {index!r}. Take a split by its "
                "position, plan[0], and its name with plan[0].id. manual_rset() joins several."
            )
        return self.splits[index]

    _repr_html_ = as_html

    def __repr__(self) -> str:
        lines = [f"  {split.id}: {_sizes(split)}" for split in self.splits[:10]]
        more = [f"  and {len(self) - 10:,} more"] if len(self) > 10 else []
        return "\n".join([f"{self.description}, on {len(self.source):,} rows", *lines, *more])


@dataclass(frozen=True, eq=False)
class PlanSplitter:
    """Gives a plan's row positions to `cv=`. `X` must have the rows of the plan's table."""

    plan: Plan

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits."""
        return len(self.plan)

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Ints, Ints]]:
        """The positions of each split's analysis and assessment rows."""
        index = self.plan.data.index
        if X is not None and np.shape(X)[0] != len(index):
            raise DataError(
                f"The plan was made for {len(index):,} rows, but `X` has {np.shape(X)[0]:,}. "
                "Make `X` from plan.data."
            )
        labelled = isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(len(index)))
        if labelled and not X.index.equals(index):
            raise DataError("`X` has other rows than the plan, or another order. Use plan.data.")
        return ((split.analysis_rows, split.assessment_rows) for split in self.plan)

    def __deepcopy__(self, memo: object) -> "PlanSplitter":
        return self  # scikit-learn's clone would otherwise copy the table

    def __repr__(self) -> str:
        return f"PlanSplitter({self.plan.description})"


def training(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The training rows of a split, with their index."""
    _require("training", x)
    return x.training()


def testing(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The testing rows of a split, with their index."""
    _require("testing", x)
    return x.testing()


# Or pytest would collect it from any test file that has `from tidyboost import *`.
testing.__test__ = False  # type: ignore[attr-defined]


def validation(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """The validation rows of an `initial_validation_split`, with their index."""
    _require("validation", x)
    return x.validation()


def analysis(x: Split) -> pd.DataFrame:
    """The rows of a split that a model is fitted on, with their index."""
    _require("analysis", x)
    return x.analysis()


def assessment(x: Split) -> pd.DataFrame:
    """The rows of a split that a model is scored on, with their index."""
    _require("assessment", x)
    return x.assessment()


def validation_set(split: ThreeWaySplit) -> Plan:
    """A plan that fits on the training rows of a three-way split and scores its validation rows."""
    _require("validation_set", split)
    return split.validation_set()


def positions(rows: Rows, other: Rows, total: int) -> Ints:
    """One side of a split as a new array, given the other side and the table's length."""
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop, rows.step)
    if rows is not None:
        return rows.astype(np.intp)
    free = np.ones(total, dtype=bool)
    free[slice(other.start, other.stop, other.step) if isinstance(other, range) else other] = False
    return np.flatnonzero(free)


def as_plan(resamples: object) -> Plan:
    """The `resamples` argument as a plan. A single split is a plan of one."""
    if isinstance(resamples, Split):
        resamples = Plan(resamples.source, (resamples,), "A single split")
    if isinstance(resamples, Plan):
        return _scorable(resamples)
    if isinstance(resamples, ThreeWaySplit):
        remedy = "Pass validation_set(split)"
    elif hasattr(resamples, "inner_resamples"):
        remedy = "Search a nested plan with tune_nested(), or pass its .outer"
    elif isinstance(resamples, list | tuple):
        remedy = "Make one from splits with manual_rset(splits, ids)"
    elif hasattr(resamples, "get_n_splits"):
        remedy = "Make one from a scikit-learn splitter with from_splitter(cv, data)"
    else:
        remedy = "Make one with vfold_cv(data), for example"
    raise SpecError(
        f"`resamples` must be a resampling plan, not {type(resamples).__name__}. {remedy}."
    )


def final_split(split: object, add_validation_set: bool = False) -> Split:
    """The training and testing rows that `last_fit` uses."""
    add = flag("add_validation_set", add_validation_set)
    if isinstance(split, ThreeWaySplit):
        kept = split.development_rows if add else split.training_rows
        return Split(split.source, kept, split.testing_rows)
    if not isinstance(split, Split):
        raise SpecError(
            f"`split` must be one split, such as initial_split(data), not {type(split).__name__}. "
            "To score a model on a plan, use fit_resamples()."
        )
    if add:
        raise SpecError(
            "`add_validation_set` needs a split with a validation set. Make it with "
            "initial_validation_split(), or leave the argument out."
        )
    return Split(split.source, split.kept, split.held)


def _scorable(plan: Plan) -> Plan:
    """The plan less the splits with nothing to score: a window over a gap, a tiny bootstrap."""
    splits = tuple(split for split in plan if len(split.assessment_rows))
    if not splits:
        raise SpecError("The plan has no split with rows to score. Use more rows or wider windows.")
    if len(splits) == len(plan):
        return plan
    empty = [split.id for split in plan if not len(split.assessment_rows)]
    warn(f"These splits have no rows to score, and are left out: {listing(empty)}.")
    return Plan(plan.source, splits, plan.description)


def _sizes(split: Split) -> str:
    kept, held = ("training", "testing") if split.id == INITIAL else ("analysis", "assessment")
    return f"{len(split.analysis_rows):,} {kept}, {len(split.assessment_rows):,} {held}"


def _require(verb: str, x: object) -> None:
    if hasattr(type(x), verb):
        return
    if isinstance(x, Plan):
        remedy = "Take one split from the plan first: plan[0]"
    elif isinstance(x, ThreeWaySplit):
        remedy = "This one has three parts: use training(), validation() or testing()"
    else:
        maker = "initial_validation_split" if "validation" in verb else "initial_split"
        remedy = f"Give it the result of {maker}(data)"
    raise SpecError(f"{verb}() cannot take a {type(x).__name__}. {remedy}.")
