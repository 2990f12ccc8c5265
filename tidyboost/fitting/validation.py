"""Read a workflow's training table, and check it before any model is trained.

The checks run once, on the whole table, so that a search reports a bad table once and not in every
fold. Problems with the data are gathered in a `Faults` list, so that one error lists them all.

1. `read_table` reads the columns, and looks for any that were parsed wrongly.
2. `validate_training_data` checks the preprocessed columns against what the engine accepts.
3. `engine_outcome` checks the model's arguments and its tailor against the outcome.
"""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tidyboost.data.columns import kind_of
from tidyboost.data.dataset import Dataset, RowMetadata
from tidyboost.data.design_matrix import FEWER_CELLS, FEWER_COLUMNS
from tidyboost.data.encoding import Encoder
from tidyboost.data.memory import fits_in_memory, require_memory
from tidyboost.data.outcome import MODES, EventLevel, Outcome
from tidyboost.data.parsing_checks import check_heading, check_text, check_totals
from tidyboost.data.reading import Reader
from tidyboost.data.sparse import (
    STORED_CELL_BYTES,
    dense_only,
    has_sparse,
)
from tidyboost.data.sparse_tables import AnyFrame, for_reading
from tidyboost.data.validation import (
    check_censoring,
    check_free_text,
    check_offset_values,
    check_outcome,
    check_predictors,
    is_free_text,
)
from tidyboost.errors import DataError, Faults, SpecError, TidyboostError, counted
from tidyboost.fitting.outcome_transforms import read_inputs
from tidyboost.fitting.outcome_units import OutcomeUnits
from tidyboost.fitting.preprocessing import fit_preprocessor
from tidyboost.fitting.stopping_metric import stopping_scorer
from tidyboost.fitting.time_order import in_time_order, time_of
from tidyboost.protocols.engine import Args, Engine
from tidyboost.protocols.meta_engine import MetaEngine
from tidyboost.protocols.workflow import WorkflowLike
from tidyboost.recipes.spec import Recipe
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class ValidatedData:
    """A training table that has passed the checks.

    Attributes:
        reader: Reads new data as this table was read.
        dataset: The table before preprocessing. Folds take their rows from it.
        outcome: The outcome, with all the classes of the table.
        width: The number of columns that the engine sees.
        widths: For an ensemble, that number for each member, by the ids of its tuning parameters.
        units: The units that a numeric outcome is scored in, which only a search finds.
    """

    reader: Reader
    dataset: Dataset
    outcome: Outcome
    width: int
    widths: Mapping[str, int] = field(default_factory=dict)
    units: OutcomeUnits | None = None


def read_table(
    workflow: WorkflowLike, data: AnyFrame, row_metadata: RowMetadata
) -> tuple[Reader, Dataset]:
    """Read the columns that a workflow uses, or raise one error that lists all their problems."""
    spec, weights = workflow.extract_spec_parsnip(), workflow.case_weights
    mode = spec.require_mode()
    engine, frame = spec.load_engine(), for_reading(data)
    if weights and not isinstance(engine, MetaEngine):  # an ensemble's error names the member
        engine.require_weights()
    if time := time_of(workflow):
        frame = time.with_dates(frame)
    inputs = read_inputs(workflow, frame, [weights.column] if weights else [])
    check_censoring(inputs.outcome, inputs.surv, mode)
    if not len(frame):
        raise DataError("There are no rows to train on.")

    faults, result = Faults(), None
    with faults.gathered():
        result = Reader.learn(inputs, frame, row_metadata, weights)
    if result is None and weights:  # bad weights must not hide the other columns' problems
        with faults.gathered():
            result = Reader.learn(inputs, frame, row_metadata, None)
    if result is None:
        faults.raise_any()
    assert result is not None
    reader, dataset = result
    with faults.gathered():
        check_totals({**dense_only(dataset.x), dataset.outcome: dataset.y})
    check_parsing(workflow, reader, dataset, faults, outcome=True)
    return reader, in_time_order(time, dataset) if time else dataset


def check_parsing(
    workflow: WorkflowLike, reader: Reader, dataset: Dataset, faults: Faults, *, outcome: bool
) -> None:
    """Raise if `faults` has any, or a column was parsed wrongly, such as numbers read as text.

    The outcome's column is checked only if `outcome` is True.
    """
    checks = _TableChecks(workflow, reader, dataset, faults)
    engine = checks.engine
    if reader.inputs.offsets and dataset.offset is not None:
        with faults.gathered():
            check_offset_values(dataset.offset, reader.inputs.offsets)
    # Free text is not checked, and an ensemble's members check their own predictors.
    exempt = dataset.x if isinstance(engine, MetaEngine) else engine.text_columns(dataset)
    predictors = [name for name in dense_only(dataset.x) if name not in exempt]
    misparsed = checks.parsing([dataset.outcome, *predictors] if outcome else predictors)
    if faults and not workflow.extract_preprocessor().tunables():
        # The table will be refused, so run the later checks now to make the error complete.
        # An error in them may only follow from a known problem, so it is not reported.
        with suppress(TidyboostError), caught_warnings():
            _, processed = fit_preprocessor(workflow, dataset.weighted(), FitContext())
            processed = _drop_columns(processed, misparsed)
            found = None if dataset.outcome in misparsed else checks.outcome(processed)
            checks.predictors(processed, found)
    faults.raise_any()


