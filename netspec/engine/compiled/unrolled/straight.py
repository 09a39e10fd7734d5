"""Straight-line code, built from tracers for its numbers and compiled by LLVM."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import binding, ir

from netspec.engine.buffers import REGISTER
from netspec.engine.compiled.vectors import Value, Vectors, is_product
from netspec.ops.tracing import Tracer, unwrap

_MAKING = Lock()


class _Exact(Vectors):
    """Drops terms that are constantly zero, and leaves LLVM no choice of which products to fuse with a sum.

    It might choose anew for each width, and a fit's result must not depend on the size of its batch.
    """

    flags = ()

    def add(self, a: Value, b: Value) -> Value:
        for kept, other in ((b, a), (a, b)):
            if other is self.constant(0):
                return kept
        return super().add(a, b)

    def divide(self, a: Value, b: Value) -> Value:
        return a if b is self.constant(1) else super().divide(a, b)

    def multiply(self, a: Value, b: Value) -> Value:
        for kept, other in ((a, b), (b, a)):
            if kept is self.constant(0) or other is self.constant(1):
                return kept
        return super().multiply(a, b)


class Cells:
    """An array of tracers, which calls `get` and `put` with the place of each one that is read or written."""

    def __init__(self, get: Callable[[int], Any], put: Callable[[int, Any], None], first: int = 0) -> None:
        self.get, self.put, self.first = get, put, first

    def __getitem__(self, at: int) -> Any:
        return self.get(self.first + at)

    def __setitem__(self, at: int, value: Any) -> None:
        self.put(self.first + at, value)

    def starting(self, at: int) -> "Cells":
        return Cells(self.get, self.put, self.first + at)


class Straight:
    """Takes `pointers` pointers and then `integers` integers, and returns a float64. Its numbers are `width` wide."""

    def __init__(self, dtype: np.dtype[Any], width: int, *, pointers: int, integers: int = 0) -> None:
        self.element = ir.DoubleType() if dtype == np.float64 else ir.FloatType()
        self.dtype = dtype
        self.module = ir.Module()
        self.module.triple = binding.get_process_triple()
        kinds = [self.element.as_pointer()] * pointers + [ir.IntType(64)] * integers
        signature = ir.FunctionType(ir.DoubleType(), kinds)
        function = ir.Function(self.module, signature, "run")
        function.attributes.add("nounwind")  # llvmlite writes no alignment for a function without attributes
        function.attributes.alignstack = REGISTER  # or each value that is spilled straddles two cache lines
        self.arguments = function.args
        self._deferred: dict[int, Value] = {}
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.vectors = _Exact(self.builder, ir.VectorType(self.element, width))
        self.primitives = self.vectors.primitives()

    def tracer(self, value: Value) -> Tracer:
        return Tracer(self.primitives, value)

    def value(self, number: Any) -> Value:
        return unwrap(self.primitives, number)

    def _address(self, pointer: Value, at: int, kind: Any) -> Value:
        return self.builder.bitcast(self.builder.gep(pointer, [ir.IntType(64)(int(at))]), kind.as_pointer())

    def load(self, pointer: Value, at: int, kind: Any = None) -> Value:
        address = self._address(pointer, at, kind or self.vectors.vector)
        return self.builder.load(address, align=self.dtype.itemsize)

    def store(self, pointer: Value, at: int, value: Value) -> None:
        self.builder.store(value, self._address(pointer, at, value.type), align=self.dtype.itemsize)

    def registers(self, unwritten: Callable[[int], Value] | None = None) -> Cells:
        """Cells that live wherever LLVM likes. Until written they are zero, or what `unwritten` gives."""
        written: dict[int, Value] = {}

        def get(at: int) -> Tracer:
            if at in written:
                return self.tracer(written[at])
            return self.tracer(unwritten(at) if unwritten else self.vectors.constant(0))

        return Cells(get, lambda at, number: written.__setitem__(at, self.value(number)))

    def operands(self) -> set[int]:
        """The `id` of every value that has been used so far."""
        blocks = self.builder.function.blocks
        return {id(operand) for block in blocks for step in block.instructions for operand in step.operands}

    @contextmanager
    def deferring(self) -> Iterator[None]:
        """Hold back what is computed inside, and any product not yet used, until `store_now` needs it.

        LLVM keeps to the order that it is given, and would run out of registers for all the live values.
        """
        self.builder.fence("seq_cst", "singlethread")  # or earlier loads would be kept for use after it
        used, steps = self.operands(), self.builder.block.instructions
        count = len(steps)
        yield
        late = [
            step
            for at, step in enumerate(steps)
            if at >= count or (is_product(step) and id(step) not in used)
        ]
        self._deferred = {id(step): step for step in late}
        steps[:] = [step for step in steps if id(step) not in self._deferred]
        self.builder.position_at_end(self.builder.block)

    def store_now(self, pointer: Value, values: Mapping[int, Value]) -> None:
        """Compute the values, and only then store them at their places."""
        deferred, wanted = self._deferred, list(values.values())[::-1]
        while wanted:  # not by recursion: the gradient of a tie is a chain as long as its uses
            if id(value := wanted.pop()) not in deferred:
                continue
            if needed := [operand for operand in value.operands if id(operand) in deferred]:
                wanted += [value, *reversed(needed)]
            else:
                self.builder.block.instructions.append(deferred.pop(id(value)))
        self.builder.position_at_end(self.builder.block)
        for at, value in values.items():
            self.store(pointer, at, value)

    def compile(self, result: Value | None = None) -> "Code":
        double = ir.DoubleType()
        self.builder.ret(double(0) if result is None else self.builder.fpext(result, double))
        return Code(str(self.module))


class Code:
    """`address` is good for as long as this object lives."""

    def __init__(self, text: str) -> None:
        module, target_machine = binding.parse_assembly(text), _target().create_target_machine(**_host())
        builder = binding.create_pass_builder(target_machine, binding.create_pipeline_tuning_options())
        passes = binding.create_new_module_pass_manager()
        passes.add_instruction_combine_pass()
        passes.add_aggressive_dce_pass()
        passes.run(module, builder)
        self._engine = binding.create_mcjit_compiler(module, target_machine)
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address("run")


def once(make: Callable[..., Code], *arguments: Any) -> Code:
    """`make(*arguments)`, remembered. Threads that want the same code wait for one of them to make it."""
    with _MAKING:
        return _made(make, *arguments)


@lru_cache(maxsize=64)
def _made(make: Callable[..., Code], *arguments: Any) -> Code:
    return make(*arguments)


@cache
def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple())


def _host() -> dict[str, Any]:
    features = binding.get_host_cpu_features().flatten()
    return {"cpu": binding.get_host_cpu_name(), "features": features, "jit": True}
