"""Export the expressions of formulas, `step_mutate` and custom adjustments."""

import ast
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from tidyboost.data import functions
from tidyboost.data.columns import as_floats, missing_mask
from tidyboost.data.expressions import Expression
from tidyboost.data.integers import LongIntegers
from tidyboost.data.levels import as_levels
from tidyboost.onnx.columns import Column, Dates, Factor, Table, as_factor, as_numbers
from tidyboost.onnx.graph import Tensor, constant, op, refuse
from tidyboost.onnx.numeric import (
    cos,
    equal,
    exp,
    fill,
    isnan,
    log,
    log1p,
    missing_with,
    row_any,
    where,
)

_REMEDY = "Compute it in the table"


def evaluate(expression: Expression, table: Table) -> Column:
    """The column that an expression computes."""
    tree, columns, constants = expression.parsed
    scope = constants | {symbol: table[name] for symbol, name in columns.items()}
    if not columns:
        refuse(f"{expression.text!r}, which reads no column", _REMEDY)
    if any(isinstance(each, LongIntegers) for each in constants.values()):
        refuse(f"the long whole number in {expression.text!r}, which ONNX would round", _REMEDY)
    fixed = expression.syntax()[1]

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return scope[name]
            case ast.List(items) | ast.Tuple(items) | ast.Call(ast.Name("c"), items):
                return [value(item) for item in items]
            case _ if (number := fixed(node)) is not None:
                return number
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                return _OPERATORS[type(sign)](value(left), value(right))
            case ast.UnaryOp(unary, operand):
                return _OPERATORS[type(unary)](value(operand))
            case ast.BoolOp(connective, operands):
                return reduce(_OPERATORS[type(connective)], map(value, operands))
            case ast.Call(ast.Name(name), args, keywords) if name in _FUNCTIONS:
                named = {str(each.arg): value(each.value) for each in keywords}
                return _FUNCTIONS[name](*map(value, args), **named)
        call = ast.unparse(getattr(node, "func", node))
        return refuse(f"{call}() in {expression.text!r}", _REMEDY)

    result: Column = value(tree)
    return result


def is_missing(x: Column) -> Tensor:
    """1 where a value is missing, and otherwise 0."""
    if isinstance(x, Factor):
        return x.lookup(lambda values: missing_mask(values).astype(float))
    return isnan(as_numbers(x)).cast()


def _number(x: Any) -> Tensor:
    if isinstance(x, str):
        refuse(f"a comparison of numbers with the text {x!r}", "Write it as a number")
    return as_numbers(x) if isinstance(x, Tensor | Factor | Dates) else constant(x)


