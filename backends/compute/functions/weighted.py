"""Functions that sum products of inputs and weights. They take input, weights and optional bias."""

from dataclasses import dataclass

from armnn_py.backends.compute.data_type import DataLayout
from armnn_py.backends.compute.descriptors import ActivationLayerInfo, PadStrideInfo, Size2D
from armnn_py.backends.compute.function import Encodings, Function
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import convolution
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.windows import Window


def require_channels_last(source: TensorInfo) -> None:
    if source.data_layout is not DataLayout.NHWC:
        raise NotImplementedError(f"needs an NHWC input, not {source.data_layout.name}")


@dataclass(frozen=True)
class ConvolutionLayer(Function):
    input_count = 3
    conv_info: PadStrideInfo = PadStrideInfo()
    num_groups: int = 1
    dilation: Size2D = Size2D()
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    rounding: Rounding = Rounding.TFLITE

    def window(self, weights: Shape) -> Window:
        """From the shape of channels-last weights."""
        return self.conv_info.window(weights[1:-1], self.dilation)

    def output_shapes(self, source: TensorInfo, weights: TensorInfo, bias: TensorInfo | None) -> list[Shape]:
        require_channels_last(source)
        shapes = (source.shape, weights.shape, bias.shape if bias else None)
        return [convolution.convolution_shape(*shapes, self.window(weights.shape), self.num_groups)]

    def evaluate(
        self, outputs: Encodings, source: Operand, weights: Operand, bias: Operand | None
    ) -> list[Array]:
        parameters = (self.window(weights.array.shape), self.act_info.bounds, self.rounding)
        return [convolution.convolution(source, weights, bias, outputs[0], *parameters)]


@dataclass(frozen=True)
class DepthwiseConvolutionLayer(Function):
    input_count = 3
    conv_info: PadStrideInfo = PadStrideInfo()
    depth_multiplier: int = 1
    dilation: Size2D = Size2D()
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    rounding: Rounding = Rounding.TFLITE

    def window(self, weights: Shape) -> Window:
        """From the shape of channels-last weights."""
        return self.conv_info.window(weights[1:-1], self.dilation)

    def output_shapes(self, source: TensorInfo, weights: TensorInfo, bias: TensorInfo | None) -> list[Shape]:
        require_channels_last(source)
        shapes = (source.shape, weights.shape, bias.shape if bias else None)
        return [convolution.depthwise_shape(*shapes, self.window(weights.shape))]

    def evaluate(
        self, outputs: Encodings, source: Operand, weights: Operand, bias: Operand | None
    ) -> list[Array]:
        parameters = (self.window(weights.array.shape), self.act_info.bounds, self.rounding)
        return [convolution.depthwise_convolution(source, weights, bias, outputs[0], *parameters)]


@dataclass(frozen=True)
class FullyConnectedLayer(Function):
    input_count = 3
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    rounding: Rounding = Rounding.TFLITE

    def output_shapes(self, source: TensorInfo, weights: TensorInfo, bias: TensorInfo | None) -> list[Shape]:
        return [convolution.dense_shape(source.shape, weights.shape, bias.shape if bias else None)]

    def evaluate(
        self, outputs: Encodings, source: Operand, weights: Operand, bias: Operand | None
    ) -> list[Array]:
        return [convolution.dense(source, weights, bias, outputs[0], self.act_info.bounds, self.rounding)]
