"""Functions that rearrange elements."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.descriptors import numpy_axis
from armnn_py.backends.compute.function import Encodings, Function
from armnn_py.backends.compute.tensor_info import TensorInfo, TensorShape
from armnn_py.numerics import movement
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.windows import Pads


@dataclass(frozen=True)
class ReshapeLayer(Function):
    shape: TensorShape

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [movement.reshaped(source.shape, self.shape.to_numpy())]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.reshape(self.shape.to_numpy())]


@dataclass(frozen=True)
class PermuteLayer(Function):
    """Output dimension i is input dimension perm[i]."""

    perm: tuple[int, ...]

    def numpy_order(self, rank: int) -> Shape:
        return tuple(rank - 1 - axis for axis in reversed((*self.perm, *range(len(self.perm), rank))))

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [movement.transposed(source.shape, self.numpy_order(len(source.shape)))]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.transpose(self.numpy_order(source.array.ndim))]


@dataclass(frozen=True)
class PadLayer(Function):
    padding: Pads
    constant_value: float = 0
    mode: movement.PaddingMode = movement.PaddingMode.Constant

    def numpy_pads(self, rank: int) -> Pads:
        return (*[(0, 0)] * (rank - len(self.padding)), *self.padding[::-1])

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [movement.padded(source.shape, self.numpy_pads(len(source.shape)))]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [movement.pad(source, self.numpy_pads(source.array.ndim), self.mode, self.constant_value)]


@dataclass(frozen=True)
class StridedSliceLayer(Function):
    """Starts, ends and strides mean what they do in a Python slice. A set mask bit ignores that bound."""

    starts: tuple[int, ...]
    ends: tuple[int, ...]
    strides: tuple[int, ...]
    begin_mask: int = 0
    end_mask: int = 0

    def numpy_ranges(self, source: Shape) -> tuple[range, ...]:
        ranges = [range(size) for size in reversed(source)]
        for axis, (start, end, stride) in enumerate(zip(self.starts, self.ends, self.strides, strict=True)):
            ignore_start, ignore_end = self.begin_mask >> axis & 1, self.end_mask >> axis & 1
            ranges[axis] = ranges[axis][
                None if ignore_start else start : None if ignore_end else end : stride
            ]
        return tuple(reversed(ranges))

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [movement.sliced(source.shape, self.numpy_ranges(source.shape))]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array[tuple(map(movement.as_slice, self.numpy_ranges(source.array.shape)))]]


@dataclass(frozen=True)
class ConcatenateLayer(Function):
    input_count = None
    axis: int

    def numpy_axis(self, rank: int) -> int:
        return numpy_axis(self.axis, rank)

    def output_shapes(self, *parts: TensorInfo) -> list[Shape]:
        return [movement.concatenated([part.shape for part in parts], self.numpy_axis(len(parts[0].shape)))]

    def evaluate(self, outputs: Encodings, *parts: Operand) -> list[Array]:
        return [np.concatenate([part.array for part in parts], self.numpy_axis(parts[0].array.ndim))]
