"""The type of each training column, and the conversion of new data to those types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import (
    Columns,
    Kind,
    Values,
    as_dates,
    as_floats,
    as_numbers,
    is_duration,
    is_text,
    kind_of,
    missing_mask,
    parse_iso_dates,
    standardize,
    zone_name,
)
from tidyboost.data.documents import as_documents
from tidyboost.data.frames import require_columns
from tidyboost.data.integers import LongIntegers, has_long, rounded
from tidyboost.data.levels import (
    FREE_TEXT,
    Level,
    Levels,
    are_levels,
    as_levels,
    from_codes,
    has_other_spellings,
    is_categorical,
    levels_of,
    loses_digits,
    match_levels,
    with_levels,
)
from tidyboost.data.sparse import SparseColumn
from tidyboost.data.sparse_tables import sparse_among
from tidyboost.errors import DataError, Faults, SpecError, listing

_MIN_BLOCK_COLUMNS = 20
_MAX_BLOCK_ROWS = 20_000
_MAX_KEPT_LEVELS = 20


@dataclass(frozen=True)
class Field:
    """The type of one training column.

    Attributes:
        kind: "numeric", "nominal", "logical" or "date".
        levels: The levels of a nominal column. Free text has none.
        ordered: Whether the levels have an order.
        text: Whether the levels were found in plain text, and not declared.
        zone: The name of a date column's time zone, or the zone itself if it has no name.
        duration: Whether the numbers are durations, in days.
        long_integers: Whether the numbers are integers too long for a float.
    """

    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    text: bool = False
    zone: str | tzinfo | None = None
    duration: bool = False
    long_integers: bool = False

    @classmethod
    def of(cls, values: Values, *, text: bool = False) -> "Field":
        """The type of a standardized column."""
        kind = kind_of(values)
        if kind == "nominal":
            return cls(kind, levels_of(values), bool(values.ordered), text)
        if kind == "date":
            return cls(kind, zone=zone_name(values.tz) or values.tz)
        return cls(kind, long_integers=isinstance(values, LongIntegers))

    def for_saving(self) -> "Field":
        """Check that the time zone would be the same on any machine."""
        if isinstance(self.zone, tzinfo):
            raise SpecError(
                f"Cannot save a model whose times are in {self.zone!r}, a zone with no name. Give "
                "them one, as with .dt.tz_convert('Europe/Paris'), and fit again."
            )
        return self

    def after_loading(self) -> "Field":
        """Check that a loaded type has valid levels and a known time zone."""
        if self.levels and not are_levels(self.levels):
            raise DataError("A column's levels are missing or repeated.")
        if self.zone is not None:
            pd.DatetimeTZDtype(tz=self.zone)  # which raises for an unknown one
        return self

    def conform(self, name: str, values: Values) -> Values:
        """Convert new values of this column to the training type.

        Unseen levels follow the known ones, so that a recipe step can still handle them.
        """
        if self.kind == "nominal":
            free_text = self.text and not self.levels
            return as_documents(values) if free_text else self._levels(name, values)
        if is_categorical(values.dtype):
            values = np.array(values.tolist(), dtype=object)
        if self.kind == "numeric":
            return self._numbers(name, values)
        return _logicals(name, values) if self.kind == "logical" else self._dates(name, values)

    def _levels(self, name: str, values: Values) -> pd.Categorical:
        floats = values.dtype.kind == "f" and not isinstance(values, LongIntegers)
        if floats and has_long(as_floats(values)) and any(map(loses_digits, self.levels)):
            raise rounded(f"Column {name!r}", as_floats(values))
        matched, unseen = match_levels(values, self.levels)
        if not unseen:
            return from_codes(matched, self.levels, self.ordered)
        return with_levels(as_levels(values), self.levels, self.ordered)

    def _numbers(self, name: str, values: Values) -> Values:
        kind = kind_of(values)
        if kind in ("nominal", "date") and missing_mask(values).all():
            return np.full(len(values), np.nan)
        if kind == "nominal":
            values = _parse_numbers(name, pd.Series(values, dtype=object), self.duration)
        elif kind == "date":
            raise _changed(name, "durations" if self.duration else "numbers", values, "Convert it.")
        return as_numbers(values) if self.long_integers else as_floats(values)

    def _dates(self, name: str, values: Values) -> Values:
        zoned = self.zone is not None
        if missing_mask(values).all():
            return pd.DatetimeIndex(np.full(len(values), "NaT", "M8[us]"), tz=self.zone).array
        kind = kind_of(values)
        if kind == "nominal":
            dates = parse_iso_dates(name, values, zoned=zoned)
        elif kind == "date":
            dates = _dates(name, values)
        else:
            raise _changed(name, "dates", values, "Convert it with pd.to_datetime().")
        if (dates.tz is not None) != zoned:
            raise DataError(
                f"Column {name!r} had the time zone {self.zone or 'none'} in training, but now "
                f"has {dates.tz or 'none'}. Set it with .dt.tz_localize()."
            )
        return dates.tz_convert(self.zone) if zoned else dates


@dataclass(frozen=True)
class Schema:
    """The type of each column that training used, by name."""

    fields: Mapping[str, Field]

    @classmethod
    def learn(
        cls, frame: pd.DataFrame, names: Iterable[str], free_text: Collection[str] = ()
    ) -> tuple["Schema", Columns]:
        """The schema of the named columns, and those columns standardized.

        The columns in `free_text` hold documents, which are neither sorted nor kept as levels.
        """
        names = list(names)
        plain, numeric = _plain_numbers(frame, names) | sparse_among(frame, names), Field("numeric")
        fields, columns, faults = {}, {}, Faults()
        for name in names:
            if name in free_text:
                columns[name], fields[name] = as_documents(frame[name]), Field("nominal", text=True)
                continue
            if name in plain:
                columns[name], fields[name] = plain[name], numeric
                continue
            with faults.gathered():
                values = frame[name]
                columns[name] = standardize(name, values)
                fields[name] = Field.of(columns[name], text=is_text(values))
                if fields[name].kind == "numeric" and is_duration(values):
                    fields[name] = replace(fields[name], duration=True)
        faults.raise_any()
        return cls(fields), columns

    def conform(
        self, data: pd.DataFrame | Mapping[str, Any], names: Iterable[str] | None = None
    ) -> Columns:
        """Convert columns of new data (all, by default), matching by name and by level label."""
        names = list(self.fields if names is None else names)
        faults, present = Faults(), data.keys()
        with faults.gathered():
            require_columns(present, names, "the model")
        names = [name for name in names if name in present] if faults else names
        numeric = [name for name in names if self.fields[name].kind == "numeric"]
        plain = _plain_numbers(data, numeric) | sparse_among(data, numeric)
        columns = {}
        for name in names:
            if name in plain:
                columns[name] = plain[name]
                continue
            with faults.gathered():
                columns[name] = self._conform(name, data[name])
        faults.raise_any()
        return columns

    def _conform(self, name: str, values: Values) -> Values:
        field = self.fields[name]
        values = np.asarray(values) if isinstance(values, SparseColumn) else values
        # Nothing says that the numbers of training were days.
        plain = field.kind == "numeric" and not field.duration
        if plain and is_duration(values) and not missing_mask(values).all():
            raise _changed(name, "numbers", values, "Convert it to the units of training.")
        return field.conform(name, values)

    def without_unused_levels(self, uses: Sequence[Levels], keep: Collection[str]) -> "Schema":
        """Drop the levels of text columns that cannot affect a prediction, before saving.

        `uses` has, for each step or encoder, the columns that it reads and the levels that it
        knows. A dropped level still reaches it as the same text. The columns in `keep` are left
        alone. So are those with few levels, which are categories and not records of individual
        rows, and which plots show in full, unless a step reads them as free text.
        """
        fields = dict(self.fields)
        for name, field in self.fields.items():
            known = [use[name] for use in uses if name in use]
            if FREE_TEXT in known and name not in keep and not field.ordered:
                used = tuple(filter(set().union(*known).__contains__, field.levels))
                fields[name] = replace(field, levels=used, text=field.text or not used)
                continue
            if not field.text or name in keep or (known and len(field.levels) <= _MAX_KEPT_LEVELS):
                continue
            wanted = set().union(*known)
            kept = (each for each in field.levels if each in wanted or has_other_spellings(each))
            fields[name] = replace(field, levels=tuple(kept) if known else ())
        return Schema(fields)


def _plain_numbers(data: pd.DataFrame | Mapping[str, Any], names: list[str]) -> Columns:
    """Read many short numeric columns in one block, which is faster than a Series for each."""
    wide = len(names) >= _MIN_BLOCK_COLUMNS
    if not (isinstance(data, pd.DataFrame) and wide and len(data) <= _MAX_BLOCK_ROWS):
        return {}
    wanted = set(names)
    found = {
        name: at
        for at, (name, dtype) in enumerate(zip(data.columns.tolist(), data.dtypes, strict=True))
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and name in wanted
    }
    block = np.ascontiguousarray(data.iloc[:, list(found.values())].to_numpy(np.float64).T)
    columns = zip(found, block, has_long(block).tolist(), strict=True)
    return {name: values for name, values, long in columns if not long}


def _parse_numbers(name: str, text: Values, duration: bool) -> Values:
    """Parse text as numbers or, for a column that held durations, as durations."""
    parsed: Values = pd.to_numeric(text, errors="coerce", dtype_backend="numpy_nullable")
    if duration and parsed.isna().all():
        parsed = pd.to_timedelta(text, errors="coerce")
    unparsed = text[np.isnan(as_floats(parsed)) & text.notna().to_numpy()]
    if unparsed.empty:
        return parsed
    was = "durations" if duration else "numbers"
    raise _changed(name, was, unparsed, "Clean it, or check `decimal=` and `na_values=`.")


def _dates(name: str, values: Values) -> Values:
    """Convert dates or times, each of which may have its own zone."""
    if values.dtype == object and all(
        getattr(v, "tzinfo", None) for v in values[~missing_mask(values)]
    ):
        return as_dates(values, utc=True)
    return standardize(name, values)


def _logicals(name: str, values: Values) -> Values:
    codes, others = match_levels(values, (False, True))
    if others:
        raise _changed(name, "True and False", pd.Series(others), "Convert it.")
    return pd.arrays.BooleanArray(codes == 1, codes < 0)


def _changed(name: str, was: str, values: Values, remedy: str) -> DataError:
    """The error for a column whose type differs from the training data's."""
    found = pd.Series(values).dropna().astype(object).unique().tolist()
    change = f"Column {name!r} held {was} in training, but now holds {listing(found, 3)}."
    return DataError(f"{change} {remedy}")
