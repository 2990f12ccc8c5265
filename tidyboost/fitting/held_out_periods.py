"""Forecast the periods that a model held out for its tailor, and measure how series change."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints, as_floats
from tidyboost.data.dataset import Dataset
from tidyboost.fitting.future import Future
from tidyboost.fitting.input_pipeline import CalibrationRows, InputPipeline
from tidyboost.protocols.engine import Engine
from tidyboost.recipes.history import History, Timeline
from tidyboost.recipes.learned import LearnedSteps
from tidyboost.tailors.fitted import Purpose

_MIN_ORIGINS, _MAX_ORIGINS = 5, 100
_ROWS_TO_FORECAST = 200_000
_MAX_CALIBRATED_HORIZON = 1000


def calibration_rows(
    pipeline: InputPipeline,
    steps: LearnedSteps,
    engine: Engine[Any, Any],
    rows: Dataset,
    kept: Ints,
    for_tailor: Mapping[Purpose, Ints],
) -> CalibrationRows:
    """The forecasts that a tailor learns from. `steps` has the history of the `kept` rows.

    A calibrator gets each of its rows one step ahead. The rows that set the coverage of intervals
    are forecast from many origins, so that every horizon has errors of its own.
    """
    periods = steps.require_history().locate(rows.x)[1]
    parts, purposes, known = [], [], steps
    reached = periods[kept].max()
    for purpose, chosen in sorted(for_tailor.items()):
        one_step = purpose == Purpose.CALIBRATION
        for first in [periods[chosen].min()] if one_step else _first_periods(periods[chosen]):
            if len(newer := np.flatnonzero((periods > reached) & (periods < first))):
                known, reached = known.updated(rows.take(newer)), first - 1
            ahead = periods[chosen] - first
            later = chosen if one_step else chosen[(ahead >= 0) & (ahead < _MAX_CALIBRATED_HORIZON)]
            future = Future.of(known, rows.take(later), one_step=one_step)
            counted = slice(None) if rows.weights is None else rows.weights[later] > 0
            parts.append(replace(future, source=later[future.source], asked=future.asked[counted]))
            purposes.append(np.full(len(parts[-1].asked), purpose))
    batch = pipeline.future_batch(steps, Future.concatenate(parts), rows, engine)
    spreads = None
    if Purpose.COVERAGE in for_tailor:
        training = rows.take(kept)
        y = pipeline.scored_outcome(training)
        y = pipeline.outcome_scale.forward(y) if pipeline.outcome_scale else y
        spreads = naive_errors(steps.require_history(), training, as_floats(y))
        spreads = np.where(spreads > 0, spreads, 1.0)
    return CalibrationRows(**vars(batch), purposes=np.concatenate(purposes), spreads=spreads)


def naive_errors(history: History, rows: Dataset, y: Floats, season: int = 1) -> Floats:
    """Each series' mean absolute change over a season, and last that of all of them together.

    The last also stands for any series that has no change to measure.
    """
    timeline = Timeline.of(*history.locate(rows.x), season)
    timeline.column("y")[timeline.cells] = y
    with np.errstate(all="ignore"):
        changes = np.abs(y - timeline.column("y")[timeline.cells - season])
        known, count = np.isfinite(changes), len(history.ends)
        series, changes = timeline.series[known], changes[known]
        each = np.bincount(series, changes, count) / np.bincount(series, minlength=count)
        pooled = changes.sum() / np.float64(len(changes))
    return np.append(np.where(each > 0, each, pooled)[:count], pooled)


def _first_periods(periods: Ints) -> Ints:
    """The first period of each forecast. Where there are many rows, not every period starts one."""
    distinct = np.unique(periods)
    count = np.clip(2 * _ROWS_TO_FORECAST // len(periods), _MIN_ORIGINS, _MAX_ORIGINS)
    return np.unique(distinct[np.arange(count) * len(distinct) // count])
