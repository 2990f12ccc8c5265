"""Export the design matrix that an engine is given, and the test of which rows it can score."""

import math
from typing import Any, NamedTuple

import numpy as np

from tidyboost.data.encoding import Coding, Encoder, Term, polynomial_contrasts
from tidyboost.data.outcome import Outcome
from tidyboost.onnx.columns import Table, as_factor, as_numbers, contrasts
from tidyboost.onnx.graph import Tensor, hstack, op
from tidyboost.onnx.numeric import fill, row_any
from tidyboost.protocols.engine import Engine


class Design(NamedTuple):
    """The rows that an engine predicts.

    Attributes:
        x: The design matrix or, if the model has only an intercept, a column of zeros.
        offset: What to add on the scale of the link, if anything.
        encoder: The matrix's columns.
        outcome: The outcome, with only the classes that the engine was trained on.
    """

    x: Tensor
    offset: Tensor | None
    encoder: Encoder
    outcome: Outcome

    def with_offset(self, scores: Tensor, event: int | None = None) -> Tensor:
        """Add any offset. Of two classes it is the second's, and the scores are the `event`'s."""
        if self.offset is None:
            return scores
        return scores - self.offset if event == 0 else scores + self.offset


def design_matrix(encoder: Encoder, table: Table) -> Tensor:
    """The encoded predictors, in the units that the engine was trained in."""
    terms = (term for term, width in zip(encoder.terms, encoder.widths, strict=True) if width)
    return _rescaled(hstack(_term(encoder, term, table) for term in terms), encoder.names, encoder)


def unscorable(encoder: Encoder, table: Table, engine: Engine[Any, Any]) -> Tensor | None:
    """The rows with a number that is too large for the engine, or missing if it needs them all."""
    if not (names := [name for name in table if name not in encoder.levels]):
        return None
    sizes = abs(_rescaled(hstack(as_numbers(table[name]) for name in names), names, encoder))
    largest = float(np.finfo(np.float32 if engine.float32 else np.float64).max)
    return row_any(sizes > largest if engine.supports_missing else op("Not", sizes <= largest))


def _rescaled(x: Tensor, names: list[str], encoder: Encoder) -> Tensor:
    if not encoder.rescalings:
        return x
    found = [encoder.rescalings.get(name) for name in names]
    return (x - [r.shift if r else 0 for r in found]) / [r.scale if r else 1 for r in found]


def _term(encoder: Encoder, term: Term, table: Table) -> Tensor:
    """Every product of the variables' columns, in which the first variable's change fastest."""
    parts = [_variable(encoder, name, coding, table) for name, coding in term]
    positions = np.indices([part.width for part in reversed(parts)])[::-1]
    first, *others = (part.take(at) for part, at in zip(parts, positions, strict=True))
    return math.prod(others, start=first)


def _variable(encoder: Encoder, name: str, coding: Coding, table: Table) -> Tensor:
    if coding == "number":
        return as_numbers(table[name])
    levels, shares = encoder.levels[name], encoder.shares.get(name)
    codes = as_factor(table[name]).codes(levels)
    if coding == "codes":
        return codes if shares is None else fill(codes, shares.argmax())
    if shares is None:
        return contrasts(
            codes, len(levels), coding, 0 if name in encoder.zero_if_missing else np.nan
        )
    if coding == "polynomial":
        return contrasts(codes, len(levels), coding, shares @ polynomial_contrasts(len(levels)))
    return contrasts(codes, len(levels), coding, shares[int(coding == "treatment") :])
