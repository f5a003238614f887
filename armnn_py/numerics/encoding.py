"""How an array's elements stand for real numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]
Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-math.inf, math.inf)

# NumPy does not know the limits of the narrow types of ml_dtypes.
_NARROW_LIMITS = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1), "uint2": (0, 3)}


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy knows bfloat16 and the narrow types by name only once ml_dtypes has been imported."""
    if name in np.sctypeDict:
        return np.dtype(name)
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, name))


def is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "iu" or (dtype.kind == "V" and dtype.name in _NARROW_LIMITS)


def integer_limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype.kind not in "iu":
        return _NARROW_LIMITS[dtype.name]
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)


@dataclass(frozen=True, eq=False)
class Encoding:
    """real = scale * (stored - offset). Without scales, elements are the numbers themselves.

    With an `axis`, there is a scale for each index along it. With a `block_size` too, the scales fill the
    tensor's shape in row-major order, one for each `block_size` elements along the axis.
    """

    dtype: np.dtype[Any]
    scales: Array = field(default_factory=lambda: np.empty(0, np.float32))
    offsets: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    axis: int | None = None
    block_size: int = 0

    @classmethod
    def of(
        cls,
        dtype: npt.DTypeLike,
        scales: Sequence[float] = (),
        offsets: Sequence[int] = (),
        axis: int | None = None,
        block_size: int = 0,
    ) -> "Encoding":
        stored_offsets = np.array(offsets if len(offsets) else [0], np.int64)
        return cls(np.dtype(dtype), np.array(scales, np.float32), stored_offsets, axis, block_size)

    @property
    def is_quantized(self) -> bool:
        return self.scales.size > 0

    @property
    def scale(self) -> np.float32:
        if self.scales.size != 1:
            raise NotImplementedError(f"needs a tensor with one scale, not {self.scales.size}")
        return np.float32(self.scales[0])

    @property
    def offset(self) -> int:
        if self.offsets.size != 1 and np.ptp(self.offsets):
            raise NotImplementedError(f"needs a tensor with one offset, not {self.offsets.size}")
        return int(self.offsets[0])

    @property
    def limits(self) -> tuple[int, int]:
        return integer_limits(self.dtype)

    def has_scales_of(self, other: "Encoding") -> bool:
        """Whether the scales and offsets are the same, and apply to the same elements."""
        same_axis = self.scales.size <= 1 or (self.axis, self.block_size) == (other.axis, other.block_size)
        return (
            same_axis
            and np.array_equal(self.scales, other.scales)
            and bool(np.all(self.offsets == other.offsets))
        )

    def spread(self, values: Array, shape: Shape) -> Array:
        """Arrange the scales or the offsets so that they broadcast against a tensor of `shape`."""
        if values.size == 1 or self.axis is None:
            return values.reshape(())
        if not self.block_size:
            return values.reshape([-1 if axis == self.axis else 1 for axis in range(len(shape))])
        blocks = values.reshape(*shape[: self.axis], -1, *shape[self.axis + 1 :])
        return blocks.take(np.arange(shape[self.axis]) // self.block_size, self.axis)


class Operand(NamedTuple):
    """An array with the meaning of its elements."""

    array: Array
    encoding: Encoding

    def centered(self, dtype: npt.DTypeLike = np.int64) -> Array:
        """The stored integers less their offset."""
        offsets = self.encoding.spread(self.encoding.offsets, self.array.shape)
        return np.asarray(self.array.astype(dtype) - offsets.astype(dtype))

    def real(self) -> Array:
        """The numbers that the elements stand for: float32 if they are quantized."""
        if not self.encoding.is_quantized:
            return self.array
        scales = self.encoding.spread(self.encoding.scales, self.array.shape)
        return np.asarray(self.centered().astype(np.float32) * scales)


def arrays_of(operands: Sequence[Operand | None]) -> list[Any]:
    """The stored array of each operand, and None for an absent one."""
    return [None if operand is None else operand.array for operand in operands]


def every_value(encoding: Encoding) -> Operand:
    """All values of an 8-bit or 16-bit type, in rising order: the argument that makes a lookup table."""
    low, high = encoding.limits
    return Operand(np.arange(low, high + 1).astype(encoding.dtype), encoding)