def _on_numbers(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda *args, **named: function(
        *map(_number, args), **{name: _number(x) for name, x in named.items()}
    )


def _compare(name: str, left: Any, right: Any) -> Tensor:
    x, level = (right, left) if isinstance(right, Factor) else (left, right)
    if name == "Equal" and isinstance(x, Factor) and isinstance(level, str | float):
        return x.lookup(lambda v: as_floats(functions.compare(operator.eq, v, level)), [level])
    left, right = _number(left), _number(right)
    return missing_with(left, missing_with(right, op(name, left, right).cast()))


def _among(x: Any, options: Any) -> Tensor:
    options = options if isinstance(options, list) else [options]
    if isinstance(x, Factor):
        return x.lookup(lambda values: as_floats(functions.among(values, options)), options)
    return row_any(equal(_number(x), np.hstack(options))).cast()


def _not(x: Tensor) -> Tensor:
    return missing_with(x, equal(x, 0).cast())


def _and(x: Tensor, y: Tensor) -> Tensor:
    return where(op("Or", equal(x, 0), equal(y, 0)), 0, _not(_not(x)) * _not(_not(y)))


def _mod(x: Tensor, y: Tensor) -> Tensor:
    rest = op("Mod", x, y, fmod=1)
    return where(rest * op("Sign", y) < 0, rest + y, rest)


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    rest = op("Mod", x, y, fmod=1)
    floor = op("Round", (x - rest) / y) - (rest * op("Sign", y) < 0).cast()
    return where(equal(y, 0), x / y, floor)


def _round(x: Any, digits: float = 0) -> Tensor:
    x, scale = _number(x), float(np.power(10.0, abs(int(digits))))
    return op("Round", x * scale) / scale if int(digits) >= 0 else op("Round", x / scale) * scale


def _extreme(name: str, *xs: Tensor) -> Tensor:
    return reduce(lambda x, y: missing_with(x, where(op(name, x, y), x, y)), xs)


def _factor(x: Column, levels: Any = None, ordered: float = 0) -> Factor:
    convert = partial(functions.FUNCTIONS["factor"], levels=levels, ordered=ordered)
    return as_factor(x).then(convert, levels or ())


def _choose(choice: Tensor, options: list[Any]) -> Column:
    """The option at each row's position, which may be missing."""
    if not any(isinstance(option, str) for option in options):
        chosen = constant(np.nan)
        for at, option in enumerate(options):
            chosen = where(equal(choice, at), _number(option), chosen)
        return chosen
    if not all(isinstance(option, str | float) for option in options):
        refuse("a choice between a fixed label and a column", _REMEDY)
    labels = dict(enumerate(options))
    return Factor(choice, text=False).then(
        lambda values: as_levels(np.array([labels.get(at) for at in values], object)), labels
    )


def _ifelse(test: Any, yes: Any, no: Any) -> Column:
    return _choose(_not(_number(test)), [yes, no])


def _case_when(*cases: Any, _default: Any = np.nan) -> Column:
    choice = constant(len(cases) // 2)
    for at, test in reversed(list(enumerate(cases[::2]))):
        choice = where(equal(fill(_number(test), 0), 0), choice, at)
    return _choose(choice, [*cases[1::2], _default])


_ARITHMETIC: dict[type, Callable[..., Tensor]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: _floor_divide,
    ast.Mod: _mod,
    ast.Pow: partial(op, "Pow"),
    ast.UAdd: lambda x: x,
    ast.USub: operator.neg,
    ast.Not: _not,
    ast.And: _and,
    ast.Or: lambda x, y: _not(_and(_not(x), _not(y))),
}
_OPERATORS: dict[type, Callable[..., Tensor]] = {
    **{sign: _on_numbers(function) for sign, function in _ARITHMETIC.items()},
    ast.Eq: partial(_compare, "Equal"),
    ast.NotEq: lambda x, y: 1 - _compare("Equal", x, y),
    ast.Lt: partial(_compare, "Less"),
    ast.LtE: partial(_compare, "LessOrEqual"),
    ast.Gt: partial(_compare, "Greater"),
    ast.GtE: partial(_compare, "GreaterOrEqual"),
    ast.In: _among,
    ast.NotIn: lambda x, options: 1 - _among(x, options),
}
_MATHEMATICS: dict[str, Callable[..., Tensor]] = {
    "abs": lambda x: op("Abs", x),
    "as_numeric": lambda x: x,
    "ceiling": lambda x: op("Ceil", x),
    "cos": cos,
    "exp": exp,
    "floor": lambda x: op("Floor", x),
    "log": lambda x, base=None: log(x) if base is None else log(x) / log(base),
    "log10": partial(log, base=10),
    "log1p": log1p,
    "log2": partial(log, base=2),
    "pmax": partial(_extreme, "Greater"),
    "pmin": partial(_extreme, "Less"),
    "sign": lambda x: missing_with(x, op("Sign", x)),
    "sin": lambda x: op("Sin", x),
    "sqrt": lambda x: op("Sqrt", x),
}
_FUNCTIONS: dict[str, Callable[..., Column]] = {
    **{name: _on_numbers(function) for name, function in _MATHEMATICS.items()},
    "I": lambda x: x,
    "as_factor": _factor,
    "case_when": _case_when,
    "factor": _factor,
    "if_else": _ifelse,
    "ifelse": _ifelse,
    "is_na": is_missing,
    "round": _round,
}