def validate_training_data(
    workflow: WorkflowLike, reader: Reader, dataset: Dataset, processed: Dataset
) -> ValidatedData:
    """Check that the engine can learn from `processed`, which is `dataset` after preprocessing."""
    checks = _TableChecks(workflow, reader, dataset, Faults())
    outcome = checks.outcome(processed)
    if outcome and processed.offset is not None:
        _check_offset(checks.engine, checks.spec.engine_args(), outcome)
    member_widths = checks.predictors(processed, outcome)
    checks.faults.raise_any()
    assert outcome is not None
    encoder = Encoder.learn(processed, checks.engine.encoding)
    width = encoder.width
    if not isinstance(checks.engine, MetaEngine):
        _require_room(processed, encoder, checks.engine)
    if not width and not checks.engine.supports_no_predictors:
        raise DataError(f"No predictor is left for the model of {outcome.name!r}. Give it one.")
    return ValidatedData(reader, dataset, outcome, width, member_widths)


def engine_outcome(
    engine: Engine[Any, Any],
    args: Args,
    outcome: Outcome,
    event_level: EventLevel = None,
    tailor: Tailor | None = None,
) -> Outcome:
    """Check the arguments and the tailor, and return the outcome with the event for the engine.

    A control's `event_level` reaches the engine only if an argument or the tailor depends on it,
    so that it otherwise changes no fit.
    """
    engine.check(args, outcome)
    if "stop_iter" in args and not engine.held_out(args):
        raise SpecError(
            "`stop_iter` needs a validation set, but `validation` is 0. Leave `validation` out, "
            "which holds out a tenth of the rows."
        )
    event_args = list(engine.event_args(args)) if len(outcome.levels) == 2 else []
    if tailor:
        tailor.check(outcome, probabilities=engine.gives_probabilities(args))
        if tailor.threshold is not None:
            event_args.append("threshold")
    outcome = outcome.with_event(args.get("event_level", event_level if event_args else None))
    for name in event_args:
        outcome.require_event(f"`{name}`")
    stopping_scorer(engine, args, outcome.with_default_event())
    return outcome.with_default_event()


