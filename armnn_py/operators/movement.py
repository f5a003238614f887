"""Layers that rearrange elements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.numerics import movement
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.reduction import positive_axis
from armnn_py.numerics.shapes import broadcast_shapes
from armnn_py.numerics.spans import Span
from armnn_py.numerics.windows import Pads
from armnn_py.operators.checks import check_one_storage, required
from armnn_py.operators.operator import (
    Encodings,
    Infos,
    Movement,
    Operator,
    Shapes,
    TensorType,
)


@dataclass(frozen=True)
class Reshape(Movement):
    """One size may be -1."""

    shape: Shape

    def infer(self, source: Shape) -> list[Shape]:
        return [movement.reshaped(source, self.shape)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.reshape(self.shape)]

    def leaves_first_axis(self, source: Shape) -> bool:
        return True


@dataclass(frozen=True)
class Transpose(Movement):
    """Output axis i is input axis order[i], as in NumPy."""

    order: Shape

    def infer(self, source: Shape) -> list[Shape]:
        return [movement.transposed(source, self.order)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.transpose(self.order)]

    def leaves_first_axis(self, source: Shape) -> bool:
        return self.order[0] == 0


@dataclass(frozen=True)
class Pad(Movement):
    """`value` is a real number, so the default fills a quantized tensor with its offset."""

    pads: Pads
    mode: movement.PaddingMode = movement.PaddingMode.Constant
    value: float = 0

    def infer(self, source: Shape) -> list[Shape]:
        return [movement.padded(source, self.pads)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [movement.pad(source, self.pads, self.mode, self.value)]

    def leaves_first_axis(self, source: Shape) -> bool:
        return not any(self.pads[0])


@dataclass(frozen=True)
class Slice(Movement):
    """Takes a range of indices along every axis. Splits, crops and reversals are all slices."""

    ranges: tuple[Span, ...]

    def __post_init__(self) -> None:
        vars(self)["ranges"] = tuple(map(Span.of, self.ranges))

    def infer(self, source: Shape) -> list[Shape]:
        return [movement.sliced(source, self.ranges)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array[tuple(map(movement.as_slice, self.ranges))]]

    def leaves_first_axis(self, source: Shape) -> bool:
        return self.ranges[0] == Span(source[0])


def slice_along(source: Shape, axis: int, taken: Span) -> Slice:
    axis = positive_axis(axis, len(source))
    return Slice(tuple(taken if index == axis else Span(size) for index, size in enumerate(source)))


@dataclass(frozen=True)
class BroadcastTo(Movement):
    shape: Shape

    def infer(self, source: Shape) -> list[Shape]:
        if broadcast_shapes(source, self.shape) != self.shape:
            raise ValueError(f"cannot broadcast {source} to {self.shape}")
        return [self.shape]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.broadcast_to(source.array, self.shape)]

    def leaves_first_axis(self, source: Shape) -> bool:
        return len(source) == len(self.shape) and source[0] == self.shape[0]


@dataclass(frozen=True)
class Tile(Movement):
    has_kernel = True

    repeats: Shape

    def infer(self, source: Shape) -> list[Shape]:
        if len(self.repeats) != len(source) or any(count < 0 for count in self.repeats):
            raise ValueError(f"repeats {self.repeats} must be a count for each axis of {source}")
        return [tuple(size * count for size, count in zip(source, self.repeats))]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.tile(source.array, self.repeats)]


@dataclass(frozen=True)
class Dilate(Operator):
    """Moves elements `steps` apart along each axis, and fills the gaps with its second input's one element."""

    steps: Shape

    def infer(self, source: Shape, filler: Shape) -> list[Shape]:
        if (
            len(self.steps) != len(source)
            or min(self.steps, default=1) < 1
            or any(size != 1 for size in filler)
        ):
            raise ValueError(
                f"needs one filler and a positive step for each axis of {source}, not {self.steps}"
            )
        return [tuple(max((size - 1) * step + 1, 0) for size, step in zip(source, self.steps))]

    def evaluate(self, outputs: Encodings, source: Operand, filler: Operand) -> list[Array]:
        (shape,) = self.infer(source.array.shape, filler.array.shape)
        result = np.full(shape, filler.array.reshape(()), source.array.dtype)
        result[tuple(slice(None, None, step) for step in self.steps)] = source.array
        return [result]


@dataclass(frozen=True)
class Concat(Operator):
    """Joins tensors that have the output's type and quantization.

    A part of length 0 along the axis may have any other sizes, as a loop that took no step cannot tell them.
    """

    axis: int

    def validate(self, inputs: Infos, outputs: Sequence[TensorType]) -> None:
        check_one_storage(*required(inputs, max(len(inputs), 1)), *outputs)

    def _adds_nothing(self, part: Shape, first: Shape) -> bool:
        return len(part) == len(first) and part[positive_axis(self.axis, len(part))] == 0

    def infer(self, *parts: Shape) -> list[Shape]:
        filled = [part for part in parts if not self._adds_nothing(part, parts[0])]
        return [movement.concatenated(filled or parts[:1], self.axis)]

    def evaluate(self, outputs: Encodings, *parts: Operand) -> list[Array]:
        arrays = [part.array for part in parts]
        filled = [array for array in arrays if not self._adds_nothing(array.shape, arrays[0].shape)]
        return [np.concatenate(filled or arrays[:1], self.axis)]

    def keeps_samples_apart(self, shapes: Shapes, batched: Sequence[bool]) -> bool:
        return all(batched) and self.axis % len(shapes[0] or ()) != 0


@dataclass(frozen=True)
class ShapeOf(Operator):
    def infer(self, source: Shape) -> list[Shape]:
        return [(len(source),)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.array(source.array.shape, outputs[0].dtype)]


@dataclass(frozen=True)
class BroadcastShapes(Operator):
    """The shape to which two shapes, given as vectors, broadcast."""

    def infer(self, left: Shape, right: Shape) -> list[Shape]:
        if len(left) != 1 or len(right) != 1:
            raise ValueError(f"shapes are vectors, not tensors of shapes {left} and {right}")
        return [max(left, right)]

    def evaluate(self, outputs: Encodings, left: Operand, right: Operand) -> list[Array]:
        return [
            np.array(
                broadcast_shapes(tuple(left.array.tolist()), tuple(right.array.tolist())), outputs[0].dtype
            )
        ]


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
class Sizes(Operator):
    """A tensor of symbolic sizes, which planning could not make a constant. It has no inputs."""

    has_kernel = True

    values: tuple[int, ...]
    shape: Shape

    def infer(self) -> list[Shape]:
        return [self.shape]

    def evaluate(self, outputs: Encodings) -> list[Array]:
        return [np.array(self.values, outputs[0].dtype).reshape(self.shape)]
