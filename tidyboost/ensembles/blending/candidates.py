"""The candidates of a blend: tuning results, and their out-of-fold predictions side by side."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Outcome
from tidyboost.ensembles.aggregation import meta_features
from tidyboost.errors import SpecError
from tidyboost.evaluation.search import Search
from tidyboost.models.specs import BOTH
from tidyboost.protocols.workflow import Candidate
from tidyboost.recipes.spec import Recipe
from tidyboost.recipes.steps.lags import LookBack
from tidyboost.results.out_of_fold import OutOfFold
from tidyboost.results.predictions import predicted_records
from tidyboost.results.tune_results import TuneResults


@dataclass(frozen=True, eq=False)
class SearchCandidates:
    """One search's candidates, with their out-of-fold predictions.

    Attributes:
        search: What was searched.
        outcome: Its outcome.
        truth: The encoded outcome of each row of the table, or NaN if no fold scored it.
        values: Each candidate's parameters, by its name as a member.
        features: Each candidate's mean out-of-fold prediction of each row, or NaN.
        is_probability: Whether those are probabilities.
    """

    search: Search
    outcome: Outcome
    truth: Floats
    values: Mapping[str, Candidate]
    features: Mapping[str, Floats]
    is_probability: bool

    @classmethod
    def of(cls, name: str, results: TuneResults) -> "SearchCandidates":
        """Collect the candidates that ran every fold, without any that repeat an earlier one."""
        history = results.history
        if history.search.final or results.details.inner is not None:
            kind = "last_fit(), on the test rows" if history.search.final else "a nested search"
            raise SpecError(
                f"{name!r} holds the results of {kind}. Blend those of fit_resamples(), "
                "tune_grid() or another strategy, on folds of the training rows."
            )
        if history.outcome.mode not in BOTH:
            raise SpecError(
                f"{name!r} does {history.outcome.mode}, but a blend weighs predicted numbers or "
                "probabilities. Choose one model with select_best(), or for quantiles average "
                "several with voting()."
            )
        recipe = history.search.workflow.extract_preprocessor()
        timed_steps = recipe.steps if isinstance(recipe, Recipe) and recipe.time else ()
        if any(isinstance(step, LookBack) for step in timed_steps):
            raise SpecError(
                f"{name!r} has lags of its own, but an ensemble feeds back its combined forecast. "
                "Give the recipe to a workflow whose model is stacking() or voting()."
            )
        numbers = np.flatnonzero(history.eligible.any(axis=1))
        if not len(numbers):
            if history.complete.any():
                raise SpecError(f"No candidate of {name!r} meets its sampler's constraints.")
            raise SpecError(f"No candidate of {name!r} has every fold. collect_notes() says why.")
        rows = OutOfFold.of(history, predicted_records(history, numbers)).averaged(history)
        scores = meta_features(rows.prediction, history.outcome)
        truth = np.full(len(history.search.plan.source), np.nan)
        truth[rows.positions] = rows.truth

        values, columns, seen = {}, {}, set()
        for number in numbers:
            own, column = rows.candidates == number, np.full((len(truth), scores.shape[1]), np.nan)
            column[rows.positions[own]] = scores[own]
            if (raw := column.tobytes()) not in seen:
                seen.add(raw)
                config = results.candidates[".config"].iloc[number]
                member = f"{name}_{config}" if history.parameters.ids else name
                values[member], columns[member] = history.candidates[number], column
        is_probability = rows.prediction.prob is not None
        return cls(history.search, history.outcome, truth, values, columns, is_probability)

    def require_like(self, name: str, other: "SearchCandidates", other_name: str) -> None:
        """Raise unless the two searches scored the same outcome on the same folds."""
        plan, theirs, pair = self.search.plan, other.search.plan, f"{name!r} and {other_name!r}"
        if not (plan.data.index.equals(theirs.data.index) and plan.same_rows(theirs)):
            raise SpecError(
                f"{pair} were scored on different folds, so their predictions cannot be blended. "
                "Make the plan once, and give it to every search."
            )
        both = ~np.isnan(self.truth + other.truth)
        own, its = self.outcome, other.outcome
        same = (own.name, own.levels) == (its.name, its.levels)
        if not (same and np.allclose(self.truth[both], other.truth[both], rtol=1e-9, atol=0)):
            raise SpecError(
                f"{pair} predict different outcomes, or one outcome on different scales. Search "
                "the same table, and transform the outcome alike or undo that with "
                "tailor().adjust_outcome_scale()."
            )
        if self.search.workflow.case_weights != other.search.workflow.case_weights:
            raise SpecError(f"{pair} have different case weights. Give both workflows the same.")


def scored_by_any(entries: Mapping[str, SearchCandidates]) -> NDArray[np.bool_]:
    """Which rows of the table have a prediction from some candidate."""
    columns = [column for entry in entries.values() for column in entry.features.values()]
    return np.asarray(np.logical_or.reduce([np.isfinite(each).all(axis=1) for each in columns]))
