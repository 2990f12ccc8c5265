"""Validate the outcome and the preprocessed predictors before any model is fitted."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Columns, Floats, Values, as_floats, kind_of, missing_mask
from tidyboost.data.dataset import Dataset
from tidyboost.data.levels import label, level_counts
from tidyboost.data.outcome import MODES, Mode, Outcome
from tidyboost.data.rescaling import Rescaling, extreme_columns, varies
from tidyboost.data.sparse import columns_with, dense_only
from tidyboost.data.variables import Surv, Variable, columns_of, offset_text
from tidyboost.errors import DataError, Faults, SpecError, counted, listing

_MAX_CODES = 256
_MAX_MERGED_SHARE = 0.25
_FLOAT32 = np.finfo(np.float32)
_SIZES = (1e-150, 1e150)  # their squares must fit in 64 bits
_SAMPLED_LEVELS = 500
_MIN_TEXTS = 30
_MIN_WORDS = 4
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese have no spaces between their words.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{_UNSPACED}]{{2}}|[^\W\d_{_UNSPACED}][^\s{_UNSPACED}]*"  # slow to compile


def check_outcome(dataset: Dataset, mode: Mode) -> Outcome:
    """Describe the outcome, or raise if a model of this mode cannot learn it."""
    name, values = dataset.outcome, dataset.y
    if not len(dataset):
        raise DataError("There are no rows to train on.")
    if missing := int(missing_mask(values).sum()):
        raise DataError(
            f"The outcome {name!r} is missing in {counted(missing, 'row')}. "
            f"Drop them first: data.dropna(subset=[{name!r}])."
        )
    kind = kind_of(values)
    if kind == "date":
        raise DataError(f"The outcome {name!r} holds dates. Convert it to a number, such as days.")
    if kind == "numeric":
        _check_size(name, values)
    return MODES[mode].learn(name, values, text=name in dataset.text)


def check_censoring(outcome: str, surv: Surv | None, mode: Mode) -> None:
    """Raise unless the outcome is a `Surv()` term exactly when the mode is censored regression."""
    if surv and mode != "censored regression":
        raise SpecError(
            f"The outcome {surv.text} is a censored time, but the model's mode is {mode}. Use "
            "proportional_hazards(), survival_reg() or boost_tree('censored regression')."
        )
    if not surv and mode == "censored regression":
        raise SpecError(
            "Censored regression needs to know which times ended in the event, but the outcome "
            f"is just {outcome!r}. Write the formula, or the recipe's, as "
            f"'Surv({outcome}, event) ~ .', where `event` is 1 or True for an event."
        )


def check_offset_values(offset: Floats, offsets: Sequence[Variable]) -> None:
    """Raise unless every training row has a finite offset. `offsets` are its terms."""
    if bad := int((~np.isfinite(offset)).sum()):
        raise DataError(
            f"{offset_text(offsets)} is missing or infinite in "
            f"{counted(bad, 'row')}, as the log of an exposure of 0 or less is. Correct "
            f"{listing(columns_of(*offsets))}, or drop those rows."
        )


def check_predictors(dataset: Dataset, engine: str, *, supports_missing: bool) -> None:
    """Raise one error that names every predictor that the engine cannot learn from."""
    faults = Faults()
    dense = {name: x for name, x in dense_only(dataset.x).items() if not _is_ordinary(x)}
    if dates := [name for name, values in dense.items() if kind_of(values) == "date"]:
        faults.append(
            f"Column {listing(dates)} holds dates or times, which {engine} cannot take. Leave it "
            "out, or turn it into numbers with a recipe's step_date(keep_original_cols=False)."
        )
    suspects = {name: dataset.x[name] for name in columns_with(dataset.x, _has_odd_size)}
    for name, values in (dense | suspects).items():
        if kind_of(values) == "numeric":
            with faults.gathered():
                _check_size(name, values)
    incomplete = []
    if not supports_missing:
        incomplete = [name for name, values in dense.items() if missing_mask(values).any()]
        incomplete += columns_with(dataset.x, np.isnan)
    if incomplete:
        faults.append(
            f"Column {listing(incomplete)} has missing values, which {engine} cannot take. Fill "
            "them with a recipe step such as step_impute_median() or step_unknown(), or drop those "
            "rows with step_naomit()."
        )
    faults.raise_any()


def check_free_text(columns: Columns, text: Collection[str]) -> None:
    """Raise if a column among `text`, which is about to be encoded as levels, is free text."""
    if found := [name for name in columns if name in text and is_free_text(columns[name])]:
        raise DataError(
            f"Column {listing(found)} holds free text. As levels, nearly every row would have its "
            "own, and a model would learn nothing. Use auto_recipe(formula, data) in place of the "
            "formula, or step_tokenize() and step_tfidf() in a recipe, or leave it out. If they "
            "really are labels, say so with .astype('category') or factor() in the formula."
        )


def is_free_text(values: object) -> bool:
    """Whether a column's values have several words each, and most of them occur only once."""
    if not isinstance(values, pd.Categorical) or len(values.categories) < _MIN_TEXTS:
        return False
    counts = level_counts(values)
    if np.count_nonzero(counts == 1) < max(int(np.count_nonzero(counts)), _MIN_TEXTS) / 2:
        return False
    words = [len(re.findall(_WORD, text[:200])) for text in sample_of(values)]
    return bool(np.mean(words) >= _MIN_WORDS)


