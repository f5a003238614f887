"""Emitting the functions that surround the kernels. Each is a module of its own until they are linked."""

from collections.abc import Sequence

from llvmlite import ir

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import I8, I32, I64, POINTER, VOID, Type, Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.targets.portable import Target


class Function(Emitter):
    """A C function whose first parameter is a pointer, and which returns an int: 0, unless it leaves early.

    It has only the instructions of `target`, which may be fewer than the kernels have.
    """

    def __init__(self, symbol: str, parameters: Sequence[Type], target: Target) -> None:
        super().__init__(symbol, (), target, ir.FunctionType(I32, parameters))
        self.parameters = [Value(self, parameter) for parameter in self.builder.function.args]
        set.add(self.builder.function.attributes, f'"target-features"="{target.features}"')

    def return_if(self, condition: Value, status: Value | int) -> None:
        with self.builder.if_then(condition.raw, likely=False):
            self.builder.ret(self.constant(I32, 0).like(status).raw)

    def address_of(self, symbol: str) -> Value:
        """Of a function or constant that another module defines."""
        declared = self.module.globals.get(symbol) or ir.GlobalVariable(self.module, I8, symbol)
        declared.type = POINTER
        return Value(self, declared)

    def call_kernel(self, symbol: str, arguments: Value) -> None:
        self.call_address(self.as_integer(self.address_of(symbol)), arguments)

    def as_integer(self, address: Value) -> Value:
        return Value(self, self.builder.ptrtoint(address.raw, I64))

    def is_null(self, address: Value) -> Value:
        return self.as_integer(address).compare("==", 0)

    def fill(self, destination: Value, size: int, source: Value | None = None) -> None:
        """Copy exactly `size` bytes, or clear them. LLVM's inline forms never call the C library."""

        def piece(offset: Value | int, length: int) -> None:
            ending = self.index(length), self.constant(ir.IntType(1), 0)
            if source is None:
                self.call(
                    "llvm.memset.inline.p0.i64", VOID, destination + offset, self.constant(I8, 0), *ending
                )
            else:
                self.call(
                    "llvm.memcpy.inline.p0.p0.i64", VOID, destination + offset, source + offset, *ending
                )

        rest = size % CACHE_LINE
        if size > rest:
            with self.loop(0, size - rest, CACHE_LINE) as line:
                piece(line.index, CACHE_LINE)
        if rest:
            piece(size - rest, rest)

    def finish(self) -> str:
        self.builder.ret(ir.Constant(I32, 0))
        return str(self.module)
