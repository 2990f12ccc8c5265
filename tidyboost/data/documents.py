"""Columns of free text, and the work on their documents that all folds of a search share.

A text column is a `pd.Categorical` whose categories are the distinct documents. Every fold's column
has the categories of the whole table, or a subset that `drop_unused_levels` made. So whatever is
computed from each document by itself is cached with those categories, for as long as they exist.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.integers import exact, require_digits
from tidyboost.data.levels import MISSING, label, level_counts, recode
from tidyboost.runtime.cache import FoldCache, cache_of, has_cache

T = TypeVar("T")

_MIN_ITEM_BYTES = 2**20  # so that a cache holds a few hundred small items at most


def as_documents(values: Any) -> pd.Categorical:
    """Convert a column to free text, whose categories are in order of appearance."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = cast(pd.Categorical, values.array if isinstance(values, pd.Series) else values)
        if has_cache(levels.categories):
            return levels
        codes, categories = _distinct(levels.categories.tolist())
        return _categorical(recode(levels.codes, codes), categories)
    require_digits(values)
    texts, missing = exact(values).tolist(), np.asarray(pd.isna(values))
    for row in np.flatnonzero(missing):
        texts[row] = None
    return _categorical(*_distinct(texts))


def drop_unused_levels(values: pd.Categorical) -> pd.Categorical:
    """Drop the categories that no row has. The others still share what was computed from them."""
    return _with_only(values, level_counts(values) > 0)


def per_document(
    values: pd.Categorical, key: Hashable, compute: Callable[[list[str]], T]
) -> tuple[T, NDArray[np.integer[Any]]]:
    """Compute something from each distinct document, and say which document each row has.

    `compute` gets a list of documents and must treat each by itself, or folds would leak into each
    other. A row with no text has an empty document. `key` identifies the function in the cache.
    """
    whole, positions = _origin(values.categories)
    cache, codes = cache_of(whole), recode(values.codes, positions)
    # Part of an ensemble's training rows is soon followed by the rest, but a few new rows, whose
    # categories still include the training documents, should not pay for those.
    if key not in cache and len(values) < len(whole) // 2:
        wanted, rows = np.unique(codes, return_inverse=True)
        texts = ["" if code == MISSING else label(whole[code]) for code in wanted.tolist()]
        return _cached(cache, (key, wanted.tobytes()), lambda: compute(texts)), rows
    result = _cached(cache, key, lambda: compute([*map(label, whole.tolist()), ""]))
    return result, np.where(codes == MISSING, np.int32(len(whole)), codes)


def map_documents(
    values: pd.Categorical, key: Hashable, change: Callable[[str], str]
) -> pd.Categorical:
    """Change the text of each document, once for all folds. Missing values stay missing."""
    whole, positions = _origin(values.categories)
    codes, changed = _cached(
        cache_of(whole), key, lambda: _distinct([change(label(text)) for text in whole.tolist()])
    )
    own = _categorical(recode(values.codes, codes[positions]), changed, bool(values.ordered))
    return _with_only(own, np.bincount(codes[positions], minlength=len(changed)) > 0)


def rewrite_documents(
    values: pd.Categorical, key: Hashable, rewrite: Callable[[pd.Categorical], pd.Categorical]
) -> pd.Categorical:
    """Give `rewrite(values)`, as documents that all folds share. It must treat each row alone."""
    whole, positions = _origin(values.categories)
    cache = cache_of(whole)
    if key not in cache and len(values) < len(whole) // 2:  # as in `per_document`
        return rewrite(values)

    def rewrite_all() -> pd.Categorical:
        made = rewrite(_categorical(np.append(np.arange(len(whole)), MISSING), whole))
        return _categorical(made.codes, made.categories.copy())  # which might be `whole` itself

    return drop_unused_levels(_cached(cache, key, rewrite_all)[recode(values.codes, positions)])


def _with_only(values: pd.Categorical, kept: NDArray[np.bool_]) -> pd.Categorical:
    """Keep some of the categories, and record where they came from."""
    if kept.all():
        return values
    codes = recode(values.codes, np.cumsum(kept) - 1)
    whole, positions = _origin(values.categories)
    narrowed = _categorical(codes, values.categories[kept], bool(values.ordered))
    _cached(cache_of(narrowed.categories), _origin, lambda: (whole, positions[kept]))
    return narrowed


def _distinct(texts: Sequence[Any]) -> tuple[NDArray[np.int32], "pd.Index[Any]"]:
    """The code of each text, where None is missing, and the distinct texts."""
    position: dict[str, int] = {}
    each = (MISSING if t is None else position.setdefault(label(t), len(position)) for t in texts)
    codes = np.fromiter(each, np.int32, len(texts))
    # An Arrow index would hold every document twice, once it had checked that they are distinct.
    return codes, pd.Index(list(position), dtype=object)


def _categorical(
    codes: NDArray[Any], categories: "pd.Index[Any]", ordered: bool = False
) -> pd.Categorical:
    dtype = pd.CategoricalDtype(categories, ordered)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _origin(categories: "pd.Index[Any]") -> tuple["pd.Index[Any]", NDArray[np.intp]]:
    """The categories from which these were taken, and their positions among those."""
    cache = cache_of(categories)
    return cache[_origin] if _origin in cache else (categories, np.arange(len(categories)))


def _cached(cache: FoldCache, key: Hashable, build: Callable[[], T]) -> T:
    return cache.get(key, build, lambda item: _MIN_ITEM_BYTES + getattr(item, "nbytes", 0))
