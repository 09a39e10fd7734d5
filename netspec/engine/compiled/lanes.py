"""Teach numba one more kind of number: a node's values over a whole tile of rows, held in registers."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from netspec.engine.compiled.vectors import Value, Vectors
from netspec.engine.primitives import Dispatch
from netspec.ops.tracing import trace

_COMPOSITE_METHODS = ("forward", "backward")


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({dtype}, {width})")


class LanesArray(types.Type):
    """A pointer to one `Lanes` after another."""

    def __init__(self, item: Lanes) -> None:
        self.item = item
        super().__init__(f"{item}*")


def _register_models() -> None:
    def vector(manager: Any, kind: Lanes) -> Any:
        element = manager.lookup(kind.dtype).get_value_type()
        return models.PrimitiveModel(manager, kind, ir.VectorType(element, kind.width))

    def pointer(manager: Any, kind: LanesArray) -> Any:
        element = manager.lookup(kind.item.dtype).get_value_type()
        return models.PrimitiveModel(manager, kind, element.as_pointer())

    register_model(Lanes)(vector)
    register_model(LanesArray)(pointer)


def define(function: Any, typer: Callable[..., Any], emit: Callable[..., Value], *forms: Any) -> None:
    """Give `function` a meaning in compiled code. `typer` maps argument types to a result type, or None."""

    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        arguments = [types.unliteral(argument) for argument in arguments]
        result = typer(*arguments)
        return None if result is None else signature(result, *arguments)

    template = type("Template", (AbstractTemplate,), {"key": staticmethod(function), "generic": generic})
    infer_global(function, types.Function(template))
    for form in forms:
        lower_builtin(function, *form)(emit)


def _lanes_among(arguments: Any) -> Lanes | None:
    return next((argument for argument in arguments if isinstance(argument, Lanes)), None)


def _as_vectors(
    context: Any, builder: Any, lanes: Lanes, kinds: Any, values: Any
) -> tuple[Vectors, list[Value]]:
    """Scalars take the precision of the lanes, as Python's do in numpy, and fill them."""
    vectors = Vectors(builder, context.get_value_type(lanes))
    return vectors, [
        value if kind == lanes else vectors.spread(context.cast(builder, value, kind, lanes.dtype))
        for kind, value in zip(kinds, values, strict=True)
    ]


def define_elementwise(function: Any, arity: int, meaning: Callable[..., Any] | None = None) -> None:
    """Compile a function of lanes and scalars by tracing it."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Value:
        vectors, operands = _as_vectors(context, builder, call.return_type, call.args, values)
        return trace(vectors.primitives(), meaning or function, *operands)

    forms = [(Lanes, *[types.Any] * (arity - 1))] + ([(types.Number, Lanes)] if arity == 2 else [])
    define(function, lambda *arguments: _lanes_among(arguments), emit, *forms)


def _call_entry(builder: Any, table: Value, entry: int, operand: Value) -> None:
    """Call one function of the table at an address: see `composite.address_of`."""
    function = ir.FunctionType(ir.DoubleType(), [operand.type, operand.type, table.type]).as_pointer()
    functions = builder.inttoptr(table, function.as_pointer())
    builder.call(builder.load(builder.gep(functions, [table.type(entry)])), [operand, operand, table.type(1)])


def define_dispatch(dispatch: Dispatch) -> None:
    """Compile a `Dispatch` as a jump to the traced code of each built-in op. Any other code is a `Composite`."""

    def typer(code: Any, *arguments: Any) -> Any:
        lanes = _lanes_among(arguments)
        return lanes if dispatch.results == 1 else types.UniTuple(lanes, dispatch.results)

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Value:
        lanes = _lanes_among(call.args)
        assert lanes is not None
        vectors, operands = _as_vectors(context, builder, lanes, call.args[1:], values[1:])
        results = [cgutils.alloca_once(builder, vectors.vector) for _ in range(dispatch.results)]
        cases = [builder.append_basic_block() for _ in range(dispatch.registry.built_in)]
        end = builder.append_basic_block()
        jump = builder.switch(values[0], cases[0])
        if dispatch.method in _COMPOSITE_METHODS:
            jump.default = builder.append_basic_block()
            builder.position_at_end(jump.default)
            operand = cgutils.alloca_once(
                builder, vectors.vector
            )  # apart, so that `results` stay in registers
            builder.store(operands[0], operand)
            entry = 2 * _COMPOSITE_METHODS.index(dispatch.method) + (lanes.width > 1)
            _call_entry(builder, values[0], entry, operand)
            builder.store(builder.load(operand), results[0])
            builder.branch(end)
        for code, case in enumerate(cases):
            jump.add_case(code, case)
            builder.position_at_end(case)
            traced = trace(
                vectors.primitives(), getattr(dispatch.registry.ops[code], dispatch.method), *operands
            )
            for result, value in zip(results, traced if dispatch.results > 1 else [traced], strict=True):
                builder.store(value, result)
            builder.branch(end)
        builder.position_at_end(end)
        loaded = [builder.load(result) for result in results]
        return loaded[0] if dispatch.results == 1 else context.make_tuple(builder, call.return_type, loaded)

    define(dispatch, typer, emit, (types.Integer, types.VarArg(types.Any)))


def define_reduction(function: Any, reduce: Callable[..., Value]) -> None:
    """Compile a function from lanes to one scalar."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Value:
        return reduce(Vectors(builder, values[0].type), *values)

    define(function, lambda x: x.dtype, emit, (Lanes,))


