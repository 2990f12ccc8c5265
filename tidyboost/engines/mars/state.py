"""`MarsState`: a fitted MARS model, at every number of terms up to its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, log_expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.engines.mars.terms import Term, basis


@dataclass(frozen=True)
class MarsState:
    """A fitted MARS model, and the smaller ones that a lower `num_terms` would have given.

    Attributes:
        terms: All the terms of the forward pass.
        subsets: The positions of the best terms for each size, from 1 to that of the model.
        sizes: The sizes that are chosen under some `num_terms`, in increasing order.
        coefficients: For each of `sizes`, a row for each term and a column for each linear score.
        link: How the scores give predictions.
        classes: The names of the classes, if each has a score.
        summary: What `glance` reports.
    """

    terms: tuple[Term, ...]
    subsets: tuple[tuple[int, ...], ...]
    sizes: tuple[int, ...]
    coefficients: tuple[Floats, ...]
    link: Literal["identity", "logit", "softmax"]
    classes: tuple[str, ...]
    summary: Mapping[str, float]

    def limited(self, num_terms: int) -> "MarsState":
        """The best model with at most this many terms. It has no `summary`."""
        sizes = tuple(size for size in self.sizes if size <= num_terms)
        subsets, coefficients = self.subsets[: sizes[-1]], self.coefficients[: len(sizes)]
        return replace(self, subsets=subsets, sizes=sizes, coefficients=coefficients, summary={})

    def model(self) -> tuple[list[Term], Floats]:
        """The terms that were kept, and their coefficients."""
        return [self.terms[position] for position in self.subsets[-1]], self.coefficients[-1]

    def predict(self, x: Floats) -> Floats:
        """Numbers, or a probability for each class, for each row of encoded columns."""
        terms, coefficients = self.model()
        scores = basis(terms, np.asarray(x)) @ coefficients
        if self.link == "identity":
            return scores[:, 0]
        if scores.shape[1] == 1:
            return np.asarray(expit(scores * [-1, 1]))
        return np.asarray(softmax(log_expit(scores) if self.link == "logit" else scores, axis=1))
