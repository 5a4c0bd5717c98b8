"""Has Numba pass a kernel's NamedTuples to its helpers by reference.

Numba would copy all the arrays in one at each call, and at each use of a member. The optimiser
removes those copies, but that takes as long as all the rest of compiling.
"""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model


class Reference(types.NamedTuple):
    """The type of a pointer to a NamedTuple. Those that it holds are read as references too."""

    def __init__(self, held: types.BaseNamedTuple) -> None:
        super().__init__([_passed_as(each) for each in held], held.instance_class)
        self.held, self.name = held, f"&{held}"


def _passed_as(kind: types.Type) -> types.Type:
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.held).get_value_type().as_pointer())


def _member(builder: ir.IRBuilder, kind: types.BaseTuple, pointer: ir.Value, k: int) -> ir.Value:
    place = cgutils.gep_inbounds(builder, pointer, 0, k)
    return place if isinstance(kind[k], Reference) else builder.load(place)


@lower_getattr_generic(Reference)
def _by_name(
    _: BaseContext, builder: ir.IRBuilder, kind: Reference, pointer: ir.Value, name: str
) -> ir.Value:
    return _member(builder, kind, pointer, kind.fields.index(name))


@lower_builtin("static_getitem", Reference, types.IntegerLiteral)
def _by_place(
    _: BaseContext, builder: ir.IRBuilder, signature: Signature, arguments: list[ir.Value]
) -> ir.Value:
    return _member(builder, signature.args[0], *arguments)


@intrinsic
def by_reference(typing, arguments):  # type: ignore[no-untyped-def]
    """A tuple of arguments, with a reference in place of each NamedTuple."""
    kind = types.Tuple([_passed_as(each) for each in arguments])

    def write(context, builder, signature, given):  # type: ignore[no-untyped-def]
        pointer = cgutils.alloca_once_value(builder, given[0])
        members = [_member(builder, kind, pointer, k) for k in range(len(kind))]
        return context.make_tuple(builder, kind, members)

    return kind(arguments), write
