"""Refit the members on all the rows, for a table in time order, whose folds miss the latest."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.budget import Clock
from tidyboost.automl.search.table import Table
from tidyboost.ensembles.base import seeded
from tidyboost.ensembles.members import MemberData
from tidyboost.runtime.context import CancellationToken, CancelledError, FitContext
from tidyboost.runtime.warnings import caught_warnings

_GRACE = 0.03
"""The share of the time limit by which a refit may overrun it."""


def refit(members: Sequence[Bag], table: Table, context: FitContext, clock: Clock) -> None:
    """Give each member one model of all the rows. If time runs out, it keeps its last fold's."""
    stop = CancellationToken(context.cancel)
    stop.after(clock.left + _GRACE * clock.limit + 0.5)
    for bag in members:
        with suppress(CancelledError), caught_warnings():
            own = replace(seeded(context, bag.name), cancel=stop, keep_model=True)
            bag.keep_only([MemberData.of(bag.workflow, table.rows).fit(table.outcome, own)])
    context.check()
