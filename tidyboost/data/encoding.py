"""Encode predictors as numeric columns, in the order and with the names of R's `model.matrix`."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, groupby, product
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.data.columns import FLOAT32, Columns, Floats, Ints, Values, as_floats
from tidyboost.data.dataset import Dataset, RowMetadata, Terms
from tidyboost.data.frames import free_name
from tidyboost.data.levels import (
    MISSING,
    Level,
    as_levels,
    has_levels,
    label,
    level_counts,
    levels_of,
    match_levels,
)
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.sparse import (
    MAX_SPARSE_COLUMNS,
    MIN_SPARSE_COLUMNS,
    Rows,
    SparseMatrix,
    cell_columns,
    cell_rows,
    dense_only,
    from_dense,
    indicator_matrix,
    runs,
    select_columns,
    sparse_columns,
    stored_cells,
    with_rows,
)
from tidyboost.errors import DataError, UnseenLevelWarning, listing, warn

MAX_COLUMNS = 10_000
"""Levels may make more columns than this only if their rows share them."""
_MAX_COLUMNS_PER_ROW = 0.9
_MAX_COMPARED_LEVELS = 24

Encoding: TypeAlias = Literal["one_hot", "dummy", "codes", "labels", "none"]
"""How an engine wants categorical predictors to be encoded.

