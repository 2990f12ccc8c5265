"""Fit `auto_ml`'s candidates on folds, through the evaluator."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tidyboost.automl.search.bag import Bag
from tidyboost.automl.search.blend import HeldOut
from tidyboost.automl.search.budget import Clock, fold_plan
from tidyboost.automl.search.table import Table
from tidyboost.ensembles.members import MemberData
from tidyboost.errors import DataError, TidyboostError
from tidyboost.evaluation.control import Control
from tidyboost.evaluation.evaluator import Evaluator
from tidyboost.evaluation.fold_models import OUT_OF_TIME
from tidyboost.evaluation.search import Search
from tidyboost.fitting.validation import ValidatedData
from tidyboost.models.constructors import null_model
from tidyboost.params.placeholders import Tunable
from tidyboost.params.sets import ParameterSet
from tidyboost.runtime.context import FitContext
from tidyboost.scoring.metric import Scorer
from tidyboost.workflows._workflow import Workflow

_ID = "wflow_id"


class Runner:
    """The evaluator of one search, with its folds.

    Attributes:
        evaluator: Runs the fits.
        v: The number of folds in one repeat of cross-validation.
        held_out: Each fold's assessment rows.
        errors: The first error of each candidate that had one.
    """

    def __init__(
        self,
        table: Table,
        scorer: Scorer,
        v: int,
        control: Control,
        context: FitContext,
        clock: Clock,
    ) -> None:
        self._clock, self._recipes = clock, list[object]()
        plan, self.v = fold_plan(table, v, context.seed)
        self.held_out = {n: HeldOut(table, scorer, s.assessment_rows) for n, s in enumerate(plan)}
        self._require_two_classes(table)
        self.errors: dict[str, TidyboostError] = {}

        # The search's own workflow is never fitted, as each candidate brings one.
        data = MemberData.of(Workflow(model=null_model(table.outcome.mode)), table.rows)
        control = replace(control, seed=context.seed, label="auto_ml", save_pred=False)
        control = replace(control, event_level=None)
        search = Search(data.workflow, plan, scorer.metrics[0], control, keeps_models=True)
        validated = ValidatedData(data.reader, table.rows, table.outcome, len(table.rows.x))
        parameters = ParameterSet.of([Tunable(_ID, _ID, "model_spec", "auto_ml", None)])
        within = None if context.as_model else context
        self.evaluator = Evaluator(search, parameters, [{}], within, validated)

    def _require_two_classes(self, table: Table) -> None:
        """Raise if one class is all that is held out, as being sure of it would then score best."""
        truth = np.concatenate([self.held_out[fold].truth for fold in range(self.v)])
        if table.outcome.mode == "classification" and not np.ptp(truth):
            raise DataError(
                f"auto_ml() could score its candidates only on the class "
                f"{table.outcome.levels[truth[0]]!r}. Give it more rows of the others, in more "
                "than one group or period."
            )

    def register(self, bag: Bag) -> None:
        """Give a bag's present workflow a number. Equal recipes share their preprocessed folds."""
        recipe = bag.workflow.preprocessor, bag.inputs and bag.name
        if recipe not in self._recipes:
            self._recipes.append(recipe)
        setting = _ID, self._recipes.index(recipe)
        candidates = self.evaluator.candidates
        bag.number = candidates.add_workflow({_ID: bag.name}, bag.workflow, setting, bag.keep)

    def fit(self, bags: Sequence[Bag], folds: range) -> dict[str, str]:
        """Fit some bags on some folds, and return why any of them lacks one, by name."""
        start, stored, causes = time.monotonic(), 0.0, dict[str, str]()
        self.evaluator.evaluate([bag.number for bag in bags], folds)
        for bag in bags:
            for fold in (fold for fold in folds if fold not in bag.fits):
                record = self.evaluator.take(bag.number, fold)
                if record is None or record.kept is None:
                    if record and record.error and str(record.error) != OUT_OF_TIME:
                        self.errors.setdefault(bag.name, record.error)
                    causes.setdefault(bag.name, str(self.errors.get(bag.name, OUT_OF_TIME)))
                elif record.kept.path[-1][1].missing.any():
                    causes.setdefault(bag.name, record.notes[-1].text)
                else:
                    bag.fits[fold] = record.kept
                    bag.seconds, bag.folds = bag.seconds + record.kept.seconds, bag.folds + 1
                    stored += record.kept.seconds * record.reused
        at_once = min(self.evaluator.workers, max(len(bags) * len(folds), 1))
        self._clock.earlier += max(stored / at_once - (time.monotonic() - start), 0)
        return causes

    def turns(self, fits: int) -> int:
        """How many fits' time it takes the workers to do so many."""
        return math.ceil(fits / self.evaluator.workers)
