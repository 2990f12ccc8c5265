"""Judge a preprocessed training table, before any fitting."""

import numpy as np

from tidyboost.data.columns import Floats, Values, as_floats, gaps, kind_of
from tidyboost.data.levels import label
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError, counted, listing

_MOST_WHOLE_CLASSES = 50
_MOST_CODES = 256
_FLOAT32 = np.finfo(np.float32)
_EXACT_IN_FLOAT32 = 2**24
_SIZES = {32: (float(_FLOAT32.tiny), float(_FLOAT32.max)), 64: (1e-150, 1e150)}  # squares must fit
_ROUNDING = 1e-11


def check_outcome(sample: Sample, mode: Mode, *, float32: bool) -> Outcome:
    """The sample's outcome, if a model of this mode can learn it."""
    name, values = sample.outcome, sample.y
    if not len(sample):
        raise DataError("There are no rows to train on.")
    if missing := int(gaps(values).sum()):
        raise DataError(
            f"The outcome {name!r} is missing in {counted(missing, 'row')}. "
            f"Drop them first: data.dropna(subset=[{name!r}])."
        )
    kind = kind_of(values)
    if kind == "date":
        raise DataError(f"The outcome {name!r} holds dates. Convert it to a number, such as days.")
    if kind == "numeric":
        _check_size(name, values, "the engine", float32=float32 and mode == "regression")
    if mode == "classification":
        return _classes(name, values, text=name in sample.text)
    if kind == "nominal":
        raise DataError(
            f"The outcome {name!r} holds labels ({listing(values.categories, 3)}), but the mode is "
            "regression. Use set_mode('classification'), or convert the column to numbers."
        )
    return Outcome(name)


def check_predictors(sample: Sample, engine: str, *, takes_gaps: bool, float32: bool) -> None:
    """Raise if an engine cannot learn from one of the sample's predictors."""
    for name, values in sample.x.items():
        kind = kind_of(values)
        if kind == "date":
            raise DataError(
                f"Column {name!r} holds dates or times, which {engine} cannot take. Leave it out, "
                "or turn it into numbers with a recipe's step_date(keep_original_cols=False)."
            )
        if kind == "numeric":
            _check_size(name, values, engine, float32=float32)
    if not takes_gaps and (holed := [name for name, x in sample.x.items() if gaps(x).any()]):
        raise DataError(
            f"Column {listing(holed)} has missing values, which {engine} cannot take. Fill them "
            "with a recipe step such as step_impute_median() or step_unknown(), or drop those rows."
        )


def _classes(name: str, values: Values, *, text: bool) -> Outcome:
    if kind_of(values) == "numeric":
        distinct = np.unique(values)
        many = len(distinct) > min(_MOST_WHOLE_CLASSES, max(10, len(values) / 2))
        if many or (distinct % 1).any():
            raise DataError(
                f"The outcome {name!r} looks like a measured quantity "
                f"({counted(len(distinct), 'distinct number')}), but the mode is classification. "
                "Use set_mode('regression'), or .astype('category') if the numbers are classes."
            )
    outcome = Outcome.of_classes(name, values, text=text)
    present = np.flatnonzero(np.bincount(outcome.encode(values)))
    if len(present) < 2:
        raise DataError(
            f"The outcome {name!r} has one class only, {outcome.levels[present[0]]!r}. "
            "Classification needs rows of two classes or more."
        )
    if "class" in map(label, outcome.levels):
        raise DataError(
            f"The outcome {name!r} has a level called 'class', whose probability column would "
            "clash with '.pred_class'. Rename that level."
        )
    return outcome


def _check_size(name: str, values: Floats, engine: str, *, float32: bool) -> None:
    values = as_floats(values)
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    largest, bits = max(high, -low), 32 if float32 else 64
    if largest == np.inf:
        raise DataError(
            f"Column {name!r} has infinite values, in {counted(np.isinf(values).sum(), 'row')}. "
            "Replace them with a number or NaN, or drop those rows."
        )
    if largest > _SIZES[bits][1] or 0 < largest < _SIZES[bits][0]:
        raise DataError(
            f"Column {name!r} has values of size {largest:.3g}, which {engine}'s {bits}-bit "
            "arithmetic cannot work with. Rescale it."
        )
    if float32 and largest > _EXACT_IN_FLOAT32:
        _check_codes(name, values, engine)
    if float32 and largest * _ROUNDING < high - low < largest / _EXACT_IN_FLOAT32:
        raise DataError(
            f"Column {name!r} runs from {low!r} to {high!r}, which {engine}'s 32-bit arithmetic "
            "cannot tell apart. Subtract its smallest value."
        )


def _check_codes(name: str, values: Floats, engine: str) -> None:
    distinct = np.unique(values[~np.isnan(values)])
    merged = np.flatnonzero(np.diff(distinct.astype(np.float32)) == 0)
    if len(distinct) <= _MOST_CODES and len(merged) and not (distinct % 1).any():
        first, second = distinct[merged[0] : merged[0] + 2]
        raise DataError(
            f"Column {name!r} holds {first:.0f} and {second:.0f}, which are one number in "
            f"{engine}'s 32-bit arithmetic. Subtract its smallest value, or use "
            ".astype('category') if the numbers are codes."
        )
