"""Open a CSV or Parquet file, or a pipe, as batches of rows. A CSV file's cells are all text."""

import glob
import gzip
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import click
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tidyboost.cli.messages import note
from tidyboost.cli.notation import Notation
from tidyboost.data.parsing_checks import as_it_looks
from tidyboost.errors import DataError, SpecError, counted, did_you_mean, listing

PIPE = "-"
PARQUET_SUFFIXES = (".parquet", ".pq")

_BATCH_CELLS = 500_000
_BATCH_BYTES = 2**23
_MIN_BATCH_ROWS = 100
_CHUNK_ROWS = 2048  # DuckDB's own unit of work
_BUFFER_BYTES = 2**22
# Plain text, quotation marks inside a cell (as in 5" nail), and quoted cells that are closed.
_CLOSED_QUOTES = re.compile(rb'(?:[^"]++|(?<=[^\r\n,;|\t])(?<![\r\n,;|\t] )"|"(?:[^"]++|"")*+")*+')
_DUCKDB: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,
    "temp_directory": "",
    "threads": 1,
}


@dataclass(frozen=True)
class Source:
    """A table's file, with what the user said about its layout and its values."""

    path: str
    input_format: str | None = None
    delimiter: str | None = None
    skip: int = 0
    encoding: str | None = None
    notation: Notation = field(default_factory=Notation)

    @property
    def is_parquet(self) -> bool:
        """Whether the file is Parquet, by the flag or else by its suffix."""
        by_name = self.path.lower().endswith(PARQUET_SUFFIXES)
        return self.input_format == "parquet" if self.input_format else by_name

    def __str__(self) -> str:
        return "The input" if self.path == PIPE else repr(self.path)


@dataclass(frozen=True)
class Rows:
    """An open table.

    Attributes:
        headings: The name of each column, which is "" if it has none.
        batches: At least one batch, each with the share of the file that has been read by its end.
    """

    source: Source
    headings: Sequence[str]
    batches: Iterator[tuple[pa.RecordBatch, float]]

    def locate(self, names: Collection[str], purpose: str) -> dict[str, int]:
        """The position of each named column. Case and spaces count only to tell names apart."""
        exact: dict[str, list[int]] = {name: [] for name in names}
        alike: dict[str, list[int]] = {}
        for at, heading in enumerate(self.headings):
            loose = alike.setdefault(as_it_looks(heading).casefold(), [])
            exact.get(heading, loose).append(at)
        found = {n: exact[n] or alike.get(as_it_looks(n).casefold(), []) for n in names}
        if absent := [name for name in names if not found[name]]:
            raise DataError(
                f"{self.source} has no column {listing(absent, 4)}, which {purpose} needs."
                f"{did_you_mean(absent[0], self.headings)} Its header has "
                f"{listing(filter(None, self.headings), 4)}.{self._advice(absent, names)}"
            )
        if repeated := [name for name in names if len(found[name]) > 1]:
            raise DataError(f"{self.source} has several columns {listing(repeated)}. Rename them.")
        return {name: places[0] for name, places in found.items()}

    def _advice(self, absent: Collection[str], names: Collection[str]) -> str:
        if self.source.is_parquet or len(absent) < len(names):
            return ""
        return (
            " If that is a title, pass --skip with the number of lines above the header. If it is "
            "split wrongly, pass --delimiter, or look for a stray quotation mark."
        )


@contextmanager
def open_rows(source: Source) -> Iterator[Rows]:
    """Open a table. Any failure to read it, even in a later batch, is a `DataError`."""
    if source.is_parquet and source != Source(source.path, source.input_format):
        raise SpecError("A Parquet file has its own layout and types. Leave out the flags for CSV.")
    with ExitStack() as stack:
        with _explained(source):
            rows = (_parquet if source.is_parquet else _csv)(source, stack)
        yield rows


def as_pandas(columns: dict[str, pa.Array], rows: int) -> pd.DataFrame:
    """Convert columns to a data frame, in which long integers keep their digits."""
    types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = pa.table(columns).to_pandas(types_mapper=types.get, split_blocks=True)
    return frame if columns else pd.DataFrame(index=pd.RangeIndex(rows))


def _local_file(source: Source, stack: ExitStack) -> str:
    """The file's absolute path. A pipe, or gzipped or re-encoded text, is copied to a file."""
    zipped = source.path.lower().endswith(".gz")
    if source.path != PIPE and os.path.isfile(source.path) and not (zipped or source.encoding):
        return os.path.abspath(source.path)
    path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "table")
    with (
        (gzip.open if zipped else click.open_file)(source.path, "rb") as file,
        open(path, "wb") as copy,
    ):
        if source.encoding:
            copy.writelines(
                map(str.encode, stack.enter_context(io.TextIOWrapper(file, source.encoding)))
            )
        else:
            shutil.copyfileobj(file, copy)
    return path


def _parquet(source: Source, stack: ExitStack) -> Rows:
    opened = stack.enter_context(pa.OSFile(_local_file(source, stack)))
    file = pq.ParquetFile(opened, buffer_size=2**16, pre_buffer=False)
    schema, total = file.schema_arrow, file.metadata.num_rows

    def batches() -> Iterator[tuple[pa.RecordBatch, float]]:
        done = 0
        with _explained(source):
            for batch in file.iter_batches(_batch_rows(len(schema), opened.size() / max(total, 1))):
                done += len(batch)
                yield batch, done / total
        if not done:
            yield pa.RecordBatch.from_pylist([], schema), 1

    # pandas saves an index that has no name, which in a CSV file would have no heading.
    return Rows(source, [re.sub(r"^__index_level_\d+__$", "", n) for n in schema.names], batches())


