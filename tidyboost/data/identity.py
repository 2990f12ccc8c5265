"""Where each row came from, so that no split puts related rows on both sides."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Ints


@dataclass(frozen=True, eq=False)
class Identity:
    """For each row: its position in the user's table, its group and its rank in time.

    Copies of a row (from a bootstrap or upsampling) share a `source`. Rows of one moment share
    an `order`.
    """

    source: Ints
    group: Ints | None = None
    order: Ints | None = None

    @classmethod
    def plain(cls, rows: int) -> "Identity":
        """Rows that are all distinct, with no groups and no order."""
        return cls(np.arange(rows))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints | slice) -> "Identity":
        """The identity of the rows at these positions."""
        group, order = (None if part is None else part[rows] for part in (self.group, self.order))
        return Identity(self.source[rows], group, order)
