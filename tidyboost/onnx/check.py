"""Run an exported model in onnxruntime, and compare it with `predict`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

from tidyboost.data.columns import Values, as_floats
from tidyboost.data.frames import free_name
from tidyboost.data.levels import label
from tidyboost.data.schema import Field, Schema
from tidyboost.errors import DataError, FitError, counted, wrap_errors
from tidyboost.onnx.columns import MISSING_TEXT, takes_text

_TOLERANCE = 1e-5
_NEAR_ZERO = 1e-2
"""A prediction below this fraction of the typical one is compared as if it were that large."""
_ROWS, _ROWS_AT_ONCE = 400, 10_000


def made_up_rows(fields: Mapping[str, Field]) -> pd.DataFrame:
    """Rows with numbers of many sizes. Half have some zeros, negative, missing or unseen values."""
    rng, columns = np.random.default_rng(0), {}
    sizes, rough = 10.0 ** rng.integers(-1, 5, _ROWS), np.arange(_ROWS) >= _ROWS // 2
    for name, field in fields.items():
        usual: Any = field.levels if field.kind == "nominal" else [False, True]
        odd: list[Any] = [None]
        if field.kind == "numeric":
            usual, odd = None, [None, None, 0.0, -1.0]
        elif takes_text(field):
            odd.append(free_name("unseen", set(map(label, usual))))
        elif field.kind == "nominal":
            odd.append(2 * max(map(abs, usual)) + 1)
        if usual is None:
            values = (rng.integers(1, 30, _ROWS) * sizes / 10).astype(object)
        else:
            values = _drawn(rng, [None] if field.kind == "date" else list(usual) or odd)
        chance = min(0.3, 3 / len(fields))
        columns[name] = np.where(rough & (rng.random(_ROWS) < chance), _drawn(rng, odd), values)
    return pd.DataFrame(columns)


def _drawn(rng: np.random.Generator, options: list[Any]) -> Values:
    return np.fromiter(options, object)[rng.integers(len(options), size=_ROWS)]


def check(
    content: bytes, fields: Mapping[str, Field], rows: pd.DataFrame, expected: pd.DataFrame
) -> None:
    """Raise unless a serialized model gives the `expected` predictions for some rows."""
    found = _run(content, fields, rows)
    wanted = expected.drop(columns=".pred_class", errors="ignore").to_numpy(float)
    known = np.abs(wanted[np.isfinite(wanted)])
    floor = _TOLERANCE * _NEAR_ZERO * (np.median(known) if len(known) else 0)
    if expected.isna().all(axis=None):
        raise DataError(
            "predict() gives no prediction for any of the rows that check the ONNX model. Pass "
            "some complete rows as `check_data`."
        )
    for name, values in expected.items():
        if name == ".pred_class":
            values = pd.Series(["" if pd.isna(each) else label(each) for each in values])
            top = np.sort(wanted, axis=1)[:, -2:]  # rounding may break a tie either way
            tied = np.isclose(top[:, 0], top[:, 1], rtol=1e-12, atol=0) if top.size else False
            same = (found[name] == values) | (tied & (found[name] != ""))
        else:
            same = np.isclose(found[name], values, _TOLERANCE, floor, equal_nan=True)
        if len(wrong := np.flatnonzero(~same)):
            at = wrong[0]
            raise FitError(
                f"The ONNX model differs from predict() in {counted(len(wrong), 'row')} of "
                f"{len(rows):,}, so no file was written. In row {at}, {name} is "
                f"{found[name][at]} and should be {values.iloc[at]}. If the rows were made up, "
                "pass real ones as `check_data`. Otherwise use save() and serve that file."
            )


def _run(content: bytes, fields: Mapping[str, Field], rows: pd.DataFrame) -> dict[Any, Values]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # with more, the order of a sum would vary
    with wrap_errors("onnxruntime"):
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        columns = Schema(fields).conform(rows, [each.name for each in session.get_inputs()])
        feed = {name: _as_input(values, fields[name]) for name, values in columns.items()}
        parts = [
            session.run(None, {name: x[start : start + _ROWS_AT_ONCE] for name, x in feed.items()})
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        ]
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def _as_input(values: Values, field: Field) -> Values:
    if not takes_text(field):
        return np.array(values.tolist(), float) if field.kind == "nominal" else as_floats(values)
    labels = [label(level) for level in values.categories]
    blank = next((each for each in MISSING_TEXT if each not in labels), "")
    return np.array([*labels, blank], object)[values.codes]
