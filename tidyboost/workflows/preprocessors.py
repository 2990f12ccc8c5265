"""The preprocessors that learn nothing: a formula, and a selection of columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from tidyboost.data.dataset import Dataset
from tidyboost.data.formulas import read_formula, split_formula
from tidyboost.data.reading import Inputs
from tidyboost.data.selectors import Selection, Selector, as_selectors, select
from tidyboost.data.variables import Surv, columns_of
from tidyboost.errors import FormulaError, SpecError, listing
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.workflow import Candidate, Prepared, Unchanged
from tidyboost.runtime.context import FitContext


class _Stateless:
    """The base of preprocessors that have no tuning parameters and no fitted state."""

    @property
    def has_offset(self) -> bool:
        return False

    def tunables(self) -> Sequence[Tunable]:
        return ()

    def with_values(self, values: Candidate) -> Self:
        return self

    def learn(self, train: Dataset, context: FitContext) -> tuple[Prepared, Dataset]:
        return Unchanged(), train


class Formula(_Stateless, str):
    """A model formula, as a string that has been validated."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        """Validate the formula's syntax."""
        if not isinstance(text, str):
            raise FormulaError(f"A formula is text, such as 'y ~ .', not {type(text).__name__}.")
        split_formula(text)
        return super().__new__(cls, text)

    def pack(self) -> str:
        """Convert to a plain string, for a saved file."""
        return str(self)

    @classmethod
    def unpack(cls, text: str) -> Self:
        """Rebuild a formula from a saved file's string."""
        return cls(text)

    def outcome_name(self) -> str:
        """The one column that the left side reads, or the text of its `Surv()`."""
        outcome = split_formula(str(self)).outcome
        if isinstance(outcome, Surv):
            return outcome.text
        return _single_outcome(() if outcome is None else columns_of(outcome))

    @property
    def has_offset(self) -> bool:
        """Whether it has an `offset()` term."""
        return bool(split_formula(str(self)).offsets)

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The columns and terms that the formula names."""
        return read_formula(str(self), data.columns.tolist(), reserved)


@dataclass(frozen=True, repr=False)
class Variables(_Stateless):
    """An outcome and predictors, chosen by name or by selector."""

    outcomes: tuple[Selector, ...]
    predictors: tuple[Selector, ...]

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The chosen columns. The outcome and the weights are never predictors."""
        outcome = _single_outcome(select(data, self.outcomes))
        excluded = {outcome, *reserved}
        return Inputs(outcome, tuple(n for n in select(data, self.predictors) if n not in excluded))

    def outcome_name(self) -> str:
        """The outcome, if it was given by name."""
        return _single_outcome([name for selector in self.outcomes for name in selector.names])

    def __repr__(self) -> str:
        return f"variables: {listing(self.outcomes)} from {listing(self.predictors, 5)}"


def workflow_variables(outcomes: Selection, predictors: Selection) -> Variables:
    """Select the outcome and the predictors, as a preprocessor that transforms nothing.

    Args:
        outcomes: The one outcome column, by name or selector.
        predictors: The predictor columns, as a name, a selector or a list of those. The outcome
            and the case weights are never among them.

    Returns:
        A preprocessor, to give to `workflow`, a search or a workflow set.

    Examples:
        >>> variables = tb.workflow_variables("Y", tb.starts_with("X"))
        >>> tb.workflow(variables, tb.linear_reg()).fit(tb.datasets.sine()).tidy()["term"].tolist()
        ['(Intercept)', 'X']
    """
    return Variables(as_selectors(outcomes), as_selectors(predictors))


def _single_outcome(outcomes: Sequence[str]) -> str:
    if len(outcomes) != 1:
        raise SpecError(f"One column must be named as the outcome, not {listing(outcomes)}.")
    return outcomes[0]
