"""Give each member of a bag a random subset of the columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tidyboost.data.dataset import Dataset, Terms
from tidyboost.data.levels import Levels
from tidyboost.data.reading import Inputs
from tidyboost.errors import counted, warn
from tidyboost.params.placeholders import Tunable
from tidyboost.protocols.workflow import Candidate, Prepared, Preprocessor
from tidyboost.runtime.context import FitContext
from tidyboost.seeds import derive_seed


@dataclass(frozen=True)
class FittedFeatureSampler:
    """A fitted preprocessor, and the sampled terms of its output."""

    prepared: Prepared
    terms: Terms

    def apply(self, rows: Dataset) -> Dataset:
        """Preprocess rows, and keep only the sampled terms."""
        return self.select(self.prepared.apply(rows))

    def level_uses(self) -> list[Levels]:
        """The levels that the preprocessor uses."""
        return self.prepared.level_uses()

    def select(self, processed: Dataset) -> Dataset:
        """Keep only the sampled terms of rows that are already preprocessed."""
        x = {name: processed.x[name] for term in self.terms.products for name in term}
        return replace(processed, x=x, terms=self.terms)


@dataclass(frozen=True)
class FeatureSampler:
    """A preprocessor, followed by a draw of `mtry` of its columns. A factor is one column."""

    preprocessor: Preprocessor
    mtry: int

    def tunables(self) -> Sequence[Tunable]:
        """No parameters: a member's placeholders are filled before it samples."""
        return ()

    def with_values(self, values: Candidate) -> Self:
        """The sampler itself, which has no placeholders."""
        return self

    def outcome_name(self) -> str:
        """The preprocessor's outcome."""
        return self.preprocessor.outcome_name()

    @property
    def has_offset(self) -> bool:
        """Whether the preprocessor has an offset."""
        return self.preprocessor.has_offset

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """The columns that the preprocessor reads."""
        return self.preprocessor.inputs(data, reserved)

    def learn(self, train: Dataset, context: FitContext) -> tuple[FittedFeatureSampler, Dataset]:
        """Fit the preprocessor, then sample its columns."""
        prepared, rows = self.preprocessor.learn(train, context)
        terms = rows.terms or Terms(tuple((name,) for name in rows.x))
        if self.mtry > (count := len(terms.products)):
            warn(f"`mtry` is {self.mtry}, but there are {counted(count, 'column')}. All are used.")
        order = np.random.default_rng(derive_seed(context.seed, "columns")).permutation(count)
        drawn = tuple(terms.products[position] for position in np.sort(order[: self.mtry]))
        fitted = FittedFeatureSampler(prepared, replace(terms, products=drawn))
        return fitted, fitted.select(rows)