`one_hot` is a column for each level. `dummy` is R's contrasts: the first level is dropped, and
ordered levels are polynomials. `codes` is one column of level positions. `labels` is the same
matrix, but the rows keep their categoricals, unseen levels included, for an engine that reads
text. `none` leaves every column as it is, for an ensemble, whose members encode them.
"""
Coding: TypeAlias = Literal["number", "codes", "full", "treatment", "polynomial"]
"""How one variable of a term is coded. `full` is one-hot, and `treatment` drops the first level."""
Term: TypeAlias = tuple[tuple[str, Coding], ...]


class _Segment(NamedTuple):
    """Consecutive columns of the matrix: some numeric predictors, or one other term."""

    columns: slice
    numbers: list[str]
    term: Term = ()

    @property
    def width(self) -> int:
        return int(self.columns.stop - self.columns.start)


@dataclass(frozen=True)
class Encoder:
    """The columns of a design matrix, and how each is computed from the predictors.

    It is learned from the training rows, and an engine finds it as `train.encoder`. The useful
    members are `names`, the name of each column, and `level_counts`, which tells an engine with
    `encoding = "codes"` which columns are categorical.

    A missing or unseen level is NaN in all its columns, with two exceptions. An engine that cannot
    take missing values gets the average training row. And in a one-hot variable that had no missing
    value in training it is all zeros, because trees that never met a NaN there would send it down
    the side of every level at once.

    Attributes:
        encoding: The engine's encoding of categorical predictors.
        terms: For each term, its variables as `(name, coding)` pairs. An interaction has several.
        levels: The training levels of each categorical predictor.
        intercept: Whether the formula asks for an intercept. The matrix never has its column.
        zero_if_missing: The one-hot variables in which a missing level is all zeros.
        ordered: The variables whose levels have an order.
        shares: Each level's proportion of the training rows, from which the average row is
            computed. It is empty for an engine that takes missing values.
        rescalings: The columns, by name, that the engine is given in other units.
        logical: The predictors that were booleans, and are now 0 or 1. Only a fit may read it,
            since it is not saved.
    """

    encoding: Encoding
    terms: tuple[Term, ...]
    levels: Mapping[str, tuple[Level, ...]]
    intercept: bool = True
    zero_if_missing: frozenset[str] = frozenset()
    ordered: frozenset[str] = frozenset()
    shares: Mapping[str, Floats] = field(default_factory=dict)
    rescalings: Mapping[str, Rescaling] = field(default_factory=dict)
    logical: frozenset[str] | None = field(default=None, compare=False)

    @classmethod
    def learn(
        cls, dataset: Dataset, encoding: Encoding, validation: Dataset | None = None
    ) -> "Encoder":
        """Learn the encoding of training rows. Levels in the `validation` set count as seen."""
        formula = dataset.terms or Terms(tuple((name,) for name in dataset.x))
        nominal = {n: x for n, x in dense_only(dataset.x).items() if isinstance(x, pd.Categorical)}
        levels = {n: _known_levels(x, validation and validation.x[n]) for n, x in nominal.items()}
        if encoding == "none":
            return cls(encoding, tuple(((name, "number"),) for name in dataset.x), levels)

        interacts = nominal and any(len(term) > 1 for term in formula.products)
        sets = [frozenset(term) for term in formula.products] if interacts else []
        # With no intercept, the first factor stands in for it, whichever term that is in.
        factors = ((name, term) for term in formula.products for name in term if name in nominal)
        first_factor = None if formula.intercept else next(factors, None)

        def coding(name: str, term: tuple[str, ...]) -> Coding:
            if name not in nominal:
                return "number"
            if encoding in ("codes", "labels") and len(term) == 1:
                return "codes"
            if encoding != "dummy" or (name, term) == first_factor:
                return "full"
            # R's rule: a level is dropped if the rest of the term is within an earlier term.
            rest = frozenset(term) - {name}
            if rest and next(each for each in sets if rest <= each) == frozenset(term):
                return "full"
            return "polynomial" if nominal[name].ordered else "treatment"

        terms: tuple[Term, ...] = tuple(
            ((term[0], "number"),)
            if len(term) == 1 and term[0] not in nominal
            else tuple((name, coding(name, term)) for name in term)
            for term in formula.products
        )
        one_hot = nominal if encoding == "one_hot" else {}
        complete = frozenset(name for name, x in one_hot.items() if not x.isna().any())
        ordered = frozenset(name for name, x in nominal.items() if x.ordered)
        bools = frozenset(n for n, x in dense_only(dataset.x).items() if x.dtype.kind == "b")
        encoder = cls(encoding, terms, levels, formula.intercept, complete, ordered, logical=bools)
        expanded = [width for width in encoder.widths if width > 1]
        if too_many_columns(expanded, dataset.row_metadata) or not encoder.has_bounded_width:
            width, term = max(zip(encoder.widths, formula.products, strict=True))
            raise DataError(
                f"The predictors would expand to more than {MAX_COLUMNS:,} columns; "
                f"{':'.join(term)!r} alone makes {width:,} for {len(dataset):,} rows. If it is an "
                "ID, leave it out. Otherwise pool its rare levels, for example with a recipe's "
                "step_other()."
            )
        return encoder

    @property
    def has_bounded_width(self) -> bool:
        """Whether its products and polynomials, which few levels can multiply, are few enough."""
        terms = [(s.term, s.width) for s in self._segments if s.term]
        products = sum(width for term, width in terms if len(term) > 1)
        degrees = sum(width for term, width in terms if any(c == "polynomial" for _, c in term))
        return products <= MAX_SPARSE_COLUMNS and degrees <= MAX_COLUMNS

    def with_level_shares(self, dataset: Dataset) -> "Encoder":
        """Return an encoder that gives an unknown level the average of these training rows."""
        shares = {}
        for name, levels in self.levels.items():
            codes = np.maximum(match_levels(dataset.x[name], levels)[0], MISSING)
            totals = np.bincount(codes + 1, dataset.weights, len(levels) + 1)[1:]
            shares[name] = totals / (totals.sum() or 1)
        return replace(self, shares=shares)

    def numeric_columns(self, dataset: Dataset) -> Columns:
        """The matrix's columns that hold numbers or their products, in the user's units."""
        columns: Columns = {}
        for segment in self._segments:
            columns |= select_columns(dataset.x, segment.numbers)
            if any(coding == "number" for _, coding in segment.term):
                matched = self.match({name: dataset.x[name] for name, _ in segment.term})
                names = self.names[segment.columns]
                if len(names) < MIN_SPARSE_COLUMNS:
                    block = self._product(segment.term, matched, slice(None))
                    columns.update(zip(names, block.T, strict=True))
                else:
                    columns.update(sparse_columns(names, self._sparse_term(segment, matched)))
        return columns

    @cached_property
    def widths(self) -> list[int]:
        """The number of columns that each term makes."""
        widths = []
        for segment in self._segments:
            widths += [segment.width] if segment.term else [1] * segment.width
        return widths

    @cached_property
    def width(self) -> int:
        """The number of columns."""
        return sum(segment.width for segment in self._segments)

    @cached_property
    def _segments(self) -> list[_Segment]:
        segments, start = [], 0
        for numeric, group in groupby(self.terms, _is_number):
            terms = list(group)
            if numeric:
                names = [term[0][0] for term in terms]
                segments.append(_Segment(slice(start, start := start + len(names)), names))
            else:
                for term in terms:
                    width = math.prod(self._width(*part) for part in term)
                    segments.append(_Segment(slice(start, start := start + width), [], term))
        return segments

    @cached_property
    def names(self) -> list[str]:
        """The name of each column. One that would clash with a predictor's gains a `_`."""
        names: list[str] = []
        taken = {name for term in self.terms for name, _ in term}
        for term in self.terms:
            if len(term) == 1 and term[0][1] in ("number", "codes"):
                names.append(term[0][0])
                continue
            for parts in product(*(self._labels(*part) for part in reversed(term))):
                names.append(free_name(":".join(reversed(parts)), taken))
                taken.add(names[-1])
        return names

    @cached_property
    def level_counts(self) -> list[int]:
        """For each column, the number of levels if it holds codes, and otherwise 0."""
        counts = [len(self.levels[t[0][0]]) if t[0][1] == "codes" else 0 for t in self.terms]
        return [int(count) for count in np.repeat(counts, self.widths)]

    def match(self, x: Columns) -> Columns:
        """Convert numbers to floats, and levels to training codes. Warn of unseen levels."""
        if self.encoding == "none":
            return x
        matched, unseen = dict(x), []
        for name, values in dense_only(x).items():
            if name not in self.levels:
                matched[name] = values if values.dtype is FLOAT32 else as_floats(values)
            elif self.encoding == "labels":
                matched[name] = as_levels(values)
            elif has_levels(values, self.levels[name]):
                matched[name] = values.codes
            else:
                codes, new_levels = match_levels(values, self.levels[name])
                matched[name] = np.maximum(codes, MISSING)
                if new_levels:
                    unseen.append(f"{listing(new_levels, 5)} in column {name!r}")
        if unseen:
            treated = "the average training row" if self.shares else "missing"
            warn(
                f"Levels not seen in training are treated as {treated}: {'; '.join(unseen)}.",
                UnseenLevelWarning,
            )
        return matched

    def fill(self, out: Floats, matched: Columns, rows: slice) -> None:
        """Write some rows of the result of `match` into `out`, a matrix of zeros."""
        for segment in self._segments:
            if segment.term:
                self._fill_term(out[:, segment.columns], segment, matched, rows)
                continue
            start = segment.columns.start
            for run in runs(self._numbers(segment, matched)):
                if run.block:
                    matrix = run.matrix(rows)
                    out[cell_rows(matrix), start + cell_columns(matrix)] = matrix.data
                for at, (name, values) in enumerate(() if run.block else run.items(), start):
                    out[:, at] = self._rescaled(name, values[rows])
                start += len(run.names)

    def sparse_parts(self, matched: Columns) -> list[SparseMatrix]:
        """The columns that `fill` writes, as sparse matrices that belong side by side."""
        parts = []
        for segment in self._segments:
            if segment.term:
                parts.append(self._sparse_term(segment, matched))
            else:
                numbers = self._numbers(segment, matched)
                for name in self.rescalings.keys() & numbers.keys():
                    numbers[name] = self._rescaled(name, numbers[name])
                parts += [run.matrix() for run in runs(numbers)]
        return parts

    def stored_cells(self, matched: Columns, rows: int) -> int:
        """An upper bound on the cells of `sparse_parts`, which is quick to count."""
        cells = 0
        for segment in self._segments:
            if segment.term:
                dense = len(self._dense_rows(segment, matched))
                cells += (rows - dense) * min(segment.width, 1) + dense * segment.width
            else:
                cells += stored_cells(self._numbers(segment, matched))
        return cells

    def _numbers(self, segment: _Segment, matched: Columns) -> Columns:
        """A segment's predictors. A rescaled one is dense, since a shift would fill its zeros."""
        numbers = select_columns(matched, segment.numbers)
        for name in self.rescalings.keys() & numbers.keys():
            numbers[name] = np.asarray(numbers[name])
        return numbers

    def _fill_term(self, out: Floats, segment: _Segment, matched: Columns, rows: Rows) -> None:
        (name, coding), *others = segment.term
        if not others:
            self._write(out, name, coding, matched[name][rows])
            return
        block = self._product(segment.term, matched, rows)
        for at, column in enumerate(self.names[segment.columns] if self.rescalings else ()):
            block[:, at] = self._rescaled(column, block[:, at])
        out[:] = block

    def _sparse_term(self, segment: _Segment, matched: Columns) -> SparseMatrix:
        """One term's columns. Most rows have one cell, which their level codes locate."""
        count = len(matched[segment.term[0][0]])
        columns, values, stride = np.zeros(count, np.intp), np.ones(count), 1
        dense = self._dense_rows(segment, matched)
        for name, coding in segment.term if len(dense) < count else ():
            if coding == "number":
                with np.errstate(all="ignore"):
                    values = values * matched[name]
                continue
            codes = self._codes(name, matched[name]).astype(np.intp) - (coding == "treatment")
            columns = np.where((codes < 0) | (columns < 0), -1, columns + stride * codes)
            stride *= self._width(name, coding)
        columns[dense] = -1
        matrix = indicator_matrix(columns, segment.width, values)
        if not len(dense):
            return matrix
        # All the rows of a single factor that lack a level are the same.
        alike = len(segment.term) == 1 and segment.term[0][1] in ("full", "treatment")
        block = np.zeros((1 if alike else len(dense), matrix.shape[1]))
        self._fill_term(block, segment, matched, dense[: len(block)])
        return with_rows(matrix, dense, from_dense(block))

    def _dense_rows(self, segment: _Segment, matched: Columns) -> Ints:
        """The rows in which a term is more than one cell at the place of its levels."""
        term = segment.term
        rescaled = self.rescalings and not self.rescalings.keys().isdisjoint(
            self.names[segment.columns]
        )
        dense = np.zeros(len(matched[term[0][0]]), bool)
        if rescaled or any(coding in ("codes", "polynomial") for _, coding in term):
            return np.arange(len(dense))
        for name, coding in term:
            if coding == "number":
                dense |= ~np.isfinite(matched[name])
            elif name in self.shares or name not in self.zero_if_missing:
                dense |= self._codes(name, matched[name]) == MISSING
        return np.flatnonzero(dense)

    def _codes(self, name: str, values: Values) -> Ints:
        """The level codes of a result of `match`."""
        if self.encoding != "labels":
            return np.asarray(values)
        return np.asarray(np.maximum(match_levels(values, self.levels[name])[0], MISSING))

    def _rescaled(self, column: str, values: Floats) -> Floats:
        rescaling = self.rescalings.get(column)
        return rescaling.forward(values) if rescaling else values

    def _product(self, term: Term, matched: Columns, rows: Rows) -> Floats:
        """The columns of an interaction: every product of its variables' columns."""
        count = len(matched[term[0][0]][rows])
        block = np.ones((count, 1))
        for name, coding in term:
            part = np.zeros((count, self._width(name, coding)))
            self._write(part, name, coding, matched[name][rows])
            block = (part[:, :, None] * block[:, None, :]).reshape(count, -1)
        return block

    def _write(self, out: Floats, name: str, coding: Coding, values: Values) -> None:
        """Write the columns of one variable into zeros."""
        if coding != "number":
            values = self._codes(name, values)
        if coding in ("number", "codes"):
            out[:, 0] = values
        elif coding == "polynomial":
            out[:] = polynomial_contrasts(len(self.levels[name]))[values]
        elif out.strides[0] == out.itemsize and out.shape[1] <= _MAX_COMPARED_LEVELS:
            # With few levels, comparing whole columns is about twice as fast as scattering ones.
            codes = np.arange(coding == "treatment", len(self.levels[name]), dtype=values.dtype)
            np.equal(codes[:, None], values, out=out.T)
        else:
            first = int(coding == "treatment")
            rows = np.flatnonzero(values >= first)
            out[rows, values[rows] - first] = 1
        if name in self.shares and not (coding == "codes" and self.encoding == "labels"):
            if (unknown := values == MISSING).any():
                out[unknown] = self._average(name, coding)
        elif coding != "number" and name not in self.zero_if_missing:
            out[values == MISSING] = np.nan

    def _average(self, name: str, coding: Coding) -> Floats:
        """The training mean of a variable's columns or, for codes, its most common level."""
        shares = self.shares[name]
        if coding == "codes":
            return np.array([shares.argmax()], float)
        if coding == "polynomial":
            return shares @ polynomial_contrasts(len(shares))
        return shares[int(coding == "treatment") :]

    def _width(self, name: str, coding: Coding) -> int:
        if coding in ("number", "codes"):
            return 1
        return max(len(self.levels[name]) - (coding != "full"), 0)

    def _labels(self, name: str, coding: Coding) -> list[str]:
        if coding == "number":
            return [name]
        if coding == "polynomial":
            degrees = range(1, len(self.levels[name]))
            return [name + (f".{'LQC'[d - 1]}" if d < 4 else f"^{d}") for d in degrees]
        return [name + label(level) for level in self.levels[name][coding == "treatment" :]]


