"""A search's candidates, and the validation of its data before any fitting."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from tidyboost.data.outcome import Outcome
from tidyboost.errors import SpecError, TidyboostError, warn
from tidyboost.evaluation.schedule import Config, Keep
from tidyboost.evaluation.search import Search
from tidyboost.fitting.outcome_units import OutcomeUnits
from tidyboost.fitting.preprocessing import fit_preprocessor
from tidyboost.fitting.time_order import require_past, time_of
from tidyboost.fitting.validation import (
    ValidatedData,
    engine_outcome,
    read_table,
    validate_training_data,
)
from tidyboost.params.ranges import fingerprint
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.runtime.context import FitContext, StepStore
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.spec import tailor_of


class CandidateSet:
    """Numbers the candidates, and fills each into the workflow. Creating one validates the data.

    The arguments are those of `Evaluator`. With `widest`, every probe is preprocessed, to find
    the largest number of columns that any gives. A recipe gets its steps from `fitted_steps`.
    """

    def __init__(
        self,
        search: Search,
        probes: Sequence[Candidate],
        validated: ValidatedData | None,
        *,
        widest: bool,
        fitted_steps: StepStore,
    ) -> None:
        self._search, self._engine = search, search.workflow.extract_spec_parsnip().load_engine()
        self._preprocessor_ids = [t.id for t in search.workflow.extract_preprocessor().tunables()]
        self._settings: dict[Hashable, int] = {}
        self._configs: dict[int, Config | TidyboostError] = {}
        self.values: list[Candidate] = []
        context = FitContext(fitted_steps=fitted_steps)
        self.validated = validated or self._validate(probes, context, widest=widest)

    def first_config(self, probes: Sequence[Candidate]) -> Config:
        """The first of these candidates whose arguments are valid, filled into the workflow."""
        errors = []
        for values in probes:
            if isinstance(config := self._configure(-1, values), Config):
                return config
            errors.append(config)
        raise errors[0]

    def scored_outcome(self, config: Config) -> Outcome:
        """The outcome with the metrics' event: the control's, else the engine's, else its own."""
        own, named = self.validated.outcome, self._search.control.event_level
        if own.event not in (None, config.outcome.event) and "event_level" not in config.args:
            warn(
                f"The control makes {own.levels[config.outcome.event or 0]!r} the event for the "
                "engine too, in this search only. Give event_level= to set_engine() as well, so "
                "that a later fit() agrees."
            )
        return own.with_event(config.args.get("event_level") if named is None else named)

    def config(self, number: int) -> Config | TidyboostError:
        """A candidate filled into the workflow, or the error that makes it invalid."""
        if number not in self._configs:
            self._configs[number] = self._configure(number, self.values[number])
        return self._configs[number]

    def add_workflow(
        self, values: Candidate, workflow: WorkflowLike, setting: Hashable, keep: Keep
    ) -> int:
        """Add a candidate that has a workflow of its own, and return its number.

        `values` only describe it. Candidates with one `setting` share their preprocessing.
        """
        number, spec = len(self.values), workflow.extract_spec_parsnip()
        engine, args = spec.load_engine(), spec.engine_args()
        outcome = engine_outcome(engine, args, self.validated.outcome, None, tailor_of(workflow))
        shared = self._settings.setdefault(setting, len(self._settings))
        self._configs[number] = Config(number, values, workflow, shared, args, outcome, keep)
        self.values.append(values)
        return number

    def _validate(
        self, probes: Sequence[Candidate], context: FitContext, *, widest: bool
    ) -> ValidatedData:
        """Validate the data, as preprocessed by the first setting that works (or the widest)."""
        workflow, plan = self._search.workflow, self._search.plan
        reader, dataset = read_table(workflow, plan.data, plan.row_metadata)
        if time := time_of(workflow):
            require_past(time, dataset, plan)
        elif self._search.control.one_step:
            raise SpecError("`one_step` is for a recipe with set_time(). Leave it out.")
        valid: list[ValidatedData] = []
        errors: list[TidyboostError] = []
        ids = [t.id for t in workflow.tunables() if t.source == "recipe"]  # an ensemble's too
        settings = {fingerprint([each[id] for id in ids]): each for each in probes}
        for values in settings.values():
            try:
                filled = workflow.with_values({id: values[id] for id in ids})
                with caught_warnings():  # each fold will report its own
                    prepared, processed = fit_preprocessor(filled, dataset, context)
                validated = validate_training_data(filled, reader, dataset, processed)
            except TidyboostError as error:
                errors.append(error)
                continue
            if validated.outcome.is_numeric:
                units = OutcomeUnits.of(workflow, reader.inputs, prepared)
                validated = replace(validated, units=units)
            valid.append(validated)
            if not widest:
                break
        if not valid:
            raise errors[0]
        return max(valid, key=lambda validated: validated.width)

    def _configure(self, number: int, values: Candidate) -> Config | TidyboostError:
        try:
            workflow = self._search.workflow.with_values(values)
            args = workflow.extract_spec_parsnip().engine_args()
            event_level = self._search.control.event_level
            own, tailor = self.validated.outcome, tailor_of(workflow)
            outcome = engine_outcome(self._engine, args, own, event_level, tailor)
        except TidyboostError as error:
            return error
        return Config(number, values, workflow, self._setting(values), args, outcome)

    def _setting(self, values: Candidate) -> int:
        """A number that is the same for candidates with the same preprocessor parameters."""
        key = fingerprint([values[id] for id in self._preprocessor_ids])
        return self._settings.setdefault(key, len(self._settings))
