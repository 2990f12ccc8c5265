"""A frame's predicted probabilities, read one class against the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights


@dataclass(frozen=True, eq=False)
class ClassProbabilities:
    """Each group's observed classes and predicted probabilities."""

    groups: Groups
    outcome: Outcome
    rows: Rows

    @classmethod
    def read(
        cls,
        data: Data,
        truth: Selection | None,
        estimate: Selection | None,
        case_weights: Weights,
        event_level: EventLevel,
    ) -> "ClassProbabilities":
        """Without an `estimate`, the probabilities are the `.pred_<level>` columns."""
        groups = Groups.of(data)
        named = [n for n in groups.frame if str(n).startswith(".pred_") and n != ".pred_class"]
        columns = list(map(str, named)) if estimate is None else [estimate]
        inputs = groups.inputs(["prob"], columns if truth else [], truth, None, case_weights)
        outcome, read = inputs.classes(event_level)
        inputs.require_probabilities(read["prob"])
        return cls(groups, with_event(outcome, event_level), read["prob"])

    def parts(self) -> Iterator[tuple[int, Rows]]:
        """Each group's number and complete rows, for the groups that have any."""
        parts = [part.usable()[0] for part in self.groups.split(self.rows)]
        if not any(len(rows.truth) for rows in parts):
            raise DataError("No row has both a truth and a probability.")
        return ((group, rows) for group, rows in enumerate(parts) if len(rows.truth))
