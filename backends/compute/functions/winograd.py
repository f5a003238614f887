"""The convolution that ConvolutionMethod.WINOGRAD stands for."""

from armnn_py.backends.compute.function import Encodings
from armnn_py.backends.compute.functions.weighted import ConvolutionFunction
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import winograd
from armnn_py.numerics.encoding import Array, Operand, Shape


class WinogradConvolutionLayer(ConvolutionFunction):
    def output_shapes(self, source: TensorInfo, weights: TensorInfo, bias: TensorInfo | None) -> list[Shape]:
        shapes = super().output_shapes(source, weights, bias)
        winograd.require_window(self.window(weights.shape))
        if source.is_quantized and weights.is_quantized:
            winograd.require_exact_sums(source.dtype, weights.dtype, source.shape[-1])
        return shapes

    def evaluate(
        self, outputs: Encodings, source: Operand, weights: Operand, bias: Operand | None
    ) -> list[Array]:
        parameters = (self.window(weights.array.shape), self.act_info.bounds, self.rounding)
        return [winograd.convolution(source, weights, bias, outputs[0], *parameters)]
