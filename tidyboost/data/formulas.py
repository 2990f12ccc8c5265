"""Parse R's model formulas into an outcome, predictors and terms."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from tidyboost.data.algebra import expand
from tidyboost.data.dataset import Terms
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import free_name, require_columns
from tidyboost.data.reading import Inputs
from tidyboost.data.tokenizer import Token, tokens
from tidyboost.errors import FormulaError

Variable: TypeAlias = str | Expression

_ALGEBRA = {"+", "-", "*", ":", "^", "**", "/", "%in%", "(", ")", ".", "0", "1"}


class Sides(NamedTuple):
    """A parsed formula. In `algebra`, its right side, `v0`, `v1`... stand for the `variables`."""

    outcome: Variable | None
    algebra: str
    variables: tuple[Variable, ...]


@lru_cache(maxsize=256)
def split_formula(formula: str) -> Sides:
    """Check a formula's syntax, and parse it without reference to any table."""
    pieces = list(tokens(formula))
    tildes = [pieces.index(p) for p in _outside_brackets(pieces) if p[:2] == ("operator", "~")]
    if len(tildes) != 1 or tildes[0] == len(pieces) - 1:
        raise FormulaError(f"{formula!r} is not a formula. Write it as 'outcome ~ predictors'.")
    left, right = pieces[: tildes[0]], pieces[tildes[0] + 1 :]
    if any(piece[:2] == ("operator", "+") for piece in _outside_brackets(left)):
        raise FormulaError(
            f"{formula!r} has several outcomes; a model has one. For a sum, use I()."
        )

    variables: dict[Variable, int] = {}
    algebra: list[str] = []
    at = 0
    while at < len(right):
        piece, end = right[at], at + 1
        if piece.kind in ("name", "quoted"):
            end = _end_of_call(right, end, formula)
            variable = _variable(right[at:end], formula)
            algebra.append(f"v{variables.setdefault(variable, len(variables))}")
        elif piece.kind != "text" and (piece.value in _ALGEBRA or _is_power(piece, algebra)):
            algebra.append(piece.value)
        else:
            raise FormulaError(
                f"{formula[piece.start : piece.end]!r} has no meaning in {formula!r}. Put an "
                "unusual column name in backticks, and arithmetic or a comparison inside I()."
            )
        at = end
    return Sides(_variable(left, formula) if left else None, " ".join(algebra), tuple(variables))


def read_formula(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> Inputs:
    """Resolve a formula against columns. `.` is every column but the outcome and the `reserved`."""
    outcome, _, variables = split_formula(formula)
    if outcome is None:
        raise FormulaError(f"{formula!r} has no outcome. Name it left of the '~'.")
    sources = _columns_of(outcome)
    if not sources:
        raise FormulaError(f"The outcome of {formula!r} uses no column.")
    require_columns(dict.fromkeys(columns), sources, f"the formula {formula!r}")
    # A transformed outcome keeps its column's name, so no table shows it on two scales.
    name = sources[0] if len(sources) == 1 else _name_of(outcome, columns)
    terms = read_terms(formula, columns, {*sources, *reserved})

    used = list(dict.fromkeys(name for term in terms.products for name in term))
    named = {_name_of(v, columns): v for v in variables if isinstance(v, Expression)}
    derived = {name: named[name] for name in used if name in named}
    if any(name in _columns_of(derived.get(each, each)) for each in used):
        raise FormulaError(f"{formula!r} uses its outcome {name!r} as a predictor too. Remove it.")
    if isinstance(outcome, Expression):
        derived[name] = outcome
    return Inputs(name, tuple(used), derived, terms)


def read_terms(formula: str, columns: Sequence[str], outside_dot: Collection[str] = ()) -> Terms:
    """The terms of a formula's right side, in R's order."""
    _, algebra, variables = split_formula(formula)
    wanted = [column for variable in variables for column in _columns_of(variable)]
    require_columns(dict.fromkeys(columns), wanted, f"the formula {formula!r}")

    names = [_name_of(variable, columns) for variable in variables]
    position = {name: at for at, name in enumerate(names)}
    dot = [name for name in columns if name not in outside_dot] if "." in algebra.split() else []
    in_dot = tuple(f"v{position.setdefault(name, len(position))}" for name in dot)
    names = list(position)
    try:
        products, intercept = expand(algebra.split(), in_dot)
    except FormulaError as error:
        raise FormulaError(f"Cannot use the formula {formula!r}: {error}") from error
    return Terms(tuple(tuple(names[int(v[1:])] for v in term) for term in products), intercept)


def quoted_name(name: str) -> str:
    """A column's name as a formula must have it: in backticks, unless it is a plain word."""
    if [piece[:2] for piece in tokens(name)] == [("name", name)]:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def _is_power(piece: Token, algebra: Sequence[str]) -> bool:
    return piece.value.isdecimal() and bool(algebra) and algebra[-1] in ("^", "**")


def _outside_brackets(pieces: Sequence[Token]) -> list[Token]:
    depth, outside = 0, []
    for piece in pieces:
        depth += (piece[:2] == ("operator", "(")) - (piece[:2] == ("operator", ")"))
        if depth <= 0:
            outside.append(piece)
    return outside


def _end_of_call(pieces: Sequence[Token], start: int, formula: str) -> int:
    if start == len(pieces) or pieces[start][:2] != ("operator", "("):
        return start
    closing = _outside_brackets(pieces[start:])
    if not closing:
        raise FormulaError(f"A bracket is never closed in {formula!r}.")
    return pieces.index(closing[0], start) + 1


def _variable(pieces: Sequence[Token], formula: str) -> Variable:
    if len(pieces) == 1 and pieces[0].kind in ("name", "quoted"):
        return pieces[0].value
    return Expression.read(formula[pieces[0].start : pieces[-1].end])


def _columns_of(variable: Variable) -> tuple[str, ...]:
    return (variable,) if isinstance(variable, str) else variable.columns


def _name_of(variable: Variable, columns: Collection[str]) -> str:
    return variable if isinstance(variable, str) else free_name(variable.text, columns)
