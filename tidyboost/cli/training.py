"""The work of `tidyboost fit`: read a training table, and say what is left out of it."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from tidyboost.automl.recipe import auto_recipe
from tidyboost.cli.messages import note
from tidyboost.cli.reading import Rows, as_pandas
from tidyboost.data.formulas import quoted_name
from tidyboost.data.levels import as_levels
from tidyboost.errors import DataError, Faults, SpecError, abridged, counted, listing
from tidyboost.recipes.spec import LEFT_OUT


def training_table(
    rows: Rows, outcome: str, drop: Sequence[str], categorical: Sequence[str]
) -> tuple[str, pd.DataFrame]:
    """A formula, and a table of the outcome and of the columns that can help to predict it."""
    target = rows.locate([outcome], "--outcome")[outcome]
    dropped = {*rows.locate(drop, "--drop").values()}
    labels = [rows.headings[at] for at in rows.locate(categorical, "--categorical").values()]
    if target in dropped:
        raise SpecError(f"{outcome!r} is the outcome, so it cannot be dropped.")
    names = [name for at, name in enumerate(rows.headings) if name and at not in dropped]
    frame, outcome = _read(rows, names, labels), rows.headings[target]
    if unknown := int(frame[outcome].isna().sum()):
        note(f"Left out {counted(unknown, 'row')} in which {outcome!r} is missing.")
        frame = frame.dropna(subset=[outcome])
    if frame.empty:
        raise DataError(f"{rows.source} has no rows to train on.")
    frame = frame.assign(**{name: as_levels(frame[name]) for name in labels if name in frame})
    # auto_ml would ignore these columns by itself, but new data would still need to have them.
    formula = f"{quoted_name(outcome)} ~ ."
    roles = auto_recipe(formula, frame).roles
    unused = {n: r.removeprefix(LEFT_OUT) for n, (r,) in roles.items() if r.startswith(LEFT_OUT)}
    if unused:
        note(f"Left out {abridged(f'{name!r} ({why})' for name, why in unused.items())}.")
    return formula, frame.drop(columns=[*unused])


def _read(rows: Rows, names: Sequence[str], labels: Sequence[str]) -> pd.DataFrame:
    places, notation = rows.locate(names, "the model"), rows.source.notation
    table = pa.Table.from_batches(batch for batch, _ in rows.batches)
    columns, faults = {name: table.column(at) for name, at in places.items()}, Faults()
    if rows.source.is_parquet:
        return as_pandas(columns, len(table))
    nameless = (at for at, name in enumerate(rows.headings) if not name)
    if filled := [at + 1 for at in nameless if notation.text(table.column(at)).drop_null()]:
        note(f"Left out column {listing(filled)}, which the header does not name.")
    for name, chunks in columns.items():
        with faults.gathered():
            cells = chunks.combine_chunks()
            columns[name] = notation.text(cells) if name in labels else notation.infer(name, cells)
    faults.raise_any()
    if notation.date_format and not any(pa.types.is_timestamp(c.type) for c in columns.values()):
        raise DataError(f"No column has dates that fit --date-format {notation.date_format}.")
    return as_pandas(columns, len(table))
