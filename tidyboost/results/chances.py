"""Read the predictions to be judged, from a search's results or from a frame."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
import pandas as pd

from tidyboost.arguments import require_known
from tidyboost.data.frames import with_text_names
from tidyboost.data.outcome import EventLevel, Outcome
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.evaluation.search import Ledger
from tidyboost.results.out_of_fold import OutOfFold
from tidyboost.results.predictions import one_candidate, predicted_records
from tidyboost.results.selecting import Parameters
from tidyboost.scoring.chances import Chances
from tidyboost.scoring.reading import with_event
from tidyboost.scoring.rows import Rows
from tidyboost.scoring.sources import Data, Groups, Weights

if TYPE_CHECKING:
    from tidyboost.results.type import TuneResults

Predictions: TypeAlias = "TuneResults | Data"


class Reading(TypedDict, total=False):
    """Which predictions to read. `threshold_perf` says what each option means."""

    event_level: EventLevel
    case_weights: Weights
    parameters: "Parameters | None"


def read_chances(
    data: Any, truth: Selection | None, estimate: Selection | None, options: Reading
) -> Chances:
    """The probabilities in a frame, or those of one candidate of a search."""
    event_level = options.get("event_level")
    if not (found := one_candidates_rows(data, truth, estimate, options)):
        return Chances.read(data, truth, estimate, options.get("case_weights"), event_level)
    outcome, rows = found
    if rows.estimate.ndim == 1:
        remedy = "Use another engine." if outcome.levels else "Use cal_plot_regression()."
        raise SpecError(f"These results have no class probabilities. {remedy}")
    return Chances(Groups(pd.DataFrame()), with_event(outcome, event_level), rows)


def one_candidates_rows(
    data: Any, truth: Selection | None, estimate: Selection | None, options: Reading
) -> tuple[Outcome, Rows] | None:
    """One candidate's predictions, with an entry for each row. None if `data` is not results."""
    if not isinstance(ledger := getattr(data, "ledger", None), Ledger):
        if options.get("parameters") is not None:
            raise SpecError("`parameters` chooses among a search's results. Filter the frame.")
        return None
    if not (truth is None and estimate is None and options.get("case_weights") is None):
        raise SpecError("Results know their own truth, predictions and weights. Leave those out.")
    records = predicted_records(ledger, [one_candidate(data, options.get("parameters"))])
    rows, weights = OutOfFold.of(ledger, records), None
    if (counts := ledger.search.pipeline.case_weights) and counts.frequency:
        weights = counts.read(with_text_names(ledger.search.plan.data)[counts.column])
    prediction = rows.prediction
    values = pd.DataFrame(prediction.estimate if prediction.prob is None else prediction.prob)
    # A row that was scored several times is still one observation.
    positions, first = np.unique(rows.positions, return_index=True)
    means = values.groupby(rows.positions).mean().to_numpy(float)
    means = means[:, 0] if prediction.prob is None else means
    weights = None if weights is None else weights[positions]
    return ledger.outcome, Rows(rows.truth[first], means, weights, len(ledger.outcome.levels))


def check_options(options: Reading, known: Collection[str]) -> None:
    """Raise if an option is not among those known."""
    advice = " For a line a group, give frame.groupby(...)." * ("by" in options)
    require_known(options, known, "There is no argument", advice)
