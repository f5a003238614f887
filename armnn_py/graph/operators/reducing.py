"""Layers that combine the elements of a window or an axis."""

from dataclasses import dataclass

from armnn_py.graph.operator import Encodings, Operator
from armnn_py.numerics import pooling, reduction, softmax
from armnn_py.numerics.encoding import UNBOUNDED, Array, Bounds, Operand, Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.windows import Window


@dataclass(frozen=True)
class Pooling(Operator):
    algorithm: pooling.PoolingAlgorithm
    window: Window
    count_padding: bool = False
    activation: Bounds = UNBOUNDED
    rounding: Rounding = Rounding.TFLITE

    def infer(self, images: Shape) -> list[Shape]:
        return [pooling.pooling_shape(images, self.window)]

    def evaluate(self, outputs: Encodings, images: Operand) -> list[Array]:
        parameters = (self.window, self.count_padding, self.activation, self.rounding)
        return [pooling.pool(self.algorithm, images, outputs[0], *parameters)]


@dataclass(frozen=True)
class Reduce(Operator):
    """Reduces exactly the given axes: none, if there are none."""

    operation: reduction.ReduceOperation
    axes: tuple[int, ...]
    keep_dims: bool = False
    rounding: Rounding = Rounding.TFLITE

    def infer(self, source: Shape) -> list[Shape]:
        return [reduction.reduced_shape(source, self.axes, self.keep_dims)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [
            reduction.reduce(self.operation, source, outputs[0], self.axes, self.keep_dims, self.rounding)
        ]


@dataclass(frozen=True)
class ArgMinMax(Operator):
    """The index of the first largest or smallest element along an axis."""

    axis: int
    largest: bool = True
    keep_dims: bool = False

    def infer(self, source: Shape) -> list[Shape]:
        return [reduction.reduced_shape(source, [self.axis], self.keep_dims)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        find = source.array.argmax if self.largest else source.array.argmin
        return [find(self.axis, keepdims=self.keep_dims).astype(outputs[0].dtype)]


@dataclass(frozen=True)
class Softmax(Operator):
    axis: int = -1
    beta: float = 1.0
    rounding: Rounding = Rounding.TFLITE

    def infer(self, source: Shape) -> list[Shape]:
        reduction.positive_axis(self.axis, len(source))
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [softmax.softmax(source, outputs[0], self.axis, self.beta, self.rounding)]
