"""Layers that sum products of inputs and weights. The bias is optional."""

from dataclasses import dataclass

from armnn_py.graph.operator import Encodings, Operator
from armnn_py.numerics import convolution, matmul
from armnn_py.numerics.encoding import UNBOUNDED, Array, Bounds, Operand, Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.windows import Window


@dataclass(frozen=True)
class Convolution(Operator):
    """Over any number of spatial axes, with weights [outputs, *window, inputs / groups]."""

    window: Window
    groups: int = 1
    activation: Bounds = UNBOUNDED
    rounding: Rounding = Rounding.TFLITE

    def infer(self, images: Shape, weights: Shape, bias: Shape | None = None) -> list[Shape]:
        return [convolution.convolution_shape(images, weights, bias, self.window, self.groups)]

    def evaluate(
        self, outputs: Encodings, images: Operand, weights: Operand, bias: Operand | None = None
    ) -> list[Array]:
        return [
            convolution.convolution(
                images, weights, bias, outputs[0], self.window, self.activation, self.rounding
            )
        ]


@dataclass(frozen=True)
class DepthwiseConvolution(Operator):
    """Weights are [1, *window, inputs * depth multiplier]."""

    window: Window
    activation: Bounds = UNBOUNDED
    rounding: Rounding = Rounding.TFLITE

    def infer(self, images: Shape, weights: Shape, bias: Shape | None = None) -> list[Shape]:
        return [convolution.depthwise_shape(images, weights, bias, self.window)]

    def evaluate(
        self, outputs: Encodings, images: Operand, weights: Operand, bias: Operand | None = None
    ) -> list[Array]:
        parameters = (self.window, self.activation, self.rounding)
        return [convolution.depthwise_convolution(images, weights, bias, outputs[0], *parameters)]


@dataclass(frozen=True)
class FullyConnected(Operator):
    """Maps the last axis through weights [outputs, inputs]."""

    activation: Bounds = UNBOUNDED
    rounding: Rounding = Rounding.TFLITE

    def infer(self, rows: Shape, weights: Shape, bias: Shape | None = None) -> list[Shape]:
        return [convolution.dense_shape(rows, weights, bias)]

    def evaluate(
        self, outputs: Encodings, rows: Operand, weights: Operand, bias: Operand | None = None
    ) -> list[Array]:
        return [convolution.dense(rows, weights, bias, outputs[0], self.activation, self.rounding)]


@dataclass(frozen=True)
class BatchMatMul(Operator):
    """NumPy's matmul."""

    rounding: Rounding = Rounding.TFLITE

    def infer(self, left: Shape, right: Shape) -> list[Shape]:
        return [matmul.matmul_shape(left, right)]

    def evaluate(self, outputs: Encodings, left: Operand, right: Operand) -> list[Array]:
        return [matmul.matmul(left, right, outputs[0], self.rounding)]
