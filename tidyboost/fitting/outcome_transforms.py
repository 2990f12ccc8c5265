"""Find how a formula or a recipe transforms the outcome, for `adjust_outcome_scale` to undo.

A workflow with that adjustment reads its outcome in the original units, even from a formula such
as `log(y) ~ x`. Only the rows that an engine trains or stops on are transformed, so every other
row is scored against its exact outcome.
"""

import ast
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from tidyboost.data.columns import as_floats, kind_of
from tidyboost.data.dataset import Dataset
from tidyboost.data.expressions import Expression
from tidyboost.data.formulas import split_formula
from tidyboost.data.reading import Inputs
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.protocols.workflow import Prepared, WorkflowLike
from tidyboost.recipes.learned import Learned, LearnedSteps
from tidyboost.recipes.statistics import safe_scale
from tidyboost.recipes.steps.mutate import Mutate
from tidyboost.recipes.steps.scaling import Center, Normalize, Range
from tidyboost.recipes.steps.transforms import BoxCox, Log, Sqrt, YeoJohnson, snapped
from tidyboost.tailors.outcome_scale import OutcomeScale, Transform
from tidyboost.tailors.spec import tailor_of

_FUNCTIONS = {
    "I": [],
    "as_numeric": [],
    "exp": [Transform("exp")],
    "log": [Transform("log")],
    "log10": [Transform("log"), Transform("linear", 1 / math.log(10))],
    "log1p": [Transform("log1p")],
    "log2": [Transform("log"), Transform("linear", 1 / math.log(2))],
    "sqrt": [Transform("power", 0.5)],
}


def read_inputs(workflow: WorkflowLike, data: pd.DataFrame, reserved: Collection[str]) -> Inputs:
    """What a workflow reads from a table. An outcome that it will convert back is read as it is."""
    inputs = workflow.extract_preprocessor().inputs(data, reserved)
    if not (expression := deferred_expression(workflow)):
        return inputs
    _of_expression(expression, inputs.outcome, "the formula's outcome")
    return replace(inputs, derived={n: e for n, e in inputs.derived.items() if n != inputs.outcome})


def deferred_expression(workflow: WorkflowLike) -> Expression | None:
    """The expression on the left of a workflow's formula, if `read_inputs` leaves it out."""
    tailor = tailor_of(workflow)
    if not tailor.undoes_scale:
        return None
    tailor.check_mode(workflow.extract_spec_parsnip().require_mode())
    formula = workflow.extract_preprocessor()
    formula = getattr(formula, "preprocessor", formula)  # a bag may wrap it, to sample columns
    outcome = split_formula(str(formula)).outcome if isinstance(formula, str) else None
    return outcome if isinstance(outcome, Expression) else None


def with_formula_outcome(workflow: WorkflowLike, rows: Dataset) -> Dataset:
    """Rows with their outcome as the formula gives it."""
    expression = deferred_expression(workflow)
    if expression is None:
        return rows
    return replace(rows, y=expression.evaluate({rows.outcome: rows.y}, len(rows)))


def outcome_scale(workflow: WorkflowLike, prepared: Prepared, name: str) -> OutcomeScale | None:
    """The transformation that a workflow's tailor undoes, if any. Raise if it cannot be undone."""
    if not tailor_of(workflow).undoes_scale:
        return None
    expression = deferred_expression(workflow)
    steps = outcome_steps(prepared, name).values()
    if not (expression or steps):
        raise SpecError(
            f"adjust_outcome_scale() has nothing to undo: the workflow does not transform "
            f"{name!r}. Transform it in the formula, as in 'log({name}) ~ .', or with a step "
            "such as step_log(), and not in the table. Or take the adjustment out of the tailor."
        )
    scale = scale_of(name, expression, steps)
    if scale.decreases and workflow.extract_spec_parsnip().require_mode() != "regression":
        raise SpecError(
            f"The transformation of {name!r} reverses its order, so adjust_outcome_scale() would "
            "turn low quantiles into high ones. Change its sign."
        )
    return scale


def outcome_steps(prepared: Prepared, name: str) -> dict[int, Learned]:
    """The fitted steps that transform the outcome, by their position in the recipe."""
    prepared = getattr(prepared, "prepared", prepared)  # as in `deferred_expression`
    steps = enumerate(prepared.steps if isinstance(prepared, LearnedSteps) else ())
    return {at: step for at, step in steps if name in step.gives and not step.operation.imputes}


def scale_of(name: str, expression: Expression | None, steps: Iterable[Learned]) -> OutcomeScale:
    """What a formula's expression and then some steps do. Raise if that has no inverse."""
    first = _of_expression(expression, name, "the formula's outcome") if expression else []
    return OutcomeScale((*first, *(each for step in steps for each in _of_step(step, name))))


