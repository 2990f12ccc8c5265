"""Turn a line of the portfolio into a workflow for one table."""

import numpy as np

from tidyboost.automl.conversions import quoted
from tidyboost.automl.portfolio import BASELINE, Entry
from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.budget import Clock, cells_of
from tidyboost.automl.search.features import FEATURES
from tidyboost.automl.search.standings import Standings
from tidyboost.automl.search.table import Table
from tidyboost.automl.state import stacked_columns
from tidyboost.data.columns import Columns
from tidyboost.ensembles.members import MemberData
from tidyboost.evaluation.schedule import Keep
from tidyboost.models.specs import ModelSpec
from tidyboost.protocols.engine import Args
from tidyboost.workflows._workflow import Workflow

_CELLS_PER_SECOND = 3_000
"""For each second of the limit, the size of table up to which the portfolio's rates are kept."""
_UNTIMED_SECONDS, _MAX_RATE, _MIN_TREES = 120, 0.3, 15
_FEW_ROUNDS, _MANY_ROUNDS = 200, 800
_MIN_INPUTS, _MAX_INPUTS, _PENALTIES = 2, 6, 12


def build(entry: Entry, table: Table, standings: Standings, clock: Clock) -> Bag | None:
    """Build a candidate, or return None if its features cannot be made."""
    inputs, columns = tuple[str, ...](), Columns()
    if entry.features == "predictions":
        rows = np.arange(len(table.rows))
        bags = [] if standings.max_members else standings.first_layer()
        bags = [bag for bag in bags if len(bag.covered) == len(rows)][:_MAX_INPUTS]
        if len(bags) < _MIN_INPUTS:
            return None
        inputs = tuple(bag.name for bag in bags)
        columns = stacked_columns({b.name: b.predictions(rows) for b in bags}, table.outcome)
        table = table.with_numbers(columns)

    points: tuple[Args, ...] = ({},)
    if entry is BASELINE:  # which needs no recipe, and so no time
        workflow = Workflow(model=entry.spec(table.outcome))
        workflow = workflow.add_formula(f"{quoted(table.rows.outcome)} ~ 1")
    elif entry.workflow is not None:
        workflow = table.workflow(entry.workflow)
    else:
        first = next((bag for bag in standings.bags if bag.importance and not bag.note), None)
        spec = _sized(entry.spec(table.outcome), table, clock, first)
        if entry.engine == "glmnet":
            # Its penalty is in the units of a numeric outcome, and is the least of a path.
            unit = float(np.std(table.truth)) if table.outcome.mode == "regression" else 1
            least = entry.args["penalty"] * unit
            points = tuple({"penalty": float(f"{least * 2**n:.2g}")} for n in range(_PENALTIES))
            spec = spec.set_args(**points[0])
        ranking = _ranking(first, table) if entry.features else []
        if (recipe := FEATURES[entry.features](table, spec, ranking)) is None:
            return None
        workflow = Workflow(model=spec).add_recipe(recipe)
    reader = MemberData.of(workflow, table.rows).reader
    return Bag(entry, workflow, Keep(reader, columns, points), inputs)


def _sized(spec: ModelSpec, table: Table, clock: Clock, first: Bag | None) -> ModelSpec:
    """Adapt a model to the table: a booster's learning rate, and a forest's size.

    A booster learns faster if the table is large for the time. It also goes by how many rounds
    the `first` booster needed.
    """
    seconds = clock.limit if clock.timed else _UNTIMED_SECONDS
    excess = max(cells_of(table) / (seconds * _CELLS_PER_SECOND), 1)
    if spec.model == "boost_tree":
        rounds = first.point.get("trees", _FEW_ROUNDS) if first else _FEW_ROUNDS
        pace = max(rounds / np.clip(rounds, _FEW_ROUNDS, _MANY_ROUNDS), 0.2) ** 0.5
        rate = min(spec.args["learn_rate"] * excess**0.4 * pace, _MAX_RATE)
        return spec.set_args(learn_rate=round(float(rate), 3))
    if spec.model == "rand_forest":
        columns = sum(column.content != "nothing" for column in table.descriptions.values())
        trees = max(round(spec.args["trees"] / excess**0.7), _MIN_TREES)
        return spec.set_args(trees=trees, mtry=max(round(spec.args["mtry"] * columns), 1))
    return spec


def _ranking(booster: Bag | None, table: Table) -> list[str]:
    """The table's columns, from the most important to a booster. Any others follow in order."""
    gains = dict.fromkeys(table.descriptions, 0.0)
    if booster and booster.importance:
        gains |= {name: gain for name, gain in booster.importance.items() if name in gains}
    return sorted(gains, key=lambda name: -gains[name])
