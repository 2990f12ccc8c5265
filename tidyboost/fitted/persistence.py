"""Make a fitted model ready for a file, and whole again after one."""

from dataclasses import replace
from typing import TypeVar

from tidyboost.data.encoding import MOST_COLUMNS
from tidyboost.data.levels import Levels, are_levels
from tidyboost.errors import DataError
from tidyboost.fitting.state import FitState
from tidyboost.protocols.meta_engine import MetaEngine

M = TypeVar("M", bound=FitState)


def for_saving(model: M, /) -> M:
    """The model without the text of columns, such as IDs, whose levels it has no use for."""
    inputs, input_pipeline = model.reader.inputs, model.engine_fit.input_pipeline
    schema = model.reader.schema.narrowed(_level_uses(model), inputs.sources([inputs.outcome]))
    if isinstance(model.engine_fit.engine, MetaEngine):  # which passes every level on
        read = {name: field.levels for name, field in schema.fields.items() if field.text}
        levels = {name: read.get(name, own) for name, own in input_pipeline.encoder.levels.items()}
        input_pipeline = replace(
            input_pipeline, encoder=replace(input_pipeline.encoder, levels=levels)
        )
    reader, engine_fit = (
        replace(model.reader, schema=schema),
        replace(model.engine_fit, input_pipeline=input_pipeline),
    )
    return replace(model, reader=reader, engine_fit=engine_fit)


def after_loading(model: M, /) -> M:
    """The model with its spec's engine, if its parts are about the same columns and classes."""
    inputs, input_pipeline = model.reader.inputs, model.engine_fit.input_pipeline
    classes, encoder = input_pipeline.outcome.levels, input_pipeline.encoder
    if not (
        model.reader.schema.fields.keys() >= set(inputs.sources([*inputs.columns, inputs.outcome]))
        and classes == model.outcome.levels
        and all(map(are_levels, [classes, *encoder.levels.values()]))
        and input_pipeline.present
        == tuple(sorted(set(input_pipeline.present) & set(range(len(classes)))))
        and bool(input_pipeline.present) == bool(classes)
        and {input_pipeline.outcome.event, model.outcome.event} <= {None, *range(len(classes))}
        and all(encoder.terms)
        and all(s.shape == (len(encoder.levels[n]),) for n, s in encoder.shares.items())
        and all(n in encoder.levels for t in encoder.terms for n, how in t if how != "number")
        and sum(width for width in encoder.widths if width > 1) <= MOST_COLUMNS
    ):
        raise DataError("The model's parts disagree about its columns or classes.")
    engine = model.workflow.extract_spec_parsnip().load_engine()
    return replace(model, engine_fit=replace(model.engine_fit, engine=engine))


def _level_uses(model: FitState) -> list[Levels]:
    inputs, engine_fit, input_pipeline = (
        model.reader.inputs,
        model.engine_fit,
        model.engine_fit.input_pipeline,
    )
    uses = [
        dict.fromkeys(inputs.sources(inputs.derived), ()),
        *input_pipeline.prepared.level_uses(),
    ]
    if not isinstance(engine_fit.engine, MetaEngine):
        return [*uses, input_pipeline.encoder.levels]
    members = engine_fit.engine.members(engine_fit.state).values()
    inner = (use for member in members for use in _level_uses(member))
    return [*uses, dict.fromkeys(input_pipeline.encoder.levels, ()), *inner]
