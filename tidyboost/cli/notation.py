"""How a CSV file writes its values, and the conversion of its text to typed columns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tidyboost.cli.messages import DATE_ADVICE, LABELS_ADVICE, NUMBER_ADVICE, note
from tidyboost.data.columns import Values, parse_iso_dates
from tidyboost.data.levels import Level
from tidyboost.data.parsing_checks import as_it_looks
from tidyboost.data.schema import Field
from tidyboost.errors import DataError, SpecError

MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")

_MIN_SHARE = 0.9
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$"
_SPACES = " \u00a0\u202f"
_NULL = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Notation:
    """The marks in a file's numbers, the format of its dates, and its words for a missing value."""

    decimal: str = "."
    thousands: str | None = None
    date_format: str | None = None
    na: tuple[str, ...] = MISSING

    def __post_init__(self) -> None:
        if self.thousands == self.decimal:
            raise SpecError(f"--thousands and --decimal are both {self.decimal!r}. Change one.")
        if self.date_format is not None:
            try:
                usable = "%" in self.date_format and len(self._dates(pa.array(["?"])))
            except (ValueError, re.error):
                usable = False
            if not usable:
                raise SpecError(f"{self.date_format!r} is not a format of dates. {DATE_ADVICE}")

    def infer(self, name: str, cells: pa.Array) -> Values:
        """Read a training column as dates, numbers, booleans or text, whichever it holds.

        One that is nearly all dates or numbers must be wholly so.
        """
        text = self.text(cells)
        present = len(text) - text.null_count
        if not present:
            return text
        if self.date_format and (dates := self._dates(text)).count() >= _MIN_SHARE * present:
            return _require_dates(name, text, dates)
        if pc.all(pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d([T ][\d:.]+)?$")).as_py():
            return pa.array(parse_iso_dates(name, text.to_pandas()))
        if pc.all(pc.match_substring_regex(text, "(?i)^(true|false)$")).as_py():
            return text.cast(pa.bool_())
        if codes := text.filter(pc.match_substring_regex(text, r"^0\d+$")):  # such as 007
            if pc.count_distinct(pc.utf8_length(text)).as_py() > 1:  # so they may not be codes
                code = codes[0].as_py()[:60]
                note(f"Read {name!r} as labels, since it has {code!r}. A number has no 0 in front.")
            return text
        plain = self._plain(text)
        # Points count too, or a file with decimal commas would pass 1.234 on as a fraction.
        numbers = pc.or_(*(pc.match_substring_regex(each, _NUMBER) for each in (text, plain)))
        if pc.sum(numbers).as_py() < _MIN_SHARE * present:
            return text
        floats = _require_numbers(name, text, plain, f" {LABELS_ADVICE}")
        if not pc.all(pc.match_substring_regex(plain, r"^-?\d+$")).as_py():
            return floats
        try:
            return plain.cast(pa.int64())
        except pa.ArrowInvalid:  # IDs, whose last digits a float would lose
            return text

    def convert(self, name: str, cells: pa.Array, field: Field) -> Values:
        """Read a column of new data as the type that it had in training.

        The model's own schema reads booleans, durations, long integers and ISO dates from text.
        """
        if field.levels and all(isinstance(level, str) for level in field.levels):
            return self._levels(cells, field.levels)
        floats = field.kind == "numeric" and not (field.duration or field.long_integers)
        if floats and (self.decimal, self.thousands, self.na) == (".", None, MISSING):
            with suppress(pa.ArrowInvalid):  # a column that needs no cleaning takes half the time
                return cells.cast(pa.float64())
        text = self.text(cells)
        if field.kind == "date" and self.date_format and (dates := self._dates(text)).count():
            return _require_dates(name, text, dates)
        if floats:
            return _require_numbers(name, text, self._plain(text))
        if field.kind == "numeric" or field.levels:
            plain = self._plain(text)
            return pc.if_else(pc.match_substring_regex(plain, _NUMBER), plain, text)
        return text

    def text(self, cells: pa.Array) -> pa.Array:
        """Cells without the spaces around them, and with nulls for the missing values."""
        text = pc.utf8_trim_whitespace(cells)
        return pc.if_else(pc.is_in(text, pa.array(["", *self.na])), _NULL, text)

    def _levels(self, cells: pa.Array, levels: Sequence[Level]) -> pa.Array:
        """Match cells to a model's levels first, since one may be "NA", or have spaces around."""
        encoded, known = cells.dictionary_encode(), set(levels)
        found = encoded.dictionary.to_pylist()
        if known.issuperset(found):
            return cells
        alike = {as_it_looks(level): level for level in levels}
        spelled = [
            cell if cell in known else alike.get(as_it_looks(cell), text)
            for cell, text in zip(found, self.text(encoded.dictionary).to_pylist(), strict=True)
        ]
        return pa.array(spelled, pa.string()).take(encoded.indices)

    def _plain(self, text: pa.Array) -> pa.Array:
        """Rewrite numbers with a decimal point and no other mark. A misplaced mark stays."""
        if self.thousands:
            mark = f"[{_SPACES if self.thousands == ' ' else self.thousands}]"
            grouped = rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+([{self.decimal}]\d*)?$"
            joined = pc.replace_substring_regex(text, mark, "")
            text = pc.if_else(pc.match_substring_regex(text, grouped), joined, text)
        if self.decimal == ".":
            return text
        return pc.replace_substring(pc.replace_substring(text, ".", "?"), self.decimal, ".")

    def _dates(self, text: pa.Array) -> Values:
        # pandas reads these two words as the present, whatever the format.
        written = text.to_pandas().replace(["now", "today"], "?")
        form = str(self.date_format)
        return pd.to_datetime(written, format=form, errors="coerce", utc="%z" in form.lower())


def _require_numbers(name: str, text: pa.Array, plain: pa.Array, advice: str = "") -> pa.Array:
    try:
        return plain.cast(pa.float64())
    except pa.ArrowInvalid:
        value = text[pc.index(pc.match_substring_regex(plain, _NUMBER), False).as_py()].as_py()
        raise DataError(
            f"Column {name!r} holds numbers, but has {value[:60]!r}. {NUMBER_ADVICE}{advice}"
        ) from None


def _require_dates(name: str, text: pa.Array, dates: Values) -> pa.Array:
    parsed = pa.array(dates)
    if unparsed := text.filter(parsed.is_null()).drop_null():
        raise DataError(
            f"Column {name!r} holds dates, but {unparsed[0].as_py()[:60]!r} does not fit "
            "--date-format. Correct one of them, or pass the value to --na."
        )
    return parsed
