"""The expression language of formulas, steps and filters: R's arithmetic, never run as code.

Every name and constant is replaced by a numbered symbol, Python's parser supplies the
precedence, and only the nodes listed here are evaluated.
"""

import ast
import inspect
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tidyboost.data.columns import Values, kind_of, standardize
from tidyboost.data.documents import rewrite_documents
from tidyboost.data.functions import (
    FUNCTIONS,
    among,
    arithmetic,
    as_booleans,
    compare,
    logic,
    numbers,
)
from tidyboost.data.integers import is_long
from tidyboost.data.parser_lock import PARSER_LOCK
from tidyboost.data.text_functions import REWRITING_FUNCTIONS, TEXT_FUNCTIONS, Truth
from tidyboost.data.tokenizer import bracketed, tokens
from tidyboost.errors import FormulaError, did_you_mean, listing

_PYTHON_SPELLING = {
    **{op: op for op in ("+", "-", "*", "/", "**", "//", "%", "(", ")", "[", "]", ",")},
    **{op: op for op in ("<", "<=", ">", ">=", "==", "!=", "=", "and", "or", "not", "in")},
} | {"^": "**", "%%": "%", "%/%": "//", "%in%": "in", "!": "not"}
_PYTHON_SPELLING |= {"&": "and", "&&": "and", "|": "or", "||": "or"}
# Python has no operator as loose as R's `~`, so it becomes an argument between its two sides.
_THEN = "_then"
_PYTHON_SPELLING["~"] = f", {_THEN} ,"
_CONSTANTS = {
    **dict.fromkeys(("TRUE", "True"), Truth(1)),
    **dict.fromkeys(("FALSE", "False"), Truth(0)),
    **dict.fromkeys(("NA", "NA_character_", "NA_real_", "NA_integer_"), np.nan),
}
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
_SPECIAL_TERMS = {"offset": "y ~ x + offset(log(exposure))", "Surv": "Surv(time, event) ~ x"}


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
    def columns_read_as_text(self) -> set[str]:
        """The columns whose spelling it reads, so that an unseen level is as good as any."""
        tree, columns, _ = _parse(self.text)
        calls = (node for node in ast.walk(tree) if _calls(node, *TEXT_FUNCTIONS, "as_numeric"))
        symbols = {getattr(part, "id", None) for call in calls for part in ast.walk(call)}
        return {name for symbol, name in columns.items() if symbol in symbols}

    @property
    def declares_levels(self) -> bool:
        """Whether it is a call of `factor()`, which declares its result categorical."""
        return _calls(_parse(self.text).tree, "factor", "as_factor")

    @property
    def parsed(self) -> "_Parsed":
        """Its syntax tree, and the column and the constant behind each of the tree's symbols."""
        return _parse(self.text)

    def syntax(self) -> tuple[ast.expr, Callable[[ast.expr], float | None]]:
        """Its syntax tree, and a function that gives the value of a part that is a fixed number."""
        tree, columns, constants = _parse(self.text)

        def constant(node: ast.expr) -> float | None:
            if any(getattr(part, "id", None) in columns for part in ast.walk(node)):
                return None
            with np.errstate(all="ignore"):
                return float(numbers(_evaluate_column(node, constants)).item())

        return tree, constant

    def evaluate(self, table: Mapping[str, Values], rows: int) -> Values:
        """Compute the result, as a standardized column, from standardized columns."""
        first, *others = [table[name] for name in self.columns] or [None]
        if others or not isinstance(first, pd.Categorical) or not self._only_rewrites():
            return self._compute(table, rows)
        # So the folds of a search share the new documents, and then the tokens of those.
        return rewrite_documents(first, self, lambda x: self._compute({self.columns[0]: x}, len(x)))

    def _only_rewrites(self) -> bool:
        """Whether it is made of calls such as `tolower()`, which suit any text."""
        tree = _parse(self.text).tree
        parts = [n for n in ast.walk(tree) if isinstance(n, ast.expr) and type(n) is not ast.Name]
        return bool(parts) and all(_calls(part, *REWRITING_FUNCTIONS) for part in parts)

    def _compute(self, table: Mapping[str, Values], rows: int) -> Values:
        tree, columns, constants = _parse(self.text)
        scope = constants | {symbol: table[name] for symbol, name in columns.items()}
        if split := [name for name in columns.values() if kind_of(table[name]) == "tokens"]:
            raise FormulaError(
                f"Cannot compute {self.text!r}: {listing(split)} holds tokens. Put this before "
                "step_tokenize()."
            )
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
            symbol = value.replace(".", "_")
        elif kind in ("text", "number"):
            constants[symbol] = value if kind == "text" else _number(value)
        elif kind == "name" and value in _CONSTANTS:
            constants[symbol] = _CONSTANTS[value]
        else:
            columns[symbol] = value
        source.append(symbol)
    try:
        with PARSER_LOCK:
            tree = ast.parse(" ".join(source), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise FormulaError(
            f"Cannot read {text!r}. Check its brackets and operators, and put an unusual column "
            "name in backticks."
        ) from error
    _pair_cases(tree, text)
    return _Parsed(tree, columns, constants)


def _calls(node: ast.AST, *functions: str) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in functions


def _pair_cases(tree: ast.expr, text: str) -> None:
    """Leave each `case_when` with conditions and values in turn, and refuse any other `~`."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("case_when"), args, keywords):
                marks = [getattr(arg, "id", None) == _THEN for arg in args]
                named = {keyword.arg for keyword in keywords} - {"_default"}
                if named or marks != [False, True, False] * max(len(args) // 3, 1):
                    raise FormulaError(
                        f"Cannot read {text!r}. Write it as "
                        'case_when(x < 1 ~ "low", x < 5 ~ "middle", .default = "high").'
                    )
                del args[1::3]
    if any(getattr(node, "id", None) == _THEN for node in ast.walk(tree)):
        raise FormulaError(f"'~' has no meaning in {text!r}, outside case_when().")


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
    if name in _SPECIAL_TERMS:
        raise FormulaError(
            f"{written}() has no meaning in {text!r}. It is a whole term of a formula, as in "
            f"{_SPECIAL_TERMS[name]!r}."
        )
    if name in ("strata", "cluster"):
        raise FormulaError(
            f"Survival models take no {name}(), which {text!r} calls. Use the column as a "
            "predictor, or fit a model to each of its levels."
        )
    raise FormulaError(
        f"{text!r} calls {written}(), which is not available.{did_you_mean(name, FUNCTIONS)} "
        f"The functions are {listing(sorted(FUNCTIONS), len(FUNCTIONS))}. For a transformation "
        "that learns from the data, such as scaling or a spline, use a recipe."
    )


def _check_arguments(name: str, given: list[Values], named: Mapping[str, Values]) -> None:
    """Raise if a call does not fit its function, which Python would call by a private name."""
    try:
        inspect.signature(FUNCTIONS[name]).bind(*given, **named)
    except TypeError as error:
        raise FormulaError(f"the arguments do not suit {name}(): {error}") from None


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
            given = [read(arg, scope) for arg in args]
            try:
                return FUNCTIONS[name](*given, **named)
            except TypeError:
                _check_arguments(name, given, named)
                raise
    raise FormulaError("only arithmetic, single comparisons and the listed functions are allowed")
