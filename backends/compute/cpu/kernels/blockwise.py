"""Products of floats and weights of 4 or 8 bits, which are widened only as they are used."""

from collections.abc import Callable
from dataclasses import dataclass

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, Value
from armnn_py.backends.compute.cpu.kernels.matmul import MatMul, Sums, load_row, store_tile
from armnn_py.backends.compute.cpu.kernels.products import WORD_BYTES, Products

# Takes the number of an input, its weights and the carried values, and returns the new values.
_Use = Callable[[Value, list[Value], list[Value]], list[Value]]


@dataclass(frozen=True)
class BlockwiseMatMul(MatMul):
    """For each `span` inputs, the packed columns have a row of scales, a row of offsets, and rows of fields.

    A tile of one row widens the weights in registers. Taller tiles share a `panel` of widened weights.
    """

    bits: int

    arguments = (*MatMul.arguments, "span", "panel")

    @property
    def variant(self) -> str:
        return f"matmul_{self.bits}bit_{self.rows}x{self.vectors}"

    def _each_input(self, packed: Value, carried: list[Value], use: _Use) -> list[Value]:
        code, span = packed.code, packed.code.integer("span")
        pitch, fields = self.vectors * code.target.lanes * WORD_BYTES, 32 // self.bits
        with code.loop(0, code.integer("depth"), span, [packed, *carried]) as block:
            packed, *carried = block.values
            scales, offsets = (load_row(packed + start, Products.FLOAT, self.vectors) for start in (0, pitch))
            with code.loop(block.index, block.index + span, fields, [packed + 2 * pitch, *carried]) as word:
                packed, *carried = word.values
                words = load_row(packed, Products.BYTES, self.vectors)
                for field in range(fields):
                    stored = [(each >> field * self.bits) & (2**self.bits - 1) for each in words]
                    weights = [
                        (each.to(F32) - offset) * scale
                        for each, offset, scale in zip(stored, offsets, scales)
                    ]
                    carried = use(word.index + field, weights, carried)
                word.values = [packed + pitch, *carried]
            block.values = word.values
        return block.values[1:]

    def _columns(self, packed: Value) -> Value:
        if self.rows == 1:
            return packed
        code, panel = packed.code, packed.code.pointer("panel")
        pitch = self.vectors * code.target.lanes * WORD_BYTES

        def save(number: Value, weights: list[Value], _: list[Value]) -> list[Value]:
            store_tile(panel + (number + 1) * pitch, [weights], 0)
            return []

        panel.store(code.constant(F32, 0, self.vectors * code.target.lanes))
        self._each_input(packed, [], save)
        return panel

    def _sums(self, code: Emitter, first_row: Value, count: Value, block: Value) -> Sums:
        if self.rows > 1:
            return super()._sums(code, first_row, count, block)
        row = code.pointer("left") + first_row * code.integer("depth") * WORD_BYTES

        def accumulate(number: Value, weights: list[Value], sums: list[Value]) -> list[Value]:
            activation = (row + number * WORD_BYTES).load(F32).spread(code.target.lanes)
            return list(map(activation.multiply_add, weights, sums))

        return [
            self._each_input(block, [code.constant(F32, 0, code.target.lanes)] * self.vectors, accumulate)
        ]
