"""The preprocessors that learn nothing: a formula, and a choice of columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from tidyboost.data.formulas import read_formula, split_formula
from tidyboost.data.reading import Inputs
from tidyboost.data.sample import Sample
from tidyboost.data.selectors import Selection, Selector, as_selectors, select
from tidyboost.errors import FormulaError, SpecError, listing
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.pipeline import Candidate, Prepared, Unchanged
from tidyboost.running.run import Run


class _Fixed:
    def tunables(self) -> Sequence[Tunable]:
        return ()

    def with_values(self, values: Candidate) -> Self:
        return self

    def learn(self, train: Sample, run: Run) -> tuple[Prepared, Sample]:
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
        outcomes = select(data, self.outcomes)
        if len(outcomes) != 1:
            raise SpecError(f"A model has one outcome, but `outcomes` chose {listing(outcomes)}.")
        excluded = {*outcomes, *reserved}
        return Inputs(
            outcomes[0], tuple(n for n in select(data, self.predictors) if n not in excluded)
        )

    def __repr__(self) -> str:
        return f"variables: {listing(self.outcomes)} from {listing(self.predictors, 5)}"


def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """A preprocessor that takes columns as they are.

    Example:
        `workflow_variables("price", [starts_with("area"), "rooms"])`
    """
    return Variables(as_selectors(outcomes), as_selectors(predictors))
