"""Prepare a fitted model for saving, and check and complete it after loading."""

from dataclasses import replace
from typing import TypeVar

from tidyboost.data.levels import Levels, are_levels
from tidyboost.errors import DataError
from tidyboost.fitting.state import FitState
from tidyboost.protocols.meta_engine import MetaEngine

M = TypeVar("M", bound=FitState)


def for_saving(model: M, /) -> M:
    """Drop the levels of text columns, such as IDs, that the model does not use."""
    inputs, pipeline = model.reader.inputs, model.engine_fit.input_pipeline
    schema = model.reader.schema.without_unused_levels(
        _level_uses(model), inputs.sources([inputs.outcome])
    )
    if isinstance(model.engine_fit.engine, MetaEngine):  # whose encoder passes every level on
        kept = {name: field.levels for name, field in schema.fields.items() if field.text}
        levels = {name: kept.get(name, own) for name, own in pipeline.encoder.levels.items()}
        pipeline = replace(pipeline, encoder=replace(pipeline.encoder, levels=levels))
    engine_fit = replace(model.engine_fit, input_pipeline=pipeline)
    return replace(model, reader=replace(model.reader, schema=schema), engine_fit=engine_fit)


def after_loading(model: M, /) -> M:
    """Check that the model's parts agree about its columns and classes, and load its engine."""
    inputs, pipeline = model.reader.inputs, model.engine_fit.input_pipeline
    classes, encoder, censoring = pipeline.outcome.levels, pipeline.encoder, model.censoring
    if not (
        model.reader.schema.fields.keys() >= set(inputs.sources([*inputs.columns, inputs.outcome]))
        and classes == model.outcome.levels
        and pipeline.outcome.mode == model.outcome.mode
        and bool(classes) == (model.outcome.mode == "classification")
        and pipeline.outcome.quantile_levels == model.outcome.quantile_levels
        and (censoring is None or censoring.times.shape == censoring.survival.shape)
        and all(map(are_levels, [classes, *encoder.levels.values()]))
        and pipeline.present == tuple(sorted(set(pipeline.present) & set(range(len(classes)))))
        and bool(pipeline.present) == bool(classes)
        and {pipeline.outcome.event, model.outcome.event} <= {None, *range(len(classes))}
        and all(encoder.terms)
        and all(s.shape == (len(encoder.levels[n]),) for n, s in encoder.shares.items())
        and all(n in encoder.levels for t in encoder.terms for n, how in t if how != "number")
        and encoder.has_bounded_width
    ):
        raise DataError("The model's parts disagree about its columns or classes.")
    engine = model.workflow.extract_spec_parsnip().load_engine()
    return replace(model, engine_fit=replace(model.engine_fit, engine=engine))


def _level_uses(model: FitState) -> list[Levels]:
    """For each part of the model, the columns that it reads, with any levels that it knows."""
    inputs, engine = model.reader.inputs, model.engine_fit.engine
    pipeline = model.engine_fit.input_pipeline
    uses = [dict.fromkeys(inputs.sources(inputs.derived), ()), *pipeline.prepared.level_uses()]
    if not isinstance(engine, MetaEngine):
        return [*uses, pipeline.encoder.levels]
    members = engine.members(model.engine_fit.state).values()
    member_uses = (use for member in members for use in _level_uses(member))
    return [*uses, dict.fromkeys(pipeline.encoder.levels, ()), *member_uses]
