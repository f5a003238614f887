"""Shapes, innermost dimension first."""

import math
import operator
from collections.abc import Iterator

from armnn_py.errors import ModelError, UnsupportedError, blame
from armnn_py.numerics.encoding import Shape

MAX_DIMENSIONS = 6


def without_outer_ones(shape: Shape, rank: int = 0) -> Shape:
    """Drop leading 1s from a NumPy shape while it has more than `rank` axes."""
    while len(shape) > rank and shape[0] == 1:
        shape = shape[1:]
    return shape


def with_outer_ones(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _check_dimension(dimension: int) -> None:
    if not 0 <= dimension < MAX_DIMENSIONS:
        raise ModelError(f"TensorShape: dimension {dimension} is outside 0 to {MAX_DIMENSIONS - 1}")


class TensorShape:
    """Up to six sizes; those not given read 1, so shapes that differ only in outer 1s are equal.

    With dimension correction, outer 1s are not counted in `num_dimensions`, but `to_numpy` still has them.
    A size may be 0. `TensorShape()` has no dimensions and stands for a shape that is not known yet.
    """

    __slots__ = ("_outermost_first", "num_dimensions")

    def __init__(self, *sizes: int, apply_dimension_correction: bool = True) -> None:
        with blame("TensorShape"):
            shape = tuple(map(operator.index, reversed(sizes)))
            if min(shape, default=0) < 0:
                raise ValueError(f"sizes must not be negative, but are {sizes}")
        self._assign(shape)
        self.num_dimensions = len(without_outer_ones(shape, 1) if apply_dimension_correction else shape)

    def _assign(self, shape: Shape) -> None:
        if len(shape) > MAX_DIMENSIONS:
            raise UnsupportedError(
                f"shape {shape} has over the compute library's {MAX_DIMENSIONS} dimensions"
            )
        self._outermost_first = shape

    @classmethod
    def from_numpy(cls, shape: Shape, apply_dimension_correction: bool = False) -> "TensorShape":
        """From an array's shape. That of a scalar counts one dimension."""
        result = cls.__new__(cls)
        result._assign(tuple(shape))
        result.num_dimensions = len(without_outer_ones(shape) if apply_dimension_correction else shape) or 1
        return result

    def to_numpy(self) -> Shape:
        """Every size that was given, outermost first."""
        return self._outermost_first

    def copy(self) -> "TensorShape":
        result = TensorShape.from_numpy(self._outermost_first)
        result.num_dimensions = self.num_dimensions
        return result

    def set(self, dimension: int, size: int, apply_dimension_correction: bool = True) -> "TensorShape":
        _check_dimension(dimension)
        sizes = list(with_outer_ones(self._outermost_first, dimension + 1)[::-1])
        sizes[dimension] = size
        changed = TensorShape(*sizes)
        counted = 0 if apply_dimension_correction else max(self.num_dimensions, dimension + 1)
        self._assign(changed.to_numpy())
        self.num_dimensions = max(changed.num_dimensions, counted)
        return self

    def total_size(self) -> int:
        """The number of elements; 0 while the shape is not known."""
        return math.prod(self._outermost_first) if self.num_dimensions else 0

    def __getitem__(self, dimension: int) -> int:
        _check_dimension(dimension)
        return self._outermost_first[-1 - dimension] if dimension < len(self._outermost_first) else 1

    def __len__(self) -> int:
        return self.num_dimensions

    def __iter__(self) -> Iterator[int]:
        return map(self.__getitem__, range(self.num_dimensions))

    def __reversed__(self) -> Iterator[int]:
        return reversed(tuple(self))

    def _key(self) -> Shape | None:
        return without_outer_ones(self._outermost_first) if self.num_dimensions else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorShape) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"TensorShape({', '.join(map(str, self))})"
