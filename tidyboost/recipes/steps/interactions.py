"""The step that adds interaction terms, and the parser of its formula."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import ClassVar, Unpack

import pandas as pd

from tidyboost.data import selectors
from tidyboost.data.columns import Columns, Values, as_floats
from tidyboost.data.formulas import read_terms, split_formula
from tidyboost.data.frames import free_name
from tidyboost.data.levels import label, levels_of
from tidyboost.data.selectors import Selector, as_selectors
from tidyboost.data.tokenizer import Token, tokens
from tidyboost.errors import FormulaError
from tidyboost.recipes.arguments import KEEP_ORIGINAL, ColumnCreatorOptions, text
from tidyboost.recipes.base import ColumnCreator, Fills, NewColumns, R, State, step_args
from tidyboost.recipes.encoding import check_column_count, check_dense_size, contrasts, filled
from tidyboost.recipes.training import TrainingData

_SELECTORS: dict[str, Callable[..., Selector]] = {
    name: function
    for name, function in vars(selectors).items()
    if getattr(function, "__annotations__", {}).get("return") is Selector
}


class Interact(ColumnCreator):
    """Products of columns.

    `algebra` is the formula with a `{}` for each selector. The state is the terms, the columns in
    them, and those columns' levels.
    """

    name = "interact"
    kinds = ("numeric", "nominal", "logical")
    options = KEEP_ORIGINAL
    reads_levels = encodes_levels = True
    checks: ClassVar = {"sep": text}

    def terms(self) -> list[str]:
        return [repr(self.args["terms"])]

    def learn(self, x: Columns, train: TrainingData) -> State:
        groups = [list(self.resolve(train, [selector])) for selector in self.selectors]
        # A selector that finds nothing stands for a column whose terms are then left out.
        nothing = free_name("none", x)
        sums = ["+".join(map(_quoted, group or [nothing])) for group in groups]
        formula = "~" + self.args["algebra"].format(*(f"({each})" for each in sums))
        products = read_terms(formula, [*x, nothing]).products
        terms = tuple(term for term in products if len(term) > 1 and nothing not in term)
        used = dict.fromkeys(name for term in terms for name in term)
        levels = {n: levels_of(x[n]) for n in used if isinstance(x[n], pd.Categorical)}
        widths = [math.prod(len(levels[n]) - 1 for n in term if n in levels) for term in terms]
        named = dict(zip(map(":".join, terms), widths, strict=True))
        check_column_count(named, train.row_metadata, self.call)
        check_dense_size(sum(widths), len(train), self.call)
        return {"terms": terms, "columns": tuple(used), "levels": levels}

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        return tuple(state["columns"])

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return () if self.keep_original_cols else self.reads(x, state)

    def encode(self, name: str, values: Values, state: State) -> NewColumns:
        if (levels := state["levels"].get(name)) is None:
            return [(name, as_floats(values))]
        ends = range(1, len(levels)) if values.ordered else levels[1:]
        return zip([name + label(end) for end in ends], contrasts(values, levels), strict=True)

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        return self.apply_filled(x, state, rows, {})

    def apply_filled(self, x: Columns, state: State, rows: int, fills: Fills) -> NewColumns:
        parts = {name: filled(self.encode(name, x[name], state), fills.get(name)) for name in x}
        for term in state["terms"]:
            for chosen in product(*(parts[name] for name in reversed(term))):
                labels, (first, *others) = zip(*reversed(chosen), strict=True)
                yield self.args["sep"].join(labels), math.prod(others, start=first)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        return super().tidy([":".join(term) for term in state["terms"]], state)


def _quoted(name: str) -> str:
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def _read(terms: str) -> tuple[str, list[Selector]]:
    """Parse a formula into its algebra, and a selector for each of its variables."""
    formula, calls = _without_calls(terms)
    outcome, algebra, variables, offsets = split_formula(formula)
    if offsets:
        raise FormulaError(f"{terms!r} has an offset. Put that in the recipe's own formula.")
    if outcome is not None:
        raise FormulaError(f"{terms!r} has an outcome. Write only the right side: '~ a:b'.")
    if not {":", "*", "^", "**", "/", "%in%"}.intersection(algebra.split()):
        raise FormulaError(f"{terms!r} has no product. Join columns with a colon: '~ a:b'.")
    found = [calls.get(str(name)) or as_selectors(str(name))[0] for name in variables]
    slots = {f"v{at}": f"{{{at}}}" for at in range(len(found))}
    if "." in algebra.split():
        slots["."] = f"{{{len(found)}}}"
        found.append(selectors.all_predictors())
    return " ".join(slots.get(word, word) for word in algebra.split()), found


def _without_calls(terms: str) -> tuple[str, dict[str, Selector]]:
    """The formula with each call of a selector as a quoted name, and the selectors by name."""
    pieces, words, calls = list(tokens(terms)), [], {}
    while pieces:
        piece = pieces.pop(0)
        if piece.kind != "name" or [p.value for p in pieces[:1]] != ["("]:
            words.append(terms[piece.start : piece.end])
            continue
        arguments = _arguments(pieces)
        try:
            selector = _SELECTORS[piece.value](*arguments)  # type: ignore[misc]
        except (KeyError, TypeError) as error:
            raise FormulaError(
                f"Cannot use {piece.value}() in {terms!r}. "
                "A term is a column, or a selector of quoted text. Compute others with "
                "step_mutate() first."
            ) from error
        calls[repr(selector)] = selector
        words.append(_quoted(repr(selector)))
    return " ".join(words if "~" in words else ["~", *words]), calls


def _arguments(pieces: list[Token]) -> list[str] | None:
    """Consume a call's parentheses. Return its arguments, or None unless all are quoted text."""
    depth, inside = 0, []
    while pieces:
        inside.append(piece := pieces.pop(0))
        depth += (piece[:2] == ("operator", "(")) - (piece[:2] == ("operator", ")"))
        if not depth:
            plain = all(p.kind == "text" or p.value in ("c", *"()[],") for p in inside)
            return [p.value for p in inside if p.kind == "text"] if plain else None
    return None


@step_args(Interact)
def step_interact(
    recipe: R, /, terms: str, *, sep: str = "_x_", **options: Unpack[ColumnCreatorOptions]
) -> R:
    """Add interaction terms, which are products of columns.

    A categorical column takes part through its contrasts, as in R's formulas.

    Args:
        terms: The right side of a formula, such as `"~ a:b"`. It may use selectors, as in `"~
            area:starts_with('type_')"`. Only its products are added.
        sep: Separator between the parts of a new name. Default: "_x_".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [2, 3], "b": [10, 20]})
        >>> prepared = tb.recipe("~ .", train).step_interact("~ a:b").prep()
        >>> prepared.bake(train)
             a     b  a_x_b
        0  2.0  10.0   20.0
        1  3.0  20.0   60.0
    """
    algebra, found = _read(text("terms", terms))
    return recipe.with_step(Interact.of(found, options, terms=terms, algebra=algebra, sep=sep))
