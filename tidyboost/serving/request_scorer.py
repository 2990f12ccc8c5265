"""Answer one request for predictions, and find the row to blame if the model refuses it."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from tidyboost.data.outcome import EvalTime
from tidyboost.data.schema import Field
from tidyboost.data.sparse import take_rows
from tidyboost.data.sparse_tables import SparseTable
from tidyboost.errors import DataError, FormulaError, SpecError, UnseenLevelWarning, category_of
from tidyboost.fitting.time_order import time_of
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.serving.json_rows import RowError, read_rows, write_rows
from tidyboost.serving.predictions import predict_all
from tidyboost.serving.predictors import Predictor, base_models, rows_are_independent

logger = logging.getLogger("tidyboost.serving")

# The arguments were checked before serving, so a formula or a step can now object only to a row.
_REFUSALS = DataError, SpecError


@dataclass(frozen=True)
class RequestScorer:
    """Turns the body of a request into that of its answer."""

    model: Predictor
    fields: Mapping[str, Field]
    level: float | None
    eval_time: EvalTime

    def __call__(self, body: bytes) -> tuple[bytes, list[str]]:
        """The answer, and the names of any columns with a level that training did not have."""
        table, unseen = read_rows(body, self.fields), ""
        with caught_warnings() as messages:
            try:
                predictions = self._predict(table)
            except _REFUSALS as error:
                raise self._located(table, error) from None
        for message in messages:
            logger.warning("%.2000s", message)  # which may quote megabytes of the request
            unseen += message if category_of(message) is UnseenLevelWarning else ""
        return write_rows(predictions), self._named_in(unseen)

    def _predict(self, table: SparseTable) -> pd.DataFrame:
        return predict_all(self.model, table, level=self.level, eval_time=self.eval_time)

    def _located(self, table: SparseTable, error: Exception) -> RowError:
        """Blame the first row that the model cannot take, by halving the rows that hold it."""
        row, end, alone = 0, len(table), rows_are_independent(self.model)
        while (middle := (row + end) // 2) > row:
            part = slice(row if alone else 0, middle)
            try:
                self._predict(SparseTable(take_rows(table.data, part), table.index[part]))
                row = middle
            except _REFUSALS as found:
                end, error = middle, found
        logger.warning("Refused row %d of a request. %.2000s", row, error)
        column = self._column_of(error)
        return RowError(row, column, _reason(error).replace(f"Column {column!r}", "it"))

    def _column_of(self, error: Exception) -> str | None:
        """The input that an error quotes, or that its expression reads, or a forecast's time."""
        if isinstance(error, FormulaError):
            expression = str(error).removeprefix("Cannot compute")
            words = (re.search(rf"(?<!\w){re.escape(n)}(?![\w(])", expression) for n in self.fields)
            return min(((w.start(), w[0]) for w in words if w), default=(0, None))[1]
        times = (time.time for each in base_models(self.model) if (time := time_of(each.workflow)))
        return next(iter([*self._named_in(str(error)), *times]), None)

    def _named_in(self, message: str) -> list[str]:
        named = (name for name in self.fields if repr(name) in message) if message else ()
        return sorted(named, key=lambda name: message.index(repr(name)))


def _reason(error: Exception) -> str:
    """The first sentence of an error, which is about the row. The rest is for the model's owner.

    An expression is left out, since `auto_recipe` writes levels of the training data into some.
    """
    if isinstance(error, FormulaError):
        cause = str(error.__cause__ or "A step cannot compute with it")
    else:
        cause = error.faults[0] if isinstance(error, DataError) and error.faults else str(error)
    sentence = re.split(r"\. (?=[A-Z])", cause)[0].rstrip(".")
    return f"{sentence[:150]}...{sentence[-150:]}." if len(sentence) > 300 else f"{sentence}."
