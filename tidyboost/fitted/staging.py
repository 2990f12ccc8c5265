"""Set training rows aside, and take the rest through a preprocessor that learns from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.checks import check_float32
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Rescaling
from tidyboost.data.sample import Sample
from tidyboost.errors import DataError
from tidyboost.fitted.feeding import Batch, Feed
from tidyboost.fitted.problem import learn
from tidyboost.protocols.engine import Engine
from tidyboost.protocols.pipeline import Pipeline, Prepared
from tidyboost.recipes.spec import Recipe
from tidyboost.resampling.inner import inner_split
from tidyboost.running.catching import caught_warnings
from tidyboost.running.failures import blaming
from tidyboost.running.run import Run
from tidyboost.seeds import derive_seed
from tidyboost.tailors.spec import Tailor, tailor_of


@dataclass(frozen=True, eq=False)
class Stage:
    """Training rows, preprocessed, and the rows that were set aside.

    Attributes:
        watch: The rows to watch while a booster grows.
        tailor: The adjustments that the fit is to get.
        calibration: The rows that their calibrator learns from.
    """

    feed: Feed
    train: Design
    watch: Design | None
    tailor: Tailor | None = None
    calibration: Batch | None = None


def only_rounds(pipeline: Pipeline, sample: Sample) -> bool:
    """Whether the predictors go straight into 32-bit numbers, so that a fold's copy may too."""
    return (
        pipeline.extract_spec_parsnip().load_engine().narrow
        and not isinstance(pipeline.extract_preprocessor(), Recipe)
        and not (sample.terms and any(len(term) > 1 for term in sample.terms.products))
    )


def preprocess(
    pipeline: Pipeline, rows: Sample, outcome: Outcome, held_out: float, run: Run
) -> Stage:
    """Set rows aside, and only then let the preprocessor learn from the rest."""
    if not len(rows := rows.weighted()):
        raise DataError("Every training row has a weight of zero.")
    rows, apart = _set_aside(rows, outcome, tailor_of(pipeline).held_out, run, "calibration")
    rows, watched = _set_aside(rows, outcome, held_out, run, "validation")
    staged = stage(pipeline, *learn(pipeline, rows, run), outcome, watched)
    if apart is None:
        return staged
    with caught_warnings():  # as for the watched rows
        calibration = staged.feed.batch(apart, pipeline.extract_spec_parsnip().load_engine())
    return replace(staged, calibration=calibration)


def _set_aside(
    rows: Sample, outcome: Outcome, held_out: float, run: Run, purpose: str
) -> tuple[Sample, Sample | None]:
    if not held_out:
        return rows, None
    strata = rows.y.codes if hasattr(rows.y, "codes") else np.asarray(rows.y, dtype=float)
    if outcome.levels and strata.dtype.kind == "f":
        strata = np.unique(strata, return_inverse=True)[1]
    seed = derive_seed(run.seed, purpose)
    kept, held = inner_split(rows.identity, strata, held_out=held_out, seed=seed)
    return rows.take(kept), rows.take(held)


def stage(
    pipeline: Pipeline,
    prepared: Prepared,
    train: Sample,
    outcome: Outcome,
    held: Sample | None = None,
) -> Stage:
    """Encode the training rows that a preprocessor gave, and any that it did not see."""
    if not len(train):
        raise DataError("No rows are left to train on.")
    engine, y = pipeline.extract_spec_parsnip().load_engine(), outcome.encode(train.y)
    present = tuple(np.flatnonzero(np.bincount(y)).tolist()) if outcome.levels else ()
    if len(present) == 1:
        raise DataError(
            f"The training rows have one class of {outcome.name!r} only, "
            f"{outcome.levels[present[0]]!r}. Split with strata={outcome.name!r}."
        )
    tailor = tailor_of(pipeline) if pipeline.tailor else None
    if held is None:
        encoder = Encoder.learn(train, engine.encoding)
        feed = _learn_feed(pipeline, Feed(prepared, encoder, outcome, present), train, y)
        return Stage(feed, feed.design(train, y), None, tailor)
    # Which rows are watched is not the user's choice, so their rare levels are no news.
    with caught_warnings(), blaming("The preprocessor"):
        held = prepared.apply(held)
        encoder = Encoder.learn(train, engine.encoding, held)
        feed = _learn_feed(pipeline, Feed(prepared, encoder, outcome, present), train, y)
        watch = feed.design(held, outcome.encode(held.y))
    return Stage(feed, feed.design(train, y), _usable(watch, feed, engine), tailor)


def _learn_feed(pipeline: Pipeline, plain: Feed, train: Sample, y: NDArray[Any]) -> Feed:
    """A feed with what its engine needs: values for unknown levels, and units that it can hold."""
    model = pipeline.extract_spec_parsnip()
    engine, args, encoder = model.load_engine(), model.engine_args(), plain.encoder
    if engine.encoding == "none":
        return plain
    if not engine.takes_gaps or engine.encoding == "labels":
        encoder = encoder.filling(train)
    encoder = encoder.rescaling(train, engine.predictor_invariance(args))
    numeric = not plain.outcome.levels
    rescaling = Rescaling.of_outcome(y, engine.outcome_invariance(args) if numeric else "none")
    if engine.float32:
        columns = encoder.numeric_columns(train) | ({train.outcome: y} if numeric else {})
        check_float32(columns, {**encoder.rescalings, train.outcome: rescaling}, engine.name)
    return replace(plain, encoder=encoder, rescaling=rescaling)


def _usable(watch: Design, feed: Feed, engine: Engine[Any, Any]) -> Design:
    usable = watch.y >= 0 if watch.classes else np.isfinite(watch.y)
    if (scorable := feed.scorable(watch.sample.x, engine)) is not None:
        usable &= scorable
    if not usable.any():
        raise DataError("None of the rows set aside for `validation` can be scored. Raise it.")
    return watch if usable.all() else watch.take(np.flatnonzero(usable))
