"""Write a table in batches, to a pipe or to a file that appears only once it is whole."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tidyboost.cli.reading import PARQUET_SUFFIXES, PIPE
from tidyboost.errors import DataError, SpecError
from tidyboost.saving.atomic import is_replaceable, replacing

_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-[\d.,]+([eE][-+]?\d+)?$"


def format_of(path: str) -> str:
    """The format that an output's suffix names."""
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in ("", ".csv", ".txt", *PARQUET_SUFFIXES):
        raise SpecError(f"Name the output .csv or .parquet, not {suffix}, or pass --output-format.")
    return "parquet" if suffix in PARQUET_SUFFIXES else "csv"


@contextmanager
def open_output(path: str, inputs: Iterable[str | None]) -> Iterator[BinaryIO]:
    """Open the standard output, or a file that replaces `path` if the block ends well."""
    if path == PIPE:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = os.path.realpath(path)
    if target in (os.path.realpath(each) for each in inputs if each):
        raise SpecError(f"The output {path!r} would replace an input. Choose another name.")
    if not is_replaceable(target):
        raise SpecError(f"{path!r} is not a file that can be written. Choose another path.")
    with ExitStack() as stack:
        try:
            file = stack.enter_context(replacing(target))
        except OSError as error:
            raise SpecError(
                f"Cannot write {path!r}: {error.strerror}. Choose a folder that exists and can be "
                "written."
            ) from error
        yield file


def write_tables(file: BinaryIO, tables: Iterable[pa.Table], output_format: str) -> None:
    """Write tables that have the same columns as one file."""
    is_csv, writer = output_format == "csv", None
    with ExitStack() as stack:
        for table in map(_for_spreadsheets, tables) if is_csv else tables:
            writer = writer or stack.enter_context(
                (csv.CSVWriter if is_csv else pq.ParquetWriter)(file, table.schema)
            )
            writer.write_table(table)


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = [_cells(name, table[name].combine_chunks()) for name in table.column_names]
    return pa.table(columns, _escaped(pa.array(table.column_names)).to_pylist())


def _cells(name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _cells(name, column.dictionary).take(column.indices)
    if pa.types.is_duration(column.type):  # which Arrow would write as a number with no unit
        return pa.array(column.to_pandas().astype("str"))
    if pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type):
        return column
    try:
        return _escaped(column.cast(pa.string()))
    except pa.ArrowException as error:
        raise DataError(f"CSV cannot hold the {column.type} of {name!r}. Write Parquet.") from error


def _escaped(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
