"""Trace the importance of an engine's columns back to the table's columns that made them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tidyboost.data.expressions import Expression
from tidyboost.errors import SpecError, wrap_errors
from tidyboost.fitting.state import FitState
from tidyboost.recipes.base import ColumnCreator, Columnwise
from tidyboost.recipes.learned import Learned, LearnedSteps
from tidyboost.recipes.steps.interactions import Interact
from tidyboost.recipes.steps.mutate import Mutate


def input_importance(model: FitState) -> dict[str, float]:
    """The engine's own importance, by the table's columns. Those that it never sees are absent.

    A column gets the sum over the columns made from it. One that was made from several, such as an
    interaction, is shared equally among them.
    """
    fit, pipeline = model.engine_fit, model.engine_fit.input_pipeline
    with wrap_errors(fit.engine.name):
        found = fit.engine.importance(fit.state, pipeline.encoder)
    totals: dict[str, float] = defaultdict(float)
    start = 0
    for term, width in zip(pipeline.encoder.terms, pipeline.encoder.widths, strict=True):
        total = sum(value for value in found[start : start + width] if value > 0)
        start += width
        for name, _ in term:
            totals[name] += total / len(term)
    steps = pipeline.prepared.steps if isinstance(pipeline.prepared, LearnedSteps) else ()
    for step in reversed(steps):
        totals = _passed_back(totals, step.gives, partial(_sources, step))
    return _passed_back(totals, list(totals), lambda name: model.reader.inputs.sources([name]))


def _passed_back(
    totals: Mapping[str, float], made: Sequence[str], sources: Callable[[str], Sequence[str]]
) -> dict[str, float]:
    """Move the importance of the columns that were `made` to their sources."""
    before = defaultdict(float, totals)
    for name, total in [(name, before.pop(name)) for name in made if before.get(name)]:
        for source in (own := sources(name)):
            before[source] += total / len(own)
    return before


def _sources(step: Learned, name: str) -> Sequence[str]:
    """The columns from which a step made one of its own."""
    operation = step.operation
    if isinstance(operation, Mutate):
        formulas = operation.args["formulas"]
        if isinstance(formulas.get(name), Expression):
            earlier = list(formulas)[: list(formulas).index(name)]
            columns = formulas[name].columns
            return [s for c in columns for s in (_sources(step, c) if c in earlier else [c])]
    elif name in step.reads and not isinstance(operation, ColumnCreator):
        return [name]
    if len(step.reads) == 1:
        return step.reads
    # Steps name what they make for its source, as in `color_red`, `tf_text_word` or `a_x_b`.
    parts = name.split(operation.args["sep"]) if isinstance(operation, Interact) else [name]
    sources = [_named_in(part, step.reads) for part in parts]
    if isinstance(operation, Columnwise | Interact) and all(sources):
        return sources
    raise SpecError(
        f"{operation.call} makes {name!r} from several columns, so its importance cannot be traced "
        "to one. Use permutation importance, which works for any model."
    )


def _named_in(name: str, columns: Sequence[str]) -> str:
    """The longest column that a name starts with, or else that it holds after an underscore."""
    first = [column for column in columns if name.startswith(column)]
    whole = [column for column in columns if f"_{column}_" in f"_{name}_"]
    return max([c for c in first if c in whole] or whole or first, key=len, default="")
