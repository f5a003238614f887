"""x86 with a dot product of bytes."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import ClassVar

from armnn_py.backends.compute.cpu.ir.values import I8, I16, I32, Value
from armnn_py.backends.compute.cpu.targets.avx2 import Avx2
from armnn_py.backends.compute.cpu.targets.dot_products import WORD_BYTES, Pairs, Parts, Quads, Tile

_SUMS_IN_FLIGHT = 4


class _Pairs(Pairs):
    temporaries = 0

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        name = f"llvm.x86.avx512.vpdpwssd.{32 * sums.lanes}"
        return sums.code.call(name, sums.raw.type, sums, activations[0].view(I16), weights[0].view(I16))


class VnniQuads(Quads):
    """A tile with few sums would wait for each product. It keeps several sets of them, which take turns."""

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        name = f"llvm.x86.avx512.vpdpbusd.{32 * sums.lanes}"
        return sums.code.call(name, sums.raw.type, sums, activations[0].view(I8), weights[0].view(I8))

    def turns(self, tile: Tile) -> int:
        return max(_SUMS_IN_FLIGHT // (tile.pixels * tile.vectors), 1)

    def start_tile(self, sums: list[Value], tile: Tile) -> list[Value]:
        zeros = sums[0].code.constant(I32, 0, sums[0].lanes)
        return [*sums, *[zeros] * (self.turns(tile) - 1) * len(sums)]

    def accumulate_tile(
        self, sums: list[Value], pixels: Sequence[Value], packed: Value, tile: Tile, is_shifted: bool = False
    ) -> list[Value]:
        count = tile.pixels * tile.vectors
        for word in range(tile.words):
            addresses = [address + word * WORD_BYTES for address in pixels]
            weights = packed + word * tile.vectors * sums[0].lanes * WORD_BYTES
            sums = [*sums[count:], *self.accumulate_words(sums[:count], addresses, [weights])]
        return sums

    def end_tile(self, sums: list[Value], tile: Tile) -> list[Value]:
        count = tile.pixels * tile.vectors
        return [reduce(operator.add, sums[first::count]) for first in range(count)]


class AvxVnni(Avx2):
    name = "avx_vnni"
    nibbles = None

    pairs = _Pairs()
    quads: ClassVar[Quads] = VnniQuads()
    filter_quads = depthwise_bytes = None
