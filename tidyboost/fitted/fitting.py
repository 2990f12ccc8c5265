"""Fit a workflow to one table."""

from collections.abc import Mapping
from typing import TypeVar

import pandas as pd

from tidyboost.data.identity import Identity
from tidyboost.data.outcome import EventLevel
from tidyboost.errors import SpecError, did_you_mean, listing, warn
from tidyboost.fitted.model import FittedModel
from tidyboost.fitted.problem import engine_outcome, judge, learn, read_table
from tidyboost.fitted.staging import preprocess, stage
from tidyboost.fitted.training import train
from tidyboost.params.placeholders import as_values
from tidyboost.params.sets import ParameterSet
from tidyboost.protocols.pipeline import Pipeline, Tuned
from tidyboost.running.catching import caught_warnings
from tidyboost.running.run import Run, core_count
from tidyboost.seeds import derive_seed, resolve_seed
from tidyboost.tailors.spec import tailor_of

T = TypeVar("T", bound=Tuned)

FINAL = "final"
"""What stands for the fold in the seed of a fit that a user keeps."""


def fit_pipeline(
    pipeline: Pipeline,
    data: pd.DataFrame,
    identity: Identity,
    seed: int | None = None,
    event_level: EventLevel = None,
    threads: int | None = None,
) -> FittedModel:
    """Judge the table, then fit on all its rows."""
    require_finalized(pipeline, "fit")
    run = Run(derive_seed(resolve_seed(seed), FINAL), threads or core_count())
    model = pipeline.extract_spec_parsnip()
    engine, args = model.load_engine(), model.engine_args()

    reader, sample = read_table(pipeline, data, identity)
    sample = sample.weighted()
    with caught_warnings() as messages:
        prepared, processed = learn(pipeline, sample, run)
    problem = judge(pipeline, reader, sample, processed)
    tailor, held_out = tailor_of(pipeline), engine.held_out(args)
    outcome = engine_outcome(engine, args, problem.outcome, event_level, tailor)
    if held_out or tailor.held_out:
        rows = preprocess(pipeline, sample, outcome, held_out, run)
    else:
        rows = stage(pipeline, prepared, processed, outcome)
        for message in messages:
            warn(message)
    fitted = FittedModel(pipeline, reader, problem.outcome, train(engine, rows, args, run))
    return fitted.trained_on(data.index, identity)


def require_finalized(pipeline: Pipeline, verb: str) -> None:
    """Raise if any parameter is still marked with `tune()`."""
    if ids := [tunable.id for tunable in pipeline.tunables()]:
        raise SpecError(
            f"{verb}() needs a value for every parameter, but {listing(ids)} is marked with "
            "tune(). Search with tune_grid(), then fill it in with finalize_workflow()."
        )


def finalized(marked: T, parameters: object) -> T:
    """A workflow, model or recipe with a one-row frame's or a dict's values filled in."""
    values, known = as_values(parameters), ParameterSet.of(marked.tunables())
    # A frame from results has other columns too. A dict was typed, so a stray name is a slip.
    for id in values if isinstance(parameters, Mapping) and ".config" not in parameters else ():
        known.tunable(id)
    if missing := [id for id in known if id not in values]:
        raise SpecError(
            f"`parameters` has no value for {listing(missing)}, which is marked with tune()."
            f"{did_you_mean(missing[0], values)}"
        )
    return marked.with_values(values)
