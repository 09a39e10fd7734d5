"""Pass a struct (a named tuple of buffers) to compiled code as one pointer.

numba would unpack every array of a struct on each call, count references to it and copy it between
functions, which costs more than a whole row of a small network. A packed struct is a run of 8-byte words
(integers, floats and addresses) that compiled code reads by field name. A `bool` is part of the struct's
type instead, so code is compiled for each of its values, and a branch that is never taken costs nothing.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from netspec.engine import buffers
from netspec.engine.compiled.lanes import Lanes, LanesArray


class Struct(types.Type):
    def __init__(self, title: str, fields: tuple[tuple[str, Any], ...]) -> None:
        self.flags = {name: kind for name, kind in fields if isinstance(kind, bool)}
        self.fields = dict(fields) | dict.fromkeys(self.flags, types.boolean)
        super().__init__(f"{title}({', '.join(str(kind) for _, kind in fields)})")


class Packed:
    """Keeps the struct's arrays alive for as long as their addresses are in use."""

    def __init__(self, struct: Any) -> None:
        self.struct = struct
        self.parts = [Packed(part) if isinstance(part, tuple) else part for part in struct]
        self.words = np.array([_word(part) for part in self.parts], np.int64)
        self.address = self.words.ctypes.data
        self._numba_type_ = _struct_type(struct.__class__, tuple(_shape(part) for part in self.parts))


def _word(part: Any) -> int:
    if isinstance(part, np.ndarray):
        return int(part.ctypes.data)
    if isinstance(part, Packed):
        return part.address
    return int(np.float64(part).view(np.int64)) if isinstance(part, float) else int(part)


def _shape(part: Any) -> Any:
    """As much of a field as can decide its type."""
    if isinstance(part, np.ndarray):
        return part.dtype, part.shape[-1] if part.ndim == 2 and part.shape[-1] <= 256 else 0
    if isinstance(part, Packed):
        return part._numba_type_
    if isinstance(part, bool):
        return part
    return types.float64 if isinstance(part, float) else types.int64


@cache
def _struct_type(struct: Any, shapes: tuple[Any, ...]) -> Struct:
    def kind(annotation: Any, shape: Any) -> Any:
        if not isinstance(shape, tuple):
            return shape
        element = from_dtype(shape[0])
        return (
            LanesArray(Lanes(element, shape[1])) if annotation is buffers.Lanes else types.CPointer(element)
        )

    fields = zip(struct.__annotations__.items(), shapes, strict=True)
    return Struct(struct.__name__, tuple((name, kind(note, shape)) for (name, note), shape in fields))


register_model(Struct)(models.OpaqueModel)


@unbox(Struct)
def _unbox(kind: Struct, packed: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(packed, "address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = Struct

    def generic_resolve(self, kind: Struct, name: str) -> Any:
        return kind.fields.get(name)


@lower_getattr_generic(Struct)
def _read_field(context: Any, builder: Any, kind: Struct, struct: Any, name: str) -> Any:
    if name in kind.flags:
        return context.get_constant(types.boolean, kind.flags[name])
    at = builder.gep(struct, [ir.IntType(64)(8 * list(kind.fields).index(name))])
    value = builder.load(builder.bitcast(at, context.get_value_type(kind.fields[name]).as_pointer()))
    # A struct never changes, which lets LLVM keep its fields in registers across stores.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@intrinsic
def struct_at(typing: Any, address: Any, like: Any) -> Any:
    return like(types.int64, like), lambda context, builder, call, v: builder.inttoptr(v[0], v[1].type)


@intrinsic
def call(typing: Any, address: Any, *arguments: Any) -> Any:
    """Call the code at an address, which takes integers and pointers, and gives a float64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = cgutils.unpack_tuple(builder, values[1])
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), given)

    return types.float64(
        types.int64, types.StarArgTuple.from_types([types.unliteral(a) for a in arguments])
    ), emit


@intrinsic
def shifted(typing: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, types.intp), lambda context, builder, call, v: builder.gep(v[0], [v[1]])