def _address(context: Any, builder: Any, array: LanesArray, pointer: Value, index: Value, kind: Any) -> Value:
    vectors = builder.bitcast(pointer, context.get_value_type(array.item).as_pointer())
    return builder.gep(vectors, [context.cast(builder, index, kind, types.intp)], inbounds=True)


def _define_indexing() -> None:
    def get(context: Any, builder: Any, call: Any, values: Any) -> Value:
        address = _address(context, builder, call.args[0], values[0], values[1], call.args[1])
        return builder.load(address, align=call.return_type.dtype.bitwidth // 8)

    def put(context: Any, builder: Any, call: Any, values: Any) -> Value:
        lanes = call.args[0].item
        _, (value,) = _as_vectors(context, builder, lanes, call.args[2:], values[2:])
        address = _address(context, builder, call.args[0], values[0], values[1], call.args[1])
        builder.store(value, address, align=lanes.dtype.bitwidth // 8)
        return context.get_dummy_value()

    def only_arrays(result: Callable[[LanesArray], Any]) -> Callable[..., Any]:
        return lambda array, *others: result(array) if isinstance(array, LanesArray) else None

    define(operator.getitem, only_arrays(lambda array: array.item), get, (LanesArray, types.Integer))
    define(operator.setitem, only_arrays(lambda _: types.none), put, (LanesArray, types.Integer, types.Any))


@intrinsic
def scalars(typing: Any, array: LanesArray) -> Any:
    """The same memory, one lane at a time."""
    return types.CPointer(array.item.dtype)(array), lambda context, builder, call, values: values[0]


@intrinsic
def lanes_at(typing: Any, pointer: Any, offset: Any, like: LanesArray) -> Any:
    """Plain memory from `pointer[offset]` on, seen as lanes."""
    return like(pointer, types.intp, like), lambda context, builder, call, v: builder.gep(v[0], [v[1]])


@intrinsic
def filled(typing: Any, number: Any, like: LanesArray) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Value:
        return _as_vectors(context, builder, like.item, [number], values[:1])[1][0]

    return like.item(number, like), emit


@intrinsic
def registers(typing: Any, like: LanesArray, count: LanesArray) -> Any:
    """A local array, as long as `count` is wide. If its indices are constants, LLVM keeps it in registers."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Value:
        array = cgutils.alloca_once(builder, context.get_value_type(like.item), size=count.item.width)
        return builder.bitcast(array, values[0].type)

    return like(like, count), emit


@intrinsic
def width_of(typing: Any, array: LanesArray) -> Any:
    """The number of lanes, as a constant of the compiled code."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, array.item.width)


_register_models()
_define_indexing()
for _operator in (operator.add, operator.sub, operator.mul):
    define_elementwise(_operator, 2)
define_elementwise(operator.iadd, 2, operator.add)
