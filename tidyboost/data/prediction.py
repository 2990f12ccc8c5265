"""What a model says about some rows, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.levels import MISSING


@dataclass(frozen=True, eq=False)
class Prediction:
    """One entry a row. A row that could not be scored holds NaN, or `MISSING` as its class.

    Attributes:
        estimate: Numbers in regression; in classification, positions in the outcome's levels.
        prob: A column for each level, if the model gives probabilities.
        decision: A column of scores for each level, from a model with no probabilities.
    """

    estimate: NDArray[Any]
    prob: Floats | None = None
    decision: Floats | None = None

    @classmethod
    def of_probabilities(cls, prob: Floats) -> "Prediction":
        """Probabilities with their likeliest class, which is the first on a tie."""
        return cls(np.where(np.isnan(prob[:, 0]), MISSING, prob.argmax(axis=1)), prob)

    @classmethod
    def of_event(cls, chance: Floats, event: int) -> "Prediction":
        """Two classes, from the probability of the one at position `event`."""
        prob = np.empty((len(chance), 2))
        prob[:, event] = chance
        prob[:, 1 - event] = 1 - prob[:, event]
        classes = np.where(np.isnan(chance), MISSING, prob[:, 1] > prob[:, 0])
        return cls(classes, prob)

    @classmethod
    def concatenate(cls, predictions: Sequence["Prediction"]) -> "Prediction":
        """Several predictions end to end, with the parts that all of them have."""
        parts = [prediction._parts() for prediction in predictions]
        shared = [name for name in parts[0] if all(name in each for each in parts)]
        return cls(**{name: np.concatenate([each[name] for each in parts]) for name in shared})

    def followed_by(self, rest: Iterable["Prediction"], rows: int) -> "Prediction":
        """These and like ones end to end, `rows` in all. Each makes room for the next in memory."""
        whole = {n: np.empty_like(p, shape=(rows, *p.shape[1:])) for n, p in self._parts().items()}
        start = 0
        for each in chain([self], rest):
            for name, part in each._parts().items():
                whole[name][start : start + len(part)] = part
            start += len(each.estimate)
        return Prediction(**whole)

    @property
    def missing(self) -> NDArray[np.bool_]:
        """Which rows have no prediction."""
        return np.isnan(self.estimate) if self.estimate.dtype.kind == "f" else self.estimate < 0

    @property
    def nbytes(self) -> int:
        """The memory that the arrays take."""
        return sum(part.nbytes for part in self._parts().values())

    def take(self, rows: Ints | NDArray[np.bool_]) -> "Prediction":
        """The predictions of some rows."""
        return Prediction(**{name: part[rows] for name, part in self._parts().items()})

    def spread(self, scored: NDArray[np.bool_]) -> "Prediction":
        """These predictions placed at the `scored` rows, with the other rows missing."""
        parts = {}
        for name, part in self._parts().items():
            gap = np.nan if part.dtype.kind == "f" else MISSING
            parts[name] = np.full((len(scored), *part.shape[1:]), gap)
            parts[name][scored] = part
        return Prediction(**parts)

    def _parts(self) -> dict[str, NDArray[Any]]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if part is not None}
