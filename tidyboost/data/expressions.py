"""The expression language of formulas, steps and filters: R's arithmetic, never run as code.

Every name and constant is replaced by a numbered symbol, Python's parser supplies the
precedence, and only the nodes listed here are evaluated.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tidyboost.data.columns import Values, standardize
from tidyboost.data.functions import FUNCTIONS, among, arithmetic, as_booleans, compare, logic
from tidyboost.data.integers import is_long
from tidyboost.data.tokenizer import bracketed, tokens
from tidyboost.errors import FormulaError, did_you_mean, listing

_PYTHON_SPELLING = {
    **{op: op for op in ("+", "-", "*", "/", "**", "//", "%", "(", ")", "[", "]", ",")},
    **{op: op for op in ("<", "<=", ">", ">=", "==", "!=", "=", "and", "or", "not", "in")},
} | {"^": "**", "%%": "%", "%/%": "//", "%in%": "in", "!": "not"}
_PYTHON_SPELLING |= {"&": "and", "&&": "and", "|": "or", "||": "or"}
_CONSTANTS = {"TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0, "NA": np.nan}
_OPERATORS: dict[type, Callable[..., Values]] = {
    ast.Add: partial(arithmetic, np.add),
    ast.Sub: partial(arithmetic, np.subtract),
    ast.Mult: partial(arithmetic, np.multiply),
    ast.Div: partial(arithmetic, np.divide),
    ast.FloorDiv: partial(arithmetic, np.floor_divide),
    ast.Mod: partial(arithmetic, np.mod),
    ast.Pow: partial(arithmetic, np.power),
    ast.UAdd: partial(arithmetic, np.positive),
    ast.USub: partial(arithmetic, np.negative),
    ast.Eq: partial(compare, operator.eq),
    ast.NotEq: partial(compare, operator.ne),
    ast.Lt: partial(compare, operator.lt),
    ast.LtE: partial(compare, operator.le),
    ast.Gt: partial(compare, operator.gt),
    ast.GtE: partial(compare, operator.ge),
    ast.And: partial(logic, operator.and_),
    ast.Or: partial(logic, operator.or_),
    ast.Not: lambda x: ~as_booleans(x),
    ast.In: among,
    ast.NotIn: lambda x, options: ~among(x, options),
}
_MAX_TOKENS = 500


@dataclass(frozen=True)
class Expression:
    """A calculation on columns, such as `log(price / area)`."""

    text: str

    def __post_init__(self) -> None:
        _parse(self.text)

    @classmethod
    def read(cls, written: str) -> "Expression":
        """Parse a user's text. Where R's precedence is not Python's, `text` gains brackets."""
        expression = cls(bracketed(cls(written).text))
        _require_constants(expression.text)
        return expression

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(dict.fromkeys(_parse(self.text).columns.values()))

    @property
    def declares_levels(self) -> bool:
        """Whether it is a call of `factor()`, which declares its result categorical."""
        tree = _parse(self.text).tree
        return isinstance(tree, ast.Call) and ast.unparse(tree.func) in ("factor", "as_factor")

    def evaluate(self, table: Mapping[str, Values], rows: int) -> Values:
        """Compute the result, as a standardized column, from standardized columns."""
        tree, columns, constants = _parse(self.text)
        scope = constants | {symbol: table[name] for symbol, name in columns.items()}
        try:
            with np.errstate(all="ignore"):
                value = _evaluate_column(tree, scope)
            if np.ndim(value) == 0:
                value = pd.Series([value.item() if isinstance(value, np.ndarray) else value]).array
            value = standardize(self.text, value)
            return value if len(value) == rows else value[np.zeros(rows, int)]
        except (TypeError, ValueError, ArithmeticError, AttributeError, RecursionError) as error:
            raise FormulaError(
                f"Cannot compute {self.text!r}: {str(error).rstrip('.')}."
            ) from error


class _Parsed(NamedTuple):
    """A syntax tree, with the column or the constant behind each of its symbols."""

    tree: ast.expr
    columns: dict[str, str]
    constants: dict[str, Any]


