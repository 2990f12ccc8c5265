"""The preprocessors that learn nothing: a formula, and a choice of columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from tidyboost.data.dataset import Dataset
from tidyboost.data.formulas import read_formula, split_formula
from tidyboost.data.reading import Inputs
from tidyboost.data.selectors import Selection, Selector, as_selectors, select
from tidyboost.errors import FormulaError, SpecError, listing
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.workflow import Candidate, Prepared, Unchanged
from tidyboost.runtime.context import FitContext


class _Fixed:
    def tunables(self) -> Sequence[Tunable]:
        return ()

    def with_values(self, values: Candidate) -> Self:
        return self

    def learn(self, train: Dataset, context: FitContext) -> tuple[Prepared, Dataset]:
        return Unchanged(), train


class Formula(_Fixed, str):
    """A model formula, which is its own text."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        """Check the formula's spelling."""
        if not isinstance(text, str):
            raise FormulaError(f"A formula is text, such as 'y ~ .', not {type(text).__name__}.")
        split_formula(text)
        return super().__new__(cls, text)

    def pack(self) -> str:
        """The plain text, for a saved file."""
        return str(self)

    @classmethod
    def unpack(cls, text: str) -> Self:
        """The formula of a saved file."""
        return cls(text)

    def outcome_name(self) -> str:
        """The one column that the left side reads."""
        outcome = split_formula(str(self)).outcome
        return _only([outcome] if isinstance(outcome, str) else outcome.columns if outcome else ())

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The columns and terms that the formula names."""
        return read_formula(str(self), data.columns.tolist(), reserved)


@dataclass(frozen=True, repr=False)
class Variables(_Fixed):
    """An outcome and predictors, chosen by name or by selector."""

    outcomes: tuple[Selector, ...]
    predictors: tuple[Selector, ...]

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The chosen columns. The outcome and the weights are never predictors."""
        outcome = _only(select(data, self.outcomes))
        excluded = {outcome, *reserved}
        return Inputs(outcome, tuple(n for n in select(data, self.predictors) if n not in excluded))

    def outcome_name(self) -> str:
        """The outcome, if it was given by name."""
        return _only([name for selector in self.outcomes for name in selector.names])

    def __repr__(self) -> str:
        return f"variables: {listing(self.outcomes)} from {listing(self.predictors, 5)}"


def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """A preprocessor that takes columns as they are.

    Example:
        `workflow_variables("price", [starts_with("area"), "rooms"])`
    """
    return Variables(as_selectors(outcomes), as_selectors(predictors))


def _only(outcomes: Sequence[str]) -> str:
    if len(outcomes) != 1:
        raise SpecError(f"One column must be named as the outcome, not {listing(outcomes)}.")
    return outcomes[0]
