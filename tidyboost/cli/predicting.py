"""The work of `tidyboost predict`: read, score and write a table, one batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from tidyboost.cli.messages import note
from tidyboost.cli.notation import Notation
from tidyboost.cli.reading import Rows, as_pandas
from tidyboost.cli.writing import write_tables
from tidyboost.data.parsing_checks import check_totals
from tidyboost.data.schema import Field
from tidyboost.errors import SpecError, counted, listing
from tidyboost.serving.inputs import input_fields
from tidyboost.serving.predictions import no_predictions, predict_all
from tidyboost.serving.predictors import Predictor, rows_are_independent

T = TypeVar("T")

_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


class _Batch(NamedTuple):
    inputs: pd.DataFrame
    kept: dict[str, pa.Array]
    progress: float


def write_predictions(
    model: Predictor,
    rows: Rows,
    keep: Sequence[str],
    asked: Mapping[str, Any],
    file: BinaryIO,
    output_format: str,
) -> None:
    """Write each row's kept columns, and then its predictions. `asked` is for `predict_all`."""
    names = no_predictions(model, **asked).columns
    if clashes := [name for name in keep if name in names]:
        raise SpecError(f"The predictions have a column {listing(clashes)}. Do not keep it.")
    if not rows_are_independent(model):
        whole = pa.concat_batches([batch for batch, _ in rows.batches])
        rows = replace(rows, batches=iter([(whole, 1)]))
    # Reading, predicting and writing each have a thread, and their libraries release the GIL.
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as predictor:
        batches = _one_ahead(_without_totals(_converted(rows, input_fields(model), keep)), reader)
        write_tables(file, _one_ahead(_scored(model, batches, asked), predictor), output_format)


def _converted(rows: Rows, fields: Mapping[str, Field], keep: Sequence[str]) -> Iterator[_Batch]:
    notation = rows.source.notation
    if notation.date_format and all(field.kind != "date" for field in fields.values()):
        raise SpecError(
            "The model takes no column of dates, so leave out --date-format. If it reads dates "
            "from text, write them as its training file did."
        )
    needed, wanted = rows.locate(fields, "the model"), rows.locate(keep, "--keep")
    for batch, progress in rows.batches:
        inputs = {name: batch.column(at) for name, at in needed.items()}
        kept = {name: batch.column(at) for name, at in wanted.items()}
        if not rows.source.is_parquet:
            inputs = {name: notation.convert(name, inputs[name], fields[name]) for name in inputs}
            kept = {name: Notation(na=()).text(cells) for name, cells in kept.items()}
        yield _Batch(as_pandas(inputs, len(batch)), kept, progress)


def _without_totals(batches: Iterator[_Batch]) -> Iterator[_Batch]:
    """Raise, in place of the last batch, if its last row is the sum of all the rows before it."""
    seen = None
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        numbers = batch.inputs.select_dtypes("number", exclude="timedelta")
        rows = numbers.to_numpy(float, na_value=0)
        if seen is None:
            seen = rows
        elif len(rows):  # two rows stand for each later batch
            with np.errstate(all="ignore"):
                seen = np.vstack([seen, rows[:-1].sum(axis=0), rows[-1]])
        if following is None:
            check_totals(dict(zip(numbers.columns, seen.T, strict=True)))
        yield batch


def _scored(
    model: Predictor, batches: Iterator[_Batch], asked: Mapping[str, Any]
) -> Iterator[pa.Table]:
    done, missing = 0, 0
    with tqdm(total=1, bar_format=_BAR, disable=None, leave=False, delay=0.3) as bar:
        for inputs, kept, progress in batches:
            predicted = predict_all(model, inputs, **asked)
            yield pa.table(kept | {name: pa.array(predicted[name]) for name in predicted.columns})
            done, missing = done + len(inputs), missing + predicted.iloc[:, 0].isna().sum()
            bar.set_description_str(counted(done, "row"), refresh=False)
            bar.update(max(progress - bar.n, 0))
    if missing:
        rows = counted(done, "row")
        note(f"{missing:,} of {rows} got no prediction, since a value is missing or unusable.")


def _one_ahead(items: Iterator[T], thread: Executor) -> Iterator[T]:
    """Make each item in another thread, while the one before it is in use."""
    upcoming = thread.submit(next, items, None)
    while (item := upcoming.result()) is not None:
        upcoming = thread.submit(next, items, None)
        yield item