def too_many_columns(widths: Collection[int], rows: RowMetadata) -> bool:
    """Whether terms make very many columns, and one makes about one for each row, as an ID does."""
    if sum(widths) <= MAX_COLUMNS:
        return False
    return max(widths) > _MAX_COLUMNS_PER_ROW * len(np.unique(rows.source))


def polynomial_contrasts(levels: int) -> Floats:
    """R's `contr.poly`: orthonormal polynomials, with a row per level and a column per degree."""
    x = np.arange(levels) - (levels - 1) / 2
    basis = np.full((levels, levels), 1 / math.sqrt(levels))
    for degree in range(1, levels):
        raised = x * basis[:, degree - 1]
        raised -= basis[:, :degree] @ (raised @ basis[:, :degree])
        basis[:, degree] = raised / np.linalg.norm(raised)
    return basis[:, 1:]


def _is_number(term: Term) -> bool:
    return len(term) == 1 and term[0][1] == "number"


def _known_levels(values: pd.Categorical, validation: Values) -> tuple[Level, ...]:
    """The levels that occur in the rows. An ordered variable keeps all, for their positions."""
    levels, seen = levels_of(values), level_counts(values) > 0
    if isinstance(validation, pd.Categorical):
        codes, _ = match_levels(validation, levels)
        seen[codes[codes >= 0]] = True
    return levels if values.ordered else tuple(compress(levels, seen))