def sample_of(values: pd.Categorical) -> list[str]:
    """The text of a few hundred of a column's levels, evenly spaced among them."""
    step = -(-len(values.categories) // _SAMPLED_LEVELS) or 1
    return [label(level) for level in values.categories[::step].tolist()]


def check_float32(columns: Columns, rescalings: Mapping[str, Rescaling], engine: str) -> None:
    """Raise if 32 bits cannot hold the values of some columns, even after their rescaling."""
    faults = Faults()
    for name in extreme_columns(columns):
        with faults.gathered():
            _check_float32(name, columns[name], rescalings.get(name, Rescaling()), engine)
    faults.raise_any()


def _is_ordinary(values: Values) -> bool:
    """Whether one quick pass shows that a column holds numbers of a usual size, none missing."""
    if type(values) is not np.ndarray or values.dtype.kind != "f":
        return False
    return _SIZES[0] < float(np.einsum("i,i", values, values)) < _SIZES[1]


def _has_odd_size(cells: Floats) -> NDArray[np.bool_]:
    low, high = _SIZES
    return (cells > high) | (cells < -high) | ((cells < low) & (cells > -low))


def _check_size(name: str, values: Floats) -> None:
    values = as_floats(values)
    largest = max(float(np.fmax.reduce(values)), -float(np.fmin.reduce(values)))
    if largest == np.inf:
        raise DataError(
            f"Column {name!r} has infinite values, in {counted(np.isinf(values).sum(), 'row')}. "
            "Replace them with a number or NaN, or drop those rows."
        )
    if largest > _SIZES[1] or 0 < largest < _SIZES[0]:
        raise DataError(
            f"Column {name!r} has values of size {largest:.3g}, which 64-bit arithmetic cannot "
            "work with. Rescale it."
        )


def _check_float32(name: str, values: Floats, rescaling: Rescaling, engine: str) -> None:
    distinct = np.unique(values[np.isfinite(values)]).astype(np.float64)
    largest = np.abs(rescaling.forward(distinct)).max(initial=0)
    if largest > _FLOAT32.max or 0 < largest < _FLOAT32.tiny:
        raise DataError(
            f"Column {name!r} has values of size {np.abs(distinct).max():.3g}, which {engine}'s "
            "32-bit arithmetic cannot work with under these arguments. Rescale it."
        )
    merged = rescaling.merged(distinct)
    codes = len(distinct) <= _MAX_CODES and not (distinct % 1).any()
    if merged.any() and merged.mean() >= (_MAX_MERGED_SHARE if codes else 1) and varies(distinct):
        first, second = distinct[merged.argmax() :][:2].tolist()
        raise DataError(
            f"Column {name!r} holds {first:.17g} and {second:.17g}, which are one number in "
            f"{engine}'s 32-bit arithmetic. Subtract its smallest value, or use "
            ".astype('category') if the numbers are codes."
        )