@lru_cache(maxsize=1024)
def _parse(text: str) -> _Parsed:
    pieces = list(tokens(text))
    if len(pieces) > _MAX_TOKENS:
        raise FormulaError(
            f"An expression may have {_MAX_TOKENS} parts; {text[:40]!r}... has more."
        )
    columns: dict[str, str] = {}
    constants: dict[str, Any] = {}
    source = []
    for position, (kind, value, _, _) in enumerate(pieces):
        following = pieces[position + 1][:2] if position + 1 < len(pieces) else None
        symbol = f"_{position}"
        if kind in ("operator", "name") and value in _PYTHON_SPELLING:
            symbol = _PYTHON_SPELLING[value]
        elif kind == "operator":
            raise FormulaError(
                f"{value!r} has no meaning in {text!r}. Put an unusual column name in backticks."
            )
        elif kind == "name" and following == ("operator", "("):
            symbol = _function_name(value, text)
        elif kind == "name" and following == ("operator", "="):
            symbol = value
        elif kind in ("text", "number"):
            constants[symbol] = value if kind == "text" else _number(value)
        elif kind == "name" and value in _CONSTANTS:
            constants[symbol] = _CONSTANTS[value]
        else:
            columns[symbol] = value
        source.append(symbol)
    try:
        return _Parsed(ast.parse(" ".join(source), mode="eval").body, columns, constants)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise FormulaError(
            f"Cannot read {text!r}. Check its brackets and operators, and put an unusual column "
            "name in backticks."
        ) from error


def _require_constants(text: str) -> None:
    """Refuse a column in place of a constant, which would make rows depend on each other."""
    tree, columns, _ = _parse(text)
    for node in ast.walk(tree):
        match node:
            case ast.Compare(_, [ast.In() | ast.NotIn()], fixed):
                place, remedy = "right of %in%", " To compare two columns, use ==."
            case ast.Call(ast.Name("factor" | "as_factor" | "round" as name), args, keywords):
                fixed = [*args[1:], *(each.value for each in keywords if each.arg != "x")]
                place, remedy = f"after the first argument of {name}()", ""
            case _:
                continue
        if any(getattr(part, "id", None) in columns for each in fixed for part in ast.walk(each)):
            raise FormulaError(f"{text!r} has a column {place}, which takes constants.{remedy}")


def _number(written: str) -> Values:
    if written.isdecimal() and is_long(float(written)):
        return standardize(written, np.array([int(written)]))
    return float(written)


def _function_name(written: str, text: str) -> str:
    name = written.replace(".", "_")
    if name in FUNCTIONS:
        return name
    raise FormulaError(
        f"{text!r} calls {written}(), which is not available.{did_you_mean(name, FUNCTIONS)} "
        f"The functions are {listing(sorted(FUNCTIONS), 30)}. For a transformation that learns "
        "from the data, such as scaling or a spline, use a recipe."
    )


def _evaluate_column(node: ast.expr, scope: Mapping[str, Values]) -> Values:
    """Evaluate a node whose value must not be a list."""
    if isinstance(value := _evaluate(node, scope), list):
        raise FormulaError("it has a list where a column is needed. For a match, use %in%")
    return value


def _evaluate(node: ast.expr, scope: Mapping[str, Values]) -> Values:
    def apply(op: ast.AST, *operands: ast.expr) -> Values:
        read = _evaluate if isinstance(op, ast.In | ast.NotIn) else _evaluate_column
        return _OPERATORS[type(op)](*(read(operand, scope) for operand in operands))

    match node:
        case ast.Name(name) if name in scope:
            return scope[name]
        case ast.BinOp(left, op, right):
            return apply(op, left, right)
        case ast.UnaryOp(sign, operand):
            return apply(sign, operand)
        case ast.BoolOp(connective, operands):
            return apply(connective, *operands)
        case ast.Compare(left, [comparison], [right]):
            return apply(comparison, left, right)
        case ast.List(items) | ast.Tuple(items):
            return [_evaluate(item, scope) for item in items]
        case ast.Call(ast.Name(name), args, keywords) if name in FUNCTIONS:
            read = _evaluate if name in ("factor", "as_factor") else _evaluate_column
            named = {str(keyword.arg): read(keyword.value, scope) for keyword in keywords}
            return FUNCTIONS[name](*(read(arg, scope) for arg in args), **named)
    raise FormulaError("only arithmetic, single comparisons and the listed functions are allowed")