class _TableChecks:
    """The checks of one table for one workflow. Each adds the problems it finds to `faults`."""

    def __init__(
        self, workflow: WorkflowLike, reader: Reader, dataset: Dataset, faults: Faults
    ) -> None:
        self.workflow, self.dataset, self.faults = workflow, dataset, faults
        self.spec = workflow.extract_spec_parsnip()
        self.engine = self.spec.load_engine()
        self.declared_categorical = reader.inputs.declared_categorical
        self.computes_outcome = dataset.outcome in reader.inputs.derived and not reader.inputs.surv

    def parsing(self, names: Iterable[str]) -> set[str]:
        """Check some of the original columns, and return those that were clearly parsed wrongly."""
        dataset, misparsed = self.dataset, set()
        for name in names:
            if name in self.declared_categorical:
                continue
            count, is_outcome = len(self.faults), name == dataset.outcome
            values = dataset.y if is_outcome else dataset.x[name]
            with self.faults.gathered():
                if not is_outcome:
                    check_heading(name, values)
                if name in dataset.text and (is_outcome or not is_free_text(values)):
                    check_text(name, values, outcome=is_outcome)
            if len(self.faults) > count:
                misparsed.add(name)
        return misparsed

    def outcome(self, processed: Dataset) -> Outcome | None:
        """Check the preprocessed outcome. Return None if it does not suit the mode."""
        outcome = None
        with self.faults.gathered():
            self._check_transformation(processed)
            outcome = check_outcome(processed, self.spec.require_mode())
            outcome = replace(outcome, quantile_levels=self.spec.quantile_levels)
            self.engine.check_classes(outcome, processed)
        return outcome

    def predictors(self, processed: Dataset, outcome: Outcome | None) -> Mapping[str, int]:
        """Check the preprocessed predictors. For an ensemble, return its members' widths."""
        engine = self.engine
        if not isinstance(engine, MetaEngine):
            with self.faults.gathered():
                text = processed.text.difference(engine.text_columns(processed))
                x = processed.x
                check_free_text(x, {n for n in text & x.keys() if kind_of(x[n]) == "nominal"})
        try:
            with self.faults.gathered():
                if isinstance(engine, MetaEngine):
                    return self._members(engine, processed, outcome)
                check_predictors(processed, engine.name, supports_missing=engine.supports_missing)
        except TidyboostError:
            if not self.faults:  # otherwise the error may only follow from a known problem
                raise
        return {}

    def _check_transformation(self, processed: Dataset) -> None:
        """Raise if a transformation has spoiled outcomes that look sound in the user's table."""
        given, y = self.dataset.y, processed.y
        if not all(isinstance(each, np.ndarray) and each.dtype.kind == "f" for each in (given, y)):
            return
        if np.isfinite(given).all():
            spoiled = ~np.isfinite(y)
        else:  # only a formula's expression can have been applied already
            spoiled = np.isinf(y) & self.computes_outcome
        if spoiled.any():
            raise DataError(
                f"Once transformed, the outcome {processed.outcome!r} is missing or infinite in "
                f"{counted(int(spoiled.sum()), 'row')}, as the log of 0 or less is. Drop those "
                "rows, or use a transformation that takes them: log1p() takes 0, and "
                "step_YeoJohnson() any number."
            )

    def _members(
        self, engine: MetaEngine[Any], processed: Dataset, outcome: Outcome | None
    ) -> Mapping[str, int]:
        dataset, args = self.dataset, self.spec.engine_args()
        if outcome is None:  # a dummy outcome still lets the members check the predictors
            processed = replace(processed, y=np.arange(len(processed)) % 2.0)
            outcome = MODES[self.spec.require_mode()].learn(dataset.outcome, np.arange(2.0))
        # Text that reaches the members unchanged is theirs to check, as one may want free text.
        raw_text = frozenset(
            name
            for name in dataset.text & processed.text & processed.x.keys()
            if processed.x[name].dtype == dataset.x[name].dtype
            and name not in self.declared_categorical
        )
        self.parsing(name for name in dense_only(dataset.x) if name not in raw_text)

        preprocessor = self.workflow.extract_preprocessor()
        recipe = preprocessor if isinstance(preprocessor, Recipe) else None
        if recipe and recipe.time and engine.ranks_members:
            raise SpecError(
                f"{engine.name}() would rank its candidates by their errors one step ahead, and "
                "not by the forecast. With set_time(), use tune_grid() on time_series_cv()."
            )
        synthetic = bool(recipe and (recipe.synthesizes_rows or recipe.reveals_outcome))
        rows = replace(processed, text=raw_text)
        widths = engine.validate_members(args, rows, outcome, synthetic=synthetic)
        resampled = recipe and recipe.changes_class_rates
        if resampled and not tailor_of(self.workflow).method and engine.members_calibrate(args):
            raise SpecError(
                "The ensemble's recipe changes how often each outcome occurs, as step_downsample() "
                "does, so a member would be calibrated to those rates and not to the real ones. "
                "Put the calibration on the ensemble's own workflow, or the step in the members' "
                "recipes."
            )
        return widths


def _check_offset(engine: Engine[Any, Any], args: Args, outcome: Outcome) -> None:
    """Raise unless the model can use an offset, and it is clear what that is added to."""
    if len(outcome.levels) > 2:
        raise SpecError(
            f"An offset is one number for each row, but {outcome.name!r} has "
            f"{len(outcome.levels)} classes, each with its own score. Make it a predictor instead."
        )
    engine.check_offset(args, outcome)


def _require_room(rows: Dataset, encoder: Encoder, engine: Engine[Any, Any]) -> None:
    """Raise if the engine's matrix is larger than the table, and would not fit in memory."""
    cells, cell_bytes = len(rows) * encoder.width, 4 if engine.float32_only else 8
    if fits_in_memory(cells, cell_bytes) or not (has_sparse(rows.x) or encoder.width > len(rows.x)):
        return
    shape = f"{len(rows):,} rows and {encoder.width:,} columns"
    if engine.supports_sparse:
        stored = encoder.stored_cells(encoder.match(rows.x), len(rows))
        require_memory(f"A sparse matrix of {shape}", stored, FEWER_CELLS, STORED_CELL_BYTES)
    else:
        subject = f"{engine.name} takes only a dense matrix, and one of {shape}"
        require_memory(subject, cells, FEWER_COLUMNS, cell_bytes)


def _drop_columns(rows: Dataset, names: Collection[str]) -> Dataset:
    x = {name: values for name, values in rows.x.items() if name not in names}
    if terms := rows.terms:
        terms = replace(terms, products=tuple(t for t in terms.products if x.keys() >= set(t)))
    return replace(rows, x=x, terms=terms)
