"""The form in which an estimator is given its predictors."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import FunctionTransformer

from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoding
from tidyboost.data.frames import free_name
from tidyboost.data.levels import from_codes, match_levels
from tidyboost.engines.scikit.parts import first_steps, library_of, parts_of, tags_of
from tidyboost.errors import SpecError, listing

_REFUSED_IN_NAMES = {"xgboost": "[]<", "lightgbm": '[]{}":,'}


class InputFormatter:
    """Builds the frame that an estimator is given, with levels and text as it needs them.

    Attributes:
        encoding: `labels` if a transformer of its own reads them, `codes` if all that reads them
            takes categoricals, and otherwise `one_hot`.
    """

    def __init__(self, estimator: Any) -> None:
        self._estimator, self._parts = estimator, list(parts_of(estimator))
        self._splitters = [part for part in self._parts if isinstance(part, ColumnTransformer)]
        self.encoding: Encoding = "one_hot"
        if any(map(_reads_labels, self._parts)):
            self.encoding = "labels"
        elif any(map(_takes_categoricals, self._parts)):
            named = (getattr(part, "categorical_features", None) for part in self._parts)
            listed = any(not isinstance(each, str | None) for each in named)
            if listed or not any(map(_needs_numbers, first_steps(estimator))):
                self.encoding = "codes"

    def text_columns(self, frame: pd.DataFrame) -> set[str]:
        """The columns that go to a vectorizer, or to the user's own code, as free text."""
        if self.encoding != "labels":
            return set()
        frame, found = self._for_selectors(frame), set[str]()
        for splitter in self._splitters:
            rest = set(frame.columns)
            for _, branch, columns in splitter.transformers:
                rest -= (chosen := _selected_columns(columns, frame))
                found |= chosen if _reads_text(branch) else set()
            found |= rest if _reads_text(splitter.remainder) else set()
        for part in self._parts:
            found |= _selected_columns(_catboost_param(part, "text_features") or [], frame)
        if not self._splitters and any(map(_is_vectorizer, self._parts)):
            return set(frame.columns)
        return found

    def table(self, rows: DesignMatrix) -> "pd.DataFrame | pd.Series[Any]":
        """A frame, or the one column of text that a leading vectorizer reads."""
        encoder, dataset = rows.encoder, rows.dataset
        frame = pd.DataFrame(rows.matrix(order="F"), columns=encoder.names, copy=False)
        coded = [n for n, count in zip(encoder.names, encoder.level_counts, strict=True) if count]
        if encoder.encoding != "labels":
            for name in coded:
                frame[name] = from_codes(dataset.x[name], encoder.levels[name])
            return frame.set_axis(self._legal_names(encoder.names), axis="columns")
        for name in coded:
            # Training levels keep their codes, and come before any new ones.
            levels, values = encoder.levels[name], dataset.x[name]
            levels = (*levels, *match_levels(values, levels)[1])
            frame[name] = from_codes(match_levels(values, levels)[0], levels)
        plain = self.text_columns(frame) & dataset.text & set(coded)
        frame = self._for_selectors(frame).astype(dict.fromkeys(plain, object))
        if not all(map(_reads_documents, first_steps(self._estimator))):
            return frame
        if len(frame.columns) > 1 or not coded:
            raise SpecError(
                f"The estimator starts with a vectorizer, which reads one column of text, but the "
                f"predictors are {listing(frame.columns)}. Name one, or use a ColumnTransformer."
            )
        return frame[coded[0]]

    def _for_selectors(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Labels in the type that `make_column_selector` looks for, if that is not category."""
        kinds = [
            kind
            for splitter in self._splitters
            for _, _, columns in splitter.transformers
            if isinstance(columns, make_column_selector)
            for kind in np.ravel(np.array(columns.dtype_include, object))
        ]
        plain = [kind for kind in kinds if kind in (object, "object", "O", str, "str", "string")]
        if not plain or any(kind in ("category", pd.CategoricalDtype) for kind in kinds):
            return frame
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), plain[0]))

    def _legal_names(self, names: Collection[str]) -> list[str]:
        """Names without the characters that a booster refuses, as in a level such as `<25`."""
        characters = "".join(_REFUSED_IN_NAMES.get(library_of(part), "") for part in self._parts)
        if not characters:
            return list(names)
        legal, taken = [], set(names)
        for name in names:
            clean = re.sub(f"[{re.escape(characters)}]", "_", name)
            legal.append(name if clean == name else free_name(clean, taken))
            taken.add(legal[-1])
        return legal


def _selected_columns(columns: Any, frame: pd.DataFrame) -> set[str]:
    """The columns that a `ColumnTransformer`'s selection names. Any it cannot find are left out."""
    columns = columns(frame) if callable(columns) else columns
    names = frame.columns.to_series()
    try:
        if isinstance(columns, slice):
            by_name = isinstance(columns.start, str) or isinstance(columns.stop, str)
            return set(names.loc[columns] if by_name else names.iloc[columns])
        listed = np.ravel(columns)
        return set(names.iloc[listed]) if listed.dtype.kind in "ib" else set(listed) & set(names)
    except (IndexError, KeyError):
        return set()


def _catboost_param(part: Any, name: str) -> Any:
    return part.get_params().get(name) if library_of(part) == "catboost" else None


def _is_vectorizer(part: Any) -> bool:
    transforms = hasattr(part, "transform") and not _is_encoder(part)
    named = type(part).__name__.endswith("Vectorizer")
    return named or (transforms and tags_of(part).input_tags.string)


def _is_encoder(part: Any) -> bool:
    return type(part).__name__.endswith("Encoder")


def _reads_documents(part: Any) -> bool:
    """Whether a part is a vectorizer of one column of text."""
    return _is_vectorizer(part) and not tags_of(part).input_tags.two_d_array


def _reads_labels(part: Any) -> bool:
    """Whether a part must be given levels as they are, and not encoded."""
    kinds = ("cat_features", "text_features")
    named = any(_catboost_param(part, kind) is not None for kind in kinds)
    return named or isinstance(part, ColumnTransformer) or _is_encoder(part) or _is_vectorizer(part)


def _takes_categoricals(part: Any) -> bool:
    if getattr(part, "enable_categorical", False):
        return True
    return getattr(part, "categorical_features", None) is not None


def _needs_numbers(part: Any) -> bool:
    known = library_of(part) in ("sklearn", "xgboost")
    return known and not (_takes_categoricals(part) or isinstance(part, FunctionTransformer))


def _reads_text(branch: Any) -> bool:
    """Whether a branch of a `ColumnTransformer` reads its columns as free text."""
    if isinstance(branch, str):
        return False
    parts = list(parts_of(branch))
    custom = any(isinstance(p, FunctionTransformer) or library_of(p) != "sklearn" for p in parts)
    return any(map(_is_vectorizer, parts)) or (custom and not any(map(_is_encoder, parts)))
