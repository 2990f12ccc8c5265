"""Score the predictions of all folds together, when folds are too small, as in leave-one-out.

Each fold is then given its jackknife pseudo-value. The mean of those is the pooled score, and
their standard error is the jackknife's, so code that reads scores by fold needs no special case.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.errors import TidyboostError, wrap_errors
from tidyboost.evaluation.held_scores import score_held
from tidyboost.evaluation.records import FoldResult, HoldoutPredictions
from tidyboost.evaluation.unscored import find_unscored, require_most_scored
from tidyboost.resampling.splits import Plan
from tidyboost.scoring.metric import Scorer
from tidyboost.scoring.numeric import rsq

NO_PREDICTION = "cannot score"
"""The words by which the note about a fold's unscored rows is found."""

_MAX_GROUPS = 100


def needs_pooling(plan: Plan) -> bool:
    """Whether most of a plan's folds assess one row."""
    return len(plan) > 1 and 2 * sum(len(s.assessment_rows) == 1 for s in plan) > len(plan)


def pool(
    records: Iterable[FoldResult], scorer: Scorer, *, jackknife: bool = True
) -> list[FoldResult]:
    """The records with each candidate's pooled scores, in order of candidate and fold.

    Without `jackknife`, which is most of the work, every fold has the pooled score itself.
    """
    metrics = (replace(m, kernel=_rsq) if m.kernel is rsq.kernel else m for m in scorer.metrics)
    scorer = replace(scorer, metrics=tuple(metrics))
    predicted: dict[int, list[FoldResult]] = {}
    done: list[FoldResult] = []
    for record in sorted(records, key=lambda record: record.fold):
        (predicted.setdefault(record.candidate, []) if record.held else done).append(record)
    for own in predicted.values():
        try:
            with wrap_errors("A metric"):
                done += _pooled(own, scorer, jackknife)
        except TidyboostError as error:
            for r in own:
                done.append(FoldResult.failed(r.candidate, r.fold, "metrics", error, *r.notes))
    return sorted(done, key=lambda record: (record.candidate, record.fold))


def _rsq(truth: Floats, estimate: Floats, weights: Floats | None) -> float:
    """R-squared for pooled predictions, which is zero if the correlation is negative.

    The mean of the other rows has a correlation of -1 with a row, so a null model would score 1.
    """
    centered = truth - np.average(truth, weights=weights)
    deviations = estimate - np.average(estimate, weights=weights)
    negative = np.average(centered * deviations, weights=weights) < 0
    score = float(rsq.kernel(truth, estimate, weights))
    return 0 * score if negative else score


def _pooled(records: Sequence[FoldResult], scorer: Scorer, jackknife: bool) -> list[FoldResult]:
    """Score one candidate's predictions on all folds together."""
    parts = [record.held for record in records if record.held]
    held = HoldoutPredictions.concatenate(parts)
    causes = (note.text for r in records for note in r.notes if NO_PREDICTION in note.text)
    require_most_scored(held, next(causes, ""))
    scores = score_held(scorer, held)
    shifts: Floats = np.zeros((len(parts), len(scores)))
    if jackknife and len(parts) > 2:
        shifts = _influence(held, [len(part.truth) for part in parts], scorer)
    unscored = find_unscored(scorer, held, scores)
    return [
        replace(
            record,
            scores=scores + shift,
            unscored=unscored and replace(unscored, bounds=unscored.bounds + shift),
        )
        for record, shift in zip(records, shifts, strict=True)
    ]


def _influence(held: HoldoutPredictions, sizes: Sequence[int], scorer: Scorer) -> Floats:
    """Each pseudo-value minus the pooled score, by fold and metric. Many folds are grouped."""
    folds = len(sizes)
    count = min(folds, _MAX_GROUPS)
    groups = np.arange(folds) % count
    by_row = np.repeat(groups, sizes)
    without = [score_held(scorer, held.take(by_row != group)) for group in range(count)]
    scores = np.ma.masked_invalid(np.array(without)[groups])
    shifts = (scores.mean(axis=0) - scores).filled(0)
    return np.asarray(shifts * math.sqrt((count - 1) * (folds - 1)))
