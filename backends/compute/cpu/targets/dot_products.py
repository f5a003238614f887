"""How a target multiplies activations by weights and adds up the products. These work in plain vector IR.

A word is the 32 bits of activations that one lane multiplies at a time: a float, a pair of int16, or a quad of
bytes. A dot product decides how weights are packed, how a tile of sums is accumulated, and what that costs.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.ir.values import F32, I16, I32, Type, Value
from armnn_py.numerics.encoding import Array

WORD_BYTES = 4

# The registers that one vector of words fills once it is ready to be multiplied.
Parts = list[Value]

# A core starts two multiply-adds and two loads in a cycle, and a sum is ready again after four cycles.
PER_CYCLE, _LATENCY = 2, 4
_FINISH_CYCLES, _TILE_CYCLES = 1.5, 3
# Weights that come from the second-level cache arrive at about one vector in two cycles.
_WEIGHT_CYCLES = 2
# Loads that spread a word across a vector come more slowly than plain ones.
_SPREAD_CYCLES = 0.7


class Tile(NamedTuple):
    """The sums that a kernel holds in registers. Each step of its loop takes `words` consecutive words of a pixel."""

    pixels: int
    vectors: int
    words: int = 1


class DotProduct:
    """Of floats. The other types are subclasses."""

    word: ClassVar[Type] = F32
    per_word: ClassVar[int] = 1
    weight_type: ClassVar[type[np.number]] = np.float32
    # The registers that one vector of weights fills, and those that `accumulate` needs beside its operands.
    parts: ClassVar[int] = 1
    temporaries: ClassVar[int] = 0
    # The registers that `push` keeps for each row beside its words.
    push_registers: ClassVar[int] = 0
    # The most words in one step of a tile.
    most_words: ClassVar[int] = 1
    # What `shifted` subtracts from each activation.
    activation_shift: ClassVar[int] = 0
    # The separate places in a pixel from which one step takes its words.
    places: ClassVar[int] = 1
    # Quicker ways for those of a convolution's words whose weights allow them, the quickest first.
    couplings: ClassVar[tuple["Coupling", ...]] = ()

    @property
    def kinds(self) -> tuple["DotProduct", ...]:
        """Of steps in a convolution, in the order in which they run."""
        return (*self.couplings, self)

    def planes(self, words: Array) -> list[Array]:
        """Arrays of `weight_type` that this product can take, and that add up to [..., elements of a word]."""
        return [words.astype(self.weight_type, copy=False)]

    def pack(self, words: Array) -> Array:
        """From [..., lanes, elements of a word] to what `load_weights` reads."""
        return words

    def pack_steps(self, words: Array) -> Array:
        """From [..., words of a step, vectors, lanes, elements of a word] to what `accumulate_tile` reads."""
        return self.pack(words)

    def shortfall(self, words: Array) -> Array | int:
        """By how much each lane's sum will be too low, for [..., lanes, elements of a word]."""
        return 0

    def pack_columns(self, weights: Array) -> Array:
        """From [..., words of a row, lanes, elements of a word], oldest column first, to match `push`."""
        return self.pack(weights)

    def weight_parts(self, words: Value) -> Parts:
        """What `pack` does, for weights known only when the kernel runs. Only `Target.quads` needs it."""
        return [words]

    def load_weights(self, address: Value, index: int) -> Parts:
        lanes = address.code.target.lanes
        registers = range(index * self.parts, (index + 1) * self.parts)
        return [(address + register * lanes * WORD_BYTES).load(self.word, lanes) for register in registers]

    def shifted(self, words: Value) -> Value:
        """Activations less `activation_shift`, which is how the methods below take them."""
        return words

    def activation_parts(self, words: Value) -> Parts:
        return [words]

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        """Add to each lane the products of its word of activations and its word of weights."""
        return activations[0].multiply_add(weights[0], sums)

    def push(self, words: list[Value], newest: Value) -> list[Value]:
        """Each lane's latest elements, oldest first, after one more has come in."""
        return [*words[1:], newest]

    def accumulate_words(
        self, sums: list[Value], pixels: Sequence[Value], weights: Sequence[Value], is_shifted: bool = False
    ) -> list[Value]:
        """Consecutive words from each pixel's address on, times the vectors at an address for each word.

        The sums are each pixel's vectors in turn. There are at most `most_words` words.
        """
        (packed,) = weights
        vectors = [self.load_weights(packed, vector) for vector in range(len(sums) // len(pixels))]
        updated: list[Value] = []
        for address in pixels:
            words = address.load(self.word).spread(sums[0].lanes)
            activations = self.activation_parts(words if is_shifted else self.shifted(words))
            updated += [
                self.accumulate(total, activations, weight)
                for total, weight in zip(sums[len(updated) :], vectors)
            ]
        return updated

    def turns(self, tile: Tile) -> int:
        """The sets of sums that take turns. A step may have this many words, which saves moving the sets around."""
        return 1

    def start_tile(self, sums: list[Value], tile: Tile) -> list[Value]:
        """From each pixel's vectors of sums in turn, to the form in which `accumulate_tile` keeps them."""
        return sums

    def accumulate_tile(
        self, sums: list[Value], pixels: Sequence[Value], packed: Value, tile: Tile, is_shifted: bool = False
    ) -> list[Value]:
        """One step, with the weights that `pack_steps` made."""
        word_bytes = tile.vectors * self.parts * packed.code.target.lanes * WORD_BYTES
        weights = [packed + word * word_bytes for word in range(tile.words)]
        return self.accumulate_words(sums, pixels, weights, is_shifted)

    def end_tile(self, sums: list[Value], tile: Tile) -> list[Value]:
        """The inverse of `start_tile`."""
        return sums

    def tile_registers(self, tile: Tile) -> int:
        """Beside the sums, registers hold the weights and one activation."""
        return tile.pixels * tile.vectors + (tile.vectors + 1) * self.parts + self.temporaries

    def step_cycles(self, tile: Tile) -> float:
        weights = tile.vectors * self.parts
        multiplies = tile.pixels * weights + tile.pixels * (self.parts - 1)
        loading = tile.pixels * _SPREAD_CYCLES + weights / PER_CYCLE
        step = max(multiplies / PER_CYCLE, loading, weights * _WEIGHT_CYCLES, _LATENCY)
        # Of two tiles that keep the multipliers busy, the one with fewer loads is a little faster.
        return step + 0.05 * (tile.pixels + weights) + 0.2

    def finish_cycles(self, tile: Tile) -> float:
        """All that a tile costs apart from its steps."""
        return tile.pixels * tile.vectors * _FINISH_CYCLES + _TILE_CYCLES


class Bfloats(DotProduct):
    """Of pairs of bfloat16, with sums in float32."""

    per_word = 2
    weight_type = np.uint16

    def planes(self, words: Array) -> list[Array]:
        import ml_dtypes

        return [words.astype(ml_dtypes.bfloat16).view(np.uint16)]

    def rounded(self, floats: Value) -> Value:
        """The bits of the nearest bfloat16, as int16."""
        raise NotImplementedError


def _push_bits(words: list[Value], bits: int) -> list[Value]:
    """All but the last of the words, after each has taken the oldest bits of the next."""
    return [newer.intrinsic("fshr", older, bits) for older, newer in pairwise(words)]


class Pairs(DotProduct):
    """Of signed 16-bit activations and weights."""

    word = I32
    per_word = 2
    weight_type = np.int16
    temporaries: ClassVar[int] = 1

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        products = activations[0].view(I16).to(I32) * weights[0].view(I16).to(I32)
        even, odd = (products.pick(range(first, products.lanes, 2)) for first in (0, 1))
        return sums + (even + odd)

    def push(self, words: list[Value], newest: Value) -> list[Value]:
        return _push_bits([*words, newest.to(I32, unsigned=True)], 16)


class Quads(DotProduct):
    """Of unsigned bytes and int8 weights."""

    word = I32
    per_word = 4
    weight_type = np.int8
    least_weight: ClassVar[int] = -128

    def planes(self, words: Array) -> list[Array]:
        """Weights less their offset may not fit. Few are that large, so later planes are mostly zero."""
        if words.dtype == np.int8 and self.least_weight == -128:
            return [words]
        first = np.clip(words, self.least_weight, 127)
        rest = words - first
        return [first.astype(np.int8), *(self.planes(rest) if rest.any() else [])]

    def push_byte(self, quads: Value, newest: Value) -> Value:
        """Drop each quad's lowest byte, and put the lane's byte of `newest` on top."""
        return quads.shift_right_unsigned(8) | (newest.part(0, quads.lanes).to(I32, unsigned=True) << 24)

    def push(self, words: list[Value], newest: Value) -> list[Value]:
        return [*_push_bits(words, 8), self.push_byte(words[-1], newest)]

    def finish_cycles(self, tile: Tile) -> float:
        # Bytes are narrowed four vectors at a time, and other counts leave gaps.
        gaps = -tile.vectors % 4 if tile.vectors > 2 else 0
        return super().finish_cycles(tile) + tile.pixels * gaps * 0.7


class Coupling(Quads):
    """Adds the products of two words in 16 bits, and only then widens them.

    The words may lie anywhere: `accumulate_tile` gets two addresses for each pixel, and the weights of both words.
    """

    places = 2
    # Two words can be coupled if each of their `loads` adds up to no more than this, which is below 255.
    capacity: ClassVar[int]

    def loads(self, words: Array) -> Array:
        """From int8 [..., weights of a word in all lanes] to a multiple of eight numbers, as uint16."""
        raise NotImplementedError


class WidenedQuads(Quads):
    """Without a product of bytes, the even and the odd bytes of a quad are each a pair."""

    parts = 2
    temporaries = 2

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs

    def pack(self, words: Array) -> Array:
        return np.stack([words[..., 0::2], words[..., 1::2]], axis=-3).astype(np.int16).view(np.int8)

    def weight_parts(self, words: Value) -> Parts:
        halves = words.view(I16)
        return [((halves << 8) >> 8).view(I32), (halves >> 8).view(I32)]

    def activation_parts(self, words: Value) -> Parts:
        halves = words.view(I16)
        return [(halves & 0xFF).view(I32), halves.shift_right_unsigned(8).view(I32)]

    def accumulate(self, sums: Value, activations: Parts, weights: Parts) -> Value:
        for activation, weight in zip(activations, weights):
            sums = self._pairs.accumulate(sums, [activation], [weight])
        return sums


class Nibbles:
    """Of quads of bytes below 16 and quads of int8. Up to eight steps add up in 16 bits, and are then widened."""

    # The registers that the 16-bit sums of one vector fill.
    registers: ClassVar[int] = 1

    def accumulate(self, narrow_sums: Value, nibbles: Value, quads: Value) -> Value:
        raise NotImplementedError

    def widen(self, sums: Value, narrow_sums: Value) -> Value:
        """Adds each lane's 16-bit sums to its int32 sum."""
        raise NotImplementedError
