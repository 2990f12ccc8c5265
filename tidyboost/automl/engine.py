"""The engine of `auto_ml`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from tidyboost.automl.extraction import standalone
from tidyboost.automl.portfolio import require_known_names
from tidyboost.automl.search.blend import scorer_for
from tidyboost.automl.search.loop import AutoSearch
from tidyboost.automl.search.table import Table, in_mode
from tidyboost.automl.state import AutoMLState
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import ClassificationOutcome, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.reading import Inputs
from tidyboost.ensembles.aggregation import prediction_from_mean
from tidyboost.ensembles.base import MEMBERS, decoded_rows, refuse_synthetic_rows
from tidyboost.ensembles.members import gives_probabilities, outcome_of, validate_each
from tidyboost.ensembles.parallel import forwarded_warnings, wrap_member_errors
from tidyboost.errors import FormulaError, SpecError
from tidyboost.evaluation.control import Control
from tidyboost.fitted.model import FittedModel
from tidyboost.protocols.engine import Args
from tidyboost.protocols.leaderboard import Leaderboard, SearchingEngine
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.runtime.context import FitContext
from tidyboost.scoring.metric import Metric
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import tailor_of
from tidyboost.workflows._workflow import Workflow

_ARGUMENTS = ("time_limit", "max_models", "metric", "max_members", "v")


class AutoML(SearchingEngine[AutoMLState]):
    """Searches a portfolio of candidates, and blends their fold models."""

    name = "auto_ml"
    ranks_members = True
    supports_missing = threaded = True
    supports_fractional_indicators = False
    native_names = {name: name for name in _ARGUMENTS}
    defaults = {"v": 8}

    def __init__(self, metric: Metric | None, control: Control) -> None:
        self._metric, self._control = metric, control

    def check(self, args: Args, outcome: Outcome) -> None:
        """Raise unless the metric and the user's candidates suit the outcome."""
        outcome = outcome.with_default_event()
        scorer_for(self._metric, outcome)
        require_known_names(args["removed"])
        for name, candidate in args[MEMBERS].items():
            with wrap_member_errors(name):
                outcome_of(member := in_mode(candidate, outcome.mode), outcome)
                if outcome.mode == "classification" and not gives_probabilities(member):
                    raise SpecError("It gives no probabilities to blend. Choose another model.")

    def event_args(self, args: Args) -> Collection[str]:
        """`metric`, if its score depends on which class is the event."""
        try:
            scorer_for(self._metric, ClassificationOutcome("", ("a", "b")))
        except SpecError:
            return ("metric",)
        return ()

    def validate_members(
        self, args: Args, rows: Dataset, outcome: Outcome, *, synthetic: bool
    ) -> Mapping[str, int]:
        """Validate the table for the user's candidates. `fit` starts by describing its columns."""
        if synthetic:
            refuse_synthetic_rows()
        if rows.terms and not rows.terms.additive:
            raise FormulaError(
                "auto_ml() finds interactions by itself, and keeps the intercept. List the columns "
                "with +, or write a product as I(a * b), or give a candidate its own formula."
            )
        if args[MEMBERS]:
            table, members = Table.of(rows, outcome), {}
            for name, candidate in args[MEMBERS].items():
                with wrap_member_errors(name):
                    members[name] = table.workflow(candidate)
            validate_each(members, rows)
        return {}

    def members_calibrate(self, args: Args) -> bool:
        """Whether one of the user's candidates has a calibrator."""
        return any(tailor_of(member).held_out.calibration for member in args[MEMBERS].values())

    def prepare(self, train: DesignMatrix, args: Args, context: FitContext) -> Dataset:
        """The training rows, with the outcome decoded to the user's values."""
        return decoded_rows(train)

    def fit(
        self, data: Dataset, train: DesignMatrix, args: Args, context: FitContext
    ) -> AutoMLState:
        """Run the search."""
        if (seed := self._control.seed) is not None:
            context = replace(context, seed=derive_seed(seed, self.name))
        table = Table.of(data, train.outcome)
        scorer = scorer_for(self._metric, train.outcome)
        return AutoSearch(table, scorer, args, self._control, context).run()

    def predict(self, state: AutoMLState, rows: DesignMatrix, context: FitContext) -> Prediction:
        """Blend the members. One that cannot score a row leaves it to the others."""
        with forwarded_warnings(rows):
            blend = state.predict(rows.dataset, rows.outcome, context)
        return prediction_from_mean(blend, rows.outcome, soft=True)

    def members(self, state: AutoMLState) -> Mapping[str, FittedModel]:
        """Every fold model, under its candidate's name and its number."""
        return {
            f"{name}_{number}": model
            for name, member in state.members.items()
            for number, model in enumerate(member.models, 1)
        }

    def extract(self, state: AutoMLState, columns: Encoder) -> Any:
        """The state itself, which is immutable and needs no copy."""
        return state

    def leaderboard(self, state: AutoMLState) -> Leaderboard:
        """The report of the search."""
        return state.leaderboard

    def standalone(
        self, member: WorkflowLike, outer: WorkflowLike, inputs: Inputs, columns: Encoder
    ) -> WorkflowLike:
        """Put the outer formula or recipe before a candidate's recipe, and keep the rest."""
        assert isinstance(member, Workflow) and isinstance(outer, Workflow)
        return standalone(member, outer, inputs, [name for ((name, _),) in columns.terms])
