"""The base class of engines whose models hold other models."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from tidyboost.data.dataset import Dataset
from tidyboost.data.outcome import Outcome
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.inspection import State


class MetaEngine(Engine[Dataset, State]):
    """The engine of an ensemble. It gets its rows unencoded, and hands them on to its members.

    Each member has its own preprocessor and engine, so it encodes and validates the rows itself.
    """

    encoding = "none"
    data_args = ()
    ranks_members = False
    """Whether it chooses among its members by scores that it reports."""

    @abstractmethod
    def members(self, state: State) -> Mapping[str, Any]:
        """The fitted members, by name."""

    @abstractmethod
    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Raise unless the members can learn from the whole table.

        Args:
            args: The arguments, which may still hold `tune()` placeholders.
            rows: The preprocessed table. Its `text` columns have yet to be checked for misreading.
            outcome: Its outcome.
            synthetic: Whether a step made some of the rows from others.

        Returns:
            By the id of each of the members' parameters, the number of columns that its model sees.
        """

    @abstractmethod
    def members_calibrate(self, args: Args) -> bool:
        """Whether a member, at any depth, has a calibrator."""
