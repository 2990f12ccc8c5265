"""What training saw of each column, and the one check that holds new data to it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.data.columns import (
    Columns,
    Kind,
    Values,
    as_dates,
    as_floats,
    gaps,
    is_text,
    kind_of,
    standardize,
)
from tidyboost.data.frames import require_columns
from tidyboost.data.levels import (
    UNSEEN,
    Level,
    Levels,
    are_levels,
    as_levels,
    from_codes,
    has_twins,
    levels_of,
    locate,
    match_levels,
    recode,
)
from tidyboost.errors import DataError, listing
from tidyboost.frozen import Frozen

_MANY_COLUMNS = 20
_FEW_ROWS = 20_000
_FEW_LEVELS = 20


class Field(Frozen):
    """One column's type. `text` marks levels that were found in the data, not declared."""

    kind: Kind
    levels: tuple[Level, ...] = ()
    ordered: bool = False
    text: bool = False
    zone: str | None = None
    duration: bool = False

    @classmethod
    def of(cls, values: Values, *, text: bool = False) -> "Field":
        """The type of a standardized column."""
        kind = kind_of(values)
        if kind == "nominal":
            return cls(kind, levels_of(values), bool(values.ordered), text)
        if kind == "date":
            zone = getattr(values, "tz", None)
            return cls(kind, zone=zone and str(zone), duration=values.dtype.kind == "m")
        return cls(kind)

    def after_loading(self) -> "Field":
        """The type, if a column can have it."""
        if self.levels and not are_levels(self.levels):
            raise DataError("A column's levels are missing or repeated.")
        if self.zone is not None:
            pd.DatetimeTZDtype(tz=self.zone)  # which raises for an unknown one
        return self

    def conform(self, name: str, values: Values) -> Values:
        """A new batch of this column, in the training type.

        Unseen levels follow the known ones, so that a recipe step can still handle them.
        """
        if self.kind == "nominal":
            return self._levels(values)
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = np.asarray(values, dtype=object)
        if self.kind == "numeric":
            return _numbers(name, values)
        return _logicals(name, values) if self.kind == "logical" else self._dates(name, values)

    def _levels(self, values: Values) -> pd.Categorical:
        matched, unseen = match_levels(values, self.levels)
        if not unseen:
            return from_codes(matched, self.levels, self.ordered)
        batch = as_levels(values)
        found = levels_of(batch)
        codes, levels = locate(found, self.levels), list(self.levels)
        for position, level in enumerate(found):
            if codes[position] == UNSEEN:
                codes[position] = len(levels)
                levels.append(level)
        return from_codes(recode(batch.codes, codes), levels, self.ordered)

    def _dates(self, name: str, values: Values) -> Values:
        if gaps(values).all():
            empty = np.full(len(values), "NaT", "m8[us]" if self.duration else "M8[us]")
            values = pd.array(empty) if self.duration else pd.DatetimeIndex(empty, tz=self.zone)
        if kind_of(values) != "date":
            raise _changed(name, "dates", values, "Convert it with pd.to_datetime().")
        dates = as_dates(values)
        if (dates.dtype.kind == "m") != self.duration:
            raise _changed(name, "durations" if self.duration else "dates", values, "Convert it.")
        if self.duration:
            return dates
        if (dates.tz is None) != (self.zone is None):
            raise DataError(
                f"Column {name!r} had the time zone {self.zone or 'none'} in training, but now "
                f"has {dates.tz or 'none'}. Set it with .dt.tz_localize()."
            )
        return dates.tz_convert(self.zone) if self.zone else dates


class Schema(Frozen):
    """The columns that training used."""

    fields: Mapping[str, Field]

    @classmethod
    def learn(cls, frame: pd.DataFrame, names: Iterable[str]) -> tuple["Schema", Columns]:
        """The schema of the named columns, and those columns standardized."""
        names = list(names)
        plain, numeric = _plain_numbers(frame, names), Field("numeric")
        fields, columns = {}, {}
        for name in names:
            if name in plain:
                columns[name], fields[name] = plain[name], numeric
                continue
            values = frame[name]
            columns[name] = standardize(name, values)
            fields[name] = Field.of(columns[name], text=is_text(values))
        return cls(fields), columns

    def conform(
        self, data: pd.DataFrame | Mapping[str, Any], names: Iterable[str] | None = None
    ) -> Columns:
        """The named columns of new data (all, by default), matched by name and by level label."""
        names = list(self.fields if names is None else names)
        require_columns(data.keys(), names, "the model")
        plain = _plain_numbers(data, [n for n in names if self.fields[n].kind == "numeric"])
        return {n: plain[n] if n in plain else self.fields[n].conform(n, data[n]) for n in names}

    def narrowed(self, uses: Sequence[Levels], sparing: Collection[str]) -> "Schema":
        """The schema with only those levels of its text columns that can sway a result.

        `uses` has the columns that are read, with any levels that each reader knows. To it, a
        level that is left out is the same text as before. A few levels are kinds of row, not
        records of rows, and plots show them all, so they stay.
        """
        fields = dict(self.fields)
        for name, field in self.fields.items():
            known = [use[name] for use in uses if name in use]
            if not field.text or name in sparing or (known and len(field.levels) <= _FEW_LEVELS):
                continue
            wanted = set().union(*known)
            kept = (level for level in field.levels if level in wanted or has_twins(level))
            fields[name] = replace(field, levels=tuple(kept) if known else ())
        return Schema(fields)


def _plain_numbers(data: pd.DataFrame | Mapping[str, Any], names: list[str]) -> Columns:
    """Many short columns of numpy numbers, in one go: a Series for each costs more than a copy."""
    if not isinstance(data, pd.DataFrame) or len(names) < _MANY_COLUMNS or len(data) > _FEW_ROWS:
        return {}
    wanted = set(names)
    found = {
        name: at
        for at, (name, dtype) in enumerate(zip(data.columns.tolist(), data.dtypes, strict=True))
        if isinstance(dtype, np.dtype) and dtype.kind in "iuf" and name in wanted
    }
    block = data.iloc[:, list(found.values())].to_numpy(np.float64).T
    return dict(zip(found, np.ascontiguousarray(block), strict=True))


def _numbers(name: str, values: Values) -> Values:
    kind = kind_of(values)
    if kind in ("numeric", "logical"):
        return as_floats(values)
    if gaps(values).all():
        return np.full(len(values), np.nan)
    if kind == "nominal":
        values = pd.Series(values, dtype=object)
        parsed: Values = pd.to_numeric(values, errors="coerce")
        values = values[parsed.isna() & values.notna()]
        if values.empty:
            return as_floats(parsed)
    raise _changed(name, "numbers", values, "Clean it, or check `decimal=` and `na_values=`.")


def _logicals(name: str, values: Values) -> Values:
    codes, strangers = match_levels(values, (False, True))
    if strangers:
        raise _changed(name, "True and False", pd.Series(strangers), "Convert it.")
    return pd.arrays.BooleanArray(codes == 1, codes < 0)


def _changed(name: str, was: str, values: Values, remedy: str) -> DataError:
    found = pd.Series(values).dropna().astype(object).unique().tolist()
    change = f"Column {name!r} held {was} in training, but now holds {listing(found, 3)}."
    return DataError(f"{change} {remedy}")
