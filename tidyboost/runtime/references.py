"""A numba type that passes a named tuple by its address. Only its attributes can be read.

numba passes a tuple as every word of every array in it, which for a workspace is hundreds of
arguments to write, parse and optimize at each call. Once the calls are inlined, LLVM removes the
address again.
"""

# numba's extension API has no types.
# mypy: allow-untyped-calls, allow-untyped-decorators

from typing import Any

from numba.core import cgutils, types
from numba.core.typeconv.castgraph import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The address of a named tuple of the type `target`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}Reference")

    @property
    def key(self) -> Any:
        """What makes two such types equal."""
        return self.target

    def can_convert_from(self, typingctx: Any, other: Any) -> Any:
        """The tuple itself can be passed wherever its address is expected."""
        return Conversion.safe if other == self.target else None


def by_reference(kind: Any) -> Any:
    """A `Reference` to the type if it is a named tuple, and otherwise the type itself."""
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        return by_reference(kind.target[kind.target.fields.index(name)])


@lower_getattr_generic(Reference)
def _read(_context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    at = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, address, 0, at)
    return field if isinstance(kind.target[at], types.BaseNamedTuple) else builder.load(field)


@lower_cast(types.BaseNamedTuple, Reference)
def _address(_context: Any, builder: Any, _from: Any, _to: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)
