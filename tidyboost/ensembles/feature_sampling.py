"""Give a bag's member a random few of the columns."""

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
    """What a preprocessor learned, and the terms that are kept of those it gives."""

    prepared: Prepared
    terms: Terms

    def apply(self, rows: Dataset) -> Dataset:
        """The rows, with only those terms."""
        return self.narrow(self.prepared.apply(rows))

    def level_uses(self) -> list[Levels]:
        """Those of the preprocessor."""
        return self.prepared.level_uses()

    def narrow(self, processed: Dataset) -> Dataset:
        """The same, for rows that have been through the preprocessor."""
        x = {name: processed.x[name] for term in self.terms.products for name in term}
        return replace(processed, x=x, terms=self.terms)


@dataclass(frozen=True)
class FeatureSampler:
    """A preprocessor, followed by a draw of `mtry` of its columns. A factor is one column."""

    preprocessor: Preprocessor
    mtry: int

    def tunables(self) -> Sequence[Tunable]:
        """None: a member is filled in before it draws."""
        return ()

    def with_values(self, values: Candidate) -> Self:
        """Itself."""
        return self

    def outcome_name(self) -> str:
        """That of the preprocessor."""
        return self.preprocessor.outcome_name()

    def inputs(self, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
        """Those of the preprocessor."""
        return self.preprocessor.inputs(data, reserved)

    def learn(self, train: Dataset, context: FitContext) -> tuple[FittedFeatureSampler, Dataset]:
        """Let the preprocessor learn, then draw."""
        prepared, rows = self.preprocessor.learn(train, context)
        terms = rows.terms or Terms(tuple((name,) for name in rows.x))
        if self.mtry > (count := len(terms.products)):
            warn(f"`mtry` is {self.mtry}, but there are {counted(count, 'column')}. All are used.")
        order = np.random.default_rng(derive_seed(context.seed, "columns")).permutation(count)
        drawn = tuple(terms.products[position] for position in np.sort(order[: self.mtry]))
        narrowed = FittedFeatureSampler(prepared, replace(terms, products=drawn))
        return narrowed, narrowed.narrow(rows)
