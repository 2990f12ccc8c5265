"""The columns of a table inside a graph: a tensor of numbers, or a `Factor` of levels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from tidyboost.data.columns import Floats, Values
from tidyboost.data.encoding import polynomial_contrasts
from tidyboost.data.frames import free_name
from tidyboost.data.levels import Level, label, loses_digits, match_levels
from tidyboost.data.schema import Field
from tidyboost.errors import listing
from tidyboost.onnx.graph import DOUBLE, STRING, Tensor, input_column, op, refuse
from tidyboost.onnx.numeric import equal, isnan, rows_of, where

MISSING_TEXT = ("", "nan")
"""ONNX has no missing text, so these stand for it unless they are levels."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A categorical column, as a function of a tensor of text or numbers.

    There are few cases to tell apart: each known value, a missing one, and any other. So the steps'
    own code is run on those, and the graph only looks up the result.

    Attributes:
        source: The tensor.
        text: Whether it holds text.
        known: The values that something treats differently from an unseen one.
        changes: The functions that turn an array of the source's values into the column.
    """

    source: Tensor
    text: bool
    known: tuple[Level, ...] = ()
    changes: tuple[Callable[[Values], Values], ...] = ()

    def then(self, change: Callable[[Values], Values], known: Iterable[Level] = ()) -> "Factor":
        """The column after one more function, which tells the `known` values from others."""
        return replace(self, known=(*self.known, *known), changes=(*self.changes, change))

    def cases(self) -> tuple[list[Level], Values]:
        """The source's known values, and the column for those, a missing one and an unseen one."""
        if self.text:
            keys: list[Level] = list(dict.fromkeys(map(label, self.known)))
            values: Values = np.array([*keys, None, free_name("unseen", {*keys})], object)
        else:
            if long := [key for key in self.known if loses_digits(key)]:
                refuse(f"the level {listing(long, 1)}, too long a number", "Make the column text")
            keys = sorted({float(key) for key in self.known if not isinstance(key, str)})
            values = np.array([*keys, np.nan, 2 * max(map(abs, keys), default=0) + 1])
        for change in self.changes:
            values = change(values)
        return keys, values

    def lookup(self, numbers: Callable[[Values], Floats], known: Iterable[Level] = ()) -> Tensor:
        """A number for each row. Values that get an unseen one's are left out of the file."""
        keys, values = self.then(numbers, known).cases()
        *found, missing, unseen = np.asarray(values, float)
        table = {
            key: number
            for key, number in zip(keys, found, strict=True)
            if not np.array_equal(number, unseen, equal_nan=True)
        }
        blanks = MISSING_TEXT if self.text else (np.nan,)
        table |= {blank: missing for blank in blanks if blank not in keys}
        return op(
            "LabelEncoder",
            self.source,
            keys_tensor=np.array(list(table), object if self.text else float),
            values_tensor=np.array(list(table.values())),
            default_tensor=np.array([unseen]),
        )

    def codes(self, levels: tuple[Level, ...]) -> Tensor:
        """Each row's position among some levels, which is missing if it has none."""

        def positions(values: Values) -> Floats:
            codes = match_levels(values, levels)[0]
            return np.where(codes < 0, np.nan, codes)

        return self.lookup(positions, levels)


class Dates(NamedTuple):
    """A column of dates. ONNX has no such type, so a model can only remove it."""

    name: str


Column: TypeAlias = Tensor | Factor | Dates
Table: TypeAlias = dict[str, Column]


def takes_text(field: Field) -> bool:
    """Whether a column's input is text. Levels that are all numbers are given as numbers."""
    plain = (type(level) in (int, float) and not loses_digits(level) for level in field.levels)
    return field.kind == "nominal" and not (field.levels and all(plain))


def read_column(name: str, field: Field) -> Column:
    """One of the model's inputs."""
    if field.kind == "date":
        return Dates(name)
    source = input_column(name, STRING if takes_text(field) else DOUBLE)
    if field.kind != "nominal":
        return source
    return Factor(source, takes_text(field)).then(lambda x: field.conform(name, x), field.levels)


def as_numbers(column: Column) -> Tensor:
    """A column that must hold numbers."""
    if isinstance(column, Dates):
        refuse(f"the dates in {column.name!r}", "Turn them into numbers in the table")
    if isinstance(column, Factor):
        refuse("a calculation on the spelling or the order of levels", "Compute it in the table")
    return column


def as_factor(column: Column) -> Factor:
    """A column whose values are to be matched against known ones."""
    return column if isinstance(column, Factor) else Factor(as_numbers(column), text=False)


def contrasts(codes: Tensor, count: int, coding: str, fill: Floats | float) -> Tensor:
    """The columns that encode `count` levels, as a `Coding` says. A missing one gets `fill`."""
    if coding == "polynomial":
        block = rows_of(polynomial_contrasts(count), codes)
    else:
        block = equal(codes, np.arange(int(coding == "treatment"), count)).cast()
    return where(isnan(codes), fill, block)
