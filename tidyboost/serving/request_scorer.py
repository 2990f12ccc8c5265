"""Answer one request for predictions, and find the row to blame if the model refuses it."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from tidyboost.data.frames import NewData
from tidyboost.data.schema import Field
from tidyboost.data.sparse_tables import SparseTable
from tidyboost.errors import DataError, SpecError, UnseenLevelWarning, category_of
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.serving.json_rows import RowError, read_rows, write_rows

logger = logging.getLogger("tidyboost.serving")

# The arguments were checked before serving, so a formula or a step can now object only to a row.
_REFUSALS = DataError, SpecError


@dataclass(frozen=True)
class RequestScorer:
    """Turns the body of a request into that of its answer.

    A step's or a library's message could quote the training data, so those go only to the log.
    """

    predict: Callable[[NewData], pd.DataFrame]
    fields: Mapping[str, Field]

    def __call__(self, body: bytes) -> tuple[bytes, list[str]]:
        """The answer, and the names of any columns with a level that training did not have."""
        table, unseen = read_rows(body, self.fields), ""
        with caught_warnings() as messages:
            try:
                predictions = self.predict(table)
            except _REFUSALS as error:
                raise self._located(table, error) from None
        for message in messages:
            logger.warning("%s", message)
            unseen += message if category_of(message) is UnseenLevelWarning else ""
        return write_rows(predictions), self._named_in(unseen)

    def _located(self, table: SparseTable, error: Exception) -> RowError:
        """Blame the first row that the model cannot take together with those before it."""
        errors = [error]

        def fails(row: int) -> bool:
            try:
                self.predict(table.head(row + 1))
            except _REFUSALS as found:
                errors.append(found)
                return True
            return False

        row = bisect_left(range(len(table) - 1), True, key=fails)
        logger.warning("Refused row %d of a request. %s", row, errors[-1])
        column = next(iter(self._named_in(str(errors[-1]))), None)
        return RowError(row, column, "the model cannot use this. The server's log says why.")

    def _named_in(self, message: str) -> list[str]:
        named = (name for name in self.fields if repr(name) in message) if message else ()
        return sorted(named, key=lambda name: message.index(repr(name)))
