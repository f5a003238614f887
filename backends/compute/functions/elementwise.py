"""Functions that work on each element by itself."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.descriptors import ActivationLayerInfo
from armnn_py.backends.compute.function import Encodings, Function
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import binary, quantization, unary
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.quantization import Rounding


class ElementwiseFunction(Function):
    def output_shapes(self, *inputs: TensorInfo) -> list[Shape]:
        return [np.broadcast_shapes(*(info.shape for info in inputs))]


@dataclass(frozen=True)
class ActivationLayer(ElementwiseFunction):
    act_info: ActivationLayerInfo
    rounding: Rounding = Rounding.TFLITE

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        info = self.act_info
        if info.activation is None:
            return [quantization.convert(source, outputs[0], self.rounding)]
        return [unary.unary(info.activation.value, source, outputs[0], self.rounding, info.a, info.b)]


@dataclass(frozen=True)
class UnaryEltwiseLayer(ElementwiseFunction):
    op: unary.UnaryOperation
    rounding: Rounding = Rounding.TFLITE

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [unary.unary(self.op, source, outputs[0], self.rounding)]


@dataclass(frozen=True)
class EltwiseLayer(ElementwiseFunction):
    input_count = 2
    op: binary.BinaryOperation
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    rounding: Rounding = Rounding.TFLITE

    def evaluate(self, outputs: Encodings, left: Operand, right: Operand) -> list[Array]:
        return [binary.binary(self.op, left, right, outputs[0], self.act_info.bounds, self.rounding)]


@dataclass(frozen=True)
class QuantizationLayer(ElementwiseFunction):
    rounding: Rounding = Rounding.TFLITE

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [quantization.convert(source, outputs[0], self.rounding)]


@dataclass(frozen=True)
class DequantizationLayer(ElementwiseFunction):
    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.real().astype(outputs[0].dtype, copy=False)]


@dataclass(frozen=True)
class RelabelLayer(ElementwiseFunction):
    """The same stored elements, under the output's quantization."""

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array]


@dataclass(frozen=True)
class CastLayer(ElementwiseFunction):
    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [source.array.astype(outputs[0].dtype)]
