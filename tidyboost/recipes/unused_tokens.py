"""Drop the tokens that one step stores and a later one discards, so that no saved file has them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from tidyboost.recipes.base import ColumnFilter
from tidyboost.recipes.steps.term_counts import TermCounter
from tidyboost.recipes.steps.tokens import Stopwords, TokenFilter, TokenMerge

Step: TypeAlias = Any
"""A `Learned`, whose module imports this one."""


def without_unused_tokens(steps: Sequence[Step], outputs: Collection[str]) -> tuple[Step, ...]:
    """Cut each vocabulary to the tokens that can affect the recipe's `outputs`."""
    if not any(isinstance(step.operation, TermCounter | TokenFilter) for step in steps):
        return tuple(steps)
    return _cut_filters(_cut_counters(steps, outputs), outputs)


def _cut_counters(steps: Sequence[Step], outputs: Collection[str]) -> list[Step]:
    """Stop making the columns of tokens that are only removed again, as by `step_nzv`."""
    needed = set(outputs).union(*(step.reads for step in steps))
    unmade: set[str] = set()
    cut = []
    for step in steps:
        if isinstance(step.operation, TermCounter) and not step.operation.normalizes:
            state, start = {}, 0
            for name, (tokens, weights) in step.state.items():
                made = step.gives[start : (start := start + len(tokens))]
                used = np.array([column in needed for column in made], dtype=bool)
                kept = None if weights is None else weights[used]
                state[name] = tuple(compress(tokens, used)), kept
            unmade.update(name for name in step.gives if name not in needed)
            step = replace(step, state=state, gives=_without(step.gives, unmade))
        elif isinstance(step.operation, ColumnFilter) and unmade:
            parts = {part: getattr(step, part) for part in ("state", "chosen", "removes")}
            step = replace(step, **{part: _without(parts[part], unmade) for part in parts})
        cut.append(step)
    return cut


def _cut_filters(steps: Sequence[Step], outputs: Collection[str]) -> tuple[Step, ...]:
    """Keep in each `step_tokenfilter` only the tokens that the steps after it use."""
    # For each column, the tokens that matter from here on. None stands for all of them.
    wanted: dict[str, set[str] | None] = dict.fromkeys(outputs)
    cut = []
    for step in reversed(steps):
        operation = step.operation
        after = {name: wanted.pop(name, set()) for name in step.gives}
        if isinstance(operation, TokenFilter):
            state = {n: (_among(kept, after[n]), count) for n, (kept, count) in step.state.items()}
            step = replace(step, state=state)
        for name in step.reads:
            if isinstance(operation, TermCounter | TokenFilter):
                own: set[str] | None = set(step.state[name][0])
            elif isinstance(operation, Stopwords):
                own = after[name]
            else:
                own = after[step.gives[0]] if isinstance(operation, TokenMerge) else None
            later = wanted.get(name, set())
            wanted[name] = None if own is None or later is None else own | later
        cut.append(step)
    return tuple(reversed(cut))


def _among(tokens: tuple[str, ...], wanted: set[str] | None) -> tuple[str, ...]:
    return tokens if wanted is None else tuple(filter(wanted.__contains__, tokens))


def _without(names: Collection[str], unwanted: set[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in unwanted)
