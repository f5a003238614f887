"""Rare layers, each a few lines of NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.graph.operator import Encodings, Operator
from armnn_py.graph.operators.checks import Infos, required, type_refusal
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics import indexing
from armnn_py.numerics.encoding import Array, Operand, Shape, is_integer
from armnn_py.numerics.indexing import Combination


@dataclass(frozen=True)
class SegmentReduce(Operator):
    """Combines the slices that share an id into one of `count` rows. A negative id drops its slice.

    An empty segment has the identity, which for extremes is the type's last finite value.
    """

    combination: Combination
    count: int

    def infer(self, source: Shape, ids: Shape) -> list[Shape]:
        if source[: len(ids)] != ids or self.count < 0:
            raise ValueError(f"ids {ids} do not cut {source} into {self.count} segments")
        return [(self.count, *source[len(ids) :])]

    def evaluate(self, outputs: Encodings, source: Operand, ids: Operand) -> list[Array]:
        dtype, kept = source.array.dtype, ids.array >= 0
        limits = np.iinfo(dtype) if is_integer(dtype) else np.finfo(dtype)
        identities = {"Add": 0, "Mul": 1, "Maximum": limits.min, "Minimum": limits.max}
        empty = np.full(
            self.infer(source.array.shape, kept.shape)[0], identities[self.combination.name], dtype
        )
        rows = indexing.checked(ids.array[kept], self.count, from_end=False)
        return [indexing.scatter(empty, (rows,), source.array[kept], self.combination)]


@dataclass(frozen=True)
class UpdateSlice(Operator):
    """A copy of the first input with the second written into it, from a start that is moved until it fits."""

    def infer(self, source: Shape, update: Shape, start: Shape) -> list[Shape]:
        if (len(update),) != start or len(update) != len(source) or any(np.greater(update, source)):
            raise ValueError(f"cannot write {update} into {source} from a start of shape {start}")
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand, update: Operand, start: Operand) -> list[Array]:
        result, sizes = source.array.copy(), np.array(update.array.shape, np.int64)
        first = np.clip(start.array, 0, result.shape - sizes)
        result[tuple(map(slice, first, first + sizes))] = update.array
        return [result]


@dataclass(frozen=True)
class SetDiagonal(Operator):
    """A copy of a stack of matrices with new main diagonals."""

    def infer(self, matrices: Shape, diagonals: Shape) -> list[Shape]:
        if len(matrices) < 2 or diagonals != (*matrices[:-2], min(matrices[-2:])):
            raise ValueError(f"{diagonals} is not the shape of the diagonals of {matrices}")
        return [matrices]

    def evaluate(self, outputs: Encodings, matrices: Operand, diagonals: Operand) -> list[Array]:
        result, along = matrices.array.copy(), np.arange(diagonals.array.shape[-1])
        result[..., along, along] = diagonals.array
        return [result]


@dataclass(frozen=True)
class Bucketize(Operator):
    """For each element, how many of the boundaries it has reached."""

    boundaries: tuple[float, ...]

    def infer(self, source: Shape) -> list[Shape]:
        if list(self.boundaries) != sorted(self.boundaries):
            raise ValueError("the boundaries must be sorted")
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.searchsorted(self.boundaries, source.array, side="right").astype(outputs[0].dtype)]


@dataclass(frozen=True)
class BroadcastShapes(Operator):
    """The shape to which two shapes, given as vectors, broadcast."""

    def infer(self, left: Shape, right: Shape) -> list[Shape]:
        if len(left) != 1 or len(right) != 1:
            raise ValueError(f"shapes are vectors, not tensors of shapes {left} and {right}")
        return [max(left, right)]

    def evaluate(self, outputs: Encodings, left: Operand, right: Operand) -> list[Array]:
        return [np.array(np.broadcast_shapes(left.array.tolist(), right.array.tolist()), outputs[0].dtype)]


@dataclass(frozen=True)
class Repack(Operator):
    """The same bytes in elements of another width: narrower ones gain a last axis, and wider ones use it up."""

    source_bytes: int
    output_bytes: int

    def infer(self, source: Shape) -> list[Shape]:
        if self.source_bytes > self.output_bytes:
            return [(*source, self.source_bytes // self.output_bytes)]
        if source[-1:] != (self.output_bytes // self.source_bytes,):
            raise ValueError(
                f"the last axis of {source} does not make one element of {self.output_bytes} bytes"
            )
        return [source[:-1]]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.ravel().view(outputs[0].dtype).reshape(self.infer(source.array.shape)[0])]


@dataclass(frozen=True)
class RealFourier2d(Operator):
    """The transform of the last two axes, cropped or padded with zeros to `lengths`."""

    lengths: Shape

    def validate(self, inputs: Infos, outputs: Sequence[TensorInfo]) -> None:
        (source,) = required(inputs, 1)
        if (source.dtype, outputs[0].dtype) != (np.float32, np.complex64):
            raise type_refusal(source, outputs[0])

    def infer(self, source: Shape) -> list[Shape]:
        if len(source) < 2 or len(self.lengths) != 2 or min(self.lengths) < 1:
            raise ValueError(f"cannot transform {source} with lengths {self.lengths}")
        return [(*source[:-2], self.lengths[0], self.lengths[1] // 2 + 1)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.fft.rfft2(source.array.astype(np.float64), self.lengths).astype(np.complex64)]


@dataclass(frozen=True)
class ComplexPart(Operator):
    """`part` is "real", "imag" or "abs"."""

    part: str

    def infer(self, source: Shape) -> list[Shape]:
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.asarray(getattr(np, self.part)(source.array), outputs[0].dtype)]