def _csv(source: Source, stack: ExitStack) -> Rows:
    path = _local_file(source, stack)
    _require_closed_quote(source, path)
    database = stack.enter_context(duckdb.connect(config=dict(_DUCKDB)))
    database.execute("SET enable_progress_bar_print = false; SET progress_bar_time = 0")
    # Left to guess these, DuckDB would pass over rows that are uneven or start with "#", rename
    # repeated headings, and add columns from the names of folders. As it is, an empty cell is ""
    # and only a cell that a short row lacks is null.
    table = database.read_csv(
        glob.escape(path),
        sep=source.delimiter,
        skiprows=source.skip or None,
        header=False,
        all_varchar=True,
        quotechar='"',
        escapechar='"',
        comment="",
        null_padding=True,
        na_values="\n",
        allow_quoted_nulls=False,
        parallel=False,
        hive_partitioning=False,
        buffer_size=_BUFFER_BYTES,
    )
    sample = table.limit(_CHUNK_ROWS).to_arrow_table()
    if (top := pc.index(_are_empty(sample), False).as_py()) < 0:
        raise DataError(f"{source} is empty. It needs a header that names its columns.")
    header = [cells[top].as_py() for cells in sample.columns]
    # Without a limit, DuckDB keeps every part of the file that it has read.
    memory = 2**25 + 2**16 * len(header) + 4 * sample.nbytes
    database.execute("SET memory_limit = ?", [f"{memory} bytes"])
    size = _batch_rows(len(header), sample.nbytes / len(sample)) + top

    def batches() -> Iterator[tuple[pa.RecordBatch, float]]:
        start, done, skipped = top + 1, 0, 0
        with _explained(source):
            for batch in table.to_arrow_reader(size):
                rows, start = batch[start:], 0
                empty = _are_empty(rows)
                _require_even(source, rows, empty, len(header) - header.count(None), done)
                done, skipped = done + len(rows), skipped + empty.true_count
                filled = rows.filter(pc.invert(empty)) if empty.true_count else rows
                yield filled, database.query_progress() / 100
        if skipped:
            note(f"Skipped {counted(skipped, 'row')} in which every cell is empty.")

    return Rows(source, [(name or "").strip() for name in header], batches())


def _require_closed_quote(source: Source, path: str) -> None:
    """Refuse a line that starts with an open quotation, where DuckDB would silently stop reading.

    It reports one that is more than two of its buffers from the end.
    """
    with open(path, "rb") as file:
        file.seek(max(os.path.getsize(path) - 2 * _BUFFER_BYTES, 0))
        tail = file.read()
    at = next(_CLOSED_QUOTES.finditer(tail)).end()
    if at < len(tail) and tail[:at].rstrip(b" ").endswith((b"\n", b"\r")):
        start = tail[at : at + 40].splitlines()[0].decode(errors="replace")
        raise DataError(f"{source} never closes the quotation mark in {start!r}. Correct it.")


def _are_empty(rows: pa.Table | pa.RecordBatch) -> pa.Array:
    empty = _is_blank(rows.column(0))
    for cells in rows.columns[1:]:
        if not pc.any(empty).as_py():
            break
        empty = pc.and_(empty, _is_blank(cells))
    return empty


def _require_even(
    source: Source, rows: pa.RecordBatch, empty: pa.Array, width: int, above: int
) -> None:
    """Refuse a row that has values beyond the header, or fewer cells and is not just spaces.

    A quotation mark that is never closed makes a short row of the rest of the file.
    """
    spaces = pc.and_(empty, pc.not_equal(rows.column(0), "").fill_null(False))
    short = pc.and_not(rows.column(width - 1).is_null(), spaces)
    uneven = reduce(pc.or_, (pc.invert(_is_blank(c)) for c in rows.columns[width:]), short)
    if (at := pc.index(uneven, True).as_py()) >= 0:
        cells = [column[at].as_py() for column in rows.columns if column[at].is_valid]
        raise DataError(
            f"{source} has {counted(width, 'column')}, but row {above + at + 1:,} below the header "
            f"has {len(cells)} ({listing(cells, 4):.200}), or a quotation mark that is not closed. "
            "Correct that row, or pass --delimiter or --skip."
        )


def _is_blank(cells: pa.Array) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True)


def _batch_rows(columns: int, row_bytes: float) -> int:
    most = min(_BATCH_CELLS / max(columns, 1), _BATCH_BYTES / max(row_bytes, 1))
    return max(int(most), _MIN_BATCH_ROWS)


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError, EOFError, zlib.error) as error:
        raise _unreadable(source, error) from error


def _unreadable(source: Source, error: Exception) -> DataError:
    text = str(error)
    if source.is_parquet:
        cause = f"is not a whole Parquet file ({text.partition('. ')[0]:.120}). Copy it again."
    elif isinstance(error, UnicodeError) or "Invalid unicode" in text:
        cause = (
            f"is not {source.encoding or 'UTF-8'} text. Pass --encoding, such as cp1252 or utf-16, "
            "or --input-format parquet. Save a workbook as CSV first."
        )
    elif "Error when sniffing" in text and source.skip:
        cause = f"has no table with even rows after line {source.skip}. Check --skip and the rows."
    elif "Error when sniffing" in text or "invalid state" in text:
        cause = (
            "has rows that are longer than its header, a stray quotation mark, or two kinds of "
            "line end. Correct it or, to even out the line ends, pass --encoding utf-8. If it is "
            "not CSV, pass --input-format parquet."
        )
    elif line := re.search(r"on Line: (\d+)\n(?s:.*?)(.+)\n+Possible", text):
        cause = f"cannot be read at line {line[1]} ({line[2].rstrip('.'):.120}). Correct that line."
    else:
        cause = f"cannot be read as CSV ({text.splitlines()[0]:.200})."
    return DataError(f"{source} {cause}")
