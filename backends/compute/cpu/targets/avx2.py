"""x86 with 256-bit vectors."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import reduce
from typing import ClassVar

import numpy as np
from llvmlite import ir

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, I8, I16, I32, I64, VOID, Value, vector_of
from armnn_py.backends.compute.cpu.targets.dot_products import (
    Coupling,
    DotProduct,
    Nibbles,
    Pairs,
    Parts,
    Quads,
    Tile,
    WidenedQuads,
)
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.encoding import Array

# Bits of the control register MXCSR.
_ROUNDING_BITS, _ROUNDS_DOWN = 0x6000, 0x2000


def hold(value: Value, before_loads: bool = False) -> Value:
    """Keep LLVM from regrouping the sums around this value, or from moving later loads above it: both would spill."""
    signature = ir.FunctionType(value.raw.type, [value.raw.type])
    return Value(
        value.code, value.code.builder.asm(signature, "", "=v,0", [value.raw], side_effect=before_loads)
    )


def _pair_products(left: Value, right: Value) -> Value:
    return left.code.call("llvm.x86.avx2.pmadd.wd", vector_of(I32, 8), left.view(I16), right.view(I16))


def _byte_products(unsigned: Value, signed: Value) -> Value:
    """Sums of two neighbouring products, which saturate at 16 bits."""
    operands = (unsigned.view(I8), signed.view(I8))
    return unsigned.code.call("llvm.x86.avx2.pmadd.ub.sw", vector_of(I16, 16), *operands)


def _add_widened(sums: Value, narrow_sums: Value) -> Value:
    return sums + _pair_products(narrow_sums, narrow_sums.like(1))


def _pair_totals(magnitudes: Array) -> Array:
    """Of neighbouring bytes, taken as unsigned: the magnitude 128 has wrapped around."""
    pairs = magnitudes.view(np.uint16)
    return (pairs & 0xFF) + (pairs >> 8)


class _Pairs(Pairs):
    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        return hold(sums + _pair_products(activations[0], weights[0]))


class _Nibbles(Nibbles):
    def accumulate(self, narrow_sums: Value, nibbles: Value, quads: Value) -> Value:
        return hold(narrow_sums + _byte_products(nibbles, quads))

    def widen(self, sums: Value, narrow_sums: Value) -> Value:
        return hold(_add_widened(sums, narrow_sums))


class _Quads(WidenedQuads):
    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        """The sums wait for only one addition."""
        even, odd = map(_pair_products, activations, weights)
        return hold(sums + hold(even + odd))


class _ByteQuads(Quads):
    """Multiplies the bytes as they are. That is exact only for small weights."""

    def narrow_sums(self, words: Value, weights: Parts) -> Value:
        return _byte_products(words, weights[0])

    def accumulate_tile(
        self, sums: list[Value], pixels: Sequence[Value], packed: Value, tile: Tile, is_shifted: bool = False
    ) -> list[Value]:
        weights = [self.load_weights(packed, index) for index in range(self.places * tile.vectors)]
        updated: list[Value] = []
        for first in range(0, len(pixels), self.places):
            words = [address.load(I32).spread(8) for address in pixels[first : first + self.places]]
            for vector in range(tile.vectors):
                products = map(self.narrow_sums, words, weights[vector :: tile.vectors])
                total = _add_widened(sums[len(updated)], reduce(Value.__add__, products))
                updated.append(hold(total, before_loads=True))
        return updated


class _FlippedQuads(_ByteQuads):
    """Multiplies the weight's magnitude by x - 128, or by 127 - x if the weight is negative.

    Each is x with some bits flipped, and is a signed byte. So two products always fit 16 bits.
    """

    parts = 2

    def pack(self, words: Array) -> Array:
        return np.stack([np.abs(words), (words >> 7) ^ np.int8(-128)], axis=-3)

    def shortfall(self, words: Array) -> Array:
        lost = words.astype(np.int16) * 128 - np.minimum(words, 0)
        return np.einsum("...w->...", lost, dtype=np.int32)

    def narrow_sums(self, words: Value, weights: Parts) -> Value:
        magnitudes, flips = weights
        return _byte_products(magnitudes, words ^ flips)


class _CoupledBytes(_ByteQuads, Coupling):
    """Inputs of 255 may meet all the positive weights, or all the negative ones."""

    capacity = 2**15 // 255

    def loads(self, words: Array) -> Array:
        positive = np.maximum(words, 0)
        return np.concatenate([_pair_totals(positive), _pair_totals(positive - words)], axis=-1)


class _CoupledFlips(_FlippedQuads, Coupling):
    """Inputs of -128 may meet all the magnitudes, of which 256 would fit."""

    capacity = 254

    def loads(self, words: Array) -> Array:
        return _pair_totals(np.abs(words))


class _FilterQuads(_FlippedQuads):
    """Two words take eight instructions for each vector. The couplings take five and seven."""

    couplings = (_CoupledBytes(), _CoupledFlips())

    def tile_registers(self, tile: Tile) -> int:
        """Beside the sums: the weights of two words, their products, and the ones that widen those."""
        return (tile.pixels + 2 * self.parts) * tile.vectors + 4

    def step_cycles(self, tile: Tile) -> float:
        """Typical of trained weights. The fewer the vectors, the more words can be coupled."""
        return max(tile.pixels, 2) * tile.vectors * (0.8 + 0.1 * tile.vectors) + 0.5


class _DepthwiseBytes(_Pairs):
    """Bytes are widened as they come in. With n words, each holds two columns that are n apart, the newer one low.

    So a new column changes only one word.
    """

    def pack_columns(self, weights: Array) -> Array:
        *outer, words, lanes, _ = weights.shape
        columns = weights.swapaxes(-2, -3).reshape(*outer, lanes, 2, words)[..., ::-1, :]
        return np.moveaxis(columns, -1, -3)

    def push(self, words: list[Value], newest: Value) -> list[Value]:
        return [*words[1:], (words[0] << 16) | newest.to(I32, unsigned=True)]


@contextmanager
def _rounding_down(code: Emitter) -> Iterator[None]:
    """The mode belongs to the calling thread, which gets its own back."""
    saved, changed = code.stack(4), code.stack(4)
    code.call("llvm.x86.sse.stmxcsr", VOID, saved)
    changed.store(saved.load(I32) & ~_ROUNDING_BITS | _ROUNDS_DOWN)
    code.call("llvm.x86.sse.ldmxcsr", VOID, changed)
    yield
    code.call("llvm.x86.sse.ldmxcsr", VOID, saved)


class Avx2(Target):
    name = "avx2"
    lanes = 8
    has_rounding_mode = True
    nibbles: ClassVar[Nibbles | None] = _Nibbles()
    _pack_intrinsic: ClassVar[str] = "llvm.x86.avx2.{}"

    pairs: ClassVar[Pairs] = _Pairs()
    quads: ClassVar[Quads] = _Quads(pairs)
    filter_quads: ClassVar[Quads | None] = _FilterQuads()
    depthwise_bytes: ClassVar[DotProduct | None] = _DepthwiseBytes()

    def multiply_high(self, left: Value, right: Value) -> Value:
        def even_products(first: Value, second: Value) -> Value:
            return (((first.view(I64) << 32) >> 32) * ((second.view(I64) << 32) >> 32)).view(I32)

        odd_lanes = [lane | 1 for lane in range(self.lanes)]
        even, odd = even_products(left, right), even_products(left.pick(odd_lanes), right.pick(odd_lanes))
        return even.pick([(lane | 1) + lane % 2 * self.lanes for lane in range(self.lanes)], odd)

    def round_to_integer(self, values: Value) -> Value:
        return values.code.call("llvm.x86.avx.cvt.ps2dq.256", vector_of(I32, self.lanes), values)

    def rounding_down(self, code: Emitter) -> AbstractContextManager[None]:
        return nullcontext() if self.has_directed_rounding else _rounding_down(code)

    def multiply_add_down(self, left: Value, right: Value, addend: Value) -> Value:
        return left.intrinsic("fma", right, addend)

    def floor_to_integer(self, values: Value) -> Value:
        """The conversion follows the mode."""
        return self.round_to_integer(values)

    def narrow(self, vectors: Sequence[Value]) -> Value:
        code, last = vectors[0].code, len(vectors) - 1
        to_words, to_bytes = (self._pack_intrinsic.format(name) for name in ("packssdw", "packuswb"))
        words = [
            code.call(to_words, vector_of(I16, 2 * self.lanes), vectors[first], vectors[min(first + 1, last)])
            for first in range(0, len(vectors), 2)
        ]
        packed = code.call(to_bytes, vector_of(I8, 4 * self.lanes), words[0], words[-1]).view(I32)
        # The packs work within each 128 bits, which leaves the four sources interleaved.
        order = [4 * block + source for source in range(4) for block in range(self.lanes // 4)]
        return packed.pick(order).view(I8)

    def look_up(self, table: Value, indices: Value) -> Value:
        found = []
        for register in indices.split(indices.lanes // 32):
            with indices.code.loop(0, 256, 16, [register.like(0), register]) as row:
                result, remaining = row.values
                entries = (table + row.index).load(I8, 16).pick([*range(16)] * 2)
                # Saturation sets the top bit, which selects zero, for every index outside this row.
                selector = remaining.intrinsic("uadd.sat", 0x70)
                looked_up = indices.code.call("llvm.x86.avx2.pshuf.b", register.raw.type, entries, selector)
                row.values = [result | looked_up, remaining - 16]
            found.append(row.values[0])
        return found[0].pick(range(indices.lanes), found[-1])

    def look_up_nibbles(self, table: Sequence[float], indices: Value) -> Value:
        code = indices.code
        halves = (code.vector(F32, table[:8]), code.vector(F32, table[8:]))
        low, high = (code.call("llvm.x86.avx2.permps", half.raw.type, half, indices) for half in halves)
        return high.where((indices << 28) < 0, low)

    def relax(self, anything: Value) -> None:
        anything.code.call("llvm.x86.sse2.pause", VOID)
