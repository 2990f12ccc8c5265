"""Parse R's model formulas into an outcome, predictors and terms."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from tidyboost.data.algebra import expand
from tidyboost.data.dataset import Terms
from tidyboost.data.expressions import Expression
from tidyboost.data.frames import free_name, require_columns
from tidyboost.data.reading import Inputs
from tidyboost.data.tokenizer import Token, tokens
from tidyboost.data.variables import Surv, Variable, columns_of, offset_text
from tidyboost.errors import FormulaError

_ALGEBRA = {"+", "-", "*", ":", "^", "**", "/", "%in%", "(", ")", ".", "0", "1"}
_SURV_ARGUMENTS = ("time", "event")


class Sides(NamedTuple):
    """A parsed formula. In `algebra`, its right side, `v0`, `v1`... stand for the `variables`.

    The `offsets` are not among them.
    """

    outcome: Variable | Surv | None
    algebra: str
    variables: tuple[Variable, ...]
    offsets: tuple[Variable, ...]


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

    right, offsets = _without_offsets(right, formula)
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
    outcome = _outcome(left, formula) if left else None
    return Sides(outcome, " ".join(algebra) or "1", tuple(variables), offsets)


def read_formula(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> Inputs:
    """Resolve a formula against columns.

    `.` is every column but those of the outcome, those of the offsets and the `reserved`.
    """
    outcome, _, variables, offsets = split_formula(formula)
    if outcome is None:
        raise FormulaError(f"{formula!r} has no outcome. Name it left of the '~'.")
    sources = columns_of(outcome)
    if not sources:
        raise FormulaError(f"The outcome of {formula!r} uses no column.")
    require_columns(dict.fromkeys(columns), sources, f"the formula {formula!r}")
    # A transformed outcome keeps its column's name, so no table shows it on two scales.
    keeps_name = len(sources) == 1 and not isinstance(outcome, Surv)
    name = sources[0] if keeps_name else _name_of(outcome, columns)
    terms = read_terms(formula, columns, {*sources, *reserved})

    used = list(dict.fromkeys(name for term in terms.products for name in term))
    named = {_name_of(v, columns): v for v in variables if isinstance(v, Expression)}
    derived: dict[str, Expression | Surv] = {name: named[name] for name in used if name in named}
    parts = (outcome.time, outcome.event) if isinstance(outcome, Surv) else (outcome,)
    own = [column for part in parts if len(columns_of(part)) == 1 for column in columns_of(part)]
    uses: dict[str, Sequence[Variable | Surv]] = {
        "a predictor": [derived.get(each, each) for each in used],
        "an offset": offsets,
    }
    for use, given in uses.items():
        if leaked := [column for column in columns_of(*given) if column in own]:
            raise FormulaError(
                f"{formula!r} uses its outcome {leaked[0]!r} as {use} too. Remove it."
            )
    if not isinstance(outcome, str):
        derived[name] = outcome
    return Inputs(name, tuple(used), derived, terms, offsets=offsets)


def read_terms(formula: str, columns: Sequence[str], outside_dot: Collection[str] = ()) -> Terms:
    """The terms of a formula's right side, in R's order."""
    _, algebra, variables, offsets = split_formula(formula)
    wanted, outside_dot = columns_of(*variables, *offsets), {*outside_dot, *columns_of(*offsets)}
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


def offset_term(offset: Variable) -> str:
    """An offset as a formula must have it."""
    return offset_text([quoted_name(offset) if isinstance(offset, str) else offset])


def _without_offsets(
    pieces: Sequence[Token], formula: str
) -> tuple[list[Token], tuple[Variable, ...]]:
    """Take each `+ offset(...)` out of a formula's right side. One that is repeated counts once."""
    rest, offsets, outside, at = list[Token](), list[Variable](), set(_outside_brackets(pieces)), 0
    while at < len(pieces):
        if not _calls(pieces[at : at + 2], "offset"):
            rest.append(pieces[at])
            at += 1
            continue
        end = _end_of_call(pieces, at + 1, formula)
        added = not rest or rest.pop()[:2] == ("operator", "+")
        alone = end == len(pieces) or pieces[end][:2] in (("operator", "+"), ("operator", "-"))
        arguments = _arguments(pieces[at:end])
        if not (pieces[at] in outside and added and alone and len(arguments) == 1 and arguments[0]):
            raise FormulaError(
                f"Cannot use the formula {formula!r}: an offset has one argument, and is added as "
                "a term of its own, as in 'y ~ x + offset(log(exposure))'."
            )
        offsets.append(_variable(arguments[0], formula))
        at = end
    return rest, tuple(dict.fromkeys(offsets))


def _outcome(pieces: Sequence[Token], formula: str) -> Variable | Surv:
    if not _calls(pieces, "Surv") or _end_of_call(pieces, 1, formula) < len(pieces):
        return _variable(pieces, formula)
    given = _arguments(pieces)
    named = {a[0].value: a[2:] for a in given if len(a) > 1 and a[1][:2] == ("operator", "=")}
    unnamed = (a for a in given if len(a) < 2 or a[1][:2] != ("operator", "="))
    time, event = (named[name] if name in named else next(unnamed, []) for name in _SURV_ARGUMENTS)
    if not (len(given) == 2 and time and event):
        raise FormulaError(
            f"Cannot use the formula {formula!r}: Surv() takes a time and an event, as in "
            "Surv(time, status). Times that are censored on the left or in an interval, and those "
            "with a late entry, are not supported."
        )
    text = formula[pieces[0].start : pieces[-1].end]
    return Surv(text, _variable(time, formula), _variable(event, formula))


def _calls(pieces: Sequence[Token], function: str) -> bool:
    return [piece[:2] for piece in pieces[:2]] == [("name", function), ("operator", "(")]


def _arguments(call: Sequence[Token]) -> list[list[Token]]:
    """The pieces of each argument of a call."""
    inside, arguments = call[2:-1], [list[Token]()]
    commas = {piece for piece in _outside_brackets(inside) if piece[:2] == ("operator", ",")}
    for piece in inside:
        if piece in commas:
            arguments.append([])
        else:
            arguments[-1].append(piece)
    return arguments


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


def _name_of(variable: Variable | Surv, columns: Collection[str]) -> str:
    return variable if isinstance(variable, str) else free_name(variable.text, columns)
