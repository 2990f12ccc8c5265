"""`Split` and `Plan`, which hold a table and row positions, and the functions that read them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
MAX_RESAMPLES = 1_000_000

ARGS = {
    "data": "The data frame to split.",
    "prop": "Proportion of the rows to train on. Default: {default}.",
    "strata": """Name of a column to stratify by, usually the outcome. Each of its classes, or
        quantile bins, is split separately. Default: no stratification.""",
    "breaks": "Number of quantile bins for a numeric `strata`. Default: {default}.",
    "pool": """Rows of a class with less than this proportion of the data join the other strata
        at random. Default: no class is pooled. R's default is 0.1.""",
    "seed": "A seed for this call alone. Default: draw from the stream that `set_seed` starts.",
}
"""The descriptions of the arguments that the resampling functions share."""


@dataclass(frozen=True, eq=False)
class Source:
    """The table that splits divide: `frame`, or only its `rows`, with their groups and order."""

    frame: pd.DataFrame
    row_metadata: RowMetadata
    rows: Ints | None = None

    @classmethod
    def of(cls, data: object) -> "Source":
        """Wrap a user's table, whose rows so far have no groups or order."""
        if isinstance(data, Split | ThreeWaySplit):
            raise DataError("`data` must be a data frame, not a split. Pass split.training().")
        frame = as_frame(data)
        if len(frame) < 2:
            raise DataError(f"The data has {counted(len(frame), 'row')}. Splitting needs two.")
        return cls(frame, RowMetadata.plain(len(frame)))

    def with_metadata(self, **parts: Ints) -> "Source":
        """The same table, with a `group` or an `order` for its rows."""
        return replace(self, row_metadata=replace(self.row_metadata, **parts))

    def __len__(self) -> int:
        return len(self.row_metadata)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The table as a frame."""
        return self.frame if self.rows is None else self.frame.take(self.rows)


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class _View:
    """The base of splits and plans, which are views of one table."""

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
    """One division of a table into an analysis (training) set and an assessment (test) set.

    `initial_split` returns one, and a `Plan` is a sequence of them. It stores row positions, and
    makes data frames only when you call `training()` or `testing()`.

    Attributes:
        data: The whole table.
        id: The split's name within its plan, such as "Fold01".
        analysis_rows: The positions of the rows to fit on, counted from 0.
        assessment_rows: The positions of the rows to score.
        in_id: The stored form of `analysis_rows`: an array, a range, or None for all other rows.
        out_id: The stored form of `assessment_rows`.
    """

    in_id: Rows
    out_id: Rows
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
        return positions(self.in_id, self.out_id, len(self.source))

    @property
    def assessment_rows(self) -> Ints:
        """The positions of the rows to score."""
        return positions(self.out_id, self.in_id, len(self.source))

    def analysis(self) -> pd.DataFrame:
        """Get the analysis set of a split: the rows that a model is fitted on.

        `training` is another name for this method.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_time_split(data, prop=0.6)
            >>> split.analysis()["x"].tolist()
            [0, 1, 2]
        """
        return self.source.data.take(self.analysis_rows)

    def assessment(self) -> pd.DataFrame:
        """Get the assessment set of a split: the rows that a model is scored on.

        `testing` is another name for this method.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_time_split(data, prop=0.6)
            >>> split.assessment()["x"].tolist()
            [3, 4]
        """
        return self.source.data.take(self.assessment_rows)

    training = analysis
    testing = assessment

    def validation(self) -> pd.DataFrame:
        """Get the validation set of a split.

        Only the split inside a `validation_set` or a `validation_split` has one.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_validation_time_split(data).validation_set()[0]
            >>> split.validation()["x"].tolist()
            [3]
        """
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
    """A division of a table into training, validation and test sets.

    `initial_validation_split` returns one. Tune on its `validation_set()`, and then pass the split
    itself to `last_fit`.

    Attributes:
        data: The whole table.
        training_rows: The positions of the training rows, counted from 0.
        validation_rows: The positions of the validation rows.
        testing_rows: The positions of the test rows.
    """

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
        """Get the training set of a split.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_validation_time_split(data, prop=(0.6, 0.2))
            >>> split.training()["x"].tolist()
            [0, 1, 2]
        """
        return self.source.data.take(self.training_rows)

    def validation(self) -> pd.DataFrame:
        """Get the validation set of a split.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_validation_time_split(data, prop=(0.6, 0.2))
            >>> split.validation()["x"].tolist()
            [3]
        """
        return self.source.data.take(self.validation_rows)

    def testing(self) -> pd.DataFrame:
        """Get the test set of a split.

        Returns:
            A data frame of those rows, with their original index.

        Examples:
            >>> data = pd.DataFrame({"x": range(5)})
            >>> split = tb.initial_validation_time_split(data, prop=(0.6, 0.2))
            >>> split.testing()["x"].tolist()
            [4]
        """
        return self.source.data.take(self.testing_rows)

    def validation_set(self) -> "Plan":
        """Make a plan that fits on the training set and scores the validation set.

        The plan's table lacks the test rows, so nothing that is given the plan can see them.

        Returns:
            A `Plan` of one split, to pass to a search as `resamples`.

        Examples:
            >>> tb.initial_validation_split(tb.datasets.sine()).validation_set()
            Validation set, on 160 rows
              validation: 120 analysis, 40 assessment
        """
        rows, end = self.development_rows, len(self.training_rows)
        source = Source(self.source.data, self.row_metadata.take(rows), rows)
        split = Split(source, range(end), range(end, len(rows)), ("validation",))
        return Plan(source, (split,), "Validation set")

    def __repr__(self) -> str:
        return (
            f"<Split: {len(self.training_rows):,} training, {len(self.validation_rows):,} "
            f"validation, {len(self.testing_rows):,} testing, of {len(self.source):,} rows>"
        )


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Plan(_View, Sequence[Split]):
    """A resampling plan: a sequence of splits of one table, like R's `rset`.

    Functions such as `vfold_cv` return one, and `fit_resamples` and the searches take it as
    `resamples`. You can loop over it. `plan[0]` is a `Split`, and `plan[:2]` is a plan.

    Attributes:
        data: The whole table.
        splits: The splits, in order.
        description: The method, such as "10-fold cross-validation".
    """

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
        """Drop a bootstrap's apparent split, which scores its own training rows."""
        splits = tuple(split for split in self if split.id != "Apparent")
        return Plan(self.source, splits, self.description)

    def same_rows(self, other: "Plan") -> bool:
        """Whether the two plans' splits have the same positions on each side."""
        return len(self) == len(other) and all(
            np.array_equal(one.assessment_rows, two.assessment_rows)
            and np.array_equal(one.analysis_rows, two.analysis_rows)
            for one, two in zip(self, other, strict=True)
            if one is not two
        )

    def as_sklearn(self) -> "PlanSplitter":
        """Convert the plan to a scikit-learn cross-validation splitter.

        Returns:
            An object to pass as `cv=`, with an `X` that has the rows of `plan.data` in order.

        Examples:
            >>> sine = tb.datasets.sine()
            >>> cv = tb.vfold_cv(sine, v=4).as_sklearn()
            >>> [(len(train), len(test)) for train, test in cv.split(sine)]
            [(150, 50), (150, 50), (150, 50), (150, 50)]
        """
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
    """A plan as a scikit-learn splitter. `X` must have the rows of the plan's table."""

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
    """Get the training set of a split.

    Args:
        x: A split, such as `initial_split` or `initial_validation_split` returns.

    Returns:
        A data frame of those rows, with their original index.

    Examples:
        >>> data = pd.DataFrame({"x": range(5)})
        >>> split = tb.initial_time_split(data, prop=0.6)
        >>> tb.training(split)["x"].tolist()
        [0, 1, 2]
    """
    _require("training", x)
    return x.training()


