"""Make a fitted model ready for a file, and whole again after one."""

from dataclasses import replace
from typing import TYPE_CHECKING

from tidyboost.data.encoding import MOST_COLUMNS
from tidyboost.data.levels import Levels, are_levels
from tidyboost.errors import DataError

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


def for_saving(model: "FittedModel", /) -> "FittedModel":
    """The model without the text of columns, such as IDs, whose levels it has no use for."""
    inputs, feed = model.reader.inputs, model.trained.feed
    schema = model.reader.schema.narrowed(_level_uses(model), inputs.sources([inputs.outcome]))
    if feed.encoder.encoding == "none":  # an ensemble's, which passes every level on
        read = {name: field.levels for name, field in schema.fields.items() if field.text}
        levels = {name: read.get(name, own) for name, own in feed.encoder.levels.items()}
        feed = replace(feed, encoder=replace(feed.encoder, levels=levels))
    reader, trained = replace(model.reader, schema=schema), replace(model.trained, feed=feed)
    return replace(model, reader=reader, trained=trained)


def after_loading(model: "FittedModel", /) -> "FittedModel":
    """The model with its spec's engine, if its parts are about the same columns and classes."""
    inputs, feed = model.reader.inputs, model.trained.feed
    classes, encoder = feed.outcome.levels, feed.encoder
    if not (
        model.reader.schema.fields.keys() >= set(inputs.sources([*inputs.columns, inputs.outcome]))
        and classes == model.outcome.levels
        and all(map(are_levels, [classes, *encoder.levels.values()]))
        and feed.present == tuple(sorted(set(feed.present) & set(range(len(classes)))))
        and bool(feed.present) == bool(classes)
        and {feed.outcome.event, model.outcome.event} <= {None, *range(len(classes))}
        and all(encoder.terms)
        and all(s.shape == (len(encoder.levels[n]),) for n, s in encoder.shares.items())
        and all(n in encoder.levels for t in encoder.terms for n, how in t if how != "number")
        and sum(width for width in encoder.widths if width > 1) <= MOST_COLUMNS
    ):
        raise DataError("The model's parts disagree about its columns or classes.")
    engine = model.extract_spec_parsnip().load_engine()
    return replace(model, trained=replace(model.trained, engine=engine))


def _level_uses(model: "FittedModel") -> list[Levels]:
    inputs, trained, feed = model.reader.inputs, model.trained, model.trained.feed
    uses = [dict.fromkeys(inputs.sources(inputs.derived), ()), *feed.prepared.level_uses()]
    if feed.encoder.encoding != "none":
        return [*uses, feed.encoder.levels]
    members = trained.engine.members(trained.state).values()
    inner = (use for member in members for use in _level_uses(member))
    return [*uses, dict.fromkeys(feed.encoder.levels, ()), *inner]
