"""The one packed form of low-bit weights, which every kernel reads.

A panel holds the weights of `vectors` vectors of channels, one channel to a lane. For each block it has a row of
scales, perhaps a row of offsets, and then rows of 32-bit words. A word holds a channel's next fields just as the
file has them, so packing only transposes words. Offsets are stored less the middle of the fields' range.
"""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.ir.values import F32, I16, I32, Value
from armnn_py.backends.compute.cpu.memory import aligned_zeros
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.blockwise import BlockFormat
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

# A float16's sign, exponent and fraction in the places of a float32's, and what then corrects the exponent.
_HALF_BITS, _HALF_FACTOR = -0x70002000, 2.0**112


class Precision(Enum):
    """How scales and offsets are stored. Most models were trained in 16 bits, and their scales still fit."""

    BFLOAT16 = "bfloat16"
    FLOAT16 = "float16"
    FLOAT32 = "float32"

    @classmethod
    def that_holds(cls, arrays: list[Array]) -> "Precision":
        if not any(np.bitwise_or.reduce(array.view(np.uint32), axis=None) & 0xFFFF for array in arrays):
            return cls.BFLOAT16
        largest = np.finfo(np.float16).max
        if all(
            np.abs(array).max() <= largest and (array.astype(np.float16) == array).all() for array in arrays
        ):
            return cls.FLOAT16
        return cls.FLOAT32

    @property
    def size(self) -> int:
        return 4 if self is Precision.FLOAT32 else 2

    def encode(self, values: Array) -> Array:
        if self is Precision.BFLOAT16:
            return (values.view(np.uint32) >> 16).astype(np.uint16)
        return values.astype(self.value, copy=False)

    def load(self, address: Value, lanes: int | None) -> Value:
        if self is Precision.FLOAT32:
            return address.load(F32, lanes)
        if self is Precision.BFLOAT16:
            return (address.load(I16, lanes).to(I32, unsigned=True) << 16).view(F32)
        return ((address.load(I16, lanes).to(I32) << 13) & _HALF_BITS).view(F32) * _HALF_FACTOR


@dataclass(frozen=True)
class Panels:
    stored_as: BlockFormat
    has_offsets: bool
    precision: Precision
    vectors: int
    lanes: int

    @property
    def width(self) -> int:
        return self.vectors * self.lanes

    @property
    def fields_in_word(self) -> int:
        return 8 * WORD_BYTES // self.stored_as.bits

    @property
    def words_in_block(self) -> int:
        return self.stored_as.block_bytes // WORD_BYTES

    @property
    def word_row_bytes(self) -> int:
        return self.width * WORD_BYTES

    @property
    def scale_row_bytes(self) -> int:
        return self.width * self.precision.size

    @property
    def header_bytes(self) -> int:
        return self.scale_row_bytes * (1 + self.has_offsets)

    @property
    def block_bytes(self) -> int:
        return self.header_bytes + self.words_in_block * self.word_row_bytes

    def _parameters(self, row: Value) -> list[Value]:
        step = self.lanes * self.precision.size
        return [self.precision.load(row + vector * step, self.lanes) for vector in range(self.vectors)]

    def scales(self, block: Value) -> list[Value]:
        return self._parameters(block)

    def offsets(self, block: Value) -> list[Value]:
        """Empty if there are none."""
        return self._parameters(block + self.scale_row_bytes) if self.has_offsets else []

    def words(self, row: Value) -> list[Value]:
        step = self.lanes * WORD_BYTES
        return [(row + vector * step).load(I32, self.lanes) for vector in range(self.vectors)]


class Packed(NamedTuple):
    """`data` is bytes [panels, blocks, block_bytes]."""

    panels: Panels
    data: Array


def _spread_over_lanes(values: Array, destination: Array, width: int) -> None:
    """From [channels, blocks, rows] into the bytes of [panels, blocks, rows * width]."""
    lanes_last = destination.view(values.dtype).reshape(*destination.shape[:2], -1, width)
    by_channel = np.moveaxis(lanes_last, -1, 1)
    whole, rest = divmod(len(values), width)
    by_channel[:whole] = values[: whole * width].reshape(whole, width, *values.shape[1:])
    by_channel[whole:, :rest] = values[whole * width :]


def pack(
    stored_as: BlockFormat, weights: Array, scales: Array, offsets: Array | None, target: Target
) -> Packed:
    parameters = [scales] if offsets is None else [scales, offsets - np.float32(stored_as.middle)]
    vectors = max(2, target.registers // (2 * target.lanes))
    panels = Panels(stored_as, offsets is not None, Precision.that_holds(parameters), vectors, target.lanes)
    channels, blocks = scales.shape
    data = aligned_zeros((ceil_div(channels, panels.width), blocks, panels.block_bytes), np.uint8)
    header = panels.precision.encode(np.stack(parameters, axis=-1))
    _spread_over_lanes(header, data[..., : panels.header_bytes], panels.width)
    words = np.ascontiguousarray(weights).view(np.uint32).reshape(channels, blocks, -1)
    _spread_over_lanes(words, data[..., panels.header_bytes :], panels.width)
    return Packed(panels, data)