def testing(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """Get the test set of a split.

    Args:
        x: A split, such as `initial_split` or `initial_validation_split` returns.

    Returns:
        A data frame of those rows, with their original index.

    Examples:
        >>> data = pd.DataFrame({"x": range(5)})
        >>> split = tb.initial_time_split(data, prop=0.6)
        >>> tb.testing(split)["x"].tolist()
        [3, 4]
    """
    _require("testing", x)
    return x.testing()


# Or pytest would collect it from any test file that has `from tidyboost import *`.
testing.__test__ = False  # type: ignore[attr-defined]


def validation(x: Split | ThreeWaySplit) -> pd.DataFrame:
    """Get the validation set of a split.

    Args:
        x: A three-way split, or the one split of a `validation_set` or `validation_split`.

    Returns:
        A data frame of those rows, with their original index.

    Examples:
        >>> data = pd.DataFrame({"x": range(5)})
        >>> split = tb.initial_validation_time_split(data, prop=(0.6, 0.2))
        >>> tb.validation(split)["x"].tolist()
        [3]
    """
    _require("validation", x)
    return x.validation()


def analysis(x: Split) -> pd.DataFrame:
    """Get the analysis set of a split: the rows that a model is fitted on.

    Args:
        x: A split, such as one fold of a plan: `folds[0]`.

    Returns:
        A data frame of those rows, with their original index.

    Examples:
        >>> data = pd.DataFrame({"x": range(5)})
        >>> split = tb.initial_time_split(data, prop=0.6)
        >>> tb.analysis(split)["x"].tolist()
        [0, 1, 2]
    """
    _require("analysis", x)
    return x.analysis()


def assessment(x: Split) -> pd.DataFrame:
    """Get the assessment set of a split: the rows that a model is scored on.

    Args:
        x: A split, such as one fold of a plan: `folds[0]`.

    Returns:
        A data frame of those rows, with their original index.

    Examples:
        >>> data = pd.DataFrame({"x": range(5)})
        >>> split = tb.initial_time_split(data, prop=0.6)
        >>> tb.assessment(split)["x"].tolist()
        [3, 4]
    """
    _require("assessment", x)
    return x.assessment()


def validation_set(split: ThreeWaySplit) -> Plan:
    """Make a plan that fits on a split's training set and scores its validation set.

    The plan's table lacks the test rows, so nothing that is given the plan can see them.

    Args:
        split: A three-way split, such as `initial_validation_split` returns.

    Returns:
        A `Plan` of one split, to pass to a search as `resamples`.

    Examples:
        >>> tb.validation_set(tb.initial_validation_split(tb.datasets.sine()))
        Validation set, on 160 rows
          validation: 120 analysis, 40 assessment
    """
    _require("validation_set", split)
    return split.validation_set()


def positions(rows: Rows, other: Rows, total: int) -> Ints:
    """Expand one side of a split to a new array, given the other side and the table's length."""
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop, rows.step)
    if rows is not None:
        return rows.astype(np.intp)
    free = np.ones(total, dtype=bool)
    free[slice(other.start, other.stop, other.step) if isinstance(other, range) else other] = False
    return np.flatnonzero(free)


def as_plan(resamples: object) -> Plan:
    """Convert the `resamples` argument to a plan. A single split is a plan of one."""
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
        train_rows = split.development_rows if add else split.training_rows
        return Split(split.source, train_rows, split.testing_rows)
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
    return Split(split.source, split.in_id, split.out_id)


def _scorable(plan: Plan) -> Plan:
    """Drop the splits with nothing to score, such as an empty window or a tiny bootstrap."""
    splits = tuple(split for split in plan if len(split.assessment_rows))
    if not splits:
        raise SpecError("The plan has no split with rows to score. Use more rows or wider windows.")
    if len(splits) == len(plan):
        return plan
    empty = [split.id for split in plan if not len(split.assessment_rows)]
    warn(f"These splits have no rows to score, and are left out: {listing(empty)}.")
    return Plan(plan.source, splits, plan.description)


def _sizes(split: Split) -> str:
    first, second = ("training", "testing") if split.id == INITIAL else ("analysis", "assessment")
    return f"{len(split.analysis_rows):,} {first}, {len(split.assessment_rows):,} {second}"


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
