"""`Tensor`, an expression of ONNX operators, and its conversion to a model.

A tensor is a matrix with a row for each row of the data. Numbers have 64 bits, and NaN is a missing
value, as in the rest of tidyboost. Only what an output depends on reaches the file.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NoReturn, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from tidyboost.errors import SpecError

DOUBLE, FLOAT, INT64, STRING = (
    onnx.TensorProto.DOUBLE,
    onnx.TensorProto.FLOAT,
    onnx.TensorProto.INT64,
    onnx.TensorProto.STRING,
)
_ML_DOMAIN, _ML_OPERATORS = "ai.onnx.ml", ("LabelEncoder", "TreeEnsemble")
_OPSETS, _IR_VERSION = {"": 21, _ML_DOMAIN: 5}, 10

Operand: TypeAlias = "Tensor | ArrayLike"


class UnsupportedError(SpecError):
    """A model has a part with no ONNX form, which `subject` names."""

    subject = ""


def refuse(subject: str, remedy: str = "") -> NoReturn:
    """Raise for a part of a model that has no ONNX form."""
    choice = f"{remedy}, or use" if remedy else "Use"
    error = UnsupportedError(
        f"to_onnx() cannot export {subject}. {choice} save() and serve that file."
    )
    error.subject = subject
    raise error


@dataclass(frozen=True, eq=False, repr=False)
class Tensor:
    """An operator applied to other tensors. `width` is the number of columns of its result."""

    operator: str
    inputs: tuple["Tensor", ...]
    width: int
    attributes: Mapping[str, Any] = field(default_factory=dict)

    __array_ufunc__ = None  # so that numpy leaves `array * tensor` to this class

    def __add__(self, other: Operand) -> "Tensor":
        return op("Add", self, other)

    def __sub__(self, other: Operand) -> "Tensor":
        return op("Sub", self, other)

    def __rsub__(self, other: Operand) -> "Tensor":
        return op("Sub", other, self)

    def __mul__(self, other: Operand) -> "Tensor":
        return op("Mul", self, other)

    def __truediv__(self, other: Operand) -> "Tensor":
        return op("Div", self, other)

    def __rtruediv__(self, other: Operand) -> "Tensor":
        return op("Div", other, self)

    def __neg__(self) -> "Tensor":
        return op("Neg", self)

    def __abs__(self) -> "Tensor":
        return op("Abs", self)

    def __lt__(self, other: Operand) -> "Tensor":
        return op("Less", self, other)

    def __le__(self, other: Operand) -> "Tensor":
        return op("LessOrEqual", self, other)

    def __gt__(self, other: Operand) -> "Tensor":
        return op("Greater", self, other)

    def __ge__(self, other: Operand) -> "Tensor":
        return op("GreaterOrEqual", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def take(self, columns: ArrayLike) -> "Tensor":
        """Select columns by position."""
        positions = np.arange(self.width)[np.asarray(columns, int).ravel()]
        if np.array_equal(positions, range(self.width)):
            return self
        return op("Gather", self, constant(positions, np.int64), width=len(positions), axis=1)

    def columns(self) -> list["Tensor"]:
        """Each column by itself."""
        if self.width == 1:
            return [self]
        return [
            op("Gather", self, constant([at], np.int64), width=1, axis=1)
            for at in range(self.width)
        ]

    def cast(self, to: int = DOUBLE) -> "Tensor":
        """Convert to another type."""
        return op("Cast", self, to=to)


def constant(values: ArrayLike, dtype: Any = np.float64) -> Tensor:
    """A fixed array, which is broadcast along the rows."""
    array = np.asarray(values, dtype)
    return Tensor("Constant", (), array.shape[-1] if array.ndim else 1, {"value": array})


def op(operator: str, *operands: Operand, width: int | None = None, **attributes: Any) -> Tensor:
    """Apply an operator. By default, the result is as wide as the widest operand."""
    inputs = tuple(x if isinstance(x, Tensor) else constant(x) for x in operands)
    return Tensor(operator, inputs, width or max(x.width for x in inputs), attributes)


def input_column(name: str, type: int) -> Tensor:
    """An input of the model, which is a vector, as a matrix of one column."""
    vector = Tensor("Input", (), 1, {"name": name, "type": type})
    return op("Unsqueeze", vector, constant([1], np.int64))


def hstack(tensors: Iterable[Tensor]) -> Tensor:
    """Join tensors side by side. Columns that were taken from one tensor are taken together."""
    parts: list[Tensor] = []
    for source, run in groupby(tensors, _source):
        if source is None:
            parts += run
        else:
            parts.append(source.take(np.hstack([x.inputs[1].attributes["value"] for x in run])))
    width = sum(part.width for part in parts)
    return parts[0] if len(parts) == 1 else op("Concat", *parts, width=width, axis=1)


def _source(x: Tensor) -> Tensor | None:
    return x.inputs[0] if x.operator == "Gather" and x.attributes["axis"] == 1 else None


def to_model(outputs: Mapping[str, tuple[Tensor, int]], order: Sequence[str]) -> onnx.ModelProto:
    """The model of these columns, each with its type. Its inputs come in the given order."""
    ends = {op("Squeeze", x, constant([1], np.int64)): name for name, (x, _) in outputs.items()}
    prefix = "_" * max((len(name) - len(name.lstrip("_")) + 1 for name in order), default=1)
    names: dict[Tensor, str] = {}
    known: dict[bytes, str] = {}
    inputs, nodes = {}, list[onnx.NodeProto]()
    for x in _in_order(ends):
        if x.operator == "Input":
            names[x] = x.attributes["name"]
            inputs[names[x]] = helper.make_tensor_value_info(names[x], x.attributes["type"], ["N"])
            continue
        node = _node(x, [names[each] for each in x.inputs])
        fresh = ends.get(x, f"{prefix}{len(nodes)}")
        # Members of an ensemble repeat much of each other's work, which is done once.
        names[x] = fresh if x in ends else known.setdefault(node.SerializeToString(), fresh)
        if names[x] == fresh:
            node.name = fresh
            # Of the two results of `TopK`, only the positions are used.
            node.output.extend([f"{fresh}_values"] * (x.operator == "TopK") + [fresh])
            nodes.append(node)
    results = [helper.make_tensor_value_info(n, type, ["N"]) for n, (_, type) in outputs.items()]
    graph = helper.make_graph(nodes, "model", [inputs[n] for n in order if n in inputs], results)
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="tidyboost"
    )


def _in_order(ends: Iterable[Tensor]) -> Iterable[Tensor]:
    """Each tensor once, after its inputs. A chain may be too long for recursion.

    The first input comes last, so that onnxruntime computes it first. A long sum then holds one
    term in memory at a time.
    """
    done: dict[Tensor, None] = {}
    waiting = list(ends)
    while waiting:
        if needed := [x for x in waiting[-1].inputs if x not in done]:
            waiting += needed
        else:
            done[waiting.pop()] = None
    return done


def _node(x: Tensor, inputs: list[str]) -> onnx.NodeProto:
    attributes = {
        name: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in x.attributes.items()
    }
    domain = _ML_DOMAIN if x.operator in _ML_OPERATORS else None
    node = helper.make_node(x.operator, inputs, [], domain=domain)
    for name, value in attributes.items():
        if isinstance(value, list):  # `make_node` would check the type of each of millions
            node.attribute.add(name=name, type=onnx.AttributeProto.INTS, ints=value)
        else:
            node.attribute.append(helper.make_attribute(name, value))
    return node
