"""What the steps on text and on tokens have in common."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from tidyboost.data.columns import Columns, kind_of
from tidyboost.data.levels import sort_key
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.recipes.base import BaseStep, State
from tidyboost.recipes.training import TrainingData


class TextStep(BaseStep):
    """A step that reads the text of each row, and so has no use for a column's levels."""

    kinds = ("nominal",)

    def takes_unseen(self, name: str, state: State) -> bool:
        """True, since new documents are the rule."""
        return True


class TokenStep(BaseStep):
    """A step that takes columns of tokens."""

    supports_tokens = True

    def choose(self, train: TrainingData) -> Columns:
        """Select the columns, and check that they have been tokenized."""
        x = super().choose(train)
        if wrong := [f"{n!r} is {kind_of(x[n])}" for n in x if kind_of(x[n]) != "tokens"]:
            raise DataError(
                f"{self.call} takes columns of tokens, but {', '.join(wrong[:5])}. Add "
                "step_tokenize() before it, or select with all_tokenized_predictors()."
            )
        return x


def alphabetical(tokens: Iterable[str]) -> tuple[str, ...]:
    """Sort tokens as R does in English."""
    return tuple(sorted(tokens, key=sort_key))


def token_list(name: str, value: Any) -> tuple[str, ...]:
    """Check that an argument is a collection of tokens, and sort the distinct ones."""
    if not pd.api.types.is_list_like(value) or isinstance(value, pd.DataFrame):
        raise SpecError(f"`{name}` must be a list of tokens, not {value!r:.100}.")
    tokens = list(value)
    if wrong := [token for token in tokens if not isinstance(token, str)]:
        raise SpecError(f"`{name}` must hold only text, but it has {listing(wrong, 3)}.")
    return alphabetical(set(map(str, tokens)))


def function(name: str, value: Any) -> Callable[..., Any]:
    """Check that an argument is a function."""
    if not callable(value):
        raise SpecError(f"`{name}` must be a function, not {value!r:.100}.")
    checked: Callable[..., Any] = value
    return checked


def require_vocabulary(tokens: Any) -> None:
    """Raise unless a state from a file is a tuple of distinct tokens."""
    if not (type(tokens) is tuple and {*map(type, tokens)} <= {str}):
        raise DataError("A vocabulary is not a list of tokens.")
    if len(set(tokens)) < len(tokens):
        raise DataError("A vocabulary has a token twice.")