def check_invertible(workflow: WorkflowLike, prepared: Prepared, rows: Dataset) -> None:
    """Raise if the tailor is to undo a transformation, and cannot for these original rows."""
    scale = outcome_scale(workflow, prepared, rows.outcome)
    if scale is None:
        return
    if kind_of(rows.y) not in ("numeric", "logical"):
        raise DataError(f"adjust_outcome_scale() needs numbers in {rows.outcome!r}. Convert it.")
    for at, transform in enumerate(scale.transforms):
        # Other powers of a negative number are missing, which a later check reports.
        if transform.needs_positive and transform.factor % 1 == 0:
            values = OutcomeScale(scale.transforms[:at]).forward(as_floats(rows.y))
            if (values < 0).any():
                raise DataError(
                    f"adjust_outcome_scale() cannot undo a power of {transform.factor:g} of "
                    f"{rows.outcome!r}, since some of its values are negative. step_YeoJohnson() "
                    "takes values of either sign."
                )


def _of_step(step: Learned, name: str) -> Iterator[Transform]:
    operation, args = step.operation, step.operation.args
    match operation:
        case Log() if not args["signed"]:
            yield Transform("linear", origin=-args["offset"])
            yield from _logarithm(args["base"])
        case Log():
            _refuse(repr(operation), "it gives 0 for every value from -1 to 1")
        case Sqrt():
            yield Transform("power", 0.5)
        case YeoJohnson():
            if state := step.state[name]:
                power = snapped(state[0])
                if isinstance(operation, BoxCox):
                    yield Transform("box_cox", power, state[1])
                else:
                    yield Transform("yeo_johnson", power if snapped(2 - power) else 2.0, state[1])
        case Center():
            yield Transform("linear", origin=float(step.state[name]))
        case Normalize():
            mean, spread = step.state[name]
            yield Transform("linear", 1 / float(spread), float(mean))
        case Range():
            low, high = step.state[name]
            factor = (args["max"] - args["min"]) / safe_scale(high - low, low)
            yield Transform("linear", float(factor), low)
            yield Transform("linear", origin=-args["min"])
        case Mutate() if isinstance(formula := args["formulas"][name], Expression):
            yield from _of_expression(formula, name, "step_mutate()'s")
        case Mutate():
            _refuse(f"step_mutate({name}=)", "it is a Python function, and not an expression")
        case _:
            _refuse(repr(operation), f"it changes {name!r} in a way that has no known inverse")


def _of_expression(expression: Expression, name: str, owner: str) -> list[Transform]:
    subject = f"{owner} {expression.text!r}"
    if expression.columns != (name,):
        read = listing(expression.columns) or "no column"
        _refuse(subject, f"it reads {read}, and not the outcome's own column alone")
    node, constant = expression.syntax()
    transforms: list[Transform] = []
    while not isinstance(node, ast.Name):
        try:
            node, outer = _outermost(node, constant)
        except (ValueError, ZeroDivisionError) as error:
            _refuse(subject, str(error))
        transforms = outer + transforms
    if not all(t.factor and np.isfinite([t.factor, t.origin]).all() for t in transforms):
        _refuse(subject, "it gives the same result for every value")
    return transforms


def _outermost(
    node: ast.expr, constant: Callable[[ast.expr], float | None]
) -> tuple[ast.expr, list[Transform]]:
    """Split off an expression's last operation. A ValueError says why it has no inverse."""
    match node:
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, inner):
            return inner, [Transform("linear", -1.0)] * isinstance(sign, ast.USub)
        case ast.Call(ast.Name(function), [inner], []) if function in _FUNCTIONS:
            return inner, _FUNCTIONS[function]
        case ast.Call(ast.Name("log"), [inner, given], []) | ast.Call(
            ast.Name("log"), [inner], [ast.keyword("base", given)]
        ) if (base := constant(given)) is not None:
            return inner, _logarithm(base)
        case ast.Call(ast.Name(function)):
            raise ValueError(f"this call of {function}() has no inverse")
        case ast.BinOp(left, op, right):
            if (number := constant(right)) is not None:
                return left, _arithmetic(op, number, first=False)
            if (number := constant(left)) is not None:
                return right, _arithmetic(op, number, first=True)
            raise ValueError("it reads the outcome more than once")
    raise ValueError("a comparison has no inverse")


def _arithmetic(op: ast.operator, number: float, *, first: bool) -> list[Transform]:
    """An operation with a constant, which may be its `first` operand."""
    match op:
        case ast.Add():
            return [Transform("linear", origin=-number)]
        case ast.Sub():
            return [Transform("linear", -1.0 if first else 1.0, number)]
        case ast.Mult():
            return [Transform("linear", number)]
        case ast.Div() if first:
            return [Transform("power", -1.0), Transform("linear", number)]
        case ast.Div():
            return [Transform("linear", 1 / number)]
        case ast.Pow() if first:
            return [Transform("linear", math.log(number)), Transform("exp")]
        case ast.Pow():
            return [Transform("power", number)]
    raise ValueError("a remainder or a whole division has no inverse")


def _logarithm(base: float) -> list[Transform]:
    return [Transform("log"), Transform("linear", 1 / math.log(base))]


def _refuse(subject: str, reason: str) -> NoReturn:
    raise SpecError(
        f"adjust_outcome_scale() cannot undo {subject}: {reason}. It undoes logarithms, roots, "
        "powers, arithmetic with constants, Box-Cox, Yeo-Johnson, centring and scaling. Use those, "
        "or take the adjustment out of the tailor."
    )
