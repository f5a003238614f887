"""Emits a `Finish`: the arithmetic, narrowing and lookup between a kernel's own work and its stores."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Access, ByteMap, Finish, Leaf
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, I8, I16, I32, I64, Value, bits_of, joined
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.operations.quantization.requantizing import scale_split

ELEMENT_TYPES = {"uint8": I8, "int16": I16, "uint16": I16, "int32": I32, "int64": I64, "float32": F32}

Values = dict[str, Value]


class FinishingKernel(Kernel):
    """A kernel that ends in a `Finish`, whose arguments follow its own."""

    finish: Finish

    @property
    def argument_names(self) -> tuple[str, ...]:
        return (*self.arguments, *self.finish.argument_names)

    @property
    def rounds_down(self) -> bool:
        return any(term.function is scale_split for term in self.finish.terms)


def load_widened(address: Value, dtype: str, lanes: int | None) -> Value:
    loaded = address.load(ELEMENT_TYPES[dtype], lanes)
    return loaded.to(I32, unsigned=dtype.startswith("u")) if bits_of(loaded.element) < 32 else loaded


def store_up_to(address: Value, vector: Value, count: Value) -> None:
    """Store the whole vector, or its first `count` lanes if those are fewer. `count` is at least one."""
    code = address.code
    code.either(
        count >= vector.lanes,
        lambda: address.store(vector),
        lambda: code.target.store_first(address, vector, count),
    )


def unless_doubtful(exact: Callable[[], Value], estimate: Value, limit: Value, *, bits: int) -> Value:
    """The whole part of a fixed-point estimate, unless some lane's fraction is at most `limit`.

    Unlike the operands of any other step, `exact` is computed only when it is needed.
    """
    is_sure = ~((estimate & (1 << bits) - 1) <= limit).any()
    return estimate.code.either(is_sure, lambda: [estimate >> bits], lambda: [exact()])[0]


def _bytes_of(packed: Value, start: int, count: int) -> Value:
    """Where no register has this many bytes, LLVM would move them one by one; it does better with words."""
    if count % 8 == 4:
        return packed.view(I32).part(start // 4, count // 4)
    return packed.part(start, count)


class Finisher:
    """`base` gives the address of an operand's data; by default, that is its argument."""

    def __init__(self, code: Emitter, finish: Finish, base: Callable[[Leaf], Value] | None = None) -> None:
        self.code, self.finish = code, finish
        self.base = base or (lambda leaf: code.pointer(leaf.name))

    def _leaves(self, access: Access) -> list[Leaf]:
        return [leaf for leaf in self.finish.leaves if leaf.access is access]

    def _vectors(self, access: Access, index: Value) -> Values:
        lanes = self.code.target.lanes
        return {
            leaf.name: load_widened(
                self.base(leaf) + index * np.dtype(leaf.dtype).itemsize, leaf.dtype, lanes
            )
            for leaf in self._leaves(access)
        }

    def uniforms(self) -> Values:
        """The operands that are the same at every position."""
        code = self.code
        places = [(leaf, code.slot(leaf.name)) for leaf in self._leaves(Access.NUMBER)]
        places += [(leaf, self.base(leaf)) for leaf in self._leaves(Access.SCALAR)]
        values = {
            leaf.name: load_widened(place, leaf.dtype, None).spread(code.target.lanes)
            for leaf, place in places
        }
        return values | {leaf.name: code.pointer(leaf.name) for leaf in self._leaves(Access.ADDRESS)}

    def at_channel(self, channel: Value) -> Values:
        return self._vectors(Access.CHANNEL, channel)

    def prefetch(self, position: Value) -> None:
        """The operands that `evaluate` will read there."""
        for leaf in self._leaves(Access.ELEMENT):
            self.code.prefetch(self.base(leaf) + position * np.dtype(leaf.dtype).itemsize)

    def evaluate(self, known: Values, position: Value) -> Value:
        """One vector of results. `position` is the index of its first element."""
        known = known | self._vectors(Access.ELEMENT, position)
        values = {number: known[leaf.name] for number, leaf in enumerate(self.finish.leaves)}
        return self._value(len(values) + len(self.finish.terms) - 1, values)

    def _value(self, number: int, values: dict[int, Value]) -> Value:
        if number not in values:
            function, operands, options = self.finish.terms[number - len(self.finish.leaves)]
            deferred = operands[:1] if function is unless_doubtful else ()
            arguments = [self._value(operand, values) for operand in operands[len(deferred) :]]
            # What a branch computes is not there for the code after it.
            later = [partial(self._value, operand, dict(values)) for operand in deferred]
            values[number] = function(*later, *arguments, **dict(options))
        return values[number]

    def map_bytes(self, stored: Value) -> Value:
        if self.finish.byte_map is ByteMap.TABLE:
            return self.code.target.look_up(self.code.pointer("byte_table"), stored)
        return stored ^ -128 if self.finish.byte_map is ByteMap.FLIP else stored

    def pack(self, results: Sequence[Value]) -> Value:
        """Result vectors end to end, as they are stored."""
        if self.finish.dtype != "uint8":
            return joined([result.to(ELEMENT_TYPES[self.finish.dtype]) for result in results])
        groups = [results[first : first + 4] for first in range(0, len(results), 4)]
        packed = joined([self.map_bytes(self.code.target.narrow(group)) for group in groups])
        return packed.part(0, len(results) * results[0].lanes)

    def store_rows(self, rows: Sequence[Sequence[Value]], addresses: Sequence[Value], count: int) -> None:
        """Store the first `count` results of each row. Short rows of bytes share their narrowing."""
        lanes, size = self.code.target.lanes, self.finish.element_bytes
        if size > 1:
            for row, address in zip(rows, addresses):
                for start, result in zip(range(0, count, lanes), row):
                    (address + start * size).store(self.pack([result]).part(0, min(lanes, count - start)))
            return
        together = max(4 // len(rows[0]), 1)
        for first in range(0, len(rows), together):
            packed = self.pack([result for row in rows[first : first + together] for result in row])
            for position, address in enumerate(addresses[first : first + together]):
                address.store(_bytes_of(packed, position * len(rows[0]) * lanes, count))
